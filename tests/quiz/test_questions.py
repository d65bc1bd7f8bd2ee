"""Every kind of question, over a class of 200."""

import re
from collections import Counter
from functools import cache
from random import Random

import pytest

from batchlib.course import COURSE
from tests.quiz.solvers import numbers, solve
from tests.support.course import CHAPTERS
from workbook import learner, lesson, quiz
from workbook.record import Record

KINDS = {kind.name: kind for chapter in CHAPTERS for kind in quiz.kinds_in(COURSE, chapter)}
each_kind = pytest.mark.parametrize("name", KINDS)


@cache
def versions(name, count=200):
    return [KINDS[name].question(Random(f"student {number}")) for number in range(count)]


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_has_something_to_trace_to_break_and_to_read(chapter):
    assert [kind.title.split()[0] for kind in quiz.kinds_in(COURSE, chapter)] == ["Trace", "Break", "Read"]


@each_kind
@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_the_key_is_what_the_printed_question_comes_to(name, count):
    for question in versions(name, count):
        solved = [
            value if isinstance(value, str) else f"{round(value, 6) + 0:g}" for value in solve(KINDS[name], question)
        ]
        assert solved == question.right, question.text


@pytest.mark.slow
@each_kind
def test_versions_are_small_alike_in_work_and_no_use_to_a_neighbour(name):
    questions = versions(name)
    answers = Counter(tuple(question.right) for question in questions)
    assert max(answers.values()) < len(questions) / 5  # Even for one who copies the commonest answer.
    assert all(re.fullmatch(r"\d{1,5}|[A-Za-z]+", value) for answer in answers for value in answer)
    given = [len(numbers(question.text)) for question in questions]
    assert max(given) <= 45
    assert max(given) - min(given) <= (20 if "<img" in questions[0].text else 4)  # A picture has five to a row.
    working = [len(question.working.split()) for question in questions]
    assert max(working) <= 1.25 * min(working)
    for question in questions:
        assert question.wrong
        assert all(len(wrong) == len(question.boxes) and wrong != question.right for wrong in question.wrong.values())
        assert not re.search(r"[{}]|\bnan\b|e\+\d", question.text + question.working)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        *[(typed, "1200") for typed in ("1200", " 1,200 ms", "1200ms", "1_200", "1200.0", "'1200'", "at 1200.")],
        *[(typed, None) for typed in ("1,5", "12 or 13", "600 + 600", "1.2 s", "nan", "1e999", "twelve")],
        ("-0.0", "0"),
        ("", ""),
    ],
)
def test_reading_a_number(typed, read):
    assert quiz.Question("", "", ["It leaves at ___ ms"], ["7"], "", {}).read(0, typed) == read


@pytest.mark.parametrize(
    ("typed", "read"), [("b", "B"), ('"B"', "B"), ("Row b", "B"), ("B or C", None), ("2", None), ("bb", None)]
)
def test_reading_a_letter(typed, read):
    assert quiz.Question("", "Row B, or row C?", ["It is in row ___"], ["C"], "", {}).read(0, typed) == read


def test_practice_begins_where_predictions_were_missed_and_says_why_an_answer_is_wrong(tmp_path):
    for chapter, count in ((CHAPTERS[6], 1), (CHAPTERS[2], 2)):
        for prediction in lesson.predictions(COURSE.chapters[chapter] / "lesson.md")[:count]:
            Record(tmp_path).note("prediction", prediction.name, right=False)
    chapters = learner.to_practise(COURSE, tmp_path)
    assert list(chapters.values())[:3] == [CHAPTERS[2], CHAPTERS[6], CHAPTERS[0]]

    practice = quiz.Practice(COURSE, chapters)
    practice.another.click()
    question = practice.question
    assert question.title == "Trace it: size or timeout"

    def answer(values):
        for field, value in zip(practice.fields, values, strict=True):
            field.value = value
        practice.check.click()
        return practice.reply.value

    assert "working" not in answer(["", "1", "2"])
    said = answer(question.wrong["Every batch takes the time of a full one"])
    assert "Every batch takes the time of a full one" in said and f"E completes at {question.right[2]} ms" in said
    assert "Right." in answer(question.right)
    practice.another.click()
    assert (practice.question.title, practice.reply.value) == ("Break it: the timer", "")
