"""What is kept about a submission beside its autograded notebook. Its points are in the gradebook."""

import json
from pathlib import Path
from typing import NamedTuple

import msgspec

from workbook import material

FILE = "result.json"

GRADED = "graded"
REVIEW = "review"
UNMATCHED = "unmatched"
AWAITING = "awaiting marking"
NO_NOTEBOOK = "no notebook"
UNREADABLE = "unreadable"
WRONG_NOTEBOOK = "wrong notebook"
WRONG_SHEET = "wrong sheet"
OUT_OF_TIME = "out of time"
OVER_A_LIMIT = "over a limit"
MISSING_PACKAGE = "missing package"
NOT_GRADED = "not graded"
NOT_HANDED_IN = "not handed in"

# A check's remarks on an exercise, where it has found no cause.
UNDEFINED = "{} is not defined: does its cell run?"
NOT_ATTEMPTED = "not attempted"
NOT_RIGHT = "not right yet"
CHECK_BROKE = "the check itself failed"

UNREAD = "{} was handed in too, and the grader cannot read it"

SEND_AGAIN = (NO_NOTEBOOK, UNREADABLE, WRONG_NOTEBOOK)
WORTH_RETRYING = (OUT_OF_TIME, OVER_A_LIMIT, MISSING_PACKAGE, NOT_GRADED)


class NoScore(NamedTuple):
    """Why a file or an exercise gets no score."""

    status: str
    note: str
    chapter: str = ""  # The one that the file answers instead.


class Result(msgspec.Struct):
    status: str = NOT_GRADED
    notes: list[str] = []  # For everyone.
    flags: list[str] = []  # For the instructor alone.
    fingerprint: str = ""  # A hash of all that the grade depends on.
    files: str = ""  # A hash of the submission alone.
    checks: dict[str, dict[str, str]] = {}  # Each check's remark, mistake and message.
    answers: dict[str, str] = {}
    has_other_text: bool = False  # A written answer that was not found may be in it.
    sheets: list[str] = []  # Of a quiz: the codes on what was handed in. It was marked by the first one's key.
    marked: dict[str, str] = {}  # Format 1 only: the answer that each cell's manual mark is for.

    @classmethod
    def load(cls, folder: Path) -> "Result":
        try:
            return cls(**json.loads((folder / FILE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def save(self, folder: Path) -> None:
        material.write_whole(folder / FILE, json.dumps(msgspec.structs.asdict(self), indent=1).encode())
