"""A timeline in a dozen numbers."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from batchlib._numbers import Floats, number, tie_ms
from batchlib._table import Table, Tabular

if TYPE_CHECKING:
    from batchlib.timeline import Timeline

STATUSES = ("ok", "rejected", "timed_out", "cancelled", "failed")


def percentile(values: Floats, percent: float) -> float:
    """Nearest rank: the smallest of `values` that at least `percent` percent of them do not exceed."""
    if not len(values):
        return math.nan
    rank = max(math.ceil(round(percent * len(values) / 100, 9)), 1)
    return float(np.partition(values, rank - 1)[rank - 1])


def ratio(amount: float, denominator: float) -> float:
    return amount / denominator if denominator else math.nan


@dataclass(frozen=True, repr=False)
class Summary(Tabular):
    """Latencies describe the served requests; `on_time_share` is out of all requests. Undefined means NaN.

    The window runs from the first arrival to the last completion or arrival, whichever is later.
    """

    requests: int
    served: int
    rejected: int
    timed_out: int
    cancelled: int
    failed: int
    batches: int
    mean_batch_size: float
    mean_latency_ms: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float
    busy_ms: float
    window_ms: float
    utilisation: float
    served_per_window_s: float
    served_per_busy_s: float
    target_ms: float | None
    on_time: int | None
    on_time_share: float | None

    def _table(self) -> Table:
        rows: list[tuple[str, object]] = [("requests", self.requests), ("served", self.served)]
        rows += [(key.replace("_", " "), getattr(self, key)) for key in STATUSES[1:] if getattr(self, key)]
        if self.on_time_share is not None:
            rows += [(f"served within {self.target_ms:g} ms", self.on_time)]
            rows += [("... as % of all requests", 100 * self.on_time_share)]
        rows += [
            ("mean latency of the served (ms)", self.mean_latency_ms),
            ("p50 latency of the served (ms)", self.p50_ms),
            ("p99 latency of the served (ms)", self.p99_ms),
            ("batches", self.batches),
            ("samples per batch", self.mean_batch_size),
            ("busy time (ms)", self.busy_ms),
            ("window (ms)", self.window_ms),
            ("utilisation (% of the window spent busy)", 100 * self.utilisation),
            ("served per second of the window", self.served_per_window_s),
            ("served per second of busy time", self.served_per_busy_s),
        ]
        few = "With under 100 requests served, p99 is simply the slowest one." if self.served < 100 else ""
        return Table((), rows, few)


def summarise(run: "Timeline", target_ms: float | None) -> Summary:
    latency = run.latency_ms[run.served]
    last_ms = max(run.arrival_ms.max(initial=0), run.batches.completion_ms.max(initial=0))
    window_ms = float(last_ms - run.arrival_ms.min(initial=last_ms))
    on_time = None
    if target_ms is not None:
        limit_ms = number("target_ms", target_ms) + tie_ms(run.completion_ms[run.served])
        on_time = int((latency <= limit_ms).sum())
    unserved = run.status[~run.served].tolist()
    return Summary(
        requests=len(run),
        served=len(latency),
        **{status: unserved.count(status) for status in STATUSES[1:]},
        batches=len(run.batches),
        mean_batch_size=ratio(int(run.batches.samples.sum()), len(run.batches)),
        mean_latency_ms=ratio(float(latency.sum()), len(latency)),
        p50_ms=percentile(latency, 50),
        p95_ms=percentile(latency, 95),
        p99_ms=percentile(latency, 99),
        max_ms=percentile(latency, 100),
        busy_ms=run.busy_ms,
        window_ms=window_ms,
        utilisation=ratio(run.busy_ms, window_ms * run.instances),
        served_per_window_s=ratio(1000 * len(latency), window_ms),
        served_per_busy_s=ratio(1000 * len(latency), run.busy_ms),
        target_ms=target_ms,
        on_time=on_time,
        on_time_share=None if on_time is None else ratio(on_time, len(run)),
    )
