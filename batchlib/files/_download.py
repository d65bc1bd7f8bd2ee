"""Internal: downloading one file so that it appears whole and checked, or not at all."""

import hashlib
import http.client
import urllib.error
import urllib.request
import uuid
from pathlib import Path

from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

from batchlib.errors import InputError

TIMEOUT_S = 30


def download(url: str, target: Path, size: int, sha256: str) -> None:
    body = _receive(url, size, target.name)
    if len(body) < size:
        raise InputError(f"the download of {url} ended after {len(body):,} of {size:,} bytes; try again")
    if hashlib.sha256(body).hexdigest() != sha256:
        raise InputError(f"the download of {url} has the wrong checksum, and was discarded; try again")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{uuid.uuid4().hex}.part")  # Two runs at once don't share it.
    try:
        partial.write_bytes(body)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _receive(url: str, size: int, label: str) -> bytearray:
    """The response, cut short once it is longer than `size`. The progress bar shows only on a terminal."""
    body = bytearray()
    try:
        with (
            urllib.request.urlopen(url, timeout=TIMEOUT_S) as response,
            tqdm(desc=label, total=size, unit="B", unit_scale=True, leave=False, disable=None) as progress,
        ):
            while len(body) <= size and (chunk := response.read(1 << 14)):
                body += chunk
                progress.update(len(chunk))
    except urllib.error.HTTPError as error:
        error.close()
        raise InputError(f"could not download {url}: the server answered {error.code}; try again later") from None
    except (OSError, http.client.HTTPException) as error:
        reason = " ".join(str(getattr(error, "reason", error)).split())
        raise InputError(f"could not download {url}: {reason}; check the connection and try again") from None
    return body
