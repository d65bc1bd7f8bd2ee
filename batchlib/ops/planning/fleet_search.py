"""Finding the fewest vLLM replicas that meet some targets, and their best slots and token budget."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from batchlib.ops.planning.criteria import MAX_LOAD, TIE, headroom, safe_target_ms, tied_for_lowest
from batchlib.ops.planning.fleet import NAMES, Deployment, Fleet, Outcome
from batchlib.ops.planning.result import Curves
from batchlib.summary import percentile
from batchlib.workload import mean_rate_per_s

SLOTS = (1024, 512, 256, 128, 64, 32, 16, 8, 4, 2, 1)
SPARE_SLOTS = 2  # Where the log never runs out of slots, the plan has so many for each that it used.
CONFIRMATIONS = 3  # After so many exact runs, a miss is answered with another replica and not with another setting.

Times = dict[str, float]  # In ms, by metric.


class FleetSearch:
    """It searches with the log replayed at the `peak` speed, and tries the `budgets` from the largest down.

    Where exact runs are slow, it searches on estimates, and corrects them by the exact runs so far.
    """

    def __init__(self, fleet: Fleet, targets: Times, percent: float, peak: float, budgets: list[int]) -> None:
        self.fleet, self.targets, self.percent, self.peak, self.budgets = fleet, targets, percent, peak, budgets
        # Keeping everyone in the queue gives the lowest TPOT, so if that is the only target, it is enough to meet it.
        self.tpot_alone = set(targets) == {"tpot"}
        self.estimate = cache(partial(fleet.simulate, speed=peak))
        self.as_logged = cache(partial(fleet.simulate, exactly=True))
        self.confirmed: dict[Deployment, Outcome] = {}
        self.corrections: dict[int, Times] = {}  # By replicas: exact over estimated, when last confirmed.

    def best(self, max_replicas: int) -> Deployment | None:
        """What meets the targets on the fewest replicas, or else comes nearest on the most. None if nothing keeps up.

        Whatever it returns has an exact outcome in `confirmed`.
        """
        least, passed = 1, None
        while True:
            found = self.fewest(least, max_replicas)
            if passed and not (found and found.replicas < passed.replicas and len(self.confirmed) < CONFIRMATIONS):
                return passed
            if found is None or found in self.confirmed:
                return found
            self.confirm(found)
            if self.meets(found):
                passed = found
            elif len(self.confirmed) >= CONFIRMATIONS:
                if found.replicas == max_replicas:
                    return found
                least = found.replicas + 1

    def fewest(self, least: int, most: int) -> Deployment | None:
        """Doubles the replicas until they suffice, and then bisects."""

        def suffice(replicas: int) -> bool:
            return any(map(self.meets, self.improvements(replicas)))

        enough = least
        while enough < most and not suffice(enough):
            least, enough = enough + 1, min(2 * enough, most)
        return self.best_on(least + bisect_left(range(least, enough), True, key=suffice))

    def best_on(self, replicas: int) -> Deployment | None:
        """Of those that pass, the one with the lowest percentiles. The lowest mean latency breaks a tie."""
        found = list(self.improvements(replicas))
        passing = list(filter(self.meets, found))
        if not passing:
            return self.trimmed(found[-1]) if found else None
        if not self.tpot_alone:
            passing = tied_for_lowest({option: self.ratio(self.tails(self.estimate(option))) for option in passing})
        return self.trimmed(min(passing, key=lambda option: self.rank(option)[1:]))

    def improvements(self, replicas: int) -> Iterator[Deployment]:
        """Deployments that keep up, each better than the last. Budgets go downwards, for as long as that may help."""
        best = self.fleet.with_most_slots(replicas)
        if not self.keeps_up(best):
            return
        yield best
        for budget in self.budgets:
            widest = self.fleet.with_most_slots(replicas, budget)
            for option in self.narrowing(widest):
                if self.rank(option) >= self.rank(best):
                    continue
                if self.keeps_up(option):
                    best = option
                    yield best
                elif option == widest:
                    return
                else:
                    break
            # `option` is the narrowest that was tried. A smaller budget lowers TPOT, and the other times pay for it.
            worse = self.safe_ratio(option) > TIE * self.safe_ratio(best)
            if worse and self.tightest(self.safe_targets(widest)) != "tpot":
                return

    def narrowing(self, deployment: Deployment) -> Iterator[Deployment]:
        """This deployment, and then ever fewer slots, which trade TTFT for TPOT, until that does harm."""
        yield deployment
        used = self.estimate(deployment).most_running
        for seqs in SLOTS:
            if seqs < used:  # A cap that is never reached changes nothing.
                narrower = deployment._replace(seqs=seqs)
                if self.safe_ratio(narrower) > self.safe_ratio(deployment):
                    return
                deployment = narrower
                yield deployment

    def rank(self, deployment: Deployment) -> tuple[float, ...]:
        """The most room under the targets is best; then the lowest mean latency, and the smaller budget."""
        ratio = max(self.safe_ratio(deployment), 1 if self.tpot_alone else 0)
        mean_ms = float(self.estimate(deployment).metrics["latency"].mean())
        return round(ratio, 9), round(mean_ms, 6), deployment.budget

    def trimmed(self, deployment: Deployment) -> Deployment:
        """The same, without slots that the log comes nowhere near filling."""
        wanted = SPARE_SLOTS * self.estimate(deployment).most_running
        allowed = max(self.safe_ratio(deployment), 1)  # An estimate may see no difference where the exact run did.
        for seqs in reversed(SLOTS):
            fewer = deployment._replace(seqs=seqs)
            if wanted <= seqs < deployment.seqs and self.safe_ratio(fewer) <= allowed and self.keeps_up(fewer):
                return fewer
        return deployment

    def confirm(self, deployment: Deployment) -> None:
        exact = estimate = self.estimate(deployment)
        if self.fleet.slow_to_simulate:
            exact = self.fleet.simulate(deployment, self.peak, exactly=True)
        self.confirmed[deployment] = exact
        self.corrections[deployment.replicas] = {
            name: exact_ms / (safe_target_ms(estimate.metrics[name], self.percent) or exact_ms or 1)
            for name, exact_ms in self.safe_targets(deployment).items()
        }

    def correction(self, replicas: int, name: str) -> float:
        """From the nearest exact run with at least so many replicas. One that was overloaded says nothing of more."""
        nearest = min((tried for tried in self.corrections if tried >= replicas), default=None)
        return self.corrections[nearest][name] if nearest else 1

    def keeps_up(self, deployment: Deployment) -> bool:
        return self.fleet.load(deployment) * self.peak <= MAX_LOAD

    def meets(self, deployment: Deployment) -> bool:
        return self.safe_ratio(deployment) <= 1

    def safe_targets(self, deployment: Deployment) -> Times:
        """The lowest targets that it can be trusted to meet."""
        if deployment in self.confirmed:
            at_peak, logged_ms = self.confirmed[deployment].metrics, self.tails(self.as_logged(deployment))
            return {name: max(safe_target_ms(at_peak[name], self.percent), logged_ms[name]) for name in self.targets}
        metrics = self.estimate(deployment).metrics
        return {
            name: self.correction(deployment.replicas, name) * safe_target_ms(metrics[name], self.percent)
            for name in self.targets
        }

    def tails(self, outcome: Outcome) -> Times:
        return {name: percentile(outcome.metrics[name], self.percent) for name in self.targets}

    def tightest(self, times: Times) -> str:
        """The metric whose time is the largest share of its target."""
        return max(self.targets, key=lambda name: times[name] / self.targets[name])

    def ratio(self, times: Times) -> float:
        """The largest share of a target that these times use. Above 1, one is missed."""
        return max(times[name] / target_ms for name, target_ms in self.targets.items())

    def safe_ratio(self, deployment: Deployment) -> float:
        return self.ratio(self.safe_targets(deployment))

    def tails_at(self, deployment: Deployment, speed: float) -> Times:
        """The percentiles with the log replayed `speed` times as fast, corrected by any exact run."""
        estimate = self.estimate(deployment)
        estimated, exact = self.tails(estimate), self.tails(self.confirmed.get(deployment, estimate))
        faster = self.tails(self.fleet.simulate(deployment, speed))
        return {name: faster[name] * (exact[name] / estimated[name] if estimated[name] else 1) for name in faster}

    def headroom(self, deployment: Deployment) -> float:
        def meets_at(speed: float) -> bool:
            return self.ratio(self.tails_at(deployment, speed)) <= 1

        return headroom(meets_at, self.fleet.load(deployment), self.peak)

    def curves(self, deployment: Deployment) -> Curves:
        speeds = np.linspace(0.1, 0.98, 8) / max(self.fleet.load(deployment), 0.1)
        points = [self.tails_at(deployment, speed) for speed in speeds]
        lines = {NAMES[name]: [tails[name] for tails in points] for name in self.targets}
        return (speeds * mean_rate_per_s(self.fleet.work)).tolist(), lines
