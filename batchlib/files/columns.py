"""A column of text cells, and the forgiving match of its name."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice

import numpy as np
from numpy.typing import NDArray

from batchlib.errors import InputError
from batchlib.files.text import first_few, shown
from batchlib.numeric import Ints, first

BLOCK = 250  # Rows parsed at once: enough to spare a Python loop, and too few to wake the garbage collector often.
HEAD = 1000  # Rows that are kept with all their columns, to see what kind of file this is.
MISSING = "\0"  # The cell of a JSON object that lacks the key.
_BLANK = {"", MISSING, "null", "none", "nan", "n/a", "na", "-"}

Mask = NDArray[np.bool_]


class BadCell(InputError):
    row: int


class Cells:
    """A column's text, kept as one string for each block of rows. A million strings take longer to store than to read."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        self.blocks: list[str] = []
        self.extend(list(cells))

    def extend(self, cells: list[str]) -> None:
        if (block := "\n".join(cells)).count("\n") >= len(cells):
            block = "\n".join(cell.replace("\n", "\r") for cell in cells)
        if cells:
            self.blocks.append(block)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split("\n") for block in self.blocks)

    def __getitem__(self, row: int) -> str:
        return next(islice(self, row, None))

    @property
    def text(self) -> str:
        return "\n".join(self.blocks)

    @property
    def lengths(self) -> Ints:
        """In bytes."""
        ends = np.flatnonzero(np.frombuffer(f"\n{self.text}\n".encode(), np.uint8) == ord("\n"))
        return np.diff(ends) - 1


@dataclass(frozen=True)
class Column:
    name: str
    cells: Cells
    lines: Sequence[int]
    counted_in: str = "line"  # Or "record", for the objects of one JSON document.

    def place(self, row: int) -> str:
        return f"{self.counted_in} {self.lines[row]}"

    def error(self, row: int, problem: str, fix: str = "") -> BadCell:
        cell = self.cells[row].strip()
        found = f"{shown(cell)} {problem}" if cell else "the cell is empty"
        fix = fix or f"correct it or delete the {self.counted_in}"
        error = BadCell(f"{self.place(row)}, column {shown(self.name)}: {found}; {fix}")
        if cell == MISSING:
            error = BadCell(f"{self._lack(row)}; give every {self.counted_in} the same keys")
        error.row = row
        return error

    def _lack(self, row: int) -> str:
        other = first(self.where(lambda cell: cell != MISSING))
        if other is not None and other > row:
            return f"{self.place(other)}: the key {shown(self.name)} is not on {self.place(row)}"
        return f"{self.place(row)}: the key {shown(self.name)} is missing"

    def where(self, test: Callable[[str], object]) -> Mask:
        """The rows whose cell passes the test, which sees each different cell once."""
        passing = {cell for cell in set(self.cells) if test(cell.strip())}
        return np.fromiter(map(passing.__contains__, self.cells), bool, len(self.lines))

    def take(self, rows: Mask) -> "Column":
        if rows.all():
            return self
        kept = rows.tolist()
        return replace(self, cells=Cells(compress(self.cells, kept)), lines=list(compress(self.lines, kept)))

    def filled(self, rows: Mask, others: Iterable[str]) -> "Column":
        """With the cells of `others` in place of those of these rows that are blank."""
        if not rows.any():
            return self
        cells = zip(self.cells, rows.tolist(), others, strict=False)
        return replace(self, cells=Cells(other if here and is_blank(own) else own for own, here, other in cells))

    def without(self, unit: str | None) -> "Column":
        """The column without the `unit` that its cells repeat, as in "12 ms"."""
        if not unit or not self.cells[0].rstrip().endswith(unit):
            return self
        return replace(self, cells=Cells(re.sub(rf"(?<=\d)\s*{unit}\s*$", "", cell) for cell in self.cells))


@dataclass(frozen=True)
class Sheet:
    """The wanted columns of a file, by role, and the names of all its columns."""

    names: list[str]
    columns: dict[str, Column]
    delimiter: str | None  # None for JSON, and for a single column.
    head: dict[str, list[str]]  # The first cells of every column, by name.

    def take(self, rows: Mask) -> "Sheet":
        columns = {role: column.take(rows) for role, column in self.columns.items()}
        head = {name: list(compress(cells, rows[:HEAD].tolist())) for name, cells in self.head.items()}
        return replace(self, columns=columns, head=head)


@dataclass(frozen=True)
class Wanted:
    """What a reader is looking for. The parsers know nothing else about the meaning of columns."""

    knows: Callable[[str], bool]  # Whether a name marks its line as the header.
    choose: Callable[[list[str]], dict[str, int]]  # From a header to each role's position. May raise InputError.
    numeric: tuple[str, ...] | None = None  # The roles that tell a row of data from other lines, if not all do.


def by_name(required: Sequence[str], optional: Sequence[str] = ()) -> Wanted:
    """For a table whose columns have fixed names, which are also their roles."""
    roles = {key(role): role for role in (*required, *optional)}

    def choose(names: list[str]) -> dict[str, int]:
        chosen: dict[str, int] = {}
        for at, name in enumerate(names):
            if (role := roles.get(key(name))) and chosen.setdefault(role, at) != at:
                raise InputError(f"columns {chosen[role] + 1} and {at + 1} are both called {role}; rename one of them")
        if missing := [role for role in required if role not in chosen]:
            raise InputError(
                f"there is no column {missing[0]}, only {listed(names)}; add it, or rename the one that is meant"
            )
        return chosen

    return Wanted(lambda name: key(name) in roles, choose)


def is_blank(cell: str) -> bool:
    return cell.strip().casefold() in _BLANK


def words(name: str) -> list[str]:
    """The same for "Arrival (ms)", "arrival_ms" and "arrivalMs"."""
    name = unicodedata.normalize("NFKC", name).replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(words(name))


def listed(names: Sequence[object]) -> str:
    return first_few(names, 12, shown)
