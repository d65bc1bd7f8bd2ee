"""A fit on costs of any proportions, its doubts about itself, and the commands that lead from a run to a plan."""

import json
from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import tokens, traffic
from batchlib.cli import main
from batchlib.ops import read_step_cost
from benchmarks import llama_accuracy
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
    assert not fit.warnings and fit.seen.most_running <= policy.max_seqs


def test_a_large_overhead_is_found_when_the_other_costs_already_fit_well():
    _, error = trial(seed=2021)
    assert error < 0.03


def test_overhead_at_light_load_is_not_charged_to_prefill():
    short, long = (traffic.poisson(2, 60, input_tokens=[n] * 60, output_tokens=[100] * 60) for n in (500, 4000))
    real = bl.generate(short, bl.Continuous(), H100)
    fitted = bl.fit_step_cost(short, bl.Continuous(), real.first_token_ms, real.completion_ms)
    assert worst_error(long, bl.Continuous(), H100, fitted) < 0.03


def test_what_one_run_leaves_open_another_can_settle():
    """Lone requests cannot tell a step's fixed time from a decode's, and lone prompts of one length little more."""
    lone = traffic.even(0.1, 20, input_tokens=[50] * 20, output_tokens=[10] * 20)
    alone = bl.generate(lone, FOUR, CPU)
    fit = tokens.fit_runs([alone], FOUR)
    assert {"fixed_ms", "decode_ms"} & set(fit.rivals) and "leave open" in repr(fit)
    for rivals in fit.rivals.values():
        assert all(worst_error(lone, FOUR, CPU, rival) < 0.01 for rival in rivals)
    both = tokens.fit_runs({"lone": alone, "busy": log(CPU, FOUR)}, FOUR)
    assert not {"fixed_ms", "decode_ms", "prefill_token_ms"} & set(both.rivals)
    assert list(both.errors) == ["lone", "busy"]


def test_it_warns_when_it_cannot_reproduce_its_log():
    work = traffic.even(20, 30, input_tokens=[20] * 30, output_tokens=traffic.lengths(30, 30))
    real = bl.generate(work, bl.Continuous(32), CPU)
    with pytest.warns(UserWarning, match=r"do not reproduce the log.*streaming at once, and the fit was told of 1 "):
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
    assert main(fit) == 0 and "leave open" in capsys.readouterr().out
    for name in ("light-1", "medium-1"):
        assert abs(llama_accuracy.error([llama_accuracy.stored(name)], read_step_cost(step))) < 0.25
    assert main(fit) == 2 and "--force" in capsys.readouterr().err

    def warnings(log):
        options = ["--server", "vllm", "--kv-tokens", "8,192", "--max-seqs", "4", "--target-ms", "60000", "--json"]
        assert main(["plan", str(log), "--cost", str(step), *options]) == 0
        return " ".join(json.loads(capsys.readouterr().out)["warnings"])

    rows = "".join(f"{ms},2000,10\n" for ms in 100_000 * np.arange(20))
    (tmp_path / "long.csv").write_text(f"arrival_ms,input_tokens,output_tokens\n{rows}")
    assert "beyond what the step cost was fitted on: prompts of 2,000 tokens" in warnings(tmp_path / "long.csv")
    assert "beyond what the step cost" not in warnings(run)


def test_the_fit_never_overwrites_a_run(tmp_path, capsys):
    (run := tmp_path / "run.csv").write_bytes(saved := bl.recorded_load_test("light-1").read_bytes())
    assert main(["fit", str(run), "--out", str(run), "--force"]) == 2
    assert "is one of the runs" in capsys.readouterr().err and run.read_bytes() == saved
