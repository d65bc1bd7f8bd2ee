"""Chapter 1's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

from collections.abc import Callable
from random import Random

from workbook.check import Case, Exercise, Experiment, Maybe, Part, worked_solutions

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
    return 2 * mean_fill_wait(batch_size, rate_per_s)


def one_gap_too_many(batch_size: int, rate_per_s: float) -> float:
    """B gaps in place of B - 1.

    The clock starts when the first request is already there, so it waits only for the others. How long
    should a batch of one wait?
    """
    return mean_fill_wait(batch_size + 1, rate_per_s)


def wait_in_seconds(batch_size: int, rate_per_s: float) -> float:
    """Seconds in place of milliseconds.

    The rate is per second, so 1 / rate is a gap in seconds. The answer should be in milliseconds.
    """
    return mean_fill_wait(batch_size, rate_per_s) / 1000


def total_wait(batch_size: int, rate_per_s: float) -> float:
    """The total of the waits, taken as the mean.

    A mean is that total divided by the number of requests in the batch.
    """
    return mean_fill_wait(batch_size, rate_per_s) * batch_size


def wrong_trend(ask: Callable[..., float | None], *_: float) -> str | None:
    base, faster, larger = ask(3, 100), ask(3, 200), ask(7, 100)
    if base is None or faster is None or larger is None or base <= 0:
        return None
    if faster >= base:
        how = "ignores the rate" if faster == base else "grows with the rate"
        return f"Your wait {how}, but the gap between arrivals is 1000 / rate_per_s ms, so it should fall."
    if larger <= base:
        return "Your wait does not grow with the batch size, but each further member is one more gap to wait for."
    return None


def any_batch(rng: Random) -> Case:
    return rng.randint(1, 40), quarters(rng, 0.5, 300)


WAIT_RULES = [
    Experiment("A batch of one is full at once, so it should wait 0 ms.", (1, 50), gives=lambda wait: wait > 0),
    Experiment("You give twice the mean, which is the first request's wait.", (7, 100), gives=lambda wait: wait == 60),
    Experiment(
        "Your mean is half a gap too long: there are B - 1 gaps, and B waits, of which the last is 0 ms.",
        (7, 100),
        gives=lambda wait: wait == 35,
    ),
    Experiment(
        "Your result is the longest wait alone, divided by B: the mean needs the total of all the waits.",
        (8, 100),
        gives=lambda wait: wait == 70 / 8,
    ),
    Experiment("Half a gap is rounded off, as by //.", (4, 100), (7, 100), lambda wait: wait in (10, 20)),
    Experiment("A fractional gap must not be rounded, or cut by //.", (3, 300), (3, 200), lambda wait: 3 <= wait <= 4),
]


MEAN_FILL_WAIT = Exercise(
    mean_fill_wait,
    float,
    [Part("mean", [(3, 100), (1, 50), (2, 3000)], any_batch, experiments=WAIT_RULES)],
    [first_wait_as_mean, one_gap_too_many, wait_in_seconds, total_wait],
    (
        "Write down the waits in a batch of 3 at 100 req/s. How far apart are the arrivals, in ms?",
        "The waits fall in equal steps from the first request's down to 0. What is the mean of such a list?",
        "Take the mean of the longest wait and the shortest.\n"
        "    gap_ms = 1000 / rate_per_s\n    first_wait_ms = (batch_size - 1) * gap_ms\n    return ...",
    ),
    allowed=lambda batch_size, rate_per_s: batch_size >= 1 and rate_per_s > 0,
    examine=wrong_trend,
)

# ---- k_from_timings

k_from_timings = worked["k_from_timings"]


def spread_over_all(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """B extra requests in place of B - 1.

    single_ms already pays for the first request. The extra time was caused by the others.
    """
    return k_from_timings(single_ms, batch_size + 1, batch_ms)


def k_in_ms(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """Milliseconds in place of a share.

    You found the milliseconds that each extra request adds. k has no unit: it is that time as a share of
    single_ms.
    """
    return k_from_timings(single_ms, batch_size, batch_ms) * single_ms


def share_of_the_batch(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """The extra time is taken as a share of the batch's time.

    k compares what one extra request adds with what a single request takes, so divide by single_ms.
    """
    return k_from_timings(single_ms, batch_size, batch_ms) * single_ms / batch_ms


def keeps_the_first(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """The first request's time is never taken off.

    k describes only what the batch takes beyond single_ms. If batch_ms equals single_ms, k should be 0.
    """
    return k_from_timings(single_ms, batch_size, batch_ms + single_ms)


def two_timings(rng: Random) -> Case:
    single_ms, size = quarters(rng, 0.5, 60), rng.randint(2, 32)
    return single_ms, size, quarters(rng, single_ms, single_ms * size)


K_RULES = [
    Experiment("A batch as quick as one request should get a k of 0: only extra time counts.", (12, 4, 12), gives=bool),
    Experiment("Batches larger than two go wrong: divide the extra time by all of B - 1.", (8, 5, 24), (8, 2, 12)),
    Experiment(
        "A small k is rounded: don't round, or divide with //.", (7, 4, 8), (8, 5, 24), lambda k: 0 <= k <= 0.05
    ),
    Experiment(
        "Your k changes when both timings grow alike, but it has no unit: it is a share of single_ms.",
        (8, 3, 16),
        (1, 3, 2),
    ),
    Experiment("A k above 1 is cut down to 1.", (10, 2, 25), control=(10, 2, 15), gives=lambda k: k == 1),
]

K_FROM_TIMINGS = Exercise(
    k_from_timings,
    float,
    [Part("k", [(10, 3, 16), (40, 8, 124), (12, 4, 12), (5, 2, 10)], two_timings, experiments=K_RULES)],
    [spread_over_all, k_in_ms, share_of_the_batch, keeps_the_first],
    (
        "How much longer did the batch take than a single request, and how many requests caused that?",
        "Find the milliseconds that one extra request adds. k is that time as a share of single_ms.",
        "Two divisions.\n    extra_ms = (batch_ms - single_ms) / (batch_size - 1)\n    return ...",
    ),
    allowed=lambda single_ms, batch_size, batch_ms: 0 < single_ms <= batch_ms and batch_size > 1,
)

# ---- smallest_stable_batch

smallest_stable_batch = worked["smallest_stable_batch"]


def equal_is_stable(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """A load of 1, taken as stable.

    At the size that you return, capacity exactly equals the arrival rate. Such a server never catches up
    after a hiccup, so capacity must be strictly greater.
    """
    return smallest_stable_batch(single_ms, k, rate_per_s * (1 - 1e-12), max_batch)


def backwards(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """The test is the wrong way round: it picks a size that cannot keep up.

    A size keeps up when its capacity is greater than the rate.
    """
    return 1 if 1000 / single_ms < rate_per_s else None


def skips_the_cap(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """The search stops short of max_batch.

    max_batch itself is an allowed size, and range(1, max_batch) leaves it out.
    """
    return smallest_stable_batch(single_ms, k, rate_per_s, max_batch - 1)


def free_of_rounding(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> bool:
    """Whether every natural way to write the comparison agrees with exact arithmetic, at every size."""
    if not (single_ms > 0 and 0 <= k <= 1 and rate_per_s > 0 and max_batch >= 1):
        return False
    for b in range(1, max_batch + 1):
        ms = single_ms * (1 + (b - 1) * k)
        if abs(1000 * b - rate_per_s * ms) < 1e-6:
            capacities = {b / ms * 1000, b / (ms / 1000), b * 1000 / ms, b * (1000 / ms), 1000 / (ms / b)}
            exact = all(value * 1024 % 1 == 0 for value in (k, single_ms / 1000, 1 / rate_per_s))
            if not exact or capacities != {rate_per_s} or rate_per_s / 1000 != b / ms:
                return False
    return True


def any_server(rng: Random) -> Case:
    single_ms = quarters(rng, 5, 60)
    rate_per_s = round(1000 / single_ms * rng.uniform(0.5, 6), 1)
    return single_ms, rng.choice([0, 0.05, 0.1, 0.15, 0.3, 0.5, 1]), rate_per_s, rng.randint(1, 64)


def server_on_the_edge(rng: Random) -> Case:
    """Capacity equals the rate at one size, and the cap is near that size."""
    k, size = rng.choice([(0, rng.randint(1, 17)), (0.5, 1), (0.5, 3), (0.5, 7), (0.25, 5), (0.25, 13), (0.125, 9)])
    rate_per_s = rng.choice([8, 16, 32, 64])
    single_ms = 1000 * size / rate_per_s / (1 + (size - 1) * k)
    return single_ms, k, rate_per_s, size + rng.choice([0, 1, 1, 2, 30])


def clear_of_edges(rng: Random) -> Case:
    """No capacity is near the rate, and the cap is not what decides the answer."""
    while True:
        single_ms, k, rate, cap = case = any_server(rng)
        if skips_the_cap(single_ms, k, rate + 1, cap) == smallest_stable_batch(single_ms, k, rate - 1, 500):
            return case


NEEDS_1, NEEDS_3, NEEDS_4, HOPELESS = (40, 0.3, 5, 32), (40, 0, 60, 32), (40, 0.3, 50, 32), (40, 0.3, 100, 32)
NOT_NONE = "When no size keeps up, you return a number in place of None."
SEARCH_RULES = [
    Experiment("You return 0 where a batch of one keeps up.", NEEDS_1, gives=lambda size: size == 0),
    Experiment("You return the capacity in place of the batch size.", NEEDS_1, gives=lambda size: size == 25),
    Experiment("A batch of one that keeps up is passed over.", NEEDS_1, NEEDS_3, lambda size: size == 2),
    Experiment("Your size is one more than the first that keeps up.", (40, 0, 510, 32), gives=lambda size: size == 22),
    Experiment("Your size is one less than the first that keeps up.", (40, 0, 510, 32), gives=lambda size: size == 20),
    Experiment(
        "Your capacity is far too low, as if per millisecond: the rate is per second.",
        NEEDS_1,
        (40, 0.3, 0.005, 32),
        lambda size: size is None,
    ),
    Experiment(
        "You return None though a batch of one keeps up: the test is 1000 * size / batch_ms > rate_per_s.",
        NEEDS_1,
        gives=lambda size: size is None,
    ),
    Experiment(NOT_NONE, HOPELESS, gives=lambda size: size in (-1, 0, 32, 33)),
    Experiment(NOT_NONE, HOPELESS, control=NEEDS_4),
    Experiment(
        "No size above 1 is found: your search ends early, or your capacity does not grow with the size as it should.",
        NEEDS_3,
        control=NEEDS_1,
        gives=lambda size: size is None,
    ),
    Experiment(
        "You return the largest size that keeps up, not the smallest.", NEEDS_4, HOPELESS, lambda got: got == 32
    ),
    Experiment(
        "The batch time counts B extra requests in place of B - 1: a batch of one takes just single_ms.",
        (4, 0.3, 740, 32),
        gives=lambda size: size == 27,
    ),
    Experiment("Some sizes are skipped: try each one.", NEEDS_3, (40, 0, 90, 32), lambda size: size == 4),
    Experiment(
        "The size is right when k is 0, but not above: each request after the first adds k * single_ms to the batch.",
        (40, 0.5, 35, 32),
        control=NEEDS_3,
    ),
]
ROUNDED = "A capacity very near the rate is put on the wrong side of it, so yours is rounded or slightly off."
EDGE_RULES = [
    Experiment("A capacity equal to the rate is not ruled out: it must be greater.", (250, 0, 8, 4), (250, 0, 8.5, 4)),
    Experiment("A size of exactly max_batch is missed, and it is allowed.", (40, 0.3, 50, 4), NEEDS_4),
    Experiment("When only a size above max_batch would keep up, you do not return None.", (40, 0.3, 50, 3), NEEDS_4),
    Experiment(ROUNDED, (30, 0, 33.333, 4), control=(30, 0, 32, 4)),
    Experiment(ROUNDED, (15, 0, 66.667, 4), control=(15, 0, 68, 4)),
]


SMALLEST_STABLE_BATCH = Exercise(
    smallest_stable_batch,
    Maybe(int),
    [
        Part(
            "keeps up",
            [NEEDS_4, (40, 0.3, 24, 32), (10, 0.5, 0.05, 4), (100, 0, 1995, 256)],
            clear_of_edges,
            experiments=SEARCH_RULES,
        ),
        Part("edges", [(250, 0, 8, 4), (250, 0, 8, 2), (10, 0.5, 5, 1)], server_on_the_edge, experiments=EDGE_RULES),
    ],
    [equal_is_stable, backwards, skips_the_cap],
    (
        "You need no algebra. Could you tell whether one given size keeps up?",
        "Try each size from 1 up to and including max_batch. Work out its batch time, then its capacity in "
        "requests per second, and stop at the first capacity that is greater than the rate.",
        "Fill in the capacity.\n    for size in range(1, max_batch + 1):\n"
        "        batch_ms = single_ms * (1 + (size - 1) * k)\n        if ... > rate_per_s:\n"
        "            return size\n    return None",
    ),
    allowed=free_of_rounding,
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
    """Points to two claims at most, and leaves any others to be found."""
    if {claim + 1 for claim in claims} == set(wrong_claims()):
        return "Your numbers count from 0, and the note numbers its claims from 1."
    if set(claims) == TO_RECHECK.keys() - set(wrong_claims()):
        return "You list the sound claims, and the wrong ones are asked for."
    if not set(claims) <= TO_RECHECK.keys():
        return "Your list holds something other than the numbers of the claims, which are 1 to 6."
    sentences = []
    for claim in sorted(set(claims) ^ set(wrong_claims()))[:2]:
        verb = "includes" if claim in claims else "leaves out"
        sentences.append(f"Your list wrongly {verb} claim {claim:g}: work out {TO_RECHECK[claim]}.")
    return " ".join(sentences)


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


def gives_the_wait(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The first request's wait in place of the dispatch time.

    Return the time on the clock at which the batch leaves, not how long it took to leave.
    """
    return dispatch_time(arrivals_ms, max_batch, max_wait_ms) - arrivals_ms[0]


def timer_from_zero(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The timer starts at time 0.

    max_wait_ms is a duration, not a time on the clock. It starts when the first request arrives.
    """
    return dispatch_time(arrivals_ms, max_batch, max_wait_ms - arrivals_ms[0])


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
    return dispatch_time(arrivals_ms, min(max_batch, len(arrivals_ms)), max_wait_ms)


def waits_for_all(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The batch waits for the last arrival in the list.

    The list can hold more requests than one batch. The first batch is full once max_batch of them are there.
    """
    return dispatch_time(arrivals_ms, max(max_batch, len(arrivals_ms)), max_wait_ms)


def enough_requests(rng: Random) -> Case:
    max_batch = rng.randint(1, 6)
    return arrivals(rng, max_batch + rng.randint(0, 3), 5), max_batch, quarters(rng, 0, 14)


def too_few_requests(rng: Random) -> Case:
    count = rng.randint(1, 5)
    return arrivals(rng, count, 4), count + rng.randint(1, 3), quarters(rng, 0.25, 14)


FILLS, TIMES_OUT = ([10, 13, 17], 2, 25), ([10, 19, 24], 2, 6)
MOVES_DEADLINE = "A later arrival moves the deadline, which belongs to the first request alone."
DISPATCH_RULES = [
    Experiment("A full batch waits for its deadline, but it should leave at once.", FILLS, gives=lambda at: at == 35),
    Experiment("A batch that is not full stays past its deadline.", TIMES_OUT, gives=lambda at: at in (19, 24, 25, 30)),
    Experiment("A batch leaves before its last member is in.", ([10, 13, 17], 3, 25), gives=lambda at: at in (10, 13)),
    Experiment("A batch that times out leaves before its deadline.", TIMES_OUT, gives=lambda at: at == 10),
    Experiment(MOVES_DEADLINE, ([10, 14, 30], 3, 7), gives=lambda at: at == 21),
    Experiment("A list of exactly max_batch requests goes wrong: its last fills the batch.", ([10, 13], 2, 25), FILLS),
    Experiment("Requests that arrive together go wrong: each helps to fill the batch.", ([13, 13, 17], 2, 25), FILLS),
    Experiment("A max_batch of 1 goes wrong: the first request fills that batch.", ([10, 13, 17], 1, 25), FILLS),
    Experiment("A batch that fills at time 0 goes wrong: 0 is a time like any other.", ([0, 0], 2, 6), ([5, 5], 2, 6)),
    Experiment("A max_wait_ms of 0 goes wrong: that batch leaves at once.", ([10, 19, 24], 2, 0), TIMES_OUT),
    Experiment("Fractions of a millisecond go wrong: round nothing.", ([10.00007, 13.12345, 17], 2, 25), FILLS),
]
TOO_FEW_RULES = [
    Experiment("A list too short to fill the batch goes wrong: it leaves at its deadline.", ([10], 2, 6), TIMES_OUT),
    Experiment(MOVES_DEADLINE, ([10, 14], 3, 7), gives=lambda at: at == 21),
]


DISPATCH_TIME = Exercise(
    dispatch_time,
    float,
    [
        Part("full or timed out", [([0, 2, 5], 2, 6), ([1, 7], 2, 6)], enough_requests, experiments=DISPATCH_RULES),
        Part("too few requests", [([0, 2], 4, 6), ([5], 2, 0.12345)], too_few_requests, experiments=TOO_FEW_RULES),
    ],
    [waits_out_timeout, gives_the_wait, timer_from_zero, waits_for_one_more, sees_the_future, waits_for_all],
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
