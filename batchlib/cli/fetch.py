"""Download the public data sets (4.3 MB) that the lessons use."""

import argparse

from batchlib import ops


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    print(f"The public data is in {ops.fetch()}")
