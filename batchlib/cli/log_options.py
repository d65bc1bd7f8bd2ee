"""The flags of every command that reads a request log."""

import argparse
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from batchlib import ops
from batchlib.errors import InputError
from batchlib.workload import Workload

LOG_OPTIONS = tuple(each.name for each in fields(ops.LogOptions))
_UNITS = ("s", "ms", "us", "ns")
# Quoted text is the user's own, such as a column's name, and stays as it is.
_KEYWORD = re.compile(rf"(?<!\w)'[^']*'(?!\w)|(?<![\w/.-])({'|'.join(LOG_OPTIONS)})(=True|=False|=|(?![\w/.]))")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def column(name: str) -> str | bool:
        return name if name != "none" else False

    add = parser.add_argument_group("reading the log").add_argument
    add(
        "--where",
        action="append",
        metavar="NAME=VALUE",
        help="select rows; also !=, ~ (contains) and !~; may be repeated",
    )
    add("--stamped", choices=("start", "end"), help="with end, each time is moved back by the request's duration")
    add("--spread", action=argparse.BooleanOptionalAction, help="scatter whole-second times; default: if any are equal")
    add("--time-zone", metavar="ZONE", help="of dates that have none, such as UTC or Europe/Berlin")
    add("--rows-are-requests", action="store_true", default=None, help="read rows that look like something else")

    add = parser.add_argument_group("if the log leaves it unclear").add_argument
    add("--time-column", metavar="NAME")
    add("--time-unit", choices=(*_UNITS, "serial"), help="serial is for a spreadsheet's dates")
    for name in ("samples", "input-tokens", "output-tokens", "duration", "ttft"):
        add(f"--{name}-column", type=column, metavar="NAME", help="or none, to do without it")
    add("--duration-unit", choices=_UNITS)
    add("--prefix-tokens", type=int, metavar="N", help="the tokens that one of a request's hash_ids stands for")
    add("--day-first", action=argparse.BooleanOptionalAction)
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma, in the log")


def log_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """For `read_workload` and `read_generation`."""
    return {name: vars(args)[name] for name in LOG_OPTIONS if vars(args)[name] is not None}


@contextmanager
def reported() -> Iterator[None]:
    """Prints a reader's warnings. In those and in its errors, keywords become flags."""
    try:
        with warnings.catch_warnings(record=True, action="always") as notes:
            yield
    except InputError as error:
        raise InputError(as_flags(str(error))) from None
    for note in notes:
        print(f"Warning: {as_flags(str(note.message))}", file=sys.stderr)


def read_log(args: argparse.Namespace) -> Workload:
    try:
        work = ops.read_workload(args.log, **log_keywords(args))
    except InputError as error:
        raise InputError(as_flags(str(error))) from None
    assert work.source is not None
    return replace(work, source=replace(work.source, remarks=tuple(map(as_flags, work.source.remarks))))


def as_flags(message: str) -> str:
    """The reader names its Python keywords; here they are flags."""
    return _KEYWORD.sub(
        _as_flag, message.replace("day_first=False", "--no-day-first").replace("spread=False", "--no-spread")
    )


def _as_flag(match: re.Match[str]) -> str:
    name, sign = match.groups()
    if not name or not (sign or "_" in name):  # "where" and "spread" are also plain words.
        return match[0]
    return f"--{name.replace('_', '-')}" + {"=": " ", "=False": " none"}.get(sign, "")
