"""The capstone's written answer, from hand-in to grades.csv by way of Formgrader."""

import os
import sys

import pytest

from batchlib.cli import main
from batchlib.course import COURSE
from tests.classroom.cohort import adding, blank, cell, read_grades, write
from tests.support.browser import serving
from tests.support.course import answered
from workbook import material

pytestmark = pytest.mark.slow

CAPSTONE = "10_capstone"
NOTEBOOK = material.exercises(CAPSTONE).stem
MARKUP = "<img src=x onerror='window.attacked = 1'><script>window.attacked = 1</script>"
PROSE = f"Batch up to 8 with a wait of 2 ms, since p99 < 50 ms holds at the busiest minute. {'It has room. ' * 12}\n\n{MARKUP}"


def test_marking_the_written_answer(page, tmp_path):
    course, first = tmp_path / "course", COURSE.exercises(CAPSTONE)[0]
    assert main(["teach", str(course)]) == 0
    (tmp_path / "exchange").mkdir()
    with (course / "nbgrader_config.py").open("a") as settings:
        settings.write(f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\n")
    notebook, earned = blank(CAPSTONE), sum(part.points for part in first.parts)
    cell(notebook, first.name)["source"] = cell(answered(CAPSTONE), first.name).source
    cell(notebook, "recommendation")["source"] = PROSE
    notebook = adding(notebook, f"</pre>\n\n{MARKUP}", after=first.name, kind="markdown")
    write(course / "submitted/student_001" / CAPSTONE, adding(notebook, f"x = {MARKUP!r}"))

    def grades():
        assert main(["grade", "10", str(course / "submitted"), "--out", str(course)]) == 0
        return read_grades(course / "grades.csv")["student_001"]

    lab = [sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", "--LabApp.news_url=None"]
    with serving(course, *lab, *["--allow-root"] * (os.name == "posix" and os.geteuid() == 0)) as address:
        base = address.split("/lab")[0]
        page.request.get(address)  # Trades the token for a cookie.
        page.goto(f"{base}/formgrader/manage_submissions/{CAPSTONE}")
        page.locator("td.autograde a").click()
        page.get_by_text("Successfully autograded").wait_for()

        row = grades()
        assert (row["score"], row["recommendation"], row["status"]) == ("", "", "awaiting marking")
        assert "recommendation awaits marking" in (course / "report.html").read_text(encoding="utf-8")

        page.goto(f"{base}/formgrader/gradebook/{CAPSTONE}/{NOTEBOOK}")
        page.goto(base + page.get_by_role("link", name="Submission #1").get_attribute("href").removeprefix(base))
        answer = page.locator(".nbgrader_cell", has=page.locator("input#recommendation"))
        assert PROSE in answer.locator("pre").text_content()
        page.wait_for_load_state("networkidle")
        for field, value in (("#recommendation", "3"), ("#recommendation-comment", "Say what could break it.")):
            with page.expect_response(lambda reply: reply.request.method == "PUT" and reply.ok):
                page.locator(field).fill(value)
                page.locator(field).blur()
        answer.scroll_into_view_if_needed()
        page.screenshot(path=tmp_path / "formgrader.png")
        assert page.evaluate("window.attacked") is None

    row = grades()
    assert (row["score"], row["recommendation"]) == (str(earned + 3), "3")
    page.goto((course / "feedback/student_001" / CAPSTONE / f"{NOTEBOOK}.html").as_uri())
    assert page.get_by_text("Say what could break it.").is_visible()
    assert page.get_by_text(MARKUP).is_visible()
    assert page.evaluate("window.attacked") is None
