"""Chapter 4's worked examples and pictures."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from workbook.check import Step

from ..pictures import Bar, Rows, beside, letter

Cost = Callable[[int], float]
Minutes = list[list[float | None]]
Limit = tuple[int, str]

# ---- latency_from_plan


def walk_plan(latencies: list[float], planned_ms: list[float], took_ms: list[float]) -> Iterator[Step]:
    for at, (planned, took, latency) in enumerate(zip(planned_ms, took_ms, latencies, strict=True)):
        if latency > took:
            sent = f"waits for {letter(at - 1)}'s answer until {planned + latency - took:g}"
        else:
            sent = "is sent then"
        words = f"{letter(at)} is planned for {planned:g}, {sent} and takes {took:g}, so its latency is {latency:g} ms."
        yield Step(words, f"{letter(at)}'s latency", (at,))
    yield Step(f"There is one latency for each request, so {len(latencies)} in all.", "the length of the list", len)


def draw_plan(yours: list[float], right: list[float], planned_ms: list[float], took_ms: list[float]) -> Any:
    def rows(latencies: list[float]) -> Rows:
        drawn = {}
        for at, (planned, took, latency) in enumerate(zip(planned_ms, took_ms, latencies, strict=False)):
            out = min(took, latency)  # A latency shorter than the request's own time leaves no room for a wait.
            drawn[letter(at)] = [
                Bar(planned, 0, "dot"),
                Bar(planned, latency - out, "capacity wait"),
                Bar(planned + latency - out, out, text=f"{latency:g} in all"),
            ]
        return drawn

    key = {"dot": "planned time", "capacity wait": "not yet sent", "service": "from send to answer"}
    return beside(rows(yours), rows(right), "time (ms)", key)


# ---- percentile_with_misses


def walk_percentile(answer: float, minutes: Minutes, percent: int) -> Iterator[Step]:
    ordered = sorted(math.inf if latency is None else latency for minute in minutes for latency in minute)
    share = percent * len(ordered) / 100
    yield Step(f"Pooled and sorted, with any misses last, the latencies are {ordered}.")
    words = (
        f"{percent}% of {len(ordered)} is {share:g}, so the latency of rank {math.ceil(share)} is wanted: {answer:g}."
    )
    yield Step(words, "the rank", on=(minutes, percent))


# ---- binding_limit


def _limits(cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> dict[str, int]:
    """The size that each limit would allow by itself."""
    within_budget = max(size for size in range(1, 1000) if cost(size) <= budget_ms)
    return {"cap": cap, "traffic": 1 + int(wait_ms // gap_ms), "budget": within_budget}


def walk_limit(answer: Limit, cap: int, gap_ms: float, wait_ms: float, cost: Cost, budget_ms: float) -> Iterator[Step]:
    limits = _limits(cap, gap_ms, wait_ms, cost, budget_ms)
    arrive, fits = limits["traffic"], limits["budget"]
    yield Step(f"The first request and {arrive - 1} more arrive within {wait_ms:g} ms, so the traffic allows {arrive}.")
    yield Step(
        f"A batch of {fits} takes {cost(fits):g} ms and one more {cost(fits + 1):g}, so the budget allows {fits}."
    )
    size, binding = answer
    yield Step(f"The batch must obey all three, {cap}, {arrive} and {fits}, so its size is {size}.", "the size", (0,))
    tied = [name for name in limits if limits[name] == size]
    if len(tied) > 1:
        words = f"The {' and the '.join(tied)} each stop it at {size}, and the first in the list is {binding!r}."
    else:
        words = f"Only the {binding} stops it at {size}, so the name is {binding!r}."
    yield Step(words, "the name of the limit", (1,))


def draw_limit(yours: Limit, right: Limit, *case: Any) -> Any:
    def rows(size: int, binding: str) -> Rows:
        limits = {name: [Bar(0, most, "padding", str(most))] for name, most in _limits(*case).items()}
        return limits | {"batch": [Bar(0, size, text=f"{size:g}, {binding}")]}

    titles = (f"Yours: {tuple(yours)}", f"Expected: {right}")
    return beside(rows(*yours), rows(*right), "requests", {"padding": "a limit allows", "service": "the batch"}, titles)


# ---- adaptive_sizes


def walk_sizes(sizes: list[int], slowdowns: list[float], cost: Cost, budget_ms: float, cap: int) -> Iterator[Step]:
    if sizes:
        yield Step("The first batch always runs with a size of 1.", "batch 1", (0,))
    for at, (size, following, slowdown) in enumerate(zip(sizes, sizes[1:], slowdowns, strict=False), 1):
        took_ms = slowdown * cost(size)
        if took_ms <= budget_ms:
            change = f"grows to {following}" if following > size else f"stays at the cap of {cap}"
            rule = f"within {budget_ms:g}, so the size {change}"
        else:
            change = f"is halved, rounding down, to {following}" if following < size else "stays at its floor of 1"
            rule = f"over {budget_ms:g}, so the size {change}"
        words = f"Batch {at} had {size} and took {slowdown:g} × {cost(size):g} = {took_ms:g} ms, {rule}."
        yield Step(words, f"batch {at + 1}", (at,))
    yield Step(f"There is one size for each slowdown, so {len(sizes)} in all.", "the length of the list", len)


def draw_sizes(yours: list[int], right: list[int], *_: Any) -> Any:
    def rows(sizes: list[int]) -> Rows:
        return {f"batch {at}": [Bar(0, size, text=f"{size:g}")] for at, size in enumerate(sizes[:50], 1)}

    return beside(rows(yours), rows(right), "batch size (requests)", {"service": "the size that it ran with"})
