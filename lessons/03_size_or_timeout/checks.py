"""Chapter 3's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import itertools
import re
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

from batchlib.errors import ImpossibleTimeline
from batchlib.table import in_full
from batchlib.timeline import Timeline
from workbook.check import Case, Exercise, Experiment, Part, worked_solutions

from ..given import BatchTime, arrivals, quarters
from ..pictures import JOURNEY, Bar, beside, journeys, letter
from . import examples

worked = worked_solutions(__file__)

Cost = Callable[[int], float]
Times = list[tuple[float, float]]
TOY = BatchTime(6, 2)

# ---- schedule. It comes first here because the other exercises are judged with it.

schedule = worked["schedule"]


def serve(arrivals_ms: list[float], cost: Cost, rule: Callable[[list[float], float], tuple[float, int]]) -> Times:
    """The loop that the mistakes share. `rule(queue, free_ms)` gives the next batch's dispatch and size."""
    times: Times = []
    while len(times) < len(arrivals_ms):
        dispatch_ms, size = rule(arrivals_ms[len(times) :], times[-1][1] if times else 0)
        times += [(dispatch_ms, dispatch_ms + cost(size))] * size
    return times


def ready(queue: list[float], cap: int, deadline_ms: float) -> float:
    """When the batch is full or reaches its deadline."""
    return min([deadline_ms, *queue[cap - 1 : cap]])


def board(queue: list[float], cap: int, dispatch_ms: float) -> tuple[float, int]:
    """A batch of all that have arrived by `dispatch_ms` and fit."""
    return dispatch_ms, sum(arrival <= dispatch_ms for arrival in queue[:cap])


def ignores_busy(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The busy server is ignored.

    Being full or overdue only makes a batch ready. It leaves when it is ready and the batch before it has
    completed.
    """
    return serve(times, cost, lambda queue, free: board(queue, cap, ready(queue, cap, queue[0] + wait)))


def timer_restarts(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The timer restarts at each arrival.

    The limit protects the oldest request. If every newcomer reset it, a trickle of requests could hold the
    first one for far longer than max_wait_ms.
    """

    def rule(queue: list[float], free: float) -> tuple[float, int]:
        deadline = queue[0] + wait
        for arrival in queue[1:cap]:
            if arrival <= max(deadline, free):
                deadline = arrival + wait
        return board(queue, cap, max(free, ready(queue, cap, deadline)))

    return serve(times, cost, rule)


def timer_when_free(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The timer starts when the server is free.

    Time spent behind a busy server already counts towards max_wait_ms, so the timer starts at the oldest
    request's arrival. You are in good company: yours is the rule of Ray Serve up to 2.47.
    """

    def rule(queue: list[float], free: float) -> tuple[float, int]:
        return board(queue, cap, max(free, ready(queue, cap, max(free, queue[0]) + wait)))

    return serve(times, cost, rule)


def seals_early(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The batch is sealed at its deadline, even while the server is busy.

    A batch that cannot leave yet keeps taking requests, so choose its members once you know the dispatch
    time. Ray Serve 2.48 to 2.60 seals batches as you do.
    """

    def rule(queue: list[float], free: float) -> tuple[float, int]:
        sealed, size = board(queue, cap, ready(queue, cap, queue[0] + wait))
        return max(free, sealed), size

    return serve(times, cost, rule)


def exceeds_cap(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The batch takes everyone who is waiting.

    After a burst or a long batch, more than max_batch requests can be waiting. The rest stay for the next
    batch.
    """

    def rule(queue: list[float], free: float) -> tuple[float, int]:
        return board(queue, len(queue), max(free, ready(queue, cap, queue[0] + wait)))

    return serve(times, cost, rule)


def charges_full_batch(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """Every batch takes the time of a full one.

    Ask batch_time_ms about the number of requests that really left.
    """
    return schedule(times, cap, wait, lambda size: cost(cap))


def impossible(times: Times, arrivals_ms: list[float], max_batch: int, *_: object) -> str | None:
    if len(times) != len(arrivals_ms):
        return f"Every request needs one (dispatch, completion): {len(arrivals_ms)} in all, not {len(times)}."
    try:
        run = Timeline(arrivals_ms, [pair[0] for pair in times], [pair[1] for pair in times])
    except ImpossibleTimeline as error:
        early = "dispatch before arrival, as " if "before it arrives" in str(error) else ""
        lettered = re.sub(r"request (\d+)", lambda number: f"request {letter(int(number[1]))}", str(error))
        return f"This schedule is impossible: {early}{lettered}."
    if run.batches.samples.max(initial=0) > max_batch:
        return f"One batch holds {run.batches.samples.max()} requests, but max_batch is {max_batch}."
    return None


def a_trace(rng: Random) -> Case:
    cost = BatchTime(quarters(rng, 0, 9), quarters(rng, 0.25, 3), rng.choice([1, 1, 1, 2]))
    times = arrivals(rng, rng.randint(1, 12), rng.choice([2, 6, 14]))
    return times, rng.randint(1, 5), rng.choice([0, quarters(rng, 0, 8), quarters(rng, 0, 8)]), cost


def part_for(arrivals_ms: list[float], max_batch: int, max_wait_ms: float, cost: Cost) -> str:
    """The part that a trace belongs in. A request that fills a batch and sends it off is a tie too, by rule 4."""
    times = schedule(arrivals_ms, max_batch, max_wait_ms, cost)
    batches = list(examples.batches(times))
    deadlines = [arrivals_ms[members[0]] + max_wait_ms for members, *_ in batches]
    moments = [*arrivals_ms, *deadlines, *(done_ms for *_, done_ms in batches)]
    if len(set(moments)) < len(moments) or any(dispatch_ms in arrivals_ms for dispatch_ms, _ in times):
        return "ties"
    is_busy = any(arrivals_ms[members[0]] < free_ms for members, free_ms, *_ in batches)
    return "busy server" if is_busy else "idle server"


def trace_for(part: str, rng: Random) -> Case:
    while True:
        case = a_trace(rng)
        if part_for(*case) == part:
            return case


def leaves(*starts: list[float]) -> Callable[[Any], bool]:
    """Whether an answer's dispatch times begin in one of these ways."""
    return lambda times: any([dispatch for dispatch, _ in times[: len(start)]] == start for start in starts)


def returns(*times: tuple[float, float]) -> Callable[[Any], bool]:
    return lambda got: [tuple(pair) for pair in got] == list(times)


ALONE, PAIR, APART, QUEUED = ([1], 4, 6, TOY), ([1, 3], 4, 6, TOY), ([1, 30], 2, 6, TOY), ([1, 4], 4, 2, TOY)
IDLE_RULES = [
    Experiment("A last batch that is not full never leaves, but its deadline comes.", ALONE, gives=returns()),
    Experiment("A batch that is not full leaves before its deadline, at once.", APART, gives=returns((1, 9), (30, 38))),
    Experiment("The last batch leaves as the list ends, but must wait for its deadline.", APART, gives=leaves([7, 30])),
    Experiment("The timer starts at time 0, not at the oldest arrival.", ([2], 4, 5, TOY), gives=returns((5, 13))),
    Experiment(
        "A completion is not the dispatch plus batch_time_ms of the real size.",
        ALONE,
        gives=lambda got: len(got) == 1 and got[0][0] == 7,
    ),
    Experiment(
        "A batch gets one tuple, and each of its requests needs one.",
        PAIR,
        gives=lambda got: len(got) == 1 and got[0][0] == 7 and got[0][1] > 15,
    ),
    Experiment("A later arrival moves the deadline, which belongs to the oldest request.", PAIR, ALONE, leaves([9])),
    Experiment(
        "A request that arrives before the deadline is left out of a batch with room.",
        PAIR,
        gives=leaves([7, 9], [7, 15], [7, 21]),
    ),
    Experiment(
        "A batch's members do not all complete after batch_time_ms of its size.",
        PAIR,
        ALONE,
        lambda got: [dispatch for dispatch, _ in got] == [7, 7],
    ),
    Experiment("A batch stays past its deadline, until a later request has come.", APART, gives=leaves([30], [36])),
    Experiment("A batch takes a request that has not arrived yet.", APART, gives=returns((7, 17), (7, 17))),
    Experiment("A batch's time counts a request that is not on board.", APART, gives=returns((7, 17), (36, 44))),
    Experiment("One request gets several tuples, and needs just one.", ALONE, gives=lambda got: len(got) > 1),
    Experiment("The batch's time does not come from batch_time_ms.", ([1], 4, 6, BatchTime(3, 1)), ALONE),
    Experiment("Fractions of a millisecond go wrong: round nothing.", ([1.12345], 4, 6.00007, TOY), ALONE),
]
BUSY_RULES = [
    Experiment("A batch leaves while the server is still busy.", QUEUED, gives=leaves([3, 6], [1, 4])),
    Experiment("An overdue batch waits again once the server is free: it should not.", QUEUED, ALONE, leaves([3, 13])),
    Experiment("A batch's time is counted from before it has left.", QUEUED, ALONE, returns((3, 11), (11, 14))),
    Experiment("A freed server takes a batch that is not ready.", ([1, 14], 4, 6, TOY), ALONE, leaves([7, 15])),
    Experiment(
        "A request that arrives while a ready batch waits for the server should join it.",
        ([1, 4, 8], 4, 2, TOY),
        QUEUED,
        leaves([3, 11, 19]),
    ),
    Experiment(
        "A full batch waits out the timeout, but it is ready as soon as it fills.",
        ([1, 12, 13], 2, 6, TOY),
        ALONE,
        leaves([7, 18], [7, 19]),
    ),
    Experiment(
        "A queue longer than max_batch goes wrong: the oldest leave, and the rest stay.",
        ([1, 4, 5, 8], 2, 2, TOY),
        ([1, 4, 5, 14], 2, 2, TOY),
    ),
]
LEFT_BEHIND = "A request that arrives at the very moment {} is not on board, and by rule 4 it should be."
TIE_RULES = [
    Experiment(LEFT_BEHIND.format("of the deadline"), ([1, 7], 4, 6, TOY), PAIR, leaves([7, 13], [7, 15], [7, 21])),
    Experiment(
        LEFT_BEHIND.format("that the server is free"),
        ([1, 4, 11], 4, 2, TOY),
        ([1, 4, 10], 4, 2, TOY),
        leaves([3, 11, 19], [3, 11, 21]),
    ),
    Experiment("A batch should leave the moment that it fills, with its last member.", ([1, 3], 2, 6, TOY), PAIR),
    Experiment("Requests that arrive together go wrong: each is waiting from that moment.", ([1, 1], 4, 6, TOY), PAIR),
    Experiment("A max_wait_ms of 0 goes wrong: all who wait leave at once.", ([1, 1], 4, 0, TOY), ([1, 1], 4, 6, TOY)),
]


SCHEDULE = Exercise(
    schedule,
    [(float, float)],
    [
        Part(
            "idle server",
            [ALONE, ([0, 4], 4, 6, TOY), ([], 4, 6, TOY)],
            partial(trace_for, "idle server"),
            experiments=IDLE_RULES,
        ),
        Part("busy server", [([0, 7], 4, 6, TOY)], partial(trace_for, "busy server"), points=2, experiments=BUSY_RULES),
        Part(
            "ties",
            [([0, 6], 4, 6, TOY), ([2, 2, 2], 2, 6, TOY), ([0, 1, 2], 1, 6, TOY)],
            partial(trace_for, "ties"),
            experiments=TIE_RULES,
        ),
    ],
    [ignores_busy, timer_restarts, timer_when_free, seals_early, exceeds_cap, charges_full_batch],
    (
        "Don't step through time. Go from batch to batch, keeping track of two things: the first request not "
        "yet served, and when the server is next free.",
        "For each batch, ask three questions in order. When is it ready? That is chapter 1's dispatch_time on "
        "the remaining requests. When can it leave? Not before the server is free. Who is on board? Those who "
        "have arrived by then, up to max_batch.",
        "Fill in three lines.\n    times, free_ms = [], 0\n    while len(times) < len(arrivals_ms):\n"
        "        front = arrivals_ms[len(times):len(times) + max_batch]\n"
        "        ready_ms = ...      # the deadline, or sooner if front fills the batch\n"
        "        dispatch_ms = ...\n        size = ...          # how many of front have arrived by then\n"
        "        free_ms = dispatch_ms + batch_time_ms(size)\n"
        "        times += [(dispatch_ms, free_ms)] * size\n    return times",
    ),
    allowed=lambda times, cap, wait, cost: times == sorted(times) and min([*times, cap - 1, wait]) >= 0,
    objection=impossible,
    walk=examples.walk_schedule,
    picture=examples.draw_schedule,
)

# ---- traced_by_hand

BY_HAND = ([1.0, 5, 8, 15, 19], 3, 4, TOY)


traced_by_hand = worked["traced_by_hand"]


def by_hand(mistake: Callable[..., Times]) -> Callable[[], list[float]]:
    """The same mistake, made with a pencil."""

    def traced() -> list[float]:
        return [completion for _, completion in mistake(*BY_HAND)]

    traced.__name__ = mistake.__name__
    traced.__doc__ = mistake.__doc__
    return traced


def gives_latencies() -> list[float]:
    """Latencies in place of completion times.

    Your trace is right. Give the time on the clock at which each request completes.
    """
    return [done - arrival for done, arrival in zip(traced_by_hand(), BY_HAND[0], strict=True)]


def gives_dispatches() -> list[float]:
    """Dispatch times in place of completion times.

    Your trace is right. Give the time at which each request's batch ends.
    """
    return [dispatch for dispatch, _ in schedule(*BY_HAND)]


def first_slip(completions: list[float]) -> str | None:
    if len(completions) != len(BY_HAND[0]):
        return f"Give one completion time for each of the {len(BY_HAND[0])} requests."
    for name, given, right in zip("ABCDE", completions, traced_by_hand(), strict=True):
        if given != right:
            return f"The first of your times that differs from the right one is request {name}'s."
    return None


# How a wrong trace begins, and the rule that this breaks. The first that fits is told.
SLIPS: dict[tuple[float, ...], str] = {
    (9,): "A leaves as soon as it arrives, but a batch that is not full waits for its deadline.",
    (12,): "A's deadline is counted from time 0, and it should be counted from A's arrival.",
    (13, 13): "A and B's batch is timed as if it held one request.",
    (13, 15): "A and B complete one after the other, but the members of a batch complete together.",
    (13,): "A leaves without B, who arrives at the very moment of the deadline and by rule 4 is on board.",
    (14, 10): "Your list starts with A's and B's latencies, but the times on the clock are asked for.",
    (17, 17, 17): "A's batch takes C, who has not arrived when it leaves.",
    (17,): "A completes 2 ms late: its batch leaves at A's deadline, and costs 2 ms only for each request on board.",
    (19,): "A's batch leaves at B's deadline, but the deadline belongs to the oldest request.",
    (20, 20, 20): "A's batch stays until C arrives, but by rule 1 it is ready at A's deadline.",
    (15, 15, 20): "C's batch leaves at its deadline, but by rule 2 it has to wait for the busy server.",
    (15, 15, 23): "C's batch leaves without D, who arrives just as the server is free and by rule 4 is on board.",
    (15, 15, 27, 27, 27): "C's batch takes E, who has not arrived when it leaves.",
    (15, 15, 31): "C's batch stays until 19, but C's timer ran out while the server was busy, so it leaves at 15.",
    (15, 15, 25, 25, 25): "E completes with C and D, but had not arrived when their batch left.",
    (15, 15, 25, 25, 31): "E leaves at its deadline, but by rule 2 it has to wait for the busy server.",
    (15, 15, 25, 25, 37): "E is 4 ms late: its timer starts at its arrival, and its batch is timed for one request.",
}
TO_RETRACE = [
    "A's batch: see when its deadline is, who has arrived by that very moment, and how long they take together",
    "B: it arrives at the very moment of A's deadline, so see rule 4",
    "C's batch: see when the server is free, and who is waiting at that very moment, by rules 2 to 4",
    "D: it arrives at the very moment that the server is free, so see rule 4",
    "E: see when its deadline is, and when the server is free",
]


def slips(completions: list[float]) -> list[int]:
    pairs = zip(completions, traced_by_hand(), strict=False)
    return [at for at, (given, right) in enumerate(pairs) if given != right]


def where_to_retrace(_: object, completions: list[float]) -> str | None:
    known = [finding for start, finding in SLIPS.items() if tuple(completions[: len(start)]) == start]
    if len(completions) != len(BY_HAND[0]):
        count = f"You give {len(completions)} times, and each of the five requests needs one, even where they share a batch."
        return " ".join([count, *known[:1]])
    if sorted(completions) == traced_by_hand():
        return "Your times are right, but not in the order A to E."
    if known:
        return known[0]
    first = slips(completions)[0]
    if completions[first] <= BY_HAND[0][first]:
        return f"Your trace stops short: {letter(first)}'s time is not after its arrival, so it is no completion time."
    return f"Trace again from {TO_RETRACE[first]}."


def draw_trace(yours: list[float], right: list[float]) -> Any:
    """The expected side stops before the first slip, or it would be the solution."""

    def rows(completions: list[float]) -> dict[str, list[Bar]]:
        drawn = {letter(at): [Bar(arrival, 0, "dot")] for at, arrival in enumerate(BY_HAND[0])}
        for row, done in zip(drawn.values(), completions, strict=False):
            row.append(Bar(row[0].start, done - row[0].start, text=f"until {done:g}"))
        return drawn

    if len(yours) != len(right) or not (wrong := slips(yours)):
        return None
    key, titles = {"dot": "arrival", "service": "latency"}, ("Yours", "Expected, up to your first slip")
    return beside(rows(yours), rows(right[: wrong[0]]), "time (ms)", key, titles, [letter(wrong[0])])


TRACED_BY_HAND = Exercise(
    traced_by_hand,
    [float],
    [Part("trace", [()])],
    [
        # Each of the other mistakes gives the same five times as some different slip.
        *map(by_hand, [ignores_busy, timer_restarts]),
        gives_latencies,
        gives_dispatches,
    ],
    (
        "Take one batch at a time. Write down its oldest request's deadline, and when the server is free.",
        "A's deadline is at 5 ms, just as B arrives. Arrivals come first. Then C's deadline passes while the "
        "server is busy. Who has arrived by the time that it is free?",
        "A and B run from 5 to 15. C is overdue by then, and D arrives at exactly 15, so they leave together. "
        "E's timer starts when E arrives.",
    ),
    objection=first_slip,
    examine=where_to_retrace,
    picture=draw_trace,
    judged=True,
)

# ---- latency_parts

latency_parts = worked["latency_parts"]


def all_fill_wait(arrival_ms: float, free_ms: float, dispatch_ms: float, completion_ms: float) -> list[float]:
    """The whole wait is called fill wait.

    Until free_ms the server was busy, and no setting of the timeout could have sent this request sooner.
    """
    return [0, dispatch_ms - arrival_ms, completion_ms - dispatch_ms]


def swaps_waits(arrival_ms: float, free_ms: float, dispatch_ms: float, completion_ms: float) -> list[float]:
    """The two waits are swapped.

    Capacity wait comes first, and is spent behind a busy server. Fill wait is spent beside an idle one.
    """
    capacity, fill, service = latency_parts(arrival_ms, free_ms, dispatch_ms, completion_ms)
    return [fill, capacity, service]


def service_from_arrival(arrival_ms: float, free_ms: float, dispatch_ms: float, done_ms: float) -> list[float]:
    """The whole latency is called service.

    Service starts at the dispatch. The time before that is already in the two waits.
    """
    return [*latency_parts(arrival_ms, free_ms, dispatch_ms, done_ms)[:2], done_ms - arrival_ms]


def one_request(rng: Random) -> Case:
    first, second, dispatch_ms, completion_ms = arrivals(rng, 4, 9)
    return *rng.sample([first, second], 2), dispatch_ms, completion_ms


def has(at: int, *values: float) -> Callable[[Any], bool]:
    return lambda parts: parts[at] in values


BUSY, IDLE = (7, 11, 13, 21), (7, 2, 13, 21)
PART_RULES = [
    Experiment("The capacity wait runs on to the dispatch, but ends when the server is free.", BUSY, gives=has(0, 6)),
    Experiment("The fill wait takes in time that is spent behind the busy server.", BUSY, gives=has(1, 6)),
    Experiment("The capacity wait should be 0 if the server was free before the arrival.", IDLE, gives=has(0, 5, -5)),
    Experiment("The fill wait starts before the request has arrived.", IDLE, gives=has(1, 11)),
    Experiment("The service does not run from the dispatch to the completion.", BUSY, gives=has(2, 0, -8, 10, 14, 21)),
    Experiment("A server that is free before the arrival goes wrong: the whole wait is then fill wait.", IDLE, BUSY),
    Experiment("A server that is busy at the arrival goes wrong: until free_ms, it is capacity wait.", BUSY, IDLE),
    Experiment("A server that is free just at the arrival goes wrong: the capacity wait is 0.", (7, 7, 13, 21), BUSY),
    Experiment("Fractions of a millisecond go wrong: round nothing.", (7.12345, 11.00007, 13, 21.54321), BUSY),
]

LATENCY_PARTS = Exercise(
    latency_parts,
    (float, float, float),
    [Part("parts", [BUSY, IDLE, (2, 8, 8, 20)], one_request, experiments=PART_RULES)],
    [all_fill_wait, swaps_waits, service_from_arrival],
    (
        "Sketch two cases on a line: the server frees up after the request arrives, and before.",
        "Find the first moment at which the request could have left: it is there, and the server is free. "
        "Capacity wait ends at that moment, and fill wait begins.",
        "Each part is a difference of two times.\n    could_leave_ms = max(arrival_ms, free_ms)\n"
        "    return could_leave_ms - arrival_ms, ..., ...",
    ),
    allowed=lambda arrival, free, dispatch, done: 0 <= min(arrival, free) <= max(arrival, free) <= dispatch <= done,
    walk=examples.walk_parts,
    picture=examples.draw_parts,
)

# ---- waiting_wins

waiting_wins = worked["waiting_wins"]


def too_far_apart() -> list[float]:
    """The requests are too far apart to share a batch.

    Each one sits out the timeout alone, so waiting only adds 6 ms. Waiting can win only if it saves batches.
    """
    return [0, 20, 40]


def never_fills() -> list[float]:
    """No batch fills.

    Your requests share batches, but every batch sits out the whole 6 ms. A batch that fills leaves early,
    which makes waiting much cheaper.
    """
    return [0, 1, 2]


def too_few() -> list[float]:
    """One full batch is not enough: waiting wins only if more requests come close behind it.

    With arrivals at least 1 ms apart, the members of one full batch gain no more than its first member loses.
    But the server is free sooner, which would help any requests that came behind them.
    """
    return [0, 1, 2, 3]


def mean_latency(times: list[float], max_wait_ms: float) -> float:
    return (sum(done for _, done in schedule(times, 4, max_wait_ms, TOY)) - sum(times)) / len(times)


def breaks_rules(times: list[float]) -> str:
    rules = {
        f"You give {len(times)} arrivals, and there must be from 1 to 12.": 1 <= len(times) <= 12,
        "Each time must lie between 0 and 1,000 ms.": all(0 <= time <= 1000 for time in times),
        "Each arrival must come at least 1 ms after the one before it.": all(
            later - earlier >= 1 - 1e-9 for earlier, later in itertools.pairwise(times)
        ),
    }
    return " ".join(rule for rule, is_kept in rules.items() if not is_kept)


def waiting_loses(times: list[float]) -> str | None:
    if breaks_rules(times):
        return breaks_rules(times)
    patient, eager = mean_latency(times, 6), mean_latency(times, 0)
    if patient < eager - 1e-9:
        return None
    return (
        f"The mean latency is {in_full(patient, 4)} ms with the wait and {in_full(eager, 4)} ms without, "
        "so waiting does not win."
    )


def frees_sooner(times: list[float]) -> bool:
    return schedule(times, 4, 6, TOY)[-1][1] < schedule(times, 4, 0, TOY)[-1][1]


def batching_pattern(times: list[float]) -> str:
    if breaks_rules(times):
        return "against the rules"
    result = schedule(times, 4, 6, TOY)
    largest = max(map(result.count, result))
    if largest == 1:
        return "alone"
    if largest < 4:
        return "never full"
    return f"full, then {len(times) - 4} more, {'freeing' if frees_sooner(times) else 'not freeing'} the server sooner"


def why_it_loses(_: object, times: list[float]) -> str:
    if breaks_rules(times):
        return breaks_rules(times)
    patient, eager = (len(set(schedule(times, 4, wait, TOY))) for wait in (6, 0))
    if patient >= eager:
        return f"Waiting saves no batch on these arrivals: it runs {patient}, and never waiting runs {eager}."
    saving = f"Waiting cuts the batches from {eager} to {patient}, but"
    if not frees_sooner(times):
        return (
            f"{saving} frees the server no sooner: bring the arrivals closer, so that a batch fills and leaves early."
        )
    return f"{saving} too few gain from that to repay the wait: it takes more requests close together."


def draw_both_timeouts(times: list[float], _: list[float]) -> Any:
    if breaks_rules(times):
        return None
    patient, eager = (schedule(times, 4, wait, TOY) for wait in (6, 0))
    losers = [letter(at) for at in range(len(times)) if patient[at][1] > eager[at][1]]
    titles = ("Waiting 6 ms (✗ finishes later)", "Never waiting")
    return beside(journeys(times, patient), journeys(times, eager), "time (ms)", JOURNEY, titles, losers)


WAITING_WINS = Exercise(
    waiting_wins,
    [float],
    [Part("arrivals", [()])],
    [too_far_apart, never_fills, too_few],
    (
        "When is leaving at once a bad idea? Think about who arrives just after the first request has left.",
        "Without the wait, the first request takes the server alone and everyone else queues behind it. Make "
        "that cost a whole extra batch, and give it many victims.",
        "Keep the arrivals as close together as the rules allow. With four requests the two means are equal, "
        "so add more.",
    ),
    objection=waiting_loses,
    judged=True,
    likeness=batching_pattern,
    examine=why_it_loses,
    picture=draw_both_timeouts,
)

EXERCISES = [TRACED_BY_HAND, LATENCY_PARTS, WAITING_WINS, SCHEDULE]
