"""Copies of the notebooks that work alone, with nothing of the course beside them."""

import posixpath
import re
from pathlib import Path

from nbformat.v4 import new_code_cell

from workbook import material
from workbook.author.notebooks import write
from workbook.author.site.settings import COLAB, Settings

# A hand-in runs where the course is installed already. Names with no version leave Colab's own packages as they are.
INSTALL = """\
# Run this first, each time you connect. It installs the course, and replaces nothing that Colab has.
from importlib.util import find_spec

if not find_spec("{name}"):
    %pip install --quiet {needs}
    %pip install --quiet --no-deps {wheel}"""
LINK = re.compile(r"\]\((?!https?:)([^)#]+)\.ipynb\)")


def build(settings: Settings, wheel: Path, out: Path) -> None:
    needs = " ".join(settings.packages(COLAB)["needs"])
    install = INSTALL.format(name=settings.course.name, needs=needs, wheel=settings.url + wheel.name)
    for name, notebook in settings.notebooks().items():
        if name == material.CONTENTS or all(cell.cell_type == "markdown" for cell in notebook.cells):
            continue
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _linked_to_the_book(cell.source, name, settings.url)
        notebook.cells.insert(0, new_code_cell(install, id="install"))
        write(notebook, out / name)


def _linked_to_the_book(text: str, name: Path, url: str) -> str:
    folder = name.parent.as_posix()
    return LINK.sub(lambda link: f"]({url}{posixpath.normpath(f'{folder}/{link[1]}')}.html)", text)
