"""Starting kernels in the Python that batchlib itself runs in."""

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager


def async_manager() -> AsyncKernelManager:
    # With no folders to search, "python3" means this interpreter, whatever other kernels the user has.
    return AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
