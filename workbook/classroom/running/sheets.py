"""A quiz as it is stored, and a student's sheet as a notebook."""

import re
from collections.abc import Sequence
from pathlib import Path
from string import ascii_lowercase, punctuation
from typing import Any

import msgspec
from nbformat import v4

from workbook.errors import InputError
from workbook.quiz import BLANK, Question

RULES = (
    "Work each question on paper. In the cell below it, put your answer in place of each `...`, as one whole number, letter "
    "or word, and not as a sum. A question earns its point if all its answers are right. You need not run anything. Save this "
    "notebook, and hand it in."
)
ROLE = {"grade": True, "solution": True, "points": 1, "locked": False, "task": False, "schema_version": 3}
KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


class Sheet(msgspec.Struct):
    name: str
    ids: list[str]
    file: str  # The name of its page and its notebook.
    code: str  # It is on the sheet, and says whose that is. Nothing can be worked out from it.
    questions: list[Question]


class Quiz(msgspec.Struct):
    name: str
    chapters: list[str]
    kinds: list[tuple[str, str]]  # Each question's chapter and kind, which are the same on every sheet.
    sheets: list[Sheet] = []

    @classmethod
    def load(cls, path: Path) -> "Quiz":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except msgspec.DecodeError:
            raise InputError(f"{path} is damaged: put back a copy, or delete it and set the same quiz again") from None

    @property
    def grade_ids(self) -> list[str]:
        """Gradebooks store these, so their form must never change."""
        return [f"q{number}_{kind}" for number, (_, kind) in enumerate(self.kinds, 1)]

    def sheet(self, codes: Sequence[str]) -> Sheet | None:
        """That of the first code which is one of this quiz's."""
        return next((sheet for code in codes for sheet in self.sheets if sheet.code == code), None)

    def heading(self, sheet: Sheet) -> str:
        return f"# Quiz {self.name}, sheet {sheet.code}"

    def notebook(self, sheet: Sheet | None = None) -> dict[str, Any]:
        """With no `sheet` it has only the graded cells, which is what nbgrader enters in its gradebook."""
        cells = [v4.new_markdown_cell(f"# {self.name}", id="title")]
        if sheet:
            name = re.sub(f"[{re.escape(punctuation)}]", lambda sign: f"&#{ord(sign[0])};", sheet.name)
            cells.append(
                v4.new_markdown_cell(f'<p class="mathjax_ignore">For <b>{name}</b></p>\n\n{RULES}', id="rules")
            )
        for number, grade_id in enumerate(self.grade_ids, 1):
            lines = []
            if sheet:
                question = sheet.questions[number - 1]
                text = f"## {number}. {question.title}\n\n{question.text}"
                cells.append(v4.new_markdown_cell(text, id=f"question-{number}"))
                lines = [f"{self.heading(sheet)}, question {number}"]
                for label, box in zip(labels(number, question), question.boxes, strict=True):
                    lines += ["", f"# {box.replace(BLANK, '[?]')}", f"{label} = ..."]
            metadata = {"nbgrader": {"grade_id": grade_id, **ROLE}}
            cells.append(v4.new_code_cell("\n".join(lines), id=grade_id, metadata=metadata))
        return {"cells": cells, "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 5}


def labels(number: int, question: Question) -> list[str]:
    """What a question's boxes are called in a notebook: q2a, q2b and so on."""
    return [f"q{number}{letter}" for letter in ascii_lowercase[: len(question.boxes)]]
