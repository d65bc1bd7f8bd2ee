"""Chapter 1's worked examples and pictures."""

from collections.abc import Iterator
from typing import Any

from workbook.check import Step

from ..pictures import Bar, Rows, beside, letter


def _itself(answer: Any) -> Any:
    return answer


def walk_dispatch(dispatch_ms: float, arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> Iterator[Step]:
    deadline_ms = arrivals_ms[0] + max_wait_ms
    yield Step(f"The deadline is A's arrival plus max_wait_ms, which is {deadline_ms:g}.")
    if len(arrivals_ms) < max_batch:
        words = f"A batch that never fills leaves at its first request's deadline, here {deadline_ms:g}."
        yield Step(words, "a batch that never fills", _itself)
        return
    full = f"{letter(max_batch - 1)} fills the batch at {arrivals_ms[max_batch - 1]:g}"
    if arrivals_ms[max_batch - 1] <= deadline_ms:
        yield Step(f"{full}, and a full batch leaves at once.", "the moment that the batch is full", _itself)
    else:
        yield Step(f"{full}, but no batch stays past its deadline, here {dispatch_ms:g}.", "the deadline", _itself)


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
