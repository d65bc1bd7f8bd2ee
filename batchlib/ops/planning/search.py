"""Finding the fewest instances that meet a latency target, and the best setting on them."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from batchlib.cost import Cost, TableCost, takes_length
from batchlib.errors import InputError
from batchlib.oneshot import Policy, SizeOrTimeout, capacity, simulate
from batchlib.ops.planning.criteria import MAX_LOAD, held_out_from, round_up, safe_target_ms, tied_for_lowest
from batchlib.ops.planning.log import sped_up
from batchlib.summary import percentile
from batchlib.timeline import Timeline
from batchlib.workload import Workload, mean_rate_per_s, select

LARGEST_BATCH = 256  # For a cost that is a formula, and so has no last row.
EXHAUSTIVE_UP_TO = 600  # Requests. In so short a log, every setting is simulated exactly.
SHORTLIST = 10  # In a longer log, so many are, at each number of instances.
NEAR_MISS = 1.02  # A setting whose estimate is this far over the target may still meet it.


class Setting(NamedTuple):
    max_batch: int
    max_wait_ms: float
    instances: int


class Result(NamedTuple):
    safe_ms: float
    tail_ms: float
    mean_ms: float
    busy_ms: float  # Leaves out the held-out third.
    largest_batch: int


class Search:
    """`exact` simulates a setting under the server's own `rule`, and `estimate` under the quick size-or-timeout rule.

    Each takes a speed, at which to replay the log. A setting must pass at both `speeds`: as logged, and at the peak.
    """

    def __init__(
        self,
        work: Workload,
        cost: Cost,
        rule: Callable[[int, float], Policy],
        percent: float,
        progress: Callable[[], object],
        peak: float = 1,
        one_queue: bool = True,
        caps: list[int] | None = None,
    ) -> None:
        self.work, self.cost, self.rule, self.percent, self.progress = work, cost, rule, percent, progress
        self.peak, self.speeds, self.one_queue = peak, (1, peak), one_queue
        self.work_at = cache(partial(sped_up, work))
        self.by_size: Cost = cost
        arguments = [work.samples.tolist()]
        if takes_length(cost, work.input_tokens is not None):
            arguments.append(np.asarray(work.input_tokens).tolist())
            self.by_size = cache(self._mean_cost_ms)
        self.alone_ms = np.array(list(map(cache(cost), *arguments)), dtype=float)
        self.caps = caps or _caps(int(work.samples.max()), cost)
        # Each setting is simulated at most once.
        self.exact, self.estimate, self.load = cache(self._exact), cache(self._estimate), cache(self._load)

    def waits(self, target_ms: float) -> list[float]:
        """0, and round numbers up to the most that the target leaves: closely spaced near that, and sparsely below."""
        alone_ms = float(self.alone_ms.min())
        ladder = [float(f"{step}e{power}") for power in range(-2, 7) for step in (1, 1.5, 2, 3, 5, 7)]
        usable = [wait for wait in ladder if alone_ms / 30 <= wait <= target_ms - alone_ms]
        return sorted({0.0, *usable[:-5:3], *usable[-5:]})

    def grid(self, target_ms: float, instances: int) -> list[Setting]:
        """The settings that may keep up, by wait and then by cap."""
        caps = [cap for cap in self.caps if self.least_load(cap, instances) <= MAX_LOAD]
        return [Setting(cap, wait, instances) for wait in self.waits(target_ms) for cap in caps if cap > 1 or not wait]

    def eager(self, instances: int) -> list[Setting]:
        """Those of them that never wait."""
        return self.grid(0, instances)

    def serve(self, work: Workload, policy: Policy, cost: Cost, instances: int) -> Timeline:
        self.progress()
        if self.one_queue or instances == 1:
            return simulate(work, policy, cost, instances)
        return _serve_apart(work, policy, cost, instances)

    def run(self, setting: Setting, work: Workload | None = None) -> Timeline:
        policy = self.rule(setting.max_batch, setting.max_wait_ms)
        return self.serve(work or self.work, policy, self.cost, setting.instances)

    def tail_ms(self, run: Timeline) -> float:
        return percentile(run.latency_ms, self.percent)

    def meets(self, setting: Setting, target_ms: float) -> bool:
        return all(self.exact(setting, speed).safe_ms <= target_ms for speed in self.speeds) and self.keeps_up(setting)

    def may_meet(self, setting: Setting, target_ms: float) -> bool:
        return all(self.estimate(setting, speed).safe_ms <= NEAR_MISS * target_ms for speed in self.speeds)

    def keeps_up(self, setting: Setting) -> bool:
        return self.load(setting) * self.peak <= MAX_LOAD

    def safe_ms(self, setting: Setting) -> float:
        """The lowest target that it can be trusted to meet."""
        return max(self.exact(setting, speed).safe_ms for speed in self.speeds)

    def estimated_safe_ms(self, setting: Setting) -> float:
        return max(self.estimate(setting, speed).safe_ms for speed in self.speeds)

    def rank(self, setting: Setting) -> tuple[float, float]:
        """Less busy time is better, and then a shorter tail."""
        return round(self.exact(setting, 1).busy_ms, 6), round(self.safe_ms(setting), 6)

    def least_busy(self, target_ms: float, max_instances: int) -> Setting | None:
        """Of the settings that meet the target on the fewest instances, the one with the least busy time."""
        if len(self.work) <= EXHAUSTIVE_UP_TO:
            for instances in range(1, max_instances + 1):
                passing = [setting for setting in self.grid(target_ms, instances) if self.meets(setting, target_ms)]
                if passing:
                    return min(passing, key=self.rank)
            return None

        def eager_suffices(instances: int) -> bool:
            return any(self.may_meet(setting, target_ms) for setting in reversed(self.eager(instances)))

        # Start where never waiting looks sufficient. Waiting may do with fewer, and the real rule may need more.
        start = next(filter(eager_suffices, range(1, max_instances)), max_instances)
        chosen = self.least_busy_on(target_ms, start)
        if not chosen:
            more = (self.least_busy_on(target_ms, instances) for instances in range(start + 1, max_instances + 1))
            return next(filter(None, more), None)
        for instances in range(start - 1, 0, -1):
            fewer = self.least_busy_on(target_ms, instances)
            if not fewer:
                break
            chosen = fewer
        return chosen

    def least_busy_on(self, target_ms: float, instances: int) -> Setting | None:
        """Tries a shortlist, from the least estimated busy time upwards, and then the two safest that never wait."""
        candidates = [setting for setting in self.grid(target_ms, instances) if self.may_meet(setting, target_ms)]
        candidates.sort(key=lambda setting: round(self.estimate(setting, 1).busy_ms, 6))
        correction: dict[int, float] = {}  # By cap: exact over estimated, when last tried.
        tries = 0
        for setting in candidates:
            estimated_ms = self.estimated_safe_ms(setting)
            if tries < SHORTLIST and estimated_ms * correction.get(setting.max_batch, 1) <= NEAR_MISS * target_ms:
                if self.meets(setting, target_ms):
                    return setting
                tries += 1
                correction[setting.max_batch] = self.safe_ms(setting) / max(estimated_ms, 1e-9)
        eager = [setting for setting in candidates if not setting.max_wait_ms]
        eager.sort(key=self.estimated_safe_ms)
        return next((setting for setting in eager[:2] if self.meets(setting, target_ms)), None)

    def quickest(self, target_ms: float, passing: Setting) -> Setting:
        """On as many instances as `passing`, the setting with the lowest percentile. The lowest mean breaks a tie."""
        candidates = self.grid(target_ms, passing.instances)
        if len(self.work) > EXHAUSTIVE_UP_TO:
            distinct = {  # Of caps that give the same result, this keeps the smallest.
                (setting.max_wait_ms, self.estimate(setting, 1)): setting
                for setting in reversed(candidates)
                if self.may_meet(setting, target_ms)
            }
            by_tail = sorted(distinct.values(), key=lambda setting: self.estimate(setting, 1).tail_ms)
            eager = [setting for setting in by_tail if not setting.max_wait_ms]
            candidates = by_tail[: SHORTLIST // 2] + eager[: SHORTLIST // 2]
        met = [setting for setting in [passing, *candidates] if self.meets(setting, target_ms)]
        tied = tied_for_lowest({setting: self.exact(setting, 1).tail_ms for setting in met})
        return min(tied, key=lambda setting: (round(self.exact(setting, 1).mean_ms, 6), setting.max_wait_ms, setting))

    def nearest(self, instances: int) -> Setting | None:
        """The setting that keeps up and meets the lowest target."""
        eager = self.eager(instances)
        if not eager:
            return None
        eager_ms = min(map(self.estimated_safe_ms, eager))
        candidates = sorted(self.grid(eager_ms, instances), key=self.estimated_safe_ms)
        tried = sorted([*candidates[:3], eager[-1]], key=self.safe_ms)
        return next((setting for setting in tried if self.keeps_up(setting)), None)

    def nearest_target_ms(self, nearest: Setting) -> float:
        """A target that asking again would meet. A search on estimates may miss one at the very edge."""
        targets = [round_up(self.safe_ms(nearest) * 1.03**step) for step in range(10)]
        return next((target for target in targets if self.least_busy_on(target, nearest.instances)), targets[0])

    def least_load(self, cap: int, instances: int) -> float:
        """The load at the peak, if every batch were of the most efficient size."""
        ms_per_sample = min(self.by_size(size) / size for size in self.caps if size <= cap)
        samples_per_s = self.peak * mean_rate_per_s(self.work) * float(self.work.samples.mean())
        return samples_per_s * ms_per_sample / (1000 * instances)

    def _mean_cost_ms(self, size: int) -> float:
        """A batch's mean time, over 40 runs of that many requests from the log."""
        tokens = np.asarray(self.work.input_tokens)
        starts = np.linspace(0, max(len(tokens) - size, 0), 40).astype(int)
        return float(np.mean([self.cost(size, int(tokens[start : start + size].max())) for start in starts]))

    def _exact(self, setting: Setting, speed: float) -> Result:
        return self._result(self.run(setting, self.work_at(speed)))

    def _estimate(self, setting: Setting, speed: float) -> Result:
        cap, wait_ms, instances = setting
        smaller = max((size for size in self.caps if size < cap), default=0)
        if smaller and self.least_load(smaller, instances) <= MAX_LOAD:
            result = self.estimate(Setting(smaller, wait_ms, instances), speed)
            if result.largest_batch <= smaller - self.caps[0]:  # That cap held nobody back, so nor will this one.
                return result
        return self._result(self.serve(self.work_at(speed), SizeOrTimeout(cap, wait_ms), self.by_size, instances))

    def _load(self, setting: Setting) -> float:
        self.progress()
        return capacity(self.work, self.rule(setting.max_batch, setting.max_wait_ms), self.cost, setting.instances).load

    def _result(self, run: Timeline) -> Result:
        batches = np.unique(run.batch[: held_out_from(len(run))])
        return Result(
            safe_ms=safe_target_ms(run.latency_ms, self.percent),
            tail_ms=self.tail_ms(run),
            mean_ms=float(run.latency_ms.mean()),
            busy_ms=float((run.batches.completion_ms - run.batches.dispatch_ms)[batches].sum()),
            largest_batch=int(run.batches.samples.max()),
        )


def _serve_apart(work: Workload, policy: Policy, cost: Cost, instances: int) -> Timeline:
    """Gives each instance a queue of its own, and a random share of the requests. A real router does no worse."""
    instance = np.random.default_rng(0).integers(instances, size=len(work))
    dispatch_ms, completion_ms, batch = np.empty((3, len(work)))
    reasons: list[str] = []
    for number in np.unique(instance):
        share = instance == number
        run = simulate(select(work, share, work.arrival_ms[share]), policy, cost)
        dispatch_ms[share], completion_ms[share] = run.dispatch_ms, run.completion_ms
        batch[share] = len(reasons) + run.batch
        reasons += run.batches.reason.tolist()
    return Timeline(
        work.arrival_ms,
        dispatch_ms,
        completion_ms,
        batch=batch,
        instance=instance,
        samples=work.samples,
        reason=reasons,
        instances=instances,
    )


def _caps(least: int, cost: Cost) -> list[int]:
    """Powers of two and the table's own sizes, from the largest request up to where the table ends."""
    sizes: set[int] = set()
    largest = LARGEST_BATCH
    if isinstance(cost, TableCost):
        rows = [key if isinstance(key, tuple) else (key, 0) for key in cost.time_ms]
        sizes = {size for size, _ in rows}
        largest = min(max(size for size, at in rows if at == length) for _, length in rows)
    if least > largest:
        raise InputError(f"a request has {least} samples, but the cost covers batches of up to {largest}")
    caps = {least, largest, *(2**power for power in range(largest.bit_length()))}
    if len(sizes) <= 12:  # Every row of a denser table would slow the search, and gain little.
        caps |= sizes
    return sorted(size for size in caps if least <= size <= largest)
