"""Chapter 4's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import itertools
import math
from collections.abc import Callable
from random import Random

from workbook.check import Case, Exercise, Experiment, Part, worked_solutions

from ..given import BatchTime, arrivals, quarters
from . import examples

worked = worked_solutions(__file__)

Cost = Callable[[int], float]
Minutes = list[list[float | None]]
TOY = BatchTime(6, 2)

# ---- achieved_rate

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


FLOOD, OVER, UNDER = (10**9, 4, 20, 1), (900, 4, 20, 1), (150, 4, 20, 1)
RATE_RULES = [
    Experiment("The offered rate is returned even past the capacity.", FLOOD, gives=lambda rate: rate == 10**9),
    Experiment(
        "An overloaded instance should complete just its capacity: max_batch every full_batch_ms, for 1,000 ms.",
        FLOOD,
        gives=lambda rate: rate not in (10**9, 50, 0.2),
    ),
    Experiment("The capacity is counted in batches, not in requests.", OVER, gives=lambda rate: rate == 50),
    Experiment("Your rate is per millisecond, and should be per second.", OVER, gives=lambda rate: rate == 0.2),
    Experiment("When less is offered than the capacity, just the offered rate should complete.", UNDER, OVER),
    Experiment("Further instances are miscounted: each adds its own capacity.", (900, 4, 20, 2), OVER),
    Experiment("Instances should multiply only the capacity.", (150, 4, 20, 2), UNDER, lambda rate: rate == 300),
    Experiment(
        "When a second does not hold a whole number of batches, the capacity is off: round nothing.",
        (900, 4, 30, 1),
        OVER,
        lambda rate: 132 <= rate <= 136,
    ),
]

ACHIEVED_RATE = Exercise(
    achieved_rate,
    float,
    [
        Part(
            "rate",
            # The last tells a capacity that is far too small from an offered rate that is ignored.
            [(300, 4, 20, 1), (900, 1, 2500, 1), (1, 4096, 1, 1)],
            lambda rng: (quarters(rng, 1, 900), rng.randint(1, 8), quarters(rng, 5, 60), rng.randint(1, 3)),
            experiments=RATE_RULES,
        )
    ],
    [capacity_as_achieved, larger_rate, one_instance, capacity_per_ms],
    (
        "Two things limit how many requests complete each second. What are they?",
        "Work out the capacity of all the instances together, in req/s. The answer is that or the offered rate.",
        "Take the smaller.\n    capacity_per_s = instances * max_batch / full_batch_ms * 1000\n    return ...",
    ),
    allowed=lambda *numbers: min(numbers) >= 1,
)

# ---- latency_from_plan

latency_from_plan = worked["latency_from_plan"]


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


PLAN_RULES = [
    Experiment("The time that a request took is left out of its latency.", ([0], [8]), gives=lambda got: got == [0]),
    Experiment(
        "You give the time at which the answer comes back, without subtracting the planned time.",
        ([5, 100], [8, 20]),
        gives=lambda got: got in ([13, 120], [13, 33]),
    ),
    Experiment(
        "Your list does not hold one latency per request.", ([0, 90], [20, 30]), gives=lambda got: len(got) != 2
    ),
    Experiment(
        "A request that nothing holds up gets too long a latency: it should be just the time that it took.",
        ([0, 100], [20, 30]),
        ([0], [20]),
        lambda got: len(got) == 2 and got[1] > 30,
    ),
    Experiment(
        "A client that is free early should wait, and send at the planned time.",
        ([0, 100], [20, 30]),
        ([0, 20], [20, 30]),
        lambda got: got == [20, -50],
    ),
    Experiment(
        "A request that is held up should count the wait for the previous answer, as well as its own time.",
        ([0, 100], [300, 50]),
        ([0, 100], [100, 50]),
    ),
    Experiment(
        "A duration is taken for a moment: the previous answer comes back at its send time plus the time that it took.",
        ([50, 100], [300, 50]),
        ([0, 50], [300, 50]),
        lambda got: got == [300, 250],
    ),
    Experiment(
        "A delay is not passed on rightly: a request that is sent late also ends late, and holds up the next.",
        ([0, 100, 200], [300, 150, 50]),
        ([0, 100, 450], [300, 150, 50]),
    ),
    Experiment(
        "Once the client has caught up with its plan, an earlier delay should no longer count.",
        ([0, 100, 900], [300, 50, 50]),
        ([0, 100], [300, 50]),
        lambda got: got == [300, 250, 250],
    ),
]

LATENCY_FROM_PLAN = Exercise(
    latency_from_plan,
    [float],
    [Part("latencies", [([0, 100, 200], [500, 500, 500]), ([0, 0, 5], [8, 0, 0])], a_plan, experiments=PLAN_RULES)],
    [clock_starts_at_send, sends_early, forgets_backlog],
    (
        "Go through the requests in order. What do you need to remember from one to the next?",
        "Keep the time at which the previous answer came back. A request is sent at that time or its planned "
        "time, whichever is later.",
        "Fill in the send time.\n    latencies, done_ms = [], 0\n    for planned, took in zip(planned_ms, took_ms):\n"
        "        done_ms = ... + took\n        latencies.append(done_ms - planned)\n    return latencies",
    ),
    allowed=lambda plan, took: 0 < len(plan) == len(took) and plan == sorted(plan) and min(plan + took) >= 0,
    paired=(0, 1),
    walk=examples.walk_plan,
    picture=examples.draw_plan,
)

# ---- percentile_with_misses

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


def miss_left_as_none(minutes: Minutes, percent: int) -> float:
    """A miss is left as None.

    None cannot be compared with a number. Replace it with math.inf before you sort.
    """
    if any(None in minute for minute in minutes):
        raise TypeError
    return percentile_with_misses(minutes, percent)


def all_answered(rng: Random) -> Case:
    minutes = [[quarters(rng, 1, 90) for _ in range(rng.randint(1, 6))] for _ in range(rng.randint(1, 3))]
    return minutes, rng.choice([1, 25, 50, 50, 75, 90, 99, 100])


def with_misses(rng: Random) -> Case:
    """One minute with three runs of equal latencies. The rank is inside a run, so being one off changes nothing."""
    minute = [rng.choice([0, quarters(rng, 1, 30)]), quarters(rng, 31, 90), None] * rng.randint(4, 5)
    return [rng.sample(minute, len(minute))], rng.choice([15, 48, 80])


TEN = [list(range(10, 101, 10))]
RANK_RULES = [
    Experiment(
        "Your result is no request's latency: nearest rank picks one of them, and never a value in between.",
        ([[10, 20, 40, 80]], 50),
        gives=lambda got: 20 < got < 40,
    ),
    Experiment(
        "You go one place too far: the rank is percent * n / 100 rounded up, and it counts from 1.",
        (TEN, 22),
        gives=lambda got: got == 40,
    ),
    Experiment("A rank that is already whole is moved up by one.", (TEN, 20), (TEN, 22), lambda got: got == 30),
    Experiment("You count from the slowest, but ranks go in ascending order.", (TEN, 22), gives=lambda got: got == 80),
    Experiment("A rank that is not whole should always be rounded up.", (TEN, 72), (TEN, 70), lambda got: got == 70),
    Experiment(
        "Your result depends on the order of the latencies: sort them before you rank them.",
        ([[20, 20, 20, 30, 30, 30, 10, 10, 10]], 50),
        ([[10, 10, 10, 20, 20, 20, 30, 30, 30]], 50),
    ),
    Experiment(
        "Your result depends on how the requests are split into minutes: pool them all, and then sort and rank once.",
        ([[30], [40], [20, 20, 20], [50]], 30),
        ([[30, 40, 20, 20, 20, 50]], 30),
    ),
    Experiment("Equal latencies should each keep a rank of their own.", ([[5, 5, 5, 9]], 70), ([[3, 4, 5, 9]], 70)),
    *(
        Experiment(
            "A floating-point error lifts a whole rank to the next: multiply percent by n before you divide by 100.",
            ([list(range(1, count + 1))], percent),
            (TEN, 20),
            lambda got: got == 8,
        )
        for count, percent in [(25, 28), (28, 25)]
    ),
]
MISS_RULES = [
    Experiment(
        "Only the requests that got an answer are ranked: a miss stays in the list, as the slowest of all.",
        ([[10, 20, 30] * 3 + [None] * 15], 50),
        ([[10, 20, 30] * 3 + [90] * 15], 50),
        lambda got: got == 20,
    ),
    Experiment(
        "A rank that falls on a miss should give math.inf: misses stay in the list, as the slowest of all.",
        ([[10, None, None, None]], 70),
        ([[10, 90, 90, 90]], 70),
    ),
    Experiment(
        "Misses throw off a rank that falls on an answer: each counts towards n, and comes after every latency.",
        ([[None, 10, 20] * 3], 50),
        ([[90, 10, 20] * 3], 50),
    ),
    Experiment(
        "A latency of 0 is not ranked as the fastest answer: only None is a miss.",
        ([[0, 0, 0, 5, 5]], 30),
        ([[1, 1, 1, 5, 5]], 30),
    ),
]
# Only with the last answer and the first miss can a rank that is off by one fail this part too.
MISS_CASES = [([[10, 10, 10, None]], 70), ([[10, None]], 99), ([[None] * 4, [7], [None] * 4], 75)]

PERCENTILE_WITH_MISSES = Exercise(
    percentile_with_misses,
    float,
    [
        Part(
            "ranks", [([[30, 10]], 50), ([[9, 8, 7]], 100), ([[10, 20, 30]], 67)], all_answered, experiments=RANK_RULES
        ),
        Part("misses", MISS_CASES, with_misses, experiments=MISS_RULES),
    ],
    [mean_of_percentiles, miss_as_zero, miss_left_as_none],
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


def forgets_the_first(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Case:
    """The request that starts the timer is not counted.

    The timeout divided by the gap is how many more arrive. The first one is already there.
    """
    size, limit = binding_limit(cap, gap_ms, wait_ms - gap_ms, cost, budget_ms)
    return (0, "traffic") if wait_ms < gap_ms else (size, limit)


def one_over_budget(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Case:
    """The batch is one larger than the budget allows.

    You return the first size that takes too long. The limit is the last one that does not.
    """
    return binding_limit(cap, gap_ms, wait_ms, lambda size: cost(size - 1), budget_ms)


def three_limits(rng: Random) -> Case:
    cost, gap_ms = BatchTime(quarters(rng, 1, 9), quarters(rng, 0.5, 3), rng.randint(1, 2)), quarters(rng, 0.5, 5)
    wait_ms = gap_ms * rng.randint(0, 9) + rng.choice([0, 0, 0.25])
    return rng.randint(1, 10), gap_ms, wait_ms, cost, cost(rng.randint(1, 10)) + rng.choice([0, 0.25])


# In the last two the wait is too short to matter to an answer that counts it against the budget.
BY_TRAFFIC, BY_CAP, BY_BUDGET = (32, 5, 12, TOY, 99), (2, 0.125, 0.75, TOY, 99), (32, 0.125, 0.75, TOY, 15)
NAME = "The size is right, but not the name: when the {} alone stops the batch, that is the one to name."
TIE = "When limits tie, you name a later one: it should be the first of cap, traffic and budget."
LIMIT_RULES = [
    Experiment("Your size is larger than max_batch allows.", BY_CAP, BY_TRAFFIC, lambda got: got[0] > 2),
    Experiment(
        "The traffic limit is missed or miscounted: it is the first request, plus one for each whole gap in max_wait_ms.",
        BY_TRAFFIC,
        BY_CAP,
        lambda got: got[0] > 3 or got in [(1, "traffic"), (2, "traffic")],
    ),
    Experiment(
        "The budget limit is missed or miscounted: it is the largest size whose batch_time_ms is within budget_ms.",
        BY_BUDGET,
        BY_CAP,
        lambda got: got[0] > 4 or (got[0] < 4 and got[1] == "budget"),
    ),
    Experiment(NAME.format("cap"), BY_CAP, gives=lambda got: got[0] == 2),
    Experiment(NAME.format("traffic"), BY_TRAFFIC, gives=lambda got: got[0] == 3),
    Experiment(NAME.format("budget"), BY_BUDGET, gives=lambda got: got[0] == 4),
    Experiment("A request that arrives at the very deadline should be in the batch.", (32, 5, 10, TOY, 99), BY_TRAFFIC),
    Experiment("A request that arrives just after the deadline should be left out.", (32, 5, 14, TOY, 99), BY_TRAFFIC),
    Experiment(
        "A batch that takes exactly the budget should fit.", (32, 0.125, 0.75, TOY, 14), (32, 0.125, 0.75, TOY, 14.0625)
    ),
    Experiment(
        "The wait for requests should not count against the budget: only the batch's time does.",
        (32, 1, 20, TOY, 15),
        BY_BUDGET,
        lambda got: got[0] < 4 and got[1] == "budget",
    ),
    Experiment(
        "A batch time that is not a straight line is misjudged: ask batch_time_ms about each size.",
        (32, 1, 20, BatchTime(6, 1, 2), 35),
        (32, 1, 20, TOY, 35),
    ),
    Experiment(TIE, (3, 5, 12, TOY, 99), BY_CAP, lambda got: got == (3, "traffic")),
    Experiment(TIE, (4, 0.125, 0.75, TOY, 15), BY_CAP, lambda got: got == (4, "budget")),
    Experiment(TIE, (32, 0.25, 0.625, TOY, 13), BY_TRAFFIC, lambda got: got == (3, "budget")),
]
LIMIT_CASES = [(32, 5, 12, TOY, 50), (3, 5, 10, TOY, 12), (8, 5, 0, TOY, 50), (500, 1, 400, TOY, 607)]

BINDING_LIMIT = Exercise(
    binding_limit,
    (int, str),
    [Part("limit", LIMIT_CASES, three_limits, points=2, experiments=LIMIT_RULES)],
    [forgets_the_first, one_over_budget],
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
    cost = BatchTime(quarters(rng, 1, 8), quarters(rng, 0.5, 3), rng.choice([1, 1, 2]))
    slowdowns = rng.choices([1, 1.5, 2, 5], [8, 1, 1, 1], k=rng.randint(1, 16))
    return slowdowns, cost, cost(rng.randint(1, 8)) + rng.choice([0, 0.25]), rng.randint(1, 9)


FIRST, GROWING, HALVING = ([1], TOY, 50, 8), ([1] * 5, TOY, 50, 8), ([1] * 5, TOY, 13, 8)
SIZE_RULES = [
    Experiment("Your list should start with a size of 1.", FIRST, gives=lambda got: got in ([0], [2], [8])),
    Experiment("Your list does not hold one size for each slowdown.", GROWING, gives=lambda got: len(got) != 5),
    Experiment(
        "After a batch within the budget, the size should grow by 1.", GROWING, FIRST, lambda got: len(got) == 5
    ),
    Experiment("At max_batch, a batch within the budget should leave the size alone.", ([1] * 5, TOY, 50, 2), GROWING),
    Experiment(
        "After a batch that is over the budget, the size should be halved.",
        HALVING,
        GROWING,
        lambda got: got[:4] == [1, 2, 3, 4],
    ),
    Experiment("Half of an odd size should be rounded down to a whole number.", ([1] * 4, TOY, 11, 8), HALVING),
    Experiment("A size of 1 should stay at 1 when its batch is over the budget.", ([1, 1], TOY, 7, 8), HALVING),
    Experiment("A batch that takes exactly the budget is within it.", ([1] * 3, TOY, 10, 8), ([1] * 3, TOY, 10.25, 8)),
    Experiment(
        "A slowdown should multiply the whole time of its own batch, and of no other.",
        ([1, 1, 1, 1.5, 1, 1], TOY, 19, 8),
        ([1] * 6, TOY, 13, 8),
    ),
]
SIZE_CASES = [([1] * 7, TOY, 14, 8), ([1] * 5, TOY, 13, 4), ([1] * 12, TOY, 21, 9), ([], TOY, 14, 8)]

ADAPTIVE_SIZES = Exercise(
    adaptive_sizes,
    [int],
    [Part("sizes", SIZE_CASES, changing_machine, points=2, experiments=SIZE_RULES)],
    [outgrows_cap, records_next_size, ignores_slowdown],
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
