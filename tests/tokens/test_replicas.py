"""Several replicas, their routers, and the jumps over decodes."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import plots, tokens, traffic
from batchlib.workload import select
from recorder import on_vllm

STEP = bl.StepCost(1, 0, 0, 0)
COLUMNS = ("arrival_ms", "dispatch_ms", "first_token_ms", "completion_ms", "cached_tokens", "recomputed_tokens")


def case(seed):
    rng = Random(seed)
    job = rng.choice(on_vllm.random_jobs(1000 + seed))
    policy = bl.Continuous(**job["policy"])
    policy = replace(policy, kv_blocks=rng.choice([None, policy.kv_blocks, policy.kv_blocks // 2 + 1]))
    cost = bl.StepCost(*(rng.choice([0, 0.1, 1, 3.3]) / scale for scale in (1, 10, 10, 100, 1, 1000)))
    return bl.Workload(**job["work"]), policy, cost, rng


def assert_same(one, other, rows=slice(None)):
    for column in COLUMNS:
        np.testing.assert_array_equal(getattr(one, column)[rows], getattr(other, column), column)


def test_jumping_changes_no_time_and_nothing_that_a_router_sees():
    for seed in range(150):
        work, policy, cost, rng = case(seed)
        options = {"replicas": rng.choice([1, 2, 3]), "clients": rng.choice([None, None, 5])}
        runs, seen = [], []
        for scheduler in (None, tokens.Scheduler):
            seen.append(own := [])

            def router(request, replicas, own=own):
                own.append((request, replicas))
                return min(range(len(replicas)), key=lambda n: replicas[n].prefill_tokens - replicas[n].cached_tokens)

            runs.append(bl.generate(work, policy, cost, router=router, scheduler=scheduler, **options))
        assert seen[0] == seen[1], seed
        assert_same(*runs)


@pytest.mark.parametrize("router", ["round_robin", "least_loaded", "prefix"])
def test_each_replica_serves_its_share_as_it_would_alone(router):
    for seed in range(30):
        work, policy, cost, _ = case(seed)
        run = bl.generate(work, policy, cost, replicas=3, router=router)
        assert ((run.replica == -1) == ~run.served).all()
        for number in range(3):
            rows = run.replica == number
            assert_same(run, bl.generate(select(work, rows, work.arrival_ms[rows]), policy, cost), rows)


def test_a_router_sees_each_replica_as_it_is_at_the_arrival():
    seen = []
    work = bl.Workload([0, 0.5, 1.5, 3, 50], None, [8] * 5, [2] * 5, [[0, 1]] * 5, 4)
    policy = bl.Continuous(1, 4, 10, 4, prefix_caching=True)
    bl.generate(work, policy, STEP, replicas=2, router=lambda request, replicas: seen.append(replicas) or 0)
    assert [replicas[0] for replicas in seen] == [
        (0, 0, 0, 0, 10),
        (0, 1, 8, 4, 9),
        (1, 1, 8, 4, 8),
        (2, 0, 8, 4, 10),  # The first request finishes at this instant, and the next has not begun.
        (0, 0, 0, 4, 10),
    ]
    assert {replicas[1] for replicas in seen} == {tokens.ReplicaState(0, 0, 0, 0, 10)}


def test_the_built_in_routers():
    work = bl.Workload([0, 1, 5, 6], None, [17] * 4, [50, 1, 50, 50], [[0, 1], [2], [3], [0, 1]], 8)
    policy = bl.Continuous(block_size=4, prefix_caching=True)
    chosen = {
        name: bl.generate(work, policy, STEP, replicas=3, router=name).replica.tolist()
        for name in ("round_robin", "least_loaded", "prefix")
    }
    assert chosen == {"round_robin": [0, 1, 2, 0], "least_loaded": [0, 1, 1, 2], "prefix": [0, 1, 1, 0]}


def test_a_closed_loop_is_shared_by_the_replicas():
    work = bl.Workload([0] * 6, input_tokens=[1] * 6, output_tokens=[5, 2, 2, 2, 2, 2])
    run = bl.generate(work, bl.Continuous(1), STEP, replicas=2, router="least_loaded", clients=2)
    assert (run.arrival_ms.tolist(), run.replica.tolist()) == ([0, 0, 2, 4, 5, 6], [0, 1, 1, 1, 0, 1])


def test_the_steps_of_several_replicas_follow_a_router_that_never_repeats_itself():
    rng, work = Random(0), traffic.poisson(500, 12, input_tokens=[5] * 12, output_tokens=[4] * 12)
    run = bl.generate(work, tokens.Static(2), STEP, replicas=2, router=lambda *_: rng.randrange(2))
    steps = run.steps
    assert (steps.replica[steps.step] == run.replica[steps.request]).all()
    assert (steps.slot // 2 == run.replica[steps.request]).all() and len(run.gaps_ms) == 36
    assert plots.slots({"": run}).alt and run.to_frame()["replica"].tolist() == run.replica.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicas": 0}, "replicas must be"),
        ({"replicas": 10**6}, "at most 1,000"),
        ({"router": "random"}, "'round_robin', 'least_loaded', 'prefix' or a function"),
        *(({"replicas": 2, "router": lambda *_, n=n: n}, "request 0 the router returned") for n in (2, -1, None, 0.5)),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(bl.InputError, match=message):
        bl.generate(bl.Workload([0], input_tokens=[1], output_tokens=[1]), bl.Continuous(), STEP, **options)
