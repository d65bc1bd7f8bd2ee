"""Chapter 1's checks, on worked solutions with one change."""

import pytest

from tests.support.changed import changed, finding, lost_parts

CAPACITY = "size / batch_ms * 1000"
EARLIER = "min(arrivals_ms[max_batch - 1], deadline_ms)"


@pytest.mark.parametrize(
    ("name", "right", "wrong", "part", "words"),
    [
        ("mean_fill_wait", "1000 / rate_per_s", "1000 // rate_per_s", "mean", "must not be rounded"),
        ("mean_fill_wait", "1000 / rate_per_s", "10", "mean", "ignores the rate"),
        ("k_from_timings", "extra_ms / single_ms", "min(extra_ms / single_ms, 1)", "k", "above 1"),
        ("smallest_stable_batch", "> rate_per_s", ">= rate_per_s", "edges", "load of 1"),
        ("smallest_stable_batch", "max_batch + 1", "max_batch", "edges", "stops short"),
        ("smallest_stable_batch", "max_batch + 1", "max_batch + 2", "edges", "above max_batch"),
        ("smallest_stable_batch", "max_batch + 1", "400", "edges", "above max_batch"),
        ("smallest_stable_batch", CAPACITY, f"round({CAPACITY}, 2)", "edges", "is rounded"),
        ("dispatch_time", "return deadline_ms", "return arrivals_ms[-1]", "too few requests", "list has ended"),
        ("dispatch_time", "< max_batch", "<= max_batch", "full or timed out", "exactly max_batch"),
        ("dispatch_time", EARLIER, "arrivals_ms[max_batch - 1]", "full or timed out", "past its deadline"),
        ("dispatch_time", EARLIER, "deadline_ms", "full or timed out", "always waits out"),
        ("dispatch_time", EARLIER, f"round({EARLIER}, 2)", "full or timed out", "round nothing"),
    ],
)
def test_a_fault_is_named_and_loses_only_its_part(name, right, wrong, part, words):
    answer = changed(name, right, wrong)
    assert lost_parts(answer) == [part]
    assert words in finding(answer)


@pytest.mark.parametrize(
    "keeps_up",
    [
        "size / (single_ms / 1000 * (1 + (size - 1) * k)) > rate_per_s",
        "rate_per_s / 1000 * batch_ms / size < 1",
        "batch_ms / size < 1000 / rate_per_s",
        "1000 / (single_ms + (size - 1) * k * single_ms) * size > rate_per_s",
        "size * (1 - k * rate_per_s * single_ms / 1000) > (1 - k) * rate_per_s * single_ms / 1000",
    ],
)
def test_a_tie_is_a_tie_however_it_is_written(keeps_up):
    answer = changed("smallest_stable_batch", f"{CAPACITY} > rate_per_s", keeps_up)
    assert not lost_parts(answer, seeds=range(20))


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("return size", "return size + 1", "Your size is one more"),
        ("(size - 1)", "size", "The batch time counts B extra requests"),
        (" * 1000", "", "Your capacity is far too low"),
        (CAPACITY, f"int({CAPACITY})", "A capacity very near the rate"),
    ],
)
def test_faults_that_give_like_sizes_are_told_apart(right, wrong, words):
    assert finding(changed("smallest_stable_batch", right, wrong)).startswith(words)
