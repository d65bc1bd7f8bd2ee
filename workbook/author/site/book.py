"""The book: Sphinx, on the notebooks as they read without a kernel, and on the manual."""

import runpy
import shutil
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from workbook import material
from workbook.author.notebooks import write
from workbook.author.site import pages, tools
from workbook.author.site.decks import Pictures
from workbook.author.site.settings import BOOK, COLAB, LITE, Settings

EXTRA = "extra"  # Sphinx copies what is in it to the top of the site.
UNSEARCHED = ("code", "authoring", "benchmarks", "recorder", "private", "presenter")  # A maintainer's, or with answers.
IF_STUCK = "If the hints are not enough, you can [open the worked solutions](../../{})."


def build(settings: Settings, source: Path, out: Path) -> None:
    """Any warning, such as for a dead link, stops the build."""
    course, notebooks = settings.course, settings.notebooks()
    shutil.copytree(course.root / BOOK, source)
    shutil.copytree(course.root / "docs", source / "docs")
    shutil.copy(course.root / "README.md", source)
    scene = Pictures(source / EXTRA, 0).sliders(runpy.run_path(str(source / "front.py"))["DECK"], "svg")
    front = source / "index.md"
    front.write_text(front.read_text(encoding="utf-8").replace("<!-- scene -->", pages.raw(scene)), encoding="utf-8")
    for page in (source / "docs" / f"{name}.md" for name in UNSEARCHED):
        page.write_text(f"---\nnosearch: true\n---\n{page.read_text(encoding='utf-8')}", encoding="utf-8")
    for name, notebook in notebooks.items():
        if name.parts[0] == "notebooks":
            notebook.cells = pages.lesson(course, name, notebook, Pictures(source / EXTRA, 1))
        else:
            notebook.cells = pages.assignment(name, notebook)
    for chapter in course.chapters:
        lesson, exercises, solutions = (
            material.lesson(chapter),
            material.exercises(chapter),
            material.solutions(chapter),
        )
        for name in notebooks.keys() & {lesson, exercises, solutions}:
            _add_buttons(notebooks[name], name, settings)
        notebooks[lesson].cells.append(
            new_markdown_cell(f"```{{toctree}}\n:hidden:\nExercises </{exercises.as_posix()}>\n```")
        )
        if solutions in notebooks:  # Only this link leads there: no list, search or Next button does.
            notebooks[solutions].metadata.update(orphan=True, nosearch=True)
            notebooks[exercises].cells.append(new_markdown_cell(IF_STUCK.format(solutions.as_posix())))
    for name, notebook in notebooks.items():
        write(notebook, source / name)
    options = ["--fail-on-warning", "--quiet", "--jobs", "auto", "--doctree-dir", f"{source}-doctrees"]
    tools.python("sphinx", *options, source, out, cwd=source)


def _add_buttons(notebook: NotebookNode, name: Path, settings: Settings) -> None:
    """Below the title, a button for each place where the page can be run."""
    top, path = "../" * len(name.parent.parts), name.as_posix()
    buttons = [f'<a href="{top}{LITE}/lab/index.html?path={path}">Run it in your browser</a>']
    if settings.colab_url:
        buttons.append(f'<a href="{settings.colab_url}{path}">Open it in Colab</a>')
    elif settings.url:
        buttons.append(f'<a href="{top}{COLAB}/{path}" download>Download it for Colab</a>')
    if name.parts[0] == "notebooks":
        buttons.append("<small>To change the code as the text suggests, run the page.</small>")
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f'{title}\n\n<p class="launch">{" ".join(buttons)}</p>\n\n{rest}'
