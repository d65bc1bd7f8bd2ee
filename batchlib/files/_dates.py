"""Internal: dates with times of day, to the nanosecond. `datetime` would stop at the microsecond."""

import re
from array import array
from datetime import date
from functools import lru_cache

import numpy as np

from batchlib._numbers import Ints
from batchlib.files._columns import Column

_STAMP = re.compile(r"(.{6,40}?)[Tt\s,:_]+([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d|60)(?:[.,](\d+))?)?(.{0,20})")
_COMPACT = re.compile(r"(\d{8})T([01]\d|2[0-3])([0-5]\d)([0-5]\d|60)(?:[.,](\d+))?(.{0,20})")
_ENDING = re.compile(r"\s*(?:([AP])M)?\s*(Z|UTC|GMT)?\s*(?:([-+])([01]\d|2[0-3])(?::?([0-5]\d))?(?: UTC)?)?", re.I)
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_YEARS = range(1970, 2200)  # Their nanoseconds fit in 64 bits.
_ISO = "write it like 2024-03-09 14:05:07.25, or delete the line"


def is_stamp(cell: str) -> bool:
    return bool(_STAMP.fullmatch(cell.strip()) or _COMPACT.fullmatch(cell.strip()))


def elapsed_ns(column: Column, day_first: bool | None) -> Ints:
    """Nanoseconds since the column's earliest time."""
    dates: dict[str, int] = {}  # Each date as written, and the first row that has it.
    date_rows, clocks = array("q"), array("q")
    first_zoned = None
    for row, cell in enumerate(map(str.strip, column.cells)):
        match = _STAMP.fullmatch(cell) or _COMPACT.fullmatch(cell)
        if not match or not (ending := _ending(match[6])):
            raise column.error(row, "is not a date and time, with any zone as Z or an offset", _ISO)
        day, hours, minutes, seconds, fraction, _ = match.groups("0")
        half, zoned, offset_s = ending
        if zoned is not first_zoned:
            if row:
                problem = f"has {'a' if zoned else 'no'} time zone, unlike line {column.lines[0]}"
                raise column.error(row, problem, "give every time a zone, or none")
            first_zoned = zoned
        hour = int(hours)
        if half is not None:
            if hour > 12:
                raise column.error(row, "is not a time on a 12-hour clock", _ISO)
            hour = hour % 12 + half
        second = hour * 3600 + int(minutes) * 60 + int(seconds) - offset_s
        clocks.append(second * 10**9 + int(fraction[:9].ljust(9, "0")))
        date_rows.append(dates.setdefault(day, row))
    days = np.zeros(len(clocks), np.int64)
    days[list(dates.values())] = _days(column, dates, day_first)
    stamps: Ints = days[np.asarray(date_rows)] * (86_400 * 10**9) + np.asarray(clocks)
    return stamps - int(stamps.min())


@lru_cache(maxsize=256)
def _ending(text: str) -> tuple[int | None, bool, int] | None:
    """What follows the seconds: the hours that AM or PM adds, whether there is a zone, and its offset in seconds."""
    if not (match := _ENDING.fullmatch(text)):
        return None
    half, utc, sign, hours, minutes = match.groups("")
    offset_s = (int(hours or 0) * 3600 + int(minutes or 0) * 60) * (-1 if sign == "-" else 1)
    return (12 * (half in "pP") if half else None), bool(utc or sign), offset_s


def _days(column: Column, dates: dict[str, int], day_first: bool | None) -> list[int]:
    """Days since the first date. The order of day and month is asked for only if it changes them."""
    orders = (True, False) if day_first is None else (day_first,)
    readings: dict[bool, list[int]] = {order: [] for order in orders}
    for text, row in dates.items():
        for order, days in list(readings.items()):
            if day := _date(text, order):
                days.append(day.toordinal())
            elif len(readings) > 1:
                del readings[order]
            else:
                clash = f" with the {'day' if order else 'month'} first" if _date(text, not order) else ""
                raise column.error(row, f"has no date from {_YEARS[0]} to {_YEARS[-1]}{clash}", _ISO)
    results = [[day - days[0] for day in days] for days in readings.values()]
    for row, one, other in zip(dates.values(), results[0], results[-1], strict=True):
        if one != other:
            raise column.error(row, "may have the day or the month first", "pass day_first=True or day_first=False")
    return results[0]


def _date(text: str, day_first: bool) -> date | None:
    parts = re.findall(r"\d+|[^\W\d]+", _WEEKDAY.sub("", text.lower()))
    numbers = [part for part in parts if part.isdecimal()]
    named = [n for n, name in enumerate(_MONTHS.split(), 1) for part in parts if part in (name, name[:3], name[:4])]
    match numbers, len(parts):
        case [compact], 1 if len(compact) == 8:
            year, month, day = compact[:4], compact[4:6], compact[6:]
        case [a, b], 3 if named:
            year, month, day = (a, str(named[0]), b) if len(a) == 4 else (b, str(named[0]), a)
        case [a, b, c], 3:
            year, month, day = (a, b, c) if len(a) == 4 else (c, b, a) if day_first else (c, a, b)
        case _:
            return None
    try:
        return date(int(year), int(month), int(day)) if int(year) in _YEARS else None
    except (ValueError, OverflowError):
        return None
