"""Adding hand-ins to the course folder. One that is replaced moves to replaced/submitted, and none is deleted.

Which attempt counts follows from the platform's order of attempts, or else from whether the record has seen the files.
"""

import shutil
from pathlib import Path

from workbook import material
from workbook.classroom.folder import CourseFolder
from workbook.classroom.intake import receipts
from workbook.classroom.intake.arrival import Parcel
from workbook.classroom.intake.people import COPY
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.running import handin, result
from workbook.errors import InputError

REPLACES_MAIL = "takes the place of a notebook that you gave with --student: give that again if it is the later one"


def require_replaceable(folder: CourseFolder, chapter: str, students: list[str]) -> None:
    """An archive whose names happen to be those of a hub's accounts must not take the place of their work."""
    for student in students:
        place = folder.place("submitted", student, chapter)
        if handin.files(place) and not (place / COPY).exists():
            raise InputError(f"{place} holds a hand-in, which would be overwritten; use --student, or another --out")


def seen(folder: CourseFolder, chapter: str, student: str) -> list[str]:
    """The digests of the student's present hand-in and then of the earlier ones, from the oldest."""
    places = [folder.place("submitted", student, chapter), *_copies_in(_history(folder, chapter, student))]
    return [handin.digest(place) for place in places if place.exists()]


def file(folder: CourseFolder, chapter: str, student: str, parcel: Parcel, before: Receipt | None) -> str:
    """Returns what the instructor should be told, if the student had handed in something else."""
    place, new = folder.place("submitted", student, chapter), parcel.delivery.receipt
    was_seen, history = parcel.digest in seen(folder, chapter, student), _history(folder, chapter, student)
    if before is None or not handin.files(place):
        was_withdrawn = not place.exists() and receipts.load(folder.root, student, chapter) is None
        if was_seen and was_withdrawn and not new.by_hand and parcel.digest == seen(folder, chapter, student)[-1]:
            return f"{student} is left out, since you gave those files to another student; --student gives them back"
        with receipts.saving(folder.root, student, chapter, new):
            _install(parcel, place, None)
        return ""
    if parcel.digest == handin.digest(place):
        receipts.save(folder.root, student, chapter, before.repeated_by(new))
        return ""

    if why := _why_keep(parcel, before, was_seen):
        if not was_seen and parcel.refusal != result.WRONG_NOTEBOOK:
            _copy_whole(parcel.place, _next_in(history))
        receipts.save(folder.root, student, chapter, before.kept_over(new))
        return f"{student} keeps the hand-in that is on record, since {why}"

    if before.by_hand and not new.by_hand and not _copies_in(history):  # Nothing says which of the two came first.
        new.flags.append(REPLACES_MAIL)
    aside = _next_in(history)
    with receipts.saving(folder.root, student, chapter, new.following(before)):
        _install(parcel, place, aside)
    return f"{student} has a new hand-in. The one before is now {aside.relative_to(folder.root)}"


def _why_keep(parcel: Parcel, before: Receipt, was_seen: bool) -> str:
    new = parcel.delivery.receipt
    if new.by_hand:
        return ""
    if parcel.refusal in (result.WRONG_NOTEBOOK, result.NO_NOTEBOOK):
        return "this one has no notebook for the chapter"
    if new.order and before.order and new.platform == before.platform and new.order != before.order:
        return "this one is an earlier attempt" if new.order < before.order else ""
    if was_seen:
        return "these files came before it; to go back to them, give them with --student"
    return "you gave it yourself, and this one cannot be read" if before.by_hand and parcel.refusal else ""


def withdraw(folder: CourseFolder, chapter: str, student: str) -> None:
    """Takes a hand-in that has been given to its real owner out of this student's name."""
    for step in ("feedback", "autograded"):
        shutil.rmtree(folder.place(step, student, chapter), ignore_errors=True)
    place, aside = folder.place("submitted", student, chapter), _next_in(_history(folder, chapter, student))
    aside.parent.mkdir(parents=True, exist_ok=True)
    receipts.remove(folder.root, student, chapter)
    place.rename(aside)


def _history(folder: CourseFolder, chapter: str, student: str) -> Path:
    return folder.root / "replaced" / "submitted" / student / chapter


def _copies_in(history: Path) -> list[Path]:
    """Whole ones have a number for a name, unlike what an interrupted run leaves."""
    return sorted((path for path in history.glob("*") if path.name.isdigit()), key=lambda path: int(path.name))


def _next_in(history: Path) -> Path:
    return history / str(max((int(path.name) for path in _copies_in(history)), default=0) + 1)


def _staged(source: Path, target: Path) -> Path:
    """A copy beside `target`, which a rename puts in its place however full the disk is."""
    partial = target.with_name(f".{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    material.write_whole(partial / COPY, b"")
    for path in handin.files(source):
        material.write_whole(partial / path.relative_to(source), path.read_bytes())
    return partial


def _copy_whole(source: Path, target: Path) -> None:
    _staged(source, target).rename(target)


def _install(parcel: Parcel, place: Path, aside: Path | None) -> None:
    partial = _staged(parcel.place, place)
    if aside:
        if parcel.delivery.receipt.by_hand:  # Feedback can then still go back through the exchange.
            for name in handin.EXCHANGE_FILES:
                if (place / name).is_file() and not (place / name).is_symlink():
                    material.write_whole(partial / name, (place / name).read_bytes())
        aside.parent.mkdir(parents=True, exist_ok=True)
        place.rename(aside)
    elif place.exists():
        shutil.rmtree(place)  # It holds no file.
    partial.rename(place)
