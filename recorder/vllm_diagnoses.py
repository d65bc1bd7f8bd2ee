"""Holds what `read_counters` points to against what really helps, on seeded servers that vLLM's scheduler runs."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import batchlib as bl
from batchlib.helpers.numeric import count
from batchlib.helpers.table import Table
from batchlib.ops.files.scrapes import VllmWindow
from batchlib.summary import percentile
from recorder.experiment import ServerError
from recorder.on_vllm import Json
from recorder.scraped_servers import Server, random_server, scrape

CURES = ("slots", "cache", "slots and cache", "replicas", "prefill", "nothing")
VERDICTS = ("slots", "cache", "slots or replicas", "cache or replicas", "replicas", "prefill", "nothing", "cannot tell")
SMALL_BUDGET = 512


def cures(server: Server) -> list[str]:
    """The changes that help the requests that arrive in the window, found by serving the same requests again.

    Four times the slots, cache or replicas help if they halve the mean TTFT, and the mean latency does not rise.
    Replicas count only if no setting helps. A budget of 512 helps if it halves the p99 gap and TTFT does not double.
    """
    work, policy, cost = server.work, server.policy, server.cost
    inside, run = work.arrival_ms > server.scrape_ms[0], bl.generate(work, policy, cost)

    def helps(changed: bl.Continuous, replicas: int = 1) -> bool:
        other = bl.generate(work, changed, cost, replicas=replicas)
        sooner = other.ttft_ms[inside].mean() <= run.ttft_ms[inside].mean() / 2
        return bool(sooner and other.latency_ms[inside].mean() <= run.latency_ms[inside].mean())

    slots, blocks = 4 * policy.max_seqs, 4 * (policy.kv_blocks or 0)
    more_slots = replace(policy, max_seqs=slots, token_budget=max(slots, policy.token_budget))
    changes = {"slots": more_slots, "cache": replace(policy, kv_blocks=blocks)}
    found = [name for name, changed in changes.items() if helps(changed)]
    if not found and helps(replace(more_slots, kv_blocks=blocks)):
        found.append("slots and cache")
    if not found and helps(policy, replicas=4):
        found.append("replicas")
    if policy.token_budget > SMALL_BUDGET:
        other = bl.generate(work, replace(policy, token_budget=SMALL_BUDGET), cost)
        harmless = other.ttft_ms[inside].mean() < 2 * run.ttft_ms[inside].mean()
        if harmless and percentile(other.gaps_ms, 99) <= percentile(run.gaps_ms, 99) / 2:
            found.append("prefill")
    return found or ["nothing"]


def read(pages: Sequence[str]) -> VllmWindow:
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.prom"), Path(folder, "after.prom")
        for path, page in zip((before, after), pages, strict=True):
            path.write_text(page, encoding="utf-8")
        window = bl.read_counters(before, after)
    assert isinstance(window, VllmWindow)
    return window


def verdict(window: VllmWindow) -> str:
    if window.overloaded:
        return f"{window.points_to} or replicas" if window.points_to else "replicas"
    return window.points_to or "cannot tell"


def check_same_server(server: Server, run: Json) -> None:
    """The changes are tried in `generate`, which must therefore serve the unchanged server as vLLM did."""
    ours = bl.generate(server.work, server.policy, server.cost).first_token_ms
    theirs = np.array([times[0] if times else np.nan for times in run["token_ms"]])
    if not np.allclose(ours[np.isfinite(theirs)], theirs[np.isfinite(theirs)], rtol=0, atol=1e-3):
        raise ServerError(f"generate and vLLM give different first tokens for {server.policy}")


def confusion(servers: Sequence[Server], runs: Sequence[Json]) -> Table:
    """A server that several changes help is counted under the one that was advised, or else under the first."""
    counts: Counter[tuple[str, str]] = Counter()
    for server, run in zip(servers, runs, strict=True):
        check_same_server(server, run)
        said, helpful = verdict(read(run["pages"])), cures(server)
        counts[next((cure for cure in said.split(" or ") if cure in helpful), helpful[0]), said] += 1
    rows = [(cure, *(counts[cure, said] for said in VERDICTS)) for cure in CURES]
    return Table(("what helps", *VERDICTS), rows, "The columns are what read_counters said.")


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("python -m recorder vllm-diagnoses", description=__doc__)
    parser.add_argument("--venv", type=Path, required=True, help="the virtual environment that holds vLLM")
    parser.add_argument("--seed", type=int, default=1000, help="of the first server; default 1000")
    parser.add_argument("--servers", type=int, default=200, help="default 200")
    asked = parser.parse_args(arguments)
    first = count("--seed", asked.seed, least=0)
    servers = [random_server(seed) for seed in range(first, first + count("--servers", asked.servers))]
    print(confusion(servers, scrape(servers, asked.venv)["runs"]))
    return 0
