"""What must be true of every exercise's data."""

import re
from dataclasses import replace

import pytest

from batchlib.checks import CheckFailed, check
from batchlib.course import COURSE
from tests.support.course import CHAPTERS, EXERCISES, cell, read
from tests.support.mutation import define, mutants, retyped, unseen_cases
from workbook import material
from workbook.check.verdict import Trial
from workbook.check.words import title

each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)
WITH_INPUTS = [exercise for exercise in EXERCISES if exercise.parameters]
MISTAKES = [
    pytest.param(exercise, at, id=f"{exercise.name}-{mistake.__name__}")
    for exercise in EXERCISES
    for at, mistake in enumerate(exercise.mistakes)
]


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_has_the_same_few_files(chapter):
    names = {path.name for path in COURSE.chapters[chapter].glob("[!.]*")} - {"__pycache__"}
    required = {"lesson.md", "assignment.md", "checks.py", "mistakes.py", "quiz.md", "quiz.py"}
    assert names - {"examples.py", "given.py"} == required


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_worked_solutions_pass_under_many_seeds(chapter):
    notebook, names = read(material.solutions(chapter)), {}
    for exercise in COURSE.exercises(chapter):
        exec(cell(notebook, exercise.name).source, names)
        for seed in (None, 1, 2**31):
            assert check(exercise.name, names[exercise.name], seed=seed) is None


@each_exercise
def test_is_complete(exercise):
    assert len(exercise.mistakes) >= 2
    assert len({title(mistake) for mistake in exercise.mistakes}) == len(exercise.mistakes)
    assert len(set(exercise.hints)) == 3
    assert all(exercise.allowed(*case) for part in exercise.parts for case in part.fixed)


@each_exercise
def test_no_experiment_blames_a_rule_with_nothing_to_compare(exercise):
    for experiment in (experiment for part in exercise.parts for experiment in part.experiments):
        assert experiment.control is not None or experiment.gives
        assert experiment.control is None or exercise.allowed(*experiment.control)
        assert experiment.control != experiment.case


@pytest.mark.parametrize(("exercise", "at"), MISTAKES)
def test_each_mistake_fails_under_its_own_name(exercise, at):
    for seed in (None, 7):
        with pytest.raises(CheckFailed) as failure:
            check(exercise.name, retyped(exercise).mistakes[at], seed=seed)
        assert failure.value.mistake == title(exercise.mistakes[at]), failure.value


@each_exercise
@pytest.mark.slow
def test_no_part_gives_points_for_a_constant_or_a_refusal(exercise):
    def refuses(*_):
        raise ValueError

    for part in exercise.parts:
        for answer in [refuses, *(lambda *_, value=value: value for value in (None, 0, 1, [], True, "", {}))]:
            with pytest.raises(CheckFailed):
                check(exercise.name, answer, part=part.name)


@pytest.mark.parametrize("exercise", WITH_INPUTS, ids=lambda exercise: exercise.name)
@pytest.mark.slow
def test_every_mutant_that_changes_behaviour_fails(exercise):
    exercise = replace(exercise, max_lines=100_000)  # Many mutants never return.
    trials = {source: Trial(exercise, define(source, exercise), 0, COURSE.bounds) for source in set(mutants(exercise))}
    survivors = [source for source in sorted(trials) if not any(map(trials[source].first_failure, exercise.parts))]
    assert len(survivors) < len(trials) / 3
    for case in unseen_cases(exercise) if survivors else []:
        for source in survivors:
            assert not trials[source].failure(case), f"passes, but on {case}:\n{source}"


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_the_examples_in_statements_are_right(chapter):
    notebook, names, examples = read(material.solutions(chapter)), {}, 0
    for exercise in COURSE.exercises(chapter):
        exec(cell(notebook, exercise.name).source, names)
    prose = " ".join(" ".join(text.source.split()) for text in notebook.cells if text.cell_type == "markdown")
    for call, result in re.findall(r"`(\w+\([^`]*\))` is `([^`]+)`", prose):
        got, stated = eval(call, names), eval(result, names)
        assert got == stated or got == pytest.approx(stated), call
        examples += 1
    assert examples >= 1
