"""Torch, the device that it runs on, and a record of both."""

import datetime
import importlib.util
import logging
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from batchlib.errors import InputError
from batchlib.helpers.numeric import several


class NoSuchDevice(InputError):
    """The caller's mistake, and so no reason to show a stored run."""


@contextmanager
def session(threads: int | None = None) -> Iterator[None]:
    """Imports the libraries, silences them and sets the CPU threads. Afterwards all is as it was."""
    refuse_two_openmps()
    with ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings(action="ignore"))
        undo.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        try:
            import torch
            from transformers.utils import logging as bars
        except (ImportError, OSError) as error:
            raise InputError(
                f"torch and transformers are not both installed ({first_line(error)}); "
                'install them with `pip install torch "transformers>=5.27,<6"`, or with `make model` in a clone'
            ) from None
        if bars.is_progress_bar_enabled() and not sys.stderr.isatty():
            bars.disable_progress_bar()
            undo.callback(bars.enable_progress_bar)
        if threads is not None:
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        yield


def refuse_two_openmps() -> None:
    """On Windows, conda's NumPy and pip's torch each bring an OpenMP, and Python ends as soon as both have started.

    MKL chooses its own when NumPy is imported, so it is too late to mend here.
    """
    has_mkl = any(Path(sys.base_prefix).glob("Library/bin/mkl_rt*.dll"))
    if not has_mkl or os.environ.get("MKL_THREADING_LAYER", "").upper() == "SEQUENTIAL":
        return
    torch = importlib.util.find_spec("torch")
    if torch and torch.origin and (Path(torch.origin).parent / "lib/libiomp5md.dll").exists():
        raise InputError(
            "pip's torch would crash beside conda's NumPy. Run `conda env config vars set MKL_THREADING_LAYER=SEQUENTIAL`, "
            "activate the environment again, and start afresh"
        )


def find_device(name: str) -> Any:
    """The device called auto, cpu, mps, cuda or cuda:N. If auto finds only the CPU, it prints why."""
    import torch

    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    if torch.backends.mps.is_available():
        present.append("mps")
    present.append("cpu")
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    no_gpu = present == ["cpu"]
    if wanted not in present:
        why = f". {_why_no_cuda()}" if no_gpu and name.startswith("cuda") else ""
        raise NoSuchDevice(f"torch finds no device {name!r} here; choose from auto, {', '.join(present)}{why}")
    if no_gpu and name == "auto":
        print(f"Using the CPU. {_why_no_cuda()}.")
    return torch.device(wanted)


def _why_no_cuda() -> str:
    import torch

    if torch.version.cuda is None:
        return (
            "This torch was built without CUDA: for an NVIDIA GPU, install a build from https://pytorch.org/get-started"
        )
    return f"This torch was built for CUDA {torch.version.cuda}, and finds no NVIDIA GPU with a driver for it"


def synchronise(device: Any) -> None:
    import torch

    if device.type == "cuda":
        torch.cuda.synchronize(device)
    elif device.type == "mps":
        torch.mps.synchronize()


def provenance(model: Any) -> dict[str, Any]:
    """What a timing of this model depends on, to keep with it."""
    import torch
    import transformers

    device = model.device
    return {
        "dtype": str(model.dtype).removeprefix("torch."),
        "device": device.type,
        "device_name": torch.cuda.get_device_name(device) if device.type == "cuda" else _processor(),
        "threads": torch.get_num_threads(),
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "date": datetime.date.today().isoformat(),
    }


def describe(made: dict[str, Any]) -> str:
    """A `provenance` in words."""
    threads = f", {several(made['threads'], 'thread')}" if made["device"] == "cpu" else ""
    return (
        f"{made['device'].upper()} ({made['device_name']}{threads}) "
        f"with torch {made['torch']} and transformers {made['transformers']}"
    )


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(". ")


def _processor() -> str:
    with suppress(OSError):  # Only Linux has this file, and there `platform` gives no name.
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
