"""Finding the fewest vLLM replicas that meet some targets, and their best slots and token budget."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache

import numpy as np

from batchlib.planning import evidence
from batchlib.planning.fleet import LARGEST_BUDGET, NAMES, Deployment, Fleet, Outcome
from batchlib.planning.result import Curves
from batchlib.summary import percentile
from batchlib.tokens import least_budget
from batchlib.workload import mean_rate_per_s

SLOTS = (1024, 512, 256, 128, 64, 32, 16, 8, 4, 2, 1)
BUDGETS = (LARGEST_BUDGET, 2048, 1024, 512, 256, 128, 64, 32, 16)
SPARE_SLOTS = 2  # Where the log never runs out of slots, the plan has so many for each that it used.
CONFIRMATIONS = 3  # After so many exact runs, a miss is answered with another replica and not with another setting.


class FleetSearch:
    """Where exact runs are slow, it searches on estimates, and corrects them by the latest exact run."""

    def __init__(self, fleet: Fleet, targets: dict[str, float], percent: float) -> None:
        self.fleet, self.targets, self.percent = fleet, targets, percent
        self.tpot_alone = set(targets) == {"tpot"}
        self.quickly = fleet.apart if fleet.slow_to_simulate else fleet.exactly
        self.quick = cache(self.quickly)
        self.confirmed: dict[Deployment, Outcome] = {}
        self.correction = dict.fromkeys(targets, 1.0)

    def best(self, max_replicas: int) -> Deployment | None:
        """What meets the targets on the fewest replicas, or else comes nearest on the most. None if nothing keeps up.

        Whatever it returns has an exact outcome in `confirmed`.
        """
        least, passed = 1, None
        while True:
            hopeful = self.fewest(least, max_replicas)
            if passed and not (hopeful and hopeful.replicas < passed.replicas and len(self.confirmed) < CONFIRMATIONS):
                return passed
            if hopeful is None or hopeful in self.confirmed:
                return hopeful
            self.confirm(hopeful)
            if self.strain(hopeful) <= 1:
                passed = hopeful
            elif len(self.confirmed) >= CONFIRMATIONS:
                if hopeful.replicas == max_replicas:
                    return hopeful
                least = hopeful.replicas + 1

    def fewest(self, least: int, most: int) -> Deployment | None:
        def suffice(replicas: int) -> bool:
            return any(self.strain(each) <= 1 for each in self.improvements(replicas))

        enough = least
        while enough < most and not suffice(enough):
            least, enough = enough + 1, min(2 * enough, most)
        return self.best_on(least + bisect_left(range(least, enough), True, key=suffice))

    def best_on(self, replicas: int) -> Deployment | None:
        found = list(self.improvements(replicas))
        if passing := [each for each in found if self.strain(each) <= 1]:
            return self.trimmed(self.quickest(self.within_the_fit(passing) or passing))
        return self.trimmed(found[-1]) if found else None

    def within_the_fit(self, passing: list[Deployment]) -> list[Deployment]:
        """A fit that saw few chunks cannot tell what each costs, and may make a tiny budget look free."""
        least = least_budget(self.fleet.cost, int(self.fleet.prompts.max()))
        return [each for each in passing if each.budget >= least]

    def quickest(self, passing: list[Deployment]) -> Deployment:
        """The lowest percentiles over the whole log, or the lowest mean latency among those that are as good.

        A promise rests on a few slow requests, so a small gain in it alone is only this log's luck.
        """

        def share(deployment: Deployment) -> float:
            metrics = self.quick(deployment).metrics
            return self.share({name: percentile(metrics[name], self.percent) for name in self.targets})

        lowest = min(map(share, passing))
        as_good = [each for each in passing if self.tpot_alone or share(each) <= evidence.AS_GOOD * lowest]
        return min(as_good, key=lambda each: self.rank(each)[1:])

    def improvements(self, replicas: int) -> Iterator[Deployment]:
        """Deployments that keep up, each better than the last. Budgets go downwards, for as long as that may help."""
        best = self.fleet.roomiest(replicas)
        if not self.keeps_up(best):
            return
        yield best
        for budget in BUDGETS:
            least_strained = widest = self.fleet.roomiest(replicas, budget)
            for each in self.narrowing(widest):
                least_strained = each
                if self.rank(each) >= self.rank(best):
                    continue
                if self.keeps_up(each):
                    yield (best := each)
                elif each == widest:
                    return
                else:
                    break
            # A smaller budget is a way to lower TPOT, and the other times pay for it.
            worse = self.strain(least_strained) > evidence.AS_GOOD * self.strain(best)
            if worse and self.tightest(self.promises(widest)) != "tpot":
                return
            if self.fleet.least_load(widest._replace(budget=budget // 2)) > evidence.MAX_LOAD:
                return

    def narrowing(self, widest: Deployment) -> Iterator[Deployment]:
        """A cap that was never reached changes nothing. Below that, fewer slots trade TTFT for TPOT."""
        yield (wider := widest)
        for seqs in [each for each in SLOTS if each < self.quick(widest).most_running]:
            narrower = widest._replace(seqs=seqs)
            if self.strain(narrower) > self.strain(wider):
                return
            yield (wider := narrower)

    def rank(self, deployment: Deployment) -> tuple[float, ...]:
        """The least strain; then the lowest mean latency, and the smaller budget.

        A target for TPOT alone is best met by keeping everyone in the queue, so there it is enough to meet it.
        """
        strain = max(self.strain(deployment), 1) if self.tpot_alone else self.strain(deployment)
        mean_ms = float(self.quick(deployment).metrics["latency"].mean())
        return round(strain, 9), round(mean_ms, 6), deployment.budget

    def trimmed(self, deployment: Deployment) -> Deployment:
        """Without slots that the log comes nowhere near filling."""
        wanted = SPARE_SLOTS * self.quick(deployment).most_running
        fewer = (deployment._replace(seqs=seqs) for seqs in reversed(SLOTS) if wanted <= seqs < deployment.seqs)
        # An estimate may see no difference where the exact run did.
        as_good = (each for each in fewer if self.strain(each) <= max(self.strain(deployment), 1))
        return next(filter(self.keeps_up, as_good), deployment)

    def confirm(self, deployment: Deployment) -> None:
        estimate = self.quick(deployment)
        exact = self.fleet.exactly(deployment) if self.fleet.slow_to_simulate else estimate
        self.confirmed[deployment] = exact
        for name in self.targets:
            estimated_ms = evidence.promise(estimate.metrics[name], self.percent)
            if estimated_ms:
                self.correction[name] = evidence.promise(exact.metrics[name], self.percent) / estimated_ms

    def keeps_up(self, deployment: Deployment) -> bool:
        return self.fleet.load(deployment) <= evidence.MAX_LOAD

    def promises(self, deployment: Deployment) -> dict[str, float]:
        """The lowest targets that it can be trusted to meet."""
        if exact := self.confirmed.get(deployment):
            return {name: evidence.promise(exact.metrics[name], self.percent) for name in self.targets}
        metrics = self.quick(deployment).metrics
        return {name: self.correction[name] * evidence.promise(metrics[name], self.percent) for name in self.targets}

    def tightest(self, times_ms: dict[str, float]) -> str:
        """The target of which these times use the largest share."""
        return max(self.targets, key=lambda name: times_ms[name] / self.targets[name])

    def share(self, times_ms: dict[str, float]) -> float:
        return max(times_ms[name] / target_ms for name, target_ms in self.targets.items())

    def strain(self, deployment: Deployment) -> float:
        """The largest share of a target that the deployment's promises use. Above 1, it misses."""
        return self.share(self.promises(deployment))

    def tails_ms(self, deployment: Deployment, speed: float) -> dict[str, float]:
        """The targets' percentiles, with the log replayed so many times faster."""
        estimate, metrics = self.quick(deployment), self.quickly(deployment, speed).metrics
        exact = self.confirmed.get(deployment, estimate)

        def corrected(name: str) -> float:
            now_ms, exact_ms = (percentile(each.metrics[name], self.percent) for each in (estimate, exact))
            return percentile(metrics[name], self.percent) * (exact_ms / now_ms if now_ms else 1)

        return {name: corrected(name) for name in self.targets}

    def headroom(self, deployment: Deployment) -> float:
        def holds(speed: float) -> bool:
            return all(tail_ms <= self.targets[name] for name, tail_ms in self.tails_ms(deployment, speed).items())

        return evidence.headroom(holds, self.fleet.load(deployment))

    def curves(self, deployment: Deployment) -> Curves:
        speeds = np.linspace(0.1, 0.98, 8) / max(self.fleet.load(deployment), 0.1)
        tails = [self.tails_ms(deployment, speed) for speed in speeds]
        lines = {NAMES[name]: [each[name] for each in tails] for name in self.targets}
        return (speeds * mean_rate_per_s(self.fleet.work)).tolist(), lines
