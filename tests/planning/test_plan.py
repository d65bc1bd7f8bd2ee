import json
import re
from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import plots, traffic
from batchlib.cli import main
from batchlib.ops.planning import criteria, search
from batchlib.ops.planning.log import sped_up

COST = bl.TableCost({1: 8, 2: 10, 4: 14, 8: 22})
RULES = {"triton": bl.TritonBatcher, "ray": bl.RayBatcher}


def served(work, server, policy, cost, instances):
    """Triton's instances share a queue, and Ray's replicas do not."""
    return search.Search(work, cost, RULES[server], 95, int, one_queue=server == "triton").serve(
        work, policy, cost, instances
    )


def replay(plan, work, cost=COST):
    return served(work, plan.server, RULES[plan.server](plan.max_batch, plan.max_wait_ms), cost, plan.instances)


def choosing_busy_ms(run):
    chosen = np.unique(run.batch[: criteria.held_out_from(len(run))])
    return (run.batches.completion_ms - run.batches.dispatch_ms)[chosen].sum()


def exhaustive(work, server, target_ms, waits):
    """Tries everything, with none of the planner's pruning. Gives the instances, least busy time and lowest p95."""
    for instances in (1, 2, 3):
        passing = []
        for cap, wait in ((cap, wait) for cap in (1, 2, 4, 8) for wait in waits):
            policy = RULES[server](cap, wait)
            run, peak = (served(log, server, policy, COST, instances) for log in (work, sped_up(work, 1.2)))
            if (
                max(criteria.safe_target_ms(times.latency_ms, 95) for times in (run, peak)) <= target_ms
                and 1.2 * bl.capacity(work, policy, COST, instances).load <= 0.95
            ):
                passing.append(run)
        if passing:
            return instances, min(map(choosing_busy_ms, passing)), min(run.summary().p95_ms for run in passing)
    return None


@pytest.mark.parametrize("requests", [200, pytest.param(1500, marks=pytest.mark.slow)])
def test_its_choices_equal_an_exhaustive_searchs(requests):
    """The longer logs go through the screen, which may settle for slightly more busy time."""
    rng, outcomes = Random(requests), set()
    for seed in range(10):
        work = traffic.bursty(rng.uniform(50, 700), requests, rng.uniform(0.5, 2.5), seed)
        server, target_ms = rng.choice(list(RULES)), rng.uniform(12, 90)
        plan = bl.plan(work, COST, target_ms, 95, server, max_instances=3, prefer="busy")
        best = exhaustive(work, server, target_ms, search.Search(work, COST, RULES[server], 95, int).waits(target_ms))
        assert plan.feasible == bool(best)
        outcomes.add(best and best[0])
        if best:
            instances, busy_ms, p95_ms = best
            run = replay(plan, work)
            assert plan.instances == instances
            assert choosing_busy_ms(run) == pytest.approx(busy_ms, rel=1e-9 if requests == 200 else 0.02)
            assert plan.predicted_ms == pytest.approx(run.summary().p95_ms)
            assert plan.alternative["predicted_ms"] <= 1.02 * p95_ms
    assert len(outcomes) >= 3


@pytest.mark.parametrize(("rate", "burstiness", "target_ms"), [(150, 1, 40), (400, 2, 80), (250, 3, 120)])
def test_the_setting_holds_on_fresh_traffic(rate, burstiness, target_ms):
    plan = bl.plan(traffic.bursty(rate, 6000, burstiness), COST, target_ms)
    fresh = [replay(plan, traffic.bursty(rate, 6000, burstiness, seed)).summary().p99_ms for seed in range(1, 11)]
    assert sum(p99 <= target_ms for p99 in fresh) >= 9
    assert plan.warnings == []


def test_headroom_is_real():
    work = traffic.poisson(150, 3000)
    plan = bl.plan(work, COST, 60)
    rate = plan.rate_per_s * (1 + plan.headroom)
    assert replay(plan, traffic.rescale(work, rate)).summary().p99_ms <= 60
    assert replay(plan, traffic.rescale(work, 1.1 * rate)).summary().p99_ms > 60


@pytest.mark.parametrize(
    ("work", "target_ms", "reason"),
    [
        (traffic.poisson(50, 1000), 7, "too_slow"),
        (traffic.even(50, 1000), 8.1, "margin"),
        (traffic.bursty(200, 3000, 4), 30, "bursts"),
        (traffic.bursty(200, 300, 4), 30, "bursts"),
    ],
)
def test_a_refusal_says_why_and_its_nearest_target_can_be_met(work, target_ms, reason):
    plan = bl.plan(work, COST, target_ms, max_instances=1)
    assert (plan.feasible, plan.reason) == (False, reason)
    assert bl.plan(work, COST, plan.nearest_target_ms, max_instances=1).feasible
    assert not bl.plan(work, COST, 0.9 * plan.nearest_target_ms, max_instances=1).feasible


def test_an_overloaded_setting_is_never_feasible_however_loose_the_target():
    plan = bl.plan(traffic.even(800, 100), COST, 10**6, max_instances=2)
    assert (plan.feasible, plan.reason, plan.nearest_target_ms) == (False, "overloaded", None)
    assert "at least 3" in plan.verdict
    assert "too few to trust a p99" in repr(plan)


def test_timestamps_in_whole_seconds_are_pointed_out():
    work = traffic.poisson(10, 600)
    assert "steps of 1,000 ms" in bl.plan(bl.Workload(work.arrival_ms.round(-3)), COST, 100).warnings[-1]
    assert "steps of" not in "".join(bl.plan(bl.Workload(work.arrival_ms.round()), COST, 100).warnings)


def test_it_stays_inside_the_cost_table():
    assert bl.plan(traffic.poisson(200, 500), bl.TableCost({1: 8, 3: 9}), 500).max_batch == 3
    with pytest.raises(bl.InputError, match="a batch of 9 is outside"):
        bl.plan(traffic.poisson(5, 50, samples=[9] * 50), COST, 500)
    with pytest.raises(bl.InputError, match="up to 32 tokens"):
        bl.plan(traffic.poisson(5, 50, input_tokens=[33] * 50), bl.TableCost({(1, 32): 5}), 500)


def test_lengths_and_samples_count():
    cost = bl.TableCost({(size, n): 4 + size * n / 50 for size in (1, 16) for n in (8, 400)})
    work = traffic.poisson(120, 2000, samples=[1, 2] * 1000, input_tokens=traffic.lengths(2000, 60, longest=400))
    plan = bl.plan(work, cost, 120, server="ray")
    assert replay(plan, work, cost).summary().p99_ms == pytest.approx(plan.predicted_ms)
    assert "batch_size_fn" in plan.config


def test_configs_are_in_each_servers_units():
    work = traffic.poisson(100, 500)
    triton, ray = (bl.plan(work, COST, 40, server=server, prefer="busy") for server in RULES)
    assert triton.max_wait_ms > 0
    assert f"max_queue_delay_microseconds: {1000 * triton.max_wait_ms:.0f} " in triton.config
    assert float(re.search(r"timeout_s=([\d.]+)", ray.config)[1]) == ray.max_wait_ms / 1000
    assert int(re.search(r"ongoing_requests=(\d+)", ray.config)[1]) >= 2 * ray.max_batch
    assert "unbatched" in plots.frontier(triton).alt
    assert '">max_batch_size' in triton._repr_html_()


CHATS = traffic.poisson(6, 60, input_tokens=traffic.lengths(60, 800), output_tokens=traffic.lengths(60, 50, seed=1))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = zip(CHATS.arrival_ms, CHATS.input_tokens, CHATS.output_tokens, strict=True)
    body = "".join(f"{time:.1f};{a};{b}\r\n".replace(".", ",") for time, a, b in rows)
    (tmp_path / "log.csv").write_text(
        f"Monday\r\nArrival_ms;input_tokens;output_tokens\r\n{body}", encoding="utf-16", newline=""
    )
    (tmp_path / "vague.csv").write_text("time\n" + "\n".join(map(str, range(30))))
    (tmp_path / "cost.csv").write_text("Batch Size;Time_ms\n1;8,5\n8;22\n")
    (tmp_path / "step.csv").write_text("fixed_ms,prefill_token_ms,decode_ms,context_token_ms\n17,0.086,0.034,0.00014\n")
    return tmp_path


def test_the_command(files, capsys):
    command = ["plan", "log.csv", "--cost", "cost.csv", "--target-ms", "50", "--json", "--picture", "a.png"]
    assert main(command) == 0
    facts = json.loads(capsys.readouterr().out)
    assert {"feasible", "max_batch", "max_wait_ms", "instances", "predicted_ms", "config"} <= set(facts)
    assert (files / "a.png").read_bytes().startswith(b"\x89PNG")
    assert main(command) == 2
    vllm = "plan log.csv --cost step.csv --server vllm --ttft-ms 3000"
    assert main(f"{vllm} --kv-blocks 2588".split()) == 0
    assert "--max-num-seqs" in capsys.readouterr().out
    assert main(f"{vllm} --kv-tokens 41,408 --max-seqs 3 --rate 2 --price-per-hour 0.9 --json".split()) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["kv_blocks"], facts["block_size"], facts["max_num_seqs"]) == (646, 64, 3)
    assert facts["cost_per_million_requests"] == pytest.approx(125 * facts["replicas"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("log.csv --cost cost.csv", "--target-ms"),
        ("log.csv --cost cost.csv --target-ms nan", "target_ms must be finite"),
        ("log.csv --cost cost.csv --target-ms 9 --percentile 101", "at most 100"),
        ("log.csv --cost cost.csv --target-ms 9 --percentile 0.95", "as in 99 for p99"),
        ("log.csv --cost step.csv --server vllm --ttft-ms 9", "--kv-blocks"),
        ("log.csv --cost cost.csv --server vllm --ttft-ms 9 --kv-blocks 9", "the cost of a step"),
        ("log.csv --cost cost.csv --target-ms 9 --max-seqs 4", "--max-seqs needs --server vllm"),
        ("log.csv --cost cost.csv --target-ms 9 --block-size 16", "--block-size needs --server vllm"),
        ("log.csv --cost cost.csv --target-ms 9 --ray-version 2.46", "--ray-version needs --server ray"),
        ("log.csv --cost step.csv --server vllm --kv-blocks 9 --prefer busy", "--prefer needs --server triton or ray"),
        ("log.csv --cost cost.csv --target-ms 9 --rate -1", "the rate must be"),
        ("vague.csv --cost cost.csv --target-ms 9", "--time-unit"),
        ("none.csv --cost cost.csv --target-ms 9", "none.csv"),
    ],
)
def test_bad_input_gets_one_line(files, capsys, arguments, words):
    assert main(["plan", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


@pytest.mark.parametrize(("time_ms", "target_ms", "warned"), [(0.008, 100, True), (0.5, 5, False), (8, 5000, False)])
def test_a_cost_that_looks_like_seconds_gets_a_warning(time_ms, target_ms, warned):
    plan = bl.plan(traffic.poisson(50, 100), bl.TableCost({1: time_ms}), target_ms)
    assert ("If its times are seconds" in str(plan)) == warned
