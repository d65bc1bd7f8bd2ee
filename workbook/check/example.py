"""The worked example: the right steps on one input, and the first at which the learner's result departs."""

from dataclasses import dataclass
from typing import Any

from workbook.check.exercise import Step
from workbook.check.outcome import Outcome, same
from workbook.check.verdict import Failure, Trial
from workbook.check.words import show

NOTHING = object()


@dataclass(frozen=True)
class Example:
    """`steps` end with the one that is marked, if there is one. `yours` is then what the learner has there."""

    steps: list[Step]
    yours: str = ""


def worked_example(trial: Trial, failure: Failure) -> Example:
    exercise, steps, yours = trial.exercise, [], ""
    if not exercise.walk:
        return Example([])
    for step in exercise.walk(trial.of(exercise.reference, failure.case).value, *failure.case):
        steps.append(step)
        case = failure.case if step.on is None else step.on
        if not step.about or not exercise.allowed(*case):
            continue
        got, right = trial.outcome(case), trial.of(exercise.reference, case)
        if got.kind != "returned" and step.on is None:  # With no result, no step can be told from another.
            continue
        if got.kind != right.kind or not same(_picked(got, step), _picked(right, step)):
            yours = ("" if case == failure.case else "for that input ") + _said(got, right, step)
            break
    if not (yours or failure.case):  # With no input, all the steps would be the solution.
        return Example([])
    return Example(steps, yours)


def _picked(outcome: Outcome, step: Step) -> Any:
    try:
        if callable(step.at):
            return step.at(outcome.value)
        value = outcome.value
        for key in step.at:
            value = value[key]
        return value
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return NOTHING


def _said(got: Outcome, right: Outcome, step: Step) -> str:
    if got.kind != "returned":
        return "your code stops with an error" if got.kind != "endless" else "your code never finishes"
    if right.kind == "refused":
        return "you accept it"
    value = _picked(got, step)
    if value is NOTHING:
        return "you have nothing there"
    return f"you have {value if isinstance(value, str) and callable(step.at) else show(value)}"
