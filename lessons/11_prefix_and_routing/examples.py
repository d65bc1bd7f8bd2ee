"""Worked examples and pictures for chapter 11's first three exercises."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from batchlib.numeric import several
from workbook.check import Step

from ..pictures import Bar, Rows, beside
from .pool import Entry, history
from .pool import Events as Events

Requests = list[tuple[float, float]]

# ---- tokens_hit


def walk_hits(hit: int, prompt: str, earlier: list[str], block_size: int) -> Iterator[Step]:
    for end in range(block_size, hit + 1, block_size):
        source = next(other for other in earlier if other.startswith(prompt[:end]))
        block = prompt[end - block_size : end]
        yield Step(f"The block {block!r} hits, since the earlier prompt {source!r} starts with {prompt[:end]!r}.")
    end = hit + block_size
    if end >= len(prompt):
        why = f"{prompt[hit:]!r} holds the last token, so it is computed"
    else:
        why = f"No earlier prompt starts with {prompt[:end]!r}, so the rest is computed"
    yield Step(f"{why}, and the hits come to {several(hit, 'token')}.", "the tokens that hit", lambda answer: answer)


def draw_hits(yours: int, right: int, prompt: str, _: list[str], block_size: int) -> Any:
    def rows(hit: int) -> Rows:
        blocks = [(at, prompt[at : at + block_size]) for at in range(0, len(prompt), block_size)]
        return {
            "its blocks": [Bar(at, len(text), "padding", text) for at, text in blocks],
            "the prompt": [Bar(0, hit, "service"), Bar(hit, max(len(prompt) - hit, 0), "prefill")],
        }

    return beside(rows(yours), rows(right), "tokens", {"service": "hit", "prefill": "computed"})


# ---- evictions


def walk_pool(_: object, events: Events, total_blocks: int) -> Iterator[Step]:
    for at, entry in enumerate(history(events, total_blocks)):
        words = _started(entry, total_blocks) if entry.blocks else _finished(entry)
        yield Step(f"{words}.", f"event {at + 1}, {events[at]}", (at,))
    yield Step(f"The list has one entry for each event, which makes {len(events)}.", "the list's length", len)


def _started(entry: Entry, total_blocks: int) -> str:
    request, blocks, in_use, was_free, *_ = entry
    if entry.evicted is None:
        needed = len(in_use | set(blocks))
        return f"{request} would bring the blocks in use to {needed}, with room for {total_blocks}, so it gets None"
    hits = "".join(block for block in blocks if block in in_use or block in was_free)
    if hits == blocks:
        return f"{request} shares {hits!r} and adds nothing, so it evicts ''"
    added = "".join(block for block in blocks if block not in hits)
    does = f"{request} shares {hits!r} and adds {added!r}" if hits else f"{request} adds {blocks!r}"
    if not entry.evicted:
        return f"{does}, for which there is room, so it evicts ''"
    queue = entry.evicted + entry.free
    return f"{does}; the free blocks are then {queue!r}, oldest first, so it evicts {entry.evicted!r}"


def _finished(entry: Entry) -> str:
    if not entry.leaving:
        return f"{entry.request} was refused, so it frees nothing, which gives ''"
    freed = entry.free[len(entry.was_free) :]
    kept = "".join(block for block in entry.leaving if block not in freed)
    frees = f"frees {'only ' if kept else ''}{freed!r}" if freed else "frees nothing"
    still = f", since {kept!r} is still in use" if kept else ""
    return f"{entry.request} finishes and {frees}{still}; nothing is evicted, which gives ''"


def draw_pool(yours: list[str | None], right: list[str | None], events: Events, _: int) -> Any:
    def bars(evicted: str | None) -> list[Bar]:
        if evicted is None:
            return [Bar(0, 1, "capacity wait", "refused")]
        return [Bar(at, 1, "recompute", block) for at, block in enumerate(evicted)] or [Bar(0, 0, "dot")]

    def rows(results: list[str | None]) -> Rows:
        names = [f"{request} uses {blocks}" if blocks else f"{request} finishes" for request, blocks in events]
        names += ["no such event"] * (len(results) - len(events))
        return {f"{at + 1}. {names[at]}": bars(evicted) for at, evicted in enumerate(results)}

    key = {"recompute": "evicted", "dot": "nothing evicted", "capacity wait": "None"}
    return beside(rows(yours), rows(right), "blocks evicted, in order", key)


# ---- admission_order


class Choice(NamedTuple):
    now_ms: float
    was_idle: bool
    waiting: list[int]
    oldest_wait_ms: float
    chosen: int


def choices(order: list[int], requests: Requests) -> Iterator[Choice]:
    free_ms = 0.0
    for at, chosen in enumerate(order):
        left = sorted(order[at:])
        oldest_ms = requests[left[0]][0]
        now_ms = max(free_ms, oldest_ms)
        waiting = [each for each in left if requests[each][0] <= now_ms]
        yield Choice(now_ms, now_ms > free_ms, waiting, now_ms - oldest_ms, chosen)
        free_ms = now_ms + requests[chosen][1]


def _ties(choice: Choice, requests: Requests) -> bool:
    return [requests[each][1] for each in choice.waiting].count(requests[choice.chosen][1]) > 1


def walk_order(order: list[int], requests: Requests, patience_ms: float) -> Iterator[Step]:
    for at, choice in enumerate(choices(order, requests)):
        now_ms, was_idle, waiting, wait_ms, chosen = choice
        when = f"The slot is idle until {now_ms:g} ms, when" if was_idle else f"At {now_ms:g} ms,"
        if len(waiting) == 1:
            why = f"only request {chosen} is there, so it goes"
        elif wait_ms >= patience_ms:
            why = f"the oldest has waited {wait_ms:g} ms and the patience is {patience_ms:g}, so request {chosen} goes"
        else:
            shortest = "the first of the shortest" if _ties(choice, requests) else "the shortest"
            why = f"{waiting} are there and the oldest has waited only {wait_ms:g} ms, so {shortest}, {chosen}, goes"
        yield Step(f"{when} {why}.", f"choice number {at + 1}", (at,))
    yield Step(f"Each request is served once, which makes {len(order)}.", "the list's length", len)


def draw_order(yours: list[int], right: list[int], requests: Requests, _: float) -> Any:
    def rows(order: list[int]) -> Rows:
        bars, free_ms = {}, 0.0
        for chosen in order:
            arrival_ms, service_ms = requests[chosen]
            start_ms = max(free_ms, arrival_ms)
            served = Bar(start_ms, service_ms, text=f"{start_ms:g}")
            bars[chosen] = [Bar(arrival_ms, 0, "dot"), Bar(arrival_ms, start_ms - arrival_ms, "wait"), served]
            free_ms = start_ms + service_ms
        return {f"request {request}": bars[request] for request in sorted(bars)}

    if sorted(yours) != sorted(right):
        return None
    key = {"dot": "arrival", "wait": "waiting", "service": "served, from this time"}
    return beside(rows([int(each) for each in yours]), rows(right), "time (ms)", key)
