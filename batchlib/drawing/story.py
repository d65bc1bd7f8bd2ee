"""A run as an animation tells it: a bar for each stretch of each request's time, from which all else follows."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from batchlib.helpers.numeric import Floats
from batchlib.helpers.table import name
from batchlib.timeline import Timeline
from batchlib.tokens import Generation

MOST_TOKENS = 2000  # A longer run gets a bar for each request, and none for each step.
STEP_LOOKS = ("prefill", "decode", "recompute", "finished, but held", "paused")  # In the order of `Steps.kind`.


class Bar(NamedTuple):
    request: int
    start_ms: float
    end_ms: float
    look: str
    lane: int | None  # Its row in the chart, if it is drawn there.
    place: int | None = None  # Where in the server the request is. None is the queue.


@dataclass(frozen=True)
class Story:
    run: Timeline | Generation
    bars: list[Bar]
    lanes: list[str]
    server: str  # What the box between the queue and the answers is called.


def of_timeline(run: Timeline) -> Story:
    batches, bars = run.batches, []
    edges_ms = np.unique([batches.dispatch_ms, batches.completion_ms])
    widest = np.bincount(run.batch[run.batch >= 0]).max(initial=1) if len(batches) else 1
    used = np.unique(batches.instance)

    def wait_from(start_ms: float) -> str:
        busy = np.sum((batches.dispatch_ms <= start_ms) & (start_ms < batches.completion_ms))
        return "capacity wait" if busy >= run.instances else "fill wait"

    for request in map(int, np.flatnonzero(run.batch >= 0)):
        arrival_ms, dispatch_ms = run.arrival_ms[request], run.dispatch_ms[request]
        cuts_ms = np.unique([arrival_ms, *edges_ms[(arrival_ms < edges_ms) & (edges_ms < dispatch_ms)], dispatch_ms])
        for look, group in groupby(pairwise(cuts_ms), lambda stretch: wait_from(stretch[0])):
            stretches = list(group)
            bars.append(Bar(request, stretches[0][0], stretches[-1][1], look, request))
        place = widest * used.searchsorted(run.instance[request]) + np.sum(run.batch[:request] == run.batch[request])
        bars.append(Bar(request, dispatch_ms, run.completion_ms[request], "service", request, int(place)))
    return Story(run, bars, _names(run), "running" if run.instances == 1 else f"{run.instances:,} instances")


def of_generation(run: Generation) -> Story:
    if not run.has_steps or run.output_tokens.sum() > MOST_TOKENS:
        return _without_steps(run)
    steps, bars = run.steps, []
    for request in map(int, np.flatnonzero(run.served)):
        since_ms, waiting = run.arrival_ms[request], "capacity wait"
        for at in np.flatnonzero(steps.request == request):
            start_ms, end_ms, slot = steps.start_ms[steps.step[at]], steps.end_ms[steps.step[at]], int(steps.slot[at])
            if since_ms < start_ms:
                bars.append(Bar(request, since_ms, start_ms, waiting, None))
            bars.append(Bar(request, start_ms, end_ms, STEP_LOOKS[steps.kind[at]], slot, slot))
            since_ms, waiting = end_ms, "preempted"
    return Story(run, bars, [f"slot {slot + 1}" for slot in range(steps.slot.max(initial=0) + 1)], "in a slot")


def _without_steps(run: Generation) -> Story:
    """Without a time of dispatch, all that is known is that the first token has not come."""
    starts_ms: Floats = np.fmin(run.dispatch_ms, run.first_token_ms)
    bars, free_ms = [], list[float]()
    for request in map(int, sorted(np.flatnonzero(run.served), key=starts_ms.__getitem__)):
        start_ms, token_ms, end_ms = starts_ms[request], run.first_token_ms[request], run.completion_ms[request]
        place = next((at for at, ms in enumerate(free_ms) if ms <= start_ms), len(free_ms))
        free_ms[place : place + 1] = [end_ms]
        waiting = "no token yet" if np.isnan(run.dispatch_ms[request]) else "capacity wait"
        stretches = [(run.arrival_ms[request], start_ms, waiting, None), (start_ms, token_ms, "prefill", place)]
        for since_ms, until_ms, look, where in [*stretches, (token_ms, end_ms, "decode", place)]:
            if since_ms < until_ms:
                bars.append(Bar(request, since_ms, until_ms, look, request, where))
    return Story(run, bars, _names(run), "running")


def _names(run: Timeline | Generation) -> list[str]:
    return [name(request, len(run)) for request in range(len(run))]
