"""A kind of question: its wording in a chapter's `quiz.md`, and the function that draws its numbers.

docs/authoring.md has the form.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from string import Formatter
from typing import Any

from workbook.course import Course
from workbook.errors import InputError
from workbook.quiz.question import BLANK, Question, spelled
from workbook.quiz.versions import Unfit, Version, require

SECTION = re.compile(r"^## (\w+ it: (.+))\n((?:(?!## ).*\n)*)", re.M)
BOX = re.compile(rf"^- (.*{BLANK}.*)\n", re.M)
WORKING = re.compile(r"^> (.*)\n", re.M)
MOST_DRAWS = 20_000


class Wording(Formatter):
    """Writes a list as `{x:and}` in a sentence, as `{x:sentences}`, or as `{x:cells}` or `{x:rows}` in a table."""

    def format_field(self, value: Any, spec: str) -> str:
        if spec == "sentences":
            return " ".join(value)
        if spec == "rows":
            return "\n".join(f"| {self.format_field(row, 'cells')} |" for row in value)
        if spec not in ("and", "cells"):
            return format(value, spec or ("g" if isinstance(value, float) else ""))
        *first, last = (item if isinstance(item, str) else f"{item:,.10g}" for item in value)
        return " | ".join([*first, last]) if spec == "cells" else f"{', '.join(first)} and {last}"


@dataclass(frozen=True)
class Kind:
    chapter: str
    name: str
    title: str
    wording: str
    draw: Callable[[Random], Version]

    def version(self, rng: Random) -> Version:
        """One that is fit to set: its answer is in whole numbers or words, and differs from the likely wrong ones."""
        for _ in range(MOST_DRAWS):
            with suppress(Unfit):
                version = self.draw(rng)
                require(all(isinstance(value, str) or abs(value - round(value)) < 1e-9 for value in version.right))
                right = list(map(spelled, version.right))
                require(all(list(map(spelled, wrong)) != right for wrong in version.wrong.values()))
                return version
        raise InputError(f"{self.chapter}: {self.name} draws no version that is fit to set")

    def question(self, rng: Random) -> Question:
        version = self.version(rng)
        right = list(map(spelled, version.right))
        text = Wording().vformat(self.wording, (), version.facts | {"right": right})
        return Question(
            self.title,
            WORKING.sub("", BOX.sub("", text)).strip(),
            BOX.findall(text),
            right,
            " ".join(WORKING.findall(text)),
            {meaning: list(map(spelled, answer)) for meaning, answer in version.wrong.items()},
        )


def kinds_in(course: Course, chapter: str) -> list[Kind]:
    source = course.chapters[chapter] / "quiz.md"
    if not source.exists():
        raise InputError(f"{chapter} has no quiz questions: they go in {source}")
    found, draws = [], course.module(source.parent, "quiz")
    for title, subject, wording in SECTION.findall(source.read_text(encoding="utf-8-sig") + "\n"):
        name = re.sub(r"\W+", "_", subject.strip().lower())
        if not hasattr(draws, name):
            raise InputError(f"{source} asks {title!r}, so the quiz.py beside it needs a function {name}")
        found.append(Kind(chapter, name, title, wording, getattr(draws, name)))
    return found
