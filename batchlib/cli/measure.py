"""Time a text or image model, and write its cost table."""

import argparse
from pathlib import Path

from batchlib.cli.flag_types import whole_numbers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a Hugging Face name or a local folder")
    parser.add_argument("--out", type=Path, required=True, metavar="COST.csv")
    parser.add_argument(
        "--batch-sizes", type=whole_numbers, default="1,2,4,8,16", metavar="N,N", help="default: %(default)s"
    )
    parser.add_argument("--tokens", type=whole_numbers, metavar="N,N", help="input lengths for text; default: 32")
    parser.add_argument("--device", default="auto", help="auto (the default), cpu, mps, cuda or cuda:N")
    parser.add_argument("--repeats", type=int, default=7, metavar="N", help="timed calls per shape; default: 7")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads; default: torch's choice")
    parser.add_argument(
        "--random-weights",
        action="store_true",
        help="download nothing: MODEL is an architecture, such as bert or resnet, or a folder with a config.json",
    )
    parser.add_argument("--force", action="store_true", help="replace COST.csv if it exists")


def run(args: argparse.Namespace) -> None:
    from batchlib.live import measure_model

    measure_model(args)
