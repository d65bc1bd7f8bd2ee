"""Minimising errors that are rough.

A tiny change of cost can reshuffle a schedule, so an ordinary optimiser stops in the first dip. A plane fitted through
a cloud of trials sees past the dips. The cloud shrinks each round, but stays long in the directions where one cost can
stand in for another.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from batchlib.numeric import Floats
from batchlib.tokens.fitting.misfit import Misfit

TRIALS = 20
EXACT = 1e-4
NOISY = 0.1  # A log with smaller errors may have an exact answer nearby, which is worth more passes.
NEARLY_EXACT = 0.03
OPENINGS = (5, 10, 20, 40)
MOST_PASSES = 5
AS_GOOD = 1.1  # Costs whose errors are within this factor of the best fit the log about as well.
WORTH = 300  # How many independent observations a log counts as, against the lean towards the usual costs.


class Stage(NamedTuple):
    changes: tuple[float, ...]  # For each round, how far a trial should move the errors, against their usual size.
    steps: tuple[float, ...] = (1,)  # The shares to try of the move that a plane suggests.


SCOUTING = Stage((0.5,) * 4, steps=(1, 0.5, 0.2))
CLOSING_IN = Stage(tuple(np.geomspace(1, 0.05, 7)))
SETTLING = Stage((1, 0.5))


def rounded(costs: Floats) -> Floats:
    """Processors differ in the last bits of linear algebra, and rough errors would grow that into another answer."""
    return costs.astype(np.float32).astype(float)


@dataclass(frozen=True)
class Point:
    """The errors at `costs`, and their slope along each cost."""

    costs: Floats
    errors: Floats
    slopes: Floats

    def errors_at(self, costs: Floats) -> Floats:
        return np.asarray(self.errors + self.slopes @ (costs - self.costs))


@dataclass(frozen=True)
class Search:
    """`usual` is where each cost goes if the data say nothing of it, and `widths` how far from there is no surprise."""

    misfit: Misfit
    usual: Floats
    widths: Floats
    limits: Floats
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def best(self, starts: list[Floats]) -> Point:
        best = min((self.descend(self.point(start), SCOUTING) for start in starts), key=self.size)
        for done in range(MOST_PASSES):
            before = self.size(best)
            best = min(best, self.descend(best, CLOSING_IN), key=self.size)
            if EXACT < self.size(best) < NEARLY_EXACT:
                best = self.in_step(self.along_limits(best))
            if done and self.size(best) > max(0.8 * before, NOISY):
                break
        return replace(best, slopes=self.survey(best, 1).slopes)  # Those of a wide cloud hold further out.

    def along_limits(self, best: Point) -> Point:
        """The overhead can be far out while the errors are small, and by then the cloud is too small to reach it.

        So try its whole range, and that of any other cost with a limit.
        """
        for which in np.flatnonzero(np.isfinite(self.limits)):
            best = min(best, self.along(best, int(which)), key=self.size)
        return best

    def along(self, start: Point, which: int) -> Point:
        from scipy.optimize import minimize_scalar

        def at(cost: float) -> Point:
            costs = start.costs.copy()
            costs[which] = cost
            return self.point(costs, start.slopes)

        bounds = (0, self.limits[which])
        return at(minimize_scalar(lambda cost: self.size(at(cost)), bounds=bounds, options={"maxiter": TRIALS}).x)

    def in_step(self, best: Point) -> Point:
        """Costs that are nearly right drift out of step with a long run. So match its start, and then more and more.

        That is for a log with next to no noise. In any other, the first few requests would only mislead.
        """
        costs = best.costs
        for requests in OPENINGS:
            runs = [run.opening(requests) for run in self.misfit.runs]
            search = replace(self, misfit=Misfit(runs, self.misfit.policy, self.misfit.progress))
            start = search.point(costs)
            end = min(start, search.descend(start, CLOSING_IN), key=search.size)
            if search.size(end) > self.size(best) / 2:
                return best
            costs = end.costs
        found = self.point(costs, best.slopes)
        return found if self.size(found) < self.size(best) / 2 else best

    def point(self, costs: Floats, slopes: Floats | None = None) -> Point:
        costs = rounded(costs)
        errors = self.misfit(costs)
        return Point(costs, errors, np.zeros((len(errors), len(costs))) if slopes is None else slopes)

    def size(self, point: Point) -> float:
        return self.misfit.size(point.errors)

    def rival(self, best: Point, held: dict[int, float], negligible: float, within: float = AS_GOOD) -> Point | None:
        """Costs with some `held` and the others adjusted, if they fit about as well or their mean error is `negligible`."""
        other = self.point(self.lowest(best, held), best.slopes)
        # The best of many trials is partly luck, so the bar is what the same move reaches with nothing held.
        bar = max(self.size(best), self.size(self.point(self.lowest(best, {}))))
        if within < self.size(other) / bar < within + 0.4:  # So near a miss may be the plane's fault.
            other = min(other, self.descend(other, Stage((0.5,)), held), key=self.size)
        return other if self.size(other) < within * bar or np.abs(other.errors).mean() < negligible else None

    def descend(self, point: Point, stage: Stage, held: dict[int, float] | None = None) -> Point:
        for change in stage.changes:
            if np.abs(point.errors).max() < EXACT:
                break
            plane = self.survey(point, change)
            move = self.lowest(plane, held or {}) - plane.costs
            point = min((self.point(plane.costs + step * move, plane.slopes) for step in stage.steps), key=self.size)
        return point

    def survey(self, last: Point, change: float) -> Point:
        """The plane through a cloud of trials around the last costs."""
        reach = 0.3 * np.maximum(last.costs, self.widths)
        in_noise = last.slopes * reach / self.misfit.noise(last.errors)[:, None] / np.sqrt(len(last.errors))
        strengths, directions = np.linalg.eigh(in_noise.T @ in_noise)
        lengths = change / np.sqrt(np.maximum(strengths, change**2))
        stretch = directions * lengths @ directions.T  # The same, whichever signs `eigh` gave the directions.
        nudges = self.random.standard_normal((TRIALS // 2, len(reach))) @ stretch * reach
        cloud = rounded(np.abs(last.costs + np.concatenate([nudges, -nudges])))
        design = np.column_stack([np.ones(TRIALS), (cloud - last.costs) / reach])
        fitted = np.linalg.lstsq(design, np.array([self.misfit(each) for each in cloud]), rcond=None)[0]
        return Point(last.costs, fitted[0], fitted[1:].T / reach)

    def lowest(self, plane: Point, held: dict[int, float]) -> Floats:
        """The best costs on a plane, from 0 to their limits, and perhaps with some `held` at given values.

        The lean towards the usual costs fades as a cost moves away, so it decides only what the data do not.
        """
        from scipy.optimize import lsq_linear

        units, best = np.maximum(plane.costs, self.widths), plane.costs
        free = np.array([which not in held for which in range(len(best))])
        fixed = np.array([held.get(which, 0.0) for which in range(len(best))])
        for _ in range(20):
            weights = self.misfit.weights(plane.errors_at(best), WORTH)
            lean = 1 / np.hypot(self.widths, best - self.usual)
            rows = np.vstack([weights[:, None] * plane.slopes, np.diag(lean)]) * units
            aims = np.concatenate([-weights * plane.errors_at(fixed), lean * self.usual])
            solution = lsq_linear(rows[:, free], aims, (0, (self.limits / units)[free]), "bvls")
            best = fixed.copy()
            best[free] = units[free] * solution.x.clip(0)
        return best
