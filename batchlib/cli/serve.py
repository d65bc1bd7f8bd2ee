"""Serve a language model with the course's engine, at an OpenAI-style endpoint on this machine."""

import argparse

from batchlib import ops
from batchlib.cli.flag_types import tokens


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help='a Llama-style model on Hugging Face or in a folder, or "tiny"')
    add("--port", type=int, default=8000, metavar="P", help="default: 8000; 0 takes any that is free")
    add("--max-seqs", type=int, default=16, metavar="N", help="slots; default: 16")
    add("--token-budget", type=tokens, default=256, metavar="N", help="the most tokens in a step; default: 256")
    add("--kv-tokens", type=tokens, default=8192, metavar="N", help="the cache's size; default: 8,192")
    add("--max-queued", type=int, default=256, metavar="N", help="requests beyond the slots; default: 256")
    add("--device", default="cpu", help="cpu (the default), or cuda or mps, which need torch")


def run(args: argparse.Namespace) -> None:
    ops.serve(args.model, args.device, args.port, args.max_seqs, args.token_budget, args.kv_tokens, args.max_queued)
