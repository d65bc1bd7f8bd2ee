"""Running a student's code in a Jupyter kernel, and going on in a new one if it ends."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from queue import Empty
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_core.utils import ensure_event_loop, run_sync

from workbook.classroom.running.assignment import Assignment
from workbook.classroom.running.sandbox import Conditions, Process

START_SECONDS = 120
POLL_SECONDS = 0.2
DIED, TIMED_OUT = "Died", "TimedOut"


class NoKernel(OSError):
    """No submission can be run on this machine as it is."""


class OutOfTime(Exception):
    """The submission has used all of its time."""


@dataclass(frozen=True)
class Reply:
    error: str = ""  # Empty, an exception's name, DIED or TIMED_OUT.
    message: str = ""
    mistake: str = ""
    cause: str = ""  # The checker's first finding.
    crash: str = ""  # The exception that an answer raised in a check.
    missing: str = ""  # A module that could not be found.


class Kernel:
    """Takes only the kernel's replies, so no output is kept, however much there is."""

    def __init__(self, assignment: Assignment, conditions: Conditions, files: Mapping[str, bytes]) -> None:
        ensure_event_loop(prefer_selector_loop=True)  # zmq warns of Windows' default loop.
        self.conditions, self.process = conditions, Process(assignment, conditions, files)
        self.client = AsyncKernelClient()
        self.client.load_connection_info(self.process.connection)
        self.measured = time.monotonic()

    def run(self, source: str, seconds: float, is_test: bool = False) -> Reply:
        """After DIED or TIMED_OUT, the kernel must be closed."""
        code = f"await __grader__.test({source!r})" if is_test else source
        self.client.execute(code, store_history=not is_test, allow_stdin=False, stop_on_error=False)
        deadline = time.monotonic() + seconds
        while not self.conditions.stop.is_set():
            if time.monotonic() > self.measured + POLL_SECONDS:
                self.measured = time.monotonic()
                breach = self.process.breach()
                if breach:
                    return Reply(DIED, breach)
            with suppress(Empty):
                return self._reply(run_sync(self.client.get_shell_msg)(timeout=POLL_SECONDS)["content"], is_test)
            if self.process.child.poll() is not None:
                return Reply(DIED, "it ended Python")
            if time.monotonic() > deadline:
                return Reply(TIMED_OUT, f"it ran for more than {seconds:g} s")
        raise KeyboardInterrupt

    def close(self) -> None:
        self.process.close()
        self.client.stop_channels()

    def _reply(self, content: dict[str, Any], is_test: bool) -> Reply:
        # A test has passed only if `startup.Grader` says so.
        said = {"error": content.get("ename", "NoVerdict" if is_test else ""), "message": content.get("evalue", "")}
        for payload in content.get("payload", []):
            if payload.get("source") == "grader":
                said |= payload
        most = int(self.conditions.limits.output_characters)
        return Reply(*(str(said.get(field.name, ""))[:most] for field in fields(Reply)))


class Session:
    """Outlives its kernel: code that ends one is left out, and the rest is run again."""

    def __init__(self, assignment: Assignment, conditions: Conditions, files: Mapping[str, bytes]) -> None:
        self.new_kernel = partial(Kernel, assignment, conditions, files)
        self.limits = conditions.limits
        self.deadline = time.monotonic() + self.limits.total_seconds
        self.kernel: Kernel | None = None
        self.history: list[str] = []
        self.fatal: dict[str, Reply] = {}  # The code that has ended a kernel, and how.

    def run(self, source: str) -> Reply:
        if source.strip() in self.fatal:
            return self.fatal[source.strip()]
        reply = self.execute(source)
        self.history.append(source)
        return reply

    def execute(self, source: str, is_test: bool = False) -> Reply:
        """Runs code without adding it to the history."""
        while not self.kernel:
            self._start()
        seconds = self.limits.check_seconds if is_test else self.limits.statement_seconds
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        reply = self.kernel.run(source, min(seconds, left), is_test)
        if reply.error == TIMED_OUT and left < seconds:
            raise OutOfTime
        # After a MemoryError, the memory may still be held.
        if reply.error in (DIED, TIMED_OUT) or "MemoryError" in (reply.error, reply.crash):
            self.close()
            if not is_test:
                self.fatal[source.strip()] = reply
        return reply

    def restart(self) -> None:
        self.close()
        self.history = []

    def close(self) -> None:
        if self.kernel:
            self.kernel.close()
        self.kernel = None

    def _start(self) -> None:
        self.kernel = self.new_kernel()
        if self.kernel.run("", START_SECONDS).error:
            raise NoKernel("a kernel would not start: is memory_mb too low, or the folder for temporary files full?")
        for source in self.history:
            if self.kernel and source.strip() not in self.fatal:
                self.execute(source)
