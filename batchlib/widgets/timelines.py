"""Chapter 2's scene of one batch, and chapter 3's of two policies."""

from typing import ClassVar

import numpy as np
from matplotlib.figure import Figure

from batchlib import LinearCost, SizeOrTimeout, Timeline, Workload, simulate
from batchlib.drawing import timeline
from batchlib.drawing.marks import boxes, write
from batchlib.drawing.style import ALARM, GREY
from batchlib.helpers.table import in_full
from batchlib.oneshot import Policy
from batchlib.policy import PolicyFunction
from batchlib.widgets.scene import Preset, Scene, Slider, margins

SIX_REQUESTS = Workload([0, 2, 4, 6, 25, 27])
TOY_COST = LinearCost(fixed_ms=6, per_sample_ms=2)


class OneBatch(Scene):
    height_in = 2.2
    sliders = (
        Slider("A", "A arrives", range(13), 0, "ms"),
        Slider("B", "B arrives", range(13), 4, "ms"),
        Slider("C", "C arrives", range(13), 6, "ms"),
        Slider("dispatch", "dispatch", range(13), 6, "ms"),
    )
    main: ClassVar = {"C": range(0, 13, 2), "dispatch": ()}
    presets = (
        Preset("All at once", {"A": 6, "B": 6}),
        Preset("Leave late", {"dispatch": 12}),
        Preset("Leave too early", {"dispatch": 3}),
    )

    def frame(self, figure: Figure) -> None:
        figure.subplots_adjust(0.08, 0.33, 0.98, 0.97)
        self.axes = figure.subplots()
        timeline.frame(self.axes, 3, (-0.5, 23))
        self.axes.set_xlabel("time (ms)")
        timeline.legend(figure, capacity=False)

    def paint(self, A: int, B: int, C: int, dispatch: int) -> str:
        arrivals = np.array([A, B, C])
        self.axes.plot([dispatch, dispatch], [-1, 5], color=GREY, linewidth=1, linestyle="--")
        if dispatch < arrivals.max():
            return self.paint_impossible(arrivals, dispatch)
        run = Timeline(arrivals, [dispatch] * 3, [dispatch + 8] * 3)
        timeline.paint(self.axes, run)
        a, b, c = run.latency_ms
        return (
            f"The batch runs for 8 ms, and all three complete at {dispatch + 8} ms. Their latencies are "
            f"{a:g}, {b:g} and {c:g} ms, with a mean of {run.latency_ms.mean():.1f} ms."
        )

    def paint_impossible(self, arrivals: np.ndarray, dispatch: int) -> str:
        rows = np.arange(3)
        boxes(self.axes, dispatch, arrivals - dispatch, rows, facecolor="white", edgecolor=ALARM, hatch="||")
        self.axes.plot(arrivals, rows, "o", color="black", markersize=5)
        for row in rows[arrivals > dispatch]:
            words = f"impossible: a wait of −{arrivals[row] - dispatch} ms"
            write(self.axes, arrivals[row] + 0.4, row, words, color=ALARM, fontsize=10)
        too_late = [f"{'ABC'[row]} arrives at {arrivals[row]} ms" for row in rows[arrivals > dispatch]]
        return (
            f"Impossible: the batch is dispatched at {dispatch} ms, before {' and before '.join(too_late)}. "
            "No server can do that, so there are no latencies to report."
        )


class TwoPolicies(Scene):
    height_in = 4.3
    sliders = (
        Slider("wait", "timeout", range(11), 6, "ms"),
        Slider("cap", "max batch", range(1, 5), 4),
        Slider("target", "target", range(8, 25), 15, "ms"),
    )
    presets = (
        Preset("Short wait", {"wait": 2}),
        Preset("Pairs", {"cap": 2}),
        Preset("No batching", {"cap": 1}),
    )
    titles = ("Never waits, at most 4 in a batch", "These settings")
    names = ("Never waiting", "These settings")  # For the sentence.
    end_ms: float = 57

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.64, top=0.27)
        end_ms = self.end_ms
        if figure.get_figheight() >= self.height_in:
            self.panels = figure.subplots(2, sharex=True, gridspec_kw={"hspace": 0.24})
        else:  # Too low for one above the other, as on a projector. In a narrower panel, a label spans more time.
            self.panels = figure.subplots(1, 2, gridspec_kw={"wspace": 0.18})
            end_ms *= 1.1
        for axes, title in zip(self.panels, self.titles, strict=True):
            timeline.frame(axes, 6, (-1, end_ms), title)
            if axes.get_subplotspec().is_last_row():
                axes.set_xlabel("time (ms)")
        timeline.legend(figure)

    def runs(self, rule: Timeline) -> tuple[Timeline, Timeline]:
        """The upper and the lower timeline, given the one that the sliders make."""
        return simulate(SIX_REQUESTS, SizeOrTimeout(4, 0), TOY_COST), rule

    def paint(self, wait: int, cap: int, target: int) -> str:
        runs = self.runs(simulate(SIX_REQUESTS, SizeOrTimeout(cap, wait), TOY_COST))
        results = []
        for axes, name, run in zip(self.panels, self.names, runs, strict=True):
            timeline.paint(axes, run, target)
            summary = run.summary(target)
            results.append(
                f"{name}: busy for {in_full(summary.busy_ms)} ms, "
                f"mean latency {summary.mean_latency_ms:,.1f} ms, {summary.on_time} of 6"
            )
        return f"{results[1]} within {target} ms. {results[0]}."


class AgainstYours(TwoPolicies):
    """The same sliders set a size-or-timeout rule, which runs above someone's own policy."""

    titles = ("Size or timeout, as the sliders set it", "Your policy")
    names = ("Size or timeout", "Your policy")

    def __init__(self, policy: Policy | PolicyFunction) -> None:
        self.yours = simulate(SIX_REQUESTS, policy, TOY_COST)
        last_ms = self.yours.completion_ms[self.yours.served].max(initial=0)
        self.end_ms = max(self.end_ms, 1.14 * last_ms)  # With room for the last label.
        super().__init__()

    def runs(self, rule: Timeline) -> tuple[Timeline, Timeline]:
        return rule, self.yours
