"""Keeping one chapter's results in nbgrader's gradebook and autograded folder."""

from contextlib import suppress
from typing import Any

import nbformat

from workbook import material
from workbook.classroom import adapter
from workbook.classroom.byhand import Ledger
from workbook.classroom.folder import CourseFolder
from workbook.classroom.running import Program, Result, handin, result, stored_notebook


class Book:
    def __init__(self, folder: CourseFolder, gradebook: Any, chapter: str) -> None:
        self.folder, self.gradebook, self.chapter = folder, gradebook, chapter
        self.paper = folder.paper(gradebook, chapter)
        self.ledger = Ledger(gradebook, self.paper)

    def submission(self, student: str) -> Any:
        with suppress(adapter.MissingEntry):
            return self.gradebook.find_submission(self.chapter, student)
        return None

    def grades(self, student: str) -> list[Any]:
        submission = self.submission(student)
        return [grade for notebook in submission.notebooks for grade in notebook.grades] if submission else []

    def result(self, student: str) -> Result:
        return Result.load(self.folder.place("autograded", student, self.chapter))

    def withdraw(self, student: str, why: str) -> Result:
        """Takes back a grade that could not be redone, so that no stale one is left."""
        self.gradebook.db.rollback()
        self.ledger = Ledger(self.gradebook, self.paper)
        self.ledger.adopt(student, self.result(student))
        for grade in self.grades(student):
            grade.auto_score, grade.needs_manual_grade = None, True
        self.gradebook.db.commit()
        (found := Result(result.NOT_GRADED, [why])).save(self.folder.place("autograded", student, self.chapter))
        return found

    def hand_over(self, student: str, owner: str) -> None:
        """Takes a hand-in out of the gradebook. Its marks wait for the same answers under the `owner`'s name."""
        if submission := self.submission(student):
            for entry in submission.notebooks:
                self.ledger.hand_over(student, owner, entry)
            self.gradebook.remove_submission(self.chapter, student)

    def store(self, student: str, program: Program, found: Result, sent: str) -> None:
        """`sent` is the platform's time. The result is saved last: until then the hand-in counts as not graded."""
        name, before = material.exercises(self.chapter), self.result(student)
        source, kept = (self.folder.place(step, student, self.chapter) for step in ("submitted", "autograded"))
        try:
            timestamp = sent or adapter.timestamp(self.folder.coursedir, source)
        except ValueError:
            timestamp = None
            found.flags.append("timestamp.txt cannot be read, so lateness is unknown")
        self.gradebook.update_or_create_student(student)
        with self.gradebook.db.no_autoflush:  # Or SQLAlchemy warns about the order in which nbgrader makes its objects.
            submission = self.gradebook.update_or_create_submission(self.chapter, student, timestamp=timestamp)

        notebook = stored_notebook(program, found)
        with suppress(FileNotFoundError):
            (kept / name.name).chmod(0o644)  # Windows will not replace the read-only files that stock nbgrader leaves.
        material.write_whole(kept / name.name, nbformat.v4.writes(notebook).encode())
        for each in handin.EXCHANGE_FILES:
            (kept / each).unlink(missing_ok=True)
            if (source / each).is_file() and not (source / each).is_symlink():
                material.write_whole(kept / each, (source / each).read_bytes())

        self.ledger.adopt(student, before)
        self._enter(student, self.gradebook.find_submission_notebook(name.stem, self.chapter, student), before, found)
        self.gradebook.db.commit()
        if submission.total_seconds_late > 0:
            adapter.penalise(self.folder.context, notebook, self.chapter, name.stem, student)
            self.gradebook.db.expire_all()
        found.save(kept)

    def _enter(self, student: str, entry: Any, before: Result, found: Result) -> None:
        has_moved = self.ledger.move(student, entry, found)
        for grade in entry.grades:
            grade.auto_score = self._points(grade.name, found)
            grade.needs_manual_grade = grade.auto_score is None and grade.manual_score is None
        for comment in entry.comments:
            comment.auto_comment = None if comment.name in found.answers else "No response."
        if has_moved or found.flags != before.flags:  # Otherwise the instructor may have looked, and taken it off.
            entry.flagged = bool(found.flags or self.ledger.set_aside(student))
        entry.late_submission_penalty = None

    def _points(self, cell: str, found: Result) -> float | None:
        """None leaves the cell to a person."""
        if cell in found.checks:
            most = next(cells[cell] for cells in self.paper.columns.values() if cell in cells)
            return 0 if found.checks[cell]["remark"] else most
        is_blank = cell in self.paper.written and cell not in found.answers and found.status not in result.SEND_AGAIN
        return 0 if is_blank and not found.has_other_text else None
