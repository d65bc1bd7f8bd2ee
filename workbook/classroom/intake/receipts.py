"""What is known about a submission besides its files. It is kept in receipts/STUDENT/CHAPTER.json."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from workbook import material
from workbook.classroom.intake import names

FOLDER = "receipts"

CANVAS = "Canvas"
MOODLE = "Moodle"
BLACKBOARD = "Blackboard"
BRIGHTSPACE = "Brightspace"
GRADESCOPE = "Gradescope"
UNKNOWN = "Canvas or Moodle"


class Receipt(msgspec.Struct):
    name: str
    platform: str = ""
    id: str = ""  # The platform's, for the student.
    aliases: list[str] = []  # Other ids, such as an email address.
    origin: str = ""  # How the platform's file name begins. Feedback goes back under it.
    late: bool = False
    sent: str = ""  # The platform's time.
    order: float = 0  # It grows with each attempt, and is 0 if that is unknown.
    by_hand: bool = False  # The instructor gave the files for this student.
    notes: list[str] = []
    flags: list[str] = []
    doubt: str = ""  # Why the name is no student's.
    turn: int = 0  # It grows with each run that stores a submission for the chapter.
    members: list[str] = []  # A group's, by id or else by name.
    participants: list[str] = []  # Their numbers on Moodle's worksheet.
    other_files: list[str] = []  # Handed in too, and not graded.

    @property
    def label(self) -> str:
        """What a student who is new to the course folder is called in it."""
        if self.platform == BLACKBOARD:
            return self.id
        return "_".join(filter(None, [self.name, self.id]))

    @property
    def lasting_id(self) -> str:
        """The id, unless it is Moodle's, which is for one assignment."""
        return "" if self.platform == MOODLE else self.id

    @property
    def is_anonymous(self) -> bool:
        return self.id.startswith("anon_")

    @property
    def is_spelled_by_canvas(self) -> bool:
        return self.platform in (CANVAS, UNKNOWN)

    def has_id_of(self, other: "Receipt") -> bool:
        # Moodle's number may be a group's, and Brightspace's the assignment's, so there the name must agree.
        if self.id and self.platform == other.platform and self.platform not in (MOODLE, BRIGHTSPACE):
            return self.id == other.id
        return self.label == other.label

    def has_name_of(self, other: "Receipt") -> bool:
        if self.is_spelled_by_canvas == other.is_spelled_by_canvas:
            return names.same(self.name, other.name)
        canvas, plain = (self, other) if self.is_spelled_by_canvas else (other, self)
        return names.letters(canvas.name) == names.on_canvas(plain.name) != ""

    def following(self, before: "Receipt") -> "Receipt":
        """The receipt when these files replace those `before`. Mailed ones keep what the platform said."""
        if self.lasting_id:
            return self
        aliases = self.aliases or before.aliases
        if self.platform or not before.platform:
            return replace(self, aliases=aliases, members=before.members, participants=before.participants)
        kept = replace(before, by_hand=self.by_hand, turn=self.turn, notes=[], flags=self.flags)
        return replace(kept, aliases=aliases, other_files=[*dict.fromkeys(before.other_files + self.other_files)])

    def repeated_by(self, new: "Receipt") -> "Receipt":
        """The receipt when the same files come again, perhaps in an older download."""
        if new.by_hand:
            return new.following(self)
        if not new.platform or new.order < self.order:
            return self.kept_over(new)
        late, flags = new.late if new.order else self.late, new.flags or self.flags
        return replace(new.following(self), by_hand=self.by_hand, turn=self.turn, late=late, flags=flags)

    def kept_over(self, new: "Receipt") -> "Receipt":
        """The receipt when these files stay. The `new` ones may be the first to give a platform's id."""
        kept = self
        if new.platform and self.platform in ("", UNKNOWN):
            kept = replace(new.following(self), by_hand=self.by_hand, turn=self.turn, aliases=self.aliases)
        return replace(kept, other_files=[*dict.fromkeys(self.other_files + new.other_files)])


def write_json(path: Path, value: object) -> None:
    material.write_whole(path, msgspec.json.format(msgspec.json.encode(value)))
