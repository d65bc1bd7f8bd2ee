"""The rows of JSON Lines or of a JSON document. A nested key is named by its path, as in `usage.prompt_tokens`."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from batchlib.errors import InputError
from batchlib.ops.files.reports import Record, is_report, requests_of, zipped
from batchlib.ops.files.text import COMMENT, Notes, check_size, some_lines

MOST_IN_A_DOCUMENT = 10_000_000  # Values. A document is in memory all at once.
MOST_KEYS = 1000  # Later ones are ignored, since an object that is keyed by ids would bring new columns without end.
DEEPEST = 6

# Fractions stay text, since as a float a Unix time would lose its last digits. pandas' own reader rounds them.
_DECODER = json.JSONDecoder(parse_float=str)
_NEXT_VALUE = re.compile(r"[^\s,]")


def read_json(text: str, knows: Callable[[str], bool], notes: Notes) -> pd.DataFrame:
    # JSON Lines has an object to a line, so there the limit is on a line.
    first_line = re.search(r"[\[{].*", text)
    is_lines = first_line and re.fullmatch(r"{.*}[,\s]*", first_line[0])
    largest = max(text.split("\n"), key=len) if is_lines else text
    check_size(sum(map(largest.count, ",[{")), MOST_IN_A_DOCUMENT, "in one JSON document: save a request to a line")

    values = _values(text, notes)
    opening = list(islice(values, 2))
    values = chain(opening, values)
    if len(opening) > 1 and isinstance(opening[0][1], dict) and not is_report(opening[0][1]):
        return _frame(values, "line")

    # Several arrays may have been saved one after another.
    records = [item for _, value in values for item in (value if isinstance(value, list) else [value])]
    if records and all(map(is_report, records)):
        records = requests_of(records, notes)
    elif len(records) == 1 and isinstance(opening[0][1], dict):
        records = _rows_in(records[0], knows)
    return _frame(enumerate(records, 1), "record")


def _values(text: str, notes: Notes) -> Iterator[tuple[int, Any]]:
    """The values that follow one another in the text, each with the line on which it starts."""
    line, start, end, comments = 1, 0, 0, []
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        if COMMENT.match(text, start):
            comments.append(line)
            end = text.find("\n", start) + 1 or len(text)
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, character {error.colno}"
            raise InputError(f"{place}: the JSON is broken or cut short; correct it, or save it again") from None
        except (ValueError, RecursionError):
            raise InputError(f"line {line} is nested too deeply, or has a number that is too long") from None
        yield line, value
    if comments:
        notes.append(f"skipped a comment on {some_lines(comments)}")


def _rows_in(document: Record, knows: Callable[[str], bool]) -> list[Record]:
    """The longest table in an object that has a known column. Failing that, the object is the only row."""
    tables = sorted(_tables(document), key=len, reverse=True)
    for rows in tables:
        if any(map(knows, _flat(rows[0]))):
            return rows
    # An array of rows with unknown names is still the better choice, since the error will list those.
    if tables and tables[0] in document.values() and len(tables[0]) > len(document):
        return tables[0]
    return [document]


def _tables(document: Record) -> Iterator[list[Record]]:
    """The arrays of objects, and the parallel lists, at any depth of an object."""
    lists = [value for value in document.values() if isinstance(value, list) and value]
    yield from (rows for rows in lists if all(isinstance(row, dict) for row in rows))
    if lists:
        yield zipped(document, max(map(len, lists)))
    for part in document.values():
        if isinstance(part, dict):
            yield from _tables(part)


def _frame(numbered: Iterator[tuple[int, Any]], counted_in: str) -> pd.DataFrame:
    """A column for each key, with None where a row lacks it."""
    numbers: list[int] = []
    columns: dict[str, list[Any]] = {}
    for row, (number, record) in enumerate(numbered):
        if not isinstance(record, dict):
            raise InputError(f"{counted_in} {number} is not a JSON object; give each row named keys")
        numbers.append(number)
        for name, value in _flat(record).items():
            if len(columns) == MOST_KEYS and name not in columns:
                continue
            cells = columns.setdefault(name, [])
            if len(cells) != row:
                cells += [None] * (row - len(cells))
            cells.append(value)
        check_size(row * len(columns))
    padded = {name: cells + [None] * (len(numbers) - len(cells)) for name, cells in columns.items()}
    return pd.DataFrame(padded, pd.Index(numbers, name=counted_in), dtype=object)


def _flat(record: Record, depth: int = 0) -> Record:
    """An object with the keys of those inside it. An inner object itself becomes whether it holds anything."""
    if depth == DEEPEST or dict not in map(type, record.values()):
        return record
    flat = dict(record)
    for name, value in record.items():
        if isinstance(value, dict):
            flat[name] = bool(value)
            flat |= {f"{name}.{inner}": cell for inner, cell in _flat(value, depth + 1).items()}
    return flat
