"""The sentences of a plan for Triton or Ray, and those that all plans share. Nothing here decides anything."""

import math
from dataclasses import replace

import numpy as np

from batchlib.numeric import several
from batchlib.planning import evidence
from batchlib.planning.evidence import Interval
from batchlib.planning.reading import Reading
from batchlib.planning.result import BatchPlan
from batchlib.table import figure_of, in_full
from batchlib.timeline import Timeline
from batchlib.workload import Workload

OVERLOADED = f"The load exceeds the capacity, or leaves under {1 - evidence.MAX_LOAD:.0%} spare."
LIMITS = {
    "max_batch": "the cap: most requests leave in a full batch",
    "timeout": "the timeout: most requests leave when it runs out, beside an idle instance",
    "traffic": "the traffic: most requests leave as soon as an instance is free, and the cap holds nobody back",
}
OTHER = {"latency": "least busy", "busy": "quickest"}
UNPADDED = "Inputs are sent at their own lengths, so each runs alone: Triton batches only inputs of one shape."


def ms(value: float) -> str:
    return f"{figure_of(value)} ms"


def probably(interval: Interval) -> str:
    return f"{ms(interval['ms'])}, probably {ms(interval['low_ms'])} to {ms(interval['high_ms'])}"


def headroom(share: float) -> str:
    return f"{'at least' if share >= evidence.MOST_HEADROOM else 'about'} {share:.0%} more traffic"


def money(amount: float) -> str:
    """In the currency of the price, whichever that is."""
    return f"{amount:,.2f}" if amount >= 1 else in_full(amount, digits=3)


def assumptions(server: str) -> list[str]:
    notes = [
        "Instances share one queue and do not slow each other. Two on one GPU usually do: measure the cost that way.",
        "The cost covers everything from dispatch to completion. The network and the server's own overhead are extra.",
        "Future traffic is like this log.",
    ]
    if server == "ray":
        notes.append(
            "On Ray, instances are concurrent batches in one replica. The handler must be async, and not block the loop. "
            "It pads each batch to its longest input."
        )
    return notes


def rounded_times(work: Workload, read: Reading, request_ms: float) -> list[str]:
    gaps = np.diff(work.arrival_ms)
    tied, tick_ms = (gaps == 0).mean(), gaps[gaps > 0].min()
    if tied < 0.2 or tick_ms < request_ms:
        return []
    if read["rescaled_to_per_s"]:
        tick_ms *= read["rescaled_to_per_s"] / read["rate_per_s"]
    return [
        f"{tied:.0%} of the requests share a timestamp with the one before, "
        f"and the clock moves in steps of {in_full(tick_ms, digits=6)} ms. "
        "If the times were rounded, these bursts are not real and this plan is too cautious: log with a finer clock."
    ]


def doubts(work: Workload, read: Reading, percent: float, request_ms: float, target_ms: float) -> list[str]:
    """Signs that the log or the cost is not what it should be."""
    notes = too_few(len(work), percent) + rounded_times(work, read, request_ms)
    if request_ms < min(1, target_ms / 100):
        notes.append(
            f"By this cost a request takes only {ms(request_ms)}. If its times are seconds, this plan is wrong."
        )
    return notes


def too_few(requests: int, percent: float) -> list[str]:
    beyond = (requests - evidence.cut(requests)) * (1 - percent / 100)
    if beyond >= 10 - 1e-9:
        return []
    enough = f" About {math.ceil(30 / (1 - percent / 100) - 1e-6):,} would do." if percent < 100 else ""
    lying = several(int(beyond), "lies", "lie")
    return [f"{requests:,} requests are too few to trust a p{percent:g}: {lying} beyond it in the last third.{enough}"]


def padding(plan: BatchPlan) -> str:
    if not plan.pad_to_tokens:
        return ""
    return (
        f"Clients must first pad every input to {several(plan.pad_to_tokens, 'token')}: the log's lengths differ, and "
        "Triton batches only inputs of one shape. "
    )


def alternative(plan: BatchPlan) -> tuple[str, str]:
    other = plan.alternative
    assert other
    if (other["max_batch"], other["max_wait_ms"]) == (plan.max_batch, plan.max_wait_ms):
        return OTHER[plan.prefer], "the same setting"
    return OTHER[plan.prefer], (
        f"batches of up to {other['max_batch']:,} and a timeout of {in_full(other['max_wait_ms'])} ms: "
        f"p50 {ms(other['median_ms'])}, p{plan.percentile:g} {ms(other['predicted_ms'])}; busy for {ms(other['busy_ms'])}"
    )


def recommended(plan: BatchPlan, run: Timeline, device: str) -> BatchPlan:
    assert plan.instances and plan.percentiles and plan.baselines and plan.binding_limit
    assert plan.max_batch and plan.max_wait_ms is not None and plan.mean_ms is not None
    assert plan.predicted_ms is not None and plan.confirmed_ms is not None and plan.headroom is not None
    tail = f"p{plan.percentile:g}"
    verdict = (
        f"{padding(plan)}Use {several(plan.instances, 'instance')}, batches of up to {plan.max_batch:,} and a timeout of "
        f"{in_full(plan.max_wait_ms)} ms. The predicted {tail} is {ms(plan.predicted_ms)}, "
        f"against a target of {in_full(plan.target_ms)}."
    )
    sizes = "one sample each" if run.samples.max() == 1 else f"a mean of {run.samples.mean():,.2f} samples each"
    details = [(name, probably(interval)) for name, interval in plan.percentiles.items()]
    details += [
        ("mean", ms(plan.mean_ms)),
        ("log", f"{plan.requests:,} requests, with {sizes}"),
        ("confirmed", f"{tail} is {ms(plan.confirmed_ms)} on the last third of the log"),
        ("load", f"{plan.load:.2f}, at {figure_of(plan.rate_per_s)} req/s; busy for {ms(run.busy_ms)}"),
        ("headroom", headroom(plan.headroom)),
        ("what binds", LIMITS[plan.binding_limit]),
        alternative(plan),
    ]
    for name, baseline in plan.baselines.items():
        result = "overloaded" if baseline["predicted_ms"] is None else f"{tail} {ms(baseline['predicted_ms'])}"
        if name == "unbatched" and plan.pad_to_tokens:
            result = f"with no padding, {result}"
        details.append((name.replace("_", " "), f"{result}; busy for {ms(baseline['busy_ms'])}"))
    counters = (
        f"{run.summary().mean_batch_size:.2f} inferences and {len(run) / len(run.batches):.2f} requests per execution; "
        f"{ms(run.wait_ms.mean())} in the queue and {ms(run.service_ms.mean())} of compute per request"
    )
    details.append(("counters", counters))
    if plan.cost_per_million_requests is not None:
        details.append(("cost", f"{money(plan.cost_per_million_requests)} per million requests"))
    if plan.server == "triton" and device == "gpu" and plan.instances > 1:
        details.append(
            ("devices", f"one instance on each of {plan.instances} GPUs; with no GPU, plan for the device cpu")
        )
    return replace(plan, verdict=verdict, details=details)


def refused(plan: BatchPlan, alone_ms: float, instances: int, needed: int) -> BatchPlan:
    why = {
        "too_slow": f"One request alone is too slow: it takes {ms(alone_ms)}, with no waiting at all.",
        "overloaded": OVERLOADED,
        "margin": f"One request alone takes {ms(alone_ms)}, which leaves less than the {evidence.MARGIN - 1:.0%} margin.",
        "bursts": "The mean rate fits, but bursts of requests queue for too long.",
    }[str(plan.reason)]
    if plan.nearest_target_ms is None:
        way_out = f"No target can be met with so few: keeping up takes at least {needed}."
    else:
        way_out = f"The nearest target that can be met is {in_full(plan.nearest_target_ms)} ms."
    target = f"p{plan.percentile:g} within {in_full(plan.target_ms)} ms"
    what = f"No setting with up to {several(instances, 'instance')} keeps {target}."
    details = [("load", f"{plan.load:.2f} at best, at {figure_of(plan.rate_per_s)} req/s")]
    return replace(plan, verdict=f"{padding(plan)}{what} {why} {way_out}", details=details)
