"""What a user can say about a log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from batchlib.errors import InputError
from batchlib.helpers.numeric import count

Choice = str | Literal[False] | None  # A column's name; False to do without; None to look for it.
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
    """A test of a row, such as "model~llama"."""

    name: str
    sign: str
    value: str

    @staticmethod
    def parse(text: object) -> "Condition":
        parts = isinstance(text, str) and re.fullmatch(r"([^=~<>]+?)(!?[=~])=?(.*)", text)
        if not parts:
            raise InputError(f'where="NAME=VALUE" takes the sign =, !=, ~ (contains) or !~, and cannot read {text!r}')
        return Condition(*map(str.strip, parts.groups()))

    def holds(self, cell: str) -> bool:
        """Letter case makes no difference."""
        cell, value = cell.casefold(), self.value.casefold()
        matches = value in cell if "~" in self.sign else value == cell
        return matches != ("!" in self.sign)


@dataclass(frozen=True)
class LogOptions:
    """The keywords of `read_workload` and `read_generation`."""

    time_column: str | None = None
    time_unit: str | None = None
    samples_column: Choice = None
    input_tokens_column: Choice = None
    output_tokens_column: Choice = None
    duration_column: Choice = None
    duration_unit: str | None = None
    ttft_column: Choice = None
    day_first: bool | None = None
    decimal: str | None = None
    prefix_tokens: int | None = None
    where: str | Sequence[str] | None = None
    stamped: str | None = None
    spread: bool | None = None
    time_zone: str | None = None
    rows_are_requests: bool = False

    def __post_init__(self) -> None:
        for name, allowed in _ALLOWED.items():
            if getattr(self, name) not in (None, *allowed):
                raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {getattr(self, name)!r}")
        for role, choice in self.choices.items():
            may_do_without = choice is False and role != "time"
            if not (isinstance(choice, str | None) or may_do_without):
                raise InputError(f"{role}_column must be the name of a column, not {choice!r}")
        if self.prefix_tokens is not None:
            count("prefix_tokens", self.prefix_tokens)

    @property
    def choices(self) -> dict[str, Choice]:
        return {role: getattr(self, f"{role}_column") for role in CHOSEN}

    @property
    def conditions(self) -> list[Condition]:
        if isinstance(self.where, list | tuple):
            return list(map(Condition.parse, self.where))
        return [] if self.where is None else [Condition.parse(self.where)]
