"""One simulator for every batching policy."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from batchlib._numbers import count, number
from batchlib.cost import Cost
from batchlib.errors import InputError
from batchlib.oneshot._job import Job
from batchlib.oneshot.size_or_timeout import SizeOrTimeout
from batchlib.timeline import Timeline
from batchlib.workload import Workload


def simulate(work: Workload, policy: SizeOrTimeout, cost: Cost, instances: int = 1) -> Timeline:
    """Serves `work` on identical instances that share one queue, and returns what happened.

    `cost` gives a batch's milliseconds from its number of samples, and is asked once for each size.
    The instance that has been free the longest takes the next batch.
    """
    if not isinstance(work, Workload):
        raise InputError(f"work must be a Workload(arrival_ms=[...]), not a {type(work).__name__}")
    if not isinstance(policy, SizeOrTimeout):
        raise InputError(f"policy must be a batching policy such as SizeOrTimeout(4, 6), not {policy!r}")
    if not callable(cost):
        raise InputError(f"cost must be a LinearCost, a TableCost or a function of the size, not {cost!r}")
    instances = count("instances", instances)

    fits = work.samples <= policy.max_batch
    order = np.argsort(work.arrival_ms, kind="stable")
    order = order[fits[order]]
    arrival_ms = work.arrival_ms[order]
    # Sums of Unix timestamps round coarsely. Moving such a clock's zero is exact, and stops errors piling up.
    zero_ms = float(arrival_ms[0]) if len(order) and arrival_ms[-1] <= 2 * arrival_ms[0] else 0.0
    plan = policy._schedule(
        Job(
            arrival_ms=arrival_ms - zero_ms,
            samples=work.samples[order],
            batch_ms=cache(lambda samples: number(f"the cost of a batch of {samples}", cost(samples))),
            instances=min(instances, len(order)),
            slack_ms=2 * math.ulp(zero_ms),
        )
    )

    batch = np.full(len(work), -1)
    batch[order] = plan.batch
    ran = plan.batches
    batches = replace(ran, dispatch_ms=ran.dispatch_ms + zero_ms, completion_ms=ran.completion_ms + zero_ms)
    return Timeline._of_batches(
        work, batch, batches, None if fits.all() else np.where(fits, "ok", "rejected"), instances
    )
