"""The downloads of learning platforms. Each is recognised by the archive as a whole, in whatever folders it lies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile
from operator import attrgetter
from typing import Any

import yaml

from workbook.classroom.intake import receipts
from workbook.classroom.intake.archive import Entry, Submission
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.running.submissions import EXCHANGE_FILES
from workbook.errors import InputError
from workbook.text import decoded

CANVAS = re.compile(
    r"(?P<name>.*?)(?:^|_)(?P<id>anon_[A-Za-z0-9]+|\d+)(?P<late>_LATE)?_(?:(?P<number>\d{3,})_|(?=(text|link)\.html$))"
)
MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+_?")
BLACKBOARD = re.compile(r"(?P<who>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_|(?=\.txt$))")
BRIGHTSPACE = re.compile(
    r"(?P<first>\d+)-(?P<second>\d+) - (?P<name>.+?) ?- (?P<day>\w+ \d+, \d{4}) (?P<hour>\d+?)[:_]?(?P<minute>\d\d)"
    r"\s(?P<half>[AP]M)(?: - )?"
)
GRADESCOPE = re.compile(r"submission_\d+$")


@dataclass(frozen=True)
class Upload:
    """A file in the download, and its `own` path, as the student had it. A later upload takes its `slot`."""

    entry: Entry
    own: Entry
    receipt: Receipt
    slot: str = ""


def recognise(entries: list[Entry]) -> tuple[str, list[Submission], list[Entry]]:
    """The platform that accounts for most of the notebooks, its submissions, and the entries that are left."""
    work = [entry for entry in entries if entry.may_hold_work]
    for read in (_moodle, _brightspace, _blackboard, _gradescope, _canvas):
        uploads = read(entries)
        named = {upload.entry for upload in uploads}
        left = [entry for entry in work if entry not in named]
        if uploads and 2 * len(left) <= len(work):
            students = defaultdict(list)
            for upload in uploads:
                students[upload.receipt.name, upload.receipt.id].append(upload)
            wrapping = len(_shared_start([entry.parts[:-1] for entry in work]))
            left = [entry.below(wrapping) for entry in left]
            return uploads[0].receipt.platform, list(map(_latest, students.values())), left
    return "", [], entries


def _latest(uploads: list[Upload]) -> Submission:
    """A student's last attempt, unless it has no notebook and an earlier one has."""
    order = attrgetter("receipt.order")
    useful = [upload for upload in uploads if upload.own.may_hold_work] or uploads
    last = {upload.slot: upload for upload in sorted(useful, key=order)}
    kept = [upload for upload in uploads if order(upload) == order(last.get(upload.slot, upload))]
    receipt = max(last.values(), key=order).receipt
    earlier = set(map(order, uploads)) - set(map(order, kept))
    if earlier:
        receipt.notes.append(f"the latest of {len(earlier) + 1} attempts counts")
    if receipt.sent and max(map(order, uploads)) > receipt.order:
        receipt.flags.append("the last attempt has no notebook, so an earlier one counts")
    return Submission(receipt, [upload.own for upload in kept if upload.own.name not in EXCHANGE_FILES])


def _matches(entries: list[Entry], pattern: re.Pattern[str]) -> Iterator[tuple[Entry, Entry, re.Match[str]]]:
    """Each entry with a part that begins with `pattern`, its path from there on, and the match."""
    for entry in entries:
        for at, part in enumerate(entry.parts):
            match = pattern.match(part)
            if match:
                rest = tuple(filter(None, (part[match.end() :], *entry.parts[at + 1 :])))
                yield entry, replace(entry, parts=rest), match
                break


def _shared_start(paths: Sequence[Sequence[str]]) -> list[str]:
    return [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))]


def _timed(receipt: Receipt, when: datetime) -> Receipt:
    receipt.sent, receipt.order = when.isoformat(" ", "seconds"), when.replace(tzinfo=UTC).timestamp()
    return receipt


def _moodle(entries: list[Entry]) -> list[Upload]:
    return [
        Upload(entry, own, Receipt(match["name"], receipts.MOODLE, match["id"], origin=match[0]))
        for entry, own, match in _matches(entries, MOODLE)
    ]


def _canvas(entries: list[Entry]) -> list[Upload]:
    uploads = []
    for entry, own, match in _matches(entries, CANVAS):
        name = re.sub(r"(?:^|_)(?:LATE|late)$", "", match["name"])
        late = name != match["name"] or bool(match["late"])
        origin, order = (match[0], int(match["number"])) if match["number"] else ("", 0)
        receipt = Receipt(name, receipts.CANVAS, match["id"], origin=origin, late=late, order=order)
        slot = re.sub(r"-\d+(?=\.\w+$)", "", "/".join(own.parts))  # Canvas adds -1 to a file that is sent again.
        uploads.append(Upload(entry, own, receipt, slot))
    return uploads if _ids_are_people(uploads) else []


def _ids_are_people(uploads: list[Upload]) -> bool:
    """False for names such as hw_2_20260001_one, which have Canvas's form with one "id" for everyone."""
    called = defaultdict(set)
    for upload in uploads:
        called[upload.receipt.id].add(upload.receipt.name)
    notebooks = {upload.slot for upload in uploads if upload.own.may_hold_work}
    is_one_for_all = len(called) == 1 and len(notebooks) > 1
    return not is_one_for_all and all(len(own) == 1 for own in called.values())


def _blackboard(entries: list[Entry]) -> list[Upload]:
    """Reads TITLE_USER_attempt_TIME. Both may hold underscores, but a .txt file names the user."""
    found = list(_matches(entries, BLACKBOARD))
    title = "_".join(_shared_start([match["who"].split("_")[:-1] for *_, match in found]))
    people = {match["who"]: ("", match["who"].removeprefix(f"{title}_")) for *_, match in found}
    for entry, own, match in found:
        if own.name == ".txt":
            with suppress(InputError):
                named = re.match(r"[^:\n]+: (.+) \((\S+)\)", decoded(entry.read(1e6)))
                if named and match["who"].endswith(f"_{named[2]}"):
                    people[match["who"]] = (named[1], named[2])
    uploads = []
    for entry, own, match in found:
        own = own.below(1) if own.name == ".txt" else own  # That is Blackboard's file, and not the student's.
        name, user = people[match["who"]]
        with suppress(ValueError):
            when = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
            uploads.append(Upload(entry, own, _timed(Receipt(name, receipts.BLACKBOARD, user), when)))
    return uploads


def _brightspace(entries: list[Entry]) -> list[Upload]:
    """Reads ID-ID - NAME - TIME. The id that varies is the student's, and the other the assignment's."""
    found = list(_matches(entries, BRIGHTSPACE))
    user = max(("first", "second"), key=lambda group: len({match[group] for *_, match in found}))
    uploads = []
    for entry, own, match in found:
        month, day, year = match["day"].replace(",", "").split()
        hour = int(match["hour"]) % 12 + (12 if match["half"] == "PM" else 0)
        with suppress(ValueError):
            when = datetime.strptime(f"{year} {month[:3]} {day} {hour}:{match['minute']}", "%Y %b %d %H:%M")
            uploads.append(Upload(entry, own, _timed(Receipt(match["name"], receipts.BRIGHTSPACE, match[user]), when)))
    return uploads


def _gradescope(entries: list[Entry]) -> list[Upload]:
    """Reads numbered folders, and the file that says who sent them. Each member of a group gets a copy."""
    submitters: dict[str, list[Receipt]] = {}
    for entry in entries:
        if entry.name == "submission_metadata.yml" and not any(map(GRADESCOPE.match, entry.parts)):
            try:
                listed = yaml.load(entry.read(), yaml.BaseLoader)  # It builds nothing but text, lists and mappings.
                submitters |= {folder: _submitters(about) for folder, about in listed.items()}
            except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError):
                name = "/".join(entry.parts)
                raise InputError(f"{name} is damaged, and only it says whose the hand-ins are") from None
    return [
        Upload(entry, own, receipt)
        for entry, own, match in _matches(entries if submitters else [], GRADESCOPE)
        for receipt in submitters.get(match[0]) or [Receipt(match[0], receipts.GRADESCOPE, doubt="has no sender")]
    ]


def _submitters(about: dict[str, Any]) -> list[Receipt]:
    found = []
    for person in about.get(":submitters") or []:
        email = str(person.get(":email", ""))
        receipt = Receipt(str(person.get(":name", "")), receipts.GRADESCOPE, str(person.get(":sid") or email), [email])
        created = about.get(":created_at")
        if created:
            when = datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", created))
            receipt = _timed(receipt, when.astimezone(UTC) if when.tzinfo else when)
        found.append(receipt)
    return found
