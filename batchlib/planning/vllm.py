"""Planning for vLLM."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from batchlib import summary, traffic
from batchlib._numbers import Floats, count, number
from batchlib.errors import InputError
from batchlib.planning import evidence
from batchlib.planning.report import Curves, Plan, ms, several
from batchlib.tokens import Continuous, StepCost, generate
from batchlib.workload import Workload

MAX_SEQS = (256, 128, 64, 32, 16, 8, 4, 2, 1)
BUDGETS = (8192, 2048, 1024, 512, 256)
NAMES = {"ttft": "TTFT", "tpot": "TPOT", "latency": "latency"}
ASSUMPTIONS = [
    "Replicas take requests in turn, and each has its own GPU and cache.",
    "The step cost holds at these batch sizes. It is a fitted line, and is surest near the load that it was fitted on.",
    "No prompts share a prefix, and future traffic is like this log.",
]


@dataclass(frozen=True)
class Outcome:
    """Each metric in order of arrival, over all the replicas."""

    metrics: dict[str, Floats]
    preemptions: int
    most_running: int


def plan_vllm(
    work: Workload,
    cost: StepCost,
    kv_blocks: int,
    *,
    ttft_ms: float | None = None,
    tpot_ms: float | None = None,
    target_ms: float | None = None,
    percentile: float = 99,
    max_replicas: int = 8,
    block_size: int = 16,
    progress: Callable[[], object] | None = None,
) -> Plan:
    """The fewest replicas that meet every given target, with the slots and token budget that leave the most to spare.

    `target_ms` is for the whole latency. The evidence is weighed as in `plan`.
    """
    given = {"ttft": ttft_ms, "tpot": tpot_ms, "latency": target_ms}
    targets = {
        name: number(f"the {NAMES[name]} target", limit, positive=True)
        for name, limit in given.items()
        if limit is not None
    }
    if not targets:
        raise InputError("give a target for TTFT, TPOT or the whole latency")
    if not isinstance(work, Workload) or work.input_tokens is None or work.output_tokens is None:
        raise InputError("planning for vLLM needs a log with input and output token counts")
    real = (work.input_tokens > 0) & (work.output_tokens > 0)
    work = evidence.in_order(work._select(real, work.arrival_ms[real]), percentile)
    fleet = _Fleet(
        work, cost, count("kv_blocks", kv_blocks), count("block_size", block_size), targets, percentile, progress
    )
    facts: dict[str, Any] = {
        "server": "vllm",
        "targets_ms": targets,
        "percentile": percentile,
        "requests": len(work),
        "rate_per_s": evidence.rate_per_s(work),
        "warnings": evidence.too_few(len(work), percentile)
        + [f"{(~real).sum():,} requests with no input or no output were left out."] * (not real.all()),
        "assumptions": ASSUMPTIONS,
    }
    longest = int((np.asarray(work.input_tokens) + np.asarray(work.output_tokens)).max()) - 1
    if longest > kv_blocks * block_size:
        why = f"The longest request needs {longest:,} tokens of cache, and a replica has {kv_blocks * block_size:,}."
        return Plan({"feasible": False, "verdict": why, "reason": "too_long", "nearest_target_ms": None, **facts}, [])
    alone = fleet.alone()
    for replicas in range(1, count("max_replicas", max_replicas) + 1) if max(alone.values()) <= 1 else ():
        if (setting := fleet.best_on(replicas)) and fleet.strain(*setting) <= 1:
            return _recommend(fleet, setting, facts)
    return _refuse(fleet, max_replicas, alone, facts)


class _Fleet:
    def __init__(
        self,
        work: Workload,
        cost: StepCost,
        kv_blocks: int,
        block_size: int,
        targets: dict[str, float],
        percent: float,
        progress: Callable[[], object] | None,
    ) -> None:
        self.work, self.cost, self.targets, self.percent, self.tick = (
            work,
            cost,
            targets,
            percent,
            progress or (lambda: None),
        )
        self.policy = partial(Continuous, kv_blocks=kv_blocks, block_size=block_size)
        self.outcome, self.load = cache(self.run), cache(self._load)

    def run(self, seqs: int, budget: int, replicas: int, speed: float = 1) -> Outcome:
        self.tick()
        work = traffic.rescale(self.work, speed * evidence.rate_per_s(self.work)) if speed != 1 else self.work
        values, preemptions, most = np.empty((3, len(work))), 0, 0
        for share in (slice(start, None, replicas) for start in range(min(replicas, len(work)))):
            run = generate(work._select(share, work.arrival_ms[share]), self.policy(seqs, budget), self.cost)
            values[:, share] = run.ttft_ms, run.tpot_ms, run.latency_ms
            running = np.arange(1, len(run) + 1) - np.sort(run.completion_ms).searchsorted(
                np.sort(run.dispatch_ms), "right"
            )
            preemptions, most = preemptions + int(run.preemptions.sum()), max(most, int(running.max()))
        known = (row[np.isfinite(row)] for row in values)
        return Outcome(
            {name: row if len(row) else np.zeros(1) for name, row in zip(NAMES, known, strict=True)}, preemptions, most
        )

    def _load(self, seqs: int, budget: int) -> float:
        """On one replica: the time to clear the log as a backlog, over the time that it took to arrive."""
        self.tick()
        backlog = generate(
            self.work._select(slice(None), np.zeros(len(self.work))), self.policy(seqs, budget), self.cost
        )
        return float(backlog.completion_ms.max() / np.ptp(self.work.arrival_ms))

    def promises(self, *setting: int) -> dict[str, float]:
        return {name: evidence.promise(self.outcome(*setting).metrics[name], self.percent) for name in self.targets}

    def strain(self, *setting: int) -> float:
        """The largest share of a target that the setting uses. Above 1, it misses."""
        return max(time_ms / self.targets[name] for name, time_ms in self.promises(*setting).items())

    def alone(self) -> dict[str, float]:
        """The share of each target that requests would use on an empty server."""
        prompts, outputs, cost = np.asarray(self.work.input_tokens), np.asarray(self.work.output_tokens), self.cost
        ttft = cost.fixed_ms + cost.prefill_token_ms * prompts
        tpot = np.where(
            outputs > 1, cost.fixed_ms + cost.decode_ms + cost.context_token_ms * (prompts + outputs / 2 - 1), 0
        )
        times = {"ttft": ttft, "tpot": tpot, "latency": ttft + (outputs - 1) * tpot}
        return {name: summary.percentile(times[name], self.percent) / limit for name, limit in self.targets.items()}

    def best_on(self, replicas: int) -> tuple[int, int, int] | None:
        if self.load(MAX_SEQS[0], BUDGETS[0]) > replicas * evidence.MAX_LOAD:
            return None
        tried: list[tuple[int, int, int]] = []
        for budget in BUDGETS:
            last = (MAX_SEQS[0], budget, replicas)
            tried.append(last)
            # A cap that was never reached changes nothing. Below that, fewer slots trade TTFT for TPOT.
            for seqs in (
                each for each in MAX_SEQS[1:] if each < self.outcome(MAX_SEQS[0], budget, replicas).most_running
            ):
                if self.strain(seqs, budget, replicas) > self.strain(*last):
                    break
                tried.append(last := (seqs, budget, replicas))
        ranked = sorted(tried, key=lambda setting: self.strain(*setting))
        return next((each for each in ranked if self.load(*each[:2]) <= replicas * evidence.MAX_LOAD), None)

    def frontier(self, setting: tuple[int, int, int]) -> Curves:
        speeds = np.linspace(0.1, 0.98, 8) * setting[2] / max(self.load(*setting[:2]), 0.1)
        outcomes = [self.run(*setting, speed) for speed in speeds]
        lines = {
            NAMES[name]: [summary.percentile(each.metrics[name], self.percent) for each in outcomes]
            for name in self.targets
        }
        return (speeds * evidence.rate_per_s(self.work)).tolist(), lines


def _recommend(fleet: _Fleet, setting: tuple[int, int, int], facts: dict[str, Any]) -> Plan:
    (seqs, budget, replicas), outcome, percent = setting, fleet.outcome(*setting), fleet.percent
    ranges = {name: evidence.interval(values, percent) for name, values in outcome.metrics.items()}
    load, promises = fleet.load(seqs, budget) / replicas, fleet.promises(*setting)
    low, high = 1.0, min(1 / load, 4.0)
    for _ in range(4):
        faster = fleet.run(*setting, middle := (low * high) ** 0.5).metrics
        holds = all(summary.percentile(faster[name], percent) <= limit for name, limit in fleet.targets.items())
        low, high = (middle, high) if holds else (low, middle)
    tightest = max(promises, key=lambda name: promises[name] / fleet.targets[name])
    facts = {
        "feasible": True,
        "verdict": f"Use {several(replicas, 'replica')}, with {seqs} slots and a budget of {budget:,} tokens on each.",
        "max_num_seqs": seqs,
        "max_num_batched_tokens": budget,
        "replicas": replicas,
        "predicted_ms": {name: each.ms for name, each in ranges.items()},
        "config": f"--max-num-seqs {seqs} --max-num-batched-tokens {budget} --enable-chunked-prefill",
        "percentiles": {name: asdict(each) for name, each in ranges.items()},
        "load": load,
        "headroom": low - 1,
        "binding_limit": tightest,
        "preemptions": outcome.preemptions,
        **facts,
    }
    rows = [
        (f"p{percent:g} {NAMES[n]}", f"{ms(r.ms)}, probably {ms(r.low_ms)} to {ms(r.high_ms)}")
        for n, r in ranges.items()
    ]
    rows += [
        ("load", f"{load:.2f}, at {facts['rate_per_s']:.3g} req/s"),
        ("headroom", f"about {low - 1:.0%} more traffic"),
        ("what binds", f"the {NAMES[tightest]} target"),
        (
            "to expect",
            f"{outcome.preemptions:,} preemptions, and up to {outcome.most_running} requests under way on a replica",
        ),
    ]
    return Plan(facts, rows, partial(fleet.frontier, setting))


def _refuse(fleet: _Fleet, replicas: int, alone: dict[str, float], facts: dict[str, Any]) -> Plan:
    setting, slowest = fleet.best_on(replicas), max(alone, key=alone.__getitem__)
    nearest = setting and {name: evidence.round_up(time_ms) for name, time_ms in fleet.promises(*setting).items()}
    if alone[slowest] > 1:
        reason, why = (
            "too_slow",
            f"One request alone is too slow: its {NAMES[slowest]} is {ms(alone[slowest] * fleet.targets[slowest])}.",
        )
    elif not setting:
        reason, why = "overloaded", f"The load exceeds the capacity, or leaves under {1 - evidence.MAX_LOAD:.0%} spare."
    else:
        reason, why = "bursts", "The mean rate fits, but bursts of requests get in each other's way."
    if nearest:
        why += (
            " The nearest targets that can be met: "
            + ", ".join(f"{NAMES[n]} {t:,g} ms" for n, t in nearest.items())
            + "."
        )
    verdict = f"No setting with up to {several(replicas, 'replica')} meets the targets at p{fleet.percent:g}. {why}"
    frontier = partial(fleet.frontier, setting or (MAX_SEQS[0], BUDGETS[0], replicas))
    return Plan(
        {"feasible": False, "verdict": verdict, "reason": reason, "nearest_target_ms": nearest, **facts}, [], frontier
    )
