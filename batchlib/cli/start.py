"""Copy the course to a work folder or bring one up to date, and open JupyterLab."""

import argparse
import sys
from pathlib import Path

from batchlib.course import COURSE
from workbook import material


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dir", nargs="?", type=Path, metavar="DIR", help="default: work, or the work folder that you are in"
    )
    parser.add_argument("--no-lab", action="store_true", help="only copy the course")
    parser.add_argument(
        "--update", action="store_true", help="carry your work into notebooks that have a newer version"
    )
    parser.add_argument("--no-solutions", action="store_true", help="for a class: never add the solutions to DIR")


def run(args: argparse.Namespace) -> int:
    from workbook import learner

    folder = material.meant(args.dir)
    learner.bring_up_to_date(COURSE, folder, args.update, args.no_solutions)
    sys.stdout.flush()
    return 0 if args.no_lab else learner.launch(COURSE, folder)
