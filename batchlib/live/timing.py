"""Timing any function fairly, on a device that may work asynchronously."""

import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from batchlib.cost import TableCost
from batchlib.errors import InputError
from batchlib.helpers.numeric import count
from batchlib.helpers.table import Table, Tabular

if sys.platform == "emscripten":  # In a browser, tqdm would warn that it cannot start a thread.
    tqdm.monitor_interval = 0

# torch raises a RuntimeError, whose wording depends on the device and the operating system.
NO_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size", "alloc_failed")


@dataclass(frozen=True, repr=False)
class Timings(Tabular):
    """Every timed call, by shape. `out_of_memory` is the shape that ended the sweep, if one did."""

    times_ms: dict[Any, list[float]]
    out_of_memory: Any = None

    @property
    def median_ms(self) -> dict[Any, float]:
        return {shape: float(np.median(times)) for shape, times in self.times_ms.items()}

    @property
    def spread_ms(self) -> dict[Any, float]:
        """The interquartile range: the width of the middle half of the times."""
        return {shape: float(np.ptp(np.percentile(times, [25, 75]))) for shape, times in self.times_ms.items()}

    @property
    def cost(self) -> TableCost:
        """The medians as a cost, where the shapes are batch sizes or (batch size, tokens) pairs."""
        return TableCost(self.median_ms)

    def _table(self) -> Table:
        median, spread = self.median_ms, self.spread_ms
        rows = [(shape, median[shape], spread[shape], len(times)) for shape, times in self.times_ms.items()]
        note = "" if self.out_of_memory is None else f"Memory ran out at {self.out_of_memory}, which ended the sweep."
        return Table(("shape", "median_ms", "spread_ms", "repeats"), rows, note)


def time_calls(
    function: Callable[[Any], object],
    shapes: Iterable[Any],
    *,
    prepare: Callable[[Any], Any] = lambda shape: shape,
    repeats: int = 7,
    warmups: int = 1,
    synchronise: Callable[[], object] = lambda: None,
    clock: Callable[[], float] = time.perf_counter,
    progress: bool = True,
) -> Timings:
    """Times `function(prepare(shape))` for each shape. `prepare` is not timed, and `clock` is in seconds.

    Each round calls every shape once, so that drift falls on all alike, and the first `warmups` rounds are thrown
    away. `synchronise` waits until the device has finished, as `torch.cuda.synchronize` does.

    List the shapes smallest first: when memory runs out, the rounds go on with only the shapes before that one.
    The progress bar shows only on a terminal.
    """
    rounds = range(-count("warmups", warmups, least=0), count("repeats", repeats))
    times_ms: dict[Any, list[float]] = {shape: [] for shape in shapes}
    fitting = list(times_ms)
    if not fitting:
        raise InputError("there are no shapes to time")

    def once(shape: Any) -> float:
        argument = prepare(shape)
        synchronise()  # Or earlier work is charged to this call.
        start = clock()
        function(argument)
        synchronise()  # Or only the launch is timed.
        return 1000 * (clock() - start)

    too_large = None
    with tqdm(desc="timing", total=len(rounds) * len(fitting), leave=False, disable=None if progress else True) as bar:
        for lap in rounds:
            for place, shape in enumerate(fitting):
                try:
                    took_ms = once(shape)
                except (MemoryError, RuntimeError) as error:
                    if isinstance(error, RuntimeError) and not any(words in str(error).lower() for words in NO_MEMORY):
                        raise
                    too_large, fitting = shape, fitting[:place]
                    bar.total = bar.n + (rounds[-1] - lap) * place
                    break
                if lap >= 0:
                    times_ms[shape].append(took_ms)
                bar.update()
    return Timings({shape: times for shape, times in times_ms.items() if times}, too_large)
