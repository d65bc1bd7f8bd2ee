"""Worked examples and pictures for chapter 12's exercises."""

import math
from collections.abc import Iterator
from itertools import pairwise

from batchlib.helpers.numeric import several
from workbook.check import Step

from ..pictures import Bar, Rows, compared

Bracket = tuple[float, float] | None
Chunks = list[tuple[float, int]]
Times = tuple[float, float | None]
Scrape = dict[str, float]
Tests = list[tuple[str, float, float, float]]
Prices = dict[str, float]
Fleet = tuple[str, int] | None

# ---- bracket


def minus(after: list[int], before: list[int]) -> list[int]:
    return [late - early for early, late in zip(before, after, strict=True)]


def walk_bracket(
    right: Bracket, bounds: list[float], before: list[int], after: list[int], percent: int
) -> Iterator[Step]:
    window = minus(after, before)
    yield Step(f"Bucket by bucket, the counts rose by {window}, so the window has {several(window[-1], 'request')}.")
    if right is None:
        yield Step("With no requests there is no percentile, so the answer is None.", "the empty window")
        return
    rank, (low, high) = math.ceil(percent * window[-1] / 100), right
    yield Step(f"Of those, p{percent} is the one of rank {rank}.")
    reached = window[bounds.index(high)]
    yield Step(
        f"The first count to reach {rank} is {reached}, at {high:g} ms, which is the high bound.",
        "the high bound",
        at=(1,),
    )
    before_it = f"The bound before that is {low:g} ms" if low else "That is the first bucket, so its low bound is 0"
    yield Step(f"{before_it}.", "the low bound", at=(0,))


@compared("time (ms)", {"padding": "requests in each bucket", "service": "bracket"})
def draw_bracket(bracket: Bracket, bounds: list[float], before: list[int], after: list[int], _: int) -> Rows:
    edges, window = pairwise([0, *bounds]), minus(after, before)
    counts = minus(window, [0, *window[:-1]])
    buckets = [Bar(low, high - low, "padding", str(count)) for (low, high), count in zip(edges, counts, strict=True)]
    return {"the window": buckets, "the bracket": [Bar(bracket[0], bracket[1] - bracket[0])] if bracket else []}


# ---- stream_times


def tokens_in(chunks: Chunks) -> int:
    return sum(tokens for _, tokens in chunks)


def with_tokens(chunks: Chunks) -> list[float]:
    """The times of the chunks that are not empty."""
    return [time_ms for time_ms, tokens in chunks if tokens]


def walk_stream(right: Times, sent_ms: float, chunks: Chunks) -> Iterator[Step]:
    (ttft_ms, tpot_ms), times_ms, tokens = right, with_tokens(chunks), tokens_in(chunks)
    first = f"The first token comes at {times_ms[0]:g} ms"
    yield Step(f"{first}, so the TTFT is {times_ms[0]:g} − {sent_ms:g} = {ttft_ms:g} ms.", "the TTFT", at=(0,))
    if tpot_ms is None:
        yield Step("It is the only token, so the TPOT is None.", "the TPOT", at=(1,))
        return
    yield Step(f"There are {tokens} tokens in all, and the last comes at {times_ms[-1]:g} ms.")
    yield Step(
        f"The TPOT is ({times_ms[-1]:g} − {times_ms[0]:g}) ÷ {tokens - 1} = {tpot_ms:.4g} ms.", "the TPOT", at=(1,)
    )


@compared("time (ms)", {"dot": "a chunk", "prefill": "to the first token", "service": "to each next token"})
def draw_stream(times: Times, sent_ms: float, chunks: Chunks) -> Rows:
    """Each TPOT is drawn once for each token after the first, so the right ones end at the last token."""
    ttft_ms, tpot_ms = times
    first_ms, gaps = sent_ms + ttft_ms, range(tokens_in(chunks) - 1)
    return {
        "with tokens": [Bar(time_ms, 0, "dot") for time_ms in with_tokens(chunks)],
        "TTFT": [Bar(sent_ms, ttft_ms, "prefill", f"{ttft_ms:.4g}")],
        "TPOT": [Bar(first_ms + gap * tpot_ms, tpot_ms, text=f"{tpot_ms:.4g}") for gap in gaps] if tpot_ms else [],
    }


# ---- points_to


def rises(before: Scrape, after: Scrape) -> Scrape:
    return {key: after[key] - before[key] for key in after if key != "cache_use"}


def walk_diagnosis(right: str, before: Scrape, after: Scrape) -> Iterator[Step]:
    rise, queueing = rises(before, after), right in ("cache", "slots")
    verdict = "more than half, so requests are queueing" if queueing else "not more than half, so they are not queueing"
    yield Step(
        f"In the window, requests queued for {rise['queue_ms']:,g} of {rise['ttft_ms']:,g} ms. That is {verdict}."
    )
    if queueing:
        signs = f"It had {several(int(rise['preemptions']), 'preemption')}, and ended with the cache at {after['cache_use']:g}"
    else:
        share = "more" if right == "prefill" else "fewer"
        slow = rise["gaps"] - rise["quick_gaps"]
        signs = f"Of its {rise['gaps']:,g} gaps, {slow:,g} took over 200 ms, which is {share} than 1 in 100"
    yield Step(f"{signs}. So the answer is {right!r}.", "the word")


# ---- cheapest_fleet


def passing(tests: Tests, ttft_ms: float, tpot_ms: float) -> Tests:
    return [test for test in tests if test[2] <= ttft_ms and test[3] <= tpot_ms]


def walk_fleets(right: Fleet, tests: Tests, prices: Prices, rate_per_s: float, *targets: float) -> Iterator[Step]:
    for gpu, tested_per_s, *times_ms in tests:
        name = f"The test of {gpu!r} at {tested_per_s:g} req/s"
        missed = [what for what, got, most in zip(("TTFT", "TPOT"), times_ms, targets, strict=True) if got > most]
        if missed:
            yield Step(f"{name} misses on {' and '.join(missed)}.")
            continue
        replicas = math.ceil(rate_per_s / tested_per_s)
        needs = f"For {rate_per_s:g} req/s that takes {several(replicas, 'replica')}"
        yield Step(f"{name} passes. {needs}, at {prices[gpu] * replicas:g} an hour.")
    if right is None:
        yield Step("No test passes, so the answer is None.", "whether there is a fleet")
        return
    yield Step(f"The cheapest fleet is on {right[0]!r}.", "the GPU", at=(0,))
    yield Step(f"The cheapest fleet has {several(right[1], 'replica')}.", "the number of replicas", at=(1,))
