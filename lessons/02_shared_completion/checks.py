"""Chapter 2's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import math
from random import Random
from typing import Any

from workbook.check import Case, Exercise, Part, worked_solutions

from ..given import arrivals, quarters, shuffled
from . import examples

worked = worked_solutions(__file__)

Row = tuple[float, float, float]


def one_batch(rng: Random) -> tuple[list[float], float]:
    times = arrivals(rng, rng.randint(1, 6), 4)
    return shuffled(rng, times), times[-1] + quarters(rng, 0.25, 5)


# ---- waits

waits = worked["waits"]


def backwards(arrivals_ms: list[float], dispatch_ms: float) -> list[float]:
    """The subtraction is the wrong way round.

    A wait runs from the arrival to the dispatch, which is later, so it is never negative.
    """
    return [arrival - dispatch_ms for arrival in arrivals_ms]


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


WAITS = Exercise(
    waits,
    [float],
    [Part("waits", [([0, 4, 6], 6), ([5, 2], 9), ([3, 3], 3)], one_batch)],
    [backwards, until_last_arrival, sorted_waits],
    (
        "Every request stops waiting at the same moment. Which moment?",
        "A wait is the dispatch time minus that request's own arrival. Build one per arrival, in order.",
        "One list comprehension does it.\n    return [... for arrival in arrivals_ms]",
    ),
    allowed=lambda times, dispatch: bool(times) and 0 <= min(times) <= max(times) <= dispatch,
    walk=examples.walk_waits,
    picture=examples.draw_waits,
)

# ---- completion_rate

completion_rate = worked["completion_rate"]


def rate_per_ms(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """Requests per millisecond.

    The window is in milliseconds, but the rate should be per second.
    """
    return completion_rate(completions_ms, start_ms, end_ms) / 1000


def counts_everything(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """Completions outside the window are counted.

    The count and the time that it is divided by must describe the same window.
    """
    return 1000 * len(completions_ms) / (end_ms - start_ms)


def counts_both_ends(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """A completion at the very start of the window is counted.

    That one belongs to the window before, which ended at this instant. Counting it in both would invent a
    request.
    """
    return 1000 * sum(start_ms <= time <= end_ms for time in completions_ms) / (end_ms - start_ms)


def counts_wrong_end(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """The window includes its start in place of its end.

    A request that completes at end_ms did its work inside this window. One that completes at start_ms did
    its work in the window before.
    """
    return 1000 * sum(start_ms <= time < end_ms for time in completions_ms) / (end_ms - start_ms)


def window_from_zero(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """The window is taken to start at 0.

    end_ms is a time on the clock. Divide by how long the window lasts.
    """
    return 1000 * sum(start_ms < time <= end_ms for time in completions_ms) / end_ms


def counts_batches(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """Batches are counted in place of requests.

    Members of a batch complete at the same time, and each of them counts.
    """
    return completion_rate(list(set(completions_ms)), start_ms, end_ms)


def a_window(rng: Random) -> Case:
    times = arrivals(rng, rng.randint(1, 8), 9)
    start_ms, end_ms = sorted(rng.choice([rng.choice(times), quarters(rng, 0, 60)]) for _ in range(2))
    return shuffled(rng, times), start_ms, end_ms


COMPLETION_RATE = Exercise(
    completion_rate,
    float,
    [Part("rate", [([14, 14, 30], 0, 20), ([10, 15, 20], 10, 20), ([12], 10, 20), ([], 0, 5)], a_window)],
    [rate_per_ms, counts_everything, counts_both_ends, counts_wrong_end, window_from_zero, counts_batches],
    (
        "A rate is a count divided by a length of time. Find each on its own line.",
        "Count the times that are greater than start_ms and at most end_ms. Divide by the window's length in seconds.",
        "True counts as 1 in a sum.\n    done = sum(start_ms < time <= end_ms for time in completions_ms)\n"
        "    return done / ...",
    ),
    allowed=lambda times, start, end: 0 <= start < end and all(time >= 0 for time in times),
    walk=examples.walk_rate,
)

# ---- share_on_time

share_on_time = worked["share_on_time"]


def survivors_only(latencies_ms: list[float], statuses: list[str], target_ms: float) -> float:
    """Only the served requests are in the denominator.

    By that measure a server improves whenever it drops a slow request. Divide by all the requests.
    """
    return share_on_time(latencies_ms, statuses, target_ms) * len(statuses) / statuses.count("ok")


def fast_failures_count(latencies_ms: list[float], statuses: list[str], target_ms: float) -> float:
    """A quick failure counts as on time.

    An error can come back in a millisecond, but the caller has no answer. Look at the status as well.
    """
    return sum(latency <= target_ms for latency in latencies_ms) / len(statuses)


def only_failed_miss(latencies_ms: list[float], statuses: list[str], target_ms: float) -> float:
    """Only the status "failed" counts as a miss.

    A rejected or cancelled request got no answer either. Test for the one status that is good.
    """
    return share_on_time(latencies_ms, [s if s == "failed" else "ok" for s in statuses], target_ms)


def strictly_under(latencies_ms: list[float], statuses: list[str], target_ms: float) -> float:
    """A latency equal to the target counts as late.

    "Within 15 ms" includes 15 ms.
    """
    return share_on_time(latencies_ms, statuses, math.nextafter(target_ms, 0))


def as_percent(latencies_ms: list[float], statuses: list[str], target_ms: float) -> float:
    """A percentage in place of a share.

    The answer should lie between 0 and 1.
    """
    return 100 * share_on_time(latencies_ms, statuses, target_ms)


def all_served(rng: Random) -> Case:
    times = [quarters(rng, 1, 30) for _ in range(rng.randint(1, 7))]
    return times, ["ok"] * len(times), rng.choice([rng.choice(times), quarters(rng, 1, 30)])


def some_lost(rng: Random) -> Case:
    times, _, target_ms = all_served(rng)
    others = rng.choices(["ok", "failed", "rejected", "cancelled"], [3, 1, 1, 1], k=len(times) - 1)
    return times, rng.sample(["ok", *others], len(times)), target_ms


SHARE_ON_TIME = Exercise(
    share_on_time,
    float,
    [
        Part("all served", [([9, 20], ["ok", "ok"], 15), ([15], ["ok"], 15)], all_served),
        Part("failures", [([9, 1], ["ok", "failed"], 15), ([9, 4], ["ok", "cancelled"], 15)], some_lost),
        Part("none served", [([1], ["rejected"], 15), ([2, 30], ["failed", "cancelled"], 9), ([3], ["ok"], 9)]),
    ],
    [survivors_only, fast_failures_count, only_failed_miss, strictly_under, as_percent],
    (
        "A request has to pass two tests to be on time. What are they?",
        'Count the requests whose status is "ok" and whose latency is at most the target. Divide by all of them.',
        "zip walks two lists together.\n    on_time = 0\n    for latency, status in zip(latencies_ms, statuses):\n"
        "        if ...:\n            on_time += 1\n    return on_time / len(statuses)",
    ),
    allowed=lambda times, statuses, target: 0 < len(times) == len(statuses) and min(*times, target) > 0,
    walk=examples.walk_share,
    paired=(0, 1),
)

# ---- impossible_rows

impossible_rows = worked["impossible_rows"]


def finite(row: Row) -> bool:
    return all(map(math.isfinite, row))


def checks_latency_only(rows: list[Row]) -> list[int]:
    """Only the latency is checked.

    A row can have a believable latency and still be dispatched before it arrives, or after it completes.
    Each of the two steps has to go forwards.
    """
    return [i for i, row in enumerate(rows) if not finite(row) or row[2] < row[0]]


def checks_wait_only(rows: list[Row]) -> list[int]:
    """Only the wait is checked.

    A request cannot complete before it is dispatched either.
    """
    return [i for i, row in enumerate(rows) if not finite(row) or row[1] < row[0]]


def equal_is_impossible(rows: list[Row]) -> list[int]:
    """Equal times are called impossible.

    The request that fills a batch leaves the moment that it arrives, and a coarse clock can show no time
    passing. Only going backwards is impossible.
    """
    return [i for i, row in enumerate(rows) if not (finite(row) and row[0] < row[1] < row[2])]


def nan_slips_through(rows: list[Row]) -> list[int]:
    """Times that are not finite slip through.

    Every comparison with NaN is False, so a test such as dispatch < arrival never catches one. Ask
    math.isfinite about each time.
    """
    return [i for i, row in enumerate(rows) if row[1] < row[0] or row[2] < row[1]]


def infinity_slips_through(rows: list[Row]) -> list[int]:
    """An infinite time slips through.

    Infinity is later than any dispatch, so the order looks right. math.isfinite rules out both it and NaN.
    """
    return [i for i, row in enumerate(rows) if not row[0] <= row[1] <= row[2]]


def a_log(rng: Random) -> Case:
    rows = [arrivals(rng, 3, 6) for _ in range(rng.randint(1, 5))]
    return ([tuple(shuffled(rng, row) if rng.random() < 0.4 else row) for row in rows],)


def a_log_with_gaps(rng: Random) -> Case:
    rows = [list(row) for row in a_log(rng)[0]]
    rng.choice(rows)[rng.randrange(3)] = rng.choice([math.nan, math.inf, -math.inf])
    return ([tuple(row) for row in rows],)


IMPOSSIBLE_ROWS = Exercise(
    impossible_rows,
    [int],
    [
        Part(
            "order",
            [
                ([(0, 6, 14), (7, 6, 14)],),
                ([(0, 6, 5)],),
                ([(7, 6, 14), (7, 6, 14)],),
                ([(6, 6, 14), (1, 2, 2)],),
                ([],),
            ],
            a_log,
        ),
        Part(
            "not finite",
            [([(0, math.nan, 14)],), ([(0, 6, math.inf), (0, 6, 14)],), ([(-math.inf, 6, 14)],)],
            a_log_with_gaps,
        ),
    ],
    [checks_latency_only, checks_wait_only, equal_is_impossible, nan_slips_through, infinity_slips_through],
    (
        "It is easier to say what a possible row looks like, and to collect the rows that don't.",
        "A row is possible if math.isfinite is true of all three times and they are in order, with ties "
        "allowed. enumerate gives you each row with its index.",
        "Fill in the order.\n    bad = []\n    for index, (arrival, dispatch, completion) in enumerate(rows):\n"
        "        finite = all(math.isfinite(time) for time in (arrival, dispatch, completion))\n"
        "        if not (finite and ...):\n            bad.append(index)\n    return bad",
    ),
    walk=examples.walk_rows,
)

# ---- latencies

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


def completion_times(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """Completion times in place of latencies.

    All the members complete together, but each has been there for a different length of time.
    """
    return [dispatch_ms + execution_ms for _ in latencies(arrivals_ms, dispatch_ms, execution_ms)]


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
    latencies([time * 0 for time in arrivals_ms], dispatch_ms * 0, execution_ms)  # Refuses the other faults.
    return [dispatch_ms + execution_ms - arrival for arrival in arrivals_ms]


def clamps_wait(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """A negative wait is clamped to 0.

    That hides a dispatch before arrival and leaves a believable, false number. The times are wrong
    somewhere, and the caller needs to be told.
    """
    return [max(time, execution_ms) for time in accepts_any_dispatch(arrivals_ms, dispatch_ms, execution_ms)]


def checks_first_only(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """The dispatch is compared with the first arrival in the list only.

    A dispatch before arrival is impossible for any member: it gives that request a negative wait, which
    makes the batch look faster than it was. Which arrival is the one that matters?
    """
    latencies(arrivals_ms[:1], dispatch_ms, execution_ms)
    return accepts_any_dispatch(arrivals_ms, dispatch_ms, execution_ms)


def checks_last_only(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """The dispatch is compared with the last arrival in the list only.

    The arrivals come in any order, so the last in the list need not be the latest, and a dispatch before
    arrival gets through.
    """
    latencies(arrivals_ms[-1:], dispatch_ms, execution_ms)
    return accepts_any_dispatch(arrivals_ms, dispatch_ms, execution_ms)


def checks_earliest_only(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """The dispatch is compared with the earliest arrival only.

    That still lets a dispatch before arrival through for the others. The batch cannot leave until all of
    its members are there.
    """
    latencies(sorted(arrivals_ms)[:1], dispatch_ms, execution_ms)
    return accepts_any_dispatch(arrivals_ms, dispatch_ms, execution_ms)


def checks_the_latency(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """Only a negative latency is refused.

    A dispatch before arrival can leave a positive latency that looks harmless. It is the wait that goes
    negative, so compare the arrivals with the dispatch.
    """
    result = accepts_any_dispatch(arrivals_ms, dispatch_ms, execution_ms)
    if min(result) < 0:
        raise ValueError("negative latency")
    return result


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


def accepts_nan(arrivals_ms: list[float], dispatch_ms: float, execution_ms: float) -> list[float]:
    """Times that are not finite slip through.

    Every comparison with NaN is False, so no test with < or > catches one. Ask math.isfinite about each
    arrival, the dispatch and the execution.
    """
    if not arrivals_ms or execution_ms < 0 or dispatch_ms < max(arrivals_ms):
        raise ValueError("not a batch")
    return [dispatch_ms + execution_ms - arrival for arrival in arrivals_ms]


def a_sound_batch(rng: Random) -> Case:
    return *one_batch(rng), quarters(rng, 0.25, 20)


def near_an_arrival(rng: Random) -> Case:
    times, _, execution_ms = a_sound_batch(rng)
    return times, rng.choice([max(times), rng.choice(times)]) + rng.choice([-0.25, 0, 0, 2]), execution_ms


def with_a_bad_number(rng: Random) -> Case:
    times, dispatch_ms, execution_ms = a_sound_batch(rng)
    values: list[Any] = [
        *times,
        dispatch_ms,
        rng.choice([execution_ms, execution_ms, 0, -0.25, -execution_ms]),
    ]
    if rng.random() < 0.6:
        values[rng.randrange(len(values))] = rng.choice([math.nan, math.inf, -math.inf])
    return values[:-2], values[-2], values[-1]


LATENCIES = Exercise(
    latencies,
    [float],
    [
        Part("arithmetic", [([0, 4], 6, 8), ([5, 2], 9, 8), ([3, 3], 4.5, 0.5)], a_sound_batch),
        Part(
            "impossible dispatch",
            [
                ([0, 7], 6, 8),
                ([7, 0], 6, 8),
                ([0, 6], 6, 8),
                ([0, 7, 1], 6, 8),
                ([7], 6, 8),
                ([0, 20], 6, 8),
                ([0, 6.001], 6, 8),
            ],
            near_an_arrival,
        ),
        Part(
            "bad numbers",
            [
                *[([0], 6, -1), ([], 6, 8), ([0], 6, 0), ([0], 0, 8), ([0], math.inf, 8), ([0], 6, math.nan)],
                *[([0, math.nan], 6, 8), ([-math.inf], 6, 8), ([0], math.nan, 8), ([0], 6, math.inf)],
            ],
            with_a_bad_number,
        ),
    ],
    [
        *[
            amortised,
            from_dispatch,
            forgets_execution,
            completion_times,
            sorts_arrivals,
            accepts_any_dispatch,
        ],
        *[
            clamps_wait,
            checks_first_only,
            checks_last_only,
            checks_earliest_only,
            refuses_tie,
            refuses_instant,
        ],
        checks_the_latency,
        accepts_nan,
    ],
    (
        "Refuse what is impossible first. After that, when does the batch complete?",
        "There are four refusals: no requests, a time that is not finite, a negative execution, and a dispatch "
        "before the latest arrival. Each latency is then the shared completion minus that request's arrival.",
        "Two of the four refusals are done.\n"
        "    times = [*arrivals_ms, dispatch_ms, execution_ms]\n"
        "    if len(arrivals_ms) == 0 or not all(math.isfinite(time) for time in times):\n"
        '        raise ValueError("...")\n    if ...:\n        raise ValueError("...")\n'
        "    completion_ms = dispatch_ms + execution_ms\n    return [... for arrival in arrivals_ms]",
    ),
    allowed=lambda times, dispatch, execution: not any(-math.inf < time < 0 for time in [*times, dispatch]),
    walk=examples.walk_latencies,
    picture=examples.draw_latencies,
)

EXERCISES = [WAITS, COMPLETION_RATE, SHARE_ON_TIME, IMPOSSIBLE_ROWS, LATENCIES]
