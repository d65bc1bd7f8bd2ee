"""What is graded in chapter 13. The right answers are in assignment.md."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from random import Random

from workbook.check import Case, Exercise, Experiment, Part

from . import examples, mistakes
from .examples import Chunks, Matrix, in_words
from .given import MOST_STEPS, Asked, Served, Steps, on_arrays, on_requests, served
from .mistakes import worked

# ---- attend


def some_vectors(rng: Random) -> Case:
    tokens, head_dim = rng.randint(1, 6), rng.randint(1, 4)

    def matrix(rows: int) -> Matrix:
        return [[rng.randint(-3, 3) for _ in range(head_dim)] for _ in range(rows)]

    return matrix(rng.randint(1, tokens)), matrix(tokens), matrix(tokens)


def is_a_chunk(queries: Matrix, keys: Matrix, values: Matrix) -> bool:
    return 1 <= len(queries) <= len(keys) == len(values)


KEYS, VALUES = [[1], [2], [3]], [[3], [6], [9]]
OVERFLOWS = "Very large scores go wrong: subtract from each query's scores the largest that it sees, before `np.exp`."

ATTEND = Exercise(
    worked["attend"],
    shape=[[float]],
    parts=[
        Part(
            "attention",
            [([[0], [0]], KEYS, VALUES), ([[1, 1, 1, 1]], [[0, 0, 0, 0], [1, 0, 1, 0]], [[1, 0, 0, 0], [0, 1, 0, 0]])],
            some_vectors,
            points=2,
            experiments=[
                Experiment(OVERFLOWS, ([[1000]], KEYS, VALUES), control=([[1]], KEYS, VALUES)),
                Experiment(OVERFLOWS, ([[-1000], [1000]], KEYS, VALUES), control=([[-1], [1]], KEYS, VALUES)),
                Experiment(OVERFLOWS, ([[1000], [1]], KEYS, VALUES), control=([[1], [1]], KEYS, VALUES)),
                Experiment(
                    "A query does not see its own token, and it should.",
                    ([[0]], KEYS, VALUES),
                    gives=[[[4.5]]],
                ),
            ],
        )
    ],
    mistakes=[mistakes.sees_everything, mistakes.mask_ignores_the_cache, mistakes.unscaled],
    hints=(
        "Start from the lesson's `look`. At which position is the first query, if some tokens are cached?",
        "Query i is at position len(keys) - len(queries) + i. Either give it only the keys up to there, or set its "
        "later scores to -np.inf.",
        "For all the queries at once:\n    scores = queries @ keys.T / ...\n"
        "    positions = np.arange(len(keys) - len(queries), len(keys))\n"
        "    scores[np.arange(len(keys)) > positions[:, None]] = -np.inf",
    ),
    allowed=is_a_chunk,
    paired=(1, 2),
    walk=examples.walk_attention,
    drive=on_arrays,
)

# ---- cache_rows


def a_span(rng: Random) -> Case:
    size, table = rng.randint(1, 5), rng.sample(range(12), rng.randint(1, 4))
    start, stop = sorted(rng.sample(range(size * len(table) + 1), 2))
    return table, start, stop, size


CACHE_ROWS = Exercise(
    worked["cache_rows"],
    shape=[int],
    parts=[Part("rows", [([5, 2], 2, 6, 4), ([3, 0, 7], 0, 6, 2), ([3, 1], 3, 4, 3)], a_span)],
    mistakes=[mistakes.blocks_side_by_side, mistakes.restarts, mistakes.block_for_row],
    hints=(
        "Take one position. Which of the request's blocks is it in, and how far into that block?",
        "It is in block_table[position // block_size], and position % block_size rows into it.",
        "Fill in the block.\n    return [... * block_size + position % block_size for position in range(start, stop)]",
    ),
    allowed=lambda table, start, stop, size: (
        0 <= start < stop <= size * len(table) and min(table) >= 0 and len(set(table)) == len(table)
    ),
    walk=examples.walk_rows,
    picture=examples.draw_rows,
)

# ---- prepare_step


def a_step(rng: Random) -> Case:
    size, blocks, step = rng.randint(2, 4), rng.sample(range(20), 20), []
    for _ in range(rng.randint(1, 4)):
        ids = [rng.randint(20, 99) for _ in range(rng.randint(1, 7))]
        computed = rng.choice([0, len(ids) - 1, rng.randrange(len(ids))])
        table = [blocks.pop() for _ in range(0, len(ids), size)]
        step.append((ids, computed, table, rng.randint(1, len(ids) - computed)))
    return step, size


def is_a_step(step: Chunks, size: int) -> bool:
    blocks = [block for _, _, table, _ in step for block in table]
    fit = all(0 <= done < done + tokens <= len(ids) <= size * len(table) for ids, done, table, tokens in step)
    return bool(step) and fit and min(blocks) >= 0 and len(set(blocks)) == len(blocks)


PREPARE_STEP = Exercise(
    worked["prepare_step"],
    shape=dict,
    parts=[Part("layout", [([([7, 8, 9], 2, [1, 4], 1), ([5, 6, 5], 0, [3, 0], 2)], 2)], a_step, points=2)],
    mistakes=[
        mistakes.positions_restart,
        mistakes.lengths_of_chunks,
        mistakes.lengths_of_prompts,
        mistakes.ids_from_the_end,
    ],
    hints=(
        "For each request, work out `start` and `stop`: the positions at which its chunk begins and ends.",
        "The first three lists grow by the chunk. The others grow by one entry, which comes from `stop` or from the "
        "length of input_ids so far.",
        "Inside the loop:\n    start, stop = request.computed, request.computed + tokens\n"
        "    input_ids += request.token_ids[start:stop]\n    ...\n    query_start_loc.append(len(input_ids))",
    ),
    allowed=is_a_step,
    walk=examples.walk_batch,
    drive=on_requests,
    quote=examples.quote_step,
)

# ---- engine_loop and caching_loop

ROOMY = 40
# Each of these preempts. Blocks get a second use, but in any order of freeing the hits are the same.
PREEMPTING = [
    ([("abcd", 3), ("wxyz", 3)], 2, 8, 5, 2),
    ([("qr", 2), ("q", 2), ("ab", 1), ("abc", 1)], 4, 8, 2, 2),
    ([("qr", 4), ("q", 2), ("i", 2)], 3, 8, 3, 2),
    ([("ab", 2), ("cd", 2), ("ef", 2), ("gh", 2)], 4, 8, 4, 2),
]


def blocks_needed(asked: Asked, size: int) -> list[int]:
    return [math.ceil((len(prompt) + tokens - 1) / size) for prompt, tokens in asked]


def is_servable(asked: Asked, max_seqs: int, token_budget: int, kv_blocks: int, size: int) -> bool:
    if not asked or min(max_seqs, token_budget, size, *(tokens for _, tokens in asked)) < 1:
        return False
    return max(blocks_needed(asked, size)) <= kv_blocks


def some_traffic(rng: Random, texts: Sequence[str], is_tight: bool) -> Case:
    asked = [(rng.choice(texts)[: rng.randint(1, 8)], rng.randint(1, 5)) for _ in range(rng.randint(3, 5))]
    size = rng.randint(2, 3)
    needs = blocks_needed(asked, size)
    kv_blocks = max(needs) + rng.randint(0, 2) if is_tight else sum(needs)
    return asked, rng.randint(2, 4), rng.randint(2, 10), kv_blocks, size


@lru_cache(10_000)
def by_the_rules(name: str, asked: tuple[tuple[str, int], ...], *limits: int) -> Steps:
    return served(worked[name], list(asked), *limits)[0]


def reuses_blocks(asked: Asked, max_seqs: int, token_budget: int, kv_blocks: int, size: int) -> bool:
    """Whether the caching loop, given all the room that it wants, would begin more blocks than there are."""
    steps = by_the_rules("caching_loop", tuple(asked), max_seqs, token_budget, sum(blocks_needed(asked, size)), size)
    begun = sum(position % size == 0 for step in steps for _, start, stop in step for position in range(start, stop))
    return begun > kv_blocks


def objection(name: str, result: Served, asked: Asked, *limits: int) -> str | None:
    steps, fault = result
    if fault:
        return fault
    is_counted = name == "engine_loop" or (asked, *limits) in PREEMPTING or not reuses_blocks(asked, *limits)
    if not is_counted and len(steps) <= MOST_STEPS:
        return None
    right = by_the_rules(name, tuple(asked), *limits)
    yours, theirs = (sum(stop - start for step in run for _, start, stop in step) for run in (steps, right))
    if len(steps) <= len(right) and yours <= theirs:
        return None
    at = [sorted(own) == sorted(ruled) for own, ruled in zip([*steps, []], [*right, []], strict=False)].index(False)
    took = f"takes {len(steps)} steps and computes {yours} tokens" if len(steps) <= MOST_STEPS else "never finishes"
    return (
        f"Your loop {took}, where the rules take {len(right)} and compute {theirs}. "
        f"In step {at + 1} it runs {in_words(steps, at)}, and the rules run {in_words(right, at)}."
    )


def loop_exercise(name: str, parts: list[Part], wrong: list[Callable[..., None]], hints: Sequence[str]) -> Exercise:
    return Exercise(
        worked[name],
        shape=([[(int, int, int)]], str),
        parts=parts,
        mistakes=wrong,
        hints=hints,
        allowed=is_servable,
        objection=partial(objection, name),
        judged=True,
        likeness=lambda result, *case: (result[0], re.sub(r"\d+|The block tables.*", "", result[1])),
        examine=lambda ask, result, *case: objection(name, result, *case),
        picture=examples.draw_steps,
        drive=served,
        quote=examples.quote_loop,
        retell=lambda result: (
            f"ran these tokens in each step: {[sum(b - a for _, a, b in step) for step in result[0][:20]]}"
        ),
        may_use_library=True,  # The model that it calls is the library's.
        max_lines=200_000,
    )


UNLIKE, ALIKE = ("abcdefgh", "ijklmnop", "qrstuvwx", "zyxwvuts"), ("abcdefgh", "abcdefgh", "abcdxyzw", "qrcdefgh")

ENGINE_LOOP = loop_exercise(
    "engine_loop",
    [
        Part(
            "batching",
            [
                ([("ab", 2)], 2, 8, ROOMY, 2),
                ([("abc", 2), ("xyz", 2)], 2, 4, ROOMY, 2),
                ([("ab", 1), ("cd", 4), ("ef", 2), ("g", 1)], 2, 8, ROOMY, 2),
                ([("ab", 2), ("cd", 2), ("ef", 2)], 3, 4, ROOMY, 2),
            ],
            partial(some_traffic, texts=UNLIKE, is_tight=False),
            points=2,
            draws=12,
        ),
        Part(
            "preemption",
            [
                ([("ab", 3), ("cd", 3)], 2, 8, 4, 2),
                ([("abc", 1), ("def", 1), ("g", 1)], 3, 8, 3, 2),
                ([("ab", 3), ("cd", 3)], 2, 8, 3, 2),
                ([("ab", 2), ("cd", 2), ("ef", 2), ("gh", 2), ("i", 4)], 4, 8, 4, 2),
                *PREEMPTING,
            ],
            partial(some_traffic, texts=UNLIKE, is_tight=True),
            points=2,
            draws=20,
        ),
    ],
    [mistakes.one_at_a_time, mistakes.samples_too_soon],
    hints=(
        "This is chapter 8's `run_engine` with real blocks. Keep three lists: the waiting requests, the running "
        "ones, and the numbers of the free blocks.",
        "Write small functions for what a request needs and what it lacks, and one that takes a request out of "
        "`running` and frees its blocks. Preempting and retiring both use that one.",
        "Rules 4 and 5:\n    for (request, tokens), token in zip(step, run_step(step)):\n"
        "        request.computed += tokens\n        if request.computed == len(request.token_ids):\n"
        "            request.token_ids.append(token)\n        if len(request.token_ids) == request.final_length:\n"
        "            ...",
    ),
)

CACHING_LOOP = loop_exercise(
    "caching_loop",
    [
        Part(
            "hits",
            [
                ([("abcde", 1), ("abcxy", 1)], 1, 8, ROOMY, 2),
                ([("abcd", 2), ("abcd", 2)], 1, 8, ROOMY, 2),
                ([("abcde", 1), ("xyz", 1), ("xycde", 1), ("abcdf", 1)], 1, 8, ROOMY, 2),
                ([("abcdefg", 3), ("abcdefx", 3)], 2, 4, ROOMY, 2),
                # The model answers "hdg" with "z", so each second prompt goes on from the first one's answer.
                ([("hdg", 1), ("hdgzab", 3)], 1, 8, ROOMY, 2),
                ([("hdg", 2), ("hdgzab", 3)], 1, 8, ROOMY, 2),
            ],
            partial(some_traffic, texts=ALIKE, is_tight=False),
            points=2,
            draws=12,
        ),
        Part(
            "sharing",
            [
                ([("abcde", 2), ("abcdx", 2), ("abcdy", 2)], 3, 5, 5, 2),  # They fit together only by sharing.
                ([("a", 2), ("q", 2)], 2, 8, 2, 2),
                *PREEMPTING,
                ([("abc", 2), ("abx", 4), ("qrstu", 2)], 2, 3, 4, 2),
                ([("abc", 1), ("xyz", 1), ("abd", 2)], 1, 8, 2, 2),
                ([("abc", 1), ("abd", 4), ("xyz", 2)], 1, 8, 3, 2),
            ],
            partial(some_traffic, texts=ALIKE, is_tight=True),
            points=2,
            draws=30,
        ),
    ],
    [mistakes.never_hits, mistakes.each_by_itself],
    hints=(
        "Add one dictionary, from a tuple of token ids to a block. Four places change: taking a block, freeing "
        "blocks, admitting, and just after the step.",
        "When you take a block, delete any name that leads to it. When you free a request's blocks, skip those that "
        "another running request has. On admission, take the hits out of the free queue before you take new blocks.",
        "To find the hits:\n    hits = []\n    for end in range(block_size, len(request.token_ids), block_size):\n"
        "        name = tuple(request.token_ids[:end])\n        if name not in named:\n            break\n"
        "        hits.append(named[name])",
    ),
)

EXERCISES = [ATTEND, CACHE_ROWS, PREPARE_STEP, ENGINE_LOOP, CACHING_LOOP]
