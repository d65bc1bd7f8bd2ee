"""Request batching in model serving: workloads, costs, policies, and the timelines that they produce.

The public interface is what `__all__` lists here and in `checks`, `plots`, `theory` and `widgets`.
Every other module and name is internal.
"""

from batchlib.cost import LinearCost, TableCost
from batchlib.errors import ImpossibleTimeline, InputError
from batchlib.files.recordings import recording
from batchlib.oneshot.simulate import simulate
from batchlib.oneshot.size_or_timeout import SizeOrTimeout
from batchlib.timeline import Timeline
from batchlib.workload import Workload

__all__ = [
    "ImpossibleTimeline",
    "InputError",
    "LinearCost",
    "SizeOrTimeout",
    "TableCost",
    "Timeline",
    "Workload",
    "recording",
    "simulate",
]
