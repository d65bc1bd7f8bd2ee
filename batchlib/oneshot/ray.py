"""Ray Serve's `@serve.batch`, whose rule has changed twice."""

import math
import re
from collections import deque
from dataclasses import dataclass

from batchlib.errors import InputError
from batchlib.helpers.numeric import number
from batchlib.oneshot.job import Batch, Batcher, Job, Policy
from batchlib.oneshot.meter import Meter, Tally


@dataclass(frozen=True)
class RayBatcher(Policy):
    """One loop gathers a batch at a time. When it gathers, and when its timer starts, depend on `version`:

    - up to 2.47, only while an instance is free, timing from when it takes the first request;
    - 2.48 to 2.60, all the time, so batches are sealed while the instances are busy and never grow;
    - from 2.61, only while an instance is free, timing from the first request's arrival.

    Instances stand for `max_concurrent_batches`. Unless every request counts for 1 in `unit`, Ray needs a
    `batch_size_fn`, and then the first request that does not fit goes to the back of the queue.
    """

    max_batch: int
    max_wait_ms: float
    version: str = "2.61"
    unit: str = "samples"

    def __post_init__(self) -> None:
        super().__post_init__()
        number("max_wait_ms", self.max_wait_ms)
        if not isinstance(self.version, str) or not re.fullmatch(r"\d+\.\d+(\.\w+)*", self.version):
            raise InputError(f'version must be a string such as "2.60", not {self.version!r}')

    def _batcher(self, job: Job) -> Batcher:
        return _Loop(job, self)


class _Loop(Batcher):
    def __init__(self, job: Job, policy: RayBatcher) -> None:
        version = tuple(map(int, policy.version.split(".")[:2]))
        self.gathers_while_busy = (2, 48) <= version <= (2, 60)
        self.times_from_arrival = version >= (2, 61)
        self.job, self.policy, self.meter = job, policy, Meter(job, policy.unit)
        self.has_size_fn = bool((job.weights(policy.unit) != 1).any())
        self.arrival_ms: dict[int, float] = {}
        self.queue: deque[int] = deque()
        self.gathered: list[int] = []
        self.tally = Tally(self.meter)
        self.deadline_ms = math.inf
        self.sealed: deque[Batch] = deque()

    def arrive(self, request: int, now: float) -> None:
        self.arrival_ms[request] = now
        self.queue.append(request)

    def drop(self, request: int) -> None:
        del self.arrival_ms[request]  # Ray lets it hold its place, and leaves it out when the batch starts.

    def take(self, now: float, free: int) -> Batch | None:
        while True:
            if free and self.sealed:
                members, reason = self.sealed.popleft()
                members = [request for request in members if request in self.arrival_ms]
                if members:
                    return Batch(members, reason)
            elif not ((free or self.gathers_while_busy) and self.gather(now)):
                self.wake_ms = self.deadline_ms
                return None

    def gather(self, now: float) -> bool:
        """Moves waiting requests into the batch, and says whether that sealed it."""
        if not self.gathered:
            if not self.queue:
                return False
            started_ms = self.arrival_ms.get(self.queue[0], now) if self.times_from_arrival else now
            self.deadline_ms = started_ms + self.policy.max_wait_ms
        while self.queue and self.tally.size_with(self.queue[0]) <= self.policy.max_batch:
            self.tally.add(self.queue[0])
            self.gathered.append(self.queue.popleft())
        full = bool(self.queue) or self.tally.may_reach(self.policy.max_batch)
        if not full and self.deadline_ms > self.job.just_after(now):
            return False
        if self.has_size_fn:
            self.queue.rotate(-1)
        self.sealed.append(Batch(self.gathered, "full" if full else "timeout"))
        self.gathered, self.tally, self.deadline_ms = [], Tally(self.meter), math.inf
        return True
