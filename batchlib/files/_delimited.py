"""Internal: CSV and its relatives, as people and spreadsheets save them."""

import csv
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from batchlib.errors import InputError
from batchlib.files._columns import Column, Sheet, Wanted
from batchlib.files._text import MOST_BYTES, Notes, is_comment, shown, some_lines

_HEADER_WITHIN = 100  # Lines.
_END = "\0end of file"  # Fed to the parser last. Only a quote that is never closed can swallow it.
_TOTAL = re.compile(r"\s*(grand |sub)?totals?\s*:?\s*", re.IGNORECASE)
_NUMERIC = re.compile(r"[-+]?\d")


def read_delimited(text: TextIO, wanted: Wanted, notes: Notes) -> Sheet:
    usual_limit = csv.field_size_limit(MOST_BYTES)  # A logged prompt may be long.
    try:
        top = list(islice(text, _HEADER_WITHIN))
        line, delimiter, names = _header(top, wanted)
        try:
            chosen = wanted.choose(names)
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        if titles := [at for at, title in enumerate(top[: line - 1], 1) if title.strip(',;|" \t\n')]:
            notes.append(f"skipped {some_lines(titles)}, above the header")

        lines = array("q")
        columns = {role: Column(names[at], [], lines) for role, at in chosen.items()}
        takers = [(columns[role].cells.append, at) for role, at in chosen.items()]
        rows = _rows(chain(top[line:], text), line, delimiter, notes)
        for start, row in _records(rows, names, set(chosen.values()), notes):
            lines.append(start)
            for take, at in takers:
                take(row[at])
    finally:
        csv.field_size_limit(usual_limit)
    if not lines:
        raise InputError(f"has no rows below the header on line {line}")
    return Sheet(names, columns, delimiter if len(names) > 1 else None)


def _header(top: list[str], wanted: Wanted) -> tuple[int, str, list[str]]:
    """The line and the delimiter that look most like a header, and its names. Of equals, the first."""
    candidates = []
    for line, content in enumerate(top, 1):
        following = next((later for later in top[line:] if later.strip()), "")
        for delimiter in "\t,;|":  # A single column gets the tab, which leaves its decimal commas whole.
            row = next(csv.reader([content[:100_000].lstrip("#")], delimiter=delimiter, skipinitialspace=True), [])
            names = [name.strip() for name in row]
            while names and not names[-1]:
                names.pop()
            known = sum(wanted.knows(name) for name in names if len(name) < 200)
            wordy = bool(names) and not any(map(_NUMERIC.match, names))
            score = (known > 0, known + wordy, len(names) * wordy, any(map(str.isdigit, following)))
            candidates.append((score, (line, delimiter, names)))
    score, header = max(candidates, key=lambda candidate: candidate[0])
    if not score[1]:
        raise InputError(f"has no header in its first {_HEADER_WITHIN} lines: add a line that names the columns")
    return header


def _rows(text: Iterable[str], header_line: int, delimiter: str, notes: Notes) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    reader = csv.reader(chain(text, [_END]), delimiter=delimiter, skipinitialspace=True)
    end, long_rows = header_line, []
    for row in reader:
        start, end = end + 1, header_line + reader.line_num
        if end > start:
            if row[-1].endswith(_END):
                raise InputError(f'line {start}: a quote (") is never closed; close or remove it')
            long_rows.append(start)
        if row and row[0] != _END:
            yield start, row
    if long_rows:
        notes.append(f"a quoted cell runs over several lines, which were read as one row, at {some_lines(long_rows)}")


def _records(
    rows: Iterable[tuple[int, list[str]]], names: list[str], used: set[int], notes: Notes
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold data, each at least as wide as the header."""
    width, last_used = len(names), max(used)
    odd: defaultdict[str, list[int]] = defaultdict(list)
    for line, row in rows:
        if len(row) == width and row[0][:1].isdigit() and row[0] != names[0]:
            yield line, row  # The usual row, without the cost of the tests below.
        elif not "".join(row).strip():
            continue
        elif is_comment(row[0]) and (0 in used or len(row) < width):
            odd["skipped a comment"].append(line)
        elif row[last_used:] and row[last_used].strip() == names[last_used]:
            odd["skipped a repeat of the header"].append(line)
        elif _TOTAL.fullmatch(row[0]):
            odd["skipped a total"].append(line)
        elif len(row) > width and "".join(row[width:]).strip():
            raise InputError(
                f"line {line} has {len(row)} cells, but the header ends at column {width}, {shown(names[-1])}; "
                "put quotes around a cell that holds the delimiter, or name the extra column"
            )
        else:
            if last_used < len(row) < width:
                odd["took the missing cells of a short row to be its last ones"].append(line)
            yield line, row + [""] * (width - len(row))
    notes.extend(f"{what} on {some_lines(lines)}" for what, lines in odd.items())
