"""Laying out a failure: the finding first, then the evidence for it."""

import textwrap

from workbook.check.example import Example
from workbook.check.exercise import Exercise
from workbook.check.findings import Diagnosis
from workbook.check.verdict import Failure
from workbook.check.words import WIDTH, quote, reason, show, wrap

MOST_STEPS = 5
MOST_PRINTED_LINES = 3


def sentence(cause: str) -> str:
    return f"{cause[0].upper()}{cause[1:]}."


def nudge(exercise: Exercise) -> str:
    return f'For a nudge, run hint("{exercise.name}").' if exercise.hints else ""


def explain(exercise: Exercise, failure: Failure, found: Diagnosis) -> str:
    evidence = [quote(exercise, failure.case), *contrast(exercise, failure), *printed(failure)]
    is_repeat = any(failure.objection.lower().rstrip(".") in cause.lower() for cause in found.causes)
    paragraphs = [
        f"{exercise.name}: not yet.",
        causes(found, found.causes),
        textwrap.indent("\n".join(evidence), "  "),
        "" if is_repeat else wrap(failure.objection),
        steps(found.example),
        "" if found.mistakes else nudge(exercise),
    ]
    return "\n\n".join(filter(None, paragraphs))


def explain_hidden(exercise: Exercise, found: Diagnosis) -> str:
    """For a page that a student is sent. It shows nothing of the input."""
    opening = f"{exercise.name}: not yet. It fails on a hidden case, which is drawn as the visible ones are."
    return "\n\n".join(filter(None, [opening, causes(found, found.general)]))


def causes(found: Diagnosis, clauses: list[str]) -> str:
    lines = [wrap(sentence(each)) for each in clauses[:2]]
    lines[1:1] = [wrap(reason(mistake)) for mistake in found.mistakes]
    return "\n".join(lines)


def contrast(exercise: Exercise, failure: Failure) -> list[str]:
    """Expected beside actual."""
    got, expected = failure.got, failure.expected
    if got.kind == "endless":
        return ["never returns"]
    did = f"returned {show(got.value)}" if got.kind == "returned" else f"raised {got.error}"
    where = [f"at {got.site}"] if got.site else []
    if exercise.judged:
        return [exercise.retell(got.value) if exercise.retell and failure.kind == "objection" else did, *where]
    should = "raise ValueError" if expected.kind == "refused" else f"return {show(expected.value)}"
    if len(should) + len(did) < 60:
        return [f"should {should}, but {did}", *where]
    return [f"should {should}", f" but {did}", *where]


def printed(failure: Failure) -> list[str]:
    lines = failure.got.printed.strip().splitlines()
    shown = [f"printed: {line[: WIDTH - 12]}" for line in lines[:MOST_PRINTED_LINES]]
    if len(lines) > MOST_PRINTED_LINES:
        shown[-1] += " (and more)"
    return shown


def steps(example: Example) -> str:
    if not example.steps:
        return ""
    texts = [step.words for step in example.steps]
    if len(texts) > MOST_STEPS:
        texts = [f"({len(texts) - MOST_STEPS + 1} earlier lines)", *texts[1 - MOST_STEPS :]]
    lines = [textwrap.fill(text, WIDTH, initial_indent="    ", subsequent_indent="      ") for text in texts]
    if example.yours:
        marked = f"{texts[-1]} {sentence(example.yours)}"
        lines[-1] = textwrap.fill(marked, WIDTH, initial_indent="  ✗ ", subsequent_indent="      ")
    heading = "Step by step, from a simpler input:" if example.is_on_other_inputs else "Step by step:"
    return "\n".join([heading, *lines])
