"""The notebook that nbgrader stores: the release, with the student's answers, own cells and verdicts put in.

Nothing else of the hand-in is carried over, and its prose is escaped, so Formgrader shows it as plain text.
"""

import html
import re
from collections import defaultdict

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from workbook import edition, material
from workbook.classroom.running.marks import Marks
from workbook.classroom.running.program import Program
from workbook.classroom.running.result import Result
from workbook.classroom.running.statements import is_constant

SENTENCE = re.compile(
    r"""(#|["']|^[A-Z]).*(\w+,? ){4}\w"""
)  # Five words in a row, in a comment, a string or plain text.


def answers(program: Program, marks: Marks) -> dict[str, str]:
    """The text of each answer that the student gave."""
    found = {}
    for name in program.attempts:
        attempt = marks.answers[name].attempt or next(iter(program.attempts[name]), None)
        if (at := attempt.cell if attempt else program.broken_cell(name)) is not None:
            found[name] = program.cells[at].source
    return found | {name: text for name in program.paper.written if (text := written(program, name))}


def written(program: Program, name: str) -> str:
    """The answer's own cell and new prose beside it. Failing those, all new prose, for a person to judge."""
    released = [cell.name for cell in program.paper.cells]
    near, anywhere = [], []
    for after, at in _own_cells(program):
        cell = program.cells[at]
        runs = any(each.cell == at and not is_constant(each.node) for each in program.statements)
        is_prose = cell.kind != "code" or not runs  # In a code cell, it is a comment, a string or a syntax error.
        if cell.name == name or (is_prose and 0 <= released.index(name) - after <= 1):
            near.append(cell.source.strip())
        elif cell.kind != "code":
            anywhere.append(cell.source.strip())
    return "\n\n".join(dict.fromkeys(near or anywhere))


def has_own_prose(program: Program) -> bool:
    """Whether the student's code has a line with a sentence in it, which could be a written answer."""
    given = "\n".join(cell.source for cell in (*program.paper.cells, *program.paper.worked))
    lines = [line.strip() for _, at in _own_cells(program) for line in program.cells[at].source.splitlines()]
    return any(SENTENCE.search(line) and line not in given for line in lines)


def _own_cells(program: Program) -> list[tuple[int, int]]:
    """Each cell that the course never gave: the place of the released cell that it follows, and its own."""
    texts = {" ".join(cell.source.split()): at for at, cell in enumerate(program.paper.cells)}
    names = {cell.name: at for at, cell in enumerate(program.paper.cells)}
    earlier = edition.first(program.paper.course, material.exercises(program.paper.chapter))
    found, after = [], 0
    for at, cell in enumerate(program.cells):
        text = " ".join(cell.source.split())
        after = texts.get(text, names.get(cell.name, after))
        if text and text not in texts and edition.fingerprint(cell) not in earlier:
            found.append((after, at))
    return found


def stored_notebook(program: Program, result: Result) -> NotebookNode:
    notebook: NotebookNode = nbformat.v4.to_notebook(program.paper.release)
    own, shown = defaultdict(list), set(result.answers.values())
    prose = [result.answers.get(name, "") for name in program.paper.written]
    for after, at in _own_cells(program):
        source = program.cells[at].source
        if source not in shown and not any(source.strip() in text for text in prose):
            shown.add(source)
            make = new_code_cell if program.cells[at].kind == "code" else _plain_text
            own[after].append(make(source))
    cells = [_plain_text("From the grader: " + "; ".join(result.notes))] if result.notes else []
    for at, (released, cell) in enumerate(zip(program.paper.cells, notebook.cells, strict=True)):
        if text := result.answers.get(released.name):
            cell.source = text if cell.cell_type == "code" else _plain_text(text).source
        if check := result.checks.get(released.name):
            message = check["message"]
            failure = new_output("error", ename="CheckFailed", evalue=check["remark"], traceback=message.splitlines())
            cell.outputs = [failure if check["remark"] else new_output("stream", text=message)]
        cells += [cell, *own[at]]
    notebook.cells = cells
    return notebook


def _plain_text(text: str) -> NotebookNode:
    """One line of HTML, which neither Markdown nor MathJax looks into."""
    escaped = "&#10;".join(html.escape(text).splitlines())
    style = "white-space: pre-wrap; word-break: normal; font-family: inherit; margin: 0"
    cell: NotebookNode = new_markdown_cell(f'<pre style="{style}">{escaped}</pre>')
    return cell
