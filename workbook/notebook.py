"""Reading a notebook that a learner has worked in."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbook.course import Course
from workbook.errors import InputError
from workbook.text import decoded

MAX_MB = 100
MAX_SOURCE_MB = 2
MAX_CELLS = 5000
SHEET = re.compile(r"^# Quiz ([\w-]+), sheet (\w+)", re.M)  # It begins each answer cell of a quiz.


class NoExercises(InputError):
    """The file is a notebook, but not one to score."""


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    name: str = ""  # Its grade id, or else its id.
    has_grade_id: bool = False


@dataclass(frozen=True)
class Work:
    chapters: list[str]  # Those that the notebook answers, the likeliest first.
    cells: list[Cell]
    python: tuple[int, ...] = ()  # The version that last ran it.
    saved: dict[str, Any] = field(default_factory=dict)  # The notebook's metadata, without its cells.

    @property
    def chapter(self) -> str:
        return self.chapters[0]


def read_work(path: Path, course: Course) -> Work:
    """Finds a notebook's chapter from its code, since some editors strip metadata."""
    saved, cells = read_whole(path)
    code = "\n".join(cell.source for cell in cells if cell.kind == "code")
    defined = {name for pair in re.findall(r"^ *(?:async )?def (\w+)|^(\w+) *= *lambda", code, re.M) for name in pair}
    labelled = set(re.findall(r'check\("(\w+)"', code)) | {cell.name for cell in cells}
    quizzes = [name for name, _ in SHEET.findall(code) if name in course.quizzes]
    if quizzes:
        return Work(list(dict.fromkeys(quizzes)), cells)
    home = course.homes()
    found = Counter(chapter for name, chapter in home.items() if name in defined | labelled)
    if not found:
        raise NoExercises(f"{path} holds no exercise of this course; those are in the exercises folder")
    # A function that only shares its name with another chapter's exercise does not make this that chapter.
    certain = {home[name] for name in labelled if name in home}
    ranked = [chapter for chapter, _ in found.most_common()]
    chapters = [ranked[0], *(chapter for chapter in ranked[1:] if chapter in certain)]
    return Work(chapters, cells, _python(saved), {"metadata": saved.get("metadata")})


def _python(saved: dict[str, Any]) -> tuple[int, ...]:
    match saved:
        case {"metadata": {"language_info": {"version": str(version)}}}:
            return tuple(map(int, re.findall(r"\d{1,3}", version)[:2]))
    return ()


def read_cells(path: Path) -> list[Cell]:
    return read_whole(path)[1]


def read_whole(path: Path) -> tuple[dict[str, Any], list[Cell]]:
    """The notebook as it is saved, and its cells."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such notebook")
    if path.stat().st_size > MAX_MB * 1e6:
        raise InputError(f"{path} is larger than {MAX_MB} MB; clear its outputs and save it again")
    content = path.read_bytes()
    if not content.strip():
        raise InputError(f"{path} is an empty file")
    try:
        saved = json.loads(decoded(content))
        cells = list(map(_cell, saved["cells"]))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{path} is not a Jupyter notebook, or is damaged{where}") from None
    if len(cells) > MAX_CELLS or sum(len(cell.source) for cell in cells) > MAX_SOURCE_MB * 1e6:
        raise InputError(f"{path} has more than {MAX_CELLS} cells or {MAX_SOURCE_MB} MB of text in them")
    return saved, cells


def _cell(cell: Any) -> Cell:
    source = "".join(cell.get("source") or "").replace("\r\n", "\n").encode(errors="replace").decode()
    source = re.sub(r"(data:image/\w+;base64,)[\w+/=]{1000,}", r"\1", source)  # Colab pastes pictures inline.
    try:
        name, has_grade_id = cell["metadata"]["nbgrader"]["grade_id"], True
    except (KeyError, TypeError):
        name, has_grade_id = cell.get("id", ""), False
    return Cell(str(cell["cell_type"]), source, str(name), has_grade_id)
