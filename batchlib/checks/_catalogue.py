"""Internal: every exercise, found from the chapters' files in this folder."""

import difflib
import importlib
import pkgutil
from functools import cache
from pathlib import Path

from batchlib.checks._exercise import Exercise
from batchlib.errors import InputError


@cache
def chapters() -> dict[str, list[Exercise]]:
    """Exercises by chapter. The file `_01_fill_wait.py` holds the chapter `01_fill_wait`."""
    names = sorted(module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return {
        name[1:]: importlib.import_module(f"batchlib.checks.{name}").EXERCISES for name in names if name[1:3].isdigit()
    }


def find(name: str) -> Exercise:
    known = {exercise.name: exercise for exercises in chapters().values() for exercise in exercises}
    if not isinstance(name, str):
        raise InputError('give the exercise\'s name first, in quotes, as in check("latencies", latencies)')
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1)
        raise InputError(f"there is no exercise {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
    return known[name]
