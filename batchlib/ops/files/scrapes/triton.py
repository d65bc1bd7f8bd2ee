"""What a Triton model did between two scrapes."""

from dataclasses import dataclass, field

from batchlib.counters import COMPUTE_US, EXECUTIONS, FAILURE, INFERENCES, PENDING, QUEUE_US, REQUEST_US, SUCCESS
from batchlib.helpers.table import Table, figure_of
from batchlib.ops.files.scrapes.diagnosis import AFTER_RESTART, NO_CHANGE, SCRAPE_AGAIN, Diagnosed, Diagnosis
from batchlib.ops.files.scrapes.page import Page, Server, Values, add_up, choose, subtract

CACHE_HITS = "nv_cache_num_hits_per_model"
REQUIRED = (SUCCESS, INFERENCES, EXECUTIONS)
COUNTERS = (*REQUIRED, FAILURE, REQUEST_US, QUEUE_US, COMPUTE_US, CACHE_HITS)
SHORT_QUEUE = 4  # In batches.
OWN_TIME_MS = 2  # About what Triton itself adds to a request.
TRITON = Server("Triton", "nv_", "model", {*COUNTERS, PENDING}, gauges={PENDING}, work_done=SUCCESS)


@dataclass(frozen=True, repr=False)
class Window(Diagnosed):
    """A model's work between two scrapes. A mean is None if it has nothing to divide by, or was not published.

    `requests` are the successful ones, cache hits included, and `inferences` are their samples, without cache hits.
    `pending` is the gauge in the second scrape. Compute time is the whole batch's, as each request saw it.
    `longest_other_queue` has the name and mean queue time of the model on the page whose requests queued longest.

    It `points_to` "failures", "stall", "queue" or, only if all looks well, "nothing".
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
    longest_other_queue: tuple[str, float] | None = field(compare=False)

    def _diagnosis(self) -> Diagnosis:
        if self.restarted:
            return AFTER_RESTART
        if self.failures:
            evidence = f"{self.failures:,} of {self.requests + self.failures:,} requests failed."
            return Diagnosis("failures", evidence, f"See the label reason on {FAILURE}: REJECTED is a queue timeout.")
        if not self.requests and self.pending:
            evidence = f"No request ended, though the queue holds {self.pending:,}."
            return Diagnosis("stall", evidence, "The model is stuck, or the window is shorter than a batch.")
        queue_ms, compute_ms = self.mean_queue_ms, self.mean_compute_ms
        if queue_ms is None or compute_ms is None:
            return Diagnosis(None, "The window has no queue time or no compute time.", SCRAPE_AGAIN)
        evidence = f"Requests queued for {figure_of(queue_ms)} ms on average, and ran for {figure_of(compute_ms)} ms."
        if (self.pending or 0) > SHORT_QUEUE * self.requests / max(self.executions, 1):
            evidence += f" But those are the ones that ended, and {self.pending:,} are still in the queue."
            return Diagnosis("queue", evidence, "Raise max_batch_size if the mean batch is near it, or add instances.")
        if (self.mean_latency_ms or 0) > 2 * (queue_ms + compute_ms) + OWN_TIME_MS:
            return self._elsewhere(evidence, self.mean_latency_ms or 0)
        if queue_ms <= compute_ms:
            return Diagnosis("nothing", evidence, NO_CHANGE)
        # The queue time holds both kinds of wait, and the page has no settings, so the advice has to offer both.
        advice = (
            f"If max_queue_delay_microseconds is {1000 * queue_ms:,.0f} or more, lower it first. "
            "Otherwise raise max_batch_size if the mean batch is near it, or add instances."
        )
        return Diagnosis("queue", evidence, advice)

    def _elsewhere(self, evidence: str, latency_ms: float) -> Diagnosis:
        """Most of the latency is in neither counter. An ensemble's requests queue for the models inside it."""
        evidence += f" But they took {figure_of(latency_ms)} ms in all."
        name, queue_ms = self.longest_other_queue or ("", 0)
        if queue_ms < latency_ms / 2:
            return Diagnosis(
                None, evidence, "Look at the time to copy inputs and outputs, and at any models inside it."
            )
        evidence += f" Requests queued for {figure_of(queue_ms)} ms at {name}."
        return Diagnosis("queue", evidence, f"If this is an ensemble that calls {name}, read that with --model {name}.")

    def _table(self) -> Table:
        hidden = ("model", "restarted", "longest_other_queue")
        rows = [(key, value) for key, value in vars(self).items() if key not in hidden]
        note = "Counters fell or a version went away, so the work before that is missing. Or are the scrapes swapped?"
        return Table(("model", self.model), rows, note if self.restarted else "")


def window(first: Page, second: Page, model: str, namespace: str | None, version: str | int | None) -> Window:
    before, after = _models(first).get(model, {}), _models(second)[model]
    namespace = choose("namespace", namespace, before, after, second.path)
    old, new = before.get(namespace, {}), after[namespace]
    if version is not None:
        version = choose("version", version, old, new, second.path)
        old, new = {version: old.get(version, {})}, {version: new[version]}
    changes, restarted = subtract(first, second, model, old, new, _fell)
    total = add_up([{FAILURE: 0.0, CACHE_HITS: 0.0} | change for change in changes])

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
        longest_other_queue=_longest_other_queue(first, second, model),
    )


def _longest_other_queue(first: Page, second: Page, model: str) -> tuple[str, float] | None:
    def rise(other: str, name: str) -> float:
        return second.total(name, other) - first.total(name, other)

    others = [other for other in second.models if other != model and rise(other, SUCCESS) > 0]
    queues = [(other, rise(other, QUEUE_US) / rise(other, SUCCESS) / 1000) for other in others]
    return max(queues, key=lambda queue: queue[1], default=None)


def _fell(start: Values, end: Values) -> bool:
    return any(end[name] < start.get(name, 0) for name in COUNTERS if name in end)


def _models(page: Page) -> dict[str, dict[str, dict[str, Values]]]:
    """The values by model, namespace and version, summed over all other labels."""
    models: dict[str, dict[str, dict[str, Values]]] = {}
    for model, samples in page.models.items():
        namespaces = models[model] = {}
        for name, labels, value in samples:
            values = namespaces.setdefault(labels.get("namespace", ""), {}).setdefault(labels.get("version", ""), {})
            values[name] = values.get(name, 0) + value
        # Every model is checked, since one that was cut off altogether would otherwise look new.
        for name in REQUIRED:
            if not all(name in values for versions in namespaces.values() for values in versions.values()):
                raise page.lacks(name, model)
    return models
