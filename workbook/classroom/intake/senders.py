"""Choosing the student of the course folder under whom a new hand-in is filed.

It joins a student by the platform's id, or by a whole name or address that fits exactly one. Any other gets a new row.
"""

import difflib
from collections import Counter

from workbook.classroom.intake import filing, names, receipts
from workbook.classroom.intake.archive import safe
from workbook.classroom.intake.arrival import Parcel
from workbook.classroom.intake.people import Register
from workbook.classroom.intake.receipts import Receipt
from workbook.errors import InputError

NEW = "is new to the course folder: if it is an earlier student's, give it to them with --student"


class Senders:
    def __init__(self, register: Register, chapter: str) -> None:
        self.register, self.chapter = register, chapter
        self.known, self.roster = register.known, register.roster
        self.students_of = register.students_of

    def called(self, wanted: str, digest: str) -> tuple[str, Receipt]:
        """The student whom the instructor means by a name, an id or an email address, and a receipt that says so."""
        people = self.roster.find(Receipt(wanted))
        if len(people) > 1:
            raise InputError(
                f"{wanted} fits {len(people)} people on the class list: give --student an id or an address"
            )
        if people:
            found = self.students_of[people[0]]
            return self._likeliest(found) or self._unused(wanted, set(), digest), people[0].as_sender()
        found = [wanted] if wanted in self.known else self._with_id(wanted) or self._namesakes(Receipt(wanted))
        if len(found) > 1:
            found = self._in_this_chapter(found) or found
        if len(found) > 1:
            raise InputError(f"{wanted} could be {' or '.join(found)}: give --student one of those")
        earlier = next(iter(self.known[found[0]].values())) if found else Receipt(wanted)
        people, is_group = self.roster.on_worksheet(Receipt(earlier.name))
        receipt = Receipt(earlier.name, aliases=earlier.aliases, members=[person.label for person in people])
        if self.roster.people and not (found or is_group):
            close = difflib.get_close_matches(wanted, [person.name for person in self.roster.people], 1, 0.5)
            advice = f"did you mean {close[0]!r}?" if close else "add them to it, or give --student another name"
            raise InputError(f"{wanted} is not on the class list: {advice}")
        return found[0] if found else self._unused(wanted, set(), digest), receipt

    def assign(self, parcels: list[Parcel]) -> list[str]:
        """The student for each hand-in. No two get the same one, so the surer ways to find one go first."""
        senders = [parcel.delivery.receipt for parcel in parcels]
        spellings = Counter(names.words(receipt.name) for receipt in senders)
        students: dict[int, str] = {}
        for find in (self._same_id, self._same_person):
            for at, receipt in enumerate(senders):
                has_namesake = find == self._same_person and spellings[names.words(receipt.name)] > 1
                found = "" if at in students or has_namesake else find(receipt)
                if found and found not in students.values():
                    students[at] = found
        has_absentees = bool(self.known.keys() - set(students.values()))
        for at, receipt in enumerate(senders):
            if at not in students:
                students[at] = self._unused(receipt.label, set(students.values()), parcels[at].digest)
                if has_absentees and not (receipt.id or receipt.doubt or self.roster.people):
                    receipt.flags.append(NEW)
        return [students[at] for at in range(len(senders))]

    def _same_id(self, receipt: Receipt) -> str:
        """Without a class list or a platform, the exact name of a file or a folder is all the id that there is."""
        if not receipt.id and (receipt.doubt or self.roster.find(receipt)):
            return ""
        found = [student for student, own in self.known.items() if any(map(receipt.has_id_of, own.values()))]
        return found[0] if len(found) == 1 else ""

    def _same_person(self, receipt: Receipt) -> str:
        """A student who is known in another way, as one is whose first notebook came by mail."""
        people = self.roster.find(receipt)
        if receipt.doubt or len(people) > 1:
            return ""
        if people:
            found = [student for student in self.students_of[people[0]] if self._may_take(student, receipt)]
            return self._likeliest(found)
        listed = set().union(*self.students_of.values())
        found = [student for student in self._namesakes(receipt) if self._may_take(student, receipt)]
        found = [student for student in self._in_this_chapter(found) or found if student not in listed]
        if len(found) > 1 and not receipt.id:
            receipt.doubt = f"could be {' or '.join(found)}"
        return found[0] if len(found) == 1 else ""

    def _may_take(self, student: str, receipt: Receipt) -> bool:
        """Not if the platform knows them by another id. Moodle's chapters stay apart, for the class list to join."""
        own = self.known[student]
        if receipt.platform == receipts.MOODLE:
            return self.chapter in own and not own[self.chapter].id
        platforms = {earlier.platform for earlier in own.values() if earlier.id}
        return not (receipt.id and platforms & {receipt.platform, receipts.UNKNOWN})

    def _likeliest(self, students: list[str]) -> str:
        """Of one person's names in the course folder, the one that has this chapter's hand-in."""
        return next(iter(self._in_this_chapter(students) or students), "")

    def _in_this_chapter(self, students: list[str]) -> list[str]:
        return [student for student in students if self.chapter in self.known[student]]

    def _unused(self, name: str, taken: set[str], digest: str) -> str:
        """A name that nobody has, unless the very same files came under it before."""
        student, used = safe(name), {other.casefold() for other in (*taken, *self.known)}
        while True:
            seen = filing.seen(self.register.folder, self.chapter, student)
            if student not in taken and digest in seen:
                return student
            if student.casefold() not in used and not seen:
                return student
            student += "_"

    def _with_id(self, wanted: str) -> list[str]:
        def ids(student: str) -> set[str]:
            return {each.casefold() for one in self.known[student].values() for each in (one.id, *one.aliases)}

        return [student for student in self.known if wanted.casefold() in ids(student)]

    def _namesakes(self, receipt: Receipt) -> list[str]:
        return [student for student, own in self.known.items() if any(map(receipt.has_name_of, own.values()))]
