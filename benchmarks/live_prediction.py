"""Predicts a live batcher's mean latency from cost tables measured beforehand, then runs it, on DistilBERT.

The target is an error within 15% at loads of 30% and 60%. A shared machine's speed drifts within seconds, so tables and
live traffic take turns: each short round is predicted from the table taken just before it, and the rounds are pooled.
It needs the model extra and an idle machine. With --store it runs chapter 9's experiments instead, and rewrites the run
that the package carries. That has six rounds, a number fixed beforehand, and keeps them all.
"""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from batchlib import InputError, live
from batchlib.live import experiments, machine

TARGET, TARGET_LOADS = 0.15, (0.3, 0.6)
STORED_ROUNDS = 6


def pooled_error(lab, load, rounds):
    with machine.session(1):
        runs = [experiments.prediction(lab._encoder, load, seconds=5, repeats=2, seed=seed) for seed in range(rounds)]
    simulated, real = (
        np.concatenate([getattr(run, kind).latency_ms for run in runs]) for kind in ("simulated", "live")
    )
    error, singly = simulated.mean() / real.mean() - 1, [run.error for run in runs]
    print(
        f"load {load:.0%}: {len(real)} requests, simulated {simulated.mean():.1f} ms, live {real.mean():.1f} ms, "
        f"error {error:+.1%} (target 15%); single rounds {min(singly):+.0%} to {max(singly):+.0%}",
        flush=True,
    )
    return error


def store(lab, path):
    stored = {"provenance": lab.provenance}
    for name in ("cost_table", "device_report", "padding", "generation"):
        result = getattr(lab, name)()
        print(result, end="\n\n", flush=True)
        stored[name] = asdict(result)
    rounds = lab.rounds(STORED_ROUNDS)
    print(rounds)
    stored["predictions"] = [asdict(run) for run in rounds.runs]
    lines = ",\n".join(f'"{name}":{json.dumps(value, separators=(",", ":"))}' for name, value in stored.items())
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="to pool at each load (default: 10); --store ignores it")
    parser.add_argument("--store", action="store_true", help="rewrite batchlib/live/stored.json")
    args = parser.parse_args()
    try:
        lab = live.Experiments(live=True)
    except InputError as error:
        sys.exit(f"Not run: {error}")
    print(lab.source, flush=True)
    if args.store:
        return store(lab, Path(live.__file__).with_name("stored.json"))
    errors = [pooled_error(lab, load, args.rounds) for load in TARGET_LOADS]
    return int(max(map(abs, errors)) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
