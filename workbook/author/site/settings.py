"""What a site is built from, and where its parts go."""

import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from nbformat import NotebookNode

from workbook import material
from workbook.course import Course
from workbook.errors import InputError

BOOK, LITE, COLAB = "book", "lite", "colab"


class Settings:
    """`url` is where the site will be served. `colab_url` is the address at which Colab opens its `colab` folder."""

    def __init__(self, course: Course, url: str = "", colab_url: str = "", solutions: bool = True) -> None:
        self.course, self.solutions = course, solutions
        self.url, self.colab_url = url and _folder_address(url), colab_url and _folder_address(colab_url)
        if colab_url and not url:
            raise InputError("a Colab copy installs the course from the site, so give the site's --url too")
        if not (course.root / BOOK).is_dir():
            raise InputError(f"the site is built from a clone of the course, and {course.root} is not one")

    def packages(self, place: str) -> dict[str, list[str]]:
        """What the course needs in the browser, or on Colab."""
        return dict(tomllib.loads((self.course.root / BOOK / "packages.toml").read_text(encoding="utf-8"))[place])

    def notebooks(self) -> dict[Path, NotebookNode]:
        """A fresh copy of each built notebook that the site has, by its place in the course."""
        names = material.notebooks(self.course.root, self.solutions)
        names.remove(material.lesson("demo"))  # It is for a projector.
        return {name: nbformat.read(self.course.root / name, 4) for name in names}


def _folder_address(address: str) -> str:
    """The address with a final slash. It goes into HTML and a shell command, so it must be safe in both."""
    if not re.fullmatch(r"https?://[\w.:/~%-]+", address, re.ASCII) or not urlsplit(address).hostname:
        raise InputError(
            f"{address!r} is not the address of a folder: it must start with https:// or http://, and hold only "
            "letters, digits and . : / ~ % - _"
        )
    return address.rstrip("/") + "/"
