"""The planner's time on 20,000-request logs, against trying every setting; and its plans for public traces."""

import time

import batchlib as bl
from batchlib import traffic
from batchlib.ops.planning.search import Search

COST = bl.TableCost({1: 10.37, 2: 10.24, 4: 10.46, 8: 11.5, 16: 16.07, 32: 29.37, 64: 55.4})  # ResNet-50 on a V100.
LOGS = {"Poisson": traffic.poisson(2000, 20_000), "bursty": traffic.bursty(2000, 20_000, 4)}
for name in ("conv", "code"):
    if path := bl.public_file(f"azure/AzureLLMInferenceTrace_{name}.csv"):
        LOGS[f"Azure {name}"] = azure = bl.read_workload(path)
        LOGS[f"Azure {name} at 500 req/s"] = traffic.rescale(azure, 500)

for name, work in LOGS.items():
    for server in ("triton", "ray"):
        start = time.perf_counter()
        plan = bl.plan(work, COST, 100, server=server)
        print(f"{name}, {server}: {time.perf_counter() - start:.1f} s (target 10). {plan.verdict}")

work, start = LOGS["bursty"], time.perf_counter()
plan = bl.plan(work, COST, 100, prefer="busy")
ours, start, every = (
    time.perf_counter() - start,
    time.perf_counter(),
    Search(work, COST, bl.TritonBatcher, 99, int, peak=1.2),
)
grid = (each for n in range(1, plan.instances + 1) for each in every.grid(100, n))
best = min((each for each in grid if every.meets(each, 100)), key=lambda each: (each.instances, every.rank(each)))
print(f"Trying every setting takes {(time.perf_counter() - start) / ours:.0f} times as long, and chooses {best}")
print(f"The planner chose: {plan.verdict}")

STEP = bl.StepCost(6, 0.025, 0.02, 0.00004, prefill_context_ms=0.0000008)  # Like an 8B model on an H100.
TRACES = {
    "azure/AzureLLMInferenceTrace_conv.csv": 1000,
    "azure/AzureLLMInferenceTrace_code.csv": 1000,
    "mooncake/conversation_trace.jsonl": 10_000,
}
for name, ttft_ms in TRACES.items():
    if path := bl.public_file(name):
        start = time.perf_counter()
        plan = bl.plan_vllm(
            bl.read_workload(path), STEP, kv_tokens=450_000, ttft_ms=ttft_ms, tpot_ms=50, max_replicas=32
        )
        print(f"{name}, vLLM: {time.perf_counter() - start:.0f} s (target 300). {plan.verdict}", flush=True)
