"""Chapter 6's scene of the counters that Triton publishes."""

from typing import ClassVar

from matplotlib.figure import Figure

from batchlib import SizeOrTimeout, Workload, counters, simulate
from batchlib.drawing import timeline
from batchlib.drawing.marks import boxes, dress, write
from batchlib.drawing.style import ALARM, BATCH, LOOKS
from batchlib.helpers.numeric import several
from batchlib.widgets.scene import Preset, Scene, Slider, margins
from batchlib.widgets.timelines import SIX_REQUESTS, TOY_COST

LABELS = ("requests", "inferences", "executions", "pending", "queue (ms)", "compute (ms)", "(busy, not scraped)")
BAR_COLOURS = {4: "#AAAAAA", 5: LOOKS["service"]["facecolor"], 6: BATCH}  # By row. Only times get a bar.
LONGEST_LABEL_MS = 8
ON_PAGE = {"facecolor": "white", "edgecolor": "none", "pad": 1}
ON_BATCH = {"facecolor": BATCH, "edgecolor": "none", "pad": 0}


class Scrape(Scene):
    height_in = 3.1
    sliders = (
        Slider("wait", "timeout", range(9), 0, "ms"),
        Slider("at", "scrape at", range(0, 51, 2), 50, "ms"),
        Slider("samples", "samples each", [1, 2], 1),
    )
    main: ClassVar = {"wait": (2, 4, 8), "at": range(0, 51, 4)}
    presets = (
        Preset("Wait 6 ms", {"wait": 6}),
        Preset("Still waiting", {"wait": 6, "at": 4}),
        Preset("Mid-batch", {"wait": 6, "at": 18}),
        Preset("Clients send pairs", {"samples": 2}),
    )

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.64, right=0.08)
        self.left, self.right = figure.subplots(1, 2, width_ratios=(2.2, 1), gridspec_kw={"wspace": 0.58})
        timeline.frame(self.left, 6, (-1, 60), "What happened")
        self.left.set_xlabel("time (ms)")
        dress(self.right, title="The counters", xlim=(0, 125), ylim=(6.6, -0.6), xticks=[])
        self.right.set_yticks(range(len(LABELS)), LABELS)
        self.right.spines["bottom"].set_visible(False)
        timeline.legend(figure)

    def paint(self, wait: int, at: int, samples: int) -> str:
        run = simulate(Workload(SIX_REQUESTS.arrival_ms, [samples] * 6), SizeOrTimeout(4, wait), TOY_COST)
        timeline.paint(self.left, run)
        self.left.plot([at, at], [-1, 8], color=ALARM, linestyle="--", linewidth=1)
        for label in self.left.texts:  # The line passes behind the labels that are near it.
            if abs(label.get_position()[0] - at) < LONGEST_LABEL_MS:
                label.set_bbox(ON_BATCH if label.get_color() == "white" else ON_PAGE)

        seen = counters.triton_counters(run, at)
        requests, pending = int(seen[counters.SUCCESS]), int(seen[counters.PENDING])
        inferences, executions = int(seen[counters.INFERENCES]), int(seen[counters.EXECUTIONS])
        queue_ms, compute_ms = seen[counters.QUEUE_US] / 1000, seen[counters.COMPUTE_US] / 1000
        end_ms = run.batches.completion_ms
        busy_ms = (end_ms - run.batches.dispatch_ms)[end_ms <= at].sum()
        for row, value in enumerate((requests, inferences, executions, pending, queue_ms, compute_ms, busy_ms)):
            bar = value if row in BAR_COLOURS else 0
            boxes(self.right, 0, bar, row, facecolor=BAR_COLOURS.get(row))
            write(self.right, bar + 3, row, f"{value:g}", fontsize=10)

        if not executions:
            gauge = f" Only the gauge has moved, with {several(pending, 'request')} pending." if pending else ""
            return (
                f"At {at} ms no batch has completed, so the counters are at 0 and there is no mean batch size.{gauge}"
            )
        those = "that batch" if executions == 1 else "those batches"
        return (
            f"At {at} ms the mean batch size is {inferences} ÷ {executions} = {inferences / executions:.1f}. "
            f"The compute counter says {compute_ms:g} ms, and {those} kept the server busy for {busy_ms:g} ms."
        )
