"""The book: Sphinx, on the notebooks as they read without a kernel, and on the manual."""

import shutil
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from workbook import material
from workbook.author.notebooks import write
from workbook.author.site import pages, tools
from workbook.author.site.settings import BOOK, COLAB, LITE, Settings


def build(settings: Settings, source: Path, out: Path) -> None:
    """Any warning, such as for a dead link, stops the build."""
    course, notebooks = settings.course, settings.notebooks()
    shutil.copytree(course.root / BOOK, source)
    shutil.copytree(course.root / "docs", source / "docs")
    shutil.copy(course.root / "README.md", source)
    for name, notebook in notebooks.items():
        if name.parts[0] == "notebooks":
            notebook.cells = pages.lesson(course, name, notebook, source / name.parent)
        else:
            notebook.cells = pages.assignment(name, notebook)
    for chapter in course.chapters:
        lesson, *below = (place(chapter) for place in (material.lesson, material.exercises, material.solutions))
        below = [name for name in below if name in notebooks]
        for name in [lesson, *below]:
            _add_buttons(notebooks[name], name, settings)
        entries = "\n".join(f"{name.parts[0].capitalize()} </{name.as_posix()}>" for name in below)
        notebooks[lesson].cells.append(new_markdown_cell(f"```{{toctree}}\n:hidden:\n{entries}\n```"))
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
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f'{title}\n\n<p class="launch">{" ".join(buttons)}</p>\n\n{rest}'
