"""The public data sets that the lessons use: where they come from, and where they are kept."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from batchlib.errors import InputError


@dataclass(frozen=True)
class _Source:
    url: str
    sha256: str
    credit: str


_GITHUB = "https://raw.githubusercontent.com"
_AZURE = f"{_GITHUB}/Azure/AzurePublicDataset/b469a113cedca53ddc3bdea71a143dc4b7d8700c/data"
_VLLM = f"{_GITHUB}/casys-kaist/LLMServingSim/5daddb21a545658d5150b535712d0494584b5278/bench/examples"
_SPLITWISE = f"{_GITHUB}/Mutinifni/splitwise-sim/8f99e7dc9b407f4ce2488d03dd44c0b8b946dab0/data"
_MOONCAKE = f"{_GITHUB}/kvcache-ai/Mooncake/3b5a594133958449a1feaf1c9e0fc1b553e34a28/FAST25-release/traces"
_AZURE_CREDIT = "Patel et al., Splitwise, ISCA 2024; CC BY 4.0"
_VLLM_CREDIT = "CASYS Lab, KAIST; MIT"

_SOURCES = {
    "azure/AzureLLMInferenceTrace_code.csv": _Source(
        f"{_AZURE}/AzureLLMInferenceTrace_code.csv",
        "54e9a6d2a4bd06ba1e060304b900abbc74cbea53de96506e60fe5bb4f2277fb6",
        _AZURE_CREDIT,
    ),
    "azure/AzureLLMInferenceTrace_conv.csv": _Source(
        f"{_AZURE}/AzureLLMInferenceTrace_conv.csv",
        "2f1e5b666d4e3055fdbba98598ce2ec307767b9064e03e2fa46676dbcc7d0bf8",
        _AZURE_CREDIT,
    ),
    "mooncake/conversation_trace.jsonl": _Source(
        f"{_MOONCAKE}/conversation_trace.jsonl",
        "b8cbb061a85206d729d91cdc2981f43c9e0d99209dce588d3af5f7934408b9df",
        "The Mooncake authors, Moonshot AI and Tsinghua University, FAST 2025; Apache 2.0",
    ),
    "splitwise/perf_model.csv": _Source(
        f"{_SPLITWISE}/perf_model.csv",
        "dbbe505d1d64fc4bd1ec03c50edf944643586de4f68a81e94cbd55dd5bdfbf41",
        "Pratyush Patel; MIT",
    ),
    "vllm/RTX4090_Llama-3.1-8B/requests.jsonl": _Source(
        f"{_VLLM}/RTX4090/Llama-3.1-8B/vllm/requests.jsonl",
        "5a6f2a0b09d5eb84bd75b30ed625d883c22b4bcc0a839cd1128ae42f74ecc90d",
        _VLLM_CREDIT,
    ),
    "vllm/RTXPRO6000_Llama-3.1-8B/requests.jsonl": _Source(
        f"{_VLLM}/RTXPRO6000/Llama-3.1-8B/vllm/requests.jsonl",
        "0175b31b0ddc02b97eb6da1410dc80fc5900b8785c988e90cacee1021d644682",
        _VLLM_CREDIT,
    ),
}


def public_file(name: str) -> Path | None:
    """Where a public file such as "azure/AzureLLMInferenceTrace_conv.csv" is. It never downloads.

    If the file is absent, this prints how to get it and returns None.
    """
    if not isinstance(name, str) or name not in _SOURCES:
        raise InputError(f"there is no public file {name!r}; choose from {', '.join(_SOURCES)}")
    if (path := _folder() / name).is_file():
        return path
    print(f"This needs the public file {name}. To download it, run `batchlib fetch` in a terminal.")
    return None


def is_fetched() -> bool:
    return all((_folder() / name).is_file() for name in _SOURCES)


def fetch() -> Path:
    """Download the public files that are missing or damaged, and return their folder."""
    folder = _folder()
    for name, source in _SOURCES.items():
        path = folder / name
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == source.sha256:
            outcome = "already there"
        elif path.exists() and os.environ.get("BATCHLIB_DATA"):
            raise InputError(f"{path} differs from the published file; move it away, or unset BATCHLIB_DATA")
        else:
            _download(source, path)
            outcome = "downloaded"
        print(f"{name}: {outcome} ({source.credit})", flush=True)
    return folder


def _download(source: _Source, path: Path) -> None:
    """The file appears whole and checked, or not at all."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=30)
    try:
        pooch.retrieve(source.url, source.sha256, path.name, path.parent, downloader=downloader)
    except ValueError:
        raise InputError(f"the download of {source.url} has the wrong checksum, and was discarded; try again") from None
    except OSError as error:
        reason = " ".join(str(error).split())
        raise InputError(f"could not download {source.url}: {reason}; check the connection and try again") from None


def _folder() -> Path:
    from platformdirs import user_cache_path

    own = os.environ.get("BATCHLIB_DATA")
    return Path(os.path.expanduser(own)) if own else user_cache_path("batchlib", appauthor=False)
