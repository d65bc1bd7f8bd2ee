"""Set a quiz: a different sheet for each student, and a key."""

import argparse
from pathlib import Path

from batchlib.cli.grade import add_roster
from batchlib.course import COURSE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", type=Path, metavar="DIR", help="the course folder")
    parser.add_argument("--chapters", nargs="+", required=True, metavar="N", help="what the questions are on")
    parser.add_argument("--name", required=True, help="such as quiz1; its files go in DIR/quizzes/NAME")
    parser.add_argument("--questions", type=int, metavar="N", help="default: three for each chapter, up to six in all")
    add_roster(parser)


def run(args: argparse.Namespace) -> None:
    from workbook.classroom import Roster, set_quiz

    roster = Roster.given(args.dir, args.roster, args.name_column, args.id_column)
    set_quiz(COURSE, args.dir, args.name, args.chapters, args.questions, roster)
