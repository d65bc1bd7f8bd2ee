"""Worked examples and pictures for chapter 13's exercises."""

from collections.abc import Iterator
from typing import Any

from workbook.check import Step

from ..pictures import Bar, Rows, beside, letter
from .given import Asked, Served

Matrix = list[list[float]]
Chunks = list[tuple[list[int], int, list[int], int]]  # A request's three fields, and its tokens in the step.


def walk_attention(expected: Matrix, queries: Matrix, keys: Matrix, values: Matrix) -> Iterator[Step]:
    for row, result in enumerate(expected):
        position, rounded = len(keys) - len(queries) + row, [round(number, 3) for number in result]
        words = f"Query {row} is at position {position}, so it sees {position + 1} of the tokens, and gets {rounded}."
        yield Step(words, f"query {row}'s result", (row,))


def walk_rows(expected: list[int], table: list[int], start: int, stop: int, size: int) -> Iterator[Step]:
    for at, row in enumerate(expected):
        place, offset = divmod(start + at, size)
        words = f"Position {start + at} is in block_table[{place}], which is block {table[place]}"
        yield Step(f"{words}. Its row is {table[place]} × {size} + {offset} = {row}.", f"position {start + at}", (at,))
    yield Step(f"The list has {len(expected)} in all, since `stop` is left out.", "the list's length", len)


def draw_rows(yours: list[int], right: list[int], table: list[int], start: int, stop: int, size: int) -> Any:
    def bars(rows: list[int]) -> Rows:
        blocks = [Bar(block * size, size, "padding") for block in table]
        return {f"position {start + at}": [*blocks, Bar(row, 1)] for at, row in enumerate(rows)}

    return beside(bars(yours), bars(right), "row of the cache", {"padding": "its blocks", "service": "its row"})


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
    requests = ", ".join(f'{letter(at)} is "{prompt}" and wants {tokens}' for at, (prompt, tokens) in enumerate(asked))
    return f"{requests} (a letter is a token)\nwith {max_seqs=}, {token_budget=}, {kv_blocks=}, {block_size=}"


def in_words(step: list[tuple[int, int, int]]) -> str:
    """As in "A's position 3 and B's positions 0 to 2"."""
    spans = [
        f"{letter(who)}'s position {start}" if stop == start + 1 else f"{letter(who)}'s positions {start} to {stop - 1}"
        for who, start, stop in sorted(step)
    ]
    return " and ".join(spans) or "nothing"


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
