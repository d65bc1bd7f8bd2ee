"""Internal layout: from a request log and a cost to a server's settings. Import the public names from `batchlib`."""

from batchlib.planning.oneshot import plan
from batchlib.planning.vllm import plan_vllm

__all__ = ["plan", "plan_vllm"]
