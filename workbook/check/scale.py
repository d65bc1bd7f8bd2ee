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
Pairs = list[tuple[Any, Any]]  # The learner's value, and the one that it is compared with.


def always_off(trial: Trial, model: Function) -> list[str]:
    """How each field of the answer differs on every case from `model`: the reference, or a mistake."""
    columns: dict[str, Pairs] = defaultdict(list)
    for case in trial.all_evidence:
        got, right = trial.outcome(case), trial.of(model, case)
        if got.kind == right.kind == "returned":
            for name, value in fields(right).items():
                columns[name] += _paired(fields(got).get(name, []), value)
    relations = {name: _relation(pairs) for name, pairs in columns.items()}
    return [f"{name} is always {words}" for name, words in relations.items() if words]


def _paired(got: Any, right: Any) -> Pairs:
    if isinstance(got, list | tuple) and isinstance(right, list | tuple) and len(got) == len(right):
        return list(zip(got, right, strict=True))
    return [] if got is right is None else [(got, right)]


def _relation(pairs: Pairs) -> str:
    wrong = [(got, right) for got, right in pairs if not same(got, right)]
    if len({repr(right) for _, right in wrong}) < ENOUGH or any(isinstance(got, list) for got, _ in wrong):
        return ""
    if all(same(got, pairs[0][0]) for got, _ in pairs):
        return "the same, so it is not yet worked out from the input"
    if all(fits(value, float) and math.isfinite(value) for pair in pairs for value in pair):
        for words, change in _changes(*max(wrong, key=lambda pair: abs(pair[1]))):
            if all(same(got, change(right)) for got, right in pairs):
                return words
    return ""


def _changes(got: float, right: float) -> Iterator[tuple[str, Callable[[float], float]]]:
    """What may have been done to the right value."""
    yield "the right size, with the wrong sign", lambda value: -value
    factor = got / right if right else 0
    if factor > 0:
        words = f"{factor:,.7g} times too large" if factor > 1 else f"{1 / factor:,.7g} times too small"
        yield words, lambda value: value * factor
    yield "rounded down to a whole number", lambda value: math.floor(value + 1e-9)
    yield "rounded up to a whole number", lambda value: math.ceil(value - 1e-9)
    for digits in range(6):
        yield "rounded, and it should not be", partial(round, ndigits=digits)
