"""Internal: what the simulator hands a policy, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass

from batchlib._numbers import Floats, Ints
from batchlib.timeline import Batches


@dataclass(frozen=True)
class Job:
    """The requests that fit in a batch, in order of arrival, and the server that runs them."""

    arrival_ms: Floats
    samples: Ints
    batch_ms: Callable[[int], float]
    instances: int
    slack_ms: float  # Rounding that the arrivals carry from a clock with a distant zero.


@dataclass(frozen=True)
class Schedule:
    """Each request's batch number, and then one entry per batch."""

    batch: Ints
    batches: Batches
