"""When each request of a log got its first token and its last."""

from dataclasses import replace
from itertools import chain

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import MISSING, Cells, Column, Mask, is_blank
from batchlib.files.logs.arrivals import durations_ms, elapsed_ms
from batchlib.files.logs.formats import BATCHLIB, known_format
from batchlib.files.logs.names import named_unit
from batchlib.files.logs.options import LogOptions
from batchlib.files.logs.requests import Requests
from batchlib.files.text import shown
from batchlib.numeric import Floats, first
from batchlib.possible import first_before
from batchlib.summary import STATUSES
from batchlib.tokens import Generation

# Either may be logged as a moment, or as a duration from the arrival.
_ANSWERS = {"first_token": "ttft", "completion": "duration"}


def generation_of(requests: Requests, options: LogOptions) -> Generation:
    sheet, work = requests.numerals.sheet, requests.work
    roles = [_role(moment, duration, requests, options) for moment, duration in _ANSWERS.items()]
    token, done = (sheet.columns[role] for role in roles)
    if work.input_tokens is None or work.output_tokens is None:
        lacking = "input_tokens" if work.input_tokens is None else "output_tokens"
        raise InputError(f'no column is known to hold the {lacking}; pass {lacking}_column="NAME"')

    status = requests.status.copy()
    if stated := sheet.columns.get("status"):
        unknown = stated.where(lambda cell: cell.casefold() not in STATUSES and not cell.isdecimal())
        if known_format(sheet.names) is BATCHLIB and (row := first(unknown & (status == "ok"))) is not None:
            raise stated.error(row, f"is not one of {', '.join(STATUSES)}")
    else:
        unanswered = token.where(lambda cell: is_blank(cell) and cell != MISSING) & done.where(is_blank)
        status[unanswered & (status == "ok")] = "rejected"
    served = status == "ok"
    token_ms, done_ms = (_moments(role, served, requests, options) for role in roles)
    if (row := first_before(token_ms, requests.arrival_ms)) is not None:
        raise token.error(row, "puts the first token before the arrival")
    if (row := first_before(done_ms, token_ms)) is not None:
        raise done.error(row, "puts the completion before the first token")

    order = requests.order
    for role, tokens in (("input_tokens", work.input_tokens), ("output_tokens", work.output_tokens)):
        if (at := first(served[order] & (tokens == 0))) is not None:
            raise sheet.columns[role].error(order[at], "is too few for a request that was served")
    assert work._source
    columns = work._source.columns | {role: sheet.columns[role].name for role in roles}
    ignored = tuple(name for name in work._source.ignored if name not in columns.values())
    vars(work)["_source"] = replace(work._source, columns=columns, ignored=ignored, failed=int((~served).sum()))
    return Generation(work, token_ms[order], done_ms[order], status=status[order])


def _role(moment: str, duration: str, requests: Requests, options: LogOptions) -> str:
    columns, known = requests.numerals.sheet.columns, known_format(requests.numerals.sheet.names)
    if duration in columns and (
        moment not in columns or options.choices[duration] or (known and duration in known.columns)
    ):
        return duration
    if moment in columns:
        return moment
    raise InputError(
        f"does not say when each request got its {'first' if duration == 'ttft' else 'last'} token: it needs a column "
        f'{moment}_ms, or {duration}_column="NAME"; a benchmark saves it only if it streams (--streaming in AIPerf)'
    )


def _moments(role: str, served: Mask, requests: Requests, options: LogOptions) -> Floats:
    """On the clock of the arrivals, and NaN for a request that was not served."""
    numerals, moments = requests.numerals, np.full(len(served), np.nan)
    if not served.any():
        return moments
    column, time = numerals.sheet.columns[role].take(served), numerals.sheet.columns["time"]
    if role not in _ANSWERS:
        moments[served] = requests.arrival_ms[served] + durations_ms(column, numerals, options.duration_unit)
        return moments
    if requests.unit and named_unit(column.name) not in (None, requests.unit, named_unit(time.name)):
        raise InputError(f"columns {shown(column.name)} and {shown(time.name)} must count in one unit, on one clock")
    column, time = column.without(requests.unit), time.without(requests.unit)
    # Read together, the two columns have one origin, and keep all their digits.
    both = Column(column.name, Cells(chain(column.cells, time.cells)), [*column.lines, *time.lines], time.counted_in)
    own_ms, stamp_ms = np.split(elapsed_ms(both, numerals, requests.unit, options.day_first), [len(column.lines)])
    moments[served] = own_ms + (requests.stamp_ms - stamp_ms)[served]
    return moments
