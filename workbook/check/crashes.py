"""A crash, a hang or a result of the wrong kind, put in terms of the learner's own names."""

import ast
import difflib
import linecache
import re

from workbook.check.exercise import Exercise
from workbook.check.outcome import Site, plain
from workbook.check.verdict import Failure
from workbook.check.words import describe, show

WHAT_HAPPENED = {
    r"IndexError: pop from": "takes from a list that is empty",
    r"KeyError: '(?:pop from an empty set|popitem\(\))": "takes from a collection that is empty",
    r"IndexError: only integers|TypeError: slice indices": "needs a whole number, and has something else",
    r"IndexError": "asks for a position that is not there",
    r"KeyError: (.*)": "asks for the key {}, which is not there",
    r"ZeroDivisionError": "divides by zero",
    r"ValueError: (min|max)\(\) .*empty": "asks for the {} of nothing",
    r"ValueError: (?:too many|not enough) values to unpack": "unpacks the wrong number of values",
    r"TypeError: .*'NoneType'": "uses a value that is None",
    r"TypeError: .*indices must be integers.*, not '?(?:numpy\.)?([a-z]+)": "needs a whole number, and has a {}",
    r"TypeError: '(?:numpy\.)?([a-z]+).* cannot be interpreted as an integer": "needs a whole number, and has a {}",
    r"TypeError: '(?:int|float|list|dict)' object is not callable": "calls something that is not a function",
    r"TypeError: '(?:int|float)' object is not (?:iterable|subscriptable)": "treats a single number as a list",
    r"TypeError: .*'coroutine' object": "uses a coroutine that was not awaited",
    r"TypeError: unsupported operand type\(s\) for \^": "uses `^`, which in Python is not a power: that is `**`",
    r"UnboundLocalError": "is used before it has been given a value",
    r"RecursionError": "calls itself without end",
    r"InvalidStateError: (?:Result|Exception) is not": "reads a future that is not done yet",
    r"InvalidStateError": "sets a future that is already done or cancelled",
    r"StopIteration": "asks for the next item when there is none",
}


def crash(exercise: Exercise, failure: Failure, with_values: bool) -> str | None:
    got, site, kind = failure.got, failure.got.site, failure.got.error.partition(":")[0]
    if not site:  # Then the code that drives the answer has refused what it was given.
        return got.error.partition(": ")[2] if exercise.drive and with_values else None
    where = f"on line {site.number}, `{site.expression or site.line}`" if site.line else f"line {site.number}"
    if re.match(r"(raise|assert)\b", site.line):
        if failure.expected.kind == "refused":
            return f"line {site.number} rightly refuses this input, but with {kind} in place of ValueError"
        if site.helper:  # It may be right to refuse what it was given.
            helper = f"`{site.helper}`, which line {site.called_on} leads to"
            return f"the statement allows this input, but {helper}, refuses what your code gives it"
        return f"line {site.number}, `{site.line}`, refuses an input that the statement allows"
    if missing := re.match(r"NameError: name '(\w+)'", got.error):
        close = difflib.get_close_matches(missing[1], exercise.parameters, n=1)
        why = f"may mean `{close[0]}`" if close else "is not defined or imported"
        return f"line {site.number} uses `{missing[1]}`, which {why}"
    values = _values(site) if with_values and kind != "ZeroDivisionError" else ""  # They may not be the divisor's.
    for error, words in WHAT_HAPPENED.items():
        match = re.match(error, got.error)
        if match and (with_values or kind != "KeyError"):  # The key may be part of a hidden input.
            return f"{where} {words.format(*match.groups())}{values}"
    return f"{where} raises {got.error if with_values else kind}{values}"


def hang(failure: Failure) -> str | None:
    site = failure.got.site
    if not site:
        return None
    try:
        cell = ast.parse("".join(linecache.getlines(site.filename)))
    except SyntaxError:  # The file has changed since it was run.
        cell = ast.parse("")
    loops = [node for node in ast.walk(cell) if isinstance(node, ast.While)]
    around = [loop for loop in loops if loop.lineno <= site.number <= (loop.end_lineno or 0)]
    if not around:
        return f"your code never finishes, and was stopped at {site}"
    return f"your code never gets out of the loop on line {around[0].lineno}, `while {ast.unparse(around[0].test)}`"


def _values(site: Site) -> str:
    simple = {
        name: value for name, value in site.values.items() if isinstance(value, int | float | list | tuple | None)
    }
    said = [f"`{name}` is {show(plain(value))}" for name, value in simple.items()]
    short = [each for each in said if len(each) < 50][:3]
    return f", as {' and '.join(short)}" if short else ""


def wrong_kind(exercise: Exercise, failure: Failure) -> str | None:
    """An answer of the wrong type, or an error that is returned."""
    value = failure.got.value
    if isinstance(value, Exception):
        return "you return the error, where it needs `raise`"
    if failure.kind != "shape":
        return None
    if value is None:
        return f"your function returns None on some inputs, so look for a case that has no `return` of {describe(exercise.shape)}"
    return f"your function returns {_kind_of(value)}, where it should return {describe(exercise.shape)}"


def _kind_of(value: object) -> str:
    if isinstance(value, tuple):
        kinds = ["None" if item is None else type(item).__name__ for item in value[:6]]
        return f"a tuple of ({', '.join(kinds)})"
    if isinstance(value, list) and value:
        kinds = sorted({"None" if item is None else type(item).__name__ for item in value})
        return f"a list that holds {' and '.join(kinds)}"
    return "a single number" if type(value) in (int, float) else f"a {type(value).__name__}"
