"""Chapter 3's worked examples and pictures."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from workbook.check import Step

from ..pictures import JOURNEY, Bar, Rows, beside, journeys, letter

Times = list[tuple[float, float]]


def batches(times: Times) -> Iterator[tuple[list[int], float, float, float]]:
    """Each batch's members, when the server was free for it, its dispatch and its completion."""
    free_ms = 0.0
    for (dispatch_ms, done_ms), members in groupby(range(len(times)), times.__getitem__):
        yield list(members), free_ms, dispatch_ms, done_ms
        free_ms = done_ms


def walk_schedule(times: Times, arrivals_ms: list[float], cap: int, wait_ms: float, _: Any) -> Iterator[Step]:
    for members, free_ms, dispatch_ms, done_ms in batches(times):
        oldest, deadline_ms = letter(members[0]), arrivals_ms[members[0]] + wait_ms
        if len(members) == cap and arrivals_ms[members[-1]] <= deadline_ms:
            ready_ms, why = arrivals_ms[members[-1]], f"{letter(members[-1])} fills the batch"
        else:
            ready_ms, why = deadline_ms, f"{oldest}'s deadline comes"
        server = f"is busy until {free_ms:g}" if free_ms > ready_ms else "is free"
        words = f"{why} at {ready_ms:g} and the server {server}, so it leaves at {dispatch_ms:g}."
        yield Step(words, f"{oldest}'s dispatch", (members[0], 0))
        for member in members[1:]:
            words = f"{letter(member)} arrives at {arrivals_ms[member]:g} and there is room, so it too leaves at {dispatch_ms:g}."
            yield Step(words, f"{letter(member)}'s dispatch", (member, 0))
        if (after := members[-1] + 1) < len(times):
            why = "finds the batch full" if len(members) == cap else "is not there yet"
            yield Step(
                f"{letter(after)} {why}, so it stays behind.", f"who leaves with {oldest}", _with(members[0], after)
            )
        words = f"That batch of {len(members)} takes {done_ms - dispatch_ms:g} ms, so it completes at {done_ms:g}."
        yield Step(words, f"{oldest}'s completion", _completions(members))


def _with(oldest: int, other: int) -> Callable[[Times], str]:
    return lambda times: "it on board" if times[oldest][0] == times[other][0] else "it behind"


def _completions(members: list[int]) -> Callable[[Times], str]:
    return lambda times: " and ".join(dict.fromkeys(f"{times[member][1]:g}" for member in members))


def draw_schedule(yours: Times, right: Times, arrivals_ms: list[float], *_: Any) -> Any:
    return beside(journeys(arrivals_ms, yours), journeys(arrivals_ms, right), "time (ms)", JOURNEY)


def walk_parts(parts: Any, *_: float) -> Iterator[Step]:
    capacity, fill, service = parts
    words = f"Capacity wait lasts from the arrival until the server is free, if it is busy: here {capacity:g} ms."
    yield Step(words, "the capacity wait", (0,))
    words = f"Fill wait starts once the request is there and the server is free, and ends at the dispatch: {fill:g} ms."
    yield Step(words, "the fill wait", (1,))
    yield Step(f"Service lasts from the dispatch to the completion: {service:g} ms.", "the service", (2,))


def draw_parts(yours: Any, right: Any, arrival_ms: float, *_: float) -> Any:
    looks = ("capacity wait", "fill wait", "service")

    def rows(parts: list[float]) -> Rows:
        return {
            look: [Bar(arrival_ms + sum(parts[:at]), parts[at], look, f"{parts[at]:g} ms")]
            for at, look in enumerate(looks)
        }

    return beside(rows(yours), rows(right), "time (ms)", {look: look for look in looks})
