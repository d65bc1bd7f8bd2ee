"""From settings to config.pbtxt, and back from the configuration that Triton says it loaded."""

from dataclasses import replace
from typing import Any

from batchlib import InputError
from recorder.experiment import Settings


def pbtxt(settings: Settings, lines: str | None = None) -> str:
    """The model's whole config.pbtxt. `lines` come first, so that Triton's errors give their line numbers."""
    return f"""{_batching(settings) if lines is None else lines}
backend: "python"
input [{{ name: "FAULT" data_type: TYPE_INT32 dims: [1] }}]
output [{{ name: "TIMES" data_type: TYPE_INT64 dims: [2] }}]
# An instance stalls for tens of milliseconds after its first batch. This runs one on each, and moves no counter.
model_warmup {{ batch_size: 1 inputs {{ key: "FAULT" value {{ data_type: TYPE_INT32 dims: [1] zero_data: true }} }} }}
parameters {{ key: "fixed_ms" value {{ string_value: "{settings.fixed_ms}" }} }}
parameters {{ key: "per_sample_ms" value {{ string_value: "{settings.per_sample_ms}" }} }}
"""


def _batching(settings: Settings) -> str:
    policy = ""
    if settings.has_queue_policy:
        policy = f"""default_queue_policy {{
    max_queue_size: {settings.max_queue_size or 0}
    default_timeout_microseconds: {round(1000 * (settings.queue_timeout_ms or 0))}
    timeout_action: {settings.timeout_action or "REJECT"}
  }}"""
    return f"""max_batch_size: {settings.max_batch}
instance_group [{{ count: {settings.instances} kind: KIND_CPU }}]
dynamic_batching {{
  max_queue_delay_microseconds: {round(1000 * settings.max_wait_ms)}
  preferred_batch_size: {settings.preferred_batch_size or []}
  {policy}
}}"""


def loaded(config: dict[str, Any], asked: Settings) -> Settings:
    """The settings in Triton's own account of the model, with the cost that was asked for."""
    if "dynamic_batching" not in config or not config["max_batch_size"]:
        raise InputError("the config needs max_batch_size and dynamic_batching { }; for no batching use a size of 1")
    batching = config["dynamic_batching"]
    policy = batching.get("default_queue_policy", {})
    timeout_ms = int(policy.get("default_timeout_microseconds", 0)) / 1000
    preferred = batching["preferred_batch_size"]
    return replace(
        asked,
        max_batch=config["max_batch_size"],
        max_wait_ms=int(batching["max_queue_delay_microseconds"]) / 1000,
        instances=sum(group["count"] for group in config["instance_group"]),
        # Triton fills in [max_batch_size] when no size is preferred.
        preferred_batch_size=None if preferred in ([], [config["max_batch_size"]]) else preferred,
        max_queue_size=policy.get("max_queue_size") or None,
        queue_timeout_ms=timeout_ms or None,
        timeout_action=policy["timeout_action"] if timeout_ms else None,
    )
