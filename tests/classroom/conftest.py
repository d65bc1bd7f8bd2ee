import shutil

import pytest

from batchlib.cli import main
from batchlib.course import COURSE
from tests.classroom.cohort import CHAPTER, course_folder, read_grades, write
from tests.classroom.downloads import remembering
from tests.support.course import ROOT
from workbook import material
from workbook.classroom.folder import CourseFolder
from workbook.classroom.running import sandbox, submissions
from workbook.classroom.running.assignment import Assignment
from workbook.classroom.running.sandbox import Conditions, Limits


@pytest.fixture
def graded(tmp_path):
    """Grades one hand-in without a gradebook. Returns the exercises that lost points, and the result."""

    def grade(hand_in, chapter=CHAPTER, tests=None, seed="", sandboxed=None, private=(), **limits):
        assignment = Assignment(
            COURSE, chapter, ROOT / material.solutions(chapter), ROOT / material.exercises(chapter), tests, seed
        )
        sandboxed = sandbox.available() if sandboxed is None else sandboxed
        shutil.rmtree(tmp_path / "hand-in", ignore_errors=True)
        conditions = Conditions(Limits(**limits), sandboxed, private)
        _, result = submissions.grade(write(tmp_path / "hand-in", hand_in), assignment, conditions)
        failed = {name for name, check in result.checks.items() if check["remark"]}
        return {name.partition("-")[0] for name in failed}, result

    return grade


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(submissions, "grade", remembering())


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    root = tmp_path_factory.mktemp("prepared")
    CourseFolder.made(COURSE, course_folder(root)).add(CHAPTER)
    return root


@pytest.fixture
def out(prepared, tmp_path):
    """A course folder. Copying one saves making a gradebook."""
    return shutil.copytree(prepared, tmp_path / "out")


@pytest.fixture
def grade(out, tmp_path):
    """Runs `batchlib grade`, and returns the rows of grades.csv."""

    def run(*options, source=tmp_path / "in", code=0):
        assert main(["grade", "2", str(source), "--out", str(out), *options]) == code
        return read_grades(out / "grades.csv") if (out / "grades.csv").exists() else None

    return run
