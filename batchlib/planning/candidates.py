"""The batch sizes that are worth trying, and what a batch of each size typically costs."""

import math
from collections.abc import Callable

import numpy as np

from batchlib.cost import Cost, TableCost
from batchlib.errors import InputError
from batchlib.workload import Workload

LARGEST_BATCH = 256  # For a cost that is a formula, and so has no last row.


def caps(work: Workload, cost: Cost) -> list[int]:
    """Powers of two and the table's own sizes, from the largest request up to where the table ends."""
    sizes: set[int] = set()
    largest = LARGEST_BATCH
    if isinstance(cost, TableCost):
        rows = [key if isinstance(key, tuple) else (key, 0) for key in cost.time_ms]
        sizes = {size for size, _ in rows}
        largest = min(max(size for size, at in rows if at == length) for _, length in rows)
    least = int(work.samples.max())
    if least > largest:
        raise InputError(f"a request has {least} samples, but the cost covers batches of up to {largest}")
    powers = {2**power for power in range(int(math.log2(largest)) + 1)}
    candidates = {least, largest, *powers}
    if len(sizes) <= 12:  # Every row of a denser table would slow the search, and gain little.
        candidates |= sizes
    return sorted(size for size in candidates if least <= size <= largest)


def typical(work: Workload, cost: Cost) -> Callable[[int], float]:
    """For screening: a batch's mean time by its size alone, over runs of that many requests from the log."""
    tokens = np.asarray(work.input_tokens)

    def mean_ms(size: int) -> float:
        starts = np.linspace(0, max(len(tokens) - size, 0), 40).astype(int)
        return float(np.mean([cost(size, int(tokens[start : start + size].max())) for start in starts]))

    return mean_ms
