"""Chapter 6's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

from collections.abc import Callable
from random import Random

from workbook.check import Case, Exercise, Experiment, Maybe, Part, worked_solutions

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


def seconds(before: Scrape, after: Scrape) -> float | None:
    """The mean is in seconds.

    Microseconds become milliseconds when they are divided by 1,000, once.
    """
    mean = mean_latency(before, after)
    return None if mean is None else mean / 1000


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

    before = window()
    return before, plus(before, window())


UNTIMED = timed(0, 0, 0, 0)
TWO_REQUESTS = (UNTIMED, timed(2, 2, 16_000, 0))
TWO_MORE_REQUESTS = (timed(1, 1, 2000, 0), timed(3, 3, 18_000, 0))
LATENCY_RULES = [
    Experiment(
        "You average the queue time, but the latency is the request duration.",
        (UNTIMED, timed(1, 1, 8000, 3000)),
        gives=lambda mean: mean == 3,
    ),
    Experiment(
        "The duration should be divided by the number of requests.", TWO_REQUESTS, (UNTIMED, timed(1, 1, 8000, 0))
    ),
    Experiment(
        "The inference count should play no part: the duration is added once for each request.",
        (UNTIMED, timed(2, 4, 16_000, 0)),
        TWO_REQUESTS,
    ),
    Experiment(
        "The queue counter should play no part: the request duration is the whole latency, wait included.",
        (UNTIMED, timed(2, 2, 16_000, 6000)),
        TWO_REQUESTS,
    ),
    Experiment(
        "Earlier requests change your result: subtract the first scrape from both counters, and only then divide.",
        TWO_MORE_REQUESTS,
        TWO_REQUESTS,
    ),
    Experiment(
        "Fractions are lost: nothing should be rounded, or cut by //.", (UNTIMED, timed(2, 2, 16_667, 0)), TWO_REQUESTS
    ),
    Experiment(
        "When no request completed between the scrapes, there is no mean, and you should return None.",
        (timed(1, 1, 8000, 0), timed(1, 1, 8000, 0)),
        TWO_MORE_REQUESTS,
    ),
]

MEAN_LATENCY = Exercise(
    mean_latency,
    Maybe(float),
    [
        Part(
            "latency",
            [(timed(1, 1, 8000, 0), timed(3, 5, 48_000, 10_000))],
            two_timed_scrapes,
            experiments=LATENCY_RULES,
        )
    ],
    [lifetime_latency, microseconds, seconds, queue_twice, per_inference, idle_as_zero],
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


def counted(requests: int, inferences: int, executions: int, cache_hits: int = 0) -> Scrape:
    return {REQUESTS: requests, INFERENCES: inferences, EXECUTIONS: executions, CACHE_HITS: cache_hits}


def some_work(rng: Random) -> Scrape:
    executions, hits = rng.choice([0, 1, rng.randint(2, 9), rng.randint(2, 9)]), rng.choice([0, 0, 1])
    requests = rng.randint(executions, 4 * executions)
    return counted(requests + hits, rng.randint(requests, 3 * requests), executions, hits)


def without_a_restart(rng: Random) -> Case:
    before = some_work(rng)
    return before, plus(before, some_work(rng))


def across_a_restart(rng: Random) -> Case:
    """No request is a cache hit or has several samples, since those belong to the other part."""
    while True:
        before, after = (counted(size, size, rng.randint(1, size)) for size in rng.choices(range(1, 30), k=2))
        if min(minus(after, before).values()) < 0:
            return before, after


def restart_is_plain(before: Scrape, after: Scrape) -> bool:
    """Leaves out restarts that show only in the other counters, on which sound answers could differ."""
    rise = minus(after, before)
    in_step = min(rise.values()) >= 0 and (rise[EXECUTIONS] > 0) == (rise[INFERENCES] > 0)
    return min(*before.values(), *after.values()) >= 0 and (in_step or min(rise[INFERENCES], rise[EXECUTIONS]) < 0)


UNCOUNTED = counted(0, 0, 0)
TWO_BATCHES, RESTART = (UNCOUNTED, counted(8, 8, 2)), (counted(90, 90, 30), counted(8, 8, 2))
TWO_MORE = (counted(1, 1, 1), counted(9, 9, 3))
WINDOW_RULES = [
    Experiment(
        "Even on a new server, you do not give the inferences divided by the executions.",
        TWO_BATCHES,
        gives=lambda size: isinstance(size, int | float | None),
    ),
    Experiment(
        "The request count should play no part: a batch is measured in samples, which are the inferences.",
        (UNCOUNTED, counted(4, 8, 2)),
        TWO_BATCHES,
    ),
    Experiment(
        "Cache hits should play no part: the inference and execution counts already leave them out.",
        (UNCOUNTED, counted(6, 8, 2, 2)),
        (UNCOUNTED, counted(6, 8, 2)),
    ),
    Experiment(
        "Earlier work changes your result: subtract the first scrape from both counters, and only then divide.",
        TWO_MORE,
        TWO_BATCHES,
    ),
    Experiment("The mean should not be rounded.", (UNCOUNTED, counted(7, 7, 3)), TWO_BATCHES),
    Experiment(
        "Counters that stand still mean no restart and no executions, so you should return None.",
        (counted(5, 9, 2), counted(5, 9, 2)),
        TWO_MORE,
    ),
]
RESTART_RULES = [
    Experiment(
        "When the counters fell, `after` alone should be the window, as the server restarted.", RESTART, TWO_MORE
    ),
    Experiment(
        "A fall in the execution count alone is a restart too, and resets both counters.",
        (counted(5, 5, 5), counted(8, 8, 2)),
        RESTART,
    ),
    Experiment(
        "A fall in the inference count alone is a restart too, and resets both counters.",
        (counted(9, 9, 1), counted(8, 8, 2)),
        RESTART,
    ),
    Experiment(
        "An execution count that is unchanged does not mean an idle window if the inference count fell.",
        (counted(9, 9, 2), counted(8, 8, 2)),
        (counted(9, 9, 1), counted(8, 8, 2)),
        lambda size: size is None,
    ),
]
# An answer may work out the mean afresh after a restart, so an idle window and several samples are tried there too.
RESTART_CASES = [RESTART, (counted(8, 8, 2), UNCOUNTED), (counted(2, 8, 3), counted(4, 8, 2))]

MEAN_BATCH_SIZE = Exercise(
    mean_batch_size,
    Maybe(float),
    [
        Part("window", [(counted(1, 1, 1), counted(4, 7, 2))], without_a_restart, experiments=WINDOW_RULES),
        Part("restart", RESTART_CASES, across_a_restart, experiments=RESTART_RULES),
    ],
    [requests_per_execution, lifetime_size, ignores_restart, restarts_one_counter],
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


def needs_a_row(rows: list[Row]) -> Scrape:
    """An empty list of rows is not handled.

    With no rows, every counter should be 0.
    """
    if not rows:
        raise ValueError
    return counters_for(rows)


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


def counts(name: str, *values: float) -> Callable[[object], bool]:
    """Whether an answer has one of these values for that counter."""
    return lambda counters: isinstance(counters, dict) and counters.get(name) in values


ONE_ROW = ([(1, 6, 18, 3)],)
COUNTER_RULES = [
    Experiment("Samples are counted as requests, but each row is one request.", ONE_ROW, gives=counts("requests", 3)),
    Experiment(
        "The queue time is not in microseconds: multiply by 1,000.", ONE_ROW, gives=counts("queue_us", 5, 0.005)
    ),
    Experiment("The queue time should end at dispatch, not completion.", ONE_ROW, gives=counts("queue_us", 17_000)),
    Experiment("The compute time should start at dispatch, not arrival.", ONE_ROW, gives=counts("compute_us", 17_000)),
    Experiment("The queue time is added per sample, not per request.", ONE_ROW, gives=counts("queue_us", 15_000)),
    Experiment("The compute time is added per sample, not per request.", ONE_ROW, gives=counts("compute_us", 36_000)),
    Experiment(
        "Your counters depend on the order of the rows: those with one dispatch time are one execution, wherever they are.",
        ([(0, 6, 18, 1), (7, 18, 30, 1), (2, 6, 18, 1)],),
        ([(0, 6, 18, 1), (2, 6, 18, 1), (7, 18, 30, 1)],),
    ),
    Experiment(
        "Rows that are alike are still separate requests.", ([(0, 6, 18, 1)] * 2,), ([(0, 6, 18, 1), (2, 6, 18, 1)],)
    ),
    Experiment("Fractions of a millisecond should be kept.", ([(1.25, 6, 18.5, 3)],), ONE_ROW),
    Experiment("With no rows, all five counters should be there, and be 0.", ([],), ONE_ROW),
]
COUNTER_CASES = [([(0, 6, 18, 1), (6, 6, 18, 2)],), ([(0, 0, 8, 1), (2, 8, 16, 1)],)]

COUNTERS_FOR = Exercise(
    counters_for,
    dict,
    [Part("counters", COUNTER_CASES, some_batches, points=2, experiments=COUNTER_RULES)],
    [compute_as_busy, execution_per_request, inference_per_request, needs_a_row],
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


def any_queue_is_capacity(window: Scrape, max_batch: int) -> str:
    """Batches under three quarters full can get "short of capacity".

    The queue counter adds up fill wait and capacity wait alike. If the batches have room to spare, the timeout
    is the likelier cause, and more instances would not help.
    """
    return diagnose(window, 1)


def any_full_batch_is_capacity(window: Scrape, max_batch: int) -> str:
    """A queue time no longer than the compute time can get "short of capacity".

    A server can fill its batches and still keep up. Requests must also spend longer in the queue than in the model.
    """
    return diagnose(window | {"queue_us": window["compute_us"] + 1}, max_batch)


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


def ten_batches(requests: int, samples: int, queue_us: int = 0, hits: int = 0, max_batch: int = 8) -> Case:
    return dashboard(requests + hits, hits, samples, 10, queue_us, 9000), max_batch


LONG_US = 900_000
ROUNDED = "Near three quarters of max_batch you misjudge: round neither that nor the mean batch size."
ALONE, PAIRS, SHORT = ten_batches(10, 10), ten_batches(20, 20), ten_batches(80, 80, LONG_US)
UNDER, EXACTLY, OVER = (ten_batches(samples, samples, LONG_US) for samples in (59, 60, 61))
VERDICT_RULES = [
    Experiment(
        "A window with only cache hits is idle too: the executions say whether the model ran.",
        (dashboard(5, 5, 0, 0, 0, 0), 8),
        (dashboard(0, 0, 0, 0, 0, 0), 8),
    ),
    Experiment('With one request in each execution, the verdict should be "not batching".', ALONE, PAIRS),
    Experiment(
        "Several samples in one request are taken for batching: only more requests than executions show sharing.",
        ten_batches(10, 20),
        ALONE,
    ),
    Experiment(
        "Cache hits should be taken off the requests before you test for sharing.", ten_batches(10, 10, hits=5), ALONE
    ),
    Experiment("Even one shared execution is batching.", ten_batches(11, 11), PAIRS),
    Experiment(
        '"not batching" should be tested before "short of capacity".', ten_batches(10, 80, LONG_US), ten_batches(10, 80)
    ),
    Experiment('Full batches with a long queue time should be "short of capacity".', SHORT, PAIRS),
    Experiment("The mean batch size should be counted in samples, not requests.", ten_batches(20, 80, LONG_US), SHORT),
    Experiment("Batches need not be full: a mean over three quarters of max_batch is enough.", OVER, SHORT),
    Experiment("A mean of exactly three quarters of max_batch is full enough.", EXACTLY, OVER),
    Experiment("Cache hits should play no part in the mean batch size.", ten_batches(61, 61, LONG_US, 20), OVER),
    Experiment(ROUNDED, ten_batches(37, 37, LONG_US, max_batch=5), UNDER),
    Experiment(ROUNDED, ten_batches(68, 68, LONG_US, max_batch=9), OVER),
    Experiment(
        "Equal times in the queue and the model are not a shortage.",
        ten_batches(80, 80, 9000),
        ten_batches(80, 80, 8999),
    ),
    Experiment(
        "Compare the queue and compute totals as they are: both are added once for each request.",
        ten_batches(80, 80, 9001),
        SHORT,
    ),
]

DIAGNOSE = Exercise(
    diagnose,
    str,
    [
        Part(
            "verdict",
            [ten_batches(30, 59, 9001), ten_batches(30, 60, 9001, 5)],
            a_dashboard,
            points=2,
            experiments=VERDICT_RULES,
        )
    ],
    [any_queue_is_capacity, any_full_batch_is_capacity],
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
