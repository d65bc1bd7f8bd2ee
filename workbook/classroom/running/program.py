"""A notebook's code, and its attempts at the exercises."""

from workbook.classroom.running.paper import Paper
from workbook.classroom.running.statements import Statement, split
from workbook.notebook import Cell

MAX_ATTEMPTS = 10


class Program:
    """An attempt is found by what it defines, so neither its cell's place nor any metadata matters.

    `errors` says, by cell, why it could not be parsed. `python` is the version that the student ran, if known.
    """

    def __init__(self, cells: list[Cell], paper: Paper, python: tuple[int, ...] = ()) -> None:
        self.cells, self.paper, self.python = cells, paper, python
        self.errors: dict[int, str] = {}
        self.statements = [statement for at, cell in enumerate(cells) for statement in self._split(cell, at)]
        given = {each.code for each in paper.given}
        self.own = [each for each in self.statements if each.code not in given and not self._is_blank(each)]
        self.attempts: dict[str, list[Statement]] = {}
        for name in paper.checks:
            tried = [each for each in self.own if name in each.binds]
            distinct = list({each.code: each for each in reversed(tried)}.values())[::-1]
            self.attempts[name] = distinct[:1] + distinct[1:][1 - MAX_ATTEMPTS :]

    def answers(self, statement: Statement) -> list[str]:
        return [name for name in self.paper.checks if name in statement.binds]

    def broken_cell(self, name: str) -> int | None:
        """The cell in which an answer was begun but cannot be parsed."""
        begun = [at for at in self.errors if self.cells[at].name == name or f"def {name}(" in self.cells[at].source]
        return begun[-1] if begun else None

    @property
    def attempted(self) -> int:
        return sum(bool(tried) or self.broken_cell(name) is not None for name, tried in self.attempts.items())

    def _is_blank(self, statement: Statement) -> bool:
        return statement.is_stub and bool(self.answers(statement))

    def _split(self, cell: Cell, at: int) -> list[Statement]:
        if cell.kind != "code" and "def " not in cell.source:
            return []
        try:
            statements = split(cell.source, at)
        except SyntaxError as error:
            if cell.kind == "code":
                self.errors[at] = f"{type(error).__name__}: {error.msg} (line {error.lineno or 1})"
            return []
        # One stray key press turns an answer cell into Markdown.
        return statements if cell.kind == "code" or any(map(self.answers, statements)) else []
