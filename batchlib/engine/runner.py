"""Running one step: the paged cache, and the attention that writes and reads it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from batchlib.engine.batch import Batch, Chunks, prepare
from batchlib.engine.model import Array, Model
from batchlib.errors import InputError
from batchlib.helpers.numeric import Ints


class Bucket(NamedTuple):
    """Requests of similar lengths, padded to one shape so that a single call does their attention."""

    tokens: Array  # (requests, chunk): places in the flat row.
    rows: Array  # (requests, context): rows of the cache.
    mask: Array  # (requests, chunk, context): 0 where a token may look, and minus infinity elsewhere.


class Runner:
    """A model with a cache of `kv_blocks` blocks. Call it on a step, for each request's likeliest next token."""

    def __init__(self, model: Model, kv_blocks: int, block_size: int) -> None:
        self.model, self.block_size = model, block_size
        shape = (model.config.layers, kv_blocks * block_size, model.config.kv_heads, model.config.head_dim)
        try:
            self.keys, self.values = model.xp.zeros((2, *shape), dtype=model.dtype, device=model.device)
        except (MemoryError, RuntimeError):  # The second is torch's.
            raise InputError(f"a cache of {kv_blocks * block_size:,} tokens is too large for the memory") from None

    def __call__(self, step: Chunks) -> list[int]:
        return list(self.logits(step).argmax(-1).tolist())  # Reading the result also waits for a GPU.

    def logits(self, step: Chunks) -> Array:
        batch = prepare(step, self.block_size)
        written, buckets = self.model.place(batch.slot_mapping), self._buckets(batch)

        def attention(layer: int, queries: Array, keys: Array, values: Array) -> Array:
            # Everyone writes before anyone reads, so a request can share a block that another fills in this step.
            self.keys[layer][written], self.values[layer][written] = keys, values
            seen = self.model.xp.empty_like(queries)
            for tokens, rows, mask in buckets:
                seen[tokens] = self._attend(queries[tokens], self.keys[layer][rows], self.values[layer][rows], mask)
            return seen

        return self.model.forward(batch.input_ids, batch.positions, batch.logits_indices, attention)

    def _attend(self, queries: Array, keys: Array, values: Array, mask: Array) -> Array:
        """Each query takes a weighted mean of the values, with the most weight on the keys that are most like it."""
        xp = self.model.xp
        requests, chunk, heads, head_dim = queries.shape
        context, kv_heads = keys.shape[1:3]
        # Several query heads share each KV head. Stacking them lets one product serve them all.
        stacked = queries.swapaxes(1, 2).reshape(requests, kv_heads, -1, head_dim) / head_dim**0.5
        scores = stacked @ keys.swapaxes(1, 2).swapaxes(2, 3)
        scores = scores.reshape(requests, heads, chunk, context) + mask[:, None]
        weights = xp.exp(scores - xp.amax(scores, axis=-1, keepdims=True)).reshape(requests, kv_heads, -1, context)
        means = weights @ values.swapaxes(1, 2) / weights.sum(axis=-1, keepdims=True)
        return means.reshape(requests, heads, chunk, head_dim).swapaxes(1, 2)

    def _buckets(self, batch: Batch) -> list[Bucket]:
        """As in chapter 5, with a bucket for each power of two. So padding never doubles a length."""
        members: defaultdict[tuple[int, int], list[tuple[Ints, Ints]]] = defaultdict(list)
        for request, rows in enumerate(batch.context_rows):
            tokens = np.arange(*batch.query_start_loc[request : request + 2])
            members[len(tokens).bit_length(), len(rows).bit_length()].append((tokens, rows))
        buckets = []
        for pairs in members.values():
            tokens, rows = map(_padded, zip(*pairs, strict=True))
            is_later = np.arange(rows.shape[1]) > batch.positions[tokens][:, :, None]  # So is all the padding.
            mask = self.model.place(np.where(is_later, -np.inf, 0), self.model.dtype)
            buckets.append(Bucket(self.model.place(tokens), self.model.place(rows), mask))
        return buckets


def _padded(lists: tuple[Ints, ...]) -> Ints:
    """A rectangle, in which each list repeats its last item as far as the longest."""
    places = np.arange(max(map(len, lists)))
    return np.stack([items.take(places, mode="clip") for items in lists])
