"""From a request log and a cost to a server's settings.

`reading` takes the log in, `search` and `fleet_search` find a setting, `evidence` says how far it can be trusted, and
`wording` and `vllm_wording` put it all into sentences.
"""

from batchlib.planning.oneshot import plan as plan
from batchlib.planning.result import Plan as Plan
from batchlib.planning.vllm import plan_vllm as plan_vllm
