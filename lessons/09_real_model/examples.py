"""Chapter 9's worked examples and pictures, and the causes that show in what an answer did."""

import statistics
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise, product
from typing import Any

from workbook.check import Step
from workbook.check.outcome import fits, same
from workbook.check.words import show

from ..pictures import Bar, Rows, beside, compared
from .given import EARLIER_WORK_MS, MODEL_MS, Batch, Call, Caller, Fate, Record, Timed, with_callers
from .mistakes import worked

MOST_CALLS_SHOWN = 8

# ---- fit_cost


def walk_line(line: tuple[float, float], sizes: list[int], times_ms: list[float]) -> Iterator[Step]:
    fixed_ms, slope_ms = (round(ms, 4) + 0 for ms in line)  # Adding 0 turns -0.0 into 0.0.
    size, ms = statistics.mean(sizes), statistics.mean(times_ms)
    yield Step(f"The best line passes through the mean size, {size:.4g}, at the mean time, {ms:.4g} ms.")
    yield Step(f"It fits best when it rises by {slope_ms:.4g} ms a sample.", "the time per sample", at=(1,))
    yield Step(f"Followed back to a size of 0, it is at {fixed_ms:.4g} ms.", "the fixed time", at=(0,))


@compared("batch time (ms)", {"padding": "fixed time", "service": "time for the samples", "dot": "measured"})
def draw_line(line: tuple[float, float], sizes: list[int], times_ms: list[float]) -> Rows:
    fixed_ms, slope_ms = line
    drawn = {f"size {size}": [Bar(0, fixed_ms, "padding"), Bar(fixed_ms, slope_ms * size)] for size in sizes}
    for size, time_ms in zip(sizes, times_ms, strict=True):
        drawn[f"size {size}"].append(Bar(time_ms, 0, "dot"))
    return drawn


# ---- time_once and time_sizes


def named(name: str, calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.name == name]


def took_ms(calls: list[Call], size: int) -> list[float]:
    return [call.work_ms for call in named("run", calls) if call.size == size]


def _joined(*causes: str) -> str:
    return "; and ".join(filter(None, causes))


def retell_once(timed: Timed) -> str:
    result, calls = timed
    lines = [f"returned {show(result)}, on a device that began with {EARLIER_WORK_MS} ms of earlier work queued"]
    for call in calls[:MOST_CALLS_SHOWN]:
        state = f"still has {call.queued_ms:g} ms of work" if call.queued_ms else "is idle"
        effect = {
            "run": f"queues {call.work_ms:g} ms of work",
            "synchronize": f"waits {call.queued_ms:g} ms",
            "clock": f"is read while the device {state}",
        }
        typed = f"{call.name}({call.size or ''})"
        lines.append(f"  at {call.at_ms:5g} ms  {typed:14} {effect[call.name]}")
    if len(calls) > MOST_CALLS_SHOWN:
        lines.append("  ...")
    return "\n".join(lines)


def examine_once(_: Any, timed: Timed, size: int) -> str:
    result, calls = timed
    runs, readings = named("run", calls), named("clock", calls)
    if not runs:
        return "you never call `run`, so the device has no batch to time"
    if len(runs) > 1:
        return f"you call `run` {len(runs)} times, and the statement asks for exactly one call"
    if runs[0].size != size:
        return f"you run a batch of {runs[0].size}, where `size` is {size}"
    if len(readings) != 2:
        return _misplaced_clock(calls)
    apart_ms = readings[1].at_ms - readings[0].at_ms
    misplaced = "" if same(apart_ms, runs[0].work_ms) else _misplaced_clock(calls)
    if same(result, apart_ms):
        return misplaced
    return _joined(
        misplaced,
        f"your readings of the clock are {apart_ms:g} ms apart, but you return {show(result)}: "
        "take the earlier from the later, multiply those seconds by 1,000, and do not round",
    )


def _misplaced_clock(calls: list[Call]) -> str:
    """Why a timing is not that of one batch on an idle device, or "" if the calls do not show it."""
    readings = [at for at, call in enumerate(calls) if call.name == "clock"]
    if not readings:
        return "you never call `clock`, which is the only clock that moves with this device"
    if len(readings) == 1:
        return "you read the clock only once, and a duration is the difference of two readings"
    if not named("synchronize", calls):
        return "you never call `synchronize`, so you time only the queueing, which takes no time"
    if not named("run", calls[readings[0] : readings[-1]]):
        return "no call of `run` comes between two readings of the clock"
    if len(readings) % 2:  # One reading may end a timing and start the next, so the pairs are unknown.
        return ""
    for start, stop in zip(readings[::2], readings[1::2], strict=True):
        runs = len(named("run", calls[start:stop]))
        if runs == 0:
            break
        if runs > 1:
            return f"one timing of yours covers {runs} calls of `run`, and each call needs its own"
        if calls[stop].queued_ms:
            return "you stop the clock before the device has finished your batch"
        if calls[start].queued_ms:
            return "you start the clock before the device has finished its earlier work"
    return ""


def draw_once(yours: Timed, right: Timed, _: int) -> Any:
    def rows(calls: list[Call]) -> Rows:
        runs = [Bar(call.at_ms + call.queued_ms, call.work_ms) for call in named("run", calls)[:MOST_CALLS_SHOWN]]
        readings = [call.at_ms for call in named("clock", calls)[:MOST_CALLS_SHOWN]]
        clock = [Bar(at_ms, 0, "dot") for at_ms in readings]
        clock += [Bar(start, end - start, "fill wait", f"{end - start:g} ms") for start, end in pairwise(readings)]
        return {"device": [Bar(0, EARLIER_WORK_MS, "padding", "earlier work"), *runs], "clock": clock}

    if rows(yours[1]) == rows(right[1]):  # The calls are right, so the fault is in the arithmetic.
        return None
    key = {"service": "your batch", "dot": "a reading of the clock", "fill wait": "between the readings"}
    return beside(rows(yours[1]), rows(right[1]), "time (ms)", key)


def retell_sweep(timed: Timed) -> str:
    result, calls = timed
    lines = [f"returned {show(result)}"]
    for size in list(dict.fromkeys(call.size for call in named("run", calls)))[:4]:
        took = took_ms(calls, size)
        more = ", ..." if len(took) > MOST_CALLS_SHOWN else ""
        lines.append(f"  your calls of run({size}) took {', '.join(map(show, took[:MOST_CALLS_SHOWN]))}{more} ms")
    return "\n".join(lines)


STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "": statistics.median,
    "you take the mean of the timings, not their median": statistics.mean,
    "you take the fastest timing, not the median": min,
    "of an even number of timings you take the upper middle one, not the mean of the middle two": statistics.median_high,
    "of an even number of timings you take the lower middle one, not the mean of the middle two": statistics.median_low,
    "you take the middle timing without sorting them": lambda timings: timings[len(timings) // 2],
    "only the last timing of each size counts in your result": lambda timings: timings[-1],
}
MS_PER_UNIT = {"": 1, "your result is in seconds, not milliseconds": 1000}


def examine_sweep(ask: Callable[..., Timed | None], timed: Timed, sizes: list[int], repeats: int) -> str:
    result, calls = timed
    if not fits(result, [float]) or len(result) != len(sizes):
        return f"you return {show(result)}, where a list with one number for each size is wanted"
    too_few, fitting = "", []
    # Some faults give equal results on one input, so an odd and an even `repeats` are tried too.
    for case in [(sizes, repeats), ([5, 3, 7], 6), ([4, 2, 9], 5)]:
        answer = ask(*case)
        if answer and fits(answer[0], [float]):
            too_few = too_few or _too_few_calls(answer[1], *case)
            fitting.append(list(_explanations(answer, *case)))
    for faults in fitting[0]:
        if all(faults in others for others in fitting):
            selection, statistic, unit = faults
            return _joined(too_few or selection, statistic, unit)
    return _joined(too_few, _misplaced_clock(calls))


def _too_few_calls(calls: list[Call], sizes: list[int], repeats: int) -> str:
    count = min(len(took_ms(calls, size)) for size in sizes)
    if count > repeats:
        return ""
    return f"with `repeats` at {repeats}, a size needs {repeats + 1} calls with its warm-up, and you make only {count}"


def _explanations(timed: Timed, sizes: list[int], repeats: int) -> Iterator[tuple[str, str, str]]:
    """Each choice of timings, statistic and unit that gives the answer's result. A right choice is ""."""
    result, calls = timed
    took = [took_ms(calls, size) for size in sizes]
    last = [timings[-repeats:] for timings in took]
    selections = {
        "": last,
        "you keep more than `repeats` timings of each size": [timings[1:] for timings in took],
        "each size's slow first call is among your timings": took,
        "each size's timings still include those of the sizes before it": list(accumulate(last)),
        "your results are in ascending order of size, not in the order of `sizes`": [
            took_ms(calls, size)[-repeats:] for size in sorted(sizes)
        ],
    }
    # The median goes first, so that a wrong statistic is blamed only if no choice of timings fits.
    for statistic, selection, unit in product(STATISTICS, selections, MS_PER_UNIT):
        expected = [STATISTICS[statistic](timings) for timings in selections[selection] if timings]
        if same(expected, [value * MS_PER_UNIT[unit] for value in result]):
            yield selection, statistic, unit


# ---- serve


def batches_of(text: str, record: Record) -> list[Batch]:
    return [batch for batch in record.batches if isinstance(batch.texts, list) and text in batch.texts]


def examine_serve(_: Any, fates: list[Fate], callers: list[Caller], max_batch: int, max_wait_ms: float) -> str | None:
    """The first thing that goes wrong in the record of what the answer did."""
    record = fates[0].record
    for batch in record.batches:
        if isinstance(batch.texts, str):
            return f"you give the model the string {batch.texts!r}, where it needs a list of texts"
        if not all(isinstance(text, str) for text in batch.texts):
            return f"you give the model a list of {type(batch.texts[0]).__name__}s, where it needs only the texts"
    right = with_callers(worked["serve"], callers, max_batch, max_wait_ms)
    at = next(at for at, fate in enumerate(fates) if fate != right[at])
    text = callers[at][1]
    if fates[at].words == "no answer":
        return _why_no_answer(text, callers, record)
    if text == "bad" or fates[at].got != text.upper():
        return _wrong_answer(text, fates[at])
    return _wrong_time(record, right[0].record, max_batch)


def _why_no_answer(text: str, callers: list[Caller], record: Record) -> str:
    batches = batches_of(text, record)
    if record.returned_ms is not None:
        return f"your `serve` returns at {record.returned_ms:g} ms, and it should go on for ever"
    if not batches:
        return f"the model never runs on {text!r}, so your loop drops it, is stuck waiting, or lacks an `await`"
    texts = batches[-1].texts
    if texts == ["bad"]:
        return "the model raises on 'bad' by itself, but you never give its future the error"
    if "bad" in texts:
        return f"the model raises on {texts}, and you never run {text!r} again by itself"
    cause = f"the model answers {texts}, but you never set the future of {text!r}"
    gone = [other for _, other, *cancel_ms in callers if cancel_ms and other in texts]
    return f"{cause}, whose batch holds the cancelled {gone[0]!r}" if gone else cause


def _wrong_answer(text: str, fate: Fate) -> str:
    if fate.words == "cancelled by serve":
        return f"you cancel the future of {text!r}, whose caller is still waiting"
    if fate.words == "error":
        return f"{text!r} gets the error {show(fate.got)}, although the model answers it when it is run by itself"
    if isinstance(fate.got, Exception):
        return f"you give {text!r} the error as its result, where it needs `set_exception`"
    if text == "bad":
        return f"the model raises on 'bad', but its caller gets the result {show(fate.got)} and not the error"
    return f"{text!r} gets {show(fate.got)}, and not its own answer from the model's list"


def _wrong_time(yours: Record, right: Record, max_batch: int) -> str | None:
    free_ms = 0.0
    for batch, expected in zip(yours.batches, right.batches, strict=False):
        runs, due = f"you run {batch.texts} at {batch.start_ms:g} ms", f"{expected.start_ms:g} ms"
        if len(batch.texts) > max_batch:
            return f"{runs}, which is more than `max_batch` allows"
        if batch.start_ms < free_ms:
            return f"{runs}, while the model is still busy: finish one batch before you gather the next"
        if batch.start_ms < expected.start_ms:
            return f"{runs}, with room and time left: the batch should gather until {due}"
        if batch.start_ms > expected.start_ms and len(expected.texts) == max_batch:
            return f"{runs}, but a full batch is there at {due}, and should leave at once"
        if batch.start_ms > expected.start_ms:
            return f"{runs}, which is too late: the timer starts as its first request is taken, and ends at {due}"
        if batch != expected:
            return f"{runs}, when the batch should be {expected.texts}"
        free_ms = round(batch.start_ms + MODEL_MS, 2)
    return None


def draw_serve(yours: list[Fate], right: list[Fate], callers: list[Caller], *_: Any) -> Any:
    def rows(fates: list[Fate]) -> Rows:
        drawn = {}
        for (arrival_ms, text, *_), fate in zip(callers, fates, strict=True):
            drawn[text] = [Bar(arrival_ms, 0, "dot")]
            for batch in batches_of(text, fate.record)[:MOST_CALLS_SHOWN]:
                drawn[text].append(Bar(batch.start_ms, MODEL_MS, "recompute" if "bad" in batch.texts else "service"))
        return drawn

    texts = [caller[1] for caller in callers]
    if len(set(texts)) < len(texts):  # The model's record cannot tell equal texts apart.
        return None
    marked = [text for text, mine, theirs in zip(texts, yours, right, strict=True) if mine != theirs]
    key = {"dot": "arrival", "service": "in the model", "recompute": "in a batch that raises"}
    return beside(rows(yours), rows(right), "time (ms)", key, marked=marked)
