"""Which rows of a log are the requests that are wanted, and what became of each."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import several
from batchlib.ops.files.columns import called
from batchlib.ops.files.formats import JMETER, Format
from batchlib.ops.files.options import Condition, LogOptions
from batchlib.ops.files.table import Column, Mask, Table, apply, is_blank, key, where
from batchlib.ops.files.text import listed
from batchlib.summary import STATUSES
from batchlib.timeline import Strings

_REQUEST_LINE = re.compile(r"(?:(?P<method>[A-Z]+) )?(?:\w+://[^/]*)?(?P<path>[^ ?]*)")
_HEALTH_CHECK = re.compile(r"(/v\d)?/(health\w*(/\w+)?|livez?|liveness|readyz?|readiness|ping|metrics)/?")
_STATUS_WORDS = {status: status for status in STATUSES} | {"canceled": "cancelled", "timeout": "timed_out"}
_STATUS_WORDS |= dict.fromkeys(("error", "errored", "fail", "failure", "ko"), "failed")
_UNSET = {"false", "0", "0.0", "no", "[]", "{}", "ok"}


@dataclass
class Log(Table):
    """A table, with the name of the column for each role. `remarks` say what was done to its rows."""

    columns: dict[str, str]
    format: Format | None
    options: LogOptions
    remarks: list[str] = field(default_factory=list)

    def __getitem__(self, role: str) -> Column:
        return self.column(self.columns[role])

    def __contains__(self, role: str) -> bool:
        return role in self.columns


def select_rows(log: Log) -> Strings:
    """Leaves only the wanted requests in the log, and returns the status of each."""
    conditions, total = log.options.conditions, len(log)
    if conditions:
        _keep_meeting(log, conditions)
        log.remarks.append(f"{len(log):,} of {total:,} rows were selected")
    chosen_by = {_column(log, condition.name).name for condition in conditions}

    # The user's condition on a column stands in for the format's own.
    for text in log.format.where if log.format else ():
        condition, total = Condition.parse(text), len(log)
        if not called(condition.name, log.names):
            continue
        column = _column(log, condition.name)
        if column.name not in chosen_by:
            _keep_meeting(log, [condition])
        elif condition.sign == "=" and not where(column, condition.holds).all() and not log.options.duration_column:
            log.columns.pop("duration", None)  # The value of another of k6's metrics is no duration.
        if len(log) < total:
            log.remarks.append(f"Only the rows with {text} are requests: {len(log):,} of {total:,}")

    if log.format is JMETER:
        _leave_out(log, "JMeter's sub-results and transactions", _jmeter_parts(log))
    elif "path" in log and log.columns["path"] not in chosen_by:
        _leave_out(log, "health checks and scrapes", where(_part(log["path"], "path"), _HEALTH_CHECK.fullmatch))
    if "path" in log:
        paths = [path for path in _part(log["path"], "path").value_counts().index[:3] if str(path).startswith("/")]
        if len(paths) > 1:
            fix = 'to keep one, pass where="path=PATH"'
            log.remarks.append(f"The requests go to several paths, such as {listed(paths)}; {fix}")

    _refuse_several_models(log, chosen_by)

    status = _statuses(log)
    unsent = status != "ok"
    if unsent.any():
        unsent &= where(log["time"], lambda cell: is_blank(cell) or cell in ("-1", "-1.0"))
    if unsent.any() and not unsent.all():
        log.notes.append(f"left out {several(int(unsent.sum()), 'failed request')} with no time")
        log.keep(~unsent)
        status = status[~unsent]
    return status


def _refuse_several_models(log: Log, chosen_by: set[Hashable]) -> None:
    """Each model has its own queue and its own costs, so their requests are not one server's traffic."""
    for name in log.names:
        if key(name.rpartition(".")[2]) in ("model", "modelname", "modelid") and name not in chosen_by:
            models = [model for model in log.column(name).value_counts().index if not is_blank(model)]
            if len(models) > 1:
                raise InputError(
                    f'has requests for several models, {listed(models)}; pass where="{name}=NAME" to read one, '
                    f'or where="{name}~" if one server runs them all'
                )


def _keep_meeting(log: Log, conditions: list[Condition]) -> None:
    """A row must meet every condition, but of several that ask for a value in one column, any will do."""
    groups: defaultdict[object, list[Condition]] = defaultdict(list)
    for condition in conditions:
        groups[condition if "!" in condition.sign else condition.name].append(condition)
    for group in groups.values():
        column = _column(log, group[0].name)
        kept = np.any([where(column, condition.holds) for condition in group], axis=0)
        if not kept.any():
            wanted, usual = list(map("".join, group)), column.value_counts().index.tolist()
            raise InputError(f"no row is left with {listed(wanted)}; that column has {listed(usual)}")
        log.keep(kept)


def _column(log: Log, name: str) -> Column:
    """The column that a condition names. "method" and "path" may also be the parts of a request line or a URL."""
    found = called(name, log.names)
    if found:
        return log.column(found[0])
    if key(name) in _REQUEST_LINE.groupindex and "path" in log:
        return _part(log["path"], key(name))
    raise InputError(f'no column is called {name!r}; pass where="NAME=VALUE" with one of {listed(log.names)}')


def _part(requests: Column, part: str) -> Column:
    def part_of(cell: str) -> str:
        parts = _REQUEST_LINE.match(cell)
        return (parts and parts[part]) or ""

    return apply(requests, part_of)


def _leave_out(log: Log, what: str, rows: Mask) -> None:
    if rows.any() and not rows.all() and not log.options.rows_are_requests:
        fix = "to keep them, pass rows_are_requests=True"
        log.notes.append(f"left out {what}, {rows.sum():,} of {len(rows):,} rows; {fix}")
        log.keep(~rows)


def _jmeter_parts(log: Log) -> Mask:
    """A transaction's row sums up others. A request's redirects and resources follow it as "LABEL-0", "LABEL-1"."""
    is_sum = np.zeros(len(log), bool)
    if "message" in log:
        is_sum = where(log["message"], lambda cell: cell.startswith("Number of samples in transaction"))
    if is_sum.all() and not log.options.rows_are_requests:
        raise InputError("each row is a JMeter transaction, of several requests; save the results of the samplers too")
    parents = log["label"].str.extract(r"^(.*)-\d+$")[0]
    return np.asarray(is_sum | parents.isin(log["label"][~is_sum]))


def _statuses(log: Log) -> Strings:
    """One of `STATUSES` for each row. Whatever is not known to be a failure is "ok"."""
    status = np.full(len(log), "ok", dtype="U9")
    if "error" in log:
        status[where(log["error"], _is_set)] = "failed"
    if "success" in log:
        status[where(log["success"], lambda cell: cell.casefold() in ("false", "0", "no"))] = "failed"
    if "cancelled" in log:
        status[where(log["cancelled"], _is_set)] = "cancelled"
    if "status" in log:
        stated = apply(log["status"], _status).to_numpy("U9")
        status = np.where(stated == "ok", status, stated)
    return status


def _is_set(cell: str) -> bool:
    return not is_blank(cell) and cell.casefold() not in _UNSET


def _status(cell: str) -> str:
    if re.fullmatch(r"[45]\d\d(\.0| .*)?", cell):  # An HTTP error.
        return "failed"
    return _STATUS_WORDS.get(cell.casefold().replace(" ", "_"), "ok")
