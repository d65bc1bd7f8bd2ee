"""Sending a workload to a live batcher, each request on time whether or not the earlier ones are answered."""

import asyncio
import time
from collections.abc import Callable, Sequence, Sized
from typing import Any

from batchlib.errors import InputError
from batchlib.helpers.numeric import same_length
from batchlib.helpers.own_loop import on_own_loop
from batchlib.live.calls import ListFunction
from batchlib.live.server import Server
from batchlib.oneshot import SizeOrTimeout
from batchlib.policy import PolicyFunction, Request
from batchlib.timeline import Timeline
from batchlib.workload import Workload

PATIENCE_MS = 10_000  # Once the traffic has ended, a function that sends nothing for this long never will.


def replay(
    work: Workload, policy: SizeOrTimeout | PolicyFunction, function: ListFunction, items: Sequence[Any] | None = None
) -> Timeline:
    """Like `simulate`, but `function` really runs, as behind a `Batcher`, and this takes as long as the workload does.

    Request i submits `items[i]`, or i. Its arrival is the planned one, so a late send counts as latency. Dispatch and
    completion are when `function` was last called on it, and returned. A request that gets an error is "failed"; if
    all do, the first error is raised. So is any error of the policy's.
    """
    if not isinstance(work, Workload):
        raise InputError(f"work must be a Workload, not {type(work).__name__}")
    if isinstance(policy, SizeOrTimeout) and (work.samples != 1).any():
        raise InputError("on a real clock SizeOrTimeout counts requests, so each must have one sample")
    items = range(len(work)) if items is None else items
    if not isinstance(items, Sized):
        raise InputError(f"items must be a list with one entry per request, not {type(items).__name__}")
    same_length("items", len(items), len(work))
    return on_own_loop(record(work, policy, function, list(items), time.perf_counter))


async def record(
    work: Workload,
    policy: SizeOrTimeout | PolicyFunction,
    function: ListFunction,
    items: Sequence[Any],
    clock: Callable[[], float],
) -> Timeline:
    """`replay` on the running event loop, by a `clock` in seconds."""
    tokens = [None] * len(work) if work.input_tokens is None else work.input_tokens.tolist()
    requests = list(map(Request, range(len(work)), work.arrival_ms.tolist(), work.samples.tolist(), tokens))
    errors: dict[int, Exception] = {}

    def now_ms() -> float:
        return 1000 * (clock() - start)

    async def call(request: Request) -> None:
        try:
            await server.serve(request, items[request.index])
        except Exception as error:
            errors[request.index] = error

    server, start = Server(function, policy, now_ms, history=len(work)), clock()
    try:
        async with asyncio.TaskGroup() as callers:
            for request in sorted(requests, key=lambda request: request.arrival_ms):
                while request.arrival_ms - now_ms() > 1e-10:  # A coarse timer can wake too soon.
                    await asyncio.sleep((request.arrival_ms - now_ms()) / 1000)
                if server.policy_error:
                    break
                callers.create_task(call(request))
            if callable(policy):
                await asyncio.sleep(0)  # The last callers join the queue first.
                server.expect_no_more(PATIENCE_MS)
    finally:
        await server.close()
    if server.policy_error:
        raise server.policy_error
    if errors and len(errors) == len(work):
        raise errors[0]
    return server.timeline()
