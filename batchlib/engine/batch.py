"""Laying out a step for the model, in vLLM's names."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from batchlib.helpers.numeric import Ints

# Who runs, and on how many tokens. Each request has `token_ids`, a count of those `computed`, and a `block_table`.
Chunks = list[tuple[Any, int]]


@dataclass(frozen=True)
class Batch:
    input_ids: Ints  # The tokens of every request, in one flat row with no padding.
    positions: Ints  # Each token's place in its own request.
    slot_mapping: Ints  # The row of the cache that each token writes.
    query_start_loc: Ints  # Where each request starts in the flat row, and then where the last one ends.
    context_rows: list[Ints]  # The rows of the cache that each request reads, its new tokens' included.

    @property
    def logits_indices(self) -> Ints:
        """Each request's last token in the flat row, from which its next one is chosen."""
        return self.query_start_loc[1:] - 1


def cache_rows(block_table: list[int], tokens: int, block_size: int) -> Ints:
    """Where a request's first `tokens` are in the cache."""
    positions = np.arange(tokens)
    return np.asarray(block_table, np.int64)[positions // block_size] * block_size + positions % block_size


def prepare(step: Chunks, block_size: int) -> Batch:
    input_ids, positions, slot_mapping, starts, context_rows = [], list[int](), [], [0], []
    for request, tokens in step:
        start, stop = request.computed, request.computed + tokens
        rows = cache_rows(request.block_table, stop, block_size)
        input_ids += request.token_ids[start:stop]
        positions += range(start, stop)
        slot_mapping += rows[start:].tolist()
        starts.append(len(input_ids))
        context_rows.append(rows)
    return Batch(np.array(input_ids), np.array(positions), np.array(slot_mapping), np.array(starts), context_rows)
