"""Deciding whether an answer is right and, if not, finding the smallest input that shows it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from workbook.check.exercise import Case, Exercise, Function, Part
from workbook.check.guard import Bounds
from workbook.check.outcome import Outcome, agree, attempt, fits, trusted
from workbook.check.shrink import shrink, size

STOPPERS = ("blank", "borrowed", "endless")
CHEAP_DRAWS = 10  # A part that draws fewer cases than this has slow ones.
MOST_HANGS = 3  # An answer that has hung this often is called no more.


@dataclass(frozen=True)
class Failure:
    """`kind` is one of `STOPPERS`, "crashed", "shape", "objection" or "wrong"."""

    kind: str
    case: Case
    got: Outcome
    expected: Outcome
    objection: str = ""


def judge(exercise: Exercise, case: Case, got: Outcome, expected: Outcome) -> Failure | None:
    if got.kind in (*STOPPERS, "crashed") or (got.kind == "refused" and expected.kind == "returned"):
        return Failure("crashed" if got.kind == "refused" else got.kind, case, got, expected)
    if got.kind == expected.kind == "returned":
        if not fits(got.value, exercise.shape):
            return Failure("shape", case, got, expected)
        if exercise.objection and (objection := exercise.objection(got.value, *case)):
            return Failure("objection", case, got, expected, objection)
        if exercise.judged:
            return None
    return None if agree(got, expected) else Failure("wrong", case, got, expected)


class Trial:
    """One answer to one exercise under one seed. It calls the answer, and the reference, once per input."""

    def __init__(self, exercise: Exercise, answer: Function, seed: int, bounds: Bounds) -> None:
        self.exercise, self.answer, self.seed, self.bounds = exercise, answer, seed, bounds
        self.outcomes: dict[str, Outcome] = {}
        self.trusted: dict[tuple[Function, str], Outcome] = {}
        self.hangs = 0

    def outcome(self, case: Case) -> Outcome:
        key = repr(case)
        if key not in self.outcomes:
            if self.hangs == MOST_HANGS:
                return Outcome("endless")
            self.outcomes[key] = attempt(self.exercise, self.answer, case, self.bounds)
            self.hangs += self.outcomes[key].kind == "endless"
        return self.outcomes[key]

    def of(self, function: Function, case: Case) -> Outcome:
        """What the reference or a named mistake gives."""
        if (key := (function, repr(case))) not in self.trusted:
            self.trusted[key] = trusted(self.exercise, function, case)
        return self.trusted[key]

    def expected(self, case: Case) -> Outcome:
        # A judged answer is not compared with the reference's, which may be slow to work out.
        return Outcome("returned") if self.exercise.judged else self.of(self.exercise.reference, case)

    def failure(self, case: Case, got: Outcome | None = None) -> Failure | None:
        """What is wrong with the answer on this input, or with another outcome that is `got` for it."""
        return judge(self.exercise, case, got or self.outcome(case), self.expected(case))

    def first_failure(self, part: Part) -> Failure | None:
        """Hand-picked cases go first, since they were chosen to be easy to follow."""
        cases = self.exercise.cases(part, self.seed)
        ordered = [*part.fixed, *sorted(cases[len(part.fixed) :], key=size)]
        return next(filter(None, map(self.failure, ordered)), None)

    def is_fickle(self, failure: Failure) -> bool:
        """Whether the same input gives another result the second time."""
        if failure.got.kind != "returned" or not fits(failure.got.value, self.exercise.shape):
            return False
        again = attempt(self.exercise, self.answer, failure.case, self.bounds)
        return again.kind == "returned" and not agree(again, failure.got)

    def smallest(self, failure: Failure) -> Failure:
        def fails_alike(case: Case) -> bool:
            other = self.failure(case) if self.exercise.allowed(*case) else None
            return other is not None and signature(other) == signature(failure)

        if failure.kind in STOPPERS:
            return failure
        picked = any(failure.case is case for part in self.exercise.parts for case in part.fixed)
        # The numbers of a hand-picked case are round already, and mean more than smaller ones would.
        return self.failure(shrink(failure.case, fails_alike, self.exercise.paired, not picked)) or failure

    def evidence(self, parts: Iterable[Part]) -> list[Case]:
        """The cases that a finding must hold on: those of the verdict, and as many again where they are cheap."""
        cases: dict[str, Case] = {}
        for part in parts:
            seeds = [self.seed, self.seed + 1] if part.draws >= CHEAP_DRAWS else [self.seed]
            for seed in seeds:
                cases |= {repr(case): case for case in self.exercise.cases(part, seed)}
        return list(cases.values())

    @cached_property
    def all_evidence(self) -> list[Case]:
        return self.evidence(self.exercise.parts)


def signature(failure: Failure) -> tuple[str, ...]:
    """What must stay the same while an input shrinks, so that it still shows the same fault."""
    why = failure.objection or failure.expected.error  # An input can be refused for several reasons.
    words = "".join(letter for letter in why[:60] if not letter.isdigit() and letter != ".")
    return failure.kind, failure.expected.kind, failure.got.error.partition(":")[0], words[:40]
