"""What the exercise notebooks import. Each chapter's checks are in `lessons/NN_name/`."""

from collections.abc import Callable
from typing import Any

import workbook.check
from batchlib.course import COURSE
from batchlib.helpers.numeric import count
from workbook import session
from workbook.check import CheckFailed

__all__ = ["CheckFailed", "check", "hint", "solved"]

_course = COURSE.here()
session.explain_missing_answers(_course)


def check(name: str, answer: Callable[..., Any], part: str | None = None, seed: int | None = None) -> None:
    """Returns if `answer` solves the exercise, or the given `part` of it. Otherwise raises `CheckFailed`.

    A different `seed` draws different cases. A right answer passes under every seed.
    """
    seed = 0 if seed is None else count("seed", seed, least=0)
    exercise = _course.find(name)
    with session.recorded(exercise, part):
        is_hidden = seed != 0 or name not in COURSE.homes()
        workbook.check.check(exercise, answer, part, seed, _course.bounds, is_hidden)


def hint(name: str) -> None:
    """Prints a nudge. A second call adds the idea, and a third nearly the code."""
    workbook.check.hint(_course.find(name))


def solved(**answers: Callable[..., Any]) -> bool:
    """Whether these exercises are solved, as in `solved(waits=waits)`. If not, it says so, and raises nothing."""
    return workbook.check.solved([(_course.find(name), answer) for name, answer in answers.items()], _course.bounds)
