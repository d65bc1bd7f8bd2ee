"""The basic batching rule: leave when full, or when the oldest request has waited long enough."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from heapq import heapreplace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchlib.helpers.numeric import Floats, Ints, number, tie_ms
from batchlib.oneshot.job import Batcher, Job, Policy, Schedule
from batchlib.oneshot.queues import Queues
from batchlib.timeline import Batches

# The fast path takes this many requests at a time. Arrays for millions would need memory that is new to the
# process, and touching that can take longer than the simulation.
WINDOW = 32_768


@dataclass(frozen=True)
class SizeOrTimeout(Policy):
    """First in, first out. A free instance takes a batch once the waiting samples fill `max_batch`, the next
    request would not fit, or the oldest has waited `max_wait_ms`.

    At an equal time, arrivals come before that decision. A request is never split, so one larger than
    `max_batch` is rejected. `unit` is what `max_batch` counts: "samples", "requests", real "tokens", or padded
    "positions", which are the samples times the longest input.
    """

    max_batch: int
    max_wait_ms: float
    unit: str = "samples"

    def __post_init__(self) -> None:
        super().__post_init__()
        number("max_wait_ms", self.max_wait_ms)

    def _batcher(self, job: Job) -> Batcher:
        return Queues(job, self.unit, self.max_batch, [self.max_wait_ms])

    def _shortcut(self, job: Job) -> Schedule | None:
        """Goes from batch to batch, with no event for each request."""
        fits = self._accepts(job)
        if not job.plain or self.unit != "samples" or not fits.any():
            return None
        if fits.all():
            return self._schedule(job)
        rest = self._schedule(replace(job, arrival_ms=job.arrival_ms[fits], samples=job.samples[fits]))
        batch = np.full(len(fits), -1)
        batch[fits] = rest.batch
        return Schedule(batch, rest.batches, np.where(fits, "ok", "rejected"))

    def _schedule(self, job: Job) -> Schedule:
        free_ms = [0.0] * job.instances  # A heap.
        windows, start = [], 0
        while start < len(job.arrival_ms):
            windows.append(self._window(job, start, free_ms))
            start += int(windows[-1][0].sum())
        members, samples, dispatch_ms, done_ms, full = map(np.concatenate, zip(*windows, strict=True))
        instance = _longest_free(done_ms, job.instances)
        reason = np.where(full, "full", "timeout")
        batches = Batches(dispatch_ms, np.maximum(done_ms, dispatch_ms), samples, instance, reason)
        return Schedule(np.repeat(np.arange(len(members)), members), batches)

    def _window(self, job: Job, start: int, free_ms: list[float]) -> tuple[NDArray[Any], ...]:
        """The next batches from request `start` on: their numbers of requests and of samples,
        their dispatches and completions, and whether they were full."""
        heads = max(WINDOW, self.max_batch)
        rows = slice(start, start + heads + self.max_batch)  # The last head needs room for its batch.
        arrival_ms, samples_before = job.arrival_ms[rows], np.append(0, job.samples[rows].cumsum())
        requests = len(arrival_ms)

        # If a request heads a batch, where does that batch end, and which arrival fills it?
        limit = samples_before[:-1] + self.max_batch
        if samples_before[-1] == requests:  # One sample each, so there is nothing to search for.
            fits_until, fills_it = np.minimum(limit, requests), np.minimum(limit - 1, requests)
        else:
            fits_until = samples_before.searchsorted(limit, side="right") - 1
            fills_it = fits_until - (samples_before[fits_until] == limit)
        ready_ms = np.minimum(np.append(arrival_ms, np.inf)[fills_it], arrival_ms + self.max_wait_ms)
        earliest_ms = arrival_ms - job.slack_ms - tie_ms(arrival_ms)

        # A memoryview hands out plain Python numbers, which are much faster here than NumPy's.
        earliest, ready, until, before = earliest_ms.data, ready_ms.data, fits_until.data, samples_before.data
        ends, dispatches, completions = [0], [], []
        head, heads, batch_ms = 0, min(heads, requests), job.batch_ms
        while head < heads:
            now, end = ready[head], until[head]
            if now < free_ms[0]:
                now = free_ms[0]
            if earliest[end - 1] > now:
                end = bisect_right(earliest, now, head, end)
            done = now + batch_ms(before[end] - before[head])
            heapreplace(free_ms, done)
            ends.append(end)
            dispatches.append(now)
            completions.append(done)
            head = end

        bounds = np.fromiter(ends, np.int64)
        # A tied arrival can be later than the dispatch by a rounding error.
        dispatch_ms = np.maximum(np.fromiter(dispatches, float), arrival_ms[bounds[1:] - 1])
        full = np.append(earliest_ms, np.inf)[fills_it[bounds[:-1]]] <= dispatch_ms
        return np.diff(bounds), np.diff(samples_before[bounds]), dispatch_ms, np.fromiter(completions, float), full


def _longest_free(done_ms: Floats, instances: int) -> Ints:
    """Where each batch runs, when it goes to the instance that has been free the longest."""
    where = np.zeros(len(done_ms), dtype=np.int64)
    free = [(0.0, instance) for instance in range(instances)]
    if instances > 1:
        for batch, done in enumerate(done_ms.data):
            where[batch] = heapreplace(free, (done, free[0][1]))[1]
    return where
