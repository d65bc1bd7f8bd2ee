"""Failures that may be the grader's and not the student's. A person decides those."""

import sys
from typing import NamedTuple

from workbook.classroom.running import result
from workbook.classroom.running.kernel import LATE, LOST, Reply
from workbook.classroom.running.marks import Marks
from workbook.classroom.running.program import Program
from workbook.classroom.running.statements import needed_by

IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
# A student's machine may have more memory, the file that an answer opens, and a network.
REFUSED_BY_THE_SYSTEM = {
    "MemoryError",
    "OSError",
    "BlockingIOError",
    "FileNotFoundError",
    "PermissionError",
    "URLError",
}
NO_THREAD = "can't start new thread"


class Doubt(NamedTuple):
    status: str
    why: str


def doubt(name: str, program: Program, marks: Marks) -> Doubt | None:
    """Why the grader cannot tell whether this exercise would have passed on the student's machine."""
    if not marks.is_open(name):
        return None
    if marks.out_of_time and (program.attempts[name] or not marks.is_checked(name)):
        return Doubt(result.OUT_OF_TIME, f"time ran out before {name} was settled")
    is_private = not any("check(" in check.visible for check in program.paper.checks[name])
    if is_private and not any(name in cell.source for cell in program.cells):
        return Doubt(result.AWAITING, f"this notebook lacks {name}, so it may be from before that was added")
    crashes = {verdict.reply.crash for verdict in marks.answers[name].verdicts.values()}
    may_be_too_new = "AttributeError" in crashes or program.broken_cell(name) is not None
    if may_be_too_new and program.python > sys.version_info[:2]:
        version = ".".join(map(str, program.python))
        return Doubt(result.MISSING_PACKAGE, f"{name} does not run here, and was written in the newer Python {version}")
    for each in marks.answers[name].verdicts.values():
        if each.remark and (found := _cause(each.reply, name)):
            return found
    needed = {each for attempt in program.attempts[name] for each in needed_by(attempt, program.statements)}
    for statement, reply in marks.mishaps.items():
        if statement not in needed:
            continue
        if found := _cause(reply, f"code that {name} uses"):
            return found
    return None


def _cause(reply: Reply, what: str) -> Doubt | None:
    if reply.missing:
        return Doubt(result.MISSING_PACKAGE, f"{what} imports {reply.missing[:60]}, which is not installed here")
    if IMPORT_ERRORS & {reply.error, reply.crash}:
        return Doubt(result.MISSING_PACKAGE, f"{what} has an import that fails here")
    if reply.error == LATE:
        return Doubt(result.OUT_OF_TIME, f"{what} was stopped: {reply.message}")
    if reply.error == LOST:
        return Doubt(result.OVER_A_LIMIT, f"{what} was stopped: {reply.message}")
    for error in (reply.error, reply.crash):
        if error in REFUSED_BY_THE_SYSTEM:
            return Doubt(result.OVER_A_LIMIT, f"{what} was refused memory, a file or the network: {error}")
    if NO_THREAD in reply.message:
        return Doubt(result.OVER_A_LIMIT, f"{what} {NO_THREAD}")
    return None
