import json
import math
import re
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

import batchlib as bl
from batchlib import tokens, traffic
from batchlib.ops.endpoint import waves
from benchmarks.load_test_accuracy import ENGINE, LOADS, POLICY, ROUNDS, error, lone_tpot_ms, stored
from recorder.scraped_servers import lesson_servers
from tests.support.course import ROOT, read
from tests.support.endpoint import serving, whole
from tests.support.figures import accepts, printed, says
from workbook import material


def window(name):
    return bl.read_counters(*bl.recorded_scrapes(f"vllm-{name}"))


def test_the_symptom():
    truth = json.loads(bl.recorded_scrapes("vllm-b")[0].with_name("settings.json").read_text())
    assert [round(truth[name]["window"]["p99_ttft_ms"] / 1000) for name in ("vllm-b", "vllm-d")] == [9, 9]
    assert truth["vllm-b"]["window"]["p50_ttft_ms"] > 3000
    assert all(window(name).bracket("gap", 50)[1] == 25 for name in "abcd") and window("a").bracket("gap", 99)[0] > 250
    says(12, "under 25 ms on all four", "is nine seconds", "a median TTFT of over 3 s")


def test_one_scrape_by_itself():
    page = bl.recorded_scrapes("vllm-b")[1].read_text().splitlines()
    counts = [float(line.split()[-1]) for line in page if line.startswith("vllm:time_to_first_token_seconds_bucket")]
    bounds = window("b").histograms["ttft"].upper_ms
    rank = math.ceil(0.99 * counts[-1])
    tail, middle = np.searchsorted(counts, [rank, counts[-1] / 2])
    says(
        12,
        f"Of the {counts[-1]:,.0f} requests since server b started, the p99 is the {rank:,}nd",
        f"beyond the {counts[tail - 1]:,.0f} that",
        f"the bracket is {bounds[tail - 1] / 1000:g} to {bounds[tail] / 1000:g} s",
        f"It is {bounds[middle - 1]:g} to {bounds[middle]:g} ms.",
    )


def test_two_replicas():
    b, c = (window(name).histograms["ttft"] for name in "bc")
    both = np.add(b.cumulative, c.cumulative)
    at = both.searchsorted(rank := math.ceil(both[-1] / 2))
    assert (b.bracket(50)[0] + c.bracket(50)[0]) / 2 > 1200
    says(12, f"the {rank}th, is in the bucket from {b.upper_ms[at - 1]:g} to {b.upper_ms[at]:g} ms")


def test_more_slots_help_only_one():
    def gain(server):
        inside, more = server.work.arrival_ms > server.scrape_ms[0], replace(server.policy, max_seqs=1024)
        now, then = (bl.generate(server.work, each, server.cost).ttft_ms[inside] for each in (server.policy, more))
        return now.mean() / then.mean()

    assert [name for name, server in lesson_servers().items() if gain(server) > 1.01] == ["vllm-d"]
    assert max("abcd", key=lambda name: window(name).waiting) == "b"
    assert max("abcd", key=lambda name: window(name).running) == "c"
    says(12, "[x] Only server d")


def test_the_fit_and_its_later_misses():
    fit = tokens.fit_runs([stored("light-1")], POLICY)
    runs = [stored(f"{load}-{number}") for number in ROUNDS for load in LOADS]
    errors = [abs(error([run], fit.cost)) for run in runs]
    assert max(errors[:3]) < 0.2 and round(1 + max(errors)) == 3
    lone_ms = np.concatenate(list(map(lone_tpot_ms, runs)))
    says(12, "within a fifth", "[x] By a factor of about three", f"from {lone_ms.min():.0f} to {lone_ms.max():.0f} ms")


def test_the_line_and_the_table():
    line, table = (tokens.fit_runs([stored(f"engine-{name}-1")], ENGINE).cost for name in ("light", "probe"))
    high, low = (error([stored("engine-heavy-1")], cost, ENGINE) for cost in (line, table))
    assert line.fixed_ms > 3 * line.decode_ms
    says(12, f"more than {line.measured.most_running} requests", f"is {high:.0%} too high", f"is {-low:.0%} too low")


@pytest.mark.slow
def test_the_later_rounds():
    def worst(source):
        costs = {number: tokens.fit_runs([stored(f"engine-{source}-{number}")], ENGINE).cost for number in (2, 3)}
        return max((error([stored(f"engine-heavy-{number}")], cost, ENGINE) for number, cost in costs.items()), key=abs)

    says(12, f"it was up to {-worst('probe'):.0%} low")


def test_a_quicker_stream():
    sizes = traffic.lengths(3000, 500, longest=4000), traffic.lengths(3000, 150, longest=1000, seed=1)
    chats = traffic.poisson(20, 3000, input_tokens=sizes[0], output_tokens=sizes[1])
    options = {"cost": bl.StepCost(17, 0.086, 0.034, 0.00014), "kv_tokens": 41_408, "ttft_ms": 1000, "max_replicas": 16}
    easy, half, quick = (bl.plan_vllm(chats, tpot_ms=ms, **options).replicas for ms in (60, 30, 25))
    assert accepts("a-quicker-stream", quick) and quick / half >= (30 - 17) / (25 - 17)
    tails = re.findall(r"(\d) req/s on one replica: p99 TTFT +([\d,]+) ms, p99 TPOT (\d+)", printed(12))
    assert [rate for rate, ttft, tpot in tails if int(ttft.replace(",", "")) <= 1000 and int(tpot) <= 60] == ["3", "4"]
    says(12, "passes at 4 req/s and fails at 5", "24 ÷ 4 makes six")
    says(12, f"takes {easy} replicas, and one of 30 ms takes {half}.", f"It takes {quick} replicas.")


@pytest.mark.slow
def test_the_cell_for_your_own_server(tmp_path, monkeypatch):
    """It probes a URL once. The second time it finds the file."""
    for name, value in {"PROMPTS": [(1, 16), (1, 64)], "CROWDS": [(2, 4), (3, 4)], "LONG_CROWDS": []}.items():
        monkeypatch.setattr(waves, name, value)

    step_s, busy_until, lock = 0.05, 0, threading.Lock()

    def steady(request):
        """As on a server that batches, a request that finds others running joins at their next step."""
        nonlocal busy_until
        with lock:
            now = time.monotonic()
            start = now + max(busy_until - now, 0) % step_s
            busy_until = start + request["max_tokens"] * step_s
        for step, piece in enumerate(whole(request), start=1):
            time.sleep(max(start + min(step, request["max_tokens"]) * step_s - time.monotonic(), 0))
            yield piece

    monkeypatch.chdir(tmp_path)
    cells = read(ROOT / material.lesson("12_your_llm_server")).cells
    (source,) = (cell.source for cell in cells if cell.source.count("URL, FILE"))
    shown = []
    with serving(steady) as server:
        for _ in range(2):
            exec(source.replace('= "",', f'= "{server.url}",'), {"bl": bl, "tokens": tokens, "display": shown.append})
    assert len(server.requests) == 1 + 21 and [list(fit.errors) for fit in shown] == [["my_run.csv"]] * 2


def test_what_a_batch_gains_on_a_cpu_and_on_a_gpu():
    steps = re.findall(r"(\d+) ms a step, +(\d+)", printed(12))
    (alone_ms, alone), *_, (crowd_ms, crowd) = np.array(steps, float)
    assert (round(crowd / alone), round(crowd_ms / alone_ms)) == (5, 3)
    tpot_ms, rate = re.search(r"RTX4090 .* TPOT (\d+) ms, ([\d,]+)", printed(12)).groups()
    assert int(tpot_ms) < 2 * 17
    says(
        12,
        "about five times the tokens",
        "three times as slow",
        f"about {int(rate.replace(',', '')) / 60:.0f} times that",
    )
