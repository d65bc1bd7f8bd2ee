"""Running the engine for callers who come and go."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from prometheus_client import generate_latest

from batchlib.engine import Engine, Sequence
from batchlib.ops.files.scrapes import vllm
from batchlib.ops.server.metrics import Metrics


@dataclass
class Caller:
    request: Sequence
    arrival_s: float = field(default_factory=time.perf_counter)
    dispatch_s: float = 0
    first_token_s: float = 0
    last_token_s: float = 0
    sent: int = 0  # Tokens.
    preemptions: int = 0  # Those that the metrics have counted.
    has_left: bool = False
    news: asyncio.Queue[tuple[int, str | None]] = field(default_factory=asyncio.Queue)

    async def tokens(self) -> AsyncIterator[tuple[int, str | None]]:
        """Each token as it is made. The last comes with the reason for stopping."""
        reason = None
        while not reason:
            token, reason = await self.news.get()
            yield token, reason


class Worker:
    """Only `work` changes who is running, and only between steps. So nothing here needs a lock."""

    def __init__(self, engine: Engine, max_queued: int) -> None:
        self.engine, self.scheduler, self.max_queued = engine, engine.scheduler, max_queued
        self.metrics = Metrics(engine.model.name)
        self.callers: dict[int, Caller] = {}
        self.has_work = asyncio.Event()

    def add(self, request: Sequence) -> Caller:
        if len(self.callers) >= self.scheduler.policy.max_seqs + self.max_queued:
            self.metrics.counters[vllm.REJECTED].inc()
            raise asyncio.QueueFull
        self.callers[request.index] = Caller(request)
        self.scheduler.waiting.append(request)
        self.has_work.set()
        return self.callers[request.index]

    async def work(self) -> None:
        while await self.has_work.wait():
            for caller in [caller for caller in self.callers.values() if caller.has_left]:
                self.engine.abort(caller.request)
                self._retire(caller, "abort")
            if self.callers:
                await self._step()
            else:
                self.has_work.clear()

    async def _step(self) -> None:
        start_s, step = time.perf_counter(), self.scheduler.plan()
        await asyncio.to_thread(self.engine.compute, step)  # Meanwhile this thread serves the connections.
        self.metrics.step_tokens.observe(sum(tokens for _, tokens in step))
        self.scheduler.advance(step)
        for request, _ in step:
            caller = self.callers[request.index]
            caller.dispatch_s = caller.dispatch_s or start_s
            self.metrics.counters[vllm.PREEMPTIONS].inc(request.preemptions - caller.preemptions)
            caller.preemptions = request.preemptions
            if request.generated > caller.sent:
                self._emit(caller)

    def _emit(self, caller: Caller) -> None:
        request, counters, times = caller.request, self.metrics.counters, self.metrics.times
        now_s, token = time.perf_counter(), request.token_ids[-1]
        if request.generated == 1:
            caller.first_token_s = now_s
            times["ttft"].observe(now_s - caller.arrival_s)
            counters[vllm.PROMPT_TOKENS].inc(request.input)
            counters[vllm.QUERIES].inc(request.input)
            counters[vllm.HITS].inc(request.cached)
        else:
            times["gap"].observe(now_s - caller.last_token_s)
        counters[vllm.OUTPUT_TOKENS].inc()
        caller.last_token_s, caller.sent, reason = now_s, request.generated, None
        if request.generated == request.output:
            reason = "stop" if token in request.stop_ids else "length"
            times["latency"].observe(now_s - caller.arrival_s)
            times["queue"].observe(caller.dispatch_s - caller.arrival_s)
            if request.generated > 1:
                times["tpot"].observe((now_s - caller.first_token_s) / (request.generated - 1))
            self._retire(caller, reason)
        caller.news.put_nowait((token, reason))

    def _retire(self, caller: Caller, reason: str) -> None:
        del self.callers[caller.request.index]
        self.metrics.finished[reason].inc()

    def metrics_page(self) -> bytes:
        scheduler, gauges = self.scheduler, self.metrics.gauges
        gauges[vllm.RUNNING].set(len(scheduler.running))
        gauges[vllm.WAITING].set(len(scheduler.waiting))
        gauges[vllm.CACHE_USE].set(1 - scheduler.free_blocks / self.engine.kv_blocks)
        return generate_latest(self.metrics.registry)
