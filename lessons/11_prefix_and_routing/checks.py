"""Chapter 11's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import math
from collections.abc import Callable
from random import Random

from batchlib.tokens import Arrival, ReplicaState
from workbook.check import Case, Exercise, Experiment, Maybe, Part, worked_solutions

from ..given import arrivals, quarters
from . import examples, routing
from .examples import Events, Requests
from .given import REPLICAS, Trace, routed
from .pool import Rules, evicted

worked = worked_solutions(__file__)

# ---- tokens_hit

tokens_hit = worked["tokens_hit"]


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


LAST_HIT = "The last block that matches is left out, but it hits unless it holds the prompt's last token."
ONE_BLOCK = "Only the first block is counted, but every block hits until the first one that differs."
IN_BLOCKS = "You return a number of blocks, but the result should be the tokens in them."
LAST_TOKEN = "The block that holds the prompt's last token is counted as a hit, but it must be computed."
PART_BLOCK = "A block that matches only in part is counted, but a block hits whole or not at all."
AFTER_MISS = "A block is matched without what comes before it, but once two prompts differ no later block can hit."
PIECED = "Hits are pieced together from different prompts, but one earlier prompt must match from its very start."
MISSES = "You count the tokens that must be computed, but the result should be those that hit."
MIDDLE = "You find hits in the middle of an earlier prompt, but the same tokens hit only if it starts with them."
LONGER = "An earlier prompt that goes on differently is mishandled: the blocks before the difference still hit."
EACH = "A block that two earlier prompts have is counted for each of them, but it can hit only once."
BEST = "A longer match is lost beside a shorter one, but the best of all the earlier prompts decides."
FIRST_ONLY = "The first earlier prompt that matches decides, but the best match of them all should."
LAST_ONLY = "The last earlier prompt that matches decides, but the best match of them all should."
NO_HITS = "Nothing hits although an earlier prompt has the same first blocks, and those should hit."
NOTHING_SEEN = "An empty list of earlier prompts is mishandled: nothing is cached, so 0 tokens hit."
UNSEEN = "Blocks that no earlier prompt has are counted, but a block hits only if one starts with the same tokens."


def after(*earlier: str) -> Case:
    """A prompt of five blocks of 3 and one more token, after these earlier ones."""
    return "abcdefghijklmnop", list(earlier), 3


PLAIN_HIT, NO_MATCH = after("abcdef"), after("xyzxyzxyz")
TWO, THREE, FOUR, FIVE = "abcdef", "abcdefghi", "abcdefghijkl", "abcdefghijklmno"
HIT_RULES = [
    Experiment(NO_HITS, PLAIN_HIT, gives=lambda hit: hit == 0),
    Experiment(MISSES, after("abc"), gives=lambda hit: hit == 13),
    Experiment(UNSEEN, NO_MATCH, gives=lambda hit: hit in (9, 15)),
    Experiment(LAST_HIT, after(FIVE), gives=lambda hit: hit == 12),
    Experiment(IN_BLOCKS, after(FOUR), gives=lambda hit: hit == 4),
    Experiment(ONE_BLOCK, after(FOUR), after("abcxyzxyzxyz"), lambda hit: hit == 3),
    Experiment(LAST_TOKEN, ("abcdef", ["abcdef"], 3), PLAIN_HIT, lambda hit: hit == 6),
    Experiment(LAST_TOKEN, ("abcde", ["abcde"], 3), PLAIN_HIT, lambda hit: hit in (5, 6)),
    Experiment(PART_BLOCK, after("abcdex"), after("abcxyz"), lambda hit: hit in (5, 6)),
    Experiment(AFTER_MISS, after("xyzdefxyz"), NO_MATCH, lambda hit: hit in (3, 6)),
    Experiment(PIECED, after("abc", "xyzdef"), after("abc", "xyzxyz"), lambda hit: hit == 6),
    Experiment(MIDDLE, after("xyzabcdef"), NO_MATCH, lambda hit: hit == 6),
    Experiment(LONGER, after("abcdefxyzxyz"), PLAIN_HIT, lambda hit: hit == 0),
    Experiment(EACH, after("abcx", "abcy"), after("abcx", "xyzx"), lambda hit: hit == 6),
    Experiment(FIRST_ONLY, after(THREE, FOUR, TWO), after(FOUR, THREE, TWO), lambda hit: hit == 9),
    Experiment(LAST_ONLY, after(TWO, FOUR, THREE), after(TWO, THREE, FOUR), lambda hit: hit == 9),
    Experiment(BEST, after(TWO, "abcxyzxyz", TWO), PLAIN_HIT, lambda hit: hit in (0, 3)),
    Experiment(NOTHING_SEEN, after(), NO_MATCH),
]

TOKENS_HIT = Exercise(
    tokens_hit,
    int,
    [Part("hits", [("abcde", ["abcx"], 2), ("abcde", ["xbcd"], 2)], some_prompts, experiments=HIT_RULES)],
    [
        part_filled_block,
        nothing_left_to_compute,
        only_the_last_token,
        blocks_for_tokens,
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
    picture=examples.draw_hits,
)

# ---- evictions

evictions = worked["evictions"]


def evicts_a_block_in_use(events: Events, total: int) -> list[str | None]:
    """A shared block is freed when the first of its users finishes.

    Another request is still reading it. A block is free only when its last user has gone.
    """
    return evicted(events, total, Rules(counts_users=False))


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
    paths, waiting, running = ["sabc", "sade", "sfg", "shi", "tuv", "tw", "wgas"], list("ABCDEFG"), list[str]()
    events = []
    for _ in range(rng.randint(3, 12)):
        if running and (not waiting or rng.random() < 0.35 * len(running)):
            events.append((running.pop(rng.randrange(len(running))), ""))
        elif waiting:
            running.append(waiting.pop(0))
            events.append((running[-1], rng.choice(paths)[: rng.randint(2, 4)]))
    return events, rng.randint(3, 6)


def is_a_history(events: Events, total: int) -> bool:
    """A request starts at most once, and finishes at most once, afterwards. No block of its own repeats."""
    by_request: dict[str, list[bool]] = {}
    for request, blocks in events:
        if len(set(blocks)) < len(blocks):
            return False
        by_request.setdefault(request, []).append(bool(blocks))
    return total >= 1 and all(each in ([True], [True, False]) for each in by_request.values())


def script(events: str, total_blocks: int) -> Case:
    """In `events`, "Asa" is A's start on the blocks s and a, and "A" is its finish."""
    return [(event[0], event[1:]) for event in events.split()], total_blocks


def last_entry(finding: str, case: Case, control: Case | None, *wrong: str | None) -> Experiment:
    """For an answer that has an entry for each event, of which the last is one of `wrong`."""
    return Experiment(finding, case, control, gives=lambda got: len(got) == len(case[0]) and got[-1] in wrong)


NO_ENTRY = "A finish gets no entry in your list, but it evicts nothing, so its entry is an empty string."
FINISH = "A finish does not give an empty string, and it should: its blocks are free, but stay in the cache."
NO_EVICTION = "A start that evicts nothing gives None, but None is only for one that is refused."
JUST_FITS = "A start that exactly fills the cache is mishandled: it fits, so nothing should be refused or evicted."
TOO_MANY = "A start that would put more blocks in use than there is room for is not refused, and it should be."
VANISH = "No eviction is reported when a start needs a free block's room, but it keeps that room until it is evicted."
FREE_IS_ROOM = (
    "A start is refused although free blocks could be evicted for it, but only blocks in use count against it."
)
TOO_EAGER = "More blocks are evicted than the start needs room for, but the others should stay in the cache."
TOO_FEW = "A start that needs the room of several blocks lists only one, but it should evict and list them all."
TAIL_FIRST = "A request's first block is evicted before its last, but it lets go of them from the last to the first."
BACKWARDS = "The blocks that one start evicts are not listed in the order of their eviction, and they should be."
OLDEST = "The block that is evicted is not the one that has been free for longest, and it should be."
SHARED = "When one of a block's two users finishes, you let it be evicted, but it is free only when both have gone."
SHARED_ROOM = "A start that shares a block in use is refused, but a shared block takes no more room."
BOTH_GONE = "A block whose two users have both finished is mishandled: it should be free, and be evicted just once."
FREE_HIT = "A start that hits a free block is mishandled: it should share that block, which takes no more room."
HIT = "You evict a block that was free and has since been hit, but it has a user again, so it is no longer free."
OWN_HIT = "A start evicts a block that it uses itself, but it should share all that are cached before it adds any."
FREED_AGAIN = "A block that is hit and freed again is mishandled: it should go to the back of the free ones, just once."
REFUSAL = "A refused start leaves a trace in your cache, but it should change nothing."
REFUSED_FINISH = "The finish of a refused request is mishandled: it should free nothing, and give an empty string."
POOL_RULES = [
    Experiment(NO_ENTRY, script("As A", 5), script("As Bt", 5), lambda got: got == [""]),
    last_entry(FINISH, script("As A", 5), None, None, "s"),
    last_entry(NO_EVICTION, script("As", 5), None, None),
    Experiment(JUST_FITS, script("Asa", 2), script("Asa", 3)),
    last_entry(TOO_MANY, script("Asa Btu", 3), None, "", "s", "a"),
    last_entry(VANISH, script("As A Bt", 1), None, ""),
    last_entry(VANISH, script("As A Bt B Cu", 2), None, ""),
    last_entry(FREE_IS_ROOM, script("Asa A Btu", 3), script("Asa A Btu", 5), None),
    last_entry(TOO_EAGER, script("Asa A Btu", 3), script("Asa A Btu", 6), "as", "sa"),
    last_entry(TOO_EAGER, script("As A Bt", 6), None, "s"),
    last_entry(TOO_FEW, script("Asa A Btu", 2), script("As A Btu", 2), "a", "s"),
    last_entry(TAIL_FIRST, script("Asa A Btu", 3), script("As A Bt B Cuv", 3), "s"),
    last_entry(BACKWARDS, script("Asa A Btu", 2), script("Asa A Btu", 3), "sa"),
    last_entry(OLDEST, script("As Bt Cu B C A Dvw", 4), None, "s", "u"),
    last_entry(SHARED, script("As Bs A Ctu", 2), script("As Ctu", 2), "s"),
    Experiment(SHARED, script("As Bs A Ct C Dv D Eu", 3), script("As Ct C Dv D Eu", 3), lambda got: "s" in got),
    last_entry(SHARED_ROOM, script("Asa Bsa", 3), script("Asa Btu", 5), None),
    last_entry(BOTH_GONE, script("As Bs A B Ctu", 2), script("As A Ctu", 2), None, "ss"),
    last_entry(FREE_HIT, script("Ax A Bs B Cst", 3), script("Ax A Bs B Cut", 4), None, "x", "s"),
    last_entry(HIT, script("As A Bt B Cs Du", 2), script("As Bt B Du", 2), "s"),
    last_entry(OWN_HIT, script("As A Bt B Cus", 2), script("As A Bt B Csu", 2), "s", "st"),
    last_entry(FREED_AGAIN, script("As A Bt B Cs C Du", 2), script("As A Bt B Cs Du", 2), None, "s", "ts"),
    last_entry(REFUSAL, script("As A Bt B Csuv Du", 2), script("As A Bt B Du Csvw", 2), None, "", "t"),
    Experiment(REFUSED_FINISH, script("As Bt B Csab C Dtu", 2), script("As Bt B Csab Dtu", 2)),
]

EVICTIONS = Exercise(
    evictions,
    [Maybe(str)],
    [Part("pool", [script("Asa Bsf A Ctu B Dx", 4), script("", 2)], some_events, 3, experiments=POOL_RULES)],
    [evicts_a_block_in_use, evicts_the_newest, hit_stays_free, shared_counted_twice],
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
    """A shorter request still goes first when the oldest has waited for patience_ms.

    While short requests keep coming, a long one then waits for ever. Look at the oldest one's wait before you choose.
    """
    return admission_order(requests, math.inf)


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


def counts_from_one(requests: Requests, patience_ms: float) -> list[int]:
    """The requests are numbered from 1.

    The list holds their indexes, so the first request is 0.
    """
    return [index + 1 for index in admission_order(requests, patience_ms)]


def a_queue(rng: Random) -> Case:
    times_ms = arrivals(rng, rng.randint(2, 8), rng.choice([2, 4, 9]))
    return [(time_ms, rng.choice([2, 2, quarters(rng, 1, 9)])) for time_ms in times_ms], quarters(rng, 0, 14)


NOT_SHORTEST = "While nobody is overdue the shortest service does not go next, and it should."
BEHIND = "After a service you choose as if it were still earlier: the clock must reach its end, and never go back."
MEANWHILE = "Requests that arrive during a service go in order of arrival, but the shortest of them should go next."
NOT_OLDEST = "A request that has waited for longer than the patience is overtaken, but the oldest should then go next."
JUST_OVERDUE = "A wait of exactly patience_ms is mishandled: the request is overdue, and should go next."
FROM_ARRIVAL = (
    "A wait is mismeasured: it should run from the oldest waiting request's own arrival until the slot is free."
)
SERVICE_ONLY = "A shorter request loses to one that came earlier, but until someone is overdue only the service counts."
JUST_ARRIVED = "A request that arrives at the very moment when the slot comes free is left out, but it can be chosen."
NOT_YET = "A request is chosen before it has arrived, but only those that are there when the slot is free count."
EQUALS = "Of requests with equal service, the one that is first in the list does not go first, and it should."
TOGETHER = "Requests that arrive together at an idle server are mishandled: the usual choice should be made among them."
IDLE = "After the server has been idle your clock is wrong: it should move on to the next arrival."
CLOCK = "After a request that had to wait your clock is wrong: the slot is free at its start plus its service."
TWO_WAIT = [(0, 5), (1, 9), (2, 4)]
ALL_AT_ONCE = [(0, 5), (0, 9), (0, 4)]
NEVER_IDLE = [(0, 10), (10, 5), (11, 9), (12, 4)]
ORDER_RULES = [
    Experiment(NOT_SHORTEST, (ALL_AT_ONCE, 50), gives=lambda order: order in ([0, 1, 2], [1, 0, 2], [2, 1, 0])),
    Experiment(BEHIND, ([(0, 5), (1, 9), (1, 4), (2, 1)], 3), (ALL_AT_ONCE, 50), lambda order: order == [0, 2, 1, 3]),
    Experiment(BEHIND, (NEVER_IDLE, 50), (TWO_WAIT, 50), lambda order: order == [0, 1, 2, 3]),
    Experiment(MEANWHILE, (TWO_WAIT, 50), (ALL_AT_ONCE, 50), lambda order: order == [0, 1, 2]),
    Experiment(NOT_OLDEST, (TWO_WAIT, 1), gives=lambda order: order == [0, 2, 1]),
    Experiment(JUST_OVERDUE, (TWO_WAIT, 4), (TWO_WAIT, 3.5)),
    Experiment(FROM_ARRIVAL, (TWO_WAIT, 4.5), (TWO_WAIT, 50), lambda order: order == [0, 1, 2]),
    Experiment(FROM_ARRIVAL, (TWO_WAIT, 3.5), (TWO_WAIT, 1), lambda order: order == [0, 2, 1]),
    Experiment(SERVICE_ONLY, ([(0, 10), (1, 5), (9, 4)], 50), (TWO_WAIT, 50)),
    Experiment(JUST_ARRIVED, ([(0, 5), (1, 9), (5, 4)], 50), (TWO_WAIT, 50), lambda order: order == [0, 1, 2]),
    Experiment(NOT_YET, ([(0, 5), (1, 9), (6, 4)], 50), gives=lambda order: order in ([0, 2, 1], [2, 0, 1])),
    Experiment(EQUALS, ([(0, 5), (1, 7), (2, 7)], 50), ([(0, 5), (1, 7), (2, 8)], 50)),
    Experiment(TOGETHER, ([(0, 9), (0, 4)], 50), (TWO_WAIT, 50)),
    Experiment(TOGETHER, ([(0, 2), (10, 9), (10, 4)], 50), ([(0, 2), (10, 5), (11, 9), (12, 4)], 50)),
    Experiment(IDLE, ([(0, 2), (10, 5), (11, 9), (12, 4)], 50), (NEVER_IDLE, 50)),
    Experiment(IDLE, ([(0, 2), (10.25, 9), (10.5, 4)], 50), ([(0, 2), (10, 9), (11, 4)], 50)),
    Experiment(CLOCK, ([(0, 5), (1, 5), (7, 9), (8, 4)], 50), ([(0, 5), (5, 5), (7, 9), (8, 4)], 50)),
]

ADMISSION_ORDER = Exercise(
    admission_order,
    [int],
    [
        Part(
            "order",
            [([(0, 9), (0, 1)], 0), ([(0, 9), (0, 1)], 0.5), ([(0, 5), (1, 3), (1, 3)], 20), ([], 5)],
            a_queue,
            points=2,
            experiments=ORDER_RULES,
        )
    ],
    [starves, sees_the_future, shortest_of_the_overdue, places_for_indexes, counts_from_one],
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
