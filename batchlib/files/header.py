"""Finding a table's header and its delimiter, below any titles. Libraries that sniff for these fail on titles."""

import csv
import re
from typing import NamedTuple

from batchlib.errors import InputError
from batchlib.files.columns import Wanted

WITHIN_LINES = 100


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


class Likeness(NamedTuple):
    """How much a line looks like the header. An earlier field outweighs all the later ones."""

    has_a_known_name: bool
    signs: int  # One for each known name, and one if no cell is a number.
    width: int  # 0 if some cell is a number.
    has_numbers_below: bool


def find_header(lines: list[str], wanted: Wanted) -> Header:
    """Of lines that look equally like it, the first."""
    top, candidates = lines[:WITHIN_LINES], []
    for line, content in enumerate(top, 1):
        below = next((later for later in top[line:] if later.strip()), "")
        for delimiter in "\t,;|":  # A single column gets the tab, which leaves its decimal commas whole.
            names = _names(content, delimiter)
            candidates.append((_likeness(names, below, wanted), Header(line, delimiter, names)))
    likeness, header = max(candidates, key=lambda candidate: candidate[0])
    if not likeness.signs:
        raise InputError(f"has no header in its first {WITHIN_LINES} lines: add a line that names the columns")
    return header


def _names(content: str, delimiter: str) -> list[str]:
    row = next(csv.reader([content[:100_000].lstrip("#")], delimiter=delimiter, skipinitialspace=True), [])
    names = [name.strip() for name in row]
    while names and not names[-1]:
        names.pop()
    return names


def _likeness(names: list[str], below: str, wanted: Wanted) -> Likeness:
    known = sum(wanted.knows(name) for name in names if len(name) < 200)
    all_words = bool(names) and not any(re.match(r"[-+]?\d(?![\d.]*%)", name) for name in names)  # "99%" is a name.
    return Likeness(
        has_a_known_name=known > 0,
        signs=known + 1 if all_words else known,
        width=len(names) if all_words else 0,
        has_numbers_below=any(map(str.isdigit, below)),
    )
