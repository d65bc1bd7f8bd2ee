"""Marking a quiz's notebook by its stored key. The answers are read as text, and nothing is run."""

import copy
import re
from collections import defaultdict

from nbformat import v4

from workbook.classroom.running.assignment import Assignment
from workbook.classroom.running.notebook import Notebook
from workbook.classroom.running.result import GRADED, NOT_ATTEMPTED, NOT_RIGHT, UNREAD, WRONG_NOTEBOOK, Result
from workbook.classroom.running.sheets import Quiz, labels
from workbook.notebook import SHEET, Cell
from workbook.quiz import Question
from workbook.text import listed

ANSWER = re.compile(r"^[ \t]*(q\d+[a-z])[ \t]*=([^#\n]*)", re.M | re.I)
MOST_CHARACTERS, MOST_OTHER_CHARACTERS = 100, 10_000
SPACED_TABLES = "<style>td, th { padding: 0 8px }</style>"  # Formgrader would run the columns together.


def mark(cells: list[Cell], assignment: Assignment, quiz: Quiz, unread: list[str]) -> tuple[Notebook, Result]:
    """A question whose answer is in doubt is left for a person. `unread` names the hand-in's other files."""
    text = "\n".join(cell.source for cell in cells)
    codes = list(dict.fromkeys(code for name, code in SHEET.findall(text) if name == quiz.name))
    sheet = quiz.sheet(codes)
    if not sheet:
        return Notebook([], assignment), Result(WRONG_NOTEBOOK, [f"its sheet is not one that was set for {quiz.name}"])
    assignment = copy.copy(assignment)  # Formgrader is to show this student's own questions.
    assignment.release = quiz.notebook(sheet)
    assignment.release["cells"].append(v4.new_markdown_cell(SPACED_TABLES))
    assignment.cells = [Cell(cell["cell_type"], cell["source"], cell["id"]) for cell in assignment.release["cells"]]

    typed = defaultdict(list)
    for label, value in ANSWER.findall(text):
        typed[label.lower()].append(value.replace("...", "").strip()[:MOST_CHARACTERS])
    given = {line.strip() for cell in assignment.cells for line in cell.source.splitlines()}
    elsewhere = [line for line in text.splitlines() if line.strip() not in given and not ANSWER.fullmatch(line)]
    unread_notes = [UNREAD.format(listed(unread))] if unread else []
    elsewhere += unread_notes

    result = Result(GRADED, sheets=codes)
    for number, (name, question) in enumerate(zip(quiz.grade_ids, sheet.questions, strict=True), 1):
        own = {label: typed[label] for label in labels(number, question)}
        sources = [cell.source for cell in cells if own.keys() & dict(ANSWER.findall(cell.source.lower())).keys()]
        # A line that was deleted, or left empty, may have been answered somewhere else.
        answer = [
            _reading(question, at, values) if values and (any(values) or not elsewhere) else None
            for at, values in enumerate(own.values())
        ]
        if question.is_wrong(answer) or None not in answer:
            result.checks[name] = _verdict(question, answer)
        else:
            if not all(map(any, own.values())):  # A mark is then for the other writing, and must lapse if that changes.
                sources.append("\n".join(elsewhere)[:MOST_OTHER_CHARACTERS])
            if any(typed.values()):  # Otherwise it stands for a sheet of paper.
                result.notes.append(f"question {number} needs a person to read it")
        if name not in result.checks or any(map(any, own.values())):
            result.answers[name] = "\n\n".join(dict.fromkeys(sources))
    if len(result.checks) < len(sheet.questions):
        result.notes += unread_notes
    elif not result.answers:
        result.notes.append("no question was answered")
    return Notebook(cells, assignment), result


def _reading(question: Question, at: int, values: list[str]) -> str | None:
    """None if the box was given values that differ."""
    readings = {question.read(at, value) for value in values} - {""}
    return None if len(readings) > 1 else next(iter(readings), "")


def _verdict(question: Question, answer: list[str | None]) -> dict[str, str]:
    if not question.is_wrong(answer):
        return {"remark": "", "mistake": "", "message": "Right."}
    mistake = question.mistake(answer)
    remark = mistake or (NOT_RIGHT if any(answer) else NOT_ATTEMPTED)
    return {"remark": remark, "mistake": mistake, "message": question.explanation(answer)}
