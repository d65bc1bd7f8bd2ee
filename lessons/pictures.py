"""Drawing a wrong answer beside the right one, as rows of bars. Matplotlib loads only when a picture is needed."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

MOST_ROWS = 12


class Bar(NamedTuple):
    """`look` is a key of `batchlib.drawing.style.LOOKS`, or "dot" for a moment. A negative width shows as impossible."""

    start: float
    width: float
    look: str = "service"
    text: str = ""


Rows = Mapping[str, Sequence[Bar]]


def letter(request: int) -> str:
    return chr(ord("A") + request) if request < 26 else str(request)


def beside(
    yours: Rows,
    right: Rows,
    x_label: str,
    key: Mapping[str, str],
    titles: tuple[str, str] = ("Yours", "Expected"),
    marked: Sequence[str] | None = None,
) -> Any:
    """Two panels on the same scale, or None if there is nothing finite to draw.

    `key` says what each look means here. The rows that differ are `marked`, unless you name others.
    """
    from batchlib.drawing.contrast import contrast

    names = list({**right, **yours})
    if marked is None:
        marked = [name for name in names if _rounded(yours.get(name, ())) != _rounded(right.get(name, ()))]
    bars = [bar for rows in (yours, right) for row in rows.values() for bar in row]
    if not bars or not all(math.isfinite(bar.start + bar.width) for bar in bars):
        return None
    if marked and len(names) > MOST_ROWS:  # Keep the first marked row in the middle.
        names = names[max(names.index(marked[0]) - MOST_ROWS // 2, 0) :]
    return contrast({titles[0]: yours, titles[1]: right}, names[:MOST_ROWS], marked, x_label, key)


def compared(x_label: str, key: Mapping[str, str]) -> Callable[[Callable[..., Rows]], Callable[..., Any]]:
    """Turns `rows(result, *case)`, which draws one result, into a `picture` of yours `beside` the right one."""

    def as_picture(rows: Callable[..., Rows]) -> Callable[..., Any]:
        return lambda yours, right, *case: beside(rows(yours, *case), rows(right, *case), x_label, key)

    return as_picture


def _rounded(row: Sequence[Bar]) -> list[tuple[Any, ...]]:
    return [(round(bar.start, 6), round(bar.width, 6), bar.look, bar.text) for bar in row]


def from_arrivals(arrivals_ms: Sequence[float], ends_ms: Sequence[float], look: str) -> Rows:
    """A row for each request: its arrival, and a bar from there if `ends_ms` has an end for it."""
    rows = {letter(at): [Bar(arrival, 0, "dot")] for at, arrival in enumerate(arrivals_ms)}
    for row, arrival, end in zip(rows.values(), arrivals_ms, ends_ms, strict=False):
        row.append(Bar(arrival, end - arrival, look, f"{end - arrival:g} ms, until {end:g}"))
    return rows


def by_event(events: Sequence[str], results: Iterable[Sequence[Bar]]) -> Rows:
    """A numbered row for each result, named after its event."""
    names = chain(events, repeat("no such event"))
    return {f"{number}. {next(names)}": bars for number, bars in enumerate(results, 1)}


def journeys(arrivals_ms: Sequence[float], times: Sequence[Sequence[float]]) -> Rows:
    """A row for each request, from its arrival through its (dispatch, completion)."""
    rows = {}
    for request, (arrival, (left, done)) in enumerate(zip(arrivals_ms, times, strict=False)):
        service = Bar(left, done - left, text=f"{left:g} to {done:g}")
        rows[letter(request)] = [Bar(arrival, 0, "dot"), Bar(arrival, left - arrival, "wait"), service]
    return rows


JOURNEY = {"dot": "arrival", "wait": "waiting", "service": "in its batch"}
