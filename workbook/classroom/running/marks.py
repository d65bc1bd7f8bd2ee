"""What the checks came to, exercise by exercise."""

from dataclasses import dataclass, field
from typing import NamedTuple

from workbook.classroom.running.kernel import LATE, LOST, Reply
from workbook.classroom.running.paper import Check
from workbook.classroom.running.program import Program
from workbook.classroom.running.result import NOT_ATTEMPTED, NOT_RIGHT, UNDEFINED
from workbook.classroom.running.statements import Statement

CHECK_BROKE = "the check itself failed"


@dataclass(frozen=True)
class Verdict:
    """What one check cell came to. `remark` is a few words on a failure, and empty for a pass."""

    points: float
    remark: str
    message: str
    reply: Reply


def verdict(program: Program, name: str, check: Check, reply: Reply) -> Verdict:
    if not reply.error:
        return Verdict(check.points, "", f"{name}: right.", reply)
    message, broken = reply.message, None if program.attempts[name] else program.broken_cell(name)
    if broken is not None or (reply.error == "NameError" and repr(name) in message):
        remark = UNDEFINED.format(name)
        message = remark if broken is None else f"{remark}\n\n{program.errors[broken]}"
    elif reply.error in (LOST, LATE):
        remark, message = "hangs or ends the kernel", f"{name} was stopped: {message}."
    elif reply.error == "NotAttempted":
        remark, message = NOT_ATTEMPTED, "Not attempted."
    elif reply.error in ("CheckFailed", "AssertionError"):
        remark = reply.mistake or reply.cause or NOT_RIGHT
    else:
        remark, message = CHECK_BROKE, f"{reply.error}: {message}"
    return Verdict(0, remark, message, reply)


class Merit(NamedTuple):
    """Of two answers with equal points, the one that makes for better feedback is preferred."""

    points: float
    checks_run: int
    is_function: bool
    checks_reached: int
    named_mistakes: int


@dataclass
class Answer:
    """`verdicts` are by graded cell, and `attempt` is the definition that they were given."""

    attempt: Statement | None = None
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    @property
    def points(self) -> float:
        return sum(each.points for each in self.verdicts.values())

    def passes(self, check: Check) -> bool:
        return check.name in self.verdicts and not self.verdicts[check.name].remark

    @property
    def merit(self) -> Merit:
        replies = [each.reply for each in self.verdicts.values()]
        return Merit(
            self.points,
            checks_run=len(replies),
            is_function=bool(self.attempt and self.attempt.is_function),
            checks_reached=sum(reply.error not in ("NameError", "NotAttempted") for reply in replies),
            named_mistakes=sum(bool(reply.mistake) for reply in replies),
        )


class Marks:
    """`mishaps` are the statements that failed when each was run alone."""

    def __init__(self, program: Program) -> None:
        self.checks = program.paper.checks
        self.answers = {name: Answer() for name in self.checks}
        self.mishaps: dict[Statement, Reply] = {}
        self.out_of_time = False

    @property
    def points(self) -> float:
        return sum(answer.points for answer in self.answers.values())

    def is_open(self, name: str) -> bool:
        return not all(map(self.answers[name].passes, self.checks[name]))

    def is_checked(self, name: str) -> bool:
        return len(self.answers[name].verdicts) == len(self.checks[name])

    def offer(self, name: str, answer: Answer) -> None:
        if answer.merit > self.answers[name].merit:
            self.answers[name] = answer
