"""Chapter 11's scene of three routers on the same arrivals."""

from functools import cache

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from batchlib import Continuous, generate, traffic
from batchlib.drawing.marks import boxes, dress, key, write
from batchlib.drawing.style import INK, LOOKS
from batchlib.summary import percentile
from batchlib.tokens import Generation
from batchlib.widgets.chunking import COST
from batchlib.widgets.scene import Preset, Scene, Slider

ROUTERS = {"round_robin": "round robin", "least_loaded": "least loaded", "prefix": "prefix routing"}
REPLICAS = 4
TOP_MS = 600


@cache
def served(rate: float, system_tokens: int, router: str) -> Generation:
    work = traffic.conversations(
        rate, 80, 4, system_tokens=system_tokens, message_tokens=400, answer_tokens=40, gap_ms=4000, prefix_tokens=128
    )
    policy = Continuous(block_size=128, prefix_caching=True)
    return generate(work, policy, COST, replicas=REPLICAS, router=router)


class Routers(Scene):
    height_in = 3.6
    sliders = (
        Slider("system", "system prompt", [0, 256, 512, 1024, 2048], 256, "tokens"),
        Slider("rate", "new chats", [0.5, 1, 2, 3, 4], 1, "a second"),
    )
    presets = (
        Preset("Nothing in common", {"system": 0}),
        Preset("Long system prompt", {"system": 2048}),
        Preset("Rush hour", {"system": 2048, "rate": 4}),
    )

    def frame(self, figure: Figure) -> None:
        self.shares = [figure.add_axes((0.11 + 0.3 * at, 0.58, 0.26, 0.33)) for at in range(len(ROUTERS))]
        self.waits = [figure.add_axes((0.11 + 0.3 * at, 0.24, 0.26, 0.14)) for at in range(len(ROUTERS))]
        for shares, waits, name in zip(self.shares, self.waits, ROUTERS.values(), strict=True):
            dress(shares, "share of all prompt tokens (%)", title=name.capitalize())
            shares.set(xlim=(0, 100), ylim=(REPLICAS - 0.4, -0.6), yticks=[])
            dress(waits, "TTFT (ms)", xlim=(0, TOP_MS), ylim=(1.6, -0.6), yticks=[])
        self.shares[0].set_yticks(range(REPLICAS), [f"replica {number}" for number in range(REPLICAS)])
        self.waits[0].set_yticks([0, 1], ["mean", "p90"])
        key(figure, Patch(label="computed", **LOOKS["prefill"]), Patch(label="hit", **LOOKS["service"]))

    def paint(self, system: int, rate: float) -> str:
        runs = {name: served(rate, system, router) for router, name in ROUTERS.items()}
        for shares, waits, run in zip(self.shares, self.waits, runs.values(), strict=True):
            prompts = np.asarray(run.work.input_tokens)
            percent = 100 / prompts.sum()
            sent = percent * np.bincount(run.replica, prompts, REPLICAS)
            hit = percent * np.bincount(run.replica, run.cached_tokens, REPLICAS)
            boxes(shares, 0, sent - hit, range(REPLICAS), **LOOKS["prefill"])
            boxes(shares, sent - hit, hit, range(REPLICAS), **LOOKS["service"])
            for row, time_ms in enumerate((run.ttft_ms.mean(), percentile(run.ttft_ms, 90))):
                boxes(waits, 0, min(time_ms, TOP_MS), row, **LOOKS["wait"])
                label = f"{time_ms:,.0f}" if time_ms <= TOP_MS else f"{time_ms:,.0f}, off the chart"
                if time_ms < 0.8 * TOP_MS:  # There is room beside the bar.
                    write(waits, time_ms + 10, row, label, pad=0.5, color=INK)
                else:
                    write(waits, min(time_ms, TOP_MS) - 10, row, label, pad=0.5, color=INK, ha="right")
        rates = ", ".join(f"{run.hit_rate:.0%} with {name}" for name, run in runs.items())
        best = min(runs, key=lambda name: runs[name].ttft_ms.mean())
        return f"The hit rate is {rates}. The mean TTFT is lowest with {best}, at {runs[best].ttft_ms.mean():,.0f} ms."
