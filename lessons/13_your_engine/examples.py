"""Worked examples and pictures for chapter 13's exercises."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from workbook.check import Step

from ..pictures import Bar, Rows, beside, compared, letter
from .given import Asked, Served, Steps, alone

Matrix = list[list[float]]
Chunks = list[tuple[list[int], int, list[int], int]]  # A request's three fields, and its tokens in the step.


def walk_attention(expected: Matrix, queries: Matrix, keys: Matrix, values: Matrix) -> Iterator[Step]:
    for row, result in enumerate(expected):
        position, rounded = len(keys) - len(queries) + row, [round(number, 3) for number in result]
        scores = [round(np.dot(queries[row], key).item() / len(key) ** 0.5, 3) for key in keys[: position + 1]]
        words = (
            f"Query {row} is at position {position}. Its scaled scores up to there are {scores}, so it gets {rounded}."
        )
        yield Step(words, f"query {row}'s result", (row,))


def walk_rows(expected: list[int], table: list[int], start: int, stop: int, size: int) -> Iterator[Step]:
    for at, row in enumerate(expected):
        place, offset = divmod(start + at, size)
        words = f"Position {start + at} is in block_table[{place}], which is block {table[place]}"
        yield Step(f"{words}. Its row is {table[place]} × {size} + {offset} = {row}.", f"position {start + at}", (at,))
    yield Step(f"The list has {len(expected)} in all, since `stop` is left out.", "the list's length", len)


@compared("row of the cache", {"padding": "its blocks", "service": "its row"})
def draw_rows(rows: list[int], table: list[int], start: int, stop: int, size: int) -> Rows:
    blocks = [Bar(block * size, size, "padding") for block in table]
    return {f"position {start + at}": [*blocks, Bar(row, 1)] for at, row in enumerate(rows)}


MEANINGS = {
    "input_ids": "Each chunk starts at `computed`",
    "positions": "A position counts from the request's first token",
    "slot_mapping": "Each position goes through its request's block table",
    "query_start_loc": "The chunks lie end to end, from 0",
    "seq_lens": "A request has its cached tokens and its chunk",
    "logits_indices": "A request's last token is just before the next one's start",
}


def walk_batch(expected: dict[str, list[int]], step: Chunks, size: int) -> Iterator[Step]:
    for key, meaning in MEANINGS.items():
        yield Step(f"{meaning}, so {key} is {expected[key]}.", key, (key,))
    yield Step("The dictionary has just those 6 keys.", "the number of keys", len)


def quote_step(step: Chunks, size: int) -> str:
    pairs = ", ".join(f"(Request({ids}, {computed}, {table}), {tokens})" for ids, computed, table, tokens in step)
    return f"prepare_step([{pairs}], {size})"


def quote_loop(asked: Asked, max_seqs: int, token_budget: int, kv_blocks: int, block_size: int) -> str:
    requests = "\n".join(f'{letter(at)} is "{prompt}" and wants {tokens}' for at, (prompt, tokens) in enumerate(asked))
    for prompt in dict(asked):  # A hit on another request's answer makes sense only if that answer is shown.
        token = chr(alone(prompt, 1)[-1])
        if any(other.startswith(prompt + token) for other, _ in asked):
            requests += f'\nThe answer to "{prompt}" begins with "{token}"'
    return f"{requests}\n(a letter is a token), with {max_seqs=}, {token_budget=}, {kv_blocks=}, {block_size=}"


def in_words(steps: Steps, at: int) -> str:
    """One step, as in "A's position 3 and B's positions 2 to 4 (B hits on 2 tokens; C is preempted)"."""
    step = sorted(steps[at]) if at < len(steps) else []
    reached = {who: stop for who, _, stop in steps[at - 1]} if at else {}
    to_come = {who for later in steps[at + 1 :] for who, _, _ in later}
    spans, events = [], []
    for who, start, stop in step:
        spans.append(
            f"{letter(who)}'s " + (f"positions {start} to {stop - 1}" if stop > start + 1 else f"position {start}")
        )
        if who not in reached:
            events.append(f"{letter(who)} is admitted" + (f", and hits on {start} tokens" if start else ""))
    left_out = to_come & reached.keys() - {who for who, _, _ in step}
    events += [f"{letter(who)} is preempted or paused" for who in sorted(left_out)]
    return (" and ".join(spans) or "nothing") + (f" ({'; '.join(events)})" if events else "")


def draw_steps(yours: Served, right: Served, asked: Asked, *limits: int) -> Any:
    def bars(result: Served) -> Rows:
        rows: dict[str, list[Bar]] = {letter(who): [] for who in range(len(asked))}
        reached = [0] * len(asked)
        for number, step in enumerate(result[0][: 2 * len(right[0])], 1):
            for who, start, stop in step:
                look = "recompute" if start < reached[who] else "prefill" if start < len(asked[who][0]) else "service"
                rows[letter(who)].append(Bar(number - 0.5, 1, look, str(stop - start)))
                reached[who] = max(reached[who], stop)
        return rows

    key = {"prefill": "prefill", "service": "decode", "recompute": "computed again"}
    return beside(bars(yours), bars(right), "step, with its tokens", key, titles=("Yours", "By the rules"))
