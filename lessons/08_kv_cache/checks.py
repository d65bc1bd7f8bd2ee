"""What is graded in chapter 8: cases, experiments and hints. The right answers are in assignment.md."""

from collections.abc import Callable
from random import Random

from workbook.check import Case, Exercise, Experiment, Maybe, Part, worked_solutions

from . import examples, mistakes
from .mistakes import Pairs, moments

worked = worked_solutions(__file__)

# ---- kv_capacity


def a_model(rng: Random) -> Case:
    kv_heads = rng.choice([3, 5, 8])  # With 1 or 2, a wrong count of heads would look like another mistake.
    shape = rng.randint(6, 80), kv_heads * rng.choice([1, 4, 8]), kv_heads, rng.choice([64, 128]), rng.choice([1, 2, 4])
    return rng.randint(1, 60) * 10**9, *shape


SMALL_MODEL = (3, 8, 2, 10, 2)  # A token takes 240 bytes.
VALUE_BYTES = "The size of a number is mishandled: each number of a key or a value takes `value_bytes`."
CAPACITY_RULES = [
    Experiment(
        "Bytes that are too few for another token are mishandled: only whole tokens count, so round down.",
        (24_239, *SMALL_MODEL),
        control=(24_000, *SMALL_MODEL),
    ),
    Experiment(
        "A token that fills the very last byte is not counted, and it should be.",
        (24_000, *SMALL_MODEL),
        control=(24_001, *SMALL_MODEL),
    ),
    Experiment(
        "`attention_heads` should play no part: only the KV heads store anything.",
        (24_000, 3, 8, 1, 10, 2),
        control=(24_000, 3, 1, 1, 10, 2),
    ),
    Experiment(VALUE_BYTES, (24_000, 3, 8, 2, 10, 4), control=(24_000, *SMALL_MODEL)),
    Experiment(VALUE_BYTES, (24_000, *SMALL_MODEL), control=(24_000, 3, 8, 2, 10, 1)),
]

KV_CAPACITY = Exercise(
    worked["kv_capacity"],
    shape=int,
    parts=[Part("tokens", [(10_000, *SMALL_MODEL), (239, *SMALL_MODEL)], a_model, experiments=CAPACITY_RULES)],
    mistakes=mistakes.KV_CAPACITY,
    hints=(
        "Find the bytes for one token first. One of the arguments is not needed.",
        "Each KV head of each layer stores two vectors for a token, and each vector has head_dim numbers.",
        "Only whole tokens fit.\n    per_token = 2 * layers * ...\n    return free_bytes // per_token",
    ),
    allowed=lambda *numbers: min(numbers) >= 1,
    walk=examples.walk_capacity,
)

# ---- free_blocks_after


def some_events(rng: Random) -> Case:
    events = [(rng.choice("ABC"), rng.choice([0, 1, 1, rng.randint(2, 12)])) for _ in range(rng.randint(1, 9))]
    return events, rng.randint(1, 7), rng.choice([1, 2, 4, 4, 8])


def script(events: str, total_blocks: int = 7) -> Case:
    """A case with blocks of 4 tokens. "A5 B0" stands for [("A", 5), ("B", 0)]."""
    return [(event[0], int(event[1:])) for event in events.split()], total_blocks, 4


ALLOCATOR_CASES = [
    script("A9 A8", 2),
    script(""),
    script("A5 A2 A2 A1"),
    script("A5 A6 A0"),
    script("A7 B11", 4),
    script("A5 A4", 4),
    script("A7 A0 A0"),
    script("A7 B0"),
]
ALLOCATOR_RULES = [
    Experiment(
        "You give the blocks that are taken, but each entry should be the blocks that are left free.",
        script("A20", 17),
        gives=[[20 / 4]],
    ),
    Experiment(
        "Tokens that exactly fill their blocks are miscounted: they need no further block.",
        script("A8"),
        control=script("A7"),
    ),
    Experiment(
        "Giving blocks back is mishandled: all of the request's blocks should come free, a part-filled one too.",
        script("A5 B2 A0"),
        control=script("A5 B2 C3"),
    ),
    Experiment(
        "An event that takes the last free block is mishandled: it fits, and should leave 0.",
        script("A7", 2),
        control=script("A7", 3),
    ),
    Experiment(
        "An event is refused although it fits: only the new blocks that it needs must be free, and that may be none.",
        script("A5 A1", 2),
        control=script("A5 A1"),
        gives=[[0, None]],
    ),
    Experiment(
        "What follows a refused event goes wrong: it should change nothing, and later events should go on.",
        script("A3 A19 A3 A0", 4),
        control=script("A3 A3 A0 B19", 4),
    ),
    Experiment(
        "A request that has given its blocks back is mishandled afterwards: it should have no tokens or blocks.",
        script("A7 A0 A1"),
        control=script("A7 A0 B1"),
    ),
]

FREE_BLOCKS_AFTER = Exercise(
    worked["free_blocks_after"],
    shape=[Maybe(int)],
    parts=[Part("allocator", ALLOCATOR_CASES, some_events, points=2, experiments=ALLOCATOR_RULES)],
    mistakes=mistakes.FREE_BLOCKS_AFTER,
    hints=(
        "Keep each request's number of tokens in a dict. Its blocks follow from that.",
        "A request with n tokens holds math.ceil(n / block_size) blocks. An event needs the difference between its "
        "blocks after and before, which is negative when it finishes.",
        "For each event:\n    before = cached.get(name, 0)\n    after = before + tokens if tokens else 0\n"
        "    more = math.ceil(after / block_size) - math.ceil(before / block_size)\n    if more > free:\n"
        "        results.append(None)\n    else:\n        ...",
    ),
    allowed=lambda events, total, size: min(total, size) >= 1 and all(tokens >= 0 for _, tokens in events),
    walk=examples.walk_blocks,
    picture=examples.draw_blocks,
)

# ---- plan_step


def a_step(rng: Random) -> Case:
    running, unfinished_prompt = [1] * rng.randint(0, 4), rng.randint(2, 20)
    if rng.random() < 0.3:
        running.insert(rng.randint(0, len(running)), unfinished_prompt)
    waiting = [rng.randint(1, 12) for _ in range(rng.randint(0, 4))]
    return running, waiting, rng.randint(1, 26), max(len(running) + rng.randint(0, 4), 1)


STEP_CASES = [
    ([1, 1], [20], 8, 4),
    ([1], [2], 8, 1),
    ([], [], 8, 4),
    ([1, 9], [], 6, 9),
    ([1], [2, 2, 2], 20, 2),
    ([], [2, 3], 20, 2),
]
OVERSPENT = "More than the budget is given out: each request should get at most what those before it have left."
IN_ORDER = "Requests are not served in the order of their lists, and they should be, whatever their lengths."
STEP_RULES = [
    Experiment(
        "Your list is too short: every request, running or waiting, has an entry, even if that is 0.",
        ([1], [9, 2, 2], 6, 3),
        gives=lambda given: len(given) < 4,
    ),
    Experiment(
        "A prompt that does not fit whole gets nothing, but it should get what is left of the budget.",
        ([1], [9], 6, 9),
        control=([1], [2], 20, 9),
        gives=[[1, 0], [1]],
    ),
    Experiment(
        "A running request that lacks several tokens is mishandled: it should get all that the budget allows.",
        ([5], [2], 20, 9),
        control=([1], [2], 20, 9),
    ),
    Experiment(OVERSPENT, ([4], [2, 9], 7, 9), gives=lambda given: sum(given) > 7),
    Experiment(OVERSPENT, ([1, 1, 1], [], 2, 9), gives=lambda given: sum(given) > 2),
    Experiment(IN_ORDER, ([], [5, 2, 9], 8, 9), gives=[[2, 5, 1]]),
    Experiment(IN_ORDER, ([], [9, 2], 6, 9), gives=[[4, 2]]),
    Experiment(IN_ORDER, ([9, 1], [], 6, 9), gives=[[5, 1], [1, 5]]),
]

PLAN_STEP = Exercise(
    worked["plan_step"],
    shape=[int],
    parts=[Part("step", STEP_CASES, a_step, points=2, experiments=STEP_RULES)],
    mistakes=mistakes.PLAN_STEP,
    hints=(
        "Running and waiting requests are treated almost alike. Try one loop over running + waiting.",
        "Each gets the smaller of what it lacks and what is left of the budget. Those beyond the first max_seqs get 0.",
        "Fill in one line.\n    given = []\n    for place, lacking in enumerate(running + waiting):\n"
        "        tokens = ... if place < max_seqs else 0\n        given.append(tokens)\n        token_budget -= tokens",
    ),
    allowed=lambda running, waiting, budget, seqs: min(*running, *waiting, budget, seqs) >= 1 and len(running) <= seqs,
    walk=examples.walk_plan,
    picture=examples.draw_plan,
)

# ---- choose_victims


def a_full_cache(rng: Random) -> Case:
    size = rng.choice([1, 2, 3, 4, 8, 16])
    blocks = [rng.choice([1, 1, 2, 3, 5]) for _ in range(rng.randint(1, 12))]
    computed = [size * held - rng.choice([0, 0, rng.randrange(size)]) for held in blocks]
    return computed, rng.choice([0, 0, 1, 2, 4]), size


VICTIM_CASES = [([4], 0, 4), ([], 0, 4), ([1, 3, 6, 7], 0, 4), ([4, 2], 1, 4)]
MISCOUNTED = "A victim's blocks are miscounted: it should free its tokens divided by block_size, rounded up."
VICTIM_RULES = [
    Experiment(
        "Nobody is preempted when a last block is exactly full and none is free, but that request needs a block.",
        ([8, 2], 0, 4),
        gives=[[]],
    ),
    Experiment(
        "You name one victim where more are needed. Count the blocks that it frees, and preempt again when they run out.",
        ([4] * 8 + [1, 1, 1], 0, 4),
        control=([4, 4, 1], 1, 4),
        gives=[[10]],
    ),
    Experiment(
        "The victim is not the newest request that is still running, and it should be, whoever asked.",
        ([5, 8, 13, 9], 0, 4),
        gives=[[0], [1], [2]],
    ),
    Experiment(
        "You preempt again after a victim has made room, but all its blocks come free, a part-filled one too.",
        ([4, 2, 2], 0, 4),
        control=([4, 2, 2], 1, 4),
        gives=[[2, 1, 0], [2, 1]],
    ),
    Experiment(
        "Nobody is preempted when two requests need a block and only one is free, but each takes its own.",
        ([4, 4, 2], 1, 4),
        control=([2, 4, 2, 2, 2], 0, 4),
        gives=[[]],
    ),
    Experiment(
        "The case in which the newest request is the one that asks is mishandled: it should be preempted itself.",
        ([2, 4], 0, 4),
        control=([2, 4, 2], 0, 4),
    ),
    Experiment(
        "A request that has been preempted still asks for a block, but it needs nothing more.",
        ([4, 2, 4], 0, 4),
        control=([4, 2, 2], 0, 4),
        gives=lambda victims: len(victims) > 1,
    ),
    Experiment(
        "The request that asked is not charged for its block, but it takes one of those that the victim freed.",
        ([4, 4, 4, 1, 1, 1], 0, 4),
        control=([4, 4, 1], 1, 4),
        gives=lambda victims: sorted(victims) == [4, 5],
    ),
    Experiment(
        "The victims are not listed in the order of their preemption, which is newest first.",
        ([4, 4, 2, 2], 0, 4),
        gives=[[2, 3]],
    ),
    Experiment(MISCOUNTED, ([4, 4, 2, 5], 0, 4), control=([4, 4, 2, 8], 0, 4)),
    Experiment(MISCOUNTED, ([4, 4, 2, 4], 0, 4), control=([4, 4, 1, 1], 0, 4), gives=[[3]]),
    Experiment(MISCOUNTED, ([4, 4, 4, 2, 10], 0, 4), control=([4, 4, 4, 2, 2], 2, 4)),
    Experiment(
        "Blocks of one token are mishandled: they are always full, so every request needs a new one.",
        ([1, 1], 0, 1),
        control=([3, 3], 0, 3),
        gives=[[]],
    ),
]

CHOOSE_VICTIMS = Exercise(
    worked["choose_victims"],
    shape=[int],
    parts=[Part("victims", VICTIM_CASES, a_full_cache, points=2, draws=200, experiments=VICTIM_RULES)],
    mistakes=mistakes.CHOOSE_VICTIMS,
    hints=(
        "Work from both ends: askers move forward from the oldest, and victims come off the end.",
        "A request needs a block if computed % block_size is 0. If none is free, preempt the last one, and then look "
        "at the same asker again. Stop when the two ends meet.",
        "The outline:\n    victims, asker, remaining = [], 0, len(computed)\n    while asker < remaining:\n"
        "        needs = 1 if computed[asker] % block_size == 0 else 0\n        if needs > free_blocks:\n"
        "            ...   # one fewer remains, and its blocks come back\n        else:\n"
        "            free_blocks -= needs\n            asker += 1",
    ),
    allowed=lambda computed, free, size: min([*computed, size]) >= 1 and free >= 0,
    walk=examples.walk_victims,
    picture=examples.draw_victims,
)

# ---- run_engine


def traffic(is_wanted: Callable[[Pairs, int], bool]) -> Callable[[Random], Case]:
    def draw(rng: Random) -> Case:
        while True:
            requests = [(rng.randint(1, 6), rng.randint(1, 7)) for _ in range(rng.randint(1, 7))]
            case = requests, max(map(sum, requests)) - 1 + rng.randint(0, 12)
            if is_wanted(*case):
                return case

    return draw


def is_far_from_preempting(requests: Pairs, kv_tokens: int) -> bool:
    """Whether the running requests always have a token to spare each, so that no rule of preemption plays a part."""
    return all(
        not moment.preempted and moment.cache(moment.decoding) + len(moment.decoding) <= kv_tokens
        for moment in moments(requests, kv_tokens)
    )


def preempts_and_admits_plainly(requests: Pairs, kv_tokens: int) -> bool:
    """Whether someone is preempted, while nobody is admitted with no room to spare and nobody could overtake."""
    story = list(moments(requests, kv_tokens))
    for moment in story:
        room = kv_tokens - moment.cache(list(moment.work))
        if (moment.admitted and room == 0) or any(moment.length[request] <= room for request in moment.waiting):
            return False
    return any(moment.preempted for moment in story)


ADMISSION_CASES = [([(3, 2), (4, 1), (1, 1)], 5), ([(4, 1)], 4), ([], 4), ([(7, 3)], 30), ([(2, 1)] * 3, 30)]
ADMISSION_RULES = [
    Experiment(
        "The results are in the order of finishing, but each should stand at its own request's place.",
        ([(2, 3), (7, 1)], 30),
        gives=[[(1, 7), (3, 4)]],
    ),
    Experiment(
        "When a request leaves, the one behind it misses its token in that step, even with cache to spare.",
        ([(1, 2), (1, 3)], 20),
        control=([(1, 3), (1, 2)], 20),
        gives=[[(2, 2), (4, 3)], [(2, 2), (4, 4)]],
    ),
    Experiment(
        "A request is admitted although it does not fit beside those that are running or were just admitted.",
        ([(5, 1), (5, 1)], 8),
        gives=[[(1, 5), (1, 5)]],
    ),
    Experiment(
        "Requests are not admitted in the order of the queue, and they should be, whatever their lengths.",
        ([(6, 1), (5, 1)], 8),
        gives=[[(2, 6), (1, 5)]],
    ),
    Experiment(
        "Whom you admit depends on output that has not been made yet, but only the present lengths need room.",
        ([(2, 4), (2, 1)], 6),
        control=([(2, 1), (2, 1)], 6),
        gives=[[(4, 5), (5, 2)]],
    ),
    Experiment(
        "A request whose length exactly fills the room that is left is mishandled: it fits, and should be admitted.",
        ([(3, 1), (4, 1)], 7),
        control=([(3, 1), (4, 1)], 8),
    ),
    Experiment(
        "The room for a newcomer is judged by the running requests' prompts, but their output is in the cache too.",
        ([(2, 5), (4, 2), (7, 1)], 10),
        control=([(5, 1), (6, 1)], 10),
        gives=lambda got: got[2:] == [(3, 7)],
    ),
]

PREEMPTION_CASES = [
    ([(2, 4), (2, 4)], 7),
    ([(3, 2)], 4),
    ([(2, 4), (2, 4), (5, 1), (6, 1)], 7),
    ([(1, 2), (1, 2), (1, 4), (1, 3)], 5),
]
ONE_VICTIM = ([(4, 4), (4, 4)], 11)  # B is preempted in step 3, and the right answer is [(4, 7), (6, 12)].
PREEMPTION_RULES = [
    Experiment(
        "Nobody is preempted when the running lengths outgrow the cache, but the newest should go back to the queue.",
        ONE_VICTIM,
        gives=[[(4, 7), (4, 7)]],
    ),
    Experiment(
        "A preemption adds no work, but the victim should compute its whole length again, on top of its earlier work.",
        ONE_VICTIM,
        gives=[[(4, 7), (6, 7)], [(4, 7), (6, 6)]],
    ),
    Experiment(
        "A victim is counted as computing a token in the step that preempts it, but rule 1 comes before rule 2.",
        ONE_VICTIM,
        control=([(4, 4)], 11),
        gives=[[(4, 7), (6, 13)]],
    ),
    Experiment(
        "Room is kept for tokens that have not been made yet, but only the present lengths count against the cache.",
        ([(4, 2), (4, 2)], 11),
        control=([(4, 2), (4, 2)], 12),
    ),
    Experiment(
        "Running lengths that exactly fill the cache are mishandled: only a larger sum preempts.",
        ([(4, 3), (4, 3)], 12),
        control=([(4, 3), (4, 3)], 13),
    ),
    Experiment(
        "A step that needs several victims is mishandled: preemption should go on, newest first, until the rest fit.",
        ([(1, 2)] * 6, 7),
        control=([(1, 2)] * 6, 11),
        gives=lambda got: got.count((2, 2)) > 3,  # Only three fit in step 2.
    ),
]

RUN_ENGINE = Exercise(
    worked["run_engine"],
    shape=[(int, int)],
    parts=[
        Part("admission", ADMISSION_CASES, traffic(is_far_from_preempting), experiments=ADMISSION_RULES),
        Part(
            "preemption", PREEMPTION_CASES, traffic(preempts_and_admits_plainly), points=2, experiments=PREEMPTION_RULES
        ),
    ],
    mistakes=mistakes.RUN_ENGINE,
    hints=(
        "Keep two lists of indexes, waiting and running, and each request's current length. Write one block of code "
        "for each numbered rule.",
        "A victim keeps its length. Admission adds that whole length to its work, and a step as an already running "
        "request adds 1. It has finished when its length reaches prompt + output.",
        "The first two rules, inside `while waiting or running:`\n"
        "    while sum(length[i] for i in running) > kv_tokens:\n        waiting.insert(0, running.pop())\n"
        "    for i in running:\n        work[i] += 1",
    ),
    allowed=lambda requests, kv_tokens: all(min(pair) >= 1 and sum(pair) - 1 <= kv_tokens for pair in requests),
    walk=examples.walk_engine,
    picture=examples.draw_engine,
)

EXERCISES = [KV_CAPACITY, FREE_BLOCKS_AFTER, PLAN_STEP, CHOOSE_VICTIMS, RUN_ENGINE]
