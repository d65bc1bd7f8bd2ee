"""Reading the text files that people save: notebooks, class lists and grading sheets."""

import csv
import io
import math
import re
from pathlib import Path

from charset_normalizer import from_bytes

from workbook.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
MAX_SHEET_MB = 10


def decoded(content: bytes, encodings: list[str] = ENCODINGS) -> str:
    """The one place where bytes become text. It gives "" if they are in none of the encodings."""
    readings = from_bytes(content, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    return str(min(readings, key=lambda reading: reading.encoding != "utf_8", default=""))  # Else the likeliest.


def read_sheet(path: Path) -> list[list[str]]:
    """The rows of a CSV file that are not blank, all of one length."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    if path.stat().st_size > MAX_SHEET_MB * 1e6:
        raise InputError(f"{path} is larger than {MAX_SHEET_MB} MB, which no class list is")
    if (content := path.read_bytes()).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a spreadsheet or a zip file: save it as CSV")
    text = decoded(content)
    separator = max(",;\t", key=re.sub(r'"[^"]*"', "", text[:4000]).count)
    try:
        rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}") from None
    if not rows or "\0" in text:
        raise InputError(f"{path} is empty, or is not text in UTF-8, UTF-16 or Windows-1252")
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def listed(names: list[str]) -> str:
    """The first few, for a message."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
