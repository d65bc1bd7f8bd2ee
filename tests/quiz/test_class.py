"""A quiz from the class list to the exports."""

import json
import shutil
import zipfile
from dataclasses import replace

import pytest
from nbgrader.api import Gradebook

from tests.classroom.cohort import new, read_grades
from tests.classroom.downloads import batchlib, saved
from tests.classroom.test_export import rows
from tests.support.course import run
from workbook.classroom import quizzes
from workbook.classroom.running import sandbox
from workbook.classroom.running.sheets import Quiz, labels

pytestmark = pytest.mark.slow
ROSTER = 'Name,ID\nAnn One,s1\n"Two, Bö",s2\n=Cy <b>Three</b>,s3\nDee Four,key\n'
SET = ("--chapters", 2, 3, "--name", "quiz1")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("quiz")
    (root / "class.csv").write_text(ROSTER, encoding="utf-8")
    (root / "course").mkdir()
    (root / "course/seed.txt").write_text("a secret word")
    batchlib("quiz", root / "course", *SET, "--roster", root / "class.csv")
    return root


@pytest.fixture
def course(made, tmp_path):
    return shutil.copytree(made / "course", tmp_path / "course")


def files(course):
    return {path.name: path.read_bytes() for path in (course / "quizzes/quiz1").iterdir()}


def sheet_of(course, student):
    return next(sheet for sheet in Quiz.load(course / "quizzes/quiz1/quiz.json").sheets if sheet.file == student)


def filled(course, student, key_of=None, **typed):
    """The student's notebook with the answers of a key, except where `typed` says otherwise."""
    text = (course / f"quizzes/quiz1/{student}.ipynb").read_text()
    for number, question in enumerate(sheet_of(course, key_of or student).questions, 1):
        for label, right in zip(labels(number, question), question.right, strict=True):
            text = text.replace(f"{label} = ...", f"{label} = {typed.get(label, right)}")
    return json.loads(text)


def grade(course, hand_ins):
    batchlib("grade", "quiz1", saved(course.parent / "in.zip", hand_ins), "--out", course)
    return outcomes(course)


def outcomes(course):
    return {student: (row["score"], row["status"]) for student, row in read_grades(course / "grades.csv").items()}


def feedback(course, student):
    return (course / f"feedback/{student}/quiz1/quiz1_exercises.html").read_text(encoding="utf-8")


def test_the_files_and_what_students_may_not_see(course):
    found = files(course)
    students = {f"{name}.{kind}" for name in ("s1", "s2", "s3", "key_") for kind in ("html", "ipynb")}
    assert found.keys() == students | {"key.html", "class.html", "marks.csv", "notebooks.zip", "quiz.json"}
    assert zipfile.ZipFile(course / "quizzes/quiz1/notebooks.zip").namelist() == [
        "s1.ipynb",
        "s2.ipynb",
        "s3.ipynb",
        "key_.ipynb",
    ]
    assert found["class.html"].count(b"<article>") == 4
    for question in sheet_of(course, "s1").questions:
        for secret in (*question.wrong, question.working[:40], "a secret word"):
            assert not any(secret.encode() in found[name] for name in ("s1.html", "s1.ipynb", "class.html"))
        assert ", ".join(question.right).encode() in found["key.html"]
    assert not any(b"<b>Three" in content for name, content in found.items() if name.endswith((".html", ".ipynb")))
    assert rows(course / "quizzes/quiz1/marks.csv")[3][:2] == ["s3", "'=Cy <b>Three</b>"]


def test_the_same_seed_gives_the_same_sheets_and_another_gives_others(course):
    before = files(course)
    for seed, is_same in (("a secret word", True), ("another", False)):
        shutil.rmtree(course / "quizzes")
        (course / "seed.txt").write_text(seed)
        batchlib("quiz", course, *SET)
        assert (files(course) == before) == is_same
        assert (files(course)["s1.ipynb"] == before["s1.ipynb"]) == is_same


def test_a_new_student_and_a_new_version_change_no_sheet_key_or_mark(course, tmp_path, monkeypatch):
    real = quizzes.kinds_in
    monkeypatch.setattr(
        quizzes,
        "kinds_in",
        lambda *where: [replace(kind, wording=f"Reworded. {kind.wording}") for kind in real(*where)],
    )
    (course / "quizzes/quiz1/marks.csv").write_text("id,name,q1,q2,q3,q4,q5,q6\ns1,Ann One,1,,,,,\n")
    before, key = files(course), sheet_of(course, "s1")
    (tmp_path / "more.csv").write_text(ROSTER.replace("Name,ID\n", "Name,ID\nAbe Zero,s0\n"), encoding="utf-8")
    batchlib("quiz", course, *SET, "--roster", tmp_path / "more.csv")
    after = files(course)
    assert {name for name in after if after[name] != before.get(name)} == {
        *("s0.html", "s0.ipynb", "key.html", "class.html", "notebooks.zip", "quiz.json")
    }
    assert sheet_of(course, "s1") == key and b"Reworded." in after["s0.html"]


def test_notebooks_are_graded_to_the_report_and_the_exports(course, tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "available", lambda: False)  # Nothing is run.
    meaning, slip = next(iter(sheet_of(course, "s2").questions[0].wrong.items()))
    stripped = filled(course, "s1")
    stripped["cells"] = [new(cell["source"], cell["cell_type"]) for cell in stripped["cells"]]
    hand_ins = {
        "s1.ipynb": stripped,
        "s2.ipynb": filled(course, "s2", **dict(zip(("q1a", "q1b", "q1c"), slip, strict=True)), q2a="..."),
        "s3.ipynb": filled(course, "s3", key_of="s1"),
    }
    assert grade(course, hand_ins) == {
        "s1": ("6", "graded"),
        "s2": ("4", "graded"),
        "s3": ("0", "graded"),
        "key": ("", "not handed in"),
    }
    assert meaning in feedback(course, "s2") and "You wrote nothing." in feedback(course, "s2")
    assert meaning in (course / "report.html").read_text(encoding="utf-8").partition("Who needs a look")[0]

    (tmp_path / "canvas.csv").write_text(
        "Student,ID,SIS User ID,Section,Quiz1 (7),Homework (8)\nPoints Possible,,,,12,5\n"
        '"One, Ann",11,s1,A,,\n"Two, Bö",12,s2,A,,\n',
        encoding="utf-8",
    )
    batchlib("export", course, "--to", "canvas", "--sheet", tmp_path / "canvas.csv", "--out", tmp_path / "up")
    assert [row[1::2] for row in rows(tmp_path / "up/canvas_grades.csv")] == [
        ["ID", "Quiz1 (7)"],
        ["11", "12"],
        ["12", "8"],
    ]
    batchlib("export", course, "--to", "gradescope", "--chapter", "quiz1", "--out", tmp_path / "up", code=2)


def test_what_is_in_doubt_gets_no_score(course):
    elsewhere = filled(course, "s2", q6a="...", q6b="...", q6c="...")
    elsewhere["cells"].append(new("My answers to 6 are 3, 4 and 5.", "markdown"))
    hand_ins = {
        "s1.ipynb": filled(course, "s1", q1a="20 + 7"),
        "s2.ipynb": elsewhere,
        "s3/a.ipynb": filled(course, "s3"),
        "s3/b.ipynb": filled(course, "s3", q1a="999"),
    }
    found = grade(course, hand_ins)
    assert [found[student] for student in ("s1", "s2", "s3")] == [("", "awaiting marking")] * 3


def test_an_empty_box_is_no_zero_beside_a_file_that_cannot_be_read(course):
    blank = (course / "quizzes/quiz1/s1.ipynb").read_bytes()
    hand_ins = {
        "s1/blank.ipynb": blank,
        "s1/answers.ipynb": json.dumps(filled(course, "s1")).encode()[:-50],
        "s2/s2.ipynb": filled(course, "s2", q6a="..."),
        "s2/question6.jpg": b"a photograph",
        "s3/s3.ipynb": filled(course, "s3"),
        "s3/working.pdf": b"a scan",
    }
    found = grade(course, hand_ins)
    assert [found[student] for student in ("s1", "s2", "s3")] == [*[("", "awaiting marking")] * 2, ("6", "graded")]
    assert "question6.jpg was handed in too" in read_grades(course / "grades.csv")["s2"]["note"]


def test_a_mark_for_an_answer_outside_its_box_does_not_pass_to_a_new_answer(course, tmp_path):
    def answered(text):
        notebook = filled(course, "s1", q6a="...", q6b="...", q6c="...")
        notebook["cells"].append(new(text, "markdown"))
        return grade(course, {"s1.ipynb": notebook})["s1"]

    answered("My answer to 6 is 3.")
    (tmp_path / "marks.csv").write_text("id,q1,q2,q3,q4,q5,q6\ns1,,,,,,0\n")
    batchlib("grade", "quiz1", tmp_path / "marks.csv", "--out", course)
    assert outcomes(course)["s1"] == ("5", "graded")
    assert answered("My answer to 6 is 4.") == ("", "awaiting marking")
    batchlib("grade", "quiz1", tmp_path / "marks.csv", "--out", course)
    assert outcomes(course)["s1"] == ("", "awaiting marking")


def test_marks_that_are_given_again_undo_no_correction_in_formgrader(course, tmp_path, capsys):
    def enter(*lines):
        (tmp_path / "marks.csv").write_text("\n".join(["id,q1,q2,q3,q4,q5,q6", *lines]))
        batchlib("grade", "quiz1", tmp_path / "marks.csv", "--out", course)
        return [outcomes(course)[student][0] for student in ("s1", "s2")]

    assert enter("s1,0,0,0,0,0,0") == ["0", ""]
    first = Quiz.load(course / "quizzes/quiz1/quiz.json").grade_ids[0]
    with Gradebook(f"sqlite:///{course}/gradebook.db") as book:
        book.find_grade(first, "quiz1_exercises", "quiz1", "s1").manual_score = 1
        book.db.commit()
    assert enter("s1,0,1,0,0,0,0", "s2,1,1,1,0,0,0") == ["2", "3"]
    assert f"s1: {first} has changed" in capsys.readouterr().out
    assert enter("s1,0.5,1,0,0,0,0") == ["1.5", "3"]
    assert "has changed" not in capsys.readouterr().out

    with Gradebook(f"sqlite:///{course}/gradebook.db") as book:
        book.remove_submission("quiz1", "s1")
    assert enter("s1,0.5,1,0,0,0,0") == ["1.5", "3"]


def test_a_resit_for_a_few_takes_nobody_off_the_class_list(course, tmp_path):
    grade(course, {"s1.ipynb": filled(course, "s1")})
    (tmp_path / "few.csv").write_text("Name,ID\nBö Two,s2\n", encoding="utf-8")
    batchlib("quiz", course, "--chapters", 2, "--name", "resit", "--roster", tmp_path / "few.csv")
    assert zipfile.ZipFile(course / "quizzes/resit/notebooks.zip").namelist() == ["s2.ipynb"]
    batchlib("export", course, "--to", "totals", "--out", tmp_path / "up")
    totals = read_grades(tmp_path / "up/totals.csv")
    assert {student: row["total"] for student, row in totals.items()} == {"s1": "6", "s2": "0", "s3": "0", "key": "0"}


def test_a_damaged_class_list_can_be_given_again(course, made):
    (stored,) = course.glob("*/roster.json")
    whole = stored.read_bytes()
    stored.write_bytes(whole[:20])
    batchlib("quiz", course, *SET, "--roster", made / "class.csv")
    assert stored.read_bytes() == whole


def test_a_later_notebook_does_not_replace_marks_from_paper(course, tmp_path, capsys):
    (tmp_path / "marks.csv").write_text("id,q1,q2,q3,q4,q5,q6\ns1,1,1,1,0,0,0\n")
    batchlib("grade", "quiz1", tmp_path / "marks.csv", "--out", course)
    notebook = filled(course, "s1", q1a="...", q1b="...", q1c="...")
    assert grade(course, {"s1.ipynb": notebook})["s1"] == ("3", "graded")
    assert "it was sat on paper" in capsys.readouterr().out

    (tmp_path / "s1.ipynb").write_text(json.dumps(notebook))
    batchlib("grade", "quiz1", tmp_path / "s1.ipynb", "--out", course, "--student", "s1")
    assert outcomes(course)["s1"] == ("5", "review")  # No mark from the paper fills the notebook's gap.


def test_a_quiz_that_is_set_again_never_marks_an_old_sheet_by_a_new_key(course, monkeypatch):
    old, stored = filled(course, "s1"), course / "quizzes/quiz1/quiz.json"
    copy, random = stored.read_bytes(), quizzes.Random
    stored.unlink()
    # A later version may draw other numbers from the same seed.
    monkeypatch.setattr(quizzes, "Random", lambda seed: random(f"{seed}!" if seed[-2] == "/" else seed))
    batchlib("quiz", course, *SET)
    assert grade(course, {"s1.ipynb": old})["s1"] == ("", "wrong notebook")
    assert all(sheet_of(course, "s1").code.encode() in files(course)[name] for name in ("s1.html", "s1.ipynb"))

    stored.write_bytes(copy)
    assert grade(course, {"s1.ipynb": old})["s1"] == ("6", "graded")


def test_the_marks_of_another_quiz_are_refused(course, capsys):
    batchlib("quiz", course, "--chapters", 2, 3, "--name", "quiz2")
    (course / "quizzes/quiz1/marks.csv").write_text("id,q1,q2,q3,q4,q5,q6\ns1,1,1,1,1,1,1\n")
    batchlib("grade", "quiz2", course / "quizzes/quiz1/marks.csv", "--out", course, code=2)
    assert "is in the folder of quiz1" in capsys.readouterr().err and not (course / "submitted").exists()


def test_another_students_sheet_is_flagged_and_its_key_is_not_shown(course, tmp_path):
    pasted = filled(course, "s3")
    pasted["cells"][3] = filled(course, "s1")["cells"][3]
    found = grade(course, {"s1.ipynb": filled(course, "s1"), "s2.ipynb": filled(course, "s1"), "s3.ipynb": pasted})
    assert [found[student] for student in ("s1", "s2", "s3")] == [("6", "graded"), *[("", "wrong sheet")] * 2]
    assert "the sheet of Ann One, and earns 6" in read_grades(course / "grades.csv")["s2"]["note"]
    assert "Ann" not in feedback(course, "s2") and "Trace it" not in feedback(course, "s2")

    (tmp_path / "accepted.csv").write_text("name,q1,q2,q3,q4,q5,q6\nBö Two,1,1,1,1,1,0\n", encoding="utf-8")
    batchlib("grade", "quiz1", tmp_path / "accepted.csv", "--out", course)
    assert outcomes(course)["s2"] == ("5", "graded")


def test_marks_from_paper_reach_the_same_totals_and_can_be_corrected(course, tmp_path):
    grade(course, {"s1.ipynb": filled(course, "s1", q3b="1")})
    marks = course / "quizzes/quiz1/marks.csv"
    for last, total in (("0", "5"), ("0,5", "5.5")):
        lines = [
            "Quiz 1, Monday;;",
            "id;name;Q1;Q2;Q3;Q4;Q5;Q6;Total",
            "s1;Ann One;;;;;;",
            f"s2;Two, Bö;1;1;1;1;1;{last};5",
        ]
        marks.write_text("\r\n".join([*lines, "s3;'=Cy <b>Three</b>;1;1;;;;", "Total;;2;2;1;1;1;0"]), encoding="cp1252")
        batchlib("grade", "quiz1", marks, "--out", course)
        assert outcomes(course) == {
            "s1": ("5", "graded"),
            "s2": (total, "graded"),
            "s3": ("", "awaiting marking"),
            "key": ("", "not handed in"),
        }
    assert sheet_of(course, "s2").questions[5].working[:20] in feedback(course, "s2").replace("&#39;", "'")
    batchlib("grade", "quiz1", course / "submitted", "--out", course)
    batchlib("export", course, "--to", "totals", "--out", tmp_path / "up")
    totals = read_grades(tmp_path / "up/totals.csv")
    assert [(totals[student]["total"], totals[student]["max_total"]) for student in ("s1", "s2")] == [
        ("5", "6"),
        ("5.5", "6"),
    ]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("id,total\ns1,5", "one column for each question, q1 to q6"),
        ("id,q1,q2,q3,q4,q5,q6\ns1,1,1,1,1,1,1\ns2,1,2,1,1,1,1", "s2 has '2'"),
        ("id,q1,q2,q3,q4,q5,q6\ns1,1,1,1,1,1,1\ns9,1,1,1,1,1,1", "s9 fits 0 people"),
        ("id,q1,q2,q3,q4,q5,q6\ns1,1,1,1,1,1,1\ns1,0,1,1,1,1,1", "s1 twice"),
        ("id,q1,q2,q3,q4,q5,q6\ns1,,,,,,", "no marks"),
        ("id,q1,q1 max,q2,q3,q4,q5,q6\ns1,0,1,1,1,1,1,1", "one column for each question"),
        ("id,q1,q2,q3,q4,q5,q6\ns1,1,1,1,1,1,0,5", "s1 has a number after the last question"),
    ],
)
def test_bad_marks_change_nothing(course, tmp_path, capsys, lines, cause):
    (tmp_path / "marks.csv").write_text(lines)
    batchlib("grade", "quiz1", tmp_path / "marks.csv", "--out", course, code=2)
    assert cause in capsys.readouterr().err and not (course / "submitted").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--chapters", 4, "--name", "quiz1"), "set already"),
        ((*SET, "--questions", 2), "set already"),
        (("--chapters", 4, "--name", "counters"), "06_counters"),
        (("--chapters", 4, "--name", "../up"), "--name takes"),
        (("--chapters", 4, "--name", "mine"), "another assignment's"),
        (("--chapters", 14, "--name", "quiz2"), "no chapter '14'"),
        (("--chapters", 4, "--name", "quiz2", "--questions", 0), "from 1 to 40"),
        (("--chapters", 4, "--name", "quiz2", "--roster", "twins.csv"), "more than one Sam Lee"),
    ],
)
def test_a_refused_quiz_changes_nothing(course, capsys, monkeypatch, arguments, cause):
    monkeypatch.chdir(course.parent)
    (course.parent / "twins.csv").write_text("name\nSam Lee\nSam Lee\n")
    (course / "solutions/mine").mkdir()
    before = files(course)
    batchlib("quiz", course, *arguments, code=2)
    assert cause in capsys.readouterr().err
    assert files(course) == before and [path.name for path in (course / "quizzes").iterdir()] == ["quiz1"]


def test_nbgraders_own_commands(course):
    for student, notebook in (("s1", filled(course, "s1", q1a="1")), ("s2", filled(course, "s1"))):
        (course / f"submitted/{student}/quiz1").mkdir(parents=True)
        (course / f"submitted/{student}/quiz1/{student}.ipynb").write_text(json.dumps(notebook))
    for command in (("autograde", "quiz1"), ("generate_feedback", "quiz1"), ("export",)):
        run("nbgrader", *command, cwd=course)
    found = read_grades(course / "grades.csv", "student_id")
    assert [(found[student]["score"], found[student]["status"]) for student in ("s1", "s2")] == [
        ("5", "graded"),
        ("", "wrong sheet"),
    ]
    assert "You wrote 1." in feedback(course, "s1")
