"""What a model's steps cost on this machine, as a table for the simulator."""

import time
from collections.abc import Callable
from itertools import count as counting
from itertools import cycle, islice
from types import SimpleNamespace

import numpy as np

from batchlib.engine.batch import Chunks
from batchlib.engine.loop import POLICY
from batchlib.engine.model import Model
from batchlib.engine.runner import Runner
from batchlib.helpers.numeric import count
from batchlib.tokens import Continuous, StepTable, attention_pairs

CONTEXTS, LONG = (48, 24, 96, 40, 72), 200  # A real step's requests differ in length, so ours do too.
MOST_TOKENS = 2048  # In a step. A static batch has no budget of its own.
STAIRS = (1, 2, 4, 5, 8, 9, 12, 13, 16)  # The model takes tokens in fours, so a small step's time rises in stairs.

Shape = list[tuple[int, int]]  # For each request in a step, the tokens that it has cached, and those that it runs.


def measure(
    model: Model, policy: Continuous = POLICY, repeats: int = 5, run_step: Callable[[Chunks], object] | None = None
) -> StepTable:
    """Times steps of every size that `policy` allows, in turns, and fits a table to their medians.

    To time a runner of your own, pass it as `run_step`. It must have the policy's `kv_blocks`.
    """
    from scipy.optimize import nnls

    budget = min(policy.token_budget, MOST_TOKENS)
    doubling = (2**power for power in range(budget.bit_length()))
    sizes = sorted(size for size in {*STAIRS, *doubling, budget} if size <= budget)
    slots = min(policy.max_seqs, budget)
    shapes: list[Shape] = [_decodes(size) for size in sizes if size <= slots]
    shapes += [[(LONG, 1)] * crowd for crowd in {min(4, slots), min(16, slots)}]
    for size in sizes[1:]:  # A prompt's chunk usually shares its step with a few decodes.
        decodes = min(2, size - 1, slots - 1)
        shapes.append([*_decodes(decodes), (0, size - decodes)])
    shapes.append([(LONG, min(32, budget))])

    needed = max(sum(-(-sum(request) // policy.block_size) for request in shape) for shape in shapes)
    kv_blocks = min(needed, policy.kv_blocks or needed)
    if run_step is None:
        run_step = Runner(model, kv_blocks, policy.block_size)
        run_step.keys[:] = run_step.values[:] = 1  # Memory that was never written is quicker to read.
    steps = [_made_up(shape, model.config.vocabulary, kv_blocks, policy.block_size) for shape in shapes]
    times_ms = np.zeros((1 + count("repeats", repeats), len(steps)))
    for lap, number in np.ndindex(times_ms.shape):
        start_s = time.perf_counter()
        run_step(steps[number])
        times_ms[lap, number] = 1000 * (time.perf_counter() - start_s)
    median_ms = np.median(times_ms[1:], axis=0)  # The first lap only warms up.

    # Each step is an equation in the table's rows and terms. Dividing by its time makes the errors relative.
    amounts = np.array([_amounts(shape, sizes) for shape in shapes])
    found_ms, _ = nnls(amounts / median_ms[:, None], np.ones(len(shapes)))
    *rises_ms, per_request_ms, context_token_ms, prefill_context_ms = found_ms.tolist()
    rows = dict(zip(sizes, np.cumsum(rises_ms).tolist(), strict=True))
    return StepTable(rows, per_request_ms, context_token_ms, prefill_context_ms=prefill_context_ms)


def _decodes(requests: int) -> Shape:
    return [(context, 1) for context in islice(cycle(CONTEXTS), requests)]


def _made_up(shape: Shape, vocabulary: int, kv_blocks: int, block_size: int) -> Chunks:
    """A step of random tokens, in which each request has blocks of its own as far as they go."""
    random, blocks, step = np.random.default_rng(0), counting(), []
    for cached, tokens in shape:
        table = [block % kv_blocks for block in islice(blocks, -(-(cached + tokens) // block_size))]
        token_ids = random.integers(vocabulary, size=cached + tokens).tolist()
        step.append((SimpleNamespace(token_ids=token_ids, computed=cached, block_table=table), tokens))
    return step


def _amounts(shape: Shape, sizes: list[int]) -> list[int]:
    """How often a step pays each row's rise over the row before, and each of a `StepTable`'s other terms."""
    total = sum(tokens for _, tokens in shape)
    context = sum(cached for cached, tokens in shape if tokens == 1)
    pairs = sum(attention_pairs(cached, tokens) for cached, tokens in shape if tokens > 1)
    return [*(int(size <= total) for size in sizes), len(shape), context, pairs]
