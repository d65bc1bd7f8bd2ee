import io
import sys

import pytest

import batchlib as bl
from batchlib.live import time_calls


class Device:
    """A launch takes 1 ms and queues 10 ms per sample, and a further second the first time that a shape is seen."""

    def __init__(self):
        self.now_ms, self.busy_until_ms, self.seen, self.log = 0, 0, set(), []

    def launch(self, size):
        self.log.append(size)
        self.now_ms += 1
        self.busy_until_ms = max(self.busy_until_ms, self.now_ms) + 10 * size + 1000 * (size not in self.seen)
        self.seen.add(size)

    def upload(self, size):
        self.log.append("prepare")
        self.busy_until_ms = self.now_ms + 500
        return size

    def synchronise(self):
        self.log.append("sync")
        self.now_ms = max(self.now_ms, self.busy_until_ms)

    def clock(self):
        self.log.append("clock")
        return self.now_ms / 1000


def test_order_of_calls_and_what_is_charged():
    gpu = Device()
    timings = time_calls(
        gpu.launch, [1, 4], prepare=gpu.upload, repeats=2, synchronise=gpu.synchronise, clock=gpu.clock
    )
    assert gpu.log == [step for size in [1, 4] * 3 for step in ("prepare", "sync", "clock", size, "sync", "clock")]
    assert timings.times_ms == {1: pytest.approx([11, 11]), 4: pytest.approx([41, 41])}
    assert timings.cost(2) == pytest.approx(21)


def test_without_synchronising_only_the_launch_is_timed():
    gpu = Device()
    assert time_calls(gpu.launch, [1, 4], clock=gpu.clock).median_ms == pytest.approx({1: 1, 4: 1})


def test_an_outlier_moves_neither_median_nor_spread():
    ticks = iter([0, 0.012, 0, 0.010, 0, 9, 0, 0.011, 0, 0.013])
    timings = time_calls(lambda _: None, ["a"], repeats=5, warmups=0, clock=lambda: next(ticks))
    assert (timings.median_ms["a"], timings.spread_ms["a"]) == pytest.approx((12, 2))


@pytest.mark.parametrize(
    "error",
    [MemoryError(), RuntimeError("CUDA out of memory."), RuntimeError("DefaultCPUAllocator: can't allocate memory")],
)
@pytest.mark.parametrize(("good_calls", "repeats"), [(0, {1: 3, 2: 3}), (2, {1: 3, 2: 3, 4: 1, 8: 1})])
def test_running_out_of_memory_keeps_what_was_measured(error, good_calls, repeats):
    calls = []

    def model(size):
        if size == 4 and calls.count(4) == good_calls:
            raise error
        calls.append(size)

    timings = time_calls(model, [1, 2, 4, 8], repeats=3)
    assert {size: len(times) for size, times in timings.times_ms.items()} == repeats
    assert timings.out_of_memory == 4
    assert "Memory ran out at 4" in repr(timings)


def test_other_errors_are_raised():
    def model(size):
        raise RuntimeError("shapes cannot be multiplied")

    with pytest.raises(RuntimeError, match="multiplied"):
        time_calls(model, [1])


@pytest.mark.parametrize(("terminal", "progress"), [(True, True), (True, False), (False, True)])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal, progress):
    class Screen(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    time_calls(abs, [1], progress=progress)
    assert bool(screen.getvalue()) == (terminal and progress)


@pytest.mark.parametrize("bad", [{"shapes": []}, {"repeats": 0}, {"warmups": -1}])
def test_bad_arguments(bad):
    with pytest.raises(bl.InputError):
        time_calls(abs, **{"shapes": [1]} | bad)
