"""Internal: the timeline drawing, in two steps so that a widget can repaint without redoing the axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from batchlib._numbers import tie_ms
from batchlib._table import cell, name
from batchlib.plots._style import ALARM, INK, LOOKS, dress, key
from batchlib.timeline import Timeline

LABELLED_ROWS = 16  # With more requests than this, the text of each row would collide.


def boxes(axes: Axes, left: ArrayLike, width: ArrayLike, row: ArrayLike, height: float = 0.68, **look: object) -> None:
    """Horizontal bars as one collection, which draws far faster than a patch each."""
    x, w, y = np.broadcast_arrays(*map(np.atleast_1d, (left, width, row)))
    x, w, y = x[w > 0], w[w > 0], y[w > 0]
    corners = [(x, y - height / 2), (x + w, y - height / 2), (x + w, y + height / 2), (x, y + height / 2)]
    if len(x):
        style: dict[str, object] = {"linewidth": 0.5, **look}
        axes.add_collection(PolyCollection(np.transpose(corners, (2, 0, 1)), **style), autolim=False)  # type: ignore[arg-type]


def server_rows(requests: int, instances: int) -> tuple[np.ndarray, float]:
    """Where the instances' rows sit, below the requests, and how tall they are."""
    unit = max(requests / LABELLED_ROWS, 1)
    return requests - 0.5 + unit * (0.8 + np.arange(instances)), unit


def frame(axes: Axes, requests: int, instances: int, span_ms: tuple[float, float], title: str = "") -> None:
    rows, unit = server_rows(requests, instances)
    shown = range(requests) if requests <= LABELLED_ROWS else range(0, requests, 10 * (1 + requests // 60))
    labels = [name(i, requests) if requests <= LABELLED_ROWS else str(i) for i in shown]
    servers = ["server"] if instances == 1 else [f"instance {i}" for i in range(instances)]
    dress(axes, title=title)
    axes.set_yticks([*shown, *rows], [*labels, *servers])
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=span_ms, ylim=(rows[-1] + 0.6 * unit, -0.6 * unit), axisbelow=True)
    axes.grid(axis="x", color="#ECECEC")


def paint(axes: Axes, run: Timeline, target_ms: float | None = None) -> None:
    rows = np.arange(len(run))
    few = len(run) <= LABELLED_ROWS
    capacity = run.capacity_wait_ms
    boxes(axes, run.arrival_ms, capacity, rows, **LOOKS["capacity wait"])
    boxes(axes, run.arrival_ms + capacity, run.fill_wait_ms, rows, **LOOKS["fill wait"])
    boxes(axes, run.dispatch_ms, run.service_ms, rows, **LOOKS["service"])
    axes.plot(run.arrival_ms, rows, "o", color=INK, markersize=5 if few else 2, scalex=False, scaley=False)

    lanes, unit = server_rows(len(run), run.instances)
    batches = run.batches
    length_ms = batches.completion_ms - batches.dispatch_ms
    look = {"facecolor": "#444444", "edgecolor": "white", "linewidth": 1.2}
    boxes(axes, batches.dispatch_ms, length_ms, lanes[batches.instance], 0.85 * unit, **look)
    left, right = axes.get_xlim()
    if few:
        for at, number in enumerate(np.unique(run.batch[run.batch >= 0])):
            members = "".join(name(i, len(run)) for i in np.flatnonzero(run.batch == number).tolist())
            if length_ms[at] > 0.016 * len(members) * (right - left):
                x, y = batches.dispatch_ms[at] + length_ms[at] / 2, lanes[batches.instance[at]]
                axes.text(x, y, members, color="white", ha="center", va="center_baseline", fontsize=9)
    for i in range(len(run) if few else 0):
        late = target_ms is not None and run.latency_ms[i] > target_ms + tie_ms(target_ms)
        words = f"{cell(round(float(run.latency_ms[i]), 1))} ms" + ", late" * bool(late)
        words = words if run.served[i] else run.status[i].replace("_", " ")
        x = np.fmax(run.arrival_ms[i], run.completion_ms[i]) + 0.01 * (right - left)
        axes.text(x, i, words, color=ALARM if late or not run.served[i] else INK, va="center_baseline", fontsize=9)


def legend(figure: Figure, capacity: bool = True, fill: bool = True) -> None:
    arrival = Line2D([], [], marker="o", color=INK, markersize=5, linestyle="", label="arrival")
    key(figure, ["capacity wait"] * capacity + ["fill wait"] * fill + ["service"], [arrival])


def describe(run: Timeline) -> str:
    summary = run.summary()
    return (
        f"{summary.served} of {summary.requests} requests served in {summary.batches} "
        f"batch{'es' * (summary.batches != 1)}, with a mean latency of {cell(summary.mean_latency_ms)} ms"
    )
