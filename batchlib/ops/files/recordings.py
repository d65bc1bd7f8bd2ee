"""This project's recordings of real servers, and its scrapes of Triton and vLLM."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, Ints
from batchlib.timeline import Timeline

FOLDER = Path(__file__).parents[2] / "recordings"
SLOWDOWN = 25  # The recorded model sleeps 25 times the toy cost, so that timer noise stays small.


def recording(server: str, name: str) -> Timeline:
    """A run measured on a real server, such as `recording("triton-2.51", "six_requests_wait")`.

    Times are divided by 25, which puts them on the scale of the toy cost, 6 + 2 × samples ms.
    """
    servers = {folder.name: folder for folder in FOLDER.iterdir() if folder.name.startswith(("ray-", "triton-"))}
    paths = {path.stem: path for path in _choose("recording of", server, servers).glob("*.csv")}
    return load(_choose(f"{server} recording", name, paths), SLOWDOWN)


def _choose(what: str, name: str, paths: dict[str, Path]) -> Path:
    names = sorted(paths)
    if name not in names:
        raise InputError(f"there is no {what} {name!r}; choose from {', '.join(names)}")
    return paths[name]


def settings(path: Path) -> dict[str, Any]:
    """The server's settings for the recording at `path`."""
    return dict(json.loads((path.parent / "settings.json").read_text(encoding="utf-8"))[path.stem])


def load(path: Path, slowdown: float = 1) -> Timeline:
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    keys = ("arrival_ms", "dispatch_ms", "completion_ms", "batch", "samples")
    arrival, dispatch, completion, batch, samples = (
        np.array([float(row[key] or "nan") for row in rows]) for key in keys
    )
    instances = settings(path)["instances"]
    return Timeline(
        arrival / slowdown,
        dispatch / slowdown,
        completion / slowdown,
        batch=batch,
        instance=_instances(batch, dispatch, completion, instances),
        samples=samples,
        status=[row["status"] for row in rows],
        instances=instances,
    )


def _instances(batch: Floats, dispatch: Floats, completion: Floats, instances: int) -> Ints:
    """A recording does not say where a batch ran, so each goes to the instance that was free first."""
    free_ms = [0.0] * instances
    where: dict[float, int] = {}
    for i in np.argsort(dispatch):
        if np.isfinite(dispatch[i]) and batch[i] not in where:
            where[batch[i]] = free_ms.index(min(free_ms))
            free_ms[where[batch[i]]] = completion[i]
    return np.array([where.get(number, -1) for number in batch])


def recorded_scrapes(name: str) -> tuple[Path, Path]:
    """The files of two scrapes, from before and after a recorded run.

    "vllm-a" to "vllm-d" come from vLLM 0.35's own scheduler and logger, on a simulated clock. The others come from a
    real Triton 2.51, and unlike a `recording` they are in the server's own time: 25 times the toy cost.
    """
    folders = {path.name.partition(".")[0]: path.parent for path in FOLDER.glob("*-metrics/*.after.prom")}
    folder = _choose("pair of scrapes named", name, folders)
    return folder / f"{name}.before.prom", folder / f"{name}.after.prom"


def recorded_load_test(name: str) -> Path:
    """The file that `batchlib replay` wrote for a real server with a budget of 256 tokens.

    For `batchlib serve` with 16 slots, the names are "engine-probe-1", "engine-light-1", "engine-medium-1" and
    "engine-heavy-1", and the same for rounds 2 and 3. For llama.cpp with 4 slots they lack the "engine-". It has six
    rounds, of which 4 to 6 are from another day and have probes.
    """
    paths = {path.stem: path for path in FOLDER.glob("llama.cpp-*/*.csv")}
    paths |= {f"engine-{path.stem}": path for path in FOLDER.glob("engine/*.csv")}
    return _choose("load test named", name, paths)
