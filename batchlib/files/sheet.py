"""From the text of a CSV, TSV or JSON file, or of an access log, to columns of text."""

import re
from itertools import islice

from batchlib.errors import InputError
from batchlib.files.access_log import REQUEST, access_records
from batchlib.files.columns import Sheet, Wanted
from batchlib.files.delimited import read_delimited
from batchlib.files.records import collect
from batchlib.files.text import Notes, check_values, is_comment

MOST_LINES = 5_000_000


def read_sheet(text: str, wanted: Wanted, notes: Notes) -> Sheet:
    """The content decides the format, whatever the file is called."""
    if "\r" in text and re.search(r"\r(?!\n)", text):  # The parsers take one before a newline as part of it.
        text = re.sub(r"\r\n?", "\n", text)
    if text.count("\n") > MOST_LINES:
        raise InputError(f"has more than the limit of {MOST_LINES:,} lines: read a part of it")
    lines = text.split("\n")
    check_values("one line", max(lines, key=len))
    top = list(islice(filter(None, map(str.strip, lines)), 20))
    if not top:
        raise InputError("is empty")
    start = next((line for line in top if not is_comment(line)), "")
    if re.match(r"[\[{]$|\[\s*[{\]]", start) or any(re.match(r'{\s*"[^"]', line) for line in top):
        from batchlib.files.json_text import read_json  # Only JSON needs msgspec.

        return read_json(lines, wanted, notes)
    if REQUEST.match(start):
        return collect(access_records(lines, notes), wanted)
    return read_delimited(lines, wanted, notes)
