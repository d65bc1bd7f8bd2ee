from random import Random

import numpy as np
import pytest

import batchlib as bl
from tests.support.ticks import tick_by_tick

TOY = bl.LinearCost(6, 2)


@pytest.mark.parametrize(("ticks_per_ms", "zero_ms"), [(1, 0), (10, 0), (3, 0), (1000, 0), (10, 3.6e6), (10, 1.7e12)])
def test_matches_a_tick_by_tick_server(ticks_per_ms, zero_ms):
    """Small whole numbers of ticks give many exact ties, and dividing them gives rounding errors."""
    rng = Random(ticks_per_ms)
    for _ in range(400):
        n = rng.randint(0, 25)
        arrivals = [rng.randint(0, rng.choice([5, 40, 120])) for _ in range(n)]
        samples = rng.choice([[1] * n, [rng.randint(1, 5) for _ in range(n)]])
        cap, wait, instances = rng.randint(1, 7), rng.randint(0, 9), rng.randint(1, 3)
        fixed, per_sample = rng.randint(0, 8), rng.randint(0, 3)
        expected = tick_by_tick(arrivals, samples, cap, wait, bl.LinearCost(fixed, per_sample), instances)
        run = bl.simulate(
            bl.Workload([zero_ms + time / ticks_per_ms for time in arrivals], samples),
            bl.SizeOrTimeout(cap, wait / ticks_per_ms),
            bl.LinearCost(fixed / ticks_per_ms, per_sample / ticks_per_ms),
            instances,
        )
        for i, row in enumerate(expected):
            if row is None:
                assert (run.status[i], run.batch[i], np.isnan(run.dispatch_ms[i])) == ("rejected", -1, True)
                continue
            times = run.dispatch_ms[i] - zero_ms, run.completion_ms[i] - zero_ms, run.fill_wait_ms[i]
            in_ms = np.array([row[0], row[1], row[3]]) / ticks_per_ms
            assert np.abs(times - in_ms).max() < (5e-3 if zero_ms else 1e-9)
            assert run.batches.reason[run.batch[i]] == row[2]


def test_a_long_trace_in_tenths_forms_the_same_batches():
    ticks = np.random.default_rng(0).integers(0, 8, 100_000).cumsum()
    whole = bl.simulate(bl.Workload(ticks), bl.SizeOrTimeout(8, 7), bl.LinearCost(11, 2))
    tenths = bl.simulate(bl.Workload(ticks / 10), bl.SizeOrTimeout(8, 0.7), bl.LinearCost(1.1, 0.2))
    assert (whole.batch == tenths.batch).all()


@pytest.mark.parametrize("cap", [4, 50_000])
def test_a_long_run_equals_the_same_run_event_by_event(cap):
    rng = np.random.default_rng(0)
    work = bl.Workload(rng.integers(0, 4, 120_000).cumsum(), samples=rng.integers(1, 4, 120_000))
    policy = bl.SizeOrTimeout(cap, 2 * cap)
    fast, slow = (bl.simulate(work, policy, TOY, 2, queue_limit=limit) for limit in (None, len(work)))
    assert fast.to_frame().equals(slow.to_frame())
    assert fast.batches.reason.tolist() == slow.batches.reason.tolist()


def test_a_nanosecond_late_is_not_a_tie():
    assert bl.simulate(bl.Workload([0, 6.000001]), bl.SizeOrTimeout(4, 6), TOY).batch.tolist() == [0, 1]


def test_more_instances_than_requests_cost_nothing():
    run = bl.simulate(bl.Workload([0, 0]), bl.SizeOrTimeout(1, 0), TOY, instances=10**9)
    assert run.latency_ms.tolist() == [8, 8]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"work": [0]}, "must be a Workload"),
        ({"policy": TOY}, "batching policy"),
        ({"cost": 8}, "cost must be"),
        ({"cost": lambda size: -1}, "the cost of a batch of 1 must be finite and at least 0"),
        ({"instances": 0}, "instances"),
    ],
)
def test_bad_arguments(change, words):
    with pytest.raises(bl.InputError, match=words):
        bl.simulate(**{"work": bl.Workload([0]), "policy": bl.SizeOrTimeout(1, 0), "cost": TOY} | change)
