"""Reading a notebook that a learner has worked in."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from batchlib.checks._catalogue import chapters
from batchlib.errors import InputError

MAX_MB = 100


@dataclass(frozen=True)
class Work:
    """The chapter that a notebook answers, and the source of its code cells."""

    chapter: str
    cells: list[str]


def read_work(path: Path) -> Work:
    """Needs no metadata, since some editors strip it."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such notebook")
    if path.stat().st_size > MAX_MB * 1e6:
        raise InputError(f"{path} is larger than {MAX_MB} MB; clear its outputs and save it again")
    try:
        cells = json.loads(path.read_bytes())["cells"]  # From bytes, json allows a byte-order mark and UTF-16.
        code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is not a Jupyter notebook, or is damaged") from None
    defined = set(re.findall(r"^(?:async )?def (\w+)|^(\w+) *= *lambda", "\n".join(code), re.M))
    names = {name for pair in defined for name in pair} | set(re.findall(r'check\("(\w+)"', "\n".join(code)))
    found = {chapter: sum(each.name in names for each in exercises) for chapter, exercises in chapters().items()}
    chapter = max(found, key=found.__getitem__)
    if not found[chapter]:
        raise InputError(f"{path} holds no exercise of this course; those are in the exercises folder")
    return Work(chapter, code)
