"""What one call of an answer came to, and whether two outcomes agree."""

import copy
import inspect
import io
import itertools
import linecache
import math
import re
import traceback
import warnings
from collections.abc import Iterable, Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from workbook.check.exercise import Case, Exercise, Function, Maybe
from workbook.check.guard import Bounds, Guard

MAX_ITEMS = 100_000
MAX_DEPTH = 5
MAX_PRINTED, MAX_ERROR = 600, 300  # Characters.
KINDS = {NotImplementedError: "blank", ValueError: "refused", BaseException: "crashed"}
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


@dataclass(frozen=True)
class Site:
    """Where the learner's code was when it stopped."""

    filename: str
    number: int
    line: str
    expression: str
    values: dict[str, Any]  # Of the names in the expression.
    helper: str  # The function, if it is not the answer itself,
    called_on: int  # and the answer's own line that led there.

    def __str__(self) -> str:
        return f"line {self.number}: {self.line}".rstrip(": ")


@dataclass(frozen=True)
class Outcome:
    kind: str  # "returned", "refused" (a ValueError), "crashed", "blank", "endless" or "borrowed".
    value: Any = None
    error: str = ""
    site: Site | None = None
    printed: str = ""

    @property
    def error_name(self) -> str:
        return self.error.partition(":")[0]


class Printed(io.StringIO):
    """Keeps only the start of what an answer prints."""

    def write(self, text: str) -> int:
        super().write(text[: MAX_PRINTED - self.tell()])
        if self.tell() == MAX_PRINTED:  # The guard does not trace a built-in, so an endless loop ends sooner.
            self.write = len  # type: ignore[method-assign, assignment]
        return len(text)


def _call(exercise: Exercise, function: Function, case: Case) -> Any:
    arguments = copy.deepcopy(case)
    value = plain(exercise.drive(function, *arguments) if exercise.drive else function(*arguments))
    return _shaped(value, exercise.shape) if fits(value, exercise.shape) else value


def _shaped(value: Any, shape: Any) -> Any:
    """A value that fits the shape, with lists and tuples just where the shape has them."""
    if isinstance(shape, Maybe) and value is not None:
        return _shaped(value, shape.shape)
    if isinstance(shape, list):
        return [_shaped(item, shape[0]) for item in value]
    return tuple(map(_shaped, value, shape)) if isinstance(shape, tuple) else value


def trusted(exercise: Exercise, function: Function, case: Case) -> Outcome:
    """Calls a reference answer or a named mistake."""
    try:
        return Outcome("returned", _call(exercise, function, case))
    except ValueError as error:
        return Outcome("refused", error=str(error))
    except Exception as error:
        return Outcome("crashed", error=type(error).__name__)


def attempt(exercise: Exercise, function: Function, case: Case, bounds: Bounds) -> Outcome:
    """Calls a learner's answer, keeping its prints and warnings off the screen."""
    guard, printed = Guard(bounds, exercise.may_use_library, exercise.max_lines), Printed()
    with redirect_stdout(printed), redirect_stderr(Printed()), warnings.catch_warnings(action="ignore"):
        try:
            value = guard.run(lambda: _call(exercise, function, case), getattr(function, "__globals__", {}))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            kind = guard.verdict or next(name for family, name in KINDS.items() if isinstance(error, family))
            said = f"{type(error).__name__}: {error}".rstrip(": ")[:MAX_ERROR]
            return Outcome(kind, None, said, _site_of(error, bounds), printed.getvalue())
    return Outcome(guard.verdict or "returned", value, "", None, printed.getvalue())


def _site_of(error: BaseException, bounds: Bounds) -> Site | None:
    trace, theirs = error.__traceback__, []
    while trace:
        if bounds.is_learners(trace.tb_frame.f_code.co_filename):
            theirs.append(trace)
        trace = trace.tb_next
    if not theirs:
        return None
    (place,) = traceback.extract_tb(theirs[-1], limit=1)
    number, known = place.lineno or 0, theirs[-1].tb_frame.f_locals
    line = linecache.getline(place.filename, number)
    expression = line.encode()[place.colno : place.end_colno].decode() if place.end_lineno == number else ""
    names = re.findall(r"(?<![.\w'\"])[A-Za-z_]\w*", expression)  # Neither attributes nor strings.
    values = {name: known[name] for name in names if name in known}
    helper = place.name if len(theirs) > 1 else ""
    return Site(place.filename, number, line.strip(), expression.strip(), values, helper, theirs[0].tb_lineno)


def plain(value: Any, depth: int = 0) -> Any:
    """An answer in built-in types, so that arrays, generators and NumPy's numbers all count."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool | int | str | bytes | set | frozenset) or inspect.isawaitable(value) or depth > MAX_DEPTH:
        return value
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return {key: plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, Iterable):
        items = [plain(item, depth + 1) for item in itertools.islice(value, MAX_ITEMS)]
        return tuple(items) if isinstance(value, tuple) else items
    return value


def fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, Maybe):
        return value is None or fits(value, shape.shape)
    if isinstance(shape, list):
        return isinstance(value, list | tuple) and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return isinstance(value, list | tuple) and len(value) == len(shape) and all(map(fits, value, shape))
    if shape in (int, float):  # An int of more bits would overflow a float.
        return isinstance(value, float) or (type(value) is int and value.bit_length() < 1000)
    return isinstance(value, shape)


def same(a: Any, b: Any) -> bool:
    """Equal, but for the kind of sequence and the rounding of 32-bit floats. Whole numbers, however large, are exact."""
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if fits(a, float) and fits(b, float):
        if a % 1 == b % 1 == 0:
            return bool(a == b)
        return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-6) or (math.isnan(a) and math.isnan(b))
    return type(a) is type(b) and bool(a == b)


def agree(a: Outcome, b: Outcome) -> bool:
    return a.kind == b.kind and same(a.value, b.value)


def fields(outcome: Outcome) -> dict[str, Any]:
    """The parts of a result that can be right or wrong by themselves, under the names that feedback gives them."""
    value = outcome.value
    if outcome.kind != "returned":
        return {outcome.kind: True}
    if isinstance(value, dict):
        return {f"your {key!r}": item for key, item in value.items()}
    if isinstance(value, tuple) and len(value) <= len(ORDINALS):
        return {f"the {ordinal} value": item for ordinal, item in zip(ORDINALS, value, strict=False)}
    if isinstance(value, list) and value and all(isinstance(row, tuple) for row in value):
        columns = zip(ORDINALS, zip(*value, strict=False), strict=False)
        return {f"the {ordinal} value in each tuple": list(column) for ordinal, column in columns}
    return {"each value in your list" if isinstance(value, list) else "your result": value}
