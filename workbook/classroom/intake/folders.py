"""Hand-ins that no platform has named: a file or a folder for each student, perhaps in sections and wrapping folders."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from workbook import material
from workbook.classroom.intake import names
from workbook.classroom.intake.archive import Entry
from workbook.classroom.intake.receipts import Delivery, Receipt
from workbook.classroom.running.handin import MAX_NOTEBOOKS
from workbook.errors import InputError

PAPERWORK = re.compile(r"(?i)(index|readme)\..*|.*\.(csv|xlsx?|ya?ml)")
COPY_NUMBER = re.compile(r" ?\(\d+\)$")
SECTIONS, STUDENTS = "sections", "students"


@dataclass(frozen=True)
class Sorter:
    """`is_student` knows the names on the class list and in the course folder. `folders` is the instructor's word."""

    chapter: str
    chapters: Collection[str]
    is_student: Callable[[str], bool] = lambda name: False
    folders: str | None = None

    def deliveries(self, entries: list[Entry]) -> list[Delivery]:
        found = list(self._students(entries, "", self.folders))
        sections = defaultdict(set)
        for delivery in found:
            sections[delivery.receipt.name.casefold()].add(delivery.section)
        for delivery in found:
            receipt, with_section = delivery.receipt, f"{delivery.section}_{delivery.receipt.name}"
            if self.is_nameless(receipt.name) or COPY_NUMBER.search(receipt.name):
                receipt.doubt = "has a name that does not say whose it is"
            elif delivery.section and (len(sections[receipt.name.casefold()]) > 1 or self.is_student(with_section)):
                receipt.flags.append(f"{receipt.name} is in several sections, and counts as a student in each")
                receipt.name = with_section
        return found

    def is_nameless(self, name: str) -> bool:
        """Whether the course gave a file or a folder this name."""
        plain = COPY_NUMBER.sub("", name).removesuffix("_exercises")
        return plain in (*self.chapters, *material.FOLDERS, material.WORK)

    def senders_in(self, inside: list[Entry]) -> set[str]:
        """The names of the hand-ins that a folder would hold if it were a section."""
        work = [entry for entry in inside if entry.may_hold_work]
        while work and not any(entry.parts[1:] and self.is_nameless(entry.parts[0]) for entry in work):
            tops = {entry.parts[0] if entry.parts[1:] else names.stem(entry.name) for entry in work}
            if len(tops) > 1 or not all(entry.parts[1:] for entry in work):
                return tops
            work = [entry.below(1) for entry in work]
        return set()

    def _students(self, entries: list[Entry], section: str, said: str | None) -> Iterator[Delivery]:
        """The hand-ins in a folder that is known to hold several people's."""
        folders, loose = defaultdict(list), defaultdict(list)
        for entry in entries:
            if len(entry.parts) > 1 or (entry.parts and not entry.open):
                folders[entry.parts[0]].append(entry.below(1))
            elif entry.parts and not PAPERWORK.fullmatch(entry.name):
                loose[names.stem(entry.name)].append(entry)
        with_work = [name for name, own in [*folders.items(), *loose.items()] if any(one.may_hold_work for one in own)]
        shared = self._shared({name: folders[name] for name in with_work if name in folders}, len(with_work), said)
        for name, inside in folders.items():
            if name in shared:  # Below a folder that only wraps the class, the instructor's word is still to be used.
                yield from self._students(inside, name, said if len(with_work) == 1 else STUDENTS)
            elif own := self.for_this_chapter(inside):
                loose[name] += own
        for name, own in loose.items():
            yield Delivery(Receipt(name), own, section)

    def _shared(self, folders: dict[str, list[Entry]], hand_ins: int, said: str | None) -> set[str]:
        """The folders that hold several students' work. One student's folder may hold several drafts."""
        senders = {name: self.senders_in(inside) for name, inside in folders.items() if not self.is_student(name)}
        shared = {name for name in senders if any(map(self.is_student, senders[name]))}
        unclear = [name for name in senders if len(senders[name]) > 1 and name not in shared]
        if hand_ins == 1:
            return shared.union(unclear)
        if said:
            return set(senders) if said == SECTIONS else shared
        are_usual = 2 * (len(unclear) + len(shared)) >= hand_ins
        for name in unclear:
            if are_usual or len(senders[name]) > MAX_NOTEBOOKS:
                raise InputError(
                    f"the folder {name} holds {len(senders[name])} notebooks or folders: add --folders {SECTIONS} "
                    f"if they are different students', or --folders {STUDENTS} if they are one student's"
                )
        return shared

    def for_this_chapter(self, inside: list[Entry]) -> list[Entry]:
        """In nbgrader's layout, a student has a folder for each chapter."""
        own = [entry for entry in inside if entry.parts[:1] == (self.chapter,)]
        others = [entry for entry in inside if entry.parts[1:] and entry.parts[0] in self.chapters and entry not in own]
        rest = [entry for entry in inside if entry not in own and entry not in others]
        if others and not own and not any(entry.may_hold_work for entry in rest):
            return []
        return [*(entry.below(1) for entry in own), *rest]
