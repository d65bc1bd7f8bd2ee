"""Chapter 6's worked examples."""

from collections.abc import Iterator
from functools import partial

from batchlib.table import in_full
from workbook.check import Step

from .scrapes import CACHE_HITS, EXECUTIONS, INFERENCES, QUEUE_US, REQUEST_US, REQUESTS, Scrape, minus

Row = tuple[float, float, float, int]


def _from_zero(window: Scrape) -> tuple[Scrape, Scrape]:
    """Two scrapes of a new server that has done only this."""
    return dict.fromkeys(window, 0), window


# ---- mean_latency


def walk_latency(mean_ms: float | None, before: Scrape, after: Scrape) -> Iterator[Step]:
    """Starts from the plainest window with this mean, and brings in one counter at a time."""
    rise = minus(after, before)
    if mean_ms is None:
        words = f"The request count stayed at {after[REQUESTS]}, so none completed and the answer is None."
        yield Step(words, "the idle window", on=(before, after))
        return
    mean = f"{mean_ms:.6g} ms"
    words = (
        f"Counted from 0, a duration of {rise[REQUEST_US]} µs over a request count of {rise[REQUESTS]} is {mean} each."
    )
    yield Step(words, "the mean in milliseconds", on=_from_zero(rise | {INFERENCES: rise[REQUESTS], QUEUE_US: 0}))
    words = (
        f"The duration is added once a request, so with an inference count of {rise[INFERENCES]} it is still {mean}."
    )
    yield Step(words, "the inference count", on=_from_zero(rise | {QUEUE_US: 0}))
    words = f"The {rise[QUEUE_US]} µs in the queue are already part of that duration, so it is still {mean}."
    yield Step(words, "the queue time", on=_from_zero(rise))
    words = f"Only each counter's rise belongs to the window, so after earlier requests it is still {mean}."
    yield Step(words, "the first scrape", on=(before, after))


# ---- mean_batch_size


def _fallen(before: Scrape, after: Scrape) -> list[str]:
    counts = {"inference": INFERENCES, "execution": EXECUTIONS}
    return [word for word, name in counts.items() if after[name] < before[name]]


def _window(before: Scrape, after: Scrape) -> Scrape:
    return after if _fallen(before, after) else minus(after, before)


def walk_size(size: float | None, before: Scrape, after: Scrape) -> Iterator[Step]:
    """Starts from the plainest window with this mean, and brings in one counter at a time."""
    window = _window(before, after)
    inferences, executions, hits = window[INFERENCES], window[EXECUTIONS], window[CACHE_HITS]
    result = "None" if size is None else f"{size:.6g}"
    plain = _from_zero(window | {REQUESTS: inferences, CACHE_HITS: 0})
    if size is None:
        yield Step("A window with no executions has no mean, so the answer is None.", "the idle window", on=plain)
    else:
        words = f"Counted from 0, the inferences per execution are {inferences} / {executions} = {result}."
        yield Step(words, "the mean", on=plain)
    if (ran := window[REQUESTS] - hits) != inferences:
        words = f"A batch is measured in samples, so with a request count of {ran} it is still {result}."
        yield Step(words, "the request count", on=_from_zero(window | {REQUESTS: ran, CACHE_HITS: 0}))
    if hits:
        words = f"Cache hits are in neither the inferences nor the executions, so with {hits} it is still {result}."
        yield Step(words, "the cache hits", on=_from_zero(window))
    if fallen := _fallen(before, after):
        words = f"The {fallen[0]} count fell, so all began again and `after` alone is the window, giving {result}."
        yield Step(words, "the restart", on=(before, after))
    else:
        words = f"No counter fell, so the window is their rises, {inferences} and {executions}, giving {result}."
        yield Step(words, "the first scrape", on=(before, after))


# ---- counters_for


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


def _batch_count(rows: list[Row]) -> int:
    return len({row[1] for row in rows})


# ---- diagnose


def _ran(window: Scrape) -> float:
    return window["requests"] - window["cache_hits"]


def walk_verdict(verdict: str, window: Scrape, max_batch: int) -> Iterator[Step]:
    for name, evidence in _evidence(window, max_batch):
        if name == verdict:
            yield Step(f"{evidence}, so it is {name!r}.", f"the test for {name!r}", repr)
            return
        yield Step(f"{evidence}, so it is not {name!r}.", f"the test for {name!r}", partial(_if_chosen, name))
    yield Step("None of the first three applies, so it is 'batching'.", "the last verdict", repr)


def _evidence(window: Scrape, max_batch: int) -> Iterator[tuple[str, str]]:
    """The first three verdicts in order, each with the numbers that decide it."""
    executions, hits = window["executions"], window["cache_hits"]
    yield "idle", f"The execution count is {executions}"
    requests = f"Without the {hits} cache hits, the request count" if hits else "The request count"
    yield "not batching", f"{requests} is {_ran(window)} and the execution count is {executions}"
    size, enough = window["inferences"] / executions, 0.75 * max_batch
    if size < enough:
        evidence = (
            f"Batches average {in_full(size, 4)} samples, under the {enough:g} that is three quarters of {max_batch}"
        )
    elif window["queue_us"] <= window["compute_us"]:
        evidence = (
            f"The {window['queue_us']} µs in the queue are no longer than the {window['compute_us']} in the model"
        )
    else:
        evidence = f"Batches average {in_full(size, 4)} samples, at least {enough:g}, and the queue time is the longer"
    yield "short of capacity", evidence


def _if_chosen(verdict: str, answer: str) -> str:
    return repr(answer) if answer == verdict else "passed over it"
