"""A table of measured batch times, as a cost."""

from typing import Any, Literal

from batchlib.cost import TableCost
from batchlib.errors import InputError
from batchlib.files.analyzers import ANALYZER, analyzer_times_ms, is_analyzers
from batchlib.files.columns import Wanted, by_name, key
from batchlib.files.numerals import Numerals
from batchlib.files.sheet import read_sheet
from batchlib.files.text import FilePath, reading
from batchlib.numeric import LARGEST, first

_OWN = by_name(["batch_size", "time_ms"], optional=["tokens"])


def read_cost(path: FilePath, *, decimal: Literal[".", ","] | None = None) -> TableCost:
    """The cost in a table with the columns `batch_size`, `time_ms` and, optionally, `tokens`. Others are ignored.

    It also reads the CSV of Triton's perf_analyzer or Model Analyzer, if that times several batch sizes at concurrency 1.
    """
    with reading(path) as (text, notes):
        sheet = read_sheet(text, Wanted(lambda name: _OWN.knows(name) or ANALYZER.knows(name), _choose), notes)
        if "time_ms" not in sheet.columns:
            return TableCost(analyzer_times_ms(Numerals(sheet, decimal, notes)))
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


def _choose(names: list[str]) -> dict[str, int]:
    return (ANALYZER if is_analyzers(names) and key("time_ms") not in map(key, names) else _OWN).choose(names)
