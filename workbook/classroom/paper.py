"""The marks of a quiz that was sat on paper, as a CSV file with a row for each student."""

import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from workbook.classroom.intake import names
from workbook.classroom.intake.downloads import Unpacked
from workbook.classroom.intake.record import Record
from workbook.classroom.intake.roster import Columns, Person, Roster
from workbook.classroom.intake.students import Matcher, Students
from workbook.classroom.running import submissions
from workbook.classroom.running.sheets import Quiz, Sheet
from workbook.classroom.term import owner_of
from workbook.errors import InputError
from workbook.text import read_sheet

MARK = r"[01]([.,]0*)?|0?[.,]\d+"


class Marked(NamedTuple):
    person: Person
    sheet: Sheet
    marks: list[float | None]  # None is for a question that has yet to be marked.


def marks_template(quiz: Quiz) -> list[list[str]]:
    questions = [f"q{number}" for number in range(1, len(quiz.kinds) + 1)]
    rows = [["".join(sheet.ids[:1]), sheet.name, *[""] * len(questions)] for sheet in quiz.sheets]
    return [["id", "name", *questions], *rows]


def is_blank(path: Path, quiz: Quiz) -> bool:
    """Whether the file is missing, or has nothing in it that the template lacks."""
    if not path.exists():
        return True
    with suppress(InputError):
        header, *rows = read_sheet(path)
        return header == marks_template(quiz)[0] and not any(any(row[2:]) for row in rows)
    return False


def read_marks(path: Path, quiz: Quiz, roster: Roster) -> list[Marked]:
    """Refuses the whole file if one row is in doubt. A row with no marks is a student who was absent."""
    lines, count = read_sheet(path), len(quiz.kinds)
    start = next((at for at, line in enumerate(lines) if sorted(_questions(line)) == list(range(1, count + 1))), None)
    if start is None:
        raise InputError(f"{path} needs a column for each question, q1 to q{count}, as {quiz.name}'s own marks.csv has")
    columns, places = Columns(lines[start]), _questions(lines[start])
    sheets = {owner_of(sheet, roster): sheet for sheet in quiz.sheets}
    found: dict[Person, Marked] = {}
    for line in lines[start + 1 :]:
        typed = [line[places[number]].strip() for number in sorted(places)]
        written = columns.person(0, line)
        if not any(typed) or not written.is_student:
            continue
        people, who = roster.find(written.as_receipt()), written.name or ",".join(line)
        if len(people) != 1 or people[0] not in sheets:
            why = f"fits {len(people)} people on the class list" if len(people) != 1 else f"has no sheet of {quiz.name}"
            raise InputError(f"{path}: {who} {why}. Nothing was changed")
        if people[0] in found:
            raise InputError(f"{path} has marks for {who} twice. Nothing was changed")
        for text in typed:
            if text and not re.fullmatch(MARK, text):
                raise InputError(f"{path}: {who} has {text!r}, and a mark is from 0 to 1. Nothing was changed")
        marks = [float(text.replace(",", ".")) if text else None for text in typed]
        found[people[0]] = Marked(people[0], sheets[people[0]], marks)
    if not found:
        raise InputError(f"{path} has no marks in it: type 1 or 0 for each question, and save it as CSV")
    return list(found.values())


def _questions(header: list[str]) -> dict[int, int]:
    """The place of each question's column, by its number."""
    matches = [re.fullmatch(r"(?:q|question)(\d{1,3})\D*", names.letters(title)) for title in header]
    return {int(match[1]): at for at, match in enumerate(matches) if match}


def hand_in(students: Students, quiz: Quiz, rows: list[Marked]) -> dict[str, list[float | None]]:
    """Gives each student who has no hand-in one that stands for their paper. Returns the marks by student."""
    matcher, before, by_student = Matcher(students, quiz.name), students.in_chapter(quiz.name), {}
    for person, sheet, marks in rows:
        with tempfile.TemporaryDirectory() as scratch:
            cell = {"cell_type": "code", "source": f"{quiz.heading(sheet)}, was sat on paper."}
            Path(scratch, "on_paper.ipynb").write_text(json.dumps({"cells": [cell]}))
            digest = submissions.digest(Path(scratch))
            student, receipt = matcher.called(person.label, digest)
            if student not in before:
                submission = Unpacked(replace(receipt, by_hand=True), Path(scratch), digest, "")
                Record(students.folder, student, quiz.name).add(submission, None)
        by_student[student] = marks
    return by_student
