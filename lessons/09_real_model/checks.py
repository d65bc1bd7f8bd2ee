"""Chapter 9's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import asyncio
import statistics
from collections.abc import Awaitable, Callable
from functools import partial
from random import Random
from typing import Any

from workbook.check import Case, Exercise, Experiment, Part, worked_solutions
from workbook.check.outcome import fits, same

from ..given import quarters
from . import examples, timings
from .given import MANY_BAD, MODEL_MS, Call, Caller, Fate, driven, on_device, with_callers

worked = worked_solutions(__file__)

Run = Callable[[int], None]
Wait = Callable[[], None]
Clock = Callable[[], float]
Model = Callable[[list[str]], Awaitable[list[str]]]
Queue = asyncio.Queue[Any]
RESULT_AND_CALLS = (object, [Call])

# ---- fit_cost

fit_cost = worked["fit_cost"]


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


def scaled_coefficients(sizes: list[int], times_ms: list[float]) -> tuple[float, float]:
    """The coefficients belong to a rescaled axis.

    Polynomial.fit maps the sizes onto -1 to 1 before it fits. Call .convert() on the result before you read .coef.
    """
    fixed_ms, per_sample_ms = fit_cost(sizes, times_ms)
    return fixed_ms + per_sample_ms * (max(sizes) + min(sizes)) / 2, per_sample_ms * (max(sizes) - min(sizes)) / 2


def noisy_line(rng: Random) -> Case:
    sizes, fixed_ms, each_ms = (
        sorted(rng.sample([1, 2, 3, 4, 8, 16, 32], rng.randint(2, 5))),
        rng.randint(3, 30),
        rng.randint(1, 4),
    )
    return sizes, [fixed_ms + each_ms * size + quarters(rng, 0, 4) for size in sizes]


def has_other_slope(line: Any) -> bool:
    return fits(line, (float, float)) and not same(line[1], 2)


STRAIGHT, BENT = ([1, 2, 3, 4], [9, 11, 13, 15]), ([1, 2, 3], [9, 12, 21])
LINE_EXPERIMENTS = [
    Experiment(
        "Even with timings exactly on a line, your second number is not its slope: the extra time for one more sample.",
        STRAIGHT,
        gives=has_other_slope,
    ),
    Experiment(
        "Your slope is right, but your fixed time is not the line at size 0: the mean time less slope × mean size.",
        STRAIGHT,
        gives=lambda line: fits(line, (float, float)) and not has_other_slope(line),
    ),
    Experiment(
        "Evenly spaced sizes get the right line, but uneven ones do not.", ([1, 2, 3, 6], [9, 11, 13, 19]), STRAIGHT
    ),
    Experiment(
        "Scattered timings do not get the least-squares line, in which each has a say.",
        ([1, 2, 3, 4], [9, 9, 19, 19]),
        STRAIGHT,
    ),
    Experiment("Your line uses only the first two timings.", BENT, STRAIGHT, gives=lambda line: same(line, (6, 3))),
    Experiment("The order of the timings changes your line, and it should not.", ([3, 1, 2], [21, 9, 12]), BENT),
    Experiment(
        "Your line is that of the sorted times, but each time must stay paired with its own size.",
        ([1, 2, 3], [12, 9, 21]),
        BENT,
        gives=lambda line: same(line, fit_cost(*BENT)),
    ),
    Experiment(
        "A size that is timed twice is mishandled: both timings count.",
        ([1, 1, 4, 7], [9, 13, 16, 30]),
        ([1, 2, 4, 7], [9, 13, 16, 30]),
    ),
    Experiment("A negative fixed time is mishandled: return the fit as it is.", ([1, 2, 3, 4], [1, 3, 5, 7]), STRAIGHT),
]

FIT_COST = Exercise(
    fit_cost,
    (float, float),
    [Part("line", [([1, 4], [8, 14]), ([1, 2, 3], [8, 13, 12])], noisy_line, experiments=LINE_EXPERIMENTS)],
    [swapped, through_the_ends, size_on_time, mixed_divisors, scaled_coefficients],
    (
        "You need not derive anything. Both NumPy and the standard library can fit a line.",
        "statistics.linear_regression(x, y) and np.polyfit(x, y, 1) both give the slope and then the intercept.",
        "Mind the order.\n    slope, intercept = statistics.linear_regression(sizes, times_ms)\n    return ...",
    ),
    allowed=lambda sizes, times: len(sizes) == len(times) and len(set(sizes)) > 1 and min(sizes + times) >= 1,
    paired=(0, 1),
    walk=examples.walk_line,
    picture=examples.draw_line,
)

# ---- time_once

time_once = worked["time_once"]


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


TIME_ONCE = Exercise(
    time_once,
    RESULT_AND_CALLS,
    [Part("time", [(4,), (2,), (1,)], lambda rng: (rng.randint(1, 64),), draws=10)],
    [no_wait_after, no_wait_before, in_seconds],
    (
        "At each of the two moments when you read the clock, what must be true of the device?",
        "It must be idle both times: synchronise, read the clock, run, synchronise, and read it again.",
        "The first half:\n    synchronize()\n    start_s = clock()\n    run(size)\n    ...",
    ),
    allowed=lambda size: size >= 1,
    objection=timings.objection_to_once,
    judged=True,
    likeness=timings.likeness_of_once,
    examine=timings.examine_once,
    picture=timings.draw_once,
    retell=timings.retell_once,
    drive=on_device,
    quote=lambda size: f"time_once(run, synchronize, clock, size={size})",
)

# ---- time_sizes

time_sizes = worked["time_sizes"]


def sweep(device: tuple[Run, Wait, Clock], sizes: list[int], repeats: int, warm: list[int]) -> list[float]:
    """The loop that the mistakes share."""
    for size in warm:
        device[0](size)
    return [statistics.median([time_once(*device, size) for _ in range(repeats)]) for size in sizes]


def no_warm_up(run: Run, synchronize: Wait, clock: Clock, sizes: list[int], repeats: int) -> list[float]:
    """There is no warm-up.

    A median survives one slow call in three, but not the cold call and a hiccup as well.
    """
    return sweep((run, synchronize, clock), sizes, repeats, [])


def one_size_warmed(run: Run, synchronize: Wait, clock: Clock, sizes: list[int], repeats: int) -> list[float]:
    """Only the first size is warmed up.

    Each new shape of input has set-up work of its own.
    """
    return sweep((run, synchronize, clock), sizes, repeats, sizes[:1])


def one_sample(run: Run, synchronize: Wait, clock: Clock, sizes: list[int], repeats: int) -> list[float]:
    """Each size is timed only once.

    One hiccup then becomes a fact in your cost table.
    """
    return time_sizes(run, synchronize, clock, sizes, 1)


TIME_SIZES = Exercise(
    time_sizes,
    RESULT_AND_CALLS,
    [
        Part(
            "medians",
            [([1], 3), ([2, 4], 3), ([3, 1], 5), ([2], 4), ([1], 1)],
            lambda rng: (rng.sample(range(1, 33), rng.randint(1, 4)), rng.randint(2, 7)),
            points=2,
        )
    ],
    [no_warm_up, one_size_warmed, one_sample],
    (
        "There are two phases: calls that you throw away, and calls that you keep.",
        "Run every size once, untimed. Then collect `repeats` results of your time_once for each size, and take "
        "statistics.median of them.",
        "After the warm-up loop:\n    times = {size: [] for size in sizes}\n    for _ in range(repeats):\n"
        "        for size in sizes:\n            times[size].append(time_once(run, synchronize, clock, size))",
    ),
    allowed=lambda sizes, repeats: 0 < len(sizes) == len(set(sizes)) and min(sizes) >= 1 and 1 <= repeats <= 9,
    objection=timings.objection_to_sweep,
    judged=True,
    likeness=timings.likeness_of_sweep,
    examine=timings.examine_sweep,
    retell=timings.retell_sweep,
    drive=partial(on_device, noisy=True),
    quote=lambda sizes, repeats: f"time_sizes(run, synchronize, clock, sizes={sizes}, repeats={repeats})",
)

# ---- serve

serve = worked["serve"]


async def answer(batch: list[Any], model: Model, *, retries: bool = True, careful: bool = True) -> None:
    try:
        results: list[Any] = await model([text for text, _ in batch])
    except Exception as error:
        results = [error] * len(batch)
        if retries and len(batch) > 1:
            for request in batch:
                await answer([request], model, careful=careful)
            return
    for (_, future), result in zip(batch, results, strict=True):
        if not (careful and future.cancelled()):
            (future.set_exception if isinstance(result, Exception) else future.set_result)(result)


async def gather(queue: Queue, max_batch: int, max_wait_s: float, *, restarts: bool = False) -> list[Any]:
    """The first half of the loop, which the mistakes share."""
    batch, loop = [await queue.get()], asyncio.get_running_loop()
    deadline = loop.time() + max_wait_s
    while len(batch) < max_batch:
        try:
            batch.append(await asyncio.wait_for(queue.get(), max_wait_s if restarts else deadline - loop.time()))
        except TimeoutError:
            break
    return batch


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
        await answer(await gather(queue, max_batch, max_wait_s), model, careful=False)


async def checks_too_early(queue: Queue, model: Model, max_batch: int, max_wait_s: float) -> None:
    """Cancelled requests are looked for only before the model runs.

    A caller can also leave while it runs. Check just before you set each result.
    """
    while True:
        if batch := [each for each in await gather(queue, max_batch, max_wait_s) if not each[1].cancelled()]:
            await answer(batch, model, careful=False)


async def timer_restarts(queue: Queue, model: Model, max_batch: int, max_wait_s: float) -> None:
    """The timer restarts at each arrival.

    Every queue.get() gets the whole timeout. Set one deadline for the batch, and not by the time module, whose clock
    is not the one that these checks move.
    """
    while True:
        await answer(await gather(queue, max_batch, max_wait_s, restarts=True), model)


def some_callers(rng: Random, bad: int = 0) -> Case:
    texts = rng.sample("abcdefg", rng.randint(1, 6)) + ["bad"] * bad
    times = sorted(rng.sample(range(0, 36), len(texts)))
    callers = zip(times, rng.sample(texts, len(texts)), strict=True)
    return list(callers), rng.randint(1, 4), rng.randint(1, 8) + 0.5


def some_fail(rng: Random) -> Case:
    return some_callers(rng, bad=rng.randint(1, 2))


def some_cancel(rng: Random) -> Case:
    callers, max_batch, max_wait_ms = some_callers(rng, bad=rng.randint(0, 1))
    for at in rng.sample(range(len(callers)), min(len(callers), 2)):
        arrival_ms, text = callers[at]
        callers[at] = (arrival_ms, text, arrival_ms + rng.randint(0, 20) + 0.75)
    return [*callers, (40, "z")], max_batch, max_wait_ms


def free_of_ties(callers: list[Caller], max_batch: int, max_wait_ms: float) -> bool:
    """On an event loop, an arrival exactly at a deadline is a race."""
    times = [caller[0] for caller in callers]
    if any(len(caller) > 2 and caller[2] <= caller[0] for caller in callers):
        return False
    if not times or times != sorted(set(times)) or min(times[0], max_batch - 1) < 0 or max_wait_ms <= 0:
        return False
    free_ms = 0.0
    while times:
        start_ms = max(times[0], free_ms)
        deadline_ms = start_ms + max_wait_ms
        if deadline_ms in times:
            return False
        batch = [time for time in times[:max_batch] if time < deadline_ms]
        free_ms = (max(batch[-1], start_ms) if len(batch) == max_batch else deadline_ms) + MODEL_MS
        times = times[len(batch) :]
    return True


def quote_callers(callers: list[Caller], max_batch: int, max_wait_ms: float) -> str:
    lines = [f"With max_batch={max_batch} and max_wait_s={max_wait_ms / 1000:g},"]
    for arrival_ms, text, *cancel_ms in callers:
        cancels = f" and cancels at {cancel_ms[0]:g} ms" if cancel_ms else ""
        lines.append(f"  {text!r} arrives at {arrival_ms:g} ms{cancels}")
    return "\n".join([*lines, "The list of what they got"])


served = partial(with_callers, serve)
PAIR = ([(0, "a"), (1, "b")], 4, 6)

SERVE = Exercise(
    serve,
    [Fate],
    [
        Part(
            "batches",
            [([(0, "a"), (4, "b")], 4, 6), ([(0, "a"), (1, "b"), (2, "c")], 2, 6)],
            some_callers,
            points=2,
            draws=15,
            experiments=[
                Experiment(
                    "A full batch waits out the timer, and it should leave at once.",
                    (PAIR[0], 2, 6),
                    PAIR,
                    gives=lambda fates: fates[0].words == "A at 16 ms",
                ),
                Experiment(
                    "Two callers with the same text should each be answered.", ([(0, "a"), (1, "a")], 4, 6), PAIR
                ),
            ],
        ),
        Part(
            "a bad request",
            [
                ([(0, "a"), (1, "bad"), (30, "c")], 4, 6),
                ([(0, "bad"), (1, "good")], 4, 6),
                ([(0, "bad"), (30, "b")], 4, 6),
                MANY_BAD,
            ],
            some_fail,
            draws=15,
        ),
        Part(
            "a cancellation",
            [
                ([(0, "a", 1), (2, "b")], 4, 6),  # While its batch gathers.
                ([(0, "a", 9), (2, "b"), (30, "c")], 4, 6),  # While the model runs.
                ([(0, "a"), (1, "b", 3), (2, "c")], 1, 6),  # While it is still in the queue.
                ([(0, "a", 1), (2, "bad"), (3, "c")], 4, 6),
                ([(0, "a", 20), (2, "bad"), (3, "c")], 4, 6),  # While it runs again by itself.
                ([(0, "bad", 9), (30, "b")], 4, 6),
                ([(0, "bad", 20), (2, "b"), (50, "c")], 4, 6),
            ],
            some_cancel,
            draws=15,
        ),
    ],
    [one_fails_all, error_ends_loop, cancellation_ends_loop, checks_too_early, timer_restarts],
    (
        "Write two pieces: one gathers a batch, and the other answers a batch. Pass the first check before you "
        "think about errors.",
        "Wait for a first request with no limit, and gather the rest inside `async with asyncio.timeout(max_wait_s):`. "
        "If the model raises on several requests, call your answering function again on each alone. Test "
        "future.cancelled() before you set anything.",
        "The gathering half:\n    batch = [await queue.get()]\n    try:\n        async with asyncio.timeout(max_wait_s):\n"
        "            while len(batch) < max_batch:\n                batch.append(await queue.get())\n"
        "    except TimeoutError:\n        pass",
    ),
    allowed=free_of_ties,
    drive=driven,
    quote=quote_callers,
    walk=examples.walk_serve,
    examine=partial(examples.examine_serve, served),
    picture=examples.draw_serve,
    max_lines=30_000,
)

EXERCISES = [FIT_COST, TIME_ONCE, TIME_SIZES, SERVE]
