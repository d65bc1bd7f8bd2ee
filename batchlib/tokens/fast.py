"""`Scheduler`'s rules for one replica with no prefix cache, at a cost that grows with requests, not with tokens.

Two facts make that possible. Only the newest running request can be part-way through a prefill, since it uses up the
budget that any later one would need. And all the others gain exactly one token a step, so they can be advanced together,
and a run of steps in which nothing else happens can be taken in one jump.
"""

import math
from bisect import bisect_left
from collections import deque
from heapq import heappop, heappush

from batchlib.helpers.numeric import tie_ms
from batchlib.tokens.costs import AnyStepCost, attention_pairs
from batchlib.tokens.ledger import Ledger
from batchlib.tokens.policies import Continuous
from batchlib.tokens.replica import is_decode
from batchlib.tokens.scheduler import Request, Scheduler


class Decoders:
    """The requests that decode at every step, in order of admission. Each has computed `offset + step` tokens."""

    def __init__(self, block_size: int) -> None:
        self.size, self.step, self.offset_sum = block_size, 0, 0
        self.offsets: dict[Request, int] = {}
        self.by_remainder: dict[int, int] = {}  # How many offsets leave each remainder of a block.
        self.ends: list[tuple[int, int, int, Request]] = []  # A heap by the step at which each finishes.

    def add(self, request: Request) -> None:
        offset = self.offsets[request] = request.computed - self.step
        self.offset_sum += offset
        self.by_remainder[offset % self.size] = self.by_remainder.get(offset % self.size, 0) + 1
        last_step = self.step + request.output - request.generated
        heappush(self.ends, (last_step, request.index, request.preemptions, request))

    def remove(self, request: Request) -> None:
        offset = self.offsets.pop(request)
        self.offset_sum -= offset
        self.by_remainder[offset % self.size] -= 1
        if not self.by_remainder[offset % self.size]:
            del self.by_remainder[offset % self.size]
        request.computed = offset + self.step
        request.generated = request.computed - request.input + 1

    def next_end(self) -> float:
        ends = self.ends
        while ends and ends[0][2] != ends[0][3].preemptions:  # Left behind by a preemption.
            heappop(ends)
        return ends[0][0] if ends else math.inf

    def fit(self, ahead: int, blocks: float) -> bool:
        """Whether `blocks` hold them all, `ahead` steps from now."""
        step, size, n = self.step + ahead, self.size, len(self.offsets)
        spare = blocks * size - self.offset_sum - n * step
        if spare >= n * (size - 1):  # Even if every last block is all but empty.
            return True
        return spare >= sum([count * ((-remainder - step) % size) for remainder, count in self.by_remainder.items()])


def run_fast(ledger: Ledger, policy: Continuous, cost: AnyStepCost) -> None:
    arrivals, waiting, pool = ledger.arrivals, deque[Request](), Decoders(policy.block_size)
    limit, decoding = policy.kv_blocks or math.inf, pool.offsets
    total_ms, blocks_for = cost._total_ms, Scheduler(policy).blocks_for
    partial: Request | None = None  # The request that is part-way through its prefill.
    now = since_ms = 0.0
    ticks = prefill_tokens = decodes = context_tokens = pairs = 0

    def after(jump: int) -> float:
        """The time after `jump` steps that only decode."""
        context = context_tokens + jump * (pool.offset_sum + n * pool.step) + n * jump * (jump - 1) // 2
        return since_ms + total_ms(ticks + jump * step_ticks, prefill_tokens, decodes + jump * n, context, pairs)

    def arrived_after(jump: int) -> bool:
        then = after(jump)
        return arrivals[0][0] <= then + tie_ms(then)

    while arrivals or waiting or decoding or partial:
        if not (waiting or decoding or partial) and arrivals[0][0] > now:
            now = since_ms = arrivals[0][0]
            ticks = prefill_tokens = decodes = context_tokens = pairs = 0
        instant = now + tie_ms(now)
        while arrivals and arrivals[0][0] <= instant:
            waiting.append(arrivals.popleft()[1])

        # Running requests, and preemption.
        chunks: list[tuple[Request, int]] = []
        budget, held, victims = policy.token_budget - len(decoding), 0, []
        if partial:
            tokens = min(partial.lacking, budget)
            chunks.append((partial, tokens))
            budget, held = budget - tokens, blocks_for(partial.computed + tokens)
        if not pool.fit(1, limit - held):
            # Victims go newest first, until those that are left fit.
            victims, chunks = [partial] if partial else [], []
            while not pool.fit(1, limit):
                victims.append(next(reversed(decoding)))
                pool.remove(victims[-1])
            for victim in victims:
                victim.preemptions += 1
                victim.recomputed += victim.computed
                victim.computed = 0
                waiting.appendleft(victim)
        # Admission.
        n, partial = len(decoding), None
        while waiting and not victims and budget > 0 and n + len(chunks) < policy.max_seqs:
            lacking = waiting[0].lacking
            if not pool.fit(1, limit - held - blocks_for(lacking)):
                break
            tokens = min(lacking, budget)
            chunks.append((waiting.popleft(), tokens))
            budget, held = budget - tokens, held + blocks_for(tokens)

        step_ticks = cost._ticks(n + sum([tokens for _, tokens in chunks]), n + len(chunks))

        # With only decodes, nothing changes until one finishes, the blocks run out, or a request reaches an empty queue.
        jump = 1
        if not (chunks or victims):
            jump = int(pool.next_end()) - pool.step
            if arrivals and not waiting and arrived_after(jump):
                # Steps grow slowly, so dividing by the next one's time usually saves the search.
                guess = min(int((arrivals[0][0] - now) / max(after(1) - now, 1e-9)) + 1, jump)
                is_right = arrived_after(guess) and (guess == 1 or not arrived_after(guess - 1))
                jump = guess if is_right else bisect_left(range(jump), True, 1, key=arrived_after)
            if not pool.fit(jump, limit):
                jump = bisect_left(range(jump), True, 1, key=lambda ahead: not pool.fit(ahead + 1, limit))

        # The step's cost, and its tokens.
        ticks, decodes = ticks + jump * step_ticks, decodes + jump * n
        context_tokens += jump * (pool.offset_sum + n * pool.step) + n * jump * (jump - 1) // 2
        pool.step += jump
        for request, tokens in chunks:
            if is_decode(request):
                decodes, context_tokens = decodes + 1, context_tokens + request.computed
            else:
                prefill_tokens, pairs = prefill_tokens + tokens, pairs + attention_pairs(request.computed, tokens)
        start_ms, now = now, since_ms + total_ms(ticks, prefill_tokens, decodes, context_tokens, pairs)
        for request, tokens in chunks:
            if not (request.computed or request.preemptions):
                ledger.dispatch_ms[request.index] = start_ms
            request.computed += tokens
            if request.lacking:
                partial = request
                continue
            request.generated += 1
            if request.generated == 1:
                ledger.first_token_ms[request.index] = now + cost.overhead_ms
            pool.add(request)
        while pool.next_end() == pool.step:
            request = heappop(pool.ends)[3]
            pool.remove(request)
            ledger.complete(request, now + cost.overhead_ms)
