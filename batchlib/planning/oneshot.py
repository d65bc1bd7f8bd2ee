"""Planning for Triton and Ray Serve."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from batchlib import summary
from batchlib.cost import Cost
from batchlib.counters import triton_counters
from batchlib.errors import InputError
from batchlib.numeric import count, number
from batchlib.oneshot import Policy, RayBatcher, TritonBatcher
from batchlib.planning import config, evidence, preference, prospects, reading, wording
from batchlib.planning.result import BatchPlan, Reason, cost_per_million
from batchlib.planning.search import Search, Setting
from batchlib.workload import Workload, mean_rate_per_s

MAX_INSTANCES = 256


def plan(
    work: Workload,
    cost: Cost,
    target_ms: float,
    percentile: float = 99,
    server: str = "triton",
    max_instances: int = 8,
    *,
    prefer: str = "latency",
    device: str = "gpu",
    rate_per_s: float | None = None,
    price_per_hour: float | None = None,
    ray_version: str = "2.61",
    progress: Callable[[], object] | None = None,
) -> BatchPlan:
    """The fewest instances that keep this percentile of latency within `target_ms`, and a setting for them.

    The first two thirds of the log choose, with a margin, and the last third confirms.

    - `prefer`: among the settings that pass, "latency" takes the quickest and "busy" the least busy time.
    - `device`: "gpu" gives each of Triton's instances a GPU of its own, and "cpu" puts them on the CPU.
    - `rate_per_s`: plan for the same traffic, sped up or slowed down to this rate.
    - `price_per_hour`: of one instance, in any currency.
    - `progress`: called once for each simulation.
    """
    rules: dict[str, Callable[[int, float], Policy]] = {
        "triton": TritonBatcher,
        "ray": partial(RayBatcher, version=ray_version),
    }
    if server not in rules:
        raise InputError(f'server must be "triton" or "ray", not {server!r}; plan_vllm plans for vLLM')
    if prefer not in ("latency", "busy"):
        raise InputError(f'prefer must be "latency" or "busy", not {prefer!r}')
    if device not in ("gpu", "cpu"):
        raise InputError(f'device must be "gpu" or "cpu", not {device!r}')
    if not callable(cost):
        raise InputError(f"cost must be a cost, such as read_cost gives, not {cost!r}")
    if count("max_instances", max_instances) > MAX_INSTANCES:
        raise InputError(f"max_instances must be at most {MAX_INSTANCES}, not {max_instances}")
    read, work = reading.reading_of(work, rate_per_s), reading.in_order(work, rate_per_s)
    percentile, target_ms = evidence.checked_percent(percentile), number("target_ms", target_ms, positive=True)
    search_on = partial(Search, cost=cost, rule=rules[server], percent=percentile, tick=progress or (lambda: None))
    as_logged = search_on(work)
    asked = BatchPlan(
        read=read,
        feasible=False,
        server=server,
        target_ms=target_ms,
        percentile=percentile,
        prefer=prefer,
        requests=len(work),
        rate_per_s=mean_rate_per_s(work),
        price_per_hour=None if price_per_hour is None else number("price_per_hour", price_per_hour),
        warnings=wording.doubts(work, read, percentile, float(as_logged.alone_ms.min()), target_ms),
        assumptions=wording.assumptions(server),
    )
    answer = partial(_answer, as_logged=as_logged, max_instances=int(max_instances), device=device)
    if server != "triton" or work.input_tokens is None or not np.ptp(work.input_tokens):
        return answer(asked, as_logged)

    # Triton batches only inputs of one shape. So either clients pad them all alike, or each request runs alone.
    longest = int(work.input_tokens.max())
    padded = Workload(work.arrival_ms, work.samples, np.full(len(work), longest))
    plans = [answer(replace(asked, pad_to_tokens=longest), search_on(padded))]
    if work.samples.max() == 1:  # Otherwise no cap keeps requests apart.
        alone = replace(asked, assumptions=[wording.UNPADDED, *asked.assumptions])
        plans.insert(0, answer(alone, search_on(work, caps=[1])))
    return min(plans, key=_merit)


def _merit(plan: BatchPlan) -> tuple[float, ...]:
    """Lower is better. Padding has to gain something, since it is work for the clients."""
    if not plan.feasible:
        return math.inf, plan.nearest_target_ms or math.inf, plan.load or 0
    assert plan.instances and plan.predicted_ms is not None and plan.busy_ms is not None
    time_ms = plan.predicted_ms if plan.prefer == "latency" else plan.busy_ms
    return plan.instances, time_ms * (evidence.AS_GOOD if plan.pad_to_tokens else 1)


def _answer(asked: BatchPlan, search: Search, as_logged: Search, max_instances: int, device: str) -> BatchPlan:
    possible = summary.percentile(search.alone_ms, search.percent) <= asked.target_ms
    least_busy = search.best(asked.target_ms, max_instances) if possible else None
    if not least_busy:
        nearest = search.nearest(max_instances)
        if not (nearest and search.meets(nearest, asked.target_ms)):
            return _refuse(asked, search, nearest, max_instances)
        least_busy = nearest  # The screening passed over it.
    setting, other = preference.quickest(search, asked.target_ms, least_busy), least_busy
    if asked.prefer == "busy":
        setting, other = other, setting
    run, percent = search.run(setting), search.percent
    found = replace(
        asked,
        feasible=True,
        max_batch=setting.max_batch,
        max_wait_ms=setting.max_wait_ms,
        instances=setting.instances,
        config=config.triton(setting, device) if asked.server == "triton" else config.ray(setting, run),
        predicted_ms=summary.percentile(run.latency_ms, percent),
        mean_ms=float(run.latency_ms.mean()),
        percentiles={f"p{each:g}": evidence.interval(run.latency_ms, each) for each in sorted({50, 95, 99, percent})},
        confirmed_ms=summary.percentile(run.latency_ms[evidence.cut(len(run)) :], percent),
        load=search.load(setting),
        headroom=prospects.headroom(search, setting, asked.target_ms),
        binding_limit=prospects.binding_limit(run),
        alternative=preference.described(search, other),
        baselines=prospects.baselines(search, as_logged, setting),
        busy_ms=run.busy_ms,
        counters=triton_counters(run),
        cost_per_million_requests=cost_per_million(asked.price_per_hour, setting.instances, asked.rate_per_s),
        curves=partial(prospects.curves, search, as_logged, setting, {wording.OTHER[asked.prefer]: other}),
    )
    return wording.recommended(found, run, device)


def _refuse(asked: BatchPlan, search: Search, nearest: Setting | None, instances: int) -> BatchPlan:
    alone_ms = summary.percentile(search.alone_ms, search.percent)
    load = search.least_load(search.caps[-1], instances)
    found = replace(
        asked,
        reason=_reason(alone_ms, asked.target_ms, keeps_up=nearest is not None),
        nearest_target_ms=search.nearest_target_ms(nearest) if nearest else None,
        load=load,
        curves=partial(prospects.curves, search, search, nearest or Setting(search.caps[-1], 0.0, instances), {}),
    )
    needed = max(int(load * instances / evidence.MAX_LOAD), instances) + 1
    return wording.refused(found, alone_ms, instances, needed)


def _reason(alone_ms: float, target_ms: float, keeps_up: bool) -> Reason:
    if alone_ms > target_ms:
        return "too_slow"
    if not keeps_up:
        return "overloaded"
    return "margin" if evidence.MARGIN * alone_ms > target_ms else "bursts"
