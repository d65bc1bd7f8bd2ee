"""Chapter 6's named mistakes. A docstring is the feedback for an answer that behaves alike."""

from workbook.check import worked_solutions

worked = worked_solutions(__file__)

Scrape = dict[str, float]
Row = tuple[float, float, float, int]

REQUESTS = "nv_inference_request_success"
INFERENCES = "nv_inference_count"
EXECUTIONS = "nv_inference_exec_count"
REQUEST_US = "nv_inference_request_duration_us"
QUEUE_US = "nv_inference_queue_duration_us"
CACHE_HITS = "nv_cache_num_hits_per_model"


def minus(after: Scrape, before: Scrape) -> Scrape:
    return {name: after[name] - before[name] for name in after}


mean_latency = worked["mean_latency"]


def lifetime_latency(before: Scrape, after: Scrape) -> float | None:
    """The lifetime mean in place of the window's.

    A counter includes everything since the server started, so a bad minute hardly moves its ratio. Subtract
    the first scrape from the second, above and below the line.
    """
    return mean_latency(minus(before, before), after)


def microseconds(before: Scrape, after: Scrape) -> float | None:
    """Microseconds, taken as milliseconds.

    The name ends in _us. There are 1,000 of those in a millisecond.
    """
    mean = mean_latency(before, after)
    return None if mean is None else 1000 * mean


def queue_twice(before: Scrape, after: Scrape) -> float | None:
    """The queue time is added twice.

    The request duration runs from arrival to completion, so it already includes the wait.
    """
    return mean_latency(*({**scrape, REQUEST_US: scrape[REQUEST_US] + scrape[QUEUE_US]} for scrape in (before, after)))


def per_inference(before: Scrape, after: Scrape) -> float | None:
    """The duration is divided by the inferences.

    It was added once for each request, however many samples that request carried.
    """
    return mean_latency(*({**scrape, REQUESTS: scrape[INFERENCES]} for scrape in (before, after)))


def idle_as_zero(before: Scrape, after: Scrape) -> float | None:
    """An idle window has a latency of 0.

    On a dashboard that would look like perfect service, even if the server were dead. Return None.
    """
    return mean_latency(before, after) or 0


MEAN_LATENCY = [lifetime_latency, microseconds, queue_twice, per_inference, idle_as_zero]

mean_batch_size = worked["mean_batch_size"]


def requests_per_execution(before: Scrape, after: Scrape) -> float | None:
    """Requests per execution.

    A batch's size is counted in samples, and one request can carry several. Triton calls a sample an inference.
    """
    return mean_batch_size(*({**scrape, INFERENCES: scrape[REQUESTS]} for scrape in (before, after)))


def lifetime_size(before: Scrape, after: Scrape) -> float | None:
    """The lifetime mean in place of the window's.

    The second scrape includes everything since the server started. Subtract the first.
    """
    return mean_batch_size(minus(before, before), after)


def ignores_restart(before: Scrape, after: Scrape) -> float | None:
    """A restart goes unnoticed.

    Counters never fall while a server runs. If one did, they all began again from 0, and subtracting the old
    values gives nonsense, which can even look plausible when two negatives cancel.
    """
    window = minus(after, before)
    return window[INFERENCES] / window[EXECUTIONS] if window[EXECUTIONS] else None


def restarts_one_counter(before: Scrape, after: Scrape) -> float | None:
    """Only the counter that fell is treated as restarted.

    A restart resets all of them, including one that has since climbed past its old value.
    """
    return ignores_restart({name: value if value <= after[name] else 0 for name, value in before.items()}, after)


MEAN_BATCH_SIZE = [requests_per_execution, lifetime_size, ignores_restart, restarts_one_counter]

counters_for = worked["counters_for"]


def compute_as_busy(rows: list[Row]) -> Scrape:
    """Each batch's compute time is added once.

    That is the busy time, which would be more useful. But Triton adds the whole batch's time once for every
    request in it.
    """
    return counters_for(rows) | {"compute_us": 1000 * sum(end - start for start, end in {row[1:3] for row in rows})}


def execution_per_request(rows: list[Row]) -> Scrape:
    """You give as many executions as requests.

    An execution is one run of the model. Requests with the same dispatch time shared one.
    """
    return counters_for(rows) | {"executions": len(rows)}


def inference_per_request(rows: list[Row]) -> Scrape:
    """Every request counts as one inference.

    An inference is a sample, and a request can carry several.
    """
    return counters_for(rows) | {"inferences": len(rows)}


COUNTERS_FOR = [compute_as_busy, execution_per_request, inference_per_request]

diagnose = worked["diagnose"]


def any_queue_is_capacity(window: Scrape, max_batch: int) -> str:
    """Batches under three quarters full can get "short of capacity".

    The queue counter adds up fill wait and capacity wait alike. If the batches have room to spare, the timeout
    is the likelier cause, and more instances would not help.
    """
    return diagnose(window, 1)


def any_full_batch_is_capacity(window: Scrape, max_batch: int) -> str:
    """A queue time no longer than the compute time can get "short of capacity".

    A server can fill its batches and still keep up. Requests must also spend longer in the queue than in the model.
    """
    return diagnose(window | {"queue_us": window["compute_us"] + 1}, max_batch)


DIAGNOSE = [any_queue_is_capacity, any_full_batch_is_capacity]
