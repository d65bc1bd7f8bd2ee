"""One chapter's assignment as the instructor holds it: the release, the worked solutions and the checks."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbook.classroom.running.statements import Statement, split
from workbook.course import Course
from workbook.errors import InputError
from workbook.notebook import Cell, read_cells


@dataclass(frozen=True)
class Check:
    """A graded cell. Its `source` includes the hidden test, and `visible` is what students have."""

    name: str
    source: str
    visible: str
    points: float


class Paper:
    """`checks` are by exercise, and `written` has the points of each answer that a person marks.

    `tests` are the gradebook's sources of the check cells, which come before those in the solutions.
    """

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
        self.worked, self.cells = read_cells(solutions), read_cells(release)
        self.release = json.loads(release.read_bytes())
        sources = {cell.name: cell.source for cell in self.worked} | dict(tests or {})
        self.checks: dict[str, list[Check]] = {}
        self.written: dict[str, float] = {}
        for cell, raw in zip(self.cells, self.release["cells"], strict=True):
            role = raw["metadata"].get("nbgrader", {})
            if role.get("task") or (role.get("solution") and role.get("grade")):
                self.written[cell.name] = role["points"]
            elif role.get("solution"):
                self.checks[cell.name] = []
            elif role.get("grade"):
                if not self.checks or cell.name not in sources:
                    raise InputError(f"{release}: the test {cell.name} must follow an answer, and be in {solutions}")
                source = _reseeded(sources[cell.name], f"{seed}/{cell.name}") if seed else sources[cell.name]
                self.checks[list(self.checks)[-1]].append(Check(cell.name, source, cell.source.strip(), role["points"]))
        tested = {check.name for checks in self.checks.values() for check in checks}
        self.given = _statements([cell for cell in self.cells if cell.name not in tested])

    @property
    def columns(self) -> dict[str, dict[str, float]]:
        """For each exercise, its graded cells and their points."""
        code = {name: {check.name: check.points for check in checks} for name, checks in self.checks.items()}
        return code | {name: {name: points} for name, points in self.written.items()}

    @property
    def max_score(self) -> float:
        return sum(sum(cells.values()) for cells in self.columns.values())

    @property
    def titles(self) -> list[str]:
        """The headings of the lesson and of the exercises, without their number, such as "Full, or out of time"."""
        lesson = self.course.chapters[self.chapter] / "lesson.md"
        headings = [*(lesson.read_text(encoding="utf-8-sig").splitlines()[:1] if lesson.exists() else []), self.heading]
        return list(dict.fromkeys(re.sub(r"^(# )?(\d+\. |Exercises \d+: )?", "", heading) for heading in headings))

    @property
    def heading(self) -> str:
        first = self.cells[0].source.strip().partition("\n")[0]
        return first.lstrip("# ") if self.cells[0].kind == "markdown" and first.startswith("#") else self.chapter

    def require_installed(self) -> None:
        """Or every answer to an exercise from another version of the course would score nothing."""
        sources = "\n".join(check.source for own in self.checks.values() for check in own)
        if unknown := set(re.findall(r'(?m)^check\("(\w+)"', sources)) - self.course.homes().keys():
            raise InputError(
                f"the course folder's {self.chapter} checks {', '.join(sorted(unknown))}, which this {self.course.name} "
                "lacks: install the one that made it"
            )


def _reseeded(source: str, secret: str) -> str:
    number = int(hashlib.sha256(secret.encode()).hexdigest()[:8], 16)
    return re.sub(r"(?m)^(check\(.*\bseed=)\d+", rf"\g<1>{number}", source)


def _statements(cells: list[Cell]) -> list[Statement]:
    found = []
    for cell in cells:
        with suppress(SyntaxError):
            found += split(cell.source, -1) if cell.kind == "code" else []
    return found
