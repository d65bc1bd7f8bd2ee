"""Chapter 1's quiz. quiz.md has the wording."""

from fractions import Fraction
from functools import partial
from random import Random

from workbook.quiz import Version, broken, listing, require, traced

from ..on_paper import on_a_grid, rising
from ..pictures import journeys
from . import checks, mistakes

printed = listing(__file__)


def full_batches(rng: Random) -> Version:
    size, gap_ms = rng.randint(3, 12), rng.choice([4, 5, 8, 10, 20, 25, 40, 50])
    batch_ms = rng.randint(11, 90)
    require(batch_ms < size * gap_ms)

    def pick(mean_ms: float) -> tuple[float, float]:
        return mean_ms, 2 * mean_ms + batch_ms

    case, facts = (size, 1000 // gap_ms), {"batch_ms": batch_ms, "gap_ms": gap_ms, "gaps": size - 1}
    version = traced(checks.MEAN_FILL_WAIT, case, [mistakes.one_gap_too_many], pick, **facts)
    mean_ms, latency_ms = version.right
    return version.also({"The first request's wait, taken as the mean": (2 * mean_ms, latency_ms)})


def keeping_up(rng: Random) -> Version:
    single_ms, extra_ms = rng.randint(8, 70), rng.randint(1, 12)
    capacities = [1000 * size / (single_ms + (size - 1) * extra_ms) for size in range(1, 5)]
    start = int(capacities[0]) + 1
    require(single_ms > 2 * extra_ms, any(capacity % 1 == 0 for capacity in capacities[1:]))
    return broken(
        partial(printed["smallest_stable_batch"], single_ms=single_ms, extra_ms=extra_ms),
        lambda rate: mistakes.smallest_stable_batch(single_ms, Fraction(extra_ms, single_ms), rate, 64),
        start,
        single_ms=single_ms,
        extra_ms=extra_ms,
        capacities=[round(capacity, 2) for capacity in capacities],
    )


def two_settings(rng: Random) -> Version:
    cap, wait_ms = rng.randint(3, 5), rng.randint(5, 12)
    arrivals_ms, times, left_ms, done_ms = list[int](), [], {}, 0
    for size in rng.sample([cap, rng.randint(2, cap - 1)], 2):
        members = [done_ms + time for time in rising(rng, size, 1, 3)]
        require(members[-1] < members[0] + wait_ms)
        left_ms[size == cap] = mistakes.dispatch_time(members, cap, wait_ms)
        done_ms = left_ms[size == cap] + 2 + size
        arrivals_ms += members
        times += [(left_ms[size == cap], done_ms)] * size
        if size < cap:
            since_last_ms = members[0] + wait_ms - members[-1]
    require(done_ms < 36)
    picture = on_a_grid(journeys(arrivals_ms, times), "time (ms)")
    facts = {"picture": picture, "full_ms": left_ms[True], "late_ms": left_ms[False]}
    return Version(facts, (cap, wait_ms), {"The timeout is counted from the last arrival": (cap, since_last_ms)})
