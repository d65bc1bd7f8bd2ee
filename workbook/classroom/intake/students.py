"""Whose each submission is. It is worked out afresh from the receipts, so a better roster corrects it.

A student is a name in the course folder, and a person is a row of a roster. One person may be
several students, since Moodle numbers each assignment afresh.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from msgspec.structs import replace

from workbook.classroom.folder import CourseFolder
from workbook.classroom.intake import archive, names, receipts
from workbook.classroom.intake.downloads import Unpacked
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.intake.record import Record
from workbook.classroom.intake.roster import Person, Roster
from workbook.errors import InputError

NEW = "is new to the course folder: if it is an earlier student's, give it to them with --student"


@dataclass(frozen=True)
class Candidates:
    """The people whom a submission fits. Only a group's can belong to them all."""

    people: list[Person]
    by: Literal["name", "group", "id"]  # The instructor's word counts as an id.
    turn: int

    def beats(self, other: "Candidates") -> bool:
        """A name gives way to anything surer. Of a group's submission and a member's own, the later counts."""
        if self.by == other.by or self.by == "name":
            return False
        return other.by == "name" or self.turn > other.turn


@dataclass(frozen=True)
class Match:
    """A submission has `owners`, or else a `doubt` and perhaps some `candidates`."""

    owners: Sequence[Person] = ()
    candidates: Sequence[Person] = ()
    doubt: str = ""


def find_owners(fits: dict[str, Candidates], where: str) -> dict[str, Match]:
    """Whose each of a chapter's submissions is, by student. Nobody owns two."""
    clear = {student for student, fit in fits.items() if len(fit.people) == 1 or fit.by == "group"}
    students_of = defaultdict(list)
    for student in sorted(clear):
        for person in fits[student].people:
            students_of[person].append(student)

    def rivals(student: str, person: Person) -> list[str]:
        return [other for other in students_of[person] if other != student and not fits[student].beats(fits[other])]

    def match(student: str, people: list[Person]) -> Match:
        if not people:
            return Match(doubt=f"is not on {where}")
        if student not in clear:
            return Match([], people, f"fits {len(people)} people on {where}")
        owners = [person for person in people if not rivals(student, person)]
        if owners:
            return Match(owners)
        return Match([], people, f"fits {people[0].name}, as the hand-in of {rivals(student, people[0])[0]} does")

    return {student: match(student, fit.people) for student, fit in fits.items()}


class Students:
    """All students in a course folder, or `only` some."""

    def __init__(self, folder: CourseFolder, roster: Roster | None = None, only: str | None = None) -> None:
        self.folder, self.roster = folder, roster or Roster.stored(folder.root)
        self.known: dict[str, dict[str, Receipt]] = {}  # By student and chapter.
        for chapter in folder.course.assignments:
            for student in folder.students(chapter):
                if only in (None, student):
                    self.known.setdefault(student, {})[chapter] = Record(folder, student, chapter).receipt()
        self.matches = cache(self._matches)

    def in_chapter(self, chapter: str) -> dict[str, Receipt]:
        return {student: own[chapter] for student, own in self.known.items() if chapter in own}

    def candidates(self, student: str, chapter: str, roster: Roster, owner: Person | None = None) -> Candidates:
        """Whom a submission fits on any list. `owner` is who the course's own roster says that it is."""
        own = self.known[student]
        receipt = own[chapter]
        if receipt.members:
            members = [roster.find(Receipt(member)) for member in receipt.members]
            return Candidates([found[0] for found in members if len(found) == 1], "group", receipt.turn)
        people, is_group = roster.on_worksheet(receipt) if receipt.platform == receipts.MOODLE else ([], False)
        if is_group or not people:
            # Other chapters' receipts count if an id, or the instructor, ties this one to them.
            is_tied = receipt.by_hand or any(other.lasting_id for other in own.values())
            people = roster.find(receipt, *(own.values() if is_tied else []), *([owner.as_receipt()] if owner else []))
        return Candidates(
            [] if receipt.doubt else people, "id" if receipt.id or receipt.by_hand else "name", receipt.turn
        )

    def _matches(self, chapter: str) -> dict[str, Match]:
        own = self.in_chapter(chapter)
        found = find_owners(
            {student: self.candidates(student, chapter, self.roster) for student in own}, "the class list"
        )
        for student, receipt in own.items():
            if receipt.doubt or not self.roster.people or receipt.is_anonymous:
                found[student] = Match(doubt=receipt.doubt)
            elif any(len(self._ids_fitting[person, receipt.platform]) > 1 for person in found[student].owners):
                found[student] = Match([], found[student].owners, "fits someone whom another id fits too")
        return found

    @cached_property
    def _ids_fitting(self) -> dict[tuple[Person, str], set[str]]:
        """Each platform's ids that fit each person. Two ids are two people, so the roster lacks one."""
        found = defaultdict(set)
        for student, own in self.known.items():
            for chapter, receipt in own.items():
                people = self.candidates(student, chapter, self.roster).people if receipt.lasting_id else []
                if len(people) == 1:
                    found[people[0], receipt.platform].add(receipt.id)
        return found

    @cached_property
    def of_person(self) -> dict[Person, list[str]]:
        """Each person's names in the course folder, from the first chapter on. A group's is nobody's."""
        found = defaultdict(list)
        for student, own in self.known.items():
            owners = [self.matches(chapter)[student].owners for chapter in own if not own[chapter].members]
            for person in set().union(*owners):
                found[person].append(student)
        return found

    def name_of(self, person: Person) -> str:
        """What to call them in a table. It is no other student's name."""
        unused = [name for name in (*person.ids, person.name) if name not in self.known]
        return [*self.of_person[person], *unused, person.label][0]

    def remember_worksheet(self, chapter: str, is_new: bool) -> None:
        """Copies ids, groups and lateness from Moodle's worksheet, which is for one assignment, to the receipts."""
        for student, before in self.in_chapter(chapter).items():
            people, is_group = self.roster.on_worksheet(before) if before.platform == receipts.MOODLE else ([], False)
            if not people or (is_group and not is_new):  # Groups change, so an earlier list's do not count.
                continue
            receipt = replace(before, late=people[0].was_late)
            if is_group:
                receipt.members = [person.label for person in people]
                receipt.participants = [person.moodle_id for person in people]
            else:
                receipt.aliases = list(people[0].ids)
            if receipt != before:
                Record(self.folder, student, chapter).save(receipt)


class Matcher:
    """Chooses the student for a new submission: by id, by a whole name that fits exactly one, or a new one."""

    def __init__(self, students: Students, chapter: str) -> None:
        self.folder, self.chapter = students.folder, chapter
        self.known, self.roster, self.of_person = students.known, students.roster, students.of_person

    def called(self, wanted: str, digest: str) -> tuple[str, Receipt]:
        """The student whom `--student` means, and a receipt that says so."""
        people = self.roster.find(Receipt(wanted))
        if len(people) > 1:
            raise InputError(
                f"{wanted} fits {len(people)} people on the class list: give --student an id or an address"
            )
        if people:
            found = self._this_chapter_first(self.of_person[people[0]])
            receipt = people[0].as_receipt()
        else:
            found = [wanted] if wanted in self.known else self._with_id(wanted) or self._namesakes(Receipt(wanted))
            found = self._this_chapter_first(found)
            if len(found) > 1:
                raise InputError(f"{wanted} could be {' or '.join(found)}: give --student one of those")
            earlier = next(iter(self.known[found[0]].values())) if found else Receipt(wanted)
            members, is_group = self.roster.on_worksheet(Receipt(earlier.name))
            if self.roster.people and not (found or is_group):
                raise InputError(f"{wanted} is not on the class list: add them to it, or give --student another name")
            receipt = Receipt(earlier.name, aliases=earlier.aliases, members=[person.label for person in members])
        return found[0] if found else self._unused(wanted, set(), digest), receipt

    def assign(self, submissions: list[Unpacked]) -> list[str]:
        """The student for each submission. No two get the same one, so ids go before names."""
        spellings = Counter(names.words(submission.receipt.name) for submission in submissions)
        chosen: dict[int, str] = {}
        for find in (self._same_id, self._same_person):
            for at, submission in enumerate(submissions):
                has_namesake = find == self._same_person and spellings[names.words(submission.receipt.name)] > 1
                found = [] if at in chosen or has_namesake else find(submission.receipt)
                if len(found) == 1 and found[0] not in chosen.values():
                    chosen[at] = found[0]
        has_absentees = bool(self.known.keys() - chosen.values())
        for at, submission in enumerate(submissions):
            receipt = submission.receipt
            if at not in chosen:
                chosen[at] = self._unused(receipt.label, set(chosen.values()), submission.digest)
                if has_absentees and not (receipt.id or receipt.doubt or self.roster.people):
                    receipt.flags.append(NEW)
        return [chosen[at] for at in sorted(chosen)]

    def _same_id(self, receipt: Receipt) -> list[str]:
        """Without a roster or a platform, the exact name of a file or a folder serves as the id."""
        if not receipt.id and (receipt.doubt or self.roster.find(receipt)):
            return []
        return [student for student, own in self.known.items() if any(map(receipt.has_id_of, own.values()))]

    def _same_person(self, receipt: Receipt) -> list[str]:
        """Students who are known in another way, as one is whose first notebook came by mail."""
        people = self.roster.find(receipt)
        if receipt.doubt or len(people) > 1:
            return []
        found = self.of_person[people[0]] if people else self._namesakes(receipt)
        found = self._this_chapter_first([student for student in found if self._may_take(student, receipt)])
        if people:
            return found[:1]
        on_roster = set().union(*self.of_person.values())
        found = [student for student in found if student not in on_roster]
        if len(found) > 1 and not receipt.id:
            receipt.doubt = f"could be {' or '.join(found)}"
        return found

    def _may_take(self, student: str, receipt: Receipt) -> bool:
        """False if the platform knows the student by another id. Only a roster joins Moodle's chapters."""
        own = self.known[student]
        if receipt.platform == receipts.MOODLE:
            return self.chapter in own and not own[self.chapter].id
        platforms = {earlier.platform for earlier in own.values() if earlier.id}
        return not (receipt.id and platforms & {receipt.platform, receipts.UNKNOWN})

    def _this_chapter_first(self, students: list[str]) -> list[str]:
        """Those who have handed in this chapter or, if none has, all of them."""
        return [student for student in students if self.chapter in self.known[student]] or students

    def _unused(self, name: str, taken: set[str], digest: str) -> str:
        """A name that nobody has, unless the very same files came under it before."""
        student, used = archive.safe(name), {other.casefold() for other in (*taken, *self.known)}
        while True:
            seen = Record(self.folder, student, self.chapter).digests()
            is_free = student.casefold() not in used and not seen
            if is_free or (student not in taken and digest in seen):
                return student
            student += "_"

    def _with_id(self, wanted: str) -> list[str]:
        def has_it(receipt: Receipt) -> bool:
            return wanted.casefold() in map(str.casefold, [receipt.id, *receipt.aliases])

        return [student for student, own in self.known.items() if any(map(has_it, own.values()))]

    def _namesakes(self, receipt: Receipt) -> list[str]:
        return [student for student, own in self.known.items() if any(map(receipt.has_name_of, own.values()))]
