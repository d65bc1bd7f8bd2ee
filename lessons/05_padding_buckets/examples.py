"""Chapter 5's worked examples and pictures."""

from collections.abc import Iterator, Sequence
from typing import Any

from workbook.check import Step

from ..pictures import Bar, Rows, beside, letter

Batches = list[list[int]]

RECTANGLE = {"service": "real tokens", "padding": "padding"}


def padded_row(length: float, width: float, text: str = "", start: float = 0) -> list[Bar]:
    return [Bar(start, length, text=text or f"{length:g}"), Bar(start + length, width - length, "padding")]


def positions(batches: Batches) -> int:
    return sum(len(batch) * max(batch, default=0) for batch in batches)


def bucket_of(length: int, boundaries: Sequence[int]) -> int | None:
    return next((boundary for boundary in boundaries if length <= boundary), None)


def in_buckets(lengths: list[int], boundaries: Sequence[int]) -> dict[int, list[int]]:
    """Each boundary's members. A length past the last boundary is in none."""
    return {edge: [length for length in lengths if bucket_of(length, boundaries) == edge] for edge in boundaries}


# ---- padded_positions


def walk_positions(total: int | None, lengths: list[int], boundaries: list[int]) -> Iterator[Step]:
    if total is None:
        words = f"The length {max(lengths)} is past the last boundary, {boundaries[-1]}, so it must be refused."
        yield Step(words, "a test of the input")
        return
    if not lengths:
        yield Step("With no lengths, every bucket is empty and the total is 0.", "the total", on=([], boundaries))
    for count, length in enumerate(lengths, 1):
        buckets = in_buckets(lengths[:count], boundaries)
        edge = next(edge for edge in boundaries if length in buckets[edge])
        words = (
            f"The {length} joins the bucket up to {edge}, which is then {len(buckets[edge])} × {max(buckets[edge])}, "
            f"so the total for {lengths[:count]} is {positions(list(buckets.values()))}."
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


# ---- pack


def _decisions(batches: Batches) -> Iterator[tuple[list[int], int]]:
    """Each length, after the batch that was being filled when its turn came."""
    current: list[int] = []
    for batch in batches:
        for place, length in enumerate(batch):
            yield current, length
            current = batch[: place + 1]


def walk_pack(batches: Batches, lengths: list[int], limit: int) -> Iterator[Step]:
    for count, (current, length) in enumerate(_decisions(batches), 1):
        so_far = (lengths[:count], limit)
        if not current:
            yield Step(f"The {length} starts the first batch, giving [[{length}]].", "the first length", on=so_far)
            continue
        joined = [*current, length]
        need = positions([joined])
        verdict = f"within {limit}, so it joins" if need <= limit else f"over {limit}, so it starts a new one"
        words = f"With the {length}, the current batch {current} would need {len(joined)} × {max(joined)} = {need}"
        yield Step(f"{words}, {verdict}.", f"the last of {lengths[:count]}", on=so_far)


def draw_pack(yours: Batches, right: Batches, _: list[int], limit: int) -> Any:
    """A batch's rows are laid end to end, so that its positions can be held against the limit."""

    def rows(batches: Batches) -> Rows:
        drawn = {}
        for number, batch in enumerate(batches[:20], 1):
            bars = drawn[f"batch {number}"] = [Bar(limit, 0, "dot")]
            for place, length in enumerate(batch[:20]):
                bars += padded_row(length, max(batch), start=place * max(batch))
        return drawn

    return beside(rows(yours), rows(right), "positions", RECTANGLE | {"dot": "the limit"})


# ---- run_sorted


def _batches(texts: list[str], size: int) -> list[list[str]]:
    ordered = sorted(texts, key=len)
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def walk_sorted(answers: list[str], texts: list[str], size: int, _: Any) -> Iterator[Step]:
    """An answer from `shout` shows both whose it is and how wide its batch was."""
    words = f"Each text gets one answer, repeats and a short last batch included, so there are {len(texts)}."
    yield Step(words, "the number of answers", len)
    words = f"They go back in the order of the texts, so without padding they read {_unpadded(answers)}."
    yield Step(words, "the order of the answers", _unpadded)
    words = f"Sorted by length, with ties in their original order, the batches are {_batches(texts, size)}."
    yield Step(words, "the batches", list)


def _unpadded(answers: list[str]) -> list[str]:
    return [str.rstrip(answer, ".") for answer in answers]


def draw_sorted(yours: list[str], right: list[str], texts: list[str], *_: Any) -> Any:
    def rows(answers: list[str]) -> Rows:
        return {
            f"{letter(at)}: {text}": padded_row(len(word), len(answer), word)
            for at, (text, answer, word) in enumerate(zip(texts, answers, _unpadded(answers), strict=False))
        }

    key = {"service": "the answer that this caller gets", "padding": "padding"}
    return beside(rows(yours), rows(right), "positions", key)


# ---- best_boundaries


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
