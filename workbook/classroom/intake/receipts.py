"""What is known about a hand-in besides its files. It is kept in receipts/STUDENT/CHAPTER.json."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from workbook import material
from workbook.classroom.intake import names
from workbook.classroom.intake.archive import Entry
from workbook.errors import InputError

FOLDER = "receipts"

CANVAS = "Canvas"
MOODLE = "Moodle"
BLACKBOARD = "Blackboard"
BRIGHTSPACE = "Brightspace"
GRADESCOPE = "Gradescope"
UNKNOWN = "Canvas or Moodle"


@dataclass
class Receipt:
    """`name` and `id` are the platform's for the student, and `aliases` are others, such as an email address.

    `origin` is how the platform's name for the hand-in begins. Feedback goes back under it.
    `sent` is the platform's time, if it gives one. `order` grows with each attempt, and is 0 if that is unknown.
    `by_hand` says that the instructor gave the files for this student, and `doubt` why their name is no student's.
    `turn` grows with each run that files a hand-in for the chapter.
    `members` are those of a group, by id or else by name, and `participants` their numbers on Moodle's worksheet.
    `other_files` were handed in too, and are not graded.
    """

    name: str
    platform: str = ""
    id: str = ""
    aliases: list[str] = field(default_factory=list)
    origin: str = ""
    late: bool = False
    sent: str = ""
    order: float = 0
    by_hand: bool = False
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    doubt: str = ""
    turn: int = 0
    members: list[str] = field(default_factory=list)
    participants: list[str] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        """What a student who is new to the course folder is called in it."""
        if self.platform == BLACKBOARD:
            return self.id
        return "_".join(filter(None, [self.name, self.id]))

    @property
    def lasting_id(self) -> str:
        """Moodle numbers its students afresh for each assignment."""
        return "" if self.platform == MOODLE else self.id

    @property
    def is_spelled_by_canvas(self) -> bool:
        return self.platform in (CANVAS, UNKNOWN)

    def has_id_of(self, other: "Receipt") -> bool:
        """A number from Moodle may be a group's, and one from Brightspace the assignment's, so there the name must agree."""
        if self.id and self.platform == other.platform and self.platform not in (MOODLE, BRIGHTSPACE):
            return self.id == other.id
        return self.label == other.label

    def has_name_of(self, other: "Receipt") -> bool:
        if self.is_spelled_by_canvas == other.is_spelled_by_canvas:
            return names.same(self.name, other.name)
        canvas, plain = (self, other) if self.is_spelled_by_canvas else (other, self)
        return names.letters(canvas.name) == names.on_canvas(plain.name) != ""

    def following(self, before: "Receipt") -> "Receipt":
        """Files that did not come through the platform keep what it said of the student, and when they first sent it."""
        if self.lasting_id:
            return self
        aliases = self.aliases or before.aliases
        if self.platform or not before.platform:
            return replace(self, aliases=aliases, members=before.members, participants=before.participants)
        own = replace(before, by_hand=self.by_hand, turn=self.turn, notes=[], flags=self.flags)
        return replace(own, aliases=aliases, other_files=[*dict.fromkeys(before.other_files + self.other_files)])

    def repeated_by(self, new: "Receipt") -> "Receipt":
        """The same files have come again, perhaps in an older download."""
        if new.by_hand:
            return new.following(self)
        if not new.platform or new.order < self.order:
            return self.kept_over(new)
        late = new.late if new.order else self.late
        return replace(
            new.following(self), by_hand=self.by_hand, turn=self.turn, late=late, flags=new.flags or self.flags
        )

    def kept_over(self, new: "Receipt") -> "Receipt":
        """These files stay, but the others may be the first to say who the student is on a platform."""
        other_files = [*dict.fromkeys(self.other_files + new.other_files)]
        if self.platform not in ("", UNKNOWN) or not new.platform:
            return replace(self, other_files=other_files)
        return replace(
            new.following(self), by_hand=self.by_hand, turn=self.turn, aliases=self.aliases, other_files=other_files
        )


@dataclass
class Delivery:
    """One student's files in an archive. `section` is the folder in which they lie with others'."""

    receipt: Receipt
    entries: list[Entry]
    section: str = ""


def load(root: Path, student: str, chapter: str) -> Receipt | None:
    """Hand-ins from an exchange have none, and nor have those of format version 1."""
    if not (path := _path(root, student, chapter)).exists():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Receipt)
    except msgspec.DecodeError:
        raise InputError(f"{path} is damaged: delete it, and grade that chapter's download again") from None


def save(root: Path, student: str, chapter: str, receipt: Receipt) -> None:
    material.write_whole(_path(root, student, chapter), _encoded(receipt))


def remove(root: Path, student: str, chapter: str) -> None:
    _path(root, student, chapter).unlink(missing_ok=True)


@contextmanager
def saving(root: Path, student: str, chapter: str, receipt: Receipt) -> Iterator[None]:
    """Writes it first, and puts it in place after the block, so that a full disk cannot part it from its hand-in."""
    path = _path(root, student, chapter)
    material.write_whole(waiting := path.with_suffix(".partial"), _encoded(receipt))
    yield
    waiting.replace(path)


def _path(root: Path, student: str, chapter: str) -> Path:
    return root / FOLDER / student / f"{chapter}.json"


def _encoded(receipt: Receipt) -> bytes:
    return msgspec.json.format(msgspec.json.encode(receipt))
