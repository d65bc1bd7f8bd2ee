"""The forms in which a class's hand-ins arrive."""

import pytest

from batchlib.cli import main
from batchlib.course import COURSE
from tests.classroom.cohort import CHAPTER, NAME, blank, encoded, write
from tests.classroom.downloads import zipped
from workbook.classroom.intake import archive
from workbook.classroom.intake.downloads import Reader
from workbook.classroom.running import submissions
from workbook.errors import InputError


def reader(is_student=lambda name: False, folders=None):
    return Reader(COURSE, CHAPTER, is_student, folders)


def split(source, folders):
    with archive.listing(source) as entries:
        return reader(folders=folders).split(entries)


def filed(source, target, **known):
    found = {}
    with archive.listing(source) as entries:
        for each in reader(**known).split(entries)[1]:
            archive.copy(each.entries, place := target / str(len(found)))
            found[each.receipt.label] = [path.relative_to(place).as_posix() for path in submissions.files(place)]
    return found


def one_each(*students, file=None):
    return {student: [file or f"{student}.ipynb"] for student in students}


BLACKBOARD = "Homework_2_{}_attempt_2026-10-0{}-23-59-00{}"
SUBMITTERS = """submission_101:
  :submitters:
  - :name: Student One
    :sid: '7'
    :email: one@example.edu
  :created_at: 2026-10-01 17:34:00.861687000 -07:00
submission_102:
  :submitters:
  - :name: Student Two
    :email: two@example.edu
  - :name: Student Three
    :sid: '9'
"""
CONTENTS = {
    "secA.zip": zipped({"one_11_901_a.ipynb": "{}", "two_12_902_a.ipynb": "{}"}),
    "B.zip": zipped({"three_13_903_a.ipynb": "{}", "four_14_904_a.ipynb": "{}"}),
    "submission_metadata.yml": SUBMITTERS.encode(),
    BLACKBOARD.format("s_1", 1, ".txt"): b"Name: Student One (s_1)\r\nAssignment: Homework_2",
}
LAYOUTS = {
    "folders": (
        ["s1/a.ipynb", "s1/.ipynb_checkpoints/a.ipynb", "s2/deep/b.ipynb", "s3/a.pdf", ".DS_Store", "README.txt"],
        {"s1": ["a.ipynb"], "s2": ["deep/b.ipynb"], "s3": []},
    ),
    "folders with drafts": (
        [
            "s1/draft.ipynb",
            "s1/final v2.ipynb",
            "s2/s2_old.ipynb",
            "s2/s2.ipynb",
            f"s3/work/exercises/{CHAPTER}/{NAME}",
        ],
        {
            "s1": ["draft.ipynb", "final v2.ipynb"],
            "s2": ["s2.ipynb", "s2_old.ipynb"],
            "s3": [f"work/exercises/{CHAPTER}/{NAME}"],
        },
    ),
    "folders that all hold the same two": (
        [f"s{at}/{name}.ipynb" for at in (1, 2, 3) for name in ("mine", "theirs")],
        {f"s{at}": ["mine.ipynb", "theirs.ipynb"] for at in (1, 2, 3)},
    ),
    "nbgrader's": (
        [f"s1/{CHAPTER}/a.ipynb", "s1/01_fill_wait/b.ipynb", f"s2/{CHAPTER}/timestamp.txt", "s3/01_fill_wait/b.ipynb"],
        {"s1": ["a.ipynb"], "s2": ["timestamp.txt"]},
    ),
    "flat": (
        ["s1.ipynb", "s1 (1).ipynb", "Zoe\u0308.ipynb.json", "s.3.pdf"],
        one_each("s1", "s1 (1)") | {"Zoë": ["Zoë.ipynb.json"], "s.3": []},
    ),
    "names that only look like Canvas's": (
        ["hw_2_20260001_one.ipynb", "hw_2_20260002_two.ipynb"],
        one_each("hw_2_20260001_one", "hw_2_20260002_two"),
    ),
    "a year where Canvas has the user": (
        ["one_2026_1001_hw.ipynb", "two_2026_1002_hw.ipynb"],
        one_each("one_2026_1001_hw", "two_2026_1002_hw"),
    ),
    "sections of files": (["Mon/s1.ipynb", "Mon/s2.ipynb", "Tue/s3.ipynb"], one_each("s1", "s2", "s3")),
    "sections of folders": (
        [f"{section}/{name}/{NAME}" for section, name in ("As", "At", "Bu", "Bv")],
        one_each(*"stuv", file=NAME),
    ),
    "one name in two sections": (
        ["Mon/s1.ipynb", "Mon/s2.ipynb", "Tue/s1.ipynb"],
        {"Mon_s1": ["s1.ipynb"], "s2": ["s2.ipynb"], "Tue_s1": ["s1.ipynb"]},
    ),
    "Canvas": (
        [
            *("one_11_9001_ex.ipynb", "one_11_9005_ex-1.ipynb", "one_11_9002_mine.py", "one_LATE_12_9003_02_ex.ipynb"),
            *("de_la_two_13_9004_ex.ipynb", "_14_9006_ex.ipynb", "group1_15_9007_ex.ipynb", "three_16_text.html"),
        ],
        {"one_11": ["ex-1.ipynb", "mine.py"], "one_12": ["02_ex.ipynb"], "three_16": []}
        | one_each("de_la_two_13", "14", "group1_15", file="ex.ipynb"),
    ),
    "anonymous Canvas": (
        [
            "anon_aB3xZ_9001_ex.ipynb",
            "anon_aB3xZ_9002_mine.py",
            "LATE_anon_Q7r2k_9003_ex.ipynb",
            "anon_12345_LATE_9004_ex.ipynb",
        ],
        {"anon_aB3xZ": ["ex.ipynb", "mine.py"]} | one_each("anon_Q7r2k", "anon_12345", file="ex.ipynb"),
    ),
    "Canvas with one student": (
        ["one_4108_9001_first.ipynb", "one_4108_9002_mine.py"],
        {"one_4108": ["first.ipynb", "mine.py"]},
    ),
    "a zip for each section": (
        ["secA.zip", "B.zip"],
        one_each("one_11", "two_12", "three_13", "four_14", file="a.ipynb"),
    ),
    "Canvas with a file from the mail": (
        ["one_11_9001_ex.ipynb", "two_12_9002_ex.ipynb", "s3.ipynb"],
        one_each("one_11", "two_12", file="ex.ipynb") | one_each("s3"),
    ),
    "Moodle": (
        ["Élève Un_7_assignsubmission_file_/a.ipynb", "Élève Un_8_assignsubmission_file_my_ex.ipynb"],
        {"Élève Un_7": ["a.ipynb"], "Élève Un_8": ["my_ex.ipynb"]},
    ),
    "Blackboard": (
        [
            BLACKBOARD.format(*each)
            for each in [("s_1", 1, ".txt"), ("s_1", 1, "_a.ipynb"), ("s_1", 2, "_b.ipynb"), ("t2", 1, "_c.ipynb")]
        ],
        {"s_1": ["b.ipynb"], "t2": ["c.ipynb"]},
    ),
    "Brightspace": (
        [
            "11-500 - Student One - Oct 1, 2026 1159 PM/late.ipynb",
            "11-500 - Student One - Oct 1, 2026 1205 AM/early.ipynb",
            "11-500 - Student One - Sep 30, 2026 959 PM/earlier.ipynb",
            "12-500 - Student Two - Oct 1, 2026 100 PM/a.ipynb",
            "index.html",
        ],
        {"Student One_11": ["late.ipynb"], "Student Two_12": ["a.ipynb"]},
    ),
    "Gradescope": (
        ["submission_metadata.yml", "submission_101/a.ipynb", "submission_102/b.ipynb"],
        one_each("Student One_7", file="a.ipynb")
        | one_each("Student Two_two@example.edu", "Student Three_9", file="b.ipynb"),
    ),
}


# Nothing but the instructor's word, or a class list, tells a section from a student who has handed in drafts.
UNCLEAR = dict.fromkeys(["folders with drafts", "folders that all hold the same two"], "students")
UNCLEAR |= dict.fromkeys(["sections of files", "sections of folders", "one name in two sections"], "sections")


def laid_out(layout, wrapping=""):
    return {wrapping + name: CONTENTS.get(name, b"{}") for name in LAYOUTS[layout][0]}


@pytest.mark.parametrize("wrapping", ["", "class/", "autumn/p2/"])
@pytest.mark.parametrize("form", ["folder", "zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout, form, wrapping):
    if form == "folder":
        write(tmp_path / "in", laid_out(layout, wrapping))
    else:
        (tmp_path / "in").write_bytes(zipped(laid_out(layout, wrapping) | {"__MACOSX/._x.ipynb": b""}))
    assert filed(tmp_path / "in", tmp_path / "out", folders=UNCLEAR.get(layout)) == LAYOUTS[layout][1]


@pytest.mark.parametrize("layout", UNCLEAR)
def test_what_a_folder_is_gets_asked_unless_the_students_are_known(tmp_path, layout):
    source = write(tmp_path / "in", laid_out(layout, "class/"))
    with pytest.raises(InputError, match=r"add --folders sections .* or --folders students"):
        filed(source, tmp_path / "none")
    everyone = {"s1", "s2", "s3", *"stuv"}
    assert filed(source, tmp_path / "out", is_student=everyone.__contains__) == LAYOUTS[layout][1]


@pytest.mark.parametrize("wrapping", ["", "class/"])
def test_copies_of_the_released_name_are_different_students(tmp_path, wrapping):
    source = write(tmp_path / "in", {wrapping + name: b"{}" for name in (NAME, NAME.replace(".", " (1)."))})
    assert filed(source, tmp_path / "out") == one_each(NAME[:-6], f"{NAME[:-6]} (1)")


def receipts(layout, tmp_path):
    return {
        each.receipt.label: each.receipt
        for each in split(write(tmp_path / layout, laid_out(layout)), UNCLEAR.get(layout))[1]
    }


def test_lateness_and_times_are_kept(tmp_path):
    assert [label for label, each in receipts("Canvas", tmp_path).items() if each.late] == ["one_12"]
    assert [each.late for each in receipts("anonymous Canvas", tmp_path).values()].count(True) == 2
    blackboard = receipts("Blackboard", tmp_path)["s_1"]
    assert (blackboard.name, blackboard.sent) == ("Student One", "2026-10-02 23:59:00")
    assert receipts("Brightspace", tmp_path)["Student One_11"].notes == ["the latest of 3 attempts counts"]
    assert receipts("Gradescope", tmp_path)["Student One_7"].sent == "2026-10-02 00:34:00+00:00"


def test_only_names_that_may_be_one_persons_or_two_are_questioned(tmp_path):
    found = [each for layout in LAYOUTS for each in receipts(layout, tmp_path).values()]
    assert {each.label for each in found if each.flags} == {"Mon_s1", "Tue_s1"}
    assert {each.label for each in found if each.doubt} == {"s1 (1)"}


def test_students_whose_names_collide_stay_apart_in_every_run(grade, out, tmp_path, quickly):
    files = {f"{name}/a.ipynb": blank() | {"metadata": {"owner": name}} for name in ("s*", "s?", "S_")}
    for order in (files, dict(reversed(files.items()))):
        (tmp_path / "in").write_bytes(zipped(order))
        assert len(grade()) == 3
        assert {path.read_bytes() for path in (out / "submitted").rglob("a.ipynb")} == set(map(encoded, files.values()))
    assert not (out / "replaced").exists()


def test_a_students_own_zip_is_opened_and_a_bad_one_stops_nobody(tmp_path):
    files = {"s1.zip": zipped({NAME: "{}"}), "s2.zip": b"PK", "s3.zip": zipped({"../../../x.ipynb": "{}"})}
    found = filed(write(tmp_path / "in", files), tmp_path / "out")
    assert found == {"s1": [f"s1.zip/{NAME}"], "s2": [submissions.LEFT_OUT], "s3": [submissions.LEFT_OUT]}
    assert list(tmp_path.rglob("x.ipynb")) == []


def claiming(size):
    """A small zip whose directory says that its file has this size."""
    content = bytearray(zipped({"s1/a.ipynb": "{}"}))
    at = content.index(b"PK\x01\x02") + 24
    content[at : at + 4] = size.to_bytes(4, "little")
    return bytes(content)


def test_an_oversized_file_is_not_unpacked(grade, tmp_path):
    (tmp_path / "in").write_bytes(claiming(500_000_000))
    row = grade()["s1"]
    assert (row["score"], row["status"]) == ("", "unreadable")
    assert "too large" in row["note"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped({"s1/../../x.ipynb": "{}"}), "outside its folder"),
        (zipped({"..\\x.ipynb": "{}"}), "outside its folder"),
        (claiming(4_000_000_000), "unpacks to more than"),
        (zipped({}), "no hand-ins"),
        (zipped({"s1.pdf": "%PDF", "s2.ipynb": blank("01_fill_wait"), "s3.ipynb": "{"}), "looks like 01_fill_wait"),
        (zipped({f"s{at}.ipynb": blank("01_fill_wait" if at else CHAPTER) for at in range(6)}), "only 1 of its 6"),
        (zipped({"submission_metadata.yml": "{", "submission_1/a.ipynb": blank()}), "only it says whose"),
        (b"hello", "neither a folder nor a zip"),
    ],
    ids=["parent", "backslash", "oversized", "empty", "another chapter", "mostly another", "no senders", "text"],
)
def test_a_bad_archive_is_refused_before_anything_is_written(tmp_path, capsys, content, words):
    (tmp_path / "in.zip").write_bytes(content)
    assert main(["grade", "2", str(tmp_path / "in.zip"), "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert [path.name for path in tmp_path.iterdir()] == ["in.zip"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("99 in --out out", "no chapter"),
        ("2 missing --out out", "no such folder"),
        ("2 in --out in/out", "overlap"),
        ("2 in --out out --jobs 0", "at least 1"),
        ("2 in --out out --roster in/s1.ipynb", "--name-column"),
        (f"2 course/submitted/s1/{CHAPTER}/{NAME} --out out", "add --student"),
        ("2 in --out out --name-column Nom", "give that with --roster"),
        ("2 in --out course", "would be overwritten"),
    ],
)
def test_bad_arguments_get_one_line(tmp_path, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(write(tmp_path, {"in/s1.ipynb": b"{}", f"course/submitted/s1/{CHAPTER}/{NAME}": b"{}"}))
    assert main(["grade", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
