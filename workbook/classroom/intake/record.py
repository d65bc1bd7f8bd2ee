"""Storing submissions in the course folder. One that is replaced is moved, and none is deleted."""

import re
import shutil
from pathlib import Path

import msgspec

from workbook import material
from workbook.classroom.folder import CourseFolder
from workbook.classroom.intake import receipts
from workbook.classroom.intake.downloads import Unpacked
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.running import result, submissions
from workbook.errors import InputError

COPY = ".copy"  # Marks a submission's folder as filled by us. Any other holds originals.
ON_PAPER = "on_paper.ipynb"  # It stands for a quiz's sheet that was marked on paper.
REPLACES_MAIL = "takes the place of a notebook that you gave with --student: give that again if it is the later one"


class Record:
    """A student's present submission for a chapter, its receipt, and the earlier ones."""

    def __init__(self, folder: CourseFolder, student: str, chapter: str) -> None:
        self.folder, self.student, self.chapter = folder, student, chapter
        self.place = folder.place("submitted", student, chapter)
        self.history = folder.root / "replaced" / "submitted" / student / chapter
        self.receipt_file = folder.root / receipts.FOLDER / student / f"{chapter}.json"

    def receipt(self) -> Receipt:
        if self.receipt_file.exists():
            try:
                return msgspec.json.decode(self.receipt_file.read_bytes(), type=Receipt)
            except msgspec.DecodeError:
                advice = "delete it, and grade that chapter's download again"
                raise InputError(f"{self.receipt_file} is damaged: {advice}") from None
        if not (self.place / COPY).exists():  # An exchange leaves no receipts.
            return Receipt(self.student, by_hand=True)
        # Nor did format 1, which called students of Canvas and Moodle NAME_ID.
        match = re.fullmatch(r"([^_]+)_([1-9]\d*)", self.student)
        if match:
            return Receipt(match[1], receipts.MOODLE if " " in match[1] else receipts.UNKNOWN, match[2])
        return Receipt(self.student)

    def save(self, receipt: Receipt) -> None:
        receipts.write_json(self.receipt_file, receipt)

    def require_replaceable(self) -> None:
        """A download whose names happen to be those of a hub's accounts must not replace their work."""
        if submissions.files(self.place) and not (self.place / COPY).exists():
            raise InputError(
                f"{self.place} holds a hand-in, which would be overwritten; use --student, or another --out"
            )

    def digests(self) -> list[str]:
        """That of the present submission, and then those of the earlier ones, from the oldest."""
        places = [self.place, *(self.history / str(number) for number in self._numbers())]
        return [submissions.digest(place) for place in places if place.exists()]

    def add(self, new: Unpacked, before: Receipt | None) -> str:
        """Stores a submission, as the present one or an earlier one. Returns what to tell the instructor."""
        receipt, seen = new.receipt, self.digests()
        if before is None or not submissions.files(self.place):
            was_withdrawn = not self.place.exists() and not self.receipt_file.exists()
            if was_withdrawn and seen[-1:] == [new.digest] and not receipt.by_hand:
                return "is left out, since you gave those files to another student; --student gives them back"
            self._install(new, receipt)
            return ""
        if new.digest == seen[0]:
            self.save(before.repeated_by(receipt))
            return ""
        is_paper = before.by_hand and (self.place / ON_PAPER).exists()
        why = _why_keep(before, new, new.digest in seen, is_paper)
        if why:
            if new.digest not in seen and new.refusal != result.WRONG_NOTEBOOK:
                earlier = self._next_in_history()
                _staged(new.place, earlier).rename(earlier)
            if not is_paper:  # The paper must not become late with a notebook.
                self.save(before.kept_over(receipt))
            return f"keeps the hand-in that is on record, since {why}"
        if before.by_hand and not receipt.by_hand and not self._numbers():  # Nothing says which came first.
            receipt.flags.append(REPLACES_MAIL)
        earlier = self._next_in_history()
        self._install(new, receipt.following(before), earlier)
        return f"has a new hand-in. The one before is now {earlier.relative_to(self.folder.root)}"

    def withdraw(self) -> None:
        """Takes the submission out of this student's name, once it has been given to its owner."""
        for step in ("feedback", "autograded"):
            shutil.rmtree(self.folder.place(step, self.student, self.chapter), ignore_errors=True)
        earlier = self._next_in_history()
        self.receipt_file.unlink(missing_ok=True)
        self.place.rename(earlier)

    def _numbers(self) -> list[int]:
        """Those of the earlier submissions. What an interrupted run leaves has none."""
        return sorted(int(path.name) for path in self.history.glob("*") if path.name.isdigit())

    def _next_in_history(self) -> Path:
        self.history.mkdir(parents=True, exist_ok=True)
        return self.history / str(max(self._numbers(), default=0) + 1)

    def _install(self, new: Unpacked, receipt: Receipt, move_present_to: Path | None = None) -> None:
        """Writes everything and then renames it, so that a full disk cannot part files from their receipt."""
        staged_receipt = self.receipt_file.with_suffix(".partial")
        receipts.write_json(staged_receipt, receipt)
        staged = _staged(new.place, self.place)
        if move_present_to:
            if receipt.by_hand:  # Feedback can then still go back through the exchange.
                submissions.copy_exchange_files(self.place, staged)
            self.place.rename(move_present_to)
        elif self.place.exists():
            shutil.rmtree(self.place)  # It holds no file.
        staged.rename(self.place)
        staged_receipt.replace(self.receipt_file)


def _why_keep(before: Receipt, new: Unpacked, was_seen: bool, is_paper: bool) -> str:
    """Why the submission on record still counts, or nothing if the new one does."""
    receipt = new.receipt
    if receipt.by_hand:
        return ""
    if is_paper:
        return "it was sat on paper; to count these files and not your marks, give them with --student"
    if new.refusal in (result.WRONG_NOTEBOOK, result.NO_NOTEBOOK):
        return "this one has no notebook for the chapter"
    has_order = receipt.order and before.order and receipt.platform == before.platform
    if has_order and receipt.order != before.order:
        return "this one is an earlier attempt" if receipt.order < before.order else ""
    if was_seen:
        return "these files came before it; to go back to them, give them with --student"
    return "you gave it yourself, and this one cannot be read" if before.by_hand and new.refusal else ""


def _staged(source: Path, target: Path) -> Path:
    """Makes a copy beside `target`, which a rename puts in its place however full the disk is."""
    staged = target.with_name(f".{target.name}.partial")
    shutil.rmtree(staged, ignore_errors=True)
    material.write_whole(staged / COPY, b"")
    for path in submissions.files(source):
        material.write_whole(staged / path.relative_to(source), path.read_bytes())
    return staged
