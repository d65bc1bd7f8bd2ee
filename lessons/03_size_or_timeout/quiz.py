"""Chapter 3's quiz. quiz.md has the wording."""

from random import Random

from workbook.check import Case
from workbook.quiz import Version, broken, listing, require, traced

from ..given import BatchTime
from ..on_paper import on_a_grid, rising
from ..pictures import journeys, letter
from . import checks, mistakes

printed = listing(__file__)


def size_or_timeout(rng: Random) -> Version:
    case: Case = (rising(rng, 5, 1, 8), 3, rng.randint(3, 7), BatchTime(rng.randint(4, 9), rng.randint(2, 3)))
    times = mistakes.schedule(*case)
    require(len(set(times)) == 3, times[2][0] > mistakes.ignores_busy(*case)[2][0])  # C is held up by a busy server.
    likely = [mistakes.ignores_busy, mistakes.timer_when_free, mistakes.charges_full_batch]
    return traced(checks.SCHEDULE, case, likely, lambda times: [done_ms for _, done_ms in times[::2]])


def the_timer(rng: Random) -> Version:
    arrivals_ms, wait_ms = rising(rng, 3, 4, 25), rng.randint(5, 15)
    require(arrivals_ms[0] + wait_ms < arrivals_ms[-1])
    return broken(
        lambda free_ms: printed["dispatch_time"](arrivals_ms, 3, wait_ms, free_ms),
        lambda free_ms: max(mistakes.schedule(arrivals_ms, 3, wait_ms, mistakes.TOY)[0][0], free_ms),
        0,
        arrivals_ms=arrivals_ms,
        wait_ms=wait_ms,
    )


def two_kinds_of_wait(rng: Random) -> Version:
    arrivals_ms, asked, wait_ms = rising(rng, 5, 1, 5), rng.randint(2, 3), rng.randint(5, 10)
    times = mistakes.schedule(arrivals_ms, 4, wait_ms, BatchTime(rng.randint(1, 6), 1))
    (_, free_ms), (dispatch_ms, done_ms) = times[0], times[asked]
    require(len(set(times)) == 2, arrivals_ms[asked] < free_ms < dispatch_ms, done_ms < 36)
    return traced(
        checks.LATENCY_PARTS,
        (arrivals_ms[asked], free_ms, dispatch_ms, done_ms),
        [mistakes.all_fill_wait, mistakes.swaps_waits],
        wait_ms=wait_ms,
        name=letter(asked),
        picture=on_a_grid(journeys(arrivals_ms, times), "time (ms)"),
    )
