"""Logs of what a real server did with each request."""

from typing import Any

import numpy as np

from batchlib.files.columns import Column, Wanted, by_name
from batchlib.files.logs import read_workload
from batchlib.files.sheet import read_sheet
from batchlib.files.text import FilePath, reading
from batchlib.numeric import Floats
from batchlib.tokens import Generation

_VLLM = ("queued_ts", "first_token_ts", "last_token_ts")
_RUN = ("arrival_ms", "first_token_ms", "completion_ms")


def read_generation(path: FilePath, **keywords: Any) -> Generation:
    """The requests of a run, with their first and last tokens. The keywords are those of `read_workload`."""
    work = read_workload(path, **keywords)

    def choose(names: list[str]) -> dict[str, int]:
        return by_name(_VLLM if _VLLM[0] in names else _RUN, ["status"]).choose(names)

    with reading(path) as (text, notes):
        columns = read_sheet(text, Wanted(by_name([*_VLLM, *_RUN]).knows, choose), notes).columns
        roles, unit_ms = (_VLLM, 1000) if _VLLM[0] in columns else (_RUN, 1)
        times = np.array([_numbers(columns[role]) for role in roles])
        notes.clear()  # The first reading has given them.
    order = times[0].argsort(kind="stable")
    first, last = work.arrival_ms + unit_ms * (times[1:] - times[0])[:, order]
    status = np.array([cell.strip() for cell in columns["status"].cells])[order] if "status" in columns else None
    return Generation(work, first, last, status=status)


def read_vllm_log(path: FilePath) -> Generation:
    """JSON Lines with `input_toks`, `output_toks`, and `queued_ts`, `first_token_ts` and `last_token_ts` in seconds."""
    return read_generation(path, time_column="queued_ts", time_unit="s")


def _numbers(column: Column) -> Floats:
    values = np.empty(len(column.lines))
    for row, cell in enumerate(column.cells):
        try:
            values[row] = float(cell.strip() or "nan")
        except ValueError:
            raise column.error(row, "is not a number") from None
    return values
