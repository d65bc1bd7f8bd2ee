"""The `batchlib` command. Each file here adds one command's flags, and imports what it needs only when it runs."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from batchlib.errors import InputError

__all__ = ["main"]

FOR_THE_COURSE = ("start", "check", "teach", "quiz", "grade", "export", "build", "site", "demo", "fetch")
COMMANDS = (*FOR_THE_COURSE, "serve", "counters", "replay", "fit", "plan", "measure")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def make_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="batchlib", description="A workbook on request batching in model serving.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"batchlib.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A student's name must not stop a run whose output goes to a file.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return args.run(args) or 0
    except (InputError, OSError) as error:
        print(f"batchlib: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
