"""Request batching in model serving: workloads, costs, policies, and the timelines that they produce.

The public interface is what `__all__` lists here and in `checks`, `counters`, `plots`, `published`, `theory`,
`traffic` and `widgets`.
Every other module and name is internal.
"""

from batchlib.cost import LinearCost, PaddedCost, TableCost
from batchlib.errors import ImpossibleTimeline, InputError
from batchlib.files.costs import read_cost
from batchlib.files.logs import read_workload
from batchlib.files.public import public_file
from batchlib.files.recordings import recorded_scrapes, recording
from batchlib.files.scrapes import read_counters
from batchlib.oneshot.adaptive import AdaptiveBatcher
from batchlib.oneshot.buckets import Buckets
from batchlib.oneshot.capacity import capacity
from batchlib.oneshot.ray import RayBatcher
from batchlib.oneshot.simulate import simulate
from batchlib.oneshot.size_or_timeout import SizeOrTimeout
from batchlib.oneshot.triton import TritonBatcher
from batchlib.timeline import Timeline
from batchlib.workload import Workload

__all__ = [
    "AdaptiveBatcher",
    "Buckets",
    "ImpossibleTimeline",
    "InputError",
    "LinearCost",
    "PaddedCost",
    "RayBatcher",
    "SizeOrTimeout",
    "TableCost",
    "Timeline",
    "TritonBatcher",
    "Workload",
    "capacity",
    "public_file",
    "read_cost",
    "read_counters",
    "read_workload",
    "recorded_scrapes",
    "recording",
    "simulate",
]
