"""Other ways to schedule generation, each as its difference from `Scheduler`."""

from typing import Any

from batchlib.tokens.policies import TGI, Continuous, Reserving, Static, Unchunked
from batchlib.tokens.prefix_cache import CachingScheduler
from batchlib.tokens.scheduler import Request, Scheduler, Step


class WholePrompts(Scheduler):
    def needs(self, request: Request) -> int:
        """The blocks that a request takes when it is admitted."""
        return self.blocks_for(request.lacking)

    def admissible(self, budget: int) -> list[Request]:
        """Those at the front that fit. The first may exceed the budget, or it could never run."""
        chosen: list[Request] = []
        free = self.free_blocks
        for request in self.waiting:
            free, budget = free - self.needs(request), budget - request.lacking
            if free < 0 or (budget < 0 and chosen) or len(self.running) + len(chosen) >= self.policy.max_seqs:
                break
            chosen.append(request)
        return chosen

    def admit(self, budget: int) -> Step:
        chosen = self.admissible(budget) if budget > 0 else []
        for request in chosen:
            self.allocate(request, self.needs(request) * self.policy.block_size)
            self.running.append(self.waiting.popleft())
        return [(request, request.lacking) for request in chosen]


class Reservations(Scheduler):
    policy: Any

    def needs(self, request: Request) -> int:
        return self.blocks_for(request.input + (self.policy.max_output or request.output))

    def accepts(self, request: Request) -> bool:
        within = request.output <= (self.policy.max_output or request.output)
        return within and self.needs(request) <= (self.policy.kv_blocks or float("inf"))

    def admit(self, budget: int) -> Step:
        step: Step = []
        while self.waiting and budget > 0 and len(self.running) < self.policy.max_seqs:
            request = self.waiting[0]
            if not self.allocate(request, self.needs(request) * self.policy.block_size):
                break
            self.running.append(self.waiting.popleft())
            step.append((request, min(request.lacking, budget)))
            budget -= step[-1][1]
        return step


class PausingForPrefill(WholePrompts, Reservations):
    needs = Reservations.needs
    decode_steps = 0

    def plan(self) -> Step:
        overdue = self.decode_steps >= self.policy.max_waiting_tokens
        least = 1 if overdue else max(int(self.policy.waiting_served_ratio * len(self.running) + 1e-9), 1)
        if len(self.waiting) >= least and len(self.admissible(self.policy.token_budget)) >= least:
            self.decode_steps = 0
            prefills = self.admit(self.policy.token_budget)
            if prefills:  # A subclass may admit nobody.
                return prefills
        self.decode_steps += 1
        return [(request, 1) for request in self.running]


class WholeBatches(Scheduler):
    def plan(self) -> Step:
        if not self.running:
            return self.admit(self.policy.token_budget)
        for request in self.running:
            self.allocate(request, 1)
        return [(request, 1) for request in self.running]

    def advance(self, step: Step) -> list[Request]:
        for request, tokens in step:  # A finished row goes on making tokens, which are thrown away.
            request.computed += tokens
            request.generated += 1
        if any(request.generated < request.output for request in self.running):
            return []
        finished, self.running = self.running, []
        return finished


RULES: dict[type, type[Scheduler]] = {
    Continuous: Scheduler,
    Unchunked: WholePrompts,
    Reserving: Reservations,
    TGI: PausingForPrefill,
    Static: WholeBatches,
}


def scheduler_for(policy: Continuous, own: type[Scheduler] | None) -> Scheduler:
    """The policy's rules, with whatever `own` changes laid over them."""
    rules = next(RULES[kind] for kind in type(policy).__mro__ if kind in RULES)
    if policy.prefix_caching:
        rules = CachingScheduler
    if own is None or issubclass(rules, own):
        return rules(policy)
    combined: type[Scheduler] = own if issubclass(own, rules) else type(own.__name__, (own, rules), {})
    return combined(policy)
