"""Show what Triton or vLLM did between two scrapes of /metrics, and what that points to."""

import argparse

from batchlib import ops
from batchlib.helpers.table import fill


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", metavar="BEFORE", help="a saved /metrics page")
    add("after", metavar="AFTER", help="the same page, saved a minute or so later")
    add("--model", help="needed if the server has several")
    add("--namespace", help="needed if Triton has several models of that name")
    add("--version", help="one of a Triton model's versions; by default they are added up")


def run(args: argparse.Namespace) -> None:
    window = ops.read_counters(args.before, args.after, args.model, version=args.version, namespace=args.namespace)
    print(window, end="\n\n")
    if window.points_to:
        print(f"Points to: {window.points_to}")
    print(fill(window.evidence))
    print(fill(window.advice))
