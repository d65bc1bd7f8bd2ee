"""A queue in front of a model, on a real clock. `Batcher` and `replay` are both made of it."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from batchlib.errors import InputError
from batchlib.helpers.numeric import LARGEST, several
from batchlib.helpers.table import in_full
from batchlib.live.calls import ListFunction, Model, Outcome, as_exception, could_be_columns, must_stop
from batchlib.oneshot import Policy, SizeOrTimeout
from batchlib.policy import Asker, PolicyFunction, Request, Waiting, WaitUntil
from batchlib.timeline import Timeline


class Rejected(asyncio.QueueFull):
    """The queue was at its limit, so the request was not let in."""


class TimedOut(TimeoutError):
    """The request's deadline passed while it waited, so it was not computed."""


class Record(NamedTuple):
    request: Request
    status: str
    batch: int = -1
    dispatch_ms: float = math.nan
    completion_ms: float = math.nan


class Caller(NamedTuple):
    request: Request
    item: Any
    answer: asyncio.Future[Any]


class Server:
    """`now_ms` is its clock. It remembers the last `history` requests that it has finished with."""

    def __init__(
        self,
        function: ListFunction,
        policy: SizeOrTimeout | PolicyFunction,
        now_ms: Callable[[], float],
        history: int,
        queue_limit: float = math.inf,
        queue_timeout_ms: float = math.inf,
    ) -> None:
        self.model, self.now_ms = Model(function, now_ms), now_ms
        self.queue_limit, self.queue_timeout_ms = queue_limit, queue_timeout_ms
        self.asker = Asker(_as_function(policy) if isinstance(policy, Policy) else policy)
        self.callers: dict[int, Caller] = {}  # Those in the asker's queue, by the same index.
        self.records: deque[Record] = deque(maxlen=history)
        self.batches = 0
        self.good_sizes: set[int] = set()  # Batch sizes for which the function has given one result for each item.
        self.worker: asyncio.Task[None] | None = None
        self.closed = False
        self.patience_ms = math.inf  # How long the policy may go without sending. Set it once nobody more will arrive.
        self.policy_error: Exception | None = None

    async def serve(self, request: Request, item: Any) -> Any:
        if len(self.callers) >= self.queue_limit:
            self.records.append(Record(request, "rejected"))
            raise Rejected(f"the queue is at its limit of {self.queue_limit}")
        loop = asyncio.get_running_loop()
        caller = self.callers[request.index] = Caller(request, item, loop.create_future())
        self.asker.queue[request.index] = request
        if self.worker is None or self.worker.done():
            self.changed = asyncio.Event()
            self.worker = loop.create_task(self._work())
        self.changed.set()
        alarm = None
        if self.queue_timeout_ms < math.inf:
            alarm = loop.call_later(self.queue_timeout_ms / 1000, self._remove, caller, "timed_out")
        try:
            return await caller.answer
        finally:
            self._remove(caller, "cancelled")
            if alarm:
                alarm.cancel()

    def expect_no_more(self, patience_ms: float) -> None:
        self.patience_ms = patience_ms
        if self.worker:
            self.changed.set()

    async def close(self) -> None:
        self.closed = True
        self.expect_no_more(LARGEST)
        if self.worker is not None and not self.worker.done():
            await asyncio.shield(self.worker)
        self.model.thread.shutdown(wait=False)

    def timeline(self) -> Timeline:
        records = sorted(self.records.copy())
        return Timeline(
            [record.request.arrival_ms for record in records],
            [record.dispatch_ms for record in records],
            [record.completion_ms for record in records],
            batch=[record.batch for record in records],
            samples=[record.request.samples for record in records],
            status=[record.status for record in records],
        )

    def _remove(self, caller: Caller, status: str, error: Exception | None = None) -> None:
        """Takes a caller out of the queue unserved, if it is still there."""
        if self.callers.pop(caller.request.index, None):
            del self.asker.queue[caller.request.index]
            self._turn_away(caller, status, error)
            self.changed.set()

    def _turn_away(self, caller: Caller, status: str, error: Exception | None = None) -> None:
        self.records.append(Record(caller.request, status))
        if not caller.answer.done():
            caller.answer.set_exception(error or TimedOut(f"not started within {in_full(self.queue_timeout_ms)} ms"))

    async def _work(self) -> None:
        while self.callers:
            batch: list[Caller] = []
            try:
                batch = await self._next_batch()
                await self._run(batch)
            except BaseException as error:  # Neither a broken policy nor an interruption may leave anybody waiting.
                self.policy_error = as_exception(error, "the batcher")
                for caller in batch:
                    if not caller.answer.done():
                        self._turn_away(caller, "failed", self.policy_error)
                for caller in list(self.callers.values()):
                    self._remove(caller, "failed", self.policy_error)
                if must_stop(error):
                    raise

    async def _next_batch(self) -> list[Caller]:
        now_ms = free_ms = self.now_ms()
        while self.callers:
            batch = self.asker.ask(now_ms)
            if batch:
                return [self.callers.pop(request.index) for request in batch]
            until_ms = self.asker.until_ms
            newest = next(reversed(self.asker.queue.values()))
            if until_ms > max(free_ms, newest.arrival_ms) + self.patience_ms:
                self.asker.refuse_to_wait(f"the traffic has ended, and it wants to wait until {until_ms:.10g} ms")
            if self.closed:  # Nobody more can come, so skip to the end of the wait.
                now_ms = until_ms
                continue
            self.changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout((until_ms - now_ms) / 1000 if until_ms <= LARGEST else None):
                    await self.changed.wait()
            now_ms = self.now_ms()
        return []

    async def _run(self, batch: list[Caller]) -> None:
        batch = [caller for caller in batch if self._still_wanted(caller)]
        if not batch:
            return
        dispatch_ms, outcome, completion_ms = await self.model.call([caller.item for caller in batch])
        if len(batch) > 1 and self._needs_retry(outcome, len(batch)):
            del outcome  # Its traceback holds the failed batch's memory.
            for caller in batch:
                await self._run([caller])
            return
        if isinstance(outcome, list) and len(outcome) != len(batch):  # Nobody can tell which result is whose.
            outcome = ValueError(
                f"the function returned {several(len(outcome), 'result')} for {several(len(batch), 'item')}"
            )
        if isinstance(outcome, list):
            self.good_sizes.add(len(batch))
        for place, caller in enumerate(batch):
            if caller.answer.cancelled():
                status = "cancelled"
            elif isinstance(outcome, Exception):
                status = "failed"
                caller.answer.set_exception(outcome)
            else:
                status = "ok"
                caller.answer.set_result(outcome[place])
            self.records.append(Record(caller.request, status, self.batches, dispatch_ms, completion_ms))
        self.batches += 1

    def _needs_retry(self, outcome: Outcome, size: int) -> bool:
        """Whether to run each item alone: after an error, or if the results might be columns and not rows.

        Columns have the right count at only one batch size, so a success at another size rules them out.
        """
        if isinstance(outcome, Exception):
            return True
        is_proven = any(good != size for good in self.good_sizes)
        return not is_proven and len(outcome) == size and could_be_columns(outcome)

    def _still_wanted(self, caller: Caller) -> bool:
        """A caller may have left, or run out of time, since the event loop last had a chance to notice."""
        if caller.answer.cancelled():
            self._turn_away(caller, "cancelled")
        elif self.now_ms() > caller.request.arrival_ms + self.queue_timeout_ms:
            self._turn_away(caller, "timed_out")
        return not caller.answer.done()


def _as_function(policy: Policy) -> PolicyFunction:
    if type(policy) is not SizeOrTimeout or policy.unit not in ("samples", "requests"):
        raise InputError(f"a live batcher follows a function, or SizeOrTimeout in requests, and not {policy!r}")

    def size_or_timeout(now_ms: float, waiting: Waiting) -> list[Request] | WaitUntil:
        deadline_ms = waiting[0].arrival_ms + policy.max_wait_ms
        if len(waiting) >= policy.max_batch or now_ms >= deadline_ms:
            return list(waiting[: policy.max_batch])
        return WaitUntil(deadline_ms)

    return size_or_timeout
