"""Fits noise-free logs made with seeded costs, from a CPU's to an H100's, and scores a prediction of other traffic."""

import math
import time
from random import Random

import numpy as np

import batchlib as bl
from batchlib import tokens, traffic

SEEDS = {"tuned on": range(2000, 2060), "not tuned on": range(5000, 5060)}
TARGET = 0.03


def between(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def some_cost(rng):
    fixed_ms = between(rng, 3, 60)
    token_ms = fixed_ms / between(rng, 2, 1500)
    overhead_ms = rng.choice([0, fixed_ms * between(rng, 0.2, 4)])
    return bl.StepCost(
        fixed_ms, token_ms, token_ms * between(rng, 0.4, 5), fixed_ms * between(rng, 2e-6, 1e-4), overhead_ms
    )


def some_traffic(rng, policy, cost, requests=200):
    """Prompts with a median of 50 to 2,000 tokens, at a load of 0.2 to 0.9."""
    seed = rng.randrange(10**6)
    prompts = traffic.lengths(requests, between(rng, 50, 2000), seed=seed)
    sizes = {"input_tokens": prompts, "output_tokens": traffic.lengths(requests, between(rng, 20, 200), seed=seed + 1)}
    backlog_ms = bl.generate(bl.Workload([0] * requests, **sizes), policy, cost).completion_ms.max()
    return traffic.poisson(rng.uniform(0.2, 0.9) * 1000 * requests / backlog_ms, requests, seed, **sizes)


def worst_error(work, policy, true, fitted):
    """Among the means of TTFT, TPOT and latency."""
    real, predicted = (bl.generate(work, policy, cost) for cost in (true, fitted))
    names = ("ttft_ms", "tpot_ms", "latency_ms")
    return max(abs(np.nanmean(getattr(predicted, name)) / np.nanmean(getattr(real, name)) - 1) for name in names)


def trial(seed):
    """The fit of one drawn server, and its worst error on other traffic."""
    rng = Random(seed)
    policy, cost = bl.Continuous(rng.choice([4, 32, 256]), rng.choice([256, 2048, 8192])), some_cost(rng)
    fit = tokens.fit_runs([bl.generate(some_traffic(rng, policy, cost), policy, cost)], policy)
    return fit, worst_error(some_traffic(rng, policy, cost), policy, cost, fit.cost)


if __name__ == "__main__":
    for name, seeds in SEEDS.items():
        errors = []
        for seed in seeds:
            start = time.perf_counter()
            _, error = trial(seed)
            errors.append(error)
            print(f"seed {seed}: {error:.2%} in {time.perf_counter() - start:.0f} s")
        within = sum(error <= TARGET for error in errors)
        print(f"{name}: {within} of {len(errors)} within {TARGET:.0%}; worst {max(errors):.2%}")
