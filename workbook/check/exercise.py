"""What an exercise is made of. Each chapter's `checks.py` fills these in."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

Case = tuple[Any, ...]
Function = Callable[..., Any]


@dataclass(frozen=True)
class Experiment:
    """A small input that tests one rule of the statement. An answer that is wrong on `case` is told the `finding`.

    It is told only if it is right on the `control`, a like input on which the rule plays no part, and only if
    `gives(answer)` holds for its answer to `case`. Give one of the two or both, so that no other fault is blamed on the rule.
    """

    finding: str
    case: Case
    control: Case | None = None
    gives: Callable[[Any], object] | None = None


@dataclass(frozen=True)
class Part:
    """One behaviour that earns points: hand-picked cases and those of its `experiments`, then cases drawn from a seed."""

    name: str
    picked: Sequence[Case]
    draw: Callable[[Random], Case] | None = None
    points: int = 1
    draws: int = 40
    experiments: Sequence[Experiment] = ()

    @property
    def fixed(self) -> list[Case]:
        """The cases that are the same under every seed."""
        tested = [experiment.case for experiment in self.experiments]
        return list({repr(case): case for case in [*self.picked, *tested]}.values())


@dataclass(frozen=True)
class Step:
    """One line of a worked example. `words` are a sentence about this input, never about the code.

    A step that the learner's result can be held against says what it is `about`, such as "B's wait", and how:
    `at` picks that from an answer, as a path of indexes and keys or as a function. With `on`, the two answers are
    those to that input, such as the first few requests, which shows where a single number starts to go wrong.
    """

    words: str
    about: str = ""
    at: tuple[Any, ...] | Function = ()
    on: Case | None = None


@dataclass(frozen=True)
class Exercise:
    """An exercise is named after its `reference` answer, and a mistake is explained by its docstring.

    `allowed` says whether the statement permits an input; no other input is ever tried.
    `shape` is the form of an answer: a type, `[shape]` for a list, `(shape, ...)` for a row, or `Maybe(shape)`.
    `objection(answer, *case)` says why an answer cannot be right, or returns None.
    `judged` means that an answer with no objection is right, so the reference's result is never shown.
    `likeness(answer, *case)` is what must agree for an answer to count as a mistake; by default the answer.
    `walk(expected, *case)` gives the steps of a worked example. `expected` is None if the input must be refused.
    `examine(ask, answer, *case)` may find a cause that nothing else has: `ask(*case)` is the learner's answer to another input.
    `picture(answer, expected, *case)` draws a wrong answer, or returns None.
    `drive(function, *case)` calls an answer that takes more than a plain call; `quote(*case)` describes that.
    `retell(answer)` describes what came of a judged answer, where the value itself would say little.
    `may_use_library` lets an answer call the course's package, apart from its spoilers.
    `max_lines` is how many lines of its own an answer may run on one input.
    `paired` names the list arguments that must shrink together.
    """

    reference: Function
    shape: Any
    parts: Sequence[Part]
    mistakes: Sequence[Function] = ()
    hints: Sequence[str] = ()
    allowed: Callable[..., bool] = lambda *case: True
    objection: Callable[..., str | None] | None = None
    judged: bool = False
    likeness: Function | None = None
    walk: Callable[..., Iterable[Step]] | None = None
    examine: Callable[..., str | None] | None = None
    picture: Function | None = None
    drive: Function | None = None
    quote: Callable[..., str] | None = None
    retell: Callable[[Any], str] | None = None
    may_use_library: bool = False
    max_lines: int = 1_000_000
    paired: Sequence[int] = ()

    @property
    def name(self) -> str:
        return self.reference.__name__

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.reference).parameters)

    def grade_id(self, part: Part) -> str:
        """Gradebooks store these, so the form must never change."""
        return f"{self.name}-{part.name.replace(' ', '-')}"

    def cases(self, part: Part, seed: int) -> list[Case]:
        rng = Random(f"{self.name}/{part.name}/{seed}")
        drawn: list[Case] = []
        while part.draw and len(drawn) < part.draws:
            if self.allowed(*(case := part.draw(rng))):
                drawn.append(case)
        return [*part.fixed, *drawn]


@dataclass(frozen=True)
class Maybe:
    """The shape of an answer that may be None."""

    shape: Any
