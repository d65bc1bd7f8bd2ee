"""What the exports share: the rows, their owners on a platform's sheet, and a zip of feedback pages."""

import re
from pathlib import Path

from workbook.classroom import reports, saving
from workbook.classroom.intake import receipts
from workbook.classroom.intake.roster import Person, Roster
from workbook.classroom.intake.students import Candidates, find_owners
from workbook.classroom.running.result import NOT_HANDED_IN, UNMATCHED
from workbook.classroom.term import Row, Term
from workbook.errors import InputError


class Export:
    """Some chapters' grades, and the command's `--out`, `--sheet` and `--assignment`."""

    def __init__(self, term: Term, chapters: list[str], out: Path, sheet: Path | None, wanted: str | None) -> None:
        chapters = chapters or term.chapters
        missing = set(chapters) - set(term.chapters)
        if missing or not chapters:
            what, command = min(missing, default="any chapter"), term.folder.course.name
            raise InputError(f"{term.folder.root} has no hand-ins for {what}: run `{command} grade` first")
        self.students, self.out, self.sheet, self.wanted = term.students, out, sheet, wanted
        self.assignments = {chapter: term.gradebook(chapter).assignment for chapter in chapters}
        self.rows = {chapter: term.rows(chapter) for chapter in chapters}
        self.warnings: list[str] = []

    def on_sheet(self, chapter: str, sheet: Roster) -> dict[Person, Row]:
        """The submission of each person on the sheet who has one. Any whose owner is in doubt is left out."""
        rows = {row.student: row for row in self.rows[chapter] if row.status not in (NOT_HANDED_IN, UNMATCHED)}
        fits = {student: self._candidates(chapter, row, sheet) for student, row in rows.items()}
        found: dict[Person, Row] = {}
        for student, match in find_owners(fits, "the sheet").items():
            found |= dict.fromkeys(match.owners, rows[student])
            if match.doubt:
                self.warnings.append(f"{chapter}: left out, since {student} {match.doubt}")
        return {person: found[person] for person in sheet.people if person in found}

    def _candidates(self, chapter: str, row: Row, sheet: Roster) -> Candidates:
        if row.receipt.platform == receipts.MOODLE and sheet.people[0].moodle_id:
            people, is_group = sheet.on_worksheet(row.receipt)
            return Candidates(people, "group" if is_group else "id", row.receipt.turn)
        return self.students.candidates(row.student, chapter, sheet, row.person)

    def scaled(self, chapter: str, score: float, out_of: float | None) -> float:
        """A score on the platform's own scale, where 9 of 10 must not become 9 of 100."""
        most = self.assignments[chapter].max_score
        if not out_of or out_of == most:
            return score
        self.warnings.append(f"{chapter}: scores out of {most:g} are scaled to the sheet's {out_of:g}")
        return round(score * out_of / most, 2)

    def write_feedback(self, platform: str, chapter: str, rows: dict[str, Row]) -> Path:
        """`rows` are by their page's name in the zip."""
        pages = {name: reports.feedback(self.assignments[chapter], row) for name, row in rows.items()}
        return saving.write_zip(self.out / f"{platform}_feedback_{chapter}.zip", pages)


def number(text: str) -> float | None:
    """Reads a number with a decimal point or comma."""
    return float(text.replace(",", ".")) if re.fullmatch(r"\s*\d+([.,]\d+)?\s*", text) else None
