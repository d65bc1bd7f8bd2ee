"""The usual nbgrader commands, run for real on the shipped configuration."""

import os
import shutil

import nbformat
import pytest
from nbgrader.api import Gradebook

from batchlib.course import COURSE
from tests.classroom.cohort import RIGHT, course_folder, read_grades
from tests.support.course import ACCEPTS_IMPOSSIBLE, CHAPTERS, ROOT, answered, cell, read, run, save
from workbook import material

SECOND = "02_shared_completion"


def memorises_the_visible_cases():
    exercise = COURSE.find("waits")
    known = {repr(case): exercise.reference(*case) for case in exercise.cases(exercise.parts[0], 0)}
    return f"def waits(*case):\n    return {known!r}[repr(case)]"


def another_assignment(total):
    answer, test = map(nbformat.v4.new_code_cell, [f"total = {total}", "assert total == 3"])
    common = {"schema_version": 3, "task": False, "locked": False}
    answer.metadata.nbgrader = {"grade_id": "total", "grade": False, "solution": True, **common}
    test.metadata.nbgrader = {"grade_id": "test", "grade": True, "solution": False, "points": 2, **common}
    return nbformat.v4.new_notebook(cells=[answer, test], metadata=read(material.exercises(SECOND)).metadata)


def test_every_chapter_and_an_instructors_own_assignment(tmp_path):
    shutil.copytree(ROOT / "solutions", tmp_path / "solutions")
    shutil.copy(ROOT / "nbgrader_config.py", tmp_path)
    save(another_assignment(3), tmp_path / "solutions/own/own.ipynb")
    run("nbgrader", "generate_assignment", "*", cwd=tmp_path)

    def hand_in(student, chapter, notebook):
        save(notebook, tmp_path / "submitted" / student / chapter / material.exercises(chapter).name)

    for chapter in CHAPTERS:
        assert read(tmp_path / material.exercises(chapter)).cells == read(material.exercises(chapter)).cells
        hand_in("right", chapter, answered(chapter))
        hand_in("blank", chapter, read(material.exercises(chapter)))
    save(another_assignment("1 + 2"), tmp_path / "submitted/right/own/own.ipynb")
    (tmp_path / "seed.txt").write_text("autumn")
    run("nbgrader", "autograde", "*", cwd=tmp_path)

    with Gradebook(f"sqlite:///{tmp_path / 'gradebook.db'}") as book:
        for chapter in CHAPTERS:
            right, blank = (book.find_submission(chapter, student) for student in ("right", "blank"))
            assert right.code_score == right.max_code_score > 0, chapter
            assert (blank.score, blank.needs_manual_grade) == (0, False), chapter
        assert book.find_submission("own", "right").score == 2


@pytest.mark.slow
def test_round_trip_through_an_exchange(tmp_path):
    course, home, exchange = (tmp_path / name for name in ("course", "student", "exchange"))
    course_folder(course)
    home.mkdir()
    exchange.mkdir()
    shared = f"c.Exchange.root = {str(exchange)!r}\n"
    (course / "nbgrader_config.py").write_text((ROOT / "nbgrader_config.py").read_text() + shared)
    (home / "nbgrader_config.py").write_text(f'{shared}c.CourseDirectory.course_id = "batching"\n')

    def nbgrader(folder, *arguments):
        run("nbgrader", *arguments, cwd=folder, env=os.environ | {"JUPYTER_DATA_DIR": str(tmp_path / "data")})

    nbgrader(course, "release_assignment", SECOND)
    nbgrader(home, "fetch_assignment", SECOND)
    (fetched,) = (home / SECOND).glob("*.ipynb")
    notebook, worked = (
        read(fetched),
        answered(SECOND, latencies=ACCEPTS_IMPOSSIBLE, waits=memorises_the_visible_cases()),
    )
    for name in RIGHT:
        cell(notebook, name).source = cell(worked, name).source
    save(notebook, fetched.with_name("renamed.ipynb"))
    nbgrader(home, "submit", SECOND)
    for name in ("aaa", "zzz, by mail"):
        save(notebook, course / "submitted" / name / SECOND / fetched.name)
    for step in ("collect", "autograde", "generate_feedback", "release_feedback"):
        nbgrader(course, step, SECOND)
    nbgrader(course, "export")
    nbgrader(home, "fetch_feedback", SECOND)

    rows = read_grades(course / "grades.csv", "student_id")
    assert rows.pop("aaa")["score"] == rows.pop("zzz, by mail")["score"] == "8"
    (row,) = rows.values()
    assert (row["score"], row["max_score"], row["status"]) == ("8", "10", "graded")
    assert row["timestamp"]
    (page,) = (home / SECOND).rglob("*.html")
    feedback = page.read_text(encoding="utf-8")
    assert "A dispatch before arrival is accepted" in feedback
    assert "HIDDEN" not in feedback and "published" not in feedback
    assert list((course / "feedback").rglob("*.json")) == []
