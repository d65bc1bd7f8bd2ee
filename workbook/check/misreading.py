"""Answers that solve the exercise for another input than the one given, or take no notice of a part of it."""

import dis
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

from workbook.check.exercise import Case, Exercise, Function
from workbook.check.outcome import agree, fits
from workbook.check.patterns import ENOUGH
from workbook.check.verdict import Trial

Change = Callable[[Case], Case]

OF_A_NUMBER: dict[str, Callable[[Any], Any]] = {
    "were 1 larger": lambda value: value + 1,
    "were 1 smaller": lambda value: value - 1,
    "were 1,000 times larger": lambda value: value * 1000,
    "were 1,000 times smaller": lambda value: value / 1000,
    "were rounded down to a whole number": int,
}
OF_A_LIST: dict[str, Callable[[Any], Any]] = {
    "held only its first item": lambda items: items[:1],
    "held only its last item": lambda items: items[-1:],
    "lacked its last item": lambda items: items[:-1],
    "lacked its first item": lambda items: items[1:],
    "were sorted": sorted,
    "were reversed": lambda items: items[::-1],
    "were sorted from the largest down": lambda items: sorted(items, reverse=True),
    "held each value only once": lambda items: list(dict.fromkeys(items)),
}


def misreading(trial: Trial) -> str | None:
    """The one change of input under which the reference gives what the answer does, on every case."""
    cases = trial.all_evidence
    if (
        trial.exercise.judged
        or len({repr(trial.outcome(case).value) for case in cases if trial.failure(case)}) < ENOUGH
    ):
        return None

    def changed(change: Change, case: Case) -> Case | None:
        """None where the statement does not allow the result: the reference promises nothing there."""
        try:
            return other if trial.exercise.allowed(*(other := change(case))) else None
        except (TypeError, ValueError, ArithmeticError, LookupError):
            return None

    def fits_all(change: Change) -> bool:
        explained = []
        for case in cases:
            other = changed(change, case)
            if other and not agree(trial.outcome(case), trial.of(trial.exercise.reference, other)):
                return False
            if trial.failure(case):
                explained.append(bool(other))
        return sum(explained) >= 0.8 * len(explained)

    found = [words for words, change in _changes(trial.exercise, cases[0]) if fits_all(change)]
    return f"your results are the ones that would be right if {found[0]}" if len(found) == 1 else None


def unused(trial: Trial) -> str | None:
    """A parameter that changes the right answer, and never the learner's."""
    cases, exercise = trial.all_evidence[:60], trial.exercise
    for at, name in enumerate(exercise.arguments(cases[0])):
        if _reads(trial.answer, at):  # Then it may matter on inputs unlike these.
            continue
        others = [(case, _with(at, donor[at], case)) for case, donor in zip(cases, cases[::-1], strict=True)]
        others = [(case, other) for case, other in others if exercise.allowed(*other)]
        matters = [pair for pair in others if not agree(*map(trial.expected, pair))]
        if len(matters) >= 2 * ENOUGH and all(_same_result(trial, *pair) for pair in others):
            return f"on every input tried, `{name}` makes no difference to your result, and it should"
    return None


def _reads(answer: Function, at: int) -> bool:
    """Whether its code names that parameter anywhere. If there is no telling, it may."""
    code = getattr(answer, "__code__", None)
    if code is None or at >= code.co_argcount:
        return True
    name = code.co_varnames[at]
    return any(name in re.findall(r"\w+", step.argrepr) for step in dis.get_instructions(code))


def _same_result(trial: Trial, case: Case, other: Case) -> bool:
    return trial.outcome(case).kind == "returned" and agree(trial.outcome(case), trial.outcome(other))


def _changes(exercise: Exercise, example: Case) -> Iterator[tuple[str, Change]]:
    arguments = list(exercise.arguments(example).items())
    for at, (name, value) in enumerate(arguments):
        if fits(value, float):
            yield from ((f"`{name}` {words}", partial(_changed, [at], how)) for words, how in OF_A_NUMBER.items())
        elif isinstance(value, list):
            yield from ((f"`{name}` {words}", partial(_changed, [at], how)) for words, how in OF_A_LIST.items())
    if exercise.paired and arguments:
        for words, how in list(OF_A_LIST.items())[:4]:
            yield f"each list {words}", partial(_changed, list(exercise.paired), how)
    for (one, (name, value)), (other, (other_name, other_value)) in combinations(enumerate(arguments), 2):
        if (fits(value, float) and fits(other_value, float)) or type(value) is type(other_value):
            yield f"`{name}` and `{other_name}` changed places", partial(_swapped, one, other)


def _with(at: int, value: Any, case: Case) -> Case:
    return (*case[:at], value, *case[at + 1 :])


def _changed(places: list[int], how: Callable[[Any], Any], case: Case) -> Case:
    return tuple(how(value) if at in places else value for at, value in enumerate(case))


def _swapped(one: int, other: int, case: Case) -> Case:
    return _with(one, case[other], _with(other, case[one], case))
