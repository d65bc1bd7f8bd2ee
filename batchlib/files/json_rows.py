"""The rows of JSON Lines or of a JSON document. A nested key is named by its path, as in `usage.prompt_tokens`."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from batchlib.errors import InputError
from batchlib.files.reports import Record, is_report, requests_of, zipped
from batchlib.files.text import COMMENT, Notes, some_lines

MOST_VALUES = 10_000_000  # In one document, which must be in memory all at once.
MOST_KEYS = 500  # An object with more is keyed by ids, and would bring new columns without end.
DEEPEST = 6
_BLOCK = 10_000  # The lines that are held as dictionaries at one time.

# Fractions stay text, since as a float a Unix time would lose its last digits. pandas' own reader rounds them.
_DECODER = json.JSONDecoder(parse_float=str)
_NEXT_VALUE = re.compile(r"[^\s,]")


def read_json(text: str, knows: Callable[[str], bool], notes: Notes) -> pd.DataFrame:
    # JSON Lines has an object to a line, so there the limit is on a line.
    first_line = re.search(r"[\[{].*", text)
    is_lines = first_line and re.fullmatch(r"{.*}[,\s]*", first_line[0])
    largest = max(text.split("\n"), key=len) if is_lines else text
    if sum(map(largest.count, ",[{")) > MOST_VALUES:
        raise InputError(f"has more than the limit of {MOST_VALUES:,} values in one document: save a request to a line")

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
        if any(map(knows, _flat(rows[:1]).columns)):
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
    blocks = []
    while block := list(islice(numbered, _BLOCK)):
        for number, record in block:
            if not isinstance(record, dict):
                raise InputError(f"{counted_in} {number} is not a JSON object; give each row named keys")
        numbers, records = zip(*block, strict=True)
        blocks.append(_flat(list(records)).set_axis(pd.Index(numbers, name=counted_in)))
    if len({name for frame in blocks for name in frame.columns}) > MOST_KEYS * DEEPEST:
        raise InputError(f"has more than the limit of {MOST_KEYS * DEEPEST:,} keys; give every {counted_in} the same")
    return pd.concat(blocks) if blocks else pd.DataFrame()


def _flat(records: list[Record], prefix: str = "", depth: int = 0) -> pd.DataFrame:
    """A column for each key, followed by those of the objects inside it."""
    if len(set().union(*records)) > MOST_KEYS:
        if not depth:
            raise InputError(f"has more than the limit of {MOST_KEYS} keys in its rows; give every row the same")
        return pd.DataFrame(index=range(len(records)))
    frame = pd.DataFrame(records, dtype=object).add_prefix(prefix)
    parts = [frame]
    for name in frame.columns:
        values = frame[name].tolist()
        if depth < DEEPEST and dict in set(map(type, values)):
            parts.append(_flat([value if isinstance(value, dict) else {} for value in values], f"{name}.", depth + 1))
            frame[name] = [bool(value) if isinstance(value, dict) else value for value in values]  # Frees its memory.
    return pd.concat(parts, axis="columns")
