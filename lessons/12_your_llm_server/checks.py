"""Chapter 12's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

from itertools import accumulate, pairwise
from random import Random

from workbook.check import Case, Exercise, Maybe, Part, worked_solutions

from ..given import arrivals, quarters
from . import examples, experiments
from .examples import Bracket, Chunks, Fleet, Prices, Scrape, Tests, Times
from .experiments import scrape, two_scrapes

worked = worked_solutions(__file__)

# ---- bracket

bracket = worked["bracket"]


def cumulative_as_counts(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """Cumulative counts are added up again.

    Each count already includes all the buckets before it, so the last one is the total.
    """
    return bracket(bounds, list(accumulate(before)), list(accumulate(after)), percent)


def lifetime_bracket(bounds: list[float], before: list[int], after: list[int], percent: int) -> Bracket:
    """Requests from before the window count in the percentile: the first scrape is not subtracted.

    The second scrape includes every request since the server started. Subtract the first, bucket by bucket.
    """
    return bracket(bounds, [0] * len(before), after, percent)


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


BRACKET = Exercise(
    bracket,
    Maybe((float, float)),
    [Part("percentile", experiments.HISTOGRAMS, two_histograms, points=2, experiments=experiments.BRACKET)],
    [cumulative_as_counts, lifetime_bracket],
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


def empty_chunk_as_last(sent_ms: float, chunks: Chunks) -> Times:
    """An empty last chunk counts as the last token.

    It closes the stream. The answer was whole when the last chunk with a token came.
    """
    times_ms = examples.with_tokens(chunks)
    ttft_ms, tpot_ms = stream_times(sent_ms, chunks)
    return ttft_ms, tpot_ms and tpot_ms * (chunks[-1][0] - times_ms[0]) / (times_ms[-1] - times_ms[0])


def tokens_for_gaps(sent_ms: float, chunks: Chunks) -> Times:
    """The time is divided by all the tokens.

    The first token's time is the TTFT. Between the first and the last there is one gap fewer than there are tokens.
    """
    (ttft_ms, tpot_ms), tokens = stream_times(sent_ms, chunks), examples.tokens_in(chunks)
    return ttft_ms, None if tpot_ms is None else tpot_ms * (tokens - 1) / tokens


def no_tpot(sent_ms: float, chunks: Chunks) -> Times:
    """The TPOT is None even for an answer of several tokens.

    Divide the time from the first token to the last by the number of tokens after the first.
    """
    return stream_times(sent_ms, chunks)[0], None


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
    [Part("times", [(10, [(40, 2), (45, 0), (70, 2)])], a_stream, points=2, experiments=experiments.STREAM_TIMES)],
    [chunk_as_token, empty_chunk_as_last, tokens_for_gaps, no_tpot],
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
    """What happened before the window counts: the first scrape's counters are not subtracted.

    A long healthy past hides a bad minute. Subtract the first scrape's counters from the second's.
    """
    return points_to(dict.fromkeys(before, 0), after)


def earlier_gauge(before: Scrape, after: Scrape) -> str:
    """The cache's use is read from the first scrape.

    That is how the window began. The second scrape has the gauge at its end.
    """
    return points_to(before, after | {"cache_use": before["cache_use"]})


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


POINTS_TO = Exercise(
    points_to,
    str,
    [Part("window", [], some_scrapes, points=2, experiments=experiments.POINTS_TO)],
    [lifetime_diagnosis, earlier_gauge],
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


def best_value(tests: Tests, prices: Prices, rate_per_s: float, ttft_ms: float, tpot_ms: float) -> Fleet:
    """The GPU with the lower price for each request wins, even when its whole replicas cost more.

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


CHEAPEST_FLEET = Exercise(
    cheapest_fleet,
    Maybe((str, int)),
    [Part("fleet", experiments.FLEETS, some_load_tests, points=2, experiments=experiments.CHEAPEST_FLEET)],
    [best_value, replicas_rounded_down],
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
