"""From a log's times and durations to milliseconds, and from its stamps to arrivals."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import LARGEST, Floats, Ints, first
from batchlib.ops.files.columns import named_unit, role_of
from batchlib.ops.files.dates import unix_ns
from batchlib.ops.files.options import UNITS
from batchlib.ops.files.rows import Log
from batchlib.ops.files.table import Column, cell_error, filled, find, is_number, place, refuse, without_unit
from batchlib.ops.files.text import shown
from batchlib.timeline import Strings

DAY_MS = 86_400_000
UNIT_MS = {"s": Decimal(1000), "ms": Decimal(1), "us": Decimal("1e-3"), "ns": Decimal("1e-6")}
UNIT_MS["serial"] = Decimal(DAY_MS)  # A spreadsheet counts days.
_UNIX_MS = (1.26e12, 2.21e12)  # The years 2010 to 2040.
_SERIAL = (40_179, 51_136)  # The same years, in a spreadsheet.
_ASK = 'pass time_unit="s", "ms", "us" or "ns"'


@dataclass(frozen=True)
class Requests:
    """A log's requests, in the order of its rows. `order` sorts them by arrival."""

    log: Log
    status: Strings
    unit: str | None  # Of the log's clock. None for dates.
    arrival_ms: Floats
    back_ms: Floats | None  # How long before its stamp each request arrived, if the log is stamped at the end.
    order: Ints


def _clock_unit(log: Log, column: Column) -> str | None:
    """The unit of a column of times, or None if it holds dates."""
    stated = log.options.time_unit or named_unit(str(column.name))
    numbers = [is_number(cell) for cell in without_unit(column.iloc[:9], stated)]
    if not numbers[0] and 2 * sum(numbers) <= len(numbers):  # Otherwise the first cell is only a bad number.
        return None
    if stated:
        return stated

    values = log.amounts(column)
    least, most = values.min(), values.max()
    low, high = _UNIX_MS
    unix = next(
        (unit for unit in UNITS if low <= least * float(UNIT_MS[unit]) and most * float(UNIT_MS[unit]) <= high), None
    )
    known = log.format
    if known and find(known.marks[0], [str(column.name)]) and (known.unit or unix):
        unit = known.unit or unix
        if unix not in (None, unit) and not known.any_origin:
            raise cell_error(column, 0, f"looks like Unix time in {unix}, but {known.source} counts in {unit}", _ASK)
        if known.source == "Mooncake" and (values % 1).any():
            log.notes.append(f"took the times as ms, as in Mooncake's logs, despite their fractions; if not, {_ASK}")
        return unit
    could_be_serial = _SERIAL[0] <= least and most <= _SERIAL[1]
    if unix or (could_be_serial and most - least < 2 and (values % 1).any()):  # No log lasts under two seconds.
        unit, what = (unix, f"Unix time in {unix}") if unix else ("serial", "a spreadsheet's dates")
        fix = f'pass time_unit="{unit}" to confirm, or another unit'
        log.notes.append(f"took column {shown(column.name)} as {what}; {fix}")
        return unit
    fix = f'pass time_unit="serial" if these are a spreadsheet\'s dates, or else {_ASK}' if could_be_serial else _ASK
    raise InputError(f"{place(column, 0)}: the unit of time is not stated; {fix}")


def elapsed_ms(log: Log, column: Column, unit: str | None) -> Floats:
    """The time since the column's earliest."""
    if unit is None:
        stamps_ns = unix_ns(column, log.options.day_first, log.options.time_zone)
        return (stamps_ns - int(stamps_ns.min())) / 1e6
    # As floats, 2.1 - 0.1 is not 2, and a Unix time is held only to a quarter of a microsecond.
    stamps, unit_ms = log.plain(without_unit(column, unit)).tolist(), UNIT_MS[unit]
    origin = min(map(Decimal, stamps))
    result = np.fromiter(((stamp - origin) * unit_ms for stamp in map(Decimal, stamps)), float)
    refuse(column, result > LARGEST, "is thousands of years after the first request", f"correct it, or {_ASK}")
    return np.round(result) if unit == "serial" else result  # A spreadsheet keeps no more than milliseconds.


def durations_ms(log: Log, column: Column) -> Floats:
    name, known = str(column.name), log.format
    beside = find(name.removesuffix("value") + "unit", log.names)  # As in {"value": 40, "unit": "ms"}.
    stated = [name, *(log.sample(beside[0]) if beside else [])]
    unit = log.options.duration_unit or next(filter(None, map(named_unit, stated)), None)
    if not unit and known and find("|".join(known.columns.values()), [name]):
        unit = known.duration_unit
    if not unit:
        raise InputError(f'the unit of column {shown(name)} is not stated; pass duration_unit="s", "ms", "us" or "ns"')
    values = log.amounts(without_unit(column, unit)) * float(UNIT_MS[unit])
    refuse(column, values > DAY_MS, f"is more than a day, in {unit}", 'correct it, or pass duration_unit="UNIT"')
    return np.round(values, 6)


def read_arrivals(log: Log, status: Strings) -> Requests:
    """The first request arrives at 0. If the log is stamped at each request's end, its duration is taken off."""
    name, stamps = log.columns["time"], log["time"]
    unit = _clock_unit(log, stamps)
    stamp_ms = elapsed_ms(log, stamps, unit)
    known = log.format
    at_end = role_of(name) == "completion" or (known and known.stamped_at_end and find(known.marks[0], [name]))
    if log.options.stamped:
        at_end = log.options.stamped == "end"
    arrival_ms, back_ms = _spread(log, stamp_ms), None
    if at_end and log.columns.get("duration", name) != name:
        duration = filled(log["duration"], status != "ok", "0")
        back_ms = durations_ms(log, duration)
        arrival_ms = arrival_ms - back_ms
        log.remarks.append(f"{name} is when a request ended, so each was moved back by its {duration.name}")
    elif log.options.stamped == "end":
        raise InputError('stamped="end" needs the duration of each request; pass duration_column="NAME"')
    elif at_end:
        log.notes.append(
            f"took {shown(name)} as the arrival, though these are end times, which can hide bursts; log each "
            'request\'s duration too ($request_time in nginx; --out json in k6), or pass stamped="start" to confirm'
        )
    if arrival_ms is not stamp_ms:
        arrival_ms = np.round(arrival_ms - arrival_ms.min(), 6)

    # A placeholder such as 0 among Unix times would silently become the first request.
    order, lines = np.argsort(arrival_ms, kind="stable"), log.frame.index
    gap = first(np.diff(arrival_ms[order]) > 365 * DAY_MS)
    if gap is not None:
        between = f"{lines.name}s {lines[order[gap]]} and {lines[order[gap + 1]]}"
        log.notes.append(f"over a year passes between {between}; check their times and unit")
    return Requests(log, status, unit, arrival_ms, back_ms, order)


def _spread(log: Log, stamp_ms: Floats) -> Floats:
    """Scatters whole seconds or minutes within their tick, since equal times would make false bursts."""
    spread = log.options.spread
    if (stamp_ms % 1000).any():
        if spread:
            name = shown(log.columns["time"])
            log.notes.append(f"ignored spread=True, because the times in {name} are not whole seconds")
        return stamp_ms
    if spread is None:  # A short trace in round milliseconds was typed, and not rounded.
        is_typed = named_unit(log.columns["time"]) == "ms" and len(stamp_ms) < 20
        spread = 1 < len(np.unique(stamp_ms)) < len(stamp_ms) and not is_typed
    if not spread:
        return stamp_ms
    in_minutes = stamp_ms.any() and not (stamp_ms % 60_000).any()
    tick_ms, tick = (60_000, "minute") if in_minutes else (1000, "second")
    log.remarks.append(f"Each request was moved to a random time within its {tick}; to keep them, pass spread=False")
    return stamp_ms + np.random.default_rng(0).uniform(0, tick_ms, len(stamp_ms))
