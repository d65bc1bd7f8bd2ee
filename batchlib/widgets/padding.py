"""Chapter 5's scene of one padded batch beside three buckets."""

from itertools import groupby
from typing import ClassVar

from matplotlib.figure import Figure

from batchlib.drawing import rectangles
from batchlib.drawing.style import ALARM
from batchlib.widgets.scene import Preset, Scene, Slider, margins

LENGTHS = [4, 5, 6, 6, 7, 8, 8, 10, 12, 18, 20, 22, 24, 26, 44, 64]  # Invented, and sorted.
FIXED_MS = 6


class Rectangles(Scene):
    height_in = 3.5
    sliders = (
        Slider("first", "boundary 1", range(4, 65, 2), 8, "tokens"),
        Slider("second", "boundary 2", range(4, 65, 2), 44, "tokens"),
        Slider("cost", "cost per 1,000", [4, 8, 16, 32, 64, 128], 32, "ms"),
    )
    main: ClassVar = {"first": (4, 12, 16, 32), "second": (20, 26, 32, 52)}
    presets = (
        Preset("Evenly spaced", {"first": 22, "second": 42}),
        Preset("Two buckets", {"first": 26, "second": 64}),
        Preset("Cheap positions", {"cost": 8}, keeps_others=True),
    )

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.4)
        self.left, self.right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.15})
        for axes, title in ((self.left, "One batch"), (self.right, "A batch for each bucket")):
            rectangles.frame(axes, len(LENGTHS) + 1, max(LENGTHS), title)
        rectangles.paint(self.left, [LENGTHS])
        rectangles.legend(figure)

    def paint(self, first: int, second: int, cost: int) -> str:
        low, high = sorted((first, second))
        batches = [list(bucket) for _, bucket in groupby(LENGTHS, lambda length: (length > low, length > high))]
        rectangles.paint(self.right, batches)
        self.right.vlines([low, high], -1, len(LENGTHS) + 1, color=ALARM, linestyle="--", linewidth=1)
        one, used = rectangles.positions([LENGTHS]), rectangles.positions(batches)
        one_ms = FIXED_MS + cost * one / 1000
        buckets_ms = FIXED_MS * len(batches) + cost * used / 1000
        for axes, time_ms in ((self.left, one_ms), (self.right, buckets_ms)):
            axes.text(1, 1.04, f"{time_ms:.1f} ms", ha="right", fontsize=11, weight="bold", transform=axes.transAxes)
        if len(batches) == 1:
            return f"Every text falls in one bucket, so nothing changes: {one:,} positions, which take {one_ms:.1f} ms."
        return (
            f"The buckets need {used:,} positions in place of {one:,}, which is {1 - used / one:.0%} fewer. "
            f"At {FIXED_MS} ms a batch plus {cost} ms per 1,000 positions, they take {buckets_ms:.1f} ms, "
            f"and one batch takes {one_ms:.1f} ms: {_change(buckets_ms / one_ms)}."
        )


def _change(ratio: float) -> str:
    percent = round(100 * (ratio - 1))
    if percent == 0:
        return "they are about as quick"
    if percent < 0:
        return f"they save {-percent}% of the time"
    return f"they take {percent}% longer"
