"""Judging and explaining an answer that times the pretend device, from the calls that it made."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, combinations, product
from typing import Any

from workbook.check.outcome import fits, same
from workbook.check.words import show

from ..pictures import Bar, Rows, beside
from .given import CLOCK_STARTS_S, EARLIER_WORK_MS, Call, device_ms

Timed = tuple[Any, list[Call]]  # An answer's result, and the calls that it made.
MOST_CALLS_SHOWN = 8
UNITS = {
    1000.0: "",
    1.0: "your result is in seconds, not milliseconds",
    0.001: "you divide the clock's seconds by 1,000, where milliseconds need a multiplication",
    100.0: "you multiply the clock's seconds by 100, and a second has 1,000 ms",
    1e6: "your result is in microseconds, not milliseconds",
}


def named(name: str, calls: Sequence[Call]) -> list[Call]:
    return [call for call in calls if call.name == name]


def took_ms(calls: list[Call], size: int) -> list[float]:
    return [call.work_ms for call in named("run", calls) if call.size == size]


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def joined(causes: list[str]) -> str | None:
    return "; and ".join(list(filter(None, causes))[:2]) or None


# ---- time_once


def objection_to_once(timed: Timed, size: int) -> str | None:
    result, calls = timed
    if [call.size for call in named("run", calls)] != [size]:
        return f"It should call run({size}) exactly once, and return the {device_ms(size):g} ms that this takes."
    if not same(result, device_ms(size)):
        return f"The device spends {device_ms(size):g} ms on that batch, so that is the result."
    return None


def retell_once(timed: Timed) -> str:
    result, calls = timed
    lines = [f"returned {show(result)}, on a device that began with {EARLIER_WORK_MS} ms of earlier work queued"]
    lines += [f"  at {call.at_ms:5g} ms  {_told(call)}" for call in calls[:MOST_CALLS_SHOWN]]
    if len(calls) > MOST_CALLS_SHOWN:
        lines.append(f"  and {len(calls) - MOST_CALLS_SHOWN} more calls")
    return "\n".join(lines)


def _told(call: Call) -> str:
    if call.name == "run":
        return f"{f'run({call.size})':14} queues {call.work_ms:g} ms of work"
    if call.name == "synchronize":
        return f"synchronize()  waits {call.queued_ms:g} ms"
    state = f"still has {call.queued_ms:g} ms of work" if call.queued_ms else "is idle"
    return f"clock()        reads {CLOCK_STARTS_S + call.at_ms / 1000:.8g} s, and the device {state}"


def likeness_of_once(timed: Timed, _: int) -> Any:
    """The result, and the state of the device at each call. Many orders of calls give the same result."""
    result, calls = timed
    return result, [
        (call.name, call.name == "clock" and call.queued_ms > 0) for call in calls if call.name != "synchronize"
    ]


def examine_once(_: Any, timed: Timed, size: int) -> str | None:
    result, calls = timed
    runs, readings = named("run", calls), [at for at, call in enumerate(calls) if call.name == "clock"]
    if not runs:
        return "you never call `run`, so the device has no batch to time"
    causes = []
    if len(runs) > 1:
        causes.append(f"you call `run` {times(len(runs))}, and the statement asks for exactly one call")
    elif runs[0].size != size:
        causes.append(f"you run a batch of {runs[0].size}, where `size` is {size}")
    if not readings:
        causes.append("you never call `clock`, which is the only clock that moves with this device")
    elif len(readings) == 1:
        causes.append("you read the clock only once, and a duration is the difference of two readings")
    elif not fits(result, float):
        causes.append(f"you return {show(result)}, where one number is wanted")
    else:
        start, stop, arithmetic = _readings_used(result, calls, readings[:MOST_CALLS_SHOWN])
        causes += [*_faults_of_order(calls, start, stop), arithmetic]
    return joined(causes)


def _readings_used(result: float, calls: list[Call], readings: list[int]) -> tuple[int, int, str]:
    """The two readings that the result comes from, and what is wrong with the way in which it does."""
    pairs = sorted(combinations(readings, 2), key=lambda pair: pair[0] - pair[1])
    for (start, stop), (factor, fault) in product(pairs, UNITS.items()):
        elapsed = (calls[stop].at_ms - calls[start].at_ms) / 1000 * factor
        if math.isclose(result, elapsed, rel_tol=1e-6):
            return start, stop, fault
        if math.isclose(result, -elapsed, rel_tol=1e-6):
            return start, stop, "you subtract the later reading from the earlier one"
    start, stop = pairs[0]
    apart_ms = calls[stop].at_ms - calls[start].at_ms
    found = f"your readings of the clock are {apart_ms:g} ms apart, but your arithmetic makes that {show(result)}"
    return start, stop, f"{found}: it should be 1,000 times their whole difference, and not rounded"


def _faults_of_order(calls: list[Call], start: int, stop: int) -> Iterator[str]:
    if not named("synchronize", calls):
        yield "you never call `synchronize`, so you time only the queueing, which takes no time"
        return
    if not named("run", calls[:stop]):
        yield "you call `run` only after you have stopped the clock"
    elif not named("run", calls[start:stop]) and not calls[start].queued_ms:
        yield "you start the clock only after the device has finished your batch"
    elif calls[stop].queued_ms:
        yield "you stop the clock before the device has finished your batch"
    if not named("synchronize", calls[:start]):
        yield "you start the clock before the device has finished its earlier work"


def draw_once(yours: Timed, right: Timed, _: int) -> Any:
    def rows(calls: list[Call]) -> Rows:
        device = [Bar(0, EARLIER_WORK_MS, "padding", "earlier work")]
        device += [Bar(call.at_ms + call.queued_ms, call.work_ms) for call in named("run", calls)[:MOST_CALLS_SHOWN]]
        readings = [call.at_ms for call in named("clock", calls)[:MOST_CALLS_SHOWN]]
        clock = [Bar(at_ms, 0, "dot") for at_ms in readings]
        if readings:
            span_ms = readings[-1] - readings[0]
            clock.append(Bar(readings[0], span_ms, "fill wait", f"{span_ms:g} ms"))
        return {"device": device, "clock": clock}

    if rows(yours[1]) == rows(right[1]):  # The calls are right, so the fault is in the arithmetic.
        return None
    key = {"service": "your batch", "dot": "a reading of the clock", "fill wait": "between the readings"}
    return beside(rows(yours[1]), rows(right[1]), "time (ms)", key)


# ---- time_sizes

MOST_WARM_UPS_BETWEEN = 3
PROBES = [([5, 2, 9], 5), ([7, 3], 4), ([6, 1], 6), ([4], 3), ([8], 2)]
STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "": statistics.median,
    "you take the mean of the timings, not their median": statistics.mean,
    "you take the fastest timing, not the median": min,
    "you take the slowest timing, not the median": max,
    "you add the timings up, and do not take their median": sum,
    "of an even number of timings you take the upper middle one, not the mean of the middle two": statistics.median_high,
    "of an even number of timings you take the lower middle one, not the mean of the middle two": statistics.median_low,
    "you take the middle timing without sorting them": lambda timings: timings[len(timings) // 2],
    "only the last timing of each size counts in your result": lambda timings: timings[-1],
    "only the first timing of each size counts in your result": lambda timings: timings[0],
    "you round the median to a whole number": lambda timings: round(statistics.median(timings)),
    "you round the median": lambda timings: round(statistics.median(timings), 1),
}
# Which timings go into the result at a place, given every call's time for each size.
SELECTIONS: dict[str, Callable[[list[list[float]], int, int], list[float]]] = {
    "": lambda took, at, repeats: took[at][1:][-repeats:],
    "each size's slow first call is among your timings": lambda took, at, repeats: took[at],
    "you keep more than `repeats` timings of each size": lambda took, at, repeats: took[at][1:],
    "you keep one timing fewer than `repeats`": lambda took, at, repeats: took[at][-repeats:][1:],
    "each size's timings still include those of the sizes before it": lambda took, at, repeats: [
        ms for each in took[: at + 1] for ms in each[-repeats:]
    ],
    "you start the clock once for each size, so each timing includes those before it": lambda took, at, repeats: list(
        accumulate(took[at][-repeats:])
    ),
    "the timings of all the sizes are mixed together": lambda took, at, repeats: [
        ms for each in took for ms in each[-repeats:]
    ],
    "every result comes from the last size's timings": lambda took, at, repeats: took[-1][-repeats:],
}


def medians(took: list[float], repeats: int) -> list[float]:
    """The right results for a size whose calls took this long. There may be warm-ups between the timed calls too."""
    samples = (took[:0:-step][:repeats] for step in range(1, MOST_WARM_UPS_BETWEEN + 2))
    return [statistics.median(sample) for sample in samples if len(sample) == repeats]


def objection_to_sweep(timed: Timed, sizes: list[int], repeats: int) -> str | None:
    result, calls = timed
    if not fits(result, [float]) or len(result) != len(sizes):
        return "It should return a list with one number for each size."
    for size, ms in zip(sizes, result, strict=True):
        right = medians(took_ms(calls, size), repeats)
        if not right:
            return f"Size {size} needs at least {repeats + 1} calls: a warm-up, and then {repeats} to time."
        if not any(same(ms, each) for each in right):
            return f"For size {size}, the median of the last {repeats} is {show(right[0])} ms."
    return None


def retell_sweep(timed: Timed) -> str:
    result, calls = timed
    lines = [f"returned {show(result)}"]
    for size in list(dict.fromkeys(call.size for call in named("run", calls)))[:4]:
        took = took_ms(calls, size)
        more = ", ..." if len(took) > MOST_CALLS_SHOWN else ""
        lines.append(f"  your calls of run({size}) took {', '.join(map(show, took[:MOST_CALLS_SHOWN]))}{more} ms")
    return "\n".join(lines)


def likeness_of_sweep(timed: Timed, sizes: list[int], _: int) -> Any:
    result, calls = timed
    return result, [len(took_ms(calls, size)) for size in sizes], bool(named("synchronize", calls))


def examine_sweep(ask: Callable[..., Timed | None], timed: Timed, sizes: list[int], repeats: int) -> str | None:
    result, calls = timed
    if not fits(result, [float]):
        kind = "a dict" if isinstance(result, dict) else show(result)
        return f"you return {kind}, where a list with one number for each size is wanted"
    if missing := [size for size in sizes if not took_ms(calls, size)]:
        return f"you never run a batch of size {missing[0]}"
    if len(result) != len(sizes):
        return f"your list has a length of {len(result)}, and `sizes` has a length of {len(sizes)}"
    if not named("clock", calls):
        return "you never call `clock`, which is the only clock that moves with this device"
    sweeps = [(timed, sizes, repeats), *((answer, *probe) for probe in PROBES if (answer := ask(*probe)))]
    count = _too_few_calls(sweeps)
    if (causes := _recipe(sweeps, miscounted=bool(count))) is not None:
        return joined([count, *causes])
    return joined([count, _fault_of_timing(calls)])


Sweep = tuple[Timed, list[int], int]


def _too_few_calls(sweeps: list[Sweep]) -> str:
    counts = [(len(took_ms(calls, size)), repeats) for (_, calls), sizes, repeats in sweeps for size in sizes]
    short = [(count, repeats) for count, repeats in counts if count <= repeats]
    if not short:
        return ""
    count, repeats = short[0]
    if len({count for count, _ in counts}) == 1:
        return f"you run each size {times(count)}, whatever `repeats` is"
    return (
        f"with `repeats` at {repeats} you run a size only {times(count)}, too few for a warm-up and {repeats} timings"
    )


def _recipe(sweeps: list[Sweep], miscounted: bool) -> list[str] | None:
    """What is wrong with the simplest way of getting all the answer's results from the device's true times.

    Where the number of calls is wrong already, so is the choice of timings, and that is not said again.
    """

    def gives(sweep: Sweep, selection: str, statistic: str, factor: float, order: str) -> bool:
        (result, calls), sizes, repeats = sweep
        took = [took_ms(calls, size) for size in (sorted(sizes) if order else sizes)]
        samples = [SELECTIONS[selection](took, at, repeats) for at in range(len(sizes))]
        if not all(samples):
            return False
        return same([STATISTICS[statistic](each) for each in samples], [ms * 1000 / factor for ms in result])

    usable = [sweep for sweep in sweeps if fits(sweep[0][0], [float])]
    orders = ("", "your results are in ascending order of size, not in the order of `sizes`")
    fitting = [
        list(filter(None, ["" if miscounted else selection, statistic, UNITS[factor], order]))
        for selection, statistic, factor, order in product(SELECTIONS, STATISTICS, UNITS, orders)
        if all(gives(sweep, selection, statistic, factor, order) for sweep in usable)
    ]
    if not fitting:
        return None
    simplest = [causes for causes in fitting if len(causes) == min(map(len, fitting))]
    return [cause for cause in simplest[0] if all(cause in causes for causes in simplest)]


def _fault_of_timing(calls: list[Call]) -> str:
    if not named("synchronize", calls):
        return "you never call `synchronize`, so you time only the queueing, which takes no time"
    readings = [at for at, call in enumerate(calls) if call.name == "clock"]
    if not named("run", calls[readings[0] : readings[-1]]):
        return "no call of `run` comes between two readings of the clock"
    if len(readings) % 2:  # One reading may end a timing and start the next, so the pairs are unknown.
        return ""
    for start, stop in zip(readings[::2], readings[1::2], strict=True):
        runs = named("run", calls[start:stop])
        if not runs:
            return ""
        if len(runs) > 1:
            return f"one timing of yours covers {len(runs)} calls of `run`, and each call needs its own"
        if calls[stop].queued_ms:
            return f"you stop the clock before the device has finished run({runs[0].size})"
        if calls[start].queued_ms:
            left = f"{calls[start].queued_ms:.0f} ms of earlier work"
            return f"you start the clock for run({runs[0].size}) while the device still has {left}"
    return ""
