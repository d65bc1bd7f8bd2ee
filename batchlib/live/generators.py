"""Transformers' two ways to generate. Both are greedy, and make exactly the number of tokens asked for."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

Tokens = list[list[int]]
PAGE = 16
NO_END = -1  # No token has this number, so none ends an output early.


def static(model: Any, prompts: Tokens, outputs: list[int], slots: int) -> Tokens:
    """`generate` on `slots` prompts at a time, until the longest of them is done. The prompts have one length."""
    import torch

    made: Tokens = []
    for start in range(0, len(prompts), slots):
        ids, wanted = torch.tensor(prompts[start : start + slots], device=model.device), outputs[start : start + slots]
        rows = model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=max(wanted),
            do_sample=False,
            eos_token_id=NO_END,
            pad_token_id=0,
        )
        made += [row[:tokens] for row, tokens in zip(rows[:, ids.shape[1] :].tolist(), wanted, strict=True)]
    return made


@contextmanager
def continuous(model: Any, prompts: Tokens, outputs: list[int], slots: int) -> Iterator[Callable[[], Tokens]]:
    """Starts the continuous batching engine, and gives a function that has it answer all the prompts.

    The engine changes the model's attention while it is open, so `static` needs a model of its own.
    """
    import transformers

    longest = max(map(len, prompts))
    config = transformers.ContinuousBatchingConfig(
        max_requests_per_batch=slots,
        max_batch_tokens=slots * longest,
        page_size=PAGE,
        num_blocks=2 * slots * math.ceil((longest + max(outputs)) / PAGE + 1),  # Ample, so nobody is preempted.
        safety_margin=0.0,
        allow_block_sharing=False,  # Or a repeat would find its prompts in the cache.
    )
    greedy = transformers.GenerationConfig(do_sample=False, eos_token_id=NO_END)

    def answer() -> Tokens:
        with engine.pause():  # So that all are queued before the first step.
            names = [engine.add_request(ids, max_new_tokens=n) for ids, n in zip(prompts, outputs, strict=True)]
        made: dict[str, list[int]] = {}
        while len(made) < len(names):
            result = engine.get_result(timeout=1)
            if result is None:
                if not engine.is_running():
                    raise RuntimeError("transformers' continuous batching stopped before it had finished")
            elif result.error:
                raise RuntimeError(f"transformers' continuous batching failed: {result.error}")
            elif result.is_finished():
                made[result.request_id] = list(result.generated_tokens)
        return [made[name] for name in names]

    with _no_pinning(), model.continuous_batching_context_manager(greedy, continuous_batching_config=config) as engine:
        yield answer


def _no_pinning() -> AbstractContextManager[Any]:
    """transformers pins its CPU buffers if it finds any other device, and has no setting for that. On Apple silicon,
    torch 2.13 puts a pinned buffer on `mps` (pytorch issue 181374), where a model on the CPU cannot use it."""
    from unittest.mock import patch

    import torch
    from transformers.generation.continuous_batching import input_outputs

    if torch.cuda.is_available():
        return nullcontext()
    return patch.object(input_outputs, "get_available_devices", lambda: frozenset({"cpu"}), create=True)
