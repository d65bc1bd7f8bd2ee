"""The simulator for text generation."""

from functools import partial

import numpy as np

from batchlib.errors import InputError
from batchlib.tokens._fast import run_fast
from batchlib.tokens._steps import record
from batchlib.tokens._stepwise import run_stepwise
from batchlib.tokens.generation import Generation, check_workload
from batchlib.tokens.policies import Continuous, StepCost
from batchlib.workload import Workload

MAX_STEPS = 20_000_000
MAX_TOKENS = 10**9


def generate(work: Workload, policy: Continuous, cost: StepCost, *, step_by_step: bool = False) -> Generation:
    """Serves `work` on one replica, a step at a time, and returns what happened.

    `Continuous` jumps over runs of decodes; `step_by_step` uses the plain scheduler instead, for identical times.
    """
    check_workload(work)
    if not isinstance(policy, Continuous):
        raise InputError(f"policy must be Continuous or another policy of batchlib.tokens, not {policy!r}")
    if not isinstance(cost, StepCost):
        raise InputError(f"cost must be a StepCost, not {cost!r}")
    fast = type(policy) is Continuous and not step_by_step
    _refuse_huge(work, policy, fast)
    ledger = (run_fast if fast else run_stepwise)(work, policy, cost)
    run = Generation(
        work,
        ledger.first_token_ms,
        ledger.completion_ms,
        dispatch_ms=ledger.dispatch_ms,
        preemptions=[request.preemptions for request in ledger.requests],
        recomputed_tokens=[request.recomputed for request in ledger.requests],
    )
    vars(run)["_record"] = partial(record, work, policy, cost)
    return run


def _refuse_huge(work: Workload, policy: Continuous, fast: bool) -> None:
    """Every run ends, since the oldest running request always advances. This refuses those that would take hours."""
    inputs, outputs = np.asarray(work.input_tokens, dtype=float), np.asarray(work.output_tokens, dtype=float)
    fits = inputs + outputs - 1 <= (policy.kv_blocks or np.inf) * policy.block_size
    if (longest := (inputs + outputs)[fits].max(initial=0)) > MAX_TOKENS:
        raise InputError(f"a request may have at most {MAX_TOKENS:,} tokens, but one has {longest:,.0f}")
    steps = inputs[fits].sum() / policy.token_budget + (0 if fast else outputs[fits].sum())
    if steps > MAX_STEPS:
        raise InputError(
            f"this needs about {steps:,.0f} separate steps, and the limit is {MAX_STEPS:,}: simulate less of it"
        )
