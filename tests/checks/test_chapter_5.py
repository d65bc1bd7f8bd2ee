"""Wrong answers to chapter 5, and the parts that each one loses."""

import pytest

from tests.support.changed import failed_parts

MEMBER = "below < length <= boundary"


@pytest.mark.parametrize(
    ("right", "wrong", "part"),
    [
        (MEMBER, "below <= length < boundary", "edges"),
        (MEMBER, "below < length < boundary", "edges"),
        (MEMBER, "below <= length <= boundary", "edges"),
        ("length > boundaries[-1]", "length >= boundaries[-1]", "edges"),
        ("length > boundaries[-1]", "False", "edges"),
        ("max(members, default=0)", "boundary", "buckets"),
        ("max(members, default=0)", "max(members)", "buckets"),
        ("max(members, default=0)", "sum(members[-1:])", "buckets"),
    ],
)
def test_a_wrong_count_of_positions_loses_one_part(right, wrong, part):
    assert failed_parts("padded_positions", right, wrong) == [part]


def test_a_boundary_may_be_repeated():
    assert not failed_parts("best_boundaries", "[*inner, longest]", "[*inner] + [longest] * (buckets - len(inner))")


def test_a_search_that_stops_at_four_buckets_fails():
    assert failed_parts("best_boundaries", "buckets - 1,", "buckets - 1, 3,") == ["boundaries"]
