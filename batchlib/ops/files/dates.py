"""Dates with times of day. The order of day and month is settled here, since pandas swaps the two as it likes."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from batchlib.errors import InputError
from batchlib.helpers.numeric import Ints
from batchlib.ops.files.table import Column, refuse, where

STAMP = re.compile(
    r"^(?P<date>.{6,40}?)(?:[T\s,:_]+(?=\d\d?:)|T(?=\d{6}))"
    r"(?P<hour>[01]?\d|2[0-3]):?(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9})\d*)?)?"
    r"\s*(?P<half>[AP]M)?\s*(?P<zone>(?:Z|UTC|GMT)?\s*(?:(?P<offset>[-+]\d\d(?::?\d\d)?)(?: UTC)?)?)$",
    re.IGNORECASE,
)
_EARLIEST, _LATEST = np.datetime64("1970"), np.datetime64("2200")  # Their nanoseconds fit in 64 bits.
# By month, the days on whose Sunday the clocks change in North America, Europe, Australia or New Zealand.
_CLOCKS_CHANGE = {
    3: [*range(8, 15), *range(25, 32)],
    4: [*range(1, 8)],
    9: [*range(24, 31)],
    10: [*range(1, 8), *range(25, 32)],
    11: [*range(1, 8)],
}
_FIX = "write it like 2024-03-09 14:05:07.25, or delete the line"


def unix_ns(column: Column, day_first: bool | None, time_zone: str | None) -> Ints:
    """Each date as nanoseconds since 1970. Those without a zone are in `time_zone`, which counts only if clocks change."""
    stamps_ns = _as_written_ns(column, day_first)
    first = STAMP.match(column.iloc[0])
    if first and first["zone"]:
        return stamps_ns
    if time_zone is None:
        _refuse_a_change_of_clocks(stamps_ns)
        return stamps_ns
    try:
        local = pd.DatetimeIndex(stamps_ns.astype("M8[ns]")).tz_localize(time_zone, ambiguous="infer")
    except LookupError:
        raise InputError(f'there is no time zone {time_zone!r}; pass one such as time_zone="Europe/Berlin"') from None
    except Exception:  # Its kind depends on the version of pandas.
        raise InputError(
            f"has times that the clocks of {time_zone} skipped, or repeated in an order that cannot be told; "
            "check the zone, or write each time with its offset"
        ) from None
    return np.asarray(local.tz_convert(None).to_numpy("M8[ns]").astype(np.int64))


def _refuse_a_change_of_clocks(stamps_ns: Ints) -> None:
    """Local times jump by an hour then, so one hour would get twice its requests, or none."""
    start, end = pd.Timestamp(stamps_ns.min()), pd.Timestamp(stamps_ns.max())
    for sunday in pd.date_range(start.normalize(), end, freq="W-SUN"):
        is_covered = start < sunday + pd.Timedelta(hours=4) and end >= sunday + pd.Timedelta(hours=1)
        if is_covered and sunday.day in _CLOCKS_CHANGE.get(sunday.month, ()):
            raise InputError(
                f"its times have no zone, and many places changed their clocks on {sunday:%Y-%m-%d}; "
                'pass time_zone="UTC", or a zone such as "Europe/Berlin"'
            )


def _as_written_ns(column: Column, day_first: bool | None) -> Ints:
    """A date without a zone counts as UTC."""
    quick = _if_all_iso(column)
    if quick is not None:
        return quick
    parts = column.str.extract(STAMP)
    refuse(column, parts["date"].isna(), "is not a date and time, with any zone as Z or an offset", _FIX)
    has_zone = parts["zone"].fillna("") != ""
    problem = f"has {'no' if has_zone.iloc[0] else 'a'} time zone, unlike {column.index.name} {column.index[0]}"
    refuse(column, has_zone != has_zone.iloc[0], problem, "give every time a zone, or none")

    hour, minute, second = (parts[name].fillna("0").to_numpy(np.int64) for name in ("hour", "minute", "second"))
    half = parts["half"].fillna("").str.upper().to_numpy()
    refuse(column, (half != "") & ((hour < 1) | (hour > 12)), "is not a time on a 12-hour clock", _FIX)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "PM"))
    offset = parts["offset"].fillna("+00").str.replace(":", "").str.ljust(5, "0").to_numpy(np.int64)  # As +HHMM.
    minute = minute - np.sign(offset) * (abs(offset) // 100 * 60 + abs(offset) % 100)
    fraction_ns = parts["fraction"].fillna("").str.ljust(9, "0").to_numpy(np.int64)
    since_midnight_ns = (3600 * hour + 60 * minute + second) * 10**9 + fraction_ns
    return np.asarray(_midnights_ns(column, parts["date"], day_first) + since_midnight_ns)


def _if_all_iso(column: Column) -> Ints | None:
    """The quick way, for a column that is written in one ISO format from top to bottom."""
    with warnings.catch_warnings(action="ignore"):  # About the order of day and month in other formats.
        layout = guess_datetime_format(column.iloc[0]) or ""
    if not re.fullmatch(r"%Y-%m-%d.%H:%M:%S(\.%f)?(%z)?", layout) or column.isin(["now", "today"]).any():
        return None
    times = pd.to_datetime(column, format=layout, errors="coerce", utc=True, cache=False).dt.tz_convert(None).to_numpy()
    return times.astype("M8[ns]").astype(np.int64) if _in_range(times).all() else None


def _midnights_ns(column: Column, dates: Column, day_first: bool | None) -> Ints:
    """The user is asked for the order of day and month only if both orders fit, and give different arrivals."""
    rows, different = pd.factorize(dates)
    readings = {}
    for order in (True, False) if day_first is None else (day_first,):
        readings[order] = np.array([_day(date, order) for date in different], "M8[D]")[rows]
    day_first = max(readings, key=lambda order: np.argmin([*_in_range(readings[order]), False]))  # Fits for longest.
    days = readings[day_first]
    is_numeric = where(dates, lambda date: _day(date, True) != _day(date, False) and re.match(r"\d\d?\D\d", date))
    hint = f" with the {'day' if day_first else 'month'} first" if is_numeric.any() else ""
    refuse(column, ~_in_range(days), f"has no date from 1970 to 2199{hint}", _FIX)
    other = readings.get(not day_first, days)
    if _in_range(other).all():
        fix = "pass day_first=True or day_first=False"
        refuse(column, days - days[0] != other - other[0], "may have the day or the month first", fix)
    return days.astype("M8[ns]").astype(np.int64)


def _day(date: str, day_first: bool) -> np.datetime64:
    """NaT unless the date exists and has a year of four digits."""
    numbers = re.fullmatch(r"(\d\d?)\W+(\d\d?)\W+(\d{4})\.?", date)
    if numbers:
        day, month = numbers.group(1, 2) if day_first else numbers.group(2, 1)
        date = f"{numbers[3]}-{month}-{day}"
    layout = "%Y-%m-%d" if numbers else "mixed"
    return pd.to_datetime(date if re.search(r"\d{4}", date) else "", format=layout, errors="coerce").to_datetime64()


def _in_range(times: np.ndarray) -> np.ndarray:
    return np.asarray((times >= _EARLIEST) & (times < _LATEST))
