"""The `batchlib` command. Its flags are public; its functions are internal."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from batchlib.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _start(args: argparse.Namespace) -> int:
    from batchlib.course import workspace

    added, kept = workspace.lay_out(args.dir)
    print(f"The course is in {args.dir}: {added} notebooks added, {kept} of yours left as they are.", flush=True)
    return 0 if args.no_lab else workspace.launch(args.dir)


def _check(args: argparse.Namespace) -> int:
    from batchlib.course.notebook import read_work
    from batchlib.course.score import score

    for path in args.notebooks:
        read_work(path)  # Refuse a bad path before any notebook is run.
    missing = 0
    for path in args.notebooks:
        print(path, flush=True)
        scores = score(path)
        for each in scores:
            print(f"  {each.exercise:<24}{each.points:>3} / {each.max_points:<3}{each.note}".rstrip())
        earned, possible = sum(each.points for each in scores), sum(each.max_points for each in scores)
        print(f"  {'total':<24}{earned:>3} / {possible}")
        missing += possible - earned
    return 1 if missing else 0


def _fetch(args: argparse.Namespace) -> int:
    from batchlib.files.public import fetch

    print(f"The public data is in {fetch()}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="batchlib", description="A workbook on request batching in model serving.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    start = commands.add_parser("start", help="copy the course to a work folder and open JupyterLab")
    start.add_argument("dir", nargs="?", type=Path, default=Path("work"), metavar="DIR", help="default: work")
    start.add_argument("--no-lab", action="store_true", help="only copy the course")
    start.set_defaults(run=_start)

    check = commands.add_parser("check", help="score exercise notebooks; exits 0 only at full marks")
    check.add_argument("notebooks", nargs="+", type=Path, metavar="NOTEBOOK")
    check.set_defaults(run=_check)

    fetch = commands.add_parser("fetch", help="download the public data sets (1.3 MB) that the lessons use")
    fetch.set_defaults(run=_fetch)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        return int(args.run(args))
    except (InputError, OSError) as error:
        print(f"batchlib: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
