"""Times counted in buckets, as Prometheus keeps them."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from batchlib.errors import InputError
from batchlib.helpers.numeric import number
from batchlib.helpers.table import Table, Tabular, in_full


@dataclass(frozen=True, repr=False)
class Histogram(Tabular):
    """`cumulative[i]` of the times were at most `upper_ms[i]`. The last bound is infinite, so its count is of them all."""

    upper_ms: tuple[float, ...]
    cumulative: tuple[int, ...]

    def bracket(self, percent: float) -> tuple[float, float] | None:
        """The percentile, by nearest rank, is above the first time and at most the second. None if there are no times."""
        if number("percent", percent) > 100:
            raise InputError(f"percent must be from 0 to 100, not {percent}")
        if not self.cumulative[-1]:
            return None
        rank = max(math.ceil(round(percent * self.cumulative[-1] / 100, 9)), 1)
        bucket = bisect_left(self.cumulative, rank)
        return self.upper_ms[bucket - 1] if bucket else 0.0, self.upper_ms[bucket]

    def _table(self) -> Table:
        return Table(("upper_ms", "cumulative"), list(zip(self.upper_ms, self.cumulative, strict=True)))


def in_words(bracket: tuple[float, float]) -> str:
    low, high = bracket
    return f"over {in_full(low)}" if high == math.inf else f"{in_full(low)} to {in_full(high)}"
