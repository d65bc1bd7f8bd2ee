"""The size-or-timeout rule, event by event, over one queue or several."""

import math
from collections import OrderedDict
from collections.abc import Sequence

from batchlib.oneshot.job import Batch, Batcher, Job
from batchlib.oneshot.meter import Meter, Tally


class Queues(Batcher):
    """Request `i` joins queue `queue_of[i]`. Of the queues that are ready, the one with the oldest request goes."""

    def __init__(self, job: Job, unit: str, cap: int, waits_ms: Sequence[float], queue_of: Sequence[int] = ()) -> None:
        self.job, self.meter, self.cap, self.waits_ms = job, Meter(job, unit), cap, waits_ms
        self.queue_of = queue_of or [0] * len(job.arrival_ms)
        self.queues: list[OrderedDict[int, float]] = [OrderedDict() for _ in waits_ms]
        self.tallies = [Tally(self.meter) for _ in waits_ms]

    def arrive(self, request: int, now: float) -> None:
        self.queues[self.queue_of[request]][request] = now
        self.tallies[self.queue_of[request]].add(request)

    def drop(self, request: int) -> None:
        del self.queues[self.queue_of[request]][request]
        self.tallies[self.queue_of[request]].remove(request)

    def take(self, now: float, free: int) -> Batch | None:
        self.wake_ms = math.inf
        if not free:
            return None
        instant, candidates = self.job.just_after(now), []
        for number, queue in enumerate(self.queues):
            if queue:
                oldest = next(iter(queue))
                deadline_ms = queue[oldest] + self.waits_ms[number]
                if deadline_ms <= instant or self.tallies[number].may_reach(self.cap):
                    candidates.append((oldest, number, deadline_ms <= instant))
                if deadline_ms < self.wake_ms:
                    self.wake_ms = deadline_ms
        for _, number, overdue in sorted(candidates):
            members, full = self.meter.fitting(self.queues[number], self.cap)
            if full or overdue:
                for request in members:
                    self.drop(request)
                return Batch(members, "full" if full else "timeout")
            self.tallies[number].longest = max(self.meter.lengths[request] for request in members)
        return None
