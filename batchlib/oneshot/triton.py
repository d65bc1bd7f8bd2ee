"""Triton's dynamic batcher, as of 2.51."""

import math
from bisect import bisect_right
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number
from batchlib.oneshot.job import Batch, Batcher, Job, Policy

IDLE_LOOK_MS = 500  # With nothing to wait for, the batcher sleeps this long.


@dataclass(frozen=True)
class TritonBatcher(Policy):
    """Prepares up to two batches per instance ahead of time, and looks at its queue only at certain moments.

    It wakes when a batch starts or ends, when a timeout runs out, when the queue reaches the size that it was
    waiting for, or after 500 ms if no timeout is running.

    The largest of `preferred_sizes` that can be formed leaves at once. Sizes count samples. A queue limit or a
    queue timeout turns preparing ahead off, as Triton's queue policy does.
    """

    max_batch: int
    max_wait_ms: float
    preferred_sizes: Sequence[int] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        number("max_wait_ms", self.max_wait_ms)
        if not np.iterable(self.preferred_sizes):
            raise InputError(f"preferred_sizes must be a list, not {self.preferred_sizes!r}")
        sizes = tuple(sorted({count("a preferred size", size) for size in self.preferred_sizes}))
        if sizes and sizes[-1] > self.max_batch:
            raise InputError(f"the preferred size {sizes[-1]} is larger than max_batch, {self.max_batch}")
        object.__setattr__(self, "preferred_sizes", sizes)

    def _batcher(self, job: Job) -> Batcher:
        return _Thread(job, self)


@dataclass(slots=True, eq=False)
class _Prepared:
    members: dict[int, None]  # In order, and quick to leave.
    samples: int
    oldest_ms: float


class _Thread(Batcher):
    def __init__(self, job: Job, policy: TritonBatcher) -> None:
        self.job, self.cap, self.wait_ms = job, policy.max_batch, policy.max_wait_ms
        self.preferred, self.samples = policy.preferred_sizes or (policy.max_batch,), job.samples.tolist()
        self.ahead = min(job.queue_limit, job.queue_timeout_ms) == math.inf
        self.queue: OrderedDict[int, float] = OrderedDict()
        self.queued = 0  # Samples.
        self.prepared: deque[_Prepared] = deque()
        self.open: _Prepared | None = None  # The newest prepared batch, while it may still grow.
        # A look is one pass of the batcher's thread over its queue. If it found 1 sample and wants 4, it sleeps through
        # the next two arrivals and looks again at the third.
        self.wakes_at_samples = 0
        self.looking, self.timer_ms = False, math.inf

    def arrive(self, request: int, now: float) -> None:
        self.queue[request] = now
        self.queued += self.samples[request]
        self.looking |= self.queued >= self.wakes_at_samples

    def finish(self, members: list[int], took_ms: float) -> None:
        self.looking = True

    def drop(self, request: int) -> None:
        self.looking = True
        if self.queue.pop(request, None) is not None:
            self.queued -= self.samples[request]
            return
        batch = next(batch for batch in self.prepared if request in batch.members)
        del batch.members[request]
        batch.samples -= self.samples[request]
        if not batch.members:
            self.close(batch)
            self.prepared.remove(batch)

    def take(self, now: float, free: int) -> Batch | None:
        instant = self.job.just_after(now)
        self.looking |= self.timer_ms <= instant
        while not (free and self.prepared):
            if not self.looking:
                self.wake_ms = self.timer_ms if self.queue else math.inf
                return None
            room = len(self.prepared) < (2 * self.job.instances if self.ahead else free)
            self.timer_ms = now + IDLE_LOOK_MS
            self.looking = bool(self.queue) and room and self.look(instant)
        return self.start(instant)

    def start(self, instant: float) -> Batch:
        """The oldest prepared batch, with those behind it that are overdue and fit."""
        batch = self.close(self.prepared.popleft())
        while self.wait_ms and self.prepared and self.prepared[0].oldest_ms + self.wait_ms <= instant:
            if batch.samples + self.close(self.prepared[0]).samples > self.cap:
                break
            batch.samples += self.prepared[0].samples
            batch.members |= self.prepared.popleft().members
        return Batch(list(batch.members), self.reason(batch, instant))

    def reason(self, batch: _Prepared, instant: float) -> str:
        if batch.samples >= self.cap:
            return "full"
        if batch.samples in self.preferred:
            return "preferred"
        return "timeout" if batch.oldest_ms + self.wait_ms <= instant else "full"  # The next would not have fitted.

    def close(self, batch: _Prepared) -> _Prepared:
        if batch is self.open:
            self.open, self.wakes_at_samples = None, 0
        return batch

    def look(self, instant: float) -> bool:
        """Tops up the open batch, or prepares a new one. Returns False, having set a timer, if it is too soon."""
        held = self.open.samples if self.open else 0
        size, fit, best, closes = self.measure(held)
        deadline_ms = next(iter(self.queue.values())) + self.wait_ms
        overdue = self.wait_ms > 0 and deadline_ms <= instant
        if best and not overdue:
            self.move(best, closes or not self.wait_ms or (best == fit and size == self.cap))
        elif fit < len(self.queue) or size >= self.preferred[-1]:
            self.move(fit, True)
        elif overdue or not self.wait_ms:
            self.move(fit, closes)
        else:
            self.wakes_at_samples = self.next_preferred(size) - held
            if not held or held in self.preferred:
                self.timer_ms = deadline_ms
                return False
            self.move(fit, False)
        return True

    def measure(self, held: int) -> tuple[int, int, int, bool]:
        """What adding the queue to a batch of `held` samples would give.

        That is its size, how many requests fit, how many make the largest preferred size, and
        whether the next request would overshoot that.
        """
        if held + self.queued < self.next_preferred(held):
            return held + self.queued, len(self.queue), 0, False  # No preferred size is in reach, so skip the walk.
        size, fit, best, closes = held, 0, 0, False
        for request in self.queue:
            if size and size + self.samples[request] > self.preferred[-1] and not best:
                best, closes = fit, True
            if size + self.samples[request] > self.cap:
                break
            size, fit = size + self.samples[request], fit + 1
            if size in self.preferred:
                best = fit
        return size, fit, best, closes

    def next_preferred(self, size: int) -> int:
        """The smallest preferred size above `size`, or 0."""
        at = bisect_right(self.preferred, size)
        return self.preferred[at] if at < len(self.preferred) else 0

    def move(self, requests: int, closes: bool) -> None:
        if not self.open:
            self.open = _Prepared({}, 0, next(iter(self.queue.values())))
            self.prepared.append(self.open)
        for _ in range(requests):
            request = self.queue.popitem(last=False)[0]
            self.open.members[request] = None
            self.open.samples += self.samples[request]
            self.queued -= self.samples[request]
        if closes:
            self.close(self.open)
