"""Request batching in model serving: workloads, costs, policies, and the timelines that they produce.

The public interface is what `__all__` lists here and in `checks`, `plots`, `published`, `theory`, `traffic` and
`widgets`.
Every other module and name is internal.
"""

from batchlib.cost import LinearCost, PaddedCost, TableCost
from batchlib.errors import ImpossibleTimeline, InputError
from batchlib.files.recordings import recording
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
    "recording",
    "simulate",
]
