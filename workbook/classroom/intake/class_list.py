"""Reading a class list, a Canvas gradebook or a Moodle worksheet, and keeping the latest in the course folder."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from workbook import material
from workbook.classroom.intake import names, receipts
from workbook.classroom.intake.roster import Person, Roster
from workbook.errors import InputError
from workbook.text import listed, read_sheet

FILE = Path(receipts.FOLDER, "roster.json")
FORMAT_2_FILE = Path(receipts.FOLDER, "roster.csv")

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


def stored(root: Path) -> Roster:
    """The list that a course folder was last given, or an empty one."""
    if (root / FILE).exists():
        try:
            return Roster(msgspec.json.decode((root / FILE).read_bytes(), type=list[Person]))
        except msgspec.DecodeError:
            raise InputError(f"{root / FILE} is damaged: give the class list again with --roster") from None
    return read(root / FORMAT_2_FILE) if (root / FORMAT_2_FILE).exists() else Roster([])


def store(root: Path, roster: Roster) -> None:
    material.write_whole(root / FILE, msgspec.json.format(msgspec.json.encode(roster.people)))


def read(path: Path, name_columns: Sequence[str] = (), id_columns: Sequence[str] = ()) -> Roster:
    """`name_columns` and `id_columns` are headers that the instructor has named."""
    lines = read_sheet(path)
    headers = [Columns(line, name_columns, id_columns) for line in lines[:MOST_TITLE_ROWS]]
    # A title may come first. It has fewer headers that we know, and fewer cells.
    columns = max(headers, key=lambda header: (len(header.name + header.ids), sum(map(bool, header.titles))))
    if is_worksheet(lines) and not name_columns and (lines[0][0] == "Identifier" or not headers[0].name):
        return worksheet(lines)
    start = headers.index(columns)
    missing = [title for title in (*name_columns, *id_columns) if names.letters(title) not in columns.titles]
    if missing or not (columns.name or columns.ids):
        raise InputError(
            f"{path} has no column for {missing[0] if missing else 'names or ids'}: "
            f"choose among {listed(lines[start])} with --name-column and --id-column"
        )
    people = [columns.person(number, row) for number, row in enumerate(lines[start + 1 :])]
    people = [person for person in people if _is_student(person)]
    if not people:
        raise InputError(f"{path} lists no students")
    once = {(person.name, person.ids or person.row): person for person in people}  # One may be in two sections.
    uses = Counter(each for person in once.values() for each in person.ids)  # A tutor's address is no student's id.
    return Roster([replace(one, ids=tuple(each for each in one.ids if uses[each] == 1)) for one in once.values()])


def _is_student(person: Person) -> bool:
    """A sum at the foot of a list has its word in the first column, which may be the name's or an id's."""
    firsts = map(names.letters, (person.name, person.label))
    return bool(names.words(person.name)) and not any(re.fullmatch(NOT_A_STUDENT, text) for text in firsts)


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
            return first + plain if first else plain + last
        return self.find(FULL_NAME)[:1] or first or last or self.find("student")[:1]

    def _called(self, titles: Sequence[str]) -> list[int]:
        return [self.titles.index(title) for title in map(names.letters, titles) if title in self.titles]

    def find(self, pattern: str) -> list[int]:
        return [at for at, title in enumerate(self.titles) if re.fullmatch(pattern, title)]

    def person(self, number: int, row: list[str]) -> Person:
        cells = [" ".join(cell.split()) for cell in row]
        emails = [cell for cell in cells if re.fullmatch(r"[^@\s]+@[^@\s]+", cell)]
        given = [re.sub(r"^(\d+)\.0$", r"\1", cells[at]) for at in self.ids]  # A spreadsheet took it for a number.
        ids = tuple(dict.fromkeys(each for each in [*given, *emails] if names.letters(each) not in BLANKS))
        parts = [cells[at] for at in self.name if cells[at]]
        if len(parts) == 2:  # One column may have the whole name after all.
            shorter, longer = sorted(parts, key=len)
            parts = [longer] if set(names.words(shorter)) < set(names.words(longer)) else parts
        sortable = f"{parts[-1]}, {' '.join(parts[:-1])}" if len(parts) > 1 else ""
        section, canvas_id = ("".join(cells[at] for at in places) for places in (self.section, self.canvas_id))
        return Person(number, " ".join(parts) or next(iter(ids), ""), ids, sortable, section, canvas_id)


def is_worksheet(lines: list[list[str]]) -> bool:
    """Moodle translates the headers. But each row begins with one word and a number, and has a maximum such as 100.00."""
    header, *rows = lines
    starts = [PARTICIPANT.fullmatch(row[0].strip()) for row in rows]
    if len({start and start[1] for start in starts}) != 1 or not starts[0]:
        return False
    constants = [column[0] for column in zip(*rows, strict=True) if len(set(column)) == 1]
    return header[0] == "Identifier" or any(re.fullmatch(r"\d+[.,]\d\d+", cell) for cell in constants)


def worksheet(lines: list[list[str]]) -> Roster:
    """One person for each row below the header."""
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
