"""A batching policy, for real requests."""

import asyncio
import itertools
import math
from collections.abc import Awaitable, Callable, Iterable
from typing import Generic, Self, TypeVar

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number
from batchlib.live.server import Server
from batchlib.oneshot import SizeOrTimeout
from batchlib.policy import PolicyFunction, Request
from batchlib.timeline import Timeline

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Gathers calls of `submit` into calls of `function`, which takes a list and returns one result for each item.

        async with Batcher(model, max_batch=8, max_wait_ms=5) as batcher:
            result = await batcher.submit(item)

    A batch leaves when `function` is free, and `max_batch` items wait or the oldest has waited `max_wait_ms`. In place of
    those two, `policy` may be any function that `simulate` takes. Its clock starts at the first `submit`.

    A plain `function` runs on a thread of its own, and an async one on the event loop. If it raises, each item of that
    batch is tried again alone, so it must be safe to call twice on an item. It returns a list, an iterator or an array,
    and not a tuple or a table.

    - `queue_limit`: an item that finds this many waiting gets `Rejected`.
    - `queue_timeout_ms`: one that has waited this long gets `TimedOut`, and is not computed.
    - `history`: how many requests `timeline` remembers.
    """

    def __init__(
        self,
        function: Callable[[list[Item]], Iterable[Result] | Awaitable[Iterable[Result]]],
        max_batch: int | None = None,
        max_wait_ms: float | None = None,
        *,
        policy: SizeOrTimeout | PolicyFunction | None = None,
        queue_limit: int | None = None,
        queue_timeout_ms: float | None = None,
        history: int = 10_000,
    ) -> None:
        if policy is None and max_batch is not None and max_wait_ms is not None:
            policy = SizeOrTimeout(max_batch, max_wait_ms)
        elif policy is None or max_batch is not None or max_wait_ms is not None:
            raise InputError("give either max_batch and max_wait_ms, or policy")
        self._server = Server(
            function,
            policy,
            self._now_ms,
            count("history", history, least=0),
            math.inf if queue_limit is None else count("queue_limit", queue_limit),
            math.inf if queue_timeout_ms is None else number("queue_timeout_ms", queue_timeout_ms, positive=True),
        )
        self._indexes = itertools.count()

    async def submit(self, item: Item, *, input_tokens: int | None = None) -> Result:
        """This item's result, or its own error. A caller that is cancelled while it waits gives up its place.

        `input_tokens` is only for the policy to see.
        """
        if self._server.closed:
            raise RuntimeError("this batcher is closed")
        tokens = None if input_tokens is None else count("input_tokens", input_tokens, least=0)
        index = next(self._indexes)
        if index == 0:
            self._clock = asyncio.get_running_loop().time
            self._start_s = self._clock()
        result: Result = await self._server.serve(Request(index, self._now_ms(), 1, tokens), item)
        return result

    def timeline(self) -> Timeline:
        """The last `history` requests to be answered or turned away, in order of arrival."""
        return self._server.timeline()

    async def close(self) -> None:
        """Refuses new items, sends the waiting ones without further delay, and returns once all are answered."""
        await asyncio.sleep(0)  # Tasks that were just made to call `submit` have not started yet.
        await self._server.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _now_ms(self) -> float:
        return 1000 * (self._clock() - self._start_s)
