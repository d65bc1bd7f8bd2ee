"""From the times that a log records to the times at which its requests arrived."""

from itertools import repeat

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import Sheet
from batchlib.files.logs.arrivals import durations_ms
from batchlib.files.logs.formats import find, known_format
from batchlib.files.logs.names import role_of
from batchlib.files.logs.options import LogOptions
from batchlib.files.numerals import Numerals
from batchlib.files.text import Notes, shown
from batchlib.numeric import Floats, Ints, first
from batchlib.timeline import Strings

_YEAR_MS = 365 * 86_400_000
_SPREAD = "to scatter the requests within each, pass spread=True"


def as_arrivals(
    stamp_ms: Floats, status: Strings, numerals: Numerals, options: LogOptions, remarks: Notes
) -> tuple[Floats, Floats | None]:
    """The arrivals, from 0, and the durations by which they were moved back, if they were."""
    sheet, notes = numerals.sheet, numerals.notes
    time, duration = sheet.columns["time"], sheet.columns.get("duration")
    at_end = _stamped_at_end(sheet, options)
    tick_ms, tick = _tick(stamp_ms)
    arrival_ms, back_ms = stamp_ms, None
    if options.spread and tick:
        arrival_ms = stamp_ms + np.random.default_rng(0).uniform(0, tick_ms, len(stamp_ms))
        remarks.append(f"Each request was moved to a random time within its {tick}")
    elif options.spread:
        notes.append(f"ignored spread=True, because the times in {shown(time.name)} are not whole seconds")
    elif tick and at_end and len(stamp_ms) > 1:
        notes.append(f"the times in {shown(time.name)} are whole {tick}s; {_SPREAD}")
    elif tick and 1 < len(np.unique(stamp_ms)) <= 0.8 * len(stamp_ms):
        remarks.append(f"The times are whole {tick}s, which makes false bursts; {_SPREAD}")

    if at_end and duration and duration.name != time.name:
        back_ms = durations_ms(duration.filled(status != "ok", repeat("0")), numerals, options.duration_unit)
        arrival_ms = arrival_ms - back_ms
        remarks.append(f"{time.name} is when a request ended, so each was moved back by its {duration.name}")
    elif options.stamped == "end":
        raise InputError('stamped="end" needs the duration of each request; pass duration_column="NAME"')
    elif at_end:
        notes.append(
            f"took {shown(time.name)} as the arrival, though these are end times, which can hide bursts; log each "
            'request\'s duration too ($request_time in nginx; --out json in k6), or pass stamped="start" to confirm'
        )
    return (arrival_ms if arrival_ms is stamp_ms else np.round(arrival_ms - arrival_ms.min(), 6)), back_ms


def check_order(sheet: Sheet, arrival_ms: Floats, order: Ints, options: LogOptions, notes: Notes) -> None:
    """Looks for times that are not of one log."""
    time = sheet.columns["time"]
    # A placeholder such as 0 among Unix times would silently become the first request.
    if (at := first(np.diff(arrival_ms[order]) > _YEAR_MS)) is not None:
        between = f"{time.counted_in}s {time.lines[order[at]]} and {time.lines[order[at + 1]]}"
        notes.append(f"over a year passes between {between}; check their times and unit")
    if time.counted_in == "record" and (run := sheet.columns.get("run")) and (runs := len(set(run.cells))) > 1:
        fix = 'to read one, pass where="run=1", or another number'
        in_turn = np.array(list(run.cells))[order]
        if np.count_nonzero(in_turn[1:] != in_turn[:-1]) >= runs or time.name == "rebuilt_starts":
            raise InputError(f"holds {runs} runs, whose times overlap; {fix}")
        if not options.conditions:
            notes.append(f"holds {runs} runs, which were read as one; {fix}")


def _stamped_at_end(sheet: Sheet, options: LogOptions) -> bool:
    if options.stamped:
        return options.stamped == "end"
    name, known = sheet.columns["time"].name, known_format(sheet.names)
    if known and known.stamped_at_end and find(known.marks[0], [name]):
        return True
    return role_of(name) == "completion"


def _tick(stamp_ms: Floats) -> tuple[int, str]:
    """The step of a coarse clock, and its name."""
    if (stamp_ms % 1000).any():
        return 0, ""
    in_minutes = stamp_ms.any() and not (stamp_ms % 60_000).any()
    return (60_000, "minute") if in_minutes else (1000, "second")
