"""The roster: reading a class list, a Canvas gradebook or a Moodle worksheet, and finding people on it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec

from workbook.classroom.intake import names, receipts
from workbook.classroom.intake.receipts import Receipt
from workbook.errors import InputError
from workbook.text import listed, read_sheet

FILE = Path(receipts.FOLDER, "roster.json")

# These match text without its case, accents, spaces or punctuation.
FULL_NAME = r"(full|student|sortable|display)?name"
FIRST_NAME = r"(first|given)names?|forenames?|first|vorname"
LAST_NAME = r"(last|family|sur|nach)name|last"
ID = (
    r"student|user(name)?|\w*(mail|login)(address|id)?|[su]?id(number)?"
    r"|(student|user|canvas|lms|sis|net|org|integration)\w*(id|number|no)"
)
NOT_A_STUDENT = r"\d*((grand)?total(students)?|average|mean)\d*|pointspossible|studenttest|teststudent"
BLANKS = ("", "na", "none")
PARTICIPANT = re.compile(r"(\D+)(\d+)")
MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Person:
    row: int  # It keeps namesakes apart.
    name: str
    ids: tuple[str, ...] = ()
    sortable: str = ""  # "Last, First", where the list has two columns for a name.
    section: str = ""
    canvas_id: str = ""
    moodle_id: str = ""
    was_late: bool = False
    details: tuple[str, ...] = ()  # The cells of Moodle's worksheet that may name the person's group.

    @property
    def label(self) -> str:
        return self.ids[0] if self.ids else self.name

    @property
    def email(self) -> str:
        return next((text for text in self.ids if "@" in text), "")

    @property
    def is_student(self) -> bool:
        """False for a row of totals, and for a platform's test account."""
        return not any(re.fullmatch(NOT_A_STUDENT, names.letters(text)) for text in (self.name, self.label))

    def as_receipt(self) -> Receipt:
        """What to look for on another list."""
        return Receipt(self.sortable or self.name, aliases=list(self.ids))


class Roster:
    def __init__(self, people: list[Person]) -> None:
        self.people = people
        self._named = cache(self._find_name)

    @classmethod
    def stored(cls, root: Path) -> "Roster":
        """The one that a course folder was last given, or an empty one."""
        if (root / FILE).exists():
            try:
                return cls(msgspec.json.decode((root / FILE).read_bytes(), type=list[Person]))
            except msgspec.DecodeError:
                raise InputError(f"{root / FILE} is damaged: give the class list again with --roster") from None
        format_2 = root / FILE.with_suffix(".csv")
        return read_roster(format_2) if format_2.exists() else cls([])

    @classmethod
    def given(cls, root: Path, path: Path | None, name_columns: Sequence[str], id_columns: Sequence[str]) -> "Roster":
        """The one that a command's flags name, or else the stored one."""
        if (name_columns or id_columns) and not path:
            raise InputError("--name-column and --id-column are for the class list: give that with --roster")
        return read_roster(path, name_columns, id_columns) if path else cls.stored(root)

    def store(self, root: Path) -> None:
        receipts.write_json(root / FILE, self.people)

    def find(self, *clues: Receipt) -> list[Person]:
        """Everyone whom one student's receipts fit. Where the list has Canvas's ids, no name counts."""
        canvas_ids = [clue.id for clue in clues if clue.platform == receipts.CANVAS and clue.id.isdigit()]
        if canvas_ids and any(person.canvas_id for person in self.people):
            # The instructor may have given the files for an address that turns out to be someone else's.
            given_for = {alias for alias in clues[0].aliases if "@" in alias}
            return [person for person in self.people if person.canvas_id == canvas_ids[0] or given_for & {*person.ids}]
        return min(filter(None, map(self._fitting, clues)), key=len, default=[])

    def on_worksheet(self, receipt: Receipt) -> tuple[list[Person], bool]:
        """Who sent a folder of Moodle's download, and whether they are a group, whose number is no person's."""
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
        """Those whom its id and name fit. If they differ, both count: numbers can agree by chance."""
        ids = set(map(str.casefold, [receipt.label, receipt.lasting_id, *receipt.aliases]))
        by_id = [person for person in self.people if ids.intersection(map(str.casefold, person.ids))]
        by_name = self._named(receipt.name, receipt.is_spelled_by_canvas)
        if any("@" in alias for alias in receipt.aliases):  # A namesake with another address is someone else.
            by_name = [person for person in by_name if person in by_id or not person.email]
        return [person for person in by_id if person in by_name] or by_id + by_name

    def _find_name(self, name: str, is_from_canvas: bool) -> list[Person]:
        spelled = [(person, person.sortable or person.name) for person in self.people]
        if is_from_canvas:
            return [person for person, full in spelled if names.letters(name) == names.on_canvas(full)]
        exact = [person for person, full in spelled if names.same(name, full)]
        # A file's name may leave the spaces out.
        return exact or [person for person, full in spelled if name.casefold() == "".join(names.first_name_first(full))]


def read_roster(path: Path, name_columns: Sequence[str] = (), id_columns: Sequence[str] = ()) -> Roster:
    """`name_columns` and `id_columns` are headers that the instructor has named."""
    lines = read_sheet(path)
    headers = [Columns(line, name_columns, id_columns) for line in lines[:MOST_TITLE_ROWS]]
    if is_worksheet(lines) and not name_columns and (lines[0][0] == "Identifier" or not headers[0].name):
        return read_worksheet(lines)
    # A title may come first. It has fewer headers that we know, and fewer cells.
    columns = max(headers, key=lambda header: (len(header.name + header.ids), sum(map(bool, header.titles))))
    start = headers.index(columns)
    missing = [title for title in (*name_columns, *id_columns) if names.letters(title) not in columns.titles]
    if missing or not (columns.name or columns.ids):
        raise InputError(
            f"{path} has no column for {missing[0] if missing else 'names or ids'}: "
            f"choose among {listed(lines[start])} with --name-column and --id-column"
        )
    people = {}
    for number, row in enumerate(lines[start + 1 :]):
        person = columns.person(number, row)
        if names.words(person.name) and person.is_student:
            people[person.name, person.ids or number] = person  # One may be in two sections.
    if not people:
        raise InputError(f"{path} lists no students")
    uses = Counter(id for person in people.values() for id in person.ids)  # A tutor's address is no student's id.
    return Roster([replace(person, ids=tuple(id for id in person.ids if uses[id] == 1)) for person in people.values()])


class Columns:
    """Where a header has each fact. A name may take two columns, and then the first name's comes first."""

    def __init__(self, header: list[str], name_columns: Sequence[str] = (), id_columns: Sequence[str] = ()) -> None:
        self.titles = [names.letters(title) for title in header]
        self.name = self._called(name_columns) if name_columns else self._known_name()
        self.ids = [at for at in dict.fromkeys(self._called(id_columns) + self.find(ID)) if at not in self.name]
        self.section = self.find("sections?")[:1]
        is_canvas = self.titles[:2] == ["student", "id"] and self.section
        self.canvas_id = [1] if is_canvas else self.find("canvas(user)?id")[:1]

    def _known_name(self) -> list[int]:
        first, last, plain = (self.find(pattern)[:1] for pattern in (FIRST_NAME, LAST_NAME, "name"))
        if first and last:
            return first + last
        if plain and (first or last):  # Beside one half of a name, "Name" is the other half.
            return first + plain + last
        return self.find(FULL_NAME)[:1] or first or last or self.find("student")[:1]

    def _called(self, titles: Sequence[str]) -> list[int]:
        return [self.titles.index(title) for title in map(names.letters, titles) if title in self.titles]

    def find(self, pattern: str) -> list[int]:
        return [at for at, title in enumerate(self.titles) if re.fullmatch(pattern, title)]

    def person(self, number: int, row: list[str]) -> Person:
        cells = [" ".join(cell.split()) for cell in row]
        emails = [cell for cell in cells if re.fullmatch(r"[^@\s]+@[^@\s]+", cell)]
        given = [re.sub(r"^(\d+)\.0$", r"\1", cells[at]) for at in self.ids]  # A spreadsheet took it for a number.
        ids = tuple(dict.fromkeys(id for id in given + emails if names.letters(id) not in BLANKS))
        parts = [cells[at] for at in self.name if cells[at]]
        if len(parts) == 2:  # One column may have the whole name after all.
            shorter, longer = sorted(parts, key=len)
            parts = [longer] if set(names.words(shorter)) < set(names.words(longer)) else parts
        sortable = f"{parts[-1]}, {' '.join(parts[:-1])}" if len(parts) > 1 else ""
        section, canvas_id = ("".join(cells[at] for at in places) for places in (self.section, self.canvas_id))
        return Person(number, " ".join(parts) or next(iter(ids), ""), ids, sortable, section, canvas_id)


def is_worksheet(lines: list[list[str]]) -> bool:
    """Whether it is Moodle's, in any language: rows begin as "Participant 12", and share a maximum such as 100.00."""
    header, *rows = lines
    starts = [PARTICIPANT.fullmatch(row[0].strip()) for row in rows]
    if len({start and start[1] for start in starts}) != 1 or not starts[0]:
        return False
    constants = [column[0] for column in zip(*rows, strict=True) if len(set(column)) == 1]
    return header[0] == "Identifier" or any(re.fullmatch(r"\d+[.,]\d\d+", cell) for cell in constants)


def read_worksheet(lines: list[list[str]]) -> Roster:
    columns, people = Columns(lines[0]), []
    # While marking is anonymous there are no names, and the download's folders have the word for "Participant".
    is_anonymous = columns.titles[1] == "status"
    columns.name = [] if is_anonymous else [1]
    for number, row in enumerate(lines[1:]):
        word, participant = PARTICIPANT.findall(row[0].strip())[0]
        was_late = any(re.search(r"\d.* late\b", row[at]) for at in columns.find("status"))
        person = columns.person(number, row)
        name = word.strip() if is_anonymous else person.name
        details = tuple(row[at] for at in columns.find("group") or range(2, len(row)))
        people.append(replace(person, name=name, moodle_id=participant, was_late=was_late, details=details))
    return Roster(people)
