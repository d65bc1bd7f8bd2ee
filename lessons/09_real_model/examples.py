"""Chapter 9's worked examples and pictures for `fit_cost` and `serve`."""

import statistics
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from batchlib.table import in_full
from workbook.check import Step
from workbook.check.words import show

from ..pictures import Bar, Rows, beside
from .given import MODEL_MS, Batch, Caller, Fate, Record, goes_smoothly

Line = tuple[float, float]

# ---- fit_cost


def walk_line(line: Line, sizes: list[int], times_ms: list[float]) -> Iterator[Step]:
    fixed_ms, each_ms = line
    size, ms = statistics.mean(sizes), statistics.mean(times_ms)
    yield Step(
        f"The best line passes through the mean size, {in_full(size, 4)}, at the mean time, {in_full(ms, 4)} ms."
    )
    how = "Between the two timings it rises" if len(sizes) == 2 else "Its squared misses are least when it rises"
    yield Step(f"{how} by {in_full(each_ms, 4)} ms a sample.", "the time per sample", (1,))
    yield Step(
        f"Followed back from there to a size of 0, the line is at {in_full(fixed_ms, 4)} ms.", "the fixed time", (0,)
    )


def draw_line(yours: Line, right: Line, sizes: list[int], times_ms: list[float]) -> Any:
    def rows(fixed_ms: float, each_ms: float) -> Rows:
        return {
            f"size {size}": [Bar(0, fixed_ms, "padding"), Bar(fixed_ms, each_ms * size), Bar(ms, 0, "dot")]
            for size, ms in zip(sizes, times_ms, strict=True)
        }

    key = {"padding": "fixed time", "service": "time for the samples", "dot": "measured"}
    return beside(rows(*yours), rows(*right), "batch time (ms)", key)


# ---- serve


def batches_of(text: str, record: Record) -> list[Batch]:
    return [batch for batch in record.batches if isinstance(batch.texts, list) and text in batch.texts]


def walk_serve(fates: list[Fate], callers: list[Caller], max_batch: int, max_wait_ms: float) -> Iterator[Step]:
    record = fates[0].record
    for at, (_, text, *cancel_ms) in enumerate(callers):
        if cancel_ms:
            words = f"{text!r} cancels at {cancel_ms[0]:g} ms, which must trouble nobody else."
        elif text == "bad":
            words = "'bad' raises even by itself, so it gets the error."
        elif goes_smoothly(callers):
            (batch,) = batches_of(text, record)
            why = "is full" if len(batch.texts) == max_batch else "runs out of time"
            taken = f"{text!r} is taken at {record.taken_ms[at]:g} ms"
            words = f"{taken} and its batch {why} at {batch.start_ms:g}, so it gets {fates[at].words}."
        elif len(batches_of(text, record)) > 1:
            words = f"{text!r} is in a batch that raises, so it runs again by itself and gets {fates[at].words}."
        else:
            words = f"{text!r} is in a batch that succeeds, so it gets {fates[at].words}."
        yield Step(words, f"what {text!r} gets", (at,))


def examine_serve(served: Callable[..., list[Fate]], _: Any, fates: list[Fate], *case: Any) -> str | None:
    """The first thing that goes wrong in the record of what the answer did."""
    callers, right, record = case[0], served(*case), fates[0].record
    texts = [caller[1] for caller in callers]
    for batch in record.batches:
        if isinstance(batch.texts, str):
            return f"you give the model the string {batch.texts!r}, where it needs a list of texts"
        if not all(isinstance(text, str) for text in batch.texts):
            return f"you give the model a list of {type(batch.texts[0]).__name__}s, where it needs only the texts"
    at = next(at for at, fate in enumerate(fates) if fate != right[at])
    if fates[at].words == "no answer":
        return _why_no_answer(at, callers, record)
    if fates[at].words == "cancelled by serve":
        return f"you cancel the future of {texts[at]!r}, whose caller is still waiting"
    return _wrong_answer(texts[at], fates[at], callers) or _wrong_time(record, right[0].record, *case)


def _why_no_answer(at: int, callers: list[Caller], record: Record) -> str:
    text, batches = callers[at][1], batches_of(callers[at][1], record)
    if record.returned_ms is not None:
        return (
            f"your `serve` returns at {record.returned_ms:g} ms with {text!r} unanswered, and it should go on for ever"
        )
    if at not in record.taken_ms:
        return f"you never take {text!r} from the queue, so your loop is stuck waiting for something else"
    if not batches:
        return f"you take {text!r} from the queue at {record.taken_ms[at]:g} ms, but the model never runs on it"
    last = batches[-1]
    if last.texts == ["bad"]:
        return "the model raises on 'bad' by itself, but you never give its future the error"
    if "bad" in last.texts:
        return f"the model raises on {last.texts}, and you never run {text!r} again by itself"
    cause = (
        f"the model answers {last.texts} at {last.start_ms + MODEL_MS:g} ms, but you never set the future of {text!r}"
    )
    gone = [caller[1] for caller in callers if len(caller) > 2 and caller[1] in last.texts]
    return f"{cause}, whose batch holds the cancelled {gone[0]!r}" if gone else cause


def _wrong_answer(text: str, fate: Fate, callers: list[Caller]) -> str | None:
    got, batches = fate.got, batches_of(text, fate.record)
    if fate.words == "error":
        if "the model cannot" not in str(got):
            return f"{text!r} gets an error that comes from your own code: {show(got)}"
        if batches and "bad" in batches[-1].texts:
            return f"the model raises on {batches[-1].texts}, and {text!r} gets that error with no run by itself"
        return f"{text!r} gets the error of another request, although the model does not raise on it"
    if isinstance(got, Exception):
        return f"you give {text!r} the error as its result, where it needs `set_exception`"
    if isinstance(got, list):
        return f"{text!r} gets the model's whole list, {show(got)}, and not its own answer from that list"
    if text == "bad":
        return f"the model raises on 'bad', but its caller gets the result {show(got)} and not the error"
    if got == text.upper():
        return None
    if got in [caller[1].upper() for caller in callers]:
        when = " after a cancellation" if any(len(caller) > 2 for caller in callers) else ""
        return f"futures and answers are out of step{when}: {text!r} gets {got!r}, which is another caller's answer"
    return f"{text!r} gets {show(got)}, and not the model's answer to it"


def _wrong_time(yours: Record, right: Record, callers: list[Caller], max_batch: int, max_wait_ms: float) -> str | None:
    texts = [caller[1] for caller in callers]
    for mine, theirs in zip(yours.batches, right.batches, strict=False):
        if mine == theirs:
            continue
        start = f"you run {mine.texts} at {mine.start_ms:g} ms"
        if len(mine.texts) > max_batch:
            return f"{start}, which is more than `max_batch` allows"
        if not mine.texts:
            return f"{start}, so the model spends its time on an empty batch"
        if again := [text for text in mine.texts if batches_of(text, yours)[0] is not mine]:
            return f"{start}, although {again[0]!r} has been run already"
        if any(one.start_ms + MODEL_MS > other.start_ms for one, other in pairwise(yours.batches) if other is mine):
            return f"{start}, while the model is still busy: finish one batch before you gather the next"
        first = texts.index(theirs.texts[0])
        timer = f"the timer starts when {texts[first]!r} is taken, at {right.taken_ms[first]:g}"
        timer += f", and runs out at {right.taken_ms[first] + max_wait_ms:g}"
        if mine.start_ms < theirs.start_ms:
            return f"{start}, with room and time left: {timer}"
        if mine.start_ms > theirs.start_ms and len(theirs.texts) == max_batch:
            return f"{start}, but a full batch is there at {theirs.start_ms:g}, and should leave at once"
        if mine.start_ms > theirs.start_ms:
            return f"{start}, which is too late: {timer}"
        return f"{start}, when the batch should be {theirs.texts}"
    for at, text in enumerate(texts):
        if at in yours.done_ms and yours.done_ms[at] > right.done_ms[at]:
            return (
                f"the model answers {text!r} at {right.done_ms[at]:g} ms, but you pass that on at {yours.done_ms[at]:g}"
            )
    return None


def draw_serve(yours: list[Fate], right: list[Fate], callers: list[Caller], *_: Any) -> Any:
    def rows(fates: list[Fate]) -> Rows:
        drawn = {}
        for (arrival_ms, text, *_), fate in zip(callers, fates, strict=True):
            batches = batches_of(text, fate.record)[:6]
            bars = [Bar(arrival_ms, 0, "dot")]
            if batches:
                bars.append(Bar(arrival_ms, batches[0].start_ms - arrival_ms, "fill wait"))
            for batch in batches:
                look = "recompute" if "bad" in batch.texts else "service"
                got = fate.words.partition(" at ")[0] if batch is batches[-1] else ""
                bars.append(Bar(batch.start_ms, MODEL_MS, look, got))
            drawn[text] = bars
        return drawn

    if len({caller[1] for caller in callers}) < len(callers):  # The model's record cannot tell equal texts apart.
        return None
    marked = [caller[1] for caller, mine, theirs in zip(callers, yours, right, strict=True) if mine != theirs]
    key = {"dot": "arrival", "fill wait": "waiting", "service": "in the model", "recompute": "in a batch that raises"}
    return beside(rows(yours), rows(right), "time (ms)", key, marked=marked)
