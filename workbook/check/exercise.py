"""What an exercise is made of. Each chapter's `checks.py` fills these in."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any, get_origin

from workbook.errors import InputError

Case = tuple[Any, ...]  # The arguments of one call.
Function = Callable[..., Any]

MOST_DRAWS = 100_000


@dataclass(frozen=True)
class Maybe:
    """The shape of an answer that may be None."""

    shape: Any


@dataclass(frozen=True)
class Experiment:
    """A small input that tests one rule of the statement.

    Give `control` or `gives`, or both, so that no other fault is blamed on the rule.
    """

    finding: str  # Said to an answer that is wrong on `case`,
    case: Case
    control: Case | None = None  # if it is right on this like input, where the rule plays no part,
    gives: list[Any] | Function | None = None  # and if its result on `case` is one of these, or passes this test.


@dataclass(frozen=True)
class Part:
    """One behaviour that earns points, in one graded cell."""

    name: str
    picked: Sequence[Case]  # Easy to follow, and tried first.
    draw: Callable[[Random], Case] | None = None  # Makes one random case.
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
    """One line of a worked example. If it is `about` something, the learner's result is compared there."""

    words: str  # A sentence about this input, never about the code.
    about: str = ""  # Such as "B's wait".
    at: tuple[Any, ...] | Function = ()  # Picks that from a result: indexes and keys, or a function.
    on: Case | None = None  # Compare on this input instead, such as the first few requests.


@dataclass(frozen=True)
class Exercise:
    """A function for the learner to write. Only the first three fields are required."""

    # The right answer, which names the exercise. Where it raises ValueError, the learner's must too.
    reference: Function
    # The form of a result: a type, `[shape]` for a list, `(shape, shape)` for a pair, or `Maybe(shape)`.
    shape: Any
    parts: Sequence[Part]
    # Wrong answers. A docstring is the feedback: a one-line name, then why.
    mistakes: Sequence[Function] = ()
    # Weakest first. What follows a hint's first line is shown as code.
    hints: Sequence[str] = ()
    # `allowed(*case)`: whether the statement permits an input. No other is drawn or shrunk to.
    allowed: Callable[..., bool] = lambda *case: True

    # `objection(result, *case)`: why a result cannot be right, or None.
    objection: Callable[..., str | None] | None = None
    # Whether any result with no objection is right. The reference's is then never shown.
    judged: bool = False
    # `likeness(result, *case)`: what must agree to name a mistake, if not the whole result.
    likeness: Function | None = None

    # `walk(expected, *case)`: a worked example. `expected` is None if the input must be refused.
    walk: Callable[..., Iterable[Step]] | None = None
    # `examine(ask, result, *case)`: a cause that nothing else found. `ask(*case)` calls the answer.
    examine: Callable[..., str | None] | None = None
    # `picture(result, expected, *case)`: a drawing of a wrong result, or None.
    picture: Function | None = None

    # `drive(answer, *case)` runs an answer that needs more than a plain call.
    drive: Function | None = None
    # `quote(*case)` and `retell(result)` describe a driven input and a judged result.
    quote: Callable[..., str] | None = None
    retell: Callable[[Any], str] | None = None

    # Whether an answer may call the course's package, apart from its spoilers.
    may_use_library: bool = False
    # How many lines of its own an answer may run on one input.
    max_lines: int = 1_000_000
    # The positions of list arguments that must keep the same length as an input shrinks.
    paired: Sequence[int] = ()

    def __post_init__(self) -> None:
        for name in ("parts", "mistakes", "hints"):
            if not isinstance(getattr(self, name), list | tuple):
                raise InputError(f"{self.name}: give its {name} as a list")
        if get_origin(self.shape):
            raise InputError(f"{self.name}: write its shape like [float], (int, str) or Maybe(int)")

    @property
    def name(self) -> str:
        return self.reference.__name__

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.reference).parameters)

    def grade_id(self, part: Part) -> str:
        """The name of a part's graded cell. Gradebooks store it, so its form must never change."""
        return f"{self.name}-{part.name.replace(' ', '-')}"

    def cases(self, part: Part, seed: int) -> list[Case]:
        """The part's fixed cases, and then those that this seed draws."""
        cases = list(map(_arguments, part.fixed))
        if part.draw:
            rng = Random(f"{self.name}/{part.name}/{seed}")
            drawn = (_arguments(part.draw(rng)) for _ in range(MOST_DRAWS))
            cases += islice((case for case in drawn if self.allowed(*case)), part.draws)
            if len(cases) < len(part.fixed) + part.draws:
                raise InputError(f"{self.name}: `allowed` refuses nearly all that {part.name!r} draws")
        return cases


def _arguments(case: Case) -> Case:
    if not isinstance(case, tuple | list):
        raise InputError(f"a case is a tuple of arguments, so write ({case!r},) for {case!r}")
    return case
