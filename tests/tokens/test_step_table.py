"""A step's time as a table, and the probe that measures one."""

from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest

import batchlib as bl
from batchlib import ops, tokens, traffic
from batchlib.cli import main
from benchmarks import load_test_accuracy, unseen_servers
from benchmarks.fit_accuracy import some_traffic, worst_error
from tests.tokens.test_generate import any_case, requests

TABLE = bl.StepTable({1: 25, 2: 73, 8: 97})


def test_a_step_takes_the_time_of_its_tokens():
    run = bl.generate(requests([2, 3], [3, 2]), bl.Continuous(), replace(TABLE, per_request_ms=1))
    # Five prompt tokens lie halfway between the last two rows. Then come two decodes, and one.
    assert run.first_token_ms.tolist() == [87, 87] and run.completion_ms.tolist() == [87 + 75 + 26, 87 + 75]


def test_the_fast_path_equals_the_plain_scheduler():
    for seed in range(1000):
        (work, policy, _), rng = any_case(seed), Random(seed)
        rows = {size: rng.choice([1, 2, 7.3]) for size in (1, rng.randint(2, 9), 200)}
        cost = bl.StepTable(rows, *(rng.choice([0, 0.1, 1]) for _ in range(4)))
        fast, plain = bl.generate(work, policy, cost), bl.generate(work, policy, cost, scheduler=tokens.Scheduler)
        for name in ("first_token_ms", "completion_ms", "preemptions"):
            np.testing.assert_array_equal(getattr(fast, name), getattr(plain, name), f"{name}, seed {seed}")


def test_a_straight_table_is_a_line():
    line, table = bl.StepCost(6, 0.5, 0.5, 0.01), bl.StepTable({1: 6.5, 2048: 1030}, context_token_ms=0.01)
    work = traffic.poisson(2, 200, input_tokens=traffic.lengths(200, 300), output_tokens=traffic.lengths(200, 40))
    assert worst_error(work, bl.Continuous(), line, table) < 1e-9


def test_a_step_outside_the_table_is_refused():
    with pytest.raises(bl.InputError, match="covers 1 to 8 tokens, and a step of 9 is outside"):
        bl.generate(requests([9], [1]), bl.Continuous(), TABLE)


@pytest.mark.parametrize("rows", [{}, [25], {0: 1}, {1.5: 1}, {1: -1}, {1: float("nan")}])
def test_bad_rows(rows):
    with pytest.raises(bl.InputError):
        bl.StepTable(rows)


def test_a_plan_keeps_to_the_tables_rows():
    work = traffic.even(0.1, 30, input_tokens=[40] * 30, output_tokens=[5] * 30)
    plan = bl.plan_vllm(work, TABLE, 100, target_ms=5000)
    assert plan.max_num_batched_tokens == 8 and plan.predicted_ms["latency"] == pytest.approx(5 * 97 + 4 * 25)


@pytest.mark.parametrize("cost", [replace(TABLE, overhead_ms=3), bl.StepCost(1, 2, 3, 4, 5, 6)])
@pytest.mark.parametrize("measured", [None, tokens.Measured(4, 100, 200, 256)])
def test_a_saved_cost_reads_back(tmp_path, cost, measured):
    (step := tmp_path / "step.csv").write_text(ops.step_cost_csv(replace(cost, measured=measured)))
    assert bl.read_cost(step) == cost and bl.read_cost(step).measured == measured


def test_the_probe_finds_a_jump_that_a_line_cannot_follow(tmp_path):
    cost, policy = (
        bl.StepTable({1: 23, 2: 71, 8: 117, 32: 226, 256: 900}, per_request_ms=1),
        bl.Continuous(16, 256, 4000),
    )
    server = unseen_servers.Server(cost, policy, None, {}, {})
    unseen_servers.probe(server, np.random.default_rng(0)).to_csv(probe := tmp_path / "probe.csv", index=False)
    step = tmp_path / "step.csv"
    assert main(["fit", str(probe), "--max-seqs", "16", "--token-budget", "256", "--out", str(step)]) == 0
    fitted = bl.read_cost(step)
    assert fitted.time_ms[2] / fitted.time_ms[1] == pytest.approx(3, rel=0.1)
    assert worst_error(some_traffic(Random(1), policy, cost, 100), policy, cost, fitted) < 0.1


def test_a_run_beside_the_probe_sets_the_tables_speed():
    """On real llama.cpp, the probe alone is too quick."""
    alone, both = load_test_accuracy.fitted("probe-4"), load_test_accuracy.fitted("probe-4", "light-4")
    heavy = [load_test_accuracy.stored("heavy-4")]
    assert load_test_accuracy.error(heavy, alone) < -0.1 and abs(load_test_accuracy.error(heavy, both)) < 0.05


@pytest.mark.parametrize("name", ["engine-probe-1", "probe-6"])
def test_a_table_does_not_turn_on_rounding(name, tmp_path):
    """Processors round differently. Here, a probe's times are stretched by a few parts in a trillion."""
    policy = load_test_accuracy.ENGINE if name.startswith("engine") else load_test_accuracy.POLICY
    probe, heavy = pd.read_csv(bl.recorded_load_test(name)), load_test_accuracy.stored(name.replace("probe", "heavy"))
    errors = []
    for parts in range(6):
        stretched = probe.assign(completion_ms=probe.completion_ms * (1 + 1e-12 * parts))
        stretched.to_csv(tmp_path / "probe.csv", index=False)
        cost = tokens.fit_runs([bl.read_generation(tmp_path / "probe.csv")], policy).cost
        errors.append(load_test_accuracy.error([heavy], cost, policy))
    assert np.ptp(errors) < 0.001
