"""Chapter 10's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import math
from collections.abc import Callable
from random import Random

from workbook.check import Case, Exercise, Maybe, Part, worked_solutions

from . import examples, experiments, policies, policy_causes, setting_causes, settings
from .given import KINDS, Client, dispatched, tuned
from .settings import SETTINGS, Cost, Setting, p95

worked = worked_solutions(__file__)

Plan = tuple[float, int]

# ---- triton_config

triton_config = worked["triton_config"]


def wait_in_ms(max_batch: int, max_wait_ms: float) -> dict[str, float]:
    """Milliseconds in place of microseconds.

    Triton would accept this without complaint, and wait a thousandth as long as you planned.
    """
    return {"max_batch_size": max_batch, "max_queue_delay_microseconds": max_wait_ms}


def wait_in_seconds(max_batch: int, max_wait_ms: float) -> dict[str, float]:
    """Seconds in place of microseconds.

    Dividing by 1,000 gives Ray's unit. A microsecond is smaller than a millisecond, so there are more of them.
    """
    return wait_in_ms(max_batch, max_wait_ms / 1000)


TRITON_CONFIG = Exercise(
    triton_config,
    dict,
    [Part("units", [], lambda rng: (rng.randint(1, 64), rng.randint(0, 400) / 8), experiments=experiments.UNITS)],
    [wait_in_ms, wait_in_seconds],
    (
        "Read the second key's name to its end.",
        "There are 1,000 microseconds in a millisecond.",
        'Fill in the number.\n    return {"max_batch_size": max_batch, "max_queue_delay_microseconds": round(...)}',
    ),
    allowed=lambda max_batch, max_wait_ms: max_batch >= 1 and max_wait_ms >= 0,
)

# ---- ongoing_needed

ongoing_needed = worked["ongoing_needed"]


def one_too_many(arrivals_ms: list[float], completions_ms: list[float]) -> int:
    """The count is one too high.

    A request is among those who are inside at its own arrival, so it need not be added again.
    """
    return ongoing_needed(arrivals_ms, completions_ms) + 1


def leavers_still_count(arrivals_ms: list[float], completions_ms: list[float]) -> int:
    """A request that completes as another arrives is counted with it.

    It has just left, so its place is free.
    """
    return ongoing_needed(arrivals_ms, [time + 0.01 for time in completions_ms])


def some_stays(rng: Random) -> Case:
    arrivals_ms = [rng.randint(0, 24) for _ in range(rng.randint(1, 8))]
    return arrivals_ms, [8 * (time // 8 + rng.randint(1, 2)) for time in arrivals_ms]


ONGOING_NEEDED = Exercise(
    ongoing_needed,
    int,
    [Part("peak", [([0, 2, 4], [8, 20, 20]), ([9, 0, 0], [17, 8, 8])], some_stays, experiments=experiments.PEAK)],
    [one_too_many, leavers_still_count],
    (
        "The number inside can only go up at an arrival, so those are the only moments to look at.",
        "At each arrival time, count the requests that have arrived by then and not yet completed.",
        "For one moment:\n    inside = sum(start <= now < end for start, end in zip(arrivals_ms, completions_ms))",
    ),
    allowed=lambda starts, ends: (
        0 < len(starts) == len(ends) and all(0 <= a < b for a, b in zip(starts, ends, strict=True))
    ),
    paired=(0, 1),
    walk=examples.walk_ongoing,
    picture=examples.draw_ongoing,
)

# ---- tune

tune = worked["tune"]


def never_waits(arrivals_ms: list[float], cost: Cost, target_ms: float) -> Setting | None:
    """No timeout is tried that is long enough to gather a clump.

    When requests come in clumps, an eager server starts on the first one alone, and the rest wait behind it.
    """
    best_ms, setting = min((p95(tuple(arrivals_ms), cost, each), each) for each in SETTINGS if each[1] == 0)
    return setting if best_ms <= target_ms else None


def always_answers(arrivals_ms: list[float], cost: Cost, target_ms: float) -> Setting | None:
    """The best setting is returned even when it misses the target.

    Someone would deploy it. When nothing works, saying so is the answer.
    """
    return tune(arrivals_ms, cost, math.inf)


def clients(kind: str, target_ms: float, band: float | None = None) -> Callable[[Random], Case]:
    def draw(rng: Random) -> Case:
        slower = rng.choice([1, 3, 8])
        return (Client(kind, rng.randrange(10**6), slower, target_ms * slower, band),)

    return draw


def client(kind: str, target_ms: float, slower: float = 1, band: float | None = None) -> Case:
    return (Client(kind, 0, slower, target_ms * slower, band),)


def near_the_best(name: str, band: float) -> Part:
    picked = [client("photos", 60, 1, band), client("photos", 60, 8, band), client("photos", 38, 1, band)]
    picked += [client("search", 60, 1, band), client("steep photos", 40)]
    return Part(name, picked, clients("photos", 60, band), draws=1)


# Each case costs an answer hundreds of simulations, so there are few. Those with a loose target show which setting it
# prefers, which None would hide.
TUNE = Exercise(
    tune,
    Maybe((int, float)),
    [
        Part(
            "waiting wins",
            [client("photos", 38), client("photos", 38, 8), client("photos", 60), client("quiet photos", 38)],
            clients("photos", 38),
            draws=1,
        ),
        Part(
            "waiting loses",
            [
                client("search", 8.5),
                client("search", 8, 8),
                client("search", 40),
                client("uneven search", 8.5),
                client("bunched search", 6.5625),
            ],
            clients("search", 8.5),
            draws=1,
        ),
        Part(
            "nothing is feasible",
            [client("search", 7), client("photos", 28, 8), client("flood", 50), client("photos", 60)],
            clients("flood", 50),
            draws=1,
        ),
        near_the_best("within 25", 1.25),
        near_the_best("within 5", 1.05),
    ],
    [never_waits, always_answers],
    (
        "You have a simulator, and it is quick. What would you try by hand?",
        "Loop over a few caps and timeouts, including 0. Simulate each on the log and keep the lowest p95. "
        "Then compare that with the target.",
        "One trial:\n    run = bl.simulate(bl.Workload(arrivals_ms), bl.SizeOrTimeout(cap, wait), batch_time_ms)\n"
        "    results.append((run.summary().p95_ms, (cap, wait)))",
    ),
    objection=lambda setting, client: settings.judge(setting, client)[1] or None,
    judged=True,
    likeness=settings.likeness,
    examine=setting_causes.examine,
    picture=examples.draw_setting,
    drive=tuned,
    quote=lambda client: f"tune({KINDS[client.kind].log},\n     {client.cost!r}, target_ms={client.target_ms:g})",
    may_use_library=True,
    max_lines=10_000_000,  # A few hundred simulations, each by a slow scheduler of the learner's own.
)

# ---- next_batch

next_batch = worked["next_batch"]


def forgets_service(
    now_ms: float, waiting_ms: list[float], free_ms: float, cap: int, cost: Cost, target_ms: float
) -> Plan:
    """The wait leaves too little time for the batch itself.

    The target covers the service as well. Work back from when the oldest request must complete.
    """
    return next_batch(now_ms, waiting_ms, free_ms, cap, lambda size: 0, target_ms)


def no_room_to_grow(
    now_ms: float, waiting_ms: list[float], free_ms: float, cap: int, cost: Cost, target_ms: float
) -> Plan:
    """The wait leaves no room for the batch to grow.

    Your dispatch suits the batch as it is now. If one more request joins just before it, the batch runs for longer,
    and the oldest is late.
    """
    return next_batch(now_ms, waiting_ms, free_ms, cap, lambda size: cost(size - 1), target_ms)


def leaves_too_soon(
    now_ms: float, waiting_ms: list[float], free_ms: float, cap: int, cost: Cost, target_ms: float
) -> Plan:
    """Batches leave with time to spare.

    Being early earns nothing here. Every millisecond of the target that you leave unused could have gathered a
    larger batch.
    """
    return max(now_ms, free_ms), min(len(waiting_ms), cap)


def chats(band: float | None) -> Callable[[Random], Case]:
    def draw(rng: Random) -> Case:
        slower = rng.choice([1, 3, 8])
        return (Client("chat", rng.randrange(10**6), slower, rng.randint(45, 70) * slower, band),)

    return draw


def short(*arrivals_ms: float) -> Case:
    return (Client("chat", 0, 1, 40, None, arrivals_ms),)


# A policy that can produce an impossible schedule earns nothing, so every part tries these.
AWKWARD = [
    short(5),
    short(0, 1),
    short(*[3] * 9),
    short(*[0] * 16, 1),
    short(*[0] * 8, *[1] * 8),
    short(0, 31.5),
    short(0, 29.5, 29.5, 29.5),
    (Client("chat", 0, 1, 40, None, (3,) * 4, max_batch=3),),
]


def scored(band: float) -> list[Case]:
    """A quick model and a slow one, so that no cost or target can be built in."""
    return [*AWKWARD, client("chat", 50, 1, band), client("chat", 50, 8, band)]


NEXT_BATCH = Exercise(
    next_batch,
    [(float, float, float)],
    [
        Part("possible", AWKWARD, chats(None), draws=4),
        Part("on time", scored(math.inf), chats(math.inf), draws=4),
        Part("within 25", scored(1.25), chats(1.25), draws=4),
        Part("within 5", scored(1.05), chats(1.05), points=2, draws=4),
    ],
    [forgets_service, no_room_to_grow, leaves_too_soon],
    (
        "Start with the eager policy, which passes two checks. Then ask how late the batch could leave.",
        "The oldest request must complete by its arrival plus the target. Subtract the batch's time, allowing for one "
        "more to join. Never plan a time before now_ms or free_ms, and don't wait if the batch is full.",
        "Fill in the last chance.\n    size = min(len(waiting_ms), max_batch)\n    soonest_ms = max(now_ms, free_ms)\n"
        "    if size == max_batch:\n        return soonest_ms, size\n    return max(soonest_ms, ...), size",
    ),
    objection=lambda batches, client: policies.judge(batches, client).reason or None,
    judged=True,
    likeness=policies.likeness,
    examine=policy_causes.examine,
    picture=examples.draw_policy,
    drive=dispatched,
    quote=lambda client: (
        f"next_batch on {f'the arrivals {list(client.listed_ms)}' if client.listed_ms else KINDS[client.kind].log}\n"
        f"with max_batch={client.max_batch}, batch_time_ms={client.cost!r}, target_ms={client.target_ms:g}"
    ),
    retell=lambda batches: (
        "planned "
        + ", ".join(f"({left:.6g}, {size:g})" for _, left, size in batches[:4])
        + (", ..." if len(batches) > 4 else "")
    ),
)

EXERCISES = [TRITON_CONFIG, ONGOING_NEEDED, TUNE, NEXT_BATCH]
