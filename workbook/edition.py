"""Telling the cells that the course gave from those that a learner typed.

An edition of a notebook is the list of its cells' fingerprints. A built notebook carries its own in its metadata.
Those of format version 1 carry none, so theirs are in a table beside the chapters.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from workbook.course import Course
from workbook.notebook import Cell


def fingerprint(cell: Cell) -> str:
    return hashlib.sha256(f"{cell.kind}\n{cell.source.rstrip()}".encode()).hexdigest()[:12]


def fingerprints(cells: Iterable[Cell]) -> list[str]:
    """Empty cells are left out, since running a notebook to its end adds one."""
    return [fingerprint(cell) for cell in cells if cell.source.strip()]


def stamp(notebook: Any) -> None:
    """Writes a built notebook's edition into its metadata."""
    cells = [Cell(cell.cell_type, cell.source) for cell in notebook.cells]
    notebook.metadata["workbook"] = {"edition": " ".join(fingerprints(cells))}


def stamped(notebook: dict[str, Any]) -> list[str]:
    """The edition that a notebook says it began as, if it says."""
    match notebook:
        case {"metadata": {"workbook": {"edition": str(prints)}}}:
            return prints.split()
    return []


def first(course: Course, name: Path) -> list[str]:
    """The edition of that notebook in format version 1, if it had one."""
    table: dict[str, str] = json.loads((course.root / "lessons" / "format-1.json").read_bytes())
    return table.get(name.as_posix(), "").split()
