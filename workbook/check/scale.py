"""Results that are always off in one simple way: by a sign, a factor or rounding, or by never changing."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from workbook.check.exercise import Function
from workbook.check.outcome import fields, fits, same
from workbook.check.verdict import Trial

ENOUGH = 3  # Fewer different failures than this could fit by chance.
MISSING = object()
Pairs = list[tuple[Any, Any]]  # The learner's value, and the one that it is compared with.


def always_off(trial: Trial, model: Function) -> list[str]:
    """How each field of the answer differs on every case from `model`, which is the reference or a named mistake."""
    reference = trial.exercise.reference
    wrong = [name for name, pairs in _columns(trial, reference).items() if not all(same(*pair) for pair in pairs)]
    columns = _columns(trial, model)
    found = {name: _relation(columns[name], model is reference) for name in wrong}
    return [f"{name} is always {words}" for name, words in found.items() if words]


def _columns(trial: Trial, model: Function) -> dict[str, Pairs]:
    columns: dict[str, Pairs] = defaultdict(list)
    for case in trial.all_evidence:
        got, right = trial.outcome(case), trial.of(model, case)
        if got.kind == right.kind == "returned":
            own, expected = fields(got), fields(right)
            for name in expected:
                columns[name] += _items(own.get(name, MISSING), expected[name])
    return columns


def _items(got: Any, right: Any) -> Pairs:
    are_lists = isinstance(got, list | tuple) and isinstance(right, list | tuple)
    if are_lists and len(got) == len(right):
        return list(zip(got, right, strict=True))
    return [] if got is right is None else [(got, right)]


def _relation(pairs: Pairs, is_reference: bool) -> str:
    wrong = [(got, right) for got, right in pairs if not same(got, right)]
    if len({repr(right) for _, right in wrong}) < ENOUGH:
        return ""
    if any(got is MISSING or isinstance(got, list) for got, _ in wrong):
        return ""
    if all(same(got, wrong[0][0]) for got, _ in pairs):
        return "the same, so it is not yet worked out from the input" if is_reference else ""
    if not all(fits(value, float) and math.isfinite(value) for pair in pairs for value in pair):
        return ""
    for words, change in _changes(*max(wrong, key=lambda pair: abs(pair[1])), is_reference):
        if all(same(got, change(right)) for got, right in pairs):
            return words
    return ""


def _changes(got: float, right: float, is_reference: bool) -> Iterator[tuple[str, Callable[[float], float]]]:
    """What may have been done to the right value. With a mistake to choose as well, rounding could fit by chance."""
    yield "the right size, with the wrong sign", lambda value: -value
    factor = got / right if right else 0
    if factor > 0:
        words = f"{factor:,.7g} times too large" if factor > 1 else f"{1 / factor:,.7g} times too small"
        yield words, lambda value: value * factor
    if is_reference:
        yield "rounded down to a whole number", lambda value: math.floor(value + 1e-9)
        yield "rounded up to a whole number", lambda value: math.ceil(value - 1e-9)
        for digits in range(6):
            yield "rounded, and it should not be", partial(round, ndigits=digits)
