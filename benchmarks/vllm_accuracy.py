"""Fits the step costs on requests 0-149 of each public vLLM log, and scores the prediction of 150-299."""

import sys
import time
from dataclasses import replace

import numpy as np

import batchlib as bl
from batchlib.summary import percentile

LOGS = {
    "RTX4090_Llama-3.1-8B": bl.Continuous(max_seqs=256, token_budget=2048, kv_blocks=2588),
    "RTXPRO6000_Llama-3.1-8B": bl.Continuous(max_seqs=128, token_budget=2048),
}


def fitted(real, policy):
    hidden = np.where(np.arange(len(real)) < 150, 0, np.nan)
    return bl.fit_step_cost(real.work, policy, real.first_token_ms + hidden, real.completion_ms + hidden)


def errors(real, predicted):
    """For each metric, the relative errors of the mean and of p99."""
    pairs = {
        name: (getattr(predicted, name)[150:], getattr(real, name)[150:])
        for name in ("ttft_ms", "tpot_ms", "latency_ms")
    }
    return {
        name: (a.mean() / b.mean() - 1, percentile(a, 99) / percentile(b, 99) - 1) for name, (a, b) in pairs.items()
    }


if __name__ == "__main__":
    for log, policy in LOGS.items():
        real = bl.read_vllm_log(bl.public_file(f"vllm/{log}/requests.jsonl") or sys.exit(1))
        start = time.perf_counter()
        cost = fitted(real, policy)
        print(f"{log}: fitted in {time.perf_counter() - start:.1f} s (target 30): {cost}")
        for rule in dict.fromkeys([policy, replace(policy, kv_blocks=None)]):
            found = errors(real, bl.generate(real.work, rule, cost)).items()
            print(
                f"  kv_blocks={rule.kv_blocks}: " + "; ".join(f"{n} mean {a:+.1%}, p99 {b:+.1%}" for n, (a, b) in found)
            )
