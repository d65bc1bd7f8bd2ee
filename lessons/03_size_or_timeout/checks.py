"""Chapter 3's cases, experiments and hints. The right answers are in assignment.md."""

import re
from collections.abc import Callable
from functools import partial
from random import Random

from batchlib.errors import ImpossibleTimeline
from batchlib.helpers.table import in_full
from batchlib.timeline import Timeline
from workbook.check import Case, Exercise, Experiment, Part

from ..given import BatchTime, arrivals, quarters
from ..pictures import letter
from . import examples, mistakes
from .mistakes import TOY, Cost, Times, schedule, worked


def first_slip(completions: list[float]) -> str | None:
    if len(completions) != 5:
        return "Give one completion time for each of the 5 requests."
    for name, given, right in zip("ABCDE", completions, worked["traced_by_hand"](), strict=True):
        if given != right:
            return f"The first of your times that differs from the right one is request {name}'s."
    return None


TRACED_BY_HAND = Exercise(
    worked["traced_by_hand"],
    shape=[float],
    parts=[Part("trace", [()])],
    mistakes=mistakes.TRACED_BY_HAND,
    hints=(
        "Take one batch at a time. Write down its oldest request's deadline, and when the server is free.",
        "A's deadline is at 5 ms, just as B arrives. Arrivals come first. Then C's deadline passes while the "
        "server is busy. Who has arrived by the time that it is free?",
        "A and B run from 5 to 15. C is overdue by then, and D arrives at exactly 15, so they leave together. "
        "E's timer starts when E arrives.",
    ),
    objection=first_slip,
    examine=examples.where_to_retrace,
    picture=examples.draw_trace,
    judged=True,
)


def one_request(rng: Random) -> Case:
    first, second, dispatch_ms, completion_ms = arrivals(rng, 4, 9)
    return *rng.sample([first, second], 2), dispatch_ms, completion_ms


BUSY, IDLE = (7, 11, 13, 21), (7, 2, 13, 21)  # The right parts are (4, 2, 8) and (0, 6, 8).
PART_RULES = [
    Experiment("The capacity wait runs on after the server is free.", BUSY, gives=lambda got: got[0] == 6),
    Experiment("The fill wait takes in time behind the busy server.", BUSY, gives=lambda got: got[1] == 6),
    Experiment("The capacity wait should be 0 if the server was already free.", IDLE, gives=lambda got: got[0]),
    Experiment("The fill wait starts before the request has arrived.", IDLE, gives=lambda got: got[1] == 11),
    Experiment("The service does not run from the dispatch to the completion.", BUSY, gives=lambda got: got[2] != 8),
    Experiment("Fractions of a millisecond go wrong: round nothing.", (7.12345, 11.00007, 13, 21.54321), control=BUSY),
]

LATENCY_PARTS = Exercise(
    worked["latency_parts"],
    shape=(float, float, float),
    parts=[Part("parts", [BUSY, IDLE, (2, 8, 8, 20), (7, 7, 13, 21)], one_request, experiments=PART_RULES)],
    mistakes=mistakes.LATENCY_PARTS,
    hints=(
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


def waiting_loses(times: list[float]) -> str | None:
    if examples.broken_rules(times):
        return examples.broken_rules(times)
    runs = examples.both_timeouts(times)
    patient, eager = ((sum(done for _, done in run) - sum(times)) / len(times) for run in runs)
    if patient < eager - 1e-9:
        return None
    return (
        f"The mean latency is {in_full(patient, 4)} ms with the wait and {in_full(eager, 4)} ms without, "
        "so waiting does not win."
    )


WAITING_WINS = Exercise(
    worked["waiting_wins"],
    shape=[float],
    parts=[Part("arrivals", [()])],
    mistakes=mistakes.WAITING_WINS,
    hints=(
        "When is leaving at once a bad idea? Think about who arrives just after the first request has left.",
        "Without the wait, the first request takes the server alone and everyone else queues behind it. Make "
        "that cost a whole extra batch, and give it many victims.",
        "Keep the arrivals as close together as the rules allow. With four requests the two means are equal, "
        "so add more.",
    ),
    objection=waiting_loses,
    judged=True,
    likeness=examples.batching_pattern,
    examine=examples.why_it_loses,
    picture=examples.draw_both_timeouts,
)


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
        cost = BatchTime(quarters(rng, 0, 9), quarters(rng, 0.25, 3), rng.choice([1, 1, 1, 2]))
        times = arrivals(rng, rng.randint(1, 12), rng.choice([2, 6, 14]))
        case = times, rng.randint(1, 5), rng.choice([0, quarters(rng, 0, 8), quarters(rng, 0, 8)]), cost
        if part_for(*case) == part:
            return case


def leaves(*starts: list[float]) -> Callable[[Times], bool]:
    """Whether an answer's dispatch times begin in one of these ways."""
    return lambda times: any([dispatch for dispatch, _ in times[: len(start)]] == start for start in starts)


# The right dispatch times are [7], [7, 7], [7, 36] and [3, 11].
ALONE, PAIR, APART, QUEUED = ([1], 4, 6, TOY), ([1, 3], 4, 6, TOY), ([1, 30], 2, 6, TOY), ([1, 4], 4, 2, TOY)
IDLE_RULES = [
    Experiment("A last batch that is not full never leaves, but its deadline comes.", ALONE, gives=lambda got: not got),
    Experiment("The last batch leaves as the list ends, but must wait for its deadline.", APART, gives=leaves([7, 30])),
    Experiment("A batch gets one tuple, and each of its requests needs one.", PAIR, gives=[[(7, 17)]]),
    Experiment("A batch stays past its deadline, until a later request has come.", APART, gives=leaves([30], [36])),
    Experiment("A batch takes a request that has not arrived yet.", APART, gives=leaves([7, 7])),
    Experiment("Fractions of a millisecond go wrong: round nothing.", ([1.12345], 4, 6.00007, TOY), control=ALONE),
]
IDLE_CASES = [ALONE, ([0, 4], 4, 6, TOY), ([], 4, 6, TOY), ([1], 4, 6, BatchTime(3, 1))]
BUSY_RULES = [
    Experiment("A batch leaves while the server is still busy.", QUEUED, gives=leaves([3, 6], [1, 4])),
    Experiment(
        "A full batch waits out the timeout, but it is ready as soon as it fills.",
        ([1, 12, 13], 2, 6, TOY),
        control=ALONE,
        gives=leaves([7, 18], [7, 19]),
    ),
]
BUSY_CASES = [([0, 7], 4, 6, TOY), ([1, 14], 4, 6, TOY), ([1, 4, 8], 4, 2, TOY), ([1, 4, 5, 8], 2, 2, TOY)]
LEFT_BEHIND = "A request that arrives at the very moment {} is not on board, and by rule 4 it should be."
TIE_RULES = [
    Experiment(
        LEFT_BEHIND.format("of the deadline"),
        ([1, 7], 4, 6, TOY),
        control=PAIR,
        gives=leaves([7, 13], [7, 15], [7, 21]),
    ),
    Experiment(
        LEFT_BEHIND.format("that the server is free"),
        ([1, 4, 11], 4, 2, TOY),
        control=([1, 4, 10], 4, 2, TOY),
        gives=leaves([3, 11, 19], [3, 11, 21]),
    ),
    Experiment(
        "A batch should leave the moment that it fills, with its last member.", ([1, 3], 2, 6, TOY), control=PAIR
    ),
    Experiment("Requests that arrive together should each count as waiting.", ([1, 1], 4, 6, TOY), control=PAIR),
]
TIE_CASES = [([0, 6], 4, 6, TOY), ([2, 2, 2], 2, 6, TOY), ([0, 1, 2], 1, 6, TOY), ([1, 1], 4, 0, TOY)]

SCHEDULE = Exercise(
    schedule,
    shape=[(float, float)],
    parts=[
        Part("idle server", IDLE_CASES, partial(trace_for, "idle server"), experiments=IDLE_RULES),
        Part("busy server", BUSY_CASES, partial(trace_for, "busy server"), points=2, experiments=BUSY_RULES),
        Part("ties", TIE_CASES, partial(trace_for, "ties"), experiments=TIE_RULES),
    ],
    mistakes=mistakes.SCHEDULE,
    hints=(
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

EXERCISES = [TRACED_BY_HAND, LATENCY_PARTS, WAITING_WINS, SCHEDULE]
