"""Looking for the cause of a failure, by calling the learner's own function on more inputs."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from workbook.check import crashes, mistakes, scale
from workbook.check.example import Example, worked_example
from workbook.check.exercise import Function, Part
from workbook.check.outcome import fits, same
from workbook.check.verdict import Failure, Trial
from workbook.check.words import clause, title

TOLERATED: tuple[type[Exception], ...] = (Exception,)  # A search that trips must not hide the verdict.
MOST_CAUSES = 3


@dataclass(frozen=True)
class Cause:
    words: str  # A clause.
    general: str  # The same with no input in it, for a hidden case. Empty if that cannot be said.
    mistake: Function | None = None


@dataclass
class Diagnosis:
    failure: Failure  # The one to show.
    causes: list[Cause] = field(default_factory=list)  # The most telling first.
    example: Example = field(default_factory=Example)

    @property
    def mistakes(self) -> list[Function]:
        return [cause.mistake for cause in self.causes if cause.mistake]

    def add(self, words: str, general: str | None = None, mistake: Function | None = None) -> None:
        is_new = all(words != cause.words for cause in self.causes)
        if words and is_new and len(self.causes) < MOST_CAUSES:
            self.causes.append(Cause(words, words if general is None else general, mistake))


def diagnose(trial: Trial, part: Part, failure: Failure) -> Diagnosis:
    if failure.kind == "endless":  # Each further call could cost as much again.
        found = Diagnosis(failure)
        found.add(crashes.hang(failure))
        return found
    failure = trial.smallest(failure)
    found = Diagnosis(failure)
    with suppress(*TOLERATED):
        _find_causes(trial, part, found)
    with suppress(*TOLERATED):
        found.example = worked_example(trial, found.failure)
    if not found.causes:
        found.add(_first_wrong_step(found), general="")
    if not found.causes:
        found.add(crashes.wrong_kind(trial.exercise, failure))
    return found


def _find_causes(trial: Trial, part: Part, found: Diagnosis) -> None:
    exercise, failure, got = trial.exercise, found.failure, found.failure.got

    def name(made: list[Function]) -> None:
        """Those that show on the quoted input come first."""
        for mistake in sorted(made, key=lambda mistake: not trial.failure(failure.case, mistake)):
            found.add(f"likely mistake: {title(mistake)}", mistake=mistake)

    def ask(*case: Any) -> Any:
        value = trial.outcome(case).value
        return value if fits(value, exercise.shape) else None

    name(mistakes.full_matches(trial, failure.case))
    if found.causes:
        return

    has_gaps = isinstance(got.value, list) and None in got.value  # A step says where, which helps more.
    if failure.kind == "crashed":
        found.add(crashes.crash(exercise, failure, True), general=crashes.crash(exercise, failure, False))
    elif not has_gaps:
        found.add(crashes.wrong_kind(exercise, failure))
    name(mistakes.partial_matches(trial, part, failure.case))

    relations = [] if exercise.judged else scale.always_off(trial, exercise.reference)
    if relations:
        for mistake in found.mistakes:  # Keep only those that no named mistake accounts for.
            remaining = scale.always_off(trial, mistake)
            relations = [words for words in relations if words in remaining]
        found.add(", and ".join(relations[:2]))
        return  # Every experiment would fail for that one reason.

    _add_experiments(trial, part, found)
    if not found.causes and exercise.examine and got.kind == "returned" and failure.kind != "shape":
        cause = exercise.examine(ask, got.value, *failure.case)
        found.add(clause(cause) if cause else "", general="")
    if found.causes:
        for other in exercise.parts:
            _add_experiments(trial, other, found)


def _add_experiments(trial: Trial, part: Part, found: Diagnosis) -> None:
    for experiment in part.experiments:
        failure = trial.failure(experiment.case)
        if not failure or failure.kind not in ("wrong", "objection", "shape"):
            continue
        if experiment.control is not None and trial.failure(experiment.control):
            continue
        if experiment.gives and (failure.kind == "shape" or not _is_as_described(failure.got.value, experiment.gives)):
            continue
        if not any(mistakes.matches(trial, mistake, experiment.case) for mistake in found.mistakes):
            if not found.causes:
                found.failure = failure
            found.add(clause(experiment.finding))


def _is_as_described(result: Any, gives: list[Any] | Function) -> bool:
    return bool(gives(result)) if callable(gives) else any(same(result, wrong) for wrong in gives)


def _first_wrong_step(found: Diagnosis) -> str:
    """Where the answer leaves the worked example, unless that step is the whole result."""
    if not found.example.yours:
        return ""
    step = found.example.steps[-1]
    if not step.at and step.on is None and found.failure.expected.kind != "refused":
        return ""
    place = "this step" if step.about.lower() in step.words.lower() else step.about
    return f"your answer first goes wrong at {place}: {clause(step.words)}, but {found.example.yours}"
