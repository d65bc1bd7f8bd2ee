"""The scenes of chapters 2 and 3."""

from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure

from batchlib import ImpossibleTimeline, LinearCost, SizeOrTimeout, Timeline, Workload, simulate
from batchlib.drawing import timeline
from batchlib.drawing.style import ALARM, GREY
from batchlib.oneshot import Policy
from batchlib.policy import PolicyFunction
from batchlib.table import in_full
from batchlib.widgets.scene import Scene, Slider, Values, margins

SIX_REQUESTS = Workload([0, 2, 4, 6, 25, 27])
TOY_COST = LinearCost(fixed_ms=6, per_sample_ms=2)


class OneBatch(Scene):
    height_in = 2.2
    sliders: ClassVar[dict[str, Slider]] = {
        "A": Slider("A arrives", range(13), 0, "ms"),
        "B": Slider("B arrives", range(13), 4, "ms"),
        "C": Slider("C arrives", range(13), 6, "ms"),
        "dispatch": Slider("dispatch", range(13), 6, "ms"),
    }
    presets: ClassVar[dict[str, Values]] = {
        "All at once": {"A": 6, "B": 6},
        "Leave late": {"dispatch": 12},
        "Leave too early": {"dispatch": 3},
    }

    def frame(self, figure: Figure) -> None:
        figure.subplots_adjust(0.08, 0.33, 0.98, 0.97)
        self.axes = figure.subplots()
        timeline.frame(self.axes, 3, ["server"], (-0.5, 23))
        self.axes.set_xlabel("time (ms)")
        timeline.legend(figure, capacity=False)

    def paint(self, **values: Any) -> str:
        arrivals, dispatch = np.array([values[name] for name in "ABC"]), values["dispatch"]
        self.axes.plot([dispatch, dispatch], [-1, 5], color=GREY, linewidth=1, linestyle="--")
        try:
            run = Timeline(arrivals, [dispatch] * 3, [dispatch + 8] * 3)
        except ImpossibleTimeline:
            return self.paint_impossible(arrivals, dispatch)
        timeline.paint(self.axes, run)
        a, b, c = run.latency_ms
        return (
            f"The batch runs for 8 ms, and all three complete at {dispatch + 8} ms. Their latencies are "
            f"{a:g}, {b:g} and {c:g} ms, with a mean of {run.latency_ms.mean():.1f} ms."
        )

    def paint_impossible(self, arrivals: np.ndarray, dispatch: int) -> str:
        rows = np.arange(3)
        timeline.boxes(self.axes, dispatch, arrivals - dispatch, rows, facecolor="white", edgecolor=ALARM, hatch="||")
        self.axes.plot(arrivals, rows, "o", color="black", markersize=5)
        for row in rows[arrivals > dispatch]:
            words = f"impossible: a wait of −{arrivals[row] - dispatch} ms"
            self.axes.text(arrivals[row] + 0.4, row, words, color=ALARM, va="center_baseline")
        too_late = [f"{'ABC'[row]} arrives at {arrivals[row]} ms" for row in rows[arrivals > dispatch]]
        return (
            f"Impossible: the batch is dispatched at {dispatch} ms, before {' and before '.join(too_late)}. "
            "No server can do that, so there are no latencies to report."
        )


class TwoPolicies(Scene):
    height_in = 4.3
    sliders: ClassVar[dict[str, Slider]] = {
        "wait": Slider("timeout", range(11), 6, "ms"),
        "cap": Slider("max batch", range(1, 5), 4),
        "target": Slider("target", range(8, 25), 15, "ms"),
    }
    presets: ClassVar[dict[str, Values]] = {
        "Short wait": {"wait": 2},
        "Pairs": {"cap": 2},
        "No batching": {"cap": 1},
    }
    titles = ("Never waits, at most 4 in a batch", "These settings")
    end_ms: float = 57

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.64, bottom=0.72, right=0.16, top=0.27)
        end_ms = self.end_ms
        if figure.get_figheight() >= self.height_in:
            self.panels = figure.subplots(2, sharex=True, gridspec_kw={"hspace": 0.24})
        else:  # Too low for one above the other, as on a projector. In a narrower panel, a label spans more time.
            self.panels = figure.subplots(1, 2, gridspec_kw={"wspace": 0.18})
            end_ms *= 1.1
        for axes, title in zip(self.panels, self.titles, strict=True):
            timeline.frame(axes, 6, ["server"], (-1, end_ms), title)
            if axes.get_subplotspec().is_last_row():
                axes.set_xlabel("time (ms)")
        timeline.legend(figure)

    def paint(self, **values: Any) -> str:
        eager = simulate(SIX_REQUESTS, SizeOrTimeout(4, 0), TOY_COST)
        yours = simulate(SIX_REQUESTS, SizeOrTimeout(values["cap"], values["wait"]), TOY_COST)
        return self.contrast(eager, "Never waiting", yours, "These settings", values["target"])

    def contrast(self, upper: Timeline, upper_name: str, lower: Timeline, lower_name: str, target_ms: int) -> str:
        for axes, run in zip(self.panels, (upper, lower), strict=True):
            timeline.paint(axes, run, target_ms)
        theirs, yours = upper.summary(target_ms), lower.summary(target_ms)
        return (
            f"{lower_name}: busy for {in_full(yours.busy_ms)} ms, mean latency {yours.mean_latency_ms:,.1f} ms, "
            f"{yours.on_time} of 6 within {target_ms} ms. {upper_name}: busy for {in_full(theirs.busy_ms)} ms, "
            f"mean latency {theirs.mean_latency_ms:,.1f} ms, {theirs.on_time} of 6."
        )


class AgainstYours(TwoPolicies):
    """The same sliders set a size-or-timeout rule, which runs above someone's own policy."""

    def __init__(self, policy: Policy | PolicyFunction) -> None:
        self.yours = simulate(SIX_REQUESTS, policy, TOY_COST)
        self.titles = ("Size or timeout, as the sliders set it", "Your policy")
        self.end_ms = max(self.end_ms, 1.14 * self.yours.completion_ms[self.yours.served].max(initial=0))
        super().__init__()

    def paint(self, **values: Any) -> str:
        rule = simulate(SIX_REQUESTS, SizeOrTimeout(values["cap"], values["wait"]), TOY_COST)
        return self.contrast(rule, "Size or timeout", self.yours, "Your policy", values["target"])
