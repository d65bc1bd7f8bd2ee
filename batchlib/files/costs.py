"""A table of measured batch times, as a cost."""

from functools import partial
from typing import Any, Literal

from batchlib._numbers import LARGEST, first
from batchlib.cost import TableCost
from batchlib.errors import InputError
from batchlib.files._columns import Wanted, key, listed
from batchlib.files._numerals import Numerals
from batchlib.files._sheet import read_sheet
from batchlib.files._text import FilePath, reading
from batchlib.tokens import StepCost

_ROLES = {key(role): role for role in ("batch_size", "tokens", "time_ms")}
_STEP_ROLES = {key(role): role for role in StepCost.__dataclass_fields__}


def read_cost(path: FilePath, *, decimal: Literal[".", ","] | None = None) -> TableCost:
    """The cost in a table with the columns `batch_size`, `time_ms` and, optionally, `tokens`. Others are ignored."""
    with reading(path) as (text, notes):
        sheet = read_sheet(text, Wanted(lambda name: key(name) in _ROLES, _choose), notes)
        numerals, timed = Numerals(sheet, decimal, notes), sheet.columns["time_ms"].without("ms")
        axes = [role for role in ("batch_size", "tokens") if role in sheet.columns]
        shapes = zip(*(map(int, numerals.counts(sheet.columns[role], least=1)) for role in axes), strict=True)
        times_ms, _ = numerals.amounts(timed)
        if (row := first(times_ms > LARGEST)) is not None:
            raise timed.error(row, "is too large")

        table: dict[Any, float] = {}
        lines: dict[tuple[int, ...], int] = {}
        for line, shape, time_ms in zip(timed.lines, shapes, times_ms.tolist(), strict=True):
            if lines.setdefault(shape, line) != line:
                what = " and ".join(f"{role} {value}" for role, value in zip(axes, shape, strict=True))
                raise InputError(f"lines {lines[shape]} and {line} both give a time for {what}; keep one of them")
            table[shape if len(shape) > 1 else shape[0]] = time_ms
        return TableCost(table)


def read_step_cost(path: FilePath) -> StepCost:
    """The cost in a table with one row, and a column for each of a `StepCost`'s fields."""
    with reading(path) as (text, notes):
        wanted = Wanted(lambda name: key(name) in _STEP_ROLES, partial(_choose, roles=_STEP_ROLES))
        sheet = read_sheet(text, wanted, notes)
        values = [
            Numerals(sheet, None, notes).amounts(sheet.columns[role].without("ms"))[0] for role in _STEP_ROLES.values()
        ]
        if len(values[0]) != 1:
            raise InputError(f"a step cost has one row of numbers, not {len(values[0])}")
        return StepCost(*(float(each[0]) for each in values))


def _choose(names: list[str], roles: dict[str, str] = _ROLES) -> dict[str, int]:
    chosen: dict[str, int] = {}
    for at, name in enumerate(names):
        if (role := roles.get(key(name))) and chosen.setdefault(role, at) != at:
            raise InputError(f"columns {chosen[role] + 1} and {at + 1} are both called {role}; rename one of them")
    for role in roles.values():
        if role not in chosen and role != "tokens":
            raise InputError(
                f"there is no column {role}, only {listed(names)}; add it, or rename the one that is meant"
            )
    return chosen
