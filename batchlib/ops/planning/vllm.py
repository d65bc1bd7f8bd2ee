"""Planning for vLLM."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from batchlib import summary
from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number, several
from batchlib.helpers.table import figure_of, in_full
from batchlib.ops.planning import criteria
from batchlib.ops.planning.fleet import NAMES, Deployment, Fleet
from batchlib.ops.planning.fleet_search import SLOTS, FleetSearch
from batchlib.ops.planning.log import log_warnings, prepare
from batchlib.ops.planning.result import Reason, VllmPlan
from batchlib.ops.planning.wording import OVERLOADED, SAME_TRAFFIC, money, more_traffic, ms, with_headroom
from batchlib.tokens import MAX_REPLICAS, AnyStepCost, Continuous, StepCost
from batchlib.workload import Workload, mean_rate_per_s

BUDGETS = (8192, 4096, 2048, 1024, 512, 256, 128, 64, 32, 16)
SAFE_BUDGET = 4096  # With a budget below one image's tokens, some multimodal models do not start.
LONGER = 1.25  # A request may be so much longer than the longest that was measured.
ROUTING = {
    "round_robin": "Send requests to the replicas in turn.",
    "prefix": "Route by prefix: send each request to the least busy replica of those that have cached the most of its "
    "prompt, or of all if that is under a quarter. These flags do not do that; it takes a router in front.",
}
ASSUMPTIONS = (
    "Each replica has its own GPU and cache, and keeps the server's other flags.",
    "The caches start empty, and only the prefixes that the log names are shared.",
    SAME_TRAFFIC,
)


def plan_vllm(
    work: Workload,
    cost: AnyStepCost,
    kv_blocks: int | None = None,
    *,
    kv_tokens: int | None = None,
    ttft_ms: float | None = None,
    tpot_ms: float | None = None,
    target_ms: float | None = None,
    percentile: float = 99,
    max_replicas: int = 8,
    max_seqs: int = SLOTS[0],
    min_token_budget: int | None = None,
    block_size: int = 64,
    headroom: float = criteria.HEADROOM,
    rate_per_s: float | None = None,
    price_per_hour: float | None = None,
    progress: Callable[[], object] = lambda: None,
) -> VllmPlan:
    """The fewest replicas that meet every given target, with the slots and token budget that leave the most to spare.

    Give a replica's cache as `kv_tokens`, which vLLM logs as it starts, or as usable `kv_blocks`. A block holds
    `block_size` tokens. `target_ms` is for the whole latency, and `max_seqs` is the most slots to ask for.
    The rest is as in `plan`.

    With a fitted cost, the plan stays within what was measured, and keeps the token budget that the server had.
    Otherwise the budget is at least 4,096. For a model that takes only text, `min_token_budget` allows less.
    """
    targets = {
        name: number(f"the {NAMES[name]} target", limit, positive=True)
        for name, limit in zip(NAMES, (ttft_ms, tpot_ms, target_ms), strict=True)
        if limit is not None
    }
    if not targets:
        raise InputError("give a target for TTFT, TPOT or the whole latency")
    if not isinstance(cost, AnyStepCost):
        raise InputError(f"cost must be the cost of a step, such as batchlib fit gives, not {cost!r:.80}")
    if not cost._total_ms(cost._ticks(1, 1), 1, 1, 1, 1):
        raise InputError("by this step cost a step takes no time, so any setting would do: make one with batchlib fit")
    if not isinstance(work, Workload) or work.input_tokens is None or work.output_tokens is None:
        raise InputError("planning for vLLM needs a log with input and output token counts")
    read, work = prepare(work, rate_per_s, keep=(work.input_tokens > 0) & (work.output_tokens > 0))
    blocks, size = _cache(kv_blocks, kv_tokens, block_size)
    budgets, max_seqs = _budgets(cost, min_token_budget), count("max_seqs", max_seqs)
    slots = min(max_seqs, cost.measured.most_running) if cost.measured else max_seqs
    base = Continuous(slots, budgets[0], blocks, size, prefix_caching=any(work.prefix_ids or ()))
    max_replicas = min(count("max_replicas", max_replicas), MAX_REPLICAS)
    fleet = Fleet(work, cost, base, progress)
    asked = VllmPlan(
        read=read,
        server="vllm",
        targets=targets,
        targets_ms=targets,
        percentile=percentile,
        requests=len(work),
        rate_per_s=mean_rate_per_s(work),
        price_per_hour=price_per_hour,
        assumptions=[*ASSUMPTIONS],
    )
    longest, room = int((fleet.prompts + fleet.outputs).max()), blocks * size
    if longest > room:
        verdict = f"The longest request needs {longest:,} tokens of cache, and a replica can use {room:,}."
        return replace(asked, reason="too_long", verdict=verdict)
    seen = cost.measured
    if seen and (fleet.prompts.max() > LONGER * seen.longest_prompt or longest > LONGER * seen.longest_request):
        verdict = (
            f"The log has prompts of up to {fleet.prompts.max():,} tokens, and {longest:,} with the answer, but the cost "
            f"was measured only up to {seen.longest_prompt:,} and {seen.longest_request:,}. Replay enough of the log to "
            "include them, or run the probe (batchlib replay with no log), and fit again."
        )
        return replace(asked, reason="unmeasured", verdict=verdict)
    asked.warnings.extend(log_warnings(work, read, percentile, float(fleet.alone_ms(1)["ttft"].mean())))
    if len(work) < read["requests"]:
        asked.warnings.append(
            f"Left out {several(read['requests'] - len(work), 'request')} with no input or no output."
        )

    search = FleetSearch(fleet, targets, percentile, criteria.peak_speed(headroom), budgets)
    deployment = search.best(max_replicas)
    if deployment and search.meets(deployment):
        return _recommend(asked, search, deployment, _what_to_measure(search, deployment.replicas - 1, max_seqs))
    return _refuse(asked, search, deployment, max_replicas, _what_to_measure(search, max_replicas, max_seqs))


def _what_to_measure(search: FleetSearch, too_few: int, max_seqs: int) -> str:
    """If a limit of the measurements may be why so few replicas fail, how to lift it."""
    if not too_few:
        return ""
    slots, tried = search.fleet.base.max_seqs, search.fleet.with_most_slots(too_few, search.budgets[-1])
    if search.estimate(tried).most_running == slots < max_seqs:
        return (
            f"The cost was measured with up to {several(slots, 'request')} at once, and more slots might do better. To "
            "measure them, give the server more, and run the probe (batchlib replay with no log) or a higher --rate."
        )
    if tried.budget > BUDGETS[-1] and search.tightest(search.safe_targets(tried)) == "tpot":
        return (
            "A smaller token budget might do better. If the model takes only text, fit the probe (batchlib replay with "
            "no log), and allow one with --min-token-budget."
        )
    return ""


def _budgets(cost: AnyStepCost, least: int | None) -> list[int]:
    """The token budgets that may be planned, largest first. The server is known to start with the one that it had."""
    had = cost.measured and cost.measured.token_budget
    most = had or BUDGETS[0]
    if not isinstance(cost, StepCost):
        most = min(most, max(cost.time_ms))
    if least is None:
        least = had or SAFE_BUDGET
    elif count("min_token_budget", least) > most:
        raise InputError(f"this cost covers token budgets of up to {most:,}, so the least cannot be {least:,}")
    elif had and isinstance(cost, StepCost) and least < had:
        raise InputError(f"this cost is a line that was fitted at a token budget of {had:,}; for less, fit a probe")
    return [most, *(budget for budget in BUDGETS if least <= budget < most)]


def _cache(kv_blocks: int | None, kv_tokens: int | None, block_size: int) -> tuple[int, int]:
    """The usable blocks, and the tokens in each."""
    if (kv_blocks is None) == (kv_tokens is None):
        raise InputError("give a replica's KV cache once: as kv_tokens, which vLLM logs as it starts, or as kv_blocks")
    size = count("block_size", block_size)
    if kv_tokens is None:
        return count("kv_blocks", kv_blocks), size
    return count("kv_tokens", kv_tokens, least=2 * size) // size - 1, size  # The log counts a block that is kept back.


def _recommend(asked: VllmPlan, search: FleetSearch, deployment: Deployment, advice: str) -> VllmPlan:
    fleet, base, outcome = search.fleet, search.fleet.base, search.as_logged(deployment)
    seqs, budget, replicas = deployment
    peak = search.confirmed[deployment].metrics
    percentiles = {name: criteria.at_both_rates(outcome.metrics[name], peak[name], search.percent) for name in NAMES}
    means = {name: float(times.mean()) for name, times in outcome.metrics.items()}
    router, load, headroom = fleet.routing(replicas).router, fleet.load(deployment), search.headroom(deployment)
    tightest = search.tightest(search.safe_targets(deployment))
    price, token_price = asked.cost_per_million(replicas), asked.cost_per_million(replicas, float(fleet.outputs.mean()))

    verdict = f"Use {several(replicas, 'replica')}, with {several(seqs, 'slot')} and a budget of {budget:,} tokens"
    verdict += f" on each. {ROUTING[router]}" if replicas > 1 else "."
    details = {
        f"p{search.percent:g} {NAMES[name]}": with_headroom(percentiles[name], search.peak) for name in NAMES
    } | {
        "means": ", ".join(f"{NAMES[name]} {ms(mean_ms)}" for name, mean_ms in means.items()),
        "load": f"{load:.2f}, at {figure_of(asked.rate_per_s)} req/s",
        "headroom": more_traffic(headroom),
        "tightest": f"the {NAMES[tightest]} target, at this rate",
        "to expect": f"{several(outcome.preemptions, 'preemption')}, "
        f"and up to {several(outcome.most_running, 'request')} under way on a replica",
    }
    if advice:
        details["to measure"] = advice
    if base.prefix_caching:
        details["to expect"] += f"; {outcome.hit_rate:.0%} of prompt tokens from the prefix cache"
    if price is not None and token_price is not None:
        details["cost"] = (
            f"{money(price)} per million requests, or "
            f"{money(token_price)} per million output tokens, which also pays for the prompts, in the currency of the price"
        )
    # The longest context and the block size stay the server's own: a change could cut answers short, or stop it starting.
    flags = f"--max-num-seqs {seqs} --max-num-batched-tokens {budget} --enable-chunked-prefill"
    if base.prefix_caching:
        flags += " --enable-prefix-caching"
    return replace(
        asked,
        feasible=True,
        verdict=verdict,
        max_num_seqs=seqs,
        max_num_batched_tokens=budget,
        kv_blocks=base.kv_blocks,
        block_size=base.block_size,
        prefix_caching=True,  # It is vLLM's default, and no plan turns it off.
        replicas=replicas,
        router=router,
        config=flags,
        predicted_ms={name: times["ms"] for name, times in percentiles.items()},
        mean_ms=means,
        percentiles=percentiles,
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


def _refuse(asked: VllmPlan, search: FleetSearch, nearest: Deployment | None, replicas: int, advice: str) -> VllmPlan:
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
    if advice and reason != "too_slow":
        why += f" {advice}"
    return replace(
        asked,
        verdict=f"No setting with up to {several(replicas, 'replica')} meets the targets at p{search.percent:g}. {why}",
        reason=reason,
        nearest_target_ms=nearest_ms,
        curves=partial(search.curves, nearest or search.fleet.with_most_slots(replicas)),
    )
