"""Showing what a cell gave when the course was built, on a machine that lacks the cell's data."""

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from html import escape
from typing import Any

import ipywidgets as ui
from IPython.display import Markdown, display

from workbook import material
from workbook.course import Course
from workbook.errors import InputError
from workbook.lesson.widget import show
from workbook.notebook import read_whole

LABEL = "**Stored result.** A download is missing here, so this is what the lesson gave when the course was built."


def show_stored(course: Course, name: str, offer: str, download: Callable[[], object]) -> None:
    """Shows the saved outputs of the course's own cell that holds `name` in quotes, and a button that says `offer`."""
    outputs = _saved_outputs(course, name)
    display(Markdown(LABEL))
    for output in outputs:
        if "text" in output:
            print("".join(output["text"]), end="", flush=True)
        else:
            data = {kind: "".join(lines) for kind, lines in output["data"].items()}
            display(data, metadata=output["metadata"], raw=True)
    if sys.platform == "emscripten":  # In a browser, Python has no network.
        return
    wake = "For the download, run this cell again and press the button."
    show(_button(offer, download), f"<p><i>{wake}</i></p>", wake)


def _saved_outputs(course: Course, name: str) -> list[dict[str, Any]]:
    for chapter in course.chapters:
        saved, cells = read_whole(course.root / material.lesson(chapter))
        for raw, cell in zip(saved["cells"], cells, strict=True):
            if "public" in raw["metadata"].get("tags", []) and f'"{name}"' in cell.source:
                return list(raw["outputs"])
    raise InputError(f"no result is stored as {name!r}; run `{course.name} fetch` to get the data")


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
