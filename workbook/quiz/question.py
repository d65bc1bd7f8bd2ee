"""One student's question, with its key. It is plain data, so it can be stored, and marking it runs no code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from workbook import lesson

BLANK = "___"


@dataclass(frozen=True)
class Question:
    title: str
    text: str  # Markdown.
    boxes: list[str]  # Each is a sentence with one BLANK.
    right: list[str]  # A whole number or a word for each box.
    working: str
    wrong: dict[str, list[str]]  # The usual wrong answers, by what they mean.

    @property
    def html(self) -> str:
        return str(lesson.markdown.render(self.text))

    def filled(self, answer: Sequence[str]) -> list[str]:
        return [f"{box.replace(BLANK, value)}." for box, value in zip(self.boxes, answer, strict=True)]

    def read(self, at: int, typed: str) -> str | None:
        """What was typed in a box, spelled as the key would spell it, or None if it could mean several things.

        The words on either side of the blank may be repeated, as in "row B" or "12 ms".
        """
        (before, after), right = self.boxes[at].casefold().split(BLANK), self.right[at]
        text = typed.casefold().strip().rstrip(".").strip("\"'").removesuffix(after.strip())
        text = text.removeprefix(f"{before.strip().rpartition(' ')[2]} ").strip()
        if not text:
            return ""
        if right.isalpha():
            offered = re.findall("[a-z]+", self.text.casefold())  # Any other word may be a slip of the fingers.
            return (text.upper() if right.isupper() else text) if text in offered else None
        number = lesson.read_number(text.replace("_", ""))
        return None if number is None else spelled(number)

    def is_wrong(self, answer: Sequence[str | None]) -> bool:
        """Whether it is wrong whatever the unreadable boxes mean."""
        return any(value not in (None, right) for value, right in zip(answer, self.right, strict=True))

    def mistake(self, answer: Sequence[str | None]) -> str:
        return ". Or: ".join(meaning for meaning, wrong in self.wrong.items() if wrong == list(answer))

    def explanation(self, answer: Sequence[str | None]) -> str:
        """Why an answer is wrong, as Markdown."""
        mistake = self.mistake(answer)
        paragraphs = [f"A likely cause: {mistake}."] if mistake else []
        for sentence, value, right in zip(self.filled(self.right), answer, self.right, strict=True):
            if value not in (None, right):
                paragraphs.append(f"{sentence} You wrote {value or 'nothing'}.")
        return "\n\n".join([*paragraphs, f"The working: {self.working}"])


def spelled(value: object) -> str:
    """The one spelling of a number. A word stays as it is."""
    return value if isinstance(value, str) else f"{float(str(value)) + 0:.2f}".rstrip("0").rstrip(".")
