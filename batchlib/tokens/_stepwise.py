"""Internal: running any scheduler against a clock, one step at a time."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from batchlib._numbers import tie_ms
from batchlib.tokens.policies import Continuous, StepCost
from batchlib.tokens.scheduler import Request, Scheduler, Step
from batchlib.workload import Workload


@dataclass
class Ledger:
    """The requests in order of arrival, and what becomes of them. Lists are in the workload's order."""

    arrivals: deque[tuple[float, Request]]
    requests: list[Request]
    dispatch_ms: list[float]
    first_token_ms: list[float]
    completion_ms: list[float]

    @classmethod
    def of(cls, work: Workload, scheduler: Scheduler) -> "Ledger":
        assert work.input_tokens is not None and work.output_tokens is not None
        requests = list(map(Request, range(len(work)), work.input_tokens.tolist(), work.output_tokens.tolist()))
        arrival_ms, order = work.arrival_ms.tolist(), work.arrival_ms.argsort(kind="stable").tolist()
        arrivals = deque((arrival_ms[i], requests[i]) for i in order if scheduler.accepts(requests[i]))
        return cls(arrivals, requests, *([math.nan] * len(work) for _ in range(3)))


def is_decode(request: Request) -> bool:
    """Every other token is charged as prefill."""
    return request.generated > 0 and request.lacking == 1


def run_stepwise(
    work: Workload,
    policy: Continuous,
    cost: StepCost,
    watch: Callable[[float, float, Step, Scheduler], None] | None = None,
) -> Ledger:
    scheduler = policy._scheduler(policy)
    ledger = Ledger.of(work, scheduler)
    arrivals, now, since_ms = ledger.arrivals, 0.0, 0.0
    # The clock is worked out from whole-number totals since the server was last idle, so no rounding builds up.
    steps = prefill_tokens = decodes = context_tokens = 0
    while arrivals or scheduler.waiting or scheduler.running:
        if not (scheduler.waiting or scheduler.running) and arrivals[0][0] > now:
            now = since_ms = arrivals[0][0]
            steps = prefill_tokens = decodes = context_tokens = 0
        while arrivals and arrivals[0][0] <= now + tie_ms(now):
            scheduler.waiting.append(arrivals.popleft()[1])

        step, start_ms = scheduler.plan(), now
        steps += 1
        for request, tokens in step:
            if is_decode(request):
                decodes, context_tokens = decodes + 1, context_tokens + request.computed
            else:
                prefill_tokens += tokens
        now = since_ms + cost._total_ms(steps, prefill_tokens, decodes, context_tokens)
        if watch:
            watch(start_ms, now, step, scheduler)

        for request, tokens in step:
            if not request.generated:
                if math.isnan(ledger.dispatch_ms[request.index]):
                    ledger.dispatch_ms[request.index] = start_ms
                if tokens == request.lacking:
                    ledger.first_token_ms[request.index] = now
        for request in scheduler.advance(step):
            ledger.completion_ms[request.index] = now
    return ledger
