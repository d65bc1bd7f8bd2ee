"""A timeline in a dozen numbers."""

import math
from dataclasses import dataclass

import numpy as np

from batchlib.helpers.numeric import Floats
from batchlib.helpers.table import Table, Tabular, in_full

STATUSES = ("ok", "rejected", "timed_out", "cancelled", "failed")


def percentile(values: Floats, percent: float) -> float:
    """Nearest rank: the smallest of `values` that at least `percent` percent of them do not exceed."""
    if not len(values):
        return math.nan
    rank = max(math.ceil(round(percent * len(values) / 100, 9)), 1)
    return float(np.partition(values, rank - 1)[rank - 1])


def most_at_once(start_ms: Floats, end_ms: Floats) -> int:
    """The largest number of these intervals that overlap."""
    started = np.arange(1, len(start_ms) + 1)
    return int((started - np.sort(end_ms).searchsorted(np.sort(start_ms), "right")).max(initial=0))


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
        if self.target_ms is not None and self.on_time_share is not None:
            rows += [(f"served within {in_full(self.target_ms)} ms", self.on_time)]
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
