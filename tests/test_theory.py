from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import theory


def test_the_calculator_agrees_with_the_simulator():
    rng, seen = Random(0), set()
    for _ in range(250):
        single, k, cap = rng.uniform(5, 60), rng.choice([0, 0.1, 0.3, 0.6, 1, 1.2]), rng.randint(1, 24)
        rate, wait = 1000 / single * rng.uniform(0.3, 5), rng.choice([None, 0, rng.uniform(0, 150)])
        result, gap = theory.estimate(single, k, cap, rate, wait), 1000 / rate
        work, policy = (
            bl.Workload(np.arange(6000) * gap),
            bl.SizeOrTimeout(cap, 1e6 if wait is None else wait),
        )
        run = bl.simulate(work, policy, lambda size, single=single, k=k: single * (1 + (size - 1) * k))
        late = (run.batch > run.batch[3000]) & (run.batch < run.batch[-1] - 1)
        if result.overloaded:
            seen.add("overloaded")
            assert run.latency_ms[late][-cap:].mean() > run.latency_ms[late][:cap].mean()
        elif result.batch_size % 1:
            seen.add("back to back")
            assert run.latency_ms[late].mean() == pytest.approx(result.mean_latency_ms, abs=gap)
        else:
            seen.add("full" if result.batch_size == cap else "timed out")
            assert run.latency_ms[late].mean() == pytest.approx(result.mean_latency_ms)
            assert run.latency_ms[late].max() == pytest.approx(result.first_latency_ms)
    assert len(seen) == 4


def test_best_batch():
    assert theory.best_batch(40, 0.3, 50, target_ms=296) == 9
    assert theory.best_batch(40, 0.3, 50, target_ms=295) == 8
    assert theory.best_batch(40, 0.3, 50, target_ms=100) is None
    assert theory.best_batch(40, 0.3, 100, target_ms=1e6) is None
    assert theory.best_batch(40, 1, 10, target_ms=1e4) == 1


def test_k_from_timings():
    assert theory.k_from_timings(40, 8, 124) == pytest.approx(0.3)
    with pytest.raises(bl.InputError, match="less than the 40 ms"):
        theory.k_from_timings(40, 8, 39)
