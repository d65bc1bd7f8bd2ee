"""The engine on the tiny model: scheduling never changes a token, and the steps are the simulator's."""

import itertools
from collections import deque
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

import batchlib as bl
from batchlib import engine, plots, tokens
from batchlib.engine import runner, running

MODEL = engine.Model.tiny()


def alone(prompt, made):
    """With no cache, no blocks and no batch."""

    def attention(layer, queries, keys, values):
        keys, values = keys.repeat(2, axis=1), values.repeat(2, axis=1)
        weights = np.tril(np.exp(np.einsum("qhd,khd->hqk", queries, keys) / queries.shape[-1] ** 0.5))
        return np.einsum("hqk,khd->qhd", weights / weights.sum(-1, keepdims=True), values)

    ids = list(prompt)
    for _ in range(made):
        ids.append(int(MODEL.forward(ids, range(len(ids)), [len(ids) - 1], attention).argmax()))
    return ids[len(prompt) :]


@pytest.fixture
def steps_of_1_ms(monkeypatch):
    clock = itertools.cycle([0, 0.001])
    monkeypatch.setattr(running, "time", SimpleNamespace(perf_counter=lambda: next(clock)))


def drawn(seed):
    """Prompts made of shared pieces, with a tail of their own, and settings that leave little room."""
    rng = Random(seed)
    size, requests = rng.choice([1, 2, 4, 16]), rng.randint(2, 9)
    ids = [[rng.randrange(2) for _ in range(rng.randint(0, 3))] for _ in range(requests)]
    prompts = [
        [10 * piece + at for piece in pieces for at in range(4)] + [100 + own] * rng.randint(1, 9)
        for own, pieces in enumerate(ids)
    ]
    outputs = [rng.randint(1, 12) for _ in prompts]
    arrivals = [rng.choice([0, rng.randint(0, 30), rng.uniform(0, 30)]) for _ in prompts]
    work = bl.Workload(arrivals, None, list(map(len, prompts)), outputs, ids, 4)
    blocks = -(-int((work.input_tokens + outputs).max()) // size) + rng.choice([0, 1, 3])
    limits = rng.randint(1, 6), rng.choice([1, 3, 8, 64]), blocks, size
    others = [tokens.Unchunked(*limits), tokens.Reserving(*limits), tokens.TGI(*limits), tokens.Static(limits[0])]
    policy = rng.choice(others) if seed % 3 == 0 else bl.Continuous(*limits, prefix_caching=seed % 3 == 1)
    return prompts, work, policy


def test_scheduling_never_changes_a_token_and_the_steps_are_the_simulators(steps_of_1_ms):
    seen = np.zeros(3)
    for seed in range(90):
        prompts, work, policy = drawn(seed)
        run = engine.run(MODEL, prompts, work.output_tokens, policy, work.arrival_ms)
        assert run.output_ids == list(map(alone, prompts, work.output_tokens)), seed
        real, simulated = run.generation, bl.generate(work, policy, bl.StepCost(1, 0, 0, 0))
        for name in ("step", "request", "tokens", "blocks", "kind"):
            assert getattr(real.steps, name).tolist() == getattr(simulated.steps, name).tolist(), (seed, name)
        for name in ("dispatch_ms", "first_token_ms", "completion_ms", "cached_tokens", "recomputed_tokens"):
            assert getattr(real, name) == pytest.approx(getattr(simulated, name)), (seed, name)
        seen += real.preemptions.any(), real.cached_tokens.any(), (~real.steps.emits).any()
    assert seen.min() >= 10


@pytest.mark.parametrize("fault", ["positions", "mask", "row"])
def test_the_tiny_model_shows_a_fault(fault, monkeypatch):
    random = np.random.default_rng(0)
    prompts = random.integers(4096, size=(40, 9)).tolist()
    right = [alone(prompt, 4) for prompt in prompts]
    prepare, buckets = runner.prepare, engine.Runner._buckets

    def wrong_batch(step, size):
        batch = prepare(step, size)
        if fault == "row":  # One row of the context is its neighbour's.
            return replace(batch, context_rows=[np.r_[rows[1], rows[1:]] for rows in batch.context_rows])
        return batch

    def wrong_positions(ids, positions, *rest, forward=MODEL.forward):
        return forward(ids, np.arange(len(ids)), *rest)

    monkeypatch.setattr(runner, "prepare", wrong_batch)
    if fault == "positions":
        monkeypatch.setattr(MODEL, "forward", wrong_positions)
    if fault == "mask":
        unmasked = lambda self, batch: [each._replace(mask=each.mask.clip(0)) for each in buckets(self, batch)]  # noqa: E731
        monkeypatch.setattr(engine.Runner, "_buckets", unmasked)
    wrong = [engine.run(MODEL, [prompt], 4, bl.Continuous(1, 6)).output_ids[0] for prompt in prompts]
    assert sum(one != other for one, other in zip(right, wrong, strict=True)) >= 36


def test_an_answer_hits_on_an_earlier_answer():
    first = [*range(5), *alone(range(5), 12)]
    run = engine.run(MODEL, [range(5), [*first, 7]], [12, 3], bl.Continuous(1, kv_blocks=20, block_size=4))
    assert run.generation.cached_tokens.tolist() == [0, 16] and run.output_ids[1] == alone([*first, 7], 3)


@pytest.mark.parametrize("policy", [engine.POLICY, tokens.Static(2)])
def test_an_answer_ends_at_the_stop_token(policy, monkeypatch):
    whole, other = alone([1, 2], 8), alone([9], 8)
    monkeypatch.setattr(MODEL, "config", replace(MODEL.config, stop_ids=(whole[2],)))
    run = engine.run(MODEL, [[1, 2], [9]], 8, policy)
    assert run.output_ids == [whole[:3], other] and run.generation.output_tokens.tolist() == [3, 8]
    assert engine.run(MODEL, [[1, 2]], 8, policy, ignore_eos=True).output_ids == [whole]


class ShortestFirst(tokens.Scheduler):
    def admit(self, budget):
        self.waiting = deque(sorted(self.waiting, key=lambda request: request.output))
        return super().admit(budget)


@pytest.mark.parametrize("caching", [None, False])
def test_your_own_scheduler(caching):
    policy = bl.Continuous(1, prefix_caching=caching)
    run = engine.run(MODEL, [[1], [2], [3]], [5, 2, 3], policy, scheduler=ShortestFirst)
    assert run.output_ids == [alone([1], 5), alone([2], 2), alone([3], 3)]
    assert run.generation.completion_ms.argsort().tolist() == [1, 2, 0]
    assert "steps" in plots.slots({"": run.generation}).alt and run.generation.summary().served == 3
    assert not run.step()


class Swaps(tokens.Scheduler):
    def preempt(self, request):
        self.release(request)
        self.waiting.appendleft(request)


class DropsWhatItAllocated(tokens.Scheduler):
    def plan(self):
        return super().plan()[-1:]


class Idle(tokens.Scheduler):
    def plan(self):
        return []


@pytest.mark.parametrize(
    ("scheduler", "caching", "words"),
    [
        (Swaps, False, "not in the cache|too few blocks"),
        (DropsWhatItAllocated, True, "not in the cache"),
        (Idle, True, "never finishes"),
    ],
)
def test_a_scheduler_that_would_give_wrong_tokens_is_refused(scheduler, caching, words):
    policy = bl.Continuous(kv_blocks=5, block_size=2, prefix_caching=caching)
    with pytest.raises(bl.InputError, match=words):
        engine.run(MODEL, [[1, 2, 3], [1, 2, 4]], 6, policy, scheduler=scheduler)


@pytest.mark.parametrize(
    ("prompts", "options", "words"),
    [
        ([], {}, "list of prompts"),
        (["hello"], {}, "tokenizer.encode"),
        ([1, 2], {}, "list of prompts"),
        ([[1], []], {}, "request 1: a prompt is"),
        ([[4096]], {}, "0 to 4,095"),
        ([[-1]], {}, "0 to 4,095"),
        ([[1.5]], {}, "token ids"),
        ([[1]], {"max_tokens": 0}, "max_tokens"),
        ([[1]], {"max_tokens": [1, 2]}, "max_tokens has 2"),
        ([[1]], {"max_tokens": 10**9}, "context of 8,192"),
        ([[1] * 20], {"policy": bl.Continuous(kv_blocks=1)}, "no room"),
        ([[1]], {"policy": bl.Continuous(kv_blocks=10**14)}, "too large"),
        ([[1]], {"policy": 4}, "policy must be"),
        ([[1]], {"arrival_ms": [-1]}, "arrival_ms"),
        ([[1]], {"arrival_ms": [0, 1]}, "arrival_ms"),
    ],
)
def test_bad_input(prompts, options, words):
    with pytest.raises(bl.InputError, match=words):
        engine.run(MODEL, prompts, **{"max_tokens": 2} | options)


def test_measure_recovers_a_known_cost(monkeypatch):
    now_s = [0.0]

    def run_step(step):
        context = sum(request.computed for request, tokens in step if tokens == 1)
        total = sum(tokens for _, tokens in step)
        now_s[0] += ((10 if total == 1 else 30 + total) + 2 * len(step) + 0.01 * context) / 1000

    monkeypatch.setattr("batchlib.engine.measuring.time", SimpleNamespace(perf_counter=lambda: now_s[0]))
    cost = engine.measure(MODEL, bl.Continuous(8, 100), run_step=run_step)
    assert cost.time_ms == pytest.approx({size: 10 if size == 1 else 30 + size for size in cost.time_ms})
    assert (cost.per_request_ms, cost.context_token_ms, max(cost.time_ms)) == pytest.approx((2, 0.01, 100))


@pytest.mark.parametrize("policy", [engine.POLICY, bl.Continuous(1, 1), bl.Continuous(40, 20, 3, 4)])
def test_a_measured_table_covers_its_policy(policy):
    work = bl.Workload([0] * 50, None, [9] * 50, [3] * 50)
    assert bl.generate(work, policy, engine.measure(MODEL, policy, repeats=1)).latency_ms.min() > 0
