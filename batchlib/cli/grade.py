"""Grade a class: grades.csv, feedback pages and a report."""

import argparse
from dataclasses import fields
from pathlib import Path

from batchlib.course import COURSE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chapter", metavar="CHAPTER", help="such as 2 or 02_shared_completion, or a quiz's name")
    parser.add_argument(
        "source",
        type=Path,
        metavar="SUBMISSIONS",
        help="a learning platform's download, a folder or zip of students' files, one notebook, or a quiz's marks as CSV",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the course folder, which keeps the term"
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="hand-ins at once; default: one per core, up to 8")
    parser.add_argument("--seed", metavar="S", help="your own word for the hidden cases; default: drawn at random")
    add_roster(parser)
    parser.add_argument("--student", metavar="WHO", help="whose work SUBMISSIONS is, by name, id or email address")
    words = "what a folder with several notebooks in SUBMISSIONS is: a section of the class, or one student's"
    parser.add_argument("--folders", choices=["sections", "students"], help=words)
    words = "grade even where there is no sandbox, so that hand-ins can reach your files and the network"
    parser.add_argument("--no-sandbox", action="store_true", help=words)


def add_roster(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--roster", type=Path, metavar="FILE", help="the class list, as CSV; DIR remembers it")
    words = "the class list's column of names; give it twice for the first name and then the last"
    parser.add_argument("--name-column", action="append", default=[], metavar="HEADER", help=words)
    words = "a column of the class list that has ids or addresses; may be repeated"
    parser.add_argument("--id-column", action="append", default=[], metavar="HEADER", help=words)


def run(args: argparse.Namespace) -> int:
    from workbook.classroom import Request, grade

    request = Request(**{field.name: getattr(args, field.name) for field in fields(Request)})
    return 0 if grade(COURSE, request) else 1
