import itertools
from collections import deque
from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import plots, tokens
from batchlib.tokens import referee, simulator

TEN_MS = bl.StepCost(10, 0, 0, 0)
THREE = bl.Workload([0, 0, 0], input_tokens=[4] * 3, output_tokens=[9, 2, 5])


class ShortestFirst(tokens.Scheduler):
    def admit(self, budget):
        self.waiting = deque(sorted(self.waiting, key=lambda request: request.output))
        return super().admit(budget)


class Unchanged(tokens.Scheduler):
    pass


def a_run(rng):
    n = rng.randint(1, 14)
    work = bl.Workload(
        [rng.choice([0, rng.randint(0, 90)]) for _ in range(n)],
        input_tokens=[rng.randint(1, 40) for _ in range(n)],
        output_tokens=[rng.randint(1, 20) for _ in range(n)],
    )
    return work, (rng.randint(1, 5), rng.randint(5, 60), rng.choice([None, 9, 14]), 4), bl.StepCost(2, 0.1, 0.2, 0.01)


@pytest.mark.parametrize("kind", [bl.Continuous, tokens.Unchunked, tokens.Reserving, tokens.TGI, tokens.Static])
def test_a_subclass_changes_only_what_it_overrides(kind):
    assert bl.generate(THREE, kind(1), TEN_MS, scheduler=ShortestFirst).completion_ms.tolist() == [160, 20, 70]
    rng = Random(0)
    for _ in range(60):
        work, limits, cost = a_run(rng)
        policy = kind(limits[0]) if kind is tokens.Static else kind(*limits)
        plain = bl.generate(work, policy, cost)
        assert bl.generate(work, policy, cost, scheduler=Unchanged).to_frame().equals(plain.to_frame())
        assert (bl.generate(work, policy, cost, scheduler=ShortestFirst).served == plain.served).all()


def test_a_closed_loop():
    run = bl.generate(THREE, bl.Continuous(), TEN_MS, clients=2)
    assert (run.arrival_ms.tolist(), run.latency_ms.tolist()) == ([0, 0, 20], [90, 20, 50])
    rng = Random(1)
    for _ in range(200):
        (work, limits, cost), clients = a_run(rng), rng.randint(1, 4)
        run = bl.generate(work, bl.Continuous(*limits), cost, clients=clients)
        slow = bl.generate(work, bl.Continuous(*limits), cost, clients=clients, scheduler=Unchanged)
        assert run.to_frame().equals(slow.to_frame())
        for i in np.flatnonzero(run.served):
            inside = ((run.arrival_ms <= run.arrival_ms[i]) & (run.arrival_ms[i] < run.completion_ms)).sum()
            assert inside <= clients
            assert run.arrival_ms[i] == work.arrival_ms[i] or run.arrival_ms[i] in run.completion_ms
        assert not run.served.any() or run.steps.end_ms[-1] == np.nanmax(run.completion_ms)


def test_the_picture_is_of_the_run_that_was_made(monkeypatch):
    turns = itertools.count()

    class Fickle(tokens.Scheduler):
        def __init__(self, policy):
            super().__init__(policy)
            self.turn = next(turns) % 2

        def admit(self, budget):
            self.waiting.rotate(self.turn)
            return super().admit(budget)

    run = bl.generate(THREE, bl.Continuous(1), TEN_MS, scheduler=Fickle)
    assert run.steps.slots[:, 0].tolist() == [0] * 9 + [1] * 2 + [2] * 5
    assert "16 steps" in plots.slots({"mine": run}).alt
    monkeypatch.setattr(simulator, "RECORDED_AT_ONCE", 0)
    with pytest.raises(bl.InputError, match="did not do the same again"):
        _ = bl.generate(THREE, bl.Continuous(1), TEN_MS, scheduler=Fickle).steps


def test_it_may_hold_out_for_an_arrival():
    class InPairs(tokens.Scheduler):
        def admit(self, budget):
            return super().admit(budget) if len(self.waiting) >= 2 else []

    pair = bl.Workload([0, 35], input_tokens=[4, 4], output_tokens=[1, 1])
    assert bl.generate(pair, bl.Continuous(), TEN_MS, scheduler=InPairs).completion_ms.tolist() == [45, 45]


def thrashes(self):
    while self.running:
        self.preempt(self.running.pop())
    return self.admit(1)


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ({"plan": lambda self: None}, "planned None, but a step is a list"),
        ({"plan": lambda self: list(self.waiting)}, "a step is a list"),
        ({"plan": lambda self: self.admit(99) * 2}, "request 0 twice"),
        ({"plan": lambda self: [(self.waiting[0], 1)]}, "request 0, which is not running"),
        (
            {"plan": lambda self: [(request, 5) for request, _ in self.admit(99)]},
            "5 tokens for request 0, which lacks 4",
        ),
        ({"admit": lambda self, budget: []}, "never finishes request 0"),
        ({"admit": lambda self, budget: self.waiting.clear() or []}, "never finishes request 0"),
        ({"advance": lambda self, step: []}, "never finishes request 0"),
        ({"plan": thrashes}, "gave nobody a new token"),
    ],
)
def test_a_bad_scheduler_is_told_what_it_did(methods, words, monkeypatch):
    monkeypatch.setattr(referee, "SPARE_STEPS", 100)
    with pytest.raises(bl.InputError, match=words):
        bl.generate(THREE, bl.Continuous(), TEN_MS, scheduler=type("Bad", (tokens.Scheduler,), methods))


@pytest.mark.parametrize(
    "keywords", [{"scheduler": ShortestFirst(bl.Continuous())}, {"scheduler": len}, {"clients": 0}]
)
def test_bad_keywords(keywords):
    with pytest.raises(bl.InputError, match=next(iter(keywords))):
        bl.generate(THREE, bl.Continuous(), TEN_MS, **keywords)
