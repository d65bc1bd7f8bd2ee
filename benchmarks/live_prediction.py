"""Predicts a live batcher's mean latency from a cost table measured beforehand, then runs it, on DistilBERT.

The target is an error within 15% at loads of 30% and 60%, in every run. It needs the model extra and an idle machine.
With --store it runs all of chapter 9's experiments once, and rewrites the run that the package carries.
"""

import argparse
import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from batchlib import InputError, live
from batchlib.live.lab import LOADS

TARGET, TARGET_LOADS = 0.15, (0.3, 0.6)


def predict(lab):
    runs = []
    for load in LOADS:
        runs.append(run := lab.prediction(load))
        verdict = "no target" if load not in TARGET_LOADS else "MISSED" if missed(run) else "met"
        print(
            f"load {load:.0%}: {len(run.live):4} requests, simulated {run.simulated.latency_ms.mean():6.1f} ms, "
            f"live {run.live.latency_ms.mean():6.1f} ms, error {run.error:+6.1%} ({verdict}); "
            f"batches took {run.slowdown:.2f} times the table, and allowing for that the error is "
            f"{run.hindsight.latency_ms.mean() / run.live.latency_ms.mean() - 1:+.1%}",
            flush=True,
        )
    return runs


def missed(run):
    return run.load in TARGET_LOADS and abs(run.error) > TARGET


def store(lab):
    stored = {"provenance": lab.provenance}
    for name in ("cost_table", "device_report", "padding", "generation"):
        print(result := getattr(lab, name)(), end="\n\n", flush=True)
        stored[name] = asdict(result)
    runs = predict(lab)
    stored["predictions"] = [asdict(run) for run in runs]
    lines = ",\n".join(f'"{name}":{json.dumps(value, separators=(",", ":"))}' for name, value in stored.items())
    Path(live.__file__).with_name("stored.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="times to repeat each load (default: 3)")
    parser.add_argument("--store", action="store_true", help="rewrite batchlib/live/stored.json")
    args, start = parser.parse_args(), time.perf_counter()
    try:
        lab = live.Experiments(live=True)
    except InputError as error:
        sys.exit(f"Not run: {error}")
    print(lab.source, flush=True)
    runs = store(lab) if args.store else [run for _ in range(args.runs) for run in predict(lab)]
    print(f"Took {time.perf_counter() - start:.0f} s.")
    return int(any(map(missed, runs)))


if __name__ == "__main__":
    sys.exit(main())
