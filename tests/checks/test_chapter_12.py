"""The worked solutions against the library's own readers, on vLLM's pages."""

import re

import pytest

import batchlib as bl
from batchlib.course import COURSE

NAMES = {
    "ttft_ms": "time_to_first_token_seconds_sum",
    "queue_ms": "request_queue_time_seconds_sum",
    "preemptions": "num_preemptions_total",
    "gaps": "inter_token_latency_seconds_count",
    "quick_gaps": 'inter_token_latency_seconds_bucket.*le="0.2"',
    "cache_use": "kv_cache_usage_perc",
}


def values(page, name):
    return [float(value) for value in re.findall(rf"^vllm:{name}.*}} (\S+)$", page.read_text(), re.M)]


@pytest.mark.parametrize("server", "abcd")
def test_the_exercises_agree_with_read_counters(server):
    pages = bl.recorded_scrapes(f"vllm-{server}")
    window = bl.read_counters(*pages)
    scrapes = [{key: values(page, name)[0] for key, name in NAMES.items()} for page in pages]
    assert COURSE.find("points_to").reference(*scrapes) == window.points_to
    bounds_ms, counts = window.histograms["ttft"].upper_ms, [values(each, "time_to_first.*bucket") for each in pages]
    for percent in (1, 50, 90, 99, 100):
        assert COURSE.find("bracket").reference(bounds_ms, *counts, percent) == window.bracket("ttft", percent)
