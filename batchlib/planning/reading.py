"""What a planner was given, which every plan opens with so that a misread log shows."""

from typing import TypedDict

import numpy as np

from batchlib import traffic
from batchlib.errors import InputError
from batchlib.numeric import number, several
from batchlib.table import figure_of, in_full
from batchlib.workload import Source, Workload, mean_rate_per_s, select, span_ms

MIN_REQUESTS = 20


class Reading(TypedDict):
    """The log as it came. `file` is None for a workload that was not read from one."""

    requests: int
    span_ms: float
    rate_per_s: float
    rescaled_to_per_s: float | None
    file: str | None
    format: str | None
    columns: dict[str, str]
    ignored: list[str]
    failed: int
    remarks: list[str]


def reading_of(work: Workload, wanted_per_s: float | None) -> Reading:
    _check(work)
    source = work._source or Source("", None, {})
    return Reading(
        requests=len(work),
        span_ms=span_ms(work),
        rate_per_s=mean_rate_per_s(work),
        rescaled_to_per_s=None if wanted_per_s is None else number("the rate", wanted_per_s, positive=True),
        file=source.file or None,
        format=source.format,
        columns=dict(source.columns),
        ignored=list(source.ignored),
        failed=source.failed,
        remarks=list(source.remarks),
    )


def in_order(work: Workload, wanted_per_s: float | None = None) -> Workload:
    """In order of arrival from 0, and at the wanted rate if there is one."""
    _check(work)
    order = np.argsort(work.arrival_ms, kind="stable")
    work = select(work, order, work.arrival_ms[order] - work.arrival_ms.min())
    return work if wanted_per_s is None else traffic.rescale(work, wanted_per_s)


def _check(work: Workload) -> None:
    if not isinstance(work, Workload):
        raise InputError(f"work must be a Workload, such as read_workload gives, not a {type(work).__name__}")
    if len(work) < MIN_REQUESTS:
        raise InputError(f"planning needs at least {MIN_REQUESTS} requests, and this log has {len(work)}")
    if not np.ptp(work.arrival_ms):
        raise InputError("every request in this log arrives at the same time, so it has no rate to plan for")


def in_words(read: Reading) -> str:
    origin = f" from {read['file']}" if read["file"] else ""
    if read["format"]:
        origin += f" ({read['format']})"
    sentences = [
        f"Read {read['requests']:,} requests{origin}, over {_duration(read['span_ms'])}: "
        f"{figure_of(read['rate_per_s'])} req/s"
    ]
    if read["columns"]:
        used = (name if name == role else f"{name} for {role}" for role, name in read["columns"].items())
        sentences.append(f"Columns used: {', '.join(used)}")
    if read["ignored"]:
        sentences.append(f"Ignored, though they may matter: {', '.join(read['ignored'])}")
    if read["failed"]:
        sentences.append(f"{several(read['failed'], 'request')} failed")
    sentences += [remark.rstrip(".") for remark in read["remarks"]]
    if read["rescaled_to_per_s"]:
        sentences.append(f"Rescaled to {in_full(read['rescaled_to_per_s'])} req/s for this plan")
    return " ".join(f"{sentence}." for sentence in sentences)


def _duration(time_ms: float) -> str:
    for unit, unit_ms in (("days", 86_400_000), ("hours", 3_600_000), ("minutes", 60_000), ("seconds", 1000)):
        if time_ms >= 2 * unit_ms:
            return f"{figure_of(time_ms / unit_ms)} {unit}"
    return f"{figure_of(time_ms)} ms"
