"""Serving a workload under any batching policy, and whether a server can keep up with it."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from batchlib.cost import Cost, takes_length
from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, Ints, column, count, first, number
from batchlib.helpers.table import Table, Tabular
from batchlib.oneshot.events import run_events
from batchlib.oneshot.function import FunctionBatcher
from batchlib.oneshot.job import Job, Policy, Schedule
from batchlib.policy import PolicyFunction
from batchlib.summary import ratio
from batchlib.timeline import Timeline, timeline_of_batches
from batchlib.workload import Workload, mean_rate_per_s


def simulate(
    work: Workload,
    policy: Policy | PolicyFunction,
    cost: Cost,
    instances: int = 1,
    *,
    queue_limit: int | None = None,
    queue_timeout_ms: float | None = None,
    cancel_after_ms: ArrayLike | None = None,
    cold_start_ms: float = 0,
    clients: int | None = None,
) -> Timeline:
    """Serves `work` on identical instances that share one queue, and returns what happened.

    `policy` is a built-in one, or a function of `(now_ms, waiting)` that returns some of `waiting` or `WaitUntil`.
    `cost` is asked once for each shape of batch, and its answer is reused. The instance that has been free the longest
    takes the next batch.

    - `queue_limit`: a request that finds this many waiting is "rejected".
    - `queue_timeout_ms`: one that has waited this long without a dispatch is "timed_out".
    - `cancel_after_ms`: callers give up after this long, and are "cancelled"; a running batch runs on.
      Give one time, or one for each request with infinity for never.
    - `cold_start_ms`: each instance's first batch takes this much longer.
    - `clients`: a closed loop. The workload's times are only a plan: at most this many requests are outstanding,
      and the timeline's arrivals are when they were really sent.
    """
    return _serve(
        work,
        policy,
        cost,
        instances,
        queue_limit=math.inf if queue_limit is None else count("queue_limit", queue_limit),
        queue_timeout_ms=math.inf if queue_timeout_ms is None else number("queue_timeout_ms", queue_timeout_ms),
        cancel_after_ms=cancel_after_ms,
        cold_start_ms=number("cold_start_ms", cold_start_ms),
        clients=None if clients is None else count("clients", clients),
    )


@dataclass(frozen=True, repr=False)
class Capacity(Tabular):
    """`load` is the arrival rate over the capacity. At 1 or more the server is `overloaded`."""

    rate_per_s: float
    capacity_per_s: float
    load: float
    overloaded: bool

    def _table(self) -> Table:
        rows = [
            ("arrival rate (req/s)", self.rate_per_s),
            ("capacity (req/s)", self.capacity_per_s),
            ("load", self.load),
        ]
        note = "Overloaded: the queue grows for as long as this traffic lasts." if self.overloaded else ""
        return Table((), rows, note)


def capacity(work: Workload, policy: Policy | PolicyFunction, cost: Cost, instances: int = 1) -> Capacity:
    """Compares the mean arrival rate with how fast this server works off a backlog of the same requests.

    That allows for the requests' sizes and the policy's own rule. It is a verdict on the mean: a burst can still
    swamp a server that is not overloaded.
    """
    run = _serve(work, policy, cost, instances, backlog=True)
    rate_per_s = mean_rate_per_s(work)
    if not run.served.any():
        raise InputError("this policy serves none of these requests, so it has no capacity for them")
    load = rate_per_s * run.busy_ms / (1000 * len(work) * instances)
    return Capacity(rate_per_s, ratio(rate_per_s, load), load, load >= 1 - 1e-9)


def _serve(
    work: Workload, policy: Policy | PolicyFunction, cost: Cost, instances: int, *, backlog: bool = False, **limits: Any
) -> Timeline:
    """With `backlog`, no instance starts until every request has arrived."""
    if not isinstance(work, Workload):
        raise InputError(f"work must be a Workload(arrival_ms=[...]), not a {type(work).__name__}")
    if not callable(cost):
        raise InputError(f"cost must be a LinearCost, a TableCost or a function of the size, not {cost!r}")
    instances = count("instances", instances)

    # `order` sorts the requests by arrival, and `place` undoes that. Slices copy nothing.
    order: Ints | slice = slice(None)
    place = order
    if (work.arrival_ms[1:] < work.arrival_ms[:-1]).any():
        order = work.arrival_ms.argsort(kind="stable")
        place = order.argsort(kind="stable")
    arrival_ms, zero_ms = work.arrival_ms[order], 0.0
    if len(work) and arrival_ms[-1] <= 2 * arrival_ms[0]:
        # Sums of Unix timestamps round coarsely. Moving such a clock's zero is exact.
        arrival_ms, zero_ms = arrival_ms - arrival_ms[0], float(arrival_ms[0])
    if limits.get("cancel_after_ms") is not None:
        limits["cancel_after_ms"] = _patience(limits["cancel_after_ms"], len(work))[order]
    job = Job(
        order=order,
        zero_ms=zero_ms,
        slack_ms=2 * math.ulp(zero_ms),
        arrival_ms=arrival_ms,
        samples=work.samples[order],
        tokens=None if work.input_tokens is None else work.input_tokens[order],
        batch_ms=cache(lambda *shape: number(f"the cost of a batch of {shape[0]}", cost(*shape))),
        padded=takes_length(cost, work.input_tokens is not None),
        instances=min(instances, len(work)),
        opens_ms=arrival_ms.max(initial=0) if backlog else 0,
        **limits,
    )
    plan = _schedule(job, policy)

    if plan.sent_ms is not None:
        work = Workload(plan.sent_ms[place] + zero_ms, work.samples)
    status = None if plan.status is None else plan.status[place]
    ran = plan.batches
    batches = replace(ran, dispatch_ms=ran.dispatch_ms + zero_ms, completion_ms=ran.completion_ms + zero_ms)
    return timeline_of_batches(work, plan.batch[place], batches, status, instances)


def _schedule(job: Job, policy: Policy | PolicyFunction) -> Schedule:
    if isinstance(policy, Policy):
        return policy._shortcut(job) or run_events(job, policy._batcher(job), policy._accepts(job).tolist())
    batcher = FunctionBatcher(job, policy)
    plan = run_events(job, batcher, [True] * len(job.arrival_ms))
    if batcher.asker.queue:
        batcher.asker.refuse_to_wait("it waits for another arrival, and the traffic has ended")
    return plan


def _patience(cancel_after_ms: Any, requests: int) -> Floats:
    if not np.iterable(cancel_after_ms):
        return np.full(requests, number("cancel_after_ms", cancel_after_ms))
    patience = column("cancel_after_ms", cancel_after_ms, requests)
    i = first(~(patience >= 0))
    if i is not None:
        raise InputError(f"request {i}: cancel_after_ms must be at least 0, or infinity for never, not {patience[i]}")
    return patience
