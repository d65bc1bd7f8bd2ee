"""Request batching in model serving: workloads, costs, policies, and the timelines that they produce.

The names that come from `ops`, such as `plan` and `read_workload`, load when they are first used.
"""

from typing import TYPE_CHECKING, Any

from batchlib import counters, ops, traffic
from batchlib.cost import LinearCost, PaddedCost, TableCost
from batchlib.errors import ImpossibleTimeline, InputError
from batchlib.oneshot import AdaptiveBatcher, Buckets, RayBatcher, SizeOrTimeout, TritonBatcher, capacity, simulate
from batchlib.policy import WaitUntil
from batchlib.timeline import Timeline
from batchlib.tokens import Continuous, StepCost, StepTable, generate
from batchlib.workload import Workload

if TYPE_CHECKING:
    from batchlib.ops import (
        fit_step_cost,
        plan,
        plan_vllm,
        public_file,
        read_cost,
        read_counters,
        read_generation,
        read_vllm_log,
        read_workload,
        recorded_load_test,
        recorded_scrapes,
        recording,
    )

__all__ = [
    "AdaptiveBatcher",
    "Buckets",
    "Continuous",
    "ImpossibleTimeline",
    "InputError",
    "LinearCost",
    "PaddedCost",
    "RayBatcher",
    "SizeOrTimeout",
    "StepCost",
    "StepTable",
    "TableCost",
    "Timeline",
    "TritonBatcher",
    "WaitUntil",
    "Workload",
    "capacity",
    "counters",
    "fit_step_cost",
    "generate",
    "plan",
    "plan_vllm",
    "public_file",
    "read_cost",
    "read_counters",
    "read_generation",
    "read_vllm_log",
    "read_workload",
    "recorded_load_test",
    "recorded_scrapes",
    "recording",
    "simulate",
    "traffic",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(ops, name)


def __dir__() -> list[str]:
    """So that Tab completes the names that have not loaded yet."""
    return __all__
