"""One scheduler, run against a clock."""

import math
from bisect import bisect_left
from collections.abc import Callable

from batchlib.helpers.numeric import tie_ms
from batchlib.tokens.costs import AnyStepCost, attention_pairs
from batchlib.tokens.ledger import Ledger
from batchlib.tokens.prefix_cache import CachingScheduler
from batchlib.tokens.routers import ReplicaState
from batchlib.tokens.scheduler import Request, Scheduler, Step

Watcher = Callable[[float, float, Step, Scheduler], None]  # Shown each step, with its start and end, before it is run.


def is_decode(request: Request) -> bool:
    """Whether it lacks only its last output token. Any other work is charged as prefill."""
    return request.generated > 0 and request.lacking == 1


class Replica:
    """Call `begin` and `finish` in turn for each step. `now` is the end of the latest step."""

    def __init__(self, ledger: Ledger, scheduler: Scheduler, cost: AnyStepCost) -> None:
        self.ledger, self.scheduler, self.cost = ledger, scheduler, cost
        self.check: Callable[[Step, float], None] | None = None
        self.watch: Watcher | None = None
        self.inbox: list[Request] = []  # They join the queue when the next step begins.
        self.step: Step = []
        self.idle = True
        self.unstarted: dict[Request, int] = {}  # Each one's prompt, less what was cached as it arrived.
        self.unstarted_tokens = 0
        self.restart_clock(0)

    def restart_clock(self, now: float) -> None:
        """Time is worked out from whole-number totals since the last restart, so no rounding builds up."""
        self.now = self.since_ms = now
        self.ticks = self.step_ticks = self.prefill_tokens = self.decodes = self.context_tokens = self.pairs = 0

    def cached_tokens(self, request: Request) -> int:
        if not isinstance(self.scheduler, CachingScheduler):
            return 0
        return len(self.scheduler.hits(request)) * self.scheduler.policy.block_size

    def state(self, request: Request) -> ReplicaState:
        running = self.scheduler.running
        return ReplicaState(
            waiting=len(self.inbox) + len(self.scheduler.waiting),
            running=len(running),
            prefill_tokens=self.unstarted_tokens + sum(other.lacking for other in running if not other.generated),
            cached_tokens=self.cached_tokens(request),
            free_blocks=self.scheduler.free_blocks,
        )

    def receive(self, request: Request, arrival_ms: float) -> None:
        if self.idle and arrival_ms > self.now:
            self.restart_clock(arrival_ms)
        self.idle = False
        self.inbox.append(request)
        self.unstarted[request] = request.input - self.cached_tokens(request)
        self.unstarted_tokens += self.unstarted[request]

    @property
    def due_ms(self) -> float:
        """When it next acts. Of things at one instant, steps finish first, then requests arrive, then steps begin."""
        return self.now - tie_ms(self.now) if self.step else self.now + tie_ms(self.now)

    def begin(self, arrival_ms: float | None) -> None:
        """Plans a step. Given the next arrival's time, it jumps over steps that would only repeat this one."""
        scheduler, start_ms = self.scheduler, self.now
        scheduler.waiting.extend(self.inbox)
        self.inbox.clear()
        were_running = len(scheduler.running)
        step = scheduler.plan()
        if self.check:
            self.check(step, start_ms)
        self.step, self.idle = step, not step  # With no step, the scheduler is holding out for another arrival.
        if not step:
            return
        for request, _ in step:
            if request in self.unstarted:
                self.unstarted_tokens -= self.unstarted.pop(request)
                self.ledger.dispatch_ms[request.index] = start_ms
        only_decodes = self.charge()
        if arrival_ms is not None and only_decodes and len(step) == were_running:
            self.jump(arrival_ms)
        if self.watch:
            self.watch(start_ms, self.now, step, scheduler)

    def charge(self) -> bool:
        """Moves the clock to the end of the step, and says whether that has nothing but decodes."""
        prefilled = self.prefill_tokens
        for request, tokens in self.step:
            if is_decode(request):
                self.decodes += 1
                self.context_tokens += request.computed
            else:
                self.prefill_tokens += tokens
                self.pairs += attention_pairs(request.computed, tokens)
        self.step_ticks = self.cost._ticks(sum([tokens for _, tokens in self.step]), len(self.step))
        self.ticks += self.step_ticks
        self.now = self.time_after(0, 0)
        return self.prefill_tokens == prefilled

    def time_after(self, repeats: int, context_tokens: int) -> float:
        """When so many more steps of the same decodes would end, which read `context_tokens` in all."""
        decodes, context = self.decodes + repeats * len(self.step), self.context_tokens + context_tokens
        ticks = self.ticks + repeats * self.step_ticks
        return self.since_ms + self.cost._total_ms(ticks, self.prefill_tokens, decodes, context, self.pairs)

    def jump(self, arrival_ms: float) -> None:
        """Repeats a step of decodes until someone finishes, the blocks run out, or the arrival is due.

        Whatever kept the front of the queue out of this step keeps it out of those: decodes only use up blocks.
        """
        scheduler, running = self.scheduler, self.scheduler.running
        computed = sum(request.computed for request in running)
        held = sum(request.blocks for request in running)

        def context(repeats: int) -> int:
            return repeats * computed + len(running) * repeats * (repeats + 1) // 2

        def ends_too_late(repeats: int) -> bool:
            end_ms = self.time_after(repeats, context(repeats))
            return arrival_ms <= end_ms + tie_ms(end_ms)

        def overflows(repeats: int) -> bool:
            blocks = sum(scheduler.blocks_for(request.computed + 1 + repeats) for request in running)
            return blocks - held > scheduler.free_blocks

        repeats = min(request.output - request.generated for request in running) - 1
        if arrival_ms < math.inf:
            repeats = bisect_left(range(repeats), True, key=ends_too_late)
        if overflows(repeats):
            repeats = bisect_left(range(repeats), True, key=overflows) - 1
        for request in running:
            scheduler.allocate(request, 1 + repeats)
            request.computed += repeats
            request.generated += repeats
        self.now = self.time_after(repeats, context(repeats))
        self.ticks += repeats * self.step_ticks
        self.decodes += repeats * len(running)
        self.context_tokens += context(repeats)

    def finish(self) -> None:
        step, self.step, seen_ms = self.step, [], self.now + self.cost.overhead_ms
        for request, tokens in step:
            if not request.generated and tokens == request.lacking:
                self.ledger.first_token_ms[request.index] = seen_ms
        for request in self.scheduler.advance(step):
            self.ledger.complete(request, seen_ms)
        self.idle = not (self.inbox or self.scheduler.waiting or self.scheduler.running)
