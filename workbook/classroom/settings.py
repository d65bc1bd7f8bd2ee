"""A course's nbgrader settings, which make nbgrader's own commands grade and report as ours do."""

from pathlib import Path
from typing import Any

from workbook.classroom import adapter, grading, pages, table
from workbook.classroom.exports import gradebook as exported
from workbook.classroom.folder import CourseFolder
from workbook.classroom.running import result
from workbook.course import Course


def configure(c: Any, course: Course) -> None:
    c.Workbook.course = course
    adapter.install(c, adapter.Hooks(_chapters, _grade, _feedback, _export))


def _chapters(context: adapter.Context) -> list[str]:
    return list(CourseFolder(context).course.chapters)


def _grade(context: adapter.Context, chapter: str, students: list[str], settings: adapter.Autograde) -> list[str]:
    """Returns the students whom the grader failed on."""
    folder, failed = CourseFolder(context), []
    with folder.changing():
        for student, found in grading.grade(folder, chapter, students, settings):
            log = settings.log.info if found.status == result.GRADED and not found.flags else settings.log.warning
            log("%s, %s: %s", student, chapter, "; ".join([found.status, *found.flags, *found.notes]))
            if found.status == result.NOT_GRADED:
                failed.append(student)
    return failed


def _feedback(context: adapter.Context, chapter: str, student: str) -> str:
    with table.reading(CourseFolder(context), [student]) as term:
        return pages.feedback(term.paper(chapter), term.row(chapter, student))


def _export(context: adapter.Context, path: Path, assignments: list[str], students: list[str]) -> None:
    with table.reading(CourseFolder(context)) as term:
        exported.write(term, path, assignments, students)
