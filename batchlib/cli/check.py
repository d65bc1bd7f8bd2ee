"""Score exercise notebooks. Exits with 0 only at full marks."""

import argparse
from pathlib import Path

from batchlib.course import COURSE
from workbook import material


def add_arguments(parser: argparse.ArgumentParser) -> None:
    words = "or a work folder, for all of them; default: work, or the work folder that you are in"
    parser.add_argument("notebooks", nargs="*", type=Path, metavar="NOTEBOOK", help=words)


def run(args: argparse.Namespace) -> int:
    from workbook.classroom import print_scores

    return 0 if print_scores(COURSE, list(map(material.meant, args.notebooks or [None]))) else 1
