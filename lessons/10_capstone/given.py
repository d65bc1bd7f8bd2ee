"""The capstone's invented clients, and the server on which a learner's policy is tried."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from numbers import Real
from random import Random
from typing import Any, NamedTuple

from ..given import BatchTime

Setting = tuple[int, float]  # A cap and a timeout.


def clump(size: int, span_ms: float) -> list[float]:
    return [span_ms * at / (size - 1) for at in range(size)]


def spaced(rng: Random, clumps: list[list[float]], least_gap_ms: int) -> list[float]:
    """These clumps in any order, well apart.

    Each day has the same clumps, so what is best on a short log is also best on fresh traffic, under any seed.
    """
    times, now = list[float](), 0
    for offsets_ms in rng.sample(clumps, len(clumps)):
        now += rng.randint(least_gap_ms, 2 * least_gap_ms)
        times += [now + offset for offset in offsets_ms]
    return times


class Kind(NamedTuple):
    """`cost` holds the arguments of a `BatchTime`."""

    log: str
    cost: tuple[float, float, int]
    traffic: Callable[[Random], list[float]]


ALONE = [0.0]

# In a log of 61 or 81 requests, the usual definitions of the p95 all pick the same one.
KINDS = {
    "photos": Kind(
        "the photos client's log",
        (20, 1, 1),
        lambda rng: spaced(rng, [clump(size, 1.875) for size in (4, 5, 5, 5, 6, 6, 7, 7, 8, 8)], 60),
    ),
    # The clump is a tenth of the requests: too few for the mean to care, and enough for the p95.
    "quiet photos": Kind(
        "a photos log of 73 single requests and a clump of 8",
        (20, 1, 1),
        lambda rng: spaced(rng, [ALONE] * 73 + [clump(8, 3.75)], 60),
    ),
    "search": Kind("the search client's log", (6, 2, 1), lambda rng: spaced(rng, [ALONE] * 40, 10)),
    # Two requests in 61 queue: enough for the p99 to care, and too few for the p95.
    "uneven search": Kind(
        "a search log of 58 single requests and a clump of 3",
        (6, 2, 1),
        lambda rng: spaced(rng, [ALONE] * 58 + [[0, 0.875, 0.875]], 30),
    ),
    # Batching wins and any wait loses, so a cap of 1 cannot stand in for a timeout of 0.
    "bunched search": Kind(
        "a search log whose requests come 1 to 4 at once",
        (6, 0.125, 1),
        lambda rng: spaced(rng, [ALONE] + [ALONE * size for size in (1, 2, 3, 4)] * 6, 30),
    ),
    # Large batches cost more than they save, so here the cap matters.
    "steep photos": Kind(
        "a photos log whose clumps are 8 at once", (1, 1, 2), lambda rng: spaced(rng, [clump(8, 0)] * 5, 100)
    ),
    "flood": Kind("the flood client's log", (6, 2, 1), lambda rng: [*accumulate(rng.uniform(0, 1) for _ in range(60))]),
    "chat": Kind(
        "300 Poisson arrivals", (6, 2, 1), lambda rng: [*accumulate(rng.expovariate(1 / 12) for _ in range(300))]
    ),
}


@dataclass(frozen=True)
class Client:
    """`slower` stretches every time. `band` is how near to the best setting an answer must come, if it is scored.

    The answer never sees the band. It is left out of the repr, so that parts which differ only in it share one call.
    """

    kind: str
    seed: int
    slower: float
    target_ms: float
    band: float | None = field(default=None, repr=False)
    listed_ms: tuple[float, ...] = ()
    max_batch: int = 8

    @property
    def cost(self) -> BatchTime:
        fixed_ms, per_request_ms, power = KINDS[self.kind].cost
        return BatchTime(fixed_ms * self.slower, per_request_ms * self.slower, power)

    def arrivals(self, day: str) -> list[float]:
        times = self.listed_ms or KINDS[self.kind].traffic(Random(f"{self.kind}/{self.seed}/{day}"))
        return [time * self.slower for time in times]


def tuned(tune: Callable[..., Any], client: Client) -> Any:
    return tune(client.arrivals("log"), client.cost, client.target_ms)


@dataclass(frozen=True)
class Batch:
    """One decision of a policy, with what the policy was told. Nothing here is known to be possible."""

    decided_ms: float
    waiting_ms: list[float]
    free_ms: float
    left_ms: float
    size: float
    done_ms: float


def dispatched(policy: Callable[..., Any], client: Client) -> list[Batch]:
    """Carries out the policy's decisions, until all are served or one names no batch that could be sent."""
    unsent, batches = client.arrivals("fresh"), list[Batch]()
    now_ms = free_ms = 0.0
    while unsent:
        now_ms = max(now_ms, unsent[0])
        count = bisect_right(unsent, now_ms)
        plan = policy(now_ms, unsent[:count], free_ms, client.max_batch, client.cost, client.target_ms)
        if not (isinstance(plan, tuple | list) and len(plan) == 2 and all(isinstance(value, Real) for value in plan)):
            raise TypeError(f"a policy returns (dispatch_ms, size), but this one returned {plan!r}")
        left_ms, size = float(plan[0]), float(plan[1])
        if count < len(unsent) and unsent[count] <= left_ms:  # An arrival drops the decision.
            now_ms = unsent[count]
            continue
        can_be_sent = 1 <= size <= count and size % 1 == 0 and math.isfinite(left_ms)
        done_ms = left_ms + client.cost(int(size)) if can_be_sent else left_ms
        batches.append(Batch(now_ms, unsent[:count], free_ms, left_ms, size, done_ms))
        if not can_be_sent:
            break
        unsent, now_ms, free_ms = unsent[int(size) :], max(now_ms, left_ms), done_ms
    return batches
