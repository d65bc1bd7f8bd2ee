"""Simulating some vLLM replicas on a log, exactly or by a quick estimate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from batchlib import traffic
from batchlib.numeric import Floats, Ints
from batchlib.planning import evidence
from batchlib.tokens import Continuous, Generation, StepCost, beyond, generate, reach
from batchlib.workload import Workload, mean_rate_per_s, select, span_ms

NAMES = {"ttft": "TTFT", "tpot": "TPOT", "latency": "latency"}
LARGEST_BUDGET = 8192
QUICK_UP_TO = 60_000  # Blocks filled plus output tokens. A prefix cache simulates so many in about 0.1 s.


class Deployment(NamedTuple):
    seqs: int
    budget: int
    replicas: int


@dataclass(frozen=True)
class Outcome:
    """Each metric in order of arrival, over all the replicas."""

    metrics: dict[str, Floats]
    preemptions: int
    most_running: int
    hit_rate: float
    warnings: list[str]


@dataclass(frozen=True)
class Routing:
    """Where a router sends each request, and how much of its prompt it finds cached there."""

    router: str
    replica: Ints
    cached_tokens: Ints


class Fleet:
    """`base` has each replica's cache, and the most slots that it may be given."""

    def __init__(self, work: Workload, cost: StepCost, base: Continuous, tick: Callable[[], object]) -> None:
        self.work, self.cost, self.base, self.tick = work, cost, base, tick
        self.prompts, self.outputs = np.asarray(work.input_tokens), np.asarray(work.output_tokens)
        effort = (self.prompts + self.outputs).sum() / base.block_size + self.outputs.sum()
        self.slow_to_simulate = bool(base.prefix_caching and effort > QUICK_UP_TO)
        self.routing, self.backlog_ms = cache(self._routing), cache(self._backlog_ms)

    def roomiest(self, replicas: int, budget: int = LARGEST_BUDGET) -> Deployment:
        """vLLM refuses more slots than the budget has tokens."""
        return Deployment(min(self.base.max_seqs, budget), budget, replicas)

    def exactly(self, deployment: Deployment, speed: float = 1) -> Outcome:
        if not self.base.prefix_caching:
            return self.apart(deployment, speed)
        router, work = self.routing(deployment.replicas).router, self._faster(self.work, speed)
        policy = replace(self.base, max_seqs=deployment.seqs, token_budget=deployment.budget)
        self.tick()
        return self._outcome(generate(work, policy, self.cost, replicas=deployment.replicas, router=router), policy)

    def apart(self, deployment: Deployment, speed: float = 1) -> Outcome:
        """Each replica by itself on its share of the log, which is several times quicker than all side by side.

        With no prefixes that is exact. With them it is an estimate, since the routing and the hits are held fixed.
        """
        replica = self.routing(deployment.replicas).replica
        work, cost = self._without_hits(deployment.replicas)
        work, policy = self._faster(work, speed), self._uncached(deployment.seqs, deployment.budget)
        columns = ("first_token_ms", "completion_ms", "dispatch_ms", "preemptions")
        merged = {name: np.empty(len(work), int if name == "preemptions" else float) for name in columns}
        self.tick()
        for each in np.unique(replica):
            share = replica == each
            run = generate(select(work, share, work.arrival_ms[share]), policy, cost)
            for name in columns:
                merged[name][share] = getattr(run, name)
        return self._outcome(Generation(work, **merged, replica=replica, status=None), policy)

    def load(self, deployment: Deployment) -> float:
        """The time for the busiest replica to clear its share as a backlog, over the time that it took to arrive."""
        routing = self.routing(deployment.replicas)
        share = 1 / deployment.replicas
        if routing.router != "round_robin":
            share = np.bincount(routing.replica).max() / len(self.work)
        hits_as_on = deployment.replicas if self.base.prefix_caching else 1
        return float(share * self.backlog_ms(deployment.seqs, deployment.budget, hits_as_on) / span_ms(self.work))

    def least_load(self, deployment: Deployment) -> float:
        """A lower bound that needs no simulation: the load of the prompts alone, in steps that use the whole budget."""
        tokens = float((self.prompts - self.routing(deployment.replicas).cached_tokens).sum())
        busy_ms = tokens * (self.cost.prefill_token_ms + self.cost.fixed_ms / deployment.budget)
        return busy_ms / (deployment.replicas * span_ms(self.work))

    def alone_ms(self, replicas: int) -> dict[str, Floats]:
        """Each metric, if every request had the server to itself."""
        cost, prompts, outputs = self.cost, self.prompts, self.outputs
        cached = self.routing(replicas).cached_tokens
        computed = (prompts - cached).astype(float)
        token_ms = cost.prefill_token_ms + cost.prefill_context_ms * (cached + (computed - 1) / 2)
        ttft = cost.overhead_ms + cost.fixed_ms * np.ceil(computed / LARGEST_BUDGET) + token_ms * computed
        tpot = cost.fixed_ms + cost.decode_ms + cost.context_token_ms * (prompts + outputs / 2 - 1)
        return _metrics(ttft, np.where(outputs > 1, tpot, np.nan), ttft + (outputs - 1) * tpot)

    def _routing(self, replicas: int) -> Routing:
        """By prefix, if that lowers the mean latency enough to be worth a special router. Otherwise in turn.

        The time to simulate a prefix cache grows with its blocks, so here a typical prompt has about 16 large ones.
        """
        if not self.base.prefix_caching:
            return Routing("round_robin", np.arange(len(self.work)) % replicas, np.zeros_like(self.prompts))
        merged = 2 ** int(np.log2(max(self.prompts.mean() / (16 * self.base.block_size), 1)))
        blocks, size = -(-(self.base.kv_blocks or 0) // merged), self.base.block_size * merged
        policy = replace(self.base, token_budget=LARGEST_BUDGET, kv_blocks=blocks, block_size=size)

        def run_with(router: str) -> Generation:
            self.tick()
            return generate(self.work, policy, self.cost, replicas=replicas, router=router)

        in_turn = run_with("round_robin")
        if replicas > 1:
            by_prefix = run_with("prefix")
            if by_prefix.latency_ms.mean() * evidence.AS_GOOD < in_turn.latency_ms.mean():
                return Routing("prefix", by_prefix.replica, by_prefix.cached_tokens)
        return Routing("round_robin", in_turn.replica, in_turn.cached_tokens)

    def _without_hits(self, replicas: int) -> tuple[Workload, StepCost]:
        """The prompts less what is cached, and a cost that still pays for attending to that, at its mean length."""
        cached, cost = self.routing(replicas).cached_tokens, self.cost
        computed = self.prompts - cached
        behind_a_prefill = float(np.average(cached, weights=computed))
        behind_a_decode = float(np.average(cached, weights=self.outputs))
        return Workload(self.work.arrival_ms, input_tokens=computed, output_tokens=self.outputs), replace(
            cost,
            prefill_token_ms=cost.prefill_token_ms + cost.prefill_context_ms * behind_a_prefill,
            decode_ms=cost.decode_ms + cost.context_token_ms * behind_a_decode,
        )

    def _backlog_ms(self, seqs: int, budget: int, hits_as_on: int) -> float:
        work, cost = self._without_hits(hits_as_on)
        self.tick()
        run = generate(select(work, slice(None), np.zeros(len(work))), self._uncached(seqs, budget), cost)
        return float(run.completion_ms.max() - cost.overhead_ms)

    def _uncached(self, seqs: int, budget: int) -> Continuous:
        return replace(self.base, max_seqs=seqs, token_budget=budget, prefix_caching=False)

    def _faster(self, work: Workload, speed: float) -> Workload:
        return work if speed == 1 else traffic.rescale(work, speed * mean_rate_per_s(work))

    def _outcome(self, run: Generation, policy: Continuous) -> Outcome:
        here = reach(run, self.cost, policy.token_budget)
        return Outcome(
            metrics=_metrics(run.ttft_ms, run.tpot_ms, run.latency_ms),
            preemptions=int(run.preemptions.sum()),
            most_running=here.most_running,
            hit_rate=run.hit_rate,
            warnings=beyond(self.cost, here),
        )


def _metrics(*rows: Floats) -> dict[str, Floats]:
    known = (row[np.isfinite(row)] for row in rows)  # A one-token output has no TPOT.
    return {name: row if len(row) else np.zeros(1) for name, row in zip(NAMES, known, strict=True)}
