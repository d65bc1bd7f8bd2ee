import numpy as np
import pytest

import batchlib as bl
from batchlib import traffic


@pytest.mark.parametrize(
    ("work", "burstiness"),
    [(traffic.even(50, 100_000), 0), (traffic.poisson(50, 100_000), 1), (traffic.bursty(50, 100_000, 3), 3)],
)
def test_rate_and_burstiness(work, burstiness):
    gaps = np.diff(work.arrival_ms)
    assert gaps.mean() == pytest.approx(20, rel=0.03)
    assert gaps.std() / gaps.mean() == pytest.approx(burstiness, abs=0.1)


def test_seeds():
    for draw in (
        lambda seed: traffic.bursty(5, 9, seed=seed).arrival_ms,
        lambda seed: traffic.lengths(9, 60, seed=seed),
    ):
        assert draw(1).tolist() == draw(1).tolist() != draw(2).tolist()


def test_lengths():
    lengths = traffic.lengths(10_000, median=60, longest=200)
    assert (np.median(lengths), lengths.max()) == (pytest.approx(60, abs=2), 200)


def test_rescale_and_window_keep_each_requests_sizes():
    work = bl.Workload([10, 20, 50], input_tokens=[1, 2, 3])
    faster, middle = traffic.rescale(work, 100), traffic.window(work, 20, 50)
    assert (faster.arrival_ms.tolist(), faster.input_tokens.tolist()) == ([0, 5, 20], [1, 2, 3])
    assert (middle.arrival_ms.tolist(), middle.input_tokens.tolist()) == ([0], [2])


def test_an_absurd_size_is_refused():
    with pytest.raises(bl.InputError, match="at most 50,000,000"):
        traffic.poisson(1, 10**12)
