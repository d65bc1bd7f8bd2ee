"""Runs in vLLM's environment: its own argument parser, config classes and check that the cache is large enough.

It reads a list of cases as JSON, and prints what vLLM made of each. No engine is started, and nothing is fetched.
"""

import contextlib
import io
import json
import os
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

os.environ.update(VLLM_NO_USAGE_STATS="1", DO_NOT_TRACK="1", HF_HUB_OFFLINE="1", VLLM_PLUGINS="")

import torch
from vllm.engine.arg_utils import EngineArgs
from vllm.platforms import current_platform
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1 import kv_cache_interface as caches
from vllm.v1.core import kv_cache_planning
from vllm.v1.core.kv_cache_utils import get_kv_cache_capacity
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager

MODEL_LIMIT = 2**17


def describe_a_model(folder: str) -> None:
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1, "num_hidden_layers": 1}
    kind = {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}
    Path(folder, "config.json").write_text(json.dumps(kind | sizes | {"max_position_embeddings": MODEL_LIMIT}))


def understood(parser: Any, folder: str, flags: str, kv_tokens: int) -> dict[str, Any]:
    """On a device whose memory holds `kv_tokens` of cache."""
    arguments = parser.parse_args(["--model", folder, "--skip-tokenizer-init", "--dtype", "float16", *flags.split()])
    whole = EngineArgs.from_cli_args(arguments).create_engine_config()
    whole.cache_config.kv_cache_layout = "LBHNC"  # An engine would choose this for its GPU.
    size = whole.cache_config.block_size
    spec = caches.AttentionSpec(block_size=size, num_kv_heads=1, head_size=1, dtype=torch.float32)
    manager = caches.ManagerConfig(FullAttentionManager, FullAttentionManager.Params())
    layers, groups = (
        {"only": caches.KVCacheLayerConfig(manager, spec)},
        [caches.KVCacheGroup({"only": spec}, manager, size)],
    )
    memory = kv_tokens * spec.page_size_bytes // size
    (cache,) = kv_cache_planning.get_kv_cache_configs(whole, [layers], [memory], groups)
    return {
        "max_num_seqs": whole.scheduler_config.max_num_seqs,
        "max_num_batched_tokens": whole.scheduler_config.max_num_batched_tokens,
        "chunked_prefill": whole.scheduler_config.enable_chunked_prefill,
        "max_model_len": whole.model_config.max_model_len,
        "block_size": size,
        "prefix_caching": whole.cache_config.enable_prefix_caching,
        "blocks": cache.num_blocks,
        "logged_tokens": get_kv_cache_capacity(whole, cache)[0],
    }


def answer(parser: Any, folder: str, case: dict[str, Any]) -> dict[str, Any]:
    with contextlib.redirect_stderr(io.StringIO()) as complaint:
        try:
            return {"accepted": understood(parser, folder, case["flags"], case["kv_tokens"])}
        except SystemExit:
            return {"refused": complaint.getvalue().splitlines()[-1].partition("error: ")[2]}
        except ValueError as error:
            return {"refused": " ".join(str(error).replace(folder, "MODEL").split())[:200]}


if __name__ == "__main__":
    current_platform.device_type = "cpu"  # With no GPU it has none, and the parser needs one.
    with tempfile.TemporaryDirectory() as model:
        describe_a_model(model)
        flags_parser = EngineArgs.add_cli_args(FlexibleArgumentParser())
        answers = [answer(flags_parser, model, case) for case in json.load(sys.stdin)]
    print(json.dumps({"version": version("vllm"), "answers": answers}))
