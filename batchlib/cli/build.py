"""Make notebooks from the chapters in DIR/lessons, such as your own private exercises."""

import argparse
import os
from pathlib import Path

from batchlib.course import COURSE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", type=Path, metavar="DIR", help="a course folder, or the course's own checkout")
    parser.add_argument("chapters", nargs="*", metavar="CHAPTER", help="default: all of them")


def run(args: argparse.Namespace) -> None:
    from workbook.author import build

    os.environ["BATCHLIB_LIVE"] = "0"  # Chapter 9 is saved with its stored run, which the prose describes.
    build(COURSE, args.dir, args.chapters)
