"""What a Triton or vLLM server did between two scrapes of its /metrics page."""

from pathlib import Path

from batchlib.errors import InputError
from batchlib.ops.files.scrapes import triton, vllm
from batchlib.ops.files.scrapes.page import choose, read_page, swapped
from batchlib.ops.files.scrapes.vllm import VllmWindow as VllmWindow
from batchlib.ops.files.text import FilePath


def read_counters(
    before: FilePath,
    after: FilePath,
    model: str | None = None,
    *,
    version: str | int | None = None,
    namespace: str | None = None,
) -> triton.Window | VllmWindow:
    """The window between two saved scrapes, such as `curl -s localhost:8002/metrics -o before.prom`, of up to 20 MB.

    `model` is needed if there are several, and `namespace` if Triton has several of that name. Triton's versions are
    added up unless `version` picks one, and so are vLLM's engines. One that is new or has restarted counts from zero.
    `restarted` is set if one is gone, if a counter fell, or if vLLM's `_created` series shows a new start.
    """
    servers = (triton.TRITON, vllm.VLLM)  # In this order, since Triton's vLLM backend adds vLLM's names to its page.
    first, second = read_page(before, servers), read_page(after, servers)
    if first.server is not second.server:
        raise InputError(f"{before} is from {first.server.name}, but {after} is from {second.server.name}")
    if first.taken_s and second.taken_s and first.taken_s > second.taken_s:
        raise swapped(first, second)
    model = choose("model", model, first.models, second.models, after)
    window: triton.Window | VllmWindow
    if first.server is triton.TRITON:
        window = triton.window(first, second, model, namespace, version)
    elif version is None and namespace is None:
        window = vllm.window(first, second, model)
    else:
        raise InputError(f"{after} is from vLLM, whose models have no version or namespace")
    if window.restarted and "after" in Path(before).name.lower() and "before" in Path(after).name.lower():
        raise swapped(first, second)
    return window
