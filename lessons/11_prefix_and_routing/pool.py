"""The pool of blocks, event by event, under the right rules or with one of them changed."""

from collections.abc import Iterator
from typing import NamedTuple

Events = list[tuple[str, str]]


class Rules(NamedTuple):
    counts_users: bool = True
    oldest_goes: bool = True
    hit_leaves_queue: bool = True
    shares_room: bool = True


RIGHT = Rules()


class Entry(NamedTuple):
    """An event, with the blocks that were in use and free before it, and those that were free after."""

    request: str
    blocks: str
    in_use: frozenset[str]
    was_free: str
    free: str
    leaving: str = ""
    evicted: str | None = ""


def history(events: Events, total_blocks: int, rules: Rules = RIGHT) -> Iterator[Entry]:
    held: dict[str, str] = {}
    in_use, free = frozenset[str](), ""
    for request, blocks in events:
        before = request, blocks, in_use, free
        if not blocks:
            leaving = held.pop(request, "")
            kept = set("".join(held.values())) if rules.counts_users else set()
            freed = [block for block in leaving if block not in kept and block in in_use]
            in_use -= set(freed)
            free += "".join(block for block in reversed(freed) if block not in free)
            yield Entry(*before, free, leaving)
            continue
        needed = len(in_use | set(blocks)) if rules.shares_room else len(in_use) + len(blocks)
        if needed > total_blocks:
            yield Entry(*before, free, evicted=None)
            continue
        held[request], in_use, gone = blocks, in_use | set(blocks), ""
        if rules.hit_leaves_queue:
            free = "".join(block for block in free if block not in blocks)
        while len(in_use | set(free)) > total_blocks:
            gone += free[0] if rules.oldest_goes else free[-1]
            in_use, free = in_use - {gone[-1]}, free.replace(gone[-1], "")
        yield Entry(*before, free, evicted=gone)


def evicted(events: Events, total_blocks: int, rules: Rules) -> list[str | None]:
    return [entry.evicted for entry in history(events, total_blocks, rules)]
