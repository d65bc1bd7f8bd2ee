"""The log that a planner is given. Every plan opens with what was read, so that a misreading shows."""

import math
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from batchlib import traffic
from batchlib.errors import InputError
from batchlib.helpers.numeric import several
from batchlib.helpers.table import figure_of, in_full
from batchlib.ops.demand import as_demand
from batchlib.ops.planning.criteria import held_out_from
from batchlib.workload import Source, Workload, mean_rate_per_s, select, span_ms

MIN_REQUESTS = 20
FEWEST_IN_TAIL = 10  # Of the requests that confirm a setting.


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


def prepare(log: Workload, rate_per_s: float | None, keep: ArrayLike = True) -> tuple[Reading, Workload]:
    """A description of the log, and the rows to `keep` in order of arrival from 0, at the given rate if any."""
    if not isinstance(log, Workload):
        raise InputError(f"work must be a Workload, such as read_workload gives, not a {type(log).__name__}")
    order = np.argsort(log.arrival_ms, kind="stable")
    order = order[np.broadcast_to(keep, len(log))[order]]
    if len(order) < MIN_REQUESTS:
        raise InputError(f"planning needs at least {MIN_REQUESTS} requests, and this log has {len(order)}")
    work = select(log, order, log.arrival_ms[order] - log.arrival_ms[order[0]])
    source = log.source or Source("", None, {})
    work = as_demand(work, source, rate_per_s)
    if not work.arrival_ms.any():
        raise InputError("every request in this log arrives at the same time, so it has no rate to plan for")
    timed = log if np.ptp(log.arrival_ms) else work  # A load test may have sent everything at once.
    read = Reading(
        requests=len(log),
        span_ms=span_ms(timed),
        rate_per_s=mean_rate_per_s(timed),
        rescaled_to_per_s=rate_per_s,
        file=source.file or None,
        format=source.format,
        columns=dict(source.columns),
        ignored=list(source.ignored),
        failed=source.failed,
        remarks=list(source.remarks),
    )
    return read, work


def sped_up(work: Workload, speed: float) -> Workload:
    return work if speed == 1 else traffic.rescale(work, speed * mean_rate_per_s(work))


def log_warnings(work: Workload, read: Reading, percent: float, request_ms: float) -> list[str]:
    """Warns of a log that is too short for the percentile, or whose clock is coarser than a request's time."""
    warnings, tail = [], 1 - percent / 100
    in_tail = (len(work) - held_out_from(len(work))) * tail
    if in_tail < FEWEST_IN_TAIL - 1e-9:
        enough = f" About {math.ceil(3 * FEWEST_IN_TAIL / tail - 1e-6):,} would do." if tail else ""
        warnings.append(
            f"{len(work):,} requests are too few to trust a p{percent:g}: "
            f"{several(int(in_tail), 'lies', 'lie')} beyond it in the last third.{enough}"
        )
    gaps = np.diff(work.arrival_ms)
    tied, tick_ms = (gaps == 0).mean(), gaps[gaps > 0].min()
    if tied >= 0.2 and tick_ms >= request_ms:
        if read["rescaled_to_per_s"]:
            tick_ms *= read["rescaled_to_per_s"] / read["rate_per_s"]
        warnings.append(
            f"{tied:.0%} of the requests share a timestamp with the one before, "
            f"and the clock moves in steps of {in_full(tick_ms, digits=6)} ms. "
            "If the times were rounded, these bursts are not real and this plan is too cautious: log with a finer clock."
        )
    return warnings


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
