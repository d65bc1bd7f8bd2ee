"""The flags of every command that reads a request log."""

import argparse
from typing import Any

from batchlib.errors import InputError
from batchlib.files import read_workload
from batchlib.workload import Workload

LOG_OPTIONS = (
    "time_column",
    "time_unit",
    "samples_column",
    "input_tokens_column",
    "output_tokens_column",
    "day_first",
    "decimal",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def column(name: str) -> str | bool:
        return name if name != "none" else False

    log = parser.add_argument_group("if the log leaves it unclear")
    log.add_argument("--time-column", metavar="NAME")
    log.add_argument("--time-unit", choices=("s", "ms", "us", "ns"))
    for name in ("samples", "input-tokens", "output-tokens"):
        log.add_argument(f"--{name}-column", type=column, metavar="NAME", help="or none, to do without it")
    log.add_argument("--day-first", action=argparse.BooleanOptionalAction)
    log.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma, in the log")


def log_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """For `read_workload` and `read_generation`."""
    return {name: vars(args)[name] for name in LOG_OPTIONS if vars(args)[name] is not None}


def read_log(args: argparse.Namespace) -> Workload:
    try:
        return read_workload(args.log, **log_keywords(args))
    except InputError as error:
        raise InputError(as_flags(str(error))) from None


def as_flags(message: str) -> str:
    """The reader names its Python keywords; here they are flags."""
    message = message.replace("day_first=True", "--day-first").replace("day_first=False", "--no-day-first")
    for name in LOG_OPTIONS:
        flag = f"--{name.replace('_', '-')} "
        message = message.replace(f"{name}=False", f"{flag}none").replace(f"{name}=", flag)
    return message
