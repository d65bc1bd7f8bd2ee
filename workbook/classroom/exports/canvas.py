"""A file for Canvas's gradebook import, and a zip of feedback for each assignment's "Re-Upload Submissions"."""

import re
from pathlib import Path
from typing import NamedTuple

from workbook.classroom import sheets
from workbook.classroom.exports.students import Batch, number
from workbook.classroom.intake import class_list, names, receipts
from workbook.classroom.intake.roster import Person
from workbook.classroom.running import Paper
from workbook.classroom.table import Row
from workbook.errors import InputError
from workbook.text import read_sheet


class Assignment(NamedTuple):
    """A column of Canvas's gradebook. Its header is the title, and then the id in brackets."""

    header: str
    title: str
    id: str
    out_of: float | None


def write(batch: Batch, out: Path, sheet: Path | None) -> list[Path]:
    """An empty cell would clear a grade in Canvas. So each chapter has a file, with only the students who have a score."""
    if not sheet:
        raise InputError(
            "give --sheet the file from Export in Canvas's Grades, which has the assignments and their points"
        )
    assignments = _assignments(sheet)
    chosen = {chapter: _choose(paper, assignments, batch.assignment, sheet) for chapter, paper in batch.papers.items()}
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"two chapters have one assignment in {sheet}: give one --chapter, and its --assignment")
    listed, written = class_list.read(sheet), []
    for chapter, assignment in chosen.items():
        batch.warnings.append(f"{chapter} goes to {assignment.header}")
        rows = batch.on_sheet(chapter, listed)
        lines: list[list[object]] = [["Student", "ID", "Section", assignment.header]]
        for person, row in rows.items():
            if row.score is not None:
                score = batch.scaled(chapter, row.score, assignment.out_of)
                lines.append([person.name, person.canvas_id, person.section, score])
        path = out / ("canvas_grades.csv" if len(chosen) == 1 else f"canvas_grades_{chapter}.csv")
        sheets.write(path, lines, "utf-8")
        written += [path, _feedback(batch, chapter, rows, out)]
    return written


def _assignments(sheet: Path) -> list[Assignment]:
    header, *rows = read_sheet(sheet)
    if header[:2] != ["Student", "ID"] or "Section" not in header:
        raise InputError(
            f"{sheet} is not an export of Canvas's gradebook, which has the columns Student, ID and Section"
        )
    most = next((row for row in rows if "Points Possible" in row[0]), [""] * len(header))
    matches = [(re.fullmatch(r"(.*?) *\((\d+)\)", title), points) for title, points in zip(header, most, strict=True)]
    return [Assignment(match[0], match[1], match[2], number(points)) for match, points in matches if match]


def _choose(paper: Paper, assignments: list[Assignment], wanted: str | None, sheet: Path) -> Assignment:
    if wanted:
        found = [one for one in assignments if wanted.strip() in (one.id, one.header)]
        found = found or [one for one in assignments if names.words(wanted) == names.words(one.title)]
    else:
        found = [one for one in assignments if any(_has_title(one.title, title) for title in paper.titles)]
    if len(found) != 1:
        choices = "; ".join(one.header for one in found or assignments) or "it has none"
        raise InputError(
            f"{sheet} has {len(found) or 'no'} assignments called {wanted or paper.titles[0]!r}: "
            f"give --assignment the title or id of the one for {paper.chapter} ({choices})"
        )
    if not found[0].out_of:
        raise InputError(
            f"{sheet} gives {found[0].header} no points: set them in Canvas, and export the gradebook again"
        )
    return found[0]


def _has_title(assignment: str, chapter: str) -> bool:
    """As "Homework 1: Full, or out of time" has chapter 3's. One word, such as "Quiz", could be in any title."""
    own, wanted = (" ".join(names.words(title)) for title in (assignment, chapter))
    return f" {wanted} " in f" {own} " if " " in wanted else wanted == own


def _feedback(batch: Batch, chapter: str, rows: dict[Person, Row], out: Path) -> Path:
    """Canvas finds a student and their file by the first two numbers in a name."""
    has_file = [row for row in rows.values() if row.receipt.platform == receipts.CANVAS and row.receipt.origin]
    left = [row.student for row in rows.values() if row not in has_file]
    batch.warn_about(left, f"{chapter}: send these their pages yourself, as no Canvas file of theirs is on record")
    anonymous = [row for row in batch.rows[chapter] if row.receipt.origin and row.receipt.id.startswith("anon_")]
    pages = {f"{row.receipt.origin}feedback.html": row for row in has_file + anonymous}
    return batch.write_feedback(out / f"canvas_feedback_{chapter}.zip", chapter, pages)
