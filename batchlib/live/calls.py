"""Calling someone's model on a batch, whether it is plain or async, and whatever it raises."""

import asyncio
import inspect
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from operator import length_hint
from typing import Any

from batchlib.errors import InputError

ListFunction = Callable[[list[Any]], Any]
Outcome = list[Any] | Exception


class Model:
    """Runs a plain function on a thread of its own, and an async one on the event loop."""

    def __init__(self, function: ListFunction, now_ms: Callable[[], float]) -> None:
        if not callable(function):
            raise InputError(f"function must be a function from a list to a list, not {function!r}")
        self.function, self.now_ms = function, now_ms
        self.thread = ThreadPoolExecutor(1, thread_name_prefix="batcher")

    async def call(self, items: list[Any]) -> tuple[float, Outcome, float]:
        """When the call began, what came of it, and when it ended."""
        start_ms, outcome, end_ms = await asyncio.get_running_loop().run_in_executor(self.thread, self._begin, items)
        if not inspect.isawaitable(outcome):
            return start_ms, outcome, end_ms
        try:  # An async function has so far only made its coroutine, which runs here, on the event loop.
            outcome = _listed(await outcome)
        except BaseException as error:
            if must_stop(error):
                raise
            outcome = as_exception(error)
        return start_ms, outcome, self.now_ms()

    def _begin(self, items: list[Any]) -> tuple[float, Any, float]:
        start_ms = self.now_ms()
        try:
            results = self.function(items)
            return start_ms, results if inspect.isawaitable(results) else _listed(results), self.now_ms()
        except BaseException as error:
            return start_ms, as_exception(error), self.now_ms()


def _listed(results: Any) -> list[Any]:
    """Refuses a tuple, which is how a function returns several outputs, and a table, which would give its columns."""
    is_array = hasattr(results, "shape") and not hasattr(results, "columns")
    if not is_array and not isinstance(results, list | Iterator):
        raise TypeError(
            f"the function must return a list or an array with one result for each item, not {type(results).__name__}. "
            "For several outputs, return list(zip(labels, scores)); for a DataFrame, frame.to_dict('records')"
        )
    return list(results)


def could_be_columns(results: list[Any]) -> bool:
    """Whether a result is as long as the batch, as `labels` is when a batch of two gives `[labels, scores]`."""
    lengths = [length_hint(result) for result in results if not isinstance(result, str | bytes | Mapping)]
    return len(results) in lengths


def must_stop(error: BaseException) -> bool:
    """Whether the running task was interrupted or cancelled, as opposed to failed by the code that it called."""
    if isinstance(error, KeyboardInterrupt | GeneratorExit):
        return True
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def as_exception(error: BaseException, raised_by: str = "the function") -> Exception:
    """An error that a future can carry. Some, such as SystemExit, would stop the event loop."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    return RuntimeError(f"{raised_by} raised {error!r}")
