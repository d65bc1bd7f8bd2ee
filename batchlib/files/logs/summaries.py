"""Refusing a file that only has a time on each row: a poll, a summary, or a list of metrics or events.

No one sign settles it. An even load test has a fixed tick too, and a row's number is a running total.
"""

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import Sheet, is_blank, key, words
from batchlib.files.logs.signs import CALLS, RATE, REQUEST_ID, Signs, pattern
from batchlib.files.text import Notes, shown
from batchlib.numeric import Floats
from batchlib.table import figure_of

_COUNT = pattern(
    "^(count|cnt|n|doc_count|requests|reqs|hits|calls|queries|invocations)$ "
    rf"^(n|num|total)_(\w+_)?{CALLS}$ {CALLS}_(count|total|success|served|completed)(_total)?$"
)
_METRIC = pattern("^(metric|metric_name|measurement|field|series|variable|stat|counter|name|key)$")
_VALUE = pattern("^(metric_)?val(ue)?$")
_TRACE_ID = pattern("^(trace_)?id$")
_EVENT = pattern("^(event|phase|stage|step|state|span|chunk|token)(_(type|name|id|index|idx|kind|no))?$")
_SENDER = pattern("worker thread client user vu session conversation host run")
_SLOW_MS = 900  # Polls are seldom quicker than once a second, and load tests seldom slower.


def check_rows(sheet: Sheet, time_ms: Floats, notes: Notes) -> None:
    """Refuses a file whose rows are not requests, and warns of one that leaves it open."""
    signs = Signs(sheet, time_ms)
    for test in (_metrics, _events, _counts, _rates, _poll):
        if reason := test(signs):
            raise InputError(
                f"its rows are not requests: {reason}. Read a log with a row for each request, or, if this is one, "
                "pass rows_are_requests=True"
            )
    is_open = signs.tick and signs.tick.ms > _SLOW_MS and not signs.surely_of_requests
    if is_open and (doubtful := signs.gauges if signs.of_requests else signs.varying):
        notes.append(
            f"{signs.tick}, with a value of {shown(doubtful[0])}, as in a poll of a server's state; took each row "
            "to be one request, which you can confirm with rows_are_requests=True"
        )


def _metrics(signs: Signs) -> str | None:
    """A row for each metric, with its name and its value."""
    if values := signs.named(_VALUE):
        share_times = len(np.unique(signs.time_ms)) <= 0.6 * len(signs.time_ms)
        for name in signs.named(_METRIC):
            if name not in signs.numbers and (signs.tick or share_times or "metric" in words(name)):
                return f"each gives a {shown(values[0])} of the metric that {shown(name)} names"
    return None


def _events(signs: Signs) -> str | None:
    """Several rows to a request. Ids also repeat where each client, or each run in turn, counts its own."""
    head = signs.sheet.head
    has_events = any(len(set(head[name])) > 1 for name in signs.named(_EVENT))
    senders = [head[name] for name in signs.named(_SENDER)]
    for name in signs.named(REQUEST_ID) + (signs.named(_TRACE_ID) if has_events else []):
        ids = [row for row in zip(head[name], *senders, strict=True) if not is_blank(row[0])]
        different = len(set(ids))
        restarts = len(set(ids[:different])) == different
        if len({row[0] for row in ids}) > 1 and len(ids) >= 1.5 * different and (has_events or not restarts):
            fix = 'where="NAME=VALUE" can select one row of each'
            return f"several share one {shown(name)}, as the events of a request do ({fix})"
    return None


def _counts(signs: Signs) -> str | None:
    """A column that counts requests, and is not the row's number, the size of the test or OpenAI's `n`."""
    for name in signs.named(_COUNT):
        values = signs.numbers.get(name, np.zeros(1))
        if signs.grows(name):
            return f"{shown(name)} is a running total of them"
        is_constant = not np.ptp(values)
        is_numbering = not is_constant and (np.diff(values) >= 0).all()
        is_setting = is_constant and (signs.surely_of_requests or values[0] == len(signs.time_ms))
        if values.mean() < 1.5 or is_numbering or is_setting or (signs.of_requests and key(name) == "n"):
            continue
        if signs.tick or not signs.of_requests:
            return f"each is a summary of many, as {shown(name)} shows"
    return None


def _rates(signs: Signs) -> str | None:
    """A stated rate that is far above that of the rows."""
    if signs.tick and not (signs.named(REQUEST_ID) or signs.used_for("output_tokens")):
        for name in signs.named(RATE):
            period_s = 60 if {"rpm", "min", "minute"} & set(words(name)) else 1
            per_s = float(np.median(signs.numbers.get(name, 0))) / period_s
            if per_s > 3 * signs.tick.rows * 1000 / signs.tick.ms:
                return f"{signs.tick}, but {shown(name)} is about {figure_of(per_s)} a second"
    return None


def _poll(signs: Signs) -> str | None:
    """Readings at a fixed tick."""
    if not signs.tick or signs.of_requests:
        return None
    if totals := list(filter(signs.grows, signs.varying)):
        return f"{signs.tick}, and {shown(totals[0])} is a running total"
    readings = signs.gauges
    if signs.tick.ms > _SLOW_MS and signs.tick.rows == 1 and len(signs.varying) > 1 and len(signs.time_ms) >= 10:
        readings = readings or signs.varying
    return (
        f"{signs.tick} with a reading of {shown(readings[0])}, and no column describes a request" if readings else None
    )
