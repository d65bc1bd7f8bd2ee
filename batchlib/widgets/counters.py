"""Chapter 6's scene."""

from typing import Any, ClassVar, NamedTuple

from matplotlib.figure import Figure

from batchlib import SizeOrTimeout, Timeline, Workload, counters, simulate
from batchlib.drawing import timeline
from batchlib.drawing.style import ALARM, LOOKS, dress
from batchlib.numeric import several
from batchlib.widgets.scene import Scene, Slider, Values, margins
from batchlib.widgets.timelines import SIX_REQUESTS, TOY_COST

LABELS = ("requests", "inferences", "executions", "pending", "queue (ms)", "compute (ms)", "(busy, not scraped)")
BAR_COLOURS = {"queue_ms": "#AAAAAA", "compute_ms": LOOKS["service"]["facecolor"], "busy_ms": timeline.BATCH_COLOUR}
LONGEST_LABEL_MS = 8
ON_PAGE = {"facecolor": "white", "edgecolor": "none", "pad": 1}
ON_BATCH = {"facecolor": timeline.BATCH_COLOUR, "edgecolor": "none", "pad": 0}


class Reading(NamedTuple):
    """In the order of `LABELS`."""

    requests: int
    inferences: int
    executions: int
    pending: int
    queue_ms: float
    compute_ms: float
    busy_ms: float


class Scrape(Scene):
    height_in = 3.1
    sliders: ClassVar[dict[str, Slider]] = {
        "wait": Slider("timeout", range(9), 0, "ms"),
        "at": Slider("scrape at", range(0, 51, 2), 50, "ms"),
        "samples": Slider("samples each", [1, 2], 1),
    }
    presets: ClassVar[dict[str, Values]] = {
        "Wait 6 ms": {"wait": 6},
        "Still waiting": {"wait": 6, "at": 4},
        "Mid-batch": {"wait": 6, "at": 18},
        "Clients send pairs": {"samples": 2},
    }

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.64, bottom=0.72, right=0.08, top=0.3)
        self.left, self.right = figure.subplots(1, 2, width_ratios=(2.2, 1), gridspec_kw={"wspace": 0.58})
        timeline.frame(self.left, 6, ["server"], (-1, 60), "What happened")
        self.left.set_xlabel("time (ms)")
        dress(self.right, title="The counters")
        self.right.set(xlim=(0, 125), ylim=(6.6, -0.6), xticks=[])
        self.right.set_yticks(range(len(LABELS)), LABELS)
        self.right.spines["bottom"].set_visible(False)
        timeline.legend(figure)

    def paint(self, **values: Any) -> str:
        at = values["at"]
        work = Workload(SIX_REQUESTS.arrival_ms, [values["samples"]] * 6)
        run = simulate(work, SizeOrTimeout(4, values["wait"]), TOY_COST)
        timeline.paint(self.left, run)
        self.paint_scrape_line(at)
        reading = _read(run, at)
        for row, (field, value) in enumerate(reading._asdict().items()):
            bar = value if field in BAR_COLOURS else 0
            if bar:
                timeline.boxes(self.right, 0, bar, row, facecolor=BAR_COLOURS[field])
            self.right.text(bar + 3, row, f"{value:g}", va="center_baseline")
        return _sentence(reading, at)

    def paint_scrape_line(self, at_ms: int) -> None:
        """It passes behind the labels that are near it."""
        self.left.plot([at_ms, at_ms], [-1, 8], color=ALARM, linestyle="--", linewidth=1)
        for label in self.left.texts:
            if abs(label.get_position()[0] - at_ms) < LONGEST_LABEL_MS:
                label.set_bbox(ON_BATCH if label.get_color() == "white" else ON_PAGE)


def _read(run: Timeline, at_ms: int) -> Reading:
    seen, batches = counters.triton_counters(run, at_ms), run.batches
    length_ms = batches.completion_ms - batches.dispatch_ms
    return Reading(
        requests=int(seen[counters.SUCCESS]),
        inferences=int(seen[counters.INFERENCES]),
        executions=int(seen[counters.EXECUTIONS]),
        pending=int(seen[counters.PENDING]),
        queue_ms=seen[counters.QUEUE_US] / 1000,
        compute_ms=seen[counters.COMPUTE_US] / 1000,
        busy_ms=length_ms[batches.completion_ms <= at_ms].sum(),
    )


def _sentence(seen: Reading, at_ms: int) -> str:
    if not seen.executions:
        gauge = f" Only the gauge has moved, with {several(seen.pending, 'request')} pending." if seen.pending else ""
        return f"At {at_ms} ms no batch has completed, so the counters are at 0 and there is no mean batch size.{gauge}"
    those = "that batch" if seen.executions == 1 else "those batches"
    return (
        f"At {at_ms} ms the mean batch size is {seen.inferences} ÷ {seen.executions} = "
        f"{seen.inferences / seen.executions:.1f}. The compute counter says {seen.compute_ms:g} ms, "
        f"and {those} kept the server busy for {seen.busy_ms:g} ms."
    )
