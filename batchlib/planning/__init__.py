"""From a request log and a cost to a server's settings.

`oneshot` plans for Triton and Ray with `search`, and `vllm` with `fleet_search`. Both judge by `criteria`.
"""

from batchlib.planning.oneshot import plan as plan
from batchlib.planning.result import Plan as Plan
from batchlib.planning.vllm import plan_vllm as plan_vllm
