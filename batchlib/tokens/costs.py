"""What a step costs: a line, or a table.

The simulator adds up whole numbers, so that no rounding builds up over a long run. A cost's `_ticks` gives the fixed
part of one step as such a number, and its `_total_ms` turns the totals into a time.
"""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number

TICKS_PER_MS = 10**9


@dataclass(frozen=True)
class Measured:
    """How far the runs behind a fitted cost went, and the server's token budget in them. A plan stays within these."""

    most_running: int
    longest_prompt: int
    longest_request: int
    token_budget: int | None = None


@dataclass(frozen=True)
class StepCost:
    """A step takes `fixed_ms`, plus a time for each prefill token and each decode in it.

    A prefill token costs `prefill_token_ms`, plus `prefill_context_ms` for each token before it.
    A decode costs `decode_ms`, plus `context_token_ms` for each token that it has in the cache.
    `overhead_ms` is outside the steps: it delays a request's first token and completion, and nobody else.
    """

    fixed_ms: float
    prefill_token_ms: float
    decode_ms: float
    context_token_ms: float
    overhead_ms: float = 0
    prefill_context_ms: float = 0
    measured: Measured | None = field(default=None, kw_only=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        _check_terms(self)

    def _ticks(self, tokens: int, requests: int) -> int:
        return 1

    def _total_ms(self, ticks: int, prefill_tokens: int, decodes: int, context_tokens: int, pairs: int) -> float:
        return (
            self.fixed_ms * ticks
            + self.prefill_token_ms * prefill_tokens
            + self.decode_ms * decodes
            + self.context_token_ms * context_tokens
            + self.prefill_context_ms * pairs
        )


@dataclass(frozen=True)
class StepTable:
    """A step's time by the tokens in it, prefill and decode together, as in `{1: 25, 2: 73, 8: 96}`.

    The rows are joined by straight lines, and a step outside them is refused. Each request in the step adds
    `per_request_ms`. The other terms are those of a `StepCost`.
    """

    time_ms: Mapping[int, float]
    per_request_ms: float = 0
    context_token_ms: float = 0
    overhead_ms: float = 0
    prefill_context_ms: float = 0
    measured: Measured | None = field(default=None, kw_only=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.time_ms, Mapping) or not self.time_ms:
            raise InputError("a step table maps the tokens in a step to milliseconds, as in {1: 25, 8: 96}")
        rows = {
            count("the tokens in a step", tokens): number(f"the time for a step of {tokens}", time_ms)
            for tokens, time_ms in self.time_ms.items()
        }
        object.__setattr__(self, "time_ms", dict(sorted(rows.items())))
        _check_terms(self)

    def _ticks(self, tokens: int, requests: int) -> int:
        sizes = list(self.time_ms)
        if not sizes[0] <= tokens <= sizes[-1]:
            raise InputError(
                f"the step table covers {sizes[0]:,} to {sizes[-1]:,} tokens, and a step of {tokens:,} is outside it: "
                "measure that size, or change token_budget"
            )
        row = bisect_left(sizes, tokens)
        below, above = sizes[row - 1], sizes[row]
        time_ms = self.time_ms[above]
        if tokens < above:
            time_ms -= (time_ms - self.time_ms[below]) * (above - tokens) / (above - below)
        return round((time_ms + self.per_request_ms * requests) * TICKS_PER_MS)

    def _total_ms(self, ticks: int, prefill_tokens: int, decodes: int, context_tokens: int, pairs: int) -> float:
        return ticks / TICKS_PER_MS + self.context_token_ms * context_tokens + self.prefill_context_ms * pairs


AnyStepCost = StepCost | StepTable


def terms(kind: type[AnyStepCost]) -> list[str]:
    """The names of the fields that hold one time each."""
    return [term.name for term in fields(kind) if term.type is float]


def attention_pairs(before: int, tokens: int) -> int:
    """For each of `tokens` in a row, the number of tokens before it, added up."""
    return tokens * before + tokens * (tokens - 1) // 2


def _check_terms(cost: AnyStepCost) -> None:
    for name in terms(type(cost)):
        object.__setattr__(cost, name, number(name, getattr(cost, name)))
