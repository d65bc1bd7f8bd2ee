from dataclasses import replace
from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import published, tokens
from batchlib.tokens import Generation

ONE_MS = bl.StepCost(1, 0, 0, 0)


def requests(inputs, outputs, arrivals=None):
    return bl.Workload(arrivals or [0] * len(inputs), input_tokens=inputs, output_tokens=outputs)


def any_case(seed, scale=1):
    rng = Random(seed)
    n, longest = rng.randint(0, 14), rng.choice([3, 12, 60])
    work = requests(
        [rng.randint(1, longest) for _ in range(n)],
        [rng.choice([1, rng.randint(1, 8), rng.randint(1, 50)]) for _ in range(n)],
        [rng.choice([0, 10, rng.randint(0, 300)]) / scale for _ in range(n)],
    )
    blocks = rng.choice([None, rng.randint(1, 12), rng.randint(8, 40)])
    policy = bl.Continuous(rng.randint(1, 8), rng.choice([1, 3, 8, 20, 200]), blocks, rng.choice([1, 2, 4, 16]))
    return (
        work,
        policy,
        bl.StepCost(*(rng.choice([0, 1, 2, 7]) / scale for _ in range(3)), rng.choice([0, 0, 1]) / scale),
    )


def test_generate_equals_the_plain_scheduler():
    preempted = rejected = 0
    for seed in range(3000):
        case = any_case(seed, scale=[1, 10][seed % 2])
        fast, plain = bl.generate(*case), bl.generate(*case, scheduler=tokens.Scheduler)
        for name in ("dispatch_ms", "first_token_ms", "completion_ms", "preemptions", "recomputed_tokens"):
            np.testing.assert_array_equal(getattr(fast, name), getattr(plain, name), f"{name}, seed {seed}")
        preempted, rejected = preempted + fast.preemptions.any(), rejected + (not fast.served.all())
    assert min(preempted, rejected) > 150


def test_ties_do_not_depend_on_rounding():
    for seed in range(500):
        whole, tenths = bl.generate(*any_case(seed)), bl.generate(*any_case(seed, scale=10))
        np.testing.assert_allclose(10 * tenths.completion_ms, whole.completion_ms)


@pytest.mark.parametrize("kind", [bl.Continuous, tokens.Unchunked, tokens.Reserving, tokens.TGI, tokens.Static])
def test_every_policy_keeps_its_limits_and_emits_every_token(kind):
    for seed in range(250):
        work, policy, cost = any_case(seed)
        policy = kind(policy.max_seqs) if kind is tokens.Static else kind(**vars(policy))
        run = bl.generate(work, policy, cost)
        steps = run.steps
        assert (np.bincount(steps.request, steps.emits, len(work)) == work.output_tokens * run.served).all()
        assert len(run.gaps_ms) == (work.output_tokens - 1)[run.served].sum()
        assert steps.slots.shape[1] <= policy.max_seqs
        assert (steps.slots >= 0).sum() == len(steps.request)
        assert (steps.kv_blocks <= (policy.kv_blocks or np.inf)).all()
        assert (steps.start_ms[1:] >= steps.end_ms[:-1]).all()
        if kind in (bl.Continuous, tokens.Reserving):
            assert (np.bincount(steps.step, steps.tokens) <= policy.token_budget).all()
        if kind is not tokens.Static:
            needed = (work.input_tokens + work.output_tokens - 1)[run.served].sum()
            assert steps.tokens.sum() == needed + run.recomputed_tokens.sum()
        assert kind in (bl.Continuous, tokens.Unchunked) or not run.preemptions.any()


def test_the_four_costs():
    run = bl.generate(requests([10], [3]), bl.Continuous(token_budget=6), bl.StepCost(100, 10, 1, 0.5))
    assert run.steps.end_ms.tolist() == [160, 300, 406, 512.5]
    assert (run.ttft_ms[0], run.tpot_ms[0], run.gaps_ms.tolist()) == (300, 106.25, [106, 106.5])


def test_the_newest_is_preempted_and_recomputes():
    run = bl.generate(requests([2, 2, 9], [4, 4, 1]), bl.Continuous(kv_blocks=4, block_size=2), ONE_MS)
    assert run.steps.slots.tolist() == [[0, 1], [0, 1], [0, 1], [0, -1], [1, -1]]
    assert (run.preemptions.tolist(), run.recomputed_tokens.tolist()) == ([0, 1, 0], [0, 4, 0])
    assert (run.status.tolist(), run.steps.tokens[-1]) == (["ok", "ok", "rejected"], 5)
    assert np.isnan([run.completion_ms[2], run.ttft_ms[2]]).all()


def test_a_static_batch_holds_everyone_to_the_end():
    run = bl.generate(requests([1] * 5, [3, 13, 4, 2, 1]), tokens.Static(4), ONE_MS)
    assert run.completion_ms.tolist() == [13, 13, 13, 13, 14]
    assert (run.steps.emits[:52].sum(), (run.steps.step < 13).sum()) == (22, 52)


def test_reserving_admits_fewer():
    work, limits = requests([4, 4], [2, 2]), {"kv_blocks": 4, "block_size": 4}
    assert bl.generate(work, bl.Continuous(**limits), ONE_MS).completion_ms.tolist() == [2, 2]
    assert bl.generate(work, tokens.Reserving(**limits, max_output=8), ONE_MS).completion_ms.tolist() == [2, 4]


def test_tgis_two_knobs():
    work, policy = requests([1] * 5, [30] * 4 + [1], [0] * 4 + [2]), tokens.TGI(waiting_served_ratio=0.5)
    assert bl.generate(work, policy, ONE_MS).first_token_ms[4] == 1 + 20 + 1
    assert bl.generate(work, replace(policy, max_waiting_tokens=5), ONE_MS).first_token_ms[4] == 1 + 5 + 1
    eager = bl.generate(work, replace(policy, waiting_served_ratio=0.25), ONE_MS)
    assert (eager.first_token_ms[4], eager.gaps_ms.max()) == (3, 2)


def test_goodput_needs_every_target():
    run = Generation(requests([1] * 4, [3, 3, 1, 3]), [10, 90, 10, np.nan], [90, 100, 10, np.nan])
    summary = run.summary(ttft_ms=10, tpot_ms=5)
    assert (summary.served, summary.on_time, summary.goodput_per_s, summary.tokens_per_s) == (3, 1, 10, 70)
    assert summary.mean_tpot_ms == 22.5
    assert "rejected" in repr(run)


def test_a_very_long_output_is_one_jump():
    assert bl.generate(requests([1], [10**8]), bl.Continuous(), ONE_MS).completion_ms[0] == 10**8


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Generation(requests([1], [2], [5]), [4], [9]), "request 0 has its first token before it arrives"),
        (lambda: Generation(requests([1], [2]), [4], [3]), "request 0 completes before its first token"),
        (lambda: Generation(requests([1], [2]), [4], [np.nan]), "request 0 has a time that is not finite"),
        (lambda: bl.generate(bl.Workload([0]), bl.Continuous(), ONE_MS), "input_tokens and output_tokens"),
        (lambda: bl.generate(requests([1, 1], [1, 0]), bl.Continuous(), ONE_MS), "request 1: output_tokens is 0"),
        (lambda: bl.generate(requests([10**8], [1]), bl.Continuous(token_budget=1), ONE_MS), "separate steps"),
        (lambda: bl.generate(requests([1], [10**12]), bl.Continuous(), ONE_MS), "at most 1,000,000,000 tokens"),
        (lambda: bl.Continuous(token_budget=0), "token_budget"),
        (lambda: bl.Continuous(kv_blocks=0), "kv_blocks"),
        (lambda: bl.StepCost(1, -1, 0, 0), "prefill_token_ms"),
    ],
)
def test_bad_input(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_kv_bytes_and_the_roofline():
    assert tokens.ModelShape(8e9, layers=32, kv_heads=8, head_dim=128).kv_bytes_per_token == 131_072
    llama = tokens.ModelShape(70e9, 80, 8, 128)
    assert tokens.roofline_ms(llama, 2, 1000, tokens=1) == pytest.approx(70)
    assert tokens.roofline_ms(llama, 2, 1000, tokens=1000) == pytest.approx(140)
    for size, measured_ms in published.LLAMA_70B_DECODE_H100.time_ms.items():
        assert tokens.roofline_ms(llama, 8 * 3.35, 8 * 989, size, size * 576) < measured_ms
