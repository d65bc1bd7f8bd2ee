"""How long a batch takes.

A cost is a function from a number of samples to milliseconds. If it requires a second argument,
that is the batch's padded length: its longest input, in tokens.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number, several

Cost = Callable[..., float]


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
class PaddedCost:
    """A batch takes `fixed_ms`, plus `per_position_ms` for each sample times the longest input."""

    fixed_ms: float
    per_position_ms: float

    def __post_init__(self) -> None:
        number("fixed_ms", self.fixed_ms)
        number("per_position_ms", self.per_position_ms)

    def __call__(self, samples: int, tokens: int) -> float:
        positions = count("the batch size", samples) * count("the padded length", tokens, least=0)
        return self.fixed_ms + self.per_position_ms * positions


@dataclass(frozen=True)
class TableCost:
    """Measured times by batch size, or by (batch size, tokens), joined by straight lines.

    It refuses a size outside the table, and a length above it. A shorter input is charged as the shortest
    in the table, as if padded to it.
    """

    time_ms: Mapping[Any, float]

    def __post_init__(self) -> None:
        keys = list(self.time_ms) if isinstance(self.time_ms, Mapping) else []
        by_size = not any(isinstance(key, tuple) for key in keys)
        by_size_and_length = all(isinstance(key, tuple) and len(key) == 2 for key in keys)
        if not keys or not (by_size or by_size_and_length):
            raise InputError(
                "a cost table maps batch sizes to milliseconds, as in {1: 10.9, 2: 13.7}, "
                "or (batch size, tokens) pairs, as in {(1, 128): 10.9}"
            )
        rows: dict[Any, float] = {}
        for key, time_ms in self.time_ms.items():
            size = count("a batch size", key if by_size else key[0])
            shape = size if by_size else (size, count("a length", key[1]))
            rows[shape] = number(f"the time for a batch of {key}", time_ms)
        object.__setattr__(self, "time_ms", dict(sorted(rows.items())))

    def __call__(self, samples: int, tokens: int | None = None) -> float:
        lengths = self._lengths
        if not lengths:
            return self._at_length(samples, None)
        if tokens is None and len(lengths) > 1:
            raise InputError(f"this cost table has times for {lengths} tokens, so the requests need input_tokens")
        tokens = count("the padded length", 0 if tokens is None else tokens, least=0)
        if tokens > lengths[-1]:
            raise InputError(
                f"the cost table covers up to {lengths[-1]:,} tokens, and an input of {tokens:,} is outside it"
            )
        above = min(length for length in lengths if length >= tokens)
        below = max((length for length in lengths if length <= tokens), default=above)
        times_ms = [self._at_length(samples, below), self._at_length(samples, above)]
        return float(np.interp(tokens, [below, above], times_ms))

    @property
    def _lengths(self) -> list[int]:
        return sorted({key[1] for key in self.time_ms if isinstance(key, tuple)})

    def _at_length(self, samples: int, tokens: int | None) -> float:
        row = self.time_ms if tokens is None else {key[0]: ms for key, ms in self.time_ms.items() if key[1] == tokens}
        if not min(row) <= count("the batch size", samples) <= max(row):
            length = f" at {several(tokens, 'token')}" if tokens else ""
            raise InputError(
                f"the cost table covers batches of {min(row)} to {max(row)}{length}, "
                f"and a batch of {samples} is outside it: measure that size, or change max_batch"
            )
        return float(np.interp(samples, list(row), list(row.values())))


def takes_length(cost: Cost, lengths_known: bool) -> bool:
    """Whether to give `cost` the padded length as well as the size."""
    if isinstance(cost, TableCost):
        return lengths_known and bool(cost._lengths)
    try:
        inspect.signature(cost).bind(1)
    except TypeError:
        if not lengths_known:
            raise InputError("this cost depends on the padded length, so the workload needs input_tokens") from None
        return True
    except ValueError:
        pass  # A built-in function with no signature to read.
    return False
