"""Chapter 8's scene of a long prompt that stalls the running streams."""

from functools import cache

from matplotlib.figure import Figure

from batchlib import Continuous, StepCost, Workload, generate
from batchlib.drawing.marks import dress, point, write
from batchlib.drawing.style import PAIR
from batchlib.tokens import Generation, Unchunked
from batchlib.widgets.scene import Preset, Scene, Slider

STREAMS = 16
COST = StepCost(17, 0.086, 0.034, 0.00014)


@cache
def interrupted(prompt: int, policy: Continuous) -> Generation:
    """The streams are decoding when a long prompt arrives."""
    work = Workload([0] * STREAMS + [200], input_tokens=[1] * STREAMS + [prompt], output_tokens=[150] * STREAMS + [1])
    return generate(work, policy, COST)


class Budget(Scene):
    height_in = 3.1
    sliders = (
        Slider("budget", "token budget", [128, 256, 512, 1024, 2048, 4096, 8192], 512),
        Slider("prompt", "new prompt", range(1000, 8001, 1000), 6000, "tokens"),
    )
    presets = (Preset("Smooth streams", {"budget": 128}), Preset("Quick first token", {"budget": 4096}))

    def frame(self, figure: Figure) -> None:
        figure.subplots_adjust(0.09, 0.16, 0.98, 0.9)
        self.axes = figure.subplots()
        title = "One running stream, as a long prompt arrives at 200 ms"
        dress(self.axes, "time (ms)", "tokens received", title, xlim=(0, 2300), ylim=(0, 105))
        for way, y, look in zip(("whole prompt", "in chunks"), (96, 87), PAIR, strict=True):
            point(self.axes, 60, y, **look)
            write(self.axes, 100, y, f"{way}: the newcomer's first token", color=look["color"], fontsize=10)

    def paint(self, budget: int, prompt: int) -> str:
        whole = interrupted(prompt, Unchunked(token_budget=8192))
        chunked = interrupted(prompt, Continuous(token_budget=budget))
        for run, look, width in zip((whole, chunked), PAIR, (2.2, 1.2), strict=True):
            times = run.steps.end_ms[run.steps.step[run.steps.request == 0]]
            self.axes.step([0, *times], range(len(times) + 1), where="post", color=look["color"], linewidth=width)
            first_ms = run.first_token_ms[-1]
            point(self.axes, first_ms, (times <= first_ms).sum(), **look)
        result = (
            f"the longest stall is {chunked.gaps_ms.max():,.0f} ms "
            f"and the newcomer's TTFT is {chunked.ttft_ms[-1]:,.0f} ms."
        )
        if prompt + STREAMS <= budget:
            return f"The whole prompt fits in the budget, so it is not cut and the two lines are the same: {result}"
        return (
            f"In chunks, {result} With the whole prompt in one step, "
            f"they are {whole.gaps_ms.max():,.0f} ms and {whole.ttft_ms[-1]:,.0f} ms."
        )
