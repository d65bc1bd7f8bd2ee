"""The fixed sentences of a plan for vLLM."""

from batchlib.helpers.numeric import several
from batchlib.ops.planning.wording import SAME_TRAFFIC

ROUTING = {
    "round_robin": "Send requests to the replicas in turn.",
    "prefix": "Route by prefix: send each request to the least busy replica of those that have cached the most of its "
    "prompt, or of all if that is under a quarter. These flags do not do that; it takes a router in front.",
}


def assumptions(prefix_caching: bool) -> list[str]:
    prefixes = (
        "The caches start empty, and only the prefixes that the log names are shared."
        if prefix_caching
        else "The log does not say which prompts begin alike, so prefix caching is off. If yours do, turn it on."
    )
    return [
        "Each replica has its own GPU and cache. The cache's size moves a little with the flags: see vLLM's log again.",
        "The step cost holds at these batch sizes. It is a fitted line, and is surest near the load that it was fitted on.",
        prefixes,
        SAME_TRAFFIC,
    ]


def left_out(requests: int) -> list[str]:
    if not requests:
        return []
    verb = "was" if requests == 1 else "were"
    return [f"{several(requests, 'request')} with no input or no output {verb} left out."]
