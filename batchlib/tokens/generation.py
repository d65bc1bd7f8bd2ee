"""The timeline of requests that are answered a token at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from batchlib.errors import ImpossibleTimeline, InputError
from batchlib.helpers.numeric import Floats, Ints, column, counts, first, frozen, number, repeated, tie_ms
from batchlib.helpers.possible import check_later, check_requests
from batchlib.helpers.table import Table, Tabular, frame, per_request
from batchlib.summary import percentile, ratio
from batchlib.timeline import Strings, checked_statuses
from batchlib.tokens.steps import Steps
from batchlib.workload import Workload

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class TokenSummary(Tabular):
    """Means and percentiles describe the served requests, and rates are per second of the window.

    `on_time` counts those that were served and met every target. A one-token output has no TPOT to miss.
    """

    requests: int
    served: int
    mean_ttft_ms: float
    p99_ttft_ms: float
    mean_tpot_ms: float
    p99_tpot_ms: float
    mean_latency_ms: float
    p99_latency_ms: float
    window_ms: float
    tokens_per_s: float
    on_time: int
    goodput_per_s: float
    preemptions: int
    recomputed_tokens: int

    def _table(self) -> Table:
        return Table((), list(vars(self).items()), "Rates are per second of the window; tokens are output tokens.")


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Generation(Tabular):
    """When each request of `work` got its first token and its last.

    A request with NaN for both was not served, and is "rejected" unless `status` says otherwise.
    Building a run that no server could produce raises `ImpossibleTimeline`.

    Every column has one entry per request. `dispatch_ms` is when its first step began, and
    `cached_tokens` what it then found in the prefix cache. `replica` is -1 if it was not served.
    """

    work: Workload
    arrival_ms: Floats
    dispatch_ms: Floats
    first_token_ms: Floats
    completion_ms: Floats
    output_tokens: Ints
    preemptions: Ints
    recomputed_tokens: Ints
    cached_tokens: Ints
    replica: Ints
    served: NDArray[np.bool_]
    status: Strings
    _record: Callable[[], Steps] | None

    def __init__(
        self,
        work: Workload,
        first_token_ms: ArrayLike,
        completion_ms: ArrayLike,
        *,
        dispatch_ms: ArrayLike | None = None,
        preemptions: ArrayLike | None = None,
        recomputed_tokens: ArrayLike | None = None,
        cached_tokens: ArrayLike | None = None,
        replica: ArrayLike | None = None,
        status: Sequence[str] | Strings | None = None,
        _record: Any = None,  # How a simulated run gets its steps.
    ) -> None:
        n = len(check_workload(work, among=False))
        token, done = column("first_token_ms", first_token_ms, n), column("completion_ms", completion_ms, n)
        served = ~(np.isnan(token) & np.isnan(done))
        check_workload(work, among=served)
        check_order(work.arrival_ms, token, done)
        i = first(served & ~(np.isfinite(token) & np.isfinite(done)))
        if i is not None:
            raise ImpossibleTimeline(
                f"request {i} has a time that is not finite: first token {token[i]}, last {done[i]}"
            )
        dispatch = repeated(np.nan, n)
        if dispatch_ms is not None:
            dispatch = column("dispatch_ms", dispatch_ms, n)
            check_requests(work.arrival_ms, dispatch, token, served)

        def tally(name: str, given: ArrayLike | None, least: int = 0) -> Ints:
            return repeated(0, n) if given is None else counts(name, given, n, least=least)

        vars(self).update(
            work=work,
            arrival_ms=work.arrival_ms,
            dispatch_ms=dispatch,
            first_token_ms=token,
            completion_ms=done,
            output_tokens=work.output_tokens,
            preemptions=tally("preemptions", preemptions),
            recomputed_tokens=tally("recomputed_tokens", recomputed_tokens),
            cached_tokens=tally("cached_tokens", cached_tokens),
            replica=frozen(np.where(served, tally("replica", replica, least=-1), -1)),
            served=frozen(served),
            status=frozen(_statuses(status, served)),
            _record=_record,
        )

    def __len__(self) -> int:
        return len(self.arrival_ms)

    @property
    def ttft_ms(self) -> Floats:
        """Time to first token, from the arrival."""
        return self.first_token_ms - self.arrival_ms

    @property
    def latency_ms(self) -> Floats:
        return self.completion_ms - self.arrival_ms

    @property
    def tpot_ms(self) -> Floats:
        """Time per output token after the first; NaN for a one-token output."""
        gaps = np.where(self.output_tokens > 1, self.output_tokens - 1, np.nan)
        return (self.completion_ms - self.first_token_ms) / gaps

    @property
    def hit_rate(self) -> float:
        """The share of the served prompts' tokens that came from the prefix cache."""
        return ratio(int(self.cached_tokens.sum()), int(np.asarray(self.work.input_tokens)[self.served].sum()))

    @property
    def has_steps(self) -> bool:
        return self._record is not None

    @cached_property
    def steps(self) -> Steps:
        """Every step, with its KV use and who held each slot. The first use runs the simulation again, slowly."""
        if self._record is None:
            raise InputError("only a simulated run knows its steps")
        return self._record()

    @cached_property
    def gaps_ms(self) -> Floats:
        """The gaps between each request's successive tokens, pooled over the requests."""
        owner, step = self.steps.request[self.steps.emits], self.steps.step[self.steps.emits]
        order = np.argsort(owner, kind="stable")
        return frozen(np.diff(self.steps.end_ms[step[order]])[np.diff(owner[order]) == 0])

    def summary(
        self, target_ms: float | None = None, *, ttft_ms: float | None = None, tpot_ms: float | None = None
    ) -> TokenSummary:
        """Totals and percentiles, and the goodput under these targets for latency, TTFT and TPOT."""
        good, statistics = self.served.copy(), {}
        for metric, name, limit in (
            ("ttft_ms", "ttft_ms", ttft_ms),
            ("tpot_ms", "tpot_ms", tpot_ms),
            ("latency_ms", "target_ms", target_ms),
        ):
            values = getattr(self, metric)
            known = values[np.isfinite(values)]
            statistics[f"mean_{metric}"] = ratio(float(known.sum()), len(known))
            statistics[f"p99_{metric}"] = percentile(known, 99)
            if limit is not None:
                good &= ~(values > number(name, limit) + tie_ms(self.completion_ms))  # NaN passes.
        last_ms = np.fmax(self.completion_ms, self.arrival_ms).max(initial=0)
        window_ms = float(last_ms - self.arrival_ms.min(initial=last_ms))
        return TokenSummary(
            requests=len(self),
            served=int(self.served.sum()),
            **statistics,
            window_ms=window_ms,
            tokens_per_s=ratio(1000 * int(self.output_tokens[self.served].sum()), window_ms),
            on_time=int(good.sum()),
            goodput_per_s=ratio(1000 * int(good.sum()), window_ms),
            preemptions=int(self.preemptions.sum()),
            recomputed_tokens=int(self.recomputed_tokens.sum()),
        )

    def to_frame(self) -> "DataFrame":
        """A pandas table with a row for each request, in the workload's order."""
        times = ("arrival_ms", "dispatch_ms", "first_token_ms", "completion_ms", "ttft_ms", "tpot_ms", "latency_ms")
        others = ("output_tokens", "preemptions", "recomputed_tokens", "status", "cached_tokens", "replica")
        columns = {key: getattr(self, key) for key in times} | {"input_tokens": self.work.input_tokens}
        return frame(columns | {key: getattr(self, key) for key in others})

    def _table(self) -> Table:
        keys = ["arrival_ms", "output_tokens", "ttft_ms", "tpot_ms", "latency_ms"]
        keys += [key for key in ("preemptions", "cached_tokens", "replica") if (getattr(self, key) > 0).any()]
        if not self.served.all():
            keys.append("status")
        return per_request(self, keys)


def _statuses(given: Sequence[str] | Strings | None, served: NDArray[np.bool_]) -> Strings:
    if given is None:
        return np.where(served, "ok", "rejected")
    status = checked_statuses(list(given), len(served))
    i = first((status == "ok") != served)
    if i is not None:
        raise ImpossibleTimeline(f'request {i} is "{status[i]}", but has {"times" if served[i] else "no times"}')
    return status


def check_workload(work: Workload, among: NDArray[np.bool_] | bool = True) -> Workload:
    """Refuses a workload that cannot be generated. Only the requests `among` these need tokens."""
    if not isinstance(work, Workload) or work.input_tokens is None or work.output_tokens is None:
        raise InputError("generation needs a Workload with input_tokens and output_tokens")
    for name, tokens in (("input_tokens", work.input_tokens), ("output_tokens", work.output_tokens)):
        i = first((tokens < 1) & among)
        if i is not None:
            raise InputError(f"request {i}: {name} is 0, but generation needs at least 1; leave such requests out")
    i = first(work.samples != 1)
    if i is not None:
        raise InputError(f"request {i} has {work.samples[i]} samples; give each sequence a request of its own")
    return work


def check_order(arrival: Floats, token: Floats, done: Floats) -> None:
    check_later("has its first token before it arrives: {} ms against {} ms", token, arrival)
    check_later("completes before its first token: {} ms against {} ms", done, token)
    check_later("completes before it arrives: {} ms against {} ms", done, arrival)
