"""Making a work folder, and bringing an older one up to date. Nothing that a learner typed is ever lost."""

import hashlib
import itertools
import json
import os
import shlex
import subprocess
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from workbook import edition, material
from workbook.course import Course
from workbook.errors import InputError
from workbook.learner.merge import merged
from workbook.notebook import read_cells, read_whole
from workbook.record import Record


class State(Enum):
    CURRENT = auto()
    UNTOUCHED = auto()  # It is of an earlier edition, as it was given. It may have been run.
    CHANGED = auto()  # It is of an earlier edition, and the learner has changed its cells.


def bring_up_to_date(course: Course, folder: Path, update: bool, as_handout: bool = False) -> None:
    """Adds what is missing and refreshes what the learner has not changed. With `update`, it merges the rest.

    Each file is replaced whole or not at all, so a run that was interrupted is finished by the next.
    """
    try:
        if as_handout:
            material.write_whole(folder / material.HANDOUT, material.HANDOUT_TEXT.format(command=course.name).encode())
        _bring_up_to_date(course, folder, update)
    except OSError as error:
        raise InputError(
            f"cannot write in {folder}: {error.strerror}. Make it writable, or name another folder"
        ) from None


def _bring_up_to_date(course: Course, folder: Path, update: bool) -> None:
    added, kept = material.lay_out(course.root, folder)
    renewed, waiting = 0, []
    for name in _own_notebooks(course, folder):
        try:
            seen = _digest(folder / name)
            state, given = _state(course, folder, name)
        except (InputError, OSError) as error:
            print(f"Left as it is: {error}")
            continue
        if state is State.CURRENT:
            continue
        Record(folder).note("visit", "an earlier version")
        if state is State.CHANGED and not update:
            waiting.append(name)
            continue
        try:
            if state is State.UNTOUCHED:
                _replace(folder / name, seen, (course.root / name).read_bytes()).unlink()
            else:
                notebook = merged(folder / name, course.root / name, given)
                old = _replace(folder / name, seen, json.dumps(notebook, indent=1).encode() + b"\n")
                print(f"Carried your work into the new {name}. The old file is {old.name}.")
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
            if _state(course, folder, name)[0] is not State.CURRENT:
                found.append(name)
    return found


def _own_notebooks(course: Course, folder: Path) -> list[Path]:
    """Those of an instructor's course folder are never replaced, since its gradebook depends on them."""
    if not material.is_work_folder(folder):
        return []
    return material.notebooks(course.root, with_solutions=not material.is_handout(folder))


def _state(course: Course, folder: Path, name: Path) -> tuple[State, set[str]]:
    """Also gives the fingerprints of the cells that the course wrote for this notebook."""
    saved, cells = read_whole(folder / name)
    theirs, newest = edition.fingerprints(cells), edition.fingerprints(read_cells(course.root / name))
    began_as = edition.stamped(saved) or _likeliest(theirs, edition.first(course, name), newest)
    if newest in (theirs, began_as):
        return State.CURRENT, {*newest}
    return State.UNTOUCHED if theirs == began_as else State.CHANGED, {*began_as, *newest}


def _likeliest(theirs: list[str], first: list[str], newest: list[str]) -> list[str]:
    """A notebook that names no edition is of the first, or an editor has stripped its metadata, or it is not the course's."""
    shared_with_first, shared_with_newest = (len({*cells} & {*theirs}) for cells in (first, newest))
    return first if shared_with_first and shared_with_first >= shared_with_newest else newest


def _replace(path: Path, seen: bytes, content: bytes) -> Path:
    """Replaces a file whose digest is still `seen`, and returns where the old file now is.

    An editor may save at any moment. So the old file is moved aside before it is compared, and none is written over.
    """
    path = path.resolve()  # A link stays a link.
    new, old = path.with_name(f".{path.name}.new"), _backup_name(path)
    material.write_whole(new, content)
    try:
        path.rename(old)
        if _digest(old) != seen or not _move_unless_taken(new, path):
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
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (path.with_stem(f"{path.stem}_before_update{suffix}") for suffix in suffixes)
    return next(name for name in names if not os.path.lexists(name))


def _digest(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: there is no such notebook")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _quoted(folder: Path) -> str:
    """As it is typed in a terminal. Windows's cmd.exe knows only double quotes."""
    return subprocess.list2cmdline([folder]) if os.name == "nt" else shlex.quote(str(folder))
