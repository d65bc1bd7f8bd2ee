"""What vLLM's own scheduler decides on seeded workloads, and whether `generate` decides the same."""

import argparse
import json
import lzma
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

import batchlib as bl
from batchlib.helpers.numeric import count
from recorder.experiment import ask

Json = dict[str, Any]


def job(work: bl.Workload, policy: bl.Continuous, cost: bl.StepCost) -> Json:
    columns = {key: getattr(work, key).tolist() for key in ("arrival_ms", "input_tokens", "output_tokens")}
    prefixes = {"prefix_ids": work.prefix_ids, "prefix_tokens": work.prefix_tokens}
    return {"work": columns | prefixes, "policy": asdict(policy), "cost": asdict(cost)}


def record(jobs: Sequence[Json], venv: Path) -> Json:
    """vLLM's `version`, and the `runs`: for each job, the tokens in every step and each request's outcome."""
    answer: Json = ask(venv, str(Path(__file__).parent / "inside" / "vllm_scheduler.py"), given=jobs)
    return answer


def random_jobs(seed: int) -> list[Json]:
    """One workload, with caching off and on. Its times and costs are exact as floats, so that a tie is a tie."""
    rng = Random(seed)
    size, each = rng.choice([1, 4, 16, 16, 64]), rng.choice([1, 3, 16, 24, 64, 100])
    unit = max(size, 4)
    sharing = rng.choice([0, 0.5, 0.9, 1])
    inputs: list[int] = []
    prefix_ids: list[list[int]] = []
    for _ in range(requests := rng.randint(8, 40)):
        tokens = rng.choice([rng.randint(1, 8 * unit), size * rng.randint(1, 8), size * rng.randint(1, 8) + 1])
        earlier = rng.choice(prefix_ids) if prefix_ids and rng.random() < sharing else []
        kept = earlier[: rng.choice([len(earlier), rng.randint(0, len(earlier))])]
        pieces = -(-tokens // each)
        # There are few ids, so that the same one often follows different beginnings.
        ids = (kept + [rng.randrange(3) for _ in range(pieces)])[: rng.choice([pieces, rng.randint(0, pieces)])]
        inputs.append(tokens)
        prefix_ids.append(ids if sharing else [])
    outputs = [rng.choice([1, rng.randint(1, unit), rng.randint(unit, 4 * unit)]) for _ in range(requests)]
    gap_ms = rng.choice([0, 20, 200])
    arrivals = np.cumsum([rng.choice([0, rng.randint(0, gap_ms)]) for _ in range(requests)])
    work = bl.Workload(arrivals, None, inputs, outputs, prefix_ids, each)

    least = max(-(-(prompt + output - 1) // size) for prompt, output in zip(inputs, outputs, strict=True))
    blocks, slots = int(least * rng.choice([1, 1.2, 1.5, 2, 3])), rng.choice([3, 8, 8, 32])
    budget = max(slots, rng.choice([unit, 3 * unit + 1, 16 * unit]))
    cost = bl.StepCost(rng.choice([1, 8]), rng.choice([0, 1 / 4]), 1 / 2, 1 / 128, prefill_context_ms=1 / 1024)
    policies = (bl.Continuous(slots, budget, blocks, size, prefix_caching=caching) for caching in (False, True))
    return [job(work, policy, cost) | {"seed": seed} for policy in policies]


def differences(run: Json) -> list[str]:
    """What `generate` does otherwise than a stored run, on its jumping path or its plain one."""
    work, policy, cost = bl.Workload(**run["work"]), bl.Continuous(**run["policy"]), bl.StepCost(**run["cost"])
    ours = bl.generate(work, policy, cost)
    keys = ("preemptions", "cached_tokens", "first_token_ms", "completion_ms")
    different = [key for key in keys if getattr(ours, key).tolist() != run[key]]
    theirs = [[number, *entry] for number, step in enumerate(run["steps"]) for entry in step]
    entries = np.column_stack([ours.steps.step, ours.steps.request, ours.steps.tokens])
    if entries[ours.steps.tokens > 0].tolist() != theirs:
        different.append("steps")
    return different


def load(path: Path) -> Json:
    stored: Json = json.loads(lzma.decompress(path.read_bytes()))
    return stored


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("python -m recorder vllm", description=__doc__)
    parser.add_argument("--venv", type=Path, required=True, help="the virtual environment that holds vLLM")
    parser.add_argument("--out", type=Path, metavar="NAME.json.xz", help="store the runs in this new file")
    parser.add_argument("--seed", type=int, default=0, help="of the first workload; default 0")
    parser.add_argument("--workloads", type=int, default=120, help="default 120")
    asked = parser.parse_args(arguments)
    if asked.out and (asked.out.exists() or not asked.out.parent.is_dir()):
        raise bl.InputError(f"--out must name a new file in a folder that exists, and {asked.out} does not")
    seeds = range(asked.seed, asked.seed + count("--workloads", asked.workloads))
    jobs = [each for seed in seeds for each in random_jobs(seed)]
    answer = record(jobs, asked.venv)
    for run in answer["runs"]:
        del run["seconds"]  # All else is the same each time.
    runs = [each | run for each, run in zip(jobs, answer["runs"], strict=True)]
    if asked.out:
        asked.out.write_bytes(lzma.compress(json.dumps(answer | {"runs": runs}).encode()))

    wrong = [(run, found) for run in runs if (found := differences(run))]
    for run, found in wrong:
        print(f"Seed {run['seed']}, prefix_caching={run['policy']['prefix_caching']}: {', '.join(found)} differ.")
    print(
        f"generate matches vLLM {answer['version']} on {len(runs) - len(wrong):,} of {len(runs):,} runs, which have "
        f"{sum(len(run['steps']) for run in runs):,} steps, {sum(sum(run['preemptions']) for run in runs):,} "
        f"preemptions and {sum(sum(run['cached_tokens']) for run in runs):,} cached tokens."
    )
    return 1 if wrong else 0
