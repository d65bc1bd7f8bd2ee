"""What users wrote and stored with a release goes on working."""

import ast
import asyncio
import copy

import pytest
from IPython.display import display
from nbgrader.api import Gradebook

from batchlib.cli import main
from batchlib.course import COURSE
from tests.classroom.cohort import read_grades
from tests.support.course import ROOT, needed, read, run
from tests.support.release import RELEASES, unpacked
from workbook import material
from workbook.author.notebooks import execute
from workbook.classroom.running.scoring import score

each_chapter = pytest.mark.parametrize(
    ("release", "chapter"),
    [
        pytest.param(folder, path.name, id=f"{commit}-{path.name}")
        for commit, folder in RELEASES.items()
        for path in sorted((folder / "solutions").iterdir())
    ],
)


def points(notebook):
    roles = [cell.metadata.nbgrader for cell in notebook.cells if "nbgrader" in cell.metadata]
    return {role.grade_id: role.get("points") for role in roles}


@each_chapter
def test_grade_ids_and_points_stay(release, chapter):
    then, now = (points(read(root / material.exercises(chapter))) for root in (release, ROOT))
    assert then.items() <= now.items()


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def pictures(cell):
    return sum("image/png" in output.get("data", {}) for output in cell.get("outputs", []))


@each_chapter
@pytest.mark.slow
def test_its_lessons_run(release, chapter, monkeypatch):
    monkeypatch.setenv("BATCHLIB_LIVE", "0")
    saved = read(release / material.lesson(chapter))
    todays = code(read(ROOT / material.lesson(chapter)))  # tests/course runs these, and compares all that they print.
    saved.cells = [cell for cell in saved.cells if "fit.rivals" not in cell.source]  # The changelog has the step.
    saved.cells = needed(saved.cells, lambda cell: cell.source not in todays)
    fresh = execute(copy.deepcopy(saved))
    for now, then in zip(fresh.cells, saved.cells, strict=True):
        if "public" not in then.metadata.get("tags", []):
            assert (pictures(now), bool(now.get("outputs"))) == (pictures(then), bool(then.get("outputs")))


@each_chapter
@pytest.mark.slow
def test_its_worked_solutions_run_and_score_in_full(release, chapter, capsys):
    notebook, names = read(path := release / material.solutions(chapter)), {"display": display}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            compiled = compile(cell.source, path.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if awaiting := eval(compiled, names):  # A check that fails raises.
                asyncio.run(awaiting)
    assert "right" in capsys.readouterr().out
    earned = sum(each.points for each in score(COURSE, path))
    assert earned == sum(filter(None, points(notebook).values())) - (points(notebook).get("recommendation") or 0)


def by_hand(course):
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}", "batching") as book:
        notebooks = [each for student in book.students for work in student.submissions for each in work.notebooks]
        marks = {(nb.student.id, each.name): each.manual_score for nb in notebooks for each in nb.grades}
        comments = {(nb.student.id, each.name, ""): each.manual_comment for nb in notebooks for each in nb.comments}
    return {key: value for key, value in (marks | comments).items() if value is not None}


@pytest.mark.slow
def test_its_course_folder_opens_whole(tmp_path):
    course = unpacked(tmp_path)
    entered, second = by_hand(course), read_grades(course / "grades.csv")
    theirs = [course / "seed.txt", course / "nbgrader_config.py", *course.glob("s*/**/*.ipynb")]
    contents = [path.read_bytes() for path in theirs]
    assert set(entered.values()) == {0.5, 3, "Only the sign is off.", "Name a risk too."}

    assert main(["teach", str(course)]) == 0
    assert main(["grade", "2", str(course / "submitted"), "--out", str(course)]) == 0
    assert read_grades(course / "grades.csv") == second
    assert "Only the sign is off." in next(course.glob("feedback/s2/*/*.html")).read_text(encoding="utf-8")

    run("nbgrader", "autograde", "10_capstone", "--force", cwd=course)
    run("nbgrader", "export", "--assignment", "10_capstone", cwd=course)
    assert read_grades(course / "grades.csv", "student_id")["s1"]["score"] == "12"
    assert by_hand(course) == entered
    assert [path.read_bytes() for path in theirs] == contents
