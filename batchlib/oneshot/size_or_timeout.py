"""The basic batching rule: leave when full, or when the oldest request has waited long enough."""

from bisect import bisect_right
from dataclasses import dataclass
from heapq import heapreplace

import numpy as np

from batchlib._numbers import count, number, tie_ms
from batchlib.oneshot._job import Job, Schedule


@dataclass(frozen=True)
class SizeOrTimeout:
    """First in, first out. A free instance takes a batch once the waiting samples fill `max_batch`, the next
    request would not fit, or the oldest has waited `max_wait_ms`.

    At an equal time, arrivals come before that decision. A request is never split, so one larger than
    `max_batch` is rejected.
    """

    max_batch: int
    max_wait_ms: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_batch", count("max_batch", self.max_batch))
        number("max_wait_ms", self.max_wait_ms)

    def _schedule(self, job: Job) -> Schedule:
        """Jumps from batch to batch, so the time taken grows with the number of batches."""
        # For each request, suppose that it heads a batch: where does that batch end, and when is it full?
        samples_before = np.concatenate(([0], job.samples.cumsum()))
        limit = samples_before[:-1] + self.max_batch
        fits_until = samples_before.searchsorted(limit, side="right") - 1
        fills_it = fits_until - (samples_before[fits_until] == limit)
        full_ms = np.append(job.arrival_ms, np.inf)[fills_it]
        ready_ms = np.minimum(full_ms, job.arrival_ms + self.max_wait_ms)
        earliest_ms = job.arrival_ms - job.slack_ms - tie_ms(job.arrival_ms)

        # A memoryview hands out plain Python numbers, which are much faster here than NumPy's.
        arrival, earliest, ready = job.arrival_ms.data, earliest_ms.data, ready_ms.data
        until, before = fits_until.data, samples_before.data
        free = [(0.0, instance) for instance in range(job.instances)]
        ends, dispatches, completions, instances = [], [], [], []
        head, requests, batch_ms = 0, len(arrival), job.batch_ms
        while head < requests:
            free_ms, instance = free[0]
            now = max(free_ms, ready[head])
            end = bisect_right(earliest, now, head, until[head])
            now = max(now, arrival[end - 1])  # A tied arrival can be later by a rounding error.
            done = now + batch_ms(before[end] - before[head])
            heapreplace(free, (done, instance))
            ends.append(end)
            dispatches.append(now)
            completions.append(done)
            instances.append(instance)
            head = end

        bounds, dispatch_ms = np.array([0, *ends]), np.array(dispatches)
        was_full = np.append(earliest_ms, np.inf)[fills_it[bounds[:-1]]] <= dispatch_ms
        return Schedule(
            batch=np.repeat(np.arange(len(ends)), np.diff(bounds)),
            dispatch_ms=dispatch_ms,
            completion_ms=np.array(completions),
            instance=np.array(instances, dtype=np.int64),
            reason=np.where(was_full, "full", "timeout"),
        )
