"""Lay out an nbgrader course folder, never overwriting."""

import argparse
from pathlib import Path

from batchlib.course import COURSE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", type=Path, metavar="DIR")


def run(args: argparse.Namespace) -> None:
    from workbook.classroom import teach

    teach(COURSE, args.dir)
