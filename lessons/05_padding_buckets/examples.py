"""Chapter 5's worked examples and pictures."""

from collections.abc import Iterable, Iterator
from typing import Any

from workbook.check import Step

from ..pictures import Bar, Rows, beside, compared, letter

Batches = list[list[int]]

RECTANGLE = {"service": "real tokens", "padding": "padding"}


def padded_row(length: float, width: float, text: str = "", start: float = 0) -> list[Bar]:
    return [Bar(start, length, text=text or f"{length:g}"), Bar(start + length, width - length, "padding")]


def positions(batches: Iterable[list[int]]) -> int:
    return sum(len(batch) * max(batch) for batch in batches)


def in_buckets(lengths: list[int], boundaries: Iterable[int]) -> dict[int, list[int]]:
    """The members of each bucket that has any, by its boundary. A length past the last is in none."""
    buckets = {}
    for edge in boundaries:
        members = [length for length in lengths if length <= edge]
        lengths = [length for length in lengths if length > edge]
        if members:
            buckets[edge] = members
    return buckets


def walk_positions(total: int | None, lengths: list[int], boundaries: list[int]) -> Iterator[Step]:
    if total is None:
        words = f"The length {max(lengths)} is past the last boundary, {boundaries[-1]}, so it must be refused."
        yield Step(words, "a test of the input")
        return
    if not lengths:
        yield Step("With no lengths, every bucket is empty and the total is 0.", "the total", on=([], boundaries))
    for count, length in enumerate(lengths, 1):
        buckets = in_buckets(lengths[:count], boundaries)
        edge = min(edge for edge in boundaries if length <= edge)
        words = (
            f"The {length} joins the bucket up to {edge}, which is then {len(buckets[edge])} × {max(buckets[edge])}, "
            f"so the total for {lengths[:count]} is {positions(buckets.values())}."
        )
        yield Step(words, f"the length {length}", on=(lengths[:count], boundaries))


def draw_positions(yours: int, right: int | None, lengths: list[int], boundaries: list[int]) -> Any:
    """The rows of every rectangle, laid end to end, add up to the total."""
    if right is None:
        return None
    rows: dict[str, list[Bar]] = {}
    start = 0
    for edge, members in in_buckets(lengths, boundaries).items():
        bars = rows[f"up to {edge}"] = []
        for length in members:
            bars += padded_row(length, max(members), start=start)
            start += max(members)
    yours_total, right_total = ({"total": [Bar(0, total, "prefill", f"{total:g}")]} for total in (yours, right))
    return beside(yours_total, rows | right_total, "positions", RECTANGLE | {"prefill": "total"}, marked=["total"])


def walk_pack(_: Batches, lengths: list[int], limit: int) -> Iterator[Step]:
    current = lengths[:1]
    if current:
        yield Step(
            f"The {lengths[0]} starts the first batch, giving {[current]}.", "the first length", on=(current, limit)
        )
    for count, length in enumerate(lengths[1:], 2):
        joined = [*current, length]
        need = positions([joined])
        verdict = f"within {limit}, so it joins" if need <= limit else f"over {limit}, so it starts a new one"
        words = f"With the {length}, the current batch {current} would need {len(joined)} × {max(joined)} = {need}"
        yield Step(f"{words}, {verdict}.", f"the last of {lengths[:count]}", on=(lengths[:count], limit))
        current = joined if need <= limit else [length]


@compared("positions", RECTANGLE | {"dot": "the limit"})
def draw_pack(batches: Batches, _: list[int], limit: int) -> Rows:
    """A batch's rows are laid end to end, so that its positions can be held against the limit."""
    drawn = {}
    for number, batch in enumerate(batches[:20], 1):
        bars = drawn[f"batch {number}"] = [Bar(limit, 0, "dot")]
        for place, length in enumerate(batch[:20]):
            bars += padded_row(length, max(batch), start=place * max(batch))
    return drawn


def walk_sorted(answers: list[str], texts: list[str], size: int, _: Any) -> Iterator[Step]:
    """An answer from `shout` shows both whose it is and how wide its batch was."""
    words = f"Each text gets one answer, repeats and a short last batch included, so there are {len(texts)}."
    yield Step(words, "the number of answers", len)
    words = f"They go back in the order of the texts, so without padding they read {_unpadded(answers)}."
    yield Step(words, "the order of the answers", _unpadded)
    ordered = sorted(texts, key=len)
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    yield Step(f"Sorted by length, with ties in their original order, the batches are {batches}.", "the batches", list)


def _unpadded(answers: list[str]) -> list[str]:
    return [str.rstrip(answer, ".") for answer in answers]


@compared("positions", {"service": "the answer that this caller gets", "padding": "padding"})
def draw_sorted(answers: list[str], texts: list[str], *_: Any) -> Rows:
    return {
        f"{letter(at)}: {text}": padded_row(len(word), len(answer), word)
        for at, (text, answer, word) in enumerate(zip(texts, answers, _unpadded(answers), strict=False))
    }


def better_nearby(edges: list[int], lengths: list[int], buckets: int) -> str:
    """Names one boundary to add or to move, which shows a choice that the answer passed over."""

    def used_by(boundaries: Iterable[int]) -> int:
        return positions(in_buckets(lengths, sorted(boundaries)).values())

    used, filled = used_by(edges), in_buckets(lengths, edges)
    spare = set(lengths) - set(edges)
    if len(filled) < buckets:
        fewest, new = min((used_by([*filled, new]), new) for new in spare)
        return (
            f"Your boundaries fill only {len(filled)} of the {buckets} buckets, "
            f"and one more at {new} would cut the positions from {used} to {fewest}."
        )
    moves = [(used_by({*edges, new} - {old}), old, new) for old in edges[:-1] for new in spare]
    fewest, old, new = min(moves, default=(used, 0, 0))
    if fewest < used:
        return (
            f"You miss or misjudge a better choice: moving your boundary at {old:g} to {new} "
            f"cuts the positions from {used} to {fewest}."
        )
    return "No move of a single boundary improves on yours, but moving several at once does, and you miss that choice."


def draw_boundaries(yours: list[int], best: list[int], lengths: list[int], _: int) -> Any:
    def rows(boundaries: list[int]) -> Rows:
        buckets = in_buckets(lengths, boundaries)
        widths = {length: max(members) for members in buckets.values() for length in members}
        return {
            letter(at): padded_row(length, widths[length])
            for at, length in enumerate(sorted(lengths))
            if length in widths
        }

    if len(yours) > 8:  # Too many for a title.
        return None
    return beside(rows(yours), rows(best), "positions", RECTANGLE, (f"Yours: {list(yours)}", f"A best choice: {best}"))
