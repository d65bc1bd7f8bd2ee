"""Dates with times of day. pandas reads them, always by a stated format: left to itself it swaps day and month."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from batchlib.files.columns import BadCell, Column
from batchlib.numeric import Ints, first

_STAMP = re.compile(
    r"(?P<date>.{6,40}?)(?P<gap>[T\s,:_]+)"
    r"(?P<clock>(?P<hour>[01]?\d|2[0-3]):[0-5]\d(:\d\d([.,]\d+)?)?|(?<=\d{8}T)\d{6}([.,]\d+)?)"
    r"(?P<half>\s*[AP]M)?(?P<zone>\s*(Z|UTC|GMT)?\s*([-+]\d\d(:?\d\d)?( UTC)?)?)",
    re.IGNORECASE,
)
_YEARS = range(1970, 2200)  # Their nanoseconds fit in 64 bits.
_FIX = "write it like 2024-03-09 14:05:07.25, or delete the line"


def elapsed_ns(column: Column, day_first: bool | None) -> Ints:
    """Nanoseconds since the column's earliest time."""
    cells = np.fromiter(map(str.strip, column.cells), object, len(column.lines))
    stamps = _stamps(column, cells, np.arange(len(cells)), day_first)
    return stamps - int(stamps.min())


def _order(column: Column, cells: np.ndarray) -> bool:
    """Whether the day comes first. The user is asked only if both orders fit, and they give different arrivals."""
    dates = cells.astype("U10")
    rows = np.flatnonzero(np.append(True, dates[1:] != dates[:-1]))  # One row is enough for a run of equal dates.
    readings, refusals = {}, []
    for day_first in (True, False):
        try:
            stamps = _stamps(column, cells, rows, day_first)
            readings[day_first] = stamps - stamps[0]
        except BadCell as refusal:
            refusals.append(refusal)
    if not readings:
        return max(refusals, key=lambda refusal: refusal.row) is refusals[0]  # The order that fits for longer.
    if len(readings) == 2 and (at := first(readings[True] != readings[False])) is not None:
        raise column.error(rows[at], "may have the day or the month first", "pass day_first=True or day_first=False")
    return True in readings


def _stamps(column: Column, cells: np.ndarray, rows: Ints, day_first: bool | None) -> Ints:
    """Reads all that are written like the first row, then all like the first that is left, and so on."""
    stamps, left, zoned = np.zeros(len(cells), np.int64), rows, set()
    while len(left):
        if not (parts := _STAMP.fullmatch(cells[left[0]])):
            raise column.error(left[0], "is not a date and time, with any zone as Z or an offset", _FIX)
        zoned.add(bool(parts["zone"]))
        if len(zoned) > 1:
            problem = f"has {'a' if parts['zone'] else 'no'} time zone, unlike {column.place(0)}"
            raise column.error(left[0], problem, "give every time a zone, or none")
        if day_first is None and _format(parts, True) != _format(parts, False):
            day_first = _order(column, cells)
        times = _parsed(cells[left], parts, bool(day_first))
        if pd.isna(times[0]):
            raise column.error(left[0], _why_not(parts, bool(day_first)), _FIX)
        read = np.asarray(times.notna())
        stamps[left[read]], left = times[read].as_unit("ns").to_numpy(np.int64), left[~read]
    return stamps[rows]


def _parsed(cells: np.ndarray, like: re.Match[str], day_first: bool) -> pd.DatetimeIndex:
    """NaT for a cell that is not written `like` that one, or is no real time."""
    if re.search(r"[-+]\d\d$", like["zone"]):
        cells = cells + "00"  # An offset needs its minutes.
    times = pd.to_datetime(cells, format=_format(like, day_first), errors="coerce", utc=True, cache=False)
    is_word = (cells == "now") | (cells == "today")  # pandas reads these under any format.
    in_utc = times.tz_convert(None).to_numpy()
    in_range = (in_utc >= np.datetime64(f"{_YEARS.start}")) & (in_utc < np.datetime64(f"{_YEARS.stop}"))
    return pd.DatetimeIndex(times.where(in_range & ~is_word))


def _format(parts: re.Match[str], day_first: bool) -> str:
    with warnings.catch_warnings(action="ignore"):  # About the order of day and month, which is settled below.
        date = guess_datetime_format(re.sub(r"Sept\b", "Sep", parts["date"].title())) or ""
    if not ("%Y" in date and "%d" in date):
        return "%Y-%m-%d %H:%M"  # Which it does not fit, so it is refused.
    if re.search(r"Sept\b", parts["date"].title()):
        date = date.replace("%b", "%bt")
    if "%m" in date:
        order = iter(["%d", "%m"] if day_first and not date.startswith("%Y") else ["%m", "%d"])
        date = re.sub("%[dm]", lambda _: next(order), date)
    fields = iter(["%I" if parts["half"] else "%H", "%M", "%S", "%f"])
    clock = re.sub(r"(?<=[.,])\d+|\d\d?", lambda _: next(fields), parts["clock"])
    half = re.sub(r"\w+", "%p", parts["half"] or "")
    return date + parts["gap"] + clock + half + re.sub(r"Z$|[-+][\d:]+", "%z", parts["zone"])


def _why_not(parts: re.Match[str], day_first: bool) -> str:
    if parts["half"] and not 1 <= int(parts["hour"] or 0) <= 12:
        return "is not a time on a 12-hour clock"
    problem = f"has no date from {_YEARS[0]} to {_YEARS[-1]}"
    if _parsed(np.array([parts[0]], dtype=object), parts, not day_first).notna()[0]:
        problem += f" with the {'day' if day_first else 'month'} first"
    return problem
