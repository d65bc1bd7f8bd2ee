"""Finding a line of the learner's own code at which one small change makes every case pass, or two such lines."""

import ast
import inspect
import textwrap
import warnings
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np

from workbook.check.edits import Edit, Kind, edits
from workbook.check.exercise import Case, Function
from workbook.check.outcome import Outcome, agree, attempt
from workbook.check.verdict import Failure, Trial

MAX_SOURCE_LINES = 150
MOST_FIRST_HALVES = 3

Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Source:
    """The answer and the learner's functions that it calls, as syntax trees. It is empty if their text cannot be had."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.trees: dict[Function, Definition] = {}
        self.names: dict[str, Any] = {}
        with suppress(OSError, TypeError, SyntaxError, ValueError):
            self.add(trial.answer)

    def edits(self) -> list[Edit]:
        """Of the trees as they now stand, the most natural first."""
        rank = {kind: at for at, kind in enumerate(Kind)}
        return sorted((edit for tree in self.trees.values() for edit in edits(tree)), key=lambda edit: rank[edit.kind])

    def add(self, function: Function) -> None:
        lines, first = inspect.getsourcelines(function)
        tree = ast.parse(textwrap.dedent("".join(lines))).body[0]
        if not (inspect.isfunction(function) and isinstance(tree, Definition)) or len(lines) > MAX_SOURCE_LINES:
            return
        self.trees[function] = ast.increment_lineno(tree, first - 1)
        self.names = {**function.__globals__, **inspect.getclosurevars(function).nonlocals, **self.names}
        for name in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}:
            helper = self.names.get(name)
            if not inspect.isfunction(helper) or helper in self.trees:
                continue
            if self.trial.bounds.is_learners(helper.__code__.co_filename):
                self.add(helper)

    def built(self) -> Function | None:
        """The answer as the trees now stand, in a copy of its globals."""
        names = dict(self.names)
        try:
            with warnings.catch_warnings(action="ignore"):
                for function, tree in self.trees.items():
                    exec(compile(ast.Module([tree], []), function.__code__.co_filename, "exec"), names)
        except Exception:  # Many edits make no sense, and a default value can be any code.
            return None
        built: Function = names[self.trees[self.trial.answer].name]
        return built


class Mender:
    def __init__(self, trial: Trial, failure: Failure) -> None:
        self.trial, self.failure, self.source = trial, failure, Source(trial)
        self.cases = [failure.case, *trial.all_evidence]  # Whichever last refuted an edit moves to the front.
        self.allowance = trial.short_allowance()

    @cached_property
    def usable(self) -> bool:
        """Whether the text is that of the answer that ran. A fixed answer has no line to mend, only its solution."""
        rebuilt = self.source.built() if self.source.trees and self.trial.exercise.parameters else None
        return rebuilt is not None and agree(self.run(rebuilt, self.failure.case), self.failure.got)

    @cached_property
    def edits(self) -> list[Edit]:
        return self.source.edits()

    def one_line(self, kinds: Container[Kind]) -> str | None:
        if not self.usable:
            return None
        for edit in self.edits:
            if edit.kind in kinds and self.mends(edit):
                return f"one small change on line {edit.shown.lineno} makes every case pass: {advice(edit)}"
        return None

    def two_lines(self) -> str | None:
        """First a change that puts some failing cases right and spoils none, and then one that does the rest."""
        if not self.usable:
            return None
        natural = [edit for edit in self.edits if edit.kind is not Kind.INCOMPLETE]
        passing = [case for case in self.cases if not self.trial.failure(case)]
        failing = [case for case in self.cases if self.trial.failure(case)]
        gains = []
        for edit in natural:
            with applied(edit):
                if (answer := self.source.built()) and self.passes(answer, passing):
                    gains.append((sum(self.passes(answer, [case]) for case in failing[:12]), edit))
        for gain, first in sorted(gains, key=lambda each: -each[0])[:MOST_FIRST_HALVES]:
            if not gain:
                break
            with applied(first):
                second = next(filter(self.mends, self.source.edits()), None)
            if second and second.shown.lineno != first.shown.lineno:
                one, other = sorted([first, second], key=lambda edit: edit.shown.lineno)
                return (
                    f"two small changes together make every case pass: on line {one.shown.lineno}, {advice(one)}; "
                    f"and on line {other.shown.lineno}, {advice(other)}"
                )
        return None

    def mends(self, edit: Edit) -> bool:
        with applied(edit):
            answer = self.source.built()
        return answer is not None and self.passes(answer, self.cases)

    def passes(self, answer: Function, cases: list[Case]) -> bool:
        for at, case in enumerate(cases):
            if self.trial.failure(case, self.run(answer, case)):
                cases.insert(0, cases.pop(at))
                return False
        return True

    def run(self, answer: Function, case: Case) -> Outcome:
        self.trial.keep_time()
        # Otherwise LAPACK prints complaints about the nonsense of some edits.
        with np.errstate(invalid="raise", divide="raise"):
            return attempt(self.trial.exercise, answer, case, self.trial.bounds, self.allowance)


@contextmanager
def applied(edit: Edit) -> Iterator[None]:
    original = getattr(edit.parent, edit.field)
    setattr(edit.parent, edit.field, edit.value)
    ast.fix_missing_locations(edit.parent)
    try:
        yield
    finally:
        setattr(edit.parent, edit.field, original)


def advice(edit: Edit) -> str:
    code = ast.unparse(edit.shown).partition("\n")[0]
    return edit.kind.value.format(textwrap.shorten(code, 80, placeholder=" ..."))
