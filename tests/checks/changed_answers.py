"""Judging a worked solution with one piece of its text changed."""

from batchlib.course import COURSE
from tests.support.mutation import define, retyped
from workbook.check.verdict import Trial
from workbook.check.worked import CODE_CELL


def failed_parts(name, right, wrong):
    exercise = COURSE.find(name)
    with open(retyped(exercise).reference.__code__.co_filename, encoding="utf-8") as assignment:
        source = next(cell for cell in CODE_CELL.findall(assignment.read()) if f"def {name}(" in cell)
    assert source.count(right) == 1
    trial = Trial(exercise, define(source.replace(right, wrong), exercise), 0, COURSE.bounds)
    return [part.name for part in exercise.parts if trial.first_failure(part)]
