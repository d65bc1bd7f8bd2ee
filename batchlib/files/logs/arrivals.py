"""From a log's columns of times and durations to milliseconds."""

import re
from dataclasses import replace
from decimal import Context, Decimal, localcontext
from itertools import compress

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import Cells, Column
from batchlib.files.logs.formats import MOONCAKE, find, known_format
from batchlib.files.logs.names import named_unit
from batchlib.files.logs.options import UNITS
from batchlib.files.numerals import Numerals, is_number
from batchlib.files.text import shown
from batchlib.numeric import LARGEST, Floats, first

UNIT_MS = {"s": Decimal(1000), "ms": Decimal(1), "us": Decimal("1e-3"), "ns": Decimal("1e-6")}
UNIT_MS["serial"] = Decimal(86_400_000)  # A spreadsheet counts days.
_UNIX_MS = (1.26e12, 2.21e12)  # The years 2010 to 2040.
_SERIAL = (40_179, 51_136)  # The same years, in a spreadsheet.
_LONGEST_MS = 86_400_000
_ASK = 'pass time_unit="s", "ms", "us" or "ns"'


def clock_unit(column: Column, numerals: Numerals, asked: str | None) -> str | None:
    """The unit of a column of times, or None if it holds dates."""
    column = column.without(asked or named_unit(column.name))
    if is_number(column.cells[0]):
        return asked or named_unit(column.name) or _unit(column, numerals)
    if not re.search(r".{7}\d:\d\d|\d{8}T\d{6}", column.cells[0]):
        raise column.error(0, "is neither a number nor a date with a time of day")
    if asked:
        numerals.notes.append(f"ignored time_unit, because column {shown(column.name)} holds dates")
    return None


def elapsed_ms(column: Column, numerals: Numerals, unit: str | None, day_first: bool | None) -> Floats:
    """Since the column's earliest time."""
    if unit is None:
        from batchlib.files.dates import elapsed_ns  # Only dates need pandas.

        return elapsed_ns(column, day_first) / 1e6
    result = _since_the_first(*numerals.amounts(column.without(unit)), UNIT_MS[unit])
    if (row := first(result > LARGEST)) is not None:
        raise column.error(row, "is thousands of years after the first request", f"correct it, or {_ASK}")
    return np.round(result) if unit == "serial" else result  # A spreadsheet keeps no more than milliseconds.


def durations_ms(column: Column, numerals: Numerals, asked: str | None) -> Floats:
    sheet, known = numerals.sheet, known_format(numerals.sheet.names)
    beside = sheet.head.get(column.name.removesuffix("value") + "unit", [])  # As in {"value": 40, "unit": "ms"}.
    stated = next(filter(None, map(named_unit, [column.name, *beside])), None)
    described = known and any(find(names, [column.name]) for names in known.columns.values())
    usual = known.duration_unit if known and described else None
    if not (unit := asked or stated or usual):
        raise InputError(
            f'the unit of column {shown(column.name)} is not stated; pass duration_unit="s", "ms", "us" or "ns"'
        )
    values = numerals.amounts(column.without(unit))[0] * float(UNIT_MS[unit])
    if (row := first(values > _LONGEST_MS)) is not None:
        raise column.error(row, f"is more than a day, in {unit}", 'correct it, or pass duration_unit="UNIT"')
    return np.round(values, 6)


def _since_the_first(rough: Floats, cells: Cells, unit_ms: Decimal) -> Floats:
    """Subtracts exactly. As floats, 2.1 - 0.1 is not 2, and a Unix time is held only to a quarter of a microsecond."""
    whole_digits = np.floor(np.log10(np.maximum(rough, 1))) + 1
    decimals = max(int((cells.lengths - whole_digits).max()) - 1, 0)
    if decimals <= 15:
        ticks = np.rint(rough * 10**decimals)  # Whole numbers of the last decimal place, which floats do hold exactly.
        if ticks.max() < 2**51 and (ticks / 10**decimals == rough).all():
            times, per = (unit_ms / 10**decimals).as_integer_ratio()
            return np.asarray((ticks - ticks.min()) * times / per)
    with localcontext(Context(prec=40)):
        origin = min(map(Decimal, compress(cells, rough == rough.min())))
        if origin == 0 and unit_ms == 1:
            return rough
        return np.array([float((cell - origin) * unit_ms) for cell in map(Decimal, cells)])


def _unit(column: Column, numerals: Numerals) -> str:
    """From a well-known format; else from the size of a Unix time, or of a spreadsheet's date."""
    values, _ = replace(numerals, notes=[]).amounts(column)
    least, most = values.min(), values.max()
    low, high = _UNIX_MS
    unix = next(
        (unit for unit in UNITS if low <= least * float(UNIT_MS[unit]) <= most * float(UNIT_MS[unit]) <= high), None
    )
    where = f"column {shown(column.name)}"
    known = known_format(numerals.sheet.names)
    if known and find(known.marks[0], [column.name]) and (unit := known.unit or unix):
        if unix not in (None, unit) and not known.any_origin:
            raise column.error(0, f"looks like Unix time in {unix}, but {known.source} logs count in {unit}", _ASK)
        if known is MOONCAKE and (values % 1).any():
            numerals.notes.append(f"took {where} as ms, as in Mooncake's logs, despite its fractions; if not, {_ASK}")
        return unit
    if unix:
        numerals.notes.append(
            f'took {where} as Unix time in {unix}; pass time_unit="{unix}" to confirm, or another unit'
        )
        return unix
    could_be_serial = _SERIAL[0] <= least <= most <= _SERIAL[1]
    if could_be_serial and most - least < 2 and (values % 1).any():  # As seconds, the whole log would last under two.
        numerals.notes.append(
            f'took {where} as a spreadsheet\'s dates; pass time_unit="serial" to confirm, or another unit'
        )
        return "serial"
    fix = f'pass time_unit="serial" if these are a spreadsheet\'s dates, or else {_ASK}' if could_be_serial else _ASK
    raise InputError(f"{column.place(0)}, {where}: the unit of time is not stated; {fix}")
