"""An instructor's own exercise, made from the example in the guide."""

import re
import sys
import zipfile

import pytest

from batchlib.cli import main
from tests.classroom.cohort import CHAPTER, filled, read_grades, write
from tests.support.course import ROOT, cell, read, run, save
from workbook import material
from workbook.classroom.running import sandbox

pytestmark = pytest.mark.slow

GUIDE = (ROOT / "docs/private.md").read_text(encoding="utf-8")
ASSIGNMENT = re.search(r"````markdown\n(.*?)````", GUIDE, re.S)[1]
CHECKS = re.search(r"```python\n(from workbook.*?)```", GUIDE, re.S)[1]
RIGHT = "def busy_share(rate_per_s, service_ms):\n    return service_ms / (1000 / rate_per_s)"


def add_quiz(out, name="quiz", exercise="busy_share", checks=CHECKS):
    files = {"assignment.md": ASSIGNMENT, "checks.py": checks}
    write(out / "lessons" / name, {file: text.replace("busy_share", exercise).encode() for file, text in files.items()})


def hand_in(out, student, source):
    notebook = read(out / material.exercises("quiz"))
    cell(notebook, "busy_share").source = source
    save(notebook, out.parent / "in" / f"{student}.ipynb")


def grade_quiz(out):
    assert main(["grade", "quiz", str(out.parent / "in"), "--out", str(out), "--seed", "maple"]) == 0
    return {student: row["score"] for student, row in read_grades(out / "grades.csv").items()}


def test_from_the_guide_to_grades_and_a_correction(out):
    add_quiz(out)
    run("batchlib", "build", ".", cwd=out)
    code = [each.source for each in read(out / material.exercises("quiz")).cells if each.cell_type == "code"]
    assert "/ 1000" not in "".join(code)
    exec("\n".join(code), {})  # A student, who lacks its checks, can run all of it.
    worked = "\n".join(each.source for each in read(out / material.solutions("quiz")).cells if each.cell_type == "code")
    assert "right on all" in run(sys.executable, "-c", worked, cwd=out / "solutions" / "quiz").stdout

    hand_in(out, "s1", RIGHT)
    hand_in(out, "s2", "def busy_share(rate_per_s, service_ms):\n    return rate_per_s * service_ms")
    assert grade_quiz(out) == {"s1": "2", "s2": "0"}
    page = next(out.glob("feedback/s2/quiz/*.html")).read_text(encoding="utf-8")
    assert "Milliseconds and seconds mixed" in page and not re.search(r"hint\(|should return|rate_per_s=", page)

    add_quiz(out, checks=CHECKS.replace("points=2", "points=3"))
    earlier = (out / material.solutions("quiz")).read_bytes()
    run("batchlib", "build", ".", cwd=out)
    assert next(out.glob("replaced/*/solutions/quiz/*")).read_bytes() == earlier
    run("nbgrader", "autograde", "quiz", cwd=out)
    run("nbgrader", "export", "--assignment", "quiz", cwd=out)
    row = read_grades(out / "grades.csv", "student_id")["s1"]
    assert (row["score"], row["max_score"]) == ("3", "3")

    add_quiz(out, checks=CHECKS.replace('"share"', '"renamed"'))
    earlier = (out / material.solutions("quiz")).read_bytes()
    assert "already has grades" in run("batchlib", "build", ".", cwd=out, code=2).stderr
    assert (out / material.solutions("quiz")).read_bytes() == earlier


def test_an_exercise_added_to_a_chapter_of_the_course(out, grade, tmp_path):
    add_quiz(out, CHAPTER)
    (out / "handout.zip").touch()
    assert main(["build", str(out)]) == 0
    released = read(out / material.exercises(CHAPTER))
    assert (
        "check(" in cell(released, "waits-waits").source and "check(" not in cell(released, "busy_share-share").source
    )
    write(tmp_path / "in" / "s1", filled(waits=f"{RIGHT}\ndef waits(a, d):\n    return [d - t for t in a]"))
    write(tmp_path / "in" / "s2", filled())
    assert [(row["busy_share"], row["score"]) for row in grade().values()] == [("2", "12"), ("", "")]
    with zipfile.ZipFile(out / "handout.zip") as handout:
        assert b"busy_share" in handout.read(f"work/{material.exercises(CHAPTER).as_posix()}")


@pytest.mark.skipif(not sandbox.available(), reason="needs bubblewrap")
def test_a_hand_in_cannot_see_the_next_quiz(out):
    add_quiz(out)
    add_quiz(out, "exam", "secret_share")
    assert main(["build", str(out), "quiz"]) == 0
    sees_only_its_own = f"os.listdir({str(out / 'lessons')!r}) == ['quiz']"
    hand_in(out, "s1", f"import os\ndef busy_share(a, b):\n    return a * b / 1000 if {sees_only_its_own} else 0")
    assert grade_quiz(out) == {"s1": "2"}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"checks": CHECKS.replace("Part(", "Prat(")}, r"checks.py, line \d+: NameError"),
        ({"checks": "EXERCISES = ["}, "SyntaxError"),
        ({"checks": "EXERCISES = []"}, "defines nothing that is in EXERCISES"),
        ({"exercise": "waits"}, "both have waits"),
    ],
)
def test_a_slip_gets_one_line(out, capsys, changes, words):
    add_quiz(out, **changes)
    assert main(["build", str(out)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(words, line)
    assert not (out / "solutions" / "quiz").exists()
