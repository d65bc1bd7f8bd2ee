"""The engine against transformers' static `generate` and its continuous batching, and against llama.cpp.

All get the same requests, slots and threads, and take turns. It needs the model extra. For llama.cpp, give its server
and one or more model files, as docs/recorder.md describes.
"""

import argparse
import copy
import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
from measuring import medians, peak_mb
from threadpoolctl import threadpool_limits

from batchlib import Continuous, engine, traffic

sys.path.append(str(Path(__file__).parents[1]))
from recorder.load_tests import llama_command, running

REQUESTS, SLOTS, BUDGET, PAGE = 48, 16, 256, 16
NO_END = -1  # No token has this number, so none ends an output early.
OUTPUTS = traffic.lengths(REQUESTS, median=24, spread=1, longest=128, seed=1).tolist()
# Random tokens, so that no prefix cache helps.
PROMPTS = [
    np.random.default_rng(seed).integers(300, 3000, length).tolist()
    for seed, length in enumerate(traffic.lengths(REQUESTS, median=32, longest=200))
]


def ours(model):
    return engine.run(model, PROMPTS, OUTPUTS, Continuous(SLOTS, BUDGET), ignore_eos=True).output_ids


def static(model):
    import torch

    made = []
    for start in range(0, REQUESTS, SLOTS):
        prompts, wanted = PROMPTS[start : start + SLOTS], OUTPUTS[start : start + SLOTS]
        longest = max(map(len, prompts))
        ids = torch.tensor([[0] * (longest - len(prompt)) + prompt for prompt in prompts])
        options = {"max_new_tokens": max(wanted), "do_sample": False, "eos_token_id": NO_END, "pad_token_id": 0}
        rows = model.generate(ids, attention_mask=ids > 0, **options)
        made += [row[:tokens] for row, tokens in zip(rows[:, longest:].tolist(), wanted, strict=True)]
    return made


def start_continuous(model):
    import transformers

    config = transformers.ContinuousBatchingConfig(
        max_requests_per_batch=SLOTS,
        max_batch_tokens=BUDGET,
        page_size=PAGE,
        num_blocks=2 * SLOTS * math.ceil((max(map(len, PROMPTS)) + max(OUTPUTS)) / PAGE),  # Nobody is preempted.
        safety_margin=0.0,
        allow_block_sharing=False,  # Or a repeat would find its prompts in the cache.
    )
    greedy = transformers.GenerationConfig(do_sample=False, eos_token_id=NO_END)
    return copy.deepcopy(model).continuous_batching_context_manager(greedy, continuous_batching_config=config)


def continuous(manager):
    with manager.pause():  # So that all are queued before the first step.
        names = [manager.add_request(ids, max_new_tokens=n) for ids, n in zip(PROMPTS, OUTPUTS, strict=True)]
    made = {}
    while len(made) < len(names):
        result = manager.get_result(timeout=600)
        assert result and not result.error
        if result.is_finished():
            made[result.request_id] = list(result.generated_tokens)
    return [made[name] for name in names]


def llama(url):
    def ask(prompt, tokens):
        body = {"prompt": prompt, "n_predict": tokens, "ignore_eos": True, "temperature": 0, "return_tokens": True}
        with urlopen(Request(f"{url}/completion", json.dumps(body).encode())) as response:
            return json.load(response)["tokens"]

    with ThreadPoolExecutor(REQUESTS) as callers:
        return list(callers.map(ask, PROMPTS, OUTPUTS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--llama-server", type=Path)
    parser.add_argument("--gguf", type=Path, nargs="*", default=[])
    parser.add_argument("--alone", action="store_true", help="run only the engine, and print its peak memory")
    args = parser.parse_args()
    if args.alone:
        ours(engine.Model.load())
        return print(f"The engine alone peaks at {peak_mb():,.0f} MB (target under 1,500)")
    subprocess.run([sys.executable, __file__, "--alone"], check=True)

    import torch
    import transformers

    torch.set_num_threads(args.threads)
    threadpool_limits(args.threads)
    peer = transformers.AutoModelForCausalLM.from_pretrained(engine.SMOL, dtype=torch.float32)
    with ExitStack() as servers:
        ways = {
            "the engine": partial(ours, engine.Model.load()),
            "transformers, continuous (target 1)": partial(continuous, servers.enter_context(start_continuous(peer))),
            "transformers, static (target 1.5)": partial(static, peer),
        }
        for file in args.gguf:
            flags = f"-t {args.threads} -np {SLOTS} -c {SLOTS * 512} -b {BUDGET} --no-cache-prompt --cache-ram 0"
            url = servers.enter_context(running(llama_command(args.llama_server, file, flags)))
            ways[f"llama.cpp, {file.name}"] = partial(llama, url)
        made = {}
        seconds = medians(*(lambda name=name: made.update({name: ways[name]()}) for name in ways), repeats=3)
    print(
        f"{REQUESTS} requests, {sum(map(len, PROMPTS)):,} tokens in and {sum(OUTPUTS):,} out, threads: {args.threads}"
    )
    for name, took_s in zip(ways, seconds, strict=True):
        assert list(map(len, made[name])) == OUTPUTS
        same = sum(theirs == own for theirs, own in zip(made[name], made["the engine"], strict=True))
        print(
            f"{name}: {sum(OUTPUTS) / took_s:.0f} tokens/s, {same} answers the same; "
            f"the engine is {took_s / seconds[0]:.2f} times as fast"
        )


if __name__ == "__main__":
    main()
