"""A notebook's cells as a reader sees them, who has nothing to run and nothing to move."""

import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from workbook import asleep, material
from workbook.author.notebooks import read
from workbook.course import Course
from workbook.lesson import WAKE

THINK = "Settle on your answer before you look."
STATEMENTS = (
    "These go with [the lesson]({lesson}). The statements are here to read. To write your answers, and have them checked "
    "as you go, run the page."
)
MARKERS = re.compile(r"^.*### (BEGIN|END) SOLUTION.*\n?", re.M)


def lesson(course: Course, name: Path, built: NotebookNode, images: Path) -> list[NotebookNode]:
    """The book's prose, with the outputs that the `built` notebook has. The widgets' pictures are saved in `images`."""
    chapter = course.chapters.get(name.stem)
    source = chapter / "lesson.md" if chapter else course.lessons[0] / f"{name.stem}.md"
    ran, cells = {cell.id: cell for cell in built.cells}, []
    for cell in read(course, source, for_book=True).cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown":
            cells.append(cell)
        elif "predict" in tags:
            cells.append(new_markdown_cell(_folded(cells.pop(), ran[cell.id])))
        elif asleep.markdown(asleep.STILL) in ran[cell.id].outputs:
            cells.append(new_markdown_cell(_tabs(cell, images / f"{name.stem}-{cell.id}")))
        elif {"progress", "practice"}.isdisjoint(tags):
            cells.append(_with_alt_text(ran[cell.id]))
    return cells


def assignment(name: Path, built: NotebookNode) -> list[NotebookNode]:
    """Without the cells that only call the checker."""
    cells = []
    for cell in built.cells:
        if "intro" in cell.metadata.get("tags", []) and name.parts[0] == "exercises":
            lesson = f"../../{material.lesson(name.parent.name).as_posix()}"
            cell.source = cell.source.partition("\n")[0] + "\n\n" + STATEMENTS.format(lesson=lesson)
        marks = cell.metadata.get("nbgrader", {})
        is_check = marks.get("grade") and not marks["solution"]
        if not is_check:
            cell.source = MARKERS.sub("", cell.source)
            cells.append(cell)
    return cells


def _folded(question: NotebookNode, asking: NotebookNode) -> str:
    html = asking.outputs[0].data["text/html"].replace(WAKE, THINK)
    return f"````{{container}} prediction\n{question.source}\n\n```{{raw}} html\n{html}\n```\n````"


def _tabs(cell: NotebookNode, stem: Path) -> str:
    """A tab for each picture that the widget's `stills` gives. The cell must end on the widget, and run by itself."""
    *lines, last = cell.source.splitlines()
    names: dict[str, Any] = {}
    exec("\n".join(lines), names)
    tabs = []
    for at, (label, png, sentence) in enumerate(eval(last, names).stills()):
        path = stem.with_name(f"{stem.name}-{at}.png")
        material.write_whole(path, png)
        tabs.append(f"````{{tab-item}} {label}\n```{{image}} {path.name}\n:alt: {sentence!r}\n```\n\n{sentence}\n````")
    return "\n".join(["`````{tab-set}", *tabs, "`````"])


def _with_alt_text(cell: NotebookNode) -> NotebookNode:
    """Moves a picture's alt text from the output to the cell, where myst-nb reads it."""
    for output in cell.outputs:
        look = output.get("metadata", {}).pop("image/png", None)
        if look:
            cell.metadata["mystnb"] = {"image": {"alt": look["alt"]}}
    return cell
