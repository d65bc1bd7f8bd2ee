"""Splitting a download into submissions, and unpacking them outside the course folder."""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from workbook import material
from workbook.classroom.intake import archive, names, platforms
from workbook.classroom.intake.archive import Entry, Submission
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.running import result, submissions
from workbook.course import Course
from workbook.errors import InputError

NOT_WORK = re.compile(r"(?i)(index|readme)\..*|.*\.(csv|xlsx?|ya?ml)")
COPY_NUMBER = re.compile(r" ?\(\d+\)$")
SECTIONS, STUDENTS = "sections", "students"
OUTNUMBERED = 4  # In another chapter's download, a student or two may have sent this chapter.


@dataclass
class Unpacked:
    receipt: Receipt
    place: Path
    digest: str
    refusal: str  # The status that it will get, if it cannot be graded.


class Reader:
    """Reads one chapter's downloads. `folders` is SECTIONS or STUDENTS, if the instructor has said."""

    def __init__(self, course: Course, chapter: str, is_student: Callable[[str], bool], folders: str | None) -> None:
        self.course, self.chapters, self.chapter = course, set(course.assignments), chapter
        self.is_student, self.folders = is_student, folders

    @contextmanager
    def unpacked(self, source: Path, student: str | None) -> Iterator[tuple[str, list[Unpacked]]]:
        """The layout of `source`, in words, and its submissions. With `student`, all of it is theirs."""
        if not student and submissions.is_notebook(source.name) and self._is_nameless(names.stem(source.name)):
            raise InputError(f"{source.name} does not say whose it is: add --student and their name")
        with archive.listing(source) as entries, tempfile.TemporaryDirectory() as scratch:
            if student:
                layout, found = "one student's work", [Submission(Receipt(student), self._this_chapter(entries))]
            else:
                layout, found = self.split(entries)
            unpacked, other_chapters = [], Counter[str]()
            for number, submission in enumerate(found):
                place = Path(scratch, str(number))
                submission.receipt.other_files = archive.copy(submission.entries, place)
                notebooks, refusals = submissions.read(place, self.course, self.chapter)
                status = "" if notebooks else submissions.status_of(refusals)
                unpacked.append(Unpacked(submission.receipt, place, submissions.digest(place), status))
                if not notebooks:
                    other_chapters.update({refusal.chapter for refusal in refusals} - {""})
            self._require_this_chapter(source, unpacked, other_chapters)
            yield layout, unpacked

    def split(self, entries: list[Entry]) -> tuple[str, list[Submission]]:
        platform, named, rest = platforms.recognise(entries)
        if not platform:
            platform, named, rest = platforms.recognise([part for entry in entries for part in self._opened(entry)])
        plain = list(self._in_folder(rest, "", self.folders))
        self._flag_names(plain)
        if platform:
            return f"a {platform} download" + (f" with {len(plain)} more added to it" if plain else ""), named + plain
        sections = sorted({submission.section for submission in plain} - {""})
        return "a file or folder for each student" + (f", in {', '.join(sections)}" if len(sections) > 1 else ""), plain

    def _require_this_chapter(self, source: Path, unpacked: list[Unpacked], other_chapters: Counter[str]) -> None:
        refusals = Counter(submission.refusal for submission in unpacked)
        ours = refusals[""]
        if not ours and not refusals[result.WRONG_NOTEBOOK]:  # Damaged notebooks may be this chapter's.
            ours = refusals[result.UNREADABLE]
        other, count = other_chapters.most_common(1)[0] if other_chapters else ("", 0)
        if not ours or count > OUTNUMBERED * ours:
            amount = f"only {ours} of its {len(unpacked)} hand-ins" if ours else "no hand-ins"
            instead = f"; it looks like {other}" if other else ""
            raise InputError(f"{source} holds {amount} for {self.chapter}{instead}. Nothing was changed")

    def _opened(self, entry: Entry) -> list[Entry]:
        """A zip file with several students' work, as a folder. Any other entry stays as it is."""
        if entry.open and entry.is_zip:
            with suppress(InputError):
                inner = [part.below(len(entry.parts)) for part in entry.unzipped()]
                if len(platforms.recognise(inner)[1]) > 1 or len(self._names_in(inner)) > 1:
                    folder = (*entry.parts[:-1], names.stem(entry.name))
                    return [replace(part, parts=folder + part.parts) for part in inner]
        return [entry]

    def _flag_names(self, found: list[Submission]) -> None:
        """Notes each name that is nobody's, and sets apart one that is in several sections."""
        sections = defaultdict(set)
        for submission in found:
            sections[submission.receipt.name.casefold()].add(submission.section)
        for receipt, _, section in found:
            with_section = f"{section}_{receipt.name}"
            if self._is_nameless(receipt.name) or COPY_NUMBER.search(receipt.name):
                receipt.doubt = "has a name that does not say whose it is"
            elif section and (len(sections[receipt.name.casefold()]) > 1 or self.is_student(with_section)):
                receipt.flags.append(f"{receipt.name} is in several sections, and counts as a student in each")
                receipt.name = with_section

    def _is_nameless(self, name: str) -> bool:
        """Whether the course gave a file or a folder this name."""
        plain = COPY_NUMBER.sub("", name).removesuffix("_exercises")
        return plain in (*self.chapters, *material.FOLDERS, material.WORK)

    def _names_in(self, entries: list[Entry]) -> set[str]:
        """The students' names that a folder would hold if it were a section."""
        work = [entry for entry in entries if entry.may_hold_work]
        while work and not any(entry.folder and self._is_nameless(entry.folder) for entry in work):
            tops = {entry.folder or names.stem(entry.name) for entry in work}
            if len(tops) > 1 or not all(entry.folder for entry in work):
                return tops
            work = [entry.below(1) for entry in work]
        return set()

    def _in_folder(self, entries: list[Entry], section: str, kind: str | None) -> Iterator[Submission]:
        """The submissions in a folder of several students' work, whose own folders are of this `kind`."""
        folders, by_name = defaultdict(list), defaultdict(list)
        for entry in entries:
            if entry.folder or (entry.parts and not entry.open):
                folders[entry.parts[0]].append(entry.below(1))
            elif entry.parts and not NOT_WORK.fullmatch(entry.name):
                by_name[names.stem(entry.name)].append(entry)
        everything = [*folders.items(), *by_name.items()]
        with_work = [name for name, own in everything if any(entry.may_hold_work for entry in own)]
        sections = self._sections({name: folders[name] for name in with_work if name in folders}, len(with_work), kind)
        for name, inner in folders.items():
            if name in sections:  # One that only wraps the class leaves `kind` to the folders in it.
                yield from self._in_folder(inner, name, kind if len(with_work) == 1 else STUDENTS)
            else:
                by_name[name] += self._this_chapter(inner)
        for name, own in by_name.items():
            if own:
                yield Submission(Receipt(name), own, section)

    def _sections(self, folders: dict[str, list[Entry]], total: int, kind: str | None) -> set[str]:
        """Which folders hold several students' work, and not one student's drafts. `total` counts files too."""
        contents = {name: self._names_in(inner) for name, inner in folders.items() if not self.is_student(name)}
        sections = {name for name in contents if any(map(self.is_student, contents[name]))}
        unclear = [name for name in contents if len(contents[name]) > 1 and name not in sections]
        if total == 1:
            return sections.union(unclear)
        if kind:
            return set(contents) if kind == SECTIONS else sections
        are_usual = 2 * (len(unclear) + len(sections)) >= total
        for name in unclear:
            if are_usual or len(contents[name]) > submissions.MAX_NOTEBOOKS:
                raise InputError(
                    f"the folder {name} holds {len(contents[name])} notebooks or folders: add --folders {SECTIONS} "
                    f"if they are different students', or --folders {STUDENTS} if they are one student's"
                )
        return sections

    def _this_chapter(self, entries: list[Entry]) -> list[Entry]:
        """A student's files, without the other chapters' folders of nbgrader's layout."""
        own, rest, has_others = [], [], False
        for entry in entries:
            if entry.parts[:1] == (self.chapter,):
                own.append(entry.below(1))
            elif entry.folder in self.chapters:
                has_others = True
            else:
                rest.append(entry)
        if has_others and not own and not any(entry.may_hold_work for entry in rest):
            return []
        return own + rest
