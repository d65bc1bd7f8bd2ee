"""A fit on costs of any proportions, when it fails, and the commands that lead from a run to a plan."""

import json
from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import tokens, traffic
from batchlib.cli import main
from benchmarks import load_test_accuracy
from benchmarks.fit_accuracy import some_traffic, trial, worst_error

CPU, H100 = bl.StepCost(20, 8, 15, 0), bl.StepCost(6, 0.004, 0.02, 0.00007, overhead_ms=15)
FOUR = bl.Continuous(4, 256)


def log(cost, policy, requests=50, seed=0):
    return bl.generate(some_traffic(Random(seed), policy, cost, requests), policy, cost)


@pytest.mark.parametrize(
    ("cost", "policy"),
    [(CPU, FOUR), (bl.StepCost(30, 4, 12, 0.01, overhead_ms=40), FOUR), (H100, bl.Continuous(256, 8192))],
)
def test_a_noise_free_log_predicts_other_traffic(cost, policy):
    fit = tokens.fit_runs([log(cost, policy)], policy)
    assert worst_error(some_traffic(Random(1), policy, cost), policy, cost, fit.cost) < 0.03
    assert fit.cost.measured.most_running <= policy.max_seqs


def test_a_large_overhead_is_found_when_the_other_costs_already_fit_well():
    _, error = trial(seed=2021)
    assert error < 0.03


def test_overhead_at_light_load_is_not_charged_to_prefill():
    short, long = (traffic.poisson(2, 60, input_tokens=[n] * 60, output_tokens=[100] * 60) for n in (500, 4000))
    real = bl.generate(short, bl.Continuous(), H100)
    fitted = bl.fit_step_cost(short, bl.Continuous(), real.first_token_ms, real.completion_ms)
    assert worst_error(long, bl.Continuous(), H100, fitted) < 0.03


def test_lone_requests_allow_no_plan_for_a_crowd():
    """They cannot tell a step's fixed time from a decode's."""
    lone = bl.generate(traffic.even(0.1, 20, input_tokens=[50] * 20, output_tokens=[10] * 20), FOUR, CPU)
    assert tokens.fit_runs([lone], FOUR).cost.measured.most_running == 1
    both = tokens.fit_runs({"lone": lone, "busy": log(CPU, FOUR)}, FOUR)
    assert both.cost.measured.most_running > 1 and list(both.errors) == ["lone", "busy"]


def test_it_fails_when_it_cannot_reproduce_its_log():
    work = traffic.even(20, 30, input_tokens=[20] * 30, output_tokens=traffic.lengths(30, 30))
    real = bl.generate(work, bl.Continuous(32), CPU)
    with pytest.raises(bl.InputError, match=r"reproduces the log.*streaming at once, which is more than --max-seqs 1"):
        bl.fit_step_cost(work, bl.Continuous(1), real.first_token_ms, real.completion_ms)


def test_bad_runs():
    for runs in ([], [bl.Workload([0])], "run.csv", log(CPU, FOUR)):
        with pytest.raises(bl.InputError, match="a list or a dictionary of runs"):
            tokens.fit_runs(runs, FOUR)
    with pytest.raises(bl.InputError, match=r"run 1: request \d+ was served, but cannot fit"):
        tokens.fit_runs([log(CPU, FOUR)], bl.Continuous(kv_blocks=1))


def test_from_a_real_run_to_a_plan(tmp_path, capsys):
    run, step = str(bl.recorded_load_test("heavy-1")), tmp_path / "step.csv"
    fit = ["fit", run, "--max-seqs", "4", "--token-budget", "256", "--kv-tokens", "8,192", "--out", str(step)]
    assert main(fit) == 0 and "Measured with up to 4 requests" in capsys.readouterr().out
    for name in ("light-1", "medium-1"):
        assert abs(load_test_accuracy.error([load_test_accuracy.stored(name)], bl.read_cost(step))) < 0.25
    assert main(fit) == 2 and "--force" in capsys.readouterr().err

    def verdict(log):
        options = ["--server", "vllm", "--kv-tokens", "8,192", "--max-seqs", "4", "--target-ms", "60000", "--json"]
        assert main(["plan", str(log), "--cost", str(step), *options]) == 0
        return json.loads(capsys.readouterr().out)["verdict"]

    rows = "".join(f"{ms},2000,10\n" for ms in 100_000 * np.arange(20))
    (tmp_path / "long.csv").write_text(f"arrival_ms,input_tokens,output_tokens\n{rows}")
    assert "prompts of up to 2,000 tokens" in verdict(tmp_path / "long.csv")
    assert verdict(run).startswith("Use ")


def test_the_fit_never_overwrites_a_run(tmp_path, capsys):
    (run := tmp_path / "run.csv").write_bytes(saved := bl.recorded_load_test("light-1").read_bytes())
    assert main(["fit", str(run), "--out", str(run), "--force"]) == 2
    assert "is one of the runs" in capsys.readouterr().err and run.read_bytes() == saved
