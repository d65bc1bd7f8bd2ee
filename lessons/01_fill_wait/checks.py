"""Chapter 1's cases, experiments and hints. The right answers are in assignment.md."""

from random import Random

from workbook.check import Case, Exercise, Experiment, Maybe, Part

from ..given import arrivals, quarters
from . import examples, mistakes
from .mistakes import worked


def any_batch(rng: Random) -> Case:
    return rng.randint(1, 40), quarters(rng, 0.5, 300)


WAIT_RULES = [
    Experiment("A batch of one is full at once, so it should wait 0 ms.", (1, 50), gives=lambda ms: ms > 0),
    # The right means for the next four are 30, 35, 15 and 3.33 ms.
    Experiment("Your mean is half a gap too long: of the B waits, the last is 0 ms.", (7, 100), gives=[35]),
    Experiment("You divide the longest wait by B, not the total of the waits.", (8, 100), gives=[70 / 8]),
    Experiment("Half a gap is rounded off, as by //.", (4, 100), control=(7, 100), gives=[10, 20]),
    Experiment("A fractional gap must not be rounded.", (3, 300), control=(3, 200), gives=lambda ms: 3 <= ms <= 4),
]

MEAN_FILL_WAIT = Exercise(
    worked["mean_fill_wait"],
    shape=float,
    parts=[Part("mean", [(3, 100), (2, 3000)], any_batch, experiments=WAIT_RULES)],
    mistakes=mistakes.MEAN_FILL_WAIT,
    hints=(
        "Write down the waits in a batch of 3 at 100 req/s. How far apart are the arrivals, in ms?",
        "The waits fall in equal steps from the first request's down to 0. What is the mean of such a list?",
        "Take the mean of the longest wait and the shortest.\n"
        "    gap_ms = 1000 / rate_per_s\n    first_wait_ms = (batch_size - 1) * gap_ms\n    return ...",
    ),
    allowed=lambda batch_size, rate_per_s: batch_size >= 1 and rate_per_s > 0,
    examine=examples.wrong_trend,
)


def two_timings(rng: Random) -> Case:
    single_ms, size = quarters(rng, 0.5, 60), rng.randint(2, 32)
    return single_ms, size, quarters(rng, single_ms, single_ms * size)


K_RULES = [
    Experiment("A batch as quick as one request should get a k of 0: only extra time counts.", (12, 4, 12), gives=bool),
    Experiment(
        "Batches larger than two go wrong: divide the extra time by all of B - 1.", (8, 5, 24), control=(8, 2, 12)
    ),
    Experiment("A small k is rounded, or cut by //.", (7, 4, 8), control=(8, 5, 24), gives=lambda k: 0 <= k <= 0.05),
    Experiment("Your k changes when both timings grow alike, but it has no unit.", (8, 3, 16), control=(1, 3, 2)),
    Experiment("A k above 1 is cut down to 1.", (10, 2, 25), control=(10, 2, 15), gives=[1]),
]

K_FROM_TIMINGS = Exercise(
    worked["k_from_timings"],
    shape=float,
    parts=[Part("k", [(10, 3, 16), (40, 8, 124), (5, 2, 10)], two_timings, experiments=K_RULES)],
    mistakes=mistakes.K_FROM_TIMINGS,
    hints=(
        "How much longer did the batch take than a single request, and how many requests caused that?",
        "Find the milliseconds that one extra request adds. k is that time as a share of single_ms.",
        "Two divisions.\n    extra_ms = (batch_ms - single_ms) / (batch_size - 1)\n    return ...",
    ),
    allowed=lambda single_ms, batch_size, batch_ms: 0 < single_ms <= batch_ms and batch_size > 1,
)


def free_of_rounding(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> bool:
    """Whether every natural way to write the comparison agrees with exact arithmetic, at every size."""
    if not (single_ms > 0 and 0 <= k <= 1 and rate_per_s > 0 and max_batch >= 1):
        return False
    # Floats hold short binary fractions exactly.
    is_exact = all(value * 2**10 % 1 == 0 for value in (k, single_ms / 1000, 1 / rate_per_s))
    for b in range(1, max_batch + 1):
        ms = single_ms * (1 + (b - 1) * k)
        if abs(1000 * b - rate_per_s * ms) < 1e-6:
            capacities = {b / ms * 1000, b / (ms / 1000), b * 1000 / ms, b * (1000 / ms), 1000 / (ms / b)}
            if not is_exact or capacities != {rate_per_s} or rate_per_s / 1000 != b / ms:
                return False
    return True


def clear_of_edges(rng: Random) -> Case:
    """No capacity is near the rate, and the cap is not what decides the answer."""
    smallest = worked["smallest_stable_batch"]
    while True:
        single_ms = quarters(rng, 5, 60)
        rate = round(1000 / single_ms * rng.uniform(0.5, 6), 1)
        k, cap = rng.choice([0, 0.05, 0.1, 0.15, 0.3, 0.5, 1]), rng.randint(1, 64)
        if smallest(single_ms, k, rate + 1, cap - 1) == smallest(single_ms, k, rate - 1, 500):
            return single_ms, k, rate, cap


def server_on_the_edge(rng: Random) -> Case:
    """Capacity equals the rate at one size, and the cap is near that size."""
    k, size = rng.choice([(0, rng.randint(1, 17)), (0.5, 1), (0.5, 3), (0.5, 7), (0.25, 5), (0.25, 13), (0.125, 9)])
    rate_per_s = rng.choice([8, 16, 32, 64])
    single_ms = 1000 * size / rate_per_s / (1 + (size - 1) * k)
    return single_ms, k, rate_per_s, size + rng.choice([0, 1, 1, 2, 30])


NEEDS_1, NEEDS_3, NEEDS_4 = (40, 0.3, 5, 32), (40, 0, 60, 32), (40, 0.3, 50, 32)
NEEDS_21, HOPELESS = (40, 0, 510, 32), (40, 0.3, 100, 32)
SEARCH_RULES = [
    Experiment("You return the capacity in place of the batch size.", NEEDS_1, gives=[25]),
    Experiment("A batch of one that keeps up is passed over.", NEEDS_1, control=NEEDS_3, gives=[2]),
    Experiment("Your size is one more than the first that keeps up.", NEEDS_21, gives=[22]),
    Experiment("Your size is one less than the first that keeps up.", NEEDS_21, gives=[20]),
    Experiment(
        "Your capacity is far too low, as if per millisecond: the rate is per second.",
        NEEDS_1,
        control=(40, 0.3, 0.005, 32),
        gives=[None],
    ),
    Experiment("You return None though a batch of one keeps up.", NEEDS_1, gives=[None]),
    Experiment("When no size keeps up, you do not return None.", HOPELESS, gives=[-1, 0, 32, 33]),
    Experiment(
        "No size above 1 is found: your search ends early, or your capacity does not grow with the size as it should.",
        NEEDS_3,
        control=NEEDS_1,
        gives=[None],
    ),
    Experiment("You return the largest size that keeps up.", NEEDS_4, control=HOPELESS, gives=[32]),
    Experiment(
        "The batch time counts B extra requests in place of B - 1: a batch of one takes just single_ms.",
        (4, 0.3, 740, 32),
        gives=[27],  # The right size is 19.
    ),
    Experiment(
        "The size is right when k is 0, but not above: each request after the first adds k * single_ms to the batch.",
        (40, 0.5, 35, 32),
        control=NEEDS_3,
    ),
]
SEARCH_CASES = [NEEDS_4, (40, 0.3, 24, 32), (10, 0.5, 0.05, 4), (100, 0, 1995, 256)]
ROUNDED = "A capacity very near the rate is put on the wrong side of it, so yours is rounded or slightly off."
EDGE_RULES = [
    Experiment(
        "When only a size above max_batch would keep up, you do not return None.", (40, 0.3, 50, 3), control=NEEDS_4
    ),
    Experiment(ROUNDED, (30, 0, 33.333, 4), control=(30, 0, 32, 4)),
    Experiment(ROUNDED, (15, 0, 66.667, 4), control=(15, 0, 68, 4)),
]
EDGE_CASES = [(250, 0, 8, 4), (250, 0, 8, 2), (10, 0.5, 5, 1), (40, 0.3, 50, 4)]

SMALLEST_STABLE_BATCH = Exercise(
    worked["smallest_stable_batch"],
    shape=Maybe(int),
    parts=[
        Part("keeps up", SEARCH_CASES, clear_of_edges, experiments=SEARCH_RULES),
        Part("edges", EDGE_CASES, server_on_the_edge, experiments=EDGE_RULES),
    ],
    mistakes=mistakes.SMALLEST_STABLE_BATCH,
    hints=(
        "You need no algebra. Could you tell whether one given size keeps up?",
        "Try each size from 1 up to and including max_batch. Work out its batch time, then its capacity in "
        "requests per second, and stop at the first capacity that is greater than the rate.",
        "Fill in the capacity.\n    for size in range(1, max_batch + 1):\n"
        "        batch_ms = single_ms * (1 + (size - 1) * k)\n        if ... > rate_per_s:\n"
        "            return size\n    return None",
    ),
    allowed=free_of_rounding,
)


def claims_objection(claims: list[int]) -> str | None:
    listed, wrong = set(claims), set(worked["wrong_claims"]())
    if not listed <= {1, 2, 3, 4, 5, 6}:
        return "The claims are numbered from 1 to 6."
    if listed != wrong:
        return (
            f"Wrong claims that you missed: {len(wrong - listed)}. Sound claims that you listed: {len(listed - wrong)}."
        )
    return None


WRONG_CLAIMS = Exercise(
    worked["wrong_claims"],
    shape=[int],
    parts=[Part("claims", [()])],
    mistakes=mistakes.WRONG_CLAIMS,
    hints=(
        "Recompute each claim from the measurements alone, without trusting the claims before it.",
        "Three claims are wrong. Look at how many gaps are counted, who gets an answer when, and the ceiling.",
        "A batch of 9 has 8 gaps between its arrivals. No member is answered until the batch ends. And no "
        "batch size serves more than 1000 / (k * single_ms) requests a second.",
    ),
    objection=claims_objection,
    judged=True,
    examine=examples.misjudged_claims,
    likeness=lambda claims: sorted(set(claims)),
)


def enough_requests(rng: Random) -> Case:
    max_batch = rng.randint(1, 6)
    return arrivals(rng, max_batch + rng.randint(0, 3), 5), max_batch, quarters(rng, 0, 14)


def too_few_requests(rng: Random) -> Case:
    count = rng.randint(1, 5)
    return arrivals(rng, count, 4), count + rng.randint(1, 3), quarters(rng, 0.25, 14)


FILLS = ([10, 13, 17], 2, 25)
DISPATCH_RULES = [
    Experiment("A batch that is not full stays past its deadline.", ([10, 19, 24], 2, 6), gives=[19, 24]),
    Experiment("A batch leaves before its last member is in.", ([10, 13, 17], 3, 25), gives=[10, 13]),
    Experiment("A later arrival moves the first one's deadline.", ([10, 14, 30], 3, 7), gives=[14 + 7]),
    Experiment(
        "A list of exactly max_batch requests goes wrong: its last fills the batch.", ([10, 13], 2, 25), control=FILLS
    ),
    Experiment("Fractions of a millisecond go wrong: round nothing.", ([10.00007, 13.12345, 17], 2, 25), control=FILLS),
]
DISPATCH_CASES = [([0, 2, 5], 2, 6), ([1, 7], 2, 6), ([3, 3, 7], 2, 9), ([1, 3], 1, 9), ([0, 0], 2, 6), ([1, 9], 2, 0)]
TOO_FEW_CASES = [([0, 2], 4, 6), ([5], 2, 0.12345), ([10, 14], 3, 7)]

DISPATCH_TIME = Exercise(
    worked["dispatch_time"],
    shape=float,
    parts=[
        Part("full or timed out", DISPATCH_CASES, enough_requests, experiments=DISPATCH_RULES),
        Part("too few requests", TOO_FEW_CASES, too_few_requests),
    ],
    mistakes=mistakes.DISPATCH_TIME,
    hints=(
        "Two things can send the batch off. At what time does each of them happen?",
        "The deadline is the first arrival plus max_wait_ms. The batch is full when request number max_batch "
        "arrives, if the list is that long. The earlier of the two wins.",
        "Mind that lists count from 0.\n    deadline_ms = arrivals_ms[0] + max_wait_ms\n"
        "    if len(arrivals_ms) < max_batch:\n        return ...\n    return min(..., deadline_ms)",
    ),
    allowed=lambda times, cap, wait: bool(times) and times == sorted(times) and min(times[0], cap - 1, wait) >= 0,
    walk=examples.walk_dispatch,
    picture=examples.draw_dispatch,
)

EXERCISES = [MEAN_FILL_WAIT, K_FROM_TIMINGS, SMALLEST_STABLE_BATCH, WRONG_CLAIMS, DISPATCH_TIME]
