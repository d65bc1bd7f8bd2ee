"""The `export` command."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbook.classroom import table
from workbook.classroom.exports import canvas, gradescope, moodle, totals
from workbook.classroom.exports.students import Batch
from workbook.classroom.folder import CourseFolder
from workbook.classroom.running import result
from workbook.course import Course
from workbook.errors import InputError

WRITERS = {"totals": totals.write, "canvas": canvas.write, "moodle": moodle.write}


def export(
    course: Course, root: Path, to: str, out: Path, wanted: list[str], sheet: Path | None, assignment: str | None
) -> None:
    folder = CourseFolder.at(course, root)
    chapters = sorted({folder.course.chapter_called(each) for each in wanted})
    if sheet and to not in ("canvas", "moodle"):
        raise InputError(f"--sheet is for Canvas and Moodle, and has no use with --to {to}")
    if assignment is not None and to != "canvas":
        raise InputError(f"--assignment is for Canvas, and has no use with --to {to}")
    with folder.changing(), _private_files():
        if to == "gradescope":
            if len(chapters) != 1:
                raise InputError("an autograder is for one chapter: give one --chapter")
            written = gradescope.write(folder, chapters[0], out)
        else:
            written = _export_grades(folder, to, out, chapters, sheet, assignment)
    print(f"Wrote {', '.join(map(str, written))}")


@contextmanager
def _private_files() -> Iterator[None]:
    """Grades and hidden cases leave the course folder here, so other accounts must not read them."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


def _export_grades(
    folder: CourseFolder, to: str, out: Path, chapters: list[str], sheet: Path | None, assignment: str | None
) -> list[Path]:
    with table.reading(folder) as term:
        chapters = chapters or term.chapters
        if not chapters or not set(chapters) <= set(term.chapters):
            what = min(set(chapters) - set(term.chapters), default="any chapter")
            raise InputError(f"{folder.root} has no hand-ins for {what}: run `{folder.course.name} grade` first")
        papers = {chapter: term.paper(chapter) for chapter in chapters}
        batch = Batch(term.register, papers, {chapter: term.rows(chapter) for chapter in chapters}, assignment)
        written = WRITERS[to](batch, out, sheet)
    for chapter, rows in batch.rows.items():
        statuses = Counter(row.status for row in rows)
        if review := statuses.pop(result.REVIEW, 0):
            batch.warnings.append(f"{chapter}: {review} with the status review, which does not hold a score back")
        if empty := [f"{count} {status}" for status, count in statuses.items() if status != result.GRADED]:
            batch.warnings.append(f"{chapter}: no score for {', '.join(empty)}")
    for warning in batch.warnings:
        print(f"{warning}.", file=sys.stderr)
    return written
