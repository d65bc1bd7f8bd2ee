"""What the simulator hands a policy, and what it gets back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, Ints, count, tie_ms
from batchlib.timeline import Batches, Strings

UNITS = ("requests", "samples", "tokens", "positions")


@dataclass(frozen=True)
class Job:
    """Requests in order of arrival, and the server that runs them. `simulate` explains the limits."""

    order: Ints | slice  # Picks these requests from the workload.
    zero_ms: float  # The workload's time when this clock reads 0.
    slack_ms: float  # The rounding that arrivals carry from the workload's clock.
    arrival_ms: Floats
    samples: Ints
    tokens: Ints | None
    batch_ms: Callable[..., float]
    padded: bool  # Whether `batch_ms` takes the padded length too.
    instances: int
    queue_limit: float = math.inf
    queue_timeout_ms: float = math.inf
    cancel_after_ms: Floats | None = None
    cold_start_ms: float = 0
    clients: int | None = None
    opens_ms: float = 0  # No instance is free before this.

    @property
    def plain(self) -> bool:
        """Whether each request simply waits its turn, however long that takes."""
        limited = min(self.queue_limit, self.queue_timeout_ms) < math.inf or self.cancel_after_ms is not None
        return not (limited or self.padded or self.cold_start_ms or self.clients or self.opens_ms)

    def just_after(self, now: float) -> float:
        """The latest time that still counts as `now`."""
        return now + self.slack_ms + tie_ms(now)

    def weights(self, unit: str) -> Ints:
        """What each request counts for by itself against a cap in `unit`."""
        if unit in ("requests", "samples"):
            return self.samples if unit == "samples" else np.ones_like(self.samples)
        if self.tokens is None:
            raise InputError(f"a cap in {unit} needs a workload with input_tokens")
        return self.samples * self.tokens


@dataclass(frozen=True)
class Schedule:
    """Each request's batch number or -1, and the batches. `status` is None if all were served."""

    batch: Ints
    batches: Batches
    status: Strings | None = None
    sent_ms: Floats | None = None  # When clients really sent the requests, if not as planned.


class Batch(NamedTuple):
    members: list[int]
    reason: str  # Why it leaves.


class Batcher(ABC):
    """A policy's state during one run.

    At each event, and at `wake_ms`, it is told of completions and arrivals, then asked for batches.
    """

    wake_ms = math.inf

    @abstractmethod
    def arrive(self, request: int, now: float) -> None: ...

    @abstractmethod
    def drop(self, request: int) -> None:
        """The request has stopped waiting."""

    @abstractmethod
    def take(self, now: float, free: int) -> Batch | None:
        """The next batch, if one should leave. `free` counts idle instances, and may be 0."""

    def finish(self, members: list[int], took_ms: float) -> None:  # noqa: B027
        """A batch has completed."""


class Policy(ABC):
    """A batching rule, as a value that `simulate` takes."""

    max_batch: int
    unit = "samples"

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_batch", count("max_batch", self.max_batch))
        if self.unit not in UNITS:
            raise InputError(f"unit must be one of {', '.join(UNITS)}, not {self.unit!r}")

    def _accepts(self, job: Job) -> NDArray[np.bool_]:
        """Which requests could ever run. The others are rejected."""
        return job.weights(self.unit) <= self.max_batch

    @abstractmethod
    def _batcher(self, job: Job) -> Batcher: ...

    def _shortcut(self, job: Job) -> Schedule | None:
        """The schedule, if the policy knows a faster way to it than event by event."""
        return None
