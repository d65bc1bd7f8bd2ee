"""What is kept about one hand-in beside its autograded notebook. Its points are in the gradebook."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from workbook import material

FILE = "result.json"

GRADED = "graded"
REVIEW = "review"
UNMATCHED = "unmatched"
AWAITING = "awaiting marking"
NO_NOTEBOOK = "no notebook"
UNREADABLE = "unreadable"
WRONG_NOTEBOOK = "wrong notebook"
OUT_OF_TIME = "out of time"
OVER_A_LIMIT = "over a limit"
MISSING_PACKAGE = "missing package"
NOT_GRADED = "not graded"
NOT_HANDED_IN = "not handed in"

# A check's remarks on an exercise, where it has found no cause.
UNDEFINED = "{} is not defined: does its cell run?"
NOT_ATTEMPTED = "not attempted"
NOT_RIGHT = "not right yet"

SEND_AGAIN = (NO_NOTEBOOK, UNREADABLE, WRONG_NOTEBOOK)
WORTH_RETRYING = (OUT_OF_TIME, OVER_A_LIMIT, MISSING_PACKAGE, NOT_GRADED)


@dataclass
class Result:
    """`notes` are for everyone, and `flags` for the instructor alone.

    `fingerprint` covers all that the grade depends on, and `files` the hand-in alone.
    `checks` has each check's remark, mistake and message, and `answers` the text of each answer.
    `has_other_text` says that a written answer which was not found may be somewhere else in the hand-in.
    `marked` is in format version 1 only. It has, for each graded cell, the text that a person's mark refers to.
    """

    status: str = NOT_GRADED
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    fingerprint: str = ""
    files: str = ""
    checks: dict[str, dict[str, str]] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    has_other_text: bool = False
    marked: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "Result":
        try:
            return cls(**json.loads((folder / FILE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def save(self, folder: Path) -> None:
        material.write_whole(folder / FILE, json.dumps(asdict(self), indent=1).encode())
