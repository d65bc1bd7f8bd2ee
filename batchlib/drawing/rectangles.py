"""Batches drawn as the rectangles that a model computes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from batchlib.drawing.marks import boxes, dress, key
from batchlib.drawing.style import LOOKS

Batches = Sequence[Sequence[int]]


def positions(batches: Batches) -> int:
    return sum(len(batch) * max(batch) for batch in batches)


def frame(axes: Axes, rows: float, longest: int, title: str) -> None:
    dress(axes, "position (tokens)", "requests", title, xlim=(0, 1.02 * longest), ylim=(rows - 0.3, -0.7), yticks=[])


def paint(axes: Axes, batches: Batches) -> None:
    """Leaves half a row between one batch and the next."""
    lengths = np.array([length for batch in batches for length in batch])
    widths = np.array([max(batch) for batch in batches for _ in batch])
    rows = np.arange(len(lengths)) + np.array([at / 2 for at, batch in enumerate(batches) for _ in batch])
    boxes(axes, lengths, widths - lengths, rows, 0.8, **LOOKS["padding"])
    boxes(axes, 0, lengths, rows, 0.8, **LOOKS["service"])


def legend(figure: Figure) -> None:
    key(figure, "padding", Patch(label="real tokens", **LOOKS["service"]))
