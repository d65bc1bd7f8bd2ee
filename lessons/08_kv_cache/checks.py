"""Chapter 8's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import math
from collections.abc import Callable
from random import Random

from workbook.check import Case, Exercise, Experiment, Maybe, Part, worked_solutions

from . import engine_examples, examples
from .engine import Pairs, is_far_from_preempting, moments, preempts_and_admits_plainly, totals
from .examples import Events

worked = worked_solutions(__file__)


# ---- kv_capacity

kv_capacity = worked["kv_capacity"]


def keys_only(free: int, layers: int, attention_heads: int, kv_heads: int, head_dim: int, value_bytes: int) -> int:
    """Only the key or only the value is counted.

    Each head stores a key and a value for every token.
    """
    return free // (layers * kv_heads * head_dim * value_bytes)


def query_heads(free: int, layers: int, attention_heads: int, kv_heads: int, head_dim: int, value_bytes: int) -> int:
    """Attention heads in place of KV heads.

    In most recent models several attention heads share one key and value, precisely to shrink the cache.
    """
    return kv_capacity(free, layers, attention_heads, attention_heads, head_dim, value_bytes)


def one_layer(free: int, layers: int, attention_heads: int, kv_heads: int, head_dim: int, value_bytes: int) -> int:
    """Only one layer is counted.

    Every layer has keys and values of its own.
    """
    return kv_capacity(free, 1, attention_heads, kv_heads, head_dim, value_bytes)


def one_byte_values(
    free: int, layers: int, attention_heads: int, kv_heads: int, head_dim: int, value_bytes: int
) -> int:
    """The size of a number plays no part.

    Each number of a key or a value takes value_bytes.
    """
    return kv_capacity(free, layers, attention_heads, kv_heads, head_dim, 1)


def part_of_a_token(
    free: int, layers: int, attention_heads: int, kv_heads: int, head_dim: int, value_bytes: int
) -> float:
    """The result is not a whole number.

    Part of a token is no use. Divide with // to round down.
    """
    return free / (2 * layers * kv_heads * head_dim * value_bytes)


def a_model(rng: Random) -> Case:
    kv_heads = rng.choice([3, 5, 8])  # With 1 or 2, a wrong count of heads would look like another mistake.
    shape = rng.randint(6, 80), kv_heads * rng.choice([1, 4, 8]), kv_heads, rng.choice([64, 128]), rng.choice([1, 2, 4])
    return rng.randint(1, 60) * 10**9, *shape


LEFT_OVER = "Bytes that are too few for another token are mishandled: only whole tokens count, so round down."
EXACT_FIT = "A token that fills the very last byte is not counted, and it should be."
ROUNDING_RULES = [
    Experiment(LEFT_OVER, (24_239, 3, 8, 2, 10, 2), (24_000, 3, 8, 2, 10, 2)),
    Experiment(EXACT_FIT, (24_000, 3, 8, 2, 10, 2), (24_001, 3, 8, 2, 10, 2)),
]

KV_CAPACITY = Exercise(
    kv_capacity,
    int,
    [Part("tokens", [(10_000, 3, 8, 2, 10, 2), (239, 3, 8, 2, 10, 2)], a_model, experiments=ROUNDING_RULES)],
    [keys_only, query_heads, one_layer, one_byte_values, part_of_a_token],
    (
        "Find the bytes for one token first. One of the arguments is not needed.",
        "Each KV head of each layer stores two vectors for a token, and each vector has head_dim numbers.",
        "Only whole tokens fit.\n    per_token = 2 * layers * ...\n    return free_bytes // per_token",
    ),
    allowed=lambda *numbers: min(numbers) >= 1,
    walk=examples.walk_capacity,
    examine=examples.examine_capacity,
)

# ---- free_blocks_after

free_blocks_after = worked["free_blocks_after"]


def keep_books(
    events: Events, total: int, blocks: Callable[[list[list[int]]], int], undo: bool = True
) -> list[int | None]:
    """The loop that the mistakes share. `blocks` counts the blocks for each request's list of additions."""
    added: dict[str, list[int]] = {}
    results: list[int | None] = []
    for name, tokens in events:
        wanted = added | {name: [*added.get(name, []), tokens] if tokens else []}
        free = total - blocks(list(wanted.values()))
        added = wanted if free >= 0 or not undo else added
        results.append(free if free >= 0 else None)
    return results


def rounds_blocks_down(events: Events, total: int, size: int) -> list[int | None]:
    """The blocks are rounded down.

    A block that holds one token is as taken as one that is full.
    """
    return keep_books(events, total, lambda requests: sum(sum(each) // size for each in requests))


def fresh_blocks_each_time(events: Events, total: int, size: int) -> list[int | None]:
    """Every addition takes fresh blocks.

    New tokens first fill the room in the request's last block. Otherwise each decode would cost a whole block.
    """
    return keep_books(events, total, lambda requests: sum(math.ceil(n / size) for each in requests for n in each))


def shares_blocks(events: Events, total: int, size: int) -> list[int | None]:
    """Requests share their part-filled blocks.

    A block belongs to one request, so round up for each request separately.
    """
    return keep_books(events, total, lambda requests: math.ceil(sum(map(sum, requests)) / size))


def refusal_counts(events: Events, total: int, size: int) -> list[int | None]:
    """A refused addition is recorded all the same.

    Check that there is room before you change anything.
    """
    return keep_books(events, total, lambda requests: sum(math.ceil(sum(each) / size) for each in requests), undo=False)


def some_events(rng: Random) -> Case:
    events = [(rng.choice("ABC"), rng.choice([0, 1, 1, rng.randint(2, 12)])) for _ in range(rng.randint(1, 9))]
    return events, rng.randint(1, 7), rng.choice([1, 2, 4, 4, 8])


def script(events: str, total_blocks: int = 7) -> Case:
    """A case with blocks of 4 tokens. "A5 B0" stands for [("A", 5), ("B", 0)]."""
    return [(event[0], int(event[1:])) for event in events.split()], total_blocks, 4


IN_USE = "You give the blocks that are taken, but each entry should be the blocks that are left free."
UNCHANGED = "An entry leaves out the blocks that its own event takes, but it should be what is free after the event."
IN_TOKENS = "You count the cache in tokens, but it is given, taken and reported in whole blocks."
PART_FILLED = "A part-filled block is miscounted: it should be taken whole, however few tokens it holds."
JUST_FULL = "Tokens that exactly fill their blocks are miscounted: they need no further block."
SECOND = "A second request is mishandled: it should take blocks of its own from those left, and get an entry."
GROWS = "A request that adds tokens again is mishandled: it should keep what it has, and fill its last block first."
RELEASE = "Giving blocks back is mishandled: all of the request's blocks should come free, a part-filled one too."
LAST_BLOCK = "An event that takes the last free block is mishandled: it fits, and should leave 0."
TOO_FEW = "An event that needs more blocks than are free is mishandled: it should be refused, with an entry of None."
NEEDS_FEWER = (
    "An event is refused although it fits: only the new blocks that it needs must be free, and that may be none."
)
AFTER_REFUSAL = "What follows a refused event goes wrong: it should change nothing, and later events should go on."
AFTER_RELEASE = "A request that has given its blocks back is mishandled afterwards: it should have no tokens or blocks."
HOLDS_NOTHING = (
    "A request that gives back blocks when it has none is mishandled: the free blocks should stay as they are."
)
ALLOCATOR_RULES = [
    Experiment(IN_USE, script("A20", 17), gives=lambda free: free == [5]),
    Experiment(UNCHANGED, script("A20", 17), gives=lambda free: free == [17]),
    Experiment(IN_TOKENS, script("A8", 17), gives=lambda free: free in ([60], [9])),
    Experiment(PART_FILLED, script("A5"), script("A8")),
    Experiment(JUST_FULL, script("A8"), script("A7")),
    Experiment(SECOND, script("A5 B2"), script("A5")),
    Experiment(GROWS, script("A5 A2 A2 A1"), script("A5 B2 C3")),
    Experiment(RELEASE, script("A5 B2 A0"), script("A5 B2 C3")),
    Experiment(RELEASE, script("A5 A6 A0"), script("A5 A6")),
    Experiment(LAST_BLOCK, script("A7", 2), script("A7", 3)),
    Experiment(TOO_FEW, script("A7 B11", 4), script("A7 B11")),
    Experiment(NEEDS_FEWER, script("A5 A1", 2), script("A5 A1"), lambda free: free == [0, None]),
    Experiment(NEEDS_FEWER, script("A5 A4", 4), script("A5 A4"), lambda free: free == [2, None]),
    Experiment(AFTER_REFUSAL, script("A3 A19 A3", 4), script("A3 A3 A19", 4)),
    Experiment(AFTER_REFUSAL, script("A3 A19 A0", 4), script("A3 A0 B19", 4)),
    Experiment(AFTER_RELEASE, script("A7 A0 A1"), script("A7 A0 B1")),
    Experiment(AFTER_RELEASE, script("A7 A0 A0"), script("A7 A0 B0")),
    Experiment(HOLDS_NOTHING, script("A7 B0"), script("A7 A0")),
]

FREE_BLOCKS_AFTER = Exercise(
    free_blocks_after,
    [Maybe(int)],
    [Part("allocator", [script("A9 A8", 2), script("")], some_events, points=2, experiments=ALLOCATOR_RULES)],
    [rounds_blocks_down, fresh_blocks_each_time, shares_blocks, refusal_counts],
    (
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

plan_step = worked["plan_step"]


def decodes_are_free(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Decodes are outside the budget.

    The budget limits all the tokens in a step, and each decode is one of them.
    """
    return plan_step(running, waiting, budget + running.count(1), max_seqs)


def waiting_go_first(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Waiting requests go first.

    Then one long prompt takes the whole budget, and every running stream stalls.
    """
    admitted = plan_step([], waiting, budget, max_seqs - len(running))
    return plan_step(running, [], budget - sum(admitted), max_seqs) + admitted


def running_need_no_slot(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Only the newcomers are counted against max_seqs.

    The running requests hold slots too.
    """
    return plan_step(running, waiting, budget, max_seqs + len(running))


def one_slot_more(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """One request more than max_seqs is let in.

    A newcomer needs a free slot, so there must be fewer than max_seqs requests before it joins them.
    """
    return plan_step(running, waiting, budget, max_seqs + 1)


def ignores_slots(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Requests beyond max_seqs get tokens.

    A request needs a slot as well as tokens.
    """
    return plan_step(running, waiting, budget, len(running + waiting))


def a_step(rng: Random) -> Case:
    running, unfinished_prompt = [1] * rng.randint(0, 4), rng.randint(2, 20)
    if rng.random() < 0.3:
        running.insert(rng.randint(0, len(running)), unfinished_prompt)
    waiting = [rng.randint(1, 12) for _ in range(rng.randint(0, 4))]
    return running, waiting, rng.randint(1, 26), max(len(running) + rng.randint(0, 4), 1)


LEFT_OUT = "The running requests have no entries in your list, but they should come first in it."
NOT_ADMITTED = (
    "A waiting request gets nothing although there is budget and a slot for it, but it should get its prompt."
)
NOT_CHUNKED = "A prompt that does not fit whole gets nothing, but it should get what is left of the budget."
OVERSPENT = "More than the budget is given out: each request should get at most what those before it have left."
PREFILLING = "A running request that lacks several tokens is mishandled: it should get all that the budget allows."
SPENT = "A request that finds the budget spent is mishandled: it should have an entry in the list, and that is 0."
NO_SLOT = "A request beyond the first max_seqs gets tokens, but it needs a slot too, and the running ones hold theirs."
NO_ENTRY = "A request that finds no slot has no entry in your list, but it should have a 0."
LAST_SLOT = "The last slot is mishandled: a request may join if that makes exactly max_seqs in all."
IN_ORDER = "Requests are not served in the order of their lists, and they should be, whatever their lengths."
STEP_RULES = [
    Experiment(LEFT_OUT, ([1], [2], 20, 9), gives=lambda given: given == [2]),
    Experiment(NOT_ADMITTED, ([1], [2], 20, 9), gives=lambda given: given in ([1, 0], [1])),
    Experiment(NOT_CHUNKED, ([1], [9], 6, 9), ([1], [2], 20, 9), lambda given: given in ([1, 0], [1])),
    Experiment(OVERSPENT, ([], [4, 9], 7, 9), gives=lambda given: given in ([4, 9], [4, 7])),
    Experiment(OVERSPENT, ([4], [9], 7, 9), gives=lambda given: given in ([4, 6], [4, 7])),
    Experiment(OVERSPENT, ([1, 9], [], 6, 9), gives=lambda given: given in ([1, 9], [1, 6])),
    Experiment(OVERSPENT, ([1, 1, 1], [], 2, 9), gives=lambda given: given == [1, 1, 1]),
    Experiment(PREFILLING, ([5], [2], 20, 9), ([1], [2], 20, 9)),
    Experiment(PREFILLING, ([1, 9], [], 6, 9), ([1], [9], 6, 9), lambda given: given in ([1, 0], [1])),
    Experiment(SPENT, ([], [9, 9, 9], 6, 9), ([], [9], 6, 9), lambda given: given[:1] == [6] and sum(given) <= 6),
    Experiment(NO_SLOT, ([1], [2, 2, 2], 20, 2), gives=lambda given: given in ([1, 2, 2, 2], [1, 2, 2, 0], [1, 2, 2])),
    Experiment(
        NO_ENTRY, ([1], [2, 2, 2], 20, 2), ([1], [2], 20, 9), lambda given: given in ([1, 2], [1, 2, 0], [1, 2, 2])
    ),
    Experiment(LAST_SLOT, ([], [2, 3], 20, 2), ([], [2, 3], 20, 3)),
    Experiment(IN_ORDER, ([], [5, 2, 9], 8, 9), gives=lambda given: given in ([2, 5, 1], [0, 0, 8])),
    Experiment(IN_ORDER, ([], [9, 2], 6, 9), gives=lambda given: given == [4, 2]),
    Experiment(IN_ORDER, ([9, 1], [], 6, 9), gives=lambda given: given in ([5, 1], [1, 5])),
]

PLAN_STEP = Exercise(
    plan_step,
    [int],
    [Part("step", [([1, 1], [20], 8, 4), ([1], [2], 8, 1), ([], [], 8, 4)], a_step, 2, experiments=STEP_RULES)],
    [decodes_are_free, waiting_go_first, running_need_no_slot, one_slot_more, ignores_slots],
    (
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

choose_victims = worked["choose_victims"]


def frees_one_block(computed: list[int], free: int, size: int) -> list[int]:
    """Only one of a victim's blocks comes back into use.

    It loses its whole cache, so all of its blocks come back, and later requests can take them.
    """
    return choose_victims([tokens % size or size for tokens in computed], free, size)


def everyone_needs_a_block(computed: list[int], free: int, size: int) -> list[int]:
    """A request with room in its last block takes a new one.

    A request needs one only when its last block is exactly full.
    """
    return choose_victims([math.ceil(tokens / size) * size for tokens in computed], free, size)


def a_full_cache(rng: Random) -> Case:
    size = rng.choice([1, 2, 3, 4, 8, 16])
    blocks = [rng.choice([1, 1, 2, 3, 5]) for _ in range(rng.randint(1, 12))]
    computed = [size * held - rng.choice([0, 0, rng.randrange(size)]) for held in blocks]
    return computed, rng.choice([0, 0, 1, 2, 4]), size


HAS_ROOM = "You preempt although every last block has room, but a request needs a block only when its last is full."
IS_FULL = "Nobody is preempted when a last block is exactly full and none is free, but that request needs a block."
NOT_NEWEST = "The victim is not the newest request that is still running, and it should be, whoever asked."
NOT_INDEXES = "You give a victim's tokens, but the list should hold its index."
SEVERAL_BLOCKS = "A request with several full blocks is not seen to need another, but any multiple of block_size does."
IS_FREE = "You preempt although a block is free, but a request should take a free block first."
NOT_FREED = "You preempt again after a victim has made room, but all its blocks come free, a part-filled one too."
TAKEN_TWICE = "Nobody is preempted when two requests need a block and only one is free, but each takes its own."
ITSELF = "The case in which the newest request is the one that asks is mishandled: it should be preempted itself."
STILL_ASKS = "A request that has been preempted still asks for a block, but it needs nothing more."
ONLY_ONE = "You stop at one victim, but every later request that needs a block and finds none preempts again."
NEVER_PAYS = "The request that asked is not charged for its block, but it takes one of those that the victim freed."
ORDER = "The victims are not listed in the order of their preemption, which is newest first."
TWICE = "The same request is preempted twice, but the next victim is the newest that is still running."
ITS_BLOCKS = "A victim's blocks are miscounted: it should free its tokens divided by block_size, rounded up."
ONE_TOKEN = "Blocks of one token are mishandled: they are always full, so every request needs a new one."
VICTIM_RULES = [
    Experiment(HAS_ROOM, ([1, 3, 6, 7], 0, 4), gives=lambda victims: victims in ([3], [3, 2], [0], [1], [1, 3])),
    Experiment(IS_FULL, ([4, 2], 0, 4), gives=lambda victims: victims == []),
    Experiment(NOT_NEWEST, ([5, 8, 13, 9], 0, 4), gives=lambda victims: victims in ([0], [1], [2])),
    Experiment(NOT_INDEXES, ([4, 9], 0, 4), gives=lambda victims: victims == [9]),
    Experiment(SEVERAL_BLOCKS, ([8, 2], 0, 4), ([4, 2], 0, 4), lambda victims: victims == []),
    Experiment(IS_FREE, ([4, 2], 1, 4), ([2, 2], 1, 4)),
    Experiment(NOT_FREED, ([4, 2, 2], 0, 4), ([4, 2, 2], 1, 4), lambda victims: victims in ([2, 1, 0], [2, 1])),
    Experiment(TAKEN_TWICE, ([4, 4, 2], 1, 4), ([2, 4, 2, 2, 2], 0, 4), lambda victims: victims == []),
    Experiment(ITSELF, ([2, 4], 0, 4), ([2, 4, 2], 0, 4)),
    Experiment(STILL_ASKS, ([4, 2, 4], 0, 4), ([4, 2, 2], 0, 4), lambda victims: len(victims) > 1),
    Experiment(ONLY_ONE, ([4] * 8 + [1, 1, 1], 0, 4), ([4, 4, 1], 1, 4), lambda victims: victims == [10]),
    Experiment(NEVER_PAYS, ([4, 4, 4, 1, 1, 1], 0, 4), ([4, 4, 1], 1, 4), lambda victims: victims in ([5, 4], [4, 5])),
    Experiment(ORDER, ([4, 4, 2, 2], 0, 4), gives=lambda victims: victims == [2, 3]),
    Experiment(TWICE, ([4, 4, 2, 2], 0, 4), gives=lambda victims: victims == [3, 3]),
    Experiment(ITS_BLOCKS, ([4, 4, 2, 5], 0, 4), ([4, 4, 2, 8], 0, 4)),
    Experiment(ITS_BLOCKS, ([4, 4, 2, 4], 0, 4), ([4, 4, 1, 1], 0, 4), lambda victims: victims == [3]),
    Experiment(ITS_BLOCKS, ([4, 4, 4, 2, 10], 0, 4), ([4, 4, 4, 2, 2], 2, 4)),
    Experiment(ONE_TOKEN, ([1, 1], 0, 1), ([3, 3], 0, 3), lambda victims: victims == []),
]

CHOOSE_VICTIMS = Exercise(
    choose_victims,
    [int],
    [Part("victims", [([4], 0, 4), ([], 0, 4)], a_full_cache, points=2, draws=200, experiments=VICTIM_RULES)],
    [frees_one_block, everyone_needs_a_block],
    (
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

run_engine = worked["run_engine"]


def counts_from_zero(requests: Pairs, kv_tokens: int) -> Pairs:
    """Every finish is one step early.

    Steps are counted from 1, so a request that is admitted at once and makes one token finishes in step 1.
    """
    return [(step - 1, work) for step, work in run_engine(requests, kv_tokens)]


def recomputes_prompt_only(requests: Pairs, kv_tokens: int) -> Pairs:
    """Only the prompt is computed again.

    The cache also held the victim's output so far, and that is gone too.
    """
    return totals(moments(requests, kv_tokens, prompt_only=True))


def overtakes(requests: Pairs, kv_tokens: int) -> Pairs:
    """A request that fits overtakes one that does not.

    Then a stream of short requests could keep a long one out for ever. Stop at the first that does not fit.
    """
    return totals(moments(requests, kv_tokens, overtaking=True))


def oldest_is_victim(requests: Pairs, kv_tokens: int) -> Pairs:
    """The oldest request is preempted.

    It usually has the most to lose, and is nearest to finishing. Take the one that was admitted last.
    """
    return totals(moments(requests, kv_tokens, victim=0))


def victim_to_the_back(requests: Pairs, kv_tokens: int) -> Pairs:
    """A victim goes to the back of the queue.

    It arrived before everyone who is waiting, and its caller is in the middle of an answer. It goes to the front.
    """
    return totals(moments(requests, kv_tokens, to_back=True))


def victim_starts_over(requests: Pairs, kv_tokens: int) -> Pairs:
    """A victim loses its output.

    The caller has already received those tokens. Only the cache is lost, and one prefill rebuilds it.
    """
    return totals(moments(requests, kv_tokens, restarts=True))


def traffic(is_wanted: Callable[[Pairs, int], bool]) -> Callable[[Random], Case]:
    def draw(rng: Random) -> Case:
        while True:
            requests = [(rng.randint(1, 6), rng.randint(1, 7)) for _ in range(rng.randint(1, 7))]
            case = requests, max(map(sum, requests)) - 1 + rng.randint(0, 12)
            if is_wanted(*case):
                return case

    return draw


def alone(results: Pairs, finding: str) -> Experiment:
    """A single request, with cache to spare. It finishes in step 3, and computes 7 + 1 + 1 tokens."""
    return Experiment(finding, ([(7, 3)], 30), gives=lambda got: got in [[result] for result in results])


RESERVES = "Whom you admit depends on output that has not been made yet, but only the present lengths need room."
JUST_FITS = "A request whose length exactly fills the room that is left is mishandled: it fits, and should be admitted."
ONE_A_STEP = "Only one request is admitted in a step, but admission goes on until one does not fit."
BY_FINISH = "The results are in the order of finishing, but each should stand at its own request's place."
OUT_OF_TURN = "Requests are not admitted in the order of the queue, and they should be, whatever their lengths."
NO_LIMIT = "A request is admitted although it does not fit beside those that are running or were just admitted."
GROWN = "The room for a newcomer is judged by the running requests' prompts, but their output is in the cache too."
SKIPPED = "When a request leaves, the one behind it misses its token in that step, even with cache to spare."
ADMISSION_RULES = [
    alone([(4, 9), (4, 10)], "A lone request finishes a step late: it should make a token in the step that admits it."),
    alone([(2, 9), (2, 10)], "A lone request finishes a step early: steps count from 1, and each makes one token."),
    alone([(3, 10)], "A lone request computes one token too many: it should be its prompt, and 1 in each later step."),
    alone([(3, 7)], "Decodes are not counted as work, but a running request computes 1 token in each later step."),
    alone([(3, 2), (3, 3)], "The prompt is not counted as work, but on admission a request computes its whole length."),
    alone([(3, 24)], "A running request computes its whole length in every step, but after admission it computes 1."),
    alone([(9, 3)], "The two values are swapped: the step comes first, and then the tokens computed."),
    Experiment(BY_FINISH, ([(2, 3), (7, 1)], 30), gives=lambda got: got == [(1, 7), (3, 4)]),
    Experiment(
        SKIPPED, ([(1, 2), (1, 3)], 20), ([(1, 3), (1, 2)], 20), lambda got: got in ([(2, 2), (4, 3)], [(2, 2), (4, 4)])
    ),
    Experiment(ONE_A_STEP, ([(2, 1)] * 3, 30), gives=lambda got: got == [(1, 2), (2, 2), (3, 2)]),
    Experiment(NO_LIMIT, ([(5, 1), (5, 1)], 8), gives=lambda got: got == [(1, 5), (1, 5)]),
    Experiment(OUT_OF_TURN, ([(6, 1), (5, 1)], 8), gives=lambda got: got == [(2, 6), (1, 5)]),
    Experiment(RESERVES, ([(2, 4), (2, 1)], 6), ([(2, 1), (2, 1)], 6), lambda got: got == [(4, 5), (5, 2)]),
    Experiment(JUST_FITS, ([(2, 1), (3, 1)], 5), ([(2, 1), (3, 1)], 6)),
    Experiment(GROWN, ([(2, 5), (4, 2), (7, 1)], 10), ([(5, 1), (6, 1)], 10), lambda got: got[2:] == [(3, 7)]),
]

NEVER = "Nobody is preempted when the running lengths outgrow the cache, but the newest should go back to the queue."
NO_COST = "A preemption adds no work, but the victim should compute its whole length again, on top of its earlier work."
COMES_BACK = "A victim is admitted again as soon as its prompt fits, but its whole length needs room."
TOO_SOON = "Room is kept for tokens that have not been made yet, but only the present lengths count against the cache."
PAID_TO_GO = "A victim is counted as computing a token in the step that preempts it, but rule 1 comes before rule 2."
JUST_FULL_CACHE = "Running lengths that exactly fill the cache are mishandled: only a larger sum preempts."
SEVERAL = "A step that needs several victims is mishandled: preemption should go on, newest first, until the rest fit."
PREEMPTION_RULES = [
    Experiment(NEVER, ([(4, 4), (4, 4)], 11), gives=lambda got: got == [(4, 7), (4, 7)]),
    Experiment(NO_COST, ([(4, 4), (4, 4)], 11), gives=lambda got: got in ([(4, 7), (6, 7)], [(4, 7), (6, 6)])),
    Experiment(PAID_TO_GO, ([(4, 4), (4, 4)], 11), ([(4, 4)], 11), lambda got: got == [(4, 7), (6, 13)]),
    Experiment(
        COMES_BACK, ([(4, 4), (4, 4)], 11), ([(2, 5), (4, 2), (7, 1)], 10), lambda got: got == [(4, 7), (4, 18)]
    ),
    Experiment(TOO_SOON, ([(4, 2), (4, 2)], 11), ([(4, 2), (4, 2)], 12)),
    Experiment(JUST_FULL_CACHE, ([(4, 3), (4, 3)], 12), ([(4, 3), (4, 3)], 13)),
    Experiment(SEVERAL, ([(1, 2)] * 6, 7), ([(1, 2)] * 6, 11)),
]

RUN_ENGINE = Exercise(
    run_engine,
    [(int, int)],
    [
        Part(
            "admission",
            [([(3, 2), (4, 1), (1, 1)], 5), ([(4, 1)], 4), ([], 4)],
            traffic(is_far_from_preempting),
            experiments=ADMISSION_RULES,
        ),
        Part(
            "preemption",
            [
                ([(2, 4), (2, 4)], 7),
                ([(3, 2)], 4),
                ([(2, 4), (2, 4), (5, 1), (6, 1)], 7),
                ([(1, 2), (1, 2), (1, 4), (1, 3)], 5),
            ],
            traffic(preempts_and_admits_plainly),
            points=2,
            experiments=PREEMPTION_RULES,
        ),
    ],
    [
        counts_from_zero,
        recomputes_prompt_only,
        overtakes,
        oldest_is_victim,
        victim_to_the_back,
        victim_starts_over,
    ],
    (
        "Keep two lists of indexes, waiting and running, and each request's current length. Write one block of code "
        "for each numbered rule.",
        "A victim keeps its length. Admission adds that whole length to its work, and a step as an already running "
        "request adds 1. It has finished when its length reaches prompt + output.",
        "The first two rules, inside `while waiting or running:`\n"
        "    while sum(length[i] for i in running) > kv_tokens:\n        waiting.insert(0, running.pop())\n"
        "    for i in running:\n        work[i] += 1",
    ),
    allowed=lambda requests, kv_tokens: all(min(each) >= 1 and sum(each) - 1 <= kv_tokens for each in requests),
    walk=engine_examples.walk_engine,
    examine=engine_examples.examine_engine,
    picture=engine_examples.draw_engine,
)

EXERCISES = [KV_CAPACITY, FREE_BLOCKS_AFTER, PLAN_STEP, CHOOSE_VICTIMS, RUN_ENGINE]
