"""Looking for the cause of a failure, by calling the learner's own function on more inputs. No clock limits the search."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from workbook.check import crashes, mistakes, scale
from workbook.check.example import Example, worked_example
from workbook.check.exercise import Function, Part
from workbook.check.outcome import fits
from workbook.check.verdict import Failure, Trial
from workbook.check.words import clause, title

TOLERATED: tuple[type[Exception], ...] = (Exception,)  # A search that trips on an odd answer must not hide the verdict.
MOST_CAUSES = 3


@dataclass(frozen=True)
class Cause:
    """`words` are a clause. `general` says the same without any input, for a hidden case, or is empty if nothing can."""

    words: str
    general: str
    mistake: Function | None = None


@dataclass
class Diagnosis:
    """`causes` has the most telling first, and `failure` is the one to show for it."""

    failure: Failure
    causes: list[Cause] = field(default_factory=list)
    example: Example = field(default_factory=lambda: Example([]))

    @property
    def mistakes(self) -> list[Function]:
        return [cause.mistake for cause in self.causes if cause.mistake]

    def add(self, words: str | None, general: str | None = None, mistake: Function | None = None) -> None:
        if words and len(self.causes) < MOST_CAUSES:
            self.causes.append(Cause(words, words if general is None else general, mistake))

    def name(self, mistake: Function) -> None:
        if mistake not in self.mistakes:
            self.add(f"likely mistake: {title(mistake)}", mistake=mistake)


def diagnose(trial: Trial, part: Part, failure: Failure) -> Diagnosis:
    found = Diagnosis(failure)
    if failure.kind == "endless":  # Each further call could cost as much again.
        found.add(crashes.hang(failure))
        return found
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
    exercise, failure = trial.exercise, found.failure

    def shows_here_first(named: list[Function]) -> list[Function]:
        return sorted(named, key=lambda mistake: not trial.failure(failure.case, trial.of(mistake, failure.case)))

    for mistake in shows_here_first(mistakes.whole_story(trial, failure)):
        found.name(mistake)
    if found.causes:
        return

    has_gaps = isinstance(failure.got.value, list) and None in failure.got.value  # A step says where, which helps more.
    if failure.kind == "crashed":
        found.add(crashes.crash(exercise, failure, True), crashes.crash(exercise, failure, False) or "")
    elif not has_gaps:
        found.add(crashes.wrong_kind(exercise, failure))
    for mistake in shows_here_first(mistakes.part_of_the_story(trial, part, failure)):
        found.name(mistake)
    if not exercise.judged and _add_scale(trial, found):  # Every experiment would fail for that one reason.
        return
    _add_experiments(trial, part, found)
    if not found.causes and exercise.examine and failure.got.kind == "returned" and failure.kind != "shape":
        cause = exercise.examine(lambda *case: _answer_to(trial, case), failure.got.value, *failure.case)
        found.add(cause and clause(cause), general="")
    if found.causes:
        for other in exercise.parts:
            if other is not part:
                _add_experiments(trial, other, found)


def _add_scale(trial: Trial, found: Diagnosis) -> bool:
    """A factor or the like, alone or on top of one named mistake. Returns whether there is one."""
    plain = scale.always_off(trial, trial.exercise.reference)
    if plain:
        # What a named mistake leaves unchanged is off in the same way from it, so that is another fault.
        others = [scale.always_off(trial, mistake) for mistake in found.mistakes]
        found.add(", and ".join([words for words in plain if all(words in other for other in others)][:2]))
        return True
    on_top = {mistake: scale.always_off(trial, mistake) for mistake in trial.exercise.mistakes}
    fitting = [mistake for mistake, relations in on_top.items() if relations]
    if len(fitting) != 1 or found.mistakes:
        return False
    found.name(fitting[0])
    found.add(f"on top of that, {on_top[fitting[0]][0]}")
    return True


def _add_experiments(trial: Trial, part: Part, found: Diagnosis) -> None:
    for experiment in part.experiments:
        failure = trial.failure(experiment.case)
        if not failure or failure.kind not in ("wrong", "objection", "shape"):
            continue
        if experiment.control is not None and trial.failure(experiment.control):
            continue
        if experiment.gives is not None and (failure.kind == "shape" or not experiment.gives(failure.got.value)):
            continue
        is_explained = any(mistakes.like(trial, mistake, experiment.case) for mistake in found.mistakes)
        words = clause(experiment.finding)
        if not is_explained and words not in [cause.words for cause in found.causes]:
            if not found.causes:
                found.failure = failure
            found.add(words)


def _answer_to(trial: Trial, case: tuple[Any, ...]) -> Any:
    """None if the learner gives no answer of the right shape."""
    got = trial.outcome(case)
    return got.value if fits(got.value, trial.exercise.shape) else None


def _first_wrong_step(found: Diagnosis) -> str:
    """With no cause to name, says where the answer goes wrong. A step on the whole result would only repeat it."""
    if not found.example.yours:
        return ""
    step = found.example.steps[-1]
    if not (step.at or step.on is not None or found.failure.expected.kind == "refused"):
        return ""
    place = "at this step" if step.about.lower() in step.words.lower() else f"at {step.about}"
    return f"your answer first goes wrong {place}: {clause(step.words)}, but {found.example.yours}"
