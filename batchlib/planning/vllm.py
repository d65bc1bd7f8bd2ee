"""Planning for vLLM."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from batchlib import summary
from batchlib.errors import InputError
from batchlib.numeric import count, number
from batchlib.planning import config, evidence, reading, vllm_wording, wording
from batchlib.planning.fleet import NAMES, Deployment, Fleet
from batchlib.planning.fleet_search import SLOTS, FleetSearch
from batchlib.planning.result import Reason, VllmPlan, cost_per_million
from batchlib.tokens import MAX_REPLICAS, Continuous, StepCost
from batchlib.workload import Workload, mean_rate_per_s, select

LENGTH_STEP = 256  # Models' own limits are nearly always multiples of this, so rounding up to it stays within them.


def plan_vllm(
    work: Workload,
    cost: StepCost,
    kv_blocks: int | None = None,
    *,
    kv_tokens: int | None = None,
    ttft_ms: float | None = None,
    tpot_ms: float | None = None,
    target_ms: float | None = None,
    percentile: float = 99,
    max_replicas: int = 8,
    max_seqs: int = SLOTS[0],
    block_size: int = 64,
    rate_per_s: float | None = None,
    price_per_hour: float | None = None,
    progress: Callable[[], object] | None = None,
) -> VllmPlan:
    """The fewest replicas that meet every given target, with the slots and token budget that leave the most to spare.

    Give a replica's cache as `kv_tokens`, which vLLM logs as it starts, or as usable `kv_blocks`. A block holds
    `block_size` tokens. `target_ms` is for the whole latency, and `max_seqs` is the most slots to ask for.
    The rest is as in `plan`.
    """
    targets = _targets({"ttft": ttft_ms, "tpot": tpot_ms, "latency": target_ms})
    _check_cost(cost)
    if not isinstance(work, Workload) or work.input_tokens is None or work.output_tokens is None:
        raise InputError("planning for vLLM needs a log with input and output token counts")
    read = reading.reading_of(work, rate_per_s)
    real = (work.input_tokens > 0) & (work.output_tokens > 0)
    work = reading.in_order(select(work, real, work.arrival_ms[real]), rate_per_s)
    blocks, size = _cache(kv_blocks, kv_tokens, block_size)
    base = Continuous(max_seqs, kv_blocks=blocks, block_size=size, prefix_caching=any(work.prefix_ids or ()))
    max_replicas = min(count("max_replicas", max_replicas), MAX_REPLICAS)
    fleet = Fleet(work, cost, base, progress or (lambda: None))
    asked = VllmPlan(
        read=read,
        feasible=False,
        server="vllm",
        targets_ms=targets,
        percentile=evidence.checked_percent(percentile),
        requests=len(work),
        rate_per_s=mean_rate_per_s(work),
        price_per_hour=None if price_per_hour is None else number("price_per_hour", price_per_hour),
        warnings=wording.too_few(len(work), percentile)
        + wording.rounded_times(work, read, cost.fixed_ms + cost.prefill_token_ms * float(fleet.prompts.mean()))
        + vllm_wording.left_out(int((~real).sum())),
        assumptions=vllm_wording.assumptions(base.prefix_caching),
    )
    longest = int((fleet.prompts + fleet.outputs).max())
    if longest > blocks * size:
        return replace(asked, reason="too_long", verdict=vllm_wording.too_long(longest, blocks * size))

    search = FleetSearch(fleet, targets, percentile)
    deployment = search.best(max_replicas)
    if deployment is None or search.strain(deployment) > 1:
        return _refuse(asked, search, deployment, max_replicas)
    return _recommend(asked, search, deployment, min(math.ceil(longest / LENGTH_STEP) * LENGTH_STEP, blocks * size))


def _targets(given: dict[str, float | None]) -> dict[str, float]:
    limits = {name: limit for name, limit in given.items() if limit is not None}
    if not limits:
        raise InputError("give a target for TTFT, TPOT or the whole latency")
    return {name: number(f"the {NAMES[name]} target", limit, positive=True) for name, limit in limits.items()}


def _check_cost(cost: StepCost) -> None:
    if not isinstance(cost, StepCost):
        raise InputError(f"cost must be a StepCost, such as fit_step_cost gives, not {cost!r:.80}")
    if replace(cost, overhead_ms=0) == StepCost(0, 0, 0, 0):
        raise InputError("by this step cost a step takes no time, so any setting would do: make one with batchlib fit")


def _cache(kv_blocks: int | None, kv_tokens: int | None, block_size: int) -> tuple[int, int]:
    """The usable blocks, and the tokens in each."""
    if (kv_blocks is None) == (kv_tokens is None):
        raise InputError("give a replica's KV cache once: as kv_tokens, which vLLM logs as it starts, or as kv_blocks")
    size = count("block_size", block_size)
    if kv_tokens is None:
        return count("kv_blocks", kv_blocks), size
    return count("kv_tokens", kv_tokens, least=2 * size) // size - 1, size  # The log counts a block that is kept back.


def _recommend(asked: VllmPlan, search: FleetSearch, deployment: Deployment, max_model_len: int) -> VllmPlan:
    fleet, outcome = search.fleet, search.confirmed[deployment]
    ranges = {name: evidence.interval(values, search.percent) for name, values in outcome.metrics.items()}
    price = partial(cost_per_million, asked.price_per_hour, deployment.replicas)
    policy = replace(fleet.base, max_seqs=deployment.seqs, token_budget=deployment.budget)
    found = replace(
        asked,
        feasible=True,
        max_num_seqs=deployment.seqs,
        max_num_batched_tokens=deployment.budget,
        max_model_len=max_model_len,
        kv_blocks=policy.kv_blocks,
        block_size=policy.block_size,
        prefix_caching=policy.prefix_caching,
        replicas=deployment.replicas,
        router=fleet.routing(deployment.replicas).router,
        config=config.vllm(policy, max_model_len),
        predicted_ms={name: each["ms"] for name, each in ranges.items()},
        mean_ms={name: float(values.mean()) for name, values in outcome.metrics.items()},
        percentiles=ranges,
        load=fleet.load(deployment),
        headroom=search.headroom(deployment),
        binding_limit=search.tightest(search.promises(deployment)),
        preemptions=outcome.preemptions,
        hit_rate=outcome.hit_rate if policy.prefix_caching else None,
        cost_per_million_requests=price(asked.rate_per_s),
        cost_per_million_output_tokens=price(asked.rate_per_s * float(np.mean(fleet.outputs))),
        warnings=asked.warnings + outcome.warnings,
        curves=partial(search.curves, deployment),
    )
    return vllm_wording.recommended(found, outcome.most_running)


def _refuse(asked: VllmPlan, search: FleetSearch, nearest: Deployment | None, replicas: int) -> VllmPlan:
    alone_ms = {name: summary.percentile(row, search.percent) for name, row in search.fleet.alone_ms(replicas).items()}
    slowest = search.tightest(alone_ms)
    reason: Reason = "bursts" if nearest else "overloaded"
    if alone_ms[slowest] > search.targets[slowest]:
        reason = "too_slow"
    found = replace(asked, reason=reason, curves=partial(search.curves, nearest or search.fleet.roomiest(replicas)))
    if nearest:
        nearest_ms = {name: evidence.round_up(time_ms) for name, time_ms in search.promises(nearest).items()}
        found = replace(
            found, nearest_target_ms=nearest_ms, warnings=asked.warnings + search.confirmed[nearest].warnings
        )
    return vllm_wording.refused(found, replicas, slowest, alone_ms[slowest])
