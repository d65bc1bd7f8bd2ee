"""Finding the fewest instances, and then the least busy time, that meet a latency target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from batchlib.cost import Cost, takes_length
from batchlib.oneshot import Policy, SizeOrTimeout, capacity, simulate
from batchlib.planning import candidates, evidence
from batchlib.summary import percentile
from batchlib.timeline import Timeline
from batchlib.workload import Workload, mean_rate_per_s

EXHAUSTIVE_UP_TO = 600  # Requests. Every setting is tried under the server's own rule.
CONFIRMATIONS = 10  # In a longer log, how many of the screened settings are, at each number of instances.
NEAR_MISS = 1.02  # A setting that the screen puts this far over the target may still meet it under the real rule.


class Setting(NamedTuple):
    max_batch: int
    max_wait_ms: float
    instances: int


@dataclass(frozen=True)
class Result:
    """`promise_ms` is the lowest target that the setting meets, and `busy_ms` covers the choosing part of the log."""

    promise_ms: float
    tail_ms: float
    mean_ms: float
    busy_ms: float
    largest: int


class Search:
    """Each setting is simulated at most once."""

    def __init__(
        self,
        work: Workload,
        cost: Cost,
        rule: Callable[[int, float], Policy],
        percent: float,
        tick: Callable[[], object],
        caps: list[int] | None = None,
    ) -> None:
        self.work, self.cost, self.rule, self.percent, self.tick = work, cost, rule, percent, tick
        padded = takes_length(cost, work.input_tokens is not None)
        arguments = [work.samples.tolist()]
        if padded:
            arguments.append(np.asarray(work.input_tokens).tolist())
        self.alone_ms = np.array(list(map(cache(cost), *arguments)), dtype=float)
        self.caps = caps or candidates.caps(work, cost)
        self.by_size = cache(candidates.typical(work, cost)) if padded else cost
        self.exact, self.screened, self.load = cache(self._exact), cache(self._screened), cache(self._load)

    def waits(self, target_ms: float) -> list[float]:
        """0, and round numbers up to the most that the target leaves: closely spaced near that, and sparsely below."""
        alone_ms = float(self.alone_ms.min())
        ladder = [float(f"{step}e{power}") for power in range(-2, 7) for step in (1, 1.5, 2, 3, 5, 7)]
        usable = [wait for wait in ladder if alone_ms / 30 <= wait <= target_ms - alone_ms]
        return sorted({0.0, *usable[:-5:3], *usable[-5:]})

    def grid(self, target_ms: float, instances: int) -> list[Setting]:
        return [
            Setting(cap, wait, instances) for wait in self.waits(target_ms) for cap in self.caps if cap > 1 or not wait
        ]

    def run(self, setting: Setting, work: Workload | None = None) -> Timeline:
        self.tick()
        return simulate(
            work or self.work, self.rule(setting.max_batch, setting.max_wait_ms), self.cost, setting.instances
        )

    def meets(self, setting: Setting, target_ms: float) -> bool:
        return self.exact(setting).promise_ms <= target_ms and self.load(setting) <= evidence.MAX_LOAD

    def rank(self, setting: Setting) -> tuple[float, ...]:
        """Less busy time is better; then a shorter tail, a shorter wait and a smaller batch."""
        result = self.exact(setting)
        return round(result.busy_ms, 6), round(result.promise_ms, 6), setting.max_wait_ms, setting.max_batch

    def best(self, target_ms: float, max_instances: int) -> Setting | None:
        if len(self.work) <= EXHAUSTIVE_UP_TO:
            for instances in range(1, max_instances + 1):
                able = [each for each in self.grid(target_ms, instances) if self.may_keep_up(each)]
                if chosen := min((each for each in able if self.meets(each, target_ms)), key=self.rank, default=None):
                    return chosen
            return None

        def eager_suffices(instances: int) -> bool:
            return any(self.promising(Setting(cap, 0.0, instances), target_ms) for cap in reversed(self.caps))

        # Start where never waiting looks sufficient. Waiting may do with fewer, and the real rule may need more.
        start = next((n for n in range(1, max_instances) if eager_suffices(n)), max_instances)
        chosen = self.best_on(target_ms, start)
        if not chosen:
            more = (self.best_on(target_ms, instances) for instances in range(start + 1, max_instances + 1))
            return next(filter(None, more), None)
        while chosen.instances > 1 and (fewer := self.best_on(target_ms, chosen.instances - 1)):
            chosen = fewer
        return chosen

    def best_on(self, target_ms: float, instances: int) -> Setting | None:
        """Screens the grid with the quick size-or-timeout rule, and tries the least busy under the server's own."""
        hopeful = [each for each in self.grid(target_ms, instances) if self.promising(each, target_ms)]
        hopeful.sort(key=lambda each: (round(self.screened(each).busy_ms, 6), each.max_wait_ms, each.max_batch))
        optimism: dict[int, float] = {}  # By cap: how far the screen fell short of the real rule, when last tried.
        tries = 0
        for each in hopeful:
            expected_ms = self.screened(each).promise_ms * optimism.get(each.max_batch, 1)
            if tries < CONFIRMATIONS and expected_ms <= NEAR_MISS * target_ms:
                if self.meets(each, target_ms):
                    return each
                tries += 1
                optimism[each.max_batch] = self.exact(each).promise_ms / max(self.screened(each).promise_ms, 1e-9)
        safest = sorted(
            (each for each in hopeful if not each.max_wait_ms), key=lambda each: self.screened(each).promise_ms
        )
        return next((each for each in safest[:2] if self.meets(each, target_ms)), None)

    def promising(self, setting: Setting, target_ms: float) -> bool:
        return self.may_keep_up(setting) and self.screened(setting).promise_ms <= NEAR_MISS * target_ms

    def nearest(self, instances: int) -> Setting | None:
        """The setting that keeps up and meets the lowest target."""
        able = [Setting(cap, 0.0, instances) for cap in self.caps if self.may_keep_up(Setting(cap, 0.0, instances))]
        if not able:
            return None
        eager_ms = min(self.screened(each).promise_ms for each in able)
        hopeful = [each for each in self.grid(eager_ms, instances) if self.may_keep_up(each)]
        hopeful.sort(key=lambda each: self.screened(each).promise_ms)
        tried = sorted([*hopeful[:3], *able[-1:]], key=lambda each: self.exact(each).promise_ms)
        return next((each for each in tried if self.load(each) <= evidence.MAX_LOAD), None)

    def nearest_target_ms(self, nearest: Setting) -> float:
        """A target that asking again would really meet, which a screened search may not do at the very edge."""
        promise_ms = self.exact(nearest).promise_ms
        tries = (evidence.round_up(promise_ms * 1.03**step) for step in range(10))
        return next((each for each in tries if self.best_on(each, nearest.instances)), evidence.round_up(promise_ms))

    def least_load(self, cap: int, instances: int) -> float:
        """The load if every batch were of the most efficient size."""
        ms_per_sample = min(self.by_size(size) / size for size in self.caps if size <= cap)
        return mean_rate_per_s(self.work) * float(self.work.samples.mean()) * ms_per_sample / (1000 * instances)

    def may_keep_up(self, setting: Setting) -> bool:
        return self.least_load(setting.max_batch, setting.instances) <= evidence.MAX_LOAD

    def _exact(self, setting: Setting) -> Result:
        return self._judge(self.run(setting))

    def _screened(self, setting: Setting) -> Result:
        at = self.caps.index(setting.max_batch)
        smaller = setting._replace(max_batch=self.caps[at - 1])
        if at and self.may_keep_up(smaller) and self.screened(smaller).largest <= smaller.max_batch - self.caps[0]:
            return self.screened(smaller)  # The smaller cap was never reached, so this one changes nothing.
        self.tick()
        return self._judge(
            simulate(self.work, SizeOrTimeout(setting.max_batch, setting.max_wait_ms), self.by_size, setting.instances)
        )

    def _load(self, setting: Setting) -> float:
        self.tick()
        return capacity(self.work, self.rule(setting.max_batch, setting.max_wait_ms), self.cost, setting.instances).load

    def _judge(self, run: Timeline) -> Result:
        first = np.unique(run.batch[: evidence.cut(len(run))])
        busy_ms = float((run.batches.completion_ms - run.batches.dispatch_ms)[first].sum())
        return Result(
            promise_ms=evidence.promise(run.latency_ms, self.percent),
            tail_ms=percentile(run.latency_ms, self.percent),
            mean_ms=float(run.latency_ms.mean()),
            busy_ms=busy_ms,
            largest=int(run.batches.samples.max()),
        )
