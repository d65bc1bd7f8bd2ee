"""The numbers that the lessons and solutions state."""

import numpy as np
import pytest

import batchlib as bl
from batchlib import live, published, traffic
from batchlib.counters import triton_counters
from batchlib.course import material
from batchlib.theory import estimate
from batchlib.tokens import Reserving, Static
from tests.support.course import CHAPTERS, ROOT, read

TOY = bl.LinearCost(6, 2)
SIX = [0, 2, 4, 6, 25, 27]


def toy(arrivals, wait):
    return bl.simulate(bl.Workload(arrivals), bl.SizeOrTimeout(4, wait), TOY)


def test_chapter_1():
    for size, batch_ms, capacity in [(1, 40, 25), (8, 124, 64.5), (32, 412, 77.7), (10**6, 12_000_028, 83.3)]:
        result = estimate(40, 0.3, size, 100)
        assert (round(result.batch_ms), round(result.capacity_per_s, 1)) == (batch_ms, capacity)
        assert result.overloaded
    assert estimate(40, 0.3, 8, 20).first_latency_ms == 474
    timed_out = estimate(40, 0.3, 8, 20, 60)
    assert (timed_out.batch_size, timed_out.batch_ms, timed_out.first_latency_ms) == (2, 52, 112)

    trap = estimate(40, 0.1, 16, 200)
    assert (trap.batch_ms, trap.capacity_per_s, trap.overloaded, trap.first_latency_ms) == (
        100,
        160,
        True,
        None,
    )
    assert "overloaded" in repr(trap)
    run = bl.simulate(bl.Workload(range(0, 5000, 5)), bl.SizeOrTimeout(16, 250), bl.LinearCost(36, 4))
    assert (run.latency_ms[0], run.latency_ms[:16].mean(), run.latency_ms[15]) == (175, 137.5, 100)
    assert run.latency_ms[-1] > 1000
    assert next(size for size in range(1, 99) if not estimate(40, 0.1, size, 200).overloaded) == 37


def test_chapter_2():
    run = bl.Timeline([0, 4, 6], [6] * 3, [14] * 3)
    assert (run.wait_ms.tolist(), run.latency_ms.tolist()) == ([6, 2, 0], [14, 10, 8])
    summary = run.summary(target_ms=10)
    assert (summary.served_per_busy_s, round(summary.served_per_window_s, 1), summary.on_time) == (
        375,
        214.3,
        2,
    )
    assert TOY(4) / 4 == 3.5


@pytest.mark.parametrize(
    ("wait", "batches", "latencies", "totals"),
    [
        (0, [(0, 8), (8, 20), (25, 33), (33, 41)], [8, 18, 16, 14, 8, 14], (13, 36, 41, 4, 146.3)),
        (6, [(6, 20), (31, 41)], [20, 18, 16, 14, 16, 14], (16.33, 24, 41, 2, 146.3)),
        (2, [(2, 12), (12, 22), (27, 37)], [12, 10, 18, 16, 12, 10], (13, 30, 37, 4, 162.2)),
    ],
)
def test_the_six_requests(wait, batches, latencies, totals):
    run = toy(SIX, wait)
    s = run.summary(target_ms=15)
    assert list(zip(run.batches.dispatch_ms, run.batches.completion_ms, strict=True)) == batches
    assert run.latency_ms.tolist() == latencies
    assert (
        round(s.mean_latency_ms, 2),
        s.busy_ms,
        s.window_ms,
        s.on_time,
        round(s.served_per_window_s, 1),
    ) == totals


def test_chapter_3():
    for arrivals, wait, mean in [
        *[([0, 1, 1, 1], 0, 16.25), ([0, 1, 1, 1], 1, 14.25), ([0], 0, 8), ([0], 6, 14)],
        *[([0, 3], 6, 14.5), ([0, 3], 0, 10.5), (range(8), 0, 21.25), (range(8), 6, 20.5)],
    ]:
        assert toy(arrivals, wait).latency_ms.mean() == mean
    assert toy([0, 7], 6).latency_ms.tolist() == [14, 15]
    assert (toy(SIX, 0).capacity_wait_ms[1], toy(SIX, 0).fill_wait_ms[1]) == (6, 0)
    behind = bl.simulate(bl.Workload([0, 1], samples=[12, 1]), bl.SizeOrTimeout(12, 6), TOY)
    assert (behind.wait_ms[1], behind.latency_ms[1]) == (29, 37)


@pytest.mark.parametrize("server", ["triton-2.51", "ray-2.61"])
@pytest.mark.parametrize(("name", "wait"), [("six_requests_wait", 6), ("six_requests_no_wait", 0)])
def test_real_servers_agree_on_the_six_requests(server, name, wait):
    real = bl.recording(server, name)
    simulated = toy(real.arrival_ms, wait)
    assert real.batch.tolist() == simulated.batch.tolist()
    assert real.latency_ms == pytest.approx(simulated.latency_ms, abs=0.5)


def test_real_servers_differ_once_they_are_busy():
    batches = {"ray-2.61": [1, 1, 2], "ray-2.60": [1, 2, 3], "ray-2.46": [1, 1, 1], "triton-2.51": [1, 2, 3]}
    assert {server: bl.recording(server, "busy_expired").batch[4:].tolist() for server in batches} == batches


def test_chapter_4():
    def p99(work):
        return bl.simulate(work, bl.SizeOrTimeout(4, 0), TOY).summary().p99_ms

    assert round(p99(traffic.bursty(150, 20_000, 2.3)) / p99(traffic.poisson(150, 20_000)), 1) == pytest.approx(
        3, abs=0.2
    )
    short = np.array([p99(traffic.poisson(200, 100, seed)) for seed in range(200)])
    assert short.max() > 2 * short.min()
    assert (short < p99(traffic.poisson(200, 100_000))).mean() > 0.75
    cold = bl.simulate(traffic.poisson(200, 600), bl.SizeOrTimeout(4, 0), TOY, cold_start_ms=500)
    assert round(cold.arrival_ms[cold.latency_ms < 40][0] / 500) == 3


def test_chapter_5():
    work = bl.Workload([0] * 4, input_tokens=[8, 8, 32, 32])
    policies = bl.SizeOrTimeout(4, 0), bl.Buckets([8, 32], 4, 0)
    for fixed, each, times in [(0, 1, [128, 80]), (6, 1 / 16, [14, 17]), (6, 1 / 4, [38, 32])]:
        assert [bl.simulate(work, policy, bl.PaddedCost(fixed, each)).busy_ms for policy in policies] == times
    bert = published.BERT_BASE_T4
    assert [round(bert(size, 384) / bert(size, 128), 1) for size in (1, 8)] == [1.5, 2.7]
    assert round((traffic.lengths(4000, 60, longest=384) > 256).mean(), 2) == 0.03


def test_chapter_6():
    assert [triton_counters(toy(SIX, wait))["nv_inference_compute_infer_duration_us"] for wait in (0, 6)] == [
        60_000,
        76_000,
    ]
    assert bl.read_counters(*bl.recorded_scrapes("samples_1_3_2")).mean_batch_size == 6


def test_chapter_7():
    prefill, decode = published.LLAMA_70B_PREFILL_H100, published.LLAMA_70B_DECODE_H100
    assert (round(prefill(64) / prefill(1)), round(decode(64) / decode(1), 1)) == (55, 1.7)
    eight = bl.Workload([0] * 8, input_tokens=[20] * 8, output_tokens=[3, 13, 4, 2, 9, 3, 11, 3])
    assert [len(bl.generate(eight, kind(4), bl.StepCost(10, 0, 0, 0)).steps) for kind in (Static, bl.Continuous)] == [
        24,
        15,
    ]
    assert np.percentile(traffic.lengths(100_000, 1000, spread=1), 90) == pytest.approx(3600, rel=0.02)


def test_chapter_8():
    three = bl.Workload([0] * 3, input_tokens=[6] * 3, output_tokens=[12] * 3)
    assert bl.generate(three, bl.Continuous(3, 2048, 10, 4), bl.StepCost(10, 0, 0, 0)).preemptions.tolist() == [0, 0, 1]
    backlog = bl.Workload([0] * 300, input_tokens=[500] * 300, output_tokens=traffic.lengths(300, 300, longest=2000))
    reserved, paged = (
        bl.generate(backlog, policy, bl.StepCost(17, 0.086, 0.034, 0.00014)).summary().tokens_per_s
        for policy in (Reserving(kv_blocks=2588, max_output=2000), bl.Continuous(kv_blocks=2588))
    )
    assert round(paged / reserved, 1) == 1.7


def test_chapter_9():
    lab = live.Experiments(live=False)
    trials = [lab.prediction(load) for load in (0.3, 0.6, 0.9)]
    assert [round(100 * trial.error) for trial in trials] == [13, -37, -2]
    for trial in trials[:2]:
        assert -abs(trial.error) / 2 < trial.hindsight.latency_ms.mean() / trial.live.latency_ms.mean() - 1 < 0


def test_the_capstones_model_answer():
    rng = np.random.default_rng(0)
    clumps_ms = np.repeat(rng.uniform(60, 120, 1000).cumsum(), rng.integers(4, 9, 1000))
    photos = bl.Workload(clumps_ms + rng.uniform(0, 2, len(clumps_ms)))
    patient, eager = (bl.simulate(photos, bl.TritonBatcher(8, wait), bl.LinearCost(20, 1)) for wait in (2, 0))
    assert [run.summary().p95_ms for run in (patient, eager)] == pytest.approx([29, 47], abs=1)
    assert [round(run.summary().mean_batch_size) for run in (patient, eager)] == [6, 3]
    assert 1 <= patient.wait_ms.mean() <= 2


def test_the_points_in_the_instructors_guide():
    notebooks = (read(material.solutions(chapter)) for chapter in CHAPTERS)
    points = [sum(cell.metadata.get("nbgrader", {}).get("points", 0) for cell in each.cells) for each in notebooks]
    assert f"| Points | {' | '.join(map(str, points))} |" in (ROOT / "docs/instructor.md").read_text(encoding="utf-8")
