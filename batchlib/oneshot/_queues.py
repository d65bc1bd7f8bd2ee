"""Internal: the size-or-timeout rule, event by event, over one queue or several."""

import math
from collections import OrderedDict
from collections.abc import Sequence

from batchlib.oneshot._job import Batcher, Job, Meter


class Queues(Batcher):
    """Request `i` joins queue `queue_of[i]`. Of the queues that are ready, the one with the oldest request goes."""

    def __init__(self, job: Job, unit: str, cap: int, waits_ms: Sequence[float], queue_of: Sequence[int] = ()) -> None:
        self.job, self.meter, self.cap, self.waits_ms = job, Meter(job, unit), cap, waits_ms
        self.queue_of = queue_of or [0] * len(job.arrival_ms)
        self.queues: list[OrderedDict[int, float]] = [OrderedDict() for _ in waits_ms]

    def arrive(self, request: int, now: float) -> None:
        self.queues[self.queue_of[request]][request] = now

    def drop(self, request: int) -> None:
        del self.queues[self.queue_of[request]][request]

    def take(self, now: float, free: int) -> tuple[list[int], str] | None:
        self.wake_ms = math.inf
        if not free:
            return None
        ready = []
        for queue, wait_ms in zip(self.queues, self.waits_ms, strict=True):
            if queue:
                members, full = self.meter.fitting(queue, self.cap)
                deadline_ms = queue[members[0]] + wait_ms
                if full or deadline_ms <= self.job.just_after(now):
                    ready.append((members, "full" if full else "timeout"))
                self.wake_ms = min(self.wake_ms, deadline_ms)
        chosen = min(ready, default=None)
        for request in chosen[0] if chosen else ():
            self.drop(request)
        return chosen
