"""`generate` against the plain step-by-step scheduler, on Azure's conversation hour."""

import sys

import numpy as np
from measuring import medians, peak_mb

import batchlib as bl


class Plain(bl.Continuous):
    """Only `Continuous` itself jumps over steps. Passing a `scheduler` would add the time to check each one."""


work = bl.read_workload(bl.public_file("azure/AzureLLMInferenceTrace_conv.csv") or sys.exit(1))
policy, cost = bl.Continuous(256, 2048, 2588, 16), bl.StepCost(8, 0.03, 0.03, 0.00005)
runs = []
ours, peer = medians(
    lambda: runs.append(bl.generate(work, policy, cost)),
    lambda: runs.append(bl.generate(work, Plain(**vars(policy)), cost)),
    repeats=3,
)
np.testing.assert_array_equal(runs[0].first_token_ms, runs[1].first_token_ms)
np.testing.assert_array_equal(runs[0].completion_ms, runs[1].completion_ms)
print(f"{len(work):,} requests: {ours:.2f} s against {peer:.1f} s, identical times: {peer / ours:.1f}x (target 5x)")
print(f"peak {peak_mb():.0f} MB (target under 500)")
