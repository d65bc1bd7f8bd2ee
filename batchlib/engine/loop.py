"""The engine: the scheduler says who runs, and the runner computes their tokens.

step = engine.scheduler.plan()
engine.compute(step)
finished = engine.scheduler.advance(step)
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np

from batchlib.engine.batch import Chunks, cache_rows
from batchlib.engine.model import Model
from batchlib.engine.runner import Runner
from batchlib.errors import InputError
from batchlib.helpers.numeric import count
from batchlib.tokens import BlockPool, CachingScheduler, Continuous, KeyedRequest, Scheduler, scheduler_for

POLICY = Continuous(max_seqs=16, token_budget=256)


@dataclass
class Hashes:
    """A hash for each token, of itself and all before it. A full block's key is the hash of its last token."""

    block_size: int
    of_tokens: list[int] = field(default_factory=list)

    def append(self, token: int) -> None:
        digest = hashlib.blake2b(f"{self.of_tokens[-1:]} {token}".encode(), digest_size=8).digest()
        self.of_tokens.append(int.from_bytes(digest, signed=True))

    @property
    def all(self) -> list[int]:
        return self.of_tokens[self.block_size - 1 :: self.block_size]

    def forget(self) -> None:
        """They are kept, since a preempted request needs them again."""


@dataclass(eq=False, slots=True)
class Sequence(KeyedRequest):
    """The scheduler's request, with real tokens: the prompt, and then the output so far."""

    keys: Hashes = field(kw_only=True)
    stop_ids: tuple[int, ...] = ()
    token_ids: list[int] = field(default_factory=list)

    @property
    def block_table(self) -> list[int]:
        return [block.number for block in self.held]

    @property
    def output_ids(self) -> list[int]:
        return self.token_ids[self.input : self.input + self.output]

    def append(self, token: int) -> None:
        self.token_ids.append(token)
        self.keys.append(token)


class Engine:
    """The cache has `kv_blocks` blocks. Prefixes are reused unless the policy says otherwise."""

    def __init__(self, model: Model, policy: Continuous, kv_blocks: int, own: type[Scheduler] | None = None) -> None:
        if policy.can_cache and policy.prefix_caching is not False:
            policy = replace(policy, prefix_caching=True, kv_blocks=kv_blocks)
        self.model, self.kv_blocks, self.block_size = model, kv_blocks, policy.block_size
        self.scheduler = scheduler_for(policy, own)
        self.runner = Runner(model, kv_blocks, policy.block_size)
        self.pool = BlockPool(kv_blocks)  # For a scheduler that only counts blocks.
        self.holders: list[Sequence] = []
        self.written = np.zeros(kv_blocks * policy.block_size, np.int64)  # The hash of the token in each row.

    def request(self, index: int, prompt: Iterable[int], max_tokens: int, ignore_eos: bool = False) -> Sequence:
        """A request that is ready for `scheduler.waiting`. One that could never be answered is refused."""
        config, prompt = self.model.config, list(prompt)
        if not prompt or not all(isinstance(token, Integral) and 0 <= token < config.vocabulary for token in prompt):
            raise InputError(f"a prompt is a list of one or more token ids, from 0 to {config.vocabulary - 1:,}")
        request = Sequence(index, len(prompt), count("max_tokens", max_tokens), keys=Hashes(self.block_size))
        asked = f"a prompt of {request.input:,} tokens and an answer of up to {request.output:,}"
        if request.input + request.output > config.longest:
            raise InputError(f"{asked} are more than the model's context of {config.longest:,}")
        if not self.scheduler.accepts(request):
            raise InputError(f"the scheduler has no room for {asked}: the cache holds {len(self.written):,}")
        request.stop_ids = () if ignore_eos else config.stop_ids
        for token in prompt:
            request.append(int(token))
        return request

    def compute(self, step: Chunks) -> None:
        """Runs the model on a planned step, and gives the requests their new tokens."""
        if not isinstance(self.scheduler, CachingScheduler):
            self._hand_out_blocks(step)
        self._check_the_cache(step)
        for (request, tokens), token in zip(step, self.runner(step), strict=True):
            if request.computed + tokens < len(request.token_ids):
                continue  # Its prefill is unfinished, so we already know which token comes next.
            request.append(token)
            if token in request.stop_ids:
                request.output = min(request.output, request.generated + 1)

    def abort(self, request: Sequence) -> None:
        """Drops a request between two steps, and frees its blocks."""
        for line in (self.scheduler.waiting, self.scheduler.running):
            if request in line:
                line.remove(request)
        self.scheduler.release(request)

    def _hand_out_blocks(self, step: Chunks) -> None:
        """Without a prefix cache the scheduler says only how many blocks each request has. Here we choose which."""
        for request in self.holders:
            has_left = request.generated >= request.output and request not in self.scheduler.running
            kept = 0 if has_left else request.blocks
            self.pool.give_back(request.held[kept:])
            del request.held[kept:]
        self.holders = [request for request in self.holders if request.held]
        for request, tokens in step:
            if not request.held:
                self.holders.append(request)
            lacking = self.scheduler.blocks_for(request.computed + tokens) - len(request.held)
            request.held += [self.pool.take() for _ in range(int(min(lacking, self.pool.free)))]

    def _check_the_cache(self, step: Chunks) -> None:
        """A scheduler of your own could have a request read what is not there. That must not pass for an answer."""
        contexts = []
        for request, tokens in step:
            stop = request.computed + tokens
            if stop > len(request.held) * self.block_size:
                raise InputError(f"the scheduler ran request {request.index} with too few blocks for its tokens")
            rows, hashes = cache_rows(request.block_table, stop, self.block_size), request.keys.of_tokens[:stop]
            self.written[rows[request.computed :]] = hashes[request.computed :]
            contexts.append((request, rows, hashes))
        for request, rows, hashes in contexts:
            if self.written[rows].tolist() != hashes:
                raise InputError(
                    f"the scheduler counts tokens of request {request.index} as computed that are not in the cache: "
                    "run every token that it allocates, and set `computed` to 0 when it releases"
                )
