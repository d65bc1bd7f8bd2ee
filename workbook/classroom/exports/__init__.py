"""The `export` command, with a module for each place that grades go to."""

import os
import sys
from collections import Counter
from pathlib import Path

from workbook.classroom.exports import canvas, common, gradescope, moodle, totals
from workbook.classroom.folder import CourseFolder
from workbook.classroom.running import result
from workbook.classroom.term import Term
from workbook.course import Course
from workbook.errors import InputError

WRITERS = {"totals": totals.write, "canvas": canvas.write, "moodle": moodle.write}


def export(
    course: Course, root: Path, to: str, out: Path, wanted: list[str], sheet: Path | None, assignment: str | None
) -> None:
    folder = CourseFolder.at(course, root)
    chapters = sorted(set(map(folder.course.assignment_called, wanted)))
    if sheet and to not in ("canvas", "moodle"):
        raise InputError(f"--sheet is for Canvas and Moodle, and has no use with --to {to}")
    if assignment is not None and to != "canvas":
        raise InputError(f"--assignment is for Canvas, and has no use with --to {to}")
    if to == "gradescope" and len(chapters) != 1:
        raise InputError("an autograder is for one chapter: give one --chapter")
    if to == "gradescope" and chapters[0] in folder.course.quizzes:
        raise InputError(f"a quiz has no autograder: download its hand-ins, and give them to `{course.name} grade`")
    with folder.changing():
        umask = os.umask(0o077)  # Grades and hidden cases leave the private course folder here.
        try:
            if to == "gradescope":
                written = [gradescope.write(folder, chapters[0], out)]
            else:
                with folder.database() as database:
                    grades = common.Export(Term(folder, database), chapters, out, sheet, assignment)
                    written = WRITERS[to](grades)
                _print_warnings(grades)
        finally:
            os.umask(umask)
    print(f"Wrote {', '.join(map(str, written))}")


def _print_warnings(grades: common.Export) -> None:
    for chapter, rows in grades.rows.items():
        statuses = Counter(row.status for row in rows if row.status != result.GRADED)
        review = statuses.pop(result.REVIEW, 0)
        if review:
            grades.warnings.append(f"{chapter}: {review} with the status review, which does not hold a score back")
        if statuses:
            empty = ", ".join(f"{count} {status}" for status, count in statuses.items())
            grades.warnings.append(f"{chapter}: no score for {empty}")
    for warning in dict.fromkeys(grades.warnings):
        print(f"{warning}.", file=sys.stderr)
