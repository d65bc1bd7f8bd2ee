"""The counters that Triton would publish for a timeline."""

import math

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, number, tie_ms
from batchlib.timeline import Timeline

__all__ = ["triton_counters"]

SUCCESS = "nv_inference_request_success"
FAILURE = "nv_inference_request_failure"
INFERENCES = "nv_inference_count"
EXECUTIONS = "nv_inference_exec_count"
REQUEST_US = "nv_inference_request_duration_us"
QUEUE_US = "nv_inference_queue_duration_us"
COMPUTE_US = "nv_inference_compute_infer_duration_us"
PENDING = "nv_inference_pending_request_count"


def triton_counters(run: Timeline, at_ms: float | None = None) -> dict[str, float]:
    """Triton 2.51's metrics by name, as scraped at `at_ms` or after the run.

    A batch and its members are counted when it completes, even if they failed. Samples and durations are those
    of served requests, and each adds its whole batch's compute time. A rejected request moves nothing.
    A timeline does not say when a request that never ran gave up, so that one is a failure from its arrival on,
    and is never pending.
    """
    if not isinstance(run, Timeline):
        raise InputError(f"run must be a Timeline, not a {type(run).__name__}")
    now = math.inf if at_ms is None else number("at_ms", at_ms)
    now += tie_ms(now)
    ended = np.fmax(run.completion_ms, run.arrival_ms) <= now
    served = ended & run.served

    def total_us(times_ms: Floats) -> float:
        return round(1000 * float(times_ms[served].sum()), 3)

    return {
        SUCCESS: int(served.sum()),
        FAILURE: int((ended & ~run.served & (run.status != "rejected")).sum()),
        INFERENCES: int(run.samples[served].sum()),
        EXECUTIONS: int((run.batches.completion_ms <= now).sum()),
        REQUEST_US: total_us(run.latency_ms),
        QUEUE_US: total_us(run.wait_ms),
        COMPUTE_US: total_us(run.service_ms),
        PENDING: int(((run.arrival_ms <= now) & (run.dispatch_ms > now)).sum()),
    }
