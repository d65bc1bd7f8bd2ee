"""Listing what a folder or a zip file holds, and copying one student's part of it."""

import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.running import submissions
from workbook.errors import InputError, is_storage_failure
from workbook.notebook import MAX_MB

MAX_ARCHIVE_MB = 2000
MAX_STUDENT_MB = 200
MAX_ENTRIES = 50_000
MAX_NAME_BYTES = 200
UTF_8_FLAG = 0x800

DAMAGE = (OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Entry:
    """A file, or a folder if it cannot be opened."""

    parts: tuple[str, ...]
    size: int = 0
    open: Callable[[], IO[bytes]] | None = None

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else ""

    @property
    def folder(self) -> str:
        """The outermost one that it is in, if any."""
        return self.parts[0] if len(self.parts) > 1 else ""

    @property
    def is_zip(self) -> bool:
        return self.name.lower().endswith(".zip")

    @property
    def may_hold_work(self) -> bool:
        return bool(self.open) and (submissions.is_notebook(self.name) or self.is_zip)

    def below(self, depth: int) -> "Entry":
        return replace(self, parts=self.parts[depth:])

    def unzipped(self) -> list["Entry"]:
        """What this zip file holds, as if it were a folder."""
        inner = _listed(_opened(io.BytesIO(self.read()), self.name), self.name, MAX_STUDENT_MB)
        return [replace(entry, parts=self.parts + entry.parts) for entry in inner]

    def require_within(self, most_bytes: float) -> None:
        if self.size > most_bytes:
            raise InputError(f"{self.name} is too large: a file may have {MAX_MB} MB, and a hand-in {MAX_STUDENT_MB}")

    def read(self, most_bytes: float = MAX_MB * 1e6) -> bytes:
        assert self.open
        self.require_within(most_bytes)
        try:
            with self.open() as file:
                return file.read()
        except DAMAGE:
            raise InputError(f"{self.name} cannot be unpacked or read") from None


class Submission(NamedTuple):
    """One student's files in a download. `section` is the folder that they share with others'."""

    receipt: Receipt
    entries: list[Entry]
    section: str = ""


@contextmanager
def listing(source: Path) -> Iterator[list[Entry]]:
    if source.is_dir():
        folders = [path for path in sorted(source.iterdir()) if path.is_dir() and not submissions.is_ignored(path.name)]
        entries = [Entry(_normal(path.name)) for path in folders]
        entries += [_on_disk(path, path.relative_to(source).as_posix()) for path in submissions.files(source)]
        if len(entries) > MAX_ENTRIES:
            raise InputError(f"{source} holds more than {MAX_ENTRIES} files")
        yield entries
    elif not source.exists():
        raise InputError(f"{source}: there is no such folder or file")
    elif submissions.is_notebook(source.name):
        yield [_on_disk(source, source.name)]
    else:
        with _opened(source, str(source)) as archive:
            yield _listed(archive, str(source), MAX_ARCHIVE_MB)


def _on_disk(path: Path, name: str) -> Entry:
    return Entry(_normal(name), path.stat().st_size, partial(io.FileIO, path))


def _normal(name: str) -> tuple[str, ...]:
    # macOS writes a letter and its accent apart, and a name on disk need not be text at all.
    text = unicodedata.normalize("NFC", name).encode(errors="replace").decode()
    return tuple(part for part in text.split("/") if part not in ("", "."))


def _opened(file: Path | IO[bytes], label: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except DAMAGE:
        raise InputError(f"{label} is neither a folder nor a zip file nor a notebook, or is damaged") from None


def _listed(archive: zipfile.ZipFile, label: str, most_mb: int) -> list[Entry]:
    # The declared sizes can be trusted: `zipfile` reads no more than they say.
    infos = archive.infolist()
    if len(infos) > MAX_ENTRIES or sum(info.file_size for info in infos) > most_mb * 1e6:
        raise InputError(f"{label} unpacks to more than {most_mb} MB or {MAX_ENTRIES} files")
    entries = []
    for info in infos:
        name = _decoded(info).replace("\\", "/")
        parts = _normal(name)
        if ".." in parts or re.match(r"/|[A-Za-z]:/", name):
            raise InputError(f"{label} has an entry that points outside its folder: {name!r}")
        if parts and not any(map(submissions.is_ignored, parts)):
            entries.append(Entry(parts, info.file_size, None if name.endswith("/") else partial(archive.open, info)))
    return entries


def _decoded(info: zipfile.ZipInfo) -> str:
    # Many tools write UTF-8 names without the flag that says so.
    try:
        return info.filename if info.flag_bits & UTF_8_FLAG else info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def safe(name: str) -> str:
    """A name that every file system accepts, and that nbgrader does not take for a pattern."""
    name = re.sub(r'[<>:"/\\|?*\[\]\x00-\x1f\ud800-\udfff]', "_", name).strip(" .") or "_"
    name = name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore")
    return f"_{name}" if re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name) else name


def copy(entries: list[Entry], target: Path) -> list[str]:
    """Copies the files that grading reads, and those in a student's own zip file. Returns the names of the others."""
    target.mkdir(parents=True)
    room, problems, others = MAX_STUDENT_MB * 1e6, [], []
    pending = [(entry, True) for entry in reversed(entries)]
    while pending:
        entry, outermost = pending.pop()
        is_wanted = entry.may_hold_work or entry.name.endswith(".py") or entry.name in submissions.EXCHANGE_FILES
        if not (entry.open and is_wanted) or (entry.is_zip and not outermost):
            others += [entry.name] if entry.open and entry.name else []
            continue
        try:
            entry.require_within(room)
            room -= entry.size
            if entry.is_zip:
                pending += [(inner, False) for inner in entry.unzipped()]
            else:
                _write(entry.read(), target, entry)
        except InputError as error:
            problems.append(str(error))
    if problems:
        (target / submissions.LEFT_OUT).write_text("\n".join(problems), encoding="utf-8", errors="replace")
    return others


def _write(content: bytes, target: Path, entry: Entry) -> None:
    path = target.joinpath(*map(safe, entry.parts))
    try:
        while path.exists():
            path = path.with_name(f"_{path.name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        if is_storage_failure(error):
            raise
        raise InputError(f"{entry.name} cannot be copied: {error.strerror}") from None
