"""Writing CSV files in which students' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from workbook import material


def write(path: Path, lines: Iterable[Sequence[Any]], encoding: str = "utf-8-sig") -> None:
    write_as_it_is(path, ([_field(value) for value in line] for line in lines), encoding)


def write_as_it_is(path: Path, lines: Iterable[Sequence[str]], encoding: str = "utf-8-sig") -> None:
    """For a platform's own sheet, which must go back unchanged. Excel needs the byte-order mark."""
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    material.write_whole(path, text.getvalue().encode(encoding, errors="replace"))


def _field(value: Any) -> str:
    if isinstance(value, float | int):
        return f"{value:g}"
    # In many countries a spreadsheet splits a line at semicolons, so a cell can start after one too.
    return re.sub(r"""(?m)(^|[;\r\t])(?=[\s"]*[=+\-@])""", r"\1'", str(value or ""))
