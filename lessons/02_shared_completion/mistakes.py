"""Chapter 2's named mistakes. A docstring is the feedback: a one-line name, then why."""

import math

from workbook.check import worked_solutions

worked = worked_solutions(__file__)

Row = tuple[float, float, float]

waits = worked["waits"]


def backwards(arrivals_ms: list[float], dispatch_ms: float) -> list[float]:
    """The subtraction is the wrong way round.

    A wait runs from the arrival to the dispatch, which is later, so it is never negative.
    """
    return [-wait for wait in waits(arrivals_ms, dispatch_ms)]


def until_last_arrival(arrivals_ms: list[float], dispatch_ms: float) -> list[float]:
    """The wait ends at the last arrival.

    A batch can stay after its last member has arrived. Everyone waits until dispatch_ms.
    """
    return waits(arrivals_ms, max(arrivals_ms))


def sorted_waits(arrivals_ms: list[float], dispatch_ms: float) -> list[float]:
    """The arrivals were sorted.

    The numbers are right, but they belong to other requests. Keep the order in which they were given.
    """
    return waits(sorted(arrivals_ms), dispatch_ms)


WAITS = [backwards, until_last_arrival, sorted_waits]

completion_rate = worked["completion_rate"]


def rate_per_ms(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """Requests per millisecond.

    The window is in milliseconds, but the rate should be per second.
    """
    return completion_rate(completions_ms, start_ms, end_ms) / 1000


def counts_both_ends(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """A completion at the very start of the window is counted.

    That one belongs to the window before, which ended at this instant. Counting it in both would invent a
    request.
    """
    return completion_rate([end_ms if time == start_ms else time for time in completions_ms], start_ms, end_ms)


def window_from_zero(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """The window is taken to start at 0.

    end_ms is a time on the clock. Divide by how long the window lasts.
    """
    return completion_rate(completions_ms, start_ms, end_ms) * (end_ms - start_ms) / end_ms


def counts_batches(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """Batches are counted in place of requests.

    Members of a batch complete at the same time, and each of them counts.
    """
    return completion_rate(list(set(completions_ms)), start_ms, end_ms)


COMPLETION_RATE = [rate_per_ms, counts_both_ends, window_from_zero, counts_batches]

share_on_time = worked["share_on_time"]


def survivors_only(latencies_ms: list[float], statuses: list[str], target_ms: float) -> float:
    """Only the served requests are in the denominator.

    By that measure a server improves whenever it drops a slow request. Divide by all the requests.
    """
    return share_on_time(latencies_ms, statuses, target_ms) * len(statuses) / max(statuses.count("ok"), 1)


def strictly_under(latencies_ms: list[float], statuses: list[str], target_ms: float) -> float:
    """A latency equal to the target counts as late.

    "Within 15 ms" includes 15 ms.
    """
    return share_on_time(latencies_ms, statuses, math.nextafter(target_ms, 0))


SHARE_ON_TIME = [survivors_only, strictly_under]

impossible_rows = worked["impossible_rows"]


def counts_from_one(rows: list[Row]) -> list[int]:
    """The rows are counted from 1.

    The first row has index 0.
    """
    return [index + 1 for index in impossible_rows(rows)]


def equal_is_impossible(rows: list[Row]) -> list[int]:
    """Equal times are called impossible.

    The request that fills a batch leaves the moment that it arrives, and a coarse clock can show no time
    passing. Only going backwards is impossible.
    """
    return [i for i, row in enumerate(rows) if not -math.inf < row[0] < row[1] < row[2] < math.inf]


def nan_slips_through(rows: list[Row]) -> list[int]:
    """Times that are not finite slip through.

    Every comparison with NaN is False, so a test such as dispatch < arrival never catches one. Ask
    math.isfinite about each time.
    """
    return [i for i, row in enumerate(rows) if row[1] < row[0] or row[2] < row[1]]


IMPOSSIBLE_ROWS = [counts_from_one, equal_is_impossible, nan_slips_through]

latencies = worked["latencies"]


def amortised(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """The execution is shared out among the requests.

    Dividing by the batch size gives the server's cost per request. No caller has an answer until the whole
    batch is done, so each of them sits through all of it.
    """
    return latencies(arrivals_ms, dispatch_ms, execution_ms / max(len(arrivals_ms), 1))


def from_dispatch(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """The clock starts at the dispatch.

    That is the model's time alone. The caller has been waiting since the request arrived.
    """
    return [execution_ms for _ in latencies(arrivals_ms, dispatch_ms, execution_ms)]


def forgets_execution(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """The execution is left out.

    These are the waits. A request's latency goes on until its batch completes.
    """
    return [latency - execution_ms for latency in latencies(arrivals_ms, dispatch_ms, execution_ms)]


def sorts_arrivals(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """The arrivals were sorted.

    The numbers are right, but they belong to other requests. Keep the order in which they were given.
    """
    return latencies(sorted(arrivals_ms), dispatch_ms, execution_ms)


def accepts_any_dispatch(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """A dispatch before arrival is accepted.

    A batch cannot hold a request that is not there yet. Your answer gives that request a negative wait,
    which makes the batch look faster than it was.
    """
    latencies([time * 0 for time in arrivals_ms], dispatch_ms * 0 + 1, execution_ms)  # Refuses the other faults.
    return [dispatch_ms + execution_ms - arrival for arrival in arrivals_ms]


def refuses_tie(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """A dispatch at the moment of an arrival is refused.

    That is how most full batches leave: the request that fills one waits 0 ms. Only an earlier dispatch is
    impossible.
    """
    if dispatch_ms in arrivals_ms:
        raise ValueError("dispatched too early")
    return latencies(arrivals_ms, dispatch_ms, execution_ms)


def refuses_instant(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """An execution of 0 ms is refused.

    A coarse clock can show no time passing. Only a negative execution is impossible.
    """
    return latencies(arrivals_ms, dispatch_ms, execution_ms or -1)


LATENCIES = [
    amortised,
    from_dispatch,
    forgets_execution,
    sorts_arrivals,
    accepts_any_dispatch,
    refuses_tie,
    refuses_instant,
]
