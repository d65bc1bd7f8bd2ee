"""A timeline's drawing, in two steps so that a widget can repaint without redoing the axes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from batchlib.drawing.marks import boxes, dress, key, symbol, write
from batchlib.drawing.style import ALARM, BATCH, GRID, INK, LOOKS
from batchlib.helpers.numeric import tie_ms
from batchlib.helpers.table import cell, name
from batchlib.timeline import Timeline

LABELLED_ROWS = 16  # With more requests than this, the text of each row would collide.
LETTER_WIDTH = 0.016  # As a share of the axes' width.


def used_instances(run: Timeline) -> np.ndarray:
    """Only these get a row."""
    return np.unique(run.batches.instance) if len(run.batches) else np.zeros(1, dtype=int)


def instance_names(run: Timeline) -> list[str]:
    names = [f"instance {number}" for number in used_instances(run)]
    if len(names) < run.instances:
        names[-1] += f" of {run.instances:,}"
    return ["server"] if run.instances == 1 else names


def frame(
    axes: Axes, requests: int, span_ms: tuple[float, float], title: str = "", instances: Sequence[str] = ("server",)
) -> None:
    rows, height = _instance_rows(requests, len(instances))
    if requests <= LABELLED_ROWS:
        labels = {row: name(row, requests) for row in range(requests)}
    else:  # At most six numbers, at multiples of ten.
        labels = {row: str(row) for row in range(0, requests, 10 * (1 + requests // 60))}
    axes.set_yticks([*labels, *rows], [*labels.values(), *instances])
    axes.tick_params(axis="y", length=0)
    dress(axes, title=title, xlim=span_ms, ylim=(rows[-1] + 0.6 * height, -0.6 * height), axisbelow=True)
    axes.grid(axis="x", color=GRID)


def paint(axes: Axes, run: Timeline, target_ms: float | None = None) -> None:
    rows = np.arange(len(run))
    labelled = len(run) <= LABELLED_ROWS
    boxes(axes, run.arrival_ms, run.capacity_wait_ms, rows, **LOOKS["capacity wait"])
    boxes(axes, run.arrival_ms + run.capacity_wait_ms, run.fill_wait_ms, rows, **LOOKS["fill wait"])
    boxes(axes, run.dispatch_ms, run.service_ms, rows, **LOOKS["service"])
    axes.plot(run.arrival_ms, rows, "o", color=INK, markersize=5 if labelled else 2)

    instances = used_instances(run)
    instance_rows, height = _instance_rows(len(run), len(instances))
    batch_rows = instance_rows[instances.searchsorted(run.batches.instance)]
    start_ms = run.batches.dispatch_ms
    length_ms = run.batches.completion_ms - start_ms
    boxes(axes, start_ms, length_ms, batch_rows, 0.85 * height, facecolor=BATCH, edgecolor="white", linewidth=1.2)
    if not labelled:
        return

    width_ms = np.ptp(axes.get_xlim())
    for at, batch in enumerate(np.unique(run.batch[run.batch >= 0])):
        members = "".join(name(row, len(run)) for row in rows[run.batch == batch])
        if length_ms[at] > LETTER_WIDTH * width_ms * len(members):
            write(axes, start_ms[at] + length_ms[at] / 2, batch_rows[at], members, color="white", ha="center")
    for row, latency_ms in enumerate(run.latency_ms.tolist()):
        words, colour = f"{cell(round(latency_ms, 1))} ms", INK
        if not run.served[row]:
            words, colour = run.status[row].replace("_", " "), ALARM
        elif target_ms is not None and latency_ms > target_ms + tie_ms(target_ms):
            words, colour = f"{words}, late", ALARM
        end_ms = np.fmax(run.arrival_ms[row], run.completion_ms[row])
        write(axes, end_ms + 0.01 * width_ms, row, words, color=colour)


def legend(figure: Figure, capacity: bool = True, fill: bool = True) -> None:
    shown = {"capacity wait": capacity, "fill wait": fill, "service": True}
    key(figure, *(meaning for meaning in shown if shown[meaning]), symbol("arrival", size=5))


def _instance_rows(requests: int, instances: int) -> tuple[np.ndarray, float]:
    """Where the instances' rows sit, below the requests, and how tall they are."""
    height = max(requests / LABELLED_ROWS, 1)
    return requests - 0.5 + height * (0.8 + np.arange(instances)), height
