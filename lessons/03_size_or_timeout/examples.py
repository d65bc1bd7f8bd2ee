"""Chapter 3's feedback for answers that match no named mistake."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from workbook.check import Step

from ..pictures import JOURNEY, Bar, Rows, beside, from_arrivals, journeys, letter
from .mistakes import BY_HAND, TOY, Times, schedule, worked


def batches(times: Times) -> Iterator[tuple[list[int], float, float, float]]:
    """Each batch's members, when the server was free for it, its dispatch and its completion."""
    free_ms = 0.0
    for (dispatch_ms, done_ms), members in groupby(range(len(times)), times.__getitem__):
        yield list(members), free_ms, dispatch_ms, done_ms
        free_ms = done_ms


def walk_schedule(times: Times, arrivals_ms: list[float], cap: int, wait_ms: float, _: Any) -> Iterator[Step]:
    for members, free_ms, dispatch_ms, done_ms in batches(times):
        oldest, newest = members[0], members[-1]
        ready_ms, why = arrivals_ms[oldest] + wait_ms, f"{letter(oldest)}'s deadline comes"
        if len(members) == cap and arrivals_ms[newest] <= ready_ms:
            ready_ms, why = arrivals_ms[newest], f"{letter(newest)} fills the batch"
        server = f"is busy until {free_ms:g}" if free_ms > ready_ms else "is free"
        words = f"{why} at {ready_ms:g} and the server {server}, so it leaves at {dispatch_ms:g}."
        yield Step(words, about=f"{letter(oldest)}'s dispatch", at=(oldest, 0))
        for member in members[1:]:
            name = letter(member)
            words = f"{name} arrives at {arrivals_ms[member]:g} and there is room, so it too leaves at {dispatch_ms:g}."
            yield Step(words, about=f"{name}'s dispatch", at=(member, 0))
        words = f"That batch of {len(members)} takes {done_ms - dispatch_ms:g} ms, so it completes at {done_ms:g}."
        yield Step(words, about=f"{letter(oldest)}'s completion", at=(oldest, 1))


def draw_schedule(yours: Times, right: Times, arrivals_ms: list[float], *_: Any) -> Any:
    return beside(journeys(arrivals_ms, yours), journeys(arrivals_ms, right), "time (ms)", JOURNEY)


# How a wrong trace begins, and the rule that this breaks. The first that fits is told.
SLIPS = [
    ([9], "A leaves as soon as it arrives, but a batch that is not full waits for its deadline."),
    ([13, 13], "A and B's batch is timed as if it held one request."),
    ([13, 15], "A and B complete one after the other, but the members of a batch complete together."),
    ([13], "A leaves without B, who arrives at the very moment of the deadline and by rule 4 is on board."),
    ([20, 20, 20], "A's batch stays until C arrives, but by rule 1 it is ready at A's deadline."),
    ([15, 15, 20], "C's batch leaves at its deadline, but by rule 2 it has to wait for the busy server."),
    ([15, 15, 23], "C's batch leaves without D, who arrives just as the server is free and by rule 4 is on board."),
    ([15, 15, 31], "C's batch stays until 19, but C's timer ran out while the server was busy."),
    ([15, 15, 25, 25, 31], "E leaves at its deadline, but by rule 2 it has to wait for the busy server."),
]
TO_RETRACE = [
    "A's batch: see when its deadline is, who has arrived by that very moment, and how long they take together",
    "B: it arrives at the very moment of A's deadline, so see rule 4",
    "C's batch: see when the server is free, and who is waiting at that very moment, by rules 2 to 4",
    "D: it arrives at the very moment that the server is free, so see rule 4",
    "E: see when its deadline is, and when the server is free",
]


def where_to_retrace(_: object, completions: list[float]) -> str:
    right = worked["traced_by_hand"]()
    if len(completions) != len(right):
        return f"You give {len(completions)} times, and each of the five requests needs one, even in a shared batch."
    for start, finding in SLIPS:
        if completions[: len(start)] == start:
            return finding
    first = next(at for at in range(len(right)) if completions[at] != right[at])
    return f"Trace again from {TO_RETRACE[first]}."


def draw_trace(yours: list[float], right: list[float]) -> Any:
    """The expected side stops before the first slip, or it would be the solution."""
    if len(yours) != len(right):
        return None
    first = next(at for at in range(len(right)) if yours[at] != right[at])
    mine, expected = (from_arrivals(BY_HAND[0], times, "service") for times in (yours, right[:first]))
    key, titles = {"dot": "arrival", "service": "latency"}, ("Yours", "Expected, up to your first slip")
    return beside(mine, expected, "time (ms)", key, titles, marked=[letter(first)])


def walk_parts(parts: tuple[float, float, float], *_: float) -> Iterator[Step]:
    capacity, fill, service = parts
    words = f"Capacity wait lasts from the arrival until the server is free, if it is busy: here {capacity:g} ms."
    yield Step(words, about="the capacity wait", at=(0,))
    words = f"Fill wait starts once the request is there and the server is free, and ends at the dispatch: {fill:g} ms."
    yield Step(words, about="the fill wait", at=(1,))
    yield Step(f"Service lasts from the dispatch to the completion: {service:g} ms.", about="the service", at=(2,))


def draw_parts(yours: list[float], right: list[float], arrival_ms: float, *_: float) -> Any:
    looks = ("capacity wait", "fill wait", "service")

    def rows(parts: list[float]) -> Rows:
        return {
            look: [Bar(arrival_ms + sum(parts[:at]), parts[at], look, f"{parts[at]:g} ms")]
            for at, look in enumerate(looks)
        }

    return beside(rows(yours), rows(right), "time (ms)", {look: look for look in looks})


def broken_rules(times: list[float]) -> str:
    """A sentence for each rule of waiting_wins that these arrivals break."""
    broken = []
    if not 1 <= len(times) <= 12:
        broken.append(f"You give {len(times)} arrivals, and there must be from 1 to 12.")
    if not all(0 <= time <= 1000 for time in times):
        broken.append("Each time must lie between 0 and 1,000 ms.")
    if any(later - earlier < 1 - 1e-9 for earlier, later in pairwise(times)):
        broken.append("Each arrival must come at least 1 ms after the one before it.")
    return " ".join(broken)


def both_timeouts(times: list[float]) -> tuple[Times, Times]:
    """The schedule that waits 6 ms, and the one that never waits."""
    return schedule(times, 4, 6, TOY), schedule(times, 4, 0, TOY)


def batching_pattern(times: list[float]) -> str:
    """What arrivals must share with a named mistake to count as that mistake."""
    if broken_rules(times):
        return "against the rules"
    patient, eager = both_timeouts(times)
    largest = max(map(patient.count, patient))
    if largest < 4:
        return "alone" if largest == 1 else "never full"
    return f"{len(times)} requests, finished {'sooner' if patient[-1][1] < eager[-1][1] else 'no sooner'}"


def why_it_loses(_: object, times: list[float]) -> str:
    if broken_rules(times):
        return broken_rules(times)
    patient, eager = both_timeouts(times)
    if len(set(patient)) >= len(set(eager)):
        return "Waiting saves no batch on these arrivals."
    if patient[-1][1] >= eager[-1][1]:
        return (
            "Waiting saves a batch, but frees the server no sooner: bring the arrivals closer, so that a batch fills."
        )
    return "Waiting saves a batch, but too few gain from that to repay the wait: it takes more requests close together."


def draw_both_timeouts(times: list[float], _: list[float]) -> Any:
    if broken_rules(times):
        return None
    patient, eager = both_timeouts(times)
    losers = [letter(at) for at in range(len(times)) if patient[at][1] > eager[at][1]]
    titles = ("Waiting 6 ms (✗ finishes later)", "Never waiting")
    return beside(journeys(times, patient), journeys(times, eager), "time (ms)", JOURNEY, titles, losers)
