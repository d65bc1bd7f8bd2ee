"""A saved /metrics page in Prometheus's text format, and the samples on it."""

import importlib
import math
import os
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import StrEnum
from pathlib import Path

from batchlib.errors import InputError
from batchlib.files.text import FilePath, first_few, read_text, reading

LIMIT_MB = 20  # Triton writes about 1 kB for each model version, and vLLM about 50 kB for each engine.

# With 2>&1, curl writes its fixed-width progress meter into the page, even in the middle of a line.
_PROGRESS = re.compile(r"\r[ \d]{3} [ \d.kMG]{30,50}[ \d:-]{26} [ \d.kMG]{5}(?:\r?\n)?")


class Server(StrEnum):
    TRITON = "Triton"
    VLLM = "vLLM"


@dataclass(frozen=True)
class Page:
    path: Path
    server: Server
    lines: list[str]
    date_s: float | None


@dataclass(frozen=True)
class Sample:
    name: str
    model: str
    labels: dict[str, str]
    value: float
    taken_s: float | None


def read_page(file: FilePath) -> Page:
    if not isinstance(file, str | os.PathLike) or "\n" in str(file) or "://" in str(file):
        raise InputError(f"a scrape must be the path of a saved file, not {file!r:.60}")
    path = Path(file)
    with reading(path, depth=2):
        saved = read_text(path, LIMIT_MB * 10**6)
        text = re.sub(r"\r{0,2}\n|\r", "\n", _PROGRESS.sub("", saved))
    lines = [line.strip() for line in text.split("\n")]
    # Triton comes first, since its vLLM backend adds vLLM's names to its own page.
    for server, prefix in ((Server.TRITON, "nv_"), (Server.VLLM, "vllm[:_]")):
        if any(re.match(rf"{prefix}\w+(\s*\{{|\s+[-+\dN])", line) for line in lines):
            return Page(path, server, lines, _date_s(text))
    if not text.strip():
        what = "is empty"
    elif re.search(r"<(!doctype html|html)", text, re.IGNORECASE):
        what = "is a web page"
    else:
        what = "has no nv_ metrics and no vllm: metrics"
    raise InputError(f"{path} {what}; save the /metrics page of Triton (port 8002) or vLLM (port 8000)")


def read_samples(
    first: Page, second: Page, wanted: re.Pattern[str], model_label: str
) -> tuple[list[Sample], list[Sample]]:
    """Each page's samples that `wanted` matches, named by its first group. Pages dated in the wrong order are refused."""
    old, new = _samples(first, wanted, model_label), _samples(second, wanted, model_label)
    old_s, new_s = (samples[-1].taken_s if samples else None for samples in (old, new))
    if old_s is not None and new_s is not None and old_s > new_s:
        raise swapped(first, second)
    return old, new


def swapped(first: Page, second: Page) -> InputError:
    return InputError(f"{first.path} was scraped later than {second.path}; give the earlier scrape first")


def choose(label: str, asked: object, old: Collection[str], new: Collection[str], path: Path) -> str:
    """The model, namespace or version that was asked for, or else the only one in the second scrape."""
    names = sorted(new)
    listed = first_few([name or '""' for name in names], 20)
    if not names:
        raise InputError(f"{path} has no model's counters; was a model loaded, and is this the later scrape?")
    if asked is None and len(names) > 1:
        raise InputError(f"{path} has several {label}s; choose one with --{label} or {label}=: {listed}")
    name = names[0] if asked is None else str(asked)
    if name not in new:
        why = " any more (it was unloaded, or the scrapes are swapped)" if name in old else ""
        raise InputError(f"{path} has no {label} {name!r}{why}; choose from {listed}")
    return name


def _samples(page: Page, wanted: re.Pattern[str], model_label: str) -> list[Sample]:
    if sys.platform == "emscripten":
        # prometheus_client asks for this as it loads, and JupyterLite's stand-in lacks it.
        vars(importlib.import_module("resource")).setdefault("getpagesize", lambda: 4096)
    from prometheus_client.parser import text_string_to_metric_families

    samples, seen = [], set()
    for place, line in enumerate(page.lines, 1):
        if not (match := wanted.match(line)):
            continue
        name, where = match[1], f"{page.path}, line {place}"
        if place == len(page.lines):
            raise InputError(f"{where} may be cut off; scrape again, or add the missing line end if it is whole")
        try:
            (sample,) = next(iter(text_string_to_metric_families(line))).samples
            value, model = float(sample.value), sample.labels[model_label]
        except (ValueError, LookupError, OverflowError):
            expected = f'{match[0]}{{{model_label}="..."}} and a number'
            raise InputError(f"{where}: expected {expected}, not {line[:120]!r}") from None
        # A histogram's sum is the one value that may be below zero.
        if not (math.isfinite(value) and abs(value) < 2**64 and (value >= 0 or name.endswith("_sum"))):
            raise InputError(f"{where}: {match[0]} must be from 0 to 2^64, not {value}")
        if (series := (name, *sorted(sample.labels.items()))) in seen:
            raise InputError(f"{where} repeats {match[0]} for {model!r}; save each scrape in a file of its own")
        seen.add(series)
        taken_s = page.date_s if sample.timestamp is None else float(sample.timestamp)
        samples.append(Sample(name, model, sample.labels, value, taken_s))
    return samples


def _date_s(text: str) -> float | None:
    """The time in the HTTP Date header, which `curl -i` keeps."""
    if header := re.search(r"^(?:< )?date: (.*)", text, re.IGNORECASE | re.MULTILINE):
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(header[1]).timestamp()
    return None
