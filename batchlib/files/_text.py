"""Internal: opening a user's text file, whatever saved it, and telling the user what was found there."""

import codecs
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from batchlib.errors import InputError

FilePath = str | os.PathLike[str]
Notes = list[str]  # What was skipped or assumed. Each becomes a warning.

MOST_BYTES = 500_000_000
MOST_LINES = 5_000_000

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # Before UTF-16, whose mark it starts with.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or a zip archive: save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a spreadsheet: save it as CSV",
    b"\x1f\x8b": "compressed with gzip: unpack it",
    b"PAR1": "a Parquet file: export it as CSV",
}


@contextmanager
def reading(path: FilePath) -> Iterator[tuple[TextIO, Notes]]:
    """The open file, and a list for notes. Errors and notes reach the user with the file's name in front."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the name of a file, not {shown(path)}")
    notes: Notes = []
    try:
        file = Path(os.path.expanduser(path))
        with file.open(encoding=_encoding(file, notes), errors="replace") as text:
            _count_lines(text)
            yield text, notes
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot be read: {error.strerror}") from None
    for note in notes:
        warnings.warn(f"{os.fspath(path)}: {note}", stacklevel=4)  # Past contextlib and the reader, to its caller.


def is_comment(text: str) -> bool:
    """Whether a line is a comment or a Markdown fence. A spreadsheet's #N/A, #DIV/0! or #### is a bad cell instead."""
    return re.match(r"//|```|#(?!N/A|[A-Z/0]+[!?]|#+$)", text) is not None


def shown(value: object) -> str:
    """A cell or a name as a message quotes it: short, and on one line."""
    quoted = " ".join(repr(value).splitlines())
    return quoted if len(quoted) <= 50 else f"{quoted[:46]}...{quoted[-1]}"


def some_lines(lines: list[int]) -> str:
    """Line numbers for a message: "line 3", or "lines 3, 4, 9 and 12 more"."""
    more = f" and {len(lines) - 3:,} more" if len(lines) > 3 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:3]))}{more}"


def _encoding(file: Path, notes: Notes) -> str:
    if not file.is_file():
        raise InputError("is a folder or a device, not a file" if file.exists() else "there is no such file")
    if (size := file.stat().st_size) > MOST_BYTES:
        raise InputError(f"has {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:,.0f} MB: read a part of it")
    with file.open("rb") as raw:
        chunk = raw.read(4096)
        for start, what in _NOT_TEXT.items():
            if chunk.startswith(start):
                raise InputError(f"is {what}")
        for mark, encoding in _MARKS.items():
            if chunk.startswith(mark):
                return encoding
        for half, encoding in ((chunk[1::2], "utf-16-le"), (chunk[::2], "utf-16-be")):
            if half.count(0) > len(half) / 2:
                return encoding
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while chunk:
                decoder.decode(chunk)
                chunk = raw.read(1 << 20)
        except UnicodeDecodeError:
            notes.append("is not UTF-8, so it was read as Windows-1252")
            return "cp1252"
    return "utf-8"


def _count_lines(text: TextIO) -> None:
    lines = 0
    while chunk := text.read(1 << 20):
        lines += chunk.count("\n")
        if lines > MOST_LINES:
            raise InputError(f"has more than the limit of {MOST_LINES:,} lines: read a part of it")
    text.seek(0)
