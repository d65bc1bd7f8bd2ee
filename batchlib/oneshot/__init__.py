"""The simulator for models that answer in one pass, and its policies."""

from batchlib.oneshot.adaptive import AdaptiveBatcher
from batchlib.oneshot.buckets import Buckets
from batchlib.oneshot.job import Policy as Policy
from batchlib.oneshot.ray import RayBatcher
from batchlib.oneshot.simulator import capacity, simulate
from batchlib.oneshot.size_or_timeout import SizeOrTimeout
from batchlib.oneshot.triton import TritonBatcher

__all__ = ["AdaptiveBatcher", "Buckets", "RayBatcher", "SizeOrTimeout", "TritonBatcher", "capacity", "simulate"]
