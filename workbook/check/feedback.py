"""Laying out a failure: the finding first, then the evidence for it."""

import textwrap

from workbook.check.example import Example
from workbook.check.exercise import Exercise
from workbook.check.findings import Cause, Diagnosis
from workbook.check.verdict import Failure
from workbook.check.words import WIDTH, quote, reason, show, wrap

MOST_STEPS = 5
MOST_PRINTED_LINES = 3


def sentence(cause: str) -> str:
    return f"{cause[0].upper()}{cause[1:]}."


def nudge(exercise: Exercise) -> str:
    return f'For a nudge, run hint("{exercise.name}").' if exercise.hints else ""


def explain(exercise: Exercise, found: Diagnosis) -> str:
    failure = found.failure
    evidence = [quote(exercise, failure.case), *contrast(exercise, failure), *printed(failure)]
    is_only_step_said = len(found.example.steps) == 1 and is_said(found.example.steps[0].words, found)
    paragraphs = [
        f"{exercise.name}: not yet.",
        *map(with_reason, found.causes),
        textwrap.indent("\n".join(evidence), "  "),
        wrap(new_objection(found)),
        "" if is_only_step_said else steps(found.example),
        "" if found.mistakes else nudge(exercise),
    ]
    return "\n\n".join(filter(None, paragraphs))


def with_reason(cause: Cause) -> str:
    return wrap(sentence(cause.words)) + (f"\n{wrap(reason(cause.mistake))}" if cause.mistake else "")


def for_a_page(exercise: Exercise, found: Diagnosis, is_hidden: bool) -> str:
    """The message in Markdown, for a page that a student is sent. Of a hidden case it shows no input and no answer."""
    paragraphs = []
    for cause in found.causes:
        words = cause.general if is_hidden else cause.words
        why = reason(cause.mistake).split() if cause.mistake else []
        paragraphs.append(" ".join([sentence(words), *why]) if words else "")
    if is_hidden:
        paragraphs.append("It fails on a case that is kept hidden.")
    else:
        evidence = [quote(exercise, found.failure.case), *contrast(exercise, found.failure)]
        paragraphs += [textwrap.indent("\n".join(evidence), "    "), new_objection(found)]
    return "\n\n".join(filter(None, paragraphs))


def new_objection(found: Diagnosis) -> str:
    """The exercise's objection to the answer, unless a cause has said it."""
    objection = found.failure.objection
    return "" if is_said(objection, found) else objection


def is_said(words: str, found: Diagnosis) -> bool:
    return any(words.lower().rstrip(".") in cause.words.lower() for cause in found.causes)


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
    return "\n".join(["Step by step:", *lines])
