"""Each kind of finding, on answers that no exercise lists, and what is never said."""

import itertools
import linecache
import math
import re
import textwrap

import pytest

from batchlib.checks import CheckFailed, check
from workbook.check import findings

NUMBERS = itertools.count()
SIGNATURES = {
    "waits": "times, dispatch",
    "completion_rate": "times, start, end",
    "latency_parts": "arrival, free, dispatch, done",
    "dispatch_time": "times, cap, wait",
    "share_on_time": "times, statuses, target",
    "schedule": "times, cap, wait, cost",
    "k_from_timings": "single, size, batch",
}


@pytest.fixture(autouse=True)
def no_time_limit(monkeypatch):
    monkeypatch.setattr(findings, "SEARCH_S", math.inf)


def failure(name, body, with_source=True, helpers=""):
    source, names = f"def {name}({SIGNATURES[name]}):\n{textwrap.indent(body, '    ')}\n{helpers}\n", {}
    filename = f"<cell {next(NUMBERS)}>"
    if with_source:
        linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    exec(compile(source, filename, "exec"), names)
    with pytest.raises(CheckFailed) as caught:
        check(name, names[name])
    error = caught.value
    assert not error.finding or " ".join(str(error).split()).startswith(f"{name}: not yet. {error.finding}")
    return error


PARTS = "left = max(arrival, free)\nreturn "


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("waits", "return [1000 * (dispatch - t) for t in times]", "always 1,000 times too large"),
        ("waits", "return [dispatch - t + 1 for t in times]", "always 1 too large"),
        ("waits", "return [int(dispatch - t) for t in times]", "rounded down"),
        ("waits", "return sorted(dispatch - t for t in times)", "right values, in another order"),
        ("share_on_time", 'return float(statuses == "ok")', "returns 0 on every input"),
        ("waits", "return [dispatch - times[0]]", "stop after the first item"),
        ("waits", "return [(dispatch - t) / len(times) for t in times]", "divided by the length of `arrivals_ms`"),
        ("k_from_timings", "return (single - batch) / (size - 1) / single", "the wrong sign"),
        (
            "latency_parts",
            PARTS + "done - dispatch, dispatch - left, left - arrival",
            "the first and the third are in each",
        ),
        (
            "latency_parts",
            PARTS + "left - arrival, dispatch - left, done",
            "third value is always too large by exactly `disp",
        ),
        (
            "completion_rate",
            "return 1000 * sum(start < t <= end for t in times[1:]) / (end - start)",
            "lacked its first item",
        ),
        ("k_from_timings", "return (batch - single) / 2 / single", "`batch_size` makes no difference"),
        (
            "completion_rate",
            "return sum(start <= t <= end for t in times) / (end - start)",
            "two mistakes here: a completion at",
        ),
        (
            "completion_rate",
            "return 1000 * sum(start < t < end for t in times) / (end - start)",
            "fails only when a completion falls exactly on the end, and it first goes wrong at the completion at",
        ),
    ],
)
def test_what_the_results_alone_show(name, body, words):
    assert words in failure(name, body, with_source=False).finding


def test_two_named_mistakes():
    body = 'return sum(s != "failed" and t < target for t, s in zip(times, statuses)) / len(times)'
    finding = failure("share_on_time", body, with_source=False).finding
    assert 'equal to the target counts as late; and only the status "failed" counts as a miss' in finding


def test_the_line_is_found_even_in_a_helper_and_the_cure_is_not_given():
    helper = "def inside(t, start, end):\n    return start < t < end"
    error = failure(
        "completion_rate", "return 1000 * sum(inside(t, start, end) for t in times) / (end - start)", helpers=helper
    )
    assert "line 4 makes every case pass: what the comparison `start < t < end`" in error.finding
    assert "<=" not in str(error)


def test_two_lines():
    body = (
        "deadline = times[-1] + wait\nif len(times) <= cap:\n    return deadline\nreturn min(deadline, times[cap - 1])"
    )
    finding = failure("dispatch_time", body).finding
    assert "Two small changes" in finding and "on line 2" in finding and "on line 3" in finding


def test_a_crash_is_put_in_the_learners_terms():
    finding = failure("dispatch_time", "return min(times[0] + wait, times[cap - 1])").finding
    assert "`times[cap - 1]` asks for a position that is not there, as `times` is [" in finding
    assert finding.endswith("only when the list is too short to fill the batch.")
    assert "uses `math`, which is not defined or imported" in failure("waits", "return [math.fabs(1)]").finding


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return times[cap / 2]", "needs a whole number, and has a float"),
        ("return times[__import__('numpy').float64(0)]", "needs a whole number, and has a float"),
        ("return range(times)", "needs a whole number, and has a list"),
        ("return times['first']", "needs a whole number, and has a str"),
        ("return times[0, 1]", "needs a whole number, and has a tuple"),
        ("return times[: cap / 2]", "needs a whole number, and has something else"),
        ("return __import__('numpy').array(times)[cap / 2]", "needs a whole number, and has something else"),
        ("return set().pop()", "takes from a collection that is empty"),
        ("raised = 1 / 0", "divides by zero"),
    ],
)
def test_a_crash_is_not_taken_for_one_with_a_like_message(body, words):
    assert words in failure("dispatch_time", body).finding


def test_a_helper_is_not_blamed_for_refusing_what_it_is_given():
    helper = "def positive(time):\n    if time <= 0:\n        raise ValueError(time)\n    return time"
    finding = failure("dispatch_time", "return positive(-1)", helpers=helper).finding
    assert "but `positive`, which line 2 leads to, refuses what your code gives it" in finding


def test_a_refused_input_is_not_shrunk_into_one_that_is_refused_for_another_reason():
    def latencies(arrivals_ms, dispatch_ms, execution_ms):
        return [dispatch_ms + execution_ms - arrival for arrival in arrivals_ms]

    for part in ("impossible dispatch", "bad numbers"):
        with pytest.raises(CheckFailed) as caught:
            check("latencies", latencies, part)
        assert "latencies([]," not in str(caught.value)


def test_a_parameter_that_the_code_reads_is_not_called_unused():
    def cheapest_fleet(tests, prices, rate_per_s, ttft_ms, tpot_ms):
        passing = [(gpu, rate) for gpu, rate, ttft, tpot in tests if ttft <= ttft_ms and tpot <= tpot_ms]
        fleets = [(gpu, math.ceil(rate_per_s / rate)) for gpu, rate in passing]
        return min(fleets, key=lambda fleet: prices[fleet[0]], default=None)

    with pytest.raises(CheckFailed) as caught:
        check("cheapest_fleet", cheapest_fleet)
    assert "makes no difference" not in str(caught.value)


def test_a_batch_that_is_late_only_by_rounding_is_not_shown_as_late():
    def next_batch(now_ms, waiting_ms, free_ms, max_batch, batch_time_ms, target_ms):
        size = min(len(waiting_ms), max_batch)
        latest_ms = waiting_ms[0] + target_ms - batch_time_ms(size)
        return max(now_ms, free_ms, latest_ms if size < max_batch else 0), size

    with pytest.raises(CheckFailed) as caught:
        check("next_batch", next_batch, "on time")
    said = " ".join(str(caught.value).split())
    assert float(re.search(r"completes (\S+) ms after", said)[1]) > float(re.search(r"target_ms=([\d.]+)", said)[1])


def test_steps_on_another_input_say_so():
    def achieved_rate(offered_per_s, max_batch, full_batch_ms, instances):
        return min(offered_per_s, instances * max_batch / full_batch_ms)

    with pytest.raises(CheckFailed, match="Step by step, from a simpler input:"):
        check("achieved_rate", achieved_rate)


def test_an_endless_loop_is_pointed_to():
    error = failure(
        "waits", "result, i = [], 0\nwhile i < len(times):\n    result[i:] = [dispatch - times[i]]\nreturn result"
    )
    assert "never gets out of the loop on line 3, `while i < len(times)`" in error.finding


def test_the_worked_example_stops_at_the_first_departure():
    body = "return [(t + wait, t + wait + cost(1)) for t in times]"
    error = failure("schedule", body, with_source=False)
    assert "first goes wrong at A's dispatch: B fills the batch at" in error.finding
    assert str(error).count("✗") == 1 and "completes" not in str(error).partition("Step by step")[2]


def test_state_that_outlives_a_call():
    assert (
        "two different results"
        in failure("waits", "kept.extend(dispatch - t for t in times)\nreturn kept", helpers="kept = []").finding
    )


def test_noise_gets_no_finding():
    error = failure("k_from_timings", "return (single * 7 + batch * 13 + size) % 11", with_source=False)
    assert (error.finding, error.mistake) == (None, None)


def test_matching_a_mistake_on_the_shown_input_is_not_enough():
    """For a batch of 3 at 10 and 16 ms, this gives what "B extra requests" does."""
    error = failure("k_from_timings", "return (batch - single) / 3 / single", with_source=False)
    assert error.mistake is None and "B extra" not in str(error)


def test_a_trace_that_two_mistakes_fit_names_neither():
    with pytest.raises(CheckFailed) as caught:
        check("traced_by_hand", lambda: [15, 15, 23, 33, 33])
    assert caught.value.mistake is None
    assert "C's batch" in caught.value.finding and "25" not in str(caught.value)


def test_a_search_that_trips_leaves_the_verdict(monkeypatch):
    monkeypatch.setattr(findings, "TOLERATED", (Exception,))
    monkeypatch.setattr(findings.patterns, "pattern", lambda *_: 1 / 0)
    assert failure("waits", "return [1000 * (dispatch - t) for t in times]").finding
