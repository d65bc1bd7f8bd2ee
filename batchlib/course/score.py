"""`batchlib check`: running a learner's notebook, and scoring each exercise in it."""

import queue
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from batchlib.checks._catalogue import chapters
from batchlib.checks._exercise import Exercise
from batchlib.course import kernel
from batchlib.course.assignment import check_cell
from batchlib.course.notebook import read_work

CELL_SECONDS = 20


@dataclass(frozen=True)
class Score:
    exercise: str
    points: int
    max_points: int
    note: str


class Lost(Exception):
    """The kernel died, or a cell did not finish."""


def score(path: Path) -> list[Score]:
    """Runs the learner's cells in order and then the course's own checks. The notebook is not changed."""
    work = read_work(path)
    cells = [source for source in work.cells if not is_check(source)]
    steps = [(exercise, part) for exercise in chapters()[work.chapter] for part in exercise.parts]
    notes: list[str] = []
    while len(notes) < len(steps):
        with running(path.parent) as run:
            try:
                for source in cells:
                    run(source)
            except Lost:
                cells.remove(source)  # Start again without it: a scratch cell must not cost the others.
                continue
            try:
                for exercise, part in steps[len(notes) :]:
                    notes.append(note_on(exercise, run(check_cell(exercise, part).source)))
            except Lost:
                notes.append("hangs or ends the kernel")
    scores = []
    for exercise in chapters()[work.chapter]:
        own = [(part, note) for (each, part), note in zip(steps, notes, strict=True) if each is exercise]
        earned = sum(part.points for part, note in own if not note)
        remarks = "; ".join(dict.fromkeys(note for _, note in own if note))
        scores.append(Score(exercise.name, earned, sum(part.points for part, _ in own), remarks))
    return scores


def is_check(source: str) -> bool:
    lines = [line.strip() for line in source.splitlines()]
    return all(not line or line.startswith(("from batchlib.checks ", "check(", "hint(", "#")) for line in lines)


def note_on(exercise: Exercise, reply: dict[str, Any]) -> str:
    if reply["status"] == "ok":
        return ""
    if reply["ename"] == "NameError":
        return f"{exercise.name} is not defined: does its cell run?"
    if named := re.search(r"^Likely mistake: (.*)\.$", reply["evalue"], re.M):
        return named[1]
    return "not attempted" if "not attempted" in reply["evalue"].partition("\n")[0] else "not right yet"


@contextmanager
def running(folder: Path) -> Iterator[Any]:
    """A kernel, as a function that runs a cell and returns the kernel's reply."""
    manager = kernel.manager()
    manager.start_kernel(cwd=str(folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    client = manager.client()

    def run(source: str) -> dict[str, Any]:
        client.execute(source, store_history=False, allow_stdin=False, stop_on_error=False)
        deadline = time.monotonic() + CELL_SECONDS
        while time.monotonic() < deadline and manager.is_alive():
            try:
                reply = client.get_shell_msg(timeout=0.2)
            except queue.Empty:
                continue
            if any(payload["source"] == "ask_exit" for payload in reply["content"].get("payload", [])):
                break
            if reply["msg_type"] == "execute_reply":
                return dict(reply["content"])
        raise Lost

    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
