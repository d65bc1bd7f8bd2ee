"""What a Triton or vLLM server did between two scrapes of its /metrics page."""

from batchlib.errors import InputError
from batchlib.files.scrapes import triton, vllm
from batchlib.files.scrapes.page import Server, read_page, swapped
from batchlib.files.scrapes.triton import Window as Window
from batchlib.files.scrapes.vllm_window import VllmWindow as VllmWindow
from batchlib.files.text import FilePath


def read_counters(
    before: FilePath,
    after: FilePath,
    model: str | None = None,
    *,
    version: str | int | None = None,
    namespace: str | None = None,
) -> Window | VllmWindow:
    """The window between two saved scrapes, such as `curl localhost:8002/metrics -o before.prom`, of up to 20 MB.

    `model` is needed if there are several, and `namespace` if Triton has several of that name. Triton's versions are
    added up unless `version` picks one, and so are vLLM's engines. One that is new in `after` counts from zero. So does
    one with a counter that fell, which sets `restarted`, as does one that is gone. A restart after which every counter
    has caught up can be seen only in vLLM's `_created` series.
    """
    first, second = read_page(before), read_page(after)
    if first.server is not second.server:
        raise InputError(f"{first.path} is from {first.server}, but {second.path} is from {second.server}")
    if first.server is Server.VLLM and (version is not None or namespace is not None):
        raise InputError(f"{second.path} is from vLLM, whose models have no version or namespace")

    window: Window | VllmWindow
    if first.server is Server.TRITON:
        window = triton.window(first, second, model, namespace, version)
    else:
        window = vllm.window(first, second, model)
    if window.restarted and "after" in first.path.name.lower() and "before" in second.path.name.lower():
        raise swapped(first, second)
    return window
