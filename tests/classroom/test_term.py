"""A term in one course folder: who is who, and that nothing is lost."""

import errno
import os
import resource
import shutil
import stat
import subprocess
import sys
from contextlib import contextmanager
from fnmatch import fnmatch
from unittest import mock

import pytest
from filelock import FileLock
from nbgrader.api import Gradebook

from tests.classroom.cohort import CHAPTER, NAME, WRONG, adding, blank, encoded, filled, read_grades, write
from tests.classroom.downloads import batchlib, moodle, saved
from tests.classroom.test_grade import contents, feedback, text
from tests.support.course import run
from workbook import material
from workbook.classroom import adapter
from workbook.classroom.running import sandbox

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quickly")]
RIGHT, BACKWARDS, FIRST = filled(), filled(waits=WRONG["waits"][0]), blank("01_fill_wait")
ROSTER = """Student,ID,SIS Login ID,Section
    Points Possible,,,
"One, Student",11,s1@example.edu,Mon
"Two, Student",12,s2@example.edu,Mon
"Two, Student",13,s3@example.edu,Tue
"Four, Élève",14,s4@example.edu,Tue
"""


def scores(rows):
    return {student: row["score"] for student, row in rows.items()}


@pytest.fixture
def roster(tmp_path):
    (tmp_path / "roster.csv").write_text(ROSTER, encoding="utf-8")
    return str(tmp_path / "roster.csv")


def test_a_class_list_gives_names_and_absentees_and_is_remembered(grade, out, tmp_path, roster, capsys):
    files = {
        "onestudent_LATE_11_901_a.ipynb": RIGHT,
        "twostudent_13_902_a.ipynb": BACKWARDS,
        "five_15_903_a.ipynb": RIGHT,
    }
    source = saved(tmp_path / "in.zip", files)
    rows = grade("--roster", roster, source=source)
    assert capsys.readouterr().out.startswith(f"{source} is a Canvas download: 3 students.")
    assert {student: (row["name"], row["score"], row["status"], row["note"]) for student, row in rows.items()} == {
        "five_15": ("five_15", "10", "review", "is not on the class list"),
        "onestudent_11": ("One, Student", "10", "graded", "late"),
        "twostudent_13": ("Two, Student", "9", "graded", ""),
        "12": ("Two, Student", "", "not handed in", ""),
        "14": ("Four, Élève", "", "not handed in", ""),
    }
    assert grade(source=source) == rows
    report = text(out / "report.html")
    assert "The subtraction is the wrong way round waits Two, Student twostudent_13" in report
    assert "Who handed in nothing Two, Student s2@example.edu Four, Élève" in report
    assert "Feedback for One, Student" in text(feedback(out, "onestudent_11"))


def test_one_emailed_notebook_stays_when_the_class_zip_is_graded_again(grade, out, tmp_path, roster, capsys):
    source = saved(tmp_path / "in.zip", {"onestudent_LATE_11_901_a.ipynb": b"{", "twostudent_12_902_a.ipynb": RIGHT})
    assert grade("--roster", roster, source=source)["onestudent_11"]["status"] == "unreadable"
    assert "Please send your notebook again" in text(feedback(out, "onestudent_11"))
    mail = write(tmp_path / "mail", BACKWARDS) / NAME
    for wanted, words in (("Student Two", "fits 2 people"), ("Nobody", "not on the class list")):
        grade("--student", wanted, source=mail, code=2)
        assert words in capsys.readouterr().err
    grade("--student", "s1@example.edu", source=mail)
    rows = grade("--student", "eleve four", source=mail)
    assert scores(rows) == {"eleve four": "9", "onestudent_11": "9", "twostudent_12": "10", "13": ""}
    assert rows["onestudent_11"]["note"] == "late"

    capsys.readouterr()
    assert grade(source=source) == rows
    assert "onestudent_11 keeps the hand-in that is on record" in capsys.readouterr().out
    again = saved(tmp_path / "again.zip", {"onestudent_11_903_a-1.ipynb": RIGHT, "fourlve_14_904_a.ipynb": b"{"})
    assert scores(grade(source=again)) == scores(rows) | {"onestudent_11": "10"}
    assert [path.read_bytes() for path in sorted(out.glob("replaced/submitted/one*/*/*/*.ipynb"))] == [
        b"{",
        encoded(BACKWARDS),
    ]


def test_a_download_that_the_record_has_seen_never_counts_again_whatever_its_date(grade, out, tmp_path):
    first, second = (
        saved(tmp_path / f"{n}.zip", {moodle("S One", 5): each}) for n, each in enumerate([BACKWARDS, RIGHT])
    )
    os.utime(second, (0, 1e9))
    assert [grade(source=each)["S One_5"]["score"] for each in (first, second, first)] == ["9", "10", "10"]
    copied = shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copy)
    batchlib("grade", 2, shutil.copy(first, tmp_path / "new.zip"), "--out", copied)
    assert scores(read_grades(copied / "grades.csv")) == {"S One_5": "10"}


@pytest.mark.parametrize("has_list", [True, False])
def test_a_first_upload_counts_over_a_mailed_draft(grade, tmp_path, roster, has_list):
    options = ("--roster", roster) if has_list else ()
    grade("--student", "Student One", *options, source=write(tmp_path / "mail", BACKWARDS) / NAME)
    row = grade(source=saved(tmp_path / "in.zip", {"onestudent_11_901_a.ipynb": RIGHT}))["Student One"]
    assert (row["score"], row["status"]) == ("10", "review")
    assert "takes the place of a notebook that you gave" in row["note"]


def test_a_stranger_gets_a_row_and_no_score_until_they_are_named(grade, out, tmp_path, capsys):
    (tmp_path / "list.csv").write_text('name,email\nSam Smith,sam@example.edu\n"Lopez, Maria",ml@example.edu')
    grade("--roster", str(tmp_path / "list.csv"), source=write(tmp_path / "in", {"Sam Smith.ipynb": RIGHT}))
    stranger = write(tmp_path / "mail", {"Sam Jones.ipynb": BACKWARDS}) / "Sam Jones.ipynb"
    rows = grade(source=stranger)
    assert scores(rows) == {"Sam Jones": "", "Sam Smith": "10", "ml@example.edu": ""}
    assert (rows["Sam Jones"]["status"], rows["Sam Jones"]["waits"]) == ("unmatched", "")
    assert [totals(out)[name]["total"] for name in rows] == ["", "10", ""]
    assert grade("--student", "Ana Maria Lopez", source=stranger, code=2) == rows

    with Gradebook(f"sqlite:///{out / 'gradebook.db'}") as gradebook:
        gradebook.find_grade("waits-waits", NAME[:-6], CHAPTER, "Sam Jones").manual_score = 0.5
        gradebook.db.commit()
    settled = grade("--student", "Maria Lopez", source=out / "submitted" / "Sam Jones")
    assert scores(settled) == {"Maria Lopez": "9.5", "Sam Smith": "10"}
    assert grade(source=stranger) == settled


def test_the_same_words_in_another_order_are_another_student(grade, tmp_path):
    grade(source=write(tmp_path / "in", {"Wei Li.ipynb": RIGHT}))
    rows = grade(source=write(tmp_path / "later", {"Li Wei.ipynb": BACKWARDS}))
    assert {name: (row["score"], row["status"]) for name, row in rows.items()} == {
        "Li Wei": ("9", "review"),
        "Wei Li": ("10", "graded"),
    }
    assert scores(grade(source=write(tmp_path / "last", {"wei_li.ipynb": BACKWARDS}))) == {"Li Wei": "9", "Wei Li": "9"}


def test_two_ids_that_fit_one_name_are_not_added_up(out, tmp_path):
    (tmp_path / "list.csv").write_text("name\nSam Smith")
    for chapter, notebook, user in ((1, FIRST, 101), (2, RIGHT, 102)):
        download = saved(tmp_path / "in.zip", {f"smithsam_{user}_900{chapter}_a.ipynb": notebook})
        batchlib("grade", chapter, download, "--out", out, "--roster", tmp_path / "list.csv")
    assert {row["total"] for row in totals(out).values()} == {""}


def test_a_mark_comes_back_with_a_hand_in_that_was_given_away_by_mistake(grade, out, tmp_path):
    source = write(tmp_path / "in", {"s1.ipynb": BACKWARDS, "s2.ipynb": RIGHT})
    grade()
    with Gradebook(f"sqlite:///{out / 'gradebook.db'}") as gradebook:
        gradebook.find_grade("waits-waits", NAME[:-6], CHAPTER, "s1").manual_score = 0.5
        gradebook.db.commit()
    assert scores(grade("--student", "s2", source=out / "submitted/s1")) == {"s2": "9.5"}
    grade("--student", "s2", source=source / "s2.ipynb")
    assert scores(grade("--student", "s1", source=source / "s1.ipynb")) == {"s1": "9.5", "s2": "10"}


def test_a_name_that_fits_two_replaces_neither(grade, out, tmp_path, roster):
    grade("--roster", roster, source=saved(tmp_path / "in.zip", {"twostudent_12_902_a.ipynb": RIGHT}))
    rows = grade(source=write(tmp_path / "later", {"Student Two.ipynb": BACKWARDS}))
    assert (rows["twostudent_12"]["score"], rows["Student Two"]["status"]) == ("10", "unmatched")
    assert [totals(out)[name]["total"] for name in ("twostudent_12", "13", "Student Two")] == ["10", "", ""]


def totals(out):
    batchlib("export", out, "--to", "totals", "--out", out.parent)
    return read_grades(out.parent / "totals.csv")


def test_moodles_chapters_are_joined_only_by_a_class_list(out, tmp_path, capsys):
    def graded(chapter, notebook, start, *options):
        files = {moodle(name, start + at): notebook for at, name in enumerate(["Student One", "Student Two"])}
        batchlib("grade", chapter, saved(tmp_path / "in.zip", files), "--out", out, *options)
        return [row["status"] for row in read_grades(out / "grades.csv").values()]

    assert graded(2, RIGHT, 1) == graded(1, FIRST, 7) == ["graded"] * 2
    batchlib("export", out, "--to", "totals", "--out", tmp_path, code=2)
    assert "--roster" in capsys.readouterr().err
    (tmp_path / "list.csv").write_text("name,id\nStudent One,a\nStudent Two,b\nStudent Two,c")
    assert graded(1, FIRST, 7, "--roster", tmp_path / "list.csv")[:2] == ["graded", "review"]
    batchlib("grade", 2, write(tmp_path / "mail", BACKWARDS) / NAME, "--out", out, "--student", "Student One")
    assert {student: row["total"] for student, row in totals(out).items()} == {
        "Student One_7": "9",
        **dict.fromkeys(["Student Two_2", "Student Two_8", "b", "c"], ""),
    }


def test_the_right_worksheet_parts_namesakes_whom_an_old_one_had_joined(out, tmp_path):
    def worksheet(*numbers):
        lines = [
            f"Participant {n},Student Two,s{at}@example.edu,{'2 hours late' * at},,10.00"
            for at, n in enumerate(numbers)
        ]
        (tmp_path / "sheet.csv").write_text(
            "\n".join(["Identifier,Full name,Email address,Status,Grade,Maximum", *lines])
        )
        return tmp_path / "sheet.csv"

    batchlib(
        "grade",
        1,
        saved(tmp_path / "1.zip", {moodle("Student Two", 11): FIRST}),
        "--out",
        out,
        "--roster",
        worksheet(11),
    )
    second = saved(tmp_path / "2.zip", {moodle("Student Two", 23): RIGHT})
    batchlib("grade", 2, second, "--out", out)
    assert [row["total"] for row in totals(out).values()] == ["10"]
    batchlib("grade", 2, second, "--out", out, "--roster", worksheet(21, 23))
    batchlib(
        "grade",
        2,
        saved(second, {moodle("Student Two", 21): BACKWARDS, moodle("Student Two", 23): RIGHT}),
        "--out",
        out,
    )
    assert {student: (row["total"], row["note"]) for student, row in totals(out).items()} == {
        "Student Two_11": ("9", ""),
        "Student Two_23": ("10", f"01_fill_wait: not handed in; {CHAPTER}: late"),
    }


def test_a_notebook_given_to_the_wrong_student_can_be_taken_back(grade, out, tmp_path):
    write(tmp_path / "in" / "s1", RIGHT)
    grade()
    assert scores(grade("--student", "s1", source=write(tmp_path / "mail", BACKWARDS) / NAME)) == {"s1": "9"}
    assert scores(grade("--student", "s1", source=out / "replaced/submitted/s1" / CHAPTER / "1")) == {"s1": "10"}


def test_a_due_date_makes_a_platforms_time_late_and_may_cost_points(grade, out, tmp_path):
    source = saved(tmp_path / "in.zip", {f"HW_s{day}_attempt_2026-10-0{day}-12-00-00_a.ipynb": RIGHT for day in (1, 2)})
    assert [row["handed_in"] for row in grade(source=source).values()] == ["2026-10-01 12:00:00", "2026-10-02 12:00:00"]
    with Gradebook(f"sqlite:///{out / 'gradebook.db'}") as gradebook:
        gradebook.update_or_create_assignment(CHAPTER, duedate="2026-10-02 09:00")
    with (out / "nbgrader_config.py").open("a") as settings:
        settings.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    rows = grade(source=source)
    assert scores(rows) == {"s1": "10", "s2": "0"}
    assert rows["s2"]["note"] == "late by 3.0 h; 10 off for lateness"


def test_the_report_says_who_is_stuck_and_whose_notebook_is_blank_or_broken(grade, out, tmp_path):
    write(
        tmp_path / "in",
        {"s1.ipynb": blank(), "s2.ipynb": filled(waits="def waits(a, b):\n    return ["), "s3.ipynb": RIGHT},
    )
    grade()
    look, stuck = text(out / "report.html").split("Who needs a look")[1].split("Students with")[0].split("Who is stuck")
    look = look.partition("Longer answers")[0]
    assert look.strip().endswith(
        "s1 graded no exercise was attempted s2 graded waits is not defined: does its cell run?"
    )
    assert "s1 0 waits : not attempted" in stuck and "s2" not in stuck


def test_taking_the_flag_off_in_formgrader_ends_a_review(grade, out, tmp_path):
    write(tmp_path / "in" / "s1", adding(RIGHT, "import workbook"))
    assert "reaches into the checker" in grade()["s1"]["note"]
    with Gradebook(f"sqlite:///{out / 'gradebook.db'}") as gradebook:
        gradebook.find_submission(CHAPTER, "s1").notebooks[0].flagged = False
        gradebook.db.commit()
    assert grade("--seed", "autumn")["s1"]["status"] == "graded"


def test_a_change_to_the_library_makes_grades_due_again(grade, out, tmp_path, monkeypatch):
    write(tmp_path / "in" / "s1", RIGHT)
    code, result = sandbox.code, out / "autograded" / "s1" / CHAPTER / "result.json"
    grade()
    before = contents(result.parent)
    grade()
    assert contents(result.parent) == before
    extra = write(tmp_path / "library", {"simulator.py": b"CHANGED = True"})
    monkeypatch.setattr(sandbox, "code", lambda paper: [*code(paper), extra])
    grade()
    assert result.read_bytes() != before[result][0]


def test_the_folder_is_private_and_takes_one_run_at_a_time(grade, out, tmp_path, capsys):
    write(tmp_path / "in" / "s1", RIGHT)
    out.chmod(0o755)
    grade()
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    write(tmp_path / "in" / "s1", BACKWARDS)
    capsys.readouterr()
    with FileLock(out / ".lock"):
        assert grade(code=2)["s1"]["score"] == "10"
        assert "another run is using" in run("nbgrader", "autograde", CHAPTER, cwd=out, code=1).stderr
    (line,) = capsys.readouterr().err.splitlines()
    assert "another run is using" in line
    assert (out / "submitted" / "s1" / CHAPTER / NAME).read_bytes() == encoded(RIGHT)


@pytest.mark.parametrize("most_bytes", [1000, 30_000], ids=["at a hand-in", "in the gradebook"])
def test_a_write_that_the_system_refuses_gets_one_line(grade, out, tmp_path, most_bytes):
    write(tmp_path / "in" / "s1", RIGHT)
    before = grade()
    write(tmp_path / "in" / "s2", BACKWARDS)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "batchlib", "grade", "2", tmp_path / "in", "--out", out],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert read_grades(out / "grades.csv") == before
    assert scores(grade()) == {"s1": "10", "s2": "9"}


@contextmanager
def no_room(out, pattern):
    real = material.write_whole

    def write_whole(path, content):
        if fnmatch(path, str(out / pattern)):
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, content)

    with mock.patch.object(material, "write_whole", write_whole):
        yield


def test_a_hand_in_and_its_receipt_change_together(grade, out, tmp_path, capsys):
    versions = [b"{", BACKWARDS, adding(RIGHT, "# Once more.")]
    first, second, third = (saved(tmp_path / f"{n}.zip", {f"s1/{NAME}": each}) for n, each in enumerate(versions))
    grade(source=first)
    grade("--student", "s1", source=write(tmp_path / "mail", RIGHT) / NAME)
    capsys.readouterr()
    with no_room(out, "receipts/*"):
        grade(source=second, code=2)
    assert scores(grade(source=second)) == {"s1": "9"}
    assert "s1 has a new hand-in" in capsys.readouterr().out
    assert scores(grade(source=third)) == {"s1": "10"}


def test_half_a_copy_is_no_hand_in(grade, out, tmp_path):
    grade("--student", "s1", source=write(tmp_path / "mail", RIGHT) / NAME)
    source = saved(tmp_path / "in.zip", {f"{student}/{NAME}": BACKWARDS for student in ("s1", "s2")})
    with no_room(out, "submitted/*.ipynb"):
        grade(source=source, code=2)
    assert scores(grade(source=out / "submitted")) == {"s1": "10"}
    assert scores(grade(source=source)) == {"s1": "9", "s2": "9"}


@pytest.mark.parametrize(
    "moved", ["apps.api.Autograde", "converters.Autograde.init_notebooks", "apps.api.NbGraderAPI.autograde"]
)
def test_nbgrader_stops_loudly_if_its_internals_move(out, tmp_path, monkeypatch, capsys, moved):
    if moved.endswith("init_notebooks"):
        moved = moved.replace("Autograde", "base.BaseConverter")
    monkeypatch.delattr(f"nbgrader.{moved}")
    with pytest.raises(SystemExit, match="cannot grade this course"):
        adapter.require_internals()
    batchlib("grade", 2, write(tmp_path / "in", {"s1.ipynb": RIGHT}), "--out", out, code=2)
    assert "cannot grade this course" in capsys.readouterr().err


def test_stock_grading_never_takes_over(out):
    write(out / "submitted" / "s1" / CHAPTER, RIGHT)
    code = "import nbgrader.apps.api as api; del api.Autograde; from nbgrader.apps.nbgraderapp import main; main()"
    assert "cannot grade this course" in run(sys.executable, "-c", code, "autograde", CHAPTER, cwd=out, code=1).stderr
    assert not (out / "autograded").exists()


def test_a_course_folder_can_be_moved(grade, out, tmp_path):
    write(tmp_path / "in" / "s1", RIGHT)
    rows = grade()
    moved = shutil.move(out, tmp_path / "term [1]")
    batchlib("grade", 2, moved / "submitted", "--out", moved)
    assert read_grades(moved / "grades.csv") == rows
