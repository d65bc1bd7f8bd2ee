"""Chapter 4's worked examples."""

import math
from collections.abc import Iterator
from typing import Any

from workbook.check import Step
from workbook.check.words import show

from ..pictures import Bar, Rows, beside, compared, letter
from .mistakes import Cost, Limit, Minutes, pooled


def walk_plan(latencies: list[float], planned_ms: list[float], took_ms: list[float]) -> Iterator[Step]:
    for at, (planned, took, latency) in enumerate(zip(planned_ms, took_ms, latencies, strict=True)):
        if latency > took:
            sent = f"waits for {letter(at - 1)}'s answer until {planned + latency - took:g}"
        else:
            sent = "is sent then"
        words = f"{letter(at)} is planned for {planned:g}, {sent} and takes {took:g}, so its latency is {latency:g} ms."
        yield Step(words, about=f"{letter(at)}'s latency", at=(at,))


@compared("time (ms)", {"dot": "planned time", "capacity wait": "not yet sent", "service": "from send to answer"})
def draw_plan(latencies: list[float], planned_ms: list[float], took_ms: list[float]) -> Rows:
    drawn = {}
    for at, (planned, took, latency) in enumerate(zip(planned_ms, took_ms, latencies, strict=False)):
        wait = max(latency - took, 0)
        sent = Bar(planned + wait, latency - wait, text=f"{latency:g} in all")
        drawn[letter(at)] = [Bar(planned, 0, "dot"), Bar(planned, wait, "capacity wait"), sent]
    return drawn


def walk_percentile(answer: float, minutes: Minutes, percent: int) -> Iterator[Step]:
    ordered = pooled(minutes)
    share = percent * len(ordered) / 100
    yield Step(f"Pooled and sorted, with any misses last, the latencies are {ordered}.")
    words = f"{percent}% of {len(ordered)} is {share:g}, so rank {math.ceil(share)} is wanted: {answer:g}."
    yield Step(words, about="the rank", on=(minutes, percent))


def _limits(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> dict[str, int]:
    """The size that each limit would allow by itself."""
    fits = 1
    while cost(fits + 1) <= budget_ms:
        fits += 1
    return {"cap": cap, "traffic": 1 + int(wait_ms // gap_ms), "budget": fits}


def walk_limit(answer: Limit, cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Iterator[Step]:
    size, binding = answer
    _, arrive, fits = _limits(cap, gap_ms, wait_ms, cost, budget_ms).values()
    yield Step(f"The first request and {arrive - 1} more arrive within {wait_ms:g} ms, so the traffic allows {arrive}.")
    yield Step(f"{fits} take {cost(fits):g} ms and one more {cost(fits + 1):g}, so the budget allows {fits}.")
    words = f"The cap allows {cap}, the traffic {arrive} and the budget {fits}, so the size is the least, {size}."
    yield Step(words, about="the size", at=(0,))
    words = f"Of cap, traffic and budget, in that order, the first that stops it at {size} is {binding!r}."
    yield Step(words, about="the name of the limit", at=(1,))


def draw_limit(yours: Limit, right: Limit, *case: Any) -> Any:
    def rows(size: int, _: str) -> Rows:
        limits = {name: [Bar(0, most, "padding", str(most))] for name, most in _limits(*case).items()}
        return limits | {"batch": [Bar(0, size, text=f"{size:g}")]}

    key = {"padding": "a limit allows", "service": "the batch"}
    titles = (f"Yours: {show(tuple(yours))}", f"Expected: {right}")
    return beside(rows(*yours), rows(*right), "requests", key, titles, marked=["batch"])


def walk_sizes(sizes: list[int], slowdowns: list[float], cost: Cost, budget_ms: float, cap: int) -> Iterator[Step]:
    if sizes:
        yield Step("The first batch always runs with a size of 1.", about="batch 1", at=(0,))
    for at, (size, following, slowdown) in enumerate(zip(sizes, sizes[1:], slowdowns, strict=False), 1):
        took_ms = slowdown * cost(size)
        if took_ms <= budget_ms:
            change = f"grows to {following}" if following > size else f"stays at the cap of {cap}"
            rule = f"within {budget_ms:g}, so the size {change}"
        else:
            change = f"is halved, rounding down, to {following}" if following < size else "stays at its floor of 1"
            rule = f"over {budget_ms:g}, so the size {change}"
        words = f"Batch {at} had {size} and took {slowdown:g} × {cost(size):g} = {took_ms:g} ms, {rule}."
        yield Step(words, about=f"batch {at + 1}", at=(at,))


@compared("batch size (requests)", {"service": "the size that it ran with"})
def draw_sizes(sizes: list[int], *_: Any) -> Rows:
    return {f"batch {at}": [Bar(0, size, text=f"{size:g}")] for at, size in enumerate(sizes[:50], 1)}
