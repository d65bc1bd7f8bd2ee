"""Internal: JSON Lines, one object to a line."""

import json
from array import array
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TextIO

from batchlib.errors import InputError
from batchlib.files._columns import Column, Sheet, Wanted, key
from batchlib.files._text import Notes, is_comment, shown, some_lines


def read_json_lines(text: TextIO, wanted: Wanted, notes: Notes) -> Sheet:
    lines = array("q")
    columns: dict[str, Column] = {}
    every_name: dict[str, None] = {}

    @lru_cache(maxsize=1024)
    def places(names: tuple[str, ...]) -> list[tuple[list[str], str]]:
        """Where the values of an object with these keys go. Every object must give the same columns."""
        every_name.update(dict.fromkeys(names))
        chosen = {role: names[at] for role, at in wanted.choose(list(names)).items()}
        if not columns:
            columns.update({role: Column(name, [], lines) for role, name in chosen.items()})
        here, there = set(chosen.values()), {column.name for column in columns.values()}
        for own, other, state in ((there, here, "is missing, but is on"), (here, there, "is not on")):
            if odd := sorted(name for name in own if key(name) not in map(key, other)):
                raise InputError(f"the key {shown(odd[0])} {state} line {lines[0]}; give every line the same keys")
        return [(columns[role].cells, name) for role, name in chosen.items()]

    for line, record in _objects(text, notes):
        try:
            for cells, name in places(tuple(record)):
                value = record[name]
                cells.append("null" if value is None else str(value))
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        lines.append(line)
    return Sheet(list(every_name), columns, None)


def _objects(text: TextIO, notes: Notes) -> Iterator[tuple[int, dict[str, Any]]]:
    decode = json.JSONDecoder(parse_float=str).raw_decode  # As a float, a Unix time would lose its last digits.
    comments = []
    for line, raw in enumerate(text, 1):
        if not (content := raw.strip()):
            continue
        try:
            record, end = decode(content)
        except (ValueError, RecursionError) as error:
            if is_comment(content):
                comments.append(line)
                continue
            record, end = None, getattr(error, "pos", 0)
        if not isinstance(record, dict) or content[end:] not in ("", ","):
            at = len(raw) - len(raw.lstrip()) + end + 1
            raise InputError(f"line {line}, character {at}: this is not one JSON object; correct it or delete the line")
        yield line, record
    if comments:
        notes.append(f"skipped a comment on {some_lines(comments)}")
