"""Each kind of finding, on answers that no exercise lists, and what is never said."""

import itertools
import linecache
import re
import textwrap
import time

import numpy as np
import pytest

import workbook.check
from batchlib.checks import CheckFailed, check
from batchlib.course import COURSE
from workbook.check import Exercise, Experiment, Part, findings, guard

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


def failure(name, body, with_source=True, helpers=""):
    source, names = f"def {name}({SIGNATURES[name]}):\n{textwrap.indent(body, '    ')}\n{helpers}\n", {}
    filename = f"<cell {next(NUMBERS)}>"
    if with_source:
        linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    exec(compile(source, filename, "exec"), names)
    with pytest.raises(CheckFailed) as caught:
        check(name, names[name])
    error = caught.value
    assert not error.finding or " ".join(str(error).split()).startswith(f"{name}: not yet. {error.finding[:30]}")
    return error


PARTS = "left = max(arrival, free)\nreturn "


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("waits", "return [1000 * (dispatch - t) for t in times]", "always 1,000 times too large"),
        ("waits", "return [int(dispatch - t) for t in times]", "rounded down"),
        ("share_on_time", 'return float(statuses == "ok")', "is always the same, so it is not yet worked out"),
        ("k_from_timings", "return (single - batch) / (size - 1) / single", "the wrong sign"),
        ("latency_parts", PARTS + "left - arrival, dispatch - left, 0", "third value is always the same"),
    ],
)
def test_what_the_results_alone_show(name, body, words):
    assert words in failure(name, body, with_source=False).finding


@pytest.mark.parametrize(
    ("name", "body", "both"),
    [
        (
            "share_on_time",
            'return sum(s != "failed" and t < target for t, s in zip(times, statuses)) / len(times)',
            ["equal to the target counts as late", "was not served counts as on time"],
        ),
        (
            "completion_rate",
            "return sum(start <= t <= end for t in times) / (end - start)",
            ["at the very start", "per millisecond"],
        ),
        (
            "latency_parts",
            "return 0, dispatch - arrival, 1000 * (done - dispatch)",
            ["whole wait is called fill wait", "third value is always 1,000 times too large"],
        ),
    ],
)
def test_an_answer_with_two_mistakes_hears_of_both(name, body, both):
    finding = failure(name, body, with_source=False).finding
    assert all(words in finding for words in both), finding


def test_only_what_the_learner_wrote_is_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_notes.txt").write_text("mine")
    body = 'notes, debug = "my_notes.txt", "debug.txt"\nopen(debug, "w").close()\nreturn [t % 7 for t in times]'
    failure("waits", body)
    assert (tmp_path / "my_notes.txt").read_text() == "mine"


def test_a_finding_depends_on_no_clock(monkeypatch):
    body = "return sum(start <= t <= end for t in times) / (end - start)"
    quick, ticks = str(failure("completion_rate", body)), itertools.count()
    for clock in ("time", "monotonic", "perf_counter", "process_time"):
        monkeypatch.setattr(time, clock, lambda: next(ticks))
    monkeypatch.setattr(guard, "processor_s", lambda: next(ticks))
    assert str(failure("completion_rate", body)) == quick


def test_32_bit_floats_are_right_enough():
    def completion_rate(times, start, end):
        return np.float32(1000) * sum(start < t <= end for t in times) / np.float32(end - start)

    assert check("completion_rate", completion_rate) is None


def test_an_experiment_speaks_only_if_its_control_passes():
    def larger(a, b):
        return max(a, b)

    negative = Experiment("A negative number is taken by its size.", (-5, 2), control=(5, 2))
    exercise = Exercise(larger, float, [Part("all", [(1, 2)], experiments=[negative])])
    found = []
    for answer in (lambda a, b: max(abs(a), abs(b)), lambda a, b: a * b):
        with pytest.raises(CheckFailed) as caught:
            workbook.check.check(exercise, answer, None, 0, COURSE.bounds, is_hidden=False)
        found.append(caught.value.finding)
    assert found == [negative.finding, None]


def test_a_crash_is_put_in_the_learners_terms():
    finding = failure("dispatch_time", "return min(times[0] + wait, times[cap - 1])").finding
    assert "`times[cap - 1]` asks for a position that is not there, as `times` is [" in finding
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


def test_a_batch_that_is_late_only_by_rounding_is_not_shown_as_late():
    def next_batch(now_ms, waiting_ms, free_ms, max_batch, batch_time_ms, target_ms):
        size = min(len(waiting_ms), max_batch)
        latest_ms = waiting_ms[0] + target_ms - batch_time_ms(size)
        return max(now_ms, free_ms, latest_ms if size < max_batch else 0), size

    with pytest.raises(CheckFailed) as caught:
        check("next_batch", next_batch, "on time")
    said = " ".join(str(caught.value).split())
    assert float(re.search(r"completes (\S+) ms after", said)[1]) > float(re.search(r"target_ms=([\d.]+)", said)[1])


def test_an_endless_loop_is_pointed_to():
    error = failure(
        "waits", "result, i = [], 0\nwhile i < len(times):\n    result[i:] = [dispatch - times[i]]\nreturn result"
    )
    assert "never gets out of the loop on line 3, `while i < len(times)`" in error.finding


def test_the_worked_example_stops_at_the_first_departure():
    error = failure("schedule", "return [(t + wait + 2, t + wait + 20) for t in times]", with_source=False)
    assert "first goes wrong at A's dispatch: A's deadline comes at" in error.finding
    assert " ".join(str(error).split()).count("deadline comes") == 1 and "completes" not in str(error)


def test_state_that_outlives_a_call():
    assert (
        "two different results"
        in failure("waits", "kept.extend(dispatch - t for t in times)\nreturn kept", helpers="kept = []").finding
    )


def test_noise_gets_no_finding():
    error = failure("k_from_timings", "return (batch - single) * (single * 7 + size) % 11", with_source=False)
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
    monkeypatch.setattr(findings.scale, "always_off", lambda *_: 1 / 0)
    assert failure("waits", "return [1000 * (dispatch - t) for t in times]").finding
