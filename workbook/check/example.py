"""The worked example: the right steps on one input, up to the first at which the learner's result departs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbook.check.exercise import Step
from workbook.check.outcome import Outcome, same
from workbook.check.verdict import Failure, Trial
from workbook.check.words import show

NOTHING = object()


@dataclass(frozen=True)
class Example:
    steps: Sequence[Step] = ()
    yours: str = ""  # What the learner has at the last step, if it is wrong.


def worked_example(trial: Trial, failure: Failure) -> Example:
    exercise, steps = trial.exercise, []
    if not exercise.walk:
        return Example()
    for step in exercise.walk(trial.of(exercise.reference, failure.case).value, *failure.case):
        steps.append(step)
        case = failure.case if step.on is None else step.on
        if not step.about or not exercise.allowed(*case):
            continue
        got, right = trial.outcome(case), trial.of(exercise.reference, case)
        if got.kind != "returned" and step.on is None:  # With no result, no step can be told from another.
            continue
        if got.kind != right.kind or not same(_picked(got.value, step), _picked(right.value, step)):
            return Example(steps, ("" if case == failure.case else "for that input ") + _said(got, right, step))
    return Example(steps if failure.case else ())  # With no input, all the steps would be the solution.


def _picked(value: Any, step: Step) -> Any:
    try:
        if callable(step.at):
            return step.at(value)
        for key in step.at:
            value = value[key]
        return value
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return NOTHING


def _said(got: Outcome, right: Outcome, step: Step) -> str:
    if got.kind != "returned":
        return "your code never finishes" if got.kind == "endless" else "your code stops with an error"
    if right.kind == "refused":
        return "you accept it"
    value = _picked(got.value, step)
    if value is NOTHING:
        return "you have nothing there"
    return f"you have {value if isinstance(value, str) and callable(step.at) else show(value)}"
