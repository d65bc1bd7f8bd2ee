"""A small input for each rule of chapter 12's statements, and what to tell an answer that breaks the rule."""

from collections.abc import Callable
from typing import Any

from workbook.check import Case, Experiment
from workbook.check.outcome import same

from .examples import Scrape


def against(control: Case, cases: dict[str, Case], gives: Callable[[Any], bool] | None = None) -> list[Experiment]:
    """Each finding is for an answer that is right on `control`, and wrong on the finding's own case."""
    return [Experiment(finding, case, control, gives) for finding, case in cases.items()]


def by_result(case: Case, findings: dict[Any, str], at: int | None = None) -> list[Experiment]:
    """Each finding is for an answer that gives that wrong result for `case`, or has it `at` that place in its pair."""

    def experiment(wrong: Any, finding: str) -> Experiment:
        def gives(result: Any) -> bool:
            is_pair = isinstance(result, tuple) and len(result) == 2
            return same(result, wrong) if at is None else is_pair and same(result[at], wrong)

        return Experiment(finding, case, gives=gives)

    return [experiment(wrong, finding) for wrong, finding in findings.items()]


# ---- bracket


def counts(*window: int, percent: int = 20, earlier: int = 0) -> Case:
    bounds_ms = [100, 250, 500, 1000, 2500, 5000, 10_000][: len(window)]
    return bounds_ms, [earlier] * len(window), [earlier + count for count in window], percent


SECOND, ON_THE_RANK, ONE_SHORT = counts(1, 18, 19, 20), counts(0, 4, 19, 20), counts(0, 3, 19, 20)
FIRST, LAST, LATER = counts(17, 18, 19, 20), counts(1, 2, 3, 40), counts(1, 18, 19, 20, earlier=90)
NONE_QUICK, FRACTION = counts(0, 18, 19, 20), counts(0, 4, 21, 21)
HISTOGRAMS = [counts(0, 4, 4, percent=100), counts(99, 100, percent=99), counts(197, 199, percent=99), counts(1)]
PASSED_OVER = "You pass over the first bucket whose count reaches the rank, which is `percent * n / 100` rounded up."
NO_REQUESTS = "A window with no requests has no percentile, so it should give None."

BRACKET = [
    *by_result(
        SECOND,
        {
            None: PASSED_OVER,
            (500, 1000): PASSED_OVER,
            (0, 100): "Your bucket's count has not reached the rank, which is `percent * n / 100` rounded up.",
            (250, 500): "Your bracket is one bucket too high: a count's own bound is the high end of its bracket.",
            (0, 250): "Your low bound stays at 0, and it should be the bound of the bucket before.",
            (1, 18): "You return a bucket's counts, where its bounds are wanted.",
            (250, 100): "Your bounds are the wrong way round: the low one comes first.",
        },
    ),
    *against(
        SECOND,
        {
            "Requests from before the window change your answer: subtract the first scrape in every bucket.": LATER,
            "A percentile in the first bucket is mishandled: that bucket runs from 0 to the first bound.": FIRST,
            "A percentile in the last bucket is mishandled: that bucket counts like any other.": LAST,
            "An empty first bucket is mishandled: only the last count says if the window is empty.": NONE_QUICK,
        },
    ),
    Experiment(
        "Empty buckets at the end change your answer: the counts are cumulative, so the last alone is the total.",
        counts(1, 18, 19, 20, 20, 20, 20),
        SECOND,
    ),
    Experiment(
        "A higher `percent` leaves your bucket too low, and the rank should move up with it.",
        counts(1, 14, 19, 20, percent=85),
        SECOND,
        gives=lambda result: same(result, (100, 250)),
    ),
    Experiment(NO_REQUESTS, counts(0, 0, 0, 0), gives=lambda result: result is not None),
    Experiment(NO_REQUESTS, counts(0, 0, 0, 0, earlier=90), LATER),
    Experiment("A count of exactly the rank is passed over, and it is enough.", ON_THE_RANK, counts(0, 5, 19, 20)),
    Experiment(
        "A count that is one short of the rank is accepted, and ranks start at 1.", ONE_SHORT, counts(0, 2, 19, 20)
    ),
    Experiment("A rank with a fraction is not always rounded up, and it should be.", FRACTION, counts(0, 3, 20, 20)),
    Experiment(
        "A whole rank comes out one too high where `percent / 100` leaves a float residue: multiply before you divide.",
        counts(0, 7, 99, 100, percent=7),
        counts(0, 25, 99, 100, percent=25),
    ),
    *by_result(counts(1, 1, 19, 20), {(100, 500): "Your low bound skips an empty bucket, whose bound counts too."}),
]

# ---- stream_times

TOKENS, UNEVEN = [(50, 1), (62, 1), (74, 1), (86, 1)], [(50, 1), (55, 1), (62, 1), (86, 1)]
PAUSE = sorted([*TOKENS, (55, 0)])
PAIR_FIRST, PAIR_LAST = [(50, 2), (68, 1), (86, 1)], [(50, 1), (68, 1), (86, 2)]
STEADY, LATE_START, ONE_TOKEN = (0, TOKENS), (0, [(5, 0), *TOKENS]), (0, [(50, 1)])
FROM_SENDING = "Your TPOT includes the wait for the first token, and its clock should start at that token."

STREAM_TIMES = [
    *by_result(STEADY, {(12, 50): "Your two times are the wrong way round: the TTFT comes first."}),
    *by_result(STEADY, {86: "Your TTFT runs to the last token, and it should stop at the first."}, at=0),
    *by_result(
        STEADY,
        {
            None: "An answer of several tokens gets no TPOT, and only one of a single token should.",
            9: "Your TPOT divides by one too many: it should divide by the tokens after the first.",
            36: "Your TPOT is the whole time from the first token to the last, and not that time for each token.",
            8: "You subtract 1 after dividing, and it should come off the number of tokens.",
            86 / 4: FROM_SENDING,
            86 / 3: FROM_SENDING,
        },
        at=1,
    ),
    *by_result((10, TOKENS), {50: "Your TTFT is a time on the clock, and it should be counted from `sent_ms`."}, at=0),
    *by_result(LATE_START, {5: "Your TTFT stops at an empty first chunk, and it should run to the first token."}, at=0),
    Experiment(
        "An empty chunk before the first token changes your TPOT, and it should not.",
        LATE_START,
        STEADY,
        gives=lambda times: isinstance(times, tuple) and not same(times[1:], [12]),
    ),
    *against(
        STEADY,
        {
            "A later chunk of several tokens is mishandled: each of its tokens counts in the TPOT.": (0, PAIR_LAST),
            "A first chunk of several tokens is mishandled: all but one count in the TPOT.": (0, PAIR_FIRST),
            "An empty chunk after the last token changes your answer, and it should not.": (0, [*TOKENS, (99, 0)]),
            "An empty chunk between tokens changes your answer, and it should not.": (0, PAUSE),
            "Uneven gaps are mishandled: the TPOT is the mean of them all.": (0, UNEVEN),
            "An answer of two tokens is mishandled: its one gap is the TPOT.": (0, TOKENS[:2]),
            "An answer of one token is mishandled: it has a TTFT, and its TPOT is None.": ONE_TOKEN,
            "A first token at time 0 is mishandled: 0 is a time like any other.": (0, [(0, 1), (12, 1), (24, 1)]),
        },
    ),
    Experiment("One token among empty chunks should still have a TPOT of None.", (0, [(50, 1), (60, 0)]), ONE_TOKEN),
]

# ---- points_to


def scrape(ttft_ms: int, queue_ms: int, preemptions: int, gaps: int, slow: int, cache_use: float) -> Scrape:
    counters = {"ttft_ms": ttft_ms, "queue_ms": queue_ms, "preemptions": preemptions}
    return counters | {"gaps": gaps, "quick_gaps": gaps - slow, "cache_use": cache_use}


def two_scrapes(past: Scrape, window: Scrape) -> Case:
    return past, {key: past[key] + window[key] for key in past} | {"cache_use": window["cache_use"]}


def window(queue_ms: int = 0, preemptions: int = 0, slow: int = 0, cache_use: float = 0.3) -> Case:
    """A new server's first 400 ms of TTFT and 100,000 gaps."""
    return two_scrapes(scrape(0, 0, 0, 0, 0, 0), scrape(400, queue_ms, preemptions, 100_000, slow, cache_use))


def since(case: Case, **past: float) -> Case:
    return two_scrapes(case[0] | past, case[1])


IDLE, QUEUE, FULL, STALLS = window(), window(390), window(390, cache_use=0.95), window(slow=60_000)
HALF = "requests are queueing when over half of their TTFT is in the queue"
WORDS = ("cache", "slots", "prefill", "nothing")
NO_SUCH_WORD = 'Your answer is none of the four words "cache", "slots", "prefill" and "nothing".'

POINTS_TO = [
    *(Experiment(NO_SUCH_WORD, case, gives=lambda word: word not in WORDS) for case in (IDLE, QUEUE, FULL, STALLS)),
    *by_result(
        IDLE,
        {
            "prefill": "Quick gaps are blamed on prefill, which needs `gaps` less `quick_gaps` to be over 1 in 100.",
            "slots": f"An empty queue is blamed on the slots: {HALF}.",
            "cache": f"An empty queue is blamed on the cache: {HALF}.",
        },
    ),
    *by_result(
        QUEUE,
        {
            "nothing": f"A long queue gives 'nothing', and it should point to the cache or the slots: {HALF}.",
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
            "Slow gaps change your answer when requests are queueing, and the queue comes first.": window(
                390, slow=60_000
            ),
            "Preemptions from before the window count, and only their rise should.": since(QUEUE, preemptions=4),
            "A cache that was full only at the first scrape counts, and only the second should.": since(
                QUEUE, cache_use=0.9
            ),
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
            "Queueing from before the window counts, and only the rise should.": since(
                IDLE, ttft_ms=9000, queue_ms=8000
            ),
            "Slow gaps from before the window count, and only the rise should.": since(IDLE, gaps=90_000),
        },
        gives=lambda word: word in WORDS,
    ),
    Experiment("Just over 1 slow gap in 100 should be enough to point to prefill.", window(slow=1005), STALLS),
    Experiment(
        "A calm past hides the window's slow gaps: use the rise in both counts.",
        since(window(slow=5000), gaps=9_000_000, quick_gaps=9_000_000),
        window(slow=5000),
    ),
]

# ---- cheapest_fleet


def tested(*tests: tuple[str, float, float, float], rate_per_s: float = 12) -> Case:
    return list(tests), {"small": 2, "big": 5, "huge": 6}, rate_per_s, 500, 50


SLOW, FAST, BIG, QUICK = ("small", 2, 300, 30), ("small", 4, 400, 40), ("big", 6, 200, 20), ("big", 9, 200, 20)
FAILS, BIG_FAILS = ("small", 6, 600, 60), ("big", 12, 600, 60)
ONE_TEST, NO_FLEET, NEARLY_FULL = tested(FAST), tested(FAILS), tested(FAST, rate_per_s=11)
# In the last two, the GPU with the lower price for each request loses: once as the slower, and once as the faster.
FLEETS = [tested(SLOW, ("huge", 12, 100, 10), BIG), tested(FAST, QUICK, rate_per_s=9), tested(SLOW, BIG, rate_per_s=2)]
ROUNDED_UP = "The number of replicas is not always rounded up: any rate that is left over needs a whole replica."
BY_PRICE = "the fleet whose replicas times price is least should win"

CHEAPEST_FLEET = [
    *by_result(
        ONE_TEST,
        {
            None: "A test that is within both targets gives no fleet, and it should pass.",
            (3, "small"): "Your pair is the wrong way round: the GPU comes first.",
            ("small", 6): "You return the fleet's price, where its number of replicas is wanted.",
            ("small", 1): "One replica gets more than its tested rate: divide the whole rate by the test's.",
        },
    ),
    Experiment("With no test that passes, the answer should be None.", NO_FLEET, gives=lambda fleet: fleet is not None),
    *against(
        NO_FLEET,
        {
            "A test that misses only the TTFT target passes, and it must meet both.": tested(("small", 4, 600, 40)),
            "A test that misses only the TPOT target passes, and it must meet both.": tested(("small", 4, 400, 60)),
        },
    ),
    Experiment("A rate that divides exactly needs no spare replica.", ONE_TEST, NEARLY_FULL),
    *against(
        ONE_TEST,
        {
            ROUNDED_UP: tested(FAST, rate_per_s=8.25),
            "A test exactly on the TTFT target fails, and it should pass.": tested(("small", 4, 500, 40)),
            "A test exactly on the TPOT target fails, and it should pass.": tested(("small", 4, 400, 50)),
            "A GPU's slower test decides when it is listed first, but its fastest pass should.": tested(SLOW, FAST),
            "A GPU's slower test decides when it is listed last, but its fastest pass should.": tested(FAST, SLOW),
            "A test that fails should just be skipped, even if it is its GPU's first and fastest.": tested(FAILS, FAST),
            "A failure at a lower rate should not spoil a test that passes.": tested(FAST, ("small", 2, 600, 60)),
            "A GPU with no passing test should just be left out.": tested(BIG_FAILS, FAST),
        },
    ),
    Experiment(
        f"Many cheap replicas beat a few dear ones that cost less in all: {BY_PRICE}.",
        tested(SLOW, BIG),
        tested(FAST, BIG),
        gives=lambda fleet: same(fleet, ("small", 6)),
    ),
    Experiment(
        f"A few dear replicas beat many cheap ones that cost less in all: {BY_PRICE}.",
        tested(FAST, BIG),
        tested(SLOW, BIG),
        gives=lambda fleet: same(fleet, ("big", 2)),
    ),
]
