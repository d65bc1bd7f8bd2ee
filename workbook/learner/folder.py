"""Making a work folder, and bringing an older one up to date. Nothing that a learner typed is ever lost."""

import itertools
import json
import os
import shlex
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbook import edition, material
from workbook.course import Course
from workbook.errors import InputError
from workbook.learner.merge import merged
from workbook.notebook import read_cells, read_whole
from workbook.record import Record


@dataclass(frozen=True)
class Outdated:
    """A notebook of an earlier edition."""

    is_changed: bool  # Running it changes nothing; typing in it does.
    given: set[str]  # The fingerprints of the cells that the course wrote, then or now.


def bring_up_to_date(course: Course, folder: Path, update: bool, as_handout: bool = False) -> None:
    """Adds what is missing and refreshes what the learner has not changed. With `update`, it merges the rest.

    Each file is replaced whole or not at all, so a run that was interrupted is finished by the next.
    """
    try:
        if as_handout:
            material.write_whole(folder / material.HANDOUT, material.HANDOUT_TEXT.format(command=course.name).encode())
        _bring_up_to_date(course, folder, update)
    except OSError as error:
        advice = "Make it writable, or name another folder"
        raise InputError(f"cannot write in {folder}: {error.strerror}. {advice}") from None


def _bring_up_to_date(course: Course, folder: Path, update: bool) -> None:
    added, kept = material.lay_out(course.root, folder)
    renewed, waiting = 0, []
    for name in _own_notebooks(course, folder):
        path, newest = folder / name, course.root / name
        try:
            seen = path.read_bytes()
            old = _compare(course, folder, name)
        except (InputError, OSError) as error:
            print(f"Left as it is: {error}")
            continue
        if not old:
            continue
        Record(folder).note("visit", "an earlier version")
        if old.is_changed and not update:
            waiting.append(name)
            continue
        try:
            if old.is_changed:
                backup = _replace(path, seen, json.dumps(merged(path, newest, old.given), indent=1).encode() + b"\n")
                print(f"Carried your work into the new {name}. The old file is {backup.name}.")
            else:
                _replace(path, seen, newest.read_bytes()).unlink()
            renewed += 1
        except InputError as error:
            print(f"Left as it is: {error}")
    print(
        f"The course is in {folder}: {added} notebook{'' if added == 1 else 's'} added, {renewed} brought up to date, "
        f"{kept - renewed} left as they are."
    )
    if waiting:
        print("These are outdated, and were left because they hold your work:", *waiting, sep="\n  ")
        print(
            f"To carry it into the new versions, run `{course.name} start {_quoted(folder)} --update`. "
            "Each old file is kept beside the new one."
        )


def outdated(course: Course, folder: Path) -> list[Path]:
    found = []
    for name in _own_notebooks(course, folder):
        with suppress(InputError, OSError):
            if _compare(course, folder, name):
                found.append(name)
    return found


def _own_notebooks(course: Course, folder: Path) -> list[Path]:
    """The notebooks that may be replaced. A course folder has none, since its gradebook depends on them."""
    if not material.is_work_folder(folder):
        return []
    return material.notebooks(course.root, with_solutions=not material.is_handout(folder))


def _compare(course: Course, folder: Path, name: Path) -> Outdated | None:
    """How a notebook stands to the course's newest edition of it, or None if it is current."""
    saved, cells = read_whole(folder / name)
    theirs, newest = edition.fingerprints(cells), edition.fingerprints(read_cells(course.root / name))
    began_as = edition.stamped(saved)
    if not began_as:  # It is of the first edition, or an editor has stripped its metadata.
        first = edition.first(course, name)
        in_first, in_newest = len({*theirs} & {*first}), len({*theirs} & {*newest})
        began_as = first if in_first and in_first >= in_newest else newest
    return None if newest in (theirs, began_as) else Outdated(theirs != began_as, {*began_as, *newest})


def _replace(path: Path, seen: bytes, content: bytes) -> Path:
    """Replaces a file that still holds what was `seen`, and returns where the old file now is.

    An editor may save at any moment. So the old file is moved aside before it is compared, and none is written over.
    """
    path = path.resolve()  # A link stays a link.
    new, old = path.with_name(f".{path.name}.new"), _backup_name(path)
    material.write_whole(new, content)
    try:
        path.rename(old)
        if old.read_bytes() != seen or not _move_unless_taken(new, path):
            raise InputError(f"{path} was saved during the update; close it, and start again")
    finally:
        new.unlink(missing_ok=True)
        if not path.exists():
            _move_unless_taken(old, path)
    return old


def _move_unless_taken(source: Path, target: Path) -> bool:
    try:
        os.link(source, target)
    except OSError:  # The name is taken, or the drive has no hard links.
        if target.exists():
            return False
        source.rename(target)
    source.unlink(missing_ok=True)
    return True


def _backup_name(path: Path) -> Path:
    backup, numbers = path.with_stem(f"{path.stem}_before_update"), itertools.count(2)
    while os.path.lexists(backup):
        backup = path.with_stem(f"{path.stem}_before_update-{next(numbers)}")
    return backup


def _quoted(folder: Path) -> str:
    """As it is typed in a terminal. Windows's cmd.exe knows only double quotes."""
    return subprocess.list2cmdline([folder]) if os.name == "nt" else shlex.quote(str(folder))
