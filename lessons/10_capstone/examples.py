"""Chapter 10's worked examples and pictures."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from batchlib import Timeline
from workbook.check import Step

from ..pictures import JOURNEY, MOST_ROWS, Bar, Rows, beside, letter
from . import policies, settings
from .given import Client

Times = list[float]

SINCE_FIRST = "time since the first arrival (ms)"


def _inside(now_ms: float, starts: Times, ends: Times) -> list[int]:
    return [at for at in range(len(starts)) if starts[at] <= now_ms < ends[at]]


def _names(requests: Sequence[int], one: str, many: str) -> str:
    *others, last = map(letter, requests)
    return f"{', '.join(others)} and {last} {many}" if others else f"{last} {one}"


def walk_ongoing(_: int, starts: Times, ends: Times) -> Iterator[Step]:
    most = 0
    for now_ms in sorted(set(starts)):
        inside = _inside(now_ms, starts, ends)
        come = [at for at in range(len(starts)) if starts[at] <= now_ms]
        words = f"At {now_ms:g} ms, {_names(inside, 'is', 'are')} inside"
        if leaving := [at for at in come if ends[at] == now_ms]:
            words += f" and {_names(leaving, 'has', 'have')} just left"
        elif gone := [at for at in come if ends[at] < now_ms]:
            words += f" and {_names(gone, 'has', 'have')} left"
        most = max(most, len(inside))
        so_far = [starts[at] for at in come], [ends[at] for at in come]
        yield Step(f"{words}, so the most together so far is {most}.", "the peak", on=so_far)


def draw_ongoing(yours: float, right: int, starts: Times, ends: Times) -> Any:
    """The requests in as many places as each answer allows."""
    if not (0 <= yours <= MOST_ROWS and yours % 1 == 0):
        return None
    mine, theirs = (_places(int(limit), starts, ends) for limit in (yours, right))
    marked = [name for name, row in mine.items() if not row or not name.startswith("place")]
    titles = (
        f"Your limit of {yours:g} " + ("keeps some out" if yours < right else "is never reached"),
        f"{right} is enough",
    )
    return beside(mine, theirs, "time (ms)", {"service": "inside", "capacity wait": "no room"}, titles, marked)


def _places(limit: int, starts: Times, ends: Times) -> Rows:
    rows: dict[str, list[Bar]] = {f"place {at + 1}": [] for at in range(limit)}
    free_ms = dict.fromkeys(rows, -math.inf)
    for at in sorted(range(len(starts)), key=starts.__getitem__):
        stay = Bar(starts[at], ends[at] - starts[at], text=letter(at))
        if place := next((name for name in free_ms if free_ms[name] <= starts[at]), None):
            rows[place].append(stay)
            free_ms[place] = ends[at]
        else:
            rows[f"{letter(at)} kept out"] = [stay._replace(look="capacity wait")]
    return rows


def _journey(arrival_ms: float, left_ms: float, done_ms: float) -> list[Bar]:
    return [
        Bar(arrival_ms, 0, "dot"),
        Bar(arrival_ms, left_ms - arrival_ms, "wait"),
        Bar(left_ms, done_ms - left_ms),
    ]


def draw_setting(yours: settings.Setting | None, _: Any, client: Client) -> Any:
    """One clump under this setting, and under the least good of those that pass, which goes unnamed."""
    passing = [each for each in settings.SETTINGS if not settings.judge(each, client)[0]]
    if not passing or settings.judge(yours, client)[0] == "invalid":
        return None
    better = settings.run(client, max(passing, key=lambda each: settings.fresh_p95(client, *each)))
    if yours is None:
        right = _clump_rows(better, _clump_of(int(better.latency_ms.argmax()), client))
        unserved = {name: bars[:1] for name, bars in right.items()}
        return beside(unserved, right, SINCE_FIRST, JOURNEY, ("You return None", "A setting that meets the target"))
    mine = settings.run(client, yours)
    lost_ms = mine.latency_ms - better.latency_ms
    clump = _clump_of(int(lost_ms.argmax()), client)
    marked = [letter(row) for row, at in enumerate(clump) if lost_ms[at] > 0]
    titles = (f"Your cap of {yours[0]:g} and timeout of {yours[1]:g} ms", "A better setting")
    return beside(_clump_rows(mine, clump), _clump_rows(better, clump), SINCE_FIRST, JOURNEY, titles, marked)


def _clump_of(request: int, client: Client) -> list[int]:
    arrivals_ms = client.arrivals("fresh")
    return [at for at, time in enumerate(arrivals_ms) if abs(time - arrivals_ms[request]) <= 4 * client.slower]


def _clump_rows(run: Timeline, clump: list[int]) -> Rows:
    start_ms = run.arrival_ms[clump[0]]
    times = (run.arrival_ms - start_ms, run.dispatch_ms - start_ms, run.completion_ms - start_ms)
    return {letter(row): _journey(*(float(each[at]) for each in times)) for row, at in enumerate(clump)}


def draw_policy(yours: policies.Batches, right: policies.Batches, client: Client) -> Any:
    """The few requests around the batch that shows the fault."""
    kind, _, fault = policies.judge(yours, client)
    if fault is None:
        return None
    arrivals_ms = client.arrivals("fresh")
    first = max(fault.first - 2, 0) if kind == "overlap" else fault.first
    shown = range(first, min(fault.first + len(fault.waiting_ms) + 2, first + MOST_ROWS, len(arrivals_ms)))

    def rows(batches: policies.Batches) -> Rows:
        drawn = {letter(at - first): [Bar(arrivals_ms[at], 0, "dot")] for at in shown}
        for batch in policies.replay(batches, client):
            for at in shown:
                if batch.first <= at < batch.first + batch.size:
                    drawn[letter(at - first)] = _journey(arrivals_ms[at], batch.left_ms, batch.done_ms)
        return drawn

    members = [at for at in shown if fault.first <= at < fault.first + max(fault.size, 1)]
    if kind == "late":
        members = [at for at in members if fault.done_ms - arrivals_ms[at] > client.target_ms]
    marked = [letter(at - first) for at in members]
    return beside(rows(yours), rows(right), "time (ms)", JOURNEY, ("Yours", "One that passes"), marked)
