"""Making a failing input as small as it can be while it still fails."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from workbook.check.exercise import Case

MOST_TRIES = 600


def size(value: Any) -> tuple[int, int]:
    """Fewer items is smaller; after that, fewer characters to read."""
    return _items(value), len(repr(value))


def _items(value: Any) -> int:
    return len(value) + sum(map(_items, value)) if isinstance(value, list | tuple) else 0


def shrink(case: Case, fails: Callable[[Case], bool], paired: Sequence[int], round_numbers: bool) -> Case:
    """Takes any smaller input that still `fails`, until there is none or the tries are used up."""

    def smaller(case: Case) -> Iterator[Case]:
        candidates = chain(_shorter(case, paired), _rounder(case) if round_numbers else ())
        return (candidate for candidate in candidates if size(candidate) < size(case))

    candidates = smaller(case)
    for _ in range(MOST_TRIES):
        candidate = next(candidates, None)
        if candidate is None:
            break
        if fails(candidate):
            case, candidates = candidate, smaller(candidate)
    return case


def _shorter(case: Case, paired: Sequence[int]) -> Iterator[Case]:
    """The case with a run of items cut from one list, or from all the `paired` lists."""
    lists = [[at] for at, value in enumerate(case) if isinstance(value, list) and at not in paired]
    for group in [paired, *lists] if paired else lists:
        length = len(case[group[0]])
        for span in sorted({length // 2, 2, 1} - {0}, reverse=True):
            for start in range(length):
                yield tuple(
                    value[:start] + value[start + span :] if at in group else value for at, value in enumerate(case)
                )


def _rounder(value: Any) -> Iterator[Any]:
    """The value with one number rounder, or with a list of numbers moved to start at 0."""
    if isinstance(value, list | tuple):
        if isinstance(value, list) and value and all(type(item) in (int, float) for item in value):
            moved = [item - min(value) for item in value]
            yield [int(item) if item % 1 == 0 else item for item in moved]
        for at, item in enumerate(value):
            for other in _rounder(item):
                yield type(value)([*value[:at], other, *value[at + 1 :]])
    elif type(value) in (int, float) and math.isfinite(value):
        for other in (math.floor(value), math.ceil(value), int(value) // 10, int(value) // 2):
            if other or not value:  # A cost or a wait that became 0 would hide what went wrong.
                yield other
