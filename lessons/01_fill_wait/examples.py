"""Chapter 1's worked examples and pictures."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from batchlib.table import in_full
from workbook.check import Step

from ..pictures import Bar, Rows, beside, letter


def walk_mean_fill_wait(mean_ms: float, batch_size: int, rate_per_s: float) -> Iterator[Step]:
    gap_ms = 1000 / rate_per_s
    yield Step(f"At {rate_per_s:g} req/s the arrivals are {in_full(gap_ms, 4)} ms apart.")
    yield Step("In a batch of 1 nobody would wait at all.", "a batch of 1", on=(1, rate_per_s))
    if batch_size > 1:
        words = f"In a batch of 2 the waits would be {in_full(gap_ms, 4)} and 0 ms, with a mean of {in_full(gap_ms / 2, 4)}."
        yield Step(words, "a batch of 2", on=(2, rate_per_s))
    if batch_size > 2:
        longest, mean = in_full(2 * mean_ms, 4), in_full(mean_ms, 4)
        words = f"In a batch of {batch_size} they fall evenly from {longest} ms to 0, with a mean of {mean}."
        yield Step(words, "the mean")


def walk_k(k: float, single_ms: float, batch_size: int, batch_ms: float) -> Iterator[Step]:
    yield Step(f"The batch took {batch_ms - single_ms:g} ms longer than a single request.")
    yield Step(f"Its requests after the first, {batch_size - 1} in all, each added {in_full(k * single_ms, 4)} ms.")
    yield Step(f"As a share of {single_ms:g} ms, that is {in_full(k, 4)}.", "k")


def walk_stable(answer: int | None, single_ms: float, k: float, rate_per_s: float, max_batch: int) -> Iterator[Step]:
    for size in range(1, (answer or max_batch) + 1):
        batch_ms = single_ms * (1 + (size - 1) * k)
        verdict = (
            f"more than {rate_per_s:g}, so the answer is {size}" if size == answer else f"no more than {rate_per_s:g}"
        )
        capacity = in_full(1000 * size / batch_ms, 4)
        words = f"A batch of {size} takes {in_full(batch_ms, 4)} ms and serves {capacity} req/s, which is {verdict}."
        yield Step(words, f"a batch of {size}", partial(_chosen, size))
    if answer is None:
        yield Step(f"No size up to {max_batch} keeps up, so the answer is None.", "the end of the search", _itself)


def _chosen(size: int, answer: int | None) -> str:
    return f"{answer} as the answer" if answer == size else "passed over that size"


def _itself(answer: Any) -> Any:
    return answer


def walk_dispatch(dispatch_ms: float, arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> Iterator[Step]:
    deadline_ms = arrivals_ms[0] + max_wait_ms
    yield Step(f"A arrives at {arrivals_ms[0]:g}, so the deadline is {deadline_ms:g}.")
    if len(arrivals_ms) < max_batch:
        words = (
            f"With only {len(arrivals_ms)} of {max_batch} there the batch never fills, and leaves at {deadline_ms:g}."
        )
        yield Step(words, "a batch that never fills", _itself)
        return
    full = f"{letter(max_batch - 1)} fills the batch at {arrivals_ms[max_batch - 1]:g}"
    if arrivals_ms[max_batch - 1] <= deadline_ms:
        yield Step(f"{full}, by the deadline, so it leaves then.", "the moment that the batch is full", _itself)
    else:
        yield Step(f"{full}, which is too late, so it leaves at {dispatch_ms:g}.", "the deadline", _itself)


def draw_dispatch(yours_ms: float, right_ms: float, arrivals_ms: list[float], max_batch: int, _: float) -> Any:
    def rows(dispatch_ms: float) -> Rows:
        waits = {}
        for request, arrival in enumerate(arrivals_ms):
            waits[letter(request)] = [Bar(arrival, 0, "dot")]
            if request == 0 or (request < max_batch and arrival <= dispatch_ms):
                waits[letter(request)].append(
                    Bar(arrival, dispatch_ms - arrival, "fill wait", f"until {dispatch_ms:g}")
                )
        return waits

    return beside(rows(yours_ms), rows(right_ms), "time (ms)", {"dot": "arrival", "fill wait": "fill wait"})
