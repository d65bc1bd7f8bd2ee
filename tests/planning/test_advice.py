"""That a config does what its plan says, and that a plan shows what it was made from."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import batchlib as bl
from batchlib import plots, traffic
from batchlib.workload import Source

COST = bl.TableCost({1: 8, 2: 10, 4: 14, 8: 22})


def test_a_quick_model_in_light_traffic_is_not_told_to_wait():
    quickest, least_busy = (
        bl.plan(traffic.poisson(1, 700), bl.TableCost({1: 5, 8: 12}), 1000, prefer=each) for each in ("latency", "busy")
    )
    assert (quickest.max_wait_ms, quickest.predicted_ms, quickest.binding_limit) == (0, pytest.approx(5), "traffic")
    assert least_busy.max_wait_ms == 700
    for plan, other in ((quickest, least_busy), (least_busy, quickest)):
        assert all(value == getattr(other, key) for key, value in plan.alternative.items() if key != "median_ms")
    assert re.search("least busy .* a timeout of 700 ms", repr(quickest))
    assert "least busy" in plots.frontier(quickest).alt


def test_it_does_wait_where_that_is_quicker():
    clumps = bl.Workload(np.add.outer(100 * np.arange(40), [0, 0.5, 1, 1.5]).ravel())
    plan = bl.plan(clumps, bl.LinearCost(20, 1), 60)
    assert plan.max_wait_ms > 0 and plan.predicted_ms < 0.7 * plan.baselines["zero_wait"]["predicted_ms"]


@pytest.mark.parametrize(
    ("rate", "device", "group"),
    [
        (50, "gpu", "count: 1"),
        (800, "gpu", "count: 1 kind: KIND_GPU gpus: [0, 1, 2]"),
        (800, "cpu", "count: 1 kind: KIND_CPU"),
    ],
)
def test_tritons_instances_are_where_the_plan_says(rate, device, group):
    plan = bl.plan(traffic.even(rate, 100), COST, 100, device=device, price_per_hour=3.6)
    assert f"instance_group [ {{ {group} }} ]" in plan.config.splitlines()
    assert plan.instances == (1 if rate == 50 else 3)
    assert ("on 3 machines" in plan.config) == (device == "cpu")
    assert plan.cost_per_million_requests == pytest.approx(1000 * plan.instances / rate)


def test_unequal_lengths_are_padded_first_if_that_is_needed():
    lengths, cost = 20 + 7 * np.arange(100) % 101, bl.PaddedCost(2, 0.001)
    work = traffic.even(2000, 100, input_tokens=lengths)
    plan = bl.plan(work, cost, 100)
    assert plan.verdict.startswith(f"Clients must first pad every input to {lengths.max()} tokens")
    padded = bl.Workload(work.arrival_ms, input_tokens=[plan.pad_to_tokens] * 100)
    run = bl.simulate(padded, bl.TritonBatcher(plan.max_batch, plan.max_wait_ms), cost, plan.instances)
    assert plan.predicted_ms == pytest.approx(run.summary().p99_ms)
    assert plan.baselines["unbatched"]["overloaded"]
    assert bl.plan(padded, cost, 100).pad_to_tokens is None
    assert bl.plan(work, cost, 100, server="ray").pad_to_tokens is None


def test_unequal_lengths_run_alone_if_padding_costs_more():
    work = traffic.even(100, 100, input_tokens=[10] * 99 + [2000])
    plan = bl.plan(work, bl.PaddedCost(2, 0.02), 100, prefer="busy")
    assert (plan.instances, plan.max_batch, plan.pad_to_tokens) == (1, 1, None)
    assert "each runs alone" in repr(plan)


def test_every_plan_opens_with_what_was_read():
    work = bl.Workload(np.arange(21)[::-1] * 500, input_tokens=[5] * 21, output_tokens=[0] + [5] * 20)
    columns = {"arrival_ms": "<t>", "input_tokens": "input_tokens"}
    work = replace(work, source=Source("a.csv", "a tool", columns, ("batch_size",), 1, ("2 rows were not selected",)))
    step = bl.StepCost(1, 1, 1, 0)
    plans = [
        bl.plan(work, COST, 100, rate_per_s=4),
        bl.plan(work, COST, 1, rate_per_s=4),
        bl.plan_vllm(work, step, 100, ttft_ms=100, rate_per_s=4),
        bl.plan_vllm(work, step, 1, block_size=1, ttft_ms=100, rate_per_s=4),
    ]
    assert [plan.feasible for plan in plans] == [True, False, True, False]
    for plan in plans:
        assert " ".join(repr(plan).split()).startswith(
            "Read 21 requests from a.csv (a tool), over 10 seconds: 2 req/s. Columns used: <t> for arrival_ms, "
            "input_tokens. Ignored, though they may matter: batch_size. 1 request failed. 2 rows were not selected. "
            "Rescaled to 4 req/s for this plan."
        )
        assert plan._repr_html_().startswith("<p>Read 21 requests") and "<t>" not in plan._repr_html_()
        key, read = next(iter(json.loads(plan.to_json()).items()))
        assert (key, read["requests"], read["rate_per_s"], read["ignored"]) == ("read", 21, 2, ["batch_size"])
        assert plan.rate_per_s == pytest.approx(4)
