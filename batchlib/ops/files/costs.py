"""Tables of measured times: a batch's cost, from our own table or Triton's analyzers, and a step's cost."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any, Literal

import numpy as np
import pandas as pd

from batchlib.cost import TableCost
from batchlib.errors import InputError
from batchlib.helpers.numeric import LARGEST, Floats, count
from batchlib.ops.files.parse import read_table
from batchlib.ops.files.table import Column, Table, find, refuse, without_unit
from batchlib.ops.files.text import FilePath, listed, reading
from batchlib.tokens import AnyStepCost, Measured, StepCost, StepTable, terms

# The columns of perf_analyzer, and after a "|" those of Model Analyzer.
_THROUGHPUT = "Inferences/Second|Throughput (infer/sec)"
_COMPUTE_US = ("Server Compute Infer", "Server Compute Input", "Server Compute Output", "Server Compute")
_COMPUTE_MS = tuple(f"{name} time (ms)|{name} (ms)" for name in _COMPUTE_US[:3])
_WAITS_US = ("Client Send", "Network+Server Send/Recv", "Server Queue", "Client Recv")
_MEASURE_AGAIN = (
    "run perf_analyzer -b SIZE -f FILE for each size and join the files, "
    "or Model Analyzer with --batch-sizes and --concurrency 1"
)


def read_cost(path: FilePath | pd.DataFrame, *, decimal: Literal[".", ","] | None = None) -> TableCost | AnyStepCost:
    """The cost in a table. Its columns say which kind it is, and others are ignored.

    - `batch_size`, `time_ms` and, optionally, `tokens` give a `TableCost`. So does the CSV of Triton's perf_analyzer or
      Model Analyzer, if it times several batch sizes at concurrency 1.
    - `tokens` and `time_ms` alone give a `StepTable`. Each of its other terms may have a column.
    - One row of `fixed_ms`, `prefill_token_ms`, `decode_ms` and `context_token_ms` gives a `StepCost`.
    """
    wanted = f"batch_size|time_ms|tokens|fixed_ms|decode_ms|Concurrency|{_THROUGHPUT}"
    with reading(path) as notes:
        table = read_table(path, lambda name: bool(find(wanted, [name])), notes, decimal)
        has_times, has_tokens = find("time_ms", table.names), find("tokens", table.names)
        if find("fixed_ms|decode_ms", table.names) and not has_times:
            return _step_cost(table)
        if has_tokens and not find("batch_size|batch|size", table.names):
            optional = _constants(table, terms(StepTable))
            return StepTable(_own_times_ms(table, ["tokens"]), **optional, measured=_measured(table))
        if find(_THROUGHPUT, table.names) and not has_times:
            return TableCost(_analyzer_times_ms(table))
        return TableCost(_own_times_ms(table, ["batch_size", "tokens"] if has_tokens else ["batch_size"]))


def step_cost_csv(cost: AnyStepCost) -> str:
    """A fitted cost, as `read_cost` reads it. In a table, every row repeats the other terms."""
    columns: dict[str, Any] = {}
    if isinstance(cost, StepTable):
        columns = {"tokens": list(cost.time_ms), "time_ms": list(cost.time_ms.values())}
    columns |= {name: getattr(cost, name) for name in terms(type(cost))}
    columns |= asdict(cost.measured) if cost.measured else {}
    rows = range(len(columns.get("tokens", [1])))
    return pd.DataFrame(columns, rows).to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _step_cost(table: Table) -> StepCost:
    if len(table) != 1:
        raise InputError(f"a step cost has one row of numbers, not {len(table)}")
    names = terms(StepCost)
    required = [float(_times_ms(table, name)[0]) for name in names[:4]]
    return StepCost(*required, **_constants(table, names[4:]), measured=_measured(table))


def _measured(table: Table) -> Measured | None:
    """None for a cost that was written by hand."""
    limits = _constants(table, [field.name for field in fields(Measured)])
    if limits.keys() >= {"most_running", "longest_prompt", "longest_request"}:
        return Measured(**{name: count(name, value) for name, value in limits.items()})
    return None


def _constants(table: Table, names: list[str]) -> dict[str, float]:
    """The one value in each of these columns, if the table has it."""
    values = {}
    for name in names:
        if find(name, table.names):
            cells = _times_ms(table, name)
            refuse(_column(table, name), cells != cells[0], "differs from the first row's", "give every row the same")
            values[name] = float(cells[0])
    return values


def _column(table: Table, choices: str) -> Column:
    found = find(choices, table.names)
    if not found:
        raise InputError(f"there is no column {choices}, only {listed(table.names)}; add it, or rename the one meant")
    if len(found) > 1:
        raise InputError(f"the columns {listed(found)} are each called {choices}; rename one of them")
    return table.column(found[0])


def _times_ms(table: Table, name: str) -> Floats:
    column = without_unit(_column(table, name), "ms")
    times_ms = table.amounts(column)
    refuse(column, times_ms > LARGEST, "is too large")
    return times_ms


def _own_times_ms(table: Table, axes: list[str]) -> dict[Any, float]:
    sizes = [table.counts(_column(table, axis), least=1).astype(int).tolist() for axis in axes]
    shapes, lines = list(zip(*sizes, strict=True)), table.frame.index
    first_rows: dict[tuple[int, ...], int] = {}
    for row, shape in enumerate(shapes):
        earlier = first_rows.setdefault(shape, row)
        if earlier != row:
            what = " and ".join(f"{axis} {size}" for axis, size in zip(axes, shape, strict=True))
            raise InputError(f"{lines.name}s {lines[earlier]} and {lines[row]} both give a time for {what}; keep one")
    return dict(zip(shapes if len(axes) > 1 else sizes[0], _times_ms(table, "time_ms").tolist(), strict=True))


def _analyzer_times_ms(table: Table) -> dict[int, float]:
    """The time of each batch size. Of several that agree, such as one for each config, it is the median.

    Both tools measure a server under load. A row is one batch's time only at concurrency 1, with nothing to merge.
    """
    models = sorted(set(_column(table, "Model"))) if find("Model", table.names) else []
    if len(models) > 1:
        raise InputError(f"measures several models, {listed(models)}; keep the rows of one")
    alone = _total(table, ["Concurrency"]) == 1
    if not alone.any():
        raise InputError(
            f"has no row at concurrency 1, so it does not say how large the batches were; {_MEASURE_AGAIN}"
        )
    table.keep(alone)
    sizes = _analyzer_sizes(table)

    if any(find(name, table.names) for name in _COMPUTE_US + _COMPUTE_MS):
        times_ms = _total(table, _COMPUTE_US) / 1000 + _total(table, _COMPUTE_MS)
    else:
        per_s = _total(table, [_THROUGHPUT])
        refuse(_column(table, _THROUGHPUT), per_s == 0, "is no throughput")
        times_ms = 1000 * sizes / per_s
        table.notes.append(
            "has no compute times, so each is a round trip, with the network and any queue delay; Model Analyzer saves "
            "them if --inference-output-fields includes perf_server_compute_infer"
        )
    measured = {int(size): times_ms[sizes == size] for size in np.unique(sizes)}
    for size, times in measured.items():
        if len(measured) == 1:
            raise InputError(f"times only batches of {size}, at {np.median(times):.3g} ms; {_MEASURE_AGAIN}")
        if times.max() > 1.25 * times.min():  # More than noise.
            raise InputError(f"gives {times.min():.3g} to {times.max():.3g} ms for a batch of {size}; keep one config")
    return {size: round(float(np.median(times)), 6) for size, times in measured.items()}


def _analyzer_sizes(table: Table) -> Floats:
    """perf_analyzer does not save its batch size. By Little's law, that is the throughput times the mean latency."""
    if find("Batch|Batch Size", table.names):
        return table.counts(_column(table, "Batch|Batch Size"), least=1)
    in_flight = _total(table, [_THROUGHPUT]) * _total(table, _WAITS_US + _COMPUTE_US) / 1e6
    sizes = np.maximum(np.rint(in_flight), 1)
    powers = 2 ** np.rint(np.log2(sizes))
    sizes = np.where(np.abs(in_flight / powers - 1) < 0.03, powers, sizes)  # 127 is far likelier to be 128.
    fix = "add a column called Batch"
    refuse(_column(table, _THROUGHPUT), np.abs(in_flight / sizes - 1) > 0.1, "fits no whole batch size", fix)
    found = ", ".join(f"{size:.0f}" for size in np.unique(sizes))
    table.notes.append(f"took the batch sizes to be {found}, from throughput and latency; if not, {fix}")
    return sizes


def _total(table: Table, names: Sequence[str]) -> Floats:
    """Each row's sum over those of these columns that the table has."""
    present = [table.amounts(_column(table, name)) for name in names if find(name, table.names)]
    return sum(present, np.zeros(len(table)))
