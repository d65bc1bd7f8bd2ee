"""Simulating some vLLM replicas on a log, exactly or by a quick estimate."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from batchlib.helpers.numeric import Floats, Ints
from batchlib.ops.blocks import with_large_blocks
from batchlib.ops.planning.criteria import TIE
from batchlib.ops.planning.log import sped_up
from batchlib.summary import most_at_once
from batchlib.tokens import AnyStepCost, Continuous, Generation, StepTable, generate
from batchlib.workload import Workload, select, span_ms

NAMES = {"ttft": "TTFT", "tpot": "TPOT", "latency": "latency"}
QUICK_UP_TO = 60_000  # Blocks filled plus output tokens. A prefix cache simulates so many in about 0.1 s.


class Deployment(NamedTuple):
    seqs: int
    budget: int
    replicas: int


class Outcome(NamedTuple):
    metrics: dict[str, Floats]  # Each in order of arrival, over all the replicas.
    preemptions: int
    hit_rate: float
    most_running: int  # On one replica.


class Routing(NamedTuple):
    """Where a router sends each request, and how much of its prompt it finds cached there."""

    router: str
    replica: Ints
    cached_tokens: Ints


class Fleet:
    """`base` has each replica's cache, and the most slots and the largest budget that it may be given."""

    def __init__(self, work: Workload, cost: AnyStepCost, base: Continuous, progress: Callable[[], object]) -> None:
        self.work, self.cost, self.base, self.progress = work, cost, base, progress
        self.prompts, self.outputs = np.asarray(work.input_tokens), np.asarray(work.output_tokens)
        effort = (self.prompts + self.outputs).sum() / base.block_size + self.outputs.sum()
        self.slow_to_simulate = base.prefix_caching and effort > QUICK_UP_TO
        self.routing, self.backlog_ms = cache(self._routing), cache(self._backlog_ms)

    def with_most_slots(self, replicas: int, budget: int | None = None) -> Deployment:
        budget = budget or self.base.token_budget
        # vLLM refuses more slots than the budget has tokens.
        return Deployment(min(self.base.max_seqs, budget), budget, replicas)

    def simulate(self, deployment: Deployment, speed: float = 1, *, exactly: bool = False) -> Outcome:
        """The outcome with the log replayed `speed` times as fast. It is an estimate if that saves much time."""
        policy = replace(self.base, max_seqs=deployment.seqs, token_budget=deployment.budget)
        replicas, router = deployment.replicas, self.routing(deployment.replicas).router
        self.progress()
        if policy.prefix_caching and (exactly or not self.slow_to_simulate):
            run = generate(sped_up(self.work, speed), policy, self.cost, replicas=replicas, router=router)
        else:
            run = self._one_by_one(replace(policy, prefix_caching=False), replicas, speed)
        left_ms = run.completion_ms - self.cost.overhead_ms - 1e-6  # A slot is free before the overhead is paid.
        shares = (run.replica == number for number in range(replicas))
        most_running = max(most_at_once(run.dispatch_ms[share], left_ms[share]) for share in shares)
        return Outcome(_metrics(run), int(run.preemptions.sum()), run.hit_rate, most_running)

    def _one_by_one(self, policy: Continuous, replicas: int, speed: float) -> Generation:
        """Runs each replica by itself on its share of the log, which is several times quicker than side by side.

        With no prefixes that is exact. With them it is an estimate, since the routing and the hits are held fixed.
        """
        replica = self.routing(replicas).replica
        work, cost = self._without_hits(replicas)
        work, columns = sped_up(work, speed), np.empty((4, len(work)))
        for number in np.unique(replica):
            share = replica == number
            run = generate(select(work, share, work.arrival_ms[share]), policy, cost)
            columns[:, share] = run.first_token_ms, run.completion_ms, run.dispatch_ms, run.preemptions
        first_ms, last_ms, dispatch_ms, preemptions = columns
        return Generation(work, first_ms, last_ms, dispatch_ms=dispatch_ms, preemptions=preemptions, replica=replica)

    def load(self, deployment: Deployment) -> float:
        """The time for the busiest replica to clear its share as a backlog, over the time that it took to arrive."""
        routing = self.routing(deployment.replicas)
        share = 1 / deployment.replicas
        if routing.router != "round_robin":
            share = np.bincount(routing.replica).max() / len(self.work)
        replicas = deployment.replicas if self.base.prefix_caching else 1  # Their number only changes the hits.
        return float(share * self.backlog_ms(deployment.seqs, deployment.budget, replicas) / span_ms(self.work))

    def alone_ms(self, replicas: int) -> dict[str, Floats]:
        """Each metric, if every request had the server to itself."""
        work, cost = self._without_hits(replicas)
        return _metrics(generate(work, replace(self.base, prefix_caching=False), cost, clients=1))

    def _routing(self, replicas: int) -> Routing:
        """Routes by prefix, if that lowers the mean latency enough to be worth a special router. Otherwise in turn."""
        if not self.base.prefix_caching:
            return Routing("round_robin", np.arange(len(self.work)) % replicas, np.zeros_like(self.prompts))
        policy = with_large_blocks(self.base, self.work)

        def run_with(router: str) -> Generation:
            self.progress()
            return generate(self.work, policy, self.cost, replicas=replicas, router=router)

        in_turn = run_with("round_robin")
        if replicas > 1:
            by_prefix = run_with("prefix")
            if by_prefix.latency_ms.mean() * TIE < in_turn.latency_ms.mean():
                return Routing("prefix", by_prefix.replica, by_prefix.cached_tokens)
        return Routing("round_robin", in_turn.replica, in_turn.cached_tokens)

    def _without_hits(self, replicas: int) -> tuple[Workload, AnyStepCost]:
        """The prompts less what is cached, and a cost that still pays for attending to that, at its mean length."""
        cached, cost = self.routing(replicas).cached_tokens, self.cost
        computed = self.prompts - cached
        prefill_ms = cost.prefill_context_ms * float(np.average(cached, weights=computed))
        decode_ms = cost.context_token_ms * float(np.average(cached, weights=self.outputs))
        if isinstance(cost, StepTable):
            rows = {tokens: time_ms + prefill_ms * tokens for tokens, time_ms in cost.time_ms.items()}
            cost = replace(cost, time_ms=rows, per_request_ms=cost.per_request_ms + decode_ms)
        else:
            cost = replace(
                cost, prefill_token_ms=cost.prefill_token_ms + prefill_ms, decode_ms=cost.decode_ms + decode_ms
            )
        return Workload(self.work.arrival_ms, input_tokens=computed, output_tokens=self.outputs), cost

    def _backlog_ms(self, seqs: int, budget: int, replicas: int) -> float:
        work, cost = self._without_hits(replicas)
        policy = replace(self.base, max_seqs=seqs, token_budget=budget, prefix_caching=False)
        self.progress()
        run = generate(select(work, slice(None), np.zeros(len(work))), policy, cost)
        return float(run.completion_ms.max() - cost.overhead_ms)


def _metrics(run: Generation) -> dict[str, Floats]:
    known = (
        row[np.isfinite(row)] for row in (run.ttft_ms, run.tpot_ms, run.latency_ms)
    )  # A one-token output has no TPOT.
    return {name: row if len(row) else np.zeros(1) for name, row in zip(NAMES, known, strict=True)}
