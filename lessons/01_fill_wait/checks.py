"""Chapter 1's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

from fractions import Fraction
from random import Random

from workbook.check import Case, Exercise, Maybe, Part, worked_solutions

from ..given import arrivals, quarters
from . import examples

worked = worked_solutions(__file__)

# ---- mean_fill_wait

mean_fill_wait = worked["mean_fill_wait"]


def first_wait_as_mean(batch_size: int, rate_per_s: float) -> float:
    """The first request's wait, taken as the mean.

    Only the first request waits that long. The last one does not wait at all, and the others are spread
    evenly between the two.
    """
    return (batch_size - 1) * (1000 / rate_per_s)


def one_gap_too_many(batch_size: int, rate_per_s: float) -> float:
    """B gaps in place of B - 1.

    The clock starts when the first request is already there, so it waits only for the others. How long
    should a batch of one wait?
    """
    return batch_size * (1000 / rate_per_s) / 2


def wait_in_seconds(batch_size: int, rate_per_s: float) -> float:
    """Seconds in place of milliseconds.

    The rate is per second, so 1 / rate is a gap in seconds. The answer should be in milliseconds.
    """
    return (batch_size - 1) / rate_per_s / 2


def whole_batch_wait(batch_size: int, rate_per_s: float) -> float:
    """The time for B more arrivals, taken as everyone's wait.

    Nobody waits that long. The first request waits for the B - 1 others, and each later one waits less.
    """
    return batch_size * (1000 / rate_per_s)


MEAN_FILL_WAIT = Exercise(
    mean_fill_wait,
    float,
    [Part("mean", [(3, 100), (1, 50), (16, 200)], lambda rng: (rng.randint(1, 40), quarters(rng, 0.5, 300)))],
    [first_wait_as_mean, one_gap_too_many, wait_in_seconds, whole_batch_wait],
    (
        "Write down the waits in a batch of 3 at 100 req/s. How far apart are the arrivals, in ms?",
        "The waits fall in equal steps from the first request's down to 0. What is the mean of such a list?",
        "Take the mean of the longest wait and the shortest.\n"
        "    gap_ms = 1000 / rate_per_s\n    first_wait_ms = (batch_size - 1) * gap_ms\n    return ...",
    ),
    allowed=lambda batch_size, rate_per_s: batch_size >= 1 and rate_per_s > 0,
    walk=examples.walk_mean_fill_wait,
)

# ---- k_from_timings

k_from_timings = worked["k_from_timings"]


def spread_over_all(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """B extra requests in place of B - 1.

    single_ms already pays for the first request. The extra time was caused by the others.
    """
    return (batch_ms - single_ms) / batch_size / single_ms


def k_in_ms(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """Milliseconds in place of a share.

    You found the milliseconds that each extra request adds. k has no unit: it is that time as a share of
    single_ms.
    """
    return (batch_ms - single_ms) / (batch_size - 1)


def average_as_extra(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """The average time per request, taken as the extra time.

    batch_ms / batch_size includes a slice of the work that is done once per batch. Start from how much
    longer the batch took than a single request.
    """
    return batch_ms / batch_size / single_ms


def keeps_the_first(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """The first request's time is never taken off.

    k describes only what the batch takes beyond single_ms. If batch_ms equals single_ms, k should be 0.
    """
    return batch_ms / single_ms / (batch_size - 1)


def two_timings(rng: Random) -> Case:
    single_ms, size = quarters(rng, 0.5, 60), rng.randint(2, 32)
    return single_ms, size, quarters(rng, single_ms, single_ms * size)


K_FROM_TIMINGS = Exercise(
    k_from_timings,
    float,
    [Part("k", [(10, 3, 16), (40, 8, 124), (12, 4, 12), (5, 2, 10)], two_timings)],
    [spread_over_all, k_in_ms, average_as_extra, keeps_the_first],
    (
        "How much longer did the batch take than a single request, and how many requests caused that?",
        "Find the milliseconds that one extra request adds. k is that time as a share of single_ms.",
        "Two divisions.\n    extra_ms = (batch_ms - single_ms) / (batch_size - 1)\n    return ...",
    ),
    allowed=lambda single_ms, batch_size, batch_ms: (
        0 < single_ms <= batch_ms <= single_ms * batch_size and batch_size > 1
    ),
    walk=examples.walk_k,
)

# ---- smallest_stable_batch

smallest_stable_batch = worked["smallest_stable_batch"]


def equal_is_stable(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """A load of 1, taken as stable.

    At the size that you return, capacity exactly equals the arrival rate. Such a server never catches up
    after a hiccup, so capacity must be strictly greater.
    """
    sizes = range(1, max_batch + 1)
    return next((b for b in sizes if 1000 * b >= rate_per_s * single_ms * (1 + (b - 1) * k)), None)


def capacity_per_ms(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """Milliseconds and seconds mixed.

    A batch size divided by a time in ms is requests per millisecond, but the rate is per second.
    """
    sizes = range(1, max_batch + 1)
    return next((b for b in sizes if b > rate_per_s * single_ms * (1 + (b - 1) * k)), None)


def charges_first_twice(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """B extra requests in place of B - 1.

    A batch of one should take exactly single_ms. What does your formula give for it?
    """
    sizes = range(1, max_batch + 1)
    return next((b for b in sizes if 1000 * b > rate_per_s * single_ms * (1 + b * k)), None)


def skips_the_cap(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """The search stops one short of max_batch.

    max_batch itself is an allowed size, and range(1, max_batch) leaves it out.
    """
    return smallest_stable_batch(single_ms, k, rate_per_s, max_batch - 1)


def cap_for_none(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """The largest size is returned when none is stable.

    Whoever calls your function would deploy that size and be overloaded. Return None to say that no size
    keeps up.
    """
    return smallest_stable_batch(single_ms, k, rate_per_s, max_batch) or max_batch


def free_of_rounding(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> bool:
    """Whether every natural way to write the comparison agrees with exact arithmetic, at every size."""
    if not (single_ms > 0 and 0 <= k <= 1 and rate_per_s > 0 and max_batch >= 1):
        return False
    for b in range(1, max_batch + 1):
        ms = single_ms * (1 + (b - 1) * k)
        if abs(1000 * b - rate_per_s * ms) < 1e-6:
            capacities = {b / ms * 1000, b / (ms / 1000), b * 1000 / ms, b * (1000 / ms), 1000 / (ms / b)}
            exact = Fraction(k).denominator <= 64 and Fraction(1000 / rate_per_s).denominator <= 64
            if not exact or capacities != {rate_per_s} or rate_per_s / 1000 != b / ms:
                return False
    return True


def any_server(rng: Random) -> Case:
    single_ms = quarters(rng, 5, 60)
    rate_per_s = round(1000 / single_ms * rng.uniform(0.5, 6), 1)
    return single_ms, rng.choice([0, 0.05, 0.1, 0.15, 0.3, 0.5, 1]), rate_per_s, rng.randint(1, 64)


def server_on_the_edge(rng: Random) -> Case:
    """Capacity equals the rate at one size, and the cap is near that size."""
    k, rate_per_s, size = rng.choice([0, 0.125, 0.25, 0.5]), rng.choice([8, 16, 32, 64]), rng.randint(1, 17)
    single_ms = round(1000 * size / rate_per_s / (1 + (size - 1) * k), 3)
    return single_ms, k, rate_per_s, size + rng.choice([0, 1, 1, 2, 30])


def clear_of_edges(rng: Random) -> Case:
    while True:
        case = any_server(rng)
        if smallest_stable_batch(*case) == equal_is_stable(*case) == skips_the_cap(*case):
            return case


SMALLEST_STABLE_BATCH = Exercise(
    smallest_stable_batch,
    Maybe(int),
    [
        Part(
            "keeps up", [(40, 0.3, 50, 32), (40, 0.3, 10, 32), (40, 0.3, 100, 32), (10, 0.5, 0.05, 4)], clear_of_edges
        ),
        Part("edges", [(250, 0, 8, 4), (250, 0, 8, 2), (40, 0.3, 50, 4), (10, 0.5, 5, 1)], server_on_the_edge),
    ],
    [equal_is_stable, capacity_per_ms, charges_first_twice, skips_the_cap, cap_for_none],
    (
        "You need no algebra. Could you tell whether one given size keeps up?",
        "Try each size from 1 up to and including max_batch. Work out its batch time, then its capacity in "
        "requests per second, and stop at the first capacity that is greater than the rate.",
        "Fill in the capacity.\n    for size in range(1, max_batch + 1):\n"
        "        batch_ms = single_ms * (1 + (size - 1) * k)\n        if ... > rate_per_s:\n"
        "            return size\n    return None",
    ),
    allowed=free_of_rounding,
    walk=examples.walk_stable,
)

# ---- wrong_claims

wrong_claims = worked["wrong_claims"]


def accepts_nine_gaps() -> list[int]:
    """A batch is given as many gaps as it has requests.

    One claim that you accepted is about the first request's wait. Count the gaps between the first arrival
    and the last.
    """
    return [5, 6]


def accepts_more_traffic() -> list[int]:
    """A bigger batch is taken to serve any rate.

    Each request adds time to its batch however large the batch is. That puts a ceiling on capacity. Where
    is it for this model?
    """
    return [3, 5]


def accepts_amortised() -> list[int]:
    """The batch's time is shared out among its requests.

    One claim that you accepted divides the batch time by the batch size. That is the server's cost per
    request, but can any caller have an answer before the whole batch is done?
    """
    return [3, 6]


def claims_objection(claims: list[int]) -> str | None:
    if not set(claims) <= {1, 2, 3, 4, 5, 6}:
        return "The claims are numbered from 1 to 6."
    missed, accused = len(set(wrong_claims()) - set(claims)), len(set(claims) - set(wrong_claims()))
    if missed or accused:
        return f"Wrong claims that you missed: {missed}. Sound claims that you listed: {accused}."
    return None


TO_RECHECK = {
    1: "how much longer the batch takes than one request, shared among the extra requests",
    2: "how many requests of 20 ms fit in a second",
    3: "how many gaps lie between the first arrival and the last",
    4: "how many batches of 60 ms fit in a second, and how many requests they hold",
    5: "when the last request can have its answer",
    6: "the ceiling that 5 ms for each request puts on capacity",
}


def misjudged_claim(_: object, claims: list[int]) -> str | None:
    """Points to one claim, and leaves any others to be found."""
    if {claim + 1 for claim in claims} == set(wrong_claims()):
        return "Your numbers count from 0, and the note numbers its claims from 1."
    if set(claims) == TO_RECHECK.keys() - set(wrong_claims()):
        return "You list the sound claims, and the wrong ones are asked for."
    if not (differing := set(claims) ^ set(wrong_claims())) or not set(claims) <= TO_RECHECK.keys():
        return None
    verb = "includes" if min(differing) in claims else "leaves out"
    return f"Your list wrongly {verb} claim {min(differing):g}: work out {TO_RECHECK[min(differing)]}."


WRONG_CLAIMS = Exercise(
    wrong_claims,
    [int],
    [Part("claims", [()])],
    [accepts_nine_gaps, accepts_more_traffic, accepts_amortised],
    (
        "Recompute each claim from the measurements alone, without trusting the claims before it.",
        "Three claims are wrong. Look at how many gaps are counted, who gets an answer when, and the ceiling.",
        "A batch of 9 has 8 gaps between its arrivals. No member is answered until the batch ends. And no "
        "batch size serves more than 1000 / (k * single_ms) requests a second.",
    ),
    objection=claims_objection,
    judged=True,
    examine=misjudged_claim,
    likeness=lambda claims: sorted(set(claims)),
)

# ---- dispatch_time

dispatch_time = worked["dispatch_time"]


def waits_out_timeout(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The batch always waits out the timeout.

    The timeout is the longest that a batch may wait. A batch that is full has no reason to stay.
    """
    return arrivals_ms[0] + max_wait_ms


def ignores_timeout(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """A batch that will fill is allowed to outstay its timeout.

    The server cannot know that more requests are on their way. When the first request has waited
    max_wait_ms, the batch leaves with whoever is there.
    """
    return arrivals_ms[max_batch - 1] if len(arrivals_ms) >= max_batch else arrivals_ms[0] + max_wait_ms


def timer_from_zero(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The timer starts at time 0.

    max_wait_ms is a duration, not a time on the clock. It starts when the first request arrives.
    """
    return min([*arrivals_ms[max_batch - 1 : max_batch], max_wait_ms])


def waits_for_one_more(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The batch waits for one request too many.

    Lists count from 0, so arrivals_ms[max_batch] is the first request that does not fit. Which one fills
    the batch?
    """
    return dispatch_time(arrivals_ms, max_batch + 1, max_wait_ms)


def sees_the_future(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The batch leaves early because the list has ended.

    You can see that no more requests are coming, but the server cannot. A batch that is not full waits
    for its timeout.
    """
    return min(arrivals_ms[:max_batch][-1], arrivals_ms[0] + max_wait_ms)


def waits_for_all(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The batch waits for the last arrival in the list.

    The list can hold more requests than one batch. The first batch is full once max_batch of them are there.
    """
    return dispatch_time(arrivals_ms, max(max_batch, len(arrivals_ms)), max_wait_ms)


def enough_requests(rng: Random) -> Case:
    max_batch = rng.randint(1, 6)
    return arrivals(rng, max_batch + rng.randint(0, 3), 5), max_batch, quarters(rng, 0, 14)


def any_requests(rng: Random) -> Case:
    return arrivals(rng, rng.randint(1, 5), 4), rng.randint(2, 7), quarters(rng, 0, 14)


DISPATCH_TIME = Exercise(
    dispatch_time,
    float,
    [
        Part(
            "full or timed out",
            [
                ([0, 2, 5], 2, 6),
                ([0, 9], 2, 6),
                ([10, 19], 2, 6),
                ([3, 4], 1, 6),
                ([1, 7], 2, 6),
                ([2, 3], 2, 0),
                ([0, 0], 2, 6),
            ],
            enough_requests,
        ),
        Part("too few requests", [([0, 2], 4, 6), ([5], 2, 6), ([5], 3, 0), ([1, 1], 2, 6)], any_requests),
    ],
    [waits_out_timeout, ignores_timeout, timer_from_zero, waits_for_one_more, sees_the_future, waits_for_all],
    (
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
