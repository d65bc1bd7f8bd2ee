"""Runs in vLLM's environment: its real scheduler and cache manager, on a CPU, with a clock in place of a model.

It reads a list of jobs as JSON, and prints what was decided for each. No engine is started, and no socket is opened.
"""

import json
import os
import sys
import tempfile
import time
from collections import deque
from importlib.metadata import version
from pathlib import Path
from typing import Any

os.environ.update(VLLM_NO_USAGE_STATS="1", DO_NOT_TRACK="1", HF_HUB_OFFLINE="1", VLLM_PLUGINS="")

import torch
from vllm import config
from vllm.sampling_params import SamplingParams
from vllm.utils.hashing import sha256
from vllm.v1 import kv_cache_interface as caches
from vllm.v1.core.kv_cache_utils import get_request_block_hasher, init_none_hash
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

MAX_MODEL_LEN = 2**17
FIRST_OWN_TOKEN = 10**6  # A prefix id is its own token, and is below this.


def tiny_model(folder: str) -> Any:
    """vLLM wants a model's description, though it loads no weights."""
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1, "num_hidden_layers": 1}
    limits = {"vocab_size": 2 * FIRST_OWN_TOKEN, "max_position_embeddings": MAX_MODEL_LEN}
    kind = {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}
    Path(folder, "config.json").write_text(json.dumps(kind | sizes | limits))
    return config.ModelConfig(model=folder, dtype="float16", skip_tokenizer_init=True, max_model_len=MAX_MODEL_LEN)


def new_scheduler(model: Any, policy: dict[str, Any], collect_stats: bool = False) -> Any:
    size, blocks = policy["block_size"], policy["kv_blocks"] + 1  # vLLM keeps one block back.
    limits = config.SchedulerConfig(
        max_num_seqs=policy["max_seqs"],
        max_num_batched_tokens=policy["token_budget"],
        max_model_len=MAX_MODEL_LEN,
        is_encoder_decoder=False,
        async_scheduling=False,
    )
    whole = config.VllmConfig(
        model_config=model,
        scheduler_config=limits,
        cache_config=config.CacheConfig(block_size=size, enable_prefix_caching=policy["prefix_caching"]),
        device_config=config.DeviceConfig("cpu"),
    )
    whole.cache_config.num_gpu_blocks = blocks
    spec = caches.AttentionSpec(block_size=size, num_kv_heads=1, head_size=1, dtype=torch.float32)
    manager = caches.ManagerConfig(FullAttentionManager, FullAttentionManager.Params())
    groups = [caches.KVCacheGroup({"only": spec}, manager, size)]
    return Scheduler(
        vllm_config=whole,
        kv_cache_config=caches.KVCacheConfig(num_blocks=blocks, kv_cache_tensors=[], kv_cache_groups=groups),
        structured_output_manager=StructuredOutputManager(whole),
        block_size=size,
        collect_stats=collect_stats,
    )


def prompt(work: dict[str, Any], index: int) -> list[int]:
    tokens: list[int] = []
    for piece in work["prefix_ids"][index]:
        tokens += [piece] * work["prefix_tokens"]
    length = work["input_tokens"][index]
    return tokens[:length] + [FIRST_OWN_TOKEN + index] * (length - len(tokens))


def step_ms(server: Any, scheduled: dict[str, int], cost: dict[str, float]) -> float:
    """`schedule` has already counted the step's tokens as computed."""
    total_ms = cost["fixed_ms"]
    for name, tokens in scheduled.items():
        request = server.requests[name]
        before = request.num_computed_tokens - tokens
        if request.num_output_tokens and before == request.num_tokens - 1:
            total_ms += cost["decode_ms"] + cost["context_token_ms"] * before
        else:
            total_ms += tokens * (cost["prefill_token_ms"] + cost["prefill_context_ms"] * (before + (tokens - 1) / 2))
    return total_ms


def serve(model: Any, job: dict[str, Any]) -> dict[str, Any]:
    """`seconds` is the time in vLLM's own code: hashing each prompt, scheduling, and taking in each step's tokens."""
    work, policy = job["work"], job["policy"]
    server = new_scheduler(model, policy)
    hasher = get_request_block_hasher(policy["block_size"], sha256) if policy["prefix_caching"] else None
    coming = deque(sorted((time_ms, index) for index, time_ms in enumerate(work["arrival_ms"])))
    keys = ("preemptions", "cached_tokens", "first_token_ms", "completion_ms")
    results: dict[str, Any] = {key: [None] * len(coming) for key in keys}
    steps, now, seconds = [], 0.0, 0.0
    while coming or server.get_num_unfinished_requests():
        if not server.get_num_unfinished_requests():
            now = max(now, coming[0][0])
        while coming and coming[0][0] <= now:
            index = coming.popleft()[1]
            tokens, started = prompt(work, index), time.perf_counter()
            wanted = SamplingParams(max_tokens=work["output_tokens"][index], ignore_eos=True)
            server.add_request(Request(str(index), tokens, wanted, pooling_params=None, block_hasher=hasher))
            seconds += time.perf_counter() - started

        started = time.perf_counter()
        plan = server.schedule()
        seconds += time.perf_counter() - started
        scheduled = plan.num_scheduled_tokens
        if not scheduled:
            sys.exit("vLLM scheduled nothing: a request does not fit in the cache")
        now += step_ms(server, scheduled, job["cost"])
        steps.append([[int(name), tokens] for name, tokens in scheduled.items()])
        requests = {int(name): server.requests[name] for name in scheduled}
        made = [[] if request.is_prefill_chunk else [FIRST_OWN_TOKEN + index] for index, request in requests.items()]
        for (index, request), tokens in zip(requests.items(), scheduled.values(), strict=True):
            if results["cached_tokens"][index] is None:
                results["cached_tokens"][index] = request.num_computed_tokens - tokens
            if not (request.is_prefill_chunk or request.num_output_tokens):
                results["first_token_ms"][index] = now
            results["preemptions"][index], results["completion_ms"][index] = request.num_preemptions, now

        started = time.perf_counter()
        server.update_from_output(plan, ModelRunnerOutput(req_ids=list(scheduled), sampled_token_ids=made))
        seconds += time.perf_counter() - started
    return results | {"steps": steps, "seconds": seconds}


if __name__ == "__main__":
    init_none_hash(sha256)
    with tempfile.TemporaryDirectory() as scratch:
        description = tiny_model(scratch)
        runs = [serve(description, job) for job in json.load(sys.stdin)]
    print(json.dumps({"version": version("vllm"), "runs": runs}))
