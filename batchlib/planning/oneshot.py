"""Planning for Triton and Ray Serve."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from batchlib import summary, traffic
from batchlib._numbers import count, number
from batchlib.cost import Cost
from batchlib.counters import triton_counters
from batchlib.errors import InputError
from batchlib.oneshot._job import Policy
from batchlib.oneshot.ray import RayBatcher
from batchlib.oneshot.simulate import simulate
from batchlib.oneshot.size_or_timeout import SizeOrTimeout
from batchlib.oneshot.triton import TritonBatcher
from batchlib.planning import config, evidence
from batchlib.planning.report import Curves, Plan, ms, several
from batchlib.planning.search import Search, Setting
from batchlib.timeline import Timeline
from batchlib.workload import Workload

MAX_INSTANCES = 256
ON_RAY = "On Ray, instances are concurrent batches in one replica. The handler must be async, and not block the loop."
ASSUMPTIONS = [
    "Instances share one queue and do not slow each other. Two on one GPU usually do: measure the cost that way.",
    "The cost covers everything from dispatch to completion. The network and the server's own overhead are extra.",
    "Future traffic is like this log.",
]


def plan(
    work: Workload,
    cost: Cost,
    target_ms: float,
    percentile: float = 99,
    server: str = "triton",
    max_instances: int = 8,
    *,
    ray_version: str = "2.61",
    progress: Callable[[], object] | None = None,
) -> Plan:
    """The fewest instances, and then the least busy time, that keep this percentile of latency within `target_ms`.

    The first two thirds of the log choose, with a margin, and the last third confirms. `progress` is called once
    for each simulation.
    """
    rules: dict[str, Callable[[int, float], Policy]] = {
        "triton": TritonBatcher,
        "ray": partial(RayBatcher, version=ray_version),
    }
    if server not in rules:
        raise InputError(f'server must be "triton" or "ray", not {server!r}; plan_vllm plans for vLLM')
    if not callable(cost):
        raise InputError(f"cost must be a cost, such as read_cost gives, not {cost!r}")
    if count("max_instances", max_instances) > MAX_INSTANCES:
        raise InputError(f"max_instances must be at most {MAX_INSTANCES}, not {max_instances}")
    work, target_ms = evidence.in_order(work, percentile), number("target_ms", target_ms, positive=True)
    search = Search(work, cost, rules[server], percentile, progress or (lambda: None))
    request_ms = float(search.alone_ms.min())
    facts: dict[str, Any] = {
        "server": server,
        "target_ms": target_ms,
        "percentile": percentile,
        "requests": len(work),
        "rate_per_s": evidence.rate_per_s(work),
        "warnings": [
            *evidence.too_few(len(work), percentile),
            *evidence.coarse_clock(work, request_ms),
            *evidence.tiny_cost(request_ms, target_ms),
        ],
        "assumptions": ASSUMPTIONS + [ON_RAY] * (server == "ray"),
    }
    possible = summary.percentile(search.alone_ms, percentile) <= target_ms
    setting = search.best(target_ms, int(max_instances)) if possible else None
    return _recommend(search, setting, facts) if setting else _refuse(search, int(max_instances), facts)


def _recommend(search: Search, setting: Setting, facts: dict[str, Any]) -> Plan:
    run, percent, target_ms = search.run(setting), search.percent, facts["target_ms"]
    ranges = {f"p{each:g}": evidence.interval(run.latency_ms, each) for each in sorted({50, 95, 99, percent})}
    facts = {
        "feasible": True,
        "verdict": (
            f"Use {several(setting.instances, 'instance')}, batches of up to {setting.max_batch} and a timeout of "
            f"{setting.max_wait_ms:g} ms. The predicted p{percent:g} is {ms(ranges[f'p{percent:g}'].ms)}, "
            f"against a target of {target_ms:g}."
        ),
        **setting._asdict(),
        "predicted_ms": ranges[f"p{percent:g}"].ms,
        "config": config.triton(setting) if facts["server"] == "triton" else config.ray(setting, run),
        "percentiles": {name: asdict(each) for name, each in ranges.items()},
        "confirmed_ms": summary.percentile(run.latency_ms[evidence.cut(len(run)) :], percent),
        "load": search.load(setting),
        "headroom": _headroom(search, setting, target_ms),
        "binding_limit": _binding_limit(run),
        "baselines": _baselines(search, setting),
        "busy_ms": run.busy_ms,
        "counters": triton_counters(run),
        **facts,
    }
    rows = [(name, f"{ms(each.ms)}, probably {ms(each.low_ms)} to {ms(each.high_ms)}") for name, each in ranges.items()]
    rows += [
        ("log", f"{len(run):,} requests, with a mean of {run.samples.mean():.3g} samples each"),
        ("confirmed", f"p{percent:g} is {ms(facts['confirmed_ms'])} on the last third of the log"),
        ("load", f"{facts['load']:.2f}, at {facts['rate_per_s']:.3g} req/s; busy for {ms(run.busy_ms)}"),
        ("headroom", f"{'at least' if facts['headroom'] >= 3 else 'about'} {facts['headroom']:.0%} more traffic"),
        ("what binds", _LIMITS[facts["binding_limit"]]),
    ]
    for name, each in facts["baselines"].items():
        tail = "overloaded" if each["overloaded"] else f"p{percent:g} {ms(each['predicted_ms'])}"
        rows.append((name.replace("_", " "), f"{tail}; busy for {ms(each['busy_ms'])}"))
    expected = (
        f"{run.summary().mean_batch_size:.2f} inferences and {len(run) / len(run.batches):.2f} requests per execution; "
        f"{ms(run.wait_ms.mean())} in the queue and {ms(run.service_ms.mean())} of compute per request"
    )
    return Plan(facts, [*rows, ("counters", expected)], partial(_frontier, search, setting))


_LIMITS = {
    "max_batch": "the cap: most requests leave in a full batch",
    "timeout": "the timeout: most requests leave when it runs out, beside an idle instance",
    "traffic": "the traffic: most requests leave as soon as an instance is free, in a batch that is not full",
}


def _binding_limit(run: Timeline) -> str:
    waited = np.bincount(run.batch, run.fill_wait_ms) > 0
    limits = np.where(run.batches.reason == "full", "max_batch", np.where(waited, "timeout", "traffic"))
    return str(Counter(limits[run.batch].tolist()).most_common(1)[0][0])


def _unbatched(search: Search, instances: int, work: Workload) -> Timeline:
    unit = "samples" if search.caps[0] == 1 else "requests"
    return simulate(work, SizeOrTimeout(1, 0, unit), search.cost, instances)


def _baselines(search: Search, setting: Setting) -> dict[str, dict[str, Any]]:
    eager, alone = setting._replace(max_wait_ms=0.0), _unbatched(search, setting.instances, search.work)
    alone_load = evidence.rate_per_s(search.work) * float(search.alone_ms.mean()) / (1000 * setting.instances)
    return {
        name: {
            "overloaded": load >= 1,
            "predicted_ms": None if load >= 1 else summary.percentile(run.latency_ms, search.percent),
            "busy_ms": run.busy_ms,
        }
        for name, run, load in (("unbatched", alone, alone_load), ("zero_wait", search.run(eager), search.load(eager)))
    }


def _headroom(search: Search, setting: Setting, target_ms: float) -> float:
    """How much faster the log can be replayed, with no margin, before it misses the target or overloads."""
    low, high, rate_per_s = 1.0, min(1 / max(search.load(setting), 1e-9), 4.5), evidence.rate_per_s(search.work)
    for _ in range(5):
        middle = (low * high) ** 0.5
        run = search.run(setting, traffic.rescale(search.work, middle * rate_per_s))
        low, high = (middle, high) if summary.percentile(run.latency_ms, search.percent) <= target_ms else (low, middle)
    return float(min(low - 1, 3))


def _frontier(search: Search, setting: Setting) -> Curves:
    """The percentile against the arrival rate, for the setting and its baselines, as far as each keeps up."""
    now, eager = evidence.rate_per_s(search.work), setting._replace(max_wait_ms=0.0)
    rates = np.linspace(0.1, 0.98, 10) * now / max(search.load(setting), 0.1)
    lines: dict[str, tuple[Callable[[Workload], Timeline], float]] = {
        "this setting": (partial(search.run, setting), search.load(setting)),
        "zero wait": (partial(search.run, eager), search.load(eager)),
        "unbatched": (
            partial(_unbatched, search, setting.instances),
            now * search.alone_ms.mean() / 1000 / setting.instances,
        ),
    }
    return rates.tolist(), {
        name: [
            summary.percentile(run(traffic.rescale(search.work, rate)).latency_ms, search.percent)
            if rate * load < now
            else np.nan
            for rate in rates
        ]
        for name, (run, load) in lines.items()
    }


def _refuse(search: Search, instances: int, facts: dict[str, Any]) -> Plan:
    target_ms, alone_ms = facts["target_ms"], summary.percentile(search.alone_ms, search.percent)
    nearest, load = search.nearest(instances), search.least_load(search.caps[-1], instances)
    nearest_ms = evidence.round_up(search.exact(nearest).promise_ms) if nearest else None
    if nearest and search.meets(nearest, target_ms):
        return _recommend(search, nearest, facts)
    if nearest and nearest_ms:  # Quote only a target that asking again would really meet.
        tries = (evidence.round_up(search.exact(nearest).promise_ms * 1.03**step) for step in range(10))
        nearest_ms = next((each for each in tries if search.best_on(each, instances)), nearest_ms)
    if alone_ms > target_ms:
        reason, why = "too_slow", f"One request alone is too slow: it takes {ms(alone_ms)}, with no waiting at all."
    elif not nearest:
        reason, why = "overloaded", f"The load exceeds the capacity, or leaves under {1 - evidence.MAX_LOAD:.0%} spare."
    elif evidence.MARGIN * alone_ms > target_ms:
        reason, why = "margin", f"One request alone takes {ms(alone_ms)}, which leaves less than the 5% margin."
    else:
        reason, why = "bursts", "The mean rate fits, but bursts of requests queue for too long."
    needed = int(load * instances / evidence.MAX_LOAD) + 1
    way_out = (
        f"The nearest target that can be met is {nearest_ms:,g} ms."
        if nearest
        else (f"No target can be met with so few: keeping up takes at least {max(needed, instances + 1)}.")
    )
    verdict = (
        f"No setting with up to {several(instances, 'instance')} keeps p{search.percent:g} within {target_ms:g} ms."
    )
    facts = {
        "feasible": False,
        "verdict": f"{verdict} {why} {way_out}",
        "reason": reason,
        "nearest_target_ms": nearest_ms,
        **facts,
    }
    rows = [("load", f"{load:.2f} at best, at {facts['rate_per_s']:.3g} req/s")]
    return Plan(
        facts | {"load": load}, rows, partial(_frontier, search, nearest or Setting(search.caps[-1], 0.0, instances))
    )
