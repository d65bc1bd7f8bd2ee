"""The term's grades as rows, read from the gradebook, the results, the receipts and the roster."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec

from workbook.classroom.folder import CourseFolder
from workbook.classroom.gradebook import Gradebook, ManualMarks, is_unmarked
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.intake.roster import Person, Roster
from workbook.classroom.intake.students import NEW, Match, Students
from workbook.classroom.running import result, submissions
from workbook.classroom.running.sheets import Quiz, Sheet
from workbook.text import listed


class Row(msgspec.Struct, eq=False):
    """A student's grade for a chapter. Points and the score are None until they are decided."""

    student: str
    receipt: Receipt
    match: Match
    found: result.Result
    status: str
    score: float | None = None
    notes: list[str] = []  # For everyone.
    flags: list[str] = []  # For the instructor alone.
    points: dict[str, float | None] = {}  # By graded cell.
    comments: dict[str, str] = {}
    by_hand: set[str] = set()  # The cells with a manual mark.
    is_late: bool = False

    @property
    def person(self) -> Person | None:
        """The owner, unless it is a group's."""
        return self.match.owners[0] if self.match.owners and not self.receipt.members else None

    @property
    def name(self) -> str:
        if self.person:
            return self.person.name
        return self.receipt.name if " " in self.receipt.name else self.student

    @property
    def note(self) -> str:
        return "; ".join(filter(None, [self.match.doubt, *self.flags, *self.notes]))

    @property
    def lacks_owner(self) -> bool:
        """Whether it may be someone's on the roster. A lasting id, or the instructor, can say that it is nobody's."""
        is_identified = self.receipt.lasting_id or self.receipt.by_hand
        return bool(self.match.doubt and (self.match.candidates or not is_identified))

    def may_be(self, person: Person) -> bool:
        return self.lacks_owner and (not self.match.candidates or person in self.match.candidates)

    def earned(self, cells: Iterable[str]) -> float | None:
        points = [self.points.get(name) for name in cells]
        return None if None in points else sum(filter(None, points))


class Term:
    def __init__(self, folder: CourseFolder, database: Any, only: str | None = None) -> None:
        self.folder, self.database, self.students = folder, database, Students(folder, only=only)
        self.gradebook = cache(lambda chapter: Gradebook(folder, database, chapter))

    @property
    def chapters(self) -> list[str]:
        """Those that someone has handed in."""
        entered = {assignment.name for assignment in self.database.assignments}
        return [name for name in self.folder.course.assignments if name in entered and self.folder.students(name)]

    def rows(self, chapter: str) -> list[Row]:
        """The submissions, and then those on the roster who have none."""
        rows, absent = [self.row(chapter, student) for student in self.folder.students(chapter)], []
        present = {person for row in rows for person in row.match.owners}
        for person in self.students.roster.people:
            if person not in present:
                maybe = [row.student for row in rows if row.may_be(person)]
                match = Match([person], doubt=f"may be the sender of {listed(maybe)}" if maybe else "")
                student = self.students.name_of(person)
                absent.append(Row(student, Receipt(person.name), match, result.Result(), result.NOT_HANDED_IN))
        return rows + absent

    def row(self, chapter: str, student: str) -> Row:
        gradebook, source = self.gradebook(chapter), self.folder.place("submitted", student, chapter)
        found, submission = gradebook.result(student), gradebook.submission(student)
        has_changed = found.files and source.exists() and found.files != submissions.digest(source)
        if (submission is None or has_changed) and found.status != result.NOT_GRADED:
            found = result.Result()
        receipt = self.students.known.get(student, {}).get(chapter) or Receipt(student)
        match = self.students.matches(chapter).get(student, Match())
        row = Row(student, receipt, match, found, found.status, notes=found.notes + receipt.notes)
        if found.status == result.NOT_GRADED:
            row.notes = row.notes or ["grading did not finish"]
        else:
            _add_marks(row, gradebook, submission)
        if match.owners and NEW in row.flags:
            row.flags.remove(NEW)
        is_identified = receipt.id or (receipt.by_hand and not match.candidates)
        if match.doubt and not is_identified:
            if row.score is not None:
                row.flags.append(f"it earns {row.score:g} once you say whose it is")
            row.status, row.score = result.UNMATCHED, None
        elif row.score is not None:
            row.status = result.REVIEW if row.flags or match.doubt else result.GRADED
        if gradebook.assignment.quiz and row.status != result.UNMATCHED:
            _require_own_sheet(row, gradebook.assignment.quiz, self.students.roster)
        _add_lateness(row, submission)
        return row


def _add_marks(row: Row, gradebook: Gradebook, submission: Any) -> None:
    exercises, max_score = gradebook.assignment.points, gradebook.assignment.max_score
    for grade in gradebook.grades(row.student):
        row.points[grade.name] = None if is_unmarked(grade) else grade.score
        if (grade.manual_score, grade.extra_credit) != (None, None):
            row.by_hand.add(grade.name)
    row.comments = {
        comment.name: comment.manual_comment for entry in submission.notebooks for comment in entry.comments
    }
    if any(entry.flagged for entry in submission.notebooks):  # The instructor ends a review by taking it off.
        row.flags += row.found.flags
        for name in ManualMarks(gradebook, row.student).set_aside():
            if row.by_hand.isdisjoint(exercises[name]):
                row.flags.append(f"your mark for an earlier answer to {name} is set aside")
    so_far = sum(filter(None, row.points.values()))
    waiting = [name for name, cells in exercises.items() if row.earned(cells) is None]
    if not waiting:
        row.score = max(so_far - submission.late_submission_penalty, 0)
        if row.status != result.GRADED:
            row.notes.append("marked by hand")
    elif row.status not in result.SEND_AGAIN:
        row.notes.append(f"{', '.join(waiting)} awaits marking, with {so_far:g} of {max_score:g} points so far")
        if row.status == result.GRADED:
            row.status = result.AWAITING


def _require_own_sheet(row: Row, quiz: Quiz, roster: Roster) -> None:
    """Another student's sheet has no score until the instructor has marked every question by hand."""
    sheets = [sheet for sheet in quiz.sheets if sheet.code in row.found.sheets]
    others = [sheet.name for sheet in sheets if not row.person or owner_of(sheet, roster) != row.person]
    if others and not row.by_hand.issuperset(row.points):
        earns = f", and earns {row.score:g} by its key" if row.score is not None else ""
        row.flags.append(f"it is the sheet of {listed(others)}{earns}")
        row.notes = ["this sheet was set for someone else"]
        row.status, row.score, row.points = result.WRONG_SHEET, None, {}


def owner_of(sheet: Sheet, roster: Roster) -> Person | None:
    """Who on today's class list was given the sheet."""
    people = roster.find(Receipt(sheet.name, aliases=sheet.ids))
    return people[0] if len(people) == 1 else None


def _add_lateness(row: Row, submission: Any) -> None:
    hours = submission.total_seconds_late / 3600 if submission else 0
    row.is_late = hours > 0 or row.receipt.late
    if hours > 0:
        row.notes.append(f"late by {hours:.1f} h" if hours >= 1 else f"late by {math.ceil(60 * hours)} min")
    elif row.is_late:
        row.notes.append("late")
    if row.score is not None and submission.late_submission_penalty:
        row.notes.append(f"{submission.late_submission_penalty:g} off for lateness")
