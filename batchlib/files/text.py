"""Opening a user's text file, whatever saved it, and telling the user what was found there."""

import gzip
import io
import math
import os
import re
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from batchlib.errors import InputError

FilePath = str | os.PathLike[str]
Notes = list[str]  # What was skipped or assumed. Each becomes a warning.

MOST_BYTES = 500_000_000
MOST_VALUES = 10_000_000  # In what is parsed at once. A value of two bytes can take a hundred in memory.

# Left to choose among all encodings, the library reads a Windows "µs" as Chinese, and some UTF-8 logs as UTF-16.
_NARROW = ["utf_8", "utf_16", "cp1252", "latin_1"]  # "utf_16" needs a byte-order mark, and Latin-1 takes any bytes.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # For a file that starts with zero bytes.
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or a zip archive: save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a spreadsheet: save it as CSV",
    b"\x1f\x8b": "compressed twice: unpack it",
    b"\xfd7zXZ": "compressed with xz: unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it",
    b"BZh9": "compressed with bzip2: unpack it",
    b"PAR1": "a Parquet file: export it as CSV",
}


@contextmanager
def reading(path: FilePath, most_bytes: int = MOST_BYTES, depth: int = 1) -> Iterator[tuple[str, Notes]]:
    """The file's text, and a list for notes. Errors and notes reach the user with the file's name in front.

    `depth` is how many of our own calls lie between the user's line and this one.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the name of a file, not {shown(path)}")
    notes: Notes = []
    try:
        yield _decoded(_content(Path(os.path.expanduser(path)), most_bytes), notes), notes
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot be read: {error.strerror}") from None
    for note in notes:
        warnings.warn(f"{os.fspath(path)}: {note}", stacklevel=3 + depth)  # This and contextlib are the other two.


def check_values(what: str, text: str) -> None:
    """Counts separators and opening brackets, since parsing so many values would use up the memory."""
    if len(text) > MOST_VALUES and sum(map(text.count, ",;|\t[{")) > MOST_VALUES:
        raise InputError(f"has more than the limit of {MOST_VALUES:,} values in {what}: save one request to a line")


def is_comment(text: str) -> bool:
    """Whether a line is a comment or a Markdown fence. A spreadsheet's #N/A, #DIV/0! or #### is a bad cell instead."""
    return re.match(r"//|```|#(?!N/A|[A-Z/0]+[!?]|#+$)", text) is not None


def shown(value: object) -> str:
    """A cell or a name as a message quotes it: short, and on one line."""
    quoted = " ".join(repr(value).splitlines())
    return quoted if len(quoted) <= 50 else f"{quoted[:46]}...{quoted[-1]}"


def first_few(items: Sequence[object], most: int, quoted: Callable[[object], str] = str) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + more


def some_lines(lines: list[int]) -> str:
    """Line numbers for a message: "line 3", or "lines 3, 4, 9 and 12 more"."""
    return f"{'line' if len(lines) == 1 else 'lines'} {first_few(lines, 3)}"


def _content(file: Path, most_bytes: int) -> bytes:
    if file.is_dir():
        raise InputError("is a folder, not a file")
    if not os.path.exists(file):
        raise InputError("there is no such file")
    limit = f"the limit is {most_bytes / 1e6:,.0f} MB: read a part of it"
    if (size := file.stat().st_size) > most_bytes:
        raise InputError(f"has {size / 1e6:,.0f} MB, and {limit}")
    with file.open("rb") as raw:
        content = raw.read((size or most_bytes) + 1)  # A pipe does not know its size.
    if len(content) > most_bytes:
        raise InputError(f"goes on and on, and {limit}")
    if content.startswith(b"\x1f\x8b") and len(content := _unpacked(content, most_bytes)) > most_bytes:
        raise InputError(f"is too large once unpacked, since {limit}")
    if content[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("is a tar archive: unpack it")
    for start, what in _NOT_TEXT.items():
        if content.startswith(start):
            raise InputError(f"is {what}")
    return content


def _unpacked(content: bytes, most_bytes: int) -> bytes:
    """Stops just past the limit, however much the rest would come to."""
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(most_bytes + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("is a gzip file that is damaged or cut short: copy it again") from None


def _decoded(content: bytes, notes: Notes) -> str:
    from charset_normalizer import from_bytes

    encodings = _WIDE if 0 in content[:4] else _NARROW
    # A log is not prose, so no amount of punctuation counts against a reading.
    readings = from_bytes(content, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    found = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)  # Else the likeliest.
    if found is None:
        raise InputError("is not text in UTF-8, UTF-16, UTF-32 or Windows-1252: save it as UTF-8")
    if not found.encoding.startswith("utf") and not content.isascii():
        notes.append("is not UTF-8, so it was read as Windows-1252")
    return str(found)
