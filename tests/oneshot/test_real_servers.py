import pytest

import batchlib as bl
from benchmarks.agreement import SERVERS, agreement

TOY = bl.LinearCost(6, 2)


@pytest.mark.parametrize("server", SERVERS)
def test_agreement_with_the_recordings(server):
    errors, same, batches = agreement(server)
    assert len(errors) >= 4
    assert {name: error for name, error in errors.items() if abs(error) > 0.05} == {}
    assert same >= 0.8 * batches


@pytest.mark.parametrize(
    ("policy", "dispatches"),
    [
        (bl.RayBatcher(4, 6, "2.61.0"), [15.2, 15.2, 25.2]),
        (bl.RayBatcher(4, 6, "2.48"), [15.2, 23.2, 31.2]),
        (bl.RayBatcher(4, 6, "2.9"), [21.2, 21.2, 21.2]),
        (bl.TritonBatcher(4, 6), [15.2, 23.2, 31.2]),
    ],
)
def test_the_trace_on_which_the_rules_differ(policy, dispatches):
    run = bl.simulate(bl.Workload([0, 0.4, 0.8, 1.2, 2, 10, 17]), policy, TOY)
    assert run.dispatch_ms[4:] == pytest.approx(dispatches)


def test_a_preferred_size_leaves_at_once():
    run = bl.simulate(bl.Workload([0, 1]), bl.TritonBatcher(4, 6, preferred_sizes=[2]), TOY)
    assert (run.dispatch_ms.tolist(), run.batches.reason.tolist()) == ([1, 1], ["preferred"])


def test_ray_sends_what_does_not_fit_to_the_back():
    run = bl.simulate(bl.Workload([0, 1, 2, 3], samples=[4, 3, 2, 3]), bl.RayBatcher(4, 0, "2.61"), TOY)
    assert run.batch.tolist() == [0, 1, 3, 2]
