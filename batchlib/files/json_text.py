"""JSON Lines, and whole JSON documents. pandas takes ten times as long over these, and rounds a Unix time."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from batchlib.errors import InputError
from batchlib.files.columns import BLOCK, Sheet, Wanted
from batchlib.files.records import Block, Record, collect, in_blocks
from batchlib.files.reports import is_report, records_in, requests_of
from batchlib.files.text import Notes, check_values, is_comment, some_lines

# Fractions stay text, since as a float a Unix time would lose its last digits.
_QUICK = msgspec.json.Decoder(float_hook=str)
_LENIENT = json.JSONDecoder(parse_float=str)  # It allows NaN, and says where a line goes wrong.
_NOT_SPACE = re.compile(r"\S")


def read_json(text: list[str], wanted: Wanted, notes: Notes) -> Sheet:
    start = next(line for line in map(str.strip, text) if line and not is_comment(line))
    if start.startswith("[") or (start.startswith("{") and not start.rstrip(",").endswith("}")):
        documents = list(_documents(text))
    else:
        blocks = _blocks(text, notes)
        opening = next(blocks)
        documents = opening[1]
        holds_the_rows = len(documents) == 1 and records_in(documents[0], wanted) != documents
        if not (is_report(documents[0]) or holds_the_rows):
            return collect(chain([opening], blocks), wanted)
        documents += [record for _, records in blocks for record in records]
    if len(documents) == 1 and isinstance(documents[0], list) and any(map(is_report, documents[0][:1])):
        documents = documents[0]
    if all(map(is_report, documents)):
        records = requests_of(documents, notes)
    elif len(documents) == 1:
        records = records_in(documents[0], wanted)
    else:  # Arrays that were saved one after another, or objects as jq prints them.
        records = records_in(
            [row for each in documents for row in (each if isinstance(each, list) else [each])], wanted
        )
    sheet = collect(in_blocks(records), wanted, "record")
    if wanted.numeric and len(documents) == 1 and records[0] is documents[0]:
        raise InputError("is one JSON object, with no array of requests in it")
    return sheet


def _documents(lines: list[str]) -> Iterator[Any]:
    """Values of any number of lines each, one after another."""
    text, at = "\n".join("" if line.startswith(("#", "//", "```")) else line for line in lines), 0
    check_values("one JSON document", text)
    while found := _NOT_SPACE.search(text, at):
        try:
            document, at = _LENIENT.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, character {error.colno}"
            raise InputError(f"{place}: the JSON is broken or cut short; correct it, or save it again") from None
        except (ValueError, RecursionError):
            raise InputError("holds JSON that is nested too deeply, or a number that is too long") from None
        yield document


def _blocks(text: list[str], notes: Notes) -> Iterator[Block]:
    """Some objects at a time, with their lines."""
    comments: list[int] = []
    for start in range(0, len(text), BLOCK):
        block = text[start : start + BLOCK]
        if records := _as_one_array(block):
            yield range(start + 1, start + len(block) + 1), records
        elif found := dict(_one_by_one(block, start + 1, comments)):
            yield list(found), list(found.values())
    if comments:
        notes.append(f"skipped a comment on {some_lines(comments)}")


def _as_one_array(block: list[str]) -> list[Record]:
    """Much the quicker way, if every line is an object."""
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        records: list[Record] = _QUICK.decode(f"[{','.join(block)}]")
        if len(records) == len(block) and set(map(type, records)) == {dict}:
            return records
    return []


def _one_by_one(block: list[str], first_line: int, comments: list[int]) -> Iterator[tuple[int, Record]]:
    for line, raw in enumerate(block, first_line):
        if not (content := raw.strip()):
            continue
        try:
            record, end = _LENIENT.raw_decode(content)
        except (ValueError, RecursionError) as error:
            if is_comment(content):
                comments.append(line)
                continue
            record, end = None, getattr(error, "pos", 0)
        if not isinstance(record, dict) or content[end:] not in ("", ","):
            at = len(raw) - len(raw.lstrip()) + end + 1
            raise InputError(f"line {line}, character {at}: this is not one JSON object; correct it or delete the line")
        yield line, record
