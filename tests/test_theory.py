from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import theory, traffic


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


def test_littles_law():
    run = bl.simulate(traffic.bursty(150, 50_000), bl.TritonBatcher(4, 6), bl.LinearCost(6, 2))
    looks = np.linspace(0, run.arrival_ms[-1], 100_000)
    inside = run.arrival_ms.searchsorted(looks) - np.sort(run.completion_ms).searchsorted(looks)
    rate_per_s = 1000 * len(run) / run.arrival_ms[-1]
    assert inside.mean() == pytest.approx(theory.in_system(rate_per_s, run.latency_ms.mean()), rel=0.01)


def simulated_mean(rate_per_s, cap, cost):
    """The mean latency over independent runs, and its standard error."""
    runs = (
        bl.simulate(traffic.poisson(rate_per_s, 100_000, seed), bl.SizeOrTimeout(cap, 0), cost) for seed in range(10)
    )
    means = [run.latency_ms[5000:].mean() for run in runs]
    return np.mean(means), np.std(means, ddof=1) / len(means) ** 0.5


@pytest.mark.parametrize("rate_per_s", [30, 100])
def test_md1(rate_per_s):
    mean, error = simulated_mean(rate_per_s, 1, bl.LinearCost(8, 0))
    assert abs(mean - theory.md1_latency_ms(rate_per_s, 8)) < 3 * error < 0.03 * mean
    assert theory.md1_latency_ms(125, 8) == np.inf


@pytest.mark.parametrize(("load", "exact", "bound"), [(0.1, 3.146, 3.298), (0.5, 5.902, 5.902), (0.9, 29.408, 29.408)])
def test_inoue(load, exact, bound):
    rate_per_s = 1000 * load / 0.1438
    mean, error = simulated_mean(rate_per_s, 10**6, bl.LinearCost(1.8874, 0.1438))
    assert abs(mean - exact) < 3 * error < 0.03 * mean
    assert theory.inoue_bound_ms(rate_per_s, 1.8874, 0.1438) == pytest.approx(bound, abs=1e-3)
