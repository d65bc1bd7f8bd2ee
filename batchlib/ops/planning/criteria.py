"""When a setting meets a target, and which of several is best."""

import math
from collections.abc import Callable
from typing import TypedDict, TypeVar

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, number
from batchlib.summary import percentile

Choice = TypeVar("Choice")

MARGIN = 1.05
MAX_LOAD = 0.95
TIE = 1.02  # Times within this ratio of each other count as equal.
HEADROOM, MAX_HEADROOM = 0.2, 3


class Percentile(TypedDict):
    """On the log, and with the plan's headroom of extra traffic."""

    ms: float
    with_headroom_ms: float


def at_both_rates(logged_ms: Floats, peak_ms: Floats, percent: float) -> Percentile:
    return Percentile(ms=percentile(logged_ms, percent), with_headroom_ms=percentile(peak_ms, percent))


def peak_speed(headroom: float) -> float:
    """How much faster than it was logged a plan must be able to take the traffic."""
    if number("headroom", headroom) > MAX_HEADROOM:
        raise InputError(f"headroom is a share of at most {MAX_HEADROOM}, as in 0.2 for a fifth more, not {headroom:g}")
    return 1 + headroom


def upper_bound_ms(times_ms: Floats, percent: float) -> float:
    """The percentile, raised by two standard errors of the share of late requests.

    Slow requests come in clumps, so the error is judged from how 20 stretches of the log differ.
    """
    middle, share = percentile(times_ms, percent), percent / 100
    late = [float((part > middle).mean()) for part in np.array_split(times_ms, min(20, len(times_ms)))]
    between_stretches = float(np.std(late)) / math.sqrt(max(len(late) - 1, 1))
    spread = 200 * max(between_stretches, math.sqrt(share * (1 - share) / len(times_ms)))
    return percentile(times_ms, min(percent + spread, 100))


def held_out_from(requests: int) -> int:
    """Where a log's last third begins. What comes before chooses a setting, and that third confirms it."""
    return math.ceil(requests * 2 / 3)


def safe_target_ms(times_ms: Floats, percent: float) -> float:
    """The lowest target that these times, in order of arrival, can be trusted to meet."""
    first, rest = np.split(times_ms, [held_out_from(len(times_ms))])
    return max(MARGIN * upper_bound_ms(first, percent), percentile(rest, percent) if len(rest) else 0)


def tied_for_lowest(tails: dict[Choice, float]) -> list[Choice]:
    """The settings whose percentile is lowest, or so nearly that the difference may be this log's luck."""
    lowest = min(tails.values())
    return [setting for setting, tail in tails.items() if tail <= TIE * lowest]


def headroom(meets_at: Callable[[float], bool], load: float, peak: float) -> float:
    """The share of extra traffic that neither overloads nor misses a target, by bisecting upwards from the `peak`."""
    low, high = peak, min(1 / max(load, 1e-9), MAX_HEADROOM + 1.5)
    for _ in range(5):
        middle = (low * high) ** 0.5
        if meets_at(middle):
            low = middle
        else:
            high = middle
    return round(float(min(low - 1, MAX_HEADROOM)), 9)


def round_up(time_ms: float) -> float:
    """To three significant digits."""
    digits = 2 - math.floor(math.log10(max(time_ms, 1e-6)))
    return round(math.ceil(time_ms * 10.0**digits + 1e-6) / 10.0**digits, max(digits, 0))
