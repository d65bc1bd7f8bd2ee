"""Writes a recording: NAME.csv, its entry in the folder's settings.json, and perhaps two scrapes."""

import json
from pathlib import Path
from typing import Any

from batchlib import InputError
from recorder.experiment import Outcome, Result

HEADER = "arrival_ms,samples,batch,dispatch_ms,completion_ms,status"


def check_free(path: Path, overwrite: bool) -> None:
    """Refuses a path that cannot take a recording, or that has any part of one unless `overwrite`."""
    if path.suffix != ".csv" or path.is_dir():
        raise InputError(f"--out must name a .csv file, not {path}")
    taken = path.stem in _entries(path) or any(file.exists() for file in (path, *_scrape_paths(path).values()))
    if taken and not overwrite:
        raise InputError(f"{path.parent} already has a recording {path.stem!r}; pass --overwrite to replace it")


def save(path: Path, samples: list[int], result: Result, *, scrapes: bool, overwrite: bool) -> None:
    check_free(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    _write(path, table(samples, result.outcomes))
    for when, file in _scrape_paths(path).items():
        # An older run's scrapes must not stay beside this one's rows.
        if when in result.scrapes and (scrapes or file.exists()):
            _write(file, result.scrapes[when])
        else:
            file.unlink(missing_ok=True)
    entries = _entries(path) | {path.stem: result.settings.entry()}
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
    _write(path.with_name("settings.json"), f"{{\n{lines}\n}}\n")


def table(samples: list[int], outcomes: list[Outcome]) -> str:
    """A row per request, with batches numbered in order of dispatch."""
    batches = sorted({(each.dispatch_ms, each.completion_ms) for each in outcomes if each.status == "ok"})
    cells = {times: f"{number},{times[0]:.2f},{times[1]:.2f}" for number, times in enumerate(batches)}
    rows = [
        f"{each.arrival_ms:.2f},{size},{cells.get((each.dispatch_ms, each.completion_ms), ',,')},{each.status}"
        for size, each in zip(samples, outcomes, strict=True)
    ]
    return "\n".join([HEADER, *rows, ""])


def _entries(path: Path) -> dict[str, Any]:
    file = path.with_name("settings.json")
    try:
        entries = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    except ValueError:
        entries = None
    if not isinstance(entries, dict) or not all(isinstance(e, dict) and "max_batch" in e for e in entries.values()):
        raise InputError(f"{file} does not hold recordings' settings; choose another folder")
    return entries


def _scrape_paths(path: Path) -> dict[str, Path]:
    return {when: path.with_suffix(f".{when}.prom") for when in ("before", "after")}


def _write(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8", newline="\n")
    partial.replace(path)
