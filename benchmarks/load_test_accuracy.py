"""Predicts the stored load tests of `batchlib serve` and llama.cpp, from their round's probe, its light load, or both."""

import numpy as np

import batchlib as bl
from batchlib import tokens

POLICY = bl.Continuous(max_seqs=4, token_budget=256)
ENGINE = bl.Continuous(max_seqs=16, token_budget=256)
LOADS = ("light", "medium", "heavy")
ROUNDS, PROBED_ROUNDS = (1, 2, 3), (4, 5, 6)


def stored(name):
    return bl.read_generation(bl.recorded_load_test(name))


def means_ms(real, cost, policy=POLICY):
    """The predicted and the real mean latency of those that were answered. A failed request counts as far as it got."""
    work = bl.Workload(real.work.arrival_ms, None, real.work.input_tokens, np.maximum(real.work.output_tokens, 1))
    return [run.latency_ms[real.served].mean() for run in (bl.generate(work, policy, cost), real)]


def error(runs, cost, policy=POLICY):
    predicted_ms, real_ms = np.mean([means_ms(run, cost, policy) for run in runs], axis=0)
    return predicted_ms / real_ms - 1


def lone_tpot_ms(run):
    """Of the requests that had the server to themselves, which shows the machine's own speed."""
    others = (run.work.arrival_ms < run.completion_ms[:, None]) & (run.completion_ms > run.first_token_ms[:, None])
    return run.tpot_ms[(others.sum(axis=1) == 1) & (run.output_tokens > 1)]


def fitted(*names, policy=POLICY):
    return tokens.fit_runs([stored(name) for name in names], policy).cost


if __name__ == "__main__":
    print("Each run's mean latency, and the error from its round's probe (target 15%), its light load, and both")
    for server, policy, rounds in (("engine-", ENGINE, ROUNDS), ("", POLICY, PROBED_ROUNDS)):
        for number in rounds:
            probe, light = f"{server}probe-{number}", f"{server}light-{number}"
            costs = [fitted(*names, policy=policy) for names in ([probe], [light], [probe, light])]
            for name in (f"{server}{load}-{number}" for load in LOADS):
                run = stored(name)
                errors = ", ".join(f"{error([run], cost, policy):+.1%}" for cost in costs)
                print(f"{name}, {np.nanmean(run.latency_ms):,.0f} ms: {errors}; {(~run.served).sum()} failed")
