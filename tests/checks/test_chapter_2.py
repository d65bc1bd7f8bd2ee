"""Chapter 2's checks, on worked solutions with one change."""

import pytest

from tests.support.changed import changed, finding, lost_parts

IN_ORDER = "arrival <= dispatch <= completion"
LATENCY = "completion_ms - arrival for"
EARLY = "dispatch_ms < max(arrivals_ms)"


@pytest.mark.parametrize(
    ("name", "right", "wrong", "part", "words"),
    [
        ("waits", "dispatch_ms - arrival", "round(dispatch_ms - arrival, 2)", "waits", "round nothing"),
        ("completion_rate", "< time <=", "< round(time, 2) <=", "rate", "round nothing"),
        ("share_on_time", "latency <=", "latency <", "all served", "equal to the target"),
        ("share_on_time", "latency <=", "round(latency, 2) <=", "all served", "round nothing"),
        ("share_on_time", 'status == "ok"', "status in ('ok', 'rejected')", "failures", 'only the status "ok"'),
        ("impossible_rows", IN_ORDER, f"0 <= {IN_ORDER}", "order", "any finite time"),
        ("impossible_rows", IN_ORDER, "arrival < dispatch <= completion", "order", "equal times"),
        ("impossible_rows", IN_ORDER, "arrival <= completion", "order", "dispatch before its arrival"),
        ("impossible_rows", "math.isfinite(time)", "time < math.inf", "not finite", "arrival is -inf"),
        ("latencies", LATENCY, "round(completion_ms - arrival, 2) for", "arithmetic", "round nothing"),
        ("latencies", "arrival in arrivals_ms]", "arrival in sorted(arrivals_ms)]", "arithmetic", "sorted"),
        ("latencies", "+ execution_ms", "+ execution_ms / len(arrivals_ms)", "arithmetic", "shared out"),
        ("latencies", EARLY, "dispatch_ms <= max(arrivals_ms)", "impossible dispatch", "moment of an arrival"),
        ("latencies", EARLY, "dispatch_ms < min(arrivals_ms)", "impossible dispatch", "only some arrivals"),
        ("latencies", "execution_ms < 0", "execution_ms <= 0", "bad numbers", "0 ms is refused"),
        ("latencies", "execution_ms < 0", "min(dispatch_ms, execution_ms) < 0", "bad numbers", "ValueError"),
    ],
)
def test_a_fault_is_named_and_loses_only_its_part(name, right, wrong, part, words):
    answer = changed(name, right, wrong)
    assert lost_parts(answer) == [part]
    assert words in finding(answer)


def test_an_answer_that_refuses_everything_is_not_told_that_it_accepts():
    assert "accepted" not in finding(changed("latencies", "len(arrivals_ms) == 0", "True"))
