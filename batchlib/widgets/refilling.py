"""Chapter 7's scene of static and continuous batching, step by step."""

from functools import cache

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from batchlib import Continuous, StepCost, Workload, generate
from batchlib.drawing import slot_rows
from batchlib.drawing.marks import write
from batchlib.drawing.slot_rows import DECODE, HELD, PREFILL
from batchlib.drawing.style import ALARM, GREY
from batchlib.helpers.table import in_full
from batchlib.tokens import Generation, Static
from batchlib.widgets.scene import Preset, Scene, Slider, Values, margins

ONE_MS_A_STEP = StepCost(1, 0, 0, 0)
OUTPUTS = {"equal": (6,) * 8, "varied": (3, 13, 4, 2, 9, 3, 11, 3), "one long": (2, 24, 3, 3, 4, 4, 4, 4)}
MOST_SLOTS = 4
MOST_STEPS = 37  # Varied lengths, in static batches of two.


@cache
def queued(outputs: tuple[int, ...], input_tokens: int, policy: Continuous) -> Generation:
    """Requests that all arrive at once, on a clock that counts steps."""
    work = Workload([0] * len(outputs), input_tokens=[input_tokens] * len(outputs), output_tokens=outputs)
    return generate(work, policy, ONE_MS_A_STEP)


def paint_until(axes: Axes, run: Generation, step: int) -> None:
    slot_rows.paint(axes, run, step)
    axes.plot([step, step], [-1, MOST_SLOTS], color=ALARM, linewidth=1, linestyle="--")


class Slots(Scene):
    height_in = 3.7
    sliders = (
        Slider("step", "step", range(MOST_STEPS + 1), 18),
        Slider("lengths", "output lengths", list(OUTPUTS), "varied"),
        Slider("slots", "slots", range(2, MOST_SLOTS + 1), 4),
    )
    presets = (
        Preset("Equal lengths", {"lengths": "equal", "step": MOST_STEPS}),
        Preset("One long answer", {"lengths": "one long", "step": MOST_STEPS}),
    )

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.64, bottom=0.7, top=0.27)
        self.panels = figure.subplots(2, sharex=True, gridspec_kw={"hspace": 0.38})
        for axes, title in zip(self.panels, ("Static", "Continuous"), strict=True):
            slot_rows.frame(axes, MOST_SLOTS, (0, MOST_STEPS + 0.3), title)
        self.panels[1].set_xlabel("time (steps)")
        slot_rows.legend(figure, (PREFILL, DECODE, HELD))

    def last_step(self, values: Values) -> int:
        return max(len(run.steps) for run in _runs(values["lengths"], values["slots"]))

    def paint(self, step: int, lengths: str, slots: int) -> str:
        static, continuous = _runs(lengths, slots)
        for axes, run in zip(self.panels, (static, continuous), strict=True):
            paint_until(axes, run, step)
            for row in range(slots, MOST_SLOTS):  # An empty row would look like a slot that stands idle.
                write(axes, 0.3, row, "no such slot", pad=0, color=GREY)
        return (
            f"After step {step}, static batching has answered {(static.completion_ms <= step).sum()} of the 8 requests, "
            f"and continuous batching {(continuous.completion_ms <= step).sum()}. "
            f"{_gain(len(static.steps), len(continuous.steps))}"
        )


def _runs(lengths: str, slots: int) -> tuple[Generation, Generation]:
    return queued(OUTPUTS[lengths], 1, Static(slots)), queued(OUTPUTS[lengths], 1, Continuous(slots))


def _gain(static_steps: int, steps: int) -> str:
    if static_steps == steps:
        return f"To finish they both need {steps} steps: there is no gain."
    return f"To finish they need {static_steps} steps and {steps}: a gain of {in_full(static_steps / steps, digits=3)} times."
