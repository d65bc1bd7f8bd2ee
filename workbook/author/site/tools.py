"""Running the programs that build the site."""

import shutil
import subprocess
import sys
from pathlib import Path

from workbook.errors import InputError

LINES_SHOWN = 30


def python(module: str, *arguments: str | Path, cwd: Path) -> None:
    _run(module, [sys.executable, "-m", module, *arguments], cwd)


def npm(*arguments: str, cwd: Path) -> None:
    program = shutil.which("npm")
    if not program:
        raise InputError("the site needs npm, to download Pyodide; it comes with Node.js")
    _run("npm", [program, *arguments], cwd)


def _run(name: str, command: list[str | Path], cwd: Path) -> None:
    """Shows the program's output only if it fails."""
    cwd.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if done.returncode:
        raise InputError("\n".join([f"{name} failed:", *done.stdout.splitlines()[-LINES_SHOWN:]]))
