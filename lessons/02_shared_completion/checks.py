"""Chapter 2's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import math
from random import Random

from workbook.check import Case, Exercise, Experiment, Part, worked_solutions

from ..given import arrivals, quarters, shuffled
from . import examples

worked = worked_solutions(__file__)

Row = tuple[float, float, float]
FRACTIONS = "Fractions of a millisecond go wrong, though whole ones are right: round nothing."
REORDERED = "The numbers are right, but out of order: each belongs where its request stands in the list."
TOGETHER = "Requests that arrive at the same time go wrong: each needs an entry of its own."


def one_batch(rng: Random) -> tuple[list[float], float]:
    times = arrivals(rng, rng.randint(1, 6), 4)
    return shuffled(rng, times), times[-1] + quarters(rng, 0.25, 5)


# ---- waits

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


WAIT_RULES = [
    Experiment("Your list does not hold one wait for each request.", ([1, 2, 5], 9), gives=lambda got: len(got) != 3),
    Experiment(REORDERED, ([2, 5, 1], 9), gives=lambda result: result in ([4, 7, 8], [8, 7, 4], [8, 4, 7])),
    Experiment(TOGETHER, ([3, 3], 6), control=([4, 3], 6)),
    Experiment("A request that arrives just as the batch leaves goes wrong: it waits 0 ms.", ([6, 3], 6), ([4, 3], 6)),
    Experiment(FRACTIONS, ([4.12345, 3], 6.00007), control=([4, 3], 6)),
]

WAITS = Exercise(
    waits,
    [float],
    [Part("waits", [([0, 4, 6], 6), ([5, 2], 9), ([3, 3], 3)], one_batch, experiments=WAIT_RULES)],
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
    return completion_rate([(start_ms + end_ms) / 2] * len(completions_ms), start_ms, end_ms)


def counts_both_ends(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """A completion at the very start of the window is counted.

    That one belongs to the window before, which ended at this instant. Counting it in both would invent a
    request.
    """
    return completion_rate([end_ms if time == start_ms else time for time in completions_ms], start_ms, end_ms)


def counts_wrong_end(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """The window includes its start in place of its end.

    A request that completes at end_ms did its work inside this window. One that completes at start_ms did
    its work in the window before.
    """
    return 1000 * sum(start_ms <= time < end_ms for time in completions_ms) / (end_ms - start_ms)


def misses_the_end(completions_ms: list[float], start_ms: float, end_ms: float) -> float:
    """A completion at the very end of the window is left out.

    The next window does not count it either, so that request would be lost.
    """
    return completion_rate([time for time in completions_ms if time != end_ms], start_ms, end_ms)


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


def a_window(rng: Random) -> Case:
    times = arrivals(rng, rng.randint(1, 8), 9)
    start_ms, end_ms = sorted(rng.choice([rng.choice(times), quarters(rng, 0, 60)]) for _ in range(2))
    return shuffled(rng, [*times, (start_ms + end_ms) / 2]), start_ms, end_ms


INSIDE, BEFORE = ([15], 10, 50), ([5], 10, 50)
EMPTY: Case = ([], 10, 50)
RATE_RULES = [
    Experiment("You return the count, not divided by the window's length.", INSIDE, gives=lambda rate: rate == 1),
    Experiment(
        "One completion inside the window gives the wrong rate: it is 1 divided by end_ms - start_ms, in seconds.",
        INSIDE,
        gives=lambda rate: rate not in (0, 1),
    ),
    Experiment(
        "A completion inside the window is not counted, or is rounded away.", INSIDE, gives=lambda got: got == 0
    ),
    Experiment("A completion before the window changes the rate, and it should not.", BEFORE, EMPTY),
    Experiment("A completion after the window changes the rate, and it should not.", ([60], 10, 50), EMPTY),
    Experiment("A completion at exactly start_ms counts, and it should not.", ([10], 10, 50), BEFORE),
    Experiment("A completion at exactly end_ms does not count as the others do.", ([50], 10, 50), INSIDE),
    Experiment("Several completions in the window go wrong: each adds the same.", ([12, 15, 18], 10, 50), INSIDE),
    Experiment("Completions at the same time go wrong: each of them counts.", ([15, 15], 10, 50), ([12, 15], 10, 50)),
    Experiment(
        "Your rate depends on the order of the list, which need not be sorted.",
        ([60, 15, 5], 10, 50),
        ([5, 15, 60], 10, 50),
    ),
    Experiment("Of several completions outside the window, some count: test each one.", ([4, 5], 10, 50), BEFORE),
    Experiment("With no completions, the rate should be 0.", EMPTY, INSIDE),
    Experiment(FRACTIONS, ([10.00007], 10, 20.00123), control=([11], 10, 21.0), gives=lambda rate: rate in (0, 100)),
]

COMPLETION_RATE = Exercise(
    completion_rate,
    float,
    [Part("rate", [([14, 14, 30], 0, 20), ([10, 15, 20], 10, 20)], a_window, experiments=RATE_RULES)],
    [
        rate_per_ms,
        counts_everything,
        counts_both_ends,
        counts_wrong_end,
        misses_the_end,
        window_from_zero,
        counts_batches,
    ],
    (
        "A rate is a count divided by a length of time. Find each on its own line.",
        "Count the times that are greater than start_ms and at most end_ms. Divide by the window's length in seconds.",
        "True counts as 1 in a sum.\n    done = sum(start_ms < time <= end_ms for time in completions_ms)\n"
        "    return done / ...",
    ),
    allowed=lambda times, start, end: 0 <= start < end and all(time >= 0 for time in times),
)

# ---- share_on_time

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


def as_percent(latencies_ms: list[float], statuses: list[str], target_ms: float) -> float:
    """A percentage in place of a share.

    The answer should lie between 0 and 1.
    """
    return 100 * share_on_time(latencies_ms, statuses, target_ms)


def all_served(rng: Random) -> Case:
    times = [quarters(rng, 1, 30) for _ in range(rng.randint(1, 7))]
    return times, ["ok"] * len(times), rng.choice([rng.choice(times), quarters(rng, 1, 30)])


def some_lost(rng: Random) -> Case:
    """No latency equals the target, or another latency."""
    target_ms, *times = rng.sample(range(1, 31), rng.randint(2, 8))
    others = rng.choices(["ok", "failed", "rejected", "cancelled"], [3, 1, 1, 1], k=len(times) - 1)
    return times, rng.sample(["ok", *others], len(times)), target_ms


OK, ONE_FAILED, EACH_STATUS = ["ok", "ok"], ["ok", "failed"], ["ok", "failed", "rejected", "cancelled"]
QUICK = ([9], ["ok"], 15)
SERVED_RULES = [
    Experiment("An answer later than the target counts as on time.", ([20], ["ok"], 15), gives=lambda got: got == 1),
    Experiment("An answer well within the target does not count.", QUICK, gives=lambda got: got == 0),
    Experiment("You return a count, and a share is asked for.", ([9, 4], OK, 15), gives=lambda got: got == 2),
    Experiment("Only one request is counted: go through them all.", ([9, 4], OK, 15), QUICK, lambda got: got == 0.5),
    Experiment("Your share depends on the order: every request counts.", ([20, 9], OK, 15), ([9, 20], OK, 15)),
    Experiment("Requests with equal latencies go wrong: each counts by itself.", ([9, 9], OK, 15), ([9, 4], OK, 15)),
    Experiment("A latency equal to the target does not count as on time.", ([15], ["ok"], 15), QUICK),
    Experiment("A latency just over the target counts: round nothing.", ([15.00007], ["ok"], 15), ([16], ["ok"], 15)),
]
FAILURE_RULES = [
    Experiment(
        "Some requests that were not served are left out of the total: divide by all, however they ended.",
        ([9, 20, 21, 22], EACH_STATUS, 15),
        control=([9, 20], OK, 15),
        gives=lambda share: share in (1 / 3, 1 / 2, 1),
    ),
    Experiment(
        'A quick request that was not served counts as on time: only the status "ok" can.',
        ([9, 1, 2, 3], EACH_STATUS, 15),
        control=([9, 20, 21, 22], EACH_STATUS, 15),
        gives=lambda share: share in (0.5, 0.75, 1),
    ),
    Experiment(
        "A request that is both late and lost is held against the share twice: test status and latency together.",
        ([9, 4, 20], ["ok", *ONE_FAILED], 15),
        control=([9, 4, 1], ["ok", *ONE_FAILED], 15),
        gives=lambda share: round(share, 2) in (0.33, 0.44),
    ),
    Experiment(
        "Equal latencies with different statuses go wrong: pair the lists by position.",
        ([9, 9], ONE_FAILED, 15),
        ([9, 1], ONE_FAILED, 15),
    ),
]

SHARE_ON_TIME = Exercise(
    share_on_time,
    float,
    [
        Part("all served", [([9, 20], OK, 15), ([9, 9], OK, 15)], all_served, experiments=SERVED_RULES),
        Part("failures", [([9, 1], ONE_FAILED, 15)], some_lost, experiments=FAILURE_RULES),
        Part("none served", [([1], ["failed"], 15), ([20, 30], ["rejected", "cancelled"], 9), ([3], ["ok"], 9)]),
    ],
    [survivors_only, strictly_under, as_percent],
    (
        "A request has to pass two tests to be on time. What are they?",
        'Count the requests whose status is "ok" and whose latency is at most the target. Divide by all of them.',
        "zip walks two lists together.\n    on_time = 0\n    for latency, status in zip(latencies_ms, statuses):\n"
        "        if ...:\n            on_time += 1\n    return on_time / len(statuses)",
    ),
    allowed=lambda times, statuses, target: 0 < len(times) == len(statuses) and min(*times, target) > 0,
    paired=(0, 1),
)

# ---- impossible_rows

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


def infinity_slips_through(rows: list[Row]) -> list[int]:
    """An infinite time slips through.

    Infinity is later than any dispatch, so the order looks right. math.isfinite rules out both it and NaN.
    """
    return [i for i, row in enumerate(rows) if not row[0] <= row[1] <= row[2]]


def a_log(rng: Random) -> Case:
    rows = [arrivals(rng, 3, 6) for _ in range(rng.randint(1, 5))]
    return ([tuple(shuffled(rng, row) if rng.random() < 0.4 else row) for row in rows],)


def a_log_with_gaps(rng: Random) -> Case:
    """Its finite times all rise, and no two rows are alike."""
    rows = [[at + quarters(rng, step, step + 4) for step in (1, 6, 11)] for at in range(0, 20 * rng.randint(1, 5), 20)]
    rng.choice(rows)[rng.randrange(3)] = rng.choice([math.nan, math.inf, -math.inf])
    return ([tuple(row) for row in rows],)


GOOD, EARLY, CUT_SHORT = (1, 6, 14), (7, 6, 14), (1, 6, 5)
TWICE = "A row that breaks two rules is listed twice, and once is enough."
EQUAL = "A row with equal times is listed, but only going backwards is impossible."
ORDER_RULES = [
    Experiment("A row whose times all rise is listed as impossible.", ([GOOD],), gives=lambda got: got == [0]),
    Experiment("A dispatch before its arrival is not listed.", ([EARLY],), gives=lambda got: got == []),
    Experiment("A completion before its own dispatch is not listed.", ([CUT_SHORT],), gives=lambda got: got == []),
    Experiment(EQUAL, ([(6, 6, 14), (1, 2, 2)],), ([(5, 6, 14), (1, 2, 3)],)),
    Experiment(TWICE, ([(7, 6, 5)],), gives=lambda got: got in ([0, 0], [1, 1])),
    Experiment(
        "Of several impossible rows, only one is listed.",
        ([EARLY, (8, 6, 14)],),
        ([EARLY],),
        lambda got: got in ([0], [1]),
    ),
    Experiment("Rows that are alike go wrong: each has its own index.", ([EARLY, EARLY],), ([EARLY, (8, 6, 14)],)),
    Experiment("Your indexes are not in ascending order.", ([CUT_SHORT, EARLY],), gives=lambda got: got == [1, 0]),
    Experiment(
        "A row is judged by the one before it, not by itself.", ([(20, 26, 34), GOOD],), ([GOOD, (20, 26, 34)],)
    ),
    Experiment("A time of 0 or less is taken as impossible, and no rule says so.", ([(-9, -4, 0)],), ([GOOD],)),
    Experiment(FRACTIONS, ([(6.00007, 6, 14), (1, 6.00007, 6)],), control=([EARLY, (1, 7, 6)],)),
]
FINITE_RULES = [
    Experiment(
        f"A row whose {name} is {value} is not listed, though each of its three times must be finite.",
        ([(*GOOD[:at], value, *GOOD[at + 1 :])],),
        gives=lambda got: got == [],
    )
    for value in (math.nan, math.inf, -math.inf)
    for at, name in enumerate(["arrival", "dispatch", "completion"])
]
FINITE_RULES.append(Experiment(TWICE, ([(math.inf, 6, 14)],), gives=lambda got: got in ([0, 0], [1, 1])))

IMPOSSIBLE_ROWS = Exercise(
    impossible_rows,
    [int],
    [
        Part("order", [([(0, 6, 14), EARLY],), ([],)], a_log, experiments=ORDER_RULES),
        Part("not finite", [([(1, math.nan, 14), (20, 26, 34)],)], a_log_with_gaps, experiments=FINITE_RULES),
    ],
    [counts_from_one, equal_is_impossible, nan_slips_through, infinity_slips_through],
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
    latencies([time * 0 for time in arrivals_ms], dispatch_ms * 0 + 1, execution_ms)  # Refuses the other faults.
    return [dispatch_ms + execution_ms - arrival for arrival in arrivals_ms]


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


def before_an_arrival(rng: Random) -> Case:
    times, _, execution_ms = a_sound_batch(rng)
    return times, rng.choice(times) - rng.choice([0.25, 0.25, 2]), execution_ms


def with_a_bad_number(rng: Random) -> Case:
    times, dispatch_ms, execution_ms = a_sound_batch(rng)
    if rng.random() < 0.3:
        return times, dispatch_ms, -execution_ms
    values = [*times, dispatch_ms, execution_ms]
    values[rng.randrange(len(values))] = rng.choice([math.nan, math.inf, -math.inf])
    return values[:-2], values[-2], values[-1]


def accepted(what: str, case: Case) -> Experiment:
    return Experiment(f"{what} is accepted, and must be refused.", case, gives=lambda got: isinstance(got, list))


NOT_RAISED = "You return None for input that cannot be true: a ValueError has to reach the caller."
LATENCY_RULES = [
    Experiment("Your list does not hold one latency per request.", ([1, 2, 5], 9, 3), gives=lambda got: len(got) != 3),
    Experiment(REORDERED, ([2, 5, 1], 9, 3), gives=lambda got: got in ([7, 10, 11], [11, 10, 7], [11, 7, 10])),
    Experiment(TOGETHER, ([3, 3], 6, 8), control=([4, 3], 6, 8)),
    Experiment(FRACTIONS, ([4.12345, 3], 6, 8.00007), control=([4, 3], 6, 8)),
]
DISPATCH_RULES = [
    Experiment(NOT_RAISED, ([7], 6, 8), gives=lambda got: got is None),
    accepted("A dispatch before arrival, which gives a negative wait,", ([7], 6, 8)),
    Experiment(
        "The dispatch is compared with only some of the arrivals: the latest decides.", ([0, 7, 1], 6, 8), ([7], 6, 8)
    ),
    Experiment("A dispatch only just before an arrival is accepted: allow no margin.", ([6.00007], 6, 8), ([7], 6, 8)),
]
NUMBER_RULES = [
    Experiment(NOT_RAISED, ([1], 6, -1), gives=lambda got: got is None),
    accepted("A negative execution", ([1], 6, -0.001)),
    accepted("A batch with no requests", ([], 6, 8)),
    *[accepted("An arrival that is not finite", ([1, bad, 2], 6, 8)) for bad in (math.nan, -math.inf)],
    *[accepted("A dispatch that is not finite", ([1], bad, 8)) for bad in (math.nan, math.inf)],
    *[accepted("An execution that is not finite", ([1], 6, bad)) for bad in (math.nan, math.inf)],
]


LATENCIES = Exercise(
    latencies,
    [float],
    [
        Part("arithmetic", [([0, 4], 6, 8), ([5, 2], 9, 8)], a_sound_batch, experiments=LATENCY_RULES),
        # What these two parts must accept is a lone request, so that a slip in the arithmetic seldom costs them too.
        Part(
            "impossible dispatch",
            [([0, 7], 6, 8), ([7, 0], 6, 8), ([6], 6, 8)],
            before_an_arrival,
            experiments=DISPATCH_RULES,
        ),
        Part(
            "bad numbers",
            [([0], 6, -1), ([0], 6, 0), ([-2], 0, 8), ([-4], -2, 8)],
            with_a_bad_number,
            experiments=NUMBER_RULES,
        ),
    ],
    [
        *[amortised, from_dispatch, forgets_execution, completion_times, sorts_arrivals, accepts_any_dispatch],
        *[checks_first_only, checks_last_only, checks_earliest_only, refuses_tie, refuses_instant, accepts_nan],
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
    walk=examples.walk_latencies,
    picture=examples.draw_latencies,
)

EXERCISES = [WAITS, COMPLETION_RATE, SHARE_ON_TIME, IMPOSSIBLE_ROWS, LATENCIES]
