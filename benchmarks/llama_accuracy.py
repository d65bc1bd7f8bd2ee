"""Fits each stored run of real llama.cpp, and scores its prediction of the mean latency of its round's other loads."""

import numpy as np

import batchlib as bl
from batchlib import tokens

POLICY = bl.Continuous(max_seqs=4, token_budget=256)
LOADS = ("light", "medium", "heavy")
ROUNDS, LATER_ROUNDS = (1, 2, 3), (4, 5, 6)  # The later ones sent the same requests, on another day.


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


if __name__ == "__main__":
    for rounds in [*([number] for number in ROUNDS + LATER_ROUNDS), ROUNDS, LATER_ROUNDS]:
        runs = {name: [stored(f"{name}-{number}") for number in rounds] for name in ("probe", *LOADS)}
        lone_ms = np.concatenate([lone_tpot_ms(run) for name in LOADS for run in runs[name]])
        means = (f"{name} {np.mean([np.nanmean(run.latency_ms) for run in runs[name]]):,.0f} ms" for name in LOADS)
        print(f"Rounds {rounds}: {', '.join(means)}. A lone token took {lone_ms.min():.0f} to {lone_ms.max():.0f} ms.")
        for seen, given in runs.items():
            fit = tokens.fit_runs(given, POLICY)
            errors = ", ".join(f"{name} {error(runs[name], fit.cost):+.1%}" for name in LOADS if name != seen)
            print(f"  fitted on {seen}: {errors} (target 25%); warnings: {len(fit.warnings)}")
    same = [stored(name) for name in ("medium-5", *(f"repeat-{number}" for number in (1, 2, 3, 4)))]
    print("The same requests, five times in an hour:", *(f"{np.nanmean(run.latency_ms):,.0f} ms" for run in same))
