"""The term's grades as rows, read from the gradebook, the results, the receipts and the class list."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from workbook.classroom.book import Book
from workbook.classroom.folder import CourseFolder
from workbook.classroom.intake import Register, receipts, senders
from workbook.classroom.intake.people import Match
from workbook.classroom.intake.roster import Person
from workbook.classroom.running import Paper, Result, handin, result
from workbook.text import listed


@dataclass(eq=False)
class Row:
    """`points` are by graded cell. They and `score` are None where nothing has been decided.

    `notes` are for everyone, and `flags` for the instructor alone. `by_hand` are the cells that a person has marked.
    `owners` are the people on the class list whose row it is. With a `doubt`, it may be one of the `candidates`.
    """

    student: str
    status: str
    receipt: receipts.Receipt
    owners: list[Person] = field(default_factory=list)
    candidates: list[Person] = field(default_factory=list)
    doubt: str = ""
    found: Result = field(default_factory=Result)
    score: float | None = None
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    points: dict[str, float | None] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    by_hand: set[str] = field(default_factory=set)
    is_late: bool = False

    @property
    def person(self) -> Person | None:
        """None for a group."""
        return self.owners[0] if self.owners and not self.receipt.members else None

    @property
    def name(self) -> str:
        if self.person:
            return self.person.name
        return self.receipt.name if " " in self.receipt.name else self.student

    @property
    def note(self) -> str:
        return "; ".join(filter(None, [self.doubt, *self.flags, *self.notes]))

    @property
    def is_unsettled(self) -> bool:
        """Whether it may be someone's on the class list. A lasting id, or the instructor, can say that it is nobody's."""
        return bool(self.doubt and (self.candidates or not (self.receipt.lasting_id or self.receipt.by_hand)))

    def may_be(self, person: Person) -> bool:
        return self.is_unsettled and (not self.candidates or person in self.candidates)

    def earned(self, cells: Iterable[str]) -> float | None:
        points = [self.points.get(name) for name in cells]
        return None if None in points else sum(filter(None, points))


@contextmanager
def reading(folder: CourseFolder, students: list[str] | None = None) -> Iterator["Term"]:
    with folder.gradebook() as gradebook:
        yield Term(folder, gradebook, Register(folder, students))


class Term:
    def __init__(self, folder: CourseFolder, gradebook: Any, register: Register) -> None:
        self.folder, self.gradebook, self.register = folder, gradebook, register
        self.book = cache(lambda chapter: Book(folder, gradebook, chapter))

    @property
    def chapters(self) -> list[str]:
        """Those that were set: someone has handed them in."""
        entered = {assignment.name for assignment in self.gradebook.assignments}
        return [each for each in self.folder.course.chapters if each in entered and self.folder.students(each)]

    def paper(self, chapter: str) -> Paper:
        return self.book(chapter).paper

    def rows(self, chapter: str) -> list[Row]:
        """The hand-ins, and then those on the class list who have none."""
        rows = [self.row(chapter, student) for student in self.folder.students(chapter)]
        present = {person for row in rows for person in row.owners}
        hand_ins = list(rows)
        for person in self.register.roster.people:
            if person not in present:
                maybe = [row.student for row in hand_ins if row.may_be(person)]
                doubt = f"may be the sender of {listed(maybe)}" if maybe else ""
                rows.append(
                    Row(
                        self.register.name_of(person),
                        result.NOT_HANDED_IN,
                        receipts.Receipt(person.name),
                        [person],
                        doubt=doubt,
                    )
                )
        return rows

    def row(self, chapter: str, student: str) -> Row:
        book, source = self.book(chapter), self.folder.place("submitted", student, chapter)
        found, submission = book.result(student), book.submission(student)
        if submission is None or (found.files and source.exists() and found.files != handin.digest(source)):
            found = found if found.status == result.NOT_GRADED else Result()
        receipt = self.register.known.get(student, {}).get(chapter) or receipts.Receipt(student)
        match = self.register.matches(chapter).get(student, Match())
        row = Row(student, found.status, receipt, match.owners, match.candidates, match.doubt, found)
        row.notes, row.is_late = [*found.notes, *receipt.notes], receipt.late
        if found.status == result.NOT_GRADED:
            row.notes = row.notes or ["grading did not finish"]
        else:
            _add_marks(row, book, submission)
        row.flags = [flag for flag in row.flags if flag != senders.NEW or not row.owners]
        is_vouched_for = receipt.id or (receipt.by_hand and not row.candidates)
        if row.doubt and not is_vouched_for:
            row.flags += [] if row.score is None else [f"it earns {row.score:g} once you say whose it is"]
            row.status, row.score = result.UNMATCHED, None
        elif row.score is not None:
            row.status = result.REVIEW if row.flags or row.doubt else result.GRADED
        _add_lateness(row, submission)
        return row


def _add_marks(row: Row, book: Book, submission: Any) -> None:
    grades = {each.name: each for each in book.grades(row.student)}
    row.points = {
        name: None if each.auto_score is None and each.manual_score is None else each.score
        for name, each in grades.items()
    }
    row.by_hand = {name for name, each in grades.items() if (each.manual_score, each.extra_credit) != (None, None)}
    row.comments = {each.name: each.manual_comment for entry in submission.notebooks for each in entry.comments}
    if any(entry.flagged for entry in submission.notebooks):  # Taking it off is how the instructor ends a review.
        aside = [name for name in book.ledger.set_aside(row.student) if not row.by_hand & set(book.paper.columns[name])]
        row.flags = [*row.found.flags, *(f"your mark for an earlier answer to {name} is set aside" for name in aside)]
    so_far = sum(filter(None, row.points.values()))
    if waiting := [name for name, cells in book.paper.columns.items() if row.earned(cells) is None]:
        if row.status not in result.SEND_AGAIN:
            row.notes.append(
                f"{', '.join(waiting)} awaits marking, with {so_far:g} of {book.paper.max_score:g} points so far"
            )
        row.status = result.AWAITING if row.status == result.GRADED else row.status
        return
    row.score = max(so_far - submission.late_submission_penalty, 0)
    if row.status != result.GRADED:
        row.notes.append("marked by hand")


def _add_lateness(row: Row, submission: Any) -> None:
    if submission and submission.total_seconds_late > 0:
        hours = submission.total_seconds_late / 3600
        row.notes.append(f"late by {hours:.1f} h" if hours >= 1 else f"late by {math.ceil(60 * hours)} min")
        row.is_late = True
    elif row.is_late:
        row.notes.append("late")
    if row.score is not None and submission.late_submission_penalty:
        row.notes.append(f"{submission.late_submission_penalty:g} off for lateness")
