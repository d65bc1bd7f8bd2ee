"""Turning a chapter's assignment source into the notebook that nbgrader releases and grades."""

import re
import zlib

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from batchlib.checks._catalogue import chapters
from batchlib.checks._exercise import Exercise, Part
from batchlib.errors import InputError


def grade_id(exercise: Exercise, part: Part) -> str:
    """Gradebooks store these, so the form must never change."""
    return f"{exercise.name}-{part.name.replace(' ', '-')}"


def mark(cell: NotebookNode, name: str, *, solution: bool = False, points: int | None = None) -> NotebookNode:
    cell.id = name
    cell.metadata["nbgrader"] = {
        "grade": points is not None,
        "grade_id": name,
        "locked": not solution,
        **({} if points is None else {"points": points}),
        "schema_version": 3,
        "solution": solution,
        "task": False,
    }
    return cell


def check_cell(exercise: Exercise, part: Part) -> NotebookNode:
    """A visible check, then a hidden one on other cases. The import undoes any use of the name `check`."""
    name = grade_id(exercise, part)
    call = f'check("{exercise.name}", {exercise.name}' + (f', part="{part.name}"' * (len(exercise.parts) > 1))
    lines = ["from batchlib.checks import check, hint", f"{call})"]
    if part.draw:
        seed = zlib.crc32(name.encode())
        lines += ["### BEGIN HIDDEN TESTS", f"{call}, seed={seed})", "### END HIDDEN TESTS"]
    return mark(new_code_cell("\n".join(lines)), name, points=part.points)


def with_checks(cells: list[NotebookNode], chapter: str) -> list[NotebookNode]:
    """Marks each answer cell for nbgrader, and follows it with a check cell for each part of its exercise."""
    waiting = {exercise.name: exercise for exercise in chapters().get(chapter, [])}
    result = []
    for cell in cells:
        result.append(cell)
        if "written" in cell.metadata.get("tags", []):  # Marked by a person. Its tags are: written, its id, its points.
            _, name, points = cell.metadata.pop("tags")
            mark(cell, name, solution=True, points=int(points))
        if cell.cell_type == "code" and "### BEGIN SOLUTION" in cell.source:
            names = [name for name in re.findall(r"^(?:async )?def (\w+)", cell.source, re.M) if name in waiting]
            if not names:
                raise InputError(
                    f"an answer cell of {chapter} defines nothing that is in EXERCISES of batchlib/checks/_{chapter}.py: "
                    + cell.source.partition("### BEGIN SOLUTION")[0].strip()
                )
            exercise = waiting.pop(names[0])
            mark(cell, exercise.name, solution=True)
            result += [check_cell(exercise, part) for part in exercise.parts]
    if waiting:
        raise InputError(f"lessons/{chapter}/assignment.md has no answer cell for {', '.join(waiting)}")
    return result
