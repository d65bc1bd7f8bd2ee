"""Finding out why a policy is wrong, from its own decisions on a few arrivals."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .given import Client
from .policies import ROUNDING_MS, Batch, Batches, Verdict, judge, replay

Ask = Callable[[Client], Batches | None]
Probe = Callable[..., Batch]


class NoDecision(Exception):
    """The policy fails on an experiment's arrivals, so the experiment shows nothing."""


def examine(ask: Ask, batches: Batches, client: Client) -> str | None:
    kind, _, batch = judge(batches, client)
    probe = partial(first_batch, ask, client)
    try:
        if kind == "late":
            return (
                wrong_clock(probe)
                or leaves_some(probe, client)
                or too_late(probe, client)
                or late_behind(batches, client)
            )
        if kind == "busy":
            return wrong_clock(probe) or leaves_some(probe, client) or too_soon(probe, client) or hasty(batch)
        return swapped(probe) or wrong_clock(probe) or all_impossible(ask, batches, client)
    except NoDecision:
        return impossible(kind, batch) if batch else None


def all_impossible(ask: Ask, batches: Batches, client: Client) -> str:
    """One impossible decision hides any other fault, so this looks at some bursts as well."""
    bursts = [replace(client, listed_ms=times) for times in ((3,) * 9, (0,) * 8 + (1,) * 8, (5,))]
    faults: dict[str, str | None] = {}
    for schedule, each in [(batches, client), *((ask(burst), burst) for burst in bursts)]:
        kind, _, batch = judge(schedule, each) if schedule else Verdict()
        if batch:
            faults.setdefault("past" if kind == "early" else kind, impossible(kind, batch))
    probe = partial(first_batch, ask, client)
    if "dropped" not in faults and probe(0).size == 1:
        faults["late"] = too_late(probe, client)
    return " ".join(list(filter(None, faults.values()))[:2])


def first_batch(ask: Ask, client: Client, *arrivals_ms: float) -> Batch:
    few = replace(client, band=None, listed_ms=tuple(time / client.slower for time in arrivals_ms))
    batches = ask(few)
    if not batches or not math.isfinite(batches[0][1]):
        raise NoDecision
    return next(replay(batches, few))


def waiting(count: float) -> str:
    return "1 request waiting" if count == 1 else f"{count:g} requests waiting"


def swapped(probe: Probe) -> str | None:
    for count in (1, 3):
        batch = probe(*[1000] * count)
        if batch.left_ms != count or batch.size < 1000:
            return None
    return "Your pair is the wrong way round: the time of the dispatch comes first, and then the size."


def wrong_clock(probe: Probe) -> str | None:
    at_zero, later = probe(0), probe(1000)
    if not at_zero.size or math.isclose(later.left_ms - 1000, at_zero.left_ms, abs_tol=1):
        return None
    return (
        f"A lone request that arrives at 0 is sent at {at_zero.left_ms:g} ms, but one that arrives at 1000 is sent at "
        f"{later.left_ms:g}. A dispatch is a time on the clock, so it should move with the arrival."
    )


def impossible(kind: str, batch: Batch) -> str | None:
    state, count = f"At {batch.decided_ms:g} ms, with {waiting(len(batch.waiting_ms))}", len(batch.waiting_ms)
    if kind == "dropped" and not math.isfinite(batch.left_ms):
        return f"{state}, you plan no time at which they leave. If nobody else comes, they wait for ever."
    if kind == "dropped":
        return f"{state}, you plan a batch of {batch.size:g}. Every decision must send a whole number, and at least 1."
    if kind in ("cap", "early") and batch.size > count:
        return f"{state}, you plan a batch of {batch.size:g}, which counts requests that have not arrived."
    if kind == "cap":
        return f"{state}, you plan a batch of {batch.size:g}. The size must stop at max_batch, however many wait."
    if kind in ("early", "past"):
        return f"{state}, you plan a dispatch at {batch.left_ms:g} ms. It can never be before now_ms."
    if kind == "overlap":
        return (
            f"{state}, you plan a dispatch at {batch.left_ms:g} ms, but the server is busy until {batch.free_ms:g}. "
            "No batch can leave before free_ms."
        )
    return None


def leaves_some(probe: Probe, client: Client) -> str | None:
    for count in range(2, client.max_batch + 1):
        if (size := probe(*[0] * count).size) < count:
            return f"With {waiting(count)} and room for all, you send only {size:g}, so the rest need another batch."
    return None


def too_late(probe: Probe, client: Client) -> str | None:
    due_ms = client.target_ms + ROUNDING_MS
    alone = probe(0)
    if alone.done_ms > due_ms:
        return (
            f"You hold a lone request for {alone.left_ms:g} ms, and its batch then takes {client.cost(1):g}, so it "
            f"misses the target of {client.target_ms:g} ms with nobody else there."
        )
    halfway_ms = alone.left_ms / 2
    joined = probe(0, halfway_ms)
    if joined.left_ms > alone.left_ms + ROUNDING_MS and joined.done_ms > due_ms:
        return (
            f"Your deadline moves later when another request joins. Alone, one that arrives at 0 leaves at "
            f"{alone.left_ms:g} ms. With a second at {halfway_ms:g} it leaves at {joined.left_ms:g}, and is late. "
            "The oldest one's arrival decides how long a batch can wait."
        )
    for count in range(2, client.max_batch + 1):
        if (batch := probe(*[0] * count)).done_ms > due_ms:
            return (
                f"You hold {count} requests for {batch.left_ms:g} ms, which leaves too little time for a batch of that "
                f"size: it takes {client.cost(count):g} ms, and the target is {client.target_ms:g}."
            )
    for count in range(1, client.max_batch):
        last_ms = max(probe(*[0] * count).left_ms - 0.25, 0)
        if (batch := probe(*[0] * count, last_ms)).done_ms > due_ms:
            return (
                f"Your wait leaves no room for one more to join. With {waiting(count)} since 0 and another at "
                f"{last_ms:g} ms, the batch completes at {batch.done_ms:g}, and the target is {client.target_ms:g}."
            )
    return None


def late_behind(batches: Batches, client: Client) -> str | None:
    """Lateness that shows only after an earlier batch."""
    late = (each for each in replay(batches, client) if each.first and each.longest_ms > client.target_ms + ROUNDING_MS)
    batch = next((each for each in late if each.left_ms > max(each.free_ms, each.decided_ms)), None)
    if batch is None:
        return None
    return (
        f"You are on time with a first batch, but not after one. With free_ms at {batch.free_ms:.1f}, you hold a "
        f"request from {batch.waiting_ms[0]:.1f} until {batch.left_ms:.1f} ms, too long for a target of {client.target_ms:g}."
    )


def too_soon(probe: Probe, client: Client) -> str | None:
    for count in range(1, client.max_batch):
        left_ms = probe(*[0] * count).left_ms
        spare_ms = client.target_ms - left_ms - client.cost(count + 1)
        if spare_ms > 0.05 * client.target_ms:
            return (
                f"With {waiting(count)} since 0, you dispatch at {left_ms:g} ms. Even if one more joined, that would "
                f"leave {spare_ms:g} ms of the target unused, in which the batch could have grown."
            )
    return None


def hasty(batch: Batch | None) -> str | None:
    if batch is None:
        return None
    return (
        f"With {waiting(len(batch.waiting_ms))} since {batch.waiting_ms[0]:.1f} ms and free_ms at {batch.free_ms:.1f}, you "
        f"dispatch at {batch.left_ms:.1f}, when there was time to wait for the next request and still meet the target."
    )
