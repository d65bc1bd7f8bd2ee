"""From the command line to an experiment."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

import batchlib as bl
from batchlib import read_workload, traffic
from batchlib.helpers.numeric import count
from batchlib.ops.files import recordings
from recorder.experiment import Experiment, Settings


def parser() -> argparse.ArgumentParser:
    about = "Replay a workload on a real server. For vLLM's scheduler, see `python -m recorder vllm --help`."
    result = argparse.ArgumentParser("python -m recorder", description=about)
    add = result.add_argument
    add("server", choices=["triton", "ray"])
    add("--venv", type=Path, required=True, help="the virtual environment that holds the server")
    add("--out", type=Path, required=True, metavar="NAME.csv", help="its settings go in settings.json beside it")
    add("--overwrite", action="store_true", help="replace a recording of that name")
    add("--scrapes", action="store_true", help="also save Triton's metrics from before and after")

    add = result.add_argument_group("workload").add_mutually_exclusive_group(required=True).add_argument
    add("--like", type=Path, metavar="RECORDING.csv", help="a recording's requests and settings")
    add("--trace", type=Path, metavar="LOG", help="a request log that batchlib.read_workload reads")
    add("--seed", type=int, help="a random trace with Poisson arrivals")

    add = result.add_argument_group("request log").add_argument
    add("--time-column", help="if the log leaves it unclear")
    add("--time-unit", choices=["s", "ms", "us", "ns"], help="likewise")

    add = result.add_argument_group("random trace").add_argument
    add("--requests", type=int, default=40, help="default 40")
    add("--rate-per-s", type=float, default=9, help="default 9")
    add("--max-samples", type=int, default=1, help="requests have from 1 to this many samples; default 1")

    add = result.add_argument_group("settings (these override those of --like)").add_argument
    add("--fixed-ms", type=float, help="the model's time per batch; default 150")
    add("--per-sample-ms", type=float, help="and per sample; default 50")
    add("--max-batch", type=int, help="in samples; default 4")
    add("--max-wait-ms", type=float, help="default 0")
    add("--instances", type=int, help="on Ray, concurrent batches; default 1")

    add = result.add_argument_group("Triton's settings").add_argument
    add("--preferred-batch-size", type=int, nargs="+", metavar="SIZE")
    add("--max-queue-size", type=int)
    add("--queue-timeout-ms", type=float)
    add("--timeout-action", choices=["REJECT", "DELAY"])
    add("--config", type=Path, metavar="FILE", help="config.pbtxt lines, in place of every setting but the cost")
    return result


def experiment(options: argparse.Namespace) -> Experiment:
    given = {key.name: value for key in fields(Settings) if (value := getattr(options, key.name)) is not None}
    if options.config and (clash := sorted(given.keys() - {"fixed_ms", "per_sample_ms"})):
        raise bl.InputError(f"--{clash[0].replace('_', '-')} cannot go with --config; set it in that file")
    if options.scrapes and options.server != "triton":
        raise bl.InputError("--scrapes is for Triton only")
    config = options.config.read_text(encoding="utf-8-sig", errors="replace") if options.config else None

    inherited: dict[str, Any] = {}
    failed = np.zeros(0, dtype=bool)
    if options.like:
        run, inherited = _recording(options.like)
        work, failed = bl.Workload(run.arrival_ms, samples=run.samples), run.status == "failed"
    elif options.trace:
        work = read_workload(options.trace, time_column=options.time_column, time_unit=options.time_unit)
    else:
        work = random_trace(options.seed, options.requests, options.rate_per_s, options.max_samples)
    if not len(work):
        raise bl.InputError("the workload has no requests")
    order = np.argsort(work.arrival_ms, kind="stable")
    failing = frozenset(np.argsort(order)[np.flatnonzero(failed)].tolist())
    work = bl.Workload(work.arrival_ms[order], samples=work.samples[order])
    return Experiment(work, Settings(**inherited | given), config, failing)


def random_trace(seed: int, requests: int, rate_per_s: float, max_samples: int) -> bl.Workload:
    arrival_ms = traffic.poisson(rate_per_s, requests, seed).arrival_ms
    random = np.random.default_rng([seed, 1])  # A stream of its own, so that sizes and gaps are unrelated.
    samples = random.integers(1, count("--max-samples", max_samples), requests, endpoint=True)
    return bl.Workload(arrival_ms, samples=samples)


def _recording(path: Path) -> tuple[bl.Timeline, dict[str, Any]]:
    try:
        return recordings.load(path), Settings(**recordings.settings(path)).entry()
    except (KeyError, TypeError, ValueError) as error:
        raise bl.InputError(
            f"{path} is not a recording with an entry in settings.json ({error}); try --trace"
        ) from None
