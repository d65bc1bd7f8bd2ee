"""What is graded in chapter 10. The right answers are in assignment.md."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import permutations
from random import Random

from batchlib import SizeOrTimeout, Workload, simulate
from workbook.check import Case, Exercise, Experiment, Maybe, Part

from . import examples, mistakes
from .examples import INVALID, best_p95, fresh_p95, is_valid
from .given import KINDS, Batch, Client, Setting, dispatched, tuned
from .mistakes import worked

# ---- triton_config

CAP, DELAY = "max_batch_size", "max_queue_delay_microseconds"
WHOLE_MS = (8, 5)
RESIDUE = "A float residue moves your delay by a microsecond: round to the nearest, and neither down nor up."
UNIT_RULES = [
    Experiment(
        f'Your keys are not Triton\'s, which are exactly "{CAP}" and "{DELAY}".',
        WHOLE_MS,
        gives=lambda config: set(config) != {CAP, DELAY},
    ),
    Experiment(
        "Your delay is not in microseconds, as a plain number. A millisecond has 1,000.",
        WHOLE_MS,
        gives=lambda config: config.get(DELAY, 5000) != 5000,
    ),
    Experiment(
        "A fraction of a millisecond is mishandled: convert first, and round afterwards.", (8, 2.5), control=WHOLE_MS
    ),
    Experiment("A timeout of 0 is mishandled: it is a delay of 0, under the same key.", (8, 0), control=WHOLE_MS),
    Experiment("A timeout of over a second is mishandled: all of it counts.", (8, 1500), control=WHOLE_MS),
    Experiment(RESIDUE, (8, 1.001), control=(8, 1.125)),  # Just under a whole number of microseconds.
    Experiment(RESIDUE, (8, 2.007), control=(8, 2.125)),  # Just over one.
]

TRITON_CONFIG = Exercise(
    worked["triton_config"],
    shape=dict,
    parts=[Part("units", [], lambda rng: (rng.randint(1, 64), rng.randint(0, 400) / 8), experiments=UNIT_RULES)],
    mistakes=[mistakes.wait_in_ms, mistakes.wait_in_seconds],
    hints=(
        "Read the second key's name to its end.",
        "There are 1,000 microseconds in a millisecond.",
        'Fill in the number.\n    return {"max_batch_size": max_batch, "max_queue_delay_microseconds": round(...)}',
    ),
    allowed=lambda max_batch, max_wait_ms: max_batch >= 1 and max_wait_ms >= 0,
)

# ---- ongoing_needed


def some_stays(rng: Random) -> Case:
    arrivals_ms = [rng.randint(0, 24) for _ in range(rng.randint(1, 8))]
    return arrivals_ms, [8 * (time // 8 + rng.randint(1, 2)) for time in arrivals_ms]


def reorderings(arrivals_ms: list[int], completions_ms: list[int]) -> list[Case]:
    _, *orders = permutations(range(len(arrivals_ms)))
    return [([arrivals_ms[at] for at in order], [completions_ms[at] for at in order]) for order in orders]


ALONE, APART, TOGETHER = ([1], [8]), ([1, 10], [8, 18]), ([1, 2], [8, 10])
EARLY_PEAK, CHAIN = ([1, 2, 20], [8, 10, 28]), ([1, 5, 12], [8, 15, 20])
PEAKS = [
    ([0, 2, 4], [8, 20, 20]),
    ([9, 0, 0], [17, 8, 8]),
    ([1, 20, 22], [8, 28, 30]),  # The peak comes after the first has left.
    ([1, 2, 20, 21], [8, 8, 28, 29]),  # Two leave at once.
]
ANY_ORDER = "Requests that are listed out of order are mishandled, and they may come in any order."
PEAK_RULES = [
    Experiment(
        "Two requests whose stays overlap are not counted as inside together.", TOGETHER, control=ALONE, gives=[1]
    ),
    Experiment("A request that has completed should no longer count.", APART, control=ALONE, gives=[2]),
    Experiment(
        "A request that completes as another arrives should not count with it.",
        ([1, 8], [8, 18]),
        control=APART,
        gives=[2],
    ),
    Experiment(
        "A peak that ends before the last arrival is missed: keep the most so far.",
        EARLY_PEAK,
        control=TOGETHER,
        gives=[1],
    ),
    Experiment(
        "Two stays that overlap a third, but not each other, should not count together.",
        CHAIN,
        control=EARLY_PEAK,
        gives=[3],
    ),
    Experiment("Requests that arrive at the same moment should each count.", ([1, 1], [8, 10]), control=TOGETHER),
    Experiment(
        "A request that completes before an earlier one is mishandled.", ([1, 5, 12], [15, 8, 20]), control=CHAIN
    ),
    *(Experiment(ANY_ORDER, case, control) for control in (APART, EARLY_PEAK, CHAIN) for case in reorderings(*control)),
    Experiment(
        "Stays between two whole milliseconds should count too.", ([1.125, 1.25], [1.375, 1.4375]), control=TOGETHER
    ),
]

ONGOING_NEEDED = Exercise(
    worked["ongoing_needed"],
    shape=int,
    parts=[Part("peak", PEAKS, some_stays, experiments=PEAK_RULES)],
    mistakes=[mistakes.one_too_many, mistakes.leavers_still_count],
    hints=(
        "The number inside can only go up at an arrival, so those are the only moments to look at.",
        "At each arrival time, count the requests that have arrived by then and not yet completed.",
        "For one moment:\n    inside = sum(start <= now < end for start, end in zip(arrivals_ms, completions_ms))",
    ),
    allowed=lambda starts, ends: (
        0 < len(starts) == len(ends) and all(0 <= start < end for start, end in zip(starts, ends, strict=True))
    ),
    paired=(0, 1),
    walk=examples.walk_ongoing,
    picture=examples.draw_ongoing,
)

# ---- tune


def judge_setting(setting: Setting | None, client: Client) -> tuple[str, str]:
    """The kind of fault and the objection, or two empty strings."""
    best_ms = best_p95(client)
    if setting is None:
        if best_ms > client.target_ms:
            return "", ""
        return "gives up", f"But there is a setting whose p95 is {best_ms:.1f} ms."
    if not is_valid(*setting):
        return "invalid", INVALID
    yours_ms = fresh_p95(client, *setting)
    said = f"On fresh traffic from this client, your setting's p95 is {yours_ms:.1f} ms"
    if best_ms > client.target_ms:
        return "hopeless", f"{said}. No setting meets the target, so the answer is None."
    if yours_ms > client.target_ms:
        return "late", f"{said}, which misses the target."
    if client.band and yours_ms > client.band * best_ms:
        return "slow", f"{said}. The best is {best_ms:.1f} ms, and you must come within {client.band - 1:.0%} of it."
    return "", ""


def likeness_of_setting(setting: Setting | None, client: Client) -> tuple[object, ...]:
    """The kind of fault, whether the setting ever waits, and whether a larger cap would do better."""
    kind, _ = judge_setting(setting, client)
    if setting is None or kind == "invalid":
        return kind, None
    cap, wait_ms = setting
    waits = cap > 1 and wait_ms > 0 and client.kind != "flood"  # In a flood, batches fill with or without a timeout.
    uncapped_ms = min(fresh_p95(client, 8, wait_ms), fresh_p95(client, 16, wait_ms))
    return kind, waits, fresh_p95(client, cap, wait_ms) > examples.NEAR * uncapped_ms


def clients(kind: str, target_ms: float, band: float | None = None) -> Callable[[Random], Case]:
    def draw(rng: Random) -> Case:
        slower = rng.choice([1, 3, 8])
        return (Client(kind, rng.randrange(10**6), slower, target_ms * slower, band),)

    return draw


def client(kind: str, target_ms: float, slower: float = 1, band: float | None = None) -> Case:
    return (Client(kind, 0, slower, target_ms * slower, band),)


def near_the_best(name: str, band: float) -> Part:
    picked = [
        client("photos", 60, band=band),
        client("photos", 60, slower=8, band=band),
        client("photos", 38, band=band),
        client("search", 60, band=band),
        client("steep photos", 40),
    ]
    return Part(name, picked, clients("photos", 60, band), draws=1)


# Each case costs an answer hundreds of simulations, so there are few. A target of 40 or 60 is loose, and
# shows which setting an answer prefers where None would hide it.
WAITING_WINS = [client("photos", 38), client("photos", 38, slower=8), client("photos", 60), client("quiet photos", 38)]
WAITING_LOSES = [
    client("search", 8.5),
    client("search", 8, slower=8),  # Exactly the best p95.
    client("search", 40),
    client("uneven search", 8.5),
    client("bunched search", 6.5625),  # Just over the 6.5 ms that a batch of 4 takes.
]
INFEASIBLE = [client("search", 7), client("photos", 28, slower=8), client("flood", 50), client("photos", 60)]

TUNE = Exercise(
    worked["tune"],
    shape=Maybe((int, float)),
    parts=[
        Part("waiting wins", WAITING_WINS, clients("photos", 38), draws=1),
        Part("waiting loses", WAITING_LOSES, clients("search", 8.5), draws=1),
        Part("nothing is feasible", INFEASIBLE, clients("flood", 50), draws=1),
        near_the_best("within 25", 1.25),
        near_the_best("within 5", 1.05),
    ],
    mistakes=[mistakes.never_waits, mistakes.always_answers],
    hints=(
        "You have a simulator, and it is quick. What would you try by hand?",
        "Loop over a few caps and timeouts, including 0. Simulate each on the log and keep the lowest p95. "
        "Then compare that with the target.",
        "One trial:\n    run = bl.simulate(bl.Workload(arrivals_ms), bl.SizeOrTimeout(cap, wait), batch_time_ms)\n"
        "    results.append((run.summary().p95_ms, (cap, wait)))",
    ),
    objection=lambda setting, client: judge_setting(setting, client)[1] or None,
    judged=True,
    likeness=likeness_of_setting,
    examine=examples.examine_tuner,
    picture=examples.draw_setting,
    drive=tuned,
    quote=lambda client: f"tune({KINDS[client.kind].log},\n     {client.cost!r}, target_ms={client.target_ms:g})",
    may_use_library=True,
    max_lines=10_000_000,  # A few hundred simulations, each by a slow scheduler of the learner's own.
)

# ---- next_batch


@lru_cache(256)
def least_busy_ms(client: Client) -> float:
    """The least busy time of 30 fixed timeouts, among those that serve 99% on time."""
    work = Workload(client.arrivals("fresh"))
    policies = [SizeOrTimeout(client.max_batch, client.target_ms * step / 30) for step in range(30)]
    summaries = [simulate(work, policy, client.cost).summary() for policy in policies]
    return min(summary.busy_ms for summary in summaries if summary.p99_ms <= client.target_ms)


def judge_schedule(batches: list[Batch], client: Client) -> tuple[str, str]:
    """The kind of fault and the objection, or two empty strings."""
    reason = examples.why_impossible(batches, client)
    if reason:
        return "impossible", reason
    if not client.band:
        return "", ""
    on_time = examples.share_on_time(batches, client)
    if on_time < examples.ON_TIME:
        late = next(batch for batch in batches if examples.late_in(batch, client))
        return "late", (
            f"Only {on_time:.1%} are on time, and 99% must be. The first late batch leaves at {late.left_ms:.1f} ms "
            f"with a size of {late.size:g}, and completes {late.done_ms - late.waiting_ms[0]:g} ms after its oldest arrived."
        )
    ratio = sum(batch.done_ms - batch.left_ms for batch in batches) / least_busy_ms(client)
    if ratio > client.band:
        return (
            "busy",
            f"You use {ratio:.2f} times the busy time of the best fixed timeout. This check allows {client.band:g}.",
        )
    return "", ""


def likeness_of_schedule(batches: list[Batch], client: Client) -> tuple[object, ...]:
    """The kind of fault and, on a few arrivals where there is none, every decision."""
    kind, _ = judge_schedule(batches, client)
    if kind or not client.listed_ms:
        return (kind,)
    return kind, [(round(batch.left_ms, 2), batch.size) for batch in batches]


def chats(band: float | None) -> Callable[[Random], Case]:
    def draw(rng: Random) -> Case:
        slower = rng.choice([1, 3, 8])
        return (Client("chat", rng.randrange(10**6), slower, rng.randint(45, 70) * slower, band),)

    return draw


def short(*arrivals_ms: float, max_batch: int = 8) -> Case:
    return (Client("chat", seed=0, slower=1, target_ms=40, listed_ms=arrivals_ms, max_batch=max_batch),)


# A policy that can produce an impossible schedule earns nothing, so every part tries these.
AWKWARD = [
    short(5),
    short(0, 1),
    short(*[3] * 9),
    short(*[0] * 16, 1),
    short(*[0] * 8, *[1] * 8),
    short(0, 31.5),
    short(0, 29.5, 29.5, 29.5),
    short(3, 3, 3, 3, max_batch=3),
]


def scored(name: str, band: float, points: int = 1) -> Part:
    """It has a quick model and a slow one, so that no cost or target can be built in."""
    picked = [*AWKWARD, client("chat", 50, band=band), client("chat", 50, slower=8, band=band)]
    return Part(name, picked, chats(band), points, draws=4)


NEXT_BATCH = Exercise(
    worked["next_batch"],
    shape=[Batch],
    parts=[
        Part("possible", AWKWARD, chats(None), draws=4),
        scored("on time", math.inf),
        scored("within 25", 1.25),
        scored("within 5", 1.05, points=2),
    ],
    mistakes=[mistakes.forgets_service, mistakes.no_room_to_grow, mistakes.leaves_too_soon],
    hints=(
        "Start with the eager policy, which passes two checks. Then ask how late the batch could leave.",
        "The oldest request must complete by its arrival plus the target. Subtract the batch's time, allowing for one "
        "more to join. Never plan a time before now_ms or free_ms, and don't wait if the batch is full.",
        "Fill in the last chance.\n    size = min(len(waiting_ms), max_batch)\n    soonest_ms = max(now_ms, free_ms)\n"
        "    if size == max_batch:\n        return soonest_ms, size\n    return max(soonest_ms, ...), size",
    ),
    objection=lambda batches, client: judge_schedule(batches, client)[1] or None,
    judged=True,
    likeness=likeness_of_schedule,
    examine=examples.examine_policy,
    picture=examples.draw_policy,
    drive=dispatched,
    quote=lambda client: (
        f"next_batch on {f'the arrivals {list(client.listed_ms)}' if client.listed_ms else KINDS[client.kind].log}\n"
        f"with max_batch={client.max_batch}, batch_time_ms={client.cost!r}, target_ms={client.target_ms:g}"
    ),
    retell=examples.retell_plans,
)

EXERCISES = [TRITON_CONFIG, ONGOING_NEEDED, TUNE, NEXT_BATCH]
