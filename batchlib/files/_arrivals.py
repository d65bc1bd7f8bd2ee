"""Internal: from a log's time column to milliseconds since its first request."""

from decimal import Context, Decimal, localcontext

import numpy as np

from batchlib._numbers import LARGEST, Floats, first
from batchlib.errors import InputError
from batchlib.files._columns import Column, key
from batchlib.files._dates import elapsed_ns, is_stamp
from batchlib.files._log_names import known_format, named_unit
from batchlib.files._numerals import Numerals, is_number
from batchlib.files._text import shown

UNIT_MS = {"s": Decimal(1000), "ms": Decimal(1), "us": Decimal("1e-3"), "ns": Decimal("1e-6")}
_UNIX_MS = (1.26e12, 2.21e12)  # The years 2010 to 2040.
_ASK = 'pass time_unit="s", "ms", "us" or "ns"'


def arrivals_ms(column: Column, numerals: Numerals, unit: str | None, day_first: bool | None) -> Floats:
    column = column.without(unit or named_unit(column.name))
    if not is_number(column.cells[0]) and not is_stamp(column.cells[0]):
        raise column.error(0, "is neither a number nor a date with a time of day")
    if is_stamp(column.cells[0]):
        if unit:
            numerals.notes.append(f"ignored time_unit, because column {shown(column.name)} holds dates")
        return elapsed_ns(column, day_first) / 1e6
    rough, cells = numerals.amounts(column)
    scale = UNIT_MS[unit or _unit(column, rough, numerals)]
    with localcontext(Context(prec=40)):  # A float holds a Unix time only to a quarter of a microsecond.
        origin = min(Decimal(cells[row]) for row in np.flatnonzero(rough == rough.min()))
        result = np.fromiter((float((Decimal(cell) - origin) * scale) for cell in cells), np.float64)
    if (row := first(result > LARGEST)) is not None:
        raise column.error(row, "is thousands of years after the first request", f"correct it, or {_ASK}")
    return result


def _unit(column: Column, values: Floats, numerals: Numerals) -> str:
    """From the column's name; else from a well-known format; else from the size of a Unix time."""
    if unit := named_unit(column.name):
        return unit
    low, high = _UNIX_MS
    least, most = values.min(), values.max()
    unix = next((unit for unit, ms in UNIT_MS.items() if low <= least * float(ms) <= most * float(ms) <= high), None)
    where = f"column {shown(column.name)}"
    known = known_format(numerals.sheet.names)
    if known and key(known.names[0]) == key(column.name):
        # vLLM's clock counts from boot, so any size is possible there. The others count from the start of the log.
        if unix not in (None, known.unit) and known.source not in ("vLLM", "batchlib"):
            problem = f"looks like Unix time in {unix}, but {known.source} logs count in {known.unit}"
            raise column.error(0, problem, _ASK)
        if known.source == "Mooncake" and (values % 1).any():
            numerals.notes.append(f"took {where} as ms, as in Mooncake's logs, despite its fractions; if not, {_ASK}")
        return known.unit
    if unix is None:
        raise InputError(f"line {column.lines[0]}, {where}: the unit of time is not stated; {_ASK}")
    numerals.notes.append(f'took {where} as Unix time in {unix}; pass time_unit="{unix}" to confirm, or another unit')
    return unix
