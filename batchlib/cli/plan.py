"""Recommend a server's settings from a request log and a cost table."""

import argparse
import warnings
from pathlib import Path
from typing import Any

from batchlib import ops
from batchlib.cli import log_options
from batchlib.cli.flag_types import tokens
from batchlib.errors import InputError

VLLM_OPTIONS = ("kv_tokens", "kv_blocks", "block_size", "max_seqs", "min_token_budget", "ttft_ms", "tpot_ms")
BATCH_OPTIONS = ("prefer", "device")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("log", type=Path, metavar="LOG", help="CSV, TSV or JSON Lines with a column such as arrival_ms")
    add(
        "--cost",
        type=Path,
        required=True,
        metavar="COST.csv",
        help="batch_size,time_ms; for vllm, the step cost that batchlib fit writes",
    )
    add("--target-ms", type=float, metavar="T", help="the latency target")
    add("--percentile", type=float, default=99, help="default: 99")
    add("--server", choices=("triton", "ray", "vllm"), default="triton")
    add("--max-instances", type=int, default=8, metavar="N", help="for vllm, replicas; default: 8")
    add("--rate", type=float, metavar="R", help="speed the log up or slow it down to R req/s")
    add("--headroom", type=float, metavar="SHARE", help="of extra traffic to meet the target with; default: 0.2")
    add("--price-per-hour", type=float, metavar="P", help="of one instance or replica, in any currency")
    add("--json", action="store_true", help="print one JSON object")
    add("--picture", type=Path, metavar="FILE.png", help="save latency against throughput")
    add = parser.add_argument_group("for triton and ray").add_argument
    add("--prefer", choices=("latency", "busy"), help="the lowest latency (default), or least busy time")
    add("--device", choices=("gpu", "cpu"), help="what each instance has to itself; default: gpu")
    add("--ray-version", help="default: 2.61")
    add = parser.add_argument_group("for vllm").add_argument
    add("--kv-tokens", type=tokens, metavar="N", help="a replica's \"KV cache size\", from vLLM's log")
    add("--kv-blocks", type=int, metavar="N", help="or the same in usable blocks")
    add("--block-size", type=int, metavar="TOKENS", help="default: 64")
    add("--max-seqs", type=int, metavar="N", help="the most slots to ask for; default: 1024")
    add("--min-token-budget", type=int, metavar="N", help="lets a model that takes only text have a smaller budget")
    add("--ttft-ms", type=float, metavar="T")
    add("--tpot-ms", type=float, metavar="T")
    log_options.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.picture and (args.picture.exists() or not args.picture.parent.is_dir() or args.picture.suffix != ".png"):
        raise InputError(f"--picture needs the name of a new .png file in a folder that exists, not {args.picture}")
    result = make_plan(args)
    if args.picture:
        from batchlib.plots import frontier

        frontier(result).figure.savefig(args.picture)
    print(result.to_json() if args.json else result)


def make_plan(args: argparse.Namespace) -> "ops.Plan":
    from tqdm import tqdm

    if args.server == "vllm" and (args.kv_tokens is None) == (args.kv_blocks is None):
        raise InputError("--server vllm needs a replica's KV cache, once: --kv-tokens as vLLM logs it, or --kv-blocks")
    others, needed = (BATCH_OPTIONS, "triton or ray") if args.server == "vllm" else (VLLM_OPTIONS, "vllm")
    given = {name: value for name, value in vars(args).items() if value is not None}
    for name in others:
        if name in given:
            raise InputError(f"--{name.replace('_', '-')} needs --server {needed}")
    if args.ray_version and args.server != "ray":
        raise InputError("--ray-version needs --server ray")
    if args.server != "vllm" and args.target_ms is None:
        raise InputError("give the latency target with --target-ms")
    with warnings.catch_warnings(record=True, action="always") as notes:
        cost: Any = ops.read_cost(args.cost)
        work = log_options.read_log(args)
    names = (*VLLM_OPTIONS, *BATCH_OPTIONS, "ray_version", "target_ms", "percentile", "headroom", "price_per_hour")
    options = {name: given[name] for name in names if name in given}
    result: ops.Plan
    with tqdm(desc="Planning", unit=" runs", delay=0.5, leave=False, miniters=1) as bar:
        options |= {"rate_per_s": args.rate, "progress": bar.update}
        if args.server == "vllm":
            result = ops.plan_vllm(work, cost, max_replicas=args.max_instances, **options)
        else:
            result = ops.plan(work, cost, server=args.server, max_instances=args.max_instances, **options)
    result.warnings.extend(log_options.as_flags(str(note.message)) for note in notes)
    return result
