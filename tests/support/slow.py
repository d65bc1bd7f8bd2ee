"""`make test` leaves the tests that are marked slow to `make test-slow`."""

import pytest


def with_slow(cases, *slow):
    """Values of one parameter, of which these are marked."""
    assert set(slow) <= set(cases)
    return [pytest.param(case, marks=[pytest.mark.slow] if case in slow else []) for case in cases]
