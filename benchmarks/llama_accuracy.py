"""Predicts the mean latency of real llama.cpp's stored loads: from their round's probe, its light load, or both."""

import numpy as np

import batchlib as bl
from batchlib import tokens

POLICY = bl.Continuous(max_seqs=4, token_budget=256)
LOADS = ("light", "medium", "heavy")
ROUNDS, PROBED_ROUNDS = (1, 2, 3), (4, 5, 6)


def stored(name):
    return bl.read_generation(bl.recorded_load_test(name))


def means_ms(real, cost):
    """The predicted and the real mean latency of those that were answered. A failed request counts as far as it got."""
    work = bl.Workload(real.work.arrival_ms, None, real.work.input_tokens, np.maximum(real.work.output_tokens, 1))
    return [run.latency_ms[real.served].mean() for run in (bl.generate(work, POLICY, cost), real)]


def error(runs, cost):
    predicted_ms, real_ms = np.mean([means_ms(run, cost) for run in runs], axis=0)
    return predicted_ms / real_ms - 1


def lone_tpot_ms(run):
    """Of the requests that had the server to themselves, which shows the machine's own speed."""
    others = (run.work.arrival_ms < run.completion_ms[:, None]) & (run.completion_ms > run.first_token_ms[:, None])
    return run.tpot_ms[(others.sum(axis=1) == 1) & (run.output_tokens > 1)]


def fitted(*names):
    return tokens.fit_runs([stored(name) for name in names], POLICY).cost


if __name__ == "__main__":
    print("Each run's mean latency, and the error from its round's probe (target 15%), its light load, and both")
    for number in PROBED_ROUNDS:
        probe, light = f"probe-{number}", f"light-{number}"
        costs = fitted(probe), fitted(light), fitted(probe, light)
        for load in LOADS:
            run = stored(f"{load}-{number}")
            errors = ", ".join(f"{error([run], cost):+.0%}" for cost in costs)
            lone = f"a lone token took {np.median(lone_tpot_ms(run)):.0f} ms"
            print(
                f"{load}-{number}, {np.nanmean(run.latency_ms):,.0f} ms: {errors}; {lone}; {(~run.served).sum()} failed"
            )
