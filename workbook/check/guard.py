"""Calling a learner's code so that it cannot hang the notebook or borrow the course's answer.

The limit counts lines run, not seconds, so a slow or busy machine gives the same verdict as a fast one. Imports are
free, and `time.sleep` adds up what it is asked for without waiting. Two last resorts remain, and load sets off
neither: processor time, for a loop whose every line is slow, and a call that makes no progress at all.
"""

import gc
import os
import signal
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

MAX_ASLEEP_S = 10
MAX_PROCESSOR_S = 10
TICK_S, MAX_IDLE_TICKS = 0.5, 6

processor_s = getattr(time, "thread_time", time.process_time)

WORKBOOK = Path(__file__).parents[1]
# The code that calls an answer, and what a chapter hands to it.
RUN_WITH_AN_ANSWER = tuple(os.sep + name for name in ("guard.py", "outcome.py", "given.py"))
STANDARD_LIBRARY = os.path.dirname(os.__file__)  # In a browser it is a zip file, which sysconfig does not name.
PYTHON = ("<frozen", STANDARD_LIBRARY, *{sysconfig.get_path(name) for name in ("platstdlib", "purelib", "platlib")})


class Bounds:
    """Tells the learner's files from the course's `library`, and from its `spoilers`, which hold answers."""

    def __init__(self, library: Path, spoilers: Sequence[Path]) -> None:
        self.library_name = library.name
        self.library = f"{library}{os.sep}"
        self.spoilers = tuple(f"{folder}{os.sep}" for folder in (WORKBOOK, *spoilers))
        self.not_learners = (self.library, *self.spoilers, *PYTHON)

    def is_learners(self, filename: str) -> bool:
        return not filename.startswith(self.not_learners)

    def forbids(self, filename: str, may_use_library: bool) -> bool:
        if filename.startswith(self.spoilers):
            return not filename.endswith(RUN_WITH_AN_ANSWER)
        return filename.startswith(self.library) and not may_use_library


class Stop(BaseException):
    """Ends the learner's call. It is no `Exception`, so that `except Exception` lets it through."""

    def __init__(self, guard: "Guard") -> None:
        self.guard = guard

    def __del__(self) -> None:
        # Python stops tracing once a tracer raises. If a bare `except` swallowed this, the next line that
        # runs is outside that `try`: trace again, and stop there.
        # A timer's Stop can interrupt the making of another, which then has no guard.
        if hasattr(self, "guard") and self.guard.active:
            sys.settrace(self.guard.on_call)
            frame: FrameType | None = sys._getframe(1)
            while frame and frame.f_code is not Guard.run.__code__:
                if self.guard.bounds.is_learners(frame.f_code.co_filename):
                    frame.f_trace = self.guard.on_line
                frame = frame.f_back


class Guard:
    """Watches one call. Afterwards `verdict` is "endless", "borrowed" or ""."""

    def __init__(self, bounds: Bounds, may_use_library: bool, max_lines: int) -> None:
        self.bounds, self.may_use_library, self.max_lines = bounds, may_use_library, max_lines
        self.verdict = ""
        self.active = False
        self.lines = 0
        self.asleep_s = 0.0
        self.importing_since_s: float | None = None
        self.allowed_s = processor_s() + MAX_PROCESSOR_S

    def run(self, call: Callable[[], Any], names: dict[str, Any]) -> Any:
        """Makes the call. `names` are the answer's globals."""
        previous, collecting = sys.gettrace(), gc.isenabled()
        gc.disable()  # A collection would be charged to this call, and would swallow a Stop that is raised in it.
        try:
            with self.ticking(), self.pretending_to_sleep(names):
                self.active = True
                sys.settrace(self.on_call)
                try:
                    return call()
                finally:
                    self.active = False
        finally:
            sys.settrace(previous)
            if collecting:
                gc.enable()

    def on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        if self.importing_since_s is not None:
            return None
        filename = frame.f_code.co_filename
        if self.bounds.is_learners(filename):
            return self.on_line
        if frame.f_code.co_name == "_find_and_load":  # Where every import of a new module begins.
            self.importing_since_s = processor_s()
            return self.on_import
        if self.bounds.forbids(filename, self.may_use_library):
            self.stop("borrowed")
        return None

    def on_import(self, frame: FrameType, event: str, arg: Any) -> Any:
        if event == "return" and self.importing_since_s is not None:
            self.allowed_s += processor_s() - self.importing_since_s
            self.importing_since_s = None
        return self.on_import

    def on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        if event == "line":
            self.lines += 1
            is_late = self.lines % 256 == 0 and processor_s() > self.allowed_s  # The clock is slow to read.
            if self.verdict or self.lines > self.max_lines or is_late:
                self.stop("endless")
        return self.on_line

    def stop(self, verdict: str) -> NoReturn:
        self.verdict = self.verdict or verdict
        raise Stop(self)

    @contextmanager
    def pretending_to_sleep(self, names: dict[str, Any]) -> Iterator[None]:
        real, thread = time.sleep, threading.get_ident()

        def sleep(seconds: float) -> None:
            if not self.active or threading.get_ident() != thread or self.importing_since_s is not None:
                return real(seconds)
            self.asleep_s += seconds
            return self.stop("endless") if self.asleep_s > MAX_ASLEEP_S else None

        # The answer may have imported `time`, or only its `sleep`.
        scopes = [scope for scope in (vars(time), names) if scope.get("sleep") is real]
        for scope in scopes:
            scope["sleep"] = sleep
        try:
            yield
        finally:
            for scope in scopes:
                scope["sleep"] = real

    @contextmanager
    def ticking(self) -> Iterator[None]:
        """Sets a timer, to stop a call that runs no lines. Windows has none."""
        usable = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
        if not usable or signal.getitimer(signal.ITIMER_REAL)[0]:
            yield
            return
        idle_ticks, lines_then, then_s = 0, 0, processor_s()

        def look(*_: object) -> None:
            nonlocal idle_ticks, lines_then, then_s
            # However busy the machine is, a call that is not blocked has had a millisecond since the last look.
            idle = self.lines == lines_then and processor_s() - then_s < 0.001 and self.importing_since_s is None
            idle_ticks = idle_ticks + 1 if idle else 0
            lines_then, then_s = self.lines, processor_s()
            spent = self.importing_since_s is None and then_s > self.allowed_s
            if self.active and (spent or idle_ticks >= MAX_IDLE_TICKS):
                self.stop("endless")

        previous = signal.signal(signal.SIGALRM, look)
        signal.setitimer(signal.ITIMER_REAL, TICK_S, TICK_S)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
