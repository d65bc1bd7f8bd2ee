"""`batchlib measure`, which times a model and writes its cost table."""

import csv
import io
import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, several
from batchlib.helpers.saving import check_target, write_whole
from batchlib.helpers.table import Table
from batchlib.live import machine, models
from batchlib.live.timing import Timings

TOKENS = 32


def measure_model(flags: Namespace) -> None:
    """Takes the command's parsed arguments."""
    name, threads = flags.model, flags.threads
    sizes = sorted({count("a batch size", size) for size in flags.batch_sizes})
    lengths = [count("a number of tokens", length) for length in flags.tokens or ()]
    count("--repeats", flags.repeats)
    cores = os.cpu_count() or threads
    if threads is not None and count("--threads", threads) > cores:
        raise InputError(f"--threads is {threads}, but this machine has {several(cores, 'processor')}")
    check_target(flags.out, flags.force)

    with machine.session(threads):
        model = models.load(name, machine.find_device(flags.device), random_weights=flags.random_weights)
        shapes = _shapes(name, model, sizes, lengths)
        about = {
            "model": Path(name).resolve().name if Path(name).is_dir() else name,
            "architecture": type(model).__name__,
            "weights": "random" if flags.random_weights else "pretrained",
            **machine.provenance(model),
        }
        what = f"{about['model']} ({about['architecture']}, {about['weights']} weights, {about['dtype']})"
        print(f"Timing {what} on {machine.describe(about)}.", flush=True)
        try:
            timings = models.sweep(model, shapes, flags.repeats)
        except Exception as error:  # An architecture may want more than tokens or pixels.
            raise InputError(f"{name} could not run on a random batch: {machine.first_line(error)}") from None

    rows = _rows(timings)
    if not rows:
        raise InputError(f"memory ran out at the smallest batch, {_in_words(timings.out_of_memory)}")
    print(Table(list(rows[0]), [list(row.values()) for row in rows]))
    if timings.out_of_memory is not None:
        print(f"Memory ran out at {_in_words(timings.out_of_memory)}, which ended the sweep.")
    check_target(flags.out, flags.force)
    text = io.StringIO()
    writer = csv.DictWriter(text, [*rows[0], *about], lineterminator="\n")
    writer.writeheader()
    writer.writerows(row | about for row in rows)
    write_whole(flags.out, text.getvalue().encode())
    print(f"The cost table is in {flags.out}")


def _shapes(name: str, model: Any, sizes: list[int], lengths: list[int]) -> Sequence[models.Shape]:
    if model.main_input_name == "pixel_values":
        if lengths:
            raise InputError(f"{name} takes images, so leave out --tokens")
        return sizes
    if model.main_input_name != "input_ids":
        raise InputError(f"{name} takes neither text nor images; time it with batchlib.live.time_calls")
    limit = models.longest_input(model)
    lengths = lengths or [min(TOKENS, limit or TOKENS)]
    if limit is not None and max(lengths) > limit:
        raise InputError(f"{name} takes at most {limit:,} tokens, not {max(lengths):,}")
    return models.grid(sizes, lengths)


def _axes(shape: models.Shape) -> dict[str, int]:
    return {"batch_size": shape} if isinstance(shape, int) else {"batch_size": shape[0], "tokens": shape[1]}


def _in_words(shape: models.Shape) -> str:
    return " and ".join(f"{axis} {value}" for axis, value in _axes(shape).items())


def _rows(timings: Timings) -> list[dict[str, Any]]:
    median, spread = timings.median_ms, timings.spread_ms
    rows = [
        _axes(shape) | {"time_ms": round(median[shape], 4), "spread_ms": round(spread[shape], 4), "repeats": len(times)}
        for shape, times in timings.times_ms.items()
    ]
    return sorted(rows, key=lambda row: (row.get("tokens", 0), row["batch_size"]))
