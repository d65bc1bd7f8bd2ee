"""A plain function as a batching policy: what it is shown, and what it may answer.

    def four_or_six_ms(now_ms, waiting):
        deadline_ms = waiting[0].arrival_ms + 6
        return waiting[:4] if len(waiting) >= 4 or now_ms >= deadline_ms else WaitUntil(deadline_ms)

The simulator and the live batcher both ask through an `Asker`, so one function serves both.
"""

import inspect
import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple, NoReturn

from batchlib.errors import InputError
from batchlib.helpers.numeric import text, tie_ms

MAX_WAITS = 100_000  # A policy that waits this many times in a row is never going to send.
NEAR_AN_END = 64  # This close to the queue's front or back, walking there beats listing it all.


@dataclass(frozen=True, slots=True)
class WaitUntil:
    """Send nothing yet. The policy is asked again at `time_ms`, or sooner if the queue changes.

    `WaitUntil(math.inf)` waits for the next arrival.
    """

    time_ms: float


class Request(NamedTuple):
    """`index` is the request's place in the workload. `input_tokens` is None if the workload has no lengths."""

    index: int  # type: ignore[assignment]
    arrival_ms: float
    samples: int
    input_tokens: int | None


class Waiting(Sequence[Request]):
    """The queue, oldest first and read-only. Either end is quick to read, however long it is."""

    def __init__(self, queue: OrderedDict[int, Request]) -> None:
        self._queue = queue
        self._listed: list[Request] | None = None

    def __len__(self) -> int:
        return len(self._queue)

    def __iter__(self) -> Iterator[Request]:
        return iter(self._queue.values())

    def __reversed__(self) -> Iterator[Request]:
        return reversed(self._queue.values())

    def __getitem__(self, at: Any) -> Any:
        if at == 0 and self._queue:  # What nearly every policy looks at.
            return next(iter(self._queue.values()))
        try:
            places = range(len(self._queue))[at]
        except IndexError:
            raise IndexError(f"there is no waiting[{at}], since only {len(self)} are waiting") from None
        if isinstance(places, int):
            return self._between(places, places + 1)[0]
        return self._between(places.start, places.stop) if places.step == 1 else list(self)[at]

    def _between(self, start: int, stop: int) -> list[Request]:
        if start < NEAR_AN_END:
            return list(islice(self._queue.values(), start, stop))
        if len(self) - stop < NEAR_AN_END:
            return list(islice(reversed(self), len(self) - stop, len(self) - start))[::-1]
        self._listed = self._listed or list(self)
        return self._listed[start:stop]

    def __repr__(self) -> str:
        return repr(list(self))


PolicyFunction = Callable[[float, Waiting], Iterable[Request] | WaitUntil]


class Asker:
    """Keeps a policy's `queue`, by index, and refuses any answer that no server could carry out."""

    def __init__(self, function: PolicyFunction) -> None:
        _check_function(function)
        self.function = function
        self.queue: OrderedDict[int, Request] = OrderedDict()
        self.until_ms = math.inf  # What it last asked to wait for.
        self.waits = 0

    def ask(self, now_ms: float) -> list[Request]:
        """The batch, which has left the queue. If there is none, ask again at `until_ms`."""
        if now_ms >= self.until_ms:
            self.waits += 1
        # A policy that waits for the present is asked again a moment later. In floating point, a request that
        # arrived at 0.7 has not quite waited 0.1 at 0.7 + 0.1.
        later_ms = now_ms + tie_ms(now_ms)
        for moment_ms in (now_ms, later_ms):
            answer = self.function(moment_ms, Waiting(self.queue))
            if type(answer) is not WaitUntil:
                return self._take(answer, now_ms)
            self.until_ms = self._time_of(answer, now_ms)
            if self.waits >= MAX_WAITS:
                self.refuse_to_wait(f"it has answered WaitUntil {MAX_WAITS:,} times in a row")
            if self.until_ms > later_ms:
                return []
            if self.until_ms < now_ms - tie_ms(now_ms):
                self._refuse(now_ms, f"WaitUntil({text(self.until_ms)}), which is in the past")
        self._refuse(now_ms, f"WaitUntil({text(now_ms)}), which is not in the future. Send a batch, or wait longer")

    def _time_of(self, answer: WaitUntil, now_ms: float) -> float:
        time_ms = answer.time_ms
        is_number = type(time_ms) is float or (isinstance(time_ms, Real) and not isinstance(time_ms, bool))
        if not is_number or math.isnan(time_ms):
            self._refuse(now_ms, f"WaitUntil({time_ms!r:.60}), but that needs a time in ms")
        return float(time_ms)

    def _take(self, answer: Any, now_ms: float) -> list[Request]:
        if isinstance(answer, Request):
            self._refuse(now_ms, "one request by itself. A batch is a list, as in waiting[:1]")
        if not isinstance(answer, Iterable) or isinstance(answer, str):
            self._refuse(now_ms, f"{answer!r:.60}. Return some of `waiting` as the batch, or WaitUntil(time_ms)")
        batch = list(islice(answer, len(self.queue) + 1))  # It may be a generator that never ends.
        if not batch:
            self._refuse(now_ms, "an empty batch. To send nothing yet, return WaitUntil(time_ms)")
        chosen = set()
        for request in batch:
            if not isinstance(request, Request):
                self._refuse(now_ms, f"a batch that holds {request!r:.60}, which is not an item of `waiting`")
            if request.index in chosen:
                self._refuse(now_ms, f"request {request.index} twice")
            if self.queue.get(request.index) != request:
                self._refuse(now_ms, f"request {request.index}, which is not waiting: a request cannot be sent twice")
            chosen.add(request.index)
        for index in chosen:
            del self.queue[index]
        self.until_ms, self.waits = math.inf, 0
        return batch

    def _refuse(self, now_ms: float, what: str) -> NoReturn:
        self.until_ms = math.inf
        raise InputError(f"at {now_ms:.10g} ms the policy returned {what}")

    def refuse_to_wait(self, why: str) -> NoReturn:
        self.until_ms, self.waits = math.inf, 0
        raise InputError(f"the policy never sends request {next(iter(self.queue))}: {why}")


def _check_function(function: Any) -> None:
    wanted = "a batching policy such as SizeOrTimeout(4, 6), or a plain function of (now_ms, waiting)"
    if not callable(function) or inspect.isclass(function) or inspect.iscoroutinefunction(function):
        raise InputError(f"policy must be {wanted}, not {function!r}")
    try:
        inspect.signature(function).bind(0.0, [])
    except (TypeError, ValueError):
        raise InputError(f"policy must be {wanted}, but {function!r} does not take those two") from None
