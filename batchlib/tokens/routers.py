"""Choosing a replica for each request as it arrives."""

from collections.abc import Callable, Sequence
from itertools import count
from numbers import Integral
from typing import NamedTuple

from batchlib.errors import InputError


class Arrival(NamedTuple):
    """What a router knows of a request. Nobody knows yet how long its output will be."""

    index: int  # type: ignore[assignment]
    arrival_ms: float
    input_tokens: int
    prefix_ids: tuple[int, ...]


class ReplicaState(NamedTuple):
    """A replica at the moment of an arrival."""

    waiting: int
    running: int
    prefill_tokens: int  # Prompt work yet to do. A waiting prompt counts less what was cached as it came.
    cached_tokens: int  # How much of the arriving prompt it could reuse.
    free_blocks: float


Router = Callable[[Arrival, Sequence[ReplicaState]], int]


def least_loaded(request: Arrival, replicas: Sequence[ReplicaState]) -> int:
    """The first of those with the fewest requests."""
    loads = [replica.waiting + replica.running for replica in replicas]
    return loads.index(min(loads))


def prefix(request: Arrival, replicas: Sequence[ReplicaState]) -> int:
    """The least loaded of those that hold the longest part of the prompt, however busy they are.

    If that is under a quarter of it, the least loaded of all. Otherwise a few common opening words would send
    everyone to the same replica.
    """
    most = max(replica.cached_tokens for replica in replicas)
    enough = most if 4 * most >= request.input_tokens else 0
    return min(
        (number for number, replica in enumerate(replicas) if replica.cached_tokens >= enough),
        key=lambda number: (replicas[number].waiting + replicas[number].running, -replicas[number].cached_tokens),
    )


def router_for(router: str | Router) -> Router:
    """The router of this name, or this function with its answers checked. It is good for one run."""
    turns = count()
    built_in: dict[str, Router] = {
        "round_robin": lambda request, replicas: next(turns) % len(replicas),
        "least_loaded": least_loaded,
        "prefix": prefix,
    }
    if isinstance(router, str) and router in built_in:
        return built_in[router]
    if not callable(router):
        raise InputError(f"router must be {', '.join(map(repr, built_in))} or a function, not {router!r}")

    def checked(request: Arrival, replicas: Sequence[ReplicaState]) -> int:
        number: object = router(request, replicas)
        if isinstance(number, bool) or not isinstance(number, Integral) or not 0 <= int(number) < len(replicas):
            raise InputError(
                f"for request {request.index} the router returned {number!r:.80}, "
                f"but a replica's number is from 0 to {len(replicas) - 1}"
            )
        return int(number)

    return checked
