"""Starting kernels in the Python that batchlib itself runs in."""

from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager, KernelManager


def _options() -> dict[str, Any]:
    # With no folders to search, "python3" means this interpreter, whatever other kernels the user has.
    return {"kernel_name": "python3", "kernel_spec_manager": KernelSpecManager(kernel_dirs=[])}


def manager() -> KernelManager:
    return KernelManager(**_options())


def async_manager() -> AsyncKernelManager:
    return AsyncKernelManager(**_options())
