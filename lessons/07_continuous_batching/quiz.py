"""Chapter 7's quiz. quiz.md has the wording."""

from functools import partial
from random import Random

from workbook.quiz import Version, broken, listing, require, traced

from ..on_paper import on_a_grid, rising
from ..pictures import Bar
from . import checks, mistakes

printed = listing(__file__)


def refilling_the_slots(rng: Random) -> Version:
    case, likely = (rng.sample(range(2, 13), 6), 3), [mistakes.refills_when_drained, mistakes.refills_late]
    return traced(checks.FINISH_STEPS, case, likely, lambda steps: steps[3:])


def a_static_server(rng: Random) -> Version:
    outputs = rng.sample(range(2, 16), rng.choice([6, 8]))
    return broken(
        partial(printed["slot_steps"], outputs),
        lambda slots: round(sum(outputs) / mistakes.static_slot_use(outputs, slots)),
        1,
        output_tokens=outputs,
    )


def one_stream(rng: Random) -> Version:
    arrival_ms, dispatch_ms, *tokens_ms = (10 * time for time in rising(rng, 7, 1, 6))
    require(tokens_ms[-1] < 260)
    rows = {
        "queue": [Bar(arrival_ms, dispatch_ms - arrival_ms, "wait")],
        "prefill": [Bar(dispatch_ms, tokens_ms[0] - dispatch_ms)],
        "tokens": [Bar(time_ms, 0, "dot") for time_ms in tokens_ms],
    }
    case, likely = (arrival_ms, dispatch_ms, tokens_ms), [mistakes.ttft_without_queue, mistakes.tpot_over_n]
    return traced(checks.TOKEN_METRICS, case, likely, picture=on_a_grid(rows, "time (ms)", unit=10))
