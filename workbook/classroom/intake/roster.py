"""The class list, and finding a hand-in's sender on it by an id or a whole name."""

from dataclasses import dataclass
from functools import cache

from workbook.classroom.intake import names, receipts
from workbook.classroom.intake.receipts import Receipt


@dataclass(frozen=True)
class Person:
    """`row` keeps namesakes apart. The first of `ids` is the one to show.

    `sortable` is "Last, First", where the list has two columns for a name. The last three come from Moodle's worksheet,
    whose headers are translated: `details` are the row's other cells, one of which may be the person's group.
    """

    row: int
    name: str
    ids: tuple[str, ...] = ()
    sortable: str = ""
    section: str = ""
    canvas_id: str = ""
    moodle_id: str = ""
    was_late: bool = False
    details: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.ids[0] if self.ids else self.name

    @property
    def email(self) -> str:
        return next((each for each in self.ids if "@" in each), "")

    def as_sender(self) -> Receipt:
        """What to look for on another list."""
        return Receipt(self.sortable or self.name, aliases=list(self.ids))


class Roster:
    def __init__(self, people: list[Person]) -> None:
        self.people = people
        self._named = cache(self._find_name)

    def find(self, *clues: Receipt) -> list[Person]:
        """Everyone whom these receipts of one student fit. Where the list has Canvas's ids, no name counts."""
        canvas_ids = [clue.id for clue in clues if clue.platform == receipts.CANVAS and clue.id.isdigit()]
        if canvas_ids and any(person.canvas_id for person in self.people):
            # The instructor may have given the files for an address that turns out to be someone else's.
            given_for = {alias for alias in clues[0].aliases if "@" in alias}
            return [one for one in self.people if one.canvas_id == canvas_ids[0] or given_for.intersection(one.ids)]
        return min(filter(None, map(self._fitting, clues)), key=len, default=[])

    def on_worksheet(self, receipt: Receipt) -> tuple[list[Person], bool]:
        """Who sent a folder of Moodle's download, and whether they are a group. A group's number is no participant's."""
        numbered = [person for person in self.people if receipt.id and person.moodle_id == receipt.id]
        folder = names.letters(receipt.name)
        if numbered and folder == names.letters(numbered[0].name):
            return numbered, False
        members = [person for person in self.people if folder and folder in map(names.letters, person.details)]
        if members:
            return members, True
        # Moodle may put a group's name before that of a student who hands in alone.
        return [person for person in numbered if folder.endswith(names.letters(person.name))], False

    def _fitting(self, receipt: Receipt) -> list[Person]:
        """Numbers from two systems can agree by chance. So if an id fits one person and the name another, both fit."""
        ids = {each.casefold() for each in (receipt.label, receipt.lasting_id, *receipt.aliases)}
        by_id = [person for person in self.people if ids.intersection(map(str.casefold, person.ids))]
        by_name = self._named(receipt.name, receipt.is_spelled_by_canvas)
        if any("@" in alias for alias in receipt.aliases):  # A namesake with another address is someone else.
            by_name = [person for person in by_name if person in by_id or not person.email]
        return [person for person in by_id if person in by_name] or by_id + by_name

    def _find_name(self, name: str, is_from_canvas: bool) -> list[Person]:
        spelled = {person: person.sortable or person.name for person in self.people}
        letters = names.letters(name)
        if is_from_canvas:
            return [person for person, full in spelled.items() if letters == names.on_canvas(full)]
        exact = [person for person, full in spelled.items() if names.same(name, full)]
        # A file's name may leave the spaces out.
        return exact or [person for person, full in spelled.items() if name.casefold() == _unspaced(full)]


def _unspaced(name: str) -> str:
    return "".join(names.first_name_first(name))
