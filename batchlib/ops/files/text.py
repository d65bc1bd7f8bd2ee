"""Opening a user's text file, and telling the user what was found in it."""

import gzip
import os
import re
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from batchlib.errors import InputError
from workbook.text import ENCODINGS, decoded

FilePath = str | os.PathLike[str]
Notes = list[str]  # What was skipped or assumed. Each becomes a warning.

MOST_BYTES = 500_000_000
MOST_VALUES = 50_000_000  # A value of two bytes can take a hundred in memory.
# A comment or a Markdown fence. A spreadsheet's #N/A, #DIV/0! or #### is a bad cell instead.
COMMENT = re.compile(r"//|```|#(?!N/A|[A-Z/0]+[!?]|#+$)")
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or a zip archive: save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a spreadsheet: save it as CSV",
    b"\x1f\x8b": "compressed twice: unpack it",
    b"\xfd7zXZ": "compressed with xz: unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it",
    b"BZh9": "compressed with bzip2: unpack it",
    b"PAR1": "a Parquet file: export it as CSV",
}


def name_of(source: object) -> str:
    """What messages call a file, or a table that is already in memory."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"the {type(source).__name__}"


@contextmanager
def reading(source: object) -> Iterator[Notes]:
    """Gives a list for notes, and puts the name of the source in front of those and of any error."""
    notes: Notes = []
    try:
        yield notes
    except InputError as error:
        raise InputError(f"{name_of(source)}: {error}") from None
    except OSError as error:
        raise InputError(f"{name_of(source)}: cannot be read: {error.strerror}") from None
    for note in dict.fromkeys(notes):
        warnings.warn(f"{name_of(source)}: {note}", stacklevel=4)  # Past contextlib and the reader, to the user.


def read_text(path: FilePath, most_bytes: int = MOST_BYTES) -> str:
    """The text of a file, which may be gzipped, with "\\n" at the end of each line."""
    if not isinstance(path, str | os.PathLike):
        raise InputError("is not the name of a file")
    content = _read_bytes(Path(os.path.expanduser(path)), most_bytes)
    for start, what in _NOT_TEXT.items():
        if content.startswith(start):
            raise InputError(f"is {what}")
    if content.startswith(b"ustar", 257):
        raise InputError("is a tar archive: unpack it")
    # Latin-1 takes any bytes, so foreign text in another column cannot spoil the numbers.
    text = decoded(content, [*ENCODINGS, "latin_1"])
    if "\0" in text[:4]:
        raise InputError("is not text, or is UTF-16 without a byte-order mark: save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")  # Joined files keep their marks.


def _read_bytes(file: Path, most_bytes: int) -> bytes:
    if file.is_dir():
        raise InputError("is a folder, not a file")
    if not os.path.exists(file):
        raise InputError("there is no such file")
    limit = f"the limit is {most_bytes / 1e6:,.0f} MB: read a part of it"
    size = file.stat().st_size
    if size > most_bytes:
        raise InputError(f"has {size / 1e6:,.0f} MB, and {limit}")
    with file.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            content = stream.read(most_bytes + 1)  # Neither a gzip file nor a pipe knows its size.
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError("is a gzip file that is damaged or cut short: copy it again") from None
    if len(content) > most_bytes:
        raise InputError(f"is too large once unpacked, since {limit}")
    return content


def check_size(values: int, most: int = MOST_VALUES, fix: str = "in all: read fewer rows or columns") -> None:
    if values > most:
        raise InputError(f"has more than the limit of {most:,} values {fix}")


def shown(value: object) -> str:
    """A cell or a name as a message quotes it: short, and on one line."""
    quoted = " ".join(repr(value).splitlines())
    return quoted if len(quoted) <= 50 else f"{quoted[:46]}...{quoted[-1]}"


def first_few(items: Sequence[object], most: int, quoted: Callable[[object], str] = str) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + more


def listed(names: Sequence[object]) -> str:
    return first_few(names, 12, shown)


def some_lines(lines: Sequence[int]) -> str:
    """Line numbers for a message: "line 3", or "lines 3, 4, 9 and 12 more"."""
    return f"{'line' if len(lines) == 1 else 'lines'} {first_few(lines, 3)}"
