"""The size-or-timeout rule, for real requests."""

import asyncio
import inspect
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, Self, TypeVar

from batchlib._numbers import count, number
from batchlib.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Gathers calls of `submit` into calls of `function`, which takes a list and returns one result for each item.

    A batch leaves when `function` is free, and `max_batch` items wait or the oldest has waited `max_wait_ms`.
    `function` runs on a thread of its own. If it raises, each item of that batch is tried again alone, so it must be
    safe to call twice on an item.

        async with Batcher(model, max_batch=8, max_wait_ms=5) as batcher:
            result = await batcher.submit(item)
    """

    def __init__(self, function: Callable[[list[Item]], Iterable[Result]], max_batch: int, max_wait_ms: float) -> None:
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise InputError(f"function must be a plain (not async) function from a list to a list, not {function!r}")
        self._function = function
        self._max_batch = count("max_batch", max_batch)
        self._max_wait_s = number("max_wait_ms", max_wait_ms) / 1000
        self._waiting: OrderedDict[asyncio.Future[Result], tuple[Item, float]] = OrderedDict()  # Items and deadlines.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="batcher")
        self._worker: asyncio.Task[None] | None = None
        self._closed = False

    async def submit(self, item: Item) -> Result:
        """This item's result, or its own error. A caller that is cancelled while it waits gives up its place."""
        if self._closed:
            raise RuntimeError("this batcher is closed")
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Result] = loop.create_future()
        self._waiting[answer] = item, loop.time() + self._max_wait_s
        if self._worker is None or self._worker.done():
            self._arrived = asyncio.Event()
            self._worker = loop.create_task(self._serve())
        self._arrived.set()
        try:
            return await answer
        finally:
            self._waiting.pop(answer, None)

    async def close(self) -> None:
        """Refuses new items, sends the waiting ones without further delay, and returns once all are answered."""
        await asyncio.sleep(0)  # Tasks that were just made to call `submit` have not started yet.
        self._closed = True
        if self._worker is not None and not self._worker.done():
            self._arrived.set()
            await asyncio.shield(self._worker)
        self._thread.shutdown(wait=False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _serve(self) -> None:
        while self._waiting:
            _, deadline = next(iter(self._waiting.values()))
            if len(self._waiting) >= self._max_batch or asyncio.get_running_loop().time() >= deadline or self._closed:
                taken = [self._waiting.popitem(last=False) for _ in range(min(len(self._waiting), self._max_batch))]
                await self._run({answer: item for answer, (item, _) in taken})
            else:
                self._arrived.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await self._arrived.wait()

    async def _run(self, batch: dict[asyncio.Future[Result], Item]) -> None:
        if not (batch := {answer: item for answer, item in batch.items() if not answer.cancelled()}):
            return
        outcome = await asyncio.get_running_loop().run_in_executor(self._thread, self._call, list(batch.values()))
        if isinstance(outcome, Exception) and len(batch) > 1:
            del outcome  # Its traceback holds the failed batch's memory.
            for answer, item in batch.items():
                await self._run({answer: item})
            return
        if isinstance(outcome, list) and len(outcome) != len(batch):  # Nobody can tell which result is whose.
            outcome = ValueError(f"the function returned {len(outcome)} results for {len(batch)} items")
        for place, answer in enumerate(batch):
            if answer.cancelled():
                continue
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome[place])

    def _call(self, items: list[Item]) -> list[Result] | Exception:
        try:
            results = self._function(items)
            if isinstance(results, str | Mapping | Set) or not isinstance(results, Iterable):
                raise TypeError(f"the function must return a list, not {type(results).__name__}")
            return list(results)
        except BaseException as error:
            if isinstance(error, Exception) and not isinstance(error, StopIteration):
                return error
            return RuntimeError(f"the function raised {error!r}")  # Raised as it is, it would stop the event loop.
