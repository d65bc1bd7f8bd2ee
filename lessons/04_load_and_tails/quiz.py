"""Chapter 4's quiz. quiz.md has the wording."""

from functools import partial
from random import Random

from workbook.quiz import Version, broken, listing, require, traced

from ..on_paper import rising
from . import checks, mistakes

printed = listing(__file__)


def a_late_client(rng: Random) -> Version:
    gap_ms = rng.choice([20, 30, 40, 50])
    took_ms = [5 * rng.randint(1, gap_ms // 5 - 1) for _ in range(5)]
    took_ms[1] = 5 * rng.randint(2 * gap_ms // 5, 4 * gap_ms // 5)
    likely = [mistakes.clock_starts_at_send, mistakes.forgets_backlog]
    case = ([gap_ms * at for at in range(5)], took_ms)
    require(sum(took_ms[1:4]) > 3 * gap_ms)  # The client has not caught up by the last request.
    return traced(checks.LATENCY_FROM_PLAN, case, likely, lambda latencies_ms: latencies_ms[2:])


def a_percentile(rng: Random) -> Version:
    latencies_ms = rng.sample([*rng.sample(range(11, 99), 7), None], 8)
    start, rank = rng.choice([(30, 4), (45, 5), (58, 6)])  # From each start, the true rank goes up to this one first.
    code, reference = (
        partial(printed["percentile"], latencies_ms),
        partial(mistakes.percentile_with_misses, [latencies_ms]),
    )
    return broken(code, reference, start, latencies_ms=latencies_ms, rank=rank)


def which_limit_binds(rng: Random) -> Version:
    times_ms = [10 + time for time in rising(rng, 10, 2, 7)]
    cap, arriving, fitting = limits = rng.sample(range(2, 10), 3)
    gap_ms = rng.randint(3, 9)
    wait_ms, budget_ms = (arriving - 1) * gap_ms + rng.randint(1, gap_ms - 1), times_ms[fitting - 1] + 1
    case = (cap, gap_ms, wait_ms, lambda size: times_ms[size - 1], budget_ms)
    second = sorted(limits)[1]
    version = traced(checks.BINDING_LIMIT, case, [], lambda limit: (*limit, second), times_ms=times_ms)
    require(arriving < max(limits))
    size, name, _ = version.right
    one_short = (size - 1, name, second) if name == "traffic" else (size, name, second - 1)
    return version.also({"The request that starts the timer is not counted": one_short})
