"""Fit a server's step costs to the runs of a load test."""

import argparse
from pathlib import Path

from batchlib import ops
from batchlib.cli import log_options
from batchlib.cli.flag_types import tokens
from batchlib.errors import InputError
from batchlib.helpers.numeric import count
from batchlib.helpers.saving import check_target, write_whole
from batchlib.tokens import Continuous

BLOCK_SIZE = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", type=Path, nargs="+", metavar="RUN", help="from `batchlib replay`, or a benchmark's file")
    add("--out", type=Path, required=True, metavar="STEP.csv")
    add("--force", action="store_true", help="replace STEP.csv if it exists")
    add = parser.add_argument_group("the server's settings during the runs").add_argument
    add("--max-seqs", type=int, default=256, metavar="N", help="its slots; default: 256")
    add("--token-budget", type=int, default=2048, metavar="N", help="for each step; default: 2048")
    add("--kv-tokens", type=tokens, metavar="N", help="its cache; default: no limit")
    log_options.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    blocks = None if args.kv_tokens is None else count("--kv-tokens", args.kv_tokens, least=BLOCK_SIZE) // BLOCK_SIZE
    policy = Continuous(
        count("--max-seqs", args.max_seqs), count("--token-budget", args.token_budget), blocks, BLOCK_SIZE
    )
    check_target(args.out, args.force)
    if any(args.out.resolve() == path.resolve() for path in args.runs):
        raise InputError(f"{args.out} is one of the runs; choose another name for --out")
    with log_options.reported():
        runs = {str(path): ops.read_generation(path, **log_options.log_keywords(args)) for path in args.runs}
    for name, result in runs.items():
        print(f"Read {name}: {result.served.sum():,} of {len(result):,} requests were answered.", flush=True)
    with tqdm(desc="Fitting", unit=" trials", delay=0.5, leave=False) as bar:
        fit = ops.fit_runs(runs, policy, progress=bar.update)
    write_whole(args.out, ops.step_cost_csv(fit.cost).encode())
    print(f"\n{fit}\n\nThe step cost is in {args.out}")
