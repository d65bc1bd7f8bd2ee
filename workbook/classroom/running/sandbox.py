"""What a learner's code can see: a bare environment everywhere, and with bubblewrap little but Python."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from workbook.classroom.running.paper import Paper

WORKBOOK = Path(__file__).parents[2]
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts")
PREFIXES = (sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix)


def environment(scratch: Path) -> dict[str, str]:
    programs = [Path(sys.executable).parent]
    if sys.platform == "win32":  # Conda keeps DLLs here, and without them NumPy crashes in linear algebra.
        programs.append(Path(sys.base_prefix, "Library", "bin"))
    return {
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(scratch)),
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONUTF8"), "1"),
        **{name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},  # Windows needs it.
        "PATH": os.pathsep.join([*map(str, programs), os.defpath]),
        "MKL_THREADING_LAYER": "SEQUENTIAL",  # MKL's OpenMP and torch's end a process that starts both.
        "MPLBACKEND": "agg",
        "PIP_NO_INDEX": "1",  # A leftover `%pip install` must not change the instructor's Python.
        "PYTHONHASHSEED": "0",
    }


@cache
def libraries() -> list[str]:
    """The entries of `sys.path` that hold installed packages, unlike the folder that a command was run in."""
    paths = [Path(entry) for entry in sys.path if os.path.isabs(entry)]
    return [str(path) for path in paths if any(map(path.is_relative_to, PREFIXES)) or any(path.glob("*.dist-info"))]


def code(paper: Paper) -> list[Path]:
    """What the checks are made of. Of an instructor's private chapters, that is only the one being graded."""
    course = paper.course
    shared = sorted((course.folder / "lessons").glob("*.py")) if course.folder else []
    return [WORKBOOK, course.library, course.root / "lessons", course.sources(paper.chapter)[-1], *shared]


def wrapper(writable: Sequence[Path], readable: Sequence[Path], private: Sequence[Path]) -> list[str]:
    """The start of a command that runs in the first `writable` folder. `private` paths are hidden even in a visible one."""
    scratch = writable[0]
    visible = list(dict.fromkeys([*SYSTEM, *PREFIXES, *libraries(), *map(str, readable)]))
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    command += ["--proc", "/proc", "--dev", "/dev", "--bind", str(scratch), "/dev/shm"]
    for path in visible:
        command += ["--ro-bind-try", path, path]
    hidden = {path.resolve() for path in private if path.exists()}
    for path in visible:
        real = Path(path).resolve()
        for each in hidden:
            if each.is_relative_to(real) and not hidden.intersection(each.parents):
                inside = str(Path(path, each.relative_to(real)))
                command += (
                    ["--tmpfs", inside, "--remount-ro", inside] if each.is_dir() else ["--ro-bind", os.devnull, inside]
                )
    for path in map(str, writable):
        command += ["--bind", path, path]
    return [*command, "--chdir", str(scratch), "--remount-ro", "/dev", "--remount-ro", "/"]


@cache
def available() -> bool:
    """bubblewrap can be installed and still be refused its namespaces, as in many containers."""
    if not shutil.which("bwrap"):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        command = [*wrapper([Path(scratch)], [], []), sys.executable, "-I", "-S", "-c", ""]
        return subprocess.run(command, capture_output=True, env=environment(Path(scratch))).returncode == 0
