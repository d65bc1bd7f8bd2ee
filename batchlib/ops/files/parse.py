"""From a CSV file, JSON, a web server's access log or a DataFrame, to a `Table`. The content decides the format."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice

import numpy as np
import pandas as pd

from batchlib.errors import InputError
from batchlib.ops.files.json_rows import read_json
from batchlib.ops.files.table import Mask, Table, apply, where
from batchlib.ops.files.text import COMMENT, FilePath, Notes, check_size, read_text, shown, some_lines

Knows = Callable[[str], bool]  # Whether a name is one that the reader is looking for.

MOST_LINES = 5_000_000
HEADER_WITHIN = 100  # Lines.
_TOTAL = re.compile(r"(?i)(grand |sub)?totals?\s*:?\s*")

# nginx's and Apache's "combined" format, under the names of nginx's variables.
_QUOTED = r'[^"\\]*(?:\\.[^"\\]*)*'
_ACCESS = re.compile(
    r"(?:\S+ +\| )?"  # Docker Compose puts the container's name first.
    r'(?P<remote_addr>[^\s"]+)[^"\[]* \[(?P<time_local>\d\d/\w{3}/\d{4}:[^\]]+)\] '
    rf'"(?P<request>{_QUOTED})" (?P<status>\d{{3}}) \S+(?: "{_QUOTED}" "(?P<http_user_agent>{_QUOTED})")?'
    # The duration has a label, or else is the first number with three decimals.
    r'(?:(?:.*?\b(?:rt|request_time)[=:] ?"?|.*?\s"?(?=\d{1,5}\.\d{3}"?(?!\S)))(?P<request_time>\d+\.\d+))?'
)


def read_table(source: FilePath | pd.DataFrame, knows: Knows, notes: Notes, decimal: str | None) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal must be "." or ",", not {shown(decimal)}')
    if isinstance(source, pd.DataFrame):
        frame, delimiter = source.rename(columns=str).rename_axis("row"), ""
    else:
        frame, delimiter = _parse(read_text(source), knows, notes)
    if frame.empty:
        raise InputError("has no rows of data")
    return Table(frame, notes, delimiter, decimal)


def _parse(text: str, knows: Knows, notes: Notes) -> tuple[pd.DataFrame, str]:
    if text.count("\n") > MOST_LINES:
        raise InputError(f"has more than the limit of {MOST_LINES:,} lines: read a part of it")
    check_size(sum(map(text.count, ",;|\t[{")))
    lines = (line[0] for line in re.finditer(r"\S.*", text))
    top = list(islice((line for line in lines if not COMMENT.match(line)), 20))
    if not text.strip():
        raise InputError("is empty")
    if top and (re.match(r"[\[{]\s*$|\[\s*[{\]]", top[0]) or any(re.match(r'{\s*"[^"]', line) for line in top)):
        return read_json(text, knows, notes), ""
    if top and _ACCESS.match(top[0]):
        return _read_access_log(text), ""
    return _read_delimited(text, knows, notes)


def _read_access_log(text: str) -> pd.DataFrame:
    rows = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        request = _ACCESS.match(line)
        if request:
            rows[number] = request.groups()
        elif line and not COMMENT.match(line):
            raise InputError(f"line {number} is not a request in the combined format; correct it or delete the line")
    frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="line"), list(_ACCESS.groupindex), object)
    return frame.dropna(axis="columns", how="all")


def _read_delimited(text: str, knows: Knows, notes: Notes) -> tuple[pd.DataFrame, str]:
    top = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    header_line, delimiter, names = _find_header(top, knows)
    titles = [number for number, line in enumerate(top[: header_line - 1], 1) if line.strip(',;|" \t')]
    if titles:
        notes.append(f"skipped {some_lines(titles)}, above the header")
    body = "".join(text.split("\n", header_line)[header_line:])
    frame = _read_cells(body, delimiter, len(names) + 1, header_line + 1, notes)  # The last column shows any overflow.

    frame = frame[_holds_data(frame, names, knows, notes)]
    frame, overflow = frame.iloc[:, :-1], frame.iloc[:, -1]
    too_wide = frame.index[where(overflow, str.strip)]
    if len(too_wide):
        raise InputError(
            f"line {too_wide[0]} goes on past the header's last column, {shown(names[-1])}; "
            "put quotes around a cell that holds the delimiter, or name the extra column"
        )
    return frame.set_axis(names, axis="columns"), delimiter if len(names) > 1 else ""


def _holds_data(frame: pd.DataFrame, names: list[str], knows: Knows, notes: Notes) -> Mask:
    """All rows but empty ones, comments, totals and repeats of the header."""
    # Nearly all rows start with a digit, and those need no closer look.
    odd = frame[~np.strings.isdigit(frame[0].to_numpy("U1"))]
    cells = np.array([apply(odd[column], str.strip) for column in odd]).T
    is_comment = where(odd[0], COMMENT.match)
    if not knows(names[0]):  # Then "#1" may be the label of a whole row.
        is_comment &= cells[:, len(names) - 1] == ""
    skipped = {
        "a comment": is_comment,
        "a total": where(odd[0], _TOTAL.fullmatch),
        "a repeat of the header": np.mean(cells[:, :-1] == [name or None for name in names], axis=1) > 0.5,
    }
    for what, rows in skipped.items():
        if rows.any():
            notes.append(f"skipped {what} on {some_lines(odd.index[rows].tolist())}")
    is_empty = (cells == "").all(axis=1)
    return ~frame.index.isin(odd.index[np.any([is_empty, *skipped.values()], axis=0)])


def _find_header(lines: list[str], knows: Knows) -> tuple[int, str, list[str]]:
    """The number, delimiter and names of the first line that has the most known names, and then the most names."""
    best_score, header = (0, 0), None
    for number, line in enumerate(lines, 1):
        for delimiter in "\t,;|":  # A single column gets the tab, which leaves its decimal commas whole.
            content = line[:100_000].lstrip("#").rstrip(f'{delimiter} "')  # csv refuses a longer cell.
            names = [name.strip() for name in next(csv.reader([content], delimiter=delimiter, skipinitialspace=True))]
            has_numbers = any(re.match(r"[-+]?\d(?![\d.]*%)", name) for name in names)  # "99%" is a name.
            score = sum(map(knows, names)), 0 if has_numbers else len(names)
            if score > best_score:
                best_score, header = score, (number, delimiter, names)
    if header is None:
        raise InputError(f"has no header in its first {HEADER_WITHIN} lines: add a line that names the columns")
    return header


def _read_cells(body: str, delimiter: str, width: int, first_line: int, notes: Notes) -> pd.DataFrame:
    """The first `width` cells of every row, empty rows included, under the line on which the row starts."""
    lines = body.count("\n") + 1
    check_size(lines * width)
    numbers = delimiter.join(map(str, range(width)))  # As a header, so that pandas knows the width.
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{numbers}\n{body}\n".encode()),
            sep=delimiter,
            usecols=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).rename(columns=int)
    except pd.errors.ParserError as error:
        row = re.search(r"starting at row (\d+)", str(error))
        line = first_line + (int(row[1]) - 1 if row else 0)
        raise InputError(f'line {line} or a later one has a quote (") that is never closed; close it') from None
    starts = first_line + np.arange(len(frame))
    if len(frame) < lines:
        breaks = np.sum([frame[column].str.count("\n") for column in frame], axis=0)
        starts += np.cumsum(breaks) - breaks
        notes.append(f"read a quoted cell of several lines as one, at {some_lines(starts[breaks > 0].tolist())}")
    return frame.set_axis(pd.Index(starts, name="line"))
