"""Chapter 11's scene of two chats that share a prefix cache."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from batchlib.drawing.marks import boxes, dress, write
from batchlib.drawing.style import GREY, INK, LOOKS
from batchlib.helpers.numeric import several
from batchlib.tokens import Block, BlockPool
from batchlib.widgets.scene import Preset, Scene, Slider, Values

NAMES = ["S1", "S2", "A1", "A2", "A3", "A4", "A5", "A6", "B1", "B2", "B3", "B4"]  # A block's key is its place here.
# The first time that a turn is named it starts, and the second time it finishes.
EVENTS = [("A", 1), ("B", 1), ("A", 1), ("B", 1), ("A", 2), ("A", 2), ("A", 3), ("A", 3), ("B", 2), ("B", 2)]
MOST_BLOCKS = 12
IN_USE = {"facecolor": GREY, "edgecolor": GREY}
STATES = {
    "hit": LOOKS["service"],
    "miss": LOOKS["prefill"],
    "let go": LOOKS["padding"],
    "2 users each": IN_USE,
    "1 user each": IN_USE,
    "free": LOOKS["padding"],
    "blank": {"facecolor": "white", "edgecolor": GREY, "linewidth": 1},
}


class Outcome(NamedTuple):
    """What an event did. `hits` is None if the turn finished."""

    prompt: list[str]
    hits: int | None
    evicted: list[str]
    users: dict[str, int]  # Of each block in the cache. The last free one is the next to be evicted.


def after(events: int, total_blocks: int) -> Outcome:
    """Runs the first so many `EVENTS` on an empty cache, and gives the outcome of the last."""
    pool = BlockPool(total_blocks)
    held: dict[str, list[Block]] = {}
    for chat, turn in EVENTS[:events]:
        prompt = ["S1", "S2", *(f"{chat}{number + 1}" for number in range(2 * turn))]
        keys, hits = [NAMES.index(name) for name in prompt], None
        was_free = [block.key for block in pool.idle]
        if chat in held:
            pool.give_back(held.pop(chat))
        else:
            held[chat] = pool.look_up(keys)
            hits = len(held[chat])
            for block in held[chat]:
                pool.share(block)
            for key in keys[hits:]:
                held[chat].append(pool.take())
                pool.name(held[chat][-1], key)
    in_use = [copies[0] for _, copies in sorted(pool.by_key.items()) if copies[0].users]
    users = {NAMES[block.key or 0]: block.users for block in [*in_use, *reversed(pool.idle)]}
    evicted = [NAMES[key or 0] for key in was_free if key not in pool.by_key]
    return Outcome(prompt, hits, evicted, users)


class SharedBlocks(Scene):
    height_in = 2.9
    sliders = (
        Slider("step", "event", range(1, len(EVENTS) + 1), 7),
        Slider("blocks", "KV blocks", range(8, MOST_BLOCKS + 1), 9),
    )
    presets = (
        Preset("Both at once", {"step": 2}),
        Preset("B comes back", {"step": 9}, keeps_others=True),
        Preset("Very tight", {"step": 9, "blocks": 8}),
    )

    def frame(self, figure: Figure) -> None:
        self.prompt, self.cache = (figure.add_axes((0.02, bottom, 0.96, 0.33)) for bottom in (0.54, 0.04))
        dress(self.prompt, title="This turn's prompt: S is the system prompt, and A and B are two chats")
        dress(self.cache, title="The cache afterwards: of the free blocks, the one on the right is evicted first")
        for axes in (self.prompt, self.cache):
            axes.set(xlim=(-0.05, MOST_BLOCKS), ylim=(-1.15, 0.6))
            axes.set_axis_off()

    def last_step(self, values: Values) -> int:
        return len(EVENTS)

    def paint(self, step: int, blocks: int) -> str:
        prompt, hits, evicted, users = after(step, blocks)
        states = [f"{several(count, 'user')} each" if count else "free" for count in users.values()]
        _paint_row(self.cache, list(users), states + ["blank"] * (blocks - len(users)))
        chat, turn = EVENTS[step - 1]
        if hits is None:
            _paint_row(self.prompt, prompt, ["let go"] * len(prompt))
            shared = [name for name in prompt if users[name]]
            kept = f"but {' and '.join(shared)} still have a user" if shared else "and they stay in the cache"
            return f"Turn {turn} of chat {chat} finishes. It lets go of its {len(prompt)} blocks, {kept}."
        _paint_row(self.prompt, prompt, ["hit"] * hits + ["miss"] * (len(prompt) - hits))
        return (
            f"Turn {turn} of chat {chat} starts. It hits on {hits} of its {len(prompt)} blocks, "
            f"and evicts {', '.join(evicted) or 'nothing'}."
        )


def _paint_row(axes: Axes, names: list[str], states: list[str]) -> None:
    """A row of blocks. Text is slow to draw, so neighbours in the same state share one label."""
    start = 0
    for state, neighbours in groupby(states):
        end = start + len(list(neighbours))
        boxes(axes, np.arange(start, end), 0.9, 0, 1, **STATES[state])
        axes.plot([start, end - 0.1], [-0.63, -0.63], color=INK, linewidth=0.8)
        write(axes, (start + end - 0.1) / 2, -0.9, state, color=INK, ha="center")
        start = end
    boxes(axes, np.arange(len(names)) + 0.25, 0.4, 0, 0.36, facecolor="white")  # Behind the names.
    for place, name in enumerate(names):
        write(axes, place + 0.45, 0, name, color=INK, ha="center", fontsize=10)
