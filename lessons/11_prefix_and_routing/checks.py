"""Chapter 11's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import math
from collections.abc import Callable
from random import Random

from batchlib.tokens import Arrival, ReplicaState
from workbook.check import Case, Exercise, Maybe, Part, worked_solutions

from ..given import arrivals, quarters
from . import examples, routing
from .examples import Events, Requests
from .given import REPLICAS, Trace, routed
from .pool import Rules, evicted

worked = worked_solutions(__file__)

# ---- tokens_hit

tokens_hit = worked["tokens_hit"]


def block_without_prefix(prompt: str, earlier: list[str], size: int) -> int:
    """A block is matched without what comes before it.

    What is stored for a token depends on all the earlier ones, so the same tokens after a different start are no use.
    """
    starts = range(0, len(prompt) - size, size)
    return size * sum(any(other[at : at + size] == prompt[at : at + size] for other in earlier) for at in starts)


def pieced_together(prompt: str, earlier: list[str], size: int) -> int:
    """The hits are pieced together from different prompts.

    A block's own tokens are not enough. The earlier prompt that has them must also have had the same start.
    """
    hit = 0
    while hit + size < len(prompt) and any(other[hit : hit + size] == prompt[hit : hit + size] for other in earlier):
        hit += size
    return hit


def part_filled_block(prompt: str, earlier: list[str], size: int) -> int:
    """Part of a block counts as a hit.

    Blocks are found by name, and only a whole one has a name. Round down to whole blocks.
    """
    return tokens_hit(prompt, earlier, 1)


def nothing_left_to_compute(prompt: str, earlier: list[str], size: int) -> int:
    """The whole prompt can hit.

    The cache holds no output. Computing the last token is what makes the first token of the answer.
    """
    return tokens_hit(prompt + "?", earlier, size)


def only_the_last_token(prompt: str, earlier: list[str], size: int) -> int:
    """When the whole prompt is cached, only one token is taken off.

    A block hits whole or not at all, so the rest of the last token's block is computed with it.
    """
    return min(nothing_left_to_compute(prompt, earlier, size), len(prompt) - 1)


def blocks_for_tokens(prompt: str, earlier: list[str], size: int) -> int:
    """Blocks are counted in place of tokens.

    Each block that hits holds block_size tokens.
    """
    return tokens_hit(prompt, earlier, size) // size


def only_the_latest(prompt: str, earlier: list[str], size: int) -> int:
    """Only the last of the earlier prompts counts.

    The blocks of all of them are still in the cache, so the best match decides.
    """
    return tokens_hit(prompt, earlier[-1:], size)


def some_prompts(rng: Random) -> Case:
    size = rng.choice([1, 2, 2, 3, 4])
    prompt = "abcdefghijkl"[: rng.choice([rng.randint(1, 12), size * rng.randint(1, 3)])]
    earlier = []
    for _ in range(rng.randint(0, 3)):
        at = rng.randrange(len(prompt))
        changed = prompt[:at] + "x" + prompt[at + 1 :]
        earlier.append(rng.choice([changed, changed, prompt[: at + 1], prompt, prompt + "yz", "x" * size + prompt]))
    if rng.random() < 0.25:  # Between them, these have each block in its place.
        earlier += [prompt[:size], "x" + prompt[1:]]
    return prompt, earlier, size


TOKENS_HIT = Exercise(
    tokens_hit,
    int,
    [
        Part(
            "hits",
            [
                ("abcde", ["abcd"], 2),
                ("abcde", ["xbcd"], 2),
                ("abcde", ["abcx"], 2),
                ("abcd", ["abcd"], 2),
                ("abcde", ["abcd", "ab"], 2),
                ("abcde", ["ab", "xbcd"], 2),
                ("abc", [], 2),
            ],
            some_prompts,
        )
    ],
    [
        block_without_prefix,
        pieced_together,
        part_filled_block,
        nothing_left_to_compute,
        only_the_last_token,
        blocks_for_tokens,
        only_the_latest,
    ],
    (
        "Go through the places where a block ends: block_size, twice that, and so on.",
        "The block that ends at `end` hits if prompt[:end] is how some earlier prompt starts, and `end` is less than "
        "the prompt's length.",
        "Fill in the test.\n    hit = 0\n    for end in range(block_size, len(prompt), block_size):\n"
        "        if any(... for other in earlier):\n            hit = end",
    ),
    allowed=lambda prompt, earlier, size: prompt != "" and size >= 1,
    walk=examples.walk_hits,
    examine=examples.examine_hits,
    picture=examples.draw_hits,
)

# ---- evictions

evictions = worked["evictions"]


def evicts_a_block_in_use(events: Events, total: int) -> list[str | None]:
    """A shared block is freed when the first of its users finishes.

    Another request is still reading it. A block is free only when its last user has gone.
    """
    return evicted(events, total, Rules(counts_users=False))


def heads_before_tails(events: Events, total: int) -> list[str | None]:
    """A request's first block is evicted before its last.

    A look-up stops at the first miss, so without its head the whole tail is useless. Free the blocks last first.
    """
    return evicted(events, total, Rules(last_first=False))


def evicts_the_newest(events: Events, total: int) -> list[str | None]:
    """The block that was freed last is evicted first.

    That is the one most likely to be wanted again. Evict from the other end of the queue.
    """
    return evicted(events, total, Rules(oldest_goes=False))


def hit_stays_free(events: Events, total: int) -> list[str | None]:
    """A free block that is hit stays in the queue of free ones.

    It has a user again, so it must leave the queue, or it will be evicted while it is in use.
    """
    return evicted(events, total, Rules(hit_leaves_queue=False))


def shared_counted_twice(events: Events, total: int) -> list[str | None]:
    """A start is refused unless there is room for a copy of each block.

    A block that another request is using takes no more room when it is shared.
    """
    return evicted(events, total, Rules(shares_room=False))


def some_events(rng: Random) -> Case:
    paths, waiting, running = ["sabc", "sade", "sfg", "shi", "tuv", "tw"], list("ABCDEFG"), list[str]()
    events = []
    for _ in range(rng.randint(3, 12)):
        if running and (not waiting or rng.random() < 0.35 * len(running)):
            events.append((running.pop(rng.randrange(len(running))), ""))
        elif waiting:
            running.append(waiting.pop(0))
            events.append((running[-1], rng.choice(paths)[: rng.randint(2, 4)]))
    return events, rng.randint(3, 6)


def is_a_history(events: Events, total: int) -> bool:
    """A request starts at most once, and finishes at most once, afterwards."""
    by_request: dict[str, list[bool]] = {}
    for request, blocks in events:
        by_request.setdefault(request, []).append(bool(blocks))
    return total >= 1 and all(each in ([True], [True, False]) for each in by_request.values())


EVICTIONS = Exercise(
    evictions,
    [Maybe(str)],
    [
        Part(
            "pool",
            [
                ([("A", "sab"), ("A", ""), ("B", "tu")], 3),
                ([("A", "sa"), ("B", "sf"), ("A", ""), ("C", "tu")], 3),
                ([("A", "sa"), ("B", "sf"), ("A", ""), ("C", "tu"), ("B", ""), ("D", "x")], 4),
                ([("A", "sa"), ("A", ""), ("B", "t"), ("B", ""), ("C", "sab")], 3),
                ([("A", "sa"), ("A", ""), ("B", "tuv"), ("B", ""), ("C", "tu")], 2),
                ([], 2),
            ],
            some_events,
            points=3,
        )
    ],
    [evicts_a_block_in_use, heads_before_tails, evicts_the_newest, hit_stays_free, shared_counted_twice],
    (
        "Keep two things: the blocks that each running request holds, and a list of the free blocks, oldest first.",
        "The blocks in use are the set of all that are held. On a start, check that they would fit, take the hits out "
        "of the free list, and evict from its front until both fit. On a finish, append those that nobody else holds.",
        'For a start:\n    in_use = set("".join(held.values()) + blocks)\n    if len(in_use) > total_blocks:\n'
        "        ...   # refused\n    held[request] = blocks\n    free = [block for block in free if block not in in_use]\n"
        "    while len(in_use) + len(free) > total_blocks:\n        ...",
    ),
    allowed=is_a_history,
    walk=examples.walk_pool,
    examine=examples.examine_pool,
    picture=examples.draw_pool,
)

# ---- admission_order

admission_order = worked["admission_order"]


def ordered(requests: Requests, choose: Callable[[float, list[int]], int]) -> list[int]:
    """The loop that the mistakes share. `choose` is given the time, and all who have not been served."""
    left, order, now_ms = list(range(len(requests))), [], 0.0
    while left:
        now_ms = max(now_ms, requests[left[0]][0])
        order.append(chosen := choose(now_ms, left))
        left.remove(chosen)
        now_ms += requests[chosen][1]
    return order


def starves(requests: Requests, patience_ms: float) -> list[int]:
    """The shortest always goes first.

    While short requests keep coming, a long one then waits for ever. Look at the oldest one's wait before you choose.
    """
    return admission_order(requests, math.inf)


def overdue_only_after(requests: Requests, patience_ms: float) -> list[int]:
    """A wait of exactly patience_ms is not counted as overdue.

    The rule says that much or more.
    """
    return admission_order(requests, patience_ms + 0.01)


def sees_the_future(requests: Requests, patience_ms: float) -> list[int]:
    """A request is chosen before it has arrived.

    The server can choose only among those whose arrival is at or before the time when the slot is free.
    """

    def choose(now_ms: float, left: list[int]) -> int:
        return left[0] if now_ms - requests[left[0]][0] >= patience_ms else min(left, key=lambda i: requests[i][1])

    return ordered(requests, choose)


def shortest_of_the_overdue(requests: Requests, patience_ms: float) -> list[int]:
    """Of those that are overdue, the shortest goes first.

    Under heavy load everyone is overdue, and then a long request starves just as before. Take the oldest.
    """

    def choose(now_ms: float, left: list[int]) -> int:
        overdue = [i for i in left if now_ms - requests[i][0] >= patience_ms]
        return min(overdue or [i for i in left if requests[i][0] <= now_ms], key=lambda i: requests[i][1])

    return ordered(requests, choose)


def places_for_indexes(requests: Requests, patience_ms: float) -> list[int]:
    """The list gives each request's place in the order.

    It should be the other way round: first the index of the request that is served first, and so on.
    """
    order = admission_order(requests, patience_ms)
    return [order.index(request) for request in range(len(requests))]


def a_queue(rng: Random) -> Case:
    times_ms = arrivals(rng, rng.randint(2, 8), rng.choice([2, 4, 9]))
    return [(time_ms, rng.choice([2, 2, quarters(rng, 1, 9)])) for time_ms in times_ms], quarters(rng, 0, 14)


ADMISSION_ORDER = Exercise(
    admission_order,
    [int],
    [
        Part(
            "order",
            [
                ([(0, 5), (1, 9), (2, 4)], 20),
                ([(0, 5), (1, 9), (2, 4)], 3),
                ([(0, 5), (1, 9), (2, 4)], 4),
                ([(0, 5), (1, 9), (5, 4)], 20),
                ([(0, 2), (10, 9), (10, 4), (12, 1)], 20),
                ([(0, 5), (1, 3), (2, 3)], 20),
                ([(0, 9), (0, 1)], 0),
                ([(0, 9), (0, 1)], 0.5),
                ([], 5),
            ],
            a_queue,
            points=2,
        )
    ],
    [starves, overdue_only_after, sees_the_future, shortest_of_the_overdue, places_for_indexes],
    (
        "Keep a clock, and a list of the indexes that have not been served. The first of those is the oldest.",
        "Each time round, move the clock up to the oldest one's arrival if it is behind. Then choose, and add the "
        "chosen one's service to the clock.",
        "Inside `while left:`\n    now_ms = max(now_ms, requests[left[0]][0])\n    if ...:\n        chosen = left[0]\n"
        "    else:\n        waiting = [i for i in left if requests[i][0] <= now_ms]\n        chosen = min(waiting, key=...)",
    ),
    allowed=lambda requests, patience_ms: (
        patience_ms >= 0
        and all(arrival >= 0 and service > 0 for arrival, service in requests)
        and requests == sorted(requests, key=lambda request: request[0])
    ),
    walk=examples.walk_order,
    picture=examples.draw_order,
)

# ---- route

route = worked["route"]


def follows_into_overload(request: Arrival, replicas: list[ReplicaState]) -> int:
    """The prefix is followed into an overloaded replica.

    A hit saves only its own tokens. Behind a longer queue than that, it is quicker to compute them again elsewhere.
    """
    return max(range(len(replicas)), key=lambda number: replicas[number].cached_tokens)


def ignores_the_cache(request: Arrival, replicas: list[ReplicaState]) -> int:
    """Only the queue is looked at, and not the cache.

    The request's own prefill stands before its first token too, and that is shorter where more of it hits.
    """
    return min(range(len(replicas)), key=lambda number: replicas[number].prefill_tokens)


def counts_requests(request: Arrival, replicas: list[ReplicaState]) -> int:
    """The replica with the fewest requests always wins.

    That is least loaded. It scatters each chat over the replicas, and each must compute the chat again.
    """
    return min(range(len(replicas)), key=lambda number: replicas[number].waiting + replicas[number].running)


def hits_as_work(request: Arrival, replicas: list[ReplicaState]) -> int:
    """Cached tokens are added to the work.

    They are work that need not be done, so take them away.
    """
    return min(
        range(len(replicas)), key=lambda number: replicas[number].prefill_tokens + replicas[number].cached_tokens
    )


def against_the_built_in(name: str, kind: str, band: float, points: int = 1) -> Part:
    """The drawn trace allows more, or a router near the limit would pass for a student and fail by chance in grading."""

    def draw(rng: Random) -> Case:
        return (Trace(kind, rng.randrange(10**6), 1.25 * band),)

    return Part(name, [(Trace(kind, 3, band),)], draw, points, draws=1)


ROUTE = Exercise(
    route,
    [int],
    [
        against_the_built_in("long chats", "long chats", 1.5),
        against_the_built_in("one document", "questions about one document", 1.5),
        against_the_built_in("beats the built in", "both at once", 0.8, points=2),
    ],
    [follows_into_overload, ignores_the_cache, counts_requests, hits_as_work],
    (
        "What must a replica do before this request gets its first token there?",
        "It must finish the prefills that it already has, and then compute the part of this prompt that misses. Both "
        "are numbers of tokens, so you can add them.",
        "Fill in the tokens.\n    ahead = [... for each in replicas]\n    return ahead.index(min(ahead))",
    ),
    objection=routing.objection,
    judged=True,
    examine=routing.examine,
    picture=routing.draw,
    drive=routed,
    quote=lambda trace: f"route on {REPLICAS} replicas, whose traffic is {trace.kind}",
    retell=routing.retell,
    may_use_library=True,
)

EXERCISES = [TOKENS_HIT, EVICTIONS, ADMISSION_ORDER, ROUTE]
