"""Internal: the scenes of chapters 2 and 3."""

from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure

from batchlib import ImpossibleTimeline, LinearCost, SizeOrTimeout, Timeline, Workload, simulate
from batchlib.plots import _timeline
from batchlib.plots._style import ALARM, GREY
from batchlib.widgets._scene import Scene, Slider, Values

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
        _timeline.frame(self.axes, 3, 1, (-0.5, 23))
        self.axes.set_xlabel("time (ms)")
        _timeline.legend(figure, capacity=False)

    def paint(self, **values: Any) -> str:
        arrivals, dispatch = np.array([values[name] for name in "ABC"]), values["dispatch"]
        self.axes.plot([dispatch, dispatch], [-1, 5], color=GREY, linewidth=1, linestyle="--")
        try:
            run = Timeline(arrivals, [dispatch] * 3, [dispatch + 8] * 3)
        except ImpossibleTimeline:
            return self.paint_impossible(arrivals, dispatch)
        _timeline.paint(self.axes, run)
        a, b, c = run.latency_ms
        return (
            f"The batch runs for 8 ms, and all three complete at {dispatch + 8} ms. Their latencies are "
            f"{a:g}, {b:g} and {c:g} ms, with a mean of {run.latency_ms.mean():.1f} ms."
        )

    def paint_impossible(self, arrivals: np.ndarray, dispatch: int) -> str:
        rows = np.arange(3)
        _timeline.boxes(self.axes, dispatch, arrivals - dispatch, rows, facecolor="white", edgecolor=ALARM, hatch="||")
        self.axes.plot(arrivals, rows, "o", color="black", markersize=5)
        for row in rows[arrivals > dispatch]:
            words = f"impossible: a wait of −{arrivals[row] - dispatch} ms"
            self.axes.text(arrivals[row] + 0.4, row, words, color=ALARM, va="center_baseline")
        return (
            f"Impossible: the batch is dispatched at {dispatch} ms, before {'ABC'[arrivals.argmax()]} arrives "
            f"at {arrivals.max()} ms. No server can do that, so there are no latencies to report."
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

    def frame(self, figure: Figure) -> None:
        figure.subplots_adjust(0.08, 0.17, 0.98, 0.94, hspace=0.24)
        self.panels = figure.subplots(2, sharex=True)
        for axes, title in zip(self.panels, ("Never waits, at most 4 in a batch", "Your settings"), strict=True):
            _timeline.frame(axes, 6, 1, (-1, 57), title)
        self.panels[1].set_xlabel("time (ms)")
        _timeline.legend(figure)

    def paint(self, **values: Any) -> str:
        target = values["target"]
        policies = SizeOrTimeout(4, 0), SizeOrTimeout(values["cap"], values["wait"])
        runs = [simulate(SIX_REQUESTS, policy, TOY_COST) for policy in policies]
        for axes, run in zip(self.panels, runs, strict=True):
            _timeline.paint(axes, run, target)
        eager, yours = (run.summary(target) for run in runs)
        return (
            f"Your settings: busy for {yours.busy_ms:g} ms, mean latency {yours.mean_latency_ms:.1f} ms, "
            f"{yours.on_time} of 6 within {target} ms. Never waiting: busy for {eager.busy_ms:g} ms, "
            f"mean latency {eager.mean_latency_ms:.1f} ms, {eager.on_time} of 6."
        )
