"""What a server is asked to do."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, Ints, count, counts, repeated, same_length, several, times
from batchlib.helpers.table import Table, Tabular, per_request

Ids = tuple[int, ...]


@dataclass(frozen=True)
class Source:
    """How a workload was read, so that a plan can show it. `columns` has the file's name for each role."""

    file: str
    format: str | None
    columns: dict[str, str]
    ignored: tuple[str, ...] = ()  # Columns that were not read, though their names suggest that they matter.
    failed: int = 0
    remarks: tuple[str, ...] = ()  # What was done to the rows, such as "1 of 4 rows was not selected".
    closed_loop: bool = False  # It is a load test that does not say that its requests left on a schedule.
    unclear_stamp: bool = False  # Its times may be those at which the requests ended.


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Workload(Tabular):
    """Requests, in any order: when each arrives and, optionally, how large it is.

    `samples` is the number of inputs that a request carries, 1 unless given.

    `prefix_ids` say which prompts begin alike. Each id stands for the next `prefix_tokens` tokens of its prompt, and
    the last may stand for fewer. Two prompts are equal as far as their lists are. All other tokens, and all output,
    are a request's own.
    """

    arrival_ms: Floats
    samples: Ints
    input_tokens: Ints | None
    output_tokens: Ints | None
    prefix_ids: tuple[Ids, ...] | None
    prefix_tokens: int | None
    source: Source | None  # The readers give it.

    def __init__(
        self,
        arrival_ms: ArrayLike,
        samples: ArrayLike | None = None,
        input_tokens: ArrayLike | None = None,
        output_tokens: ArrayLike | None = None,
        prefix_ids: Iterable[Iterable[int]] | None = None,
        prefix_tokens: int | None = None,
        *,
        source: Source | None = None,
    ) -> None:
        arrival = times("arrival_ms", arrival_ms)
        n = len(arrival)
        # Real logs hold requests with no tokens, such as a generation that failed.
        inputs = None if input_tokens is None else counts("input_tokens", input_tokens, n, least=0)
        outputs = None if output_tokens is None else counts("output_tokens", output_tokens, n, least=0)
        if prefix_ids is None:
            prefix_tokens = None
        elif inputs is None or prefix_tokens is None:
            raise InputError("prefix_ids need input_tokens, and prefix_tokens: the tokens that one id stands for")
        else:
            prefix_tokens = count("prefix_tokens", prefix_tokens)
            prefix_ids = _checked_ids(prefix_ids, inputs, prefix_tokens)
        vars(self).update(
            arrival_ms=arrival,
            samples=repeated(1, n) if samples is None else counts("samples", samples, n),
            input_tokens=inputs,
            output_tokens=outputs,
            prefix_ids=prefix_ids,
            prefix_tokens=prefix_tokens,
            source=source,
        )

    def __len__(self) -> int:
        return len(self.arrival_ms)

    def _table(self) -> Table:
        keys = ("arrival_ms", "samples", "input_tokens", "output_tokens")
        return per_request(self, [key for key in keys if getattr(self, key) is not None])


def select(work: Workload, rows: Any, arrival_ms: ArrayLike) -> Workload:
    """Some of the requests, with new arrival times."""
    sizes = (work.samples, work.input_tokens, work.output_tokens)
    part = Workload(arrival_ms, *(None if values is None else values[rows] for values in sizes))
    if work.prefix_ids is not None:  # They have been checked, which is slow.
        kept = tuple(work.prefix_ids[row] for row in np.arange(len(work))[rows].tolist())
        vars(part).update(prefix_ids=kept, prefix_tokens=work.prefix_tokens)
    return part


def span_ms(work: Workload) -> float:
    """From the first arrival to the last."""
    if len(work) < 2 or not np.ptp(work.arrival_ms):
        raise InputError("an arrival rate needs at least two requests, at different times")
    return float(np.ptp(work.arrival_ms))


def mean_rate_per_s(work: Workload) -> float:
    return 1000 * (len(work) - 1) / span_ms(work)


def _checked_ids(lists: Any, input_tokens: Ints, prefix_tokens: int) -> tuple[Ids, ...]:
    if isinstance(lists, str | dict | set) or not np.iterable(lists):
        raise InputError(f"prefix_ids must have a list of ids for each request, not {lists!r:.80}")
    lists = list(lists)
    same_length("prefix_ids", len(lists), len(input_tokens))
    checked = []
    for i, (given, tokens) in enumerate(zip(lists, input_tokens.tolist(), strict=True)):
        try:
            ids = tuple(map(operator.index, given))
        except TypeError:
            raise InputError(f"request {i}: prefix_ids must be a list of whole numbers, not {given!r:.80}") from None
        if (len(ids) - 1) * prefix_tokens >= tokens:
            raise InputError(
                f"request {i} has {several(len(ids), 'id')} of {several(prefix_tokens, 'token')}, which is more than its "
                f"prompt of {tokens:,} can hold: check prefix_tokens"
            )
        checked.append(ids)
    return tuple(checked)
