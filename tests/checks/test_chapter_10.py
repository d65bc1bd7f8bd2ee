"""The capstone's checks, on answers that they do not list."""

import textwrap

import pytest

from batchlib.checks import CheckFailed, check

TUNER = """
import numpy as np
import batchlib as bl

def tune(arrivals_ms, batch_time_ms, target_ms):
    def latencies(setting):
        return bl.simulate(bl.Workload(arrivals_ms), bl.SizeOrTimeout(*setting), batch_time_ms).latency_ms
    p95 = lambda ms: np.percentile(ms, 95)
    p99 = lambda ms: np.percentile(ms, 99)
    best = min(((cap, wait) for cap in {caps} for wait in {waits}), key=lambda each: {rank}(latencies(each)))
    return {result} if {verdict}(latencies(best)) <= target_ms else None
"""

POLICY = """
def next_batch(now_ms, waiting_ms, free_ms, max_batch, batch_time_ms, target_ms):
    size = min(len(waiting_ms), max_batch)
    if size == max_batch:
        return max(now_ms, free_ms), size
    return max(now_ms, free_ms, {deadline}), size
"""


def defined(source, name):
    names = {}
    exec(compile(textwrap.dedent(source), "<learner>", "exec"), names)
    return names[name]


def tuner(caps=(1, 4, 16), waits=(0, 2, 4, 6, 16), rank="p95", verdict="p95", result="best"):
    return defined(TUNER.format(caps=caps, waits=waits, rank=rank, verdict=verdict, result=result), "tune")


@pytest.fixture
def failure(monkeypatch):

    def failure(answer):
        with pytest.raises(CheckFailed) as raised:
            check(answer.__name__, answer)
        return raised.value

    return failure


def test_a_tuner_may_run_hundreds_of_simulations_of_its_own():
    source = """
    def latencies(arrivals, cap, wait, cost):
        found, free = [], 0
        while len(found) < len(arrivals):
            rest = arrivals[len(found):]
            start = max(free, min([rest[0] + wait, *rest[cap - 1:cap]]))
            batch = []
            for arrival in rest:
                if arrival <= start and len(batch) < cap:
                    batch.append(arrival)
            free = start + cost(len(batch))
            found += [free - arrival for arrival in batch]
        return sorted(found)

    def tune(arrivals_ms, batch_time_ms, target_ms):
        p95, setting = min(
            (latencies(arrivals_ms, cap, wait, batch_time_ms)[int(0.95 * len(arrivals_ms))], (cap, wait))
            for cap in range(1, 17)
            for wait in range(0, 25, 2)
        )
        return setting if p95 <= target_ms else None
    """
    check("tune", defined(source, "tune"), part="waiting wins")


@pytest.mark.parametrize(
    ("caps", "waits"),
    [((1, 8, 16), (0, 3, 6, 12, 24)), ((16, 7, 2), (24, 16, 8, 4, 2, 0)), ((4, 8), (0, 1.875, 5, 10, 20))],
)
def test_any_reasonable_grid_passes(caps, waits):
    for seed in (None, 1):
        check("tune", tuner(caps, waits), seed=seed)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rank": "np.mean", "verdict": "np.mean"}, "mean latency"),
        ({"rank": "np.mean"}, "for a lower mean latency"),
        ({"verdict": "np.mean"}, "mean latency"),
        ({"rank": "p99", "verdict": "p99"}, "p99"),
        ({"rank": "p99"}, "for a lower p99"),
        ({"caps": (16,)}, "cap of 16 is too large"),
        ({"caps": (8,)}, "cap of 8 is too large"),
        ({"caps": (1, 2, 4)}, "is too small"),
        ({"waits": (0, 1, 2)}, "ends before a clump has all arrived"),
        ({"result": "best[::-1]"}, "wrong way round"),
    ],
    ids=str,
)
def test_a_wrong_tuner_is_told_its_own_fault(change, words, failure):
    failed = failure(tuner(**change))
    assert failed.mistake is None
    assert words in failed.finding


@pytest.mark.parametrize(
    ("deadline", "words"),
    [
        ("now_ms + target_ms - batch_time_ms(size + 1)", "deadline moves later"),
        ("waiting_ms[-1] + target_ms - batch_time_ms(size)", "deadline moves later"),
        ("waiting_ms[0] + target_ms - batch_time_ms(1)", "too little time for a batch of that size"),
        ("waiting_ms[0] + target_ms / 4", "of the target unused"),
        ("target_ms - batch_time_ms(size + 1)", "should move with the arrival"),
    ],
)
def test_a_wrong_policy_is_shown_its_own_decisions(deadline, words, failure):
    failed = failure(defined(POLICY.format(deadline=deadline), "next_batch"))
    assert failed.mistake is None
    assert words in failed.finding
