"""Chapter 8's scene of a cache that fills up."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from batchlib import Continuous
from batchlib.drawing import slot_rows
from batchlib.drawing.marks import boxes, dress, write
from batchlib.drawing.slot_rows import DECODE, PREFILL, RECOMPUTE
from batchlib.drawing.style import ALARM, GREY, LOOKS
from batchlib.helpers.numeric import several
from batchlib.tokens import Generation, Request, Scheduler
from batchlib.widgets.refilling import paint_until, queued
from batchlib.widgets.scene import Preset, Scene, Slider, Values

NAMES = "ABC"
INPUT_TOKENS, OUTPUT_TOKENS, BLOCK_TOKENS = 6, 12, 4
MOST_STEPS = 26  # With the fewest blocks.
FREE = "free"
GIVEN_UP: dict[str, Any] = {"facecolor": ALARM, "edgecolor": "white", "hatch": "xx"}


class Watched(Scheduler):
    """Notes who owns each block, and what the cache looked like when it ran out."""

    def __init__(self, policy: Continuous) -> None:
        super().__init__(policy)
        self.waiting.extend(Request(index, INPUT_TOKENS, OUTPUT_TOKENS) for index in range(len(NAMES)))
        self.owners = [FREE] * int(self.free_blocks)
        self.when_full: list[str] = []
        self.asker = self.victim = ""

    def allocate(self, request: Request, tokens: int) -> bool:
        fits, name = super().allocate(request, tokens), NAMES[request.index]
        while self.owners.count(name) < request.blocks:
            self.owners[self.owners.index(FREE)] = name
        if not fits:
            self.when_full, self.asker, self.victim = list(self.owners), name, NAMES[self.running[-1].index]
        return fits

    def release(self, request: Request) -> None:
        super().release(request)
        self.owners = [FREE if owner == NAMES[request.index] else owner for owner in self.owners]

    def run_to(self, step: int) -> None:
        """Stops once that step is planned."""
        for _ in range(step - 1):
            self.advance(self.plan())
        self.when_full, self.asker, self.victim = [], "", ""
        self.plan()


class Blocks(Scene):
    height_in = 3.4
    sliders = (
        Slider("step", "step", range(1, MOST_STEPS + 1), 8),
        Slider("blocks", "KV blocks", range(6, 16), 10),
    )
    presets = (
        Preset("Room for all", {"blocks": 15, "step": MOST_STEPS}),
        Preset("Very tight", {"blocks": 6, "step": MOST_STEPS}),
    )

    def frame(self, figure: Figure) -> None:
        self.cache = figure.add_axes((0.08, 0.75, 0.9, 0.15))
        dress(self.cache, title=f"Who holds each block of {BLOCK_TOKENS} tokens", xlim=(-0.005, 1), ylim=(-0.6, 0.6))
        self.cache.set_axis_off()
        self.rows = figure.add_axes((0.08, 0.22, 0.9, 0.4))
        title = f"Three requests, each with {INPUT_TOKENS} tokens in and {OUTPUT_TOKENS} out"
        slot_rows.frame(self.rows, len(NAMES), (0, MOST_STEPS + 0.3), title)
        self.rows.set_xlabel("time (steps)")
        slot_rows.legend(figure, (PREFILL, DECODE, RECOMPUTE), Patch(label="block given up", **GIVEN_UP))

    def last_step(self, values: Values) -> int:
        return len(_run(values["blocks"]).steps)

    def paint(self, step: int, blocks: int) -> str:
        run, watched = _run(blocks), Watched(_policy(blocks))
        watched.run_to(step)
        paint_until(self.rows, run, step)
        for block, owner in enumerate(watched.when_full or watched.owners):
            look = {"facecolor": "white", "edgecolor": GREY} if owner == FREE else LOOKS["service"]
            if owner == watched.victim:
                look = GIVEN_UP
            boxes(self.cache, block / blocks, 0.92 / blocks, 0, 1, **look)
            write(self.cache, (block + 0.46) / blocks, 0, owner, pad=1.5, ha="center", fontsize=10)
        return (
            f"In step {step}, {_news(watched)}. "
            f"The whole run takes {len(run.steps)} steps, with {several(int(run.preemptions.sum()), 'preemption')} and "
            f"{several(int(run.recomputed_tokens.sum()), 'token')} recomputed."
        )


def _policy(blocks: int) -> Continuous:
    return Continuous(len(NAMES), 64, blocks, BLOCK_TOKENS)


def _run(blocks: int) -> Generation:
    return queued((OUTPUT_TOKENS,) * len(NAMES), INPUT_TOKENS, _policy(blocks))


def _news(watched: Watched) -> str:
    blocks = len(watched.owners)
    if watched.victim:
        return (
            f"{watched.asker} asks for a block, and all {blocks} are in use. So {watched.victim}, the newest, "
            f"is preempted and gives up its {watched.when_full.count(watched.victim)}"
        )
    news = f"{blocks - watched.owners.count(FREE)} of {blocks} blocks are in use"
    names = [NAMES[request.index] for request in watched.waiting]
    if names:
        news += f", and {' and '.join(names)} {'waits' if len(names) == 1 else 'wait'} for room"
    return news
