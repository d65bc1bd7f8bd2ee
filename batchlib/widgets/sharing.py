"""Chapter 11's scene of two chats that share a prefix cache."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from batchlib.drawing.style import GREY, INK, LOOKS, dress
from batchlib.drawing.timeline import boxes
from batchlib.numeric import several
from batchlib.tokens import Block, BlockPool
from batchlib.widgets.scene import REWIND, Scene, Slider, Values

NAMES = ["S1", "S2", "A1", "A2", "A3", "A4", "A5", "A6", "B1", "B2", "B3", "B4"]  # A block's key is its place here.
# The first time that a turn is named it starts, and the second time it finishes.
EVENTS = [("A", 1), ("B", 1), ("A", 1), ("B", 1), ("A", 2), ("A", 2), ("A", 3), ("A", 3), ("B", 2), ("B", 2)]
MOST_BLOCKS = 12
IN_USE = {"facecolor": GREY, "edgecolor": GREY}
BLANK = {"facecolor": "white", "edgecolor": GREY, "linewidth": 1}


class Moment(NamedTuple):
    """The cache after an event. `hits` is None for a finish. `blocks` are names with their users, in use first."""

    chat: str
    turn: int
    prompt: list[str]
    hits: int | None
    evicted: list[str]
    blocks: list[tuple[str, int]]


def moments(total_blocks: int) -> Iterator[Moment]:
    pool, held = BlockPool(total_blocks), dict[str, list[Block]]()
    for chat, turn in EVENTS:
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
        blocks = [(NAMES[block.key or 0], block.users) for block in [*in_use, *reversed(pool.idle)]]
        evicted = [NAMES[key or 0] for key in was_free if key not in pool.by_key]
        yield Moment(chat, turn, prompt, hits, evicted, blocks)


class SharedBlocks(Scene):
    height_in = 2.9
    sliders: ClassVar[dict[str, Slider]] = {
        "step": Slider("event", range(1, len(EVENTS) + 1), 7),
        "blocks": Slider("KV blocks", range(8, MOST_BLOCKS + 1), 9),
    }
    presets: ClassVar[dict[str, Values]] = {
        REWIND: {"step": 1},
        "Both at once": {"step": 2},
        "B comes back": {"step": 9},
        "Very tight": {"step": 9, "blocks": 8},
    }
    partial_presets = (REWIND, "B comes back")
    plays = "step"

    def frame(self, figure: Figure) -> None:
        self.prompt, self.cache = (figure.add_axes((0.02, bottom, 0.96, 0.33)) for bottom in (0.54, 0.04))
        dress(self.prompt, title="This turn's prompt: S is the system prompt, and A and B are two chats")
        dress(self.cache, title="The cache afterwards: of the free blocks, the one on the right is evicted first")
        for axes in (self.prompt, self.cache):
            axes.set(xlim=(-0.05, MOST_BLOCKS), ylim=(-1.15, 0.6), xticks=[], yticks=[])
            axes.spines[:].set_visible(False)

    def paint(self, **values: Any) -> str:
        moment = next(islice(moments(values["blocks"]), values["step"] - 1, None))
        looks = {"hit": LOOKS["service"], "miss": LOOKS["prefill"], "let go": LOOKS["padding"]}
        for at, name in enumerate(moment.prompt):
            _block(self.prompt, at, name, _fate(at, moment.hits), looks[_fate(at, moment.hits)])
        for at, (name, users) in enumerate(moment.blocks):
            look = IN_USE if users else LOOKS["padding"]
            _block(self.cache, at, name, several(users, "user") if users else "free", look)
        for at in range(len(moment.blocks), values["blocks"]):
            _block(self.cache, at, "", "blank", BLANK)

        turn = f"Turn {moment.turn} of chat {moment.chat}"
        if moment.hits is None:
            shared = [name for name, users in moment.blocks if users and name in moment.prompt]
            kept = f", but {' and '.join(shared)} still have a user" if shared else ", and they stay in the cache"
            return f"{turn} finishes. It lets go of its {len(moment.prompt)} blocks{kept}."
        return (
            f"{turn} starts. It hits on {moment.hits} of its {len(moment.prompt)} blocks, "
            f"and evicts {', '.join(moment.evicted) or 'nothing'}."
        )


def _fate(place: int, hits: int | None) -> str:
    if hits is None:
        return "let go"
    return "hit" if place < hits else "miss"


def _block(axes: Axes, place: int, name: str, note: str, look: dict[str, Any]) -> None:
    boxes(axes, place, 0.9, 0, 1, **look)
    if name:
        tag = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        axes.text(place + 0.45, 0, name, color=INK, bbox=tag, ha="center", va="center_baseline")
    axes.text(place + 0.45, -0.85, note, color=INK, ha="center", va="center_baseline", fontsize=8.5)
