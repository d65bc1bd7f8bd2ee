"""The sentences of a plan for vLLM. Nothing here decides anything."""

from dataclasses import replace

from batchlib.numeric import several
from batchlib.planning.fleet import NAMES
from batchlib.planning.result import VllmPlan
from batchlib.planning.wording import OVERLOADED, headroom, money, ms, probably
from batchlib.table import figure_of, in_full

ROUTING = {
    "round_robin": "Send requests to the replicas in turn.",
    "prefix": "Route by prefix: send each request to the least busy replica of those that have cached the most of its "
    "prompt, or of all if that is under a quarter. These flags do not do that; it takes a router in front.",
}


def assumptions(prefix_caching: bool) -> list[str]:
    prefixes = (
        "The caches start empty, and only the prefixes that the log names are shared."
        if prefix_caching
        else "The log does not say which prompts begin alike, so prefix caching is off. If yours do, turn it on."
    )
    return [
        "Each replica has its own GPU and cache. The cache's size moves a little with the flags: see vLLM's log again.",
        "The step cost holds at these batch sizes. It is a fitted line, and is surest near the load that it was fitted on.",
        prefixes,
        "Future traffic is like this log.",
    ]


def left_out(requests: int) -> list[str]:
    if not requests:
        return []
    verb = "was" if requests == 1 else "were"
    return [f"{several(requests, 'request')} with no input or no output {verb} left out."]


def too_long(needed: int, room: int) -> str:
    return f"The longest request needs {needed:,} tokens of cache, and a replica can use {room:,}."


def recommended(plan: VllmPlan, most_running: int) -> VllmPlan:
    assert plan.replicas and plan.max_num_seqs and plan.percentiles and plan.binding_limit and plan.mean_ms
    assert plan.preemptions is not None and plan.headroom is not None and plan.router
    assert plan.kv_blocks and plan.block_size
    verdict = (
        f"Use {several(plan.replicas, 'replica')}, with {several(plan.max_num_seqs, 'slot')} and a budget of "
        f"{plan.max_num_batched_tokens:,} tokens"
    )
    verdict += f" on each. {ROUTING[plan.router]}" if plan.replicas > 1 else "."
    expected = f"{several(plan.preemptions, 'preemption')}, and up to {several(most_running, 'request')} under way on a replica"
    if plan.hit_rate is not None:
        expected += f"; {plan.hit_rate:.0%} of prompt tokens from the prefix cache"
    details = [(f"p{plan.percentile:g} {NAMES[name]}", probably(each)) for name, each in plan.percentiles.items()]
    details += [
        ("means", ", ".join(f"{NAMES[name]} {ms(mean_ms)}" for name, mean_ms in plan.mean_ms.items())),
        ("load", f"{plan.load:.2f}, at {figure_of(plan.rate_per_s)} req/s"),
        ("headroom", headroom(plan.headroom)),
        ("tightest", f"the {NAMES[plan.binding_limit]} target, at this rate"),
        ("to expect", expected),
        (
            "length",
            f"vLLM will refuse a prompt whose longest allowed answer (max_tokens) could take it past {plan.max_model_len:,} "
            "tokens. You can raise that as far as the model allows, up to the cache's usable "
            f"{plan.kv_blocks * plan.block_size:,}",
        ),
    ]
    if plan.cost_per_million_requests is not None and plan.cost_per_million_output_tokens is not None:
        price = (
            f"{money(plan.cost_per_million_requests)} per million requests, or "
            f"{money(plan.cost_per_million_output_tokens)} per million output tokens, which also pays for the prompts"
        )
        details.append(("cost", price))
    return replace(plan, verdict=verdict, details=details)


def refused(plan: VllmPlan, replicas: int, slowest: str, alone_ms: float) -> VllmPlan:
    why = {
        "too_slow": f"One request alone is too slow: its {NAMES[slowest]} is {ms(alone_ms)}.",
        "overloaded": OVERLOADED,
        "bursts": "The mean rate fits, but bursts of requests get in each other's way.",
    }[str(plan.reason)]
    if plan.nearest_target_ms:
        targets = ", ".join(f"{NAMES[name]} {in_full(time_ms)} ms" for name, time_ms in plan.nearest_target_ms.items())
        why += f" The nearest targets that can be met: {targets}."
    what = f"No setting with up to {several(replicas, 'replica')} meets the targets at p{plan.percentile:g}."
    return replace(plan, verdict=f"{what} {why}")
