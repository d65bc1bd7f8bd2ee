"""Running a plain function as the simulator's policy."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from batchlib.numeric import LARGEST
from batchlib.oneshot.job import Batcher, Job, Policy
from batchlib.policy import Asker, PolicyFunction, Request


@dataclass(frozen=True)
class FromFunction(Policy):
    function: PolicyFunction

    def _accepts(self, job: Job) -> NDArray[np.bool_]:
        return np.ones(len(job.arrival_ms), dtype=bool)

    def _batcher(self, job: Job) -> Batcher:
        return _Asking(job, self.function)


class _Asking(Batcher):
    """Translates. The simulator counts requests in order of arrival and time from `zero_ms`; the function sees the
    workload's own order and clock."""

    def __init__(self, job: Job, function: PolicyFunction) -> None:
        self.asker, self.zero_ms = Asker(function), job.zero_ms
        index = np.arange(len(job.arrival_ms))[job.order]
        self.index_of: list[int] = index.tolist()
        self.place_of: list[int] = index.argsort().tolist()
        self.samples: list[int] = job.samples.tolist()
        self.tokens = [None] * len(index) if job.tokens is None else job.tokens.tolist()

    def arrive(self, request: int, now: float) -> None:
        index = self.index_of[request]
        self.asker.queue[index] = Request(index, now + self.zero_ms, self.samples[request], self.tokens[request])

    def drop(self, request: int) -> None:
        del self.asker.queue[self.index_of[request]]

    def take(self, now: float, free: int) -> tuple[list[int], str] | None:
        self.wake_ms = math.inf
        if not (free and self.asker.queue):
            return None
        if batch := self.asker.ask(now + self.zero_ms):
            return [self.place_of[request.index] for request in batch], ""
        if self.asker.until_ms <= LARGEST:
            self.wake_ms = self.asker.until_ms - self.zero_ms
        return None

    def end(self) -> None:
        if self.asker.queue:
            self.asker.refuse_to_wait("it waits for another arrival, and the traffic has ended")
