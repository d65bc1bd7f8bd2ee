"""Load-test an OpenAI-style endpoint with a log's arrivals and lengths, or with a probe."""

import argparse
from pathlib import Path

from batchlib import ops
from batchlib.cli import log_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="your server; any key is taken from OPENAI_API_KEY")
    add("log", type=Path, nargs="?", metavar="LOG", help="without one, a probe for `batchlib fit`")
    add("--out", type=Path, required=True, metavar="RUN.csv")
    add("--rate", type=float, metavar="R", help="speed the log up or down, to R requests a second")
    add("--requests", type=int, metavar="N", help="send only the first N")
    add("--model", metavar="NAME", help="default: the only one that the server lists")
    add("--timeout-s", type=float, default=600, metavar="S", help="for each request; default: 600")
    add("--force", action="store_true", help="replace RUN.csv if it exists")
    log_options.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    with log_options.reported():
        log = ops.read_workload(args.log, **log_options.log_keywords(args)) if args.log else None
    options = {name: getattr(args, name) for name in ("requests", "model", "timeout_s", "force")}
    ops.replay_to(args.url, log, args.out, rate_per_s=args.rate, **options)
