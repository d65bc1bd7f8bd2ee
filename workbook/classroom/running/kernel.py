"""Running cells in a contained kernel, through nbclient."""

import logging
import math
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_core.utils import ensure_event_loop, run_sync
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from workbook.classroom.running.paper import Paper
from workbook.classroom.running.process import Conditions, Process

START_SECONDS = 120
LOST, LATE = "Lost", "Late"
SILENT = logging.Logger(__name__, logging.CRITICAL)  # nbclient logs each kernel that dies, which is routine here.


class NoKernel(OSError):
    """No hand-in can be run on this machine as it is."""


@dataclass(frozen=True)
class Reply:
    """`error` is empty, the name of an exception, `LOST` if the kernel ended, or `LATE` if the clock ended it.

    `cause` is the checker's first finding.
    `crash` is the exception that an answer raised in a check. `missing` is a module that could not be found.
    """

    error: str = ""
    message: str = ""
    mistake: str = ""
    cause: str = ""
    crash: str = ""
    missing: str = ""


class Link(AsyncKernelClient):
    """Asks the system whether the kernel lives. A heartbeat can be missed on a busy machine."""

    process: Process

    async def is_alive(self) -> bool:
        return self.process.child.poll() is None


class Client(NotebookClient):
    """Keeps no output, however much there is."""

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> None:
        if msg["msg_type"] == "status":
            super().process_message(msg, cell, cell_index)


class Kernel:
    def __init__(self, paper: Paper, conditions: Conditions, files: Mapping[str, bytes]) -> None:
        ensure_event_loop(prefer_selector_loop=True)  # zmq warns of the loop that Windows would otherwise give it.
        self.conditions, self.process = conditions, Process(paper, conditions, files)
        self.link = Link(log=SILENT)
        self.link.process, self.link.allow_stdin = self.process, False
        self.link.load_connection_info(self.process.connection)
        self.client = Client(new_notebook(), allow_errors=True, record_timing=False, log=SILENT)
        self.client.kc, self.client.on_cell_executed = self.link, self._keep
        self.client.nb.cells = [None]  # nbclient puts the cell that it has run here.
        self.content: dict[str, Any] = {}
        self.deadline, self.seconds = math.inf, 0.0
        self.ending = Reply(LOST, "it ended Python")
        self.closing = threading.Event()
        self.watcher = threading.Thread(target=self._watch, daemon=True)
        self.watcher.start()

    def start(self) -> None:
        self.deadline = time.monotonic() + START_SECONDS
        self.link.start_channels(hb=False, stdin=False, control=False)
        while self.process.child.poll() is None:
            with suppress(RuntimeError):
                run_sync(self.link.wait_for_ready)(timeout=2)
                return
        self._heed_stop()
        raise NoKernel("a kernel would not start: is memory_mb too low, or the folder for temporary files full?")

    def run(self, source: str, seconds: float, is_test: bool = False) -> Reply:
        code = f"await __grader__.test({source!r})" if is_test else source
        cell = NotebookNode(cell_type="code", source=code, metadata={}, outputs=[])
        self.content, self.seconds, self.deadline = {}, seconds, time.monotonic() + seconds
        try:
            self.client.execute_cell(cell, 0, store_history=not is_test)
        except DeadKernelError:
            self._heed_stop()
            return self.ending
        finally:
            self.deadline = math.inf
        return self._reply(is_test)

    def close(self) -> None:
        self.closing.set()
        self.watcher.join()
        self.process.close()
        self.link.stop_channels()

    def _keep(self, execute_reply: dict[str, Any], **_: Any) -> None:
        self.content = execute_reply["content"]

    def _reply(self, is_test: bool) -> Reply:
        """A test has passed only if the grader's part of the kernel says so."""
        reply = Reply(
            str(self.content.get("ename", "NoVerdict" if is_test else "")), str(self.content.get("evalue", ""))
        )
        for payload in self.content.get("payload", []):
            if payload.get("source") == "grader":
                reply = replace(
                    reply, **{each.name: str(payload[each.name]) for each in fields(Reply) if each.name in payload}
                )
        return replace(reply, message=reply.message[: int(self.conditions.limits.output_characters)])

    def _heed_stop(self) -> None:
        if self.conditions.stop.is_set():
            raise KeyboardInterrupt

    def _watch(self) -> None:
        while not self.closing.wait(0.2):
            if time.monotonic() > self.deadline:
                self.ending = Reply(LATE, f"it ran for more than {self.seconds:g} s")
            elif breach := self.process.breach():
                self.ending = Reply(LOST, breach)
            elif not self.conditions.stop.is_set():
                continue
            self.process.kill()
            return
