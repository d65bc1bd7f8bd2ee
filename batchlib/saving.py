"""Saving the result of a command that takes a while."""

import tempfile
import uuid
from pathlib import Path

from batchlib.errors import InputError


def check_target(out: Path, force: bool) -> None:
    """Finds out before the long work whether its result could be saved."""
    if out.exists() and not out.is_file():
        raise InputError(f"--out must name a file, and {out} is not one")
    if out.exists() and not force:
        raise InputError(f"{out} exists; choose another name, or replace it with --force")
    try:
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise InputError(f"cannot write in {out.parent}: {error.strerror}") from None


def save(out: Path, text: str) -> None:
    """The file appears whole or not at all."""
    partial = out.with_name(f"{uuid.uuid4().hex}.part")
    try:
        partial.write_text(text, encoding="utf-8", newline="")
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
