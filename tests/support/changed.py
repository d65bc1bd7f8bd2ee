"""A worked solution with one change, and what the checker makes of it."""

from pathlib import Path

import pytest

from batchlib.checks import CheckFailed, check
from batchlib.course import COURSE
from tests.support.mutation import define, retyped
from workbook.check.verdict import Trial
from workbook.check.worked import CODE_CELL


def changed(name, right, wrong):
    """`right` is a piece of the solution's cell, as assignment.md has it."""
    exercise = COURSE.find(name)
    assignment = Path(retyped(exercise).reference.__code__.co_filename).read_text(encoding="utf-8")
    source = next(cell for cell in CODE_CELL.findall(assignment) if f"def {name}(" in cell)
    assert source.count(right) == 1
    return define(source.replace(right, wrong), exercise)


def lost_parts(answer, seeds=range(3)):
    """The parts that it fails under any of these seeds."""
    exercise = COURSE.find(answer.__name__)
    return [
        part.name
        for part in exercise.parts
        if any(Trial(exercise, answer, seed, COURSE.bounds).first_failure(part) for seed in seeds)
    ]


def failed_parts(name, right, wrong):
    return lost_parts(changed(name, right, wrong), seeds=[0])


def finding(answer):
    with pytest.raises(CheckFailed) as failure:
        check(answer.__name__, answer)
    return failure.value.finding
