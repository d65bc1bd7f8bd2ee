"""Chapter 8's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

from workbook.check import Case, Exercise, Maybe, Part, worked_solutions

from . import engine_examples, examples
from .engine import Pairs, moments, totals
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
    """Numbers are counted in place of bytes.

    Each number takes value_bytes.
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
    kv_heads = rng.choice([1, 4, 8])
    shape = rng.randint(6, 80), kv_heads * rng.choice([1, 4, 8]), kv_heads, rng.choice([64, 128]), rng.choice([1, 2, 4])
    return rng.randint(1, 60) * 10**9, *shape


KV_CAPACITY = Exercise(
    kv_capacity,
    int,
    [Part("tokens", [(10_000, 3, 8, 2, 10, 2), (480, 3, 8, 2, 10, 2), (239, 3, 8, 2, 10, 2)], a_model)],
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


FREE_BLOCKS_AFTER = Exercise(
    free_blocks_after,
    [Maybe(int)],
    [
        Part(
            "allocator",
            [([("A", 5), ("A", 1), ("B", 1), ("A", 0)], 3, 4), ([("A", 9), ("A", 8)], 2, 4), ([], 2, 4)],
            some_events,
            points=2,
        )
    ],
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


def never_chunks(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """A prompt that does not fit gets nothing.

    It should get what is left of the budget. A prompt longer than the whole budget would otherwise never run.
    """
    given = plan_step(running, waiting, budget, max_seqs)
    return given[: len(running)] + [
        n if n == lacking else 0 for n, lacking in zip(given[len(running) :], waiting, strict=True)
    ]


def skips_long_prompts(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """A prompt that does not fit is passed over.

    It should get what is left of the budget. Otherwise short prompts could overtake it for ever.
    """
    given = plan_step(running, [], budget, max_seqs)
    for lacking in waiting:
        fits = lacking <= budget - sum(given) and len(given) - given.count(0) < max_seqs
        given.append(lacking if fits else 0)
    return given


def running_need_no_slot(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Only the newcomers are counted against max_seqs.

    The running requests hold slots too.
    """
    return plan_step(running, waiting, budget, max_seqs + len(running))


def ignores_slots(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """max_seqs is ignored.

    A request needs a slot as well as tokens.
    """
    return plan_step(running, waiting, budget, len(running + waiting))


def a_step(rng: Random) -> Case:
    running, unfinished_prompt = [1] * rng.randint(0, 4), rng.randint(2, 20)
    if rng.random() < 0.3:
        running.append(unfinished_prompt)
    waiting = [rng.randint(1, 12) for _ in range(rng.randint(0, 4))]
    return running, waiting, len(running) + rng.randint(1, 24), max(len(running) + rng.randint(0, 4), 1)


PLAN_STEP = Exercise(
    plan_step,
    [int],
    [Part("step", [([1, 1], [20], 8, 4), ([1], [2, 2], 8, 2), ([1, 9], [3], 8, 4), ([], [], 8, 4)], a_step, points=2)],
    [decodes_are_free, waiting_go_first, never_chunks, skips_long_prompts, running_need_no_slot, ignores_slots],
    (
        "Running and waiting requests are treated almost alike. Try one loop over running + waiting.",
        "Each gets the smaller of what it lacks and what is left of the budget. Those beyond the first max_seqs get 0.",
        "Fill in one line.\n    given = []\n    for place, lacking in enumerate(running + waiting):\n"
        "        tokens = ... if place < max_seqs else 0\n        given.append(tokens)\n        token_budget -= tokens",
    ),
    allowed=lambda running, waiting, budget, seqs: (
        min(*running, *waiting, budget, seqs) >= 1 and len(running) <= min(budget, seqs) and set(running[:-1]) <= {1}
    ),
    walk=examples.walk_plan,
    picture=examples.draw_plan,
)

# ---- choose_victims

choose_victims = worked["choose_victims"]


def preempts_the_asker(computed: list[int], free: int, size: int) -> list[int]:
    """The request that asks is always the one preempted.

    The newest goes, whoever asked. That way the oldest always advances, so the server cannot go round in circles.
    """
    victims = []
    for asker, tokens in enumerate(computed):
        if tokens % size == 0:
            if free == 0:
                victims.append(asker)
            free += -1 if free else tokens // size
    return victims


def frees_one_block(computed: list[int], free: int, size: int) -> list[int]:
    """A victim frees only one block.

    It loses its whole cache, so all of its blocks come back.
    """
    return choose_victims([tokens % size or size for tokens in computed], free, size)


def keeps_last_block(computed: list[int], free: int, size: int) -> list[int]:
    """A victim's part-filled block is not freed.

    Its blocks are its tokens divided by the block size, rounded up.
    """
    victims, running = [], list(range(len(computed)))
    for asker in (i for i, tokens in enumerate(computed) if tokens % size == 0):
        while asker in running and not free:
            victims.append(running.pop())
            free += computed[victims[-1]] // size
        free -= asker in running
    return victims


def asker_never_pays(computed: list[int], free: int, size: int) -> list[int]:
    """After a preemption, the request that asked is not charged for its block.

    It takes one of the blocks that the victim freed, which leaves one fewer for the requests behind it.
    """
    victims, running = [], list(range(len(computed)))
    for _ in (i for i, tokens in enumerate(computed) if tokens % size == 0 and i in running):
        if free:
            free -= 1
        else:
            victims.append(running.pop())
            free += math.ceil(computed[victims[-1]] / size)
    return victims


def everyone_needs_a_block(computed: list[int], free: int, size: int) -> list[int]:
    """Every decode takes a new block.

    A request needs one only when its last block is exactly full.
    """
    return choose_victims([math.ceil(tokens / size) * size for tokens in computed], free, size)


def a_full_cache(rng: Random) -> Case:
    size = rng.choice([2, 4, 8])
    computed = [size * rng.randint(1, 3) - rng.choice([0, 0, rng.randrange(size)]) for _ in range(rng.randint(1, 7))]
    return computed, rng.randint(0, 2), size


CHOOSE_VICTIMS = Exercise(
    choose_victims,
    [int],
    [
        Part(
            "victims",
            [([8, 5], 0, 4), ([5, 8], 0, 4), ([4, 4, 5], 0, 4), ([5, 6], 0, 4), ([4, 4, 3, 2], 0, 4), ([4], 0, 4)],
            a_full_cache,
            points=2,
        )
    ],
    [preempts_the_asker, frees_one_block, keeps_last_block, asker_never_pays, everyone_needs_a_block],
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
    examine=partial(examples.examine_victims, choose_victims),
    picture=examples.draw_victims,
)

# ---- run_engine

run_engine = worked["run_engine"]


def cache_never_grows(requests: Pairs, kv_tokens: int) -> Pairs:
    """The cache holds only the prompts.

    Every token that is generated joins the cache too. That is why a request that fitted can be thrown out later.
    """
    finishes: list[int] = []
    step = 0
    for prompt, output in requests:
        while prompt + sum(requests[i][0] for i, finish in enumerate(finishes) if finish > step) > kv_tokens:
            step += 1
        finishes.append(step + output)
    return [(finish, sum(request) - 1) for finish, request in zip(finishes, requests, strict=True)]


def free_preemption(requests: Pairs, kv_tokens: int) -> Pairs:
    """Preemption costs nothing.

    A victim's cache is gone. When it comes back, its prompt and all its output so far are computed again.
    """
    return [
        (step, sum(request) - 1) for (step, _), request in zip(run_engine(requests, kv_tokens), requests, strict=True)
    ]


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


def traffic(*, preempts: bool) -> Callable[[Random], Case]:
    def draw(rng: Random) -> Case:
        while True:
            requests = [(rng.randint(1, 6), rng.randint(1, 7)) for _ in range(rng.randint(1, 5))]
            case = requests, max(map(sum, requests)) - 1 + rng.randint(0, 12)
            if (run_engine(*case) != free_preemption(*case)) == preempts:
                return case

    return draw


RUN_ENGINE = Exercise(
    run_engine,
    [(int, int)],
    [
        Part(
            "admission",
            [([(3, 2)], 4), ([(3, 2), (3, 1)], 5), ([(3, 2), (4, 1), (1, 1)], 5), ([], 4)],
            traffic(preempts=False),
        ),
        Part(
            "preemption",
            [([(2, 4), (2, 4)], 7), ([(2, 4), (2, 3), (4, 1)], 6), ([(1, 2), (1, 2), (1, 2)], 3)],
            traffic(preempts=True),
            points=2,
        ),
    ],
    [
        cache_never_grows,
        free_preemption,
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
