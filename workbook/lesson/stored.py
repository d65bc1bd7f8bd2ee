"""What a cell gave when the course was built: a prediction's answer, or a result whose data is missing here."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from html import escape
from typing import Any

import ipywidgets as ui
from IPython.display import Markdown, display

from workbook import asleep, material
from workbook.course import Course
from workbook.errors import InputError
from workbook.lesson import pages
from workbook.lesson.widget import show
from workbook.notebook import Cell, read_whole

LABEL = "**Stored result.** This cell lacks a package or a download, so here is what it gave when the course was built."


def show_stored(course: Course, name: str, offer: str = "", download: Callable[[], object] | None = None) -> None:
    """Shows the saved outputs of the course's own cell that holds `name` in quotes, and a button that says `offer`."""
    outputs = _saved_outputs(course, name, "public")
    display(Markdown(LABEL))
    show_outputs(outputs)
    if download is None or sys.platform == "emscripten":  # In a browser, Python has no network.
        return
    wake = "For the download, run this cell again and press the button."
    show(_button(offer, download), f"<p><i>{wake}</i></p>", wake)


def show_outputs(outputs: list[dict[str, Any]]) -> None:
    for output in outputs:
        if "text" in output:
            print("".join(output["text"]), end="", flush=True)
        else:
            data = {kind: "".join(lines) for kind, lines in output["data"].items()}
            display(data, metadata=output["metadata"], raw=True)


def built_outputs(course: Course, code: str) -> list[dict[str, Any]]:
    """What the lesson's cell with just this code gave in the build. There are none if the learner has changed it."""
    for raw, cell in _cells_with(course, code.strip()):
        if cell.source.strip() == code.strip():
            return [output for output in raw.get("outputs", []) if asleep.STILL not in str(output)]
    return []


def stored_answer(course: Course, name: str) -> str:
    """A prediction's answer as HTML, with its pictures. So it shows at once, and needs no Matplotlib."""
    (output,) = _saved_outputs(course, name, "predict")
    return pages.answer_in("".join(output["data"]["text/html"]))


def _cells_with(course: Course, text: str) -> Iterator[tuple[dict[str, Any], Cell]]:
    """The cells of the built lessons that have this text in them, as saved and as read."""
    for chapter, source in course.chapters.items():
        if text in (source / "lesson.md").read_text(encoding="utf-8-sig"):
            saved, cells = read_whole(course.root / material.lesson(chapter))
            yield from ((raw, cell) for raw, cell in zip(saved["cells"], cells, strict=True) if text in cell.source)


def _saved_outputs(course: Course, name: str, tag: str) -> list[dict[str, Any]]:
    for raw, _ in _cells_with(course, f'"{name}"'):
        if tag in raw["metadata"].get("tags", []):
            return list(raw["outputs"])
    raise InputError(f"no result is stored as {name!r}; `{course.name} start --update` brings a lesson up to date")


def _button(offer: str, download: Callable[[], object]) -> Any:
    button, news = ui.Button(description=offer, layout=ui.Layout(width="auto", flex="none")), ui.HTML()

    def press(_: object) -> None:
        news.value = "Downloading…"
        try:
            with redirect_stdout(io.StringIO()):
                download()
            news.value = "Downloaded. Run this cell again to work out the result yourself."
        except (ValueError, OSError) as error:
            news.value = escape(f"That did not work: {error}.")

    button.on_click(press)
    return ui.HBox([button, news])
