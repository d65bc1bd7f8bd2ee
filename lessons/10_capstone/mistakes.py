"""Chapter 10's named mistakes. A mistake's docstring is its feedback."""

import math
from collections.abc import Callable

from batchlib import SizeOrTimeout, Workload, simulate
from workbook.check import worked_solutions

from .given import Setting

worked = worked_solutions(__file__)
ongoing_needed, tune, next_batch = worked["ongoing_needed"], worked["tune"], worked["next_batch"]

Cost = Callable[[int], float]
Plan = tuple[float, int]

# ---- triton_config


def wait_in_ms(max_batch: int, max_wait_ms: float) -> dict[str, float]:
    """Milliseconds in place of microseconds.

    Triton would accept this without complaint, and wait a thousandth as long as you planned.
    """
    return {"max_batch_size": max_batch, "max_queue_delay_microseconds": max_wait_ms}


def wait_in_seconds(max_batch: int, max_wait_ms: float) -> dict[str, float]:
    """Seconds in place of microseconds.

    Dividing by 1,000 gives Ray's unit. A microsecond is smaller than a millisecond, so there are more of them.
    """
    return wait_in_ms(max_batch, max_wait_ms / 1000)


# ---- ongoing_needed


def one_too_many(arrivals_ms: list[float], completions_ms: list[float]) -> int:
    """The count is one too high.

    A request is among those who are inside at its own arrival, so it need not be added again.
    """
    return ongoing_needed(arrivals_ms, completions_ms) + 1


def leavers_still_count(arrivals_ms: list[float], completions_ms: list[float]) -> int:
    """A request that completes as another arrives is counted with it.

    It has just left, so its place is free.
    """
    return ongoing_needed(arrivals_ms, [time + 0.01 for time in completions_ms])


# ---- tune


def never_waits(arrivals_ms: list[float], cost: Cost, target_ms: float) -> Setting | None:
    """No timeout is tried that is long enough to gather a clump.

    When requests come in clumps, an eager server starts on the first one alone, and the rest wait behind it.
    """
    work = Workload(arrivals_ms)
    p95_ms, cap = min((simulate(work, SizeOrTimeout(cap, 0), cost).summary().p95_ms, cap) for cap in (1, 4, 8, 16))
    return (cap, 0) if p95_ms <= target_ms else None


def always_answers(arrivals_ms: list[float], cost: Cost, target_ms: float) -> Setting | None:
    """The best setting is returned even when it misses the target.

    Someone would deploy it. When nothing works, saying so is the answer.
    """
    return tune(arrivals_ms, cost, math.inf)


# ---- next_batch


def forgets_service(
    now_ms: float, waiting_ms: list[float], free_ms: float, cap: int, cost: Cost, target_ms: float
) -> Plan:
    """The wait leaves too little time for the batch itself.

    The target covers the service as well. Work back from when the oldest request must complete.
    """
    return next_batch(now_ms, waiting_ms, free_ms, cap, lambda size: 0, target_ms)


def no_room_to_grow(
    now_ms: float, waiting_ms: list[float], free_ms: float, cap: int, cost: Cost, target_ms: float
) -> Plan:
    """The wait leaves no room for the batch to grow.

    Your dispatch suits the batch as it is now. If one more request joins just before it, the batch runs for longer,
    and the oldest is late.
    """
    return next_batch(now_ms, waiting_ms, free_ms, cap, lambda size: cost(size - 1), target_ms)


def leaves_too_soon(
    now_ms: float, waiting_ms: list[float], free_ms: float, cap: int, cost: Cost, target_ms: float
) -> Plan:
    """Batches leave with time to spare.

    Being early earns nothing here. Every millisecond of the target that you leave unused could have gathered a
    larger batch.
    """
    return max(now_ms, free_ms), min(len(waiting_ms), cap)
