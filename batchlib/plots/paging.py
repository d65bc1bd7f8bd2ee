"""One step of a real engine: where its tokens go in the paged cache, and what each of them reads."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from batchlib.drawing.marks import Picture, boxes, key, new_figure, titled, write
from batchlib.drawing.style import GREY, INK, LOOKS
from batchlib.engine import Batch, Chunks, prepare
from batchlib.errors import InputError
from batchlib.helpers.table import name

MOST_TOKENS, MOST_ROWS = 16, 32
CELLS = {
    "prefill": LOOKS["prefill"],
    "decode": LOOKS["service"] | {"edgecolor": "white"},
    "cached earlier": {"facecolor": LOOKS["wait"]["facecolor"], "edgecolor": GREY},
    "unused": {"facecolor": "white", "edgecolor": "#BBBBBB"},
}
GAP = 0.4  # Between blocks, in rows.


class Layout:
    """A label such as "B2" is request B's position 2."""

    def __init__(self, step: Chunks, block_size: int) -> None:
        self.batch: Batch = prepare(step, block_size)
        self.block_size = block_size
        self.rows = block_size * (1 + max(max(request.block_table) for request, _ in step))
        if len(self.batch.input_ids) > MOST_TOKENS or self.rows > MOST_ROWS:
            raise InputError(f"a drawing holds a step of {MOST_TOKENS} tokens, and a cache of {MOST_ROWS}")
        self.owners = np.repeat(range(len(step)), [tokens for _, tokens in step])
        self.names = [name(request, len(step)) for request in range(len(step))]
        self.labels = [f"{self.names[owner]}{at}" for owner, at in zip(self.owners, self.batch.positions, strict=True)]
        self.kinds = ["decode" if step[owner][1] == 1 else "prefill" for owner in self.owners]

    def x(self, row: int) -> float:
        return row + GAP * (row // self.block_size)

    def paint_the_cache(self, axes: Axes, y: float) -> None:
        """A shared row has the labels of all its readers, one above another."""
        kinds = dict(zip(self.batch.slot_mapping.tolist(), self.kinds, strict=True))
        for row in range(self.rows):
            readers = zip(self.names, self.batch.context_rows, strict=True)
            labels = [f"{reader}{rows.tolist().index(row)}" for reader, rows in readers if row in rows]
            _cell(axes, self.x(row), y, kinds.get(row, "cached earlier" if labels else "unused"), "\n".join(labels))
        for block, first in enumerate(range(0, self.rows, self.block_size)):
            write(axes, self.x(first) + self.block_size / 2, y + 0.9, f"block {block}", ha="center", color=GREY)
        axes.set_xlim(-0.1, self.x(self.rows - 1) + 1.1)
        axes.axis("off")


def _cell(axes: Axes, x: float, y: float, kind: str, label: str = "") -> None:
    boxes(axes, x, 1, y, 0.95, **CELLS[kind])
    if label:
        pad = 0.8 if kind in ("prefill", "decode") else None
        axes.text(
            x + 0.5, y, label, ha="center", va="center", fontsize=9, bbox=pad and {"fc": "w", "lw": 0, "pad": pad}
        )


def block_tables(step: Chunks, block_size: int, title: str = "") -> Picture:
    """A step's flat row of tokens, with an arrow from each to the row of the cache that it writes."""
    layout, figure = Layout(step, block_size), new_figure(3.3)
    axes = figure.subplots()
    layout.paint_the_cache(axes, 3)
    left = (axes.get_xlim()[1] - len(layout.labels)) / 2
    for place, (label, kind, row) in enumerate(
        zip(layout.labels, layout.kinds, layout.batch.slot_mapping, strict=True)
    ):
        _cell(axes, left + place, 0, kind, label)
        arrow = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", (layout.x(row) + 0.5, 2.5), (left + place + 0.5, 0.5), arrowprops=arrow)
    tables = [f"{who}: {list(request.block_table)}" for who, (request, _) in zip(layout.names, step, strict=True)]
    write(axes, left - 0.3, 0, "The step's tokens", ha="right", fontsize=10)
    write(axes, 0, 4.7, f"The KV cache, and each request's blocks in order:     {'     '.join(tables)}", fontsize=10)
    axes.set_ylim(5, -0.6)
    key(figure, *(Patch(label=kind, linewidth=0.5, **look) for kind, look in CELLS.items()))
    writes = ", ".join(f"{label} to {row}" for label, row in zip(layout.labels, layout.batch.slot_mapping, strict=True))
    return titled(figure, title, [f"The block tables are {'; '.join(tables)}.", f"Tokens go to rows: {writes}."])


def attention(step: Chunks, block_size: int, title: str = "") -> Picture:
    """A line for each token in the step, with a dot above each row of the cache that it reads."""
    layout = Layout(step, block_size)
    tokens, alt = len(layout.labels), []
    figure = new_figure(1.5 + 0.3 * tokens)
    axes = figure.subplots()
    layout.paint_the_cache(axes, tokens + 0.2)
    for place, (label, owner, at) in enumerate(zip(layout.labels, layout.owners, layout.batch.positions, strict=True)):
        rows = layout.batch.context_rows[owner][: at + 1].tolist()
        axes.axhline(place, color="#DDDDDD", linewidth=0.8, zorder=0)
        axes.plot([layout.x(row) + 0.5 for row in rows], [place] * len(rows), "o", color=INK)
        write(axes, -0.3, place, f"{label} reads", ha="right", fontsize=10)
        alt.append(f"{label} reads the rows {rows}.")
    axes.set_ylim(tokens + 1.5, -0.6)
    key(figure, *(Patch(label=kind, linewidth=0.5, **look) for kind, look in CELLS.items()))
    return titled(figure, title, alt)
