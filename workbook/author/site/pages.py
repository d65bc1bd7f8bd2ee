"""A notebook's cells as a reader sees them, who has nothing to run."""

import json
import re
from base64 import b64decode
from html import escape
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from workbook import asleep, material
from workbook.author.notebooks import read
from workbook.author.site.decks import Pictures
from workbook.course import Course
from workbook.lesson import WAKE, Prediction, for_a_script, predictions

THINK = "Settle on your answer before you look."
STATEMENTS = (
    "These go with [the lesson]({lesson}). The statements are here to read. To write your answers, and have them checked "
    "as you go, run the page."
)
MARKERS = re.compile(r"^.*### (BEGIN|END) SOLUTION.*\n?", re.M)
FOLDED = {"code_prompt_show": "Show the code", "code_prompt_hide": "Hide the code"}


def lesson(course: Course, name: Path, built: NotebookNode, pictures: Pictures) -> list[NotebookNode]:
    """The book's prose, with the outputs that the `built` notebook has."""
    chapter = course.chapters.get(name.stem)
    source = chapter / "lesson.md" if chapter else course.lessons[0] / f"{name.stem}.md"
    ran, asked, cells = {cell.id: cell for cell in built.cells}, iter(predictions(source)), []
    is_opening = True  # A chapter opens on its picture, and not on the code that draws it.
    for cell in read(course, source, for_book=True).cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown":
            cells.append(cell)
            is_opening &= not re.search(r"^## ", cell.source, re.M)
        elif "predict" in tags:
            cells.append(new_markdown_cell(_asking(next(asked), cells.pop(), ran[cell.id], pictures)))
        elif asleep.markdown(asleep.STILL) in ran[cell.id].outputs:
            cells.append(new_markdown_cell(raw(pictures.sliders(_widget(cell).deck()))))
        elif {"progress", "practice"}.isdisjoint(tags):
            cells.append(_with_files(ran[cell.id], pictures))
            if is_opening or "hide-input" in tags:
                cells[-1].metadata.update(tags=["hide-input"], mystnb=FOLDED)
    return cells


def assignment(name: Path, built: NotebookNode) -> list[NotebookNode]:
    """Without the cells that only call the checker."""
    cells = []
    for cell in built.cells:
        if "intro" in cell.metadata.get("tags", []) and name.parts[0] == "exercises":
            lesson = f"../../{material.lesson(name.parent.name).as_posix()}"
            cell.source = cell.source.partition("\n")[0] + "\n\n" + STATEMENTS.format(lesson=lesson)
        if cell.id.startswith("hints-"):
            cell.source = f"````{{container}} no-search\n{cell.source}\n````"
        marks = cell.metadata.get("nbgrader", {})
        is_check = marks.get("grade") and not marks["solution"]
        if not is_check:
            cell.source = MARKERS.sub("", cell.source)
            cells.append(cell)
    return cells


def raw(html: str) -> str:
    """Markdown for HTML that the search leaves out."""
    return f"```{{raw}} html\n:class: no-search\n\n{html}\n```"


def _asking(prediction: Prediction, question: NotebookNode, asking: NotebookNode, pictures: Pictures) -> str:
    html = pictures.moved_out(asking.outputs[0].data["text/html"].replace(WAKE, THINK))
    data = escape(json.dumps(for_a_script(prediction)))
    answers = raw(f'<div class="no-search" data-prediction="{data}">{html}</div>')
    return f"````{{container}} prediction\n{question.source}\n\n{answers}\n````"


def _widget(cell: NotebookNode) -> Any:
    """The cell must end on the widget, and run by itself."""
    *lines, last = cell.source.splitlines()
    names: dict[str, Any] = {}
    exec("\n".join(lines), names)
    return eval(last, names)


def _with_files(cell: NotebookNode, pictures: Pictures) -> NotebookNode:
    for output in cell.outputs:
        data = output.get("data", {})
        if "image/png" in data:
            alt = escape(output.metadata.pop("image/png")["alt"])
            output.data = {"text/html": pictures.image(b64decode(data["image/png"]), alt)}
        elif "text/html" in data:
            data["text/html"] = pictures.moved_out(data["text/html"])
    return cell
