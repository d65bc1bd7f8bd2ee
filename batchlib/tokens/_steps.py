"""Internal: a generation run's every step, which is recorded only when asked for."""

from array import array
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from batchlib._numbers import Floats, Ints
from batchlib.errors import InputError
from batchlib.tokens._stepwise import is_decode, run_stepwise
from batchlib.tokens.policies import Continuous, StepCost
from batchlib.tokens.scheduler import Request, Scheduler, Step
from batchlib.workload import Workload

MAX_ENTRIES = 20_000_000
KINDS = ("prefill", "decode", "recompute", "wasted", "paused")


@dataclass(frozen=True, eq=False)
class Steps:
    """`start_ms`, `end_ms` and `kv_blocks` have one entry per step. The others have one for each request in each
    step in which it holds a slot; `kind` is an index into ("prefill", "decode", "recompute", "wasted", "paused")."""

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

    def __len__(self) -> int:
        return len(self.end_ms)

    @property
    def slots(self) -> NDArray[np.int32]:
        """Who held each slot: a row per step and a column per slot, with -1 for nobody."""
        grid = np.full((len(self), self.slot.max(initial=-1) + 1), -1, dtype=np.int32)
        grid[self.step, self.slot] = self.request
        return grid


def record(work: Workload, policy: Continuous, cost: StepCost) -> Steps:
    times, entries = array("d"), array("i")
    slots: dict[Request, int] = {}

    def watch(start_ms: float, end_ms: float, step: Step, scheduler: Scheduler) -> None:
        if len(entries) > 7 * MAX_ENTRIES:
            raise InputError(f"per-token detail is limited to {MAX_ENTRIES:,} tokens: simulate a shorter window")
        if list(slots) != scheduler.running:
            kept = {request: slots[request] for request in scheduler.running if request in slots}
            taken = set(kept.values())
            free = (slot for slot in count() if slot not in taken)
            slots.clear()
            slots.update({request: kept[request] if request in kept else next(free) for request in scheduler.running})
        number, given = len(times) // 2, dict(step)
        for request, slot in slots.items():
            tokens, wasted = given.get(request, 0), request.generated >= request.output
            kind = 4 if not tokens else 3 if wasted else 1 if is_decode(request) else 2 if request.preemptions else 0
            emits = tokens == request.lacking and not wasted
            entries.extend((number, request.index, slot, tokens, request.blocks, kind, emits))
        times.extend((start_ms, end_ms))

    run_stepwise(work, policy, cost, watch)
    start_ms, end_ms = np.array(times).reshape(-1, 2).T
    step, request, slot, tokens, blocks, kind, emits = np.asarray(entries, dtype=np.int32).reshape(-1, 7).T
    used = np.bincount(step, blocks, len(end_ms)).astype(np.int64)
    return Steps(start_ms, end_ms, used, step, request, slot, tokens, blocks, kind, emits.astype(bool))
