"""Containing the process that runs a student's code: limits, a bare environment and bubblewrap."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import psutil
from jupyter_client.connect import write_connection_file

from workbook import material
from workbook.classroom.running.assignment import Assignment
from workbook.course import FOLDER_VARIABLE

STARTUP = Path(__file__).with_name("startup.py").read_text(encoding="utf-8")
BLOCK_BYTES = 4096  # The least that a file takes on disk.
WORKBOOK = Path(__file__).parents[2]
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts")
PREFIXES = (sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix)


@dataclass(frozen=True)
class Limits:
    statement_seconds: float = 20
    check_seconds: float = 60
    total_seconds: float = 600
    memory_mb: float = 2048
    file_mb: float = 50
    folder_mb: float = 200
    processes: int = 32
    output_characters: int = 5000


@dataclass(frozen=True)
class Conditions:
    limits: Limits
    sandboxed: bool = False
    private: Sequence[Path] = ()  # What the sandbox must hide.
    stop: threading.Event = field(default_factory=threading.Event)  # Ends every run.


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


def code(assignment: Assignment) -> list[Path]:
    """What the checks are made of. Of an instructor's private chapters, that is only the one being graded."""
    course = assignment.course
    shared = sorted((course.folder / "lessons").glob("*.py")) if course.folder else []
    return [WORKBOOK, course.library, course.root / "lessons", *course.sources(assignment.chapter)[-1:], *shared]


def wrapper(writable: Sequence[Path], readable: Sequence[Path], private: Sequence[Path]) -> list[str]:
    """bubblewrap's command line, to run in the first `writable` folder with all `private` paths hidden."""
    scratch = writable[0]
    visible = list(dict.fromkeys([*SYSTEM, *PREFIXES, *libraries(), *map(str, readable)]))
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    command += ["--proc", "/proc", "--dev", "/dev", "--bind", str(scratch), "/dev/shm"]
    for path in visible:
        command += ["--ro-bind-try", path, path]
    hidden = {path.resolve() for path in private if path.exists()}
    for path in visible:
        real = Path(path).resolve()
        for secret in hidden:
            if secret.is_relative_to(real) and not hidden.intersection(secret.parents):
                mount = str(Path(path, secret.relative_to(real)))
                if secret.is_dir():
                    command += ["--tmpfs", mount, "--remount-ro", mount]
                else:
                    command += ["--ro-bind", os.devnull, mount]
    for path in map(str, writable):
        command += ["--bind", path, path]
    return [*command, "--chdir", str(scratch), "--remount-ro", "/dev", "--remount-ro", "/"]


@cache
def available() -> bool:
    """Whether bubblewrap runs. Many containers have it, and refuse it its namespaces."""
    if not shutil.which("bwrap"):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        command = [*wrapper([Path(scratch)], [], []), sys.executable, "-I", "-S", "-c", ""]
        return subprocess.run(command, capture_output=True, env=environment(Path(scratch))).returncode == 0


class Process:
    """A kernel in a scratch folder of its own, which starts with `files` in it."""

    def __init__(self, assignment: Assignment, conditions: Conditions, files: Mapping[str, bytes]) -> None:
        self.course, self.conditions = assignment.course, conditions
        with ExitStack() as folders:
            self.scratch = self._folder(folders, None)
            # A socket's path may have about 100 bytes, and the usual place for scratch folders can have more.
            self.sockets = self._folder(folders, None if sys.platform == "win32" else "/tmp")
            for name, content in files.items():
                (self.scratch / name).write_bytes(content)
            self.child = subprocess.Popen(
                self._command(assignment),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=self.scratch,
                env=environment(self.scratch) | {FOLDER_VARIABLE: str(self.course.folder or "")},
                start_new_session=True,
            )
            self.folders = folders.pop_all()
        self.root = psutil.Process(self.child.pid)
        self.family = {self.root}

    def _folder(self, folders: ExitStack, parent: str | None) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=f"{self.course.name}-", dir=parent)).resolve()
        folders.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder

    def _command(self, assignment: Assignment) -> list[str]:
        # The sandbox has no network, so the kernel listens on files.
        transport, address = ("tcp", "127.0.0.1") if sys.platform == "win32" else ("ipc", str(self.sockets / "kernel"))
        file, self.connection = write_connection_file(
            str(self.sockets / "kernel.json"), ip=address, transport=transport, key=os.urandom(16).hex().encode()
        )
        settings = {
            "path": [*libraries(), str(self.course.library.parent), str(WORKBOOK.parent)],
            "checks": f"{self.course.name}.checks",
            "limits": asdict(self.conditions.limits),
            "connection": file,
        }
        command = [sys.executable, "-P", "-c", STARTUP, json.dumps(settings)]
        if not self.conditions.sandboxed:
            return command
        private = [*self.conditions.private, *(self.course.root / name for name in material.FOLDERS)]
        return [*wrapper([self.scratch, self.sockets], code(assignment), private), *command]

    def breach(self) -> str:
        """The limit that the process has broken, if any."""
        limits, memory, disk = self.conditions.limits, 0, 0
        self._look_for_children()
        for member in self.family:
            with suppress(psutil.Error):
                memory += member.memory_info().rss
        for folder, _, names in (*os.walk(self.scratch), *os.walk(self.sockets)):
            with suppress(OSError):
                disk += sum(max(os.lstat(os.path.join(folder, name)).st_size, BLOCK_BYTES) for name in names)
        if memory > limits.memory_mb * 2**20:
            return f"it used more than {limits.memory_mb:g} MB of memory"
        if disk > limits.folder_mb * 2**20:
            return f"it wrote more than {limits.folder_mb:g} MB of files"
        if len(self.family) > limits.processes:
            return f"it started more than {limits.processes} processes"
        return ""

    def close(self) -> None:
        """Ends the process and all that it started, and deletes its folders."""
        self._look_for_children()
        if self.conditions.sandboxed:  # Ending its first process ends all in the sandbox, and bubblewrap reaps it.
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                for first in self.root.children():
                    first.kill()
                    self.child.wait(5)
        if sys.platform != "win32" and self.child.returncode is None:
            with suppress(OSError):
                os.killpg(self.child.pid, signal.SIGKILL)
        for member in self.family:
            with suppress(psutil.Error):
                member.kill()
        self.child.communicate()
        self.folders.close()

    def _look_for_children(self) -> None:
        with suppress(psutil.Error):
            self.family = {*filter(psutil.Process.is_running, self.family), *self.root.children(recursive=True)}
