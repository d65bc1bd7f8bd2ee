"""Checking that a server could run the steps that a user's scheduler plans."""

from collections import Counter
from numbers import Integral
from typing import Any, NoReturn

from batchlib.errors import InputError
from batchlib.helpers.numeric import several
from batchlib.tokens.ledger import Ledger
from batchlib.tokens.scheduler import Request, Scheduler

SPARE_STEPS = 100_000


class Referee:
    """Call it on each planned step. It does not check the token budget or the slots."""

    def __init__(self, ledger: Ledger, scheduler: Scheduler) -> None:
        self.ledger, self.scheduler = ledger, scheduler
        longest = max((request.input + request.output for request in ledger.requests), default=0)
        self.patience = SPARE_STEPS + longest // scheduler.policy.token_budget
        self.emitted = Counter[int]()
        self.fruitless = 0  # Steps since anyone last had a new token.

    def __call__(self, step: Any, now_ms: float) -> None:
        def refuse(what: str) -> NoReturn:
            raise InputError(f"at {now_ms:.10g} ms the scheduler planned {what}")

        if not isinstance(step, list) or not all(map(_is_entry, step)):
            refuse(f"{step!r:.80}, but a step is a list of (request, tokens)")
        running, seen = set(self.scheduler.running), set()
        for request, tokens in step:
            if request in seen:
                refuse(f"request {request.index} twice")
            if request not in running or request.index not in self.ledger.outstanding:
                refuse(f"request {request.index}, which is not running")
            if not 1 <= tokens <= request.lacking:
                refuse(f"{several(tokens, 'token')} for request {request.index}, which lacks {request.lacking}")
            seen.add(request)
            if tokens == request.lacking and self.emitted[request.index] < request.output:
                self.emitted[request.index] += 1
                self.fruitless = 0
        if step:
            self.fruitless += 1
        if self.fruitless > self.patience:
            raise InputError(
                f"the scheduler never finishes request {min(self.ledger.outstanding)}: "
                f"{self.patience:,} steps in a row gave nobody a new token"
            )


def _is_entry(entry: Any) -> bool:
    is_pair = isinstance(entry, tuple | list) and len(entry) == 2
    return is_pair and isinstance(entry[0], Request) and isinstance(entry[1], int | Integral)
