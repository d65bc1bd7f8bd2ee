"""What a run of latencies does and does not show about a percentile."""

import math
from collections.abc import Callable
from typing import TypedDict

import numpy as np

from batchlib.errors import InputError
from batchlib.numeric import Floats, number
from batchlib.summary import percentile

CHOOSING_SHARE = 2 / 3
MARGIN = 1.05
MAX_LOAD = 0.95
AS_GOOD = 1.02  # Times within this ratio of each other count as equal.
MOST_HEADROOM = 3
BLOCKS = 20


class Interval(TypedDict):
    """A percentile, and the range in which it would probably fall on other traffic of the same kind."""

    ms: float
    low_ms: float
    high_ms: float


def interval(values: Floats, percent: float) -> Interval:
    """Slow requests come in clumps, so the spread is judged from how 20 stretches of the log differ.

    The range is two standard errors of the share of late requests, each way, read back as latencies.
    """
    middle, share = percentile(values, percent), percent / 100
    late = [float((block > middle).mean()) for block in np.array_split(values, min(BLOCKS, len(values)))]
    by_block = float(np.std(late)) / math.sqrt(max(len(late) - 1, 1))
    reach = 200 * max(by_block, math.sqrt(share * (1 - share) / len(values)))
    low, high = max(percent - reach, 0), min(percent + reach, 100)
    return Interval(ms=middle, low_ms=percentile(values, low), high_ms=percentile(values, high))


def cut(requests: int) -> int:
    """Where the part of the log that chooses ends, and the part that confirms begins."""
    return math.ceil(requests * CHOOSING_SHARE)


def promise(values: Floats, percent: float) -> float:
    """The lowest target that these latencies, in order of arrival, can be trusted to meet.

    The first part must meet it at the top of its range and with a margin, and the rest must confirm it.
    """
    first, rest = values[: cut(len(values))], values[cut(len(values)) :]
    return max(MARGIN * interval(first, percent)["high_ms"], percentile(rest, percent) if len(rest) else 0)


def checked_percent(percent: float) -> float:
    if not 1 < number("percentile", percent) <= 100:
        raise InputError(f"percentile must be above 1 and at most 100, as in 99 for p99, not {percent:g}")
    return percent


def headroom(holds: Callable[[float], bool], load: float) -> float:
    """The share of extra traffic that does not overload, and at whose speed-up the targets still hold."""
    low, high = 1.0, min(1 / max(load, 1e-9), MOST_HEADROOM + 1.5)
    for _ in range(5):
        middle = (low * high) ** 0.5
        if holds(middle):
            low = middle
        else:
            high = middle
    return float(min(low - 1, MOST_HEADROOM))


def round_up(time_ms: float) -> float:
    """To three significant digits."""
    digits = 2 - math.floor(math.log10(max(time_ms, 1e-6)))
    return round(math.ceil(time_ms * 10.0**digits + 1e-6) / 10.0**digits, max(digits, 0))
