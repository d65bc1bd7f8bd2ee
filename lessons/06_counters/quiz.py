"""Chapter 6's quiz. quiz.md has the wording."""

from random import Random

from workbook.quiz import Version, broken, listing, traced

from ..on_paper import rising
from . import checks, mistakes
from .mistakes import EXECUTIONS, INFERENCES, QUEUE_US, REQUEST_US, REQUESTS

printed = listing(__file__)


def be_the_server(rng: Random) -> Version:
    rows, done_ms = [], 0
    for size in rng.choice([(2, 3), (3, 2), (2, 1, 2), (1, 3, 1), (2, 2, 1)]):
        arrivals_ms = [done_ms + time for time in rising(rng, size, 1, 4)]
        dispatch_ms = arrivals_ms[-1] + rng.randint(0, 3)
        done_ms = dispatch_ms + rng.randint(7, 19)
        rows += [(arrival_ms, dispatch_ms, done_ms, rng.randint(1, 4)) for arrival_ms in arrivals_ms]

    def pick(counters: mistakes.Scrape) -> tuple[float, ...]:
        return counters["inferences"], counters["executions"], counters["compute_us"] / 1000

    return traced(checks.COUNTERS_FOR, (rows,), checks.COUNTERS_FOR.mistakes, pick)


def a_restart(rng: Random) -> Version:
    executions = rng.randint(6, 15)
    before = (executions * rng.randint(4, 9), executions + rng.randint(5, 20))

    def reference(inferences: int) -> float:
        scrapes = ({INFERENCES: pair[0], EXECUTIONS: pair[1]} for pair in (before, (inferences, executions)))
        return mistakes.mean_batch_size(*scrapes)

    def code(inferences: int) -> float:
        return printed["mean_batch_size"](before, (inferences, executions))

    return broken(code, reference, executions, before=before, executions=executions)


def two_scrapes(rng: Random) -> Version:
    def window(executions: int, latency_ms: int) -> mistakes.Scrape:
        requests = executions * rng.randint(2, 4)
        counts = {REQUESTS: requests, INFERENCES: requests * rng.randint(2, 3), EXECUTIONS: executions}
        return counts | {REQUEST_US: 1000 * requests * latency_ms, QUEUE_US: 1000 * requests * rng.randint(2, 9)}

    before, rise = (
        window(50 * rng.randint(2, 6), rng.randint(12, 20)),
        window(10, rng.randint(21, 60)),
    )
    after = {name: before[name] + rise[name] for name in before}
    size, shared = rise[INFERENCES] / rise[EXECUTIONS], rise[REQUESTS] / rise[EXECUTIONS]
    rows = [(f"`{name}`", before[name], after[name]) for name in before]
    likely = [mistakes.microseconds, mistakes.queue_twice, mistakes.per_inference]
    facts = {"rows": rows, "inferences": rise[INFERENCES], "executions": rise[EXECUTIONS]}
    version = traced(checks.MEAN_LATENCY, (before, after), likely, lambda mean_ms: (mean_ms, size), **facts)
    lifetime = mistakes.lifetime_latency(before, after), mistakes.lifetime_size(before, after)
    return version.also(
        {
            "The first scrape is not subtracted": lifetime,
            "Requests are counted, not samples": (version.right[0], shared),
        }
    )
