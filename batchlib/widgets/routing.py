"""Chapter 11's scene of three routers on the same arrivals."""

from functools import cache
from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from batchlib import Continuous, StepCost, generate, traffic
from batchlib.drawing.style import INK, LOOKS, dress, key
from batchlib.drawing.timeline import boxes
from batchlib.summary import percentile
from batchlib.tokens import Generation
from batchlib.widgets.scene import Scene, Slider, Values

ROUTERS = {"round_robin": "round robin", "least_loaded": "least loaded", "prefix": "prefix routing"}
REPLICAS = 4
TOP_MS = 600


@cache
def served(rate: float, system_tokens: int, router: str) -> Generation:
    work = traffic.conversations(
        rate, 80, 4, system_tokens=system_tokens, message_tokens=400, answer_tokens=40, gap_ms=4000, prefix_tokens=128
    )
    policy = Continuous(block_size=128, prefix_caching=True)
    return generate(work, policy, StepCost(17, 0.086, 0.034, 0.00014), replicas=REPLICAS, router=router)


class Routers(Scene):
    height_in = 3.6
    sliders: ClassVar[dict[str, Slider]] = {
        "system": Slider("system prompt", [0, 256, 512, 1024, 2048], 256, "tokens"),
        "rate": Slider("new chats", [0.5, 1, 2, 3, 4], 1, "a second"),
    }
    presets: ClassVar[dict[str, Values]] = {
        "Nothing in common": {"system": 0},
        "Long system prompt": {"system": 2048},
        "Rush hour": {"system": 2048, "rate": 4},
    }

    def frame(self, figure: Figure) -> None:
        self.shares = [figure.add_axes((0.11 + 0.3 * at, 0.58, 0.26, 0.33)) for at in range(len(ROUTERS))]
        self.waits = [figure.add_axes((0.11 + 0.3 * at, 0.24, 0.26, 0.14)) for at in range(len(ROUTERS))]
        for shares, waits, name in zip(self.shares, self.waits, ROUTERS.values(), strict=True):
            dress(shares, "share of all prompt tokens (%)", title=name.capitalize())
            shares.set(xlim=(0, 100), ylim=(REPLICAS - 0.4, -0.6), yticks=[])
            dress(waits, "TTFT (ms)")
            waits.set(xlim=(0, TOP_MS), ylim=(1.6, -0.6), yticks=[])
        self.shares[0].set_yticks(range(REPLICAS), [f"replica {number}" for number in range(REPLICAS)])
        self.waits[0].set_yticks([0, 1], ["mean", "p90"])
        key(figure, [], [Patch(label="computed", **LOOKS["prefill"]), Patch(label="hit", **LOOKS["service"])])

    def paint(self, **values: Any) -> str:
        runs = {name: served(values["rate"], values["system"], router) for router, name in ROUTERS.items()}
        for shares, waits, run in zip(self.shares, self.waits, runs.values(), strict=True):
            prompts = np.asarray(run.work.input_tokens)
            sent, hit = (
                100 * np.bincount(run.replica, each, REPLICAS) / prompts.sum() for each in (prompts, run.cached_tokens)
            )
            boxes(shares, 0, sent - hit, range(REPLICAS), **LOOKS["prefill"])
            boxes(shares, sent - hit, hit, range(REPLICAS), **LOOKS["service"])
            for row, time_ms in enumerate((run.ttft_ms.mean(), percentile(run.ttft_ms, 90))):
                boxes(waits, 0, min(time_ms, TOP_MS), row, **LOOKS["wait"])
                label = f"{time_ms:,.0f}" if time_ms <= TOP_MS else f"{time_ms:,.0f}, off the chart"
                side, x = ("left", time_ms + 10) if time_ms < 0.8 * TOP_MS else ("right", min(time_ms, TOP_MS) - 10)
                tag = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
                waits.text(x, row, label, color=INK, bbox=tag, ha=side, va="center_baseline", fontsize=9)
        rates = ", ".join(f"{run.hit_rate:.0%} with {name}" for name, run in runs.items())
        best = min(runs, key=lambda name: runs[name].ttft_ms.mean())
        return f"The hit rate is {rates}. The mean TTFT is lowest with {best}, at {runs[best].ttft_ms.mean():,.0f} ms."
