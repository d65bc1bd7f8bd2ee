"""A file for Canvas's gradebook import, and a zip of feedback for "Re-Upload Submissions"."""

import re
from pathlib import Path
from typing import NamedTuple

from workbook.classroom.exports.common import Export, number
from workbook.classroom.intake import names, receipts, roster
from workbook.classroom.running.assignment import Assignment
from workbook.classroom.saving import write_csv
from workbook.classroom.term import Row
from workbook.errors import InputError
from workbook.text import listed, read_sheet


class Column(NamedTuple):
    """An assignment in Canvas's gradebook, whose header is "title (id)"."""

    header: str
    title: str
    id: str
    out_of: float | None


def write(export: Export) -> list[Path]:
    """Each chapter gets a file with only the students who have a score, since an empty cell clears a grade."""
    sheet = export.sheet
    if not sheet:
        raise InputError(
            "give --sheet the file from Export in Canvas's Grades, which has the assignments and their points"
        )
    chosen = {chapter: _choose(assignment, export.wanted, sheet) for chapter, assignment in export.assignments.items()}
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"two chapters have one assignment in {sheet}: give one --chapter, and its --assignment")
    people, written = roster.read_roster(sheet), []
    for chapter, column in chosen.items():
        export.warnings.append(f"{chapter} goes to {column.header}")
        rows = export.on_sheet(chapter, people)
        lines: list[list[object]] = [["Student", "ID", "Section", column.header]]
        for person, row in rows.items():
            if row.score is not None:
                lines.append(
                    [person.name, person.canvas_id, person.section, export.scaled(chapter, row.score, column.out_of)]
                )
        name = "canvas_grades.csv" if len(chosen) == 1 else f"canvas_grades_{chapter}.csv"
        written += [write_csv(export.out / name, lines, "utf-8"), _feedback(export, chapter, list(rows.values()))]
    return written


def _columns(sheet: Path) -> list[Column]:
    header, *rows = read_sheet(sheet)
    if header[:2] != ["Student", "ID"] or "Section" not in header:
        raise InputError(
            f"{sheet} is not an export of Canvas's gradebook, which has the columns Student, ID and Section"
        )
    most = next((row for row in rows if "Points Possible" in row[0]), [""] * len(header))
    matches = [(re.fullmatch(r"(.*?) *\((\d+)\)", title), points) for title, points in zip(header, most, strict=True)]
    return [Column(match[0], match[1], match[2], number(points)) for match, points in matches if match]


def _choose(assignment: Assignment, wanted: str | None, sheet: Path) -> Column:
    columns, titles = _columns(sheet), _titles(assignment)
    if wanted:
        found = [column for column in columns if wanted.strip() in (column.id, column.header)]
        found = found or [column for column in columns if names.words(wanted) == names.words(column.title)]
    else:
        found = [column for column in columns if any(_has_title(column, title) for title in titles)]
    if len(found) != 1:
        choices = "; ".join(column.header for column in found or columns) or "it has none"
        raise InputError(
            f"{sheet} has {len(found) or 'no'} assignments called {wanted or titles[0]!r}: "
            f"give --assignment the title or id of the one for {assignment.chapter} ({choices})"
        )
    if not found[0].out_of:
        raise InputError(
            f"{sheet} gives {found[0].header} no points: set them in Canvas, and export the gradebook again"
        )
    return found[0]


def _titles(assignment: Assignment) -> list[str]:
    """The headings of the lesson and of the exercises, without their number."""
    if assignment.quiz:
        return [assignment.chapter]
    lesson = assignment.course.chapters[assignment.chapter] / "lesson.md"
    headings = lesson.read_text(encoding="utf-8-sig").splitlines()[:1] if lesson.exists() else []
    return [re.sub(r"^(# )?(\d+\. |Exercises \d+: )?", "", heading) for heading in (*headings, assignment.heading)]


def _has_title(column: Column, title: str) -> bool:
    """Whether its title holds this one. A single word, such as "Quiz", must be all of it."""
    own, wanted = " ".join(names.words(column.title)), " ".join(names.words(title))
    return f" {wanted} " in f" {own} " if " " in wanted else wanted == own


def _feedback(export: Export, chapter: str, rows: list[Row]) -> Path:
    # Canvas finds a student and their file by the first two numbers in a name.
    has_file = [row for row in rows if row.receipt.platform == receipts.CANVAS and row.receipt.origin]
    left = [row.student for row in rows if row not in has_file]
    if left:
        advice = "send these their pages yourself, as no Canvas file of theirs is on record"
        export.warnings.append(f"{chapter}: {advice}: {listed(left)}")
    has_file += [row for row in export.rows[chapter] if row.receipt.origin and row.receipt.is_anonymous]
    return export.write_feedback("canvas", chapter, {f"{row.receipt.origin}feedback.html": row for row in has_file})
