"""From a request log and a cost to a server's settings.

`oneshot` plans for Triton and Ray with `search`, and `vllm` with `fleet_search`. Both judge by `criteria`.
"""
