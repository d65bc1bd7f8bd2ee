"""One row for each student, over the chapters that were set."""

from collections import defaultdict
from pathlib import Path

from workbook.classroom.exports.common import Export
from workbook.classroom.intake.receipts import MOODLE
from workbook.classroom.intake.roster import Person
from workbook.classroom.running.result import GRADED, NOT_HANDED_IN
from workbook.classroom.saving import write_csv
from workbook.classroom.term import Row
from workbook.errors import InputError


def write(export: Export) -> list[Path]:
    on_moodle = [rows for rows in export.rows.values() if any(row.receipt.platform == MOODLE for row in rows)]
    if len(on_moodle) > 1 and not export.students.roster.people:
        raise InputError(
            "Moodle numbers its students afresh for each assignment, so only a class list can join their chapters: "
            "grade a chapter again with its worksheet as --roster"
        )
    by_owner: dict[Person | str, dict[str, Row]] = defaultdict(dict)
    for chapter, rows in export.rows.items():
        for row in rows:
            for owner in row.match.owners or (row.student,):
                by_owner[owner][chapter] = row
    lines = [_line(export, owner, own) for owner, own in by_owner.items()]
    lines.sort(key=lambda line: str(line[1]).casefold())
    header = ["student", "name", *export.rows, "total", "max_total", "note"]
    return [write_csv(export.out / "totals.csv", [header, *lines])]


def _line(export: Export, owner: Person | str, own: dict[str, Row]) -> list[object]:
    """A chapter that was not handed in adds nothing. One that awaits a score or an owner leaves the total empty."""
    scores, notes, is_complete = dict.fromkeys(export.rows), [], True
    for chapter in export.rows:
        words = [NOT_HANDED_IN]
        row = own.get(chapter)
        if row:
            scores[chapter] = None if row.lacks_owner else row.score
            if scores[chapter] is None and (row.match.doubt or row.status != NOT_HANDED_IN):
                is_complete = False
            words = [row.status, row.match.doubt, "late" if row.is_late else ""]
        note = ", ".join(word for word in words if word not in ("", GRADED))
        if note:
            notes.append(f"{chapter}: {note}")
    if isinstance(owner, str):
        student, name = owner, next(iter(own.values())).name
    else:
        student, name = export.students.name_of(owner), owner.name
    total = sum(filter(None, scores.values())) if is_complete else None
    most = sum(assignment.max_score for assignment in export.assignments.values())
    return [student, name, *scores.values(), total, most, "; ".join(notes)]
