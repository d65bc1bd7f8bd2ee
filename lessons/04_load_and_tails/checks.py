"""Chapter 4's cases, experiments and hints. The right answers are in assignment.md."""

from random import Random

from workbook.check import Case, Exercise, Experiment, Part

from ..given import BatchTime, arrivals, quarters
from . import examples, mistakes
from .mistakes import pooled, worked

TOY = BatchTime(6, 2)


def a_load(rng: Random) -> Case:
    return quarters(rng, 1, 900), rng.randint(1, 8), quarters(rng, 5, 60), rng.randint(1, 3)


FLOOD, OVER = (10**9, 4, 20, 1), (900, 4, 20, 1)  # The capacity is 50 batches a second, or 200 req/s.
RATE_RULES = [
    Experiment("The offered rate is returned even past the capacity.", FLOOD, gives=[10**9]),
    Experiment("The capacity is counted in batches, not in requests.", OVER, gives=[50]),
    Experiment(
        "An overloaded instance should complete just its capacity: max_batch every full_batch_ms, for 1,000 ms.",
        FLOOD,
        gives=lambda rate: rate not in (10**9, 50),
    ),
    Experiment("Below the capacity, just the offered rate should complete.", (150, 4, 20, 1), control=OVER),
    Experiment(
        "Further instances are missed or miscounted: each adds its own capacity.", (900, 4, 20, 2), control=OVER
    ),
    Experiment("Instances should multiply only the capacity.", (150, 4, 20, 2), gives=[300]),
    Experiment("A fractional capacity goes wrong: round nothing.", (900, 4, 30, 1), control=OVER),
]
# The last tells a capacity that is far too small from an offered rate that is ignored.
RATE_CASES = [(300, 4, 20, 1), (900, 1, 2500, 1), (1, 4096, 1, 1)]

ACHIEVED_RATE = Exercise(
    worked["achieved_rate"],
    shape=float,
    parts=[Part("rate", RATE_CASES, a_load, experiments=RATE_RULES)],
    mistakes=mistakes.ACHIEVED_RATE,
    hints=(
        "Two things limit how many requests complete each second. What are they?",
        "Work out the capacity of all the instances together, in req/s. The answer is that or the offered rate.",
        "Take the smaller.\n    capacity_per_s = instances * max_batch / full_batch_ms * 1000\n    return ...",
    ),
    allowed=lambda *numbers: min(numbers) >= 1,
)


def a_plan(rng: Random) -> Case:
    times = arrivals(rng, rng.randint(1, 7), 12)
    return times, [quarters(rng, 0.25, 14) for _ in times]


PLAN_RULES = [
    Experiment("The time that a request took is left out of its latency.", ([0], [8]), gives=[[0]]),
    Experiment("The planned time is not taken off the completion.", ([5], [8]), gives=[[5 + 8]]),
    Experiment(
        "Your list does not hold one latency per request.", ([0, 90], [20, 30]), gives=lambda got: len(got) != 2
    ),
    Experiment(
        "A request that is held up should count the wait for the previous answer, as well as its own time.",
        ([0, 100], [300, 50]),
        control=([0, 100], [100, 50]),
    ),
    Experiment(
        "A duration is taken for a moment: the previous answer comes back at its send time plus the time that it took.",
        ([50, 100], [300, 50]),
        control=([0, 50], [300, 50]),
        gives=[[300, 250]],
    ),
]
PLAN_CASES = [([0, 100, 200], [500, 500, 500]), ([0, 0, 5], [8, 0, 0]), ([0, 100, 900], [300, 50, 50])]

LATENCY_FROM_PLAN = Exercise(
    worked["latency_from_plan"],
    shape=[float],
    parts=[Part("latencies", PLAN_CASES, a_plan, experiments=PLAN_RULES)],
    mistakes=mistakes.LATENCY_FROM_PLAN,
    hints=(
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


def all_answered(rng: Random) -> Case:
    minutes = [[quarters(rng, 1, 90) for _ in range(rng.randint(1, 6))] for _ in range(rng.randint(1, 3))]
    return minutes, rng.choice([1, 25, 50, 50, 75, 90, 99, 100])


def with_misses(rng: Random) -> Case:
    """One minute with three runs of equal latencies. The rank is inside a run, so being one off changes nothing."""
    minute = [rng.choice([0, quarters(rng, 1, 30)]), quarters(rng, 31, 90), None] * rng.randint(4, 5)
    return [rng.sample(minute, len(minute))], rng.choice([15, 48, 80])


TEN = [list(range(10, 101, 10))]
FLOAT_ERROR = "A floating-point error lifts a whole rank to the next: multiply percent by n before you divide by 100."
RANK_RULES = [
    Experiment("You give a value between two latencies: pick one of them.", (TEN, 50), gives=lambda got: 50 < got < 60),
    Experiment("You go one place too far: ranks count from 1.", (TEN, 22), gives=[40]),
    Experiment("A whole rank is moved up by one.", (TEN, 20), control=(TEN, 22), gives=[30]),
    Experiment("A fractional rank should be rounded up.", (TEN, 72), control=(TEN, 70), gives=[70]),
    Experiment(
        "Your result depends on the order of the latencies: sort them before you rank them.",
        ([[20, 20, 20, 30, 30, 30, 10, 10, 10]], 50),
        control=([[10, 10, 10, 20, 20, 20, 30, 30, 30]], 50),
    ),
    Experiment(
        "Your result depends on how the requests are split into minutes: pool them all, and then sort and rank once.",
        ([[30], [40], [20, 20, 20], [50]], 30),
        control=([[30, 40, 20, 20, 20, 50]], 30),
    ),
    # 28 / 100 * 25 comes out just over 7, whichever of the two is the percent.
    Experiment(FLOAT_ERROR, ([list(range(1, 26))], 28), control=(TEN, 20), gives=[8]),
    Experiment(FLOAT_ERROR, ([list(range(1, 29))], 25), control=(TEN, 20), gives=[8]),
]
RANK_CASES = [([[30, 10]], 50), ([[9, 8, 7]], 100), ([[10, 20, 30]], 67), ([[5, 5, 5, 9]], 70)]
MISS_RULES = [
    Experiment(
        "A rank that falls on a miss should give math.inf: misses stay in the list, as the slowest of all.",
        ([[10, None, None, None]], 70),
        control=([[10, 90, 90, 90]], 70),
    ),
    Experiment(
        "Misses throw off a rank that falls on an answer: each counts towards n, and comes after every latency.",
        ([[None, 10, 20] * 3], 50),
        control=([[90, 10, 20] * 3], 50),
    ),
    Experiment(
        "A latency of 0 goes wrong: only None is a miss.", ([[0, 0, 0, 5, 5]], 30), control=([[1, 1, 1, 5, 5]], 30)
    ),
]
# Only with the last answer and the first miss can a rank that is off by one fail this part too.
MISS_CASES = [([[10, 10, 10, None]], 70), ([[10, None]], 99), ([[None] * 4, [7], [None] * 4], 75)]

PERCENTILE_WITH_MISSES = Exercise(
    worked["percentile_with_misses"],
    shape=float,
    parts=[
        Part("ranks", RANK_CASES, all_answered, experiments=RANK_RULES),
        Part("misses", MISS_CASES, with_misses, experiments=MISS_RULES),
    ],
    mistakes=mistakes.PERCENTILE_WITH_MISSES,
    hints=(
        "First make one sorted list of every request. Where in it does a miss belong?",
        "Replace each None with math.inf, pool the minutes, and sort. The rank is percent * n / 100, rounded up.",
        "Ranks count from 1.\n    ordered = sorted(math.inf if latency is None else latency\n"
        "                     for minute in minutes for latency in minute)\n"
        "    rank = math.ceil(percent * len(ordered) / 100)\n    return ...",
    ),
    allowed=lambda minutes, percent: bool(minutes) and all(minutes) and 0 < percent <= 100 and pooled(minutes)[0] >= 0,
    walk=examples.walk_percentile,
)


def three_limits(rng: Random) -> Case:
    cost, gap_ms = BatchTime(quarters(rng, 1, 9), quarters(rng, 0.5, 3), rng.randint(1, 2)), quarters(rng, 0.5, 5)
    wait_ms = gap_ms * rng.randint(0, 9) + rng.choice([0, 0, 0.25])
    return rng.randint(1, 10), gap_ms, wait_ms, cost, cost(rng.randint(1, 10)) + rng.choice([0, 0.25])


# The right sizes are 3, 2 and 4. In the last two the wait is too short to matter if it is counted against the budget.
BY_TRAFFIC, BY_CAP, BY_BUDGET = (32, 5, 12, TOY, 99), (2, 0.125, 0.75, TOY, 99), (32, 0.125, 0.75, TOY, 15)
LIMIT_RULES = [
    Experiment("Your size is larger than max_batch allows.", BY_CAP, gives=lambda got: got[0] > 2),
    Experiment(
        "The traffic limit is missed or miscounted: it is the first request, plus one for each whole gap in max_wait_ms.",
        BY_TRAFFIC,
        control=BY_CAP,
        gives=lambda got: got[0] > 3 or got in [(1, "traffic"), (2, "traffic")],
    ),
    Experiment(
        "The budget limit is missed or miscounted: it is the largest size whose batch_time_ms is within budget_ms.",
        BY_BUDGET,
        control=BY_CAP,
        gives=lambda got: got[0] > 4 or (got[0] < 4 and got[1] == "budget"),
    ),
    Experiment(
        "A request that arrives at the very deadline should be in the batch.", (32, 5, 10, TOY, 99), control=BY_TRAFFIC
    ),
    Experiment(
        "A request that arrives just after the deadline should be left out.", (32, 5, 14, TOY, 99), control=BY_TRAFFIC
    ),
    Experiment(
        "A batch that takes exactly the budget should fit.",
        (32, 0.125, 0.75, TOY, 14),
        control=(32, 0.125, 0.75, TOY, 14.0625),
    ),
    Experiment("The wait for requests should not count against the budget.", (32, 1, 20, TOY, 15), control=BY_BUDGET),
    Experiment(
        "A batch time that is not a straight line is misjudged: ask batch_time_ms about each size.",
        (32, 1, 20, BatchTime(6, 1, 2), 35),
        control=(32, 1, 20, TOY, 35),
    ),
]
LIMIT_CASES = [(32, 5, 12, TOY, 50), (3, 5, 10, TOY, 12), (8, 5, 0, TOY, 50), (500, 1, 400, TOY, 607)]
TIED_LIMITS = [(3, 5, 12, TOY, 99), (4, 0.125, 0.75, TOY, 15), (32, 0.25, 0.625, TOY, 13)]

BINDING_LIMIT = Exercise(
    worked["binding_limit"],
    shape=(int, str),
    parts=[Part("limit", LIMIT_CASES + TIED_LIMITS, three_limits, points=2, experiments=LIMIT_RULES)],
    mistakes=mistakes.BINDING_LIMIT,
    hints=(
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


def changing_machine(rng: Random) -> Case:
    cost = BatchTime(quarters(rng, 1, 8), quarters(rng, 0.5, 3), rng.choice([1, 1, 2]))
    slowdowns = rng.choices([1, 1.5, 2, 5], [8, 1, 1, 1], k=rng.randint(1, 16))
    return slowdowns, cost, cost(rng.randint(1, 8)) + rng.choice([0, 0.25]), rng.randint(1, 9)


GROWING, HALVING = ([1] * 5, TOY, 50, 8), ([1] * 5, TOY, 13, 8)
SIZE_RULES = [
    Experiment("Your list does not hold one size for each slowdown.", GROWING, gives=lambda got: len(got) != 5),
    Experiment("At max_batch, a batch within the budget should keep the size.", ([1] * 5, TOY, 50, 2), control=GROWING),
    Experiment(
        "After a batch that is over the budget, the size should be halved.",
        HALVING,
        control=GROWING,
        gives=lambda got: got[:4] == [1, 2, 3, 4],
    ),
    Experiment("Half of an odd size should be rounded down to a whole number.", ([1] * 4, TOY, 11, 8), control=HALVING),
    Experiment("A size of 1 should stay at 1 when its batch is over the budget.", ([1, 1], TOY, 7, 8), control=HALVING),
    Experiment(
        "A batch that takes exactly the budget is within it.", ([1] * 3, TOY, 10, 8), control=([1] * 3, TOY, 10.25, 8)
    ),
    Experiment(
        "A slowdown should multiply the whole time of its own batch, and of no other.",
        ([1, 1, 1, 1.5, 1, 1], TOY, 19, 8),
        control=([1] * 6, TOY, 13, 8),
    ),
]
SIZE_CASES = [([1] * 7, TOY, 14, 8), ([1] * 5, TOY, 13, 4), ([1] * 12, TOY, 21, 9), ([], TOY, 14, 8)]

ADAPTIVE_SIZES = Exercise(
    worked["adaptive_sizes"],
    shape=[int],
    parts=[Part("sizes", SIZE_CASES, changing_machine, points=2, experiments=SIZE_RULES)],
    mistakes=mistakes.ADAPTIVE_SIZES,
    hints=(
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
