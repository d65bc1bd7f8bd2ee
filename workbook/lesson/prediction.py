"""A prediction as its author writes it in lesson.md. docs/authoring.md has the form."""

import math
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from workbook.course import Course
from workbook.errors import InputError

REGION = re.compile(
    r'^<!-- #region predict="([^"\n]*)"(?: unit="([^"\n]*)")? -->\n(.*?)^<!-- #endregion -->', re.M | re.S
)
OPTION = re.compile(r"^- \[([ x])\] (.+)\n((?:  .*\n)*)", re.M)
NUMBER = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?|\d+\.?\d*|\.\d+)"
OTHERWISE = "otherwise"


@dataclass(frozen=True)
class Option:
    label: str  # Where a number is typed, a range such as "10 to 20".
    right: bool
    why: str  # What makes it tempting.

    @property
    def range(self) -> list[float] | None:
        """Where a number is typed, the ends of the range, or None for any number."""
        return None if self.label == OTHERWISE else [float(end.replace(",", "")) for end in self.label.split(" to ")]

    def holds(self, number: float) -> bool:
        return not self.range or self.range[0] <= number <= self.range[-1]


@dataclass(frozen=True)
class Prediction:
    """The texts are Markdown. With a `unit`, the learner types a number, and otherwise picks an option."""

    name: str
    question: str
    options: tuple[Option, ...]
    answer: str
    unit: str | None

    @property
    def cell_id(self) -> str:
        return f"predict-{self.name}"

    def read_number(self, typed: str) -> float | None:
        return read_number(self.without_unit(typed))

    @property
    def _singular(self) -> str:
        """A word loses its plural, while a symbol such as ms or req/s stays as it is."""
        return re.sub(r"(?<=[a-z]{3})s$", "", self.unit or "")

    def with_unit(self, amount: str) -> str:
        unit = self._singular if amount == "1" else self.unit or ""
        return f"{amount}%" if unit == "%" else f"{amount} {unit}".strip()

    def without_unit(self, said: str) -> str:
        return said.strip().removesuffix(self.unit or "").removesuffix(self._singular).strip()

    def option_for(self, number: float) -> Option:
        return next(option for option in self.options if option.holds(number))

    def option_said(self, said: str) -> Option | None:
        """The option that has this label, or that holds this number."""
        if self.unit is None:
            return next((option for option in self.options if option.label == said), None)
        number = self.read_number(said)
        return None if number is None else self.option_for(number)


def read_number(typed: str) -> float | None:
    """A number as people type one. "1,5" could be meant two ways, and gives None."""
    text = typed.strip().replace("−", "-")
    number = float(text.replace(",", "")) if re.fullmatch(NUMBER, text) else math.nan
    return number if math.isfinite(number) else None


def predictions(source: Path) -> list[Prediction]:
    """Those of one lesson, in order."""
    text = source.read_text(encoding="utf-8-sig") if source.exists() else ""
    found = []
    for region in REGION.finditer(text):
        prediction = _parse(*region.groups())
        fault = _fault(prediction)
        if fault:
            raise InputError(f"{source}: the prediction {prediction.name!r} {fault}")
        found.append(prediction)
    if len(found) != text.count("#region predict"):
        form = 'open a prediction with <!-- #region predict="NAME" --> and end it with <!-- #endregion -->'
        raise InputError(f"{source}: {form}")
    return found


def every_prediction(course: Course) -> dict[str, Prediction]:
    """The course's predictions, by name."""
    found = {}
    for source in course.chapters.values():
        for prediction in predictions(source / "lesson.md"):
            if prediction.name in found:
                raise InputError(f"two predictions are called {prediction.name!r}; rename one")
            found[prediction.name] = prediction
    return found


def find(course: Course, name: str) -> Prediction:
    found = every_prediction(course)
    if name not in found:
        raise InputError(f"there is no prediction {name!r}; `{course.name} start --update` brings a lesson up to date")
    return found[name]


def _parse(name: str, unit: str | None, body: str) -> Prediction:
    items = list(OPTION.finditer(body))
    options = tuple(Option(item[2].strip(), item[1] == "x", textwrap.dedent(item[3]).strip()) for item in items)
    start, end = (items[0].start(), items[-1].end()) if items else (0, 0)
    return Prediction(name, body[:start].strip(), options, body[end:].strip(), unit)


def _fault(prediction: Prediction) -> str:
    labels = [option.label for option in prediction.options]
    if not re.fullmatch(r"[a-z0-9-]{1,50}", prediction.name):
        return "needs a name of small letters, digits and hyphens"
    if len(labels) < 2 or sum(option.right for option in prediction.options) != 1:
        return "needs a list of two or more options, with [x] before one and [ ] before the others"
    if not prediction.question or not prediction.answer:
        return "needs a question before its options, and an answer after them"
    if not all(option.right or option.why for option in prediction.options):
        return "needs an indented line below each wrong option, on why it is tempting"
    if prediction.unit is not None:
        are_ranges = all(re.fullmatch(f"{NUMBER}( to {NUMBER})?", label) for label in labels[:-1])
        if not are_ranges or labels[-1] != OTHERWISE:
            return f'takes a number, so its options are numbers or ranges such as "10 to 20", and then "{OTHERWISE}"'
    return ""
