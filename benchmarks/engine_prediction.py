"""Predicts the engine's mean latency at three loads from `engine.measure`, three times over, and prints every run.

The target is an error within 10% in eight of the nine. Each round measures a fresh table first. Its loads then take
turns step by step, each on its own clock, so that the machine's drift falls on all alike.
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

import batchlib as bl
from batchlib import engine, traffic

POLICY, REQUESTS = bl.Continuous(16, 128), 40
LOADS = (0.3, 0.6, 0.9)  # Shares of the rate at which the simulator clears a backlog.


def start(model, cost, load, seed):
    inputs = traffic.lengths(REQUESTS, median=32, longest=200, seed=seed)
    outputs = traffic.lengths(REQUESTS, median=16, longest=100, seed=1000 + seed)
    backlog = bl.generate(bl.Workload([0] * REQUESTS, None, inputs, outputs), POLICY, cost)
    rate_per_s = load * 1000 * REQUESTS / backlog.completion_ms.max()
    arrival_ms = traffic.rescale(traffic.poisson(rate_per_s, REQUESTS, seed), rate_per_s).arrival_ms
    random = np.random.default_rng(seed)
    prompts = [random.integers(300, 3000, length).tolist() for length in inputs]
    return engine.Run(model, prompts, outputs, POLICY, arrival_ms, ignore_eos=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    threadpool_limits(1)
    model, errors = engine.Model.load(), []
    for number in range(args.rounds):
        cost = engine.measure(model, POLICY)
        runs = {load: start(model, cost, load, args.seed + 10 * number + at) for at, load in enumerate(LOADS)}
        while any([run.step() for run in runs.values()]):  # noqa: C419  The list makes every run take its turn.
            pass
        for load, run in runs.items():
            real = run.generation
            real_ms, predicted_ms = real.latency_ms.mean(), bl.generate(real.work, POLICY, cost).latency_ms.mean()
            errors.append(predicted_ms / real_ms - 1)
            print(f"round {number + 1}, load {load}: measured {real_ms:,.0f} ms, error {errors[-1]:+.1%}", flush=True)
    print(f"{sum(abs(error) <= 0.1 for error in errors)} of {len(errors)} are within 10%")


if __name__ == "__main__":
    main()
