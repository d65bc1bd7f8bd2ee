"""What the demo asks the room, and the answers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from batchlib import Continuous, LinearCost, SizeOrTimeout, Timeline, Workload, simulate
from batchlib.tokens import Generation
from batchlib.widgets.counters import Scrape
from batchlib.widgets.fill_wait import SINGLE_MS, Calculator
from batchlib.widgets.load import LoadAndLatency
from batchlib.widgets.padding import Rectangles
from batchlib.widgets.refilling import OUTPUTS, Slots, queued
from batchlib.widgets.scene import Preset, Scene, Values
from batchlib.widgets.timelines import SIX_REQUESTS, TOY_COST, TwoPolicies


@dataclass(frozen=True)
class Act:
    """A question for the room, and the scene that answers it."""

    scene: type[Scene]
    setting: str
    question: str
    choices: tuple[str, ...]
    answer: str  # One of the choices.
    why: str
    numbers: Values = field(default_factory=dict)  # Where the question's sliders are, if not at their defaults.
    only: tuple[str, ...] = ()  # The sliders to show, if not all.
    presets: tuple[Preset, ...] = ()  # Added to the scene's own.
    boundaries: tuple[str, ...] = ()  # Sliders that the room places. A button brings back its choice.
    note: str = ""
    played: Callable[[Values], Timeline | Generation] | None = None  # The run at the sliders' values, for an animation.


def _two_batches(values: Values) -> Timeline:
    size, extra_ms = values["size"], SINGLE_MS * values["k"]
    work = Workload([1000 * at / values["rate"] for at in range(2 * size)])
    return simulate(work, SizeOrTimeout(size, 1e6), LinearCost(SINGLE_MS - extra_ms, extra_ms))


ACTS = {
    "Fill wait": Act(
        Calculator,
        "One request takes 40 ms. A batch of eight takes 124 ms. A request arrives every 20 ms.",
        "With batches of eight, how long does the first caller wait for an answer?",
        choices=("124 ms", "194 ms", "264 ms"),
        answer="264 ms",
        why="Over half is waiting for company.",
        only=("size", "rate", "k"),
        note="k is each extra request's time, as a share of 40 ms.",
        played=_two_batches,
    ),
    "Six requests": Act(
        TwoPolicies,
        "Six requests. If the server never waits, four finish within 15 ms. Waiting up to 6 ms saves a third of its work.",
        "How many are on time when it waits?",
        choices=("Two", "Four", "Six"),
        answer="Two",
        why="A third less work, and half as many on time.",
        played=lambda values: simulate(SIX_REQUESTS, SizeOrTimeout(values["cap"], values["wait"]), TOY_COST),
    ),
    "Bursts": Act(
        LoadAndLatency,
        "A server is at about half its capacity. The mean rate stays the same, but the requests start to come in clumps.",
        "How long does the slowest one in a hundred take now, compared with before?",
        choices=("The same", "1.5 times", "3 times"),
        answer="3 times",
        why="Each burst overloads the server.",
        note="p99 is the slowest one in a hundred. Poisson has a burstiness of 1.",
    ),
    "Padding": Act(
        Rectangles,
        "Sixteen texts share a batch, each padded to the longest. Three buckets would cut the positions by 54%.",
        "How much time do the buckets save?",
        choices=("15%", "35%", "54%"),
        answer="15%",
        why="Each extra batch pays the fixed cost again.",
        boundaries=("first", "second"),
    ),
    "Counters": Act(
        Scrape,
        "A 6 ms timeout cuts a server's busy time from 36 ms to 24. Before the change, Triton's compute counter says 60 ms.",
        "What does the counter say afterwards?",
        choices=("40 ms", "60 ms", "76 ms"),
        answer="76 ms",
        why="Each request adds its batch's time.",
        numbers={"wait": 6},
        presets=(Preset("Never wait", {"wait": 0}),),
    ),
    "Continuous": Act(
        Slots,
        "Eight answers of different lengths, four slots. In static batches they take 24 steps.",
        "How many steps if a slot is refilled the moment that it is free?",
        choices=("12 steps", "15 steps", "21 steps"),
        answer="15 steps",
        why="Finished answers free their slots.",
        numbers={"step": 24},
        played=lambda values: queued(OUTPUTS[values["lengths"]], 1, Continuous(values["slots"])),
    ),
}
