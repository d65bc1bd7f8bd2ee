"""A table of measured batch times, as a cost."""

from typing import Any, Literal

from batchlib.cost import TableCost
from batchlib.errors import InputError
from batchlib.files.columns import by_name
from batchlib.files.numerals import Numerals
from batchlib.files.sheet import read_sheet
from batchlib.files.text import FilePath, reading
from batchlib.numeric import LARGEST, first


def read_cost(path: FilePath, *, decimal: Literal[".", ","] | None = None) -> TableCost:
    """The cost in a table with the columns `batch_size`, `time_ms` and, optionally, `tokens`. Others are ignored."""
    with reading(path) as (text, notes):
        sheet = read_sheet(text, by_name(["batch_size", "time_ms"], optional=["tokens"]), notes)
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
