"""Looking an archive over, in a scratch folder, before any of it reaches the course folder."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from workbook.classroom.intake import archive, names, platforms
from workbook.classroom.intake.folders import Sorter
from workbook.classroom.intake.receipts import Delivery, Receipt
from workbook.classroom.running import handin, result
from workbook.course import Course
from workbook.errors import InputError

OUTNUMBERED = 4  # In another chapter's archive, a student or two may have sent this chapter by mistake.


@dataclass(frozen=True)
class Parcel:
    """A delivery whose files are in `place`. `refusal` is the status that it will get if it cannot be graded."""

    delivery: Delivery
    place: Path
    refusal: str
    digest: str


@contextmanager
def unpacked(source: Path, course: Course, sorter: Sorter, student: str | None) -> Iterator[tuple[str, list[Parcel]]]:
    """The layout of `source`, and its hand-ins. With `student`, all of it is theirs."""
    with archive.listing(source) as entries, tempfile.TemporaryDirectory() as scratch:
        if student:
            layout, deliveries = "one student's work", [Delivery(Receipt(student), sorter.for_this_chapter(entries))]
        else:
            layout, deliveries = sort(entries, sorter)
        parcels, others = [], Counter[str]()
        for number, delivery in enumerate(deliveries):
            place = Path(scratch, str(number))
            delivery.receipt.other_files = archive.copy(delivery.entries, place)
            found, refusals = handin.notebooks(place, course, sorter.chapter)
            parcels.append(Parcel(delivery, place, "" if found else handin.status_of(refusals), handin.digest(place)))
            others.update(set() if found else {each.chapter for each in refusals if each.chapter})
        _require_this_chapter(source, sorter.chapter, parcels, others)
        yield layout, parcels


def sort(entries: list[archive.Entry], sorter: Sorter) -> tuple[str, list[Delivery]]:
    platform, named, rest = platforms.recognise(entries)
    if not platform:
        platform, named, rest = platforms.recognise([each for entry in entries for each in _sections(entry, sorter)])
    plain = sorter.deliveries(rest)
    if platform:
        return f"a {platform} download" + (f" with {len(plain)} more added to it" if plain else ""), [*named, *plain]
    sections = sorted({each.section for each in plain} - {""})
    return "a file or folder for each student" + (f", in {', '.join(sections)}" if len(sections) > 1 else ""), plain


def _sections(entry: archive.Entry, sorter: Sorter) -> list[archive.Entry]:
    """A zip file that may hold several students' work is opened, and then counts as a folder."""
    if entry.open and entry.name.lower().endswith(".zip"):
        with suppress(InputError):
            inside = [each.below(len(entry.parts)) for each in entry.unzipped()]
            section = names.stem(entry.name)
            if platforms.recognise(inside)[1][1:] or len(sorter.senders_in(inside)) > 1:
                return [replace(each, parts=(*entry.parts[:-1], section, *each.parts)) for each in inside]
    return [entry]


def _require_this_chapter(source: Path, chapter: str, parcels: list[Parcel], others: Counter[str]) -> None:
    """A damaged notebook may be this chapter's, unless all that can be read is something else."""
    refusals = Counter(parcel.refusal for parcel in parcels)
    ours = refusals[""] or (0 if refusals[result.WRONG_NOTEBOOK] else refusals[result.UNREADABLE])
    other, count = others.most_common(1)[0] if others else ("", 0)
    if not ours or count > OUTNUMBERED * ours:
        amount = f"only {ours} of its {len(parcels)} hand-ins" if ours else "no hand-ins"
        instead = f"; it looks like {other}" if other else ""
        raise InputError(f"{source} holds {amount} for {chapter}{instead}. Nothing was changed")
