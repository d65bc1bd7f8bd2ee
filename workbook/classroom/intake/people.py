"""Who is who across a term. This is worked out afresh from the receipts, so a better class list corrects it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache, cached_property

from workbook.classroom.folder import CourseFolder
from workbook.classroom.intake import class_list, receipts
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.intake.roster import Person, Roster

COPY = ".copy"  # Marks a hand-in's folder as filled by us. Any other holds originals.


class Ground(Enum):
    """Why a hand-in is taken for someone's."""

    NAME = auto()
    GROUP = auto()
    ID = auto()  # The platform's id, or the instructor's word.


@dataclass(frozen=True)
class Fit:
    """The people on a list whom a hand-in fits. Only a group's can belong to them all."""

    people: list[Person]
    ground: Ground
    turn: int

    def beats(self, other: "Fit") -> bool:
        """A name gives way to anything surer. Between a group's hand-in and a member's own, the later one counts."""
        if self.ground is other.ground:
            return False
        return other.ground is Ground.NAME or (self.ground is not Ground.NAME and self.turn > other.turn)


@dataclass(frozen=True)
class Match:
    """A hand-in has `owners`, or else a `doubt` and perhaps some `candidates`."""

    owners: list[Person] = field(default_factory=list)
    candidates: list[Person] = field(default_factory=list)
    doubt: str = ""


def settle(fits: dict[str, Fit], where: str) -> dict[str, Match]:
    """Whose each of a chapter's hand-ins is, by student. Nobody owns two."""
    clear = {student: fit for student, fit in fits.items() if len(fit.people) == 1 or fit.ground is Ground.GROUP}
    hand_ins = defaultdict(list)
    for student, fit in clear.items():
        for person in fit.people:
            hand_ins[person].append(student)

    def rivals(student: str, person: Person) -> list[str]:
        return [other for other in hand_ins[person] if other != student and not fits[student].beats(fits[other])]

    matches = {}
    for student, fit in fits.items():
        owners = [person for person in fit.people if student in clear and not rivals(student, person)]
        if owners:
            matches[student] = Match(owners)
        elif not fit.people:
            matches[student] = Match(doubt=f"is not on {where}")
        elif student not in clear:
            matches[student] = Match([], fit.people, f"fits {len(fit.people)} people on {where}")
        else:
            name, rival = fit.people[0].name, rivals(student, fit.people[0])[0]
            matches[student] = Match([], fit.people, f"fits {name}, as the hand-in of {rival} does")
    return matches


class Register:
    """A student is a name in the course folder. One person may be several, since Moodle numbers each assignment afresh.

    `known` has a receipt for each chapter that each student has handed in, or that `only` these have.
    """

    def __init__(self, folder: CourseFolder, only: list[str] | None = None, roster: Roster | None = None) -> None:
        self.folder, self.roster = folder, roster or class_list.stored(folder.root)
        self.is_list_new = roster is not None
        self.known: dict[str, dict[str, Receipt]] = {}
        for chapter in folder.course.chapters:
            for student in folder.students(chapter):
                if only is None or student in only:
                    receipt = receipts.load(folder.root, student, chapter) or self._from_folder(student, chapter)
                    self.known.setdefault(student, {})[chapter] = receipt
        self.matches = cache(self._matches)

    def _from_folder(self, student: str, chapter: str) -> Receipt:
        """An exchange leaves no receipts. Nor did format version 1, which called students of Canvas and Moodle NAME_ID."""
        if not (self.folder.place("submitted", student, chapter) / COPY).exists():
            return Receipt(student, by_hand=True)
        match = re.fullmatch(r"([^_]+)_([1-9]\d*)", student)
        if not match:
            return Receipt(student)
        return Receipt(match[1], receipts.MOODLE if " " in match[1] else receipts.UNKNOWN, match[2])

    def clues(self, student: str, chapter: str) -> list[Receipt]:
        """The receipts that say whose a hand-in is. Other chapters' do if an id, or the instructor, ties it to them."""
        own = self.known[student]
        is_tied = own[chapter].by_hand or any(receipt.lasting_id for receipt in own.values())
        return [own[chapter], *own.values()] if is_tied else [own[chapter]]

    def fit(self, student: str, chapter: str, roster: Roster, owner: Person | None = None) -> Fit:
        """On any list. `owner` is who the class list says that it is."""
        receipt = self.known[student][chapter]
        if receipt.members:
            members = [roster.find(Receipt(member)) for member in receipt.members]
            return Fit([found[0] for found in members if len(found) == 1], Ground.GROUP, receipt.turn)
        on_worksheet, is_group = roster.on_worksheet(receipt) if receipt.platform == receipts.MOODLE else ([], False)
        clues = self.clues(student, chapter) + ([owner.as_sender()] if owner else [])
        people = on_worksheet if on_worksheet and not is_group else roster.find(*clues)
        ground = Ground.ID if receipt.id or receipt.by_hand else Ground.NAME
        return Fit([] if receipt.doubt else people, ground, receipt.turn)

    def _matches(self, chapter: str) -> dict[str, Match]:
        own = {student: known[chapter] for student, known in self.known.items() if chapter in known}
        found = settle({student: self.fit(student, chapter, self.roster) for student in own}, "the class list")
        for student, receipt in own.items():
            if receipt.doubt or not self.roster.people or receipt.id.startswith("anon_"):
                found[student] = Match(doubt=receipt.doubt)
            elif any(len(self.ids_fitting[person, receipt.platform]) > 1 for person in found[student].owners):
                found[student] = Match([], found[student].owners, "fits someone whom another id fits too")
        return found

    @cached_property
    def ids_fitting(self) -> dict[tuple[Person, str], set[str]]:
        """Each platform's ids that fit each person. Two of them are two people, and the list lacks one."""
        found = defaultdict(set)
        for student, own in self.known.items():
            for chapter, receipt in own.items():
                people = self.fit(student, chapter, self.roster).people if receipt.lasting_id else []
                if len(people) == 1:
                    found[people[0], receipt.platform].add(receipt.id)
        return found

    @cached_property
    def students_of(self) -> dict[Person, list[str]]:
        """Each person's names in the course folder, from the first chapter on. A group's name is nobody's."""
        found = defaultdict(list)
        for student, own in self.known.items():
            owners = [self.matches(chapter)[student].owners for chapter in own if not own[chapter].members]
            for person in set().union(*owners):
                found[person].append(student)
        return found

    def name_of(self, person: Person) -> str:
        """What to call them in a table. It is no name that another hand-in has."""
        unused = [name for name in (*person.ids, person.name) if name not in self.known]
        return [*self.students_of[person], *unused, person.label][0]

    def remember_worksheet(self, chapter: str) -> None:
        """Moodle's worksheet says who is who, who is in a group and who was late, in one assignment only.

        That goes in the chapter's receipts. Groups change, so they are taken only from a list that is given for it.
        """
        for student, own in self.known.items():
            receipt = own.get(chapter)
            if not receipt or receipt.platform != receipts.MOODLE:
                continue
            people, is_group = self.roster.on_worksheet(receipt)
            if is_group and self.is_list_new:
                members, numbers = [one.label for one in people], [one.moodle_id for one in people]
                receipt = replace(receipt, members=members, participants=numbers, late=people[0].was_late)
            elif people and not is_group:
                receipt = replace(receipt, aliases=list(people[0].ids), late=people[0].was_late)
            if receipt != own[chapter]:
                receipts.save(self.folder.root, student, chapter, receipt)
