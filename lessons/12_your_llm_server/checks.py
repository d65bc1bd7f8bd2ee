"""Chapter 12's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import math
from itertools import accumulate, pairwise
from random import Random

from workbook.check import Case, Exercise, Maybe, Part, worked_solutions

from ..given import arrivals, quarters
from . import examples
from .examples import Bracket, Chunks, Fleet, Prices, Scrape, Tests, Times

worked = worked_solutions(__file__)

# ---- bracket

bracket = worked["bracket"]


def cumulative_as_counts(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """Cumulative counts are added up again.

    Each count already includes all the buckets before it, so the last one is the total.
    """
    return bracket(bounds, list(accumulate(before)), list(accumulate(after)), percent)


def lifetime_bracket(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """The lifetime's percentile in place of the window's.

    The second scrape includes every request since the server started. Subtract the first, bucket by bucket.
    """
    return bracket(bounds, [0] * len(before), after, percent)


def subtracts_only_the_total(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """The first scrape is used only to tell whether the window is empty.

    The bracket is then the lifetime's, since the second scrape includes every request so far. Subtract in every bucket.
    """
    return bracket(bounds, before, after, percent) and lifetime_bracket(bounds, before, after, percent)


def beyond_the_rank(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """A bucket whose count is exactly the rank is passed over.

    If five requests took up to 100 ms, then the fifth did. Reaching the rank is enough.
    """
    total = after[-1] - before[-1]
    rank = math.ceil(percent * total / 100) + 1
    return at_rank(bounds, before, after, rank)


def rank_rounded_down(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """The rank is rounded down.

    Then fewer than that share of the requests are within it, which flatters the server. Round up.
    """
    return at_rank(bounds, before, after, percent * (after[-1] - before[-1]) // 100)


def bounds_as_lower(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """A bucket's bound is taken for its lower edge.

    A count is of the requests that took that long or less, so its bound is the high end of the bracket.
    """
    if (right := bracket(bounds, before, after, percent)) is None:
        return None
    return right[1], bounds[min(bounds.index(right[1]) + 1, len(bounds) - 1)]


def idle_as_quick(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """A window with no requests gets the first bucket.

    A dead server would then look like the quickest of all. Return None.
    """
    return bracket(bounds, before, after, percent) or (0, bounds[0])


def at_rank(bounds: list[float], before: list[int], after: list[int], rank: int) -> Bracket:
    if after[-1] == before[-1]:
        return None
    edges = zip(pairwise([0, *bounds]), before, after, strict=True)
    return next((pair for pair, early, late in edges if late - early >= rank), None)


def two_histograms(rng: Random) -> Case:
    bounds = sorted(rng.sample([10, 20, 40, 100, 250, 500, 1000, 2500], rng.randint(1, 5)))
    most = rng.choice([0, 1, 2, 2, 5, 5, 60])
    before = list(accumulate(rng.choice([0, rng.randint(1, 90)]) for _ in bounds))
    window = accumulate(rng.randint(0, most) for _ in bounds)
    after = [early + more for early, more in zip(before, window, strict=True)]
    return bounds, before, after, rng.choice([1, 25, 50, 50, 75, 90, 99, 100])


def are_scrapes(bounds: list[float], before: list[int], after: list[int], percent: int) -> bool:
    if not (0 < len(bounds) == len(before) == len(after) and percent in (1, 25, 50, 75, 90, 99, 100)):
        return False
    window = examples.minus(after, before)
    rising = all(low < high for low, high in pairwise([0, *bounds]))
    cumulative = all(low <= high for counts in (before, window) for low, high in pairwise([0, *counts]))
    # Either order of multiplying and dividing is right, so rounding must not tell them apart.
    return rising and cumulative and math.ceil(percent / 100 * window[-1]) == math.ceil(percent * window[-1] / 100)


BRACKET = Exercise(
    bracket,
    Maybe((float, float)),
    [
        Part(
            "percentile",
            [
                ([100, 250, 500], [0, 0, 0], [1, 4, 5], 50),
                ([100, 250, 500], [0, 0, 0], [3, 4, 5], 50),
                ([100, 250, 500], [90, 90, 90], [91, 92, 95], 50),
                ([100, 250, 500], [0, 0, 0], [5, 8, 10], 50),
                ([100, 250, 500], [2, 2, 2], [2, 6, 6], 100),
                ([100, 250], [0, 0], [98, 100], 99),
                ([100, 250], [0, 0], [99, 100], 99),
                ([100, 250], [0, 0], [197, 199], 99),
                ([100, 250], [3, 7], [3, 7], 90),
            ],
            two_histograms,
            points=2,
        )
    ],
    [
        cumulative_as_counts,
        lifetime_bracket,
        subtracts_only_the_total,
        beyond_the_rank,
        rank_rounded_down,
        bounds_as_lower,
        idle_as_quick,
    ],
    (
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

stream_times = worked["stream_times"]


def chunk_as_token(sent_ms: float, chunks: Chunks) -> Times:
    """A chunk counts as one token.

    A server may send several at once. The TPOT is for each token, so add those up.
    """
    return stream_times(sent_ms, [(time_ms, min(tokens, 1)) for time_ms, tokens in chunks])


def empty_chunk_as_first(sent_ms: float, chunks: Chunks) -> Times:
    """An empty first chunk counts as the first token.

    It only says that an answer will come. The user has nothing to read until a chunk holds a token.
    """
    gaps, last_ms = examples.tokens_in(chunks) - 1, examples.with_tokens(chunks)[-1]
    return chunks[0][0] - sent_ms, (last_ms - chunks[0][0]) / gaps if gaps else None


def empty_chunk_as_last(sent_ms: float, chunks: Chunks) -> Times:
    """An empty last chunk counts as the last token.

    It closes the stream. The answer was whole when the last chunk with a token came.
    """
    gaps, first_ms = examples.tokens_in(chunks) - 1, examples.with_tokens(chunks)[0]
    return first_ms - sent_ms, (chunks[-1][0] - first_ms) / gaps if gaps else None


def tokens_for_gaps(sent_ms: float, chunks: Chunks) -> Times:
    """The time is divided by all the tokens.

    The first token's time is the TTFT. Between the first and the last there is one gap fewer than there are tokens.
    """
    (ttft_ms, tpot_ms), tokens = stream_times(sent_ms, chunks), examples.tokens_in(chunks)
    return ttft_ms, None if tpot_ms is None else tpot_ms * (tokens - 1) / tokens


def clock_for_ttft(sent_ms: float, chunks: Chunks) -> Times:
    """The TTFT is the clock's time at the first token.

    It is a length of time, which starts at sent_ms.
    """
    return stream_times(0, chunks)


def prefill_in_tpot(sent_ms: float, chunks: Chunks) -> Times:
    """The TPOT includes the wait for the first token.

    That wait is the TTFT. The TPOT's clock starts when the first token comes.
    """
    ttft_ms, tpot_ms = stream_times(sent_ms, chunks)
    return ttft_ms, None if tpot_ms is None else tpot_ms + ttft_ms / (examples.tokens_in(chunks) - 1)


def a_stream(rng: Random) -> Case:
    sent_ms, *times_ms = arrivals(rng, rng.randint(2, 8), 40)
    return sent_ms, [(time_ms, rng.choice([0, 0, 1, 1, 1, 2, 4])) for time_ms in times_ms]


def is_a_stream(sent_ms: float, chunks: Chunks) -> bool:
    times_ms = [0, sent_ms, *(time_ms for time_ms, _ in chunks)]
    spread_out = examples.tokens_in(chunks) == 1 or len(set(examples.with_tokens(chunks))) > 1
    return times_ms == sorted(times_ms) and all(tokens >= 0 for _, tokens in chunks) and spread_out


STREAM_TIMES = Exercise(
    stream_times,
    (float, Maybe(float)),
    [
        Part(
            "times",
            [
                (10, [(40, 1), (50, 1), (70, 1)]),
                (10, [(40, 1), (70, 3)]),
                (10, [(12, 0), (40, 1), (50, 1)]),
                (10, [(40, 1), (50, 1), (55, 0)]),
                (10, [(40, 2), (45, 0), (70, 2)]),
                (10, [(40, 1)]),
            ],
            a_stream,
            points=2,
        )
    ],
    [chunk_as_token, empty_chunk_as_first, empty_chunk_as_last, tokens_for_gaps, clock_for_ttft, prefill_in_tpot],
    (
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

points_to = worked["points_to"]


def lifetime_diagnosis(before: Scrape, after: Scrape) -> str:
    """The lifetime is diagnosed in place of the window.

    A long healthy past hides a bad minute. Subtract the first scrape's counters from the second's.
    """
    return points_to(dict.fromkeys(before, 0), after)


def old_preemptions(before: Scrape, after: Scrape) -> str:
    """Preemptions from before the window count.

    That is a counter too, so it stays above 0 for ever after one bad day. Look at its rise.
    """
    return points_to(before | {"preemptions": 0}, after)


def gauge_subtracted(before: Scrape, after: Scrape) -> str:
    """The cache's use is subtracted like a counter.

    It is a gauge. A cache that was full at both scrapes has not risen at all, so read the second as it is.
    """
    return points_to(before, after | {"cache_use": after["cache_use"] - before["cache_use"]})


def only_preemptions(before: Scrape, after: Scrape) -> str:
    """Only a preemption points to the cache.

    A prompt that finds no room simply waits, and nobody is preempted. A full cache is a sign by itself.
    """
    return points_to(before, after | {"cache_use": 0})


def quick_for_slow(before: Scrape, after: Scrape) -> str:
    """The quick gaps are taken for the slow ones.

    A bucket counts the times at or below its bound. The slow gaps are all the others.
    """
    return points_to(*(each | {"quick_gaps": each["gaps"] - each["quick_gaps"]} for each in (before, after)))


def stalls_before_the_queue(before: Scrape, after: Scrape) -> str:
    """Slow gaps are blamed on prefill even when requests are queueing.

    A preempted request stalls too. Ask about the queue first.
    """
    stalls = points_to(before, after | {"queue_ms": before["queue_ms"]}) == "prefill"
    return "prefill" if stalls else points_to(before, after)


def full_cache_with_no_queue(before: Scrape, after: Scrape) -> str:
    """The cache is blamed though nobody is queueing.

    A cache that is well used and holds nobody up is doing its job.
    """
    short = after["preemptions"] > before["preemptions"] or after["cache_use"] >= 0.8
    return "cache" if short else points_to(before, after)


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
    """Exactly 1 gap in 100 is left out, since right ways to work that share out round differently."""
    rise = examples.rises(before, after)
    possible = all(
        min(each.values()) >= 0 and each["queue_ms"] <= each["ttft_ms"] and each["quick_gaps"] <= each["gaps"]
        for each in (before, rise)
    )
    gauges = all(0 <= each["cache_use"] <= 1 for each in (before, after))
    return possible and gauges and rise["ttft_ms"] > 0 and 100 * (rise["gaps"] - rise["quick_gaps"]) != rise["gaps"]


CALM, TROUBLED = scrape(5000, 0, 0, 9000, 0, 0.3), scrape(5000, 4000, 4, 9000, 500, 0.9)

POINTS_TO = Exercise(
    points_to,
    str,
    [
        Part(
            "window",
            [
                two_scrapes(CALM, scrape(400, 300, 0, 1000, 0, 0.3)),
                two_scrapes(CALM, scrape(400, 300, 1, 1000, 0, 0.3)),
                two_scrapes(CALM, scrape(400, 300, 0, 1000, 0, 0.8)),
                two_scrapes(CALM, scrape(400, 300, 0, 1000, 50, 0.79)),
                two_scrapes(CALM, scrape(400, 200, 0, 1000, 0, 0.9)),
                two_scrapes(CALM, scrape(400, 201, 0, 1000, 0, 0.3)),
                two_scrapes(CALM, scrape(400, 0, 0, 9999, 100, 0.3)),
                two_scrapes(CALM, scrape(400, 0, 0, 10_001, 100, 0.3)),
                two_scrapes(CALM | {"cache_use": 0}, scrape(400, 300, 0, 1000, 0, 0.9)),
                two_scrapes(TROUBLED, scrape(400, 300, 0, 1000, 0, 0.3)),
                two_scrapes(TROUBLED, scrape(400, 0, 0, 1000, 0, 0.3)),
            ],
            some_scrapes,
            points=2,
        )
    ],
    [
        lifetime_diagnosis,
        old_preemptions,
        gauge_subtracted,
        only_preemptions,
        quick_for_slow,
        stalls_before_the_queue,
        full_cache_with_no_queue,
    ],
    (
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

cheapest_fleet = worked["cheapest_fleet"]


def one_target_is_enough(tests: Tests, prices: Prices, rate_per_s: float, ttft_ms: float, tpot_ms: float) -> Fleet:
    """A test passes if it meets either target.

    A user waits for the first token and for the rest, so it must meet both.
    """
    either = [test for test in tests if test[2] <= ttft_ms or test[3] <= tpot_ms]
    return cheapest_fleet(either, prices, rate_per_s, math.inf, math.inf)


def only_ttft(tests: Tests, prices: Prices, rate_per_s: float, ttft_ms: float, tpot_ms: float) -> Fleet:
    """The TPOT target is not looked at.

    A replica with slots to spare starts every answer quickly, even when the streams have slowed to a crawl.
    """
    return cheapest_fleet(tests, prices, rate_per_s, ttft_ms, math.inf)


def cheapest_gpu(tests: Tests, prices: Prices, rate_per_s: float, ttft_ms: float, tpot_ms: float) -> Fleet:
    """The GPU with the lowest price is chosen.

    You may need many more of those. Compare the price of the whole fleet.
    """
    fleets = examples.fleets(tests, rate_per_s, ttft_ms, tpot_ms)
    return min(fleets, key=lambda fleet: (prices[fleet[0]], fleet[1]), default=None)


def fewest_replicas(tests: Tests, prices: Prices, rate_per_s: float, ttft_ms: float, tpot_ms: float) -> Fleet:
    """The fleet with the fewest replicas is chosen.

    Several small GPUs can cost less than one big one. Multiply by the price.
    """
    return cheapest_fleet(tests, dict.fromkeys(prices, 1), rate_per_s, ttft_ms, tpot_ms)


def best_value(tests: Tests, prices: Prices, rate_per_s: float, ttft_ms: float, tpot_ms: float) -> Fleet:
    """The GPU is chosen by its price for each request, before rounding.

    You pay for whole replicas, and the last may be nearly idle. Round up first, and then compare.
    """
    passing = sorted(examples.passing(tests, ttft_ms, tpot_ms), key=lambda test: prices[test[0]] / test[1])
    return cheapest_fleet(passing[:1], prices, rate_per_s, ttft_ms, tpot_ms)


def replicas_rounded_down(tests: Tests, prices: Prices, rate_per_s: float, ttft_ms: float, tpot_ms: float) -> Fleet:
    """The number of replicas is rounded down.

    Then each gets more traffic than it was tested with, and nothing says that it meets the targets there.
    """
    fleets = [(gpu, int(rate_per_s // each_per_s)) for gpu, each_per_s, *_ in examples.passing(tests, ttft_ms, tpot_ms)]
    return min(fleets, key=lambda fleet: prices[fleet[0]] * fleet[1], default=None)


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
    costs = sorted(prices[gpu] * n for gpu, n in set(examples.fleets(tests, rate_per_s, ttft_ms, tpot_ms)))
    return len(costs) < 2 or costs[0] < costs[1]


PRICES = {"small": 1, "big": 3}

CHEAPEST_FLEET = Exercise(
    cheapest_fleet,
    Maybe((str, int)),
    [
        Part(
            "fleet",
            [
                ([("small", 2, 300, 30)], PRICES, 5, 500, 50),
                ([("small", 2, 500, 50)], PRICES, 6, 500, 50),
                ([("small", 2, 300, 30), ("small", 4, 400, 60)], PRICES, 8, 500, 50),
                ([("small", 4, 600, 40), ("small", 2, 300, 30)], PRICES, 8, 500, 50),
                ([("small", 1, 200, 20), ("small", 4, 400, 40), ("small", 2, 300, 30)], PRICES, 8, 500, 50),
                ([("small", 2, 300, 30), ("big", 8, 200, 20)], PRICES, 8, 500, 50),
                ([("small", 2, 300, 30), ("big", 8, 200, 20)], PRICES, 10, 500, 50),
                ([("small", 2, 600, 30)], PRICES, 5, 500, 50),
            ],
            some_load_tests,
            points=2,
        )
    ],
    [one_target_is_enough, only_ttft, cheapest_gpu, fewest_replicas, best_value, replicas_rounded_down],
    (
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
