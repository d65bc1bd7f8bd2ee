"""A generation run's every step, which is recorded only when asked for."""

from array import array
from dataclasses import dataclass
from enum import IntEnum
from itertools import count

import numpy as np
from numpy.typing import NDArray

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, Ints
from batchlib.tokens.prefix_cache import CachingScheduler
from batchlib.tokens.replica import is_decode
from batchlib.tokens.scheduler import Request, Scheduler, Step

MAX_ENTRIES = 20_000_000
ENTRY_FIELDS = 7


class Kind(IntEnum):
    """What a request does with its slot in one step."""

    PREFILL = 0
    DECODE = 1
    RECOMPUTE = 2
    WASTED = 3  # It has finished, but its batch has not.
    PAUSED = 4


@dataclass(frozen=True, eq=False)
class Steps:
    """`start_ms`, `end_ms`, `kv_blocks` and `replica` have one entry per step. The others have one for each request
    in each step in which it holds a slot; `kind` is a `Kind`.

    The steps of several replicas are in the order that they began, and no two replicas have the same slot number.
    A step's `kv_blocks` are those in use on its replica, where a shared block counts once.
    """

    start_ms: Floats
    end_ms: Floats
    kv_blocks: Ints
    step: NDArray[np.int32]
    request: NDArray[np.int32]
    slot: NDArray[np.int32]
    tokens: NDArray[np.int32]
    blocks: NDArray[np.int32]
    kind: NDArray[np.int32]
    emits: NDArray[np.bool_]
    replica: Ints

    def __len__(self) -> int:
        return len(self.end_ms)

    @property
    def slots(self) -> NDArray[np.int32]:
        """Who held each slot: a row per step and a column per slot, with -1 for nobody."""
        grid = np.full((len(self), self.slot.max(initial=-1) + 1), -1, dtype=np.int32)
        grid[self.step, self.slot] = self.request
        return grid


class Recorder:
    """Watches a run, and then gives its `steps`."""

    def __init__(self) -> None:
        self.times, self.places, self.entries = array("d"), array("q"), array("i")
        self.slots: dict[int, dict[Request, int]] = {}  # By replica.

    def watch(self, replica: int, start_ms: float, end_ms: float, step: Step, scheduler: Scheduler) -> None:
        if len(self.entries) > ENTRY_FIELDS * MAX_ENTRIES:
            raise InputError(f"per-token detail is limited to {MAX_ENTRIES:,} tokens: simulate a shorter window")
        slots = self.slots.get(replica, {})
        if list(slots) != scheduler.running:
            slots = self.slots[replica] = assign_slots(scheduler.running, slots)
        number, given = len(self.times) // 2, dict(step)
        for request, slot in slots.items():
            tokens = given.get(request, 0)
            emits = tokens == request.lacking and request.generated < request.output
            self.entries.extend((number, request.index, slot, tokens, request.blocks, kind_of(request, tokens), emits))
        self.times.extend((start_ms, end_ms))
        self.places.extend((replica, blocks_in_use(scheduler)))

    def steps(self) -> Steps:
        start_ms, end_ms = np.array(self.times).reshape(-1, 2).T
        replica, used = np.array(self.places, dtype=np.int64).reshape(-1, 2).T
        entries = np.asarray(self.entries, dtype=np.int32).reshape(-1, ENTRY_FIELDS)
        step, request, slot, tokens, blocks, kind, emits = entries.T
        slot = (slot + replica[step] * (slot.max(initial=0) + 1)).astype(np.int32)
        return Steps(start_ms, end_ms, used, step, request, slot, tokens, blocks, kind, emits.astype(bool), replica)


def assign_slots(running: list[Request], slots: dict[Request, int]) -> dict[Request, int]:
    """A request keeps its slot, and a newcomer takes the lowest free one."""
    taken = {slots[request] for request in running if request in slots}
    free = (slot for slot in count() if slot not in taken)
    return {request: slots[request] if request in slots else next(free) for request in running}


def blocks_in_use(scheduler: Scheduler) -> int:
    if isinstance(scheduler, CachingScheduler):
        return scheduler.pool.in_use
    return sum(request.blocks for request in scheduler.running)


def kind_of(request: Request, tokens: int) -> Kind:
    if not tokens:
        return Kind.PAUSED
    if request.generated >= request.output:
        return Kind.WASTED
    if is_decode(request):
        return Kind.DECODE
    return Kind.RECOMPUTE if request.preemptions else Kind.PREFILL
