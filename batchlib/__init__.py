"""Request batching in model serving: workloads, costs, policies, and the timelines that they produce.

Public names are those in an `__all__`: here, and in the modules that docs/library.md lists. All else is internal.
"""

from batchlib.cost import LinearCost, PaddedCost, TableCost
from batchlib.errors import ImpossibleTimeline, InputError
from batchlib.files import (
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
from batchlib.oneshot import AdaptiveBatcher, Buckets, RayBatcher, SizeOrTimeout, TritonBatcher, capacity, simulate
from batchlib.planning import plan, plan_vllm
from batchlib.policy import WaitUntil
from batchlib.timeline import Timeline
from batchlib.tokens import Continuous, StepCost, fit_step_cost, generate
from batchlib.workload import Workload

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
    "TableCost",
    "Timeline",
    "TritonBatcher",
    "WaitUntil",
    "Workload",
    "capacity",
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
]
