"""Write grades for a spreadsheet, Canvas or Moodle, or an autograder for Gradescope."""

import argparse
from pathlib import Path

from batchlib.course import COURSE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", type=Path, metavar="DIR", help="the course folder")
    parser.add_argument("--to", required=True, choices=["totals", "canvas", "moodle", "gradescope"])
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="where the files go")
    words = "a chapter or a quiz; may be repeated; default: all that have hand-ins"
    parser.add_argument("--chapter", action="append", default=[], metavar="N", help=words)
    words = "Moodle's grading worksheet, or Canvas's export of its gradebook"
    parser.add_argument("--sheet", type=Path, metavar="FILE", help=words)
    words = "the Canvas assignment for the chapter; default: the only one with the chapter's title"
    parser.add_argument("--assignment", metavar="TITLE_OR_ID", help=words)


def run(args: argparse.Namespace) -> None:
    from workbook.classroom import export

    export(COURSE, args.dir, args.to, args.out, args.chapter, args.sheet, args.assignment)
