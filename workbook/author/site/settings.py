"""What a site is built from, and where its parts go."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import nbformat
from nbformat import NotebookNode

from workbook import material
from workbook.course import Course
from workbook.errors import InputError

BOOK, LITE, COLAB = "book", "lite", "colab"


@dataclass(frozen=True)
class Settings:
    """`url` is where the site will be served. `colab_url` is the address at which Colab opens its `colab` folder."""

    course: Course
    url: str = ""
    colab_url: str = ""
    solutions: bool = True

    def __post_init__(self) -> None:
        for name in ("url", "colab_url"):
            if address := getattr(self, name):
                object.__setattr__(self, name, _folder_address(address))
        if self.colab_url and not self.url:
            raise InputError("a Colab copy installs the course from the site, so give the site's --url too")
        if not (self.course.root / BOOK).is_dir():
            raise InputError(f"the site is built from a clone of the course, and {self.course.root} is not one")

    def packages(self, place: str) -> dict[str, list[str]]:
        """What the course needs in the browser, or on Colab."""
        table: dict[str, Any] = tomllib.loads((self.course.root / BOOK / "packages.toml").read_text(encoding="utf-8"))
        return dict(table[place])

    def notebooks(self) -> dict[Path, NotebookNode]:
        """A fresh copy of each built notebook that the site has, by its place in the course."""
        names = material.notebooks(self.course.root, self.solutions)
        names.remove(material.lesson("demo"))  # It is for a projector.
        return {name: nbformat.read(self.course.root / name, 4) for name in names}


def _folder_address(address: str) -> str:
    """It goes into pages and into a command, so it may hold nothing that means anything there."""
    if not re.fullmatch(r"https?://[\w.:/~%-]+", address, re.ASCII) or not urlsplit(address).hostname:
        raise InputError(
            f"{address!r} is not the address of a folder: it must start with https:// or http://, and hold only "
            "letters, digits and . : / ~ % - _"
        )
    return address.rstrip("/") + "/"
