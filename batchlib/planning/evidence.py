"""What a run of latencies does and does not show about a percentile."""

import math
from dataclasses import dataclass

import numpy as np

from batchlib._numbers import Floats, number
from batchlib.errors import InputError
from batchlib.summary import percentile
from batchlib.workload import Workload

CHOOSING_SHARE = 2 / 3
MARGIN = 1.05
MAX_LOAD = 0.95
MIN_REQUESTS = 20
BLOCKS = 20


@dataclass(frozen=True)
class Interval:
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
    return Interval(middle, percentile(values, max(percent - reach, 0)), percentile(values, min(percent + reach, 100)))


def cut(requests: int) -> int:
    """Where the part of the log that chooses ends, and the part that confirms begins."""
    return math.ceil(requests * CHOOSING_SHARE)


def promise(values: Floats, percent: float) -> float:
    """The lowest target that these latencies, in order of arrival, can be trusted to meet.

    The first part must meet it at the top of its range and with a margin, and the rest must confirm it.
    """
    first, rest = values[: cut(len(values))], values[cut(len(values)) :]
    return max(MARGIN * interval(first, percent).high_ms, percentile(rest, percent) if len(rest) else 0)


def in_order(work: Workload, percent: float) -> Workload:
    if not isinstance(work, Workload):
        raise InputError(f"work must be a Workload, such as read_workload gives, not a {type(work).__name__}")
    if not 1 < number("percentile", percent) <= 100:
        raise InputError(f"percentile must be above 1 and at most 100, as in 99 for p99, not {percent:g}")
    if len(work) < MIN_REQUESTS:
        raise InputError(f"planning needs at least {MIN_REQUESTS} requests, and this log has {len(work)}")
    if not np.ptp(work.arrival_ms):
        raise InputError("every request in this log arrives at the same time, so it has no rate to plan for")
    order = np.argsort(work.arrival_ms, kind="stable")
    return work._select(order, work.arrival_ms[order] - work.arrival_ms.min())


def rate_per_s(work: Workload) -> float:
    return 1000 * (len(work) - 1) / float(np.ptp(work.arrival_ms))


def coarse_clock(work: Workload, request_ms: float) -> list[str]:
    gaps = np.diff(work.arrival_ms)
    if (tied := (gaps == 0).mean()) < 0.2 or (tick_ms := gaps[gaps > 0].min()) < request_ms:
        return []
    return [
        f"{tied:.0%} of the requests share a timestamp with the one before, and the clock moves in steps of {tick_ms:g} ms. "
        "If the times were rounded, these bursts are not real and this plan is too cautious: log with a finer clock."
    ]


def tiny_cost(request_ms: float, target_ms: float) -> list[str]:
    if request_ms >= min(1, target_ms / 100):
        return []
    return [f"By this cost a request takes only {request_ms:.3g} ms. If its times are seconds, this plan is wrong."]


def too_few(requests: int, percent: float) -> list[str]:
    beyond = (requests - cut(requests)) * (1 - percent / 100)
    if beyond >= 10 - 1e-9:
        return []
    enough = f" About {math.ceil(30 / (1 - percent / 100) - 1e-6):,} would do." if percent < 100 else ""
    return [
        f"{requests:,} requests are too few to trust a p{percent:g}: {int(beyond)} lie beyond it in the last third.{enough}"
    ]


def round_up(time_ms: float) -> float:
    """To three significant digits."""
    digits = 2 - math.floor(math.log10(max(time_ms, 1e-6)))
    return round(math.ceil(time_ms * 10.0**digits + 1e-6) / 10.0**digits, max(digits, 0))
