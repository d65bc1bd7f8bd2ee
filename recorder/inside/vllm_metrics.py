"""Runs in vLLM's environment: its real scheduler, output processor and Prometheus logger, on a simulated clock.

It reads a list of jobs as JSON, and prints each one's /metrics pages. No engine is started, and no socket is opened.
"""

import json
import sys
import tempfile
from collections import deque
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

sys.path.append(str(Path(__file__).parents[2]))

from recorder.inside import vllm_scheduler as driver  # It keeps vLLM offline, so it comes first.

# isort: split
import prometheus_client as prometheus
from vllm.sampling_params import SamplingParams
from vllm.utils.hashing import sha256
from vllm.v1.core.kv_cache_utils import get_request_block_hasher, init_none_hash
from vllm.v1.engine import EngineCoreRequest
from vllm.v1.engine.output_processor import OutputProcessor
from vllm.v1.metrics.loggers import PrometheusStatLogger
from vllm.v1.metrics.stats import IterationStats
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.request import Request

START_S = 2**20  # vLLM takes a time of 0 to mean "not yet".


class Server:
    """What an engine and its front end do for a request and for a step, without the model."""

    def __init__(self, model: Any, job: dict[str, Any]) -> None:
        self.job, self.now_ms = job, 0.0
        self.token_ms: list[list[float]] = [[] for _ in job["work"]["arrival_ms"]]
        self.scheduler = driver.new_scheduler(model, job["policy"], collect_stats=True)
        self.front = OutputProcessor(tokenizer=None, collect_stats=True)

    def clock_s(self) -> float:
        return START_S + self.now_ms / 1000

    def add(self, index: int) -> None:
        work, policy = self.job["work"], self.job["policy"]
        name, tokens = str(index), driver.prompt(work, index)
        wanted = SamplingParams(max_tokens=work["output_tokens"][index], ignore_eos=True, detokenize=False)
        arrival_s = START_S + work["arrival_ms"][index] / 1000
        sent = EngineCoreRequest(name, tokens, None, wanted, None, arrival_s, None, None, None, external_req_id=name)
        self.front.add_request(sent, prompt=None)
        hasher = get_request_block_hasher(policy["block_size"], sha256) if policy["prefix_caching"] else None
        self.scheduler.add_request(Request(name, tokens, wanted, pooling_params=None, block_hasher=hasher))

    def finish_step(self, plan: Any, logger: Any) -> None:
        names = list(plan.num_scheduled_tokens)
        made: list[list[int]] = []
        for name in names:
            if self.scheduler.requests[name].is_prefill_chunk:
                made.append([])
            else:
                made.append([driver.FIRST_OWN_TOKEN + int(name)])
                self.token_ms[int(name)].append(self.now_ms)
        step = self.scheduler.update_from_output(plan, ModelRunnerOutput(req_ids=names, sampled_token_ids=made))[0]
        stats = IterationStats() if step.outputs else None
        self.front.process_outputs(step.outputs, step.timestamp, stats)
        logger.record(step.scheduler_stats, stats)


def scrape(model: Any, job: dict[str, Any]) -> dict[str, Any]:
    """The page at each of the job's `scrape_ms`, and the time of each request's every token until the last scrape."""
    server = Server(model, job)
    coming = deque(sorted((time_ms, index) for index, time_ms in enumerate(job["work"]["arrival_ms"])))
    due_ms, pages = deque(job["scrape_ms"]), []
    with patch("time.time", server.clock_s), patch("time.monotonic", server.clock_s):
        logger = PrometheusStatLogger(server.scheduler.vllm_config)
        logger.log_engine_initialized()
        while due_ms and (coming or server.scheduler.get_num_unfinished_requests()):
            if not server.scheduler.get_num_unfinished_requests():
                server.now_ms = max(server.now_ms, coming[0][0])
            while coming and coming[0][0] <= server.now_ms:
                server.add(coming.popleft()[1])
            plan = server.scheduler.schedule()
            if not plan.num_scheduled_tokens:
                sys.exit("vLLM scheduled nothing: a request does not fit in the cache")
            server.now_ms += driver.step_ms(server.scheduler, plan.num_scheduled_tokens, job["cost"])
            while due_ms and due_ms[0] < server.now_ms:  # A scrape during a step sees nothing of it.
                due_ms.popleft()
                pages.append(prometheus.generate_latest().decode())
            if due_ms:
                server.finish_step(plan, logger)
        pages += [prometheus.generate_latest().decode() for _ in due_ms]
    return {"pages": pages, "token_ms": server.token_ms}


if __name__ == "__main__":
    init_none_hash(sha256)
    # These would describe the recorder's own process.
    for collector in (prometheus.GC_COLLECTOR, prometheus.PLATFORM_COLLECTOR, prometheus.PROCESS_COLLECTOR):
        prometheus.REGISTRY.unregister(collector)
    with tempfile.TemporaryDirectory() as scratch:
        description = driver.tiny_model(scratch)
        description.served_model_name = "chat"
        runs = [scrape(description, job) for job in json.load(sys.stdin)]
    print(json.dumps({"version": version("vllm"), "runs": runs}))
