"""Running a plain function as the simulator's policy."""

import math

import numpy as np

from batchlib.helpers.numeric import LARGEST
from batchlib.oneshot.job import Batch, Batcher, Job
from batchlib.policy import Asker, PolicyFunction, Request


class FunctionBatcher(Batcher):
    """Shows the function the workload's own order and clock, in place of the job's."""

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

    def take(self, now: float, free: int) -> Batch | None:
        self.wake_ms = math.inf
        if not (free and self.asker.queue):
            return None
        batch = self.asker.ask(now + self.zero_ms)
        if batch:
            return Batch([self.place_of[request.index] for request in batch], "")
        if self.asker.until_ms <= LARGEST:
            self.wake_ms = self.asker.until_ms - self.zero_ms
        return None
