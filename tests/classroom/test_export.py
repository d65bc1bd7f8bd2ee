"""Grades on their way back. The platforms' rules for reading them are restated here from their source."""

import csv
import json
import os
import re
import shutil
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.classroom.cohort import CHAPTER, NAME, WRONG, adding, blank, filled, read_grades, write
from tests.classroom.downloads import batchlib, moodle, saved
from tests.classroom.test_private import RIGHT as BUSY_SHARE
from tests.classroom.test_private import add_quiz
from tests.support.course import answered, run
from workbook.classroom.running import sandbox

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quickly")]
RIGHT, BACKWARDS, FIRST = filled(), filled(waits=WRONG["waits"][0]), blank("01_fill_wait")
GRADEBOOK = """Student,ID,SIS User ID,SIS Login ID,Section,\
Homework 2: Sockets (70),Homework 1 (71),Week 3: Everyone finishes together (72),Current Score
    Points Possible,,,,,100.00,0.00,20.00,(read only)
"One, Student",11,a1,s1,Mon,,,,
"=Two, Student",12,a2,s2,Tue,,,,
"Three, Student",13,a3,s3,Tue,,,15,
"Four, Student",14,a4,s4,Tue,,,,
"""


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def pages(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture
def canvas(out, tmp_path):
    second = {
        "onestudent_LATE_11_901_02_ex.ipynb": RIGHT,
        "=two_12_902_a.ipynb": BACKWARDS,
        "three_13_903_a.ipynb": b"",
    }
    batchlib("grade", 2, saved(tmp_path / "2.zip", second), "--out", out)
    batchlib(
        "grade",
        1,
        saved(tmp_path / "1.zip", {"newname_11_801_a.ipynb": FIRST, "three_13_803_a.ipynb": FIRST}),
        "--out",
        out,
    )
    batchlib("grade", 2, write(tmp_path / "mail", RIGHT) / NAME, "--out", out, "--student", "Student Four")
    return out


def test_totals(canvas, tmp_path):
    batchlib("export", canvas, "--to", "totals", "--out", tmp_path / "up")
    most = 10 + int(read_grades(canvas / "reports/01_fill_wait/grades.csv")["three_13"]["max_score"])
    assert [row[:1] + row[2:] for row in rows(tmp_path / "up/totals.csv")] == [
        ["student", "01_fill_wait", CHAPTER, "total", "max_total", "note"],
        ["'=two_12", "", "9", "9", str(most), "01_fill_wait: not handed in"],
        ["onestudent_11", "0", "10", "10", str(most), f"{CHAPTER}: late"],
        ["Student Four", "", "10", "10", str(most), "01_fill_wait: not handed in"],
        ["three_13", "0", "", "", str(most), f"{CHAPTER}: unreadable"],
    ]


def to_canvas(course, tmp_path, *options, sheet=GRADEBOOK, code=0):
    (tmp_path / "sheet.csv").write_text(sheet, encoding="utf-16")
    arguments = ("--to", "canvas", "--out", tmp_path / "up", "--sheet", tmp_path / "sheet.csv")
    batchlib("export", course, *arguments, *options, code=code)
    return tmp_path / "up"


def test_canvas_gets_only_the_cells_that_have_a_score(canvas, tmp_path, capsys):
    up = to_canvas(canvas, tmp_path, "--chapter", 2)
    assert rows(up / "canvas_grades.csv") == [
        ["Student", "ID", "Section", "Week 3: Everyone finishes together (72)"],
        ["One, Student", "11", "Mon", "20"],
        ["'=Two, Student", "12", "Tue", "18"],
        ["Four, Student", "14", "Tue", "20"],
    ]
    assert "scores out of 10 are scaled to the sheet's 20" in capsys.readouterr().err
    sent = pages(up / f"canvas_feedback_{CHAPTER}.zip")
    by_ids = {tuple(filter(str.isdigit, name.split("_")))[:2]: page for name, page in sent.items()}
    assert set(by_ids) == {("11", "901"), ("12", "902"), ("13", "903")}
    assert "9 / 10" in by_ids["12", "902"] and "send your notebook again" in by_ids["13", "903"]
    assert {path.stat().st_mode & 0o077 for path in up.iterdir()} == {0}


@pytest.mark.parametrize("wanted", ["70", "homework 2: sockets", "Homework 2: Sockets (70)"])
def test_the_instructor_names_the_canvas_assignment(canvas, tmp_path, wanted):
    lines = rows(to_canvas(canvas, tmp_path, "--chapter", 2, "--assignment", wanted) / "canvas_grades.csv")
    assert [line[3] for line in lines] == ["Homework 2: Sockets (70)", "100", "90", "100"]


def test_each_chapter_has_a_file_of_its_own_for_canvas(canvas, tmp_path):
    up = to_canvas(canvas, tmp_path, sheet=GRADEBOOK.replace("Homework 2: Sockets", "Waiting for company"))
    assert [line[1::2] for line in rows(up / "canvas_grades_01_fill_wait.csv")[1:]] == [["11", "0"], ["13", "0"]]
    assert len(rows(up / f"canvas_grades_{CHAPTER}.csv")) == 4


@pytest.mark.parametrize(
    ("options", "old", "new", "words"),
    [
        ("--chapter 1", "", "", "no assignments called 'Waiting for company': give --assignment"),
        (
            "--chapter 2",
            "Week 3: Everyone finishes together",
            "Shared completion",
            "Homework 2: Sockets (70); Homework 1",
        ),
        ("--chapter 2", "Homework 1", "Everyone finishes together again", "has 2 assignments"),
        ("--chapter 1 --assignment 71", "", "", "no points"),
        ("--assignment 70", "", "", "give one --chapter"),
    ],
)
def test_no_canvas_assignment_is_guessed(canvas, tmp_path, capsys, options, old, new, words):
    capsys.readouterr()
    assert not to_canvas(canvas, tmp_path, *options.split(), sheet=GRADEBOOK.replace(old, new), code=2).exists()
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


def test_no_score_goes_to_canvas_while_its_owner_is_in_doubt(canvas, tmp_path, capsys):
    up = to_canvas(canvas, tmp_path, "--chapter", 2, sheet=GRADEBOOK + '"Four, Student",15,a5,s5,Tue,,,,')
    assert [line[1] for line in rows(up / "canvas_grades.csv")] == ["ID", "11", "12"]
    assert "Student Four fits 2 people on the sheet" in capsys.readouterr().err


GROUPS = """Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Feedback comments
Participant 41,Red One,r1@example.org,Submitted,Team Red,,100.00,"Well done.
- Mind p99 &lt;= 100"
Participant 42,Red Two,r2@example.org,Submitted,Team Red,,100.00,
Participant 43,Blue One,b1@example.org,No submission,Team Blue,,100.00,
"""


@pytest.mark.parametrize("group", ["Group", "Gruppe"])
@pytest.mark.parametrize("as_roster", [True, False])
def test_a_moodle_group_goes_by_the_worksheet(out, tmp_path, as_roster, group):
    sheet, up = tmp_path / "sheet.csv", tmp_path / "up"
    sheet.write_text(GROUPS.replace("Group", group))
    download = saved(tmp_path / "2.zip", {moodle("Team Red", 43): BACKWARDS})
    batchlib("grade", 2, download, "--out", out, *(("--roster", sheet) if as_roster else ()))
    batchlib("export", out, "--to", "moodle", "--out", up, "--sheet", sheet)
    expected = rows(sheet)
    expected[1][5] = expected[2][5] = "90.00"
    assert rows(up / f"moodle_grades_{CHAPTER}.csv") == expected
    assert [name.split("_")[1] for name in pages(up / f"moodle_feedback_{CHAPTER}.zip")] == ["41", "42"]
    if as_roster:
        batchlib("grade", 2, write(tmp_path / "mail", RIGHT) / NAME, "--out", out, "--student", "Red Two")
        batchlib("export", out, "--to", "totals", "--out", up)
        assert [(line[1], line[3]) for line in rows(up / "totals.csv")[1:]] == [
            *(("Blue One", "0"), ("Red One", "9"), ("Red Two", "10"))
        ]


def test_a_groups_later_upload_counts_and_goes_only_to_its_own_worksheet(out, tmp_path):
    sheet, up = write(tmp_path, {"sheet.csv": GROUPS.encode()}) / "sheet.csv", tmp_path / "up"
    mail = write(tmp_path / "mail", BACKWARDS) / NAME
    for wanted in ("Red Two", "Team Blue"):
        batchlib("grade", 2, mail, "--out", out, "--student", wanted, "--roster", sheet)
    batchlib("grade", 2, saved(tmp_path / "2.zip", {moodle("Team Red", 43): RIGHT}), "--out", out, "--roster", sheet)
    batchlib("export", out, "--to", "moodle", "--out", up, "--sheet", sheet)
    assert [line[5] for line in rows(up / f"moodle_grades_{CHAPTER}.csv")[1:]] == ["100.00", "100.00", "90.00"]
    sheet.write_text(GROUPS.replace("Participant 4", "Participant 5"))
    batchlib("export", out, "--to", "moodle", "--out", up, "--sheet", sheet, code=2)


def test_no_total_goes_out_while_a_groups_members_are_unknown(out, tmp_path):
    (tmp_path / "list.csv").write_text("name\nRed One\nRed Two")
    download = saved(tmp_path / "2.zip", {moodle("Team Red", 43): RIGHT})
    batchlib("grade", 2, download, "--out", out, "--roster", tmp_path / "list.csv")
    batchlib("export", out, "--to", "totals", "--out", tmp_path)
    assert [row["total"] for row in read_grades(tmp_path / "totals.csv").values()] == ["", "", ""]


def test_a_mail_for_one_namesake_never_goes_to_the_others_canvas_id(out, tmp_path):
    (tmp_path / "list.csv").write_text("name,email\nStudent One,s1@example.edu")
    download = saved(tmp_path / "2.zip", {"onestudent_12_901_a.ipynb": BACKWARDS})
    batchlib("grade", 2, download, "--out", out, "--roster", tmp_path / "list.csv")
    batchlib("grade", 2, write(tmp_path / "mail", RIGHT) / NAME, "--out", out, "--student", "s1@example.edu")
    sheet = GRADEBOOK.replace("=Two", "One").replace(",s1,", ",s1@example.edu,")
    assert rows(to_canvas(out, tmp_path, sheet=sheet) / "canvas_grades.csv")[1:] == []

    batchlib(
        "grade", 2, out / "submitted/onestudent_12", "--out", out, "--student", 11, "--roster", tmp_path / "sheet.csv"
    )
    batchlib("grade", 2, download, "--out", out)
    lines = rows(to_canvas(out, tmp_path, sheet=sheet) / "canvas_grades.csv")[1:]
    assert [line[1::2] for line in lines] == [["11", "20"], ["12", "18"]]


WORKSHEETS = {
    "English": (
        "Identifier,Full name,ID number,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments",
        "Participant ",
        "10.00",
    ),
    "German": (
        "ID,Vollständiger Name,ID-Nummer,Status,Bewertung,Bestwertung,Zuletzt geändert,Feedback",
        "Teilnehmer/in",
        "100,00",
    ),
}


@pytest.mark.parametrize(("language", "grades"), [("English", ["10.00", "9.00"]), ("German", ["100,00", "90,00"])])
def test_moodle(out, tmp_path, capsys, language, grades):
    header, word, most = WORKSHEETS[language]
    people = [("Élève Un", ""), ("Student_Two", "3"), ("@Three", "7"), ("Student Four", ""), ("Student Five", "5")]
    sheet = [header.split(",")]
    sheet += [
        [f"{word}{at}", name, "12", "", old, most, "-", "<p>a\n\nb</p>"] for at, (name, old) in enumerate(people, 41)
    ]
    with (tmp_path / "sheet.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(sheet)
    files = {
        moodle("Élève Un", 41): RIGHT,
        "Student Two_42_assignsubmission_file_/a.ipynb": BACKWARDS,
        moodle("@Three", 43): b"",
    }
    batchlib("grade", 2, saved(tmp_path / "2.zip", files), "--out", out)
    batchlib("grade", 2, write(tmp_path / "mail", RIGHT) / NAME, "--out", out, "--student", "Four, Student")
    batchlib("grade", 1, saved(tmp_path / "1.zip", {moodle("Élève Un", 31): FIRST}), "--out", out)

    export = ("export", out, "--to", "moodle", "--out", tmp_path / "up", "--sheet", tmp_path / "sheet.csv")
    batchlib(*export)
    for line, grade in zip(sheet[1:], [*grades, "7", grades[0], "5"], strict=True):
        line[4] = grade
    assert rows(tmp_path / f"up/moodle_grades_{CHAPTER}.csv") == sheet
    sent = pages(tmp_path / f"up/moodle_feedback_{CHAPTER}.zip")
    assert [name.split("/")[0].split("_")[1:4] for name in sent] == [
        [str(at), "assignsubmission", "file"] for at in range(41, 45)
    ]
    assert "9 / 10" in sent["Student Two_42_assignsubmission_file_/feedback.html"]
    batchlib(*export, "--chapter", 1, code=2)
    assert "another assignment's" in capsys.readouterr().err


def test_a_hand_in_that_changed_after_it_was_graded_goes_out_empty(canvas, tmp_path):
    write(canvas / "submitted/onestudent_11" / CHAPTER, {"02_ex.ipynb": BACKWARDS})
    batchlib("export", canvas, "--to", "totals", "--out", tmp_path)
    assert read_grades(tmp_path / "totals.csv")["onestudent_11"][CHAPTER] == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere --to totals", "not a course folder"),
        ("out --to totals --chapter 3", "no hand-ins for 03_"),
        ("out --to moodle", "give --sheet"),
        ("out --to moodle --sheet out/grades.csv", "not a grading worksheet"),
        ("out --to canvas", "give --sheet"),
        ("out --to totals --assignment 7", "is for Canvas"),
        ("out --to canvas --sheet out/grades.csv", "not an export of Canvas's"),
        ("out --to canvas --sheet out/gradebook.db", "gradebook.db"),
        ("out --to gradescope", "one --chapter"),
    ],
)
def test_bad_arguments_get_one_line(grade, tmp_path, monkeypatch, capsys, arguments, words):
    write(tmp_path / "in" / "student", RIGHT)
    grade()
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()
    batchlib("export", *arguments.split(), "--out", "up", code=2)
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not (tmp_path / "up").exists()


def on_gradescope(out, tmp_path, chapter, hand_in):
    """Runs the zip at /autograder, where neither this checkout nor the course folder can be seen. Returns its results."""
    root = tmp_path / "autograder"
    batchlib("export", out, "--to", "gradescope", "--chapter", chapter, "--out", tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("gradescope_*.zip"))) as archive:
        archive.extractall(root / "source")
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
    Path(shutil.copy(root / "source/run_autograder", root)).chmod(0o755)
    (root / "source/venv").symlink_to(sys.prefix)  # In place of what setup.sh would download.
    write(root / "submission", hand_in)
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in (*sandbox.SYSTEM, *sandbox.PREFIXES):
        command += ["--ro-bind-try", path, path]
    command += [
        "--bind",
        root,
        "/autograder",
        "--ro-bind",
        os.devnull,
        shutil.which("bwrap"),
        "/autograder/run_autograder",
    ]
    peak = 0
    with psutil.Popen(command, env={"PATH": os.defpath, "HOME": "/tmp"}) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in process.children(recursive=True)))
            time.sleep(0.05)
    assert process.returncode == 0
    assert 50e6 < peak < 768e6
    return json.loads((root / "results/results.json").read_bytes())


needs_bubblewrap = pytest.mark.skipif(not sandbox.available(), reason="it makes the folder /autograder")


@needs_bubblewrap
def test_gradescope_with_a_seed_and_a_cell_that_fills_the_memory(out, tmp_path):
    (out / "seed.txt").write_text("autumn")
    hog = "big = []\nwhile True:\n    big.append(b'x' * 10**7)"
    results = on_gradescope(out, tmp_path, 2, {"mine.ipynb": adding(BACKWARDS, hog, "import workbook", before="waits")})
    shown = [test for test in results["tests"] if test["visibility"] == "visible"]
    assert [test["score"] for test in shown] == [0] + [1] * 9
    assert "The subtraction is the wrong way round" in shown[0]["output"]
    assert "reaches into the checker" in results["tests"][-1]["output"] and results["tests"][-1] not in shown
    tests = json.loads((tmp_path / "autograder/source/course/paper.json").read_bytes())["tests"]
    assert re.search(r"seed=\d+", tests["waits-waits"])[0] not in (out / "solutions" / CHAPTER / NAME).read_text()


@needs_bubblewrap
def test_gradescope_with_the_capstone(out, tmp_path):
    results = on_gradescope(out, tmp_path, 10, answered("10_capstone"))
    assert all(test["score"] == test["max_score"] for test in results["tests"])
    assert "recommendation is marked by a person" in results["output"]


@needs_bubblewrap
def test_gradescope_gives_an_unreadable_file_no_score(out, tmp_path):
    results = on_gradescope(out, tmp_path, 2, {NAME: b"{"})
    assert not any("score" in each for each in [results, *results["tests"]])
    assert "hand in your notebook" in results["output"]


@needs_bubblewrap
def test_gradescope_with_a_private_chapter(out, tmp_path):
    add_quiz(out)
    run("batchlib", "build", ".", cwd=out)
    (test,) = on_gradescope(out, tmp_path, "quiz", adding({"cells": []}, BUSY_SHARE))["tests"]
    assert (test["score"], test["max_score"]) == (2, 2)
