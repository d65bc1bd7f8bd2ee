"""Minimising a loss that is far from smooth.

A tiny change of cost can reshuffle a schedule, so an ordinary optimiser stops in the first dip. A plane fitted through
a cloud of trials sees past the dips. The cloud shrinks each round, but stays long in the directions where one cost can
stand in for another.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from batchlib.helpers.numeric import Floats
from batchlib.ops.fit.residuals import Residuals

OVERHEAD = 4  # Its place among a `StepCost`'s fields.
TRIALS = 20  # In a cloud.
EXACT, NEARLY_EXACT = 1e-4, 0.03
NOISY = 0.1  # A log with smaller errors may have an exact answer nearby, which is worth more passes.
MOST_PASSES = 5
AS_GOOD = 1.1  # Costs whose errors are within this factor of the best fit the log about as well.


class Stage(NamedTuple):
    changes: tuple[float, ...]  # For each round, how far a trial should move the errors, against their usual size.
    steps: tuple[float, ...] = (1,)  # The shares to try of the move that a plane suggests.


SCOUTING = Stage((0.5,) * 4, steps=(1, 0.5, 0.2))
CLOSING_IN = Stage(tuple(np.geomspace(1, 0.05, 7)))
SETTLING = Stage((1, 0.5))


def rounded(costs: Floats) -> Floats:
    """Drops the last bits, in which processors differ, and which the search would grow into another answer."""
    return costs.astype(np.float32).astype(float)


class Point(NamedTuple):
    """The errors at `costs`, and their slope along each cost."""

    costs: Floats
    errors: Floats
    slopes: Floats

    def errors_at(self, costs: Floats) -> Floats:
        return np.asarray(self.errors + self.slopes @ (costs - self.costs))


@dataclass(frozen=True)
class Search:
    """`prior` is where each cost goes if the data say nothing of it, and `widths` how far from there is no surprise."""

    residuals: Residuals
    prior: Floats
    widths: Floats
    limits: Floats
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def best(self, starts: list[Floats]) -> Point:
        best = min((self.descend(self.point(start), SCOUTING) for start in starts), key=self.loss)
        for done in range(MOST_PASSES):
            before = self.loss(best)
            best = min(best, self.descend(best, CLOSING_IN), key=self.loss)
            if EXACT < self.loss(best) < NEARLY_EXACT:
                best = self.fit_the_start(self.sweep_overhead(best))
            if done and self.loss(best) > max(0.8 * before, NOISY):
                break
        return best._replace(slopes=self.plane(best, 1).slopes)  # Those of a wide cloud hold further out.

    def sweep_overhead(self, best: Point) -> Point:
        """Tries the overhead's whole range, since it can be far out while the errors, and so the cloud, are small."""
        from scipy.optimize import minimize_scalar

        def at(overhead_ms: float) -> Point:
            costs = best.costs.copy()
            costs[OVERHEAD] = overhead_ms
            return self.point(costs, best.slopes)

        if np.isinf(self.limits[OVERHEAD]):
            return best
        bounds = (0, self.limits[OVERHEAD])
        found = minimize_scalar(lambda cost: self.loss(at(cost)), bounds=bounds, options={"maxiter": TRIALS})
        return min(best, at(found.x), key=self.loss)

    def fit_the_start(self, best: Point) -> Point:
        """Fits ever more of a run's first requests, since costs that are nearly right drift out of step with a long run.

        It gives up unless that halves the loss: in a noisy log, the first few requests would only mislead.
        """
        costs = best.costs
        for requests in (5, 10, 20, 40):
            runs = [run.first(requests) for run in self.residuals.runs]
            search = replace(self, residuals=Residuals(runs, self.residuals.policy, self.residuals.progress))
            start = search.point(costs)
            end = min(start, search.descend(start, CLOSING_IN), key=search.loss)
            if search.loss(end) > self.loss(best) / 2:
                return best
            costs = end.costs
        found = self.point(costs, best.slopes)
        return found if self.loss(found) < self.loss(best) / 2 else best

    def point(self, costs: Floats, slopes: Floats | None = None) -> Point:
        costs = rounded(costs)
        errors = self.residuals(costs)
        return Point(costs, errors, np.zeros((len(errors), len(costs))) if slopes is None else slopes)

    def loss(self, point: Point) -> float:
        return self.residuals.loss(point.errors)

    def tie(self, best: Point, held: dict[int, float], within: float) -> Point | None:
        """Costs with some `held` and the others adjusted, if their loss is `within` a factor of the best, or next to none."""
        other = self.point(self.lowest(best, held), best.slopes)
        # The best of many trials is partly luck, so the bar is what the same move reaches with nothing held.
        bar = max(self.loss(best), self.loss(self.point(self.lowest(best, {}))))
        if within < self.loss(other) / bar < within + 0.4:  # So near a miss may be the plane's fault.
            other = min(other, self.descend(other, Stage((0.5,)), held), key=self.loss)
        return other if self.loss(other) < within * bar or np.abs(other.errors).mean() < EXACT / 10 else None

    def descend(self, point: Point, stage: Stage, held: dict[int, float] | None = None) -> Point:
        """In each round, fits a plane and moves towards its lowest point."""
        for change in stage.changes:
            if np.abs(point.errors).max() < EXACT:
                break
            plane = self.plane(point, change)
            move = self.lowest(plane, held or {}) - plane.costs
            point = min((self.point(plane.costs + step * move, plane.slopes) for step in stage.steps), key=self.loss)
        return point

    def plane(self, last: Point, change: float) -> Point:
        """The plane through a cloud of trials around the last costs."""
        reach = 0.3 * np.maximum(last.costs, self.widths)
        in_noise = last.slopes * reach / self.residuals.noise(last.errors)[:, None] / np.sqrt(len(last.errors))
        strengths, directions = np.linalg.eigh(in_noise.T @ in_noise)
        lengths = change / np.sqrt(np.maximum(strengths, change**2))
        stretch = directions * lengths @ directions.T  # The same, whichever signs `eigh` gave the directions.
        nudges = self.random.standard_normal((TRIALS // 2, len(reach))) @ stretch * reach
        cloud = rounded(np.abs(last.costs + np.concatenate([nudges, -nudges])))
        design = np.column_stack([np.ones(TRIALS), (cloud - last.costs) / reach])
        fitted = np.linalg.lstsq(design, np.array([self.residuals(costs) for costs in cloud]), rcond=None)[0]
        return Point(last.costs, fitted[0], fitted[1:].T / reach)

    def lowest(self, plane: Point, held: dict[int, float]) -> Floats:
        """The best costs on a plane, from 0 to their limits, and perhaps with some `held` at given values.

        The prior's pull fades as a cost moves away, so it decides only what the data do not.
        """
        from scipy.optimize import lsq_linear

        units, best = np.maximum(plane.costs, self.widths), plane.costs
        free = np.array([which not in held for which in range(len(best))])
        fixed = np.array([held.get(which, 0.0) for which in range(len(best))])
        for _ in range(20):
            weights = self.residuals.weights(plane.errors_at(best))
            pull = 1 / np.hypot(self.widths, best - self.prior)
            rows = np.vstack([weights[:, None] * plane.slopes, np.diag(pull)]) * units
            aims = np.concatenate([-weights * plane.errors_at(fixed), pull * self.prior])
            solution = lsq_linear(rows[:, free], aims, (0, (self.limits / units)[free]), "bvls")
            best = fixed.copy()
            best[free] = units[free] * solution.x.clip(0)
        return best
