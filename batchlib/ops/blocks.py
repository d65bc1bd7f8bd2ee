"""A quicker simulation of a prefix cache, for searches that need many."""

from dataclasses import replace

import numpy as np

from batchlib.tokens import Continuous
from batchlib.workload import Workload

BLOCKS_IN_A_PROMPT = 16


def with_large_blocks(policy: Continuous, work: Workload) -> Continuous:
    """The same cache in fewer blocks, since the time to simulate it grows with their number."""
    blocks_now = np.asarray(work.input_tokens).mean() / policy.block_size
    merged = 2 ** int(np.log2(max(blocks_now / BLOCKS_IN_A_PROMPT, 1)))
    blocks = policy.kv_blocks and -(-policy.kv_blocks // merged)
    return replace(policy, kv_blocks=blocks, block_size=policy.block_size * merged)
