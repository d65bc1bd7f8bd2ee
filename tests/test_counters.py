"""Counters from a timeline and from two scrapes, against real Triton 2.51 scrapes."""

import contextlib
import dataclasses
import re

import numpy as np
import pytest

import batchlib as bl
from batchlib import counters as c
from batchlib import traffic
from batchlib.cli import main
from batchlib.ops.files import recordings
from batchlib.ops.files.scrapes import read_counters
from batchlib.ops.files.scrapes.page import LIMIT_MB

REAL = recordings.FOLDER / "triton-2.51-metrics"
NAN = float("nan")


def pair(name):
    return REAL / f"{name}.before.prom", REAL / f"{name}.after.prom"


def real_change(name):
    """Each metric's change, read without the code under test."""

    def total(path, metric):
        return sum(map(float, re.findall(rf"^{metric}\{{.*\}} (\S+)$", path.read_text(), re.MULTILINE)))

    before, after = pair(name)
    return {metric: total(after, metric) - total(before, metric) for metric in c.triton_counters(six(0))}


def assert_matches(run, name):
    real = real_change(name)
    for metric, value in c.triton_counters(run).items():
        # Triton's clocks also cover handing a request to the model and back: under 2 ms each.
        slack = 2000 * real[c.SUCCESS] if metric.endswith("_us") else 0
        assert value == pytest.approx(real[metric], abs=slack), metric


def six(wait_ms):
    return bl.simulate(bl.Workload([0, 2, 4, 6, 25, 27]), bl.SizeOrTimeout(4, wait_ms), bl.LinearCost(6, 2))


def recorded(name, **changes):
    run = recordings.load(REAL / f"{name}.csv")
    keys = ("arrival_ms", "dispatch_ms", "completion_ms", "samples", "status")
    return bl.Timeline(**{key: getattr(run, key) for key in keys} | changes)


@pytest.mark.parametrize(
    "name", ["six_requests_wait", "six_requests_no_wait", "samples_1_3_2", "queue_full", "oversize"]
)
def test_a_recorded_timeline_gives_the_real_counters(name):
    assert_matches(recorded(name), name)


def test_a_queue_timeout_is_a_failure():
    # The recording says "rejected" for every refusal, as Triton's reason label does.
    assert_matches(recorded("queue_timeout", status=["ok", "timed_out", "timed_out", "ok", "ok"]), "queue_timeout")


def test_a_batch_that_raised_is_an_execution_without_inferences():
    # Failed rows have no times. No counter depends on those supplied here.
    assert_matches(recorded("model_exception", dispatch_ms=[151] * 3, completion_ms=[451] * 3), "model_exception")


def test_triton_counts_an_error_response_as_a_success_unlike_a_failed_request():
    times = {"dispatch_ms": [151.28] * 3, "completion_ms": [451.38] * 3}
    assert_matches(recorded("error_response", status=["ok"] * 3, **times), "error_response")
    as_the_client_saw_it = c.triton_counters(recorded("error_response", **times))
    assert (as_the_client_saw_it[c.SUCCESS], as_the_client_saw_it[c.FAILURE]) == (2, 1)


def test_waiting_raises_the_compute_counter_while_busy_time_falls():
    assert [(c.triton_counters(run)[c.COMPUTE_US], run.busy_ms) for run in (six(0), six(6))] == [
        (60_000, 36),
        (76_000, 24),
    ]


@pytest.mark.parametrize(
    ("at_ms", "pending", "success", "executions"),
    [(0, 1, 0, 0), (5, 3, 0, 0), (6, 0, 0, 0), (19.9, 0, 0, 0), (20, 0, 4, 1), (27, 2, 4, 1), (41, 0, 6, 2)],
)
def test_a_scrape_during_the_run(at_ms, pending, success, executions):
    found = c.triton_counters(six(6), at_ms)
    assert (found[c.PENDING], found[c.SUCCESS], found[c.EXECUTIONS]) == (pending, success, executions)


def test_requests_that_never_ran():
    run = bl.Timeline([0, 1, 2], [NAN] * 3, [NAN] * 3, status=["rejected", "timed_out", "cancelled"])
    assert [c.triton_counters(run, at_ms)[c.FAILURE] for at_ms in (0, 1, None)] == [0, 1, 2]
    assert sum(c.triton_counters(run).values()) == 2


@pytest.mark.parametrize("arguments", [(six(0), -1), (six(0), NAN), (six(0), "3"), ([1, 2],)])
def test_bad_arguments(arguments):
    with pytest.raises(bl.InputError):
        c.triton_counters(*arguments)


@pytest.mark.parametrize(
    ("name", "counts", "mean_batch_size"),
    [
        ("samples_1_3_2", (3, 6, 1, 0, 0), 6),
        ("six_requests_wait", (6, 6, 2, 0, 0), 3),
        ("six_requests_no_wait", (6, 6, 4, 0, 0), 1.5),
        ("cache_hit", (3, 2, 2, 0, 1), 1),
        ("error_response", (3, 3, 1, 0, 0), 3),
        ("model_exception", (0, 0, 1, 3, 0), 0),
        ("queue_full", (4, 4, 3, 0, 0), 4 / 3),
        ("queue_timeout", (3, 3, 2, 2, 0), 1.5),
        ("oversize", (0, 0, 0, 0, 0), None),
    ],
)
def test_real_windows(name, counts, mean_batch_size):
    window = read_counters(*pair(name))
    assert (window.requests, window.inferences, window.executions, window.failures, window.cache_hits) == counts
    assert (window.mean_batch_size, window.pending, window.restarted) == (mean_batch_size, 0, False)
    assert (window.mean_latency_ms is None) == (window.mean_compute_ms is None) == (window.requests == 0)


def test_means_agree_with_the_recorded_timeline():
    window, run = read_counters(*pair("six_requests_wait")), recorded("six_requests_wait")
    expected = np.mean([run.latency_ms, run.wait_ms, run.service_ms], axis=1)
    assert [window.mean_latency_ms, window.mean_queue_ms, window.mean_compute_ms] == pytest.approx(expected, abs=2)
    assert "mean_batch_size" in repr(window) and "<table>" in window._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        window.requests = 0


def test_cache_hits_do_not_dilute_compute_time():
    assert read_counters(*pair("cache_hit")).mean_compute_ms == pytest.approx(200, abs=1)


def page(requests, inferences, executions, labels='model="a",version="1"', end=""):
    values = {c.SUCCESS: requests, c.INFERENCES: inferences, c.EXECUTIONS: executions}
    return "".join(f"{name}{{{labels}}} {value}{end}\n" for name, value in values.items())


@pytest.fixture
def window(tmp_path):
    def read(before, after, *arguments, **keywords):
        paths = tmp_path / "1.prom", tmp_path / "2.prom"
        for path, content in zip(paths, (before, after), strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_counters(*paths, *arguments, **keywords)

    return read


B = 'model="b",version="1"'
V2 = 'version="2",model="a"'


def test_a_model_is_chosen_and_may_be_new(window):
    before, after = page(1, 1, 1), page(3, 5, 2) + page(7, 7, 7, B)
    assert window(before, after, "a").mean_batch_size == 4
    assert (window(before, after, "b").requests, window(before, after, "b").restarted) == (7, False)
    assert window("nv_cpu_utilization 0.1\n", page(3, 5, 2)).requests == 3


def test_a_restart_is_judged_for_each_version(window):
    before, after = page(10, 10, 10) + page(5, 5, 5, V2), page(2, 4, 1) + page(105, 105, 55, V2)
    found = [window(before, after, version=version) for version in (None, 1, "2")]
    assert [(each.requests, each.restarted) for each in found] == [(102, True), (2, True), (100, False)]
    assert "Counters fell" in repr(found[0])


def test_a_version_that_went_away_is_announced(window):
    found = window(page(10, 10, 10), page(3, 3, 3, V2))
    assert (found.requests, found.restarted) == (3, True)


def test_other_labels_are_added_up_in_any_order(window):
    before = page(1, 1, 1, 'gpu_uuid="x",model="a",version="1"') + page(2, 2, 2, 'model="a",version="1",gpu_uuid="y"')
    after = page(4, 4, 3, 'version="1",model="a",gpu_uuid="y"') + page(
        5, "1e1", 2, 'model="a",gpu_uuid="x",version="1"'
    )
    found = window(before, after)
    assert (found.requests, found.inferences, found.executions) == (6, 11, 2)
    assert found.mean_latency_ms is None and found.pending is None


def test_pending_is_a_gauge(window):
    found = window(*(page(1, 1, 1) + f'{c.PENDING}{{model="a",version="1"}} {n}\n' for n in (9, 4)))
    assert (found.pending, found.restarted) == (4, False)


METER = "\r100  4471  100  4471    0     0  2183k      0 --:--:-- --:--:-- --:--:-- 2183k"
SAVED_AS = {
    "bom": lambda text: text[text.index("\nnv_") + 1 :].encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "headers": lambda text: "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n" + text,
    "an unused NaN": lambda text: text + 'nv_gpu_power_usage{gpu_uuid="x"} NaN\n',
    "re-exported": lambda text: text.replace("_count{", "_count_total{"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_ways_of_saving_a_scrape(window, save):
    paths = pair("six_requests_wait")
    assert window(*(save(path.read_text()) for path in paths)) == read_counters(*paths)


def test_curls_progress_meter_is_refused(window):
    before, after = (path.read_text() for path in pair("six_requests_wait"))
    mixed = f"  % Total    % Received % Xferd\n{METER}" + after.replace("count{mo", f"count{{m{METER}\no", 1)
    with pytest.raises(bl.InputError, match=r"^.*2\.prom: has curl's progress meter.*curl -s$"):
        window(before, mixed)


def test_a_model_that_was_cut_off_does_not_look_new(window):
    with pytest.raises(bl.InputError, match="was it cut off"):
        window(f'{c.SUCCESS}{{model="a",version="1"}} 1\n', page(3, 5, 2) + page(7, 7, 7, B), "b")


def test_a_cut_second_scrape_is_refused_even_if_the_first_had_counted_nothing(window):
    with pytest.raises(bl.InputError, match=rf"2\.prom lacks {c.QUEUE_US}"):
        window(page(0, 0, 0) + f'{c.QUEUE_US}{{model="a",version="1"}} 0\n', page(5, 5, 5))


@pytest.mark.parametrize("cut", [0, 1], ids=["before", "after"])
def test_a_scrape_cut_anywhere_is_refused_or_read_right(window, cut):
    paths = pair("cache_hit")
    texts, right = [path.read_text() for path in paths], read_counters(*paths)
    whole = texts[cut]
    for end in range(0, len(whole), 17):
        texts[cut] = whole[:end]
        with contextlib.suppress(bl.InputError):
            assert window(*texts) == right, end


@pytest.mark.parametrize(
    ("after", "keywords", "message"),
    [
        ("", {}, "is empty"),
        ("<!DOCTYPE html><html>404</html>", {}, "is a web page"),
        ("go_goroutines 8\n", {}, "has no nv_ metrics"),
        (bytes(range(256)), {}, "is not text"),
        ("nv_cpu_utilization 0.1\n", {}, "no model's counters"),
        (page(2, "NaN", 2), {}, "line 2: nv_inference_count must be from 0"),
        (page(2, -1, 2), {}, "line 2: nv_inference_count must be from 0"),
        (page(2, "1,000", 2), {}, "line 2: expected"),
        (page(2, 2, 2, 'name="a"'), {}, "line 1: expected"),
        (page(2, 2, 2) * 2, {}, "line 4 repeats"),
        (page(2, 2, 25)[:-2], {}, "line 3 may be cut off"),
        (page(2, 2, 2) + page(2, 2, 2, B), {}, "several models; choose one with --model or model=: a, b"),
        (page(2, 2, 2), {"model": "z"}, "no model 'z'; choose from a"),
        (page(2, 2, 2), {"version": 3}, "no version '3'; choose from 1"),
        (page(2, 2, 2, B), {"model": "a"}, "unloaded, or the scrapes are swapped"),
    ],
)
def test_bad_scrapes_get_one_clear_line(window, after, keywords, message):
    with pytest.raises(bl.InputError, match=re.escape(message)) as error:
        window(page(1, 1, 1), after, **keywords)
    assert "2.prom" in str(error.value) and "\n" not in str(error.value)


def test_swapped_scrapes_are_told_by_name_date_or_timestamp(window):
    date = "Date: Mon, 03 Mar 2025 10:0{}:00 GMT\r\n\r\n"
    with pytest.raises(bl.InputError, match="earlier scrape first"):
        read_counters(*reversed(pair("six_requests_wait")))
    with pytest.raises(bl.InputError, match="earlier scrape first"):
        window(date.format(5) + page(2, 2, 2), date.format(4) + page(1, 1, 1))
    with pytest.raises(bl.InputError, match="earlier scrape first"):
        window(page(2, 2, 2, end=" 2000"), page(1, 1, 1, end=" 1000"))


def test_what_is_not_a_small_file_is_refused(window, tmp_path):
    for path in (tmp_path / "missing", tmp_path, None, {c.SUCCESS: 1}, page(1, 1, 1)):
        with pytest.raises(bl.InputError, match=r"no such file|is a folder|path of a saved file"):
            read_counters(path, path)
    with pytest.raises(bl.InputError, match="the limit is 20 MB"):
        window(b"#" * (LIMIT_MB * 10**6 + 1), "")


def test_models_of_one_name_in_two_namespaces_are_kept_apart(window):
    red, blue = (f'model="a",namespace="{name}",version="1"' for name in ("red", "blue"))
    before, after = page(0, 0, 0, red) + page(0, 0, 0, blue), page(80, 80, 10, red) + page(10, 10, 10, blue)
    assert [window(before, after, namespace=name).mean_batch_size for name in ("red", "blue")] == [8, 1]
    assert window(page(0, 0, 0, red), page(80, 80, 10, red)).mean_batch_size == 8
    with pytest.raises(bl.InputError, match="several namespaces; choose one with --namespace or namespace=: blue, red"):
        window(before, after, "a")


@pytest.mark.parametrize(
    ("name", "points_to"),
    [("six_requests_wait", "nothing"), ("queue_timeout", "failures"), ("oversize", None)],
)
def test_the_command(name, points_to, capsys):
    assert main(["counters", *map(str, pair(name))]) == 0
    shown = capsys.readouterr().out
    assert "mean_batch_size" in shown
    assert re.findall("Points to: (.*)", shown) == ([points_to] if points_to else [])


@pytest.mark.parametrize(
    ("rate_per_s", "wait_ms", "points_to"), [(100, 0, "nothing"), (10, 50, "queue"), (340, 0, "queue")]
)
def test_a_long_timeout_and_overload_both_point_to_the_queue(window, rate_per_s, wait_ms, points_to):
    run = bl.simulate(traffic.poisson(rate_per_s, 300), bl.TritonBatcher(4, wait_ms), bl.LinearCost(6, 2))
    after = "".join(f'{name}{{model="a"}} {value}\n' for name, value in c.triton_counters(run).items())
    assert window("nv_cpu_utilization 0.1\n", after).points_to == points_to
