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
from workbook.classroom.intake.record import ON_PAPER, Record
from workbook.classroom.intake.roster import Columns, Person, Roster
from workbook.classroom.intake.students import Matcher, Students
from workbook.classroom.running import submissions
from workbook.classroom.running.sheets import Quiz, Sheet
from workbook.classroom.term import owner_of
from workbook.course import QUIZ
from workbook.errors import InputError
from workbook.text import read_sheet

MARK = r"[01]([.,]0*)?|0?[.,]\d+"


class Marked(NamedTuple):
    sheet: Sheet
    marks: dict[str, float]  # By graded cell. A question that has yet to be marked is left out.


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


def read_marks(path: Path, quiz: Quiz, roster: Roster) -> dict[Person, Marked]:
    """Refuses the whole file if one row is in doubt. A row with no marks is a student who was absent."""
    lines, count = read_sheet(path), len(quiz.kinds)
    place = path.resolve().parent
    if (place / QUIZ).exists() and place.name != quiz.name:
        raise InputError(f"{path} is in the folder of {place.name}, and not of {quiz.name}. Nothing was changed")
    for start, header in enumerate(lines):
        places = _question_columns(header, count)
        if places:
            rows = lines[start + 1 :]
            break
    else:
        raise InputError(f"{path} needs one column for each question, q1 to q{count}, as {quiz.name}'s marks.csv has")
    columns, after = Columns(header), max(places) + 1
    sheets = {owner_of(sheet, roster): sheet for sheet in quiz.sheets}
    found: dict[Person, Marked] = {}
    for line in rows:
        typed = [line[at].strip() for at in places]
        written = columns.person(0, line)
        if not any(typed) or not written.is_student:
            continue
        people, who = roster.find(written.as_receipt()), written.name or ",".join(line)
        if len(people) != 1 or people[0] not in sheets:
            why = f"fits {len(people)} people on the class list" if len(people) != 1 else f"has no sheet of {quiz.name}"
            raise InputError(f"{path}: {who} {why}. Nothing was changed")
        if people[0] in found:
            raise InputError(f"{path} has marks for {who} twice. Nothing was changed")
        if header[after : after + 1] == [""] and line[after].strip().isdigit():
            advice = "write 0.5 and not 0,5, or give that column a header"
            raise InputError(f"{path}: {who} has a number after the last question: {advice}. Nothing was changed")
        for text in typed:
            if text and not re.fullmatch(MARK, text):
                raise InputError(f"{path}: {who} has {text!r}, and a mark is from 0 to 1. Nothing was changed")
        marks = {cell: float(text.replace(",", ".")) for cell, text in zip(quiz.grade_ids, typed, strict=True) if text}
        found[people[0]] = Marked(sheets[people[0]], marks)
    if not found:
        raise InputError(f"{path} has no marks in it: type 1 or 0 for each question, and save it as CSV")
    return found


def _question_columns(header: list[str], count: int) -> list[int]:
    """The place of each question's column, in order. It is empty if one has none, or two, such as q1 and "q1 max"."""
    matches = [re.fullmatch(r"(?:q|question)(\d{1,3})\D*", names.letters(title)) for title in header]
    found = sorted((int(match[1]), at) for at, match in enumerate(matches) if match)
    return [at for _, at in found] if [number for number, _ in found] == list(range(1, count + 1)) else []


def hand_in(students: Students, quiz: Quiz, rows: dict[Person, Marked]) -> dict[str, dict[str, float]]:
    """Gives each student who has no hand-in one that stands for their paper. Returns the marks by student."""
    matcher, before, by_student = Matcher(students, quiz.name), students.in_chapter(quiz.name), {}
    for person, (sheet, marks) in rows.items():
        with tempfile.TemporaryDirectory() as scratch:
            cell = {"cell_type": "code", "source": f"{quiz.heading(sheet)}, was sat on paper."}
            Path(scratch, ON_PAPER).write_text(json.dumps({"cells": [cell]}))
            digest = submissions.digest(Path(scratch))
            student, receipt = matcher.called(person.label, digest)
            if student not in before:
                submission = Unpacked(replace(receipt, by_hand=True), Path(scratch), digest, "")
                Record(students.folder, student, quiz.name).add(submission, None)
        by_student[student] = marks
    return by_student
