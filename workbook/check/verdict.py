"""Deciding whether an answer is right and, if not, finding the smallest input that shows it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from workbook.check.exercise import Case, Exercise, Function, Part
from workbook.check.guard import Bounds
from workbook.check.outcome import Outcome, agree, attempt, fits, trusted
from workbook.check.shrink import shrink, size

CHEAP_DRAWS = 10  # A part that draws fewer cases than this has slow ones.
MOST_HANGS = 3  # An answer that has hung this often is called no more.


@dataclass(frozen=True)
class Failure:
    kind: str  # "blank", "borrowed", "endless", "crashed", "shape", "objection" or "wrong".
    case: Case
    got: Outcome
    expected: Outcome
    objection: str = ""

    @property
    def fault(self) -> tuple[str, ...]:
        """What must stay the same while the input shrinks: the kinds, and how the reason begins."""
        reason = self.objection or self.expected.error
        return self.kind, self.expected.kind, self.got.error_name, re.sub(r"[\d.]", "", reason[:60])[:40]


class Trial:
    """One answer to one exercise under one seed. It calls each function once per input."""

    def __init__(self, exercise: Exercise, answer: Function, seed: int, bounds: Bounds) -> None:
        self.exercise, self.answer, self.seed, self.bounds = exercise, answer, seed, bounds
        self.outcomes: dict[str, Outcome] = {}
        self.trusted: dict[tuple[Function, str], Outcome] = {}
        self.hangs = 0

    def outcome(self, case: Case) -> Outcome:
        """What the answer gives."""
        key = repr(case)
        if key not in self.outcomes:
            if self.hangs == MOST_HANGS:
                return Outcome("endless")
            self.outcomes[key] = attempt(self.exercise, self.answer, case, self.bounds)
            self.hangs += self.outcomes[key].kind == "endless"
        return self.outcomes[key]

    def of(self, function: Function, case: Case) -> Outcome:
        """What the reference or a named mistake gives."""
        key = function, repr(case)
        if key not in self.trusted:
            self.trusted[key] = trusted(self.exercise, function, case)
        return self.trusted[key]

    def expected(self, case: Case) -> Outcome:
        # A judged answer is not compared with the reference's, which may be slow to work out.
        return Outcome("returned") if self.exercise.judged else self.of(self.exercise.reference, case)

    def failure(self, case: Case, mistake: Function | None = None) -> Failure | None:
        """What is wrong on this input with the answer, or with a named `mistake`."""
        exercise, expected = self.exercise, self.expected(case)
        got = self.of(mistake, case) if mistake else self.outcome(case)
        if got.kind not in ("returned", "refused"):
            return Failure(got.kind, case, got, expected)
        if expected.kind == "returned":
            if got.kind == "refused":
                return Failure("crashed", case, got, expected)
            if not fits(got.value, exercise.shape):
                return Failure("shape", case, got, expected)
            objection = exercise.objection and exercise.objection(got.value, *case)
            if objection:
                return Failure("objection", case, got, expected, objection)
        return None if exercise.judged or agree(got, expected) else Failure("wrong", case, got, expected)

    def first_failure(self, part: Part) -> Failure | None:
        """The failure that is easiest to follow: on a fixed case, or else on the smallest drawn."""
        drawn = self.exercise.cases(part, self.seed)[len(part.fixed) :]
        return next(filter(None, map(self.failure, [*part.fixed, *sorted(drawn, key=size)])), None)

    def smallest(self, failure: Failure) -> Failure:
        """The same fault, on the smallest input that shrinking finds."""

        def fails_alike(case: Case) -> bool:
            other = self.failure(case) if self.exercise.allowed(*case) else None
            return other is not None and other.fault == failure.fault

        # The numbers of a fixed case are round already, and mean more than smaller ones would.
        is_fixed = any(failure.case is case for part in self.exercise.parts for case in part.fixed)
        return self.failure(shrink(failure.case, fails_alike, self.exercise.paired, not is_fixed)) or failure

    def evidence(self, parts: Iterable[Part]) -> list[Case]:
        """The cases that a finding must hold on: the verdict's, and as many again if they are cheap."""
        cases: dict[str, Case] = {}
        for part in parts:
            for seed in [self.seed, self.seed + 1] if part.draws >= CHEAP_DRAWS else [self.seed]:
                cases |= {repr(case): case for case in self.exercise.cases(part, seed)}
        return list(cases.values())

    @cached_property
    def all_evidence(self) -> list[Case]:
        return self.evidence(self.exercise.parts)
