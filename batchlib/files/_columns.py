"""Internal: a column of text cells, and the forgiving match of its name."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from batchlib.errors import InputError
from batchlib.files._text import shown


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    lines: Sequence[int]

    def error(self, row: int, problem: str, fix: str = "correct it or delete the line") -> InputError:
        cell = self.cells[row].strip()
        found = f"{shown(cell)} {problem}" if cell else "the cell is empty"
        return InputError(f"line {self.lines[row]}, column {shown(self.name)}: {found}; {fix}")

    def without(self, unit: str | None) -> "Column":
        """The column without the `unit` that its cells repeat, as in "12 ms"."""
        if not unit or not self.cells[0].rstrip().endswith(unit):
            return self
        return Column(self.name, [re.sub(rf"(?<=\d)\s*{unit}\s*$", "", cell) for cell in self.cells], self.lines)


@dataclass(frozen=True)
class Sheet:
    """The wanted columns of a file, by role, and the names of all its columns."""

    names: list[str]
    columns: dict[str, Column]
    delimiter: str | None  # None for JSON Lines, and for a single column.


@dataclass(frozen=True)
class Wanted:
    """What a reader is looking for. The parsers know nothing else about the meaning of columns."""

    knows: Callable[[str], bool]  # Whether a name marks its line as the header.
    choose: Callable[[list[str]], dict[str, int]]  # From a header to each role's position. May raise InputError.


def words(name: str) -> list[str]:
    """The same for "Arrival (ms)", "arrival_ms" and "arrivalMs"."""
    name = unicodedata.normalize("NFKC", name).replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(words(name))


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(shown, names[:12])) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
