"""One row for each student, over the chapters that were set."""

from collections import defaultdict
from pathlib import Path

from workbook.classroom import sheets
from workbook.classroom.exports.students import Batch
from workbook.classroom.intake import receipts
from workbook.classroom.intake.roster import Person
from workbook.classroom.running import result
from workbook.classroom.table import Row
from workbook.errors import InputError


def write(batch: Batch, out: Path, sheet: Path | None) -> list[Path]:
    """A chapter that was not handed in adds nothing. One that awaits its score, or its owner, leaves the total empty."""
    on_moodle = [rows for rows in batch.rows.values() if any(row.receipt.platform == receipts.MOODLE for row in rows)]
    if len(on_moodle) > 1 and not batch.register.roster.people:
        raise InputError(
            "Moodle numbers its students afresh for each assignment, so only a class list can join their chapters: "
            "grade a chapter again with its worksheet as --roster"
        )
    students: dict[Person | str, dict[str, Row]] = defaultdict(dict)
    for chapter, rows in batch.rows.items():
        for row in rows:
            owners: list[Person | str] = [*row.owners] or [row.student]
            for owner in owners:
                students[owner][chapter] = row
    lines = sorted(
        (_line(batch, owner, own) for owner, own in students.items()), key=lambda line: str(line[1]).casefold()
    )
    sheets.write(out / "totals.csv", [["student", "name", *batch.papers, "total", "max_total", "note"], *lines])
    return [out / "totals.csv"]


def _line(batch: Batch, owner: Person | str, own: dict[str, Row]) -> list[object]:
    scores, notes, is_complete = [], [], True
    for chapter in batch.papers:
        row = own.get(chapter)
        score = row.score if row and not row.is_unsettled else None
        words = [row.status if row else result.NOT_HANDED_IN]
        if row and row.doubt:
            words.append(row.doubt)
        if row and row.is_late:
            words.append("late")
        if row and score is None and (row.doubt or row.status != result.NOT_HANDED_IN):
            is_complete = False
        scores.append(score)
        if words != [result.GRADED]:
            notes.append(f"{chapter}: {', '.join(word for word in words if word != result.GRADED)}")
    if isinstance(owner, str):
        student, name = owner, next(iter(own.values())).name
    else:
        student, name = batch.register.name_of(owner), owner.name
    total = sum(filter(None, scores)) if is_complete else None
    return [student, name, *scores, total, sum(paper.max_score for paper in batch.papers.values()), "; ".join(notes)]
