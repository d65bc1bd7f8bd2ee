"""Wrong answers to chapter 4 that once passed, and the parts that each one loses."""

import pytest

from tests.support.changed import failed_parts

RANK = "math.ceil(percent * len(ordered) / 100)"
MISS = "math.inf if latency is None else latency"
FITS = "batch_time_ms(fits + 1)"


@pytest.mark.parametrize(
    ("right", "wrong", "part"),
    [
        (RANK, "math.ceil(percent * len(ordered) / 101)", "ranks"),
        (RANK, "math.ceil(percent / 100 * len(ordered))", "ranks"),
        (RANK, "math.ceil(percent * (len(ordered) / 100))", "ranks"),
        (RANK, "round(percent * len(ordered) / 100)", "ranks"),
        (RANK, "percent * len(ordered) // 100 + 1", "ranks"),
        ("for minute in minutes", "for minute in minutes[:1]", "ranks"),
        (MISS, "latency", "misses"),
        (MISS, "latency or math.inf", "misses"),
        (MISS, "latency or 0", "misses"),
        (MISS, "1e9 if latency is None else latency", "misses"),
        ("for latency in minute", "for latency in minute if latency is not None", "misses"),
    ],
)
def test_a_wrong_percentile_loses_one_part(right, wrong, part):
    assert failed_parts("percentile_with_misses", right, wrong) == [part]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (FITS, "batch_time_ms(1) + fits * (batch_time_ms(2) - batch_time_ms(1))"),
        (FITS, "batch_time_ms(0) + (fits + 1) * (batch_time_ms(max_batch) - batch_time_ms(0)) / max_batch"),
        ("fits < max_batch", "fits < 128"),
        ("int(max_wait_ms // gap_ms)", "round(max_wait_ms / gap_ms)"),
    ],
)
def test_a_wrong_limit_fails(right, wrong):
    assert failed_parts("binding_limit", right, wrong) == ["limit"]


def test_a_batch_time_may_be_asked_for_above_the_cap():
    assert not failed_parts("binding_limit", "fits < max_batch and ", "")
