"""The servers whose metrics are recorded: four for the lesson, and any number from seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

import batchlib as bl
from batchlib import traffic
from recorder.experiment import ask
from recorder.on_vllm import Json, job

BLOCK = 16
SYSTEM_TOKENS = 128
MOST_REQUESTS = 1500


@dataclass(frozen=True)
class Server:
    work: bl.Workload
    policy: bl.Continuous
    cost: bl.StepCost
    scrape_ms: tuple[float, float]


def scrape(servers: Sequence[Server], venv: Path) -> Json:
    """vLLM's `version`, and the `runs`: for each server, its two `pages` and each request's `token_ms`."""
    jobs = [job(each.work, each.policy, each.cost) | {"scrape_ms": each.scrape_ms} for each in servers]
    answer: Json = ask(venv, str(Path(__file__).parent / "inside" / "vllm_metrics.py"), given=jobs)
    return answer


def lesson_server(rate_per_s: float, prompt_tokens: int, policy: bl.Continuous, seed: int) -> Server:
    """An 8B model on one GPU. Ten quiet minutes at 2 req/s of short prompts come before the minute of the window."""
    rng = np.random.default_rng(seed)
    quiet, busy = rng.poisson(2 * 600), rng.poisson(rate_per_s * 60)
    arrivals = np.sort(np.append(rng.uniform(0, 600_000, quiet), rng.uniform(600_000, 660_000, busy)))
    medians = np.where(arrivals < 600_000, 300, prompt_tokens)
    inputs = SYSTEM_TOKENS + (medians * rng.lognormal(0, 0.5, len(arrivals))).astype(int)
    outputs = traffic.lengths(len(arrivals), median=180, spread=0.5, seed=seed)
    work = bl.Workload(arrivals, None, inputs, outputs, [[0]] * len(arrivals), SYSTEM_TOKENS)
    return Server(work, policy, bl.StepCost(17, 0.086, 0.034, 0.00014), (600_000, 660_000))


def lesson_servers() -> dict[str, Server]:
    def policy(slots: int = 256, budget: int = 2048, blocks: int = 16_000) -> bl.Continuous:
        return bl.Continuous(slots, budget, blocks, BLOCK, prefix_caching=True)

    return {
        "vllm-a": lesson_server(2, 2000, policy(budget=8192), seed=1),
        "vllm-b": lesson_server(6, 300, policy(blocks=850), seed=2),
        "vllm-c": lesson_server(6, 300, policy(), seed=3),
        "vllm-d": lesson_server(6, 300, policy(slots=24), seed=4),
    }


def random_server(seed: int) -> Server:
    """Any costs, lengths and load. Its slots and its cache are each either ample, or near what the load needs."""
    rng = Random(seed)

    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    fixed_ms = between(4, 40)
    # On a GPU, a step's fixed time buys some hundreds of prefill tokens. One server in ten is more like a CPU.
    token_ms = fixed_ms / (between(60, 500) if rng.random() < 0.9 else between(2, 30))
    cost = bl.StepCost(fixed_ms, token_ms, token_ms * between(0.4, 2), fixed_ms * between(2e-6, 2e-5))
    inputs = traffic.lengths(MOST_REQUESTS, between(40, 3000), rng.uniform(0.2, 1), longest=16_000, seed=seed)
    outputs = traffic.lengths(MOST_REQUESTS, between(20, 160), rng.uniform(0.2, 0.8), longest=600, seed=seed + 10**6)

    # `load` is the share of the time that the requests' own tokens take, whatever the batches are.
    load, held = rng.uniform(0.1, 1.3), inputs + outputs / 2
    own_ms = np.mean(inputs * token_ms + outputs * (cost.decode_ms + cost.context_token_ms * held))
    rate_per_s = float(1000 * load / own_ms)
    at_once = rate_per_s * outputs.mean() * fixed_ms / (1000 * (1 - min(load, 0.8)))
    requests = int(np.clip(10 * at_once, 300, MOST_REQUESTS))  # A window should be several requests' lives long.
    arrivals = traffic.bursty(rate_per_s, requests, rng.choice([1, 1, 2]), seed).arrival_ms
    shared = rng.choice([[], [0]])
    work = bl.Workload(arrivals, None, inputs[:requests], outputs[:requests], [shared] * requests, SYSTEM_TOKENS)

    slots, blocks = 256, 10**5
    if rng.random() < 0.4:
        slots = int(np.clip(at_once * between(0.4, 1.5), 2, 256))
    if rng.random() < 0.4:
        blocks = int(max(at_once * held.mean() * between(0.4, 1.5), (inputs + outputs).max()) / BLOCK) + 1
    policy = bl.Continuous(slots, rng.choice([512, 2048, 2048, 8192]), blocks, BLOCK, prefix_caching=bool(shared))
    return Server(work, policy, cost, (float(arrivals[-1]) / 3, float(arrivals[-1])))
