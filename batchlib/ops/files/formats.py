"""Well-known logs, each as a few lines of description. In a name, "a|b" means a, or else b."""

from dataclasses import dataclass, field

from batchlib.ops.files.table import find


@dataclass(frozen=True)
class Format:
    """A file has this format if it has all of the `marks`. The first is its column of times."""

    source: str
    unit: str | None  # Of its times. None for dates, or Unix time in any unit.
    marks: tuple[str, ...]
    columns: dict[str, str] = field(default_factory=dict)  # For the roles that its names do not make plain.
    where: tuple[str, ...] = ()  # The rows that are requests.
    duration_unit: str = "s"  # Of the durations among its `columns`, unless the file says otherwise.
    stamped_at_end: bool = False
    any_origin: bool = False  # Its clock may count from boot, so no size of number is suspect.
    is_load_test: bool = False  # Unless the file says otherwise, its clients may have waited for their answers.
    prefix_tokens: int | None = None  # How many tokens each of its `hash_ids` stands for.


_SERVING = {"input_tokens": "input_lens", "output_tokens": "output_lens", "ttft": "ttfts", "duration": "latencies"}
_NGINX_TIME = "msec|time_iso8601|time_local|timestamp|time|ts"

BATCHLIB = Format("batchlib", "ms", ("arrival_ms",), any_origin=True)
PROBE = Format("batchlib's probe", "ms", ("arrival_ms", "probe_wave"), any_origin=True, is_load_test=True)

JMETER = Format(
    "JMeter", None, ("timeStamp", "elapsed", "label", "responseCode|success|threadName"),
    {"label": "label", "message": "responseMessage", "duration": "elapsed"}, duration_unit="ms",
    is_load_test=True,
)  # fmt: skip

FORMATS = (
    PROBE,
    BATCHLIB,
    Format("vLLM", "s", ("queued_ts", "input_toks", "output_toks"), any_origin=True),
    Format("Vidur", "s", ("arrived_at", "num_prefill_tokens", "num_decode_tokens")),
    Format("BurstGPT", "s", ("Timestamp", "Request tokens", "Response tokens")),
    Format("Qwen-Bailian", "s", ("timestamp", "input_length", "output_length", "chat_id"), prefix_tokens=16),
    Format("Mooncake", "ms", ("timestamp", "input_length", "output_length", "hash_ids"), prefix_tokens=512),
    Format("vllm bench serve", "s", ("start_times", "input_lens"), _SERVING, any_origin=True, is_load_test=True),
    Format("SGLang's benchmark, or an older vLLM's", "s", ("rebuilt_starts", "input_lens"), _SERVING, is_load_test=True),
    Format(
        "GuideLLM", "s", ("request_start_time|start_time|info.timings.request_start", "guidellm_status"),
        {"status": "guidellm_status", "ttft": "time_to_first_token_ms", "duration": "request_latency"},
        any_origin=True, is_load_test=True,
    ),
    Format(
        "AIPerf", "ns", ("metadata.request_start_ns|metadata.timestamp_ns", "metrics"),
        {
            "input_tokens": "metrics.input_sequence_length.value",
            "failed_input_tokens": "metrics.error_isl.value",
            "output_tokens": "metrics.output_sequence_length.value|metrics.output_token_count.value",
            "ttft": "metrics.time_to_first_token.value|metrics.ttft.value",
            "duration": "metrics.request_latency.value",
        },
        where=("metadata.benchmark_phase!=warmup", "metadata.credit_phase!=warmup"), duration_unit="ms",
        is_load_test=True,
    ),
    Format(
        "k6", None, ("timestamp", "metric_name", "metric_value", "expected_response|scenario"),
        where=("metric_name=http_reqs",), stamped_at_end=True, is_load_test=True,
    ),
    Format(
        "k6", None, ("data.time", "metric", "type", "data.value"), {"duration": "data.value"},
        where=("type=Point", "metric=http_req_duration"), duration_unit="ms", stamped_at_end=True, is_load_test=True,
    ),
    JMETER,
    Format(
        "nginx", None,
        (_NGINX_TIME, "request_time", "request|request_uri|uri|remote_addr|status|upstream_response_time|msec"),
        {"duration": "request_time"}, stamped_at_end=True,
    ),
    Format("nginx", None, (_NGINX_TIME, "time_local|time_iso8601"), stamped_at_end=True),
)  # fmt: skip

# Files that people take for logs, by their marks: what each is, and what to read instead.
_LOCUST = "Locust saves no row for each request, so log them in a listener to its request event, or at the server"
_AIPERF = "AIPerf's summary: read profile_export.jsonl, which --export-level records saves"
SUMMARIES = {
    ("User Count", "Requests/s"): f"Locust's history, in which a row is a second's summary and not a request. {_LOCUST}",
    ("Request Count", "Requests/s", "Failures/s"): f"Locust's summary. {_LOCUST}",
    ("request_latency.avg",): _AIPERF,
    ("Metric", "avg", "min", "max", "p99"): _AIPERF,
    ("Run Info|Run ID", "Benchmark|Strategy", "Timings|Profile"): "GuideLLM's summary: read the JSON file that it saves",
    ("data.resultType",): "an answer from Prometheus, whose rows are samples of metrics: read a log of requests",
}  # fmt: skip


def known_format(names: list[str]) -> Format | None:
    return next((known for known in FORMATS if all(find(mark, names) for mark in known.marks)), None)


def known_summary(names: list[str]) -> str | None:
    return next((what for marks, what in SUMMARIES.items() if all(find(mark, names) for mark in marks)), None)
