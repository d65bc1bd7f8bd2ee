"""The course's one value: each request's arrival, dispatch and completion."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from batchlib.errors import ImpossibleTimeline, InputError
from batchlib.helpers.numeric import (
    Floats,
    Ints,
    column,
    count,
    counts,
    first,
    frozen,
    number,
    repeated,
    same_length,
    several,
    tie_ms,
    times,
)
from batchlib.helpers.possible import check_overlap, check_requests, check_shared
from batchlib.helpers.table import Table, Tabular, frame, per_request
from batchlib.summary import STATUSES, Summary, percentile, ratio
from batchlib.workload import Workload

if TYPE_CHECKING:
    from pandas import DataFrame

Strings = NDArray[np.str_]


@dataclass(frozen=True, eq=False)
class Batches:
    """One entry per batch, in order of batch number. `reason` is why it left, or "" if not recorded."""

    dispatch_ms: Floats
    completion_ms: Floats
    samples: Ints
    instance: Ints
    reason: Strings

    def __len__(self) -> int:
        return len(self.samples)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Timeline(Tabular):
    """What happened to each request. Building one that no server could produce raises `ImpossibleTimeline`.

    Every column has one entry per request. Unless told otherwise, all requests were served, have one sample
    and ran on instance 0, and those with equal times on one instance shared a batch. A request that never ran
    has NaN times, -1 for its batch and instance, and a status other than "ok". `reason` has one entry per
    batch. `instances` is the size of the server, needed only if some instance ran nothing.
    """

    arrival_ms: Floats
    dispatch_ms: Floats
    completion_ms: Floats
    batch: Ints
    instance: Ints
    samples: Ints
    status: Strings
    served: NDArray[np.bool_]
    instances: int
    batches: Batches

    def __init__(
        self,
        arrival_ms: ArrayLike,
        dispatch_ms: ArrayLike,
        completion_ms: ArrayLike,
        *,
        batch: ArrayLike | None = None,
        instance: ArrayLike | None = None,
        samples: ArrayLike | None = None,
        status: ArrayLike | None = None,
        reason: ArrayLike | None = None,
        instances: int | None = None,
    ) -> None:
        arrival = column("arrival_ms", arrival_ms)
        i = first(~np.isfinite(arrival))
        if i is not None:
            raise ImpossibleTimeline(f"request {i} has a time that is not finite: arrival {arrival[i]} ms")
        arrival, n = times("arrival_ms", arrival), len(arrival)
        dispatch, completion = column("dispatch_ms", dispatch_ms, n), column("completion_ms", completion_ms, n)
        statuses = None if status is None else checked_statuses(status, n)
        sizes = repeated(1, n) if samples is None else counts("samples", samples, n)
        self._set_requests(arrival, dispatch, completion, sizes, statuses)

        ran = np.isfinite(dispatch)
        where = _labels("instance", repeated(0, n) if instance is None else instance, ran)
        numbers = _labels("batch", _group(dispatch, completion, where) if batch is None else batch, ran)
        members = np.flatnonzero(ran)
        _, firsts, rank = np.unique(numbers[members], return_index=True, return_inverse=True)
        leaders = members[firsts]  # Each batch's first request.
        for what, values in (("dispatch", dispatch), ("completion", completion), ("instance", where)):
            check_shared(what, values, members, leaders[rank], numbers)
        reasons = repeated("", len(leaders)) if reason is None else np.array(reason, dtype=str)
        if reasons.shape != leaders.shape:
            raise InputError(
                f"reason has {several(reasons.size, 'value')}, for {several(len(leaders), 'batch', 'batches')}"
            )
        totals = np.bincount(rank, sizes[members], len(leaders)).astype(np.int64)
        batches = Batches(dispatch[leaders], completion[leaders], totals, where[leaders], reasons)
        self._set_batches(numbers, where, batches, instances)

    def _set_requests(
        self, arrival: Floats, dispatch: Floats, completion: Floats, samples: Ints, status: Strings | None
    ) -> None:
        served = repeated(True, len(arrival)) if status is None else status == "ok"
        check_requests(arrival, dispatch, completion, served)
        vars(self).update(
            arrival_ms=arrival,
            dispatch_ms=frozen(dispatch),
            completion_ms=frozen(completion),
            samples=samples,
            status=repeated("ok", len(arrival)) if status is None else frozen(status),
            served=frozen(served),
        )

    def _set_batches(self, batch: Ints, instance: Ints, batches: Batches, instances: int | None) -> None:
        check_overlap(batches.dispatch_ms, batches.completion_ms, batches.instance, batch)
        used = int(batches.instance.max(initial=0)) + 1
        vars(self).update(
            batch=frozen(batch),
            instance=frozen(instance),
            instances=used if instances is None else count("instances", instances, least=used),
            batches=Batches(*map(frozen, vars(batches).values())),
        )

    def __len__(self) -> int:
        return len(self.arrival_ms)

    @cached_property
    def latency_ms(self) -> Floats:
        """From arrival to completion; NaN for a request that was not served."""
        return frozen(np.where(self.served, self.completion_ms - self.arrival_ms, np.nan))

    @property
    def wait_ms(self) -> Floats:
        """From arrival to dispatch: fill wait plus capacity wait."""
        return np.maximum(self.dispatch_ms - self.arrival_ms, 0)

    @property
    def service_ms(self) -> Floats:
        """From dispatch to completion: the whole batch's time, for each of its members."""
        return self.completion_ms - self.dispatch_ms

    @cached_property
    def capacity_wait_ms(self) -> Floats:
        """The part of each wait during which every instance was busy."""
        # Find the stretches in which every instance is busy, and add up their lengths over time.
        events = np.concatenate((self.batches.completion_ms, self.batches.dispatch_ms))
        order = np.argsort(events, kind="stable")
        running = np.repeat([-1, 1], len(self.batches))[order].cumsum()
        full = np.flatnonzero(running[:-1] >= self.instances)
        start, end = events[order[full]], events[order[full + 1]]
        edges = np.concatenate(([0], np.column_stack((start, end)).ravel()))
        total = np.concatenate(([0], np.column_stack((np.zeros_like(start), end - start)).cumsum()))
        during = np.interp(self.dispatch_ms, edges, total) - np.interp(self.arrival_ms, edges, total)
        # Rounding in the running total must not leave a sliver of either kind of wait.
        during[during < 1e-7] = 0
        during[np.isnan(self.wait_ms)] = np.nan
        return frozen(np.where(during > self.wait_ms - 1e-7, self.wait_ms, during))

    @property
    def fill_wait_ms(self) -> Floats:
        """The part of each wait spent beside an idle instance."""
        return self.wait_ms - self.capacity_wait_ms

    @property
    def busy_ms(self) -> float:
        """Time spent running batches, added over instances. Each batch counts once."""
        return float((self.batches.completion_ms - self.batches.dispatch_ms).sum())

    def summary(self, target_ms: float | None = None) -> Summary:
        """The run's totals, rates and percentiles, and how many requests were served within `target_ms`."""
        latency = self.latency_ms[self.served]
        last_ms = max(self.arrival_ms.max(initial=0), self.batches.completion_ms.max(initial=0))
        window_ms = float(last_ms - self.arrival_ms.min(initial=last_ms))
        on_time = None
        if target_ms is not None:
            limit_ms = number("target_ms", target_ms) + tie_ms(self.completion_ms[self.served])
            on_time = int((latency <= limit_ms).sum())
        unserved = self.status[~self.served].tolist()
        return Summary(
            requests=len(self),
            served=len(latency),
            **{status: unserved.count(status) for status in STATUSES[1:]},
            batches=len(self.batches),
            mean_batch_size=ratio(int(self.batches.samples.sum()), len(self.batches)),
            mean_latency_ms=ratio(float(latency.sum()), len(latency)),
            p50_ms=percentile(latency, 50),
            p95_ms=percentile(latency, 95),
            p99_ms=percentile(latency, 99),
            max_ms=percentile(latency, 100),
            busy_ms=self.busy_ms,
            window_ms=window_ms,
            utilisation=ratio(self.busy_ms, window_ms * self.instances),
            served_per_window_s=ratio(1000 * len(latency), window_ms),
            served_per_busy_s=ratio(1000 * len(latency), self.busy_ms),
            target_ms=target_ms,
            on_time=on_time,
            on_time_share=None if on_time is None else ratio(on_time, len(self)),
        )

    def to_frame(self) -> "DataFrame":
        """A pandas table with a row for each request, in the workload's order."""
        keys = ["arrival_ms", "dispatch_ms", "completion_ms", "latency_ms", "capacity_wait_ms", "fill_wait_ms"]
        keys += ["service_ms", "batch", "instance", "samples", "status"]
        return frame({key: getattr(self, key) for key in keys})

    def _table(self) -> Table:
        keys = ["arrival_ms", "dispatch_ms", "completion_ms", "latency_ms", "batch"]
        if not self.served.all():
            keys.append("status")
        return per_request(self, keys)


def timeline_of_batches(
    work: Workload, batch: Ints, batches: Batches, status: Strings | None, instances: int
) -> Timeline:
    """A timeline from a simulator's batches, which give their members their times."""
    run = object.__new__(Timeline)
    # A request that never ran has batch -1, which picks the entry that is appended here.
    all_on_one = instances == 1 and status is None
    instance = repeated(0, len(work)) if all_on_one else np.append(batches.instance, -1)[batch]
    run._set_batches(batch, instance, batches, instances)
    dispatch, completion = (np.append(ms, np.nan)[batch] for ms in (batches.dispatch_ms, batches.completion_ms))
    run._set_requests(work.arrival_ms, dispatch, completion, work.samples, status)
    return run


def checked_statuses(status: Any, requests: int) -> Strings:
    result = np.array(status, dtype=str)
    if result.ndim != 1:
        raise InputError(f"status must be a list with one entry per request, not {status!r}")
    same_length("status", len(result), requests)
    i = first(~np.isin(result, STATUSES))
    if i is not None:
        raise InputError(f"request {i}: status must be one of {', '.join(STATUSES)}, not {str(result[i])!r}")
    return frozen(result)


def _labels(name: str, values: ArrayLike, ran: NDArray[np.bool_]) -> Ints:
    """Batch or instance numbers, with -1 for the requests that never ran."""
    checked = counts(name, np.where(ran, column(name, values, len(ran)), 0), least=0)
    return frozen(np.where(ran, checked, -1))


def _group(dispatch: Floats, completion: Floats, instance: Ints) -> Ints:
    """Numbers the batches by dispatch time, taking equal times on one instance to mean one batch."""
    keys = np.column_stack((dispatch.round(9), instance, completion.round(9)))
    return np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1)
