"""A setting in each server's own words and units."""

from batchlib.planning.search import Setting
from batchlib.summary import most_at_once
from batchlib.timeline import Timeline
from batchlib.tokens import Continuous


def triton(setting: Setting, device: str) -> str:
    return (
        f"max_batch_size: {setting.max_batch}\n"
        f"dynamic_batching {{ max_queue_delay_microseconds: {round(1000 * setting.max_wait_ms)} }}\n"
        f"{_instance_group(setting.instances, device)}"
    )


def _instance_group(instances: int, device: str) -> str:
    """Triton makes `count` instances on each GPU that is listed, or on every GPU if none is."""
    if device == "cpu":
        return f"instance_group [ {{ count: {instances} kind: KIND_CPU }} ]"
    if instances == 1:  # With no kind, this loads on a machine with no GPU too.
        return "instance_group [ { count: 1 } ]\n# count is for each GPU. If there are several, add kind: KIND_GPU gpus: [0]"
    return f"instance_group [ {{ count: 1 kind: KIND_GPU gpus: {list(range(instances))} }} ]"


def ray(setting: Setting, run: Timeline) -> str:
    """`max_ongoing_requests` must let in the batches that run, one more that fills, and the log's deepest queue."""
    ongoing = max(most_at_once(run.arrival_ms, run.completion_ms), setting.max_batch * (setting.instances + 1))
    arguments = [f"max_batch_size={setting.max_batch}", f"batch_wait_timeout_s={setting.max_wait_ms / 1000:g}"]
    if setting.instances > 1:
        arguments.append(f"max_concurrent_batches={setting.instances}")
    if run.samples.max() > 1:
        arguments.append("batch_size_fn=lambda requests: sum(map(len, requests))")
    return f"@serve.deployment(max_ongoing_requests={ongoing})\n@serve.batch({', '.join(arguments)})"


def vllm(policy: Continuous, max_model_len: int) -> str:
    """Every setting that the simulation depends on, since vLLM's defaults differ between GPUs and versions."""
    caching = "--enable-prefix-caching" if policy.prefix_caching else "--no-enable-prefix-caching"
    return (
        f"--max-num-seqs {policy.max_seqs} --max-num-batched-tokens {policy.token_budget} --enable-chunked-prefill "
        f"--max-model-len {max_model_len} --block-size {policy.block_size} {caching}"
    )
