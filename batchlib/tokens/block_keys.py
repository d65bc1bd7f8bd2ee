"""Keys for a request's blocks, from a workload's `prefix_ids`.

A real server hashes each block's tokens with the key of the block before. A workload has no tokens,
so a key here is made from two numbers: which text the block ends in, and at which token it ends.
Two keys are equal exactly when vLLM's would be.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from batchlib.workload import Workload

_APART = 2**32  # More than the tokens that a request may have.


@dataclass
class BlockKeys:
    beginnings: list[int]  # A number for each prefix id, which stands for it and all before it.
    prefix_tokens: int
    shared_tokens: int  # Beyond these, the text is the request's own.
    own: int  # The number that stands for the request's own text.
    tokens: int
    block_size: int

    @cached_property
    def all(self) -> list[int]:
        """A key for each block that the request will ever fill."""
        ends = range(self.block_size, self.tokens + 1, self.block_size)
        shared = self.shared_tokens // self.block_size
        head = [self.beginnings[(end - 1) // self.prefix_tokens] * _APART + end for end in ends[:shared]]
        return head + [self.own * _APART + end for end in ends[shared:]]

    def forget(self) -> None:
        """Frees the memory of `all`, until it is next read."""
        vars(self).pop("all", None)


def block_keys(work: Workload, block_size: int) -> Iterator[BlockKeys]:
    assert work.input_tokens is not None and work.output_tokens is not None
    numbers: dict[tuple[int, int], int] = {}
    prefix_tokens = work.prefix_tokens or 1
    for index, (prompt, output) in enumerate(zip(work.input_tokens.tolist(), work.output_tokens.tolist(), strict=True)):
        beginnings, before = [], -1
        for piece in work.prefix_ids[index] if work.prefix_ids else ():
            before = numbers.setdefault((before, piece), len(numbers))
            beginnings.append(before)
        shared = min(prompt, len(beginnings) * prefix_tokens)
        yield BlockKeys(beginnings, prefix_tokens, shared, -1 - index, prompt + output - 1, block_size)
