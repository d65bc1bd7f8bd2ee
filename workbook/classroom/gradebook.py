"""One chapter's part of nbgrader's gradebook, and of its autograded folder."""

import hashlib
from contextlib import suppress
from typing import Any

import nbformat
from sqlalchemy import JSON, Boolean, Column, Float, MetaData, String, Table, inspect

from workbook import material
from workbook.classroom import adapter
from workbook.classroom.folder import CourseFolder
from workbook.classroom.running.notebook import Notebook
from workbook.classroom.running.result import NOT_GRADED, SEND_AGAIN, Result
from workbook.classroom.running.submissions import EXCHANGE_FILES, copy_exchange_files

ANSWERS = Table(
    "workbook_answers",
    MetaData(),
    *(Column(name, String(255), primary_key=True) for name in ("student", "chapter", "exercise", "answer")),
    Column("is_present", Boolean, nullable=False),
    Column("given", JSON, nullable=False),  # {"marks": {cell: [points, extra credit]}, "comment": text or None}
)
ENTERED = Table(  # The last mark that a file gave to each of nbgrader's grades.
    "workbook_entered_marks",
    MetaData(),
    Column("grade_id", String(32), primary_key=True),
    Column("mark", Float, nullable=False),
)
NOTHING: dict[str, Any] = {"marks": {}, "comment": None}


def is_unmarked(grade: Any) -> bool:
    return grade.auto_score is None and grade.manual_score is None


class Gradebook:
    """`database` is nbgrader's own `Gradebook`."""

    def __init__(self, folder: CourseFolder, database: Any, chapter: str) -> None:
        self.folder, self.database, self.db, self.chapter = folder, database, database.db, chapter
        self.assignment = folder.assignment(database, chapter)

    def submission(self, student: str) -> Any:
        with suppress(adapter.MissingEntry):
            return self.database.find_submission(self.chapter, student)
        return None

    def grades(self, student: str) -> list[Any]:
        submission = self.submission(student)
        return [grade for notebook in submission.notebooks for grade in notebook.grades] if submission else []

    def result(self, student: str) -> Result:
        return Result.load(self.folder.place("autograded", student, self.chapter))

    def withdraw(self, student: str, why: str) -> Result:
        """Takes back a grade that could not be redone, so that no stale one is left."""
        self.db.rollback()
        ManualMarks(self, student).upgrade(self.result(student))
        for grade in self.grades(student):
            grade.auto_score, grade.needs_manual_grade = None, True
        self.db.commit()
        result = Result(NOT_GRADED, [why])
        result.save(self.folder.place("autograded", student, self.chapter))
        return result

    def mark(self, student: str, marks: dict[str, float]) -> list[str]:
        """Enters a file's marks by graded cell, each only once, so that the file undoes nothing that came after it.

        Returns the cells in which the file is out of date.
        """
        ENTERED.create(self.db.connection(), checkfirst=True)
        out_of_date = []
        for grade in (grade for grade in self.grades(student) if grade.name in marks):
            mark = marks[grade.name]
            if not self.db.execute(ENTERED.select().filter_by(grade_id=grade.id, mark=mark)).first():
                grade.manual_score, grade.needs_manual_grade = mark, False
                self.db.execute(ENTERED.delete().filter_by(grade_id=grade.id))
                self.db.execute(ENTERED.insert().values(grade_id=grade.id, mark=mark))
            elif grade.manual_score != mark:
                out_of_date.append(grade.name)
        self.db.commit()
        return out_of_date

    def transfer(self, student: str, owner: str) -> None:
        """Removes a submission. Its manual marks wait for the same answers under the `owner`'s name."""
        submission = self.submission(student)
        if submission:
            for entry in submission.notebooks:
                ManualMarks(self, student).transfer(entry, ManualMarks(self, owner))
            self.database.remove_submission(self.chapter, student)

    def store(self, student: str, notebook: Notebook, result: Result, sent: str) -> None:
        """`sent` is the platform's time. The result is saved last: until then the student is not graded."""
        name, before = material.exercises(self.chapter), self.result(student)
        source, kept = (self.folder.place(step, student, self.chapter) for step in ("submitted", "autograded"))
        try:
            timestamp = sent or self.folder.coursedir.get_existing_timestamp(str(source))
        except (ValueError, OverflowError, AttributeError):  # nbgrader's report of a bad one raises the last.
            timestamp = None
            result.flags.append("timestamp.txt cannot be read, so lateness is unknown")
        self.database.update_or_create_student(student)
        with self.db.no_autoflush:  # Or SQLAlchemy warns about the order in which nbgrader makes its objects.
            submission = self.database.update_or_create_submission(self.chapter, student, timestamp=timestamp)

        stored = notebook.for_nbgrader(result)
        with suppress(FileNotFoundError):
            (kept / name.name).chmod(0o644)  # Windows will not replace the read-only files that stock nbgrader leaves.
        material.write_whole(kept / name.name, nbformat.v4.writes(stored).encode())
        for file in EXCHANGE_FILES:
            (kept / file).unlink(missing_ok=True)
        copy_exchange_files(source, kept)

        entry = self.database.find_submission_notebook(name.stem, self.chapter, student)
        self._enter(entry, ManualMarks(self, student), before, result)
        self.db.commit()
        if submission.total_seconds_late > 0:
            keys = {"student": student, "assignment": self.chapter, "notebook": name.stem}
            adapter.penalise(self.folder.config, stored, **keys, db_url=self.folder.coursedir.db_url)
            self.db.expire_all()
        result.save(kept)

    def _enter(self, entry: Any, marks: "ManualMarks", before: Result, result: Result) -> None:
        marks.upgrade(before)
        lost_a_mark = marks.follow(entry, result)
        for grade in entry.grades:
            grade.auto_score = self._points(grade.name, result)
            grade.needs_manual_grade = is_unmarked(grade)
        for comment in entry.comments:
            comment.auto_comment = None if comment.name in result.answers else "No response."
        if lost_a_mark or result.flags != before.flags:  # Otherwise the instructor may have taken the flag off.
            entry.flagged = bool(result.flags or marks.set_aside())
        entry.late_submission_penalty = None

    def _points(self, cell: str, result: Result) -> float | None:
        """None leaves the cell to a person."""
        if cell in result.checks:
            most = next(check.points for check in self.assignment.all_checks if check.name == cell)
            return 0 if result.checks[cell]["remark"] else most
        is_blank = cell in self.assignment.written and cell not in result.answers and not result.has_other_text
        return 0 if is_blank and result.status not in SEND_AGAIN else None


class ManualMarks:
    """A student's manual marks and comments, each of which belongs to the answer that it was given for.

    nbgrader's `entry` holds those for the present answers, and ANSWERS those for earlier ones. Both
    are in one database, so one transaction swaps them. Nothing here commits.
    """

    def __init__(self, gradebook: Gradebook, student: str) -> None:
        self.db, self.cells = gradebook.db, gradebook.assignment.points
        self.key = {"student": student, "chapter": gradebook.chapter}

    def upgrade(self, before: Result) -> None:
        """Takes over format 1's note of which answers the marks are for."""
        if before.marked and not self._rows():
            texts = {name: before.marked.get(next(iter(cells), ""), "") for name, cells in self.cells.items()}
            for name in texts:
                self._put(name, _answer_hash(name, Result(before.status, answers=texts)))

    def follow(self, entry: Any, result: Result) -> bool:
        """Gives `entry` the marks for the result's answers. Returns whether any was set aside."""
        rows, lost_a_mark = self._rows(), False
        for name in self.cells:
            answer = _answer_hash(name, result)
            known = {row.answer: row.given for row in rows if row.exercise == name}
            present = next((row.answer for row in rows if row.exercise == name and row.is_present), None)
            if present not in (None, answer):
                given = self._read(entry, name)
                self._put(name, present, given)
                lost_a_mark |= bool(given["marks"])
            if known and present != answer:
                self._write(entry, name, known.get(answer, NOTHING))
            self._put(name, answer)
        return lost_a_mark

    def transfer(self, entry: Any, owner: "ManualMarks") -> None:
        """Sets the marks aside for both students, unless the `owner` has the same answer at present."""
        kept = {(row.exercise, row.answer) for row in owner._rows() if row.is_present}
        for row in self._rows():
            if row.is_present:
                given = self._read(entry, row.exercise)
                self._put(row.exercise, row.answer, given)
                if given != NOTHING and (row.exercise, row.answer) not in kept:
                    owner._put(row.exercise, row.answer, given)

    def set_aside(self) -> list[str]:
        """The exercises in which an earlier answer has a mark."""
        return sorted({row.exercise for row in self._rows() if row.given["marks"]})

    def _read(self, entry: Any, name: str) -> dict[str, Any]:
        marks = {grade.name: [grade.manual_score, grade.extra_credit] for grade in entry.grades}
        return {
            "marks": {cell: marks[cell] for cell in self.cells[name] if marks[cell] != [None, None]},
            "comment": _comment(entry, name).manual_comment or None,
        }

    def _write(self, entry: Any, name: str, given: dict[str, Any]) -> None:
        for grade in entry.grades:
            if grade.name in self.cells[name]:
                grade.manual_score, grade.extra_credit = given["marks"].get(grade.name, (None, None))
        _comment(entry, name).manual_comment = given["comment"]

    def _rows(self) -> list[Any]:
        exists = inspect(self.db.connection()).has_table(ANSWERS.name)
        return list(self.db.execute(ANSWERS.select().filter_by(**self.key))) if exists else []

    def _put(self, exercise: str, answer: str, given: dict[str, Any] | None = None) -> None:
        """Records an earlier answer with what it was `given`, or else the present answer."""
        ANSWERS.create(self.db.connection(), checkfirst=True)
        key = self.key | {"exercise": exercise, "answer": answer}
        self.db.execute(ANSWERS.delete().filter_by(**key))
        self.db.execute(ANSWERS.insert().values(**key, is_present=given is None, given=given or NOTHING))


def _comment(entry: Any, name: str) -> Any:
    return {comment.name: comment for comment in entry.comments}[name]


def _answer_hash(name: str, result: Result) -> str:
    """What stands for an answer in ANSWERS. Spaces at the ends of lines do not change it."""
    if result.status in SEND_AGAIN:
        return "no notebook"
    lines = map(str.rstrip, result.answers.get(name, "").strip().splitlines())
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
