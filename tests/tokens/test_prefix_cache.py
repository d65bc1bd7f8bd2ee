"""Prefix caching, against vLLM's own decisions and against a plain count."""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import batchlib as bl
from batchlib import tokens, traffic
from recorder import on_vllm

RUNS = on_vllm.load(Path(__file__).with_name("vllm-0.35.0.json.xz"))["runs"]
CACHING, STEP = bl.Continuous(block_size=4, prefix_caching=True), bl.StepCost(1, 0, 0, 0)


def prompts(*ids, length=9, id_tokens=4, gap_ms=100):
    n = len(ids)
    return bl.Workload(np.arange(n) * gap_ms, None, [length] * n, [3] * n, ids, id_tokens)


@pytest.mark.parametrize("caching", [False, True])
def test_every_step_is_vllms(caching):
    runs = [run for run in RUNS if run["policy"]["prefix_caching"] == caching]
    assert len(runs) >= 100 and sum(sum(run["preemptions"]) for run in runs) > 200
    assert (sum(sum(run["cached_tokens"]) for run in runs) > 10_000) == caching
    assert {run["seed"]: found for run in runs if (found := on_vllm.differences(run))} == {}


def test_the_comparison_notices_another_rule():
    flipped = [run | {"policy": run["policy"] | {"prefix_caching": False}} for run in RUNS[1:20:2]]
    assert sum("steps" in on_vllm.differences(run) for run in flipped) >= 5


def test_the_stored_runs_are_the_recorders_workloads():
    for stored, job in zip(RUNS[:6], (job for seed in range(3) for job in on_vllm.random_jobs(seed)), strict=True):
        assert stored["policy"] == job["policy"] and stored["work"]["output_tokens"] == job["work"]["output_tokens"]


@pytest.mark.parametrize(
    ("work", "cached"),
    [
        (prompts([0, 1], [0, 1]), [0, 8]),
        (prompts([0, 1], [2, 1]), [0, 0]),
        (prompts([0, 1], [0]), [0, 4]),
        (prompts([0, 1], [0, 1], length=8), [0, 4]),
        (prompts([0, 1, 2], [0, 1, 3], id_tokens=3), [0, 4]),
        (prompts([0], [0], id_tokens=512), [0, 8]),
        (prompts([0, 1], [0, 1], gap_ms=0), [0, 8]),
        (prompts([], []), [0, 0]),
    ],
)
def test_what_hits(work, cached):
    assert bl.generate(work, CACHING, STEP).cached_tokens.tolist() == cached
    assert not bl.generate(work, replace(CACHING, prefix_caching=False), STEP).cached_tokens.any()


def test_a_shared_block_counts_once():
    steps = bl.generate(prompts([0, 1], [0, 1], gap_ms=0), CACHING, STEP).steps
    assert steps.blocks[:2].tolist() == [3, 3] and steps.kv_blocks[0] == 4


def test_recomputed_tokens_are_those_that_ran_twice():
    work = bl.Workload([0] * 30, input_tokens=[20] * 30, output_tokens=traffic.lengths(30, 20, longest=60))
    runs = [bl.generate(work, bl.Continuous(32, 64, 40, 4, prefix_caching=on), STEP) for on in (False, True)]
    for run in runs:
        assert run.recomputed_tokens.sum() == run.steps.tokens.sum() - (19 + work.output_tokens).sum()
    assert 0 < runs[1].recomputed_tokens.sum() < runs[0].recomputed_tokens.sum()


def test_your_own_order_of_admission_still_hits():
    class Newest(tokens.Scheduler):
        def admit(self, budget):
            self.waiting = deque(sorted(self.waiting, key=lambda request: -request.index))
            return super().admit(budget)

    run = bl.generate(prompts([0, 1], [0, 1], gap_ms=0), CACHING, STEP, scheduler=Newest)
    assert run.cached_tokens.tolist() == [8, 0]


def test_a_scheduler_that_keeps_its_own_count_of_blocks_is_told():
    class Counting(tokens.Scheduler):
        def preempt(self, request):
            self.free_blocks += request.blocks
            request.blocks = request.computed = 0
            self.waiting.appendleft(request)

    work = bl.Workload([0, 0], input_tokens=[4, 4], output_tokens=[5, 5])
    with pytest.raises(bl.InputError, match="allocate and release"):
        bl.generate(work, replace(CACHING, kv_blocks=3), STEP, scheduler=Counting)


def test_an_endless_cache_hits_on_mooncakes_37_percent():
    path = bl.public_file("mooncake/conversation_trace.jsonl") or pytest.skip("run `batchlib fetch`")
    hour = bl.read_workload(path)
    assert (len(hour), hour.prefix_tokens, hour.input_tokens.max()) == (12_031, 512, 126_195)
    seen, hits = set(), []
    for ids, length in zip(hour.prefix_ids, hour.input_tokens.tolist(), strict=True):
        hits.append(512 * sum(piece in seen for piece in ids[: (length - 1) // 512]))
        seen.update(ids[: length // 512])
    run = bl.generate(hour, bl.Continuous(1, 2**17, None, 512, prefix_caching=True), STEP)
    assert run.cached_tokens.tolist() == hits and round(run.hit_rate, 2) == 0.37


def test_conversations_grow_and_share_only_what_they_should():
    work = traffic.conversations(1, 6, 4, system_tokens=40, seed=3)
    assert len(work) == 24 and (np.diff(work.arrival_ms) >= 0).all()
    assert work.prefix_ids == traffic.conversations(1, 6, 4, system_tokens=40, seed=3).prefix_ids
    assert len({ids[:2] for ids in work.prefix_ids}) == 1
    chats = {}
    for row, ids in enumerate(work.prefix_ids):
        chats.setdefault(ids[2], []).append(row)
    assert list(map(len, chats.values())) == [4] * 6
    for rows in chats.values():
        assert (np.diff(work.input_tokens[rows]) > work.output_tokens[rows][:-1]).all()
        assert all(work.prefix_ids[row] == work.prefix_ids[rows[-1]][: len(work.prefix_ids[row])] for row in rows)
    assert len(traffic.conversations(1, 0)) == 0


def test_windows_and_rescaling_keep_the_prefixes():
    work = prompts([0], [1], [2, 3])
    for changed, ids in ((traffic.window(work, 50, 999), ((1,), (2, 3))), (traffic.rescale(work, 1), work.prefix_ids)):
        assert (changed.prefix_ids, changed.prefix_tokens) == (ids, 4)


def test_attention_and_overhead_are_charged():
    work = bl.Workload([0, 0], input_tokens=[10, 1], output_tokens=[1, 1])
    for budget in (3, 100):
        run = bl.generate(work, bl.Continuous(1, budget), bl.StepCost(0, 0, 0, 0, 7, prefill_context_ms=1))
        assert run.completion_ms.tolist() == run.first_token_ms.tolist() == [45 + 7, 45 + 7]
    llama = tokens.ModelShape(8e9, 32, 8, 128, attention_heads=32)
    with_it, without = (
        tokens.roofline_ms(llama, 3.35, 989, 32_000, prefill=True),
        tokens.roofline_ms(replace(llama, attention_heads=None), 3.35, 989, 32_000),
    )
    assert with_it / without == pytest.approx(1.5, abs=0.03)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bl.Workload([0], input_tokens=[9], prefix_ids=[[0]]), "prefix_tokens"),
        (lambda: bl.Workload([0], prefix_ids=[[0]], prefix_tokens=4), "need input_tokens"),
        (lambda: bl.Workload([0, 1], None, [9, 9], None, [[0]], 4), "request 1 has none"),
        (lambda: prompts([0, 1, 2, 3]), "4 ids of 4 tokens"),
        (lambda: prompts([0.5]), "whole numbers"),
        (lambda: prompts(7), "whole numbers"),
        (lambda: bl.Continuous(prefix_caching="no"), "True or False"),
        (lambda: tokens.TGI(prefix_caching=True), "Continuous only"),
        (lambda: bl.generate(prompts([], length=10**8), CACHING, STEP), "set kv_blocks"),
        (lambda: traffic.conversations(1, 1000, 1000), "raise prefix_tokens"),
        (lambda: tokens.roofline_ms(tokens.ModelShape(1, 1, 1, 1), 1, 1, 1, prefill=True), "attention_heads"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(bl.InputError, match=message):
        make()
