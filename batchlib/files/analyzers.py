"""Batch times from the CSV of Triton's perf_analyzer or Model Analyzer.

Both measure a server under load. A row is one batch's time only at concurrency 1, when the server has nothing to merge.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import Wanted, by_name, key, listed
from batchlib.files.numerals import Numerals
from batchlib.numeric import Floats, first

_PER_S = ("Inferences/Second", "Throughput (infer/sec)")  # perf_analyzer's name, and Model Analyzer's.
_SIZES = ("Batch", "Batch Size")
_COMPUTE_US = ("Server Compute Infer", "Server Compute Input", "Server Compute Output", "Server Compute")
_COMPUTE_MS = tuple(f"{name} time (ms)" for name in _COMPUTE_US[:3])
_WAITS_US = ("Client Send", "Network+Server Send/Recv", "Server Queue", "Client Recv")
_AGAIN = (
    "run perf_analyzer -b SIZE -f FILE for each size and join the files, "
    "or Model Analyzer with --batch-sizes and --concurrency 1"
)

ANALYZER: Wanted = by_name([], ["Model", "Concurrency", *_PER_S, *_SIZES, *_COMPUTE_US, *_COMPUTE_MS, *_WAITS_US])


def is_analyzers(names: list[str]) -> bool:
    return not set(map(key, _PER_S)).isdisjoint(map(key, names))


def analyzer_times_ms(numerals: Numerals) -> dict[int, float]:
    """The time of each batch size. Of several that agree, such as one for each config, it is the median."""
    sheet = numerals.sheet
    if "Model" in sheet.columns and len(models := sorted(set(sheet.columns["Model"].cells))) > 1:
        raise InputError(f"measures several models, {listed(models)}; keep the rows of one")
    concurrency = sheet.columns.get("Concurrency")
    if not concurrency or not (alone := numerals.counts(concurrency, least=0) == 1).any():
        raise InputError(
            f"has no row at concurrency 1, so it does not say how large the server's batches were; {_AGAIN}"
        )
    numerals = replace(numerals, sheet=sheet.take(alone))
    sizes = _sizes(numerals)
    measured: defaultdict[int, list[float]] = defaultdict(list)
    for size, time_ms in zip(sizes.tolist(), _times_ms(numerals, sizes).tolist(), strict=True):
        measured[int(size)].append(time_ms)
    table = {size: round(float(np.median(times)), 6) for size, times in measured.items()}
    if len(table) == 1:
        ((size, time_ms),) = table.items()
        raise InputError(f"times only batches of {size}, at {time_ms:.3g} ms, and a cost needs several sizes; {_AGAIN}")
    for size, times in measured.items():
        if max(times) > 1.25 * min(times):
            raise InputError(
                f"gives {min(times):.3g} to {max(times):.3g} ms for a batch of {size}; keep the rows of one config"
            )
    return table


def _sum(numerals: Numerals, names: tuple[str, ...]) -> Floats:
    columns = numerals.sheet.columns
    nothing = np.zeros(len(columns["Concurrency"].lines))
    return sum((numerals.amounts(columns[name])[0] for name in names if name in columns), nothing)


def _sizes(numerals: Numerals) -> Floats:
    """perf_analyzer does not save its batch size. By Little's law, that is the throughput times the mean latency."""
    columns = numerals.sheet.columns
    if stated := [columns[name] for name in _SIZES if name in columns]:
        return numerals.counts(stated[0], least=1)
    in_flight = _sum(numerals, _PER_S) * _sum(numerals, _WAITS_US + _COMPUTE_US) / 1e6
    sizes = np.maximum(np.rint(in_flight), 1)
    powers = 2 ** np.rint(np.log2(sizes))
    sizes = np.where(np.abs(in_flight / powers - 1) < 0.03, powers, sizes)  # 127 is far likelier to be 128.
    if (row := first(np.abs(in_flight / sizes - 1) > 0.1)) is not None:
        raise InputError(f"{columns['Concurrency'].place(row)} does not show its batch size; add a column called Batch")
    found = ", ".join(f"{size:.0f}" for size in np.unique(sizes))
    numerals.notes.append(
        f"took the batch sizes to be {found}, from throughput and latency; if not, add a column called Batch"
    )
    return sizes


def _times_ms(numerals: Numerals, sizes: Floats) -> Floats:
    if {_COMPUTE_US[0], _COMPUTE_US[-1], _COMPUTE_MS[0]} & set(numerals.sheet.columns):
        return _sum(numerals, _COMPUTE_US) / 1000 + _sum(numerals, _COMPUTE_MS)
    if (row := first((per_s := _sum(numerals, _PER_S)) == 0)) is not None:
        raise InputError(f"{numerals.sheet.columns['Concurrency'].place(row)} has a throughput of 0; delete it")
    numerals.notes.append(
        "has no compute times, so each is a round trip, with the network and any queue delay; Model Analyzer saves "
        "them if --inference-output-fields includes perf_server_compute_infer"
    )
    return 1000 * sizes / per_s
