"""What a chapter's `quiz.py` is written with. Each of its functions draws one version of a question."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from workbook.check import Case, Exercise, defined_in, same, title, trusted

Answer = Sequence[Any]  # A whole number or a word for each box.
MOST_TRIED = 1000


class Unfit(Exception):
    """These numbers make a poor question, so others are drawn."""


@dataclass(frozen=True)
class Version:
    facts: dict[str, Any]  # They fill the braces in the question's wording.
    right: Answer
    wrong: Mapping[str, Answer] = field(default_factory=dict)  # The likely wrong answers, by what they mean.

    def also(self, wrong: Mapping[str, Answer]) -> "Version":
        return replace(self, wrong={**self.wrong, **wrong})


def require(*conditions: object) -> None:
    if not all(conditions):
        raise Unfit


def traced(
    exercise: Exercise, case: Case, mistakes: Sequence[Any], pick: Callable[[Any], Answer] = tuple, **facts: Any
) -> Version:
    """An exercise's input, to be worked by hand. `pick` fills the boxes from a result.

    The arguments are among the facts, by their names, and so are the `steps` of the exercise's worked example.
    """
    right, *wrong = (trusted(exercise, function, case) for function in (exercise.reference, *mistakes))
    require(all(outcome.kind == "returned" for outcome in (right, *wrong)))
    walk = exercise.walk(right.value, *case) if exercise.walk else []
    # Nobody is asked about a part of the input, or for the length of a list.
    steps = [step.words for step in walk if step.on in (None, case) and step.at is not len]
    return Version(
        dict(zip(exercise.parameters, case, strict=True)) | facts | {"steps": steps},
        pick(right.value),
        {title(mistake): pick(outcome.value) for mistake, outcome in zip(mistakes, wrong, strict=True)},
    )


def broken(code: Callable[[int], Any], reference: Callable[[int], Any], start: int, **facts: Any) -> Version:
    """Asks for the smallest input from `start` on which the code is wrong, what it returns, and what it should."""
    results = ((value, code(value), reference(value)) for value in range(start, start + MOST_TRIED))
    failures = (result for result in results if not same(result[1], result[2]))
    value, got, expected = next(failures, (start, None, None))
    require(value > start)  # Otherwise the first input that anyone tries is the answer.
    wrong = {"The two results are swapped": (value, expected, got)}
    following = value + 1, code(value + 1), reference(value + 1)
    if not same(following[1], following[2]):
        wrong["That input does break the code, but so does the one below it"] = following
    return Version(facts | {"start": start}, (value, got, expected), wrong)


def listing(beside: str) -> dict[str, Any]:
    """What the code in the `quiz.md` that is `beside` this file defines, so that the key comes from what is printed."""
    return defined_in(Path(beside).with_name("quiz.md"), "def ")
