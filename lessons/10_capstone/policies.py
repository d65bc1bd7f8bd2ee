"""Judging the schedule that a learner's policy makes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from batchlib import ImpossibleTimeline, SizeOrTimeout, Timeline, Workload, simulate
from batchlib.numeric import tie_ms

from .given import Client

Batches = Sequence[tuple[float, float, float]]

ROUNDING_MS = 1e-6


class Batch(NamedTuple):
    """One decision that was carried out. `first` is its oldest request, and `waiting_ms` all who were there."""

    first: int
    waiting_ms: list[float]
    free_ms: float
    decided_ms: float
    left_ms: float
    size: float
    done_ms: float

    @property
    def longest_ms(self) -> float:
        return self.done_ms - self.waiting_ms[0]


class Verdict(NamedTuple):
    """`batch` is the one that shows the fault best."""

    kind: str = ""
    reason: str = ""
    batch: Batch | None = None


def replay(batches: Batches, client: Client) -> Iterator[Batch]:
    """Ends after a batch whose size means nothing."""
    arrivals_ms, first, free_ms = client.arrivals("fresh"), 0, 0.0
    for decided_ms, left_ms, size in batches:
        waiting_ms = [each for each in arrivals_ms[first:] if each <= decided_ms]
        whole = size >= 1 and size % 1 == 0
        done_ms = left_ms + client.cost(int(size)) if whole else left_ms
        yield Batch(first, waiting_ms, free_ms, decided_ms, left_ms, size, done_ms)
        if not whole or size > len(waiting_ms):
            return
        first, free_ms = first + int(size), done_ms


def listed(times_ms: Sequence[float]) -> str:
    *others, last = (f"{round(time, 1):g}" for time in times_ms)
    return f"{', '.join(others)} and {last} ms" if others else f"{last} ms"


@lru_cache(256)
def least_busy_ms(client: Client) -> float:
    """Of any fixed timeout that serves 99% on time."""
    work, waits = Workload(client.arrivals("fresh")), (client.target_ms * step / 30 for step in range(30))
    summaries = (
        simulate(work, SizeOrTimeout(client.max_batch, wait), client.cost).summary(client.target_ms) for wait in waits
    )
    return min(each.busy_ms for each in summaries if each.p99_ms <= client.target_ms)


def impossible(batch: Batch, max_batch: int) -> Verdict | None:
    if batch.size > max_batch:
        reason = f"This schedule exceeds the cap: a batch holds {batch.size:g} requests, and max_batch is {max_batch}."
        return Verdict("cap", reason, batch)
    if not (batch.size >= 1 and batch.size % 1 == 0):
        reason = f"This schedule drops a request: the one from {batch.waiting_ms[0]:.6g} ms is never dispatched."
        return Verdict("dropped", reason, batch)
    if batch.size > len(batch.waiting_ms) or batch.waiting_ms[int(batch.size) - 1] > batch.left_ms:
        reason = (
            f"This schedule has a dispatch before arrival: its batch at {batch.left_ms:.6g} ms is not all there yet."
        )
        return Verdict("early", reason, batch)
    if batch.left_ms < batch.decided_ms:
        reason = f"At {batch.decided_ms:.6g} ms you planned a dispatch at {batch.left_ms:.6g} ms, which is in the past."
        return Verdict("past", reason, batch)
    return None


def judge(batches: Batches, client: Client) -> Verdict:
    arrivals_ms, done = client.arrivals("fresh"), list(replay(batches, client))
    for batch in done:
        verdict = impossible(batch, client.max_batch)
        if verdict:
            return verdict
    rides = [(batch.left_ms, batch.done_ms, at) for at, batch in enumerate(done) for _ in range(int(batch.size))]
    dispatch_ms, completion_ms, numbers = zip(*rides, strict=True)
    try:
        summary = Timeline(arrivals_ms, dispatch_ms, completion_ms, batch=numbers).summary(client.target_ms)
    except ImpossibleTimeline:
        overlapping = next((batch for batch in done if batch.left_ms < batch.free_ms - ROUNDING_MS), None)
        return Verdict("overlap", "This schedule overlaps two batches, and the server runs one at a time.", overlapping)
    if client.band and (summary.on_time_share or 0) < 0.99:
        due_ms = client.target_ms + tie_ms(0.0)  # The least rounding that the summary forgives, so one is found.
        late = next(batch for batch in done if batch.longest_ms > due_ms)
        reason = (
            f"Only {summary.on_time_share:.1%} are on time, and 99% must be. The first late batch takes the arrivals "
            f"at {listed(late.waiting_ms[: int(late.size)])}. It leaves at {late.left_ms:.1f}, and completes "
            f"{late.longest_ms:g} ms after its oldest arrived."
        )
        return Verdict("late", reason, late)
    if client.band and summary.busy_ms > client.band * least_busy_ms(client):
        ratio = summary.busy_ms / least_busy_ms(client)
        reason = (
            f"You use {ratio:.2f} times the busy time of the best fixed timeout. This check allows {client.band:g}."
        )
        if hasty := first_hasty(done, client):
            reason += (
                f" For example, you dispatch what arrived at {listed(hasty.waiting_ms)} at {hasty.left_ms:.1f}, with time "
                f"left to wait for the request at {arrivals_ms[hasty.first + int(hasty.size)]:.1f}."
            )
        return Verdict("busy", reason, hasty)
    return Verdict()


def first_hasty(done: list[Batch], client: Client) -> Batch | None:
    """A batch that could have waited for the next request and still been on time."""
    arrivals_ms = client.arrivals("fresh")
    for batch in done[:-1]:
        size = int(batch.size)
        later_ms = max(arrivals_ms[batch.first + size], batch.left_ms) + client.cost(size + 1)
        if size == len(batch.waiting_ms) < client.max_batch and later_ms <= batch.waiting_ms[0] + client.target_ms:
            return batch
    return None


def likeness(batches: Batches, client: Client) -> tuple[object, ...]:
    """The verdict and, on a few arrivals where the schedule is possible, every decision."""
    kind = judge(batches, client).kind
    if kind or not client.listed_ms:
        return (kind,)
    return kind, [(round(left_ms, 2), size) for _, left_ms, size in batches]
