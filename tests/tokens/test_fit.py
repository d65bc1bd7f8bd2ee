import os
import sys

import numpy as np
import pytest

import batchlib as bl
from batchlib import traffic
from batchlib.tokens import Generation
from benchmarks.vllm_accuracy import LOGS, errors, fitted
from tests.support.course import ROOT, run


def assert_accurate(real, policy):
    for name, (mean, p99) in errors(real, bl.generate(real.work, policy, fitted(real, policy))).items():
        assert abs(mean) < 0.03 and abs(p99) < 0.08, name


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.slow
def test_predicts_the_unseen_half_of_a_real_log(log):
    path = bl.public_file(f"vllm/{log}/requests.jsonl") or pytest.skip("the public data is not here")
    assert_accurate(bl.read_vllm_log(path), LOGS[log])


@pytest.mark.parametrize(
    ("costs", "rate_per_s", "kv_blocks"),
    [
        ((60, 0.4, 0.2, 0.0003), 8, None),
        ((45, 0.15, 0.05, 0.001), 5, 3000),
        ((0.4, 0.001, 0.004, 1e-6), 30, None),
    ],
)
@pytest.mark.slow
def test_finds_its_own_starting_point(costs, rate_per_s, kv_blocks):
    sizes = {"input_tokens": traffic.lengths(300, 700, seed=1), "output_tokens": traffic.lengths(300, 300, seed=2)}
    work, policy = traffic.poisson(rate_per_s, 300, **sizes), bl.Continuous(128, 2048, kv_blocks)
    real = bl.generate(work, policy, bl.StepCost(*costs))
    noise = np.random.default_rng(0).normal(1, 0.005, 300)
    assert_accurate(
        Generation(work, work.arrival_ms + noise * real.ttft_ms, work.arrival_ms + noise * real.latency_ms), policy
    )


FIT_A_REAL_RUN = """
from dataclasses import astuple
from batchlib import tokens
from benchmarks.load_test_accuracy import POLICY, stored
cost = tokens.fit_runs([stored("heavy-1")], POLICY).cost
print(*(f"{value:.6g}" for value in astuple(cost)[:6]))
"""


def test_another_processor_finds_the_same_costs():
    """On x86, OpenBLAS can be made to use an old processor's routines, which round differently."""
    here, there = (
        run(sys.executable, "-c", FIT_A_REAL_RUN, cwd=ROOT, env=os.environ | setting).stdout.split()
        for setting in ({}, {"OPENBLAS_CORETYPE": "Nehalem"})
    )
    assert here == there and len(here) == 6


def test_bad_observations():
    work = bl.Workload([0, 9], input_tokens=[5, 50], output_tokens=[2, 2])
    with pytest.raises(bl.InputError, match="at least four observed times"):
        bl.fit_step_cost(work, bl.Continuous(), [1, np.nan], [2, np.nan])
    with pytest.raises(bl.ImpossibleTimeline, match="request 1 has its first token before it arrives"):
        bl.fit_step_cost(work, bl.Continuous(), [1, 2], [3, 20])
    with pytest.raises(bl.InputError, match="request 1 was served, but cannot fit"):
        bl.fit_step_cost(work, bl.Continuous(kv_blocks=1), [1, 12], [3, 20])


def test_a_log_with_a_missing_time_names_its_line(tmp_path):
    line = '{"input_toks": 5, "output_toks": 2, "queued_ts": 7, "first_token_ts": 7.5%s}\n'
    (tmp_path / "a.jsonl").write_text(line % ', "last_token_ts": 8', encoding="utf-16")
    assert bl.read_vllm_log(tmp_path / "a.jsonl").latency_ms.tolist() == [1000]
    (tmp_path / "a.jsonl").write_text(line % ', "last_token_ts": 8' + line % "")
    with pytest.raises(bl.InputError, match="line 2"):
        bl.read_vllm_log(tmp_path / "a.jsonl")


def test_a_log_reads_as_any_other_does(tmp_path):
    line = '{"input_toks": 5, "output_toks": 2, "queued_ts": 7, "first_token_ts": 7.5, "last_token_ts": 8}\n'
    (tmp_path / "a.jsonl").write_text(f"# run 1\n{line}", encoding="utf-32")
    with pytest.warns(UserWarning, match="skipped a comment") as caught:
        assert bl.read_vllm_log(tmp_path / "a.jsonl").ttft_ms.tolist() == [500]
    assert len(caught) == 1
