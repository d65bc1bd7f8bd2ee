"""What is graded in chapter 12. The right answers are in assignment.md."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from random import Random
from typing import Any

from workbook.check import Case, Exercise, Experiment, Maybe, Part
from workbook.check.outcome import same

from ..given import arrivals, quarters
from . import examples, mistakes
from .examples import Chunks, Prices, Scrape, Tests
from .mistakes import worked


def against(control: Case, cases: dict[str, Case], gives: Callable[[Any], bool] | None = None) -> list[Experiment]:
    """Each finding is for an answer that is right on `control`, and wrong on the finding's own case."""
    return [Experiment(finding, case, control, gives) for finding, case in cases.items()]


def by_result(case: Case, findings: dict[Any, str], at: int | None = None) -> list[Experiment]:
    """Each finding is for an answer that gives that wrong result for `case`, or has it `at` that place in its pair."""

    def experiment(wrong: Any, finding: str) -> Experiment:
        return Experiment(finding, case, gives=lambda result: same(result if at is None else result[at], wrong))

    return [experiment(wrong, finding) for wrong, finding in findings.items()]


# ---- bracket


def two_histograms(rng: Random) -> Case:
    bounds = sorted(rng.sample([10, 20, 40, 100, 250, 500, 1000, 2500], rng.randint(1, 5)))
    most = rng.choice([0, 1, 2, 2, 5, 5, 60])
    before = list(accumulate(rng.choice([0, rng.randint(1, 90)]) for _ in bounds))
    window = accumulate(rng.randint(0, most) for _ in bounds)
    after = [early + more for early, more in zip(before, window, strict=True)]
    return bounds, before, after, rng.choice([1, 25, 50, 50, 75, 90, 99, 100])


def are_scrapes(bounds: list[float], before: list[int], after: list[int], percent: int) -> bool:
    if not (0 < len(bounds) == len(before) == len(after) and percent in range(1, 101)):
        return False
    window = examples.minus(after, before)
    rising = all(low < high for low, high in pairwise([0, *bounds]))
    cumulative = all(low <= high for counts in (before, window) for low, high in pairwise([0, *counts]))
    return rising and cumulative


def counts(*window: int, percent: int = 20, earlier: int = 0) -> Case:
    """A window with these cumulative counts, after `earlier` requests in the first bucket."""
    bounds_ms = [100, 250, 500, 1000, 2500, 5000, 10_000][: len(window)]
    return bounds_ms, [earlier] * len(window), [earlier + count for count in window], percent


SECOND = counts(1, 18, 19, 20)  # Rank 4 is in the second bucket, from 100 to 250 ms.
HISTOGRAMS = [
    counts(0, 4, 4, percent=100),
    counts(99, 100, percent=99),
    counts(197, 199, percent=99),
    counts(1),
    counts(1, 14, 19, 20, percent=85),
    counts(1, 1, 19, 20),  # The low bound is that of an empty bucket.
    counts(0, 0, 0, 0, earlier=90),
]
BRACKET_RULES = [
    *by_result(
        SECOND,
        {
            (0, 100): "Your bucket's count has not reached the rank, which is `percent * n / 100` rounded up.",
            (250, 500): "Your bracket is one bucket too high: a count's own bound is the high end of its bracket.",
            (0, 250): "Your low bound stays at 0, and it should be the bound of the bucket before.",
        },
    ),
    *against(
        SECOND,
        {
            "You count requests from before the window: subtract the first scrape in every bucket.": counts(
                1, 18, 19, 20, earlier=90
            ),
            "The first bucket is mishandled: it runs from 0 to the first bound.": counts(17, 18, 19, 20),
            "The last bucket is mishandled: it counts like any other.": counts(1, 2, 3, 40),
            "An empty first bucket is mishandled: only the last count says if the window is empty.": counts(
                0, 18, 19, 20
            ),
            "The counts are cumulative, so the last alone should be the total.": counts(1, 18, 19, 20, 20, 20, 20),
        },
    ),
    Experiment(
        "A window with no requests has no percentile, so it should give None.",
        counts(0, 0, 0, 0),
        gives=lambda result: result is not None,
    ),
    Experiment(
        "A count of exactly the rank is passed over, and it is enough.",
        counts(0, 4, 19, 20),
        control=counts(0, 5, 19, 20),
    ),
    Experiment(
        "A count that is one short of the rank is accepted, and ranks start at 1.",
        counts(0, 3, 19, 20),
        control=counts(0, 2, 19, 20),
    ),
    Experiment(
        "A rank with a fraction is not always rounded up, and it should be.",
        counts(0, 4, 21, 21),
        control=counts(0, 3, 20, 20),
    ),
    Experiment(
        "A whole rank comes out one too high where `percent / 100` leaves a float residue: multiply before you divide.",
        counts(0, 7, 99, 100, percent=7),
        control=counts(0, 25, 99, 100, percent=25),
    ),
]

BRACKET = Exercise(
    worked["bracket"],
    shape=Maybe((float, float)),
    parts=[Part("percentile", HISTOGRAMS, two_histograms, points=2, experiments=BRACKET_RULES)],
    mistakes=[mistakes.cumulative_as_counts, mistakes.lifetime_bracket],
    hints=(
        "First subtract `before` from `after`, item by item. Which of those numbers is the window's total?",
        "The last one is. Walk through the buckets, and stop at the first whose count is at least the rank. Its bound "
        "is `high`, and the bound before it is `low`.",
        "Fill in the test, and mind an empty window.\n"
        "    window = [late - early for early, late in zip(before, after)]\n    low = 0\n"
        "    for high, within in zip(bounds_ms, window):\n        if ...:\n            return low, high\n"
        "        low = high",
    ),
    allowed=are_scrapes,
    walk=examples.walk_bracket,
    picture=examples.draw_bracket,
    paired=(0, 1, 2),
)

# ---- stream_times


def a_stream(rng: Random) -> Case:
    sent_ms, *times_ms = arrivals(rng, rng.randint(2, 8), 40)
    return sent_ms, [(time_ms, rng.choice([0, 0, 1, 1, 1, 2, 4])) for time_ms in times_ms]


def is_a_stream(sent_ms: float, chunks: Chunks) -> bool:
    times_ms = [0, sent_ms, *(time_ms for time_ms, _ in chunks)]
    spread_out = examples.tokens_in(chunks) == 1 or len(set(examples.with_tokens(chunks))) > 1
    return times_ms == sorted(times_ms) and all(tokens >= 0 for _, tokens in chunks) and spread_out


TOKENS = [(50, 1), (62, 1), (74, 1), (86, 1)]  # A TTFT of 50 ms, and a TPOT of 12.
STEADY, LATE_START = (0, TOKENS), (0, [(5, 0), *TOKENS])
PAIR_FIRST, PAIR_LAST = [(50, 2), (68, 1), (86, 1)], [(50, 1), (68, 1), (86, 2)]
UNEVEN = [(50, 1), (55, 1), (62, 1), (86, 1)]
STREAMS = [(10, [(40, 2), (45, 0), (70, 2)]), (0, TOKENS[:2]), (0, sorted([*TOKENS, (55, 0)])), (0, [(50, 1), (60, 0)])]
FROM_SENDING = "Your TPOT includes the wait for the first token, and its clock should start at that token."
STREAM_RULES = [
    *by_result(
        STEADY,
        {
            None: "An answer of several tokens gets no TPOT, and only one of a single token should.",
            36 / 4: "Your TPOT divides by one too many: it should divide by the tokens after the first.",
            36: "Your TPOT is the whole time from the first token to the last, and not that time for each token.",
            86 / 4: FROM_SENDING,
            86 / 3: FROM_SENDING,
        },
        at=1,
    ),
    *by_result((10, TOKENS), {50: "Your TTFT is a time on the clock, and it should be counted from `sent_ms`."}, at=0),
    *by_result(LATE_START, {5: "Your TTFT stops at an empty first chunk, and it should run to the first token."}, at=0),
    *against(
        STEADY,
        {
            "A later chunk of several tokens is mishandled: each of its tokens counts in the TPOT.": (0, PAIR_LAST),
            "A first chunk of several tokens is mishandled: all but one count in the TPOT.": (0, PAIR_FIRST),
            "An empty chunk after the last token changes your answer, and it should not.": (0, [*TOKENS, (99, 0)]),
            "A first token at time 0 is mishandled: 0 is a time like any other.": (0, [(0, 1), (12, 1), (24, 1)]),
            "Uneven gaps are mishandled: the TPOT is the mean of them all.": (0, UNEVEN),
            "An answer of one token is mishandled: it has a TTFT, and its TPOT is None.": (0, [(50, 1)]),
        },
    ),
]

STREAM_TIMES = Exercise(
    worked["stream_times"],
    shape=(float, Maybe(float)),
    parts=[Part("times", STREAMS, a_stream, points=2, experiments=STREAM_RULES)],
    mistakes=[mistakes.chunk_as_token, mistakes.empty_chunk_as_last, mistakes.tokens_for_gaps],
    hints=(
        "You need three things from the chunks: when the first token came, when the last did, and how many there were.",
        "Keep the times of only those chunks that hold a token. The count is the sum of the tokens, and not the "
        "length of a list.",
        "Fill in the rest, and mind an answer of one token.\n"
        "    times_ms = [time_ms for time_ms, tokens in chunks if tokens > 0]\n"
        "    gaps = sum(tokens for _, tokens in chunks) - 1",
    ),
    allowed=is_a_stream,
    walk=examples.walk_stream,
    picture=examples.draw_stream,
)

# ---- points_to


def scrape(ttft_ms: int, queue_ms: int, preemptions: int, gaps: int, slow: int, cache_use: float) -> Scrape:
    counters = {"ttft_ms": ttft_ms, "queue_ms": queue_ms, "preemptions": preemptions}
    return counters | {"gaps": gaps, "quick_gaps": gaps - slow, "cache_use": cache_use}


def two_scrapes(past: Scrape, window: Scrape) -> Case:
    return past, {key: past[key] + window[key] for key in past} | {"cache_use": window["cache_use"]}


def some_scrapes(rng: Random) -> Case:
    def stretch(length: int) -> Scrape:
        ttft_ms, gaps = 100 * length * rng.randint(1, 9), 1000 * length
        queue_ms, slow = ttft_ms * rng.choice([0, 3, 5, 6, 9]) // 10, length * rng.choice([0, 2, 9, 11, 60])
        cache_use = rng.choice([0.1, 0.45, 0.75, 0.8, 0.95])
        return scrape(ttft_ms, queue_ms, rng.choice([0, 0, 0, 1, 7]), gaps, slow, cache_use)

    return two_scrapes(stretch(rng.choice([1, 10])), stretch(1))


def is_a_window(before: Scrape, after: Scrape) -> bool:
    """Exactly 1 slow gap in 100 is left out, since right ways to work that share out round differently."""
    rise = examples.rises(before, after)
    for counters in (before, rise):
        if (
            min(counters.values()) < 0
            or counters["queue_ms"] > counters["ttft_ms"]
            or counters["quick_gaps"] > counters["gaps"]
        ):
            return False
    are_shares = 0 <= before["cache_use"] <= 1 and 0 <= after["cache_use"] <= 1
    return are_shares and rise["ttft_ms"] > 0 and 100 * (rise["gaps"] - rise["quick_gaps"]) != rise["gaps"]


def window(queue_ms: int = 0, preemptions: int = 0, slow: int = 0, cache_use: float = 0.3) -> Case:
    """A new server's first 400 ms of TTFT and 100,000 gaps."""
    return two_scrapes(scrape(0, 0, 0, 0, 0, 0), scrape(400, queue_ms, preemptions, 100_000, slow, cache_use))


def since(case: Case, **past: float) -> Case:
    """The same window, on a server with this past."""
    return two_scrapes(case[0] | past, case[1])


IDLE, QUEUE, FULL, STALLS = window(), window(390), window(390, cache_use=0.95), window(slow=60_000)
WINDOWS = [since(window(slow=5000), gaps=9_000_000, quick_gaps=9_000_000)]
HALF = "requests are queueing when over half of their TTFT is in the queue"
WORDS = ("cache", "slots", "prefill", "nothing")
NO_SUCH_WORD = 'Your answer is none of the four words "cache", "slots", "prefill" and "nothing".'
WINDOW_RULES = [
    *(Experiment(NO_SUCH_WORD, case, gives=lambda word: word not in WORDS) for case in (IDLE, QUEUE, FULL, STALLS)),
    *by_result(IDLE, {"prefill": "Quick gaps are blamed on prefill: the slow ones are `gaps` less `quick_gaps`."}),
    *by_result(
        QUEUE,
        {
            "nothing": f"A long queue gives 'nothing': {HALF}.",
            "cache": "A queue with no preemption and a roomy cache is blamed on the cache, and it is the slots.",
        },
    ),
    *against(
        QUEUE,
        {
            "With a queue, one preemption should be enough to point to the cache.": window(390, preemptions=1),
            "With a queue, a full cache at the window's end should be enough to point to the cache.": FULL,
            "A cache a little under 0.8 is taken as full, and it is not.": window(390, cache_use=0.79),
            f"A queue of just over half goes unnoticed: {HALF}.": window(201),
            "Slow gaps win over a queue, and the queue comes first.": window(390, slow=60_000),
            "You count preemptions from before the window, and only their rise matters.": since(QUEUE, preemptions=4),
            "The cache's use at the first scrape counts, and only the second should.": since(QUEUE, cache_use=0.9),
            "A calm past hides the window's queue: use the rise in both times.": since(QUEUE, ttft_ms=9000),
        },
        gives=lambda word: word in WORDS,
    ),
    *against(
        FULL,
        {
            "A cache at exactly 0.8 is not taken as full, and it should be.": window(390, cache_use=0.8),
            "The cache's earlier use changes your answer: a gauge is read, not subtracted.": since(FULL, cache_use=0.9),
        },
    ),
    *against(
        IDLE,
        {
            "With no queue, many gaps of over 200 ms should point to prefill.": STALLS,
            "A queue of exactly half the TTFT is taken as queueing, which needs more than half.": window(200),
            "A full cache is blamed though nobody is queueing.": window(cache_use=0.95),
            "A preemption is blamed though nobody is queueing.": window(preemptions=1),
            "Just under 1 slow gap in 100 is blamed on prefill, which needs more than that.": window(slow=995),
            "Earlier queueing counts, and only the rise should.": since(IDLE, ttft_ms=9000, queue_ms=8000),
            "You count slow gaps from before the window, and only the rise matters.": since(IDLE, gaps=90_000),
        },
        gives=lambda word: word in WORDS,
    ),
    Experiment("Just over 1 slow gap in 100 should be enough to point to prefill.", window(slow=1005), control=STALLS),
]

POINTS_TO = Exercise(
    worked["points_to"],
    shape=str,
    parts=[Part("window", WINDOWS, some_scrapes, points=2, experiments=WINDOW_RULES)],
    mistakes=[mistakes.lifetime_diagnosis, mistakes.earlier_gauge],
    hints=(
        "Five of the six values are counters, and you need their rise. The sixth is read from `after` as it is.",
        "Ask first whether requests are queueing. Each answer to that leaves two words to choose between.",
        "Fill in the two choices.\n    rise = {key: after[key] - before[key] for key in after}\n"
        '    if rise["queue_ms"] > rise["ttft_ms"] / 2:\n        return ...\n'
        '    slow_gaps = rise["gaps"] - rise["quick_gaps"]\n    return ...',
    ),
    allowed=is_a_window,
    walk=examples.walk_diagnosis,
)

# ---- cheapest_fleet


def some_load_tests(rng: Random) -> Case:
    tests: Tests = []
    for gpu, speed in (("small", 1), ("big", 3)):
        ttft_ms = tpot_ms = 0
        for rate_per_s in sorted(rng.sample([1, 2, 3, 4], rng.randint(1, 3))):
            ttft_ms, tpot_ms = ttft_ms + 100 * rng.randint(1, 3), tpot_ms + 10 * rng.randint(1, 2)
            tests.append((gpu, speed * rate_per_s, ttft_ms, tpot_ms))
    prices = {"small": quarters(rng, 1, 2), "big": quarters(rng, 2.25, 6)}
    targets = 100 * rng.randint(1, 7), 10 * rng.randint(1, 5)
    return rng.sample(tests, len(tests)), prices, quarters(rng, 1, 25), *targets


def has_one_answer(tests: Tests, prices: Prices, rate_per_s: float, ttft_ms: float, tpot_ms: float) -> bool:
    numbers = [rate_per_s, ttft_ms, tpot_ms, *prices.values(), *(value for test in tests for value in test[1:])]
    if min(numbers) <= 0:
        return False
    passed = examples.passing(tests, ttft_ms, tpot_ms)
    fleets = {(gpu, math.ceil(rate_per_s / tested_per_s)) for gpu, tested_per_s, *_ in passed}
    costs = sorted(prices[gpu] * replicas for gpu, replicas in fleets)
    return len(costs) < 2 or costs[0] < costs[1]


def tested(*tests: tuple[str, float, float, float], rate_per_s: float = 12) -> Case:
    """These tests, for targets of 500 and 50 ms."""
    return list(tests), {"small": 2, "big": 5, "huge": 6}, rate_per_s, 500, 50


SLOW, FAST, BIG, QUICK = ("small", 2, 300, 30), ("small", 4, 400, 40), ("big", 6, 200, 20), ("big", 9, 200, 20)
FAILS = ("small", 6, 600, 60)
FLEETS = [
    tested(SLOW, ("huge", 12, 100, 10), BIG),
    tested(FAST, ("small", 2, 600, 60)),
    tested(("big", 12, 600, 60), FAST),
    # The GPU with the lower price for each request loses: once as the slower, and once as the faster.
    tested(FAST, QUICK, rate_per_s=9),
    tested(SLOW, BIG, rate_per_s=2),
]
BY_PRICE = "the fleet whose replicas times price is least should win"
FLEET_RULES = [
    *by_result(
        tested(FAST),
        {
            None: "A test that is within both targets gives no fleet, and it should pass.",
            ("small", 6): "You return the fleet's price, where its number of replicas is wanted.",
            ("small", 1): "One replica gets more than its tested rate: divide the whole rate by the test's.",
        },
    ),
    Experiment(
        "With no test that passes, the answer should be None.", tested(FAILS), gives=lambda result: result is not None
    ),
    *against(
        tested(FAILS),
        {
            "A test that misses only the TTFT target passes, and it must meet both.": tested(("small", 4, 600, 40)),
            "A test that misses only the TPOT target passes, and it must meet both.": tested(("small", 4, 400, 60)),
        },
    ),
    Experiment(
        "A rate that divides exactly needs no spare replica.", tested(FAST), control=tested(FAST, rate_per_s=11)
    ),
    *against(
        tested(FAST),
        {
            "Any rate that is left over needs a whole replica, so round up.": tested(FAST, rate_per_s=8.25),
            "A test exactly on the TTFT target fails, and it should pass.": tested(("small", 4, 500, 40)),
            "A test exactly on the TPOT target fails, and it should pass.": tested(("small", 4, 400, 50)),
            "A GPU's slower test decides when it is listed first, but its fastest pass should.": tested(SLOW, FAST),
            "A GPU's slower test decides when it is listed last, but its fastest pass should.": tested(FAST, SLOW),
            "A test that fails should just be skipped, even if it is its GPU's first and fastest.": tested(FAILS, FAST),
        },
    ),
    Experiment(
        f"Many cheap replicas beat a few dear ones that cost less in all: {BY_PRICE}.",
        tested(SLOW, BIG),
        control=tested(FAST, BIG),
        gives=[("small", 6)],
    ),
    Experiment(
        f"A few dear replicas beat many cheap ones that cost less in all: {BY_PRICE}.",
        tested(FAST, BIG),
        control=tested(SLOW, BIG),
        gives=[("big", 2)],
    ),
]

CHEAPEST_FLEET = Exercise(
    worked["cheapest_fleet"],
    shape=Maybe((str, int)),
    parts=[Part("fleet", FLEETS, some_load_tests, points=2, experiments=FLEET_RULES)],
    mistakes=[mistakes.best_value, mistakes.replicas_rounded_down],
    hints=(
        "Each test that passes suggests one fleet. How many replicas does that fleet need?",
        "Divide the whole rate by the test's, and round up. Then take the fleet whose replicas times price is least.",
        "Fill in the two gaps, and then choose from `fleets`, which may be empty.\n    fleets = []\n"
        "    for gpu, tested_per_s, p99_ttft_ms, p99_tpot_ms in tests:\n        if ...:\n"
        "            fleets.append((gpu, math.ceil(...)))",
    ),
    allowed=has_one_answer,
    walk=examples.walk_fleets,
)

EXERCISES = [BRACKET, STREAM_TIMES, POINTS_TO, CHEAPEST_FLEET]
