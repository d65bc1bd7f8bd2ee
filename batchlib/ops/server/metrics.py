"""The server's metrics, under vLLM's names, so that `batchlib counters` and chapter 12 can read them."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from batchlib.ops.files.scrapes import vllm

SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1, 2.5, 5, 10, 20, 40, 80, 160, 640)
TOKENS = (1, 8, 16, 32, 64, 128, 256, 512, 1024, 2048)
COUNTERS = {
    vllm.PROMPT_TOKENS: "Tokens in the prompts that have been computed",
    vllm.OUTPUT_TOKENS: "Tokens generated",
    vllm.PREEMPTIONS: "Times that a request lost its cache",
    vllm.QUERIES: "Prompt tokens looked up in the prefix cache",
    vllm.HITS: "Prompt tokens found in the prefix cache",
    vllm.REJECTED: "Requests turned away at a full queue",
}
GAUGES = {vllm.RUNNING: "Requests in a slot", vllm.WAITING: "Requests queueing", vllm.CACHE_USE: "From 0 to 1"}


class Metrics:
    def __init__(self, model: str) -> None:
        self.registry = CollectorRegistry()

        def metric(kind: type, name: str, meaning: str, **options: Any) -> Any:
            return kind(name, meaning, ["model_name"], registry=self.registry, **options).labels(model)

        self.counters = {name: metric(Counter, name, meaning) for name, meaning in COUNTERS.items()}
        self.gauges = {name: metric(Gauge, name, meaning) for name, meaning in GAUGES.items()}
        self.times = {key: metric(Histogram, name, "Seconds", buckets=SECONDS) for key, name in vllm.TIMES.items()}
        self.step_tokens = metric(Histogram, vllm.STEP_TOKENS, "Tokens in a step", buckets=TOKENS)
        finished = Counter(
            vllm.FINISHED, "Requests that ended", ["model_name", "finished_reason"], registry=self.registry
        )
        self.finished = {reason: finished.labels(model, reason) for reason in ("stop", "length", "abort")}
