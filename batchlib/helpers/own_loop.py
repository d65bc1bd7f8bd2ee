"""Waiting for a coroutine from ordinary code."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def on_own_loop(recording: Coroutine[Any, Any, Result]) -> Result:
    """Runs on another thread, since a notebook's own already has an event loop. Ctrl-C cancels it."""
    interrupted: Future[None] = Future()

    async def main() -> Result:
        task = asyncio.create_task(recording)
        asyncio.wrap_future(interrupted).add_done_callback(lambda _: task.cancel())
        return await task

    with ThreadPoolExecutor(1, thread_name_prefix="replay") as thread:
        try:
            return thread.submit(asyncio.run, main()).result()
        except KeyboardInterrupt:
            interrupted.set_result(None)
            raise
