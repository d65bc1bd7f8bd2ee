"""Chapter 11's worked examples and pictures, and the ways to measure and question a router."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from batchlib.helpers.numeric import several
from batchlib.tokens import Generation, ReplicaState
from workbook.check import Step

from ..pictures import Bar, Rows, beside, by_event, compared
from .given import BLOCK, REPLICAS, Moment, Trace, serve

Events = list[tuple[str, str]]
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


@compared("tokens", {"service": "hit", "prefill": "computed"})
def draw_hits(hit: int, prompt: str, _: list[str], block_size: int) -> Rows:
    blocks = [(at, prompt[at : at + block_size]) for at in range(0, len(prompt), block_size)]
    return {
        "its blocks": [Bar(at, len(text), "padding", text) for at, text in blocks],
        "the prompt": [Bar(0, hit, "service"), Bar(hit, max(len(prompt) - hit, 0), "prefill")],
    }


# ---- evictions


def walk_pool(right: list[str | None], events: Events, total_blocks: int) -> Iterator[Step]:
    held: dict[str, str] = {}
    free = ""
    for at, ((request, blocks), evicted) in enumerate(zip(events, right, strict=True)):
        if evicted is None:
            needed = len(set(blocks).union(*held.values()))
            words = f"would bring the blocks in use to {needed}, with room for {total_blocks}, so it gets None"
        elif blocks:
            held[request] = blocks
            free = "".join(block for block in free if block not in blocks)
            in_use = several(len(set("".join(held.values()))), "block")
            queue = f"{free!r} free, oldest first" if free else "none free"
            words = f"starts, with {in_use} then in use and {queue}, so it evicts {evicted!r}"
            free = free[len(evicted) :]
        else:
            leaving = held.pop(request, "")
            freed = "".join(block for block in reversed(leaving) if block not in "".join(held.values()))
            free += freed
            words = f"finishes and frees {repr(freed) if freed else 'no block'}. Nothing is evicted, which gives ''"
        yield Step(f"{request} {words}.", f"event {at + 1}, {events[at]}", at=(at,))
    yield Step(f"The list has one entry for each event, which makes {len(events)}.", "the list's length", at=len)


def draw_pool(yours: list[str | None], right: list[str | None], events: Events, _: int) -> Any:
    def bars(evicted: str | None) -> list[Bar]:
        if evicted is None:
            return [Bar(0, 1, "capacity wait", "refused")]
        return [Bar(at, 1, "recompute", block) for at, block in enumerate(evicted)] or [Bar(0, 0, "dot")]

    names = [f"{request} uses {blocks}" if blocks else f"{request} finishes" for request, blocks in events]
    key = {"recompute": "evicted", "dot": "nothing evicted", "capacity wait": "None"}
    return beside(by_event(names, map(bars, yours)), by_event(names, map(bars, right)), "blocks evicted, in order", key)


# ---- admission_order


def starts_ms(order: list[int], requests: Requests) -> dict[int, float]:
    """When each request's service starts, in this order."""
    starts, free_ms = {}, 0.0
    for chosen in order:
        arrival_ms, service_ms = requests[chosen]
        starts[chosen] = max(free_ms, arrival_ms)
        free_ms = starts[chosen] + service_ms
    return starts


def walk_order(order: list[int], requests: Requests, patience_ms: float) -> Iterator[Step]:
    for at, (chosen, now_ms) in enumerate(starts_ms(order, requests).items()):
        waiting = [index for index in sorted(order[at:]) if requests[index][0] <= now_ms]
        wait_ms = now_ms - requests[waiting[0]][0]
        if len(waiting) == 1:
            why = "no other is there"
        elif wait_ms >= patience_ms:
            why = f"it is the oldest and has waited {wait_ms:g} ms, with a patience of {patience_ms:g}"
        else:
            why = f"the oldest of {waiting} has waited only {wait_ms:g} ms, and it is the first of the shortest"
        yield Step(f"At {now_ms:g} ms request {chosen} goes, since {why}.", f"choice number {at + 1}", at=(at,))
    yield Step(f"Each request is served once, which makes {len(order)}.", "the list's length", at=len)


def draw_order(yours: list[int], right: list[int], requests: Requests, _: float) -> Any:
    def rows(order: list[int]) -> Rows:
        bars = {}
        for index, start_ms in sorted(starts_ms(order, requests).items()):
            arrival_ms, service_ms = requests[index]
            wait, service = Bar(arrival_ms, start_ms - arrival_ms, "wait"), Bar(start_ms, service_ms)
            bars[f"request {index}"] = [Bar(arrival_ms, 0, "dot"), wait, service]
        return bars

    if sorted(yours) != sorted(right):
        return None
    key = {"dot": "arrival", "wait": "waiting", "service": "served"}
    return beside(rows(list(map(int, yours))), rows(right), "time (ms)", key)


# ---- route


@lru_cache(256)
def replay(trace: Trace, choices: tuple[int, ...]) -> Generation:
    return serve(trace, lambda request, _: choices[request.index])


@lru_cache(64)
def best_built_in(trace: Trace) -> tuple[str, Generation]:
    runs = {name: serve(trace, name) for name in ("round_robin", "least_loaded", "prefix")}
    return min(runs.items(), key=lambda named: named[1].ttft_ms.mean())


def state(running: int = 0, prefill: int = 0, cached: int = 0, waiting: int = 0) -> ReplicaState:
    return ReplicaState(waiting, running, prefill, cached, 1000)


PROMPT, CACHED = 4400, 4096
HOLDER = f"a replica that has {CACHED:,} of a prompt's {PROMPT:,} tokens"

# Each has the state of one replica that should be chosen, that of the others, and what to say if it is not.
TOO_FEW_HITS = [
    (state(cached=CACHED), state(), f"When all are idle, you pass over {HOLDER}. A hit takes work away."),
    (
        state(running=1, cached=CACHED),
        state(),
        f"You pass over {HOLDER} because it is decoding one request, which costs far less than computing them again.",
    ),
    (
        state(running=1, prefill=500, cached=CACHED),
        state(),
        f"You pass over {HOLDER} to avoid a wait for 500 tokens, and so compute {CACHED:,} more.",
    ),
    (
        state(running=5, cached=CACHED),
        state(running=1),
        f"You pass over {HOLDER} because it has five requests and the others have one. "
        "But all five are decoding, which hardly delays a first token.",
    ),
]
TOO_MUCH_QUEUEING = [
    (
        state(running=1, cached=CACHED),
        state(running=1, prefill=6000, cached=CACHED),
        "When the replicas differ only in `prefill_tokens`, you pick one with 6,000 over one with none.",
    ),
    (
        state(),
        state(running=2, prefill=7000, cached=CACHED),
        f"To hit on {CACHED:,} tokens, you send a request behind 7,000, while a replica is idle.",
    ),
    (
        state(),
        state(running=1, prefill=2000, cached=BLOCK),
        f"To hit on only {BLOCK} tokens, you send a request behind 2,000, while a replica is idle.",
    ),
    (
        state(running=5, cached=CACHED),
        state(running=1, prefill=3000, cached=CACHED),
        "With the same hits everywhere, you send a request behind 3,000 tokens of prefill rather than beside "
        "five requests that are decoding, which hardly delay a first token.",
    ),
]


def examine_router(ask: Callable[[Moment], list[int] | None], choices: list[int], trace: Trace) -> str | None:
    """Tries single decisions, with the better replica in each place of the list."""

    def picks(special: ReplicaState, others: ReplicaState) -> list[bool]:
        fleets = [tuple(special if at == place else others for at in range(REPLICAS)) for place in range(REPLICAS)]
        # A router that crashes here shows nothing, so it counts as right.
        return [ask(Moment(PROMPT, fleet)) in ([place], None) for place, fleet in enumerate(fleets)]

    if not any(picks(state(), state(running=2, prefill=40_000, waiting=10))):
        return "When nothing hits anywhere, you pick a replica with the most work ahead, while another is idle."
    # With as many hits as the best router, the time must be lost in queues.
    has_hits = replay(trace, tuple(choices)).hit_rate >= best_built_in(trace)[1].hit_rate
    probes = TOO_MUCH_QUEUEING + TOO_FEW_HITS if has_hits else TOO_FEW_HITS + TOO_MUCH_QUEUEING
    for better, others, finding in probes:
        if not all(picks(better, others)):
            return finding
    return None


def draw_routes(choices: list[int], _: object, trace: Trace) -> Any:
    def rows(run: Generation) -> Rows:
        hit = np.bincount(run.replica, run.cached_tokens, REPLICAS) / 1000
        computed = np.bincount(run.replica, np.asarray(run.work.input_tokens), REPLICAS) / 1000 - hit
        return {
            f"replica {at}": [Bar(0, computed[at], "prefill"), Bar(computed[at], hit[at])] for at in range(REPLICAS)
        }

    yours, (name, best) = replay(trace, tuple(choices)), best_built_in(trace)
    titles = (f"Yours: TTFT {yours.ttft_ms.mean():,.0f} ms", f"{name}: TTFT {best.ttft_ms.mean():,.0f} ms")
    busiest = f"replica {np.bincount(yours.replica).argmax()}"
    key = {"prefill": "computed", "service": "hit"}
    return beside(rows(yours), rows(best), "prompt tokens (thousands)", key, titles, marked=[busiest])
