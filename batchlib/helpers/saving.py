"""Saving the result of a command that takes a while."""

import tempfile
from pathlib import Path

from batchlib.errors import InputError
from workbook.material import write_whole as write_whole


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
