"""Chapter 1's feedback for answers that match no named mistake."""

from collections.abc import Callable, Iterator

from workbook.check import Step

from ..pictures import Rows, compared, from_arrivals, letter
from .mistakes import worked


def wrong_trend(ask: Callable[..., float | None], *_: float) -> str | None:
    """Says so if the wait does not fall with the rate, or does not grow with the batch."""
    base, faster, larger = ask(3, 100), ask(3, 200), ask(7, 100)
    if base and faster and 0 < base <= faster:
        how = "ignores the rate" if faster == base else "grows with the rate"
        return f"Your wait {how}, but the gap between arrivals is 1000 / rate_per_s ms, so it should fall."
    if base and larger and 0 < larger <= base:
        return "Your wait does not grow with the batch size, but each further member is one more gap to wait for."
    return None


TO_RECHECK = {
    1: "how much longer the batch takes than one request, shared among the extra requests",
    2: "how many requests of 20 ms fit in a second",
    3: "how many gaps lie between the first arrival and the last",
    4: "how many batches of 60 ms fit in a second, and how many requests they hold",
    5: "when the last request can have its answer",
    6: "the ceiling that 5 ms for each request puts on capacity",
}


def misjudged_claims(_: object, claims: list[int]) -> str:
    """Points to two claims at most, and leaves any others to be found."""
    misjudged = set(claims) ^ set(worked["wrong_claims"]())
    sentences = []
    for claim in sorted(misjudged & TO_RECHECK.keys())[:2]:
        verb = "includes" if claim in claims else "leaves out"
        sentences.append(f"Your list wrongly {verb} claim {claim:g}: work out {TO_RECHECK[claim]}.")
    return " ".join(sentences)


def walk_dispatch(dispatch_ms: float, arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> Iterator[Step]:
    deadline_ms = arrivals_ms[0] + max_wait_ms
    yield Step(f"The deadline is A's arrival plus max_wait_ms, which is {deadline_ms:g}.")
    if len(arrivals_ms) < max_batch:
        words = "The batch never fills, so it leaves at its deadline"
    elif arrivals_ms[max_batch - 1] > deadline_ms:
        words = "The batch is not full in time, so it leaves at its deadline"
    else:
        words = f"{letter(max_batch - 1)} fills the batch, and a full batch leaves at once"
    yield Step(f"{words}, at {dispatch_ms:g}.", about="the dispatch", at=float)


@compared("time (ms)", {"dot": "arrival", "fill wait": "fill wait"})
def draw_dispatch(dispatch_ms: float, arrivals_ms: list[float], max_batch: int, _: float) -> Rows:
    on_board = sum(arrival <= dispatch_ms for arrival in arrivals_ms[:max_batch])
    return from_arrivals(arrivals_ms, [dispatch_ms] * max(on_board, 1), "fill wait")
