"""Chapter 9's named mistakes. A mistake's docstring is its feedback."""

import asyncio
import statistics
from collections.abc import Awaitable, Callable
from typing import Any

from workbook.check import worked_solutions

worked = worked_solutions(__file__)
fit_cost, time_once, time_sizes = worked["fit_cost"], worked["time_once"], worked["time_sizes"]

Run = Callable[[int], None]
Wait = Callable[[], None]
Clock = Callable[[], float]
Model = Callable[[list[str]], Awaitable[list[str]]]
Queue = asyncio.Queue[Any]

# ---- fit_cost


def swapped(sizes: list[int], times_ms: list[float]) -> tuple[float, ...]:
    """The two numbers are swapped.

    Most fitting functions give the slope first. The slope is the time per sample, and the intercept is the fixed time.
    """
    return fit_cost(sizes, times_ms)[::-1]


def through_the_ends(sizes: list[int], times_ms: list[float]) -> tuple[float, float]:
    """The line goes through the timings at its two ends only.

    Then the noise in those two decides everything. Least squares gives every timing a say.
    """
    return fit_cost([sizes[0], sizes[-1]], [times_ms[0], times_ms[-1]])


def size_on_time(sizes: list[int], times_ms: list[float]) -> tuple[float, float]:
    """The sizes are fitted to the times.

    The time depends on the size, so the sizes are x and the times are y.
    """
    return fit_cost(times_ms, sizes)


def mixed_divisors(sizes: list[int], times_ms: list[float]) -> tuple[float, float]:
    """The slope is n / (n - 1) times too steep, as when a covariance over n - 1 is divided by a variance over n.

    Those are the defaults of np.cov and np.var, for n timings. Use the same divisor in both.
    """
    mean_ms, factor = statistics.mean(times_ms), len(sizes) / (len(sizes) - 1)
    return fit_cost(sizes, [mean_ms + factor * (ms - mean_ms) for ms in times_ms])


# ---- time_once


def no_wait_after(run: Run, synchronize: Wait, clock: Clock, size: int) -> float:
    """The clock stops before the device has finished.

    run only queues the work, so you timed the queueing. Synchronise before you read the clock.
    """
    synchronize()
    return time_once(run, lambda: None, clock, size)


def no_wait_before(run: Run, synchronize: Wait, clock: Clock, size: int) -> float:
    """The clock starts while earlier work is still running.

    Your time includes the end of somebody else's. Synchronise before you start the clock, too.
    """
    start_s = clock()
    run(size)
    synchronize()
    return 1000 * (clock() - start_s)


def in_seconds(run: Run, synchronize: Wait, clock: Clock, size: int) -> float:
    """Seconds in place of milliseconds.

    The clock counts seconds, as time.perf_counter does.
    """
    return time_once(run, synchronize, clock, size) / 1000


# ---- time_sizes


def no_warm_up(run: Run, synchronize: Wait, clock: Clock, sizes: list[int], repeats: int) -> list[float]:
    """There is no warm-up.

    A median survives one slow call in three, but not the cold call and a hiccup as well.
    """
    return [statistics.median(time_once(run, synchronize, clock, size) for _ in range(repeats)) for size in sizes]


def one_size_warmed(run: Run, synchronize: Wait, clock: Clock, sizes: list[int], repeats: int) -> list[float]:
    """Only the first size is warmed up.

    Each new shape of input has set-up work of its own.
    """
    run(sizes[0])
    return no_warm_up(run, synchronize, clock, sizes, repeats)


def one_sample(run: Run, synchronize: Wait, clock: Clock, sizes: list[int], repeats: int) -> list[float]:
    """Each size is timed only once.

    One hiccup then becomes a fact in your cost table.
    """
    return time_sizes(run, synchronize, clock, sizes, 1)


# ---- serve


async def gather(queue: Queue, max_batch: int, max_wait_s: float, restarts: bool = False) -> list[Any]:
    """The first half of the loop, which takes a batch from the queue."""
    batch, loop = [await queue.get()], asyncio.get_running_loop()
    deadline = loop.time() + max_wait_s
    while len(batch) < max_batch:
        timeout_s = max_wait_s if restarts else deadline - loop.time()
        try:
            batch.append(await asyncio.wait_for(queue.get(), timeout_s))
        except TimeoutError:
            break
    return batch


async def answer(batch: list[Any], model: Model, retries: bool = True, skips_cancelled: bool = True) -> None:
    """The second half, which runs the model and sets the futures."""
    try:
        results: list[Any] = await model([text for text, _ in batch])
    except Exception as error:
        results = [error] * len(batch)
        if retries and len(batch) > 1:
            for request in batch:
                await answer([request], model, skips_cancelled=skips_cancelled)
            return
    for (_, future), result in zip(batch, results, strict=True):
        if skips_cancelled and future.cancelled():
            continue
        if isinstance(result, Exception):
            future.set_exception(result)
        else:
            future.set_result(result)


async def one_fails_all(queue: Queue, model: Model, max_batch: int, max_wait_s: float) -> None:
    """One bad request fails its whole batch.

    The others did nothing wrong, and would have succeeded on a quieter server. Try each of them alone.
    """
    while True:
        await answer(await gather(queue, max_batch, max_wait_s), model, retries=False)


async def error_ends_loop(queue: Queue, model: Model, max_batch: int, max_wait_s: float) -> None:
    """An error in the model ends the loop.

    Nobody is left to read the queue, so every later caller would wait for ever. Catch it, and pass it to the
    caller who caused it.
    """
    while True:
        batch = await gather(queue, max_batch, max_wait_s)
        for (_, future), result in zip(batch, await model([text for text, _ in batch]), strict=True):
            if not future.cancelled():
                future.set_result(result)


async def cancellation_ends_loop(queue: Queue, model: Model, max_batch: int, max_wait_s: float) -> None:
    """A cancellation ends the loop.

    Setting a result on a cancelled future raises an error. A caller can leave at any await, even while the model
    runs, so check just before you set it.
    """
    while True:
        await answer(await gather(queue, max_batch, max_wait_s), model, skips_cancelled=False)


async def checks_too_early(queue: Queue, model: Model, max_batch: int, max_wait_s: float) -> None:
    """Cancelled requests are looked for only before the model runs.

    A caller can also leave while it runs. Check just before you set each result.
    """
    while True:
        batch = await gather(queue, max_batch, max_wait_s)
        batch = [(text, future) for text, future in batch if not future.cancelled()]
        if batch:
            await answer(batch, model, skips_cancelled=False)


async def timer_restarts(queue: Queue, model: Model, max_batch: int, max_wait_s: float) -> None:
    """The timer restarts at each arrival.

    Every queue.get() gets the whole timeout. Set one deadline for the batch, and not by the time module, whose clock
    is not the one that these checks move.
    """
    while True:
        await answer(await gather(queue, max_batch, max_wait_s, restarts=True), model)
