"""Chapter 4's scene of Poisson and bursty arrivals."""

from functools import cache
from typing import ClassVar

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from batchlib import SizeOrTimeout, simulate, traffic
from batchlib.drawing.marks import dress, key, point, symbol
from batchlib.drawing.style import GREY, PAIR, SERIES
from batchlib.widgets.scene import Preset, Scene, Slider, margins
from batchlib.widgets.timelines import TOY_COST

RATES = range(25, 326, 25)
REQUESTS, SHOWN = 20_000, 1500
TOP_MS = 300


@cache
def results(rate: int, burstiness: float, instances: int) -> tuple[np.ndarray, float]:
    """The first latencies, and the whole run's p99."""
    work = traffic.poisson(rate, REQUESTS) if burstiness == 1 else traffic.bursty(rate, REQUESTS, burstiness)
    run = simulate(work, SizeOrTimeout(4, 0), TOY_COST, instances)
    return run.latency_ms[:SHOWN], run.summary().p99_ms


class LoadAndLatency(Scene):
    height_in = 3.3
    sliders = (
        Slider("rate", "arrival rate", RATES, 150, "req/s"),
        Slider("burstiness", "burstiness", [1.5, 2, 2.3, 2.5, 3, 3.5, 4], 2.3),
        Slider("instances", "instances", [1, 2, 3], 1),
    )
    main: ClassVar = {"rate": (), "instances": ()}
    presets = (
        Preset("Quiet", {"rate": 50}),
        Preset("Near the knee", {"rate": 250}),
        Preset("Overloaded", {"rate": 325}),
        Preset("Add an instance", {"rate": 250, "instances": 2}),
    )

    def frame(self, figure: Figure) -> None:
        margins(figure, left=0.72, top=0.33)
        self.left, self.right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.25})
        dress(self.left, "request number", "latency (ms)", f"The first {SHOWN:,} requests")
        dress(self.right, "arrival rate (req/s)", "p99 latency (ms)", f"The tail of {REQUESTS:,}, at every rate")
        self.left.set(xlim=(0, SHOWN), ylim=(0, TOP_MS))
        self.right.set(xlim=(0, 335), ylim=(0, TOP_MS))
        poisson = Line2D([], [], label="Poisson", **SERIES[0])
        bursty = Line2D([], [], label="bursty", **SERIES[1])
        key(figure, poisson, bursty, symbol("off the chart", "^", GREY))

    def paint(self, rate: int, burstiness: float, instances: int) -> str:
        tails_ms = []
        for bursts, look in zip((1, burstiness), PAIR, strict=True):
            latency_ms, p99_ms = results(rate, bursts, instances)
            tails_ms.append(p99_ms)
            line = look | {"marker": ""}
            self.left.plot(latency_ms, linewidth=0.7, **line)
            if latency_ms.max() > TOP_MS:
                point(self.left, int(latency_ms.argmax()), latency_ms.max(), **look)
            self.right.plot(RATES, [results(any_rate, bursts, instances)[1] for any_rate in RATES], **line)
            point(self.right, rate, p99_ms, **look)
        load = rate * TOY_COST(4) / (4 * 1000 * instances)
        if load >= 1:
            return f"At a load of {load:.2f} the server is overloaded. There is no steady p99: it grows as long as the run does."
        poisson_ms, bursty_ms = tails_ms
        return (
            f"At a load of {load:.2f}, p99 is {poisson_ms:,.0f} ms with Poisson arrivals and {bursty_ms:,.0f} ms with "
            f"bursty ones: {bursty_ms / poisson_ms:.1f} times as long, at the same mean rate."
        )
