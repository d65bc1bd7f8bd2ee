"""Mooncake's hour on 8 replicas, against vLLM's own scheduler on part of it. Set VLLM_VENV as docs/recorder.md says."""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from measuring import medians, peak_mb

import batchlib as bl
from batchlib import traffic
from batchlib.workload import select

sys.path.insert(0, str(Path(__file__).parents[1]))
from recorder import on_vllm

PART_MS = 300_000
hour = bl.read_workload(bl.public_file("mooncake/conversation_trace.jsonl") or sys.exit(1))
policy = bl.Continuous(256, 8192, 8000, 64, prefix_caching=True)
cost = bl.StepCost(6, 2**-5, 2**-5, 2**-15, prefill_context_ms=2**-20)  # Exact as floats, so both clocks agree.


def serve(work, router="prefix"):
    return bl.generate(work, policy, cost, replicas=8, router=router)


routers, half = ("round_robin", "least_loaded", "prefix"), traffic.window(hour, 0, hour.arrival_ms[len(hour) // 2])
*seconds, half_s = medians(*(partial(serve, hour, name) for name in routers), lambda: serve(half), repeats=3)
print(", ".join(f"{router} {took:.1f} s" for router, took in zip(routers, seconds, strict=True)))
print(f"peak {peak_mb():.0f} MB (target under 1,000); the hour takes {seconds[-1] / half_s:.1f} times its first half")
if "VLLM_VENV" not in os.environ:
    sys.exit("Set VLLM_VENV to time vLLM's scheduler too.")

part = traffic.window(hour, 0, PART_MS)
ours = serve(part)
shares = [ours.replica == number for number in range(8)]
jobs = [on_vllm.job(select(part, rows, part.arrival_ms[rows]), policy, cost) for rows in shares]
theirs = on_vllm.record(jobs, Path(os.environ["VLLM_VENV"]))["runs"]
for rows, run in zip(shares, theirs, strict=True):
    for column in ("first_token_ms", "completion_ms", "cached_tokens", "preemptions"):
        np.testing.assert_array_equal(getattr(ours, column)[rows], run[column])
each_ms, peer_ms = 1000 * max(seconds) / len(hour), 1000 * sum(run["seconds"] for run in theirs) / len(part)
print(f"the first {len(part):,} requests have identical times and hits in vLLM, which takes {peer_ms:.1f} ms a request")
print(f"the slowest router takes {each_ms:.2f} ms a request: {peer_ms / each_ms:.0f}x (target 10x)")
