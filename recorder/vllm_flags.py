"""What vLLM's own argument parser and config classes make of the planner's flags, and of some wrong ones."""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import batchlib as bl
from batchlib import traffic
from recorder.experiment import ask

Json = dict[str, Any]
GPU, CPU = bl.StepCost(8, 0.03, 0.03, 0.00005), bl.StepCost(18, 10, 20, 0)
SETTINGS = ("max_num_seqs", "max_num_batched_tokens", "prefix_caching")
BLOCK_SIZE = 16


def log(rate_per_s: float, requests: int, prompts: list[int], output: int, shared: int = 0) -> bl.Workload:
    """Evenly spaced, and with no random numbers, so that the plans are the same everywhere."""
    arrivals, ids = traffic.even(rate_per_s, requests).arrival_ms, [[0]] * requests if shared else None
    return bl.Workload(arrivals, None, np.resize(prompts, requests), [output] * requests, ids, shared or None)


def questions() -> dict[str, tuple[bl.Workload, bl.StepCost, Json]]:
    chats = log(5, 30, [100, 700, 3000], 20)
    return {
        "chats": (chats, GPU, {"kv_tokens": 41_408, "ttft_ms": 500, "tpot_ms": 50}),
        "a small budget": (
            log(10, 30, [100, 3000], 20),
            GPU,
            {"kv_tokens": 41_408, "min_token_budget": 16, "ttft_ms": 50_000, "tpot_ms": 13},
        ),
        "a cache that just fits": (log(1, 20, [1080], 8), GPU, {"kv_tokens": 1152, "target_ms": 1000}),
        "prefixes": (log(5, 30, [600, 900], 10, shared=512), GPU, {"kv_tokens": 20_032, "ttft_ms": 500}),
        "a CPU": (log(0.5, 20, [10, 200], 10), CPU, {"kv_tokens": 4096, "max_seqs": 3, "target_ms": 9000}),
        "many slots": (
            log(400, 3000, [4], 100),
            bl.StepCost(15, 0.001, 0.001, 0),
            {"kv_tokens": 400_000, "ttft_ms": 100},
        ),
    }


def cases() -> list[Json]:
    """Each plan's flags after the server's own, with the `settings` that they mean. Those with none are wrong on purpose."""
    right: list[Json] = []
    for name, (work, cost, options) in questions().items():
        plan = bl.plan_vllm(work, cost, **options)
        longest = min(options["kv_tokens"] - BLOCK_SIZE, 32_768)  # vLLM keeps one block back.
        settings = {key: getattr(plan, key) for key in SETTINGS}
        settings |= {"chunked_prefill": True, "max_model_len": longest, "block_size": BLOCK_SIZE}
        flags = f"--max-model-len {longest} --block-size {BLOCK_SIZE} {plan.config}"
        right.append({"name": name, "flags": flags, "kv_tokens": options["kv_tokens"], "settings": settings})
    chats, _, tight, *_, crowd = right

    def spoiled(name: str, case: Json, pattern: str, wrong: str) -> Json:
        return {"name": name, "flags": re.sub(pattern, wrong, case["flags"]), "kv_tokens": case["kv_tokens"]}

    return [
        *right,
        spoiled("no model length", chats, r"--max-model-len \d+ ", ""),
        spoiled("a token too long", tight, "len 1136", "len 1137"),
        spoiled("a budget below the slots", crowd, r"batched-tokens \d+", "batched-tokens 512"),
        spoiled("a flag that does not exist", chats, "--max-num-seqs", "--slots"),
    ]


def agrees(case: Json) -> bool:
    if "settings" not in case:
        return "refused" in case
    return "accepted" in case and all(case["accepted"][key] == value for key, value in case["settings"].items())


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("python -m recorder vllm-flags", description=__doc__)
    parser.add_argument("--venv", type=Path, required=True, help="the virtual environment that holds vLLM")
    parser.add_argument("--out", type=Path, metavar="NAME.json", help="store the answers in this new file")
    asked = parser.parse_args(arguments)
    if asked.out and (asked.out.exists() or not asked.out.parent.is_dir()):
        raise bl.InputError(f"--out must name a new file in a folder that exists, and {asked.out} does not")
    given = cases()
    reply = ask(asked.venv, str(Path(__file__).parent / "inside" / "vllm_flags.py"), given=given)
    answered = [case | answer for case, answer in zip(given, reply["answers"], strict=True)]
    if asked.out:
        asked.out.write_text(json.dumps({"version": reply["version"], "cases": answered}, indent=1) + "\n", "utf-8")
    for case in answered:
        print(f"{case['name']}: {case.get('refused', 'accepted')}{'' if agrees(case) else ' (NOT AS EXPECTED)'}")
    print(f"vLLM {reply['version']} did as expected in {sum(map(agrees, answered))} of {len(answered)} cases.")
    return 0 if all(map(agrees, answered)) else 1
