"""The downloads of learning platforms. Each is recognised by the archive as a whole, in whatever folders it lies."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

import yaml

from workbook.classroom.intake import receipts
from workbook.classroom.intake.archive import Entry
from workbook.classroom.intake.receipts import Delivery, Receipt
from workbook.classroom.running import handin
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
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


@dataclass(frozen=True)
class Claim:
    """An entry of the archive that is a student's, and what the student called it. A later one takes its `slot`."""

    entry: Entry
    own: Entry
    receipt: Receipt
    slot: str = ""


def recognise(entries: list[Entry]) -> tuple[str, list[Delivery], list[Entry]]:
    """The platform that accounts for most of the notebooks, its hand-ins, and the entries that are left."""
    readers: list[Callable[[list[Entry]], list[Claim]]] = [_moodle, _brightspace, _blackboard, _gradescope, _canvas]
    work = {entry for entry in entries if entry.may_hold_work}
    for reader in readers:
        claims = reader(entries)
        claimed = {claim.entry for claim in claims}
        if claims and 2 * len(work & claimed) >= len(work):
            students = defaultdict(list)
            for claim in claims:
                students[claim.receipt.name, claim.receipt.id].append(claim)
            wrapping = len(_shared_start([entry.parts[:-1] for entry in work]))
            left = [entry.below(wrapping) for entry in entries if entry.may_hold_work and entry not in claimed]
            return claims[0].receipt.platform, [_latest(own) for own in students.values()], left
    return "", [], entries


def _latest(claims: list[Claim]) -> Delivery:
    """The last attempt counts, unless it has no notebook and an earlier one has."""
    useful = [claim for claim in claims if claim.own.may_hold_work] or claims
    last = {claim.slot: claim for claim in sorted(useful, key=lambda claim: claim.receipt.order)}
    kept = [claim for claim in claims if claim.receipt.order == last.get(claim.slot, claim).receipt.order]
    receipt = max(last.values(), key=lambda claim: claim.receipt.order).receipt
    if (attempts := len({claim.receipt.order for claim in claims} - {claim.receipt.order for claim in kept}) + 1) > 1:
        receipt.notes.append(f"the latest of {attempts} attempts counts")
    if receipt.sent and any(claim.receipt.order > receipt.order for claim in claims):
        receipt.flags.append("the last attempt has no notebook, so an earlier one counts")
    return Delivery(receipt, [claim.own for claim in kept if claim.own.name not in handin.EXCHANGE_FILES])


def _matches(entries: list[Entry], pattern: re.Pattern[str]) -> Iterator[tuple[Entry, Entry, re.Match[str]]]:
    """Entries with a part that begins with `pattern`: each as it is, and without all up to there."""
    for entry in entries:
        for at, part in enumerate(entry.parts):
            if match := pattern.match(part):
                rest = tuple(filter(None, (part[match.end() :], *entry.parts[at + 1 :])))
                yield entry, replace(entry, parts=rest), match
                break


def _shared_start(paths: Sequence[Sequence[str]]) -> list[str]:
    return [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))]


def _timed(receipt: Receipt, when: datetime) -> Receipt:
    return replace(receipt, sent=when.isoformat(" ", "seconds"), order=when.replace(tzinfo=UTC).timestamp())


def _moodle(entries: list[Entry]) -> list[Claim]:
    return [
        Claim(entry, own, Receipt(match["name"], receipts.MOODLE, match["id"], origin=match[0]))
        for entry, own, match in _matches(entries, MOODLE)
    ]


def _canvas(entries: list[Entry]) -> list[Claim]:
    """Canvas adds -1, -2 and so on to a file that is sent again."""
    claims = []
    for entry, own, match in _matches(entries, CANVAS):
        name = re.sub(r"(?:^|_)(?:LATE|late)$", "", match["name"])
        late = name != match["name"] or bool(match["late"])
        origin, order = (match[0], int(match["number"])) if match["number"] else ("", 0)
        receipt = Receipt(name, receipts.CANVAS, match["id"], origin=origin, late=late, order=order)
        claims.append(Claim(entry, own, receipt, re.sub(r"-\d+(?=\.\w+$)", "", "/".join(own.parts))))
    return claims if _ids_are_people(claims) else []


def _ids_are_people(claims: list[Claim]) -> bool:
    """Names such as hw_2_20260001_one and hw_2_20260002_two have Canvas's form, but their "id" is everyone's."""
    called = defaultdict(set)
    for claim in claims:
        called[claim.receipt.id].add(claim.receipt.name)
    notebooks = {claim.slot for claim in claims if claim.own.may_hold_work}
    is_one_for_all = len(called) == 1 and len(notebooks) > 1
    return not is_one_for_all and all(len(own) == 1 for own in called.values())


def _blackboard(entries: list[Entry]) -> list[Claim]:
    """A name begins TITLE_USER, and both may hold underscores. An attempt's receipt says who the user is."""
    found = list(_matches(entries, BLACKBOARD))
    title = "_".join(_shared_start([match["who"].split("_")[:-1] for *_, match in found]))
    people = {match["who"]: ("", match["who"].removeprefix(f"{title}_")) for *_, match in found}
    for entry, own, match in found:
        if own.name == ".txt":
            with suppress(InputError):
                named = re.match(r"[^:\n]+: (.+) \((\S+)\)", decoded(entry.read(1e6)))
                if named and match["who"].endswith(f"_{named[2]}"):
                    people[match["who"]] = (named[1], named[2])
    claims = []
    for entry, own, match in found:
        own = own.below(1) if own.name == ".txt" else own  # That is Blackboard's file, and not the student's.
        name, user = people[match["who"]]
        with suppress(ValueError):
            when = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
            claims.append(Claim(entry, own, _timed(Receipt(name, receipts.BLACKBOARD, user), when)))
    return claims


def _brightspace(entries: list[Entry]) -> list[Claim]:
    """One of the two numbers is the student's, and the other the assignment's."""
    found = list(_matches(entries, BRIGHTSPACE))
    user = max(("first", "second"), key=lambda group: len({match[group] for *_, match in found}))
    claims = []
    for entry, own, match in found:
        month, day, year = match["day"].replace(",", "").split()
        hour = int(match["hour"]) % 12 + (12 if match["half"] == "PM" else 0)
        with suppress(ValueError):
            when = datetime(int(year), MONTHS.index(month[:3]) + 1, int(day), hour, int(match["minute"]))
            claims.append(Claim(entry, own, _timed(Receipt(match["name"], receipts.BRIGHTSPACE, match[user]), when)))
    return claims


def _gradescope(entries: list[Entry]) -> list[Claim]:
    """Folders are numbered, and a file beside them says who sent each. Every member of a group gets its hand-in."""
    senders: dict[str, list[Receipt]] = {}
    for entry in entries:
        if entry.name == "submission_metadata.yml" and not any(map(GRADESCOPE.match, entry.parts)):
            try:
                listed = yaml.load(entry.read(), yaml.BaseLoader)  # It builds nothing but text, lists and mappings.
                senders |= {folder: _submitters(about) for folder, about in listed.items()}
            except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError):
                raise InputError(
                    f"{'/'.join(entry.parts)} is damaged, and only it says whose the hand-ins are"
                ) from None
    return [
        Claim(entry, own, receipt)
        for entry, own, match in _matches(entries if senders else [], GRADESCOPE)
        for receipt in senders.get(match[0]) or [Receipt(match[0], receipts.GRADESCOPE, doubt="has no sender")]
    ]


def _submitters(about: dict[str, Any]) -> list[Receipt]:
    found = []
    for person in about.get(":submitters") or []:
        email = str(person.get(":email", ""))
        receipt = Receipt(str(person.get(":name", "")), receipts.GRADESCOPE, str(person.get(":sid") or email), [email])
        if created := about.get(":created_at"):
            when = datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", created))
            receipt = _timed(receipt, when.astimezone(UTC) if when.tzinfo else when)
        found.append(receipt)
    return found
