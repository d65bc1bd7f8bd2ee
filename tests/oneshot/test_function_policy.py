import itertools
import math
from random import Random

import numpy as np
import pytest

import batchlib as bl
from batchlib import policy as rules
from batchlib import widgets
from tests.support.policies import shortest_first, size_or_timeout

COST = bl.LinearCost(6, 2)
SIX = bl.Workload([0, 2, 4, 6, 25, 27])


def a_run(rng, gap):
    start = rng.choice([0, 0, 3, 1000, 1.7e12])
    arrivals = list(itertools.accumulate((gap() for _ in range(rng.randint(0, 40))), initial=start))
    rng.shuffle(arrivals)
    keywords = {
        "instances": rng.randint(2, 4),
        "queue_limit": rng.randint(1, 8),
        "queue_timeout_ms": rng.choice([0, 2, 6, 11]),
        "cancel_after_ms": [rng.choice([1, 6, 20, math.inf]) for _ in arrivals],
        "cold_start_ms": 15,
        "clients": rng.randint(1, 6),
    }
    return bl.Workload(arrivals), {name: value for name, value in keywords.items() if rng.random() < 0.3}


@pytest.mark.parametrize("kind", ["quarters", "tenths", "any"])
def test_it_gives_the_built_in_rules_timeline(kind):
    rng = Random(kind)
    gaps = {
        "quarters": lambda: rng.randint(0, 24) / 4,
        "tenths": lambda: rng.randint(0, 30) / 10,
        "any": lambda: 6 * rng.random(),
    }
    for _ in range(500):
        (work, keywords), cap, wait = a_run(rng, gaps[kind]), rng.randint(1, 6), rng.choice([0, 2, 6, gaps[kind]()])
        own, built_in = (
            bl.simulate(work, make(cap, wait), COST, **keywords) for make in (size_or_timeout, bl.SizeOrTimeout)
        )
        for name in ("batch", "status"):
            np.testing.assert_array_equal(getattr(own, name), getattr(built_in, name))
        # Only quarters add up exactly. The function rounds other deadlines on the workload's clock, once in each batch.
        atol = 0 if kind == "quarters" else len(work) * math.ulp(work.arrival_ms.max() + 500)
        for name in ("arrival_ms", "dispatch_ms", "completion_ms"):
            np.testing.assert_allclose(getattr(own, name), getattr(built_in, name), rtol=0, atol=atol)
        assert kind != "quarters" or own.to_frame().equals(built_in.to_frame())


def test_what_it_is_shown():
    work, seen = bl.Workload([107, 100, 101, 130], samples=[1, 2, 3, 4], input_tokens=[9, 8, 7, 6]), []

    def newest(now_ms, waiting):
        seen.append((now_ms, [(one.index, one.arrival_ms, one.samples, one.input_tokens) for one in waiting]))
        return waiting[-1:]

    assert bl.simulate(work, newest, lambda size: 10).dispatch_ms.tolist() == [110, 100, 120, 130]
    assert seen[:2] == [(100, [(1, 100, 2, 8)]), (110, [(2, 101, 3, 7), (0, 107, 1, 9)])]


def test_waiting_reads_like_a_list_and_cannot_be_changed():
    def probe(now_ms, waiting):
        plain, ends = list(waiting), [None, 0, 1, 70, 150, 299, 400, -1, -70, -400]
        for start, stop, step in itertools.product(ends, ends, [None, 3, -1]):
            assert waiting[start:stop:step] == plain[start:stop:step]
        assert [waiting[at] for at in range(-300, 300)] == plain * 2
        with pytest.raises(IndexError, match="only 300"):
            waiting[300]
        with pytest.raises(TypeError):
            del waiting[0]
        with pytest.raises(AttributeError):
            waiting[0].arrival_ms = 5
        return waiting

    assert len(bl.simulate(bl.Workload([0] * 300), probe, COST).batches) == 1


def test_shortest_first_with_a_padded_cost():
    work = bl.Workload([0] * 8, input_tokens=[8, 32] * 4)
    assert bl.simulate(work, shortest_first, bl.PaddedCost(0, 1)).completion_ms.tolist() == [32, 160] * 4


def test_a_deadline_that_rounding_misses_is_no_error():
    def by_age(now_ms, waiting):
        return waiting if now_ms - waiting[0].arrival_ms >= 0.1 else bl.WaitUntil(waiting[0].arrival_ms + 0.1)

    assert bl.simulate(bl.Workload([0, 0.7]), by_age, lambda size: 0.1).dispatch_ms == pytest.approx([0.1, 0.8])


def test_capacity_and_the_widget_take_one():
    own = size_or_timeout(4, 6)
    assert bl.capacity(SIX, own, COST) == bl.capacity(SIX, bl.SizeOrTimeout(4, 6), COST)
    panel = widgets.two_policies(size_or_timeout(4, 60))
    assert "Your policy: busy for 24 ms" in panel.sentence.value
    assert panel.scene.panels[1].get_xlim()[1] > 95
    panel.move(wait=0)
    assert "Size or timeout: busy for 36 ms" in panel.sentence.value


def sends_again():
    sent = []
    return lambda now_ms, waiting: sent.append(waiting[0]) or sent[:1]


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (lambda now, waiting: None, "at 0 ms the policy returned None. Return some of"),
        (lambda now, waiting: 4, "returned 4"),
        (lambda now, waiting: "all", "returned 'all'"),
        (lambda now, waiting: [], "an empty batch"),
        (lambda now, waiting: [0], "holds 0, which is not an item"),
        (lambda now, waiting: waiting[0], "one request by itself"),
        (lambda now, waiting: waiting[:1] * 2, "request 0 twice"),
        (lambda now, waiting: itertools.repeat(waiting[0]), "request 0 twice"),
        (sends_again(), "request 0, which is not waiting"),
        (lambda now, waiting: [waiting[0]._replace(index=5)], "request 5, which is not waiting"),
        (lambda now, waiting: bl.WaitUntil(now - 1), "in the past"),
        (lambda now, waiting: bl.WaitUntil(6), "at 6 ms .* not in the future"),
        (lambda now, waiting: bl.WaitUntil(now), "not in the future"),
        (lambda now, waiting: bl.WaitUntil(math.nan), "needs a time"),
        (lambda now, waiting: bl.WaitUntil("6"), "needs a time"),
        (lambda now, waiting: bl.WaitUntil(now + 1), "never sends request 0"),
        (lambda now, waiting: bl.WaitUntil(now + 1e-7), "never sends request 0"),
        (lambda now, waiting: bl.WaitUntil(2 * now + 1), "never sends request 0"),
        (lambda now, waiting: waiting[:4] if len(waiting) >= 4 else bl.WaitUntil(math.inf), "never sends request 4"),
        (lambda now, waiting: waiting[1:] or bl.WaitUntil(now + 5), "never sends request 0"),
        (lambda waiting: waiting, "does not take those two"),
        (bl.SizeOrTimeout, "policy must be"),
    ],
)
def test_a_bad_policy_is_told_what_it_did(policy, words, monkeypatch):
    monkeypatch.setattr(rules, "MAX_WAITS", 1000)
    with pytest.raises(bl.InputError, match=words):
        bl.simulate(SIX, policy, COST)


def test_a_frame_is_the_users_own():
    run = bl.simulate(SIX, bl.SizeOrTimeout(4, 0), COST, queue_limit=2)
    frame = run.to_frame()
    assert frame.status.tolist() == ["ok", "ok", "ok", "rejected", "ok", "ok"]
    parts = frame.capacity_wait_ms + frame.fill_wait_ms + frame.service_ms
    np.testing.assert_array_equal(parts, frame.latency_ms)
    frame.loc[0, "arrival_ms"] = 99
    assert run.arrival_ms[0] == 0
