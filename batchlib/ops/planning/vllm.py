"""Planning for vLLM."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from batchlib import summary
from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number, several
from batchlib.helpers.table import figure_of, in_full
from batchlib.ops.fit.coverage import beyond
from batchlib.ops.planning import criteria
from batchlib.ops.planning.fleet import NAMES, Deployment, Fleet
from batchlib.ops.planning.fleet_search import SLOTS, FleetSearch
from batchlib.ops.planning.log import log_warnings, prepare
from batchlib.ops.planning.result import Reason, VllmPlan
from batchlib.ops.planning.vllm_wording import ROUTING, assumptions, left_out
from batchlib.ops.planning.wording import OVERLOADED, money, more_traffic, ms, probably
from batchlib.tokens import MAX_REPLICAS, Continuous, StepCost
from batchlib.workload import Workload, mean_rate_per_s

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
    targets = {
        name: number(f"the {NAMES[name]} target", limit, positive=True)
        for name, limit in zip(NAMES, (ttft_ms, tpot_ms, target_ms), strict=True)
        if limit is not None
    }
    if not targets:
        raise InputError("give a target for TTFT, TPOT or the whole latency")
    if not isinstance(cost, StepCost):
        raise InputError(f"cost must be a StepCost, such as fit_step_cost gives, not {cost!r:.80}")
    if replace(cost, overhead_ms=0) == StepCost(0, 0, 0, 0):
        raise InputError("by this step cost a step takes no time, so any setting would do: make one with batchlib fit")
    if not isinstance(work, Workload) or work.input_tokens is None or work.output_tokens is None:
        raise InputError("planning for vLLM needs a log with input and output token counts")
    read, work = prepare(work, rate_per_s, keep=(work.input_tokens > 0) & (work.output_tokens > 0))
    blocks, size = _cache(kv_blocks, kv_tokens, block_size)
    base = Continuous(max_seqs, kv_blocks=blocks, block_size=size, prefix_caching=any(work.prefix_ids or ()))
    max_replicas = min(count("max_replicas", max_replicas), MAX_REPLICAS)
    fleet = Fleet(work, cost, base, progress or (lambda: None))
    asked = VllmPlan(
        read=read,
        server="vllm",
        targets_ms=targets,
        percentile=percentile,
        requests=len(work),
        rate_per_s=mean_rate_per_s(work),
        price_per_hour=price_per_hour,
        assumptions=assumptions(base.prefix_caching),
    )
    prefill_ms = cost.fixed_ms + cost.prefill_token_ms * float(fleet.prompts.mean())
    asked.warnings.extend(log_warnings(work, read, percentile, prefill_ms) + left_out(read["requests"] - len(work)))
    longest, room = int((fleet.prompts + fleet.outputs).max()), blocks * size
    if longest > room:
        verdict = f"The longest request needs {longest:,} tokens of cache, and a replica can use {room:,}."
        return replace(asked, reason="too_long", verdict=verdict)

    search = FleetSearch(fleet, targets, percentile)
    deployment = search.best(max_replicas)
    if deployment:
        asked.warnings.extend(beyond(cost, search.confirmed[deployment].reach))
        if search.meets(deployment):
            return _recommend(asked, search, deployment, longest, room)
    return _refuse(asked, search, deployment, max_replicas)


def _cache(kv_blocks: int | None, kv_tokens: int | None, block_size: int) -> tuple[int, int]:
    """The usable blocks, and the tokens in each."""
    if (kv_blocks is None) == (kv_tokens is None):
        raise InputError("give a replica's KV cache once: as kv_tokens, which vLLM logs as it starts, or as kv_blocks")
    size = count("block_size", block_size)
    if kv_tokens is None:
        return count("kv_blocks", kv_blocks), size
    return count("kv_tokens", kv_tokens, least=2 * size) // size - 1, size  # The log counts a block that is kept back.


def _recommend(asked: VllmPlan, search: FleetSearch, deployment: Deployment, longest: int, room: int) -> VllmPlan:
    fleet, base, outcome = search.fleet, search.fleet.base, search.confirmed[deployment]
    seqs, budget, replicas = deployment
    max_model_len = min(math.ceil(longest / LENGTH_STEP) * LENGTH_STEP, room)
    ranges = {name: criteria.interval(times, search.percent) for name, times in outcome.metrics.items()}
    means = {name: float(times.mean()) for name, times in outcome.metrics.items()}
    router, load, headroom = fleet.routing(replicas).router, fleet.load(deployment), search.headroom(deployment)
    tightest = search.tightest(search.safe_targets(deployment))
    price, token_price = asked.cost_per_million(replicas), asked.cost_per_million(replicas, float(fleet.outputs.mean()))

    verdict = f"Use {several(replicas, 'replica')}, with {several(seqs, 'slot')} and a budget of {budget:,} tokens"
    verdict += f" on each. {ROUTING[router]}" if replicas > 1 else "."
    details = {f"p{search.percent:g} {NAMES[name]}": probably(interval) for name, interval in ranges.items()} | {
        "means": ", ".join(f"{NAMES[name]} {ms(mean_ms)}" for name, mean_ms in means.items()),
        "load": f"{load:.2f}, at {figure_of(asked.rate_per_s)} req/s",
        "headroom": more_traffic(headroom),
        "tightest": f"the {NAMES[tightest]} target, at this rate",
        "to expect": f"{several(outcome.preemptions, 'preemption')}, "
        f"and up to {several(outcome.reach.most_running, 'request')} under way on a replica",
        "length": "vLLM will refuse a prompt whose longest allowed answer (max_tokens) could take it past "
        f"{max_model_len:,} tokens. You can raise that as far as the model allows, up to the cache's usable {room:,}",
    }
    if base.prefix_caching:
        details["to expect"] += f"; {outcome.hit_rate:.0%} of prompt tokens from the prefix cache"
    if price is not None and token_price is not None:
        details["cost"] = (
            f"{money(price)} per million requests, or "
            f"{money(token_price)} per million output tokens, which also pays for the prompts"
        )
    # Every setting that the simulation depends on, since vLLM's defaults differ between GPUs and versions.
    caching = "--enable-prefix-caching" if base.prefix_caching else "--no-enable-prefix-caching"
    flags = (
        f"--max-num-seqs {seqs} --max-num-batched-tokens {budget} --enable-chunked-prefill "
        f"--max-model-len {max_model_len} --block-size {base.block_size} {caching}"
    )
    return replace(
        asked,
        feasible=True,
        verdict=verdict,
        max_num_seqs=seqs,
        max_num_batched_tokens=budget,
        max_model_len=max_model_len,
        kv_blocks=base.kv_blocks,
        block_size=base.block_size,
        prefix_caching=base.prefix_caching,
        replicas=replicas,
        router=router,
        config=flags,
        predicted_ms={name: interval["ms"] for name, interval in ranges.items()},
        mean_ms=means,
        percentiles=ranges,
        load=load,
        headroom=headroom,
        binding_limit=tightest,
        preemptions=outcome.preemptions,
        hit_rate=outcome.hit_rate if base.prefix_caching else None,
        cost_per_million_requests=price,
        cost_per_million_output_tokens=token_price,
        details=list(details.items()),
        curves=partial(search.curves, deployment),
    )


def _refuse(asked: VllmPlan, search: FleetSearch, nearest: Deployment | None, replicas: int) -> VllmPlan:
    alone_ms = {name: summary.percentile(row, search.percent) for name, row in search.fleet.alone_ms(replicas).items()}
    slowest = search.tightest(alone_ms)
    reason: Reason
    if alone_ms[slowest] > search.targets[slowest]:
        reason, why = "too_slow", f"One request alone is too slow: its {NAMES[slowest]} is {ms(alone_ms[slowest])}."
    elif nearest:
        reason, why = "bursts", "The mean rate fits, but bursts of requests get in each other's way."
    else:
        reason, why = "overloaded", OVERLOADED
    nearest_ms = None
    if nearest:
        nearest_ms = {name: criteria.round_up(time_ms) for name, time_ms in search.safe_targets(nearest).items()}
        targets = ", ".join(f"{NAMES[name]} {in_full(time_ms)} ms" for name, time_ms in nearest_ms.items())
        why += f" The nearest targets that can be met: {targets}."
    return replace(
        asked,
        verdict=f"No setting with up to {several(replicas, 'replica')} meets the targets at p{search.percent:g}. {why}",
        reason=reason,
        nearest_target_ms=nearest_ms,
        curves=partial(search.curves, nearest or search.fleet.with_most_slots(replicas)),
    )
