"""Chapter 2's cases, experiments and hints. The right answers are in assignment.md."""

import math
from random import Random

from workbook.check import Case, Exercise, Experiment, Part

from ..given import arrivals, quarters, shuffled
from . import examples, mistakes
from .mistakes import worked

FRACTIONS = "Fractions of a millisecond go wrong, though whole ones are right: round nothing."


def one_batch(rng: Random) -> tuple[list[float], float]:
    times = arrivals(rng, rng.randint(1, 6), 4)
    return shuffled(rng, times), times[-1] + quarters(rng, 0.25, 5)


WAIT_RULES = [
    Experiment("Your list does not hold one wait for each request.", ([1, 2, 5], 9), gives=lambda got: len(got) != 3),
    Experiment("The waits are not in the list's order.", ([2, 5, 1], 9), gives=lambda got: sorted(got) == [4, 7, 8]),
    Experiment("Requests that arrive together go wrong: each needs its own entry.", ([3, 3], 6), control=([4, 3], 6)),
    Experiment("A request that arrives just as the batch leaves should wait 0 ms.", ([6, 3], 6), control=([4, 3], 6)),
    Experiment(FRACTIONS, ([4.12345, 3], 6.00007), control=([4, 3], 6)),
]

WAITS = Exercise(
    worked["waits"],
    shape=[float],
    parts=[Part("waits", [([0, 4, 6], 6), ([5, 2], 9), ([3, 3], 3)], one_batch, experiments=WAIT_RULES)],
    mistakes=mistakes.WAITS,
    hints=(
        "Every request stops waiting at the same moment. Which moment?",
        "A wait is the dispatch time minus that request's own arrival. Build one per arrival, in order.",
        "One list comprehension does it.\n    return [... for arrival in arrivals_ms]",
    ),
    allowed=lambda times, dispatch: bool(times) and 0 <= min(times) <= max(times) <= dispatch,
    walk=examples.walk_waits,
    picture=examples.draw_waits,
)


def a_window(rng: Random) -> Case:
    times = arrivals(rng, rng.randint(1, 8), 9)
    start_ms, end_ms = sorted(rng.choice([rng.choice(times), quarters(rng, 0, 60)]) for _ in range(2))
    return shuffled(rng, [*times, (start_ms + end_ms) / 2]), start_ms, end_ms


INSIDE = ([15], 10, 50)
EMPTY: Case = ([], 10, 50)
RATE_RULES = [
    Experiment(
        "One completion inside the window gives the wrong rate: it is 1 divided by end_ms - start_ms, in seconds.",
        INSIDE,
        gives=lambda rate: rate != 0,
    ),
    Experiment("A completion inside the window is not counted, or is rounded away.", INSIDE, gives=[0]),
    Experiment("A completion before the window changes the rate, and it should not.", ([5], 10, 50), control=EMPTY),
    Experiment("A completion after the window changes the rate, and it should not.", ([60], 10, 50), control=EMPTY),
    Experiment("A completion at exactly start_ms counts, and it should not.", ([10], 10, 50), control=([5], 10, 50)),
    Experiment("A completion at exactly end_ms does not count as the others do.", ([50], 10, 50), control=INSIDE),
    Experiment(
        "Several completions in the window go wrong: each adds the same.", ([12, 15, 18], 10, 50), control=INSIDE
    ),
    Experiment(
        "The list need not be sorted, and its order changes your rate.",
        ([60, 15, 5], 10, 50),
        control=([5, 15, 60], 10, 50),
    ),
    Experiment(FRACTIONS, ([10.00007], 10, 20.00123), control=([11], 10, 21.0), gives=[0, 100]),
]
RATE_CASES = [([14, 14, 30], 0, 20), ([10, 15, 20], 10, 20), ([4, 5], 10, 50), EMPTY]

COMPLETION_RATE = Exercise(
    worked["completion_rate"],
    shape=float,
    parts=[Part("rate", RATE_CASES, a_window, experiments=RATE_RULES)],
    mistakes=mistakes.COMPLETION_RATE,
    hints=(
        "A rate is a count divided by a length of time. Find each on its own line.",
        "Count the times that are greater than start_ms and at most end_ms. Divide by the window's length in seconds.",
        "True counts as 1 in a sum.\n    done = sum(start_ms < time <= end_ms for time in completions_ms)\n"
        "    return done / ...",
    ),
    allowed=lambda times, start, end: 0 <= start < end and all(time >= 0 for time in times),
)


def all_served(rng: Random) -> Case:
    times = [quarters(rng, 1, 30) for _ in range(rng.randint(1, 7))]
    return times, ["ok"] * len(times), rng.choice([rng.choice(times), quarters(rng, 1, 30)])


def some_lost(rng: Random) -> Case:
    """No latency equals the target, or another latency."""
    target_ms, *times = rng.sample(range(1, 31), rng.randint(2, 8))
    others = rng.choices(["ok", "failed", "rejected", "cancelled"], [3, 1, 1, 1], k=len(times) - 1)
    return times, rng.sample(["ok", *others], len(times)), target_ms


OK, ONE_FAILED, EACH_STATUS = ["ok", "ok"], ["ok", "failed"], ["ok", "failed", "rejected", "cancelled"]
QUICK, LATE, LOST_AND_LATE = ([9], ["ok"], 15), ([20], ["ok"], 15), ([9, 20, 21, 22], EACH_STATUS, 15)
SERVED_RULES = [
    Experiment("An answer later than the target counts as on time.", LATE, gives=[1]),
    Experiment("An answer well within the target does not count.", QUICK, gives=[0]),
    Experiment("You return a count, and a share is asked for.", ([9, 4], OK, 15), gives=[2]),
    Experiment("Only one request is counted.", ([9, 4], OK, 15), control=QUICK, gives=[0.5]),
    Experiment("A latency just over the target counts: round nothing.", ([15.00007], ["ok"], 15), control=LATE),
]
SERVED_CASES = [([9, 20], OK, 15), ([20, 9], OK, 15), ([9, 9], OK, 15), ([15], ["ok"], 15)]
FAILURE_RULES = [
    Experiment(
        "Some requests that were not served are left out of the total: divide by all, however they ended.",
        LOST_AND_LATE,
        control=([9, 20], OK, 15),
        gives=[1 / 3, 1 / 2, 1],
    ),
    Experiment(
        'A quick request that was not served counts as on time: only the status "ok" can.',
        ([9, 1, 2, 3], EACH_STATUS, 15),
        control=LOST_AND_LATE,
        gives=[0.5, 0.75, 1],
    ),
    Experiment(
        "A request that is both late and lost is held against the share twice: test status and latency together.",
        ([9, 4, 20], [*OK, "failed"], 15),
        control=([9, 4, 1], [*OK, "failed"], 15),
        gives=lambda share: round(share, 2) in (0.33, 0.44),  # 1 - 1/3 - 1/3, or 2/3 * 2/3.
    ),
    Experiment(
        "Equal latencies go wrong: pair the lists by position.",
        ([9, 9], ONE_FAILED, 15),
        control=([9, 1], ONE_FAILED, 15),
    ),
]

SHARE_ON_TIME = Exercise(
    worked["share_on_time"],
    shape=float,
    parts=[
        Part("all served", SERVED_CASES, all_served, experiments=SERVED_RULES),
        Part("failures", [([9, 1], ONE_FAILED, 15)], some_lost, experiments=FAILURE_RULES),
        Part("none served", [([1], ["failed"], 15), ([20, 30], ["rejected", "cancelled"], 9), ([3], ["ok"], 9)]),
    ],
    mistakes=mistakes.SHARE_ON_TIME,
    hints=(
        "A request has to pass two tests to be on time. What are they?",
        'Count the requests whose status is "ok" and whose latency is at most the target. Divide by all of them.',
        "zip walks two lists together.\n    on_time = 0\n    for latency, status in zip(latencies_ms, statuses):\n"
        "        if ...:\n            on_time += 1\n    return on_time / len(statuses)",
    ),
    allowed=lambda times, statuses, target: 0 < len(times) == len(statuses) and min(*times, target) > 0,
    paired=(0, 1),
)


def a_log(rng: Random) -> Case:
    rows = [arrivals(rng, 3, 6) for _ in range(rng.randint(1, 5))]
    return ([tuple(shuffled(rng, row) if rng.random() < 0.4 else row) for row in rows],)


def a_log_with_gaps(rng: Random) -> Case:
    """Its finite times all rise, and no two rows are alike."""
    rows = [[at + quarters(rng, step, step + 4) for step in (1, 6, 11)] for at in range(0, 20 * rng.randint(1, 5), 20)]
    rng.choice(rows)[rng.randrange(3)] = rng.choice([math.nan, math.inf, -math.inf])
    return ([tuple(row) for row in rows],)


GOOD, EARLY, CUT_SHORT = (1, 6, 14), (7, 6, 14), (1, 6, 5)
TWICE = "A row that breaks two rules is listed twice."
ORDER_RULES = [
    Experiment("A row whose times all rise is listed as impossible.", ([GOOD],), gives=[[0]]),
    Experiment("A dispatch before its arrival is not listed.", ([EARLY],), gives=[[]]),
    Experiment("A completion before its own dispatch is not listed.", ([CUT_SHORT],), gives=[[]]),
    Experiment("A row with equal times is listed, and they are fine.", ([(6, 6, 14), (1, 2, 2)],), control=([GOOD],)),
    Experiment(TWICE, ([(7, 6, 5)],), gives=[[0, 0]]),
    Experiment("Only one impossible row is listed.", ([EARLY, (8, 6, 14)],), gives=lambda got: len(got) == 1),
    Experiment("Rows that are alike should each have their own index.", ([EARLY, EARLY],), gives=[[0, 0]]),
    Experiment("Your indexes are not in ascending order.", ([CUT_SHORT, EARLY],), gives=[[1, 0]]),
    Experiment("The row (-9, -4, 0) is listed, but any finite time is allowed.", ([(-9, -4, 0)],), control=([GOOD],)),
]
ORDER_CASES = [([(0, 6, 14), EARLY],), ([],), ([(20, 26, 34), GOOD],), ([(6.00007, 6, 14), (1, 6.00007, 6)],)]
FINITE_RULES = [
    Experiment(
        f"A row whose {name} is {value} is not listed, though each of its three times must be finite.",
        ([(*GOOD[:at], value, *GOOD[at + 1 :])],),
        gives=[[]],
    )
    for value in (math.nan, math.inf, -math.inf)
    for at, name in enumerate(["arrival", "dispatch", "completion"])
]
FINITE_RULES.append(Experiment(TWICE, ([(math.inf, 6, 14)],), gives=[[0, 0]]))

IMPOSSIBLE_ROWS = Exercise(
    worked["impossible_rows"],
    shape=[int],
    parts=[
        Part("order", ORDER_CASES, a_log, experiments=ORDER_RULES),
        Part("not finite", [([(1, math.nan, 14), (20, 26, 34)],)], a_log_with_gaps, experiments=FINITE_RULES),
    ],
    mistakes=mistakes.IMPOSSIBLE_ROWS,
    hints=(
        "It is easier to say what a possible row looks like, and to collect the rows that don't.",
        "A row is possible if math.isfinite is true of all three times and they are in order, with ties "
        "allowed. enumerate gives you each row with its index.",
        "Fill in the order.\n    bad = []\n    for index, (arrival, dispatch, completion) in enumerate(rows):\n"
        "        finite = all(math.isfinite(time) for time in (arrival, dispatch, completion))\n"
        "        if not (finite and ...):\n            bad.append(index)\n    return bad",
    ),
)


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


LATENCY_RULES = [
    Experiment("Your list does not hold one latency per request.", ([1, 2, 5], 9, 3), gives=lambda got: len(got) != 3),
    Experiment(FRACTIONS, ([4.12345, 3], 6, 8.00007), control=([4, 3], 6, 8)),
]
LATENCY_CASES = [([0, 4], 6, 8), ([5, 2], 9, 8), ([2, 5, 1], 9, 3), ([3, 3], 6, 8)]
TOO_EARLY = ([7], 6, 8)
DISPATCH_RULES = [
    Experiment("You return None where a ValueError has to reach the caller.", TOO_EARLY, gives=[None]),
    accepted("A dispatch before arrival, which gives a negative wait,", TOO_EARLY),
    Experiment(
        "The dispatch is compared with only some arrivals: the latest decides.", ([0, 7, 1], 6, 8), control=TOO_EARLY
    ),
]
NUMBER_RULES = [
    accepted("A negative execution", ([1], 6, -0.001)),
    accepted("A batch with no requests", ([], 6, 8)),
    *[accepted("An arrival that is not finite", ([1, bad, 2], 6, 8)) for bad in (math.nan, -math.inf)],
    *[accepted("A dispatch that is not finite", ([1], bad, 8)) for bad in (math.nan, math.inf)],
    *[accepted("An execution that is not finite", ([1], 6, bad)) for bad in (math.nan, math.inf)],
]
# These two parts must accept only lone requests, so that a slip in the arithmetic seldom costs them too.
DISPATCH_CASES = [([0, 7], 6, 8), ([7, 0], 6, 8), ([6], 6, 8), ([6.00007], 6, 8)]
NUMBER_CASES = [([0], 6, -1), ([0], 6, 0), ([-2], 0, 8), ([-4], -2, 8)]

LATENCIES = Exercise(
    worked["latencies"],
    shape=[float],
    parts=[
        Part("arithmetic", LATENCY_CASES, a_sound_batch, experiments=LATENCY_RULES),
        Part("impossible dispatch", DISPATCH_CASES, before_an_arrival, experiments=DISPATCH_RULES),
        Part("bad numbers", NUMBER_CASES, with_a_bad_number, experiments=NUMBER_RULES),
    ],
    mistakes=mistakes.LATENCIES,
    hints=(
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
