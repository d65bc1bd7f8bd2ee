import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import batchlib as bl
from batchlib import plots, traffic
from batchlib.ops.planning import criteria, fleet
from recorder import load_tests, vllm_flags

STEP, CPU = bl.StepCost(17, 0.086, 0.034, 0.00014), bl.StepCost(18, 10, 20, 0)
CHATS = traffic.poisson(9, 150, input_tokens=traffic.lengths(150, 800), output_tokens=traffic.lengths(150, 60, seed=1))
SHORT = traffic.poisson(0.5, 60, input_tokens=[10, 50, 200] * 20, output_tokens=[20, 10] * 30)
STORED = json.loads((Path(__file__).parent / "vllm-0.35.0-flags.json").read_text(encoding="utf-8"))


def replay(plan, work, cost):
    """From the flags, as a server would take them."""
    words = plan.config.split()
    seqs, budget = (int(words[words.index(flag) + 1]) for flag in ("--max-num-seqs", "--max-num-batched-tokens"))
    policy = bl.Continuous(seqs, budget, plan.kv_blocks, plan.block_size)
    return bl.generate(work, policy, cost, replicas=plan.replicas, router=plan.router)


def assert_predicts(plan, run):
    for name in ("ttft", "tpot", "latency"):
        times = getattr(run, f"{name}_ms")
        assert plan.mean_ms[name] == pytest.approx(np.nanmean(times))
        nearest_rank = np.nanpercentile(times, plan.percentile, method="inverted_cdf")
        assert plan.predicted_ms[name] == pytest.approx(nearest_rank)
        assert plan.predicted_ms[name] <= plan.targets.get(name, np.inf)


def test_the_flags_do_what_the_plan_says_on_the_fewest_replicas():
    targets = {"ttft_ms": 1500, "tpot_ms": 40, "percentile": 95}
    plan = bl.plan_vllm(CHATS, STEP, 2588, **targets)
    assert_predicts(plan, replay(plan, CHATS, STEP))
    assert plan.replicas > 1
    assert not bl.plan_vllm(CHATS, STEP, 2588, max_replicas=plan.replicas - 1, **targets).feasible
    assert "TPOT" in plots.frontier(plan).alt


def test_the_flags_are_those_that_vllm_accepted():
    """If the flags change, record them again with `python -m recorder vllm-flags`."""
    given = vllm_flags.cases()
    assert given == [{key: stored[key] for key in case} for case, stored in zip(given, STORED["cases"], strict=True)]
    assert all(map(vllm_flags.agrees, STORED["cases"]))
    accepted = [case for case in STORED["cases"] if "accepted" in case]
    assert all(case["accepted"]["logged_tokens"] == case["kv_tokens"] for case in accepted)
    assert max(case["accepted"]["max_num_seqs"] for case in accepted) == 1024
    assert len(accepted) < len(given)


@pytest.mark.parametrize(("ttft_ms", "tpot_ms"), [(9000, 400), (20_000, 120)])
def test_on_a_cpu_it_is_as_good_as_trying_everything(ttft_ms, tpot_ms):
    def strain(seqs, budget):
        run = bl.generate(SHORT, bl.Continuous(seqs, budget), CPU)
        return max(
            criteria.safe_target_ms(run.ttft_ms, 90) / ttft_ms, criteria.safe_target_ms(run.tpot_ms, 90) / tpot_ms
        )

    plan = bl.plan_vllm(
        SHORT, CPU, kv_tokens=8192, ttft_ms=ttft_ms, tpot_ms=tpot_ms, percentile=90, headroom=0, min_token_budget=16
    )
    best = min(strain(*each) for each in product((1, 2, 4, 8, 16), (16, 32, 64, 128, 256, 2048)))
    assert strain(plan.max_num_seqs, plan.max_num_batched_tokens) <= 1.02 * best <= 1
    assert plan.replicas == 1 and plan.max_num_seqs <= 16 and plan.max_num_batched_tokens <= 512


def test_the_slots_can_be_capped():
    work = traffic.even(20, 40, input_tokens=[10] * 40, output_tokens=[20] * 40)
    free, capped = (bl.plan_vllm(work, STEP, 2588, ttft_ms=100, max_seqs=most, headroom=0) for most in (1024, 3))
    assert (free.replicas, free.max_num_seqs) == (1, 16)
    assert (capped.replicas, capped.max_num_seqs) == (3, 3)


def test_a_target_for_tpot_alone_leaves_nobody_queueing_needlessly():
    plan = bl.plan_vllm(SHORT, STEP, 2588, tpot_ms=100)
    assert plan.predicted_ms["ttft"] < 100


def conversations(shared_by_all):
    owners = [0 if shared_by_all else turn % 7 for turn in range(70)]
    arrivals = traffic.poisson(12, 70).arrival_ms
    return bl.Workload(arrivals, None, [2100] * 70, [4] * 70, [[owner] for owner in owners], 2048)


@pytest.mark.parametrize("estimated", [False, True])
def test_prefixes_are_cached_and_routed(monkeypatch, estimated):
    monkeypatch.setattr(fleet, "QUICK_UP_TO", 0 if estimated else 10**9)
    work, options = conversations(shared_by_all=False), {"kv_tokens": 10_000, "ttft_ms": 550, "percentile": 80}
    plan = bl.plan_vllm(work, STEP, **options)
    assert_predicts(plan, run := replay(plan, work, STEP))
    assert (plan.replicas, plan.router, plan.hit_rate) == (2, "prefix", run.hit_rate)
    assert "Route by prefix" in plan.verdict
    unshared = bl.plan_vllm(bl.Workload(work.arrival_ms, None, work.input_tokens, work.output_tokens), STEP, **options)
    assert unshared.replicas > 2 and "prefix" not in unshared.config


def test_one_common_prompt_does_not_send_everyone_to_one_replica():
    work = traffic.rescale(conversations(shared_by_all=True), 40)
    plan = bl.plan_vllm(work, STEP, kv_tokens=10_000, max_seqs=1, ttft_ms=600, percentile=80)
    assert plan.replicas > 1 and plan.router == "round_robin" and plan.hit_rate > 0.8


def test_requests_with_no_tokens_are_left_out_and_counted():
    work = traffic.even(1, 22, input_tokens=[0] + [10] * 21, output_tokens=[20] * 21 + [0])
    plan = bl.plan_vllm(work, STEP, 2588, ttft_ms=100)
    assert (plan.read["requests"], plan.requests) == (22, 20)
    assert "Left out 2 requests with no input or no output." in plan.warnings


def test_refusals():
    work = traffic.rescale(CHATS, 4)
    slow = bl.plan_vllm(work, STEP, 2588, tpot_ms=10, max_replicas=2)
    assert slow.reason == "too_slow"
    assert bl.plan_vllm(work, STEP, 2588, tpot_ms=slow.nearest_target_ms["tpot"], max_replicas=2).feasible
    assert bl.plan_vllm(work, STEP, 10, tpot_ms=100).reason == "too_long"
    assert bl.plan_vllm(traffic.rescale(work, 100), STEP, 2588, tpot_ms=1e5, max_replicas=1).reason == "overloaded"


def test_a_lone_request_pays_the_overhead_and_attention():
    cost = replace(STEP, overhead_ms=300, prefill_context_ms=1e-5)
    work = traffic.even(0.01, 20, input_tokens=[10_000] * 20, output_tokens=[3] * 20)
    run = bl.generate(work, bl.Continuous(token_budget=8192), cost)
    for target, time_ms in (("ttft_ms", run.ttft_ms[0]), ("target_ms", run.latency_ms[0])):
        plan = bl.plan_vllm(work, cost, 2588, max_replicas=1, **{target: time_ms - 1})
        assert plan.reason == "too_slow" and f"is {time_ms:,.0f} ms" in plan.verdict


def test_the_price_is_of_every_replica_at_the_planned_rate():
    work = traffic.even(1, 40, input_tokens=[10] * 40, output_tokens=[20] * 40)
    plan = bl.plan_vllm(work, STEP, 2588, ttft_ms=100, max_seqs=3, rate_per_s=20, headroom=0, price_per_hour=2.4)
    assert plan.replicas == 3  # So 7.20 an hour buys 72,000 requests.
    assert (plan.cost_per_million_requests, plan.cost_per_million_output_tokens) == pytest.approx((100, 5))
    assert "5.00 per million output tokens" in repr(plan)


def test_luck_in_the_tail_does_not_buy_a_tiny_budget():
    """A budget of 16 has the lowest safe target here, but the worst p90 and mean. On real llama.cpp it tripled the p90."""
    cost = bl.StepCost(17.8, 3.92, 42.6, 0.0293, overhead_ms=259)
    options = {"kv_tokens": 8192, "max_seqs": 4, "min_token_budget": 16, "headroom": 0}
    plan = bl.plan_vllm(load_tests.load(0.5, seed=77, requests=60), cost, target_ms=12_000, percentile=90, **options)
    assert (plan.replicas, plan.max_num_seqs, plan.max_num_batched_tokens) == (1, 2, 256)


@pytest.mark.parametrize("costs", [(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)])
def test_a_cost_may_have_zeros(costs):
    assert bl.plan_vllm(SHORT, bl.StepCost(*costs), 2588, tpot_ms=1e4).feasible


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cost": bl.StepCost(0, 0, 0, 0, overhead_ms=5)}, "takes no time"),
        ({"cost": bl.LinearCost(1, 1)}, "must be the cost of a step"),
        ({"kv_tokens": None}, "KV cache once"),
        ({"kv_blocks": 100}, "KV cache once"),
        ({"kv_tokens": 100}, "kv_tokens must be"),
        ({"max_seqs": 0}, "max_seqs must be"),
        ({"price_per_hour": -1}, "price_per_hour must be"),
        ({"rate_per_s": 0}, "the rate must be"),
    ],
)
def test_bad_input(options, words):
    with pytest.raises(bl.InputError, match=words):
        bl.plan_vllm(SHORT, **{"cost": CPU, "kv_tokens": 8192, "ttft_ms": 1000} | options)
