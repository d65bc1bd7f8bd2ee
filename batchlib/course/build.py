"""`make build`: notebooks/, solutions/ and exercises/ from lessons/."""

import logging
import os
import sys
import tempfile
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from batchlib.course import kernel, material
from batchlib.course.assignment import with_checks
from batchlib.course.config import configure

METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def read(source: Path) -> NotebookNode:
    """A source file as a notebook, with ids that are the same on every build."""
    notebook: NotebookNode = jupytext.read(source, fmt="md")
    notebook.metadata = nbformat.from_dict(METADATA)
    for at, cell in enumerate(notebook.cells):
        cell.id = f"{source.stem}-{at}"
        tags = cell.metadata.get("tags", [])
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if "reveal" in tags:  # Its saved output would spoil a prediction. Running the cell unfolds it.
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
    return notebook


def solution(folder: Path) -> NotebookNode:
    notebook = read(folder / "assignment.md")
    notebook.cells = with_checks(notebook.cells, folder.name)
    notebook.metadata["batchlib"] = {"chapter": folder.name}
    return notebook


def release(notebook: NotebookNode, chapter: str) -> NotebookNode:
    """What nbgrader releases. It works in a scratch folder, since it deletes the release that it finds."""
    with tempfile.TemporaryDirectory() as scratch:
        write(notebook, Path(scratch) / material.solutions(chapter))
        config = Config()
        configure(config)
        config.CourseDirectory.update(root=scratch, assignment_id=chapter)
        log = logging.getLogger(__name__)
        GenerateAssignment(coursedir=CourseDirectory(config=config), config=config, log=log).start()
        released: NotebookNode = nbformat.read(Path(scratch) / material.exercises(chapter), 4)
    return released


def execute(notebook: NotebookNode) -> NotebookNode:
    """Runs a lesson, and leaves outputs that read well without a kernel."""
    with tempfile.TemporaryDirectory() as scratch:
        client = NotebookClient(notebook, kernel.async_manager(), timeout=600, record_timing=False)
        client.coalesce_streams, client.store_widget_state = True, False
        client.execute(cwd=scratch, cleanup_kc=True)
    notebook.metadata = nbformat.from_dict(METADATA)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if output.get("name") == "stderr":
            raise RuntimeError(f"a lesson must run without warnings, but this one printed:\n{output.text}")
        # A saved widget has no kernel behind it and would show as an error. Its picture stays.
        output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return notebook


def write(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


def build(checkout: Path, only: list[str]) -> None:
    """Builds the chapters whose names start with one of `only`, or all of them."""
    for folder in sorted((checkout / "lessons").glob("[0-9]*")):
        if not only or folder.name.startswith(tuple(only)):
            print(f"Building {folder.name}")
            worked = solution(folder)
            write(worked, checkout / material.solutions(folder.name))
            write(release(worked, folder.name), checkout / material.exercises(folder.name))
            lesson = execute(read(folder / "lesson.md"))
            if any("batchlib fetch" in out.get("text", "") for cell in lesson.cells for out in cell.get("outputs", [])):
                sys.exit(f"{folder.name} is saved with outputs from public data: run `batchlib fetch` first")
            write(lesson, checkout / material.lesson(folder.name))


def build_pages(checkout: Path) -> None:
    """The pages that are not chapters: contents, glossary and so on. The demo is run only when it is shown."""
    for source in sorted((checkout / "lessons").glob("*.md")):
        write(read(source), checkout / material.lesson(source.stem))


if __name__ == "__main__":
    os.environ["BATCHLIB_LIVE"] = "0"  # Chapter 9 is saved with its stored run, which the prose describes.
    build(Path.cwd(), sys.argv[1:])
    build_pages(Path.cwd())
