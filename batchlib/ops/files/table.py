"""A user's table as text, and the numbers in its columns.

A column is a pandas Series of strings. Its index holds each row's line in the file, so that an error can name it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from batchlib.errors import InputError
from batchlib.helpers.numeric import LARGEST, Floats, first
from batchlib.ops.files.text import Notes, shown

Column: TypeAlias = "pd.Series[Any]"
Mask = NDArray[np.bool_]

_BLANK = {"", "null", "none", "nan", "nat", "n/a", "na", "<na>", "-"}
_OTHER_MARK = {".": ",", ",": "."}
# A number, by its decimal mark. Thousands may be grouped by the other mark, a space or an apostrophe.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?[0-9])(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<separator>[{other} '’])[0-9]{{3}}(?:\1[0-9]{{3}})*)"
        rf"(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]{{1,3}})?"
    )
    for mark, other in _OTHER_MARK.items()
}
_ALL_PLAIN = re.compile(r"(?:[0-9]{1,20}+(?:\.[0-9]++)?+\n)*+")  # A whole column that needs no closer look.
# The decimal mark that is customary, by a file's delimiter and the sign in a cell such as 1,234 or 1.234.
_CUSTOMARY_MARK = {(";", ","): ",", (",", ","): ".", ("\t", "."): ".", ("|", "."): "."}


@dataclass
class Table:
    """`delimiter` is "" for JSON, a DataFrame or a single column. `decimal` is the user's word on the decimal mark."""

    frame: pd.DataFrame
    notes: Notes
    delimiter: str
    decimal: str | None

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def keep(self, rows: Mask) -> None:
        self.frame = self.frame[rows]

    def column(self, name: str) -> Column:
        """A column's cells as text, without the spaces around them."""
        if self.names.count(name) > 1:
            raise InputError(f"several columns are called {shown(name)}; rename one of them")
        cells = map(str.strip, map(str, self.frame[name].tolist()))
        return pd.Series(np.fromiter(cells, object), self.frame.index, object, name)

    def sample(self, name: str) -> list[str]:
        """Some cells from the top of a column that are not blank, which show what kind of column it is."""
        cells = self.frame.iloc[:1000, self.names.index(name)]
        return [str(cell).strip() for cell in cells if not is_blank(str(cell))]

    def plain(self, column: Column, *, whole: bool = False) -> Column:
        """Numbers that are at least 0, as text that Python reads, so that none of their digits is lost."""
        text = "\n".join(column.tolist()) + "\n"
        mark = self.decimal or (self._decimal_mark(column, whole) if "." in text or "," in text else ".")
        if mark == "." and _ALL_PLAIN.fullmatch(text) and text.count("\n") == len(column):
            return column
        plain = apply(column, partial(_plain, mark=mark))
        wrong = column[plain == ""]
        if len(wrong):
            clash = f" with {mark!r} as the decimal mark" if is_number(wrong.iloc[0]) else ""
            raise cell_error(wrong, 0, f"is not a number{clash}")
        values = plain.to_numpy(float)
        refuse(column, values < 0, "is negative")
        refuse(column, values > 1e20, "is too large")  # Even for Unix time in nanoseconds.
        return plain

    def amounts(self, column: Column) -> Floats:
        return self.plain(column).to_numpy(float)

    def counts(self, column: Column, *, least: int) -> Floats:
        values = self.plain(column, whole=True).to_numpy(float)
        wrong = (values < least) | (values > LARGEST) | (values != np.floor(values))
        refuse(column, wrong, f"is not a whole number from {least} to {LARGEST:g}")
        return values

    def _decimal_mark(self, column: Column, whole: bool) -> str:
        """A cell such as 2,5 shows the mark. Only a column of cells such as 1.234 or 1,234 leaves it open."""
        shown_by_cells = _mark_shown(column)
        if shown_by_cells:
            return shown_by_cells
        marked = column[where(column, lambda cell: "." in cell or "," in cell)]
        if not is_number(marked.iloc[0]):
            return "."  # Either will do to say that it is none.
        sign = "." if "." in marked.iloc[0] else ","
        is_usual_point = sign == "." and self.delimiter in (",", "")
        # Counts that were printed with three decimals would all end in 000, so otherwise the sign groups thousands.
        if whole and not column.str.endswith(f"{sign}000").all():
            if not is_usual_point:
                return _OTHER_MARK[sign]
        elif is_usual_point or any(_mark_shown(self.sample(name)) == sign for name in self.names):
            return sign
        elif (self.delimiter, sign) in _CUSTOMARY_MARK:
            mark = _CUSTOMARY_MARK[self.delimiter, sign]
            self.notes.append(
                f"{place(marked, 0)}: took {shown(marked.iloc[0])} as {_plain(marked.iloc[0], mark)}; "
                f'if that is wrong, pass decimal="{_OTHER_MARK[mark]}"'
            )
            return mark
        fix = f'pass decimal="{sign}" if it is a decimal mark, or decimal="{_OTHER_MARK[sign]}" if it groups thousands'
        raise cell_error(marked, 0, f"has a {sign!r} that can be read in two ways", fix)


def _mark_shown(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that is a number with only one of the two."""
    for cell in cells:
        marks = [mark for mark in ".," if _plain(cell, mark)]
        if len(marks) == 1:
            return marks[0]
    return None


def _plain(cell: str, mark: str) -> str:
    """The number with a decimal point and no separators, or "" if the cell is not a number."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    number = _NUMBER[mark].fullmatch(cell)
    if not number:
        return ""
    return cell.replace(number["separator"] or " ", "").replace(",", ".")


def is_number(cell: str) -> bool:
    return bool(_plain(cell, ".") or _plain(cell, ","))


def is_blank(cell: str) -> bool:
    return cell.strip().casefold() in _BLANK


def apply(column: Column, function: Callable[[str], object]) -> Column:
    """The function of each cell. It is called once for each different cell."""
    rows, different = pd.factorize(column)
    return pd.Series(np.fromiter(map(function, different.tolist()), object)[rows], column.index, object, column.name)


def where(column: Column, test: Callable[[str], object]) -> Mask:
    """The rows whose cell passes the test."""
    return apply(column, test).to_numpy(bool)


def filled(column: Column, rows: Mask, others: Any) -> Column:
    """The column with `others` in place of the blank cells in these rows."""
    return column.mask(rows & where(column, is_blank), others) if rows.any() else column


def without_unit(column: Column, unit: str | None) -> Column:
    """The column without the unit that its cells repeat, as in "12 ms"."""
    if unit and column.iloc[0].endswith(unit):
        return apply(column, lambda cell: cell.removesuffix(unit).strip())
    return column


def place(column: Column, row: int) -> str:
    """Such as "line 3, column 'time'"."""
    return f"{column.index.name} {column.index[row]}, column {shown(column.name)}"


def cell_error(column: Column, row: int, problem: str, fix: str = "") -> InputError:
    cell = column.iloc[row]
    found = "the value is missing" if is_blank(cell) else f"{shown(cell)} {problem}"
    return InputError(f"{place(column, row)}: {found}; {fix or f'correct it or delete the {column.index.name}'}")


def refuse(column: Column, wrong: "Mask | Column", problem: str, fix: str = "") -> None:
    """Raises an error about the first row that is `wrong`, if there is one."""
    row = first(np.asarray(wrong))
    if row is not None:
        raise cell_error(column, row, problem, fix)


def words(name: str) -> list[str]:
    """The same for "Arrival (ms)", "arrival_ms" and "arrivalMs"."""
    name = unicodedata.normalize("NFKC", name).replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(words(name))


def find(choices: str, names: list[str]) -> list[str]:
    """The names that are spelled like "a", or failing that like "b", where `choices` is "a|b"."""
    for choice in choices.split("|"):
        found = [name for name in names if key(name) == key(choice)]
        if found:
            return found
    return []
