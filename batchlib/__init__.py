"""Request batching in model serving: workloads, costs, policies, and the timelines that they produce.

The public interface is what `__all__` lists here and in `checks`, `counters`, `live`, `plots`, `published`, `theory`,
`tokens`, `traffic` and `widgets`.
Every other module and name is internal.
"""

from batchlib.cost import LinearCost, PaddedCost, TableCost
from batchlib.errors import ImpossibleTimeline, InputError
from batchlib.files.costs import read_cost
from batchlib.files.logs import read_workload
from batchlib.files.public import public_file
from batchlib.files.recordings import recorded_scrapes, recording
from batchlib.files.scrapes import read_counters
from batchlib.files.vllm import read_vllm_log
from batchlib.oneshot.adaptive import AdaptiveBatcher
from batchlib.oneshot.buckets import Buckets
from batchlib.oneshot.capacity import capacity
from batchlib.oneshot.ray import RayBatcher
from batchlib.oneshot.simulate import simulate
from batchlib.oneshot.size_or_timeout import SizeOrTimeout
from batchlib.oneshot.triton import TritonBatcher
from batchlib.planning import plan, plan_vllm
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
    "Workload",
    "capacity",
    "fit_step_cost",
    "generate",
    "plan",
    "plan_vllm",
    "public_file",
    "read_cost",
    "read_counters",
    "read_vllm_log",
    "read_workload",
    "recorded_scrapes",
    "recording",
    "simulate",
]
