"""Chapter 6's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

from random import Random

from workbook.check import Case, Exercise, Maybe, Part, worked_solutions

from ..given import quarters
from . import examples
from .scrapes import CACHE_HITS, EXECUTIONS, INFERENCES, QUEUE_US, REQUEST_US, REQUESTS, Scrape, minus, plus

worked = worked_solutions(__file__)

Row = tuple[float, float, float, int]

# ---- mean_latency

mean_latency = worked["mean_latency"]


def lifetime_latency(before: Scrape, after: Scrape) -> float | None:
    """The lifetime mean in place of the window's.

    A counter includes everything since the server started, so a bad minute hardly moves its ratio. Subtract
    the first scrape from the second, above and below the line.
    """
    return mean_latency(minus(before, before), after)


def microseconds(before: Scrape, after: Scrape) -> float | None:
    """Microseconds, taken as milliseconds.

    The name ends in _us. There are 1,000 of those in a millisecond.
    """
    mean = mean_latency(before, after)
    return None if mean is None else 1000 * mean


def queue_twice(before: Scrape, after: Scrape) -> float | None:
    """The queue time is added twice.

    The request duration runs from arrival to completion, so it already includes the wait.
    """
    return mean_latency(*({**each, REQUEST_US: each[REQUEST_US] + each[QUEUE_US]} for each in (before, after)))


def per_inference(before: Scrape, after: Scrape) -> float | None:
    """The duration is divided by the inferences.

    It was added once for each request, however many samples that request carried.
    """
    return mean_latency(*({**each, REQUESTS: each[INFERENCES]} for each in (before, after)))


def idle_as_zero(before: Scrape, after: Scrape) -> float | None:
    """An idle window has a latency of 0.

    On a dashboard that would look like perfect service, even if the server were dead. Return None.
    """
    return mean_latency(before, after) or 0


def timed(requests: int, inferences: int, request_us: int, queue_us: int) -> Scrape:
    return {REQUESTS: requests, INFERENCES: inferences, REQUEST_US: request_us, QUEUE_US: queue_us}


def two_timed_scrapes(rng: Random) -> Case:
    def window() -> Scrape:
        requests, queue_us = rng.choice([0, 1, rng.randint(2, 90)]), rng.randint(1, 9000)
        totals = (1, rng.randint(1, 3), queue_us + rng.randint(500, 20_000), queue_us)
        return timed(*(requests * each for each in totals))

    return (before := window()), plus(before, window())


MEAN_LATENCY = Exercise(
    mean_latency,
    Maybe(float),
    [
        Part(
            "latency",
            [
                (timed(1, 1, 8000, 0), timed(3, 5, 48_000, 10_000)),
                (timed(0, 0, 0, 0), timed(3, 3, 25_000, 0)),
                (timed(1, 1, 8000, 0), timed(1, 1, 8000, 0)),
            ],
            two_timed_scrapes,
        )
    ],
    [lifetime_latency, microseconds, queue_twice, per_inference, idle_as_zero],
    (
        "You need just two of the four counters. How much did each of them rise?",
        "Divide the rise in the request duration by the rise in the number of requests, and convert the unit.",
        "Test for an idle window before dividing.\n"
        '    requests = after["nv_inference_request_success"] - before["nv_inference_request_success"]\n'
        "    total_us = ...\n    return total_us / requests / 1000 if requests else None",
    ),
    allowed=lambda before, after: min(*before.values(), *minus(after, before).values()) >= 0,
    walk=examples.walk_latency,
)

# ---- mean_batch_size

mean_batch_size = worked["mean_batch_size"]


def requests_per_execution(before: Scrape, after: Scrape) -> float | None:
    """Requests per execution.

    A batch's size is counted in samples, and one request can carry several. Triton calls a sample an inference.
    """
    return mean_batch_size(*({**each, INFERENCES: each[REQUESTS]} for each in (before, after)))


def lifetime_size(before: Scrape, after: Scrape) -> float | None:
    """The lifetime mean in place of the window's.

    The second scrape includes everything since the server started. Subtract the first.
    """
    return mean_batch_size(minus(before, before), after)


def ignores_restart(before: Scrape, after: Scrape) -> float | None:
    """A restart goes unnoticed.

    Counters never fall while a server runs. If one did, they all began again from 0, and subtracting the old
    values gives nonsense, which can even look plausible when two negatives cancel.
    """
    window = minus(after, before)
    return window[INFERENCES] / window[EXECUTIONS] if window[EXECUTIONS] else None


def restarts_one_counter(before: Scrape, after: Scrape) -> float | None:
    """Only the counter that fell is treated as restarted.

    A restart resets all of them, including one that has since climbed past its old value.
    """
    return ignores_restart({name: value if value <= after[name] else 0 for name, value in before.items()}, after)


def watches_one_counter(before: Scrape, after: Scrape) -> float | None:
    """Only the execution count is watched for a restart.

    After a restart, either counter can pass its old value while the other is still below it.
    """
    return ignores_restart(minus(before, before) if after[EXECUTIONS] < before[EXECUTIONS] else before, after)


def watches_the_other(before: Scrape, after: Scrape) -> float | None:
    """Only the inference count is watched for a restart.

    After a restart, either counter can pass its old value while the other is still below it.
    """
    return ignores_restart(minus(before, before) if after[INFERENCES] < before[INFERENCES] else before, after)


def needs_both_to_fall(before: Scrape, after: Scrape) -> float | None:
    """A restart is noticed only if both counters fell.

    One is enough. The other may have climbed past its old value since.
    """
    fell = all(after[name] < before[name] for name in (INFERENCES, EXECUTIONS))
    return ignores_restart(minus(before, before) if fell else before, after)


def counts_cache_hits(before: Scrape, after: Scrape) -> float | None:
    """Cache hits are counted.

    A cache hit never reaches the model, so it is in no batch.
    """
    return mean_batch_size(*({**each, INFERENCES: each[INFERENCES] + each[CACHE_HITS]} for each in (before, after)))


def subtracts_cache_hits(before: Scrape, after: Scrape) -> float | None:
    """Cache hits are subtracted from the inferences.

    Triton has already left them out of that counter.
    """
    return mean_batch_size(*({**each, INFERENCES: each[INFERENCES] - each[CACHE_HITS]} for each in (before, after)))


def counted(requests: int, inferences: int, executions: int, cache_hits: int = 0) -> Scrape:
    return {REQUESTS: requests, INFERENCES: inferences, EXECUTIONS: executions, CACHE_HITS: cache_hits}


def some_work(rng: Random) -> Scrape:
    executions, hits = rng.choice([0, 1, rng.randint(2, 9), rng.randint(2, 9)]), rng.choice([0, 0, 1])
    requests = rng.randint(executions, 4 * executions)
    return counted(requests + hits, rng.randint(requests, 3 * requests), executions, hits)


def restart_is_plain(before: Scrape, after: Scrape) -> bool:
    """Leaves out restarts that show only in the other counters, on which sound answers could differ."""
    rise = minus(after, before)
    in_step = min(rise.values()) >= 0 and (rise[EXECUTIONS] > 0 or rise[INFERENCES] == 0)
    return min(*before.values(), *after.values()) >= 0 and (in_step or min(rise[INFERENCES], rise[EXECUTIONS]) < 0)


MEAN_BATCH_SIZE = Exercise(
    mean_batch_size,
    Maybe(float),
    [
        Part(
            "window",
            [
                (counted(1, 1, 1), counted(4, 7, 2)),
                (counted(5, 9, 2), counted(5, 9, 2)),
                (counted(1, 1, 1), counted(1, 1, 2)),
            ],
            lambda rng: ((before := some_work(rng)), plus(before, some_work(rng))),
        ),
        Part(
            "restart",
            [
                *[(counted(90, 90, 30), counted(8, 8, 2)), (counted(5, 5, 5), counted(8, 8, 4))],
                *[(counted(8, 8, 2), counted(7, 7, 3)), (counted(8, 8, 2), counted(0, 0, 0))],
            ],
            lambda rng: (some_work(rng), some_work(rng)),
        ),
    ],
    [
        *[requests_per_execution, lifetime_size, ignores_restart, restarts_one_counter, watches_one_counter],
        *[watches_the_other, needs_both_to_fall, counts_cache_hits, subtracts_cache_hits],
    ],
    (
        "Which two counters make a batch size? Find how much each rose, and look at the signs.",
        "If either difference is negative, use the second scrape's own values for both. Then divide inferences "
        "by executions, unless there were none.",
        'Fill in the restart.\n    inferences = after["nv_inference_count"] - before["nv_inference_count"]\n'
        '    executions = after["nv_inference_exec_count"] - before["nv_inference_exec_count"]\n'
        "    if inferences < 0 or executions < 0:\n        ...\n    return inferences / executions if executions else None",
    ),
    allowed=restart_is_plain,
    walk=examples.walk_size,
)

# ---- counters_for

counters_for = worked["counters_for"]


def compute_as_busy(rows: list[Row]) -> Scrape:
    """Each batch's compute time is added once.

    That is the busy time, which would be more useful. But Triton adds the whole batch's time once for every
    request in it.
    """
    return counters_for(rows) | {"compute_us": 1000 * sum(end - start for start, end in {row[1:3] for row in rows})}


def compute_per_sample(rows: list[Row]) -> Scrape:
    """The compute time is added once for each sample.

    Durations are added once for each request, however many samples it carries.
    """
    return counters_for(rows) | {"compute_us": 1000 * sum((end - start) * samples for _, start, end, samples in rows)}


def execution_per_request(rows: list[Row]) -> Scrape:
    """Every request counts as an execution.

    An execution is one run of the model. Requests with the same dispatch time shared one.
    """
    return counters_for(rows) | {"executions": len(rows)}


def inference_per_request(rows: list[Row]) -> Scrape:
    """Every request counts as one inference.

    An inference is a sample, and a request can carry several.
    """
    return counters_for(rows) | {"inferences": len(rows)}


def in_milliseconds(rows: list[Row]) -> Scrape:
    """The durations are in milliseconds.

    Triton counts microseconds.
    """
    return {name: value / 1000 if name.endswith("_us") else value for name, value in counters_for(rows).items()}


def some_batches(rng: Random) -> Case:
    rows, done_ms = [], quarters(rng, 0, 9)
    for _ in range(rng.randint(1, 3)):
        dispatch_ms = done_ms + quarters(rng, 0, 6)
        done_ms = dispatch_ms + rng.choice([8, quarters(rng, 1, 15)])
        rows += [
            (quarters(rng, 0, dispatch_ms), dispatch_ms, done_ms, rng.randint(1, 3)) for _ in range(rng.randint(1, 3))
        ]
    return (rng.sample(rows, len(rows)),)


def one_instance(rows: list[Row]) -> bool:
    times = [time for batch in sorted({row[1:3] for row in rows}) for time in batch]
    return times == sorted(times) and all(0 <= row[0] <= row[1] < row[2] and row[3] >= 1 for row in rows)


COUNTERS_FOR = Exercise(
    counters_for,
    dict,
    [
        Part(
            "counters",
            [([(0, 6, 18, 1), (6, 6, 18, 2)],), ([(0, 0, 8, 1), (2, 8, 16, 1)],), ([],)],
            some_batches,
            points=2,
        )
    ],
    [compute_as_busy, compute_per_sample, execution_per_request, inference_per_request, in_milliseconds],
    (
        "Four of the five counters get something added for every row. Which one does not?",
        "Executions is the number of different dispatch times: a set will count them. Both durations are summed "
        "over the rows, and multiplied by 1,000.",
        'Two of the five:\n    return {\n        "executions": len({dispatch for _, dispatch, _, _ in rows}),\n'
        '        "queue_us": 1000 * sum(dispatch - arrival for arrival, dispatch, _, _ in rows),\n        ...\n    }',
    ),
    allowed=one_instance,
    walk=examples.walk_counters,
)

# ---- diagnose

diagnose = worked["diagnose"]


def trusts_batch_size(window: Scrape, max_batch: int) -> str:
    """A mean batch size above 1 is taken to prove that the batcher works.

    Clients can send several samples in each request. The batcher has merged something only if there are more
    requests than executions.
    """
    return diagnose(window | {"requests": window["inferences"], "cache_hits": 0}, max_batch)


def hits_look_like_batching(window: Scrape, max_batch: int) -> str:
    """Cache hits are counted as requests that reached the model.

    They raise the requests and not the executions, which looks just like batching.
    """
    return diagnose(window | {"cache_hits": 0}, max_batch)


def any_queue_is_capacity(window: Scrape, max_batch: int) -> str:
    """A long queue time is taken to mean too little capacity.

    The queue counter adds up fill wait and capacity wait alike. If the batches have room to spare, the timeout
    is the likelier cause, and more instances would not help.
    """
    return diagnose(window, 1)


def fullness_in_requests(window: Scrape, max_batch: int) -> str:
    """Fullness is measured in requests.

    max_batch counts samples, so compare it with the inferences per execution.
    """
    return diagnose(window | {"inferences": window["requests"] - window["cache_hits"]}, max_batch)


def idle_by_requests(window: Scrape, max_batch: int) -> str:
    """The model is taken to have run because requests succeeded.

    They may all have been cache hits. Look at the executions.
    """
    return "not batching" if window["requests"] and not window["executions"] else diagnose(window, max_batch)


def dashboard(*values: int) -> Scrape:
    return dict(
        zip(("requests", "cache_hits", "inferences", "executions", "queue_us", "compute_us"), values, strict=True)
    )


def a_dashboard(rng: Random) -> Case:
    executions, hits, each = rng.choice([0, 1, 4, 10, 12]), rng.choice([0, 0, 5]), rng.randint(1, 3)
    batch_size, odd_one = rng.randint(1, 3), rng.choice([0, 0, 1])
    ran = executions * batch_size + odd_one if executions else 0
    window = dashboard(ran + hits, hits, ran * each, executions, ran * rng.choice([2000, 9000, 30_000]), ran * 9000)
    return window, -(-ran * each // max(executions, 1)) + rng.choice([0, 1, 1, 2, 9])


def could_happen(window: Scrape, max_batch: int) -> bool:
    ran = window["requests"] - window["cache_hits"]
    in_order = window["executions"] <= ran <= window["inferences"] <= max_batch * window["executions"]
    return in_order and min(window.values()) >= 0 and max_batch >= 1


DIAGNOSE = Exercise(
    diagnose,
    str,
    [
        Part(
            "verdict",
            [
                *[(dashboard(10, 0, 20, 10, 0, 9000), 8), (dashboard(15, 5, 10, 10, 0, 9000), 8)],
                *[(dashboard(30, 0, 60, 10, 9001, 9000), 8), (dashboard(30, 0, 59, 10, 9001, 9000), 8)],
                *[(dashboard(30, 0, 80, 10, 9000, 9000), 8), (dashboard(5, 5, 0, 0, 0, 0), 8)],
                (dashboard(9, 0, 27, 4, 9001, 9000), 9),
            ],
            a_dashboard,
            points=2,
        )
    ],
    [trusts_batch_size, hits_look_like_batching, any_queue_is_capacity, fullness_in_requests, idle_by_requests],
    (
        "Turn each verdict into a comparison of counters, and test them in the order given.",
        "The requests that reached the model are requests minus cache hits. If that equals the executions, no two "
        "were merged. The mean batch size is inferences per execution.",
        'The middle two:\n    if window["requests"] - window["cache_hits"] == window["executions"]:\n'
        '        return "not batching"\n    size = window["inferences"] / window["executions"]\n'
        '    if size >= 0.75 * max_batch and ...:\n        return "short of capacity"',
    ),
    allowed=could_happen,
    walk=examples.walk_verdict,
)

EXERCISES = [MEAN_LATENCY, MEAN_BATCH_SIZE, COUNTERS_FOR, DIAGNOSE]
