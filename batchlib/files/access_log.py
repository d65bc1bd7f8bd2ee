"""A web server's access log in the combined format, which has no header. The names are those of nginx's variables."""

import re
from collections.abc import Iterator

from batchlib.errors import InputError
from batchlib.files.columns import BLOCK
from batchlib.files.records import Block, Record
from batchlib.files.text import Notes, is_comment, some_lines

_QUOTED = r'[^"\\]*(?:\\.[^"\\]*)*'
REQUEST = re.compile(
    r"(?:\S+ +\| )?"  # Docker Compose puts the container's name first.
    r'(?P<remote_addr>[^\s"]+)[^"\[]* \[(?P<time_local>\d\d/\w{3}/\d{4}:[^\]]+)\] '
    rf'"(?P<request>{_QUOTED})" (?P<status>\d{{3}}) \S+'
    rf'(?: "{_QUOTED}" "(?P<http_user_agent>{_QUOTED})")?'
)
# nginx writes times in seconds with three decimals. Without a label, the first is taken to be the whole request's.
_LABELLED = re.compile(r'\b(?:rt|request_time)[=:] ?"?(\d+\.\d+)')
_BARE = re.compile(r'(?<!\S)"?(\d{1,5}\.\d{3})"?(?!\S)')


def access_records(text: list[str], notes: Notes) -> Iterator[Block]:
    skipped: list[int] = []
    for start in range(0, len(text), BLOCK):
        found = {}
        for line, content in enumerate(map(str.strip, text[start : start + BLOCK]), start + 1):
            if match := REQUEST.match(content):
                found[line] = _record(match)
            elif is_comment(content):
                skipped.append(line)
            elif content:
                raise InputError(f"line {line} is not a request in the combined format; correct it or delete the line")
        if found:
            yield list(found), list(found.values())
    if skipped:
        notes.append(f"skipped a comment on {some_lines(skipped)}")


def _record(match: re.Match[str]) -> Record:
    record, rest = match.groupdict(), match.string[match.end() :]
    if rest and (took := _LABELLED.search(rest) or _BARE.search(rest)):
        record["request_time"] = took[1]
    return record
