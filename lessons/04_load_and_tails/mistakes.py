"""Chapter 4's named mistakes. A docstring is the feedback: a one-line name, then why."""

import itertools
import math
from collections.abc import Callable

from workbook.check import worked_solutions

worked = worked_solutions(__file__)

Cost = Callable[[int], float]
Minutes = list[list[float | None]]
Limit = tuple[int, str]

achieved_rate = worked["achieved_rate"]


def capacity_as_achieved(offered_per_s: float, max_batch: int, full_batch_ms: float, instances: int) -> float:
    """The capacity, taken as the achieved rate.

    A server cannot complete more requests than it is sent.
    """
    return achieved_rate(math.inf, max_batch, full_batch_ms, instances)


def larger_rate(offered_per_s: float, max_batch: int, full_batch_ms: float, instances: int) -> float:
    """The larger of the two rates is taken.

    The offered rate and the capacity are both limits, so the smaller one decides.
    """
    return max(offered_per_s, instances * max_batch / full_batch_ms * 1000)


def capacity_per_ms(offered_per_s: float, max_batch: int, full_batch_ms: float, instances: int) -> float:
    """Milliseconds and seconds mixed.

    A batch size divided by a time in ms is requests per millisecond, but the offered rate is per second.
    """
    return achieved_rate(offered_per_s, max_batch, 1000 * full_batch_ms, instances)


ACHIEVED_RATE = [capacity_as_achieved, larger_rate, capacity_per_ms]


def clock_starts_at_send(planned_ms: list[float], took_ms: list[float]) -> list[float]:
    """Each latency is only the time that the request took, with no wait for a late send.

    That is what the client already reports. A real caller would have turned up at the planned time, and would
    have felt the whole delay.
    """
    return took_ms


def sends_early(planned_ms: list[float], took_ms: list[float]) -> list[float]:
    """A client that is free early does not wait for the planned time.

    When the client is ahead of the plan, it waits. It sends at the planned time or when the previous answer is
    back, whichever is later.
    """
    elapsed = itertools.accumulate(took_ms)
    return [planned_ms[0] + ms - planned for ms, planned in zip(elapsed, planned_ms, strict=True)]


def forgets_backlog(planned_ms: list[float], took_ms: list[float]) -> list[float]:
    """Each request is delayed only by the one before it.

    That one may have been sent late too. Carry forward the time at which it really finished.
    """
    on_time_ends = [0, *map(sum, zip(planned_ms, took_ms, strict=True))]
    return [max(on_time_ends[i] - planned, 0) + took_ms[i] for i, planned in enumerate(planned_ms)]


LATENCY_FROM_PLAN = [clock_starts_at_send, sends_early, forgets_backlog]

percentile_with_misses = worked["percentile_with_misses"]


def pooled(minutes: Minutes, miss: float = math.inf) -> list[float]:
    return sorted(miss if latency is None else latency for minute in minutes for latency in minute)


def mean_of_percentiles(minutes: Minutes, percent: int) -> float:
    """The mean of each minute's percentile.

    Percentiles cannot be averaged: a quiet minute would count for as much as a busy one, and the result need
    not be anyone's latency. Pool the requests first.
    """
    return sum(percentile_with_misses([minute], percent) for minute in minutes) / len(minutes)


def miss_as_zero(minutes: Minutes, percent: int) -> float:
    """A miss counts as a latency of 0.

    That makes it the fastest request of all. It belongs at the other end, as math.inf.
    """
    return percentile_with_misses([[*pooled(minutes, 0)]], percent)


PERCENTILE_WITH_MISSES = [mean_of_percentiles, miss_as_zero]

binding_limit = worked["binding_limit"]


def forgets_the_first(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Limit:
    """The request that starts the timer is not counted.

    The timeout divided by the gap is how many more arrive. The first one is already there.
    """
    return binding_limit(cap, gap_ms, wait_ms - gap_ms, cost, budget_ms)


def one_over_budget(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Limit:
    """The batch is one larger than the budget allows.

    You return the first size that takes too long. The limit is the last one that does not.
    """
    return binding_limit(cap, gap_ms, wait_ms, lambda size: cost(size - 1), budget_ms)


BINDING_LIMIT = [forgets_the_first, one_over_budget]

adaptive_sizes = worked["adaptive_sizes"]


def records_next_size(slowdowns: list[float], cost: Cost, budget_ms: float, cap: int) -> list[int]:
    """The size is recorded after it has been adjusted.

    The list should hold the size that each batch ran with, so it starts with 1.
    """
    return adaptive_sizes([*slowdowns, 1], cost, budget_ms, cap)[1:]


def ignores_slowdown(slowdowns: list[float], cost: Cost, budget_ms: float, cap: int) -> list[int]:
    """The slowdown is ignored.

    The point of adapting is to follow the time that a batch really took.
    """
    return adaptive_sizes([1] * len(slowdowns), cost, budget_ms, cap)


ADAPTIVE_SIZES = [records_next_size, ignores_slowdown]
