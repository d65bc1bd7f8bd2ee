"""Internal: from an open CSV, TSV or JSON Lines file to columns of text."""

import re
from itertools import islice
from typing import TextIO

from batchlib.errors import InputError
from batchlib.files._columns import Sheet, Wanted
from batchlib.files._delimited import read_delimited
from batchlib.files._json_lines import read_json_lines
from batchlib.files._text import Notes, is_comment


def read_sheet(text: TextIO, wanted: Wanted, notes: Notes) -> Sheet:
    """The content decides the format, whatever the file is called."""
    top = list(islice(filter(None, map(str.strip, text)), 20))
    text.seek(0)
    if not top:
        raise InputError("is empty")
    start = next((line for line in top if not is_comment(line)), "")
    if re.match(r"[\[{]$|\[\s*[{\]]", start):
        raise InputError("is one JSON document, not JSON Lines: write one object on each line")
    is_json = any(re.match(r'{\s*"[^"]', line) for line in top)
    return (read_json_lines if is_json else read_delimited)(text, wanted, notes)
