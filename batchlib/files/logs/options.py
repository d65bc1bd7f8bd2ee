"""What a user can say about a log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from batchlib.errors import InputError
from batchlib.files.columns import listed
from batchlib.files.text import shown
from batchlib.numeric import count

Choice = str | Literal[False] | None  # A column's name; False to do without; None to look for it.
Where = str | Sequence[str] | Mapping[str, object] | None
UNITS = ("s", "ms", "us", "ns")
CHOSEN = ("time", "samples", "input_tokens", "output_tokens", "ttft", "duration")  # Each has a ROLE_column keyword.
_ALLOWED = {
    "time_unit": (*UNITS, "serial"),
    "duration_unit": UNITS,
    "stamped": ("start", "end"),
    "day_first": (True, False),
    "spread": (True, False),
    "rows_are_requests": (True, False),
}


class Condition(NamedTuple):
    name: str
    sign: str
    value: str

    @staticmethod
    def parse(text: object) -> "Condition":
        if not (parts := isinstance(text, str) and re.fullmatch(r"([^=~<>]+?)(!?[=~])=?(.*)", text)):
            raise InputError(
                f'where="NAME=VALUE" takes the sign =, !=, ~ (contains) or !~, and cannot read {shown(text)}'
            )
        return Condition(*map(str.strip, parts.groups()))

    def matches(self, cell: str) -> bool:
        """Without regard to case, or to a "!" in the sign."""
        cell, value = cell.casefold(), self.value.casefold()
        return value in cell if "~" in self.sign else value == cell


@dataclass(frozen=True)
class LogOptions:
    """The keywords of `read_workload`."""

    time_column: str | None = None
    time_unit: str | None = None
    samples_column: Choice = None
    input_tokens_column: Choice = None
    output_tokens_column: Choice = None
    day_first: bool | None = None
    decimal: str | None = None
    prefix_tokens: int | None = None
    where: Where = None
    stamped: str | None = None
    duration_column: Choice = None
    duration_unit: str | None = None
    ttft_column: Choice = None
    spread: bool = False
    rows_are_requests: bool = False

    def __post_init__(self) -> None:
        for name, allowed in _ALLOWED.items():
            if (value := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"{name} must be one of {listed(allowed)}, not {shown(value)}")
        for role, choice in self.choices.items():
            if not isinstance(choice, str | None) and (choice is not False or role == "time"):
                raise InputError(f"{role}_column must be the name of a column, not {shown(choice)}")
        if self.prefix_tokens is not None:
            vars(self)["prefix_tokens"] = count("prefix_tokens", self.prefix_tokens)

    @property
    def choices(self) -> dict[str, Choice]:
        return {role: getattr(self, f"{role}_column") for role in CHOSEN}

    @cached_property
    def conditions(self) -> list[Condition]:
        if isinstance(self.where, Mapping):
            return [Condition(str(name), "=", str(value)) for name, value in self.where.items()]
        if isinstance(self.where, list | tuple):
            return list(map(Condition.parse, self.where))
        return [] if self.where is None else [Condition.parse(self.where)]
