"""Batching requests of a similar length together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number, several
from batchlib.oneshot.job import Batcher, Job, Policy
from batchlib.oneshot.queues import Queues


@dataclass(frozen=True)
class Buckets(Policy):
    """A size-or-timeout queue for each range of input lengths. Of those that are ready, the oldest goes first.

    A request joins the first of the ascending `boundaries` that is at least its length, and is rejected if
    there is none. `max_wait_ms` is one timeout, or one for each bucket. With None a bucket waits until it is
    full; whatever is stranded there when the traffic ends has the status "timed_out".
    """

    boundaries: Sequence[int]
    max_batch: int
    max_wait_ms: float | Sequence[float | None] | None
    unit: str = "samples"

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.boundaries if np.iterable(self.boundaries) else ()
        boundaries = tuple(count("a boundary", length) for length in given)
        if not boundaries or list(boundaries) != sorted(set(boundaries)):
            raise InputError(f"boundaries must be a list of ascending lengths, not {self.boundaries!r}")
        waits = tuple(self.max_wait_ms) if np.iterable(self.max_wait_ms) else (self.max_wait_ms,) * len(boundaries)
        if len(waits) != len(boundaries):
            raise InputError(
                f"the policy has {several(len(boundaries), 'bucket')}, but {several(len(waits), 'timeout')}"
            )
        waits = tuple(None if wait is None else number("max_wait_ms", wait) for wait in waits)
        vars(self).update(boundaries=boundaries, max_wait_ms=waits)

    def _bucket_of(self, job: Job) -> NDArray[np.intp]:
        if job.tokens is None:
            raise InputError("buckets need a workload with input_tokens")
        return np.searchsorted(self.boundaries, job.tokens)

    def _accepts(self, job: Job) -> NDArray[np.bool_]:
        return super()._accepts(job) & (self._bucket_of(job) < len(self.boundaries))

    def _batcher(self, job: Job) -> Batcher:
        assert isinstance(self.max_wait_ms, tuple)
        waits_ms = [math.inf if wait is None else wait for wait in self.max_wait_ms]
        return Queues(job, self.unit, self.max_batch, waits_ms, self._bucket_of(job).tolist())
