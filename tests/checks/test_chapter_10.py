"""The capstone's checks, on answers that they do not list."""

import textwrap

import pytest

from batchlib.checks import CheckFailed, check
from batchlib.course import COURSE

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


def failure(answer):
    with pytest.raises(CheckFailed) as raised:
        check(answer.__name__, answer)
    return raised.value


def test_a_tuner_may_try_the_full_grid_on_a_simulator_of_its_own():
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
            for wait in range(25)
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
        ({"rank": "np.mean"}, "timeout of 0 ms ends before a clump"),
        ({"verdict": "np.mean"}, "mean latency"),
        ({"verdict": "np.median"}, "median latency"),
        ({"rank": "p99", "verdict": "p99"}, "p99"),
        ({"rank": "p99"}, "You wait 2 ms where nobody more will come"),
        ({"caps": (16,)}, "cap of 16 is too large"),
        ({"caps": (8,)}, "cap of 8 is too large"),
        ({"caps": (1, 2, 4)}, "is too small"),
        ({"waits": (0, 1, 2)}, "ends before a clump has all arrived"),
        ({"caps": (1, 2)}, "cap of 2 is too small"),
        ({"waits": (6,)}, "each with many timeouts"),
        ({"waits": (1, 2, 4, 16)}, "Only a timeout of 0"),
        ({"caps": (1, 2, 4), "result": "best[::-1]"}, "wrong way round"),
        ({"result": "best[::-1]"}, "wrong way round"),
    ],
    ids=str,
)
def test_a_wrong_tuner_is_told_its_own_fault(change, words):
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
def test_a_wrong_policy_is_shown_its_own_decisions(deadline, words):
    failed = failure(defined(POLICY.format(deadline=deadline), "next_batch"))
    assert failed.mistake is None
    assert words in failed.finding


def lost_parts(answer):
    lost = []
    for part in COURSE.find(answer.__name__).parts:
        try:
            check(answer.__name__, answer, part=part.name)
        except CheckFailed:
            lost.append(part.name)
    return lost


LEAST_BUSY = """
import batchlib as bl

def tune(arrivals_ms, batch_time_ms, target_ms):
    settings = [(cap, wait) for cap in (1, 4, 16) for wait in (0, 2, 4, 16)]
    work = bl.Workload(arrivals_ms)
    runs = {each: bl.simulate(work, bl.SizeOrTimeout(*each), batch_time_ms).summary() for each in settings}
    on_time = [each for each in settings if runs[each].p95_ms <= target_ms]
    return min(on_time, key=lambda each: (runs[each].busy_ms, runs[each].p95_ms), default=None)
"""


@pytest.mark.parametrize(
    ("answer", "lost"),
    [
        (defined(LEAST_BUSY, "tune"), ["within 25", "within 5"]),
        (tuner(caps=(16,)), ["within 25", "within 5"]),
        (tuner(waits=(1, 2, 4, 16)), ["waiting loses"]),
        (tuner(verdict="0 * p95"), ["nothing is feasible"]),
        (defined(POLICY.format(deadline=0), "next_batch"), ["within 25", "within 5"]),
    ],
    ids=["least busy", "one cap", "never tries 0", "never None", "eager"],
)
def test_a_fault_loses_only_the_parts_that_name_it(answer, lost):
    assert lost_parts(answer) == lost


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("(waiting_ms), max_batch)", "(waiting_ms), 8)", "must stop at max_batch"),
        ("min(len(waiting_ms), max_batch)", "max_batch", "have not arrived"),
        (
            "max(now_ms, free_ms, waiting_ms[0] + target_ms - batch_time_ms(size + 1)), size",
            "size, now_ms",
            "way round",
        ),
        ("now_ms, free_ms), size", "now_ms, 0), size", "before free_ms"),
        ("waiting_ms[0] + target_ms - batch_time_ms(size + 1)", "float('inf')", "wait for ever"),
        ("batch_time_ms(size + 1)", "(8 + 2 * size)", "it takes 64 ms, and the target is 400"),
    ],
)
def test_a_policy_that_breaks_a_rule_is_told_which(old, new, words):
    source = POLICY.format(deadline="waiting_ms[0] + target_ms - batch_time_ms(size + 1)")
    assert words in failure(defined(source.replace(old, new), "next_batch")).finding


@pytest.mark.parametrize(
    ("delay", "words"),
    [
        ("int(1000 * ms)", "residue"),
        ("-(-1000 * ms // 1)", "residue"),
        ("round(1000 * ms) % 1_000_000", "over a second"),
        ("round(ms)", "not in microseconds"),
    ],
)
def test_a_wrong_delay_is_told_why(delay, words):
    source = f"def triton_config(cap, ms): return dict(max_batch_size=cap, max_queue_delay_microseconds={delay})"
    assert words in failure(defined(source, "triton_config")).finding


def test_a_peak_between_whole_milliseconds_counts():
    def ongoing_needed(arrivals_ms, completions_ms):
        stays = list(zip(arrivals_ms, completions_ms, strict=True))
        return max(sum(start <= now < end for start, end in stays) for now in range(100))

    assert "whole milliseconds" in failure(ongoing_needed).finding
