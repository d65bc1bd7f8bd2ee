"""Chapter 1's scene of capacity and latency against batch size."""

import math
from typing import ClassVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from batchlib.drawing.marks import boxes, dress, key, point, symbol
from batchlib.drawing.style import ALARM, GREY, INK, Look
from batchlib.helpers.table import in_full
from batchlib.theory import Estimate, best_batch, estimate
from batchlib.widgets.scene import Preset, Scene, Slider, margins

SINGLE_MS = 40
SIZES = range(1, 49)
TOP_MS = 800
OVERLOADED: Look = {"facecolor": "#F8E9E0", "linewidth": 0}


class Calculator(Scene):
    height_in = 3.1
    sliders = (
        Slider("size", "batch size", SIZES, 8),
        Slider("rate", "arrival rate", range(10, 251, 10), 50, "req/s"),
        Slider("k", "k", [step / 20 for step in range(21)], 0.3),
        Slider("wait", "timeout", [*range(0, 301, 20), None], None, "ms"),
        Slider("target", "target", range(50, 701, 50), 300, "ms"),
    )
    main: ClassVar = {"size": (1, 2, 3, 4, 5, 6, 9, 48), "rate": (70, 150)}
    presets = (
        Preset("Quiet night", {"rate": 20}),
        Preset("Quiet night, with a timeout", {"rate": 20, "wait": 60}),
        Preset("Past the ceiling", {"rate": 100, "size": 32}),
        Preset("Looks fine, is not", {"k": 0.1, "rate": 200, "size": 16}),
    )

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.64, right=0.58)
        self.left, self.right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.56})
        dress(self.left, "batch size", "capacity (req/s)", "Can it keep up?", xlim=(0, 49), ylim=(0, 300))
        latency = "first request's\nlatency (ms)"
        dress(self.right, "batch size", latency, "How long does it take?", xlim=(0, 49), ylim=(0, TOP_MS))
        marks = symbol("your batch size", "o", ALARM), symbol("off the chart", "^", ALARM)
        key(figure, *marks, Patch(label="overloaded", **OVERLOADED))

    def paint(self, size: int, rate: int, k: float, wait: int | None, target: int) -> str:
        results = [estimate(SINGLE_MS, k, cap, rate, wait) for cap in SIZES]
        capacity = np.array([result.capacity_per_s for result in results])
        latency = np.array([result.first_latency_ms for result in results], dtype=float)
        _paint_curve(self.left, capacity, size, rate, "arrival\nrate")
        _paint_curve(self.right, latency, size, target, "target")
        too_small = sum(result.overloaded for result in results)
        if too_small:
            boxes(self.right, 0, too_small + 0.5, TOP_MS / 2, TOP_MS, **OVERLOADED)
        return f"{_outcome(results[size - 1], size, rate)} {_advice(k, rate, target, wait)}"


def _paint_curve(axes: Axes, curve: np.ndarray, size: int, level: int, label: str) -> None:
    axes.plot(SIZES, curve, color=INK)
    axes.plot([0, 49], [level, level], color=GREY, linestyle="--", linewidth=1)
    axes.text(50, level, label, color=GREY, va="center")  # In the margin, where no line can run through it.
    point(axes, size, curve[size - 1], marker="o", color=ALARM, markersize=9)


def _outcome(result: Estimate, size: int, rate: int) -> str:
    capacity = f"{result.capacity_per_s:,.1f} req/s"
    if result.overloaded:
        just_full = math.isclose(result.capacity_per_s, rate)
        effect = "a queue would never clear" if just_full else "the queue keeps growing"
        return f"Overloaded: batches of {size} serve at most {capacity} and {rate} arrive, so {effect}."
    times = f"take {result.batch_ms:,.0f} ms. The first request's latency is {result.first_latency_ms:,.0f} ms."
    if result.batch_size == size:
        return f"Batches fill and {times} Capacity is {capacity}."
    members = in_full(round(result.batch_size, 2))
    if round(result.batch_size, 2) % 1:
        members = f"a mean of {members}"
    return f"Batches leave with {members} of {size} and {times} Capacity, with full batches, is {capacity}."


def _advice(k: float, rate: int, target: int, wait: int | None) -> str:
    rule = "Waiting for full batches" if wait is None else "With no timeout"
    best = best_batch(SINGLE_MS, k, rate, target, len(SIZES))
    if best is None:
        return f"{rule}, no size up to {len(SIZES)} keeps up and meets {target} ms."
    among = f" up to {len(SIZES)}" if best == len(SIZES) else ""
    return f"{rule}, the best size{among} for a {target} ms target is {best}."
