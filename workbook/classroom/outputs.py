"""What the `grade` command writes about a chapter: its table, its report and a page for each student."""

from pathlib import Path

from workbook import material
from workbook.classroom import pages, sheets
from workbook.classroom.running import handin, result
from workbook.classroom.table import Row, Term

FILES = ("grades.csv", "report.html")


def place(term: Term, chapter: str) -> Path:
    return term.folder.root / "reports" / chapter


def publish(term: Term, chapter: str) -> list[Row]:
    """The top of the folder gets a copy of this chapter's two files. Other chapters' stay in `reports`."""
    for other in term.chapters:
        if other != chapter and not (place(term, other) / FILES[-1]).exists():
            _write_summary(term, other, term.rows(other))
    rows = term.rows(chapter)
    for row in rows:
        if row.status != result.NOT_HANDED_IN:
            _write_feedback(term, chapter, row)
    _write_summary(term, chapter, rows)
    for name in FILES:
        material.write_whole(term.folder.root / name, (place(term, chapter) / name).read_bytes())
    _name_in_gradebook(term, rows)
    return rows


def _write_feedback(term: Term, chapter: str, row: Row) -> None:
    kept, target = (term.folder.place(step, row.student, chapter) for step in ("autograded", "feedback"))
    page = pages.feedback(term.paper(chapter), row)
    material.write_whole(target / f"{material.exercises(chapter).stem}.html", page.encode())
    for name in handin.EXCHANGE_FILES:
        if (kept / name).exists():
            material.write_whole(target / name, (kept / name).read_bytes())


def _write_summary(term: Term, chapter: str, rows: list[Row]) -> None:
    paper = term.paper(chapter)
    extra = {"name": [row.name for row in rows]} if term.register.roster.people else {}
    if any(row.receipt.sent for row in rows):
        extra["handed_in"] = [row.receipt.sent for row in rows]
    lines: list[list[object]] = [["student", "score", "max_score", "status", "note", *paper.columns, *extra]]
    for at, row in enumerate(rows):
        points = [None if row.status == result.UNMATCHED else row.earned(cells) for cells in paper.columns.values()]
        more = [column[at] for column in extra.values()]
        lines.append([row.student, row.score, paper.max_score, row.status, " ".join(row.note.split()), *points, *more])
    sheets.write(place(term, chapter) / "grades.csv", lines)
    material.write_whole(place(term, chapter) / "report.html", pages.report(paper, rows).encode())


def _name_in_gradebook(term: Term, rows: list[Row]) -> None:
    """So that Formgrader and `nbgrader export` have real names too. Those that the instructor has entered stay."""
    people = {row.student: row.person for row in rows}
    for student in term.gradebook.students:
        if (person := people.get(student.id)) and not (student.first_name or student.last_name):
            if "," in (sortable := person.sortable or person.name):
                student.last_name, _, student.first_name = (each.strip() for each in sortable.partition(","))
            else:
                student.first_name, _, student.last_name = person.name.rpartition(" ")
            student.email = student.email or person.email or None
    term.gradebook.db.commit()
