"""A reference answer is written once, as the worked solution in the chapter's `assignment.md`."""

import re
from pathlib import Path
from typing import Any

from workbook.check.exercise import Function

CODE_CELL = re.compile(r"^```python\b.*?\n(.*?)^```", re.DOTALL | re.MULTILINE)


def worked_solutions(beside: str) -> dict[str, Function]:
    """What the answer cells define, by name, in the `assignment.md` that is `beside` the given file."""
    return defined_in(Path(beside).with_name("assignment.md"), "### BEGIN SOLUTION")


def defined_in(path: Path, marker: str) -> dict[str, Function]:
    """Runs the code cells of a Markdown file that have `marker` in them."""
    text = path.read_text(encoding="utf-8-sig")
    names: dict[str, Any] = {"__name__": "worked"}
    for cell in CODE_CELL.finditer(text):
        if marker in cell[1]:
            lines_above = text.count("\n", 0, cell.start(1))  # So that an error names the file's own line.
            exec(compile("\n" * lines_above + cell[1], str(path), "exec"), names)
    return names
