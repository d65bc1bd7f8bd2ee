"""Chapter 9's pretend hardware, which runs on clocks of its own and keeps a record of what an answer did to it."""

import asyncio
import heapq
import itertools
import sys
import types
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

EARLIER_WORK_MS = 250
COLD_START_MS, HICCUP_MS = 400, 60
CLOCK_STARTS_S = 100  # Not 0, so that one reading cannot pass for a duration.
MODEL_MS = 10


def device_ms(size: int) -> float:
    return 5 + 1.5 * size


@dataclass(frozen=True)
class Call:
    """A call of "run", "synchronize" or "clock", made when the device had `queued_ms` of work left."""

    name: str
    at_ms: float
    queued_ms: float
    size: int = 0
    work_ms: float = 0


Timed = tuple[Any, list[Call]]  # An answer's result, and the calls that it made.


class Device:
    """Like a GPU, it only queues the work that it is given. Some is queued already.

    If it is `noisy`, a size's first call is slow, and of every three calls one has a hiccup and one is a little quick.
    It also slows a little with each call, so that a result shows which timings went into it.
    """

    def __init__(self, noisy: bool) -> None:
        self.noisy = noisy
        self.now_ms, self.queued_ms = 0.0, float(EARLIER_WORK_MS)
        self.runs: Counter[int] = Counter()
        self.calls: list[Call] = []

    def run(self, size: int) -> None:
        self.runs[size] += 1
        work_ms = device_ms(size)
        if self.noisy:
            work_ms += (HICCUP_MS, -1, 0)[(self.runs[size] + size) % 3] + self.runs[size] / 10
            if self.runs[size] == 1:
                work_ms += COLD_START_MS
        self.calls.append(Call("run", self.now_ms, self.queued_ms, size, work_ms))
        self.queued_ms += work_ms

    def synchronize(self) -> None:
        self.calls.append(Call("synchronize", self.now_ms, self.queued_ms))
        self.now_ms, self.queued_ms = self.now_ms + self.queued_ms, 0

    def clock(self) -> float:
        self.calls.append(Call("clock", self.now_ms, self.queued_ms))
        return CLOCK_STARTS_S + self.now_ms / 1000


def on_device(function: Callable[..., Any], *arguments: Any, noisy: bool = False) -> Timed | None:
    """Calls an answer on a new device. Gives None if it returns nothing."""
    device = Device(noisy)
    result = function(device.run, device.synchronize, device.clock, *arguments)
    return None if result is None or result is ... else (result, device.calls)


class VirtualLoop(asyncio.AbstractEventLoop):
    """An event loop that jumps its clock forward in place of sleeping. It needs no thread, socket or real clock."""

    def __init__(self) -> None:
        self.now_s, self.closed = 0.0, False
        self.ready: deque[asyncio.Handle] = deque()
        self.timers: list[tuple[float, int, asyncio.TimerHandle]] = []
        self.order = itertools.count()
        self.tasks: list[asyncio.Task[Any]] = []
        self.interruption: BaseException | None = None

    def time(self) -> float:
        return self.now_s

    def get_debug(self) -> bool:
        return False

    def is_running(self) -> bool:
        return not self.closed

    def is_closed(self) -> bool:
        return self.closed

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        handle = asyncio.Handle(callback, args, self, context)
        self.ready.append(handle)
        return handle

    call_soon_threadsafe = call_soon  # type: ignore[assignment]

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        heapq.heappush(self.timers, (when, next(self.order), timer))
        return timer

    def call_later(self, delay: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        return self.call_at(self.now_s + delay, callback, *args, context=context)

    def _timer_handle_cancelled(self, handle: asyncio.TimerHandle) -> None:
        """A cancelled timer is skipped when its time comes."""

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> Any:
        task = asyncio.Task(coro, loop=self, **options)
        self.tasks.append(task)
        return task

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        future = self.create_future()
        future.set_result(func(*args))
        return future

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        self.note(context.get("exception"))

    def note(self, error: BaseException | None) -> None:
        """Keeps the error with which the checker stops an endless loop, since asyncio would swallow it."""
        if error and not isinstance(error, Exception | asyncio.CancelledError):
            self.interruption = error

    def advance(self, until_s: float) -> None:
        """Runs everything that is due by then."""
        while self.ready or (self.timers and self.timers[0][0] <= until_s):
            if not self.ready:
                self.now_s = max(self.now_s, self.timers[0][0])
            while self.timers and self.timers[0][0] <= self.now_s:
                self.ready.append(heapq.heappop(self.timers)[2])
            handle = self.ready.popleft()
            if not handle.cancelled():
                handle._run()
            for task in [task for task in self.tasks if task.done()]:
                self.tasks.remove(task)
                self.note(None if task.cancelled() else task.exception())
            if self.interruption:
                raise self.interruption

    def cancel_tasks(self) -> None:
        for _ in range(3):  # A bare `except` can swallow a cancellation.
            for task in self.tasks:
                task.cancel()
            self.advance(self.now_s)
        _UNSTOPPABLE.extend(self.tasks)

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        """Stands in for the loop and the task that are running in this thread, as a notebook's are."""
        outer, hooks = asyncio._get_running_loop(), sys.get_asyncgen_hooks()
        task = asyncio.current_task(outer) if outer else None
        if outer and task:
            asyncio._leave_task(outer, task)
        asyncio._set_running_loop(self)
        sys.set_asyncgen_hooks(None, None)
        try:
            yield
        finally:
            sys.set_asyncgen_hooks(*hooks)
            asyncio._set_running_loop(outer)
            if outer and task:
                asyncio._enter_task(outer, task)
            self.closed = True
            self.ready.clear()
            self.timers.clear()


# Tasks that swallow every cancellation. Collecting one would run its code again, with no guard to watch it.
_UNSTOPPABLE: list[asyncio.Task[Any]] = []

Caller = tuple[Any, ...]  # When it arrives, its text and, if it cancels, when.


@dataclass(frozen=True)
class Batch:
    """One call of the model, with whatever it was given."""

    start_ms: float
    texts: Any


@dataclass
class Record:
    """What `serve` did. `done_ms` has each caller's time under its place in the list."""

    batches: list[Batch] = field(default_factory=list)
    done_ms: dict[int, float] = field(default_factory=dict)
    returned_ms: float | None = None


@dataclass(frozen=True)
class Fate:
    """What one caller got. Only the `words` are judged, and the rest serves to explain them."""

    words: str
    got: Any = field(compare=False)
    record: Record = field(compare=False)

    def __repr__(self) -> str:
        return repr(self.words)


def goes_smoothly(callers: list[Caller]) -> bool:
    """Whether nobody fails or cancels. Only then do all sound answers agree on the times."""
    return all(text != "bad" and not cancel_ms for _, text, *cancel_ms in callers)


class _Service(asyncio.Queue[Any]):
    """The queue that `serve` is given, with the callers who fill it and the model behind it."""

    def __init__(self, loop: VirtualLoop, callers: list[Caller]) -> None:
        super().__init__()
        self.loop, self.callers, self.record = loop, callers, Record()
        self.futures = [loop.create_future() for _ in callers]
        for (arrival_ms, text, *cancel_ms), future in zip(callers, self.futures, strict=True):
            future.add_done_callback(self.note_done)
            loop.call_at(arrival_ms / 1000, self.put_nowait, (text, future))
            if cancel_ms:
                loop.call_at(cancel_ms[0] / 1000, future.cancel)

    def now_ms(self) -> float:
        return round(1000 * self.loop.time(), 2)

    def note_done(self, future: asyncio.Future[Any]) -> None:
        self.record.done_ms[self.futures.index(future)] = self.now_ms()

    def note_return(self, _: asyncio.Future[Any]) -> None:
        self.record.returned_ms = self.now_ms()

    async def get(self) -> Any:
        if self.loop.is_closed():  # As Python exits, an unstoppable task would swallow an error here for ever.
            await self.pause()
        return await super().get()

    @types.coroutine
    def pause(self) -> Generator[None, None, None]:
        """Like `asyncio.sleep(0)`, but with no global name, since those may be gone as Python exits."""
        yield

    async def model(self, texts: Any) -> list[str]:
        texts = texts if isinstance(texts, str) else list(texts)
        self.record.batches.append(Batch(self.now_ms(), texts))
        await asyncio.sleep(MODEL_MS / 1000)
        if "bad" in texts:
            raise RuntimeError("the model cannot take this input")
        return [text.upper() for text in texts]

    def fate(self, at: int) -> Fate:
        future, (_, _, *cancel_ms) = self.futures[at], self.callers[at]
        if cancel_ms:  # Whether its answer came first depends on choices that the statement leaves open.
            return Fate("cancels", None, self.record)
        if not future.done():
            return Fate("no answer", None, self.record)
        if future.cancelled():
            return Fate("cancelled by serve", None, self.record)
        if future.exception():
            return Fate("error", future.exception(), self.record)
        when = f" at {self.record.done_ms[at]:g} ms" if goes_smoothly(self.callers) else ""
        return Fate(f"{future.result()}{when}", future.result(), self.record)


def with_callers(serve: Callable[..., Any], callers: list[Caller], max_batch: int, max_wait_ms: float) -> list[Fate]:
    """What each caller got."""
    loop = VirtualLoop()  # type: ignore[abstract]
    with loop.in_charge():
        service = _Service(loop, callers)
        worker = asyncio.ensure_future(serve(service, service.model, max_batch, max_wait_ms / 1000))
        worker.add_done_callback(service.note_return)
        # Time enough for each caller to wait out a timer and be run four times.
        loop.advance((callers[-1][0] + len(callers) * (max_wait_ms + 4 * MODEL_MS)) / 1000)
        worker.remove_done_callback(service.note_return)
        try:
            if worker.done():
                worker.result()
            return [service.fate(at) for at in range(len(callers))]
        finally:
            for future in service.futures:
                future.remove_done_callback(service.note_done)
            loop.cancel_tasks()


MANY_BAD = ([(0, "a"), (1, "bad"), (2, "c"), (3, "bad"), (4, "e"), (90, "bad"), (120, "g")], 6, 6)


def driven(serve: Callable[..., Any], callers: list[Caller], max_batch: int, max_wait_ms: float) -> list[Fate]:
    """What each caller got, as it is graded.

    An answer that mishandles bad requests has lost that part. So that it does not lose the
    cancellations' part for the same fault, it passes any case that has both.
    """
    has_both = any(len(caller) > 2 for caller in callers) and any(caller[1] == "bad" for caller in callers)
    if has_both and not _handles_bad_requests(serve):
        return [_right_fate(*caller) for caller in callers]
    return with_callers(serve, callers, max_batch, max_wait_ms)


def _handles_bad_requests(serve: Callable[..., Any]) -> bool:
    try:
        return with_callers(serve, *MANY_BAD) == [_right_fate(*caller) for caller in MANY_BAD[0]]
    except Exception:
        return False


def _right_fate(_: float, text: str, *cancel_ms: float) -> Fate:
    words = "error" if text == "bad" else text.upper()
    return Fate("cancels" if cancel_ms else words, None, Record())
