"""Chapter 5's scene."""

from typing import Any, ClassVar

from matplotlib.figure import Figure

from batchlib.drawing import rectangles
from batchlib.drawing.style import ALARM
from batchlib.widgets.scene import Scene, Slider, Values, margins

LENGTHS = [4, 5, 6, 6, 7, 8, 8, 10, 12, 18, 20, 22, 24, 26, 44, 64]  # Invented.
FIXED_MS = 6


class Rectangles(Scene):
    height_in = 3.5
    sliders: ClassVar[dict[str, Slider]] = {
        "first": Slider("boundary 1", range(4, 65, 2), 8, "tokens"),
        "second": Slider("boundary 2", range(4, 65, 2), 44, "tokens"),
        "cost": Slider("cost per 1,000", [4, 8, 16, 32, 64, 128], 32, "ms"),
    }
    presets: ClassVar[dict[str, Values]] = {
        "Evenly spaced": {"first": 22, "second": 42},
        "Two buckets": {"first": 26, "second": 64},
        "Cheap positions": {"cost": 8},
    }
    partial_presets = ("Cheap positions",)

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.4, bottom=0.72, right=0.16, top=0.3)
        self.left, self.right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.15})
        for axes, title in ((self.left, "One batch"), (self.right, "A batch for each bucket")):
            rectangles.frame(axes, len(LENGTHS) + 1, max(LENGTHS), title)
        rectangles.paint(self.left, [LENGTHS])
        rectangles.legend(figure)

    def paint(self, **values: Any) -> str:
        low, high = sorted((values["first"], values["second"]))
        batches = _cut(low, high)
        rectangles.paint(self.right, batches)
        self.right.vlines([low, high], -1, len(LENGTHS) + 1, color=ALARM, linestyle="--", linewidth=1)
        one_ms, buckets_ms = _time_ms([LENGTHS], values["cost"]), _time_ms(batches, values["cost"])
        for axes, time_ms in ((self.left, one_ms), (self.right, buckets_ms)):
            axes.text(1, 1.04, f"{time_ms:.1f} ms", ha="right", fontsize=11, weight="bold", transform=axes.transAxes)
        one, used = rectangles.positions([LENGTHS]), rectangles.positions(batches)
        if len(batches) == 1:
            return f"Every text falls in one bucket, so nothing changes: {one:,} positions, which take {one_ms:.1f} ms."
        return (
            f"The buckets need {used:,} positions in place of {one:,}, which is {1 - used / one:.0%} fewer. "
            f"At {FIXED_MS} ms a batch plus {values['cost']} ms per 1,000 positions, they take {buckets_ms:.1f} ms, "
            f"and one batch takes {one_ms:.1f} ms: {_change(buckets_ms / one_ms)}."
        )


def _cut(low: int, high: int) -> list[list[int]]:
    """A batch for each bucket that has any texts in it."""
    buckets = [
        [length for length in LENGTHS if length <= low],
        [length for length in LENGTHS if low < length <= high],
        [length for length in LENGTHS if high < length],
    ]
    return [bucket for bucket in buckets if bucket]


def _time_ms(batches: rectangles.Batches, ms_per_1000: int) -> float:
    return FIXED_MS * len(batches) + ms_per_1000 * rectangles.positions(batches) / 1000


def _change(ratio: float) -> str:
    percent = round(100 * (ratio - 1))
    if percent == 0:
        return "they are about as quick"
    if percent < 0:
        return f"they save {-percent}% of the time"
    return f"they take {percent}% longer"
