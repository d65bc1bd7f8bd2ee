"""The requests in a report of GuideLLM, or of the serving benchmark of vLLM or SGLang."""

import heapq
from typing import Any

from batchlib.errors import InputError
from batchlib.ops.files.text import Notes

OPEN_LOOP = "open_loop"  # A column that is true if the report says that the requests left on a schedule.
Record = dict[str, Any]
_GUIDELLM_STATUS = {"successful": "ok", "errored": "failed", "incomplete": "cancelled"}


def is_report(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    has_lists = any(isinstance(document.get(name), list) for name in ("benchmarks", "input_lens"))
    return has_lists or {"completed", "request_throughput"} <= set(document)


def requests_of(reports: list[Record], notes: Notes) -> list[Record]:
    """The requests of every run, each with its `run`, counted from 1."""
    runs: list[list[Record]] = []
    try:
        for report in reports:
            runs += map(_guidellm, report["benchmarks"]) if "benchmarks" in report else [_serving(report, notes)]
        return [request | {"run": number} for number, run in enumerate(runs, 1) for request in run]
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError("looks like a benchmark's report, but is not laid out as its tool saves it") from None


def zipped(document: Record, length: int) -> list[Record]:
    """A row for each place in those of an object's lists that have this length."""
    lists = {name: value for name, value in document.items() if isinstance(value, list) and len(value) == length}
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def _guidellm(benchmark: Record) -> list[Record]:
    groups = {group: benchmark["requests"].get(group) or [] for group in _GUIDELLM_STATUS}
    totals = benchmark.get("request_totals") or benchmark.get("metrics", {}).get("request_totals") or {}
    saved, sent = len(groups["successful"]), totals.get("successful") or 0
    if saved < sent or not any(groups.values()):
        raise InputError(
            f"holds only {saved:,} of a run's {sent:,} answered requests: "
            "run GuideLLM again, and have it save them all and not a sample"
        )
    strategy = benchmark.get("config", {}).get("strategy", {}).get("type_")
    common = {OPEN_LOOP: strategy in ("constant", "poisson")}
    return [
        request | common | {"guidellm_status": _GUIDELLM_STATUS[group]} for group in groups for request in groups[group]
    ]


def _serving(report: Record, notes: Notes) -> list[Record]:
    if "input_lens" not in report:
        raise InputError(
            "is a benchmark's summary, with no row for each request: run `vllm bench serve` with --save-result "
            "--save-detailed, or SGLang's benchmark with --output-details"
        )
    sent = len(report["input_lens"])
    for name in ("start_times", "output_lens", "ttfts", "itls", "latencies", "errors"):
        if name in report and len(report[name]) != sent:
            raise InputError(f"has {sent:,} input_lens, but {len(report[name]):,} {name}; save the run again")
    requests = zipped(report, sent)
    is_open = str(report.get("request_rate", "inf")) != "inf" and not report.get("max_concurrency")
    for request in requests:
        request[OPEN_LOOP] = is_open
        request["failed"] = bool(request.get("errors")) or request.get("output_lens") == 0
        if request["failed"] and request.get("start_times") == "0.0":
            request["start_times"] = None  # It failed before the clock was read.
        if "latencies" not in request and "itls" in request and not request["failed"]:
            request["latencies"] = float(request["ttfts"]) + sum(map(float, request["itls"]))
    if "start_times" not in report:
        _rebuild_starts(requests, report, notes)
    return requests


def _rebuild_starts(requests: list[Record], report: Record, notes: Notes) -> None:
    """At an unlimited rate, a request is sent as soon as there is room for it, so the latencies give the starts."""
    if str(report.get("request_rate")) != "inf" or "itls" not in report:
        raise InputError(
            "holds no arrival times. A recent `vllm bench serve --save-detailed` saves them for generation, as "
            "start_times, and can test any OpenAI-style server; SGLang's --output-details does not"
        )
    clients = min(int(report.get("max_concurrency") or len(requests)), len(requests))
    free_s = [0.0] * clients
    for request in requests:
        request["rebuilt_starts"] = free_s[0]
        heapq.heapreplace(free_s, free_s[0] + float(request.get("latencies", 0)))
    how = (
        "all at once" if clients == len(requests) else f"by {clients:,} clients, each as soon as it had its last answer"
    )
    notes.append(f"holds no arrival times; since its rate was unlimited, took the requests to be sent {how}")
