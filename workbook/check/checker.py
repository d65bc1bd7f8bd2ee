"""Checking one answer, and saying why a wrong one is wrong."""

import dis
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from workbook.check import feedback, words
from workbook.check.exercise import Exercise, Function, Maybe, Part
from workbook.check.findings import TOLERATED, diagnose
from workbook.check.guard import Bounds
from workbook.check.outcome import trusted
from workbook.check.verdict import Failure, Trial
from workbook.errors import InputError


class CheckFailed(AssertionError):
    """An answer is not right yet.

    `finding` has a sentence for each cause that the checker has verified for this answer, or is None.
    `mistake` is the name of the mistake that it made, or None.
    """

    def __init__(self, message: str, mistake: str | None = None, finding: str | None = None) -> None:
        super().__init__(message)
        self.mistake, self.finding = mistake, finding
        self._attempted = True
        self._crash = ""  # The name of the exception that the answer raised, if it did.
        # What a grader may pass on, which shows no hidden case: the message, and its first cause alone.
        self._for_a_page, self._cause = finding or message, words.clause(finding) if finding else ""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through the checker."""
        return str(self).splitlines()


def check(exercise: Exercise, answer: Function, part: str | None, seed: int, bounds: Bounds, is_hidden: bool) -> None:
    """Returns if `answer` solves the exercise, or the given `part` of it. Otherwise raises `CheckFailed`.

    `is_hidden` says that students do not have these cases, so a grader must not pass them on.
    """
    name = exercise.name
    parts = [each for each in exercise.parts if part in (None, each.name)]
    if not parts:
        raise InputError(f"{name} has no part {part!r}; it has {[each.name for each in exercise.parts]}")
    trial = Trial(exercise, answer, seed, bounds)
    if why := _unfit(exercise, answer):
        raise _plainly(exercise, why)
    for each in parts:
        if failure := trial.first_failure(each):
            raise _explained(trial, each, failure, is_hidden) from None
    cases = sum(len(exercise.cases(each, trial.seed)) for each in parts)
    label = f"{name} ({part})" if part and len(exercise.parts) > 1 else name
    print(f"{label}: right" + (f" on all {cases} cases." if cases > 1 else "."))


_hints_given: Counter[str] = Counter()


def hint(exercise: Exercise) -> None:
    """Prints a nudge. A second call adds the idea, and a third nearly the code."""
    name, hints = exercise.name, exercise.hints
    _hints_given[name] += 1
    for level, text in enumerate(hints[: _hints_given[name]], start=1):
        prose, _, code = text.partition("\n")
        print(words.wrap(f"Hint {level} of {len(hints)}. {prose}") + (f"\n\n{code}" if code else "") + "\n")
    if _hints_given[name] < len(hints):
        print("Run this again for a stronger hint.")


def solved(answers: Iterable[tuple[Exercise, Any]], bounds: Bounds) -> bool:
    """Whether all these answers are right. If not, it says kindly which ones the cell is waiting for."""
    waiting = [
        exercise.name
        for exercise, answer in answers
        if _unfit(exercise, answer) or any(map(Trial(exercise, answer, 0, bounds).first_failure, exercise.parts))
    ]
    if waiting:
        print(
            words.wrap(f"This cell runs your own code. Come back to it once you have solved {' and '.join(waiting)}.")
        )
    return not waiting


def _unfit(exercise: Exercise, answer: Any) -> str:
    """Why the answer cannot even be called, if so."""
    wanted = f"{exercise.name}({', '.join(exercise.parameters)})"
    if not callable(answer):
        return (
            f"The check needs the function {wanted} itself, but got {words.show(answer)}: "
            "pass it without calling it, and give no other variable its name."
        )
    try:
        inspect.signature(answer).bind(*exercise.parameters)
    except TypeError:
        return f"Keep the parameters as given: {wanted}."
    except ValueError:
        pass  # Some built-in functions have no signature to read. The cases will judge them.
    return ""


def _plainly(exercise: Exercise, finding: str) -> CheckFailed:
    return CheckFailed(f"{exercise.name}: not yet.\n\n{words.wrap(finding)}", finding=finding)


def _explained(trial: Trial, part: Part, failure: Failure, is_hidden: bool) -> CheckFailed:
    exercise = trial.exercise
    if failure.kind == "borrowed":
        library = trial.bounds.library_name
        return _plainly(
            exercise, f"Your answer calls {library} to do the work, which earns nothing: write the steps yourself."
        )
    if failure.kind == "blank" or _returns_nothing(trial, failure):
        return _unfinished(trial, failure)

    if not exercise.drive and trial.is_fickle(failure):  # Nothing else could be verified on such an answer.
        return _plainly(
            exercise,
            "Called twice on the same input, your function gives two different results: "
            "look for something that it keeps between calls, such as a global list or a default argument.",
        )
    found = diagnose(trial, part, trial.smallest(failure))
    failure = found.failure
    error = CheckFailed(
        feedback.explain(exercise, found),
        words.title(found.mistakes[0]) if found.mistakes else None,
        " ".join(feedback.sentence(cause.words) for cause in found.causes) or None,
    )
    error._crash = failure.got.error.partition(":")[0]
    error._for_a_page = feedback.for_a_page(exercise, found, is_hidden)
    error._cause = next(filter(None, (cause.general if is_hidden else cause.words for cause in found.causes)), "")
    if exercise.picture and failure.kind in ("wrong", "objection") and failure.got.kind == "returned":
        right = trusted(exercise, exercise.reference, failure.case).value
        _show_afterwards(partial(exercise.picture, failure.got.value, right, *failure.case))
    return error


def _returns_nothing(trial: Trial, failure: Failure) -> bool:
    """Where None is sometimes right, an answer that always gives it may have another fault than a missing `return`."""
    may_be_meant = isinstance(trial.exercise.shape, Maybe) and _has_code(trial.answer) and not failure.got.printed
    if failure.got.kind != "returned" or may_be_meant:
        return False
    outcomes = (trial.outcome(case) for part in trial.exercise.parts for case in part.fixed)
    return all(got.kind == "returned" and (got.value is None or got.value is ...) for got in outcomes)


def _unfinished(trial: Trial, failure: Failure) -> CheckFailed:
    exercise = trial.exercise
    if not _has_code(trial.answer):
        advice = "Replace `raise NotImplementedError()` with your code, run that cell, and run this one again."
        error = CheckFailed(f"{exercise.name}: not attempted yet.\n\n{advice}\n{feedback.nudge(exercise)}".rstrip())
        error._attempted = False
        return error
    if failure.kind == "blank":
        line = f" on line {failure.got.site.number}" if failure.got.site else ""
        return _plainly(exercise, f"Your code reaches a `raise NotImplementedError()`{line}: replace it, or delete it.")
    if failure.got.printed.strip():
        return _plainly(exercise, "Your function prints, but returns nothing: it needs a `return` line.")
    return _plainly(exercise, "Your function returns nothing: it needs a `return` line that gives the result.")


def _has_code(answer: Callable[..., Any]) -> bool:
    """Whether it does more than the template does."""
    code = getattr(answer, "__code__", None)
    if code is None or set(code.co_names) - {"NotImplementedError"}:
        return True
    return any(
        step.opname.startswith(("LOAD_FAST", "STORE_FAST", "BUILD", "MAKE")) for step in dis.get_instructions(code)
    )


def _show_afterwards(draw: Callable[[], Any]) -> None:
    """In a notebook, puts a picture below the message, which Jupyter shows only once the cell has ended."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None or not hasattr(shell, "kernel"):
        return

    def show() -> None:
        shell.events.unregister("post_execute", show)
        with suppress(ImportError, *TOLERATED):  # Without Matplotlib, the words must do.
            if (picture := draw()) is not None:
                sys.modules["IPython.display"].display(picture)

    shell.events.register("post_execute", show)
