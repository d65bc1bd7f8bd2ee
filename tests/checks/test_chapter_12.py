"""The worked solutions against the library's own readers, on vLLM's pages, and with one rule broken."""

import re

import pytest

import batchlib as bl
from batchlib.checks import CheckFailed, check
from batchlib.course import COURSE
from tests.support.mutation import define, worked_source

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
    bounds_ms, counts = window.histograms["ttft"].upper_ms, [values(page, "time_to_first.*bucket") for page in pages]
    for percent in (1, 50, 90, 99, 100):
        assert COURSE.find("bracket").reference(bounds_ms, *counts, percent) == window.bracket("ttft", percent)


WRONG = [
    ("bracket", "100 * within >= percent * window[-1]", "within >= percent / 100 * window[-1]", "float residue"),
    ("bracket", "100 * within >=", "100 * within >", "exactly the rank"),
    ("bracket", "percent * window[-1]", "percent * sum(window)", "cumulative"),
    (
        "bracket",
        "low = high",
        "low = high if window.count(within) == 1 or not low else low",
        "the bound before that is 250 ms",
    ),
    ("bracket", "window[-1] == 0", "window[0] == 0", "empty first bucket"),
    ("cheapest_fleet", "prices[fleet[0]] * fleet[1]", "(fleet[1], -prices[fleet[0]])", "dear replicas beat many"),
    ("stream_times", "if tokens > 0", "if tokens > 0 and time_ms", "at time 0"),
    ("stream_times", "return (times_ms[0]", "return (chunks[0][0]", "empty first chunk"),
    ("points_to", "> rise['gaps']", "> rise['quick_gaps']", "Just under 1 slow gap"),
    ("points_to", "after['cache_use']", "rise['cache_use']", "a gauge is read"),
    ("points_to", "rise['preemptions']", "after['preemptions']", "from before the window"),
    ("points_to", "> 0 or", "> 0 and", "one preemption should be enough"),
    ("points_to", "'slots'", "'slot'", "none of the four words"),
    ("cheapest_fleet", "prices[fleet[0]] * ", "", "A few dear replicas"),
    ("cheapest_fleet", "<= ttft_ms and", "<= ttft_ms or", "it must meet both"),
    ("cheapest_fleet", "<= tpot_ms", "< tpot_ms", "exactly on the TPOT target"),
]


@pytest.mark.parametrize(("name", "old", "new", "words"), WRONG, ids=[row[-1] for row in WRONG])
def test_a_broken_rule_is_named(name, old, new, words):
    exercise = COURSE.find(name)
    source = worked_source(exercise)
    assert old in source
    with pytest.raises(CheckFailed) as caught:
        check(name, define(source.replace(old, new), exercise))
    assert words in caught.value.finding
    assert caught.value.mistake is None
