"""Generation drawn as who holds each slot over time."""

from collections.abc import Container

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from batchlib.drawing.marks import boxes, dress, key, write
from batchlib.drawing.style import ALARM, INK, LOOKS
from batchlib.helpers.table import name
from batchlib.tokens import Generation

# In the order of `Steps.kind`. A paused request is waiting for the server, like any capacity wait.
KINDS = {
    "prefill": LOOKS["prefill"],
    "decode": LOOKS["service"] | {"edgecolor": "white", "linewidth": 0.8},
    "recompute": LOOKS["recompute"],
    "finished, but held": LOOKS["padding"],
    "paused": LOOKS["capacity wait"],
}
PREFILL, DECODE, RECOMPUTE, HELD = range(4)


def frame(axes: Axes, slots: int, span_ms: tuple[float, float], title: str) -> None:
    axes.set_yticks(range(slots), [f"slot {slot + 1}" for slot in range(slots)])
    axes.tick_params(axis="y", length=0)
    dress(axes, title=title, xlim=span_ms, ylim=(slots - 0.4, -0.6))


def paint(axes: Axes, run: Generation, until_ms: float = np.inf) -> None:
    """A box for each step of each request, with the request's name on its first."""
    steps = run.steps
    start, end = steps.start_ms[steps.step], steps.end_ms[steps.step]
    shown = end <= until_ms
    for kind, look in enumerate(KINDS.values()):
        these = shown & (steps.kind == kind)
        boxes(axes, start[these], (end - start)[these], steps.slot[these], 0.8, **look)
    previous_holder = np.insert(steps.slots, 0, -1, axis=0)[steps.step, steps.slot]
    for at in np.flatnonzero(shown & (previous_holder != steps.request)):
        label = name(steps.request[at], len(run))
        write(axes, (start[at] + end[at]) / 2, steps.slot[at], label, pad=0.8, color=INK, ha="center")
    for at in np.flatnonzero(steps.kind == RECOMPUTE):
        before = np.flatnonzero(steps.request[:at] == steps.request[at])[-1]
        if steps.step[before] < steps.step[at] - 1 and end[before] < until_ms:
            write(axes, end[before], steps.slot[before], " ✗ preempted", pad=0.8, color=ALARM, clip_on=True)


def legend(figure: Figure, kinds: Container[int], *others: Patch) -> None:
    key(figure, *(Patch(label=label, **KINDS[label]) for kind, label in enumerate(KINDS) if kind in kinds), *others)
