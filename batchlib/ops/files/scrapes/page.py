"""A saved /metrics page in Prometheus's text format, and the change from one page to another."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from batchlib.errors import InputError
from batchlib.ops.files.text import FilePath, first_few, read_text, reading

LIMIT_MB = 20  # Triton writes about 1 kB for each model version, and vLLM about 50 kB for each engine.

Values = dict[str, float]  # By metric.


class Server(NamedTuple):
    name: str
    prefix: str  # Of every metric's name.
    model_label: str
    metrics: Collection[str]  # Those to read, with no "_total".
    gauges: Collection[str]
    work_done: str  # A counter. While it is 0, other series may be left out.


class Sample(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float


class Page(NamedTuple):
    path: FilePath
    server: Server
    models: dict[str, list[Sample]]
    taken_s: float | None

    def total(self, name: str, model: str) -> float:
        return sum(sample.value for sample in self.models.get(model, []) if sample.name == name)

    def lacks(self, name: str, model: str) -> InputError:
        return InputError(f"{self.path} lacks {name} for {model!r}; was it cut off?")


def read_page(path: FilePath, servers: Collection[Server]) -> Page:
    """Reads the page as that of the first of the `servers` whose metrics it has."""
    if not isinstance(path, str | os.PathLike) or "\n" in str(path) or "://" in str(path):
        raise InputError(f"a scrape must be the path of a saved file, not {path!r:.60}")
    with reading(path):
        text = read_text(path, LIMIT_MB * 10**6)
        if re.search("% Total +% Received", text):
            raise InputError("has curl's progress meter mixed into it; scrape again with curl -s")
        # Some exporters write vllm_ for vllm:, and Ray puts ray_ before either.
        lines = [re.sub("^(ray_)?vllm[_:]", "vllm:", line.strip()) for line in text.split("\n")]
        for server in servers:
            if any(line.startswith(server.prefix) for line in lines[:-1]):  # The last may be cut off.
                models, stamp_s = _samples(lines, server)
                return Page(path, server, models, stamp_s or _date_s(text))
        what = "has no nv_ metrics and no vllm: metrics" if text.strip() else "is empty"
        if re.search("<(!doctype html|html)", text, re.IGNORECASE):
            what = "is a web page"
        raise InputError(f"{what}; save the /metrics page of Triton (port 8002) or vLLM (port 8000)")


def _samples(lines: list[str], server: Server) -> tuple[dict[str, list[Sample]], float | None]:
    """Each model's samples, and the last one's timestamp. Parsing line by line lets an error name its line."""
    if sys.platform == "emscripten":
        # prometheus_client asks for this as it loads, and JupyterLite's stand-in lacks it.
        vars(importlib.import_module("resource")).setdefault("getpagesize", lambda: 4096)
    from prometheus_client.parser import text_string_to_metric_families

    models: dict[str, list[Sample]] = {}
    seen, stamp = set(), None
    for number, line in enumerate(lines, 1):
        name = re.split(r"[^\w:]", line, maxsplit=1)[0].removesuffix("_total")
        if name not in server.metrics:
            continue
        if number == len(lines):
            raise InputError(f"line {number} may be cut off; scrape again, or add the missing line end if it is whole")
        try:
            (sample,) = next(iter(text_string_to_metric_families(line))).samples
            value, model, stamp = float(sample.value), sample.labels[server.model_label], sample.timestamp
        except (ValueError, LookupError, OverflowError):
            expected = f'{name}{{{server.model_label}="..."}} and a number'
            raise InputError(f"line {number}: expected {expected}, not {line[:120]!r}") from None
        size = abs(value) if name.endswith("_sum") else value  # Only a histogram's sum may be below zero.
        if not 0 <= size < 2**64:
            raise InputError(f"line {number}: {name} must be from 0 to 2^64, not {value}")
        series = (name, *sorted(sample.labels.items()))
        if series in seen:
            raise InputError(f"line {number} repeats {name} for {model!r}; save each scrape in a file of its own")
        seen.add(series)
        models.setdefault(model, []).append(Sample(name, sample.labels, value))
    return models, None if stamp is None else float(stamp)


def _date_s(text: str) -> float | None:
    """The time in the HTTP Date header, which `curl -i` keeps."""
    if header := re.search(r"^(?:< )?date: ([^\r\n]*)", text, re.IGNORECASE | re.MULTILINE):
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(header[1]).timestamp()
    return None


def swapped(first: Page, second: Page) -> InputError:
    return InputError(f"{first.path} was scraped later than {second.path}; give the earlier scrape first")


def choose(label: str, asked: object, old: Collection[str], new: Collection[str], path: FilePath) -> str:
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


def subtract(
    first: Page,
    second: Page,
    model: str,
    old: dict[str, Values],
    new: dict[str, Values],
    began_again: Callable[[Values, Values], bool],
) -> tuple[list[Values], bool]:
    """The rise in the counters of each version or engine, with its last gauges; and whether any restarted or went."""
    changes, restarted = [], bool(old.keys() - new.keys())
    for key, end in new.items():
        start = old.get(key, {})
        if began_again(start, end):
            start, restarted = {}, True
        if start.keys() - end.keys():
            raise second.lacks(min(start.keys() - end.keys()), model)
        if start.get(first.server.work_done) and end.keys() - start.keys():
            raise first.lacks(min(end.keys() - start.keys()), model)
        gauges = first.server.gauges
        changes.append({name: value if name in gauges else value - start.get(name, 0) for name, value in end.items()})
    return changes, restarted


def add_up(parts: list[Values]) -> Values:
    """The sum of each metric that all the parts have."""
    return {name: sum(part[name] for part in parts) for name in set.intersection(*map(set, parts))}
