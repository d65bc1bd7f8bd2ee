"""Marks and comments given by hand. Each belongs to the answer that it was given for.

nbgrader holds those for the present answer. A table of ours in the same database holds those for every earlier one,
so that one transaction sets the old aside and brings back the new.
"""

import hashlib
from typing import Any

from sqlalchemy import JSON, Boolean, Column, MetaData, String, Table, delete, insert, inspect, select

from workbook.classroom.running import Paper, Result, result

ANSWERS = Table(
    "workbook_answers",
    MetaData(),
    *(Column(name, String(255), primary_key=True) for name in ("student", "chapter", "exercise", "answer")),
    Column("is_present", Boolean, nullable=False),
    Column("given", JSON, nullable=False),  # {"marks": {cell: [points, extra credit]}, "comment": text or None}
)
NOTHING: dict[str, Any] = {"marks": {}, "comment": None}


def digests(paper: Paper, found: Result) -> dict[str, str]:
    """What stands for each exercise's answer. Spaces at the ends of lines do not make it another."""
    if found.status in result.SEND_AGAIN:
        return dict.fromkeys(paper.columns, "no notebook")
    texts = {
        name: [line.rstrip() for line in found.answers.get(name, "").strip().splitlines()] for name in paper.columns
    }
    return {name: hashlib.sha256("\n".join(lines).encode()).hexdigest() for name, lines in texts.items()}


class Ledger:
    """One chapter's part of that table. Nothing here commits."""

    def __init__(self, gradebook: Any, paper: Paper) -> None:
        self.db, self.paper = gradebook.db, paper
        self.exists = inspect(self.db.connection()).has_table(ANSWERS.name)

    def adopt(self, student: str, before: Result) -> None:
        """Format version 1 noted beside each notebook which answers its marks were for."""
        if before.marked and not self._rows(student):
            texts = {name: before.marked.get(next(iter(cells), ""), "") for name, cells in self.paper.columns.items()}
            for name, answer in digests(self.paper, Result(before.status, answers=texts)).items():
                self._put(student, name, answer, True, NOTHING)

    def move(self, student: str, notebook: Any, found: Result) -> bool:
        """Makes the marks on nbgrader's `notebook` those that were given for these answers. Returns whether any went."""
        rows, has_moved = self._rows(student), False
        grades, comments = ({each.name: each for each in group} for group in (notebook.grades, notebook.comments))
        for name, answer in digests(self.paper, found).items():
            own = [row for row in rows if row.exercise == name]
            present = next((row.answer for row in own if row.is_present), None)
            cells = [grades[cell] for cell in self.paper.columns[name]]
            if present not in (None, answer):
                self._put(student, name, present, False, taken := _taken(cells, comments[name]))
                has_moved = has_moved or bool(taken["marks"])
            if own and present != answer:
                _give(next((row.given for row in own if row.answer == answer), NOTHING), cells, comments[name])
            self._put(student, name, answer, True, NOTHING)
        return has_moved

    def hand_over(self, student: str, owner: str, notebook: Any) -> None:
        """Sets the marks on `notebook` aside for both students. Those for an answer that the `owner` has now come first."""
        grades, comments = ({each.name: each for each in group} for group in (notebook.grades, notebook.comments))
        kept = {(row.exercise, row.answer) for row in self._rows(owner) if row.is_present}
        for row in (row for row in self._rows(student) if row.is_present):
            given = _taken([grades[cell] for cell in self.paper.columns[row.exercise]], comments[row.exercise])
            self._put(student, row.exercise, row.answer, False, given)
            if given != NOTHING and (row.exercise, row.answer) not in kept:
                self._put(owner, row.exercise, row.answer, False, given)

    def set_aside(self, student: str) -> list[str]:
        """The exercises in which an earlier answer has a mark."""
        return sorted({row.exercise for row in self._rows(student) if row.given["marks"]})

    def _rows(self, student: str) -> list[Any]:
        query = select(ANSWERS).filter_by(student=student, chapter=self.paper.chapter)
        return list(self.db.execute(query)) if self.exists else []

    def _put(self, student: str, exercise: str, answer: str, is_present: bool, given: dict[str, Any]) -> None:
        if not self.exists:
            ANSWERS.create(self.db.connection())
            self.exists = True
        key = {"student": student, "chapter": self.paper.chapter, "exercise": exercise, "answer": answer}
        self.db.execute(delete(ANSWERS).filter_by(**key))
        self.db.execute(insert(ANSWERS).values(**key, is_present=is_present, given=given))


def _taken(grades: list[Any], comment: Any) -> dict[str, Any]:
    marks = {each.name: [each.manual_score, each.extra_credit] for each in grades}
    return {
        "marks": {cell: mark for cell, mark in marks.items() if mark != [None, None]},
        "comment": comment.manual_comment or None,
    }


def _give(given: dict[str, Any], grades: list[Any], comment: Any) -> None:
    for each in grades:
        each.manual_score, each.extra_credit = given["marks"].get(each.name, (None, None))
    comment.manual_comment = given["comment"]
