"""Chapter 2's worked examples and pictures."""

from collections.abc import Iterator
from typing import Any

from workbook.check import Step

from ..pictures import JOURNEY, Rows, beside, compared, from_arrivals, journeys, letter


def walk_waits(waits: list[float], arrivals_ms: list[float], dispatch_ms: float) -> Iterator[Step]:
    for at, arrival in enumerate(arrivals_ms):
        name = letter(at)
        words = f"{name} waits from its own arrival ({arrival:g}) to the dispatch ({dispatch_ms:g}): {waits[at]:g} ms."
        yield Step(words, about=f"{name}'s wait", at=(at,))


@compared("time (ms)", JOURNEY)
def draw_waits(waits: list[float], arrivals_ms: list[float], _: float) -> Rows:
    ends = [arrival + wait for arrival, wait in zip(arrivals_ms, waits, strict=False)]
    return from_arrivals(arrivals_ms, ends, "wait")


def walk_latencies(
    latencies: list[float] | None, arrivals_ms: list[float], dispatch_ms: float, execution_ms: float
) -> Iterator[Step]:
    if latencies is None:  # The experiments say why an input must be refused.
        return
    done_ms = dispatch_ms + execution_ms
    yield Step(f"The batch leaves at {dispatch_ms:g} and runs for {execution_ms:g} ms, so all complete at {done_ms:g}.")
    for at, arrival in enumerate(arrivals_ms):
        about = f"{letter(at)}'s latency"
        words = f"{about} runs from its own arrival ({arrival:g}) to that shared completion: {latencies[at]:g} ms."
        yield Step(words, about, at=(at,))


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
