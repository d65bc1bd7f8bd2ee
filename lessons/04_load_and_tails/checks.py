"""Chapter 4's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import itertools
import math
from collections.abc import Callable
from random import Random

import numpy as np

from workbook.check import Case, Exercise, Part, worked_solutions

from ..given import BatchTime, arrivals, quarters
from . import examples

worked = worked_solutions(__file__)

Cost = Callable[[int], float]
Minutes = list[list[float | None]]
TOY = BatchTime(6, 2)

# ---- achieved_rate

achieved_rate = worked["achieved_rate"]


def offered_as_achieved(offered_per_s: float, max_batch: int, full_batch_ms: float, instances: int) -> float:
    """The offered rate, taken as the achieved rate.

    A load generator reports what it sent. Past the server's capacity, the extra requests only join the queue.
    """
    return offered_per_s


def capacity_as_achieved(offered_per_s: float, max_batch: int, full_batch_ms: float, instances: int) -> float:
    """The capacity, taken as the achieved rate.

    A server cannot complete more requests than it is sent.
    """
    return achieved_rate(math.inf, max_batch, full_batch_ms, instances)


def one_instance(offered_per_s: float, max_batch: int, full_batch_ms: float, instances: int) -> float:
    """Only one instance is counted.

    Each instance runs batches of its own, so their capacities add up.
    """
    return achieved_rate(offered_per_s, max_batch, full_batch_ms, 1)


def capacity_per_ms(offered_per_s: float, max_batch: int, full_batch_ms: float, instances: int) -> float:
    """Milliseconds and seconds mixed.

    A batch size divided by a time in ms is requests per millisecond, but the offered rate is per second.
    """
    return achieved_rate(offered_per_s, max_batch, 1000 * full_batch_ms, instances)


ACHIEVED_RATE = Exercise(
    achieved_rate,
    float,
    [
        Part(
            "rate",
            # The last tells a capacity that is far too large from one that is ignored.
            [(300, 4, 20, 1), (150, 4, 20, 1), (900, 4, 20, 2), (10**9, 4, 20, 1)],
            lambda rng: (quarters(rng, 1, 900), rng.randint(1, 8), quarters(rng, 5, 60), rng.randint(1, 3)),
        )
    ],
    [offered_as_achieved, capacity_as_achieved, one_instance, capacity_per_ms],
    (
        "Two things limit how many requests complete each second. What are they?",
        "Work out the capacity of all the instances together, in req/s. The answer is that or the offered rate.",
        "Take the smaller.\n    capacity_per_s = instances * max_batch / full_batch_ms * 1000\n    return ...",
    ),
    allowed=lambda *numbers: min(numbers) >= 1,
    walk=examples.walk_rate,
)

# ---- latency_from_plan

latency_from_plan = worked["latency_from_plan"]


def clock_starts_at_send(planned_ms: list[float], took_ms: list[float]) -> list[float]:
    """The clock starts when the request is sent.

    That is what the client already reports. A real caller would have turned up at the planned time, and would
    have felt the whole delay.
    """
    return took_ms


def sends_early(planned_ms: list[float], took_ms: list[float]) -> list[float]:
    """A request is sent before its planned time.

    When the client is ahead of the plan, it waits. It sends at the planned time or when the previous answer is
    back, whichever is later.
    """
    done = itertools.accumulate(took_ms, initial=planned_ms[0])
    return [end - planned for end, planned in zip(list(done)[1:], planned_ms, strict=True)]


def forgets_backlog(planned_ms: list[float], took_ms: list[float]) -> list[float]:
    """Each request is delayed only by the one before it.

    That one may have been sent late too. Carry forward the time at which it really finished.
    """
    on_time_ends = [0, *map(sum, zip(planned_ms, took_ms, strict=True))]
    return [max(on_time_ends[i] - planned, 0) + took_ms[i] for i, planned in enumerate(planned_ms)]


def a_plan(rng: Random) -> Case:
    times = arrivals(rng, rng.randint(1, 7), 12)
    return times, [quarters(rng, 0.25, 14) for _ in times]


LATENCY_FROM_PLAN = Exercise(
    latency_from_plan,
    [float],
    [Part("latencies", [([0, 100, 200], [500, 500, 500]), ([0, 100], [20, 30]), ([5], [8])], a_plan)],
    [clock_starts_at_send, sends_early, forgets_backlog],
    (
        "Go through the requests in order. What do you need to remember from one to the next?",
        "Keep the time at which the previous answer came back. A request is sent at that time or its planned "
        "time, whichever is later.",
        "Fill in the send time.\n    latencies, done_ms = [], 0\n    for planned, took in zip(planned_ms, took_ms):\n"
        "        done_ms = ... + took\n        latencies.append(done_ms - planned)\n    return latencies",
    ),
    allowed=lambda plan, took: 0 < len(plan) == len(took) and plan == sorted(plan) and plan[0] >= 0 < min(took),
    paired=(0, 1),
    walk=examples.walk_plan,
    picture=examples.draw_plan,
)

# ---- percentile_with_misses

percentile_with_misses = worked["percentile_with_misses"]


def pooled(minutes: Minutes, miss: float = math.inf) -> list[float]:
    return sorted(miss if latency is None else latency for minute in minutes for latency in minute)


def survivors_only(minutes: Minutes, percent: int) -> float:
    """Only the survivors are counted.

    The requests that got no answer are the worst ones of all. Leave them out, and a server improves its p99
    by dropping them.
    """
    return percentile_with_misses([[time for time in pooled(minutes) if time < math.inf]], percent)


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


def rank_as_index(minutes: Minutes, percent: int) -> float:
    """The rank is used as an index.

    Ranks count from 1 and lists from 0, so the request of rank r is at index r - 1.
    """
    ordered = pooled(minutes)
    return ordered[math.ceil(percent * len(ordered) / 100)]


def rank_rounded_down(minutes: Minutes, percent: int) -> float:
    """The rank is rounded down.

    Then fewer than the stated share of the requests are within your answer. Round up.
    """
    ordered = pooled(minutes)
    return ordered[percent * len(ordered) // 100 - 1]


def rank_to_nearest(minutes: Minutes, percent: int) -> float:
    """The rank is rounded to the nearest whole number.

    Whenever that rounds down, fewer than the stated share of the requests are within your answer. Round up.
    """
    ordered = pooled(minutes)
    return ordered[round(percent * len(ordered) / 100) - 1]


def truncated_index(minutes: Minutes, percent: int) -> float:
    """The position is truncated and used as an index.

    That is right unless the share is a whole number of requests, when it is one too far. Round the rank up,
    and then subtract 1.
    """
    ordered = pooled(minutes)
    return ordered[percent * len(ordered) // 100]


def interpolates(minutes: Minutes, percent: int) -> float:
    """The result is interpolated.

    NumPy's percentile draws a line between two neighbours by default. Nearest rank always gives a latency that
    some request really had.
    """
    with np.errstate(invalid="ignore"):
        return float(np.percentile(pooled(minutes), percent))


def some_minutes(missing: float) -> Callable[[Random], Case]:
    def latency(rng: Random) -> float | None:
        if rng.random() < missing:
            return None
        return 0 if rng.random() < missing / 3 else quarters(rng, 1, 90)

    def draw(rng: Random) -> Case:
        minutes = [[latency(rng) for _ in range(rng.randint(1, 6))] for _ in range(rng.randint(1, 3))]
        return minutes, rng.choice([25, 50, 50, 75, 90, 99, 100])

    return draw


PERCENTILE_WITH_MISSES = Exercise(
    percentile_with_misses,
    float,
    [
        Part(
            "ranks",
            [([[30, 10]], 50), ([[10, 20], [90]], 50), ([[9, 8, 7]], 100), ([[1, 2, 3, 4]], 26), ([[5, 5, 5, 9]], 75)],
            some_minutes(0),
        ),
        Part(
            "misses",
            [([[10, None]], 99), ([[10, None, 20]], 50), ([[None], [7, 8, 9]], 75), ([[0, None, 5]], 50)],
            some_minutes(0.25),
        ),
    ],
    [
        survivors_only,
        mean_of_percentiles,
        miss_as_zero,
        rank_as_index,
        rank_rounded_down,
        rank_to_nearest,
        truncated_index,
        interpolates,
    ],
    (
        "First make one sorted list of every request. Where in it does a miss belong?",
        "Replace each None with math.inf, pool the minutes, and sort. The rank is percent * n / 100, rounded up.",
        "Ranks count from 1.\n    ordered = sorted(math.inf if latency is None else latency\n"
        "                     for minute in minutes for latency in minute)\n"
        "    rank = math.ceil(percent * len(ordered) / 100)\n    return ...",
    ),
    allowed=lambda minutes, percent: bool(minutes) and all(minutes) and 0 < percent <= 100 and pooled(minutes)[0] >= 0,
    walk=examples.walk_percentile,
)

# ---- binding_limit

binding_limit = worked["binding_limit"]


def batch_equals_max(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Case:
    """Every batch is taken to reach max_batch.

    The cap is only a limit. A batch cannot hold requests that do not arrive before the timeout.
    """
    return binding_limit(cap, gap_ms, cap * gap_ms, cost, budget_ms)


def forgets_the_first(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Case:
    """The request that starts the timer is not counted.

    The timeout divided by the gap is how many more arrive. The first one is already there.
    """
    size, limit = binding_limit(cap, gap_ms, wait_ms - gap_ms, cost, budget_ms)
    return (0, "traffic") if wait_ms < gap_ms else (size, limit)


def deadline_excluded(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Case:
    """A request that arrives exactly at the deadline is left out.

    At an equal time, the arrival comes first.
    """
    return binding_limit(cap, gap_ms, wait_ms - 0.01, cost, budget_ms)


def one_over_budget(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Case:
    """The batch is one larger than the budget allows.

    You return the first size that takes too long. The limit is the last one that does not.
    """
    return binding_limit(cap, gap_ms, wait_ms, lambda size: cost(size - 1), budget_ms)


def budget_is_strict(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Case:
    """A batch that takes exactly the budget is refused.

    It is within the budget.
    """
    return binding_limit(cap, gap_ms, wait_ms, cost, budget_ms - 0.01)


def three_limits(rng: Random) -> Case:
    cost, gap_ms = BatchTime(quarters(rng, 1, 9), quarters(rng, 0.5, 3)), quarters(rng, 0.5, 5)
    wait_ms = gap_ms * rng.randint(0, 9) + rng.choice([0, 0, 0.25])
    return rng.randint(1, 10), gap_ms, wait_ms, cost, cost(rng.randint(1, 10)) + rng.choice([0, 0.25])


BINDING_LIMIT = Exercise(
    binding_limit,
    (int, str),
    [
        Part(
            "limit",
            [(32, 5, 12, TOY, 50), (32, 1, 20, TOY, 15), (4, 1, 20, TOY, 50), (8, 5, 10, TOY, 12), (3, 5, 10, TOY, 12)],
            three_limits,
            points=2,
        )
    ],
    [batch_equals_max, forgets_the_first, deadline_excluded, one_over_budget, budget_is_strict],
    (
        "Work out the three limits separately, each as a batch size.",
        "The traffic allows the first request plus max_wait_ms // gap_ms more. For the budget, count up from 1 "
        "while the next size still fits. Then take the smallest of the three.",
        "min keeps the first of equal items.\n    fits = 1\n"
        "    while fits < max_batch and batch_time_ms(fits + 1) <= budget_ms:\n        fits += 1\n"
        '    limits = [(max_batch, "cap"), (..., "traffic"), (fits, "budget")]\n'
        "    return min(limits, key=lambda limit: limit[0])",
    ),
    allowed=lambda cap, gap, wait, cost, budget: cap >= 1 and gap > 0 <= wait and cost(1) <= budget,
    walk=examples.walk_limit,
    picture=examples.draw_limit,
)

# ---- adaptive_sizes

adaptive_sizes = worked["adaptive_sizes"]


def adapt(slowdowns: list[float], cost: Cost, budget_ms: float, up: Cost, down: Cost) -> list[float]:
    """The loop that the mistakes share."""
    sizes: list[int] = [1]
    for slowdown in slowdowns:
        sizes.append(int((up if slowdown * cost(sizes[-1]) <= budget_ms else down)(sizes[-1])))
    return [*sizes[:-1]]


def backs_off_by_one(slowdowns: list[float], cost: Cost, budget_ms: float, cap: int) -> list[float]:
    """The size comes down by 1.

    After a real slowdown, that would miss the budget many times in a row. Growing is cautious, and backing off
    is not.
    """
    return adapt(slowdowns, cost, budget_ms, lambda size: min(size + 1, cap), lambda size: max(size - 1, 1))


def backs_off_at_budget(slowdowns: list[float], cost: Cost, budget_ms: float, cap: int) -> list[int]:
    """A batch that takes exactly the budget counts as too slow.

    It is within the budget.
    """
    return adaptive_sizes(slowdowns, cost, budget_ms - 0.01, cap)


def falls_to_zero(slowdowns: list[float], cost: Cost, budget_ms: float, cap: int) -> list[float]:
    """The size falls to 0.

    A server with batches of 0 serves nobody. Even when one request is over the budget, it has to run.
    """
    return adapt(slowdowns, cost, budget_ms, lambda size: min(size + 1, cap), lambda size: size // 2)


def outgrows_cap(slowdowns: list[float], cost: Cost, budget_ms: float, cap: int) -> list[int]:
    """The size grows past max_batch.

    The cap stands for the memory that the model has. A fast batch is no reason to exceed it.
    """
    return adaptive_sizes(slowdowns, cost, budget_ms, 10**6)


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


def changing_machine(rng: Random) -> Case:
    cost = BatchTime(quarters(rng, 1, 8), quarters(rng, 0.5, 3))
    slowdowns = rng.choices([1, 1.5, 2, 5], [8, 1, 1, 1], k=rng.randint(1, 16))
    return slowdowns, cost, cost(rng.randint(1, 8)) + rng.choice([0, 0.25]), rng.randint(1, 9)


ADAPTIVE_SIZES = Exercise(
    adaptive_sizes,
    [int],
    [
        Part(
            "sizes",
            [([1] * 7, TOY, 14, 8), ([1, 1, 1], TOY, 50, 2), ([3, 1, 1], TOY, 14, 8), ([], TOY, 14, 8)],
            changing_machine,
            points=2,
        )
    ],
    [backs_off_by_one, backs_off_at_budget, falls_to_zero, outgrows_cap, records_next_size, ignores_slowdown],
    (
        "Each pass of your loop runs one batch. Record its size first, and then choose the next.",
        "The batch took slowdown * batch_time_ms(size). Use min to stop at max_batch, and max to stop at 1.",
        "Fill in the two new sizes.\n    sizes, size = [], 1\n    for slowdown in slowdowns:\n"
        "        sizes.append(size)\n        if slowdown * batch_time_ms(size) <= budget_ms:\n            size = ...\n"
        "        else:\n            size = ...\n    return sizes",
    ),
    allowed=lambda slowdowns, cost, budget, cap: min([*slowdowns, budget, cap]) >= 1,
    walk=examples.walk_sizes,
    picture=examples.draw_sizes,
)

EXERCISES = [ACHIEVED_RATE, LATENCY_FROM_PLAN, PERCENTILE_WITH_MISSES, BINDING_LIMIT, ADAPTIVE_SIZES]
