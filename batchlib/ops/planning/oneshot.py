"""Planning for Triton and Ray Serve."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from batchlib import summary, traffic
from batchlib.cost import Cost
from batchlib.counters import triton_counters
from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number, several
from batchlib.helpers.table import figure_of, in_full
from batchlib.oneshot import RayBatcher, SizeOrTimeout, TritonBatcher
from batchlib.ops.planning import criteria
from batchlib.ops.planning.log import log_warnings, prepare
from batchlib.ops.planning.result import Baseline, BatchPlan, Curves, Reason
from batchlib.ops.planning.search import Search, Setting
from batchlib.ops.planning.wording import OVERLOADED, SAME_TRAFFIC, money, more_traffic, ms, with_headroom
from batchlib.timeline import Timeline
from batchlib.workload import Workload, mean_rate_per_s

MAX_INSTANCES = 256
ASSUMPTIONS = (
    "Each instance has a device of its own.",
    "The cost covers everything from dispatch to completion. The network and the server's own overhead are extra.",
    SAME_TRAFFIC,
)
ON_RAY = "On Ray, the handler must be async, and not block the loop. It pads each batch to its longest input."
UNPADDED = "Inputs are sent at their own lengths, so each runs alone: Triton batches only inputs of one shape."
LIMITS = {
    "max_batch": "the cap: most requests leave in a full batch",
    "timeout": "the timeout: most requests leave when it runs out, beside an idle instance",
    "traffic": "the traffic: most requests leave as soon as an instance is free, and the cap holds nobody back",
}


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
    headroom: float = criteria.HEADROOM,
    rate_per_s: float | None = None,
    price_per_hour: float | None = None,
    ray_version: str = "2.61",
    progress: Callable[[], object] = lambda: None,
) -> BatchPlan:
    """The fewest instances that keep this percentile of latency within `target_ms`, and a setting for them.

    The first two thirds of the log choose, with a margin, and the last third confirms.

    - `prefer`: among the settings that pass, "latency" takes the quickest and "busy" the least busy time.
    - `device`: "gpu" gives each instance a GPU of its own, and "cpu" a machine of its own.
    - `headroom`: the target must also be met with this share of extra traffic.
    - `rate_per_s`: plan for the same traffic, sped up or slowed down to this rate.
    - `price_per_hour`: of one instance, busy or not, in any currency.
    - `progress`: called once for each simulation.
    """
    if server not in ("triton", "ray"):
        raise InputError(f'server must be "triton" or "ray", not {server!r}; plan_vllm plans for vLLM')
    if prefer not in ("latency", "busy"):
        raise InputError(f'prefer must be "latency" or "busy", not {prefer!r}')
    if device not in ("gpu", "cpu"):
        raise InputError(f'device must be "gpu" or "cpu", not {device!r}')
    if not callable(cost):
        raise InputError(f"cost must give a batch's time, as a table of batch_size and time_ms does, not {cost!r:.80}")
    max_instances = count("max_instances", max_instances)
    if max_instances > MAX_INSTANCES:
        raise InputError(f"max_instances must be at most {MAX_INSTANCES}, not {max_instances}")
    read, work = prepare(work, rate_per_s)
    target_ms = number("target_ms", target_ms, positive=True)
    asked = BatchPlan(
        read=read,
        server=server,
        target_ms=target_ms,
        targets={"latency": target_ms},
        percentile=percentile,
        prefer=prefer,
        requests=len(work),
        rate_per_s=mean_rate_per_s(work),
        price_per_hour=price_per_hour,
        assumptions=[*ASSUMPTIONS, ON_RAY] if server == "ray" else [*ASSUMPTIONS],
    )
    search_on = partial(
        Search,
        cost=cost,
        rule=partial(RayBatcher, version=ray_version) if server == "ray" else TritonBatcher,
        percent=percentile,
        progress=progress,
        peak=criteria.peak_speed(headroom),
        one_queue=server == "triton" and device == "gpu",  # The GPUs of one machine share Triton's queue.
    )
    as_logged = search_on(work)
    request_ms = float(as_logged.alone_ms.min())
    asked.warnings.extend(log_warnings(work, read, percentile, request_ms))
    if request_ms < min(1, target_ms / 100):
        asked.warnings.append(
            f"By this cost a request takes only {ms(request_ms)}. If its times are seconds, this plan is wrong."
        )

    def answer(asked: BatchPlan, search: Search) -> BatchPlan:
        alone_ms = summary.percentile(search.alone_ms, percentile)
        setting = search.least_busy(target_ms, max_instances) if alone_ms <= target_ms else None
        setting = setting or search.nearest(
            max_instances
        )  # The estimates may have passed over one that meets the target.
        if setting and search.meets(setting, target_ms):
            return _recommend(asked, search, as_logged, setting, device)
        return _refuse(asked, search, setting, max_instances, alone_ms)

    if server == "ray" or work.input_tokens is None or not np.ptp(work.input_tokens):
        return answer(asked, as_logged)

    # Triton batches only inputs of one shape. So either clients pad them all alike, or each request runs alone.
    longest = int(work.input_tokens.max())
    one_shape = Workload(work.arrival_ms, work.samples, np.full(len(work), longest))
    padded = answer(replace(asked, pad_to_tokens=longest), search_on(one_shape))
    padding = (
        f"Clients must first pad every input to {several(longest, 'token')}: the log's lengths differ, and "
        "Triton batches only inputs of one shape."
    )
    padded = replace(padded, verdict=f"{padding} {padded.verdict}")
    if work.samples.max() > 1:  # Then no cap keeps requests apart.
        return padded
    alone = answer(replace(asked, assumptions=[UNPADDED, *ASSUMPTIONS]), search_on(work, caps=[1]))
    return min(alone, padded, key=_rank)


def _rank(plan: BatchPlan) -> tuple[float, ...]:
    """Lower is better. Padding has to gain something, since it is work for the clients."""
    if not plan.instances:
        return math.inf, plan.nearest_target_ms or math.inf, plan.load or 0
    time_ms = plan.predicted_ms if plan.prefer == "latency" else plan.busy_ms
    return plan.instances, (time_ms or 0) * (criteria.TIE if plan.pad_to_tokens else 1)


def _recommend(asked: BatchPlan, search: Search, as_logged: Search, least_busy: Setting, device: str) -> BatchPlan:
    quickest = search.quickest(asked.target_ms, least_busy)
    if asked.prefer == "latency":
        setting, other, other_name = quickest, least_busy, "least busy"
    else:
        setting, other, other_name = least_busy, quickest, "quickest"
    run, other_run, load = search.run(setting), search.run(other), search.load(setting)
    tail_ms, other_tail_ms = search.tail_ms(run), search.tail_ms(other_run)
    tail, instances = f"p{search.percent:g}", setting.instances

    def meets_at(speed: float) -> bool:
        return search.exact(setting, speed).tail_ms <= asked.target_ms

    peak = search.run(setting, search.work_at(search.peak))
    percents = sorted({50, 95, 99, search.percent})
    percentiles = {f"p{p:g}": criteria.at_both_rates(run.latency_ms, peak.latency_ms, p) for p in percents}
    confirmed_ms = summary.percentile(run.latency_ms[criteria.held_out_from(len(run)) :], search.percent)
    headroom, limit = criteria.headroom(meets_at, load, search.peak), _binding_limit(run)
    median_ms, price = summary.percentile(other_run.latency_ms, 50), asked.cost_per_million(instances)
    sizes = "one sample each" if run.samples.max() == 1 else f"a mean of {run.samples.mean():,.2f} samples each"
    outcome = f"p50 {ms(median_ms)}, {tail} {ms(other_tail_ms)}; busy for {ms(other_run.busy_ms)}"
    details = {name: with_headroom(times, search.peak) for name, times in percentiles.items()} | {
        "mean": ms(run.latency_ms.mean()),
        "log": f"{len(run):,} requests, with {sizes}",
        "confirmed": f"{tail} is {ms(confirmed_ms)} on the last third of the log",
        "load": f"{load:.2f}, at {figure_of(asked.rate_per_s)} req/s; busy for {ms(run.busy_ms)}",
        "headroom": more_traffic(headroom),
        "what binds": LIMITS[limit],
        other_name: "the same setting" if other == setting else f"{_in_words(other)}: {outcome}",
    }
    baselines = {
        "unbatched": _unbatched(as_logged, instances).baseline(search.percent),
        "zero_wait": _batching(search, setting._replace(max_wait_ms=0.0)).baseline(search.percent),
    }
    for name, baseline in baselines.items():
        outcome = "overloaded" if baseline["predicted_ms"] is None else f"{tail} {ms(baseline['predicted_ms'])}"
        if name == "unbatched" and asked.pad_to_tokens:
            outcome = f"with no padding, {outcome}"
        details[name.replace("_", " ")] = f"{outcome}; busy for {ms(baseline['busy_ms'])}"
    details["counters"] = (
        f"{run.summary().mean_batch_size:.2f} inferences and {len(run) / len(run.batches):.2f} requests per execution; "
        f"{ms(run.wait_ms.mean())} in the queue and {ms(run.service_ms.mean())} of compute per request"
    )
    if price is not None:
        details["cost"] = f"{money(price)} per million requests, in the currency of the price"
    if device == "gpu" and (instances > 1 or asked.server == "ray"):
        details["devices"] = (
            f"{several(instances, 'GPU')}, with one instance on each; with no GPU, plan for the device cpu"
        )
    return replace(
        asked,
        feasible=True,
        verdict=f"Use {several(instances, 'instance')}, {_in_words(setting)}. "
        f"The predicted {tail} is {ms(tail_ms)}, against a target of {in_full(asked.target_ms)}.",
        **setting._asdict(),
        config=_triton_config(setting, device) if asked.server == "triton" else _ray_config(setting, device, peak),
        predicted_ms=tail_ms,
        mean_ms=float(run.latency_ms.mean()),
        percentiles=percentiles,
        confirmed_ms=confirmed_ms,
        load=load,
        headroom=headroom,
        binding_limit=limit,
        alternative={
            "max_batch": other.max_batch,
            "max_wait_ms": other.max_wait_ms,
            "predicted_ms": other_tail_ms,
            "median_ms": median_ms,
            "busy_ms": other_run.busy_ms,
        },
        baselines=baselines,
        busy_ms=run.busy_ms,
        counters=triton_counters(run),
        cost_per_million_requests=price,
        details=list(details.items()),
        curves=partial(_curves, search, as_logged, setting, {other: other_name}),
    )


def _refuse(asked: BatchPlan, search: Search, nearest: Setting | None, instances: int, alone_ms: float) -> BatchPlan:
    reason: Reason
    if alone_ms > asked.target_ms:
        reason, why = "too_slow", f"One request alone is too slow: it takes {ms(alone_ms)}, with no waiting at all."
    elif not nearest:
        reason, why = "overloaded", OVERLOADED
    elif criteria.MARGIN * alone_ms > asked.target_ms:
        reason = "margin"
        why = f"One request alone takes {ms(alone_ms)}, which leaves less than the {criteria.MARGIN - 1:.0%} margin."
    else:
        reason, why = "bursts", "The mean rate fits, but bursts of requests queue for too long."
    peak_load = search.least_load(search.caps[-1], instances)
    load = peak_load / search.peak
    nearest_ms = search.nearest_target_ms(nearest) if nearest else None
    if nearest_ms is None:
        needed = max(int(peak_load * instances / criteria.MAX_LOAD), instances) + 1
        remedy = f"No target can be met with so few: keeping up takes at least {needed}."
    else:
        remedy = f"The nearest target that can be met is {in_full(nearest_ms)} ms."
    return replace(
        asked,
        verdict=f"No setting with up to {several(instances, 'instance')} keeps p{asked.percentile:g} within "
        f"{in_full(asked.target_ms)} ms. {why} {remedy}",
        reason=reason,
        nearest_target_ms=nearest_ms,
        load=load,
        details=[("load", f"{load:.2f} at best, at {figure_of(asked.rate_per_s)} req/s")],
        curves=partial(_curves, search, search, nearest or Setting(search.caps[-1], 0.0, instances), {}),
    )


def _in_words(setting: Setting) -> str:
    return f"batches of up to {setting.max_batch:,} and a timeout of {in_full(setting.max_wait_ms)} ms"


def _triton_config(setting: Setting, device: str) -> str:
    # Triton makes `count` instances on each GPU that is listed, or on every GPU if none is.
    if device == "cpu":
        group = "[ { count: 1 kind: KIND_CPU } ]"
        if setting.instances > 1:
            group += f"\n# Run it on {setting.instances} machines, behind a load balancer."
    elif setting.instances == 1:  # With no kind, this loads on a machine with no GPU too.
        group = "[ { count: 1 } ]\n# count is for each GPU. If there are several, add kind: KIND_GPU gpus: [0]"
    else:
        group = f"[ {{ count: 1 kind: KIND_GPU gpus: {list(range(setting.instances))} }} ]"
    return (
        f"max_batch_size: {setting.max_batch}\n"
        f"dynamic_batching {{ max_queue_delay_microseconds: {round(1000 * setting.max_wait_ms)} }}\n"
        f"instance_group {group}"
    )


def _ray_config(setting: Setting, device: str, peak: Timeline) -> str:
    # A replica must let in the batch that runs, one more that fills, and its deepest queue.
    shares = (peak.instance == number for number in range(setting.instances))
    deepest = max(summary.most_at_once(peak.arrival_ms[share], peak.completion_ms[share]) for share in shares)
    deployment = f"num_replicas={setting.instances}, max_ongoing_requests={max(deepest, 2 * setting.max_batch)}, "
    deployment += 'ray_actor_options={"num_gpus": 1}' if device == "gpu" else "max_replicas_per_node=1"
    batching = f"max_batch_size={setting.max_batch}, batch_wait_timeout_s={setting.max_wait_ms / 1000:g}"
    if peak.samples.max() > 1:
        batching += ", batch_size_fn=lambda requests: sum(map(len, requests))"
    return f"@serve.deployment({deployment})\n@serve.batch({batching})"


def _binding_limit(run: Timeline) -> str:
    """Which of the `LIMITS` sent most requests on their way."""
    waited = np.bincount(run.batch, run.fill_wait_ms) > 0
    # With a cap of one, a request that found an instance free is in a full batch, but the cap held nobody back.
    crowded = (np.bincount(run.batch) > 1) | (np.bincount(run.batch, run.wait_ms) > 0)
    limits = np.where((run.batches.reason == "full") & crowded, "max_batch", np.where(waited, "timeout", "traffic"))
    return str(Counter(limits[run.batch].tolist()).most_common(1)[0][0])


class Server(NamedTuple):
    """A way to serve traffic, the log as it would be sent there, and the load that it would make."""

    serve: Callable[[Workload], Timeline]
    work: Workload
    load: float

    def baseline(self, percent: float) -> Baseline:
        run = self.serve(self.work)
        predicted_ms = summary.percentile(run.latency_ms, percent) if self.load < 1 else None
        return Baseline(overloaded=self.load >= 1, predicted_ms=predicted_ms, busy_ms=run.busy_ms)


def _batching(search: Search, setting: Setting) -> Server:
    return Server(partial(search.run, setting), search.work, search.load(setting))


def _unbatched(search: Search, instances: int) -> Server:
    policy = SizeOrTimeout(1, 0, "samples" if search.caps[0] == 1 else "requests")
    load = mean_rate_per_s(search.work) * float(search.alone_ms.mean()) / (1000 * instances)
    return Server(partial(search.serve, policy=policy, cost=search.cost, instances=instances), search.work, load)


def _curves(search: Search, as_logged: Search, setting: Setting, others: dict[Setting, str]) -> Curves:
    """The percentile against the arrival rate, for the setting and its baselines, as far as each keeps up."""
    logged_per_s = mean_rate_per_s(search.work)
    rates = np.linspace(0.1, 0.98, 10) * logged_per_s / max(search.load(setting), 0.1)

    def tail_ms(server: Server, rate_per_s: float) -> float:
        if rate_per_s * server.load >= logged_per_s:
            return np.nan
        return search.tail_ms(server.serve(traffic.rescale(server.work, rate_per_s)))

    names = {setting: "this setting"}
    for other, name in (*others.items(), (setting._replace(max_wait_ms=0.0), "zero wait")):
        names.setdefault(other, name)  # A second line for one setting would hide the first.
    servers = {name: _batching(search, drawn) for drawn, name in names.items()}
    servers["unbatched"] = _unbatched(as_logged, setting.instances)
    return rates.tolist(), {name: [tail_ms(server, rate) for rate in rates] for name, server in servers.items()}
