"""A chapter's or a quiz's assignment: the released notebook, the worked solutions and the checks."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbook.classroom.running.sheets import Quiz
from workbook.classroom.running.statements import Statement, split
from workbook.course import Course
from workbook.errors import InputError
from workbook.notebook import read_cells


@dataclass(frozen=True)
class Check:
    """A graded cell. Its `source` includes the hidden test, and `visible` is what students have."""

    name: str
    source: str
    visible: str
    points: float


class Assignment:
    """`tests` are sources of check cells, by name, which overrule those in the solutions."""

    def __init__(
        self,
        course: Course,
        chapter: str,
        solutions: Path,
        release: Path,
        tests: Mapping[str, str] | None = None,
        seed: str = "",
    ) -> None:
        self.course, self.chapter = course, chapter
        self.quiz = Quiz.load(course.quizzes[chapter]) if chapter in course.quizzes else None
        self.worked, self.cells = read_cells(solutions), read_cells(release)
        self.release = json.loads(release.read_bytes())
        sources = {cell.name: cell.source for cell in self.worked} | dict(tests or {})
        self.checks: dict[str, list[Check]] = {}  # By exercise.
        self.written: dict[str, float] = {}  # The points of each answer that a person marks.
        self.given: list[Statement] = []  # The released code, apart from the checks.
        for cell, raw in zip(self.cells, self.release["cells"], strict=True):
            role = raw["metadata"].get("nbgrader", {})
            if self.quiz and role.get("grade"):  # The key marks it, and no code.
                self.checks[cell.name] = [Check(cell.name, "", "", role["points"])]
            elif role.get("task") or (role.get("solution") and role.get("grade")):
                self.written[cell.name] = role["points"]
            elif role.get("solution"):
                self.checks[cell.name] = []
            elif role.get("grade"):
                if not self.checks or cell.name not in sources:
                    raise InputError(f"{release}: the test {cell.name} must follow an answer, and be in {solutions}")
                source = _reseeded(sources[cell.name], f"{seed}/{cell.name}") if seed else sources[cell.name]
                exercise = list(self.checks)[-1]
                self.checks[exercise].append(Check(cell.name, source, cell.source.strip(), role["points"]))
                continue
            if cell.kind == "code":
                with suppress(SyntaxError):
                    self.given += split(cell.source)
        self.all_checks = [check for checks in self.checks.values() for check in checks]
        # For each exercise, the points of each of its graded cells.
        self.points = {name: {check.name: check.points for check in checks} for name, checks in self.checks.items()}
        self.points |= {name: {name: points} for name, points in self.written.items()}
        self.max_score = sum(sum(cells.values()) for cells in self.points.values())

    @property
    def heading(self) -> str:
        first = self.cells[0].source.strip().partition("\n")[0]
        return first.lstrip("# ") if self.cells[0].kind == "markdown" and first.startswith("#") else self.chapter

    def require_installed(self) -> None:
        """Refuses exercises from another version of the course, for which every answer would get 0."""
        sources = "\n".join(check.source for check in self.all_checks)
        unknown = set(re.findall(r'(?m)^check\("(\w+)"', sources)) - self.course.homes().keys()
        if unknown:
            raise InputError(
                f"the course folder's {self.chapter} checks {', '.join(sorted(unknown))}, "
                f"which this {self.course.name} lacks: install the one that made it"
            )


def _reseeded(source: str, secret: str) -> str:
    number = int(hashlib.sha256(secret.encode()).hexdigest()[:8], 16)
    return re.sub(r"(?m)^(check\(.*\bseed=)\d+", rf"\g<1>{number}", source)
