"""Chapter 2's worked examples and pictures."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from workbook.check import Step

from ..pictures import JOURNEY, Bar, Rows, beside, journeys, letter

Row = tuple[float, float, float]


def walk_waits(waits: list[float], arrivals_ms: list[float], dispatch_ms: float) -> Iterator[Step]:
    for at, (arrival, wait) in enumerate(zip(arrivals_ms, waits, strict=True)):
        words = f"{letter(at)} waits from its own arrival ({arrival:g}) to the dispatch ({dispatch_ms:g}): {wait:g} ms."
        yield Step(words, f"{letter(at)}'s wait", (at,))


def draw_waits(yours: list[float], right: list[float], arrivals_ms: list[float], _: float) -> Any:
    def rows(waits: list[float]) -> Rows:
        return {
            letter(at): [Bar(arrival, 0, "dot"), Bar(arrival, wait, "wait", f"{wait:g} ms")]
            for at, (arrival, wait) in enumerate(zip(arrivals_ms, waits, strict=False))
        }

    return beside(rows(yours), rows(right), "time (ms)", JOURNEY)


def walk_rows(_: list[int], rows: list[Row]) -> Iterator[Step]:
    for at, row in enumerate(rows):
        yield Step(f"Row {at} {_verdict(row)}.", f"row {at}", partial(_times_listed, at))


def _verdict(row: Row) -> str:
    arrival, dispatch, completion = row
    for name, time in zip(("arrival", "dispatch", "completion"), row, strict=True):
        if not math.isfinite(time):
            return f"has {time} as its {name}, so it is impossible"
    if dispatch < arrival:
        return "is dispatched before it arrives, so it is impossible"
    if completion < dispatch:
        return "completes before it is dispatched, so it is impossible"
    return "has finite times that never go backwards, so it is possible"


def _times_listed(row: int, answer: list[int]) -> str:
    return {0: "left it out", 1: "listed it"}.get(answer.count(row), "listed it more than once")


def walk_latencies(
    latencies: list[float] | None, arrivals_ms: list[float], dispatch_ms: float, execution_ms: float
) -> Iterator[Step]:
    if latencies is None:
        yield Step(
            f"{_why_refused(arrivals_ms, dispatch_ms, execution_ms)}, so it must be refused.", "a test of the input"
        )
        return
    done_ms = dispatch_ms + execution_ms
    yield Step(f"The batch leaves at {dispatch_ms:g} and runs for {execution_ms:g} ms, so all complete at {done_ms:g}.")
    for at, (arrival, latency) in enumerate(zip(arrivals_ms, latencies, strict=True)):
        words = (
            f"{letter(at)}'s latency runs from its own arrival ({arrival:g}) to that shared completion: {latency:g} ms."
        )
        yield Step(words, f"{letter(at)}'s latency", (at,))


def _why_refused(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> str:
    if not arrivals_ms:
        return "The batch has no requests"
    times = [("The dispatch", dispatch_ms), ("The execution", execution_ms)]
    for name, time in times + [("An arrival", each) for each in arrivals_ms]:
        if not math.isfinite(time):
            return f"{name} is {time}, which is not finite"
    if execution_ms < 0:
        return "The execution is negative"
    return f"The batch leaves at {dispatch_ms:g}, before the arrival at {max(arrivals_ms):g}"


def draw_latencies(
    yours: list[float], right: list[float] | None, arrivals_ms: list[float], dispatch_ms: float, _: float
) -> Any:
    def rows(latencies: list[float]) -> Rows:
        ends = [arrival + latency for arrival, latency in zip(arrivals_ms, latencies, strict=False)]
        return journeys(arrivals_ms, [(dispatch_ms, end) for end in ends])

    if right is None:
        early = [letter(at) for at, arrival in enumerate(arrivals_ms) if arrival > dispatch_ms]
        return beside(rows(yours), {}, "time (ms)", JOURNEY, ("Yours", "Expected: refused"), early) if early else None
    return beside(rows(yours), rows(right), "time (ms)", JOURNEY)
