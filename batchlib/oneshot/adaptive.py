"""A batch size that finds its own limit, after Clipper (Crankshaw and others, 2017)."""

import math
from dataclasses import dataclass

from batchlib.errors import InputError
from batchlib.helpers.numeric import number, tie_ms
from batchlib.oneshot.job import Batch, Batcher, Job, Policy
from batchlib.oneshot.queues import Queues


@dataclass(frozen=True)
class AdaptiveBatcher(Policy):
    """Size or timeout, under a cap that starts at 1 and follows the batches' own times.

    A batch that reached the cap and ran within `budget_ms` raises the cap by 1, up to `max_batch`. One
    that ran longer multiplies the cap by `backoff`, rounding down. A request larger than the cap runs alone.
    """

    max_batch: int
    max_wait_ms: float
    budget_ms: float
    backoff: float = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        number("max_wait_ms", self.max_wait_ms)
        number("budget_ms", self.budget_ms)
        if number("backoff", self.backoff, positive=True) >= 1:
            raise InputError(f"backoff must be below 1, not {self.backoff}")

    def _batcher(self, job: Job) -> Batcher:
        return _Adapting(job, self)


class _Adapting(Queues):
    def __init__(self, job: Job, policy: AdaptiveBatcher) -> None:
        super().__init__(job, "samples", 1, [policy.max_wait_ms])
        self.policy = policy
        self.full: set[int] = set()  # The first request of each batch that reached the cap.

    def take(self, now: float, free: int) -> Batch | None:
        chosen = super().take(now, free)
        if chosen and chosen.reason == "full":
            self.full.add(chosen.members[0])
        return chosen

    def finish(self, members: list[int], took_ms: float) -> None:
        if took_ms > self.policy.budget_ms + tie_ms(took_ms):
            self.cap = max(math.floor(round(self.cap * self.policy.backoff, 9)), 1)
        elif members and members[0] in self.full:
            self.cap = min(self.cap + 1, self.policy.max_batch)
