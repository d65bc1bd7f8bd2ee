"""Marking a notebook: a first pass as Restart and Run All, and a second that can only add points."""

import ast
import builtins
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field

from workbook.classroom.running.assignment import Check
from workbook.classroom.running.kernel import DIED, TIMED_OUT, OutOfTime, Reply, Session
from workbook.classroom.running.notebook import Notebook
from workbook.classroom.running.result import CHECK_BROKE, NOT_ATTEMPTED, NOT_RIGHT, UNDEFINED
from workbook.classroom.running.sandbox import Conditions
from workbook.classroom.running.statements import Statement, needed_by
from workbook.notebook import Cell


@dataclass(frozen=True)
class Verdict:
    reply: Reply
    message: str
    remark: str = ""  # A few words on a failure. It is empty for a pass.
    points: float = 0


@dataclass
class Answer:
    """An attempt at an exercise, and the verdict of each check on it."""

    attempt: Statement | None = None
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    @property
    def points(self) -> float:
        return sum(verdict.points for verdict in self.verdicts.values())

    @property
    def replies(self) -> list[Reply]:
        return [verdict.reply for verdict in self.verdicts.values()]

    def passes(self, check: Check) -> bool:
        return check.name in self.verdicts and not self.verdicts[check.name].remark

    def rank(self) -> tuple[float, ...]:
        """Points come first. A tie goes to the answer that makes for better feedback."""
        is_function = bool(self.attempt and self.attempt.is_function)
        reached = sum(reply.error not in ("NameError", "NotAttempted") for reply in self.replies)
        named_mistakes = sum(bool(reply.mistake) for reply in self.replies)
        return self.points, len(self.verdicts), is_function, reached, named_mistakes


def mark(notebook: Notebook, conditions: Conditions, files: Mapping[str, bytes]) -> "Marking":
    with closing(Session(notebook.assignment, conditions, files)) as session:
        marking = Marking(notebook, session)
        try:
            marking.first_pass()
            marking.second_pass()
        except OutOfTime:
            marking.out_of_time = True
    return marking


class Marking:
    def __init__(self, notebook: Notebook, session: Session) -> None:
        self.notebook, self.session, self.checks = notebook, session, notebook.assignment.checks
        self.answers = {name: Answer() for name in self.checks}  # The best so far.
        self.failures: dict[Statement, Reply] = {}  # From the second pass.
        self.out_of_time = False

    @property
    def points(self) -> float:
        return sum(answer.points for answer in self.answers.values())

    def lacks_points(self, name: str) -> bool:
        return not all(map(self.answers[name].passes, self.checks[name]))

    def is_checked(self, name: str) -> bool:
        return len(self.answers[name].verdicts) == len(self.checks[name])

    def first_pass(self) -> None:
        """Runs the cells in order as far as the last check, with the real checks put back."""
        cells = self.notebook.cells
        checks_at = {at: self._checks_in(cell) for at, cell in enumerate(cells) if cell.kind == "code"}
        last = max((at for at, checks in checks_at.items() if checks), default=-1)
        for at, checks in checks_at.items():
            if at <= last and not any(cells[at].source.strip() == check.visible for _, check in checks):
                self.session.run(cells[at].source)
            for name, check in checks:
                answer = self.answers[name]
                if answer.passes(check):
                    continue
                verdict = self._verdict(name, check)
                if check.name not in answer.verdicts or not verdict.remark:
                    answer.verdicts[check.name] = verdict
                    above = [attempt for attempt in self.notebook.attempts[name] if attempt.cell <= at]
                    answer.attempt = above[-1] if above else None

    def second_pass(self) -> None:
        """Runs a statement at a time, so that one which fails takes no other with it.

        Each attempt is checked where it stands, and again at the end if it uses a helper below it.
        """
        attempts = self.notebook.attempts
        unfinished = filter(self.lacks_points, attempts)
        if not any(attempts[name] or not self.is_checked(name) for name in unfinished):
            return
        self.session.restart()
        given = [
            statement
            for statement in self.notebook.assignment.given
            if statement.declares or isinstance(statement.node, ast.Assign)
        ]
        own = self._worth_running(self.notebook.statements)
        stubs = set(filter(self.notebook.answered_by, own)) - set(self.notebook.own)
        own = [statement for statement in own if statement not in stubs]
        for statement in self._worth_running(given) + own:
            reply = self.session.run(statement.source)
            if reply.error or reply.missing:
                self.failures[statement] = reply
            for name in self.notebook.answered_by(statement):
                if statement in attempts[name]:
                    self._try(name, statement)
        for name in attempts:
            for attempt in attempts[name]:
                below = own[own.index(attempt) + 1 :]
                if self.lacks_points(name) and needed_by(attempt, own).intersection(below):
                    self.session.run(attempt.source)
                    self._try(name, attempt)
            if not self.is_checked(name):
                self._try(name, None)

    def _checks_in(self, cell: Cell) -> list[tuple[str, Check]]:
        """Those that a cell stands for, by its name or, since editors strip metadata, by its text."""
        lines = {line.strip() for line in cell.source.splitlines()} - {""}
        return [
            (name, check)
            for name, checks in self.checks.items()
            for check in checks
            if cell.name == check.name or check.visible.rpartition("\n")[2] in lines
        ]

    def _try(self, name: str, attempt: Statement | None) -> None:
        """Checks the attempt that has just run, and keeps it if it is the best."""
        best = self.answers[name]
        timed_out = best.attempt is attempt and any(reply.error == TIMED_OUT for reply in best.replies)
        if self.lacks_points(name) and not timed_out:
            answer = Answer(attempt, {check.name: self._verdict(name, check) for check in self.checks[name]})
            best = self.answers[name] = max(best, answer, key=Answer.rank)
        if best.attempt and best.attempt is not attempt:
            self.session.run(best.attempt.source)  # Later answers may call it.

    def _verdict(self, name: str, check: Check) -> Verdict:
        reply = self.session.execute(check.source, is_test=True)
        if not reply.error:
            return Verdict(reply, f"{name}: right.", points=check.points)
        undefined = UNDEFINED.format(name)
        broken = None if self.notebook.attempts[name] else self.notebook.broken_cell(name)
        if broken is not None:
            return Verdict(reply, f"{undefined}\n\n{self.notebook.syntax_errors[broken]}", undefined)
        if reply.error == "NameError" and repr(name) in reply.message:
            return Verdict(reply, undefined, undefined)
        if reply.error in (DIED, TIMED_OUT):
            return Verdict(reply, f"{name} was stopped: {reply.message}.", "hangs or ends the kernel")
        if reply.error == "NotAttempted":
            return Verdict(reply, "Not attempted.", NOT_ATTEMPTED)
        if reply.error in ("CheckFailed", "AssertionError"):
            return Verdict(reply, reply.message, reply.mistake or reply.cause or NOT_RIGHT)
        return Verdict(reply, f"{reply.error}: {reply.message}", CHECK_BROKE)

    def _worth_running(self, statements: list[Statement]) -> list[Statement]:
        """Leaves out tests, printing, and scratch work such as `sum = 0` that replaces a function or a module."""
        declared = set(dir(builtins))
        declared.update(*(statement.binds for statement in self.notebook.statements if statement.declares))

        def is_wanted(statement: Statement) -> bool:
            node = statement.node
            if self.notebook.answered_by(statement):
                return True
            if isinstance(node, ast.ImportFrom) and node.module == f"{self.notebook.assignment.course.name}.checks":
                return "check" not in statement.binds  # It would replace a helper of that name.
            if isinstance(node, ast.If) and ast.unparse(node.test).startswith("solved("):  # A "Run yours" cell.
                return False
            if isinstance(node, ast.Assert) or statement.calls in ("check", "hint", "print", *self.checks):
                return False
            return statement.declares or not statement.binds & declared

        return list(filter(is_wanted, statements))
