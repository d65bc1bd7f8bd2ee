"""Which longer answers equal the published ones, or each other. That is a fact to report, and changes no score or status."""

import ast
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from workbook.classroom.running import Paper, statements

# Honest answers that are shorter than this are often the same. A line of code has about 15 nodes in its syntax tree.
LEAST_NODES, LEAST_WORDS = 50, 20


@dataclass(frozen=True)
class Alike:
    """Students whose answers to an exercise are the same, but for layout, comments and the names of variables."""

    exercise: str
    students: list[str]
    is_published: bool


def find(paper: Paper, answers: Mapping[str, Mapping[str, str]]) -> list[Alike]:
    """`answers` has each student's text for each exercise."""
    found, worked = [], {cell.name: cell.source for cell in paper.worked}
    for name in paper.columns:
        essence = _words if name in paper.written else _code
        published, groups = essence(name, worked.get(name, "")), defaultdict(list)
        for student, own in answers.items():
            text = essence(name, own.get(name, ""))
            groups[published if published and published in text else text].append(student)
        for text, students in groups.items():
            if text and (text == published or len(students) > 1):
                found.append(Alike(name, students, text == published))
    return found


def _words(name: str, text: str) -> str:
    words = "".join(letter if letter.isalnum() else " " for letter in text.casefold()).split()
    return " ".join(words) if len(words) >= LEAST_WORDS else ""


def _code(name: str, text: str) -> str:
    """The outline of the exercise's function, or nothing if it is short."""
    with suppress(SyntaxError):
        for statement in reversed(statements.split(text)):
            if statement.is_function and name in statement.binds:
                tree = statements.outline(statement)
                return ast.dump(tree) if len(list(ast.walk(tree))) >= LEAST_NODES else ""
    return ""
