"""Windows of vLLM, against pages that vLLM 0.35's own logger wrote and the time of each token behind them."""

import contextlib
import dataclasses
import json
import math
import re

import numpy as np
import pytest

import batchlib as bl
from batchlib.cli import main
from batchlib.ops.files.scrapes.histogram import Histogram
from batchlib.ops.files.scrapes.vllm import Load
from batchlib.summary import percentile
from recorder import scraped_servers
from tests.test_counters import SAVED_AS, window  # noqa: F401

# ruff: noqa: F811
CURES = {"vllm-a": "prefill", "vllm-b": "cache", "vllm-c": "nothing", "vllm-d": "slots"}
SETTINGS = json.loads((bl.recorded_scrapes("vllm-a")[0].parent / "settings.json").read_text())


def pages(name):
    return [path.read_text() for path in bl.recorded_scrapes(name)]


def stored(name):
    return bl.read_counters(*bl.recorded_scrapes(name))


def without(pattern, text):
    return "".join(line for line in text.splitlines(keepends=True) if not re.search(pattern, line))


def having(text, series, value):
    changed, places = re.subn(rf"^(vllm:{series}.*) \S+$", rf"\1 {value}", text, flags=re.MULTILINE)
    assert places == 1
    return changed


def two_engines(first, second):
    others = (without("admission_rejections", page).replace('engine="0"', 'engine="1"') for page in second)
    return [one + other for one, other in zip(first, others, strict=True)]


@pytest.mark.parametrize("name", CURES)
def test_a_window_agrees_with_the_times_of_its_tokens(name):
    found, true = stored(name), SETTINGS[name]["window"]
    assert (found.requests, found.failures, found.restarted) == (true["requests"], 0, False)
    for time in ("ttft", "gap", "latency"):
        assert getattr(found, f"mean_{time}_ms") == pytest.approx(true[f"mean_{time}_ms"], abs=0.01)
        for percent in (50, 99):
            low, high = found.bracket(time, percent)
            assert low < true[f"p{percent}_{time}_ms"] <= high
            assert high == min(bound for bound in found.histograms[time].upper_ms if bound > low)
    assert (found.points_to, found.overloaded) == (CURES[name], False)


def test_two_servers_have_the_same_symptom_and_different_causes():
    for name, setting in (("vllm-b", "--gpu-memory-utilization"), ("vllm-d", "--max-num-seqs")):
        assert SETTINGS[name]["window"]["p99_ttft_ms"] == pytest.approx(9000, abs=300)
        assert stored(name).bracket("ttft", 99) == (7500, 10_000)
        assert setting in stored(name).advice
    assert stored("vllm-d").running == SETTINGS["vllm-d"]["policy"]["max_seqs"]


@pytest.mark.parametrize(
    ("step_tokens", "loads", "points_to", "words"),
    [
        (60, [(0, 0, 0.1), (24, 9, 0.1)], "slots", "--max-num-seqs"),
        (60, [(24, 9, 0.85), (20, 0, 0.5)], "cache", "KV cache"),
        (60, [(0, 0, 0.1), (9, 0, 0.1)], None, "Scrape twice more"),
        (900, [(24, 9, 0.1), (23, 30, 0.1)], "slots", "--max-num-seqs. Larger batches may gain little"),
        (900, [(24, 9, 0.9), (31, 30, 0.9)], "cache", "you must add replicas"),
        (900, [(24, 9, 0.1), (40, 30, 0.1)], None, "Add replicas"),
    ],
)
def test_what_holds_a_queue_back(step_tokens, loads, points_to, words):
    loads = tuple(Load(*each) for each in loads)
    found = dataclasses.replace(stored("vllm-d"), mean_step_tokens=step_tokens, loads=loads)
    assert (found.points_to, found.overloaded) == (points_to, step_tokens > 200) and words in found.advice


def test_the_recorder_still_describes_the_stored_servers():
    server = scraped_servers.lesson_servers()["vllm-b"]
    run, found = bl.generate(server.work, server.policy, server.cost), stored("vllm-b")
    begun = (run.first_token_ms > server.scrape_ms[0]) & (run.first_token_ms <= server.scrape_ms[1])
    ended = (run.completion_ms > server.scrape_ms[0]) & (run.completion_ms <= server.scrape_ms[1])
    assert found.prompt_tokens == server.work.input_tokens[begun].sum()
    assert found.mean_tpot_ms == pytest.approx(run.tpot_ms[ended].mean())
    assert found.prefix_hit_rate == pytest.approx(run.cached_tokens[begun].sum() / found.prompt_tokens, rel=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_a_bracket_holds_the_nearest_rank(seed):
    times, bounds = np.random.default_rng(seed).integers(1, 12, 10 ** (seed % 3)), (1, 2, 5, 10, math.inf)
    histogram = Histogram(bounds, tuple(int((times <= bound).sum()) for bound in bounds))
    for percent in (0, 7, 10, 50, 57, 90, 99, 99.9, 100):
        low, high = histogram.bracket(percent)
        assert low < percentile(times, percent) <= high
        assert (low, high) in zip((0, *bounds), bounds, strict=False)


@pytest.mark.parametrize("arguments", [("ttft", 101), ("ttft", -1), ("ttft", "99"), ("itl", 99)])
def test_bad_brackets(arguments):
    with pytest.raises(bl.InputError):
        stored("vllm-c").bracket(*arguments)


def few(requests):
    values = {"request_success_total": 1, "prompt_tokens_total": 100, "generation_tokens_total": 50}
    values |= {"time_to_first_token_seconds_sum": 0.04, "time_to_first_token_seconds_count": 1}
    return "".join(f'vllm:{name}{{model_name="toy"}} {each * requests}\n' for name, each in values.items())


def test_a_page_with_few_metrics_gives_what_it_has_and_no_diagnosis(window):
    found = window(few(10), few(30))
    assert (found.requests, found.prompt_tokens, found.output_tokens) == (20, 2000, 1000)
    assert found.mean_ttft_ms == pytest.approx(40)
    assert {found.mean_queue_ms, found.preemptions, found.cache_use, found.bracket("ttft", 99), found.points_to} == {
        None
    }
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.requests = 0


def test_a_window_in_which_nothing_moved(window):
    found = window(*[pages("vllm-d")[1]] * 2)
    assert (found.requests, found.mean_ttft_ms, found.bracket("ttft", 99), found.points_to) == (0, None, None, "stall")


def test_engines_are_added_bucket_by_bucket_and_a_full_cache_is_not_averaged_away(window):
    sick, well = stored("vllm-b"), stored("vllm-c")
    both = window(*two_engines(pages("vllm-b"), pages("vllm-c")))
    counts = np.add(sick.histograms["ttft"].cumulative, well.histograms["ttft"].cumulative)
    assert both.histograms["ttft"].cumulative == tuple(counts)
    assert (both.requests, both.running) == (sick.requests + well.requests, sick.running + well.running)
    assert (both.cache_use, both.points_to) == (sick.cache_use, "cache")


def test_engines_with_different_bounds_are_added_at_those_they_share(window):
    coarse = [without('le="7.5"', page) for page in pages("vllm-d")]
    assert window(*two_engines(pages("vllm-d"), coarse)).bracket("ttft", 99) == (5000, 10_000)


def test_one_model_of_several(window):
    both = [b + c.replace('"chat"', '"code"') for b, c in zip(pages("vllm-b"), pages("vllm-c"), strict=True)]
    assert window(*both, "chat") == stored("vllm-b")
    with pytest.raises(bl.InputError, match=r"several models.*chat, code"):
        window(*both)


def test_aborted_requests_are_failures_and_may_spoil_the_queue_time(window):
    before, after = pages("vllm-d")
    after = having(having(after, 'request_success_total.*"abort"', 3), "request_queue_time_seconds_sum", -3e6)
    found = window(before, after)
    assert (found.requests, found.failures, found.restarted) == (stored("vllm-d").requests, 3, False)
    assert found.mean_queue_ms is None and found.points_to == "slots"  # The gauge still shows the queue.


def earlier(page):
    page = without("request_time_per_output_token", page).replace("kv_cache_usage", "gpu_cache_usage")
    return page.replace("inter_token_latency", "time_per_output_token").replace(":prefix_cache", ":gpu_prefix_cache")


def test_earlier_names_are_read_and_not_counted_twice(window):
    today = stored("vllm-b")
    old = window(*(earlier(page).replace('engine="0",', "") for page in pages("vllm-b")))
    assert old.mean_tpot_ms == today.mean_gap_ms
    assert dataclasses.replace(old, mean_tpot_ms=today.mean_tpot_ms, histograms=today.histograms) == today
    both_names = (without("^(?!vllm:(gpu_|time_per))", earlier(page)) + page for page in pages("vllm-b"))
    assert window(*both_names) == today


def test_an_old_server_that_had_served_nothing_leaves_series_out(window):
    assert window(without("success|seconds", few(0)), few(30)).requests == 30


def test_a_restart_is_seen_in_created_even_if_the_counters_have_caught_up(window):
    before, after = pages("vllm-d")
    found = window(before, having(after, "generation_tokens_created", 2e9))
    assert found.restarted and found.points_to is None and "restarted" in repr(found)
    assert found.requests == float(re.search(r'success_total.*"length".* (\S+)', after)[1])


def test_counters_that_fall_are_swapped_if_created_shows_no_restart(window):
    with pytest.raises(bl.InputError, match="earlier scrape first"):
        window(*reversed(pages("vllm-d")))
    assert window(*(without("_created", page) for page in reversed(pages("vllm-d")))).restarted


def test_an_engine_that_went_away_is_announced(window):
    assert window(two_engines(pages("vllm-b"), pages("vllm-c"))[0], pages("vllm-b")[1]).restarted


@pytest.mark.parametrize("way", ["powershell", "headers"])
def test_ways_of_saving_a_scrape(window, way):
    assert window(*map(SAVED_AS[way], pages("vllm-a"))) == stored("vllm-a")


def test_names_may_have_an_underscore_for_the_colon(window):
    assert window(*(page.replace("vllm:", "vllm_") for page in pages("vllm-a"))) == stored("vllm-a")


@pytest.mark.parametrize("cut", [0, 1], ids=["before", "after"])
def test_a_scrape_cut_anywhere_is_refused_or_read_right(window, cut):
    texts, right = pages("vllm-b"), stored("vllm-b")
    whole = texts[cut]
    for end in range(0, len(whole), 2500):
        texts[cut] = whole[: whole.find("\n", end) + 1]
        with contextlib.suppress(bl.InputError):
            assert window(*texts) == right, end


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda page: page * 2, "repeats vllm:num_requests_running"),
        (lambda page: without('le="7.5"', page), 'lacks vllm:inter_token_latency_seconds_bucket{le="7.5"}'),
        (lambda page: page.replace('le="7.5"', 'le="7,5"'), "needs a bound"),
        (lambda page: having(page, 'time_to_first.*le="7.5"', 0), "not cumulative"),
        (lambda page: having(page, "num_requests_waiting{", "NaN"), "must be from 0"),
        (lambda page: page.replace('"chat"', '"code"'), "1.prom lacks vllm:prompt_tokens_total for 'code'"),
        (lambda page: "nv_cpu_utilization 0.1\n", "is from vLLM, but"),
    ],
)
def test_bad_scrapes_get_one_clear_line(window, change, message):
    before, after = pages("vllm-d")
    with pytest.raises(bl.InputError, match=re.escape(message)):
        window(before, change(after))


def test_the_command(capsys):
    before, after = map(str, bl.recorded_scrapes("vllm-d"))
    assert main(["counters", before, after]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"p99_ttft_ms +7,500 to 10,000\n", shown) and "Points to: slots" in shown
    assert main(["counters", before, after, "--version", "1"]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_the_table_does_not_give_the_diagnosis_away():
    assert "slots" not in repr(stored("vllm-d")) + stored("vllm-d")._repr_html_()


@pytest.mark.parametrize(
    ("lost", "words"),
    [
        (lambda page: having(page, 'request_success_total.*"error"', 900), "900 failed"),
        (lambda page: page + 'vllm:admission_rejections_total{model_name="chat"} 900\n', "900 were turned away"),
    ],
)
def test_lost_requests_come_before_good_means(window, lost, words):
    before, after = pages("vllm-c")
    found = window(before, lost(after))
    assert found.points_to == "failures" and words in found.evidence


def test_nothing_is_said_only_on_evidence_of_health(window):
    assert window(*(without("num_requests_waiting", page) for page in pages("vllm-c"))).points_to is None
