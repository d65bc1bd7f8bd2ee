"""Recommend a server's settings from a request log and a cost table."""

import argparse
import warnings
from pathlib import Path
from typing import Any

from batchlib.cli import log_options
from batchlib.errors import InputError
from batchlib.files import read_cost, read_step_cost
from batchlib.planning import Plan, plan, plan_vllm
from batchlib.workload import Workload

VLLM_OPTIONS = ("kv_blocks", "ttft_ms", "tpot_ms")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", type=Path, metavar="LOG", help="CSV, TSV or JSON Lines with a column such as arrival_ms")
    parser.add_argument(
        "--cost",
        type=Path,
        required=True,
        metavar="COST.csv",
        help="batch_size,time_ms; for vllm, the four fields of a StepCost",
    )
    parser.add_argument("--target-ms", type=float, metavar="T", help="the latency target")
    parser.add_argument("--percentile", type=float, default=99, help="default: 99")
    parser.add_argument("--server", choices=("triton", "ray", "vllm"), default="triton")
    parser.add_argument("--max-instances", type=int, default=8, metavar="N", help="for vllm, replicas; default: 8")
    parser.add_argument("--ray-version", default="2.61", help="default: 2.61")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--picture", type=Path, metavar="FILE.png", help="save latency against throughput")
    vllm = parser.add_argument_group("for vllm")
    vllm.add_argument("--kv-blocks", type=int, metavar="N", help="on each replica")
    vllm.add_argument("--block-size", type=int, default=16, metavar="TOKENS", help="default: 16")
    vllm.add_argument("--ttft-ms", type=float, metavar="T")
    vllm.add_argument("--tpot-ms", type=float, metavar="T")
    log_options.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.picture and (args.picture.exists() or not args.picture.parent.is_dir() or args.picture.suffix != ".png"):
        raise InputError(f"--picture needs the name of a new .png file in a folder that exists, not {args.picture}")
    result = make_plan(args)
    if args.picture:
        from batchlib.plots import frontier

        frontier(result).figure.savefig(args.picture)
    print(result.to_json() if args.json else result)
    return 0


def make_plan(args: argparse.Namespace) -> Plan:
    if args.server == "vllm" and args.kv_blocks is None:
        raise InputError("--server vllm needs --kv-blocks, the size of a replica's KV cache")
    if args.server != "vllm" and any(vars(args)[name] is not None for name in VLLM_OPTIONS):
        raise InputError("--kv-blocks, --ttft-ms and --tpot-ms need --server vllm")
    if args.server != "vllm" and args.target_ms is None:
        raise InputError("give the latency target with --target-ms")
    with warnings.catch_warnings(record=True, action="always") as notes:
        cost: Any = (read_step_cost if args.server == "vllm" else read_cost)(args.cost)
        work = log_options.read_log(args)
    result = _search(args, work, cost)
    result.warnings.extend(log_options.as_flags(str(note.message)) for note in notes)
    return result


def _search(args: argparse.Namespace, work: Workload, cost: Any) -> Plan:
    from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

    with tqdm(desc="Planning", unit=" runs", delay=0.5, leave=False) as bar:
        if args.server == "vllm":
            shared = {name: vars(args)[name] for name in (*VLLM_OPTIONS, "target_ms", "percentile", "block_size")}
            return plan_vllm(work, cost, max_replicas=args.max_instances, progress=bar.update, **shared)
        limits = args.target_ms, args.percentile, args.server, args.max_instances
        return plan(work, cost, *limits, ray_version=args.ray_version, progress=bar.update)
