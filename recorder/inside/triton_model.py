"""A model for Triton's Python backend that sleeps, and answers with when its batch began and ended."""

import json
import time
from typing import Any

import numpy as np
import triton_python_backend_utils as backend  # type: ignore[import-not-found]

ERROR_RESPONSE, EXCEPTION = 1, 2  # What a request's input can ask for, instead of an answer.


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        parameters = json.loads(arguments["model_config"])["parameters"]
        self.fixed_ms = float(parameters["fixed_ms"]["string_value"])
        self.per_sample_ms = float(parameters["per_sample_ms"]["string_value"])

    def execute(self, requests: list[Any]) -> list[Any]:
        start_ns = time.monotonic_ns()
        faults = [backend.get_input_tensor_by_name(request, "FAULT").as_numpy() for request in requests]
        cost_ms = self.fixed_ms + self.per_sample_ms * sum(map(len, faults))
        time.sleep(max(0, cost_ms / 1000 - (time.monotonic_ns() - start_ns) / 1e9))
        times = [start_ns, time.monotonic_ns()]
        if any(fault[0, 0] == EXCEPTION for fault in faults):
            raise RuntimeError("failed on purpose")
        return [
            backend.InferenceResponse(error=backend.TritonError("failed on purpose"))
            if fault[0, 0] == ERROR_RESPONSE
            else backend.InferenceResponse([backend.Tensor("TIMES", np.array([times] * len(fault), np.int64))])
            for fault in faults
        ]
