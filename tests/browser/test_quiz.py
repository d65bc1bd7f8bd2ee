"""A quiz on paper, in JupyterLab and on a phone, and practice from the contents page."""

import re
from pathlib import Path

import pytest

from tests.classroom.cohort import read_grades
from tests.classroom.downloads import batchlib
from tests.support.browser import Notebook, serving
from workbook import material
from workbook.classroom.running.sheets import Quiz

pytestmark = pytest.mark.slow
OVERFLOWS = "document.documentElement.scrollWidth > document.documentElement.clientWidth"


def test_printing_filling_in_and_reading_the_feedback(page, tmp_path):
    course, place = tmp_path / "course", tmp_path / "course/quizzes/quiz1"
    (tmp_path / "class.csv").write_text("id,name\ns1,*Ann* $One$ <i>x</i>\ns2,Bo Two\n")
    batchlib("quiz", course, "--chapters", 3, 4, "--name", "quiz1", "--roster", tmp_path / "class.csv")
    for paper in ("A4", "Letter"):
        counts = []
        for name in ("s1", "s2", "class"):
            page.goto((place / f"{name}.html").as_uri())
            counts.append(len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))))
        assert max(counts[:2]) <= 3 and counts[2] == counts[0] + counts[1]  # No page has two students on it.

    home = tmp_path / "home"
    (home / "work").mkdir(parents=True)
    (home / "work/s1.ipynb").write_bytes((place / "s1.ipynb").read_bytes())
    first = Quiz.load(place / "quiz.json").sheets[0].questions[0]
    with serving(home, "batchlib", "start") as address:
        notebook = Notebook.open(page, address, Path("s1.ipynb"), "quiz1")
        assert page.get_by_text("For *Ann* $One$ <i>x</i>").is_visible()
        cell = notebook.cell("question 1")
        for label, value in zip("abc", first.right, strict=True):
            cell.get_by_text(f"q1{label} = ...").click()
            page.keyboard.press("End")
            for key in (*["Backspace"] * 3, *value):
                page.keyboard.press(key)
        notebook.save()
        picture = notebook.scroll_to(page.locator(".jp-MarkdownCell", has_text="two kinds of wait")).locator("img")
        assert picture.evaluate("image => image.naturalWidth") == 680
        page.screenshot(path=tmp_path / "notebook.png")

        contents = Notebook.open(page, address, material.CONTENTS, "Request batching: contents")
        cell = contents.cell("practice()")
        cell.get_by_role("button", name="New question").click()
        for label in ("The mean fill wait is", "The first request's latency is"):
            cell.get_by_label(label).fill("1")
        cell.get_by_label(label).press("Enter")
        cell.get_by_text("You wrote 1.").nth(1).wait_for()
        page.screenshot(path=tmp_path / "practice.png")

    batchlib("grade", "quiz1", home / "work/s1.ipynb", "--out", course)
    row = read_grades(course / "grades.csv")["s1"]
    assert (row["score"], row["status"]) == ("1", "graded")


def test_feedback_on_every_kind_of_question_fits_a_phone(page, tmp_path):
    course, roster, marks = tmp_path / "course", tmp_path / "class.csv", tmp_path / "marks.csv"
    roster.write_text("id,name\ns1,Ann One\n")
    batchlib("quiz", course, "--chapters", *range(1, 14), "--questions", 39, "--name", "all", "--roster", roster)
    marks.write_text(f"id,{','.join(f'q{number}' for number in range(1, 40))}\ns1{',0' * 39}\n")
    batchlib("grade", "all", marks, "--out", course)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto((course / "feedback/s1/all/all_exercises.html").as_uri())
    assert page.locator(".question").count() == 39
    page.screenshot(path=tmp_path / "phone.png", full_page=True)
    assert not page.evaluate(OVERFLOWS)
