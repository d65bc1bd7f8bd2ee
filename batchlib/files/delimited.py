"""The rows of a CSV file or its relatives, as people and spreadsheets save them.

pandas reads these no faster than `csv` does, and can neither give a row's line nor tell a short row from empty cells.
"""

import csv
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter

from batchlib.errors import InputError
from batchlib.files.columns import BLOCK, HEAD, Cells, Column, Sheet, Wanted
from batchlib.files.header import Header, find_header
from batchlib.files.text import MOST_BYTES, Notes, is_comment, shown, some_lines

Row = list[str]
_END = "\0end of file"  # Fed to the parser last. Only a quote that is never closed can swallow it.
_TOTAL = re.compile(r"\s*(grand |sub)?totals?\s*:?\s*", re.IGNORECASE)


def read_delimited(text: list[str], wanted: Wanted, notes: Notes) -> Sheet:
    header = find_header(text, wanted)
    try:
        chosen = wanted.choose(header.names)
    except InputError as error:
        raise InputError(f"line {header.line}: {error}") from None
    if titles := [at for at, title in enumerate(text[: header.line - 1], 1) if title.strip(',;|" \t\r')]:
        notes.append(f"skipped {some_lines(titles)}, above the header")

    lines = array("q")
    columns = {role: Column(header.names[at], Cells(), lines) for role, at in chosen.items()}
    numeric = {at for role, at in chosen.items() if role in (wanted.numeric or chosen)}
    sorter = _Sorter(header.names, numeric)
    head: list[Row] = []
    usual_limit = csv.field_size_limit(MOST_BYTES)  # A logged prompt may be long.
    try:
        for starts, rows in _blocks(text, header, sorter.odd):
            starts, rows = sorter.records(starts, rows)
            lines.extend(starts)
            head += rows[: HEAD - len(head)]
            for role, at in chosen.items():
                columns[role].cells.extend(list(map(itemgetter(at), rows)))
    finally:
        csv.field_size_limit(usual_limit)
    if not lines:
        raise InputError(f"has no rows below the header on line {header.line}")
    notes.extend(f"{what} {some_lines(where)}" for what, where in sorter.odd.items())
    by_column = {name: [row[at].strip() for row in head] for at, name in enumerate(header.names)}
    return Sheet(header.names, columns, header.delimiter if len(header.names) > 1 else None, by_column)


def _blocks(text: list[str], header: Header, odd: dict[str, list[int]]) -> Iterator[tuple[Sequence[int], list[Row]]]:
    """Some rows at a time, with the line on which each starts."""
    parser = partial(csv.reader, delimiter=header.delimiter, skipinitialspace=True)
    reader, done = parser(chain(islice(text, header.line, None), [_END])), header.line
    while rows := list(islice(reader, BLOCK)):
        end = header.line + reader.line_num
        starts: Sequence[int] = range(done + 1, end + 1)
        if len(starts) > len(rows):  # Some row has several lines, so go over them again to see which.
            again = parser(chain((line + "\n" for line in text[done:end]), [_END]))
            ended = [(done + again.line_num, row) for row in islice(again, len(rows))]
            ends, rows = [line for line, _ in ended], [row for _, row in ended]
            starts = [line + 1 for line in (done, *ends[:-1])]
            long_rows = [start for start, last in zip(starts, ends, strict=True) if last > start]
            if end > len(text) and long_rows[-1] == starts[-1]:
                raise InputError(f'line {starts[-1]}: a quote (") is never closed; close or remove it')
            odd["a quoted cell runs over several lines, which were read as one row, at"] += long_rows
        yield (starts[:-1], rows[:-1]) if end > len(text) else (starts, rows)
        done = end


class _Sorter:
    """Tells the rows that hold data from the others, and notes in `odd` what it did with those."""

    def __init__(self, names: list[str], used: set[int]) -> None:
        self.names, self.used = names, used
        self.odd: defaultdict[str, list[int]] = defaultdict(list)

    def records(self, starts: Sequence[int], rows: list[Row]) -> tuple[Sequence[int], list[Row]]:
        """The rows that hold data, each at least as wide as the header, and their lines."""
        if set(map(len, rows)) == {len(self.names)} and not self.may_be_odd(rows):
            return starts, rows
        kept = [(line, row) for line, row in zip(starts, rows, strict=True) if self.holds_data(line, row)]
        return [line for line, _ in kept], [row + [""] * (len(self.names) - len(row)) for _, row in kept]

    def may_be_odd(self, rows: list[Row]) -> bool:
        """A quick look at many full rows. One with a digit at the start of its first used cell is data."""
        cells = list(map(itemgetter(min(self.used)), rows))
        if min(cells) < "0" or max(cells) >= ":" or self.names[min(self.used)] in cells:  # ":" follows "9".
            return True
        return 0 not in self.used and any(map(_TOTAL.fullmatch, map(itemgetter(0), rows)))

    def holds_data(self, line: int, row: Row) -> bool:
        width, last_used = len(self.names), max(self.used)
        if not "".join(row).strip():
            return False
        if skipped := self.kind_to_skip(row, last_used):
            self.odd[f"skipped {skipped} on"].append(line)
            return False
        if len(row) > width and "".join(row[width:]).strip():
            raise InputError(
                f"line {line} has {len(row)} cells, but the header ends at column {width}, {shown(self.names[-1])}; "
                "put quotes around a cell that holds the delimiter, or name the extra column"
            )
        if last_used < len(row) < width:
            self.odd["took the missing cells of a short row to be its last ones on"].append(line)
        return True

    def kind_to_skip(self, row: Row, last_used: int) -> str:
        if (0 in self.used or len(row) < len(self.names)) and is_comment(row[0]):
            return "a comment"
        if len(row) > last_used and row[last_used].strip() == self.names[last_used]:
            return "a repeat of the header"
        return "a total" if _TOTAL.fullmatch(row[0]) else ""
