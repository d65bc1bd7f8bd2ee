"""A user's request log, as a workload or as a record of what the server did."""

import json
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, Ints
from batchlib.helpers.possible import first_before
from batchlib.ops.files.columns import ARRIVAL, SIZES, choose_columns, is_wanted, named_unit, role_of, why_not_requests
from batchlib.ops.files.formats import BATCHLIB, PROBE, known_format, known_summary
from batchlib.ops.files.options import LogOptions
from batchlib.ops.files.parse import read_table
from batchlib.ops.files.reports import OPEN_LOOP
from batchlib.ops.files.rows import Log, select_rows
from batchlib.ops.files.table import Mask, cell_error, filled, is_blank, key, refuse, where, without_unit
from batchlib.ops.files.text import FilePath, Notes, listed, name_of, reading, shown
from batchlib.ops.files.times import Requests, durations_ms, elapsed_ms, read_arrivals
from batchlib.summary import STATUSES
from batchlib.tokens import Generation
from batchlib.workload import Source, Workload

_BATCH_NAME = re.compile(r"batch(size|len)?|(n|num)?(items|inputs)|num(images|texts)|rows")


def read_workload(path: FilePath | pd.DataFrame, **keywords: Any) -> Workload:
    """The requests in a log, a benchmark's file or a DataFrame, in order of arrival, with the first at 0.

    Failed requests are kept. Whatever is skipped or assumed gives a warning. The keywords settle what the file leaves
    unclear, and the `InputError` names the one to pass:

    - `time_column`, `samples_column`, `input_tokens_column`, `output_tokens_column`, `duration_column` and
      `ttft_column` name a column. `False` does without it.
    - `time_unit` and `duration_unit` are "s", "ms", "us" or "ns". `day_first` and `decimal` say how dates and numbers
      are written, and `prefix_tokens` how many tokens one of a request's `hash_ids` stands for.
    - `where` selects rows, as in "path=/embed" or ["model~llama", "status!=404"].
    - `stamped="end"` moves each time back by the request's duration.
    - `spread` scatters whole-second times within their second, the same way each time. It is on if any are equal.
    - `time_zone` is that of dates which have none. It is needed only around a change of the clocks.
    - `rows_are_requests=True` reads rows that look like something else.
    """
    options = LogOptions(**keywords)
    if options.duration_column and not options.stamped:  # Naming it can have no other purpose here.
        options = replace(options, stamped="end")
    with reading(path) as notes:
        return _workload(_read_requests(path, options, notes), name_of(path), [])


def read_generation(path: FilePath | pd.DataFrame, **keywords: Any) -> Generation:
    """What a server did with the requests of a run or a benchmark. The keywords are those of `read_workload`.

    A request that failed has its `status`, and NaN for its times.
    """
    options = LogOptions(**keywords)
    with reading(path) as notes:
        return _generation(_read_requests(path, options, notes), name_of(path))


def _read_requests(source: FilePath | pd.DataFrame, options: LogOptions, notes: Notes) -> Requests:
    table = read_table(source, partial(is_wanted, options=options), notes, options.decimal)
    known = known_format(table.names)
    is_unknown = not (known or options.rows_are_requests)
    if is_unknown and known_summary(table.names):
        raise InputError(f"this is {known_summary(table.names)}")
    log = Log(**vars(table), columns=choose_columns(table.names, known, options), format=known, options=options)
    status = select_rows(log)
    reason = why_not_requests(log, log.columns) if is_unknown else None
    if reason:
        raise InputError(
            f"its rows may not be requests: {reason}. Read a log with a row for each request, or, if this is one, "
            "pass rows_are_requests=True"
        )
    requests = read_arrivals(log, status)
    if "run" in log and log.frame.index.name == "record":
        _check_runs(log, requests.order)
    return requests


def _check_runs(log: Log, order: Ints) -> None:
    """Several runs of a benchmark are one log only if they follow each other."""
    in_turn = log["run"].to_numpy()[order]
    runs, changes = len(set(in_turn)), np.count_nonzero(in_turn[1:] != in_turn[:-1])
    fix = 'to read one, pass where="run=1", or another number'
    if runs > 1 and (changes >= runs or log.columns["time"] == "rebuilt_starts"):
        raise InputError(f"holds {runs} runs, whose times overlap; {fix}")
    if runs > 1 and not log.options.conditions:
        log.notes.append(f"holds {runs} runs, which were read as one; {fix}")


def _workload(requests: Requests, file: str, more_roles: list[str]) -> Workload:
    """`more_roles` are those that the caller reads for itself."""
    log, order, failed = requests.log, requests.order, requests.status != "ok"
    sizes = _sizes(log, failed)
    given: dict[str, Any] = {role: values[order] for role, values in sizes.items()}
    if "prefix_ids" in log or log.options.prefix_tokens:
        try:
            given |= _prefixes(log, sizes.get("input_tokens"), order)
        except InputError as error:
            if log.options.prefix_tokens:
                raise
            log.notes.append(f"did not read the prefix ids: {error}")  # The log is still of use without them.

    roles = ["time", *given, *([] if requests.back_ms is None else ["duration"]), *more_roles]
    used = {role: log.columns[role] for role in roles if role in log}
    ignored = _unread_columns(log, used)
    format = log.format.source if log.format else None
    is_open = OPEN_LOOP in log.names and where(log.column(OPEN_LOOP), lambda cell: cell.lower() == "true").all()
    closed_loop = bool(log.format and log.format.is_load_test and not is_open)
    source = Source(
        file, format, used, ignored, int(failed.sum()), tuple(log.remarks), closed_loop, _is_unclear(requests)
    )
    return Workload(requests.arrival_ms[order], **given, source=source)


def _is_unclear(requests: Requests) -> bool:
    """Whether a log that has durations leaves open if its times are the requests' starts or their ends."""
    log = requests.log
    is_settled = log.format or log.options.stamped or requests.back_ms is not None
    return "duration" in log and not is_settled and not ARRIVAL.search(key(log.columns["time"]))


def _sizes(log: Log, failed: Mask) -> dict[str, Floats]:
    """The samples and tokens of each request. One that failed may leave them blank."""
    sizes = {}
    for role in filter(log.__contains__, SIZES):
        column, least = log[role], 1 if role == "samples" else 0
        if f"failed_{role}" in log:
            column = filled(column, failed, log[f"failed_{role}"].to_numpy())
        try:
            sizes[role] = log.counts(filled(column, failed, str(least)), least=least)
        except InputError as error:
            is_nested = "." in log.columns[role] and not role_of(log.columns[role])
            if log.options.choices[role] or not is_nested:
                raise
            # Many APIs leave `usage` out at times.
            log.notes.append(f"did not read {shown(column.name)}: {error}")
    return sizes


def _prefixes(log: Log, input_tokens: Floats | None, order: Ints) -> dict[str, Any]:
    """A workload's `prefix_ids` and `prefix_tokens`."""
    asked = log.options.prefix_tokens
    tokens_per_id = asked or (log.format and log.format.prefix_tokens)
    if "prefix_ids" not in log or input_tokens is None:
        raise InputError("prefix_tokens needs a column called hash_ids or prefix_ids, and one of input tokens")
    if not tokens_per_id:
        raise InputError("pass prefix_tokens=N, the number of tokens that one id stands for")
    lists = list(map(_ids, log.frame[log.columns["prefix_ids"]]))
    if None in lists:
        raise cell_error(log["prefix_ids"], lists.index(None), "is not a list of whole numbers")
    ids, pieces = np.array([len(given or ()) for given in lists]), np.ceil(input_tokens / tokens_per_id)
    misfit = ids > pieces
    if not asked:  # Both known traces have ids to the end of each prompt, so fewer mean that an id stands for more.
        misfit |= (ids > 0) & (ids < pieces - 1)
    if misfit.any():
        problem = f"does not fit {tokens_per_id:,} tokens an id"
        refuse(log["prefix_ids"], misfit, problem, "pass the right number as prefix_tokens")
    return {"prefix_ids": [lists[row] for row in order.tolist()], "prefix_tokens": tokens_per_id}


def _ids(cell: Any) -> list[int] | None:
    """The ids in a list, or in the text of one. None if the cell holds anything else."""
    if not isinstance(cell, list):
        text = str(np.asarray(cell).tolist())  # A DataFrame may hold tuples or arrays.
        try:
            cell = [] if is_blank(text) else json.loads(text)
        except (ValueError, RecursionError):
            return None
    return cell if isinstance(cell, list) and set(map(type, cell)) <= {int} else None


def _unread_columns(log: Log, used: dict[str, str]) -> tuple[str, ...]:
    """The columns that were not read, though the arrivals or sizes may be wrong without them. It says how to use them."""
    names = [name for name in log.names if name not in used.values()]
    lacking = [role for role in SIZES if role not in log and log.options.choices[role] is None]
    keywords = " or ".join(f'{role}_column="NAME"' for role in lacking if role != "samples")
    tokens = [name for name in names if keywords and "tok" in key(name) and role_of(name) not in SIZES]
    outermost = [name for name in tokens if name.rpartition(".")[0] not in log.names]
    if outermost:
        log.notes.append(f"did not read {listed(outermost)}; to use a column of tokens, pass {keywords}")

    batches = [name for name in names if _BATCH_NAME.fullmatch(key(name.rpartition(".")[2]))]
    batches = [name for name in batches if any(cell.isdecimal() and cell != "1" for cell in log.sample(name))]
    if batches and "samples" in lacking:
        log.notes.append(
            f"did not read {shown(batches[0])}, so each request is one sample; if it is the number that a request "
            f'carries, pass samples_column="{batches[0]}", and if it is the server\'s batch, samples_column=False'
        )
    unread = [*tokens, *batches]
    if not log.format:
        unread += [name for name in names if role_of(name) in ("time", *SIZES)]
    return tuple(dict.fromkeys(unread))


def _generation(requests: Requests, file: str) -> Generation:
    log, order = requests.log, requests.order
    roles = [_timing_role(log, "first_token", "ttft"), _timing_role(log, "completion", "duration")]
    if roles[1] == "duration" and _is_unclear(requests):
        time = shown(log.columns["time"])
        raise InputError(f'{time} may be when a request began or when it ended; pass stamped="start" or stamped="end"')
    first_token, completion = (log[role] for role in roles)
    status = requests.status.copy()
    if "status" not in log:
        status[(status == "ok") & where(first_token, is_blank) & where(completion, is_blank)] = "rejected"
    elif log.format in (BATCHLIB, PROBE):
        unknown = where(log["status"], lambda cell: cell.casefold() not in STATUSES and not cell.isdecimal())
        refuse(log["status"], unknown & (status == "ok"), f"is not one of {', '.join(STATUSES)}")
    served = status == "ok"

    work = _workload(replace(requests, status=status), file, roles)
    for role in ("input_tokens", "output_tokens"):
        tokens = getattr(work, role)
        if tokens is None:
            fix = f'pass {role}_column="NAME" with one of {listed(log.names)}'
            raise InputError(f"no column is known to hold the {role}; {fix}")
        refuse(log[role].iloc[order], served[order] & (tokens == 0), "is too few for a request that was served")

    first_token_ms, completion_ms = (_moments_ms(requests, role, served) for role in roles)
    for column, later_ms, earlier_ms, problem in (
        (first_token, first_token_ms, requests.arrival_ms, "puts the first token before the arrival"),
        (completion, completion_ms, first_token_ms, "puts the completion before the first token"),
    ):
        row = first_before(later_ms, earlier_ms)
        if row is not None:
            raise cell_error(column, row, problem)
    return Generation(work, first_token_ms[order], completion_ms[order], status=status[order])


def _timing_role(log: Log, moment: str, duration: str) -> str:
    """A token may be logged as a moment, or as a duration from the arrival. This is the role of the column to read."""
    duration_is_named = log.options.choices[duration] or (log.format and duration in log.format.columns)
    if duration in log and (duration_is_named or moment not in log):
        return duration
    if moment in log:
        return moment
    raise InputError(
        f"does not say when each request got its {'first' if duration == 'ttft' else 'last'} token: it needs a column "
        f'{moment}_ms, or {duration}_column="NAME" with one of {listed(log.names)}; '
        "a benchmark saves it only if it streams (--streaming in AIPerf)"
    )


def _moments_ms(requests: Requests, role: str, served: Mask) -> Floats:
    """A column's times on the clock of the arrivals, and NaN for a request that was not served."""
    log, unit, moments = requests.log, requests.unit, np.full(len(served), np.nan)
    if not served.any():
        return moments
    column, stamps = log[role][served], log["time"]
    if role in ("ttft", "duration"):
        moments[served] = requests.arrival_ms[served] + durations_ms(log, column)
        return moments
    if unit and named_unit(log.columns[role]) not in (None, unit, named_unit(log.columns["time"])):
        raise InputError(f"columns {shown(column.name)} and {shown(stamps.name)} must count in one unit, on one clock")
    # Read together, the two columns have one origin, and keep all their digits.
    both = pd.concat([without_unit(column, unit), without_unit(stamps, unit)]).rename(str(column.name))
    own_ms, stamp_ms = np.split(elapsed_ms(log, both, unit), [len(column)])
    shift_ms = requests.arrival_ms + (0 if requests.back_ms is None else requests.back_ms) - stamp_ms
    moments[served] = own_ms + shift_ms[served]
    return moments


read_vllm_log = read_generation  # As lesson 8 calls it.
