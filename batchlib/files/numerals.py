"""Numbers as people write them, with either decimal mark and with thousands separators."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import Cells, Column, Sheet
from batchlib.files.text import Notes, shown
from batchlib.numeric import LARGEST, Floats, first

_OTHER = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?[0-9])(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<separator>[{other} '’])[0-9]{{3}}(?:\1[0-9]{{3}})*)"
        rf"(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]{{1,3}})?"
    )
    for mark, other in _OTHER.items()
}
# The decimal mark that custom gives a file, by its delimiter and the sign in a cell such as 1,234 or 1.234.
_CUSTOM: dict[tuple[str | None, str], str] = {(";", ","): ",", (",", ","): ".", ("\t", "."): ".", ("|", "."): "."}
_DIGITS_AND_ENDS = str.maketrans("", "", "0123456789\n")  # Deletes them.


def is_number(cell: str) -> bool:
    return any(_plain(cell, mark) for mark in _OTHER)


@dataclass(frozen=True)
class Numerals:
    """Reads the numbers of one sheet. `decimal` is the user's word on its decimal mark."""

    sheet: Sheet
    decimal: str | None
    notes: Notes

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ",", not {shown(self.decimal)}')

    def amounts(self, column: Column, *, whole: bool = False) -> tuple[Floats, Cells]:
        """Numbers that are at least 0: as floats, and with all their digits as text that Python reads."""
        mark = self.decimal or self._mark(column, whole)
        cells = column.cells
        if (values := _if_plain(cells, mark)) is None:
            plain = [_plain(cell, mark) for cell in cells]
            if "" in plain:
                row = plain.index("")
                clash = f" with {mark!r} as the decimal mark" if is_number(column.cells[row]) else ""
                raise column.error(row, f"is not a number{clash}")
            values, cells = np.fromiter(map(float, plain), np.float64), Cells(plain)
        if (bad := first((values < 0) | (values > 1e20))) is not None:
            raise column.error(bad, "is negative" if values[bad] < 0 else "is too large")
        return values, cells

    def counts(self, column: Column, *, least: int) -> Floats:
        values, _ = self.amounts(column, whole=True)
        if (row := first((values < least) | (values > LARGEST) | (values != np.floor(values)))) is not None:
            raise column.error(row, f"is not a whole number from {least} to {LARGEST:g}")
        return values

    def _mark(self, column: Column, whole: bool) -> str:
        """The column's decimal mark. Only cells such as 1.234 and 1,234 leave it open."""
        shown_by_cells, row = _evidence(column)
        if shown_by_cells or row is None:
            return shown_by_cells or "."
        cell = column.cells[row]
        sign = "." if "." in cell else ","
        elsewhere = {_evidence(other)[0] for other in self.sheet.columns.values() if other is not column} - {None}
        usual_point = sign == "." and self.sheet.delimiter in (",", None)
        # A column printed with three decimals has them in every cell, and in a column of counts they are 000.
        if whole and not all(each.strip().endswith(f"{sign}000") for each in column.cells):
            if elsewhere == {_OTHER[sign]} or not (elsewhere or usual_point):
                return _OTHER[sign]
        elif len(elsewhere) == 1:
            return str(elsewhere.pop())
        elif usual_point:
            return "."
        elif mark := _CUSTOM.get((self.sheet.delimiter, sign)):
            where = f"{column.place(row)}, column {shown(column.name)}"
            fix = f'if that is wrong, pass decimal="{_OTHER[mark]}"'
            self.notes.append(f"{where}: took {shown(cell)} as {_plain(cell, mark)}; {fix}")
            return mark
        fix = f'pass decimal="{sign}" if it is a decimal mark, or decimal="{_OTHER[sign]}" if it groups thousands'
        raise column.error(row, f"has a {sign!r} that can be read in two ways", fix)


def _if_plain(cells: Cells, mark: str) -> Floats | None:
    """The quick ways, for a column with nothing in it but digits and decimal points."""
    others = (text := cells.text).translate(_DIGITS_AND_ENDS)
    if not others and "\n\n" not in f"\n{text}\n":
        whole = np.fromstring(text, np.int64, sep="\n")
        if whole.max() <= LARGEST:
            return whole.astype(np.float64)
    if not others.strip(". " if mark == "." else " "):
        with suppress(ValueError):
            return np.fromiter(map(float, cells), np.float64)
    return None


def _evidence(column: Column) -> tuple[str | None, int | None]:
    """The decimal mark, if some cell allows only one; and the first row that the two marks read differently."""
    unclear, together = None, column.cells.text
    if "." not in together and "," not in together:
        return None, None
    for row, cell in enumerate(column.cells):
        if "." in cell or "," in cell:
            marks = [mark for mark in _OTHER if _plain(cell, mark)]
            if len(marks) == 1:
                return marks[0], unclear
            if not marks:
                break  # A date, or a bad cell.
            unclear = row if unclear is None else unclear
    return None, unclear


def _plain(cell: str, mark: str) -> str:
    """The number with a decimal point and no separators, or "" if it is none."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if not (match := _NUMBER[mark].fullmatch(cell.strip())):
        return ""
    separator = match["separator"]
    return (match[0].replace(separator, "") if separator else match[0]).replace(",", ".")
