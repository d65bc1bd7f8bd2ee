"""Chapter 3's named mistakes. A docstring is the feedback: a one-line name, then why."""

from collections.abc import Callable

from workbook.check import worked_solutions

from ..given import BatchTime

worked = worked_solutions(__file__)

Cost = Callable[[int], float]
Times = list[tuple[float, float]]
TOY = BatchTime(6, 2)

schedule = worked["schedule"]


def serve(arrivals_ms: list[float], cost: Cost, rule: Callable[[list[float], float], tuple[float, int]]) -> Times:
    """The loop that the mistakes share. `rule(queue, free_ms)` gives the next batch's dispatch and size."""
    times: Times = []
    while len(times) < len(arrivals_ms):
        dispatch_ms, size = rule(arrivals_ms[len(times) :], times[-1][1] if times else 0)
        times += [(dispatch_ms, dispatch_ms + cost(size))] * size
    return times


def ready(queue: list[float], cap: int, deadline_ms: float) -> float:
    """When the batch is full or reaches its deadline."""
    return min([deadline_ms, *queue[cap - 1 : cap]])


def board(queue: list[float], cap: int, dispatch_ms: float) -> tuple[float, int]:
    """A batch of all that have arrived by `dispatch_ms` and fit."""
    return dispatch_ms, sum(arrival <= dispatch_ms for arrival in queue[:cap])


def ignores_busy(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The busy server is ignored.

    Being full or overdue only makes a batch ready. It leaves when it is ready and the batch before it has
    completed.
    """
    return serve(times, cost, lambda queue, free: board(queue, cap, ready(queue, cap, queue[0] + wait)))


def timer_restarts(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The timer restarts at each arrival.

    The limit protects the oldest request. If every newcomer reset it, a trickle of requests could hold the
    first one for far longer than max_wait_ms.
    """

    def rule(queue: list[float], free: float) -> tuple[float, int]:
        deadline = queue[0] + wait
        for arrival in queue[1:cap]:
            if arrival <= max(deadline, free):
                deadline = arrival + wait
        return board(queue, cap, max(free, ready(queue, cap, deadline)))

    return serve(times, cost, rule)


def timer_when_free(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The timer starts when the server is free.

    Time spent behind a busy server already counts towards max_wait_ms, so the timer starts at the oldest
    request's arrival. You are in good company: yours is the rule of Ray Serve up to 2.47.
    """

    def rule(queue: list[float], free: float) -> tuple[float, int]:
        return board(queue, cap, max(free, ready(queue, cap, max(free, queue[0]) + wait)))

    return serve(times, cost, rule)


def seals_early(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The batch is sealed at its deadline, even while the server is busy.

    A batch that cannot leave yet keeps taking requests, so choose its members once you know the dispatch
    time. Ray Serve 2.48 to 2.60 seals batches as you do.
    """

    def rule(queue: list[float], free: float) -> tuple[float, int]:
        sealed, size = board(queue, cap, ready(queue, cap, queue[0] + wait))
        return max(free, sealed), size

    return serve(times, cost, rule)


def exceeds_cap(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """The batch takes everyone who is waiting.

    After a burst or a long batch, more than max_batch requests can be waiting. The rest stay for the next
    batch.
    """

    def rule(queue: list[float], free: float) -> tuple[float, int]:
        return board(queue, len(queue), max(free, ready(queue, cap, queue[0] + wait)))

    return serve(times, cost, rule)


def charges_full_batch(times: list[float], cap: int, wait: float, cost: Cost) -> Times:
    """Every batch takes the time of a full one.

    Ask batch_time_ms about the number of requests that really left.
    """
    return schedule(times, cap, wait, lambda size: cost(cap))


SCHEDULE = [ignores_busy, timer_restarts, timer_when_free, seals_early, exceeds_cap, charges_full_batch]

BY_HAND = ([1.0, 5, 8, 15, 19], 3, 4, TOY)


def by_hand(mistake: Callable[..., Times]) -> Callable[[], list[float]]:
    """The same mistake, made with a pencil."""

    def traced() -> list[float]:
        return [completion for _, completion in mistake(*BY_HAND)]

    traced.__name__ = mistake.__name__
    traced.__doc__ = mistake.__doc__
    return traced


def gives_latencies() -> list[float]:
    """Latencies in place of completion times.

    Your trace is right. Give the time on the clock at which each request completes.
    """
    return [done - arrival for done, arrival in zip(worked["traced_by_hand"](), BY_HAND[0], strict=True)]


def gives_dispatches() -> list[float]:
    """Dispatch times in place of completion times.

    Your trace is right. Give the time at which each request's batch ends.
    """
    return [dispatch for dispatch, _ in schedule(*BY_HAND)]


# Each of the scheduler's other mistakes gives the same five times as some different slip.
TRACED_BY_HAND = [by_hand(ignores_busy), by_hand(timer_restarts), gives_latencies, gives_dispatches]

latency_parts = worked["latency_parts"]


def all_fill_wait(arrival_ms: float, free_ms: float, dispatch_ms: float, completion_ms: float) -> list[float]:
    """The whole wait is called fill wait.

    Until free_ms the server was busy, and no setting of the timeout could have sent this request sooner.
    """
    return [0, dispatch_ms - arrival_ms, completion_ms - dispatch_ms]


def swaps_waits(arrival_ms: float, free_ms: float, dispatch_ms: float, completion_ms: float) -> list[float]:
    """The two waits are swapped.

    Capacity wait comes first, and is spent behind a busy server. Fill wait is spent beside an idle one.
    """
    capacity, fill, service = latency_parts(arrival_ms, free_ms, dispatch_ms, completion_ms)
    return [fill, capacity, service]


LATENCY_PARTS = [all_fill_wait, swaps_waits]


def too_far_apart() -> list[float]:
    """The requests are too far apart to share a batch.

    Each one sits out the timeout alone, so waiting only adds 6 ms. Waiting can win only if it saves batches.
    """
    return [0, 20, 40]


def never_fills() -> list[float]:
    """No batch fills.

    Your requests share batches, but every batch sits out the whole 6 ms. A batch that fills leaves early,
    which makes waiting much cheaper.
    """
    return [0, 1, 2]


def too_few() -> list[float]:
    """One full batch is not enough: waiting wins only if more requests come close behind it.

    With arrivals at least 1 ms apart, the members of one full batch gain no more than its first member loses.
    But the server is free sooner, which would help any requests that came behind them.
    """
    return [0, 1, 2, 3]


WAITING_WINS = [too_far_apart, never_fills, too_few]
