"""What the exports share: finding each hand-in's owner on a platform's sheet, and a zip of feedback pages."""

import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from workbook import material
from workbook.classroom import pages
from workbook.classroom.intake import Register, receipts
from workbook.classroom.intake.people import Fit, Ground, settle
from workbook.classroom.intake.roster import Person, Roster
from workbook.classroom.running import Paper, result
from workbook.classroom.table import Row
from workbook.text import listed


@dataclass
class Batch:
    """The chapters to export, and the platform's `assignment` if the instructor has named one. A writer adds `warnings`."""

    register: Register
    papers: dict[str, Paper]
    rows: dict[str, list[Row]]
    assignment: str | None = None
    warnings: list[str] = field(default_factory=list)

    def on_sheet(self, chapter: str, sheet: Roster) -> dict[Person, Row]:
        """The hand-in of each person on the sheet who has one. Any whose owner is in doubt is left out."""
        rows = {
            row.student: row for row in self.rows[chapter] if row.status not in (result.NOT_HANDED_IN, result.UNMATCHED)
        }
        matches = settle({student: self._fit(chapter, row, sheet) for student, row in rows.items()}, "the sheet")
        doubts = [f"{student} {match.doubt}" for student, match in matches.items() if match.doubt]
        self.warnings += [f"{chapter}: left out, since {doubt}" for doubt in doubts]
        found = {person: rows[student] for student, match in matches.items() for person in match.owners}
        return {person: found[person] for person in sheet.people if person in found}

    def _fit(self, chapter: str, row: Row, sheet: Roster) -> Fit:
        if row.receipt.platform == receipts.MOODLE and sheet.people[0].moodle_id:
            people, is_group = sheet.on_worksheet(row.receipt)
            return Fit(people, Ground.GROUP if is_group else Ground.ID, row.receipt.turn)
        return self.register.fit(row.student, chapter, sheet, row.person)

    def scaled(self, chapter: str, score: float, out_of: float | None) -> float:
        """A score on the platform's own scale, where 9 of 10 must not become 9 of 100."""
        most = self.papers[chapter].max_score
        if not out_of or out_of == most:
            return score
        if (warning := f"{chapter}: scores out of {most:g} are scaled to the sheet's {out_of:g}") not in self.warnings:
            self.warnings.append(warning)
        return round(score * out_of / most, 2)

    def warn_about(self, students: list[str], what: str) -> None:
        if students:
            self.warnings.append(f"{what}: {listed(students)}")

    def write_feedback(self, path: Path, chapter: str, rows: Mapping[str, Row]) -> Path:
        """`rows` are by their page's name in the zip."""
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, row in rows.items():
                archive.writestr(name, pages.feedback(self.papers[chapter], row))
        material.write_whole(path, content.getvalue())
        return path


def number(text: str) -> float | None:
    """Platforms write numbers as their user's country does."""
    return float(text.replace(",", ".")) if re.fullmatch(r"\s*\d+([.,]\d+)?\s*", text) else None
