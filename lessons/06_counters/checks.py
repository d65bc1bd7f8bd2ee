"""What is graded in chapter 6: cases, experiments and hints. The right answers are in assignment.md."""

import math
from random import Random

from workbook.check import Case, Exercise, Experiment, Maybe, Part, worked_solutions

from ..given import quarters
from . import examples, mistakes
from .mistakes import CACHE_HITS, EXECUTIONS, INFERENCES, QUEUE_US, REQUEST_US, REQUESTS, Row, Scrape, minus

worked = worked_solutions(__file__)


def plus(before: Scrape, window: Scrape) -> Scrape:
    return {name: before[name] + window[name] for name in window}


# ---- mean_latency


def timed(requests: int, inferences: int, request_us: int, queue_us: int) -> Scrape:
    return {REQUESTS: requests, INFERENCES: inferences, REQUEST_US: request_us, QUEUE_US: queue_us}


def two_timed_scrapes(rng: Random) -> Case:
    def window() -> Scrape:
        requests, queue_us = rng.choice([0, 1, rng.randint(2, 90)]), rng.randint(1, 9000)
        samples, latency_us = rng.randint(1, 3), queue_us + rng.randint(500, 20_000)
        return timed(requests, requests * samples, requests * latency_us, requests * queue_us)

    before = window()
    return before, plus(before, window())


UNTIMED = timed(0, 0, 0, 0)
TWO_REQUESTS = (UNTIMED, timed(2, 2, 16_000, 0))
LATENCY_CASES = [
    (timed(1, 1, 8000, 0), timed(3, 5, 48_000, 10_000)),
    (timed(1, 1, 8000, 0), timed(1, 1, 8000, 0)),
    (UNTIMED, timed(2, 2, 16_667, 0)),
]
LATENCY_RULES = [
    Experiment(
        "You average the queue time, but the latency is the request duration.",
        (UNTIMED, timed(1, 1, 8000, 3000)),
        gives=[3],
    ),
    Experiment(
        "The queue counter should play no part: the request duration is the whole latency, wait included.",
        (UNTIMED, timed(2, 2, 16_000, 6000)),
        control=TWO_REQUESTS,
    ),
    Experiment(
        "Earlier requests change your result: subtract the first scrape from both counters, and only then divide.",
        (timed(1, 1, 2000, 0), timed(3, 3, 18_000, 0)),
        control=TWO_REQUESTS,
    ),
]

MEAN_LATENCY = Exercise(
    worked["mean_latency"],
    shape=Maybe(float),
    parts=[Part("latency", LATENCY_CASES, two_timed_scrapes, experiments=LATENCY_RULES)],
    mistakes=mistakes.MEAN_LATENCY,
    hints=(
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


UNCOUNTED, TWO_BATCHES = counted(0, 0, 0), counted(8, 8, 2)
TWO_MORE = (counted(1, 1, 1), counted(9, 9, 3))
WINDOW_CASES = [(counted(1, 1, 1), counted(4, 7, 2)), (UNCOUNTED, counted(7, 7, 3))]
WINDOW_RULES = [
    Experiment(
        "The request count should play no part: a batch is measured in samples, which are the inferences.",
        (UNCOUNTED, counted(4, 8, 2)),
        control=(UNCOUNTED, TWO_BATCHES),
    ),
    Experiment(
        "Cache hits should play no part: the inference and execution counts already leave them out.",
        (UNCOUNTED, counted(6, 8, 2, cache_hits=2)),
        control=(UNCOUNTED, counted(6, 8, 2)),
    ),
    Experiment(
        "Earlier work changes your result: subtract the first scrape from both counters, and only then divide.",
        TWO_MORE,
        control=(UNCOUNTED, TWO_BATCHES),
    ),
    Experiment(
        "Counters that stand still mean no restart and no executions, so you should return None.",
        (counted(5, 9, 2), counted(5, 9, 2)),
        control=TWO_MORE,
    ),
]
RESTART = (counted(90, 90, 30), TWO_BATCHES)
# An answer may work out the mean afresh after a restart, so an idle window and several samples are tried there too.
RESTART_CASES = [RESTART, (TWO_BATCHES, UNCOUNTED), (counted(2, 8, 3), counted(4, 8, 2))]
# Where just one counter fell, an answer that misses the restart divides the changes, and gets -1.
RESTART_RULES = [
    Experiment(
        "When the counters fell, `after` alone should be the window, as the server restarted.",
        RESTART,
        control=TWO_MORE,
    ),
    Experiment(
        "A fall in the execution count alone is a restart too, and resets both counters.",
        (counted(5, 5, 5), TWO_BATCHES),
        control=RESTART,
        gives=[-1, None],
    ),
    Experiment(
        "A fall in the inference count alone is a restart too, and resets both counters.",
        (counted(9, 9, 1), TWO_BATCHES),
        control=RESTART,
        gives=[-1],
    ),
    Experiment(
        "An execution count that is unchanged does not mean an idle window if the inference count fell.",
        (counted(9, 9, 2), TWO_BATCHES),
        control=(counted(9, 9, 1), TWO_BATCHES),
        gives=[None],
    ),
]

MEAN_BATCH_SIZE = Exercise(
    worked["mean_batch_size"],
    shape=Maybe(float),
    parts=[
        Part("window", WINDOW_CASES, without_a_restart, experiments=WINDOW_RULES),
        Part("restart", RESTART_CASES, across_a_restart, experiments=RESTART_RULES),
    ],
    mistakes=mistakes.MEAN_BATCH_SIZE,
    hints=(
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
    """Whether one instance could have served these rows, with no two batches at once."""
    times = [time for batch in sorted({row[1:3] for row in rows}) for time in batch]
    return times == sorted(times) and all(
        0 <= arrival <= dispatch < completion and samples >= 1 for arrival, dispatch, completion, samples in rows
    )


COUNTER_CASES = [
    ([(0, 6, 18, 1), (6, 6, 18, 2)],),
    ([(0, 0, 8, 1), (2, 8, 16, 1)],),
    ([(1, 6, 18, 3)],),
    ([(1.25, 6, 18.5, 3)],),
    ([],),
]
COUNTER_RULES = [
    Experiment(
        "Your counters depend on the order of the rows: those with one dispatch time are one execution, wherever they are.",
        ([(0, 6, 18, 1), (7, 18, 30, 1), (2, 6, 18, 1)],),
        control=([(0, 6, 18, 1), (2, 6, 18, 1), (7, 18, 30, 1)],),
    ),
    Experiment(
        "Rows that are alike are still separate requests.",
        ([(0, 6, 18, 1)] * 2,),
        control=([(0, 6, 18, 1), (2, 6, 18, 1)],),
    ),
]

COUNTERS_FOR = Exercise(
    worked["counters_for"],
    shape=dict,
    parts=[Part("counters", COUNTER_CASES, some_batches, points=2, experiments=COUNTER_RULES)],
    mistakes=mistakes.COUNTERS_FOR,
    hints=(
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


def dashboard(*values: int) -> Scrape:
    names = ("requests", "cache_hits", "inferences", "executions", "queue_us", "compute_us")
    return dict(zip(names, values, strict=True))


def a_dashboard(rng: Random) -> Case:
    executions, hits, samples = rng.choice([0, 1, 4, 10, 12]), rng.choice([0, 0, 5]), rng.randint(1, 3)
    batch_size, odd_one = rng.randint(1, 3), rng.choice([0, 0, 1])
    ran = executions * batch_size + odd_one if executions else 0
    window = dashboard(ran + hits, hits, ran * samples, executions, ran * rng.choice([2000, 9000, 30_000]), ran * 9000)
    return window, math.ceil(ran * samples / max(executions, 1)) + rng.choice([0, 1, 1, 2, 9])


def could_happen(window: Scrape, max_batch: int) -> bool:
    ran = window["requests"] - window["cache_hits"]
    in_order = window["executions"] <= ran <= window["inferences"] <= max_batch * window["executions"]
    return in_order and min(window.values()) >= 0 and max_batch >= 1


def ten_batches(requests: int, samples: int, queue_us: int = 0, hits: int = 0, max_batch: int = 8) -> Case:
    """They spend 9,000 µs in the model. With a `max_batch` of 8, 60 samples make them three quarters full."""
    return dashboard(requests + hits, hits, samples, 10, queue_us, 9000), max_batch


LONG_US = 900_000
ALONE, SHORT = ten_batches(10, 10), ten_batches(80, 80, LONG_US)
UNDER, EXACTLY, OVER = (ten_batches(samples, samples, LONG_US) for samples in (59, 60, 61))
VERDICT_CASES = [
    ten_batches(30, 59, 9001),
    ten_batches(30, 60, 9001, hits=5),
    ALONE,
    SHORT,
    OVER,
    ten_batches(11, 11),
    ten_batches(61, 61, LONG_US, hits=20),
    ten_batches(68, 68, LONG_US, max_batch=9),
]
VERDICT_RULES = [
    Experiment(
        "A window with only cache hits is idle too: the executions say whether the model ran.",
        (dashboard(5, 5, 0, 0, 0, 0), 8),
        control=(dashboard(0, 0, 0, 0, 0, 0), 8),
    ),
    Experiment(
        "Several samples in one request are taken for batching: only more requests than executions show sharing.",
        ten_batches(10, 20),
        control=ALONE,
    ),
    Experiment(
        "Cache hits should be taken off the requests before you test for sharing.",
        ten_batches(10, 10, hits=5),
        control=ALONE,
    ),
    Experiment(
        '"not batching" should be tested before "short of capacity".',
        ten_batches(10, 80, LONG_US),
        control=ten_batches(10, 80),
    ),
    Experiment(
        "The mean batch size should be counted in samples, not requests.", ten_batches(20, 80, LONG_US), control=SHORT
    ),
    Experiment("A mean of exactly three quarters of max_batch is full enough.", EXACTLY, control=OVER),
    Experiment(
        "Near three quarters of max_batch you misjudge: round neither that nor the mean batch size.",
        ten_batches(37, 37, LONG_US, max_batch=5),
        control=UNDER,
    ),
    Experiment(
        "Equal times in the queue and the model are not a shortage.",
        ten_batches(80, 80, 9000),
        control=ten_batches(80, 80, 8999),
    ),
    Experiment(
        "Compare the queue and compute totals as they are: both are added once for each request.",
        ten_batches(80, 80, 9001),
        control=SHORT,
    ),
]

DIAGNOSE = Exercise(
    worked["diagnose"],
    shape=str,
    parts=[Part("verdict", VERDICT_CASES, a_dashboard, points=2, experiments=VERDICT_RULES)],
    mistakes=mistakes.DIAGNOSE,
    hints=(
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
