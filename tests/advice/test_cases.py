"""Inputs on which advice is easy to get wrong. All are invented, and the runs were simulated from a known cost."""

import json
from pathlib import Path

import numpy as np
import pytest

import batchlib as bl
from batchlib.cli import main
from batchlib.summary import percentile


@pytest.fixture(autouse=True)
def in_cases(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "cases")


@pytest.fixture
def plan(capsys):
    def run(arguments):
        capsys.readouterr()
        assert main(["plan", *arguments.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(capsys):
    def run(command):
        assert main(command.split()) == 2
        return capsys.readouterr().err.splitlines()[-1]

    return run


@pytest.fixture
def step(tmp_path):
    return tmp_path / "step.csv"


def on_the_true_server(facts, work, cost_file):
    policy = bl.Continuous(facts["max_num_seqs"], facts["max_num_batched_tokens"], facts["kv_blocks"], 64)
    return bl.generate(work, policy, bl.read_cost(cost_file), replicas=facts["replicas"], router=facts["router"])


WARM = "--server vllm --kv-tokens 192000 --ttft-ms 1000 --tpot-ms 50"


@pytest.mark.slow
def test_a_plan_from_a_warm_run_leaves_the_cache_on(plan, step):
    assert main(["fit", "warm_run.csv", "--out", str(step)]) == 0
    facts = plan(f"warm_run.csv --cost {step} {WARM}")
    assert facts["prefix_caching"] and "--no-" not in facts["config"]
    true = on_the_true_server(
        facts, bl.read_workload("warm_run_with_ids.jsonl", prefix_tokens=512), "warm_true_step.csv"
    )
    assert percentile(true.ttft_ms, 99) < 1000 and percentile(true.tpot_ms, 99) < 50
    assert plan(f"warm_run.csv --cost warm_true_step.csv {WARM} --headroom 0")["replicas"] >= 4


@pytest.mark.slow
def test_a_fit_uses_the_logs_prefix_ids(plan, step):
    assert main(["fit", "warm_run_with_ids.jsonl", "--prefix-tokens", "512", "--out", str(step)]) == 0
    cost = bl.read_cost(step)  # Nearly every token that is computed has about 3,400 before it.
    assert cost.prefill_token_ms + 3400 * cost.prefill_context_ms == pytest.approx(0.08, rel=0.02)
    facts = plan(f"warm_run_with_ids.jsonl --prefix-tokens 512 --cost {step} {WARM}")
    work = bl.read_workload("warm_run_with_ids.jsonl", prefix_tokens=512)
    assert percentile(bl.generate(work, bl.Continuous(256, 8192), cost).ttft_ms, 99) == pytest.approx(202, rel=0.02)
    true = on_the_true_server(facts, work, "warm_true_step.csv")
    assert facts["predicted_ms"]["ttft"] == pytest.approx(percentile(true.ttft_ms, 99), rel=0.05)


SMALL = "--server vllm --kv-tokens 24000 --ttft-ms 2000 --tpot-ms 60 --max-instances 16"


def test_a_fit_that_misses_its_log_saves_nothing(refusal, step):
    said = refusal(f"fit small_cache_run.csv --out {step}")
    assert "at most 23 were streaming" in said and "--kv-tokens" in said and not step.exists()


def test_told_of_the_cache_it_records_what_the_real_run_reached(plan, step):
    assert main(["fit", "small_cache_run.csv", "--kv-tokens", "24000", "--out", str(step)]) == 0
    assert bl.read_cost(step).measured.most_running == 23
    facts = plan(f"small_cache_run.csv --cost {step} {SMALL}")
    true = on_the_true_server(facts, bl.read_workload("small_cache_run.csv"), "small_cache_true_step.csv")
    assert facts["max_num_seqs"] <= 23 and percentile(true.ttft_ms, 99) < 2000
    known = plan(f"small_cache_run.csv --cost small_cache_true_step.csv {SMALL} --headroom 0")
    assert (known["replicas"], known["max_num_seqs"]) == (8, 32)


def test_rays_config_deploys_every_device_that_is_priced(plan):
    facts = plan("embed_log.csv --cost embed_cost.csv --server ray --target-ms 100 --price-per-hour 1")
    assert facts["instances"] == 3 and "max_concurrent_batches" not in facts["config"]
    assert "num_replicas=3" in facts["config"] and '{"num_gpus": 1}' in facts["config"]
    assert facts["cost_per_million_requests"] == pytest.approx(3e6 / 3600 / facts["rate_per_s"])
    arrival_ms = bl.read_workload("embed_log.csv").arrival_ms
    policy, cost = bl.RayBatcher(facts["max_batch"], facts["max_wait_ms"]), bl.read_cost("embed_cost.csv")
    runs = [bl.simulate(bl.Workload(arrival_ms[replica::3]), policy, cost) for replica in range(3)]
    assert percentile(np.concatenate([run.latency_ms for run in runs]), 99) <= facts["predicted_ms"] < 100


@pytest.mark.parametrize(
    ("name", "points_to", "words"),
    [
        ("growing_queue", "slots", "187"),
        ("stalled", "stall", "0 running"),
        ("one_engine", "routing", "another is idle"),
        ("ray_names", "nothing", "mean TTFT of 80 ms"),
    ],
)
def test_vllms_counters(name, points_to, words):
    window = bl.read_counters(f"{name}_before.prom", f"{name}_after.prom")
    assert window.points_to == points_to and words in window.evidence + window.advice


def test_an_ensemble_queues_for_the_model_inside_it():
    window = bl.read_counters("ensemble_before.prom", "ensemble_after.prom", model="pipeline")
    assert window.points_to == "queue" and "took 140 ms" in window.evidence and "120 ms at detector" in window.evidence


def test_a_closed_loop_is_no_demand(plan, refusal):
    arguments = "closed_loop_bench.json --cost step.csv --server vllm --kv-tokens 200000 --ttft-ms 1000"
    assert "--rate" in refusal(f"plan {arguments}")
    assert plan(f"{arguments} --rate 5")["rate_per_s"] == pytest.approx(5)


def test_whole_seconds_are_spread(plan):
    arguments = "whole_seconds.csv --cost step.csv --server vllm --kv-tokens 200000 --ttft-ms 120 --tpot-ms 50"
    assert plan(arguments) == plan(f"{arguments} --spread")
    assert plan(f"{arguments} --headroom 0")["replicas"] == 1 < plan(f"{arguments} --no-spread")["replicas"]


def test_a_time_that_may_be_the_end_is_asked_about(refusal, step):
    assert "--stamped" in refusal(f"fit logged_at_end.csv --out {step}")
    assert "--stamped" in refusal(
        "plan logged_at_end.csv --cost step.csv --server vllm --kv-tokens 99999 --ttft-ms 999"
    )
    assert main(["fit", "logged_at_end.csv", "--stamped", "end", "--out", str(step)]) == 0
    assert bl.read_cost(step).fixed_ms == pytest.approx(15, rel=0.03)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("no_arrivals.json", ["has no arrival times"]),
        ("token_names.csv", ["start_timestamp", "n_input_tokens", "--time-column", "--input-tokens-column"]),
    ],
)
def test_a_log_that_lacks_a_column(refusal, log, words):
    said = refusal(f"plan {log} --cost step.csv --server vllm --kv-tokens 99999 --ttft-ms 999")
    assert [word for word in words if word not in said] == []


def test_compute_times_in_ms():
    assert bl.read_cost("batch_ms.csv") == bl.TableCost({1: 3, 8: 8})
