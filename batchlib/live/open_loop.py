"""Sending a workload to a live batcher, each request on time whether or not the earlier ones are answered."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from batchlib._numbers import same_length
from batchlib.errors import InputError
from batchlib.live.batcher import Batcher
from batchlib.oneshot.size_or_timeout import SizeOrTimeout
from batchlib.timeline import Timeline
from batchlib.workload import Workload

ListFunction = Callable[[list[Any]], Iterable[Any]]


def replay(
    work: Workload, policy: SizeOrTimeout, function: ListFunction, items: Sequence[Any] | None = None
) -> Timeline:
    """Like `simulate`, but `function` really runs, behind a `Batcher`, and this takes as long as the workload does.

    Request i submits `items[i]`, or i. Its arrival is the planned one, so a late send counts as latency. Dispatch and
    completion are when `function` was last called on it, and returned. A request that gets an error is "failed"; if
    all do, the first error is raised.
    """
    if not isinstance(work, Workload):
        raise InputError(f"work must be a Workload, not {type(work).__name__}")
    if type(policy) is not SizeOrTimeout or policy.unit not in ("samples", "requests"):
        raise InputError(f"a live batcher follows SizeOrTimeout and counts requests, so it cannot follow {policy!r}")
    if (work.samples != 1).any():
        raise InputError("a live batcher counts requests, so each must have one sample")
    if not isinstance(items := range(len(work)) if items is None else items, Sized):
        raise InputError(f"items must be a list with one entry per request, not {type(items).__name__}")
    same_length("items", len(items), len(work))
    Batcher(function, policy.max_batch, policy.max_wait_ms)  # Refuses an unfit function before it is wrapped below.
    return _on_own_loop(record(work, policy, function, list(items), time.perf_counter))


async def record(
    work: Workload, policy: SizeOrTimeout, function: ListFunction, items: Sequence[Any], clock: Callable[[], float]
) -> Timeline:
    dispatch_ms, completion_ms = np.full((2, len(work)), np.nan)
    errors: dict[int, Exception] = {}
    start = clock()

    def now_ms() -> float:
        return 1000 * (clock() - start)

    def timed(requests: list[int]) -> Iterable[Any]:
        dispatch_ms[requests] = now_ms()
        try:
            results = function([items[request] for request in requests])
            return list(results) if hasattr(results, "__next__") else results  # A generator works as it is read.
        finally:
            completion_ms[requests] = now_ms()

    async def call(request: int) -> None:
        try:
            await batcher.submit(request)
        except Exception as error:
            errors[request] = error

    # The callers finish before the batcher closes, or the last batch would skip its wait.
    async with Batcher(timed, policy.max_batch, policy.max_wait_ms) as batcher, asyncio.TaskGroup() as callers:
        for request in np.argsort(work.arrival_ms, kind="stable").tolist():
            while (early_ms := work.arrival_ms[request] - now_ms()) > 1e-10:  # A coarse timer can wake too soon.
                await asyncio.sleep(early_ms / 1000)
            callers.create_task(call(request))
    if errors and len(errors) == len(work):
        raise errors[0]
    status = ["failed" if request in errors else "ok" for request in range(len(work))]
    return Timeline(work.arrival_ms, dispatch_ms, completion_ms, status=status)


def _on_own_loop(recording: Coroutine[Any, Any, Timeline]) -> Timeline:
    """Runs on another thread, since a notebook's own already has an event loop."""
    interrupted: Future[None] = Future()

    async def main() -> Timeline:
        task = asyncio.create_task(recording)
        asyncio.wrap_future(interrupted).add_done_callback(lambda _: task.cancel())
        return await task

    with ThreadPoolExecutor(1, thread_name_prefix="replay") as thread:
        try:
            return thread.submit(asyncio.run, main()).result()
        except KeyboardInterrupt:
            interrupted.set_result(None)
            raise
