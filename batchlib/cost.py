"""How long a batch takes. A cost is any function from a number of samples to milliseconds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from batchlib._numbers import count, number
from batchlib.errors import InputError

Cost = Callable[[int], float]


@dataclass(frozen=True)
class LinearCost:
    """A batch takes `fixed_ms`, plus `per_sample_ms` for each sample."""

    fixed_ms: float
    per_sample_ms: float

    def __post_init__(self) -> None:
        number("fixed_ms", self.fixed_ms)
        number("per_sample_ms", self.per_sample_ms)

    def __call__(self, samples: int) -> float:
        return self.fixed_ms + self.per_sample_ms * count("the batch size", samples)


@dataclass(frozen=True)
class TableCost:
    """Measured times by batch size, joined by straight lines. It refuses a size outside the table."""

    time_ms: Mapping[int, float]

    def __post_init__(self) -> None:
        if not isinstance(self.time_ms, Mapping) or not self.time_ms:
            raise InputError("a cost table maps batch sizes to milliseconds, such as {1: 10.9, 2: 13.7}")
        rows = {
            count("a batch size", size): number(f"the time for a batch of {size}", time_ms)
            for size, time_ms in self.time_ms.items()
        }
        object.__setattr__(self, "time_ms", dict(sorted(rows.items())))

    def __call__(self, samples: int) -> float:
        sizes = list(self.time_ms)
        if not sizes[0] <= count("the batch size", samples) <= sizes[-1]:
            raise InputError(
                f"the cost table covers batches of {sizes[0]} to {sizes[-1]}, and a batch of {samples} is "
                "outside it: measure that size, or change max_batch"
            )
        return float(np.interp(samples, sizes, list(self.time_ms.values())))
