"""Chapter 8's worked examples and pictures, apart from the engine's."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from batchlib.numeric import several
from batchlib.table import in_full
from workbook.check import Step

from ..pictures import Bar, Rows, beside, letter

Events = list[tuple[str, int]]
Ask = Callable[..., Any]


# ---- kv_capacity


def walk_capacity(
    tokens: int, free_bytes: int, layers: int, _: int, kv_heads: int, head_dim: int, value_bytes: int
) -> Iterator[Step]:
    pair = 2 * head_dim * value_bytes
    per_token = pair * kv_heads * layers
    yield Step(f"A key and a value of {several(head_dim, 'number')} each take {pair:,} bytes together.")
    yield Step(f"With {several(kv_heads, 'KV head')} in {several(layers, 'layer')}, a token takes {per_token:,} bytes.")
    fit = f"{free_bytes:,} bytes hold {several(tokens, 'whole token')}"
    yield Step(f"{fit}, with {free_bytes % per_token:,} bytes to spare.", "the whole tokens", lambda answer: answer)


def examine_capacity(ask: Ask, *_: Any) -> str | None:
    """Triples one figure at a time, with so much memory that rounding hardly shows."""
    model = {"layers": 3, "attention_heads": 20, "kv_heads": 5, "head_dim": 7, "value_bytes": 4}
    free_bytes, right = 8_400_000, 10_000
    base = ask(free_bytes, *model.values())
    if not base or base < 100:
        return None
    for name, value in model.items():
        tripled = ask(free_bytes, *(model | {name: 3 * value}).values())
        if not tripled:
            return None
        factor, should = (1, "leave it alone") if name == "attention_heads" else (1 / 3, "cut it to a third")
        if tripled == base and factor != 1:
            return f"`{name}` plays no part in your capacity, but a token's bytes are in proportion to it."
        if abs(tripled / base - factor) > 0.02:
            return f"Tripling `{name}` multiplies your capacity by {in_full(tripled / base, 2)}, but should {should}."
    if abs(base / right - 1) > 0.02:
        rule = "a token stores two vectors for each KV head, and every size is already in bytes"
        return f"A constant is wrong, since your capacity is {in_full(base / right, 3)} times the right one: {rule}."
    return None


# ---- free_blocks_after


class Entry(NamedTuple):
    """An event, with what its request had before it. `earlier` has that request's earlier entries."""

    name: str
    tokens: int
    had: int
    was_free: int
    free: int | None
    earlier: list["Entry"]

    @property
    def taken(self) -> int:
        return 0 if self.free is None else self.was_free - self.free


def ledger(results: list[int | None], events: Events, total_blocks: int) -> list[Entry]:
    entries: list[Entry] = []
    cached: dict[str, int] = {}
    was_free = total_blocks
    for (name, tokens), free in zip(events, results, strict=True):
        had = cached.get(name, 0)
        entries.append(Entry(name, tokens, had, was_free, free, [each for each in entries if each.name == name]))
        if free is not None:
            cached[name], was_free = had + tokens if tokens else 0, free
    return entries


def walk_blocks(results: list[int | None], events: Events, total_blocks: int, block_size: int) -> Iterator[Step]:
    before = None
    for at, entry in enumerate(ledger(results, events, total_blocks)):
        words = _booked(entry, block_size)
        if before and before.free is None:
            words = f"The refusal changed nothing, so {words}"
        elif entry.earlier and entry.earlier[-1].had and not entry.earlier[-1].tokens:
            words = f"Starting again from nothing, {words}"
        yield Step(f"{words}.", f"event {at + 1}, {events[at]}", (at,))
        before = entry
    yield Step(f"The list has one entry for each event, which makes {len(events)}.", "the list's length", len)


def _booked(entry: Entry, block_size: int) -> str:
    name, tokens, had, was_free, free, _ = entry
    if not tokens and not had:
        return f"{name} has nothing to give back, which leaves {free} free"
    if not tokens:
        return f"{name} gives back the {several(-entry.taken, 'block')} of its {several(had, 'token')}, leaving {free} free"
    grows = f"{name}'s growth from {had} to {several(had + tokens, 'token')}"
    if free is None:
        more = math.ceil((had + tokens) / block_size) - math.ceil(had / block_size)
        return f"{grows} needs {several(more, 'new block')} with {was_free} free, which gives None"
    if not entry.taken:
        return f"{grows} stays within its last block, leaving {free} free"
    if not free:
        return f"{grows} takes the last {several(entry.taken, 'block')}, leaving 0 free"
    return f"{grows} takes {several(entry.taken, 'new block')}, leaving {free} free"


def draw_blocks(yours: list[int | None], right: list[int | None], events: Events, total_blocks: int, _: int) -> Any:
    def cache(free: int | None) -> list[Bar]:
        if free is None:
            return [Bar(0, total_blocks, "capacity wait", "refused")]
        return [Bar(0, total_blocks - free), Bar(total_blocks - free, free, "padding", f"{free} free")]

    def rows(results: list[int | None]) -> Rows:
        names = [f"{name} adds {tokens}" if tokens else f"{name} gives back" for name, tokens in events]
        names += ["no such event"] * (len(results) - len(events))
        return {f"{at + 1}. {names[at]}": cache(free) for at, free in enumerate(results)}

    return beside(rows(yours), rows(right), "blocks", {"service": "taken", "padding": "free", "capacity wait": "None"})


# ---- plan_step


def _places(running: list[int], waiting: list[int]) -> list[str]:
    return [f"{letter(at)} ({'running' if at < len(running) else 'waiting'})" for at in range(len(running + waiting))]


def walk_plan(given: list[int], running: list[int], waiting: list[int], budget: int, max_seqs: int) -> Iterator[Step]:
    for at, (name, lacking) in enumerate(zip(_places(running, waiting), running + waiting, strict=True)):
        left = budget - sum(given[:at])
        if at >= max_seqs:
            why = f"would be request number {at + 1}, with max_seqs at {max_seqs}, so it gets 0"
        elif not left:
            why = "finds the budget spent, so it gets 0"
        elif lacking > left:
            why = f"lacks {lacking} with only {left} of the budget left, so it gets just {left}"
        elif at + 1 == max_seqs:
            why = f"has the last slot, and lacks {lacking} with {left} of the budget left, so it gets {lacking}"
        else:
            why = f"lacks {lacking} with {left} of the budget left, so it gets {lacking}"
        yield Step(f"Request {name} {why}.", f"{letter(at)}'s tokens", (at,))
    yield Step(f"The list has one entry for each request, which makes {len(given)}.", "the list's length", len)


def draw_plan(yours: list[int], right: list[int], running: list[int], waiting: list[int], budget: int, _: int) -> Any:
    def rows(given: list[int]) -> Rows:
        bars = {"budget": [Bar(0, budget, "padding", str(budget))]}
        names = _places(running, waiting) + [f"extra entry {at + 1}" for at in range(len(right), len(given))]
        for at, tokens in enumerate(given):
            look = "service" if at < len(running) and running[at] == 1 else "prefill"
            bars[names[at]] = [Bar(sum(given[:at]), tokens, look if tokens else "dot", str(tokens))]
        return bars

    key = {"service": "decode", "prefill": "prefill", "dot": "gets 0", "padding": "the budget"}
    marked = [name for at, name in enumerate(_places(running, waiting)) if list(yours[at : at + 1]) != [right[at]]]
    return beside(rows(yours), rows(right), "tokens in the step", key, marked=marked)


# ---- choose_victims


class Turn(NamedTuple):
    """A request that is still running when its turn comes. `free` is the blocks that it finds."""

    asker: int
    needs: bool
    free: int
    victim: int | None


def turns(victims: list[int], computed: list[int], free: int, block_size: int) -> Iterator[Turn]:
    gone = 0
    for asker, tokens in enumerate(computed):
        if asker in victims[:gone]:
            return
        needs = tokens % block_size == 0
        victim = victims[gone] if needs and not free else None
        yield Turn(asker, needs, free, victim)
        if victim is not None:
            gone += 1
            free += math.ceil(computed[victim] / block_size)
        if needs and victim != asker:
            free -= 1


def walk_victims(victims: list[int], computed: list[int], free_blocks: int, block_size: int) -> Iterator[Step]:
    story = list(turns(victims, computed, free_blocks, block_size))
    for asker, needs, free, victim in story:
        if not needs:
            yield Step(f"Request {asker} has room in its last block, and needs nothing.")
        elif victim is None:
            yield Step(f"Request {asker}'s last block is full, so it takes a free one, leaving {free - 1}.")
        else:
            place = victims.index(victim)
            newest = f"it is itself the newest, so {victim} goes" if victim == asker else f"the newest, {victim}, goes"
            taken = sum(turn.needs for turn in story[:asker])
            none = f"older ones took the {taken} {'free or freed' if place else 'free'}" if taken else "none is free"
            yield Step(f"Request {asker} needs a block and {none}; {newest}.", f"victim number {place + 1}", (place,))
            if victim != asker:
                freed = math.ceil(computed[victim] / block_size)
                yield Step(f"That frees {several(freed, 'block')}, and request {asker} takes one.")
    words = f"{_why_no_more(story)}, so nobody {'else ' if victims else ''}is preempted."
    yield Step(words, "the end of the list", partial(_beyond, len(victims)))


def _why_no_more(story: list[Turn]) -> str:
    asks = [turn for turn in story if turn.needs]
    if not asks:
        return "No request's last block is full"
    last = asks[-1]
    if last.victim == last.asker:
        return f"Once preempted, request {last.asker} needs no block"
    if last.victim is not None:
        return f"Request {last.asker} has its block, and no other that still runs needs one"
    if any(turn.victim is not None for turn in asks):
        return f"A victim gives back all its blocks, which leaves one for request {last.asker}"
    return f"The {several(asks[0].free, 'free block')} can serve the {len(asks)} whose last block is full"


def _beyond(count: int, victims: list[int]) -> str:
    return f"{victims[count:]} there"


def draw_victims(yours: list[int], right: list[int], computed: list[int], _: int, block_size: int) -> Any:
    def blocks(request: int, victims: list[int]) -> list[Bar]:
        tokens = computed[request]
        if request in victims:
            places = ", ".join(str(place + 1) for place, victim in enumerate(victims) if victim == request)
            return [Bar(0, tokens, "recompute", f"no. {places}")]
        held = [Bar(start, min(block_size, tokens - start)) for start in range(0, tokens, block_size)]
        if tokens % block_size:
            return [*held, Bar(tokens, -tokens % block_size, "padding")]
        return [*held, Bar(tokens, block_size, "prefill")]

    def rows(victims: list[int]) -> Rows:
        return {f"request {request}": blocks(request, victims) for request in range(len(computed))}

    if not all(0 <= victim < len(computed) for victim in yours):
        return None
    key = {
        "service": "cached",
        "padding": "room in its block",
        "prefill": "a new block",
        "recompute": "victim, in order",
    }
    return beside(rows(yours), rows(right), "tokens", key)
