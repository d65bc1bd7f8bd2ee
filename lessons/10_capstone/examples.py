"""Chapter 10's worked examples, and the ways to measure and question a tuner or a policy."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from batchlib import SizeOrTimeout, Timeline, Workload, simulate
from batchlib.helpers.numeric import several, tie_ms
from workbook.check import Step
from workbook.check.words import show

from ..pictures import JOURNEY, MOST_ROWS, Bar, Rows, beside, journeys, letter
from .given import Batch, Client, Setting

# ---- ongoing_needed


def walk_ongoing(_: int, starts: list[float], ends: list[float]) -> Iterator[Step]:
    most = 0
    for now_ms in sorted(set(starts)):
        arrived = [at for at, start in enumerate(starts) if start <= now_ms]
        inside = [letter(at) for at in arrived if now_ms < ends[at]]
        most = max(most, len(inside))
        words = f"At {now_ms:g} ms, the server holds {', '.join(inside)}, so the most together so far is {most}."
        yield Step(words, "the peak", on=([starts[at] for at in arrived], [ends[at] for at in arrived]))


def draw_ongoing(yours: float, right: int, starts: list[float], ends: list[float]) -> Any:
    """The requests, in as many places as each answer allows."""

    def rows(limit: int) -> Rows:
        free_ms = {f"place {at + 1}": 0.0 for at in range(limit)}
        drawn: dict[str, list[Bar]] = {place: [] for place in free_ms}
        for at in sorted(range(len(starts)), key=lambda at: starts[at]):
            stay = Bar(starts[at], ends[at] - starts[at], text=letter(at))
            free = [place for place in free_ms if free_ms[place] <= starts[at]]
            if free:
                drawn[free[0]].append(stay)
                free_ms[free[0]] = ends[at]
            else:
                drawn[f"{letter(at)} kept out"] = [stay._replace(look="capacity wait")]
        return drawn

    if yours not in range(MOST_ROWS + 1):
        return None
    mine = rows(int(yours))
    marked = [name for name, row in mine.items() if not row or name.endswith("kept out")]
    fault = "keeps some out" if yours < right else "is never reached"
    titles = (f"Your limit of {yours:g} {fault}", f"{right} is enough")
    return beside(mine, rows(right), "time (ms)", {"service": "inside", "capacity wait": "no room"}, titles, marked)


# ---- tune

Tuner = Callable[[Client], Setting | None]

CAPS, WAITS_MS = (16, 8, 4, 1), (0, 1, 2, 4, 6, 10, 16, 24)
NEAR = 1.05  # A p95 within this factor of the best passes every check.
LOOSE_MS = 100_000  # A target that every setting meets.
CLUMP_MS = 4  # No clump in a log lasts longer, before it is slowed.
INVALID = "Your cap must be a whole number from 1 to 16, and your timeout finite and not negative."


def is_valid(cap: float, wait_ms: float) -> bool:
    return 1 <= cap <= 16 and cap % 1 == 0 and 0 <= wait_ms <= 1e6


def run(client: Client, setting: Setting, day: str) -> Timeline:
    return simulate(Workload(client.arrivals(day)), SizeOrTimeout(*setting), client.cost)


@lru_cache(4096)
def fresh_p95(client: Client, cap: int, wait_ms: float) -> float:
    return run(client, (cap, wait_ms), "fresh").summary().p95_ms


def best_p95(client: Client) -> float:
    return min(fresh_p95(client, cap, wait_ms) for cap, wait_ms in product(CAPS, WAITS_MS))


def examine_tuner(ask: Tuner, setting: Setting | None, client: Client) -> str | None:
    # Single requests are best served with no wait, so there the 0 shows which value is the timeout.
    pair = ask(Client("search", seed=0, slower=1, target_ms=LOOSE_MS))
    if pair and pair[0] == 0 and is_valid(pair[1], 0):
        return "Your pair is the wrong way round: the cap comes first, and then the timeout."
    favourite = setting or ask(replace(client, target_ms=LOOSE_MS))
    if favourite is None:
        return f"You return None for this log even with a target of {LOOSE_MS:,} ms, which every setting meets."
    if not is_valid(*favourite):
        return INVALID
    if ask(replace(client, target_ms=-1)):
        cause = "You return a setting even for a negative target, so the target never rules one out."
        return f"{cause} {_poor_choice(favourite, client)}".strip()
    p95_ms = run(client, favourite, "log").summary().p95_ms
    if setting and p95_ms <= client.target_ms:
        return _settles(ask, setting, client) or _poor_choice(setting, client)
    measure = _measure_compared(ask)
    if measure:
        return f"You compare the {measure} latency with the target, and the target is for the p95."
    if setting:
        return (
            f"You accept {show(setting)}, whose p95 on the log itself is {p95_ms:.1f} ms. So what you compare with "
            "the target is not the p95 latency of the setting that you return."
        )
    found = f"With a looser target you return {show(favourite)}"
    if p95_ms == client.target_ms:
        return f"{found}, but here you refuse it. Its p95 equals the target, which is enough."
    if p95_ms < client.target_ms:
        return (
            f"{found}, whose p95 of {p95_ms:.1f} ms meets this target too. So your test for None does not compare "
            "that setting's p95 with the target itself, with no margin."
        )
    return f"{found}. {_poor_choice(favourite, client)}"


def _measure_compared(ask: Tuner) -> str | None:
    """The measure, other than the p95, at which the answer changes from None to a setting."""
    flood = Client("flood", seed=0, slower=1, target_ms=LOOSE_MS)  # Its latencies all differ, so none fits by chance.
    setting = ask(flood)
    if setting is None or not is_valid(*setting):
        return None
    latencies_ms = run(flood, setting, "log").latency_ms
    for name, value_ms in [
        ("mean", latencies_ms.mean()),
        ("median", np.median(latencies_ms)),
        ("p99", np.percentile(latencies_ms, 99)),
        ("p99 or worst", latencies_ms.max()),
    ]:
        if ask(replace(flood, target_ms=value_ms + 0.01)) and not ask(replace(flood, target_ms=value_ms - 0.01)):
            return name
    return None


def _settles(ask: Tuner, setting: Setting, client: Client) -> str | None:
    other = ask(replace(client, target_ms=NEAR * best_p95(client)))
    if other is None or not is_valid(*other) or fresh_p95(client, *other) >= fresh_p95(client, *setting):
        return None
    return (
        f"You settle for {show(setting)}, which only meets the target. With a tighter target your search finds a lower "
        "p95, and the lowest is wanted whatever the target."
    )


def _poor_choice(setting: Setting, client: Client) -> str:
    """Which of the two numbers holds the setting back, or "" if neither does."""
    cap, wait_ms = setting
    enough_ms = min(NEAR * best_p95(client), client.target_ms)
    good_waits_ms = [wait for wait in WAITS_MS if fresh_p95(client, cap, wait) <= enough_ms]
    good_caps = [other for other, wait in product(CAPS, WAITS_MS) if fresh_p95(client, other, wait) <= enough_ms]
    if not good_caps or fresh_p95(client, *setting) <= enough_ms:
        return ""
    if not good_waits_ms and cap < min(good_caps):
        return f"Your cap of {cap:g} is too small here: it splits the clumps. Try larger ones, each with many timeouts."
    if not good_waits_ms:
        return f"Your cap of {cap:g} is too large here: on this model, one large batch is slower than several small."
    if wait_ms < min(good_waits_ms):
        return f"Your timeout of {wait_ms:g} ms ends before a clump has all arrived, so the rest wait behind its first batch."
    if good_waits_ms == [0]:
        return f"You wait {wait_ms:g} ms where nobody more will come in time. Only a timeout of 0 is good enough here."
    return f"Your timeout of {wait_ms:g} ms holds requests after everyone who will join them has come."


def draw_setting(yours: Setting | None, right: Setting | None, client: Client) -> Any:
    """The clump in which the answer loses most, beside the same clump under a better setting that goes unnamed."""
    if right is None or (yours and not is_valid(*yours)):
        return None
    better = run(client, right, "fresh")
    mine = run(client, yours, "fresh") if yours else None
    lost_ms = better.latency_ms if mine is None else mine.latency_ms - better.latency_ms
    clump = np.flatnonzero(abs(better.arrival_ms - better.arrival_ms[lost_ms.argmax()]) <= CLUMP_MS * client.slower)

    def rows(timeline: Timeline) -> Rows:
        times = np.column_stack([timeline.arrival_ms, timeline.dispatch_ms, timeline.completion_ms])[clump]
        times = (times - times[0, 0]).round(1)
        return journeys(times[:, 0].tolist(), times[:, 1:].tolist())

    drawn = {name: bars[:1] for name, bars in rows(better).items()} if mine is None else rows(mine)
    marked = [letter(row) for row, at in enumerate(clump) if lost_ms[at] > 0]
    titles = (f"Yours: {show(yours)}", "A better setting")
    return beside(drawn, rows(better), "time since the clump began (ms)", JOURNEY, titles, marked)


# ---- next_batch

Probe = Callable[..., Batch]  # The policy's first batch, when requests arrive at these times.

ON_TIME = 0.99


class NoDecision(Exception):
    """The policy fails on a probe's arrivals, so the probe shows nothing."""


def why_impossible(batches: list[Batch], client: Client) -> str | None:
    """The first decision that no server could carry out."""
    for batch in batches:
        count = len(batch.waiting_ms)
        plan = f"At {batch.decided_ms:g} ms, with {several(count, 'request')} waiting, you plan"
        if not math.isfinite(batch.left_ms):
            return f"{plan} no time at which they leave. If nobody else comes, they wait for ever."
        if not (batch.size >= 1 and batch.size % 1 == 0):
            return f"{plan} a batch of {batch.size:g}. Every decision must send a whole number, and at least 1."
        if batch.size > count:
            return f"{plan} a batch of {batch.size:g}, which counts requests that have not arrived."
        if batch.size > client.max_batch:
            return f"{plan} a batch of {batch.size:g}. The size must stop at max_batch, however many wait."
        if batch.left_ms < batch.decided_ms:
            return f"{plan} a dispatch at {batch.left_ms:g} ms. It can never be before now_ms."
        if batch.left_ms < batch.free_ms - tie_ms(batch.free_ms):
            busy = f"the server is busy until {batch.free_ms:g}"
            return f"{plan} a dispatch at {batch.left_ms:g} ms, but {busy}. No batch can leave before free_ms."
    return None


def late_in(batch: Batch, client: Client) -> int:
    """How many of the batch's requests miss the target."""
    limit_ms = client.target_ms + tie_ms(batch.done_ms)
    return sum(batch.done_ms - arrival_ms > limit_ms for arrival_ms in batch.waiting_ms[: int(batch.size)])


def share_on_time(batches: list[Batch], client: Client) -> float:
    served = sum(batch.size for batch in batches)
    return (served - sum(late_in(batch, client) for batch in batches)) / served


def retell_plans(batches: list[Batch]) -> str:
    plans = ", ".join(f"({batch.left_ms:g}, {batch.size:g})" for batch in batches[:4])
    return f"planned {plans}" + (", ..." if len(batches) > 4 else "")


def examine_policy(ask: Callable[[Client], list[Batch] | None], batches: list[Batch], client: Client) -> str | None:
    """Looks for the cause in the policy's decisions on a few arrivals."""

    def probe(*arrivals_ms: float) -> Batch:
        few = replace(client, listed_ms=tuple(time / client.slower for time in arrivals_ms))
        answer = ask(few)
        if not answer or why_impossible(answer[:1], few):
            raise NoDecision
        return answer[0]

    lone = ask(replace(client, listed_ms=(1000,)))
    if lone and lone[0].left_ms == 1 and lone[0].size >= 1000:
        return "Your pair is the wrong way round: the time of the dispatch comes first, and then the size."
    impossible = why_impossible(batches, client)
    with suppress(NoDecision):
        if impossible:
            return f"{impossible} {_too_late(probe, client) or ''}".strip()
        is_late = share_on_time(batches, client) < ON_TIME
        return _leaves_some(probe, client) or (_too_late if is_late else _too_soon)(probe, client)
    return impossible


def _leaves_some(probe: Probe, client: Client) -> str | None:
    for count in range(2, client.max_batch + 1):
        size = probe(*[0] * count).size
        if size < count:
            return f"With {count} waiting and room for all, you send only {size:g}, so the rest need another batch."
    return None


def _too_late(probe: Probe, client: Client) -> str | None:
    target = f"the target is {client.target_ms:g}"
    for count in range(1, client.max_batch + 1):
        batch = probe(*[0] * count)
        if late_in(batch, client):
            return (
                f"You hold {several(int(batch.size), 'request')} for {batch.left_ms:g} ms, which leaves too little time for a "
                f"batch of that size: it takes {batch.done_ms - batch.left_ms:g} ms, and {target}."
            )
    alone_ms = probe(0).left_ms
    joined = probe(0, alone_ms / 2)
    if joined.left_ms > alone_ms and late_in(joined, client):
        return (
            f"Your deadline moves later when another request joins. Alone, one that arrives at 0 leaves at "
            f"{alone_ms:g} ms. With a second at {alone_ms / 2:g} it leaves at {joined.left_ms:g}, and is late. "
            "The oldest one's arrival decides how long a batch can wait."
        )
    for count in range(1, client.max_batch):
        last_ms = max(probe(*[0] * count).left_ms - 0.25, 0)  # Just before the batch would leave.
        batch = probe(*[0] * count, last_ms)
        if late_in(batch, client):
            return (
                f"Your wait leaves no room for one more to join. With {count} waiting since 0 and another at "
                f"{last_ms:g} ms, the batch completes at {batch.done_ms:g}, and {target}."
            )
    return None


def _too_soon(probe: Probe, client: Client) -> str | None:
    at_zero_ms, later_ms = probe(0).left_ms, probe(1000).left_ms
    if not math.isclose(later_ms - 1000, at_zero_ms, abs_tol=1):
        return (
            f"A lone request that arrives at 0 is sent at {at_zero_ms:g} ms, but one that arrives at 1000 is sent at "
            f"{later_ms:g}. A dispatch is a time on the clock, so it should move with the arrival."
        )
    for count in range(1, client.max_batch):
        left_ms = probe(*[0] * count).left_ms
        spare_ms = client.target_ms - left_ms - client.cost(count + 1)
        if spare_ms > (NEAR - 1) * client.target_ms:
            return (
                f"With {several(count, 'request')} waiting since 0, you dispatch at {left_ms:g} ms. Even if one more "
                f"joined, that would leave {spare_ms:g} ms of the target unused, in which the batch could have grown."
            )
    return None


def draw_policy(yours: list[Batch], right: list[Batch], client: Client) -> Any:
    """Eight requests, from the first late batch if there is one."""
    if why_impossible(yours, client):
        return None
    arrivals_ms = client.arrivals("fresh")
    late = next((batch for batch in yours if late_in(batch, client)), yours[0])
    first = arrivals_ms.index(late.waiting_ms[0])

    def rows(batches: list[Batch]) -> Rows:
        times = [
            (round(batch.left_ms, 1), round(batch.done_ms, 1)) for batch in batches for _ in range(int(batch.size))
        ]
        return journeys([round(time, 1) for time in arrivals_ms[first : first + 8]], times[first:])

    return beside(rows(yours), rows(right), "time (ms)", JOURNEY, ("Yours", "One that passes"))
