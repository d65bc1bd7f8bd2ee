"""The one reader of logs: from a file to its requests, in order of arrival."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import Sheet, Wanted, is_blank
from batchlib.files.logs import rows
from batchlib.files.logs.arrivals import clock_unit, elapsed_ms
from batchlib.files.logs.formats import known_format
from batchlib.files.logs.names import NUMERIC, LogNames, role_of
from batchlib.files.logs.options import LogOptions
from batchlib.files.logs.prefixes import read_prefixes
from batchlib.files.logs.stamps import as_arrivals, check_order
from batchlib.files.logs.summaries import check_rows
from batchlib.files.logs.unread import unread
from batchlib.files.numerals import Numerals
from batchlib.files.sheet import read_sheet
from batchlib.files.text import Notes, shown
from batchlib.numeric import Floats, Ints, several
from batchlib.timeline import Strings
from batchlib.workload import Source, Workload


@dataclass(frozen=True)
class Requests:
    """The arrays are in the file's order, and `order` puts them in that of `work`."""

    work: Workload
    numerals: Numerals
    unit: str | None
    stamp_ms: Floats  # The logged times, on the clock of the arrivals.
    arrival_ms: Floats
    status: Strings
    order: Ints


def read_requests(file: str, text: str, options: LogOptions, notes: Notes) -> Requests:
    names = LogNames(options)
    sheet = read_sheet(text, Wanted(names.knows, names.choose, NUMERIC), notes)
    known = known_format(sheet.names)
    remarks: Notes = []
    sheet, status = _timed(rows.select(sheet, known, options, notes, remarks), notes)
    numerals, time = Numerals(sheet, options.decimal, notes), sheet.columns["time"]
    unit = clock_unit(time, numerals, options.time_unit)
    stamp_ms = elapsed_ms(time, numerals, unit, options.day_first)
    if not (known or options.rows_are_requests):
        check_rows(sheet, stamp_ms, notes)
    arrival_ms, back_ms = as_arrivals(stamp_ms, status, numerals, options, remarks)
    order = np.argsort(arrival_ms, kind="stable")
    check_order(sheet, arrival_ms, order, options, notes)

    sizes: dict[str, Any] = {role: values[order] for role, values in _sizes(numerals, status, options).items()}
    if ids := sheet.columns.get("prefix_ids"):
        usual = known.prefix_tokens if known else None
        sizes |= read_prefixes(ids, order, sizes.get("input_tokens"), options.prefix_tokens, usual, notes)
    elif options.prefix_tokens:
        raise InputError("prefix_tokens needs a column called hash_ids or prefix_ids")
    work = Workload(arrival_ms[order], **sizes)

    roles = ["time", *sizes, *([] if back_ms is None else ["duration"])]
    used = {role: sheet.columns[role].name for role in roles if role in sheet.columns}
    ignored = unread(sheet, used, options, notes, remarks)
    failed = int((status != "ok").sum())
    vars(work)["_source"] = Source(file, known.source if known else None, used, ignored, failed, tuple(remarks))
    stamp_ms = arrival_ms if back_ms is None else arrival_ms + back_ms
    return Requests(work, numerals, unit, stamp_ms, arrival_ms, status, order)


def _timed(sheet: Sheet, notes: Notes) -> tuple[Sheet, Strings]:
    """The rows and their statuses, but for requests that failed before they were sent."""
    status = rows.statuses(sheet)
    if (failed := status != "ok").any():
        unsent = failed & sheet.columns["time"].where(lambda cell: is_blank(cell) or cell in ("-1", "-1.0"))
        if unsent.any() and not unsent.all():
            notes.append(f"left out {several(int(unsent.sum()), 'failed request')} with no time")
            return sheet.take(~unsent), status[~unsent]
    return sheet, status


def _sizes(numerals: Numerals, status: Strings, options: LogOptions) -> dict[str, Floats]:
    """A failed request may leave its sizes blank."""
    columns, failed, sizes = numerals.sheet.columns, status != "ok", {}
    for role, least in (("samples", 1), ("input_tokens", 0), ("output_tokens", 0)):
        if not (column := columns.get(role)):
            continue
        if spare := columns.get(f"failed_{role}"):
            column = column.filled(failed, spare.cells)
        try:
            sizes[role] = numerals.counts(column.filled(failed, repeat(str(least))), least=least)
        except InputError as error:
            if options.choices[role] or role_of(column.name) or "." not in column.name:
                raise
            # It was only a guess, by its last part.
            numerals.notes.append(f"did not read {shown(column.name)}: {error}")
    return sizes
