"""Chapter 13's named mistakes. A mistake's docstring is its feedback."""

from typing import Any

import numpy as np

from workbook.check import worked_solutions

from .given import Request

worked = worked_solutions(__file__)
attend, cache_rows, prepare_step = worked["attend"], worked["cache_rows"], worked["prepare_step"]
engine_loop, caching_loop = worked["engine_loop"], worked["caching_loop"]

Step = list[tuple[Request, int]]
Batch = dict[str, list[int]]

# ---- attend


def sees_everything(queries: Any, keys: Any, values: Any) -> Any:
    """There is no mask.

    A token must not see those after it in the chunk, or its result would depend on where the chunk ends.
    """
    return np.vstack([attend(query[None], keys, values) for query in queries])


def mask_ignores_the_cache(queries: Any, keys: Any, values: Any) -> Any:
    """The mask ignores the cached tokens.

    The first query is not at position 0. It comes after len(keys) - len(queries) tokens, and sees them all.
    """
    return attend(queries, keys[: len(queries)], values[: len(queries)])


def unscaled(queries: Any, keys: Any, values: Any) -> Any:
    """The scores are not divided by the square root of head_dim.

    The model was trained with that division, which keeps long vectors from giving huge scores.
    """
    return attend(queries * keys.shape[1] ** 0.5, keys, values)


# ---- cache_rows


def blocks_side_by_side(table: list[int], start: int, stop: int, size: int) -> list[int]:
    """The blocks are taken to be side by side.

    Only the table says where the next block is. Look it up for every position.
    """
    return [table[0] * size + position for position in range(start, stop)]


def restarts(table: list[int], start: int, stop: int, size: int) -> list[int]:
    """The rows begin at the request's first.

    The positions before `start` are in the cache already, and these would overwrite them.
    """
    return cache_rows(table, 0, stop - start, size)


def block_for_row(table: list[int], start: int, stop: int, size: int) -> list[int]:
    """A block's number is used as its first row.

    Block 5 comes after five whole blocks, so it starts at row 5 × block_size.
    """
    return [table[position // size] + position % size for position in range(start, stop)]


# ---- prepare_step


def positions_restart(step: Step, size: int) -> Batch:
    """Positions restart in each chunk.

    A position is the token's place in its whole request, so a chunk's positions start at `computed`.
    """
    return prepare_step(step, size) | {"positions": [position for _, tokens in step for position in range(tokens)]}


def lengths_of_chunks(step: Step, size: int) -> Batch:
    """The lengths in seq_lens leave out the cached tokens.

    Attention reads that many rows, and a token looks back at the cached ones too.
    """
    return prepare_step(step, size) | {"seq_lens": [tokens for _, tokens in step]}


def lengths_of_prompts(step: Step, size: int) -> Batch:
    """The lengths in seq_lens include tokens that have not been run.

    A prompt's later chunks are not in the cache yet, so their rows hold whatever was there before.
    """
    return prepare_step(step, size) | {"seq_lens": [len(request.token_ids) for request, _ in step]}


def ids_from_the_end(step: Step, size: int) -> Batch:
    """A chunk is taken from the end of token_ids.

    That is right only when the chunk finishes the prefill. It starts at `computed`.
    """
    ids = [token for request, tokens in step for token in request.token_ids[-tokens:]]
    return prepare_step(step, size) | {"input_ids": ids}


# ---- engine_loop and caching_loop


def one_at_a_time(run_step: Any, requests: list[Request], max_seqs: int, *others: int) -> None:
    """Requests are served one at a time.

    The answers are right, but nothing is batched. Admit while there are slots, tokens and blocks.
    """
    engine_loop(run_step, requests, 1, *others)


def samples_too_soon(run_step: Any, requests: list[Request], *limits: int) -> None:
    """A token is taken from an unfinished prefill.

    The model's guess at what follows a chunk is no use while the prompt goes on. Append only when nothing is lacking.
    """

    def keeping_every_token(step: Step) -> list[int]:
        made: list[int] = run_step(step)
        for (request, tokens), token in zip(step, made, strict=True):
            if request.computed + tokens < len(request.token_ids):
                request.token_ids.append(token)
        return made

    engine_loop(keeping_every_token, requests, *limits)


def never_hits(run_step: Any, requests: list[Request], *limits: int) -> None:
    """No token is ever skipped for a hit.

    That takes three things: a name stored after the step, a look-up in the same form, and `computed` moved past the hits.
    """
    engine_loop(run_step, requests, *limits)


def each_by_itself(run_step: Any, requests: list[Request], *limits: int) -> None:
    """The cache is forgotten between requests, which are served one at a time.

    The names and the free queue must outlive a request, and other requests must run beside it.
    """
    for request in requests:
        caching_loop(run_step, [request], *limits)
