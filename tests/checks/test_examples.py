"""What must be true of every exercise's worked example and picture."""

import pytest

from batchlib.course import COURSE
from tests.support.course import EXERCISES
from tests.support.mutation import retyped
from workbook.check.example import worked_example
from workbook.check.outcome import trusted
from workbook.check.verdict import Failure, Trial


def over(exercises):
    return pytest.mark.parametrize("exercise", list(exercises), ids=lambda exercise: exercise.name)


def failures(exercise):
    """Each named mistake's trial, with its first failure."""
    for mistake in retyped(exercise).mistakes:
        trial = Trial(exercise, mistake, 0, COURSE.bounds)
        yield trial, next(filter(None, map(trial.first_failure, exercise.parts)))


@over(EXERCISES)
def test_it_can_explain_a_mistake_that_it_does_not_list(exercise):
    assert exercise.walk or exercise.examine or any(part.experiments for part in exercise.parts)


@over(exercise for exercise in EXERCISES if exercise.walk)
def test_a_right_answer_never_leaves_the_worked_example(exercise):
    trial = Trial(exercise, retyped(exercise).reference, 0, COURSE.bounds)
    for case in trial.all_evidence[::3]:
        assert not worked_example(trial, Failure("wrong", case, trial.outcome(case), trial.expected(case))).yours


@over(exercise for exercise in EXERCISES if exercise.walk)
def test_wrong_answers_leave_it(exercise):
    returned = [(trial, failure) for trial, failure in failures(exercise) if failure.got.kind == "returned"]
    assert sum(bool(worked_example(*pair).yours) for pair in returned) > len(returned) / 2


@over(exercise for exercise in EXERCISES if exercise.picture)
def test_wrong_answers_are_drawn(exercise):
    judged = (failure for _, failure in failures(exercise) if failure.kind in ("wrong", "objection"))
    wrong = (failure for failure in judged if failure.got.kind == "returned")
    pictures = (
        exercise.picture(failure.got.value, trusted(exercise, exercise.reference, failure.case).value, *failure.case)
        for failure in wrong
    )
    picture = next(picture for picture in pictures if picture and "Marked" in picture.alt)
    assert "image/png" in picture._repr_mimebundle_()[0]


def test_at_least_twenty_exercises_draw():
    assert sum(bool(exercise.picture) for exercise in EXERCISES) >= 20
