"""What a planner recommends, for a person and for a program."""

import json
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from typing import Any

from batchlib._table import Table

Curves = tuple[list[float], dict[str, list[float]]]


@dataclass(frozen=True, repr=False)
class Plan:
    """`facts` is the object that `--json` prints, and each of its keys is also an attribute, such as `feasible`.

    `verdict` says the result in a sentence.
    """

    facts: dict[str, Any]
    _rows: list[tuple[str, str]]
    _frontier: Callable[[], Curves] | None = field(default=None)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("facts", ()):
            return self.facts[name]
        raise AttributeError(f"this plan has no {name}")

    def to_json(self) -> str:
        return json.dumps(_finite(self.facts), indent=2, allow_nan=False)

    def __repr__(self) -> str:
        width = max((len(label) for label, _ in self._rows), default=0) + 2
        rows = [
            textwrap.fill(text, 100, initial_indent=label.ljust(width), subsequent_indent=" " * width)
            for label, text in self._rows
        ]
        notes = [textwrap.fill(note, 100, initial_indent="- ", subsequent_indent="  ") for note in self.assumptions]
        parts = [
            textwrap.fill(self.verdict, 100),
            *(textwrap.fill(f"Warning: {each}", 100) for each in self.warnings),
            self.facts.get("config", ""),
            "\n".join(rows),
            "\n".join(notes),
        ]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        config = f"<pre>{escape(self.config)}</pre>" if self.feasible else ""
        table = Table((), self._rows)._repr_html_().replace("text-align:right", "text-align:left")
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.assumptions)
        warnings = "".join(f"<p>Warning: {escape(each)}</p>" for each in self.warnings)
        return f"<p><strong>{escape(self.verdict)}</strong></p>{warnings}{config}{table}<ul>{notes}</ul>"


def _finite(value: Any) -> Any:
    """JSON has no infinity or NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def ms(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 100 else f"{value:.3g} ms"


def several(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
