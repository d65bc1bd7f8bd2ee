"""What a Triton model did between two scrapes."""

import re
from dataclasses import dataclass

from batchlib.counters import COMPUTE_US, EXECUTIONS, FAILURE, INFERENCES, PENDING, QUEUE_US, REQUEST_US, SUCCESS
from batchlib.errors import InputError
from batchlib.files.scrapes.diagnosis import NO_CHANGE, SCRAPE_AGAIN, Diagnosed, Diagnosis
from batchlib.files.scrapes.page import Page, Sample, choose, read_samples
from batchlib.table import Table, figure_of

CACHE_HITS = "nv_cache_num_hits_per_model"
REQUIRED = (SUCCESS, INFERENCES, EXECUTIONS)
COUNTERS = (*REQUIRED, FAILURE, REQUEST_US, QUEUE_US, COMPUTE_US, CACHE_HITS)

_WANTED = re.compile(rf"({'|'.join((*COUNTERS, PENDING))})(?:_total)?(?![\w:])")

Values = dict[str, float]
Versions = dict[str, Values]


@dataclass(frozen=True, repr=False)
class Window(Diagnosed):
    """A model's work between two scrapes. A mean is None if it has nothing to divide by, or was not published.

    `requests` are the successful ones, cache hits included, and `inferences` are their samples, without cache hits.
    `pending` is the gauge in the second scrape. Compute time is the whole batch's, as each request saw it.
    It `points_to` "failures", "queue" or "nothing".
    """

    model: str
    requests: int
    inferences: int
    executions: int
    failures: int
    cache_hits: int
    pending: int | None
    restarted: bool
    mean_batch_size: float | None
    mean_latency_ms: float | None
    mean_queue_ms: float | None
    mean_compute_ms: float | None

    def _diagnosis(self) -> Diagnosis:
        return _diagnose(self)

    def _table(self) -> Table:
        rows = [(key, value) for key, value in vars(self).items() if key not in ("model", "restarted")]
        note = "Counters fell or a version went away, so the work before that is missing. Or are the scrapes swapped?"
        return Table(("model", self.model), rows, note if self.restarted else "")


def _diagnose(window: Window) -> Diagnosis:
    """Triton's queue time holds both kinds of wait, and its page has no settings, so the advice has to offer both."""
    if window.restarted:
        return Diagnosis(None, "The counters began again inside the window.", SCRAPE_AGAIN)
    if window.failures:
        evidence = f"{window.failures:,} of {window.requests + window.failures:,} requests failed."
        return Diagnosis("failures", evidence, f"See the label reason on {FAILURE}: REJECTED is a queue timeout.")
    if not window.requests and window.pending:
        evidence = f"No request ended, though the queue holds {window.pending:,}."
        return Diagnosis(None, evidence, "The model is stuck, or the window is shorter than a batch.")
    queue_ms, compute_ms = window.mean_queue_ms, window.mean_compute_ms
    if queue_ms is None or compute_ms is None:
        return Diagnosis(None, "The window has no queue time or no compute time.", SCRAPE_AGAIN)
    evidence = f"Requests queued for {figure_of(queue_ms)} ms on average, and ran for {figure_of(compute_ms)} ms."
    if queue_ms <= compute_ms:
        return Diagnosis("nothing", evidence, NO_CHANGE)
    advice = (
        f"If max_queue_delay_microseconds is {1000 * queue_ms:,.0f} or more, lower it first. "
        "Otherwise raise max_batch_size if the mean batch is near it, or add instances."
    )
    return Diagnosis("queue", evidence, advice)


def window(first: Page, second: Page, model: str | None, namespace: str | None, version: str | int | None) -> Window:
    before, after = read_samples(first, second, _WANTED, "model")
    old_models, new_models = _models(first, before), _models(second, after)
    model = choose("model", model, old_models, new_models, second.path)
    old_namespaces, new_namespaces = old_models.get(model, {}), new_models[model]
    namespace = choose("namespace", namespace, old_namespaces, new_namespaces, second.path)
    old, new = old_namespaces.get(namespace, {}), new_namespaces[namespace]
    if version is not None:
        version = choose("version", version, old, new, second.path)
        old, new = {version: old[version]} if version in old else {}, {version: new[version]}

    changes: list[Values] = []
    restarted = bool(old.keys() - new.keys())
    for key, end in new.items():
        start = old.get(key, {})
        if any(end[name] < start.get(name, 0) for name in COUNTERS if name in end):
            start, restarted = {}, True
        elif start and (odd := sorted(start.keys() ^ end.keys())):
            short, whole = (second, first) if odd[0] in start else (first, second)
            raise InputError(f"{short.path} lacks {odd[0]} for {model!r}, which {whole.path} has; was it cut off?")
        changes.append({name: value if name == PENDING else value - start.get(name, 0) for name, value in end.items()})
    published = set.intersection(*map(set, changes)) | {FAILURE, CACHE_HITS}
    return _window(model, {name: sum(change.get(name, 0) for change in changes) for name in published}, restarted)


def _window(model: str, total: Values, restarted: bool) -> Window:
    def mean(name: str, over: float) -> float | None:
        return total[name] / over if name in total and over > 0 else None

    return Window(
        model=model,
        requests=round(total[SUCCESS]),
        inferences=round(total[INFERENCES]),
        executions=round(total[EXECUTIONS]),
        failures=round(total[FAILURE]),
        cache_hits=round(total[CACHE_HITS]),
        pending=round(total[PENDING]) if PENDING in total else None,
        restarted=restarted,
        mean_batch_size=mean(INFERENCES, total[EXECUTIONS]),
        mean_latency_ms=mean(REQUEST_US, 1000 * total[SUCCESS]),
        mean_queue_ms=mean(QUEUE_US, 1000 * total[SUCCESS]),
        mean_compute_ms=mean(COMPUTE_US, 1000 * (total[SUCCESS] - total[CACHE_HITS])),
    )


def _models(page: Page, samples: list[Sample]) -> dict[str, dict[str, Versions]]:
    """The values by model, namespace and version, summed over all other labels."""
    models: dict[str, dict[str, Versions]] = {}
    for sample in samples:
        versions = models.setdefault(sample.model, {}).setdefault(sample.labels.get("namespace", ""), {})
        values = versions.setdefault(sample.labels.get("version", ""), {})
        values[sample.name] = values.get(sample.name, 0) + sample.value
    for model, namespaces in models.items():
        every = [values for versions in namespaces.values() for values in versions.values()]
        if missing := [name for name in REQUIRED for values in every if name not in values]:
            raise InputError(f"{page.path} lacks {missing[0]} for {model!r}; was it cut off?")
    return models
