"""vLLM's prefix cache: a block outlives its request, and serves any later one that begins with the same tokens."""

import math
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Protocol

from batchlib.errors import InputError
from batchlib.tokens.policies import Continuous
from batchlib.tokens.scheduler import Request, Scheduler, Step


@dataclass(eq=False, slots=True)
class Block:
    number: int  # Its place in the cache, which only a real engine needs.
    key: int | None = None  # Only a full block has one. It stands for the block's tokens and all before them.
    users: int = 1


class Keys(Protocol):
    @property
    def all(self) -> list[int]:
        """A key for each of a request's full blocks."""

    def forget(self) -> None:
        """Frees the memory that the keys take, if they can be made again."""


@dataclass(eq=False, slots=True)
class KeyedRequest(Request):
    keys: Keys = field(kw_only=True)
    held: list[Block] = field(default_factory=list)
    lost: int = 0  # The tokens that it had computed when it was last preempted.


class BlockPool:
    """A block with no users is free. It keeps its key, and can be hit, until its room is needed."""

    def __init__(self, blocks: float) -> None:
        self.blank = blocks  # How many free blocks have no key.
        self.returned: list[int] = []  # The numbers of those among them that have been used before.
        self.idle: OrderedDict[Block, None] = OrderedDict()  # Free blocks with a key, the longest unused first.
        self.by_key: dict[int, list[Block]] = {}  # Two requests may compute the same block, and copies are not merged.
        self.in_use = 0

    @property
    def free(self) -> float:
        return self.blank + len(self.idle)

    def look_up(self, keys: list[int]) -> list[Block]:
        """The oldest copy of each block, up to the first miss."""
        hits = []
        for key in keys:
            if key not in self.by_key:
                break
            hits.append(self.by_key[key][0])
        return hits

    def share(self, block: Block) -> None:
        if not block.users:
            del self.idle[block]
            self.in_use += 1
        block.users += 1

    def take(self) -> Block:
        self.in_use += 1
        if self.blank:
            self.blank -= 1
            return Block(self.returned.pop() if self.returned else self.in_use + len(self.idle) - 1)
        block, _ = self.idle.popitem(last=False)  # An eviction: only now does a block lose its key.
        assert block.key is not None
        copies = self.by_key[block.key]
        copies.remove(block)
        if not copies:
            del self.by_key[block.key]
        block.key, block.users = None, 1
        return block

    def name(self, block: Block, key: int) -> None:
        block.key = key
        self.by_key.setdefault(key, []).append(block)

    def give_back(self, blocks: list[Block]) -> None:
        """The last goes first, and so is evicted first: a tail is no use without its head."""
        for block in reversed(blocks):
            block.users -= 1
            if block.users:
                continue
            self.in_use -= 1
            if block.key is None:
                self.blank += 1
                self.returned.append(block.number)
            else:
                self.idle[block] = None


class CachingScheduler(Scheduler):
    """The same loop, with its blocks in a `BlockPool`."""

    def __init__(self, policy: Continuous) -> None:
        super().__init__(policy)
        self.pool = BlockPool(policy.kv_blocks or math.inf)

    def hits(self, request: Request) -> list[Block]:
        """The last token is always computed, since that is what makes the next one."""
        assert isinstance(request, KeyedRequest)
        most = (request.input + request.generated - 1) // self.policy.block_size
        return self.pool.look_up(request.keys.all)[:most]

    def admit(self, budget: int) -> Step:
        step: Step = []
        while self.waiting and budget > 0 and len(self.running) < self.policy.max_seqs:
            request = self.waiting[0]
            hits = self.hits(request)
            in_use = sum(block.users > 0 for block in hits)  # Any other hit still uses up a free block.
            if self.blocks_for(request.lacking) - in_use > self.free_blocks:
                break
            self.start_from(request, hits)
            tokens = min(request.lacking, budget)
            self.allocate(request, tokens)
            self.running.append(self.waiting.popleft())
            step.append((request, tokens))
            budget -= tokens
        return step

    def start_from(self, request: Request, hits: list[Block]) -> None:
        """Hits count as computed, and cost no budget."""
        assert isinstance(request, KeyedRequest)
        for block in hits:
            self.pool.share(block)
        request.held += hits
        request.blocks, request.computed = len(hits), len(hits) * self.policy.block_size
        if request.preemptions:
            request.recomputed -= min(request.computed, request.lost)
        else:
            request.cached = request.computed

    def allocate(self, request: Request, tokens: int) -> bool:
        assert isinstance(request, KeyedRequest)
        held, size = request.held, self.policy.block_size
        if request.blocks != len(held):
            raise InputError("with prefix_caching, a scheduler must change blocks only by its allocate and release")
        more = self.blocks_for(request.computed + tokens) - len(held)
        if more > self.pool.free:
            return False
        held += [self.pool.take() for _ in range(more)]
        # A block gets its key as soon as the step that fills it is planned, so the rest of that step can hit it.
        for number in range(request.computed // size, (request.computed + tokens) // size):
            if held[number].key is None:
                self.pool.name(held[number], request.keys.all[number])
        request.blocks, self.free_blocks = len(held), self.pool.free
        return True

    def release(self, request: Request) -> None:
        assert isinstance(request, KeyedRequest)
        self.pool.give_back(request.held)
        request.held, request.blocks, request.lost = [], 0, request.computed
        request.keys.forget()
        self.free_blocks = self.pool.free
