"""Sending a run's requests, and noting their times."""

import math
from collections import deque
from collections.abc import Sequence

from batchlib.tokens.block_keys import block_keys
from batchlib.tokens.policies import Continuous
from batchlib.tokens.prefix_cache import KeyedRequest
from batchlib.tokens.scheduler import Request, Scheduler
from batchlib.workload import Workload


class Ledger:
    """`arrivals` are the requests on their way, with their times, in order. The lists are in the workload's order.

    With `clients`, only so many are sent at first, and each completion frees a client to send the next.
    """

    def __init__(
        self, work: Workload, scheduler: Scheduler, clients: int | None, requests: Sequence[Request] = ()
    ) -> None:
        self.work, self.accepts = work, scheduler.accepts
        self.requests = list(requests) or _requests(work, scheduler.policy)
        self.replica = [0] * len(work)
        self.arrival_ms: list[float] = work.arrival_ms.tolist()
        self.dispatch_ms = [math.nan] * len(work)
        self.first_token_ms = [math.nan] * len(work)
        self.completion_ms = [math.nan] * len(work)
        self.unsent = deque(self.requests[i] for i in work.arrival_ms.argsort(kind="stable").tolist())
        self.arrivals: deque[tuple[float, Request]] = deque()
        self.outstanding: set[int] = set()
        self.clients = clients or math.inf
        self.send(0)

    def send(self, now: float) -> None:
        while self.unsent and len(self.outstanding) < self.clients:
            request = self.unsent.popleft()
            if self.arrival_ms[request.index] < now:
                self.arrival_ms[request.index] = now
            if self.accepts(request):  # A rejected request keeps no client busy.
                self.outstanding.add(request.index)
                self.arrivals.append((self.arrival_ms[request.index], request))

    def complete(self, request: Request, now: float) -> None:
        self.completion_ms[request.index] = now
        self.outstanding.discard(request.index)
        if self.unsent:
            self.send(now)


def _requests(work: Workload, policy: Continuous) -> list[Request]:
    assert work.input_tokens is not None and work.output_tokens is not None
    rows = zip(range(len(work)), work.input_tokens.tolist(), work.output_tokens.tolist(), strict=True)
    if not policy.prefix_caching:
        return [Request(*row) for row in rows]
    return [KeyedRequest(*row, keys=keys) for row, keys in zip(rows, block_keys(work, policy.block_size), strict=True)]
