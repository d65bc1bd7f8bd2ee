"""Chapter 6's worked examples."""

from collections.abc import Iterator
from functools import partial

from workbook.check import Step

from .mistakes import EXECUTIONS, INFERENCES, REQUEST_US, REQUESTS, Row, Scrape, minus


def walk_latency(mean_ms: float | None, before: Scrape, after: Scrape) -> Iterator[Step]:
    rise = minus(after, before)
    result = "None" if mean_ms is None else f"{mean_ms:.6g} ms"
    words = f"The duration rose by {rise[REQUEST_US]} µs and the requests by {rise[REQUESTS]}, so the mean is {result}."
    yield Step(words, "the mean", on=(before, after))


def walk_size(size: float | None, before: Scrape, after: Scrape) -> Iterator[Step]:
    window = minus(after, before)
    if min(window.values()) < 0:
        window = after
        yield Step("A counter fell, so they all began again from 0, and `after` alone is the window.")
    result = "None" if size is None else f"{size:.6g}"
    words = f"The window has {window[INFERENCES]} inferences in {window[EXECUTIONS]} executions, giving {result}."
    yield Step(words, "the mean", on=(before, after))


def walk_counters(counters: Scrape, rows: list[Row]) -> Iterator[Step]:
    def added(terms: list[float]) -> str:
        return " + ".join(f"{term:g}" for term in terms) or "0"

    dispatches = sorted({dispatch for _, dispatch, _, _ in rows})
    waits = added([dispatch - arrival for arrival, dispatch, _, _ in rows])
    services = added([completion - dispatch for _, dispatch, completion, _ in rows])
    rules = {
        "requests": "Each row is one request, which makes {:g}.",
        "inferences": f"Each sample is one inference, and {added([row[3] for row in rows])} makes {{:g}}.",
        "executions": f"Each different dispatch time is one execution, and {dispatches} makes {{:g}}.",
        "queue_us": f"Each request adds its wait for dispatch once, and {waits} ms is {{:g}} µs.",
        "compute_us": f"Each request adds its batch's whole time once, and {services} ms is {{:g}} µs.",
    }
    for name, rule in rules.items():
        yield Step(rule.format(counters[name]), f'"{name}"', (name,))
    yield Step("There are just those 5 keys.", "the number of keys", len)


def walk_verdict(verdict: str, window: Scrape, max_batch: int) -> Iterator[Step]:
    for name, evidence in _evidence(window, max_batch):
        if name == verdict:
            yield Step(f"{evidence}, so it is {name!r}.", f"the test for {name!r}", repr)
            return
        yield Step(f"{evidence}, so it is not {name!r}.", f"the test for {name!r}", partial(_if_chosen, name))
    yield Step("None of the first three applies, so it is 'batching'.", "the last verdict", repr)


def _evidence(window: Scrape, max_batch: int) -> Iterator[tuple[str, str]]:
    """The first three verdicts in order, each with the numbers that decide it."""
    executions, ran = window["executions"], window["requests"] - window["cache_hits"]
    yield "idle", f"The execution count is {executions}"
    yield "not batching", f"Without cache hits, the request count is {ran} and the execution count is {executions}"
    size, enough = window["inferences"] / executions, 0.75 * max_batch
    if size < enough:
        why = f"under the {enough:g} that is three quarters of {max_batch}"
    else:
        why = f"at least {enough:g}, with {window['queue_us']} µs in the queue and {window['compute_us']} in the model"
    yield "short of capacity", f"Batches average {size:.4g} samples, {why}"


def _if_chosen(verdict: str, answer: str) -> str:
    """Makes all other verdicts look alike, so that only an answer of `verdict` is marked at its step."""
    return repr(answer) if answer == verdict else "passed over it"
