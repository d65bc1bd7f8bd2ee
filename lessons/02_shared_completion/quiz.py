"""Chapter 2's quiz. quiz.md has the wording."""

from random import Random
from statistics import mean

from workbook.quiz import Version, broken, listing, require, traced

from ..on_paper import rising
from ..pictures import letter
from . import checks, mistakes

printed = listing(__file__)


def one_shared_batch(rng: Random) -> Version:
    arrivals_ms = rising(rng, 4, 1, 9)
    case = (arrivals_ms, arrivals_ms[-1] + rng.randint(1, 6), 4 * rng.randint(2, 9))
    likely = [mistakes.amortised, mistakes.from_dispatch, mistakes.forgets_execution]
    return traced(checks.LATENCIES, case, likely, lambda took_ms: (max(took_ms), min(took_ms), mean(took_ms)))


def a_window(rng: Random) -> Version:
    ends_ms, window_ms = rising(rng, 5, 6, 19), rng.choice([20, 25, 40, 50])
    completions_ms = sorted(ends_ms + rng.choices(ends_ms, k=3))
    require(ends_ms[1] + window_ms >= ends_ms[2])
    return broken(
        lambda start_ms: printed["throughput"](completions_ms, start_ms, window_ms),
        lambda start_ms: mistakes.completion_rate(completions_ms, start_ms, start_ms + window_ms),
        ends_ms[0] + 2,
        completions_ms=completions_ms,
        window_ms=window_ms,
    )


def an_impossible_dispatch(rng: Random) -> Version:
    rows = []
    for dispatch_ms in rising(rng, 3, 25, 39):
        done_ms = dispatch_ms + rng.randint(11, 22)
        rows += [[dispatch_ms - wait_ms, dispatch_ms, done_ms] for wait_ms in rng.sample(range(1, 13), 3)]
    rng.shuffle(rows)
    late, tied = rng.sample(range(len(rows)), 2)
    require(rows[late][1] != rows[tied][1])
    rows[late][0], rows[tied][0] = rows[late][1] + rng.randint(1, 4), rows[tied][1]
    (found,) = mistakes.impossible_rows(rows)
    ends_ms = [arrival_ms + done_ms - dispatch_ms for arrival_ms, dispatch_ms, done_ms in rows]
    facts = {"late_ms": rows[found][0], "run_ms": ends_ms[found] - rows[found][0], "tied": letter(tied)}
    wrong = {"A dispatch at the moment of an arrival is called impossible": (letter(tied), ends_ms[tied])}
    named = [[letter(at), *row] for at, row in enumerate(rows)]
    return Version(facts | {"rows": named}, (letter(found), ends_ms[found]), wrong)
