"""What can be worked out on paper, with no simulation."""

import math
from dataclasses import dataclass

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number, text, tie_ms
from batchlib.helpers.table import Table, Tabular

__all__ = ["Estimate", "best_batch", "estimate", "in_system", "inoue_bound_ms", "k_from_timings", "md1_latency_ms"]


@dataclass(frozen=True, repr=False)
class Estimate(Tabular):
    """One instance under evenly spaced arrivals. An overloaded one has no steady latency: those are None.

    `batch_size` is the size that batches really reach, and `batch_ms` their time. `capacity_per_s` is the
    throughput of full batches run back to back.
    """

    batch_size: float
    batch_ms: float
    capacity_per_s: float
    overloaded: bool
    first_latency_ms: float | None
    mean_latency_ms: float | None

    def _table(self) -> Table:
        rows = [
            ("requests in a batch", self.batch_size),
            ("batch time (ms)", self.batch_ms),
            ("capacity with full batches (req/s)", self.capacity_per_s),
            ("latency of a batch's first request (ms)", self.first_latency_ms or "overloaded"),
            ("mean latency (ms)", self.mean_latency_ms or "overloaded"),
        ]
        return Table((), rows)


def estimate(
    single_ms: float, k: float, max_batch: int, rate_per_s: float, max_wait_ms: float | None = None
) -> Estimate:
    """The fill-wait calculator. A batch of B takes `single_ms * (1 + (B - 1) * k)`.

    The result is exact while each batch finds the server free. When `max_wait_ms` is too short for that,
    batches grow until they run back to back, and the result is an average over their sizes.
    """
    single_ms, k = number("single_ms", single_ms, positive=True), number("k", k)
    max_batch = count("max_batch", max_batch)
    gap_ms = 1000 / number("rate_per_s", rate_per_s, positive=True)

    def batch_ms(size: float) -> float:
        return single_ms * (1 + (size - 1) * k)

    full_ms = batch_ms(max_batch)
    capacity = 1000 * max_batch / full_ms
    size: float = max_batch
    first_wait_ms = (max_batch - 1) * gap_ms
    if max_wait_ms is not None and number("max_wait_ms", max_wait_ms) < first_wait_ms:
        size, first_wait_ms = 1 + math.floor((max_wait_ms + tie_ms(max_wait_ms)) / gap_ms), max_wait_ms
    # With k above 1, a batch that times out keeps up more easily than a full one.
    if all(batch_ms(n) + tie_ms(full_ms) >= n * gap_ms for n in (size, max_batch)):
        return Estimate(max_batch, full_ms, capacity, True, None, None)
    if batch_ms(size) > size * gap_ms + tie_ms(full_ms):
        # The size settles where a batch takes as long to run as the next one takes to arrive.
        size = single_ms * (1 - k) / (gap_ms - k * single_ms)
        first_wait_ms = max(first_wait_ms, (size - 0.5) * gap_ms)
    first_ms = first_wait_ms + batch_ms(size)
    return Estimate(size, batch_ms(size), capacity, False, first_ms, first_ms - (size - 1) * gap_ms / 2)


def best_batch(single_ms: float, k: float, rate_per_s: float, target_ms: float, max_batch: int = 1024) -> int | None:
    """The batch size with the most capacity that keeps up and serves its first request within `target_ms`.

    Batches are assumed to wait until they are full. None means that no size up to `max_batch` does both.
    """
    limit_ms = number("target_ms", target_ms) + tie_ms(target_ms)
    best, most = None, 0.0
    for size in range(1, count("max_batch", max_batch) + 1):
        result = estimate(single_ms, k, size, rate_per_s)
        if (size - 1) * 1000 / rate_per_s + result.batch_ms > limit_ms:
            break
        if not result.overloaded and result.capacity_per_s > most * (1 + 1e-12):
            best, most = size, result.capacity_per_s
    return best


def k_from_timings(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """What each extra request adds to a batch's time, as a share of `single_ms`."""
    single_ms = number("single_ms", single_ms, positive=True)
    if number("batch_ms", batch_ms) < single_ms:
        raise InputError(
            f"the batch took {text(batch_ms)} ms, less than the {text(single_ms)} ms of a single request: "
            "time both again, after a warm-up"
        )
    return (batch_ms / single_ms - 1) / (count("batch_size", batch_size, least=2) - 1)


def in_system(rate_per_s: float, mean_latency_ms: float) -> float:
    """Little's law: the mean number of requests inside a stable server, waiting or running."""
    return number("rate_per_s", rate_per_s) * number("mean_latency_ms", mean_latency_ms) / 1000


def md1_latency_ms(rate_per_s: float, service_ms: float) -> float:
    """The mean latency of Poisson arrivals served one at a time in a fixed time; infinite if overloaded."""
    load = number("rate_per_s", rate_per_s) * number("service_ms", service_ms) / 1000
    return service_ms + load * service_ms / (2 * (1 - load)) if load < 1 else math.inf


def inoue_bound_ms(rate_per_s: float, fixed_ms: float, per_sample_ms: float) -> float:
    """Inoue's (2021) upper bound on the mean latency of Poisson arrivals under a linear cost.

    It holds for one instance that never waits and has no cap, and is infinite if that is overloaded.
    """
    rate, tau = number("rate_per_s", rate_per_s) / 1000, number("fixed_ms", fixed_ms)
    alpha = number("per_sample_ms", per_sample_ms)
    load = rate * alpha
    if load >= 1:
        return math.inf
    light = (alpha + tau) / (2 * (1 - load)) * (1 + 2 * rate * tau + (1 - rate * tau) / (1 + load))
    heavy = 1.5 * tau / (1 - load) + alpha / 2 * (load + 2) / (1 - load**2)
    return min(light, heavy)
