"""The simulator for text generation."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from heapq import heappop, heappush

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import count
from batchlib.tokens.costs import AnyStepCost
from batchlib.tokens.fast import run_fast
from batchlib.tokens.generation import Generation, check_workload
from batchlib.tokens.ledger import Ledger
from batchlib.tokens.policies import Continuous
from batchlib.tokens.referee import Referee
from batchlib.tokens.replica import Replica
from batchlib.tokens.routers import Arrival, Router, least_loaded, router_for
from batchlib.tokens.scheduler import Scheduler
from batchlib.tokens.steps import Recorder, Steps
from batchlib.tokens.variants import scheduler_for
from batchlib.workload import Workload, select

MAX_STEPS = 20_000_000
MAX_TOKENS = 10**9
MAX_REPLICAS = 1000
MAX_BLOCKS_FILLED, MAX_BLOCKS_KEPT = 200_000_000, 10_000_000  # A kept block takes about 300 bytes.
# A user's scheduler may not do the same twice, so up to this many output tokens it is recorded as it runs.
RECORDED_AT_ONCE = 100_000


def generate(
    work: Workload,
    policy: Continuous,
    cost: AnyStepCost,
    *,
    scheduler: type[Scheduler] | None = None,
    clients: int | None = None,
    replicas: int = 1,
    router: str | Router = "round_robin",
) -> Generation:
    """Serves `work` a step at a time, and returns what happened.

    - `scheduler`: your own subclass of `tokens.Scheduler`. The rules that it leaves alone are the policy's.
    - `clients`: a closed loop. The workload's times are only a plan: at most this many requests are outstanding,
      and the result's arrivals are when they were really sent.
    - `replicas`: so many servers, each with its own queue and cache.
    - `router`: "round_robin", "least_loaded", "prefix", or a function from a `tokens.Arrival` and a list of
      `tokens.ReplicaState` to the number of a replica.
    """
    check_workload(work)
    check_rules(policy, scheduler)
    if not isinstance(cost, AnyStepCost):
        raise InputError(f"cost must be a StepCost or a StepTable, not {cost!r}")
    replicas = count("replicas", replicas)
    if replicas > MAX_REPLICAS:
        raise InputError(f"replicas must be at most {MAX_REPLICAS:,}, not {replicas:,}")
    if policy.prefix_caching is None and policy.can_cache and any(work.prefix_ids or ()):
        policy = replace(policy, prefix_caching=True)
    choose = router_for(router)
    clients = None if clients is None else count("clients", clients)
    # In a closed loop, one replica's completion is another's arrival, so nobody knows how far it is safe to jump.
    jumps = type(policy) is Continuous and not scheduler and not (clients and replicas > 1)
    _refuse_huge(work, policy, replicas, jumps)

    run = partial(_run, work, policy, cost, scheduler, clients, replicas)
    recorder = Recorder() if scheduler and np.asarray(work.output_tokens).sum() <= RECORDED_AT_ONCE else None
    if jumps and replicas == 1 and isinstance(router, str) and not policy.prefix_caching:
        ledger = Ledger(work, Scheduler(policy), clients)
        run_fast(ledger, policy, cost)
    else:
        ledger = run(choose, recorder, jumps)
    expected_ms = ledger.completion_ms if scheduler else None
    sent = work if clients is None else select(work, slice(None), ledger.arrival_ms)
    steps = recorder.steps if recorder else partial(_record_again, run, ledger.replica, expected_ms)
    return generation_of(ledger, sent, steps)


def generation_of(ledger: Ledger, work: Workload, steps: Callable[[], Steps]) -> Generation:
    return Generation(
        work,
        ledger.first_token_ms,
        ledger.completion_ms,
        dispatch_ms=ledger.dispatch_ms,
        preemptions=[request.preemptions for request in ledger.requests],
        recomputed_tokens=[request.recomputed for request in ledger.requests],
        cached_tokens=[request.cached for request in ledger.requests],
        replica=ledger.replica,
        _record=steps,
    )


def check_rules(policy: Continuous, scheduler: type[Scheduler] | None) -> None:
    if not isinstance(policy, Continuous):
        raise InputError(f"policy must be Continuous or another policy of batchlib.tokens, not {policy!r}")
    if scheduler is not None and not (isinstance(scheduler, type) and issubclass(scheduler, Scheduler)):
        raise InputError(f"scheduler must be a subclass of tokens.Scheduler, the class itself, not {scheduler!r}")


def _run(
    work: Workload,
    policy: Continuous,
    cost: AnyStepCost,
    own: type[Scheduler] | None,
    clients: int | None,
    replicas: int,
    router: Router,
    recorder: Recorder | None,
    jumps: bool,
) -> Ledger:
    schedulers = [scheduler_for(policy, own) for _ in range(replicas)]
    ledger = Ledger(work, schedulers[0], clients)
    servers = [Replica(ledger, scheduler, cost) for scheduler in schedulers]
    for _ in run_replicas(ledger, servers, own, recorder, router, jumps):
        pass
    return ledger


def run_replicas(
    ledger: Ledger,
    servers: list[Replica],
    own: type[Scheduler] | None,
    recorder: Recorder | None,
    router: Router = least_loaded,
    jumps: bool = False,
) -> Iterator[bool]:
    """Runs them side by side, so that everything happens in the order of its time. Yields True after each step."""
    for number, server in enumerate(servers):
        server.check = Referee(ledger, server.scheduler) if own else None
        server.watch = partial(recorder.watch, number) if recorder else None

    due: list[tuple[float, int]] = []  # A heap of the replicas that are not idle.
    while ledger.arrivals or due:
        arrival_ms = ledger.arrivals[0][0] if ledger.arrivals else math.inf
        if not due or arrival_ms <= due[0][0]:
            request = ledger.arrivals.popleft()[1]
            ids = ledger.work.prefix_ids[request.index] if ledger.work.prefix_ids else ()
            arrival = Arrival(request.index, arrival_ms, request.input, ids)
            number = router(arrival, [server.state(request) for server in servers])
            ledger.replica[request.index], server = number, servers[number]
            was_idle = server.idle
            server.receive(request, arrival_ms)
            if was_idle:
                heappush(due, (server.due_ms, number))
            continue
        number = heappop(due)[1]
        server = servers[number]
        if server.step:
            server.finish()
            yield True
        else:
            server.begin(arrival_ms if jumps else None)
        if not server.idle:
            heappush(due, (server.due_ms, number))
    if ledger.outstanding:
        raise InputError(
            f"the scheduler never finishes request {min(ledger.outstanding)}: it plans no more steps, "
            "and the traffic has ended"
        )


def _record_again(run: Callable[..., Ledger], replica: list[int], expected_ms: list[float] | None) -> Steps:
    """Repeats a run, with each request sent where it went before, and keeps every step."""
    recorder = Recorder()
    ledger = run(lambda request, _: replica[request.index], recorder, jumps=False)
    if expected_ms and not np.array_equal(ledger.completion_ms, expected_ms, equal_nan=True):
        raise InputError("a long run is repeated to find its steps, and this scheduler did not do the same again")
    return recorder.steps()


def _refuse_huge(work: Workload, policy: Continuous, replicas: int, jumps: bool) -> None:
    """Refuses a run that would take hours, or all the memory."""
    inputs, outputs = np.asarray(work.input_tokens, dtype=float), np.asarray(work.output_tokens, dtype=float)
    fits = inputs + outputs - 1 <= (policy.kv_blocks or np.inf) * policy.block_size
    lengths = (inputs + outputs)[fits]
    if lengths.max(initial=0) > MAX_TOKENS:
        raise InputError(f"a request may have at most {MAX_TOKENS:,} tokens, but one has {lengths.max():,.0f}")
    steps = inputs[fits].sum() / policy.token_budget + (0 if jumps else outputs[fits].sum())
    if steps > MAX_STEPS:
        raise InputError(
            f"this needs about {steps:,.0f} separate steps, and the limit is {MAX_STEPS:,}: simulate less of it"
        )
    blocks = lengths.sum() / policy.block_size if policy.prefix_caching else 0
    kept = min(blocks, replicas * (policy.kv_blocks or np.inf))
    if blocks > MAX_BLOCKS_FILLED or kept > MAX_BLOCKS_KEPT:
        raise InputError(
            f"prefix caching would fill up to {blocks:,.0f} blocks and keep {kept:,.0f}, and the limits are "
            f"{MAX_BLOCKS_FILLED:,} and {MAX_BLOCKS_KEPT:,}: set kv_blocks, use larger blocks, or simulate less"
        )
