"""Records the lesson's four pairs of vLLM scrapes, with what really happened between them."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

import batchlib as bl
from batchlib.summary import percentile
from recorder.on_vllm import Json
from recorder.scraped_servers import Server, lesson_servers, scrape


def measured(server: Server, token_ms: list[list[float]]) -> Json:
    """The window's figures from each token's time, which owe nothing to vLLM's statistics."""
    start_ms = server.scrape_ms[0]
    times_ms: dict[str, list[float]] = {"ttft": [], "gap": [], "latency": []}
    for arrival, outputs, times in zip(
        server.work.arrival_ms, np.asarray(server.work.output_tokens), token_ms, strict=True
    ):
        times_ms["gap"] += np.diff(times)[np.array(times[1:]) > start_ms].tolist()
        if times and times[0] > start_ms:
            times_ms["ttft"].append(times[0] - arrival)
        if len(times) == outputs and times[-1] > start_ms:
            times_ms["latency"].append(times[-1] - arrival)
    figures: Json = {"requests": len(times_ms["latency"])}
    for name, values in times_ms.items():
        figures[f"mean_{name}_ms"] = round(float(np.mean(values)), 3)
        for percent in (50, 99):
            figures[f"p{percent}_{name}_ms"] = round(percentile(np.array(values), percent), 3)
    return figures


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("python -m recorder vllm-scrapes", description=__doc__)
    parser.add_argument("--venv", type=Path, required=True, help="the virtual environment that holds vLLM")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="a new folder for the scrapes")
    asked = parser.parse_args(arguments)
    if asked.out.exists() or not asked.out.parent.is_dir():
        raise bl.InputError(f"--out must name a new folder in one that exists, and {asked.out} does not")
    servers = lesson_servers()
    answer = scrape(list(servers.values()), asked.venv)

    asked.out.mkdir()
    settings = {}
    for (name, server), run in zip(servers.items(), answer["runs"], strict=True):
        for when, page in zip(("before", "after"), run["pages"], strict=True):
            (asked.out / f"{name}.{when}.prom").write_text(page, encoding="utf-8")
        settings[name] = {
            "version": answer["version"],
            "policy": asdict(server.policy),
            "cost": asdict(server.cost),
            "scrape_ms": server.scrape_ms,
            "window": measured(server, run["token_ms"]),
        }
    (asked.out / "settings.json").write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {len(servers)} pairs of scrapes of vLLM {answer['version']} to {asked.out}.")
    return 0
