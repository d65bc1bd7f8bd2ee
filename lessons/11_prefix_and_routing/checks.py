"""What is graded in chapter 11. The right answers are in assignment.md."""

from random import Random

import numpy as np

from batchlib.tokens import Generation
from workbook.check import Case, Exercise, Experiment, Maybe, Part

from ..given import arrivals, quarters
from . import examples, mistakes
from .examples import Events, best_built_in, replay
from .given import REPLICAS, Trace, routed
from .mistakes import worked

# ---- tokens_hit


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


def after(*earlier: str) -> Case:
    """A prompt of five blocks of 3 and one more token, after these earlier ones."""
    return "abcdefghijklmnop", list(earlier), 3


TWO, THREE, FOUR = "abcdef", "abcdefghi", "abcdefghijkl"  # The prompt's first blocks.
NO_MATCH = after("xyzxyzxyz")
PROMPTS = [
    ("abcde", ["abcx"], 2),
    ("abcde", ["xbcd"], 2),
    ("abcde", ["abcde"], 3),
    after(TWO),
    after(FOUR),
    after("abcdefxyzxyz"),
    after(TWO, "abcxyzxyz", TWO),
]
BEST = "One earlier prompt decides by its place in the list, but the best match of them all should."
HIT_RULES = [
    Experiment("Blocks that no earlier prompt has are counted as hits.", NO_MATCH, gives=[9, 15]),
    Experiment(
        "The last block that matches is left out, but it hits unless it holds the prompt's last token.",
        after("abcdefghijklmno"),
        gives=[12],
    ),
    Experiment(
        "The block that holds the prompt's last token is counted as a hit, but it must be computed.",
        (TWO, [TWO], 3),
        gives=[6],
        control=after(TWO),
    ),
    Experiment(
        "A block that matches only in part is counted, but a block hits whole or not at all.",
        after("abcdex"),
        gives=[5, 6],
        control=after("abcxyz"),
    ),
    Experiment(
        "A block is matched without what comes before it, but once two prompts differ no later block can hit.",
        after("xyzdefxyz"),
        gives=[3, 6],
        control=NO_MATCH,
    ),
    Experiment(
        "Hits are pieced together from different prompts, but one earlier prompt must match from its very start.",
        after("abc", "xyzdef"),
        gives=[6],
        control=after("abc", "xyzxyz"),
    ),
    Experiment(
        "You find hits in the middle of an earlier prompt, but the same tokens hit only if it starts with them.",
        after("xyzabcdef"),
        gives=[6],
        control=NO_MATCH,
    ),
    Experiment(
        "A block that two earlier prompts have is counted for each of them, but it can hit only once.",
        after("abcx", "abcy"),
        gives=[6],
        control=after("abcx", "xyzx"),
    ),
    Experiment(BEST, after(THREE, FOUR, TWO), gives=[9], control=after(FOUR, THREE, TWO)),
    Experiment(BEST, after(TWO, FOUR, THREE), gives=[9], control=after(TWO, THREE, FOUR)),
    Experiment("An empty list of earlier prompts is mishandled: 0 tokens hit.", after(), control=NO_MATCH),
]

TOKENS_HIT = Exercise(
    worked["tokens_hit"],
    shape=int,
    parts=[Part("hits", PROMPTS, some_prompts, experiments=HIT_RULES)],
    mistakes=[
        mistakes.part_filled_block,
        mistakes.nothing_left_to_compute,
        mistakes.only_the_last_token,
        mistakes.blocks_for_tokens,
    ],
    hints=(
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
    return total >= 1 and all(starts in ([True], [True, False]) for starts in by_request.values())


def script(events: str, total_blocks: int) -> Case:
    """In `events`, "Asa" is A's start on the blocks s and a, and "A" is its finish."""
    return [(event[0], event[1:]) for event in events.split()], total_blocks


def last_entry(finding: str, case: Case, wrong: list[str | None], control: Case | None = None) -> Experiment:
    """The finding is for an answer with an entry for each event, of which the last is one of `wrong`."""
    return Experiment(finding, case, control, gives=lambda got: len(got) == len(case[0]) and got[-1] in wrong)


HISTORIES = [
    script("Asa Bsf A Ctu B Dx", 4),
    script("", 2),
    script("As A Bt", 6),
    script("As A Bt B Cu", 2),
    script("As Bt Cu B C A Dvw", 4),
    script("Asa Bsa", 3),
    script("As Bs A B Ctu", 2),
    script("Asa A Btu", 2),
    script("Ax A Bs B Cst", 3),
]
ONE_GOES = script("Asa A Btu", 3)
SHARED = "When one of a block's two users finishes, you let it be evicted, but it is free only when both have gone."
POOL_RULES = [
    Experiment(
        "A finish gets no entry in your list, but it evicts nothing, so its entry is an empty string.",
        script("As A", 5),
        gives=[[""]],
        control=script("As Bt", 5),
    ),
    last_entry(
        "A finish should give an empty string: its blocks stay in the cache.", script("As A", 5), wrong=[None, "s"]
    ),
    last_entry("A start that evicts nothing gives None, which is only for a refusal.", script("As", 5), wrong=[None]),
    Experiment(
        "A start that exactly fills the cache is mishandled: it fits, so nothing should be refused or evicted.",
        script("Asa", 2),
        control=script("Asa", 3),
    ),
    last_entry(
        "A start that would put more blocks in use than there is room for is not refused.",
        script("Asa Btu", 3),
        wrong=["", "s", "a"],
    ),
    last_entry(
        "No eviction is reported when a start needs a free block's room, but it keeps that room until it is evicted.",
        script("As A Bt", 1),
        wrong=[""],
    ),
    last_entry(
        "A start is refused although free blocks could be evicted for it, but only blocks in use count against it.",
        ONE_GOES,
        wrong=[None],
        control=script("Asa A Btu", 5),
    ),
    last_entry("More blocks are evicted than the start needs room for.", ONE_GOES, wrong=["as", "sa"]),
    last_entry(
        "A request's first block is evicted before its last, but it lets go of them from the last to the first.",
        ONE_GOES,
        wrong=["s"],
        control=script("As A Bt B Cuv", 3),
    ),
    last_entry(SHARED, script("As Bs A Ctu", 2), wrong=["s"], control=script("As Ctu", 2)),
    Experiment(
        SHARED, script("As Bs A Ct C Dv D Eu", 3), control=script("As Ct C Dv D Eu", 3), gives=lambda got: "s" in got
    ),
    last_entry(
        "You evict a block that was free and has since been hit, but it has a user again, so it is no longer free.",
        script("As A Bt B Cs Du", 2),
        wrong=["s"],
        control=script("As Bt B Du", 2),
    ),
    last_entry(
        "A start evicts a block that it uses itself, but it should share all that are cached before it adds any.",
        script("As A Bt B Cus", 2),
        wrong=["s", "st"],
        control=script("As A Bt B Csu", 2),
    ),
    last_entry(
        "A block that is hit and freed again is mishandled: it should go to the back of the free ones, just once.",
        script("As A Bt B Cs C Du", 2),
        wrong=[None, "s", "ts"],
        control=script("As A Bt B Cs Du", 2),
    ),
    last_entry(
        "A refused start leaves a trace in your cache, but it should change nothing.",
        script("As A Bt B Csuv Du", 2),
        wrong=[None, "", "t"],
        control=script("As A Bt B Du Csvw", 2),
    ),
    Experiment(
        "The finish of a refused request is mishandled: it should free nothing, and give an empty string.",
        script("As Bt B Csab C Dtu", 2),
        control=script("As Bt B Csab Dtu", 2),
    ),
]

EVICTIONS = Exercise(
    worked["evictions"],
    shape=[Maybe(str)],
    parts=[Part("pool", HISTORIES, some_events, points=3, experiments=POOL_RULES)],
    mistakes=[
        mistakes.evicts_a_block_in_use,
        mistakes.evicts_the_newest,
        mistakes.hit_stays_free,
        mistakes.shared_counted_twice,
    ],
    hints=(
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


def a_queue(rng: Random) -> Case:
    times_ms = arrivals(rng, rng.randint(2, 8), rng.choice([2, 4, 9]))
    return [(time_ms, rng.choice([2, 2, quarters(rng, 1, 9)])) for time_ms in times_ms], quarters(rng, 0, 14)


# With a patience of 50 ms, nobody in these is ever overdue.
TWO_WAIT = [(0, 5), (1, 9), (2, 4)]
ALL_AT_ONCE = [(0, 5), (0, 9), (0, 4)]
NEVER_IDLE = [(0, 10), (10, 5), (11, 9), (12, 4)]
QUEUES = [
    ([(0, 9), (0, 1)], 0),
    ([(0, 9), (0, 1)], 0.5),
    ([(0, 5), (1, 3), (1, 3)], 20),
    ([], 5),
    (TWO_WAIT, 50),
    ([(0, 5), (1, 9), (1, 4), (2, 1)], 3),
    ([(0, 10), (1, 5), (9, 4)], 50),  # The shortest is not the one with the least arrival plus service.
    ([(0, 2), (10.25, 9), (10.5, 4)], 50),  # A clock that ticks in whole milliseconds sees these together.
]
AFTER_IDLE = [(0, 2), (10, 5), (11, 9), (12, 4)]
TOGETHER = "Requests that arrive together at an idle server are mishandled: make the usual choice among them."
FROM_ARRIVAL = "A wait is mismeasured: it should run from the oldest one's own arrival until the slot is free."
ORDER_RULES = [
    Experiment(
        "While nobody is overdue the shortest service does not go next, and it should.",
        (ALL_AT_ONCE, 50),
        gives=[[0, 1, 2], [1, 0, 2], [2, 1, 0]],
    ),
    Experiment(
        "After a service you choose as if it were still earlier: the clock must reach its end, and never go back.",
        (NEVER_IDLE, 50),
        gives=[[0, 1, 2, 3]],
        control=(TWO_WAIT, 50),
    ),
    Experiment(
        "A request that has waited for longer than the patience is overtaken, but the oldest should then go next.",
        (TWO_WAIT, 1),
        gives=[[0, 2, 1]],
    ),
    Experiment(
        "A wait of exactly patience_ms is mishandled: the request is overdue, and should go next.",
        (TWO_WAIT, 4),
        control=(TWO_WAIT, 3.5),
    ),
    Experiment(FROM_ARRIVAL, (TWO_WAIT, 4.5), gives=[[0, 1, 2]], control=(TWO_WAIT, 50)),
    Experiment(FROM_ARRIVAL, (TWO_WAIT, 3.5), gives=[[0, 2, 1]], control=(TWO_WAIT, 1)),
    Experiment(
        "A request that arrives at the very moment when the slot comes free is left out, but it can be chosen.",
        ([(0, 5), (1, 9), (5, 4)], 50),
        gives=[[0, 1, 2]],
        control=(TWO_WAIT, 50),
    ),
    Experiment(
        "A request is chosen before it has arrived, but only those that are there when the slot is free count.",
        ([(0, 5), (1, 9), (6, 4)], 50),
        gives=[[0, 2, 1], [2, 0, 1]],
    ),
    Experiment(
        "Of requests with equal service, the one that is first in the list does not go first, and it should.",
        ([(0, 5), (1, 7), (2, 7)], 50),
        control=([(0, 5), (1, 7), (2, 8)], 50),
    ),
    Experiment(TOGETHER, ([(0, 9), (0, 4)], 50), control=(TWO_WAIT, 50)),
    Experiment(TOGETHER, ([(0, 2), (10, 9), (10, 4)], 50), control=(AFTER_IDLE, 50)),
    Experiment(
        "After the server has been idle your clock is wrong: it should move on to the next arrival.",
        (AFTER_IDLE, 50),
        control=(NEVER_IDLE, 50),
    ),
    Experiment(
        "After a request that had to wait your clock is wrong: the slot is free at its start plus its service.",
        ([(0, 5), (1, 5), (7, 9), (8, 4)], 50),
        control=([(0, 5), (5, 5), (7, 9), (8, 4)], 50),
    ),
]

ADMISSION_ORDER = Exercise(
    worked["admission_order"],
    shape=[int],
    parts=[Part("order", QUEUES, a_queue, points=2, experiments=ORDER_RULES)],
    mistakes=[
        mistakes.starves,
        mistakes.sees_the_future,
        mistakes.shortest_of_the_overdue,
        mistakes.places_for_indexes,
        mistakes.counts_from_one,
    ],
    hints=(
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


def busiest_share(run: Generation) -> float:
    return float(np.bincount(run.replica).max() / len(run))


def objection_to_routes(choices: list[int], trace: Trace) -> str | None:
    run, (name, best) = replay(trace, tuple(choices)), best_built_in(trace)
    ratio = run.ttft_ms.mean() / best.ttft_ms.mean()
    if ratio <= trace.band:
        return None
    return (
        f'Your mean TTFT is {run.ttft_ms.mean():,.0f} ms, which is {ratio:.2f} times that of the "{name}" router. '
        f"This check allows {trace.band:g}. Your hit rate is {run.hit_rate:.0%} against its {best.hit_rate:.0%}, and "
        f"your busiest replica gets {busiest_share(run):.0%} of the requests against its {busiest_share(best):.0%}."
    )


def against_the_built_in(name: str, kind: str, band: float, points: int = 1) -> Part:
    """The drawn trace allows more, or a router near the limit would pass for a student and fail by chance in grading."""

    def draw(rng: Random) -> Case:
        return (Trace(kind, rng.randrange(10**6), 1.25 * band),)

    return Part(name, [(Trace(kind, 3, band),)], draw, points, draws=1)


ROUTE = Exercise(
    worked["route"],
    shape=[int],
    parts=[
        against_the_built_in("long chats", "long chats", 1.5),
        against_the_built_in("one document", "questions about one document", 1.5),
        against_the_built_in("beats the built in", "both at once", 0.8, points=2),
    ],
    mistakes=[
        mistakes.follows_into_overload,
        mistakes.ignores_the_cache,
        mistakes.counts_requests,
        mistakes.hits_as_work,
    ],
    hints=(
        "What must a replica do before this request gets its first token there?",
        "It must finish the prefills that it already has, and then compute the part of this prompt that misses. Both "
        "are numbers of tokens, so you can add them.",
        "Fill in the tokens.\n    ahead = [... for each in replicas]\n    return ahead.index(min(ahead))",
    ),
    objection=objection_to_routes,
    judged=True,
    examine=examples.examine_router,
    picture=examples.draw_routes,
    drive=routed,
    quote=lambda trace: f"route on {REPLICAS} replicas, whose traffic is {trace.kind}",
    retell=lambda choices: f"sent {[choices.count(number) for number in range(REPLICAS)]} requests to the replicas",
    may_use_library=True,
)

EXERCISES = [TOKENS_HIT, EVICTIONS, ADMISSION_ORDER, ROUTE]
