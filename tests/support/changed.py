"""A worked solution with one change, and what the checker makes of it."""

import math

import pytest

from batchlib.checks import CheckFailed, check
from batchlib.course import COURSE
from tests.support.mutation import worked_source
from workbook.check.verdict import Trial


def changed(name, right, wrong):
    source, names = worked_source(COURSE.find(name)), {"math": math}
    assert source.count(right) == 1
    exec(compile(source.replace(right, wrong), "<answer>", "exec"), names)
    return names[name]


def lost_parts(answer, seeds=range(3)):
    """The parts that it fails under any of these seeds."""
    exercise = COURSE.find(answer.__name__)
    return [
        part.name
        for part in exercise.parts
        if any(Trial(exercise, answer, seed, COURSE.bounds).first_failure(part) for seed in seeds)
    ]


def finding(answer):
    with pytest.raises(CheckFailed) as failure:
        check(answer.__name__, answer)
    return failure.value.finding
