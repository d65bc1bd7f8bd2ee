"""Finding out, by experiment, why a learner's boundaries are not the best."""

from collections.abc import Callable
from typing import Any

from .examples import in_buckets, positions

Ask = Callable[[list[int], int], Any]


def why_not_best(best_boundaries: Ask, ask: Ask, edges: list[int], lengths: list[int], buckets: int) -> str | None:
    broken = broken_rule(list(edges), lengths, buckets)
    if broken:
        return broken

    def is_best(others: list[int]) -> bool:
        answer = ask(others, buckets)
        if answer is None or broken_rule(list(answer), others, buckets):
            return False
        return _used(others, answer) == _used(others, best_boundaries(others, buckets))

    if is_best(sorted(lengths)):
        return "Your boundaries depend on the order of the lengths: given the same ones sorted, you find the best."
    distinct = sorted(set(lengths))
    crowded = (sorted(distinct + [length] * 20) for length in distinct)
    if is_best(distinct) and all(ask(each, buckets) == edges for each in crowded):
        return (
            "Your boundaries ignore how often a length occurs: they are the best if each occurs once, "
            "and 20 more of any one length do not move them."
        )
    return _better_nearby(list(edges), lengths, buckets)


def _used(lengths: list[int], edges: list[int]) -> int:
    return positions(list(in_buckets(lengths, edges).values()))


def broken_rule(edges: list[int], lengths: list[int], buckets: int) -> str | None:
    if not edges:
        return "You return no boundaries, but even a single bucket needs one, to take the longest length."
    if len(edges) > buckets:
        return f"You return {len(edges)} boundaries where {buckets} is the most: each makes a bucket, the last one too."
    if max(edges) < max(lengths):
        return f"Your boundaries stop at {max(edges):g}, so the longest length, {max(lengths)}, has no bucket."
    if edges != sorted(edges):
        return f"Your boundaries, {edges}, are not in ascending order."
    return None


def _better_nearby(edges: list[int], lengths: list[int], buckets: int) -> str | None:
    """One boundary to add or to move, which shows a choice that the answer passed over."""
    used, spare = _used(lengths, edges), sorted(set(lengths) - set(edges))
    filled = [edge for edge, members in in_buckets(lengths, edges).items() if members]
    if len(filled) < buckets:
        saved, added = max((used - _used(lengths, sorted([*filled, new])), new) for new in spare)
        return (
            f"Your boundaries fill only {len(filled)} of the {buckets} buckets, "
            f"and one more at {added} would cut the positions from {used} to {used - saved}."
        )
    moves = [(_used(lengths, sorted({*edges, new} - {old})), old, new) for old in edges[:-1] for new in spare]
    fewest, old, new = min(moves, default=(used, 0, 0))
    if fewest < used:
        return (
            f"You miss or misjudge a better choice: moving your boundary at {old:g} to {new} "
            f"cuts the positions from {used} to {fewest}."
        )
    return "No move of a single boundary improves on yours, but moving several at once does, and you miss that choice."
