"""Chapter 8's scene of a cache that fills up."""

import numpy as np
from matplotlib.figure import Figure

from batchlib import Continuous
from batchlib.drawing import slot_rows
from batchlib.drawing.marks import boxes, dress
from batchlib.drawing.slot_rows import DECODE, PREFILL, RECOMPUTE
from batchlib.drawing.style import GREY, INK, LOOKS
from batchlib.helpers.numeric import several
from batchlib.tokens import Generation
from batchlib.widgets.refilling import paint_until, queued
from batchlib.widgets.scene import Preset, Scene, Slider, Values

NAMES = "ABC"
INPUT_TOKENS, OUTPUT_TOKENS, BLOCK_TOKENS = 6, 12, 4
MOST_STEPS = 26  # With the fewest blocks.


class Blocks(Scene):
    height_in = 3.7
    sliders = (
        Slider("step", "step", range(1, MOST_STEPS + 1), 8),
        Slider("blocks", "KV blocks", range(6, 16), 10),
    )
    presets = (
        Preset("Room for all", {"blocks": 15, "step": MOST_STEPS}),
        Preset("Very tight", {"blocks": 6, "step": MOST_STEPS}),
    )

    def frame(self, figure: Figure) -> None:
        self.cache = figure.add_axes((0.08, 0.72, 0.9, 0.19))
        title = f"The cache during this step, in blocks of {BLOCK_TOKENS} tokens"
        dress(self.cache, title=title, xlim=(-0.1, 15), ylim=(-0.6, 1.1))
        self.cache.set_axis_off()
        self.rows = figure.add_axes((0.08, 0.2, 0.9, 0.4))
        title = f"Three requests, each with {INPUT_TOKENS} tokens in and {OUTPUT_TOKENS} out"
        slot_rows.frame(self.rows, len(NAMES), (0, MOST_STEPS + 0.3), title)
        self.rows.set_xlabel("time (steps)")
        slot_rows.legend(figure, (PREFILL, DECODE, RECOMPUTE))

    def last_step(self, values: Values) -> int:
        return len(_run(values["blocks"]).steps)

    def paint(self, step: int, blocks: int) -> str:
        run = _run(blocks)
        paint_until(self.rows, run, step)
        self.paint_cache(run, step, blocks)
        return (
            f"In step {step}, {run.steps.kv_blocks[step - 1]} of {blocks} blocks are in use{_waiting(run, step)}. "
            f"The whole run takes {len(run.steps)} steps, with {several(int(run.preemptions.sum()), 'preemption')} and "
            f"{several(int(run.recomputed_tokens.sum()), 'token')} recomputed."
        )

    def paint_cache(self, run: Generation, step: int, limit: int) -> None:
        steps = run.steps
        boxes(self.cache, np.arange(limit), 0.9, 0, 1, facecolor="white", edgecolor=GREY, linewidth=1)
        used = 0
        for at in np.flatnonzero(steps.step == step - 1):
            request, blocks = steps.request[at], steps.blocks[at]
            made = (steps.emits & (steps.request == request) & (steps.step < step)).sum()
            cached = INPUT_TOKENS + made - 1  # The newest token is fed back only in the next step.
            filled = np.clip(cached / BLOCK_TOKENS - np.arange(blocks), 0, 1)
            boxes(self.cache, used + np.arange(blocks), 0.9 * filled, 0, 1, **LOOKS["service"])
            self.cache.plot([used, used + blocks - 0.1], [0.62, 0.62], color=INK, linewidth=1)
            label = f"{NAMES[request]}: {cached} tokens"
            self.cache.text(used + blocks / 2, 0.76, label, ha="center", fontsize=9)
            used += blocks


def _run(blocks: int) -> Generation:
    return queued((OUTPUT_TOKENS,) * len(NAMES), INPUT_TOKENS, Continuous(len(NAMES), 64, blocks, BLOCK_TOKENS))


def _waiting(run: Generation, step: int) -> str:
    """A clause about the unfinished requests that hold no slot in this step, if there are any."""
    running = run.steps.request[run.steps.step == step - 1]
    names = [name for at, name in enumerate(NAMES) if run.completion_ms[at] >= step and at not in running]
    if not names:
        return ""
    verb = "waits" if len(names) == 1 else "wait"
    return f", and {' and '.join(names)} {verb} for room"
