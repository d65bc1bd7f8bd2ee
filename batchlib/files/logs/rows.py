"""Which rows of a log are the requests that are wanted, and what became of each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import Cells, Column, Mask, Sheet, is_blank, key, listed
from batchlib.files.logs.formats import JMETER, Format
from batchlib.files.logs.options import Condition, LogOptions
from batchlib.files.text import Notes
from batchlib.summary import STATUSES
from batchlib.timeline import Strings

_REQUEST = re.compile(r"(?:(?P<method>[A-Z]+) )?(?:\w+://[^/]*)?(?P<path>[^ ?]*)")
_PROBE = re.compile(r"(/v\d)?/(health\w*(/\w+)?|livez?|liveness|readyz?|readiness|ping|metrics)/?")
_STATUS_WORDS = {status: status for status in STATUSES} | {"canceled": "cancelled", "timeout": "timed_out"}
_STATUS_WORDS |= dict.fromkeys(("error", "errored", "fail", "failure", "ko"), "failed")
_NO = {"false", "0", "0.0", "no", "[]", "{}", "ok"}


def select(sheet: Sheet, known: Format | None, options: LogOptions, notes: Notes, remarks: Notes) -> Sheet:
    """The user's conditions come first, and stand in for a format's own on the same column."""
    if options.conditions:
        kept = _meeting(options.conditions, sheet)
        remarks.append(f"{kept.sum():,} of {len(kept):,} rows were selected")
        sheet = sheet.take(kept)
    settled = {_column(sheet, condition.name).name for condition in options.conditions}
    own = [each for each in map(Condition.parse, known.where if known else ()) if f"where {each.name}" in sheet.columns]
    overruled = [each for each in own if _column(sheet, each.name).name in settled]
    own = [each for each in own if each not in overruled]
    is_of_other_metrics = not all(
        _column(sheet, each.name).where(each.matches).all() for each in overruled if each.sign == "="
    )
    if is_of_other_metrics and not options.duration_column:  # Then k6's value is no duration.
        sheet.columns.pop("duration", None)
    if own and not (kept := _meeting(own, sheet)).all():
        remarks.append(
            f"Only the rows with {' and '.join(map(''.join, own))} are requests: {kept.sum():,} of {len(kept):,}"
        )
        sheet = sheet.take(kept)
    if not options.rows_are_requests:
        for what, others in _other_rows(sheet, known, settled):
            notes.append(
                f"left out {what}, {others.sum():,} of {len(others):,} rows; to keep them, pass rows_are_requests=True"
            )
            sheet = sheet.take(~others)
    if "path" in sheet.columns and (paths := _paths(sheet)):
        remarks.append(
            f'The requests go to several paths, such as {listed(paths)}; to keep one, pass where="path=PATH"'
        )
    return sheet


def statuses(sheet: Sheet) -> Strings:
    """One of `STATUSES` for each row. Whatever is not known to be a failure is "ok"."""
    columns = sheet.columns
    status = np.full(len(columns["time"].lines), "ok", dtype="U9")
    if "error" in columns:
        status[columns["error"].where(_is_set)] = "failed"
    if "success" in columns:
        status[columns["success"].where(lambda cell: cell.casefold() in ("false", "0", "no"))] = "failed"
    if "cancelled" in columns:
        status[columns["cancelled"].where(_is_set)] = "cancelled"
    if "status" in columns:
        meanings = {cell: _status(cell.strip()) for cell in set(columns["status"].cells)}
        if set(meanings.values()) != {"ok"}:
            stated = np.array(list(map(meanings.get, columns["status"].cells)), dtype="U9")
            status = np.where(stated == "ok", status, stated)
    return status


def _is_set(cell: str) -> bool:
    return not is_blank(cell) and cell.casefold() not in _NO


def _status(cell: str) -> str:
    if re.fullmatch(r"[45]\d\d(\.0| .*)?", cell):
        return "failed"
    return _STATUS_WORDS.get(cell.casefold().replace(" ", "_"), "ok")


def _meeting(conditions: list[Condition], sheet: Sheet) -> Mask:
    """A row must meet every condition, but of several that ask for a value in one column, any will do."""
    groups: defaultdict[object, list[Condition]] = defaultdict(list)
    for condition in conditions:
        groups[condition if "!" in condition.sign else condition.name].append(condition)
    kept = np.ones(len(sheet.columns["time"].lines), bool)
    for group in groups.values():
        column = _column(sheet, group[0].name)
        kept &= np.any([column.where(each.matches) != ("!" in each.sign) for each in group], axis=0)
        if not kept.any():
            usual = [cell.strip() for cell, _ in Counter(column.cells).most_common()]
            raise InputError(
                f"no row is left with {listed([''.join(each) for each in group])}; that column has {listed(usual)}"
            )
    return kept


def _column(sheet: Sheet, name: str) -> Column:
    """Failing a column of that name, "method" and "path" are the parts of a request line or a URL."""
    if column := sheet.columns.get(f"where {name}"):
        return column
    if key(name) not in _REQUEST.groupindex or "path" not in sheet.columns:
        raise InputError(f'no column is called {name!r}; pass where="NAME=VALUE" with one of {listed(sheet.names)}')
    whole = sheet.columns["path"]
    parts = {cell: _part(cell, key(name)) for cell in set(whole.cells)}
    return replace(whole, cells=Cells(map(parts.__getitem__, whole.cells)))


def _part(request: str, name: str) -> str:
    parts = _REQUEST.match(request.strip())
    return (parts and parts[name]) or ""


def _paths(sheet: Sheet) -> list[str]:
    """The commonest, if the first rows have more than one."""
    paths = Counter(_part(cell, "path") for cell in sheet.head[sheet.columns["path"].name])
    usual = [path for path, _ in paths.most_common(3) if path.startswith("/")]
    return usual if len(usual) > 1 else []


def _other_rows(sheet: Sheet, known: Format | None, settled: set[str]) -> Iterator[tuple[str, Mask]]:
    """Rows that no model works on. There is at most one kind, and never all the rows."""
    if known is JMETER:
        what, others = "JMeter's sub-results and transactions", _jmeter_parts(sheet)
        if others.all():
            raise InputError(
                "each row is a JMeter transaction, of several requests; save the results of the samplers too"
            )
    elif (path := sheet.columns.get("path")) and path.name not in settled:
        what, others = "health checks and scrapes", path.where(lambda cell: _PROBE.fullmatch(_part(cell, "path")))
    else:
        return
    if others.any() and not others.all():
        yield what, others


def _jmeter_parts(sheet: Sheet) -> Mask:
    """A transaction's row sums up others. A request's redirects and resources follow it as "LABEL-0", "LABEL-1"."""
    labels, message = sheet.columns["label"], sheet.columns.get("message")
    sums = np.zeros(len(labels.lines), bool)
    if message:
        sums = message.where(lambda cell: cell.startswith("Number of samples in transaction"))  # JMeter's own test.
    requests = set(map(str.strip, labels.take(~sums).cells))
    return sums | labels.where(lambda label: (child := re.fullmatch(r"(.*)-\d+", label)) and child[1] in requests)
