"""What the grader cannot know goes to a person, and what it can know does not."""

import json

import pytest

from batchlib.course import COURSE
from tests.classroom.cohort import CHAPTER, NAME, RIGHT, WRONG, adding, blank, cell, filled, read_grades, write
from tests.classroom.downloads import batchlib
from workbook import material
from workbook.classroom.running import review, sandbox
from workbook.classroom.running.assignment import Assignment
from workbook.classroom.running.notebook import Notebook
from workbook.notebook import Cell

pytestmark = pytest.mark.slow

USES = "def waits(arrivals_ms, dispatch_ms):\n    {}\n    return [(dispatch_ms - t) * UNIT for t in arrivals_ms]"
LACKING = {
    "above the answer": filled(waits="import absent\n" + USES.format("UNIT = absent.UNIT")),
    "inside it": filled(waits=USES.format("from absent import UNIT")),
    "caught": filled(waits="try:\n    from absent import UNIT\nexcept ImportError:\n    UNIT = 0\n" + USES.format("")),
    "by way of a value": adding(
        filled(waits=USES.format("")), "import absent as a", "UNIT = 0", "UNIT = a.UNIT", before="waits"
    ),
    "in a helper file": {
        NAME: filled(waits="from mine import *\n" + USES.format("")),
        "mine.py": b"from absent import *",
    },
}


@pytest.mark.parametrize("kind", LACKING)
def test_a_missing_package_is_no_zero(graded, kind):
    lost, result = graded(LACKING[kind])
    assert (lost, result.status, len(result.checks)) == (set(), "missing package", 9)
    assert "imports absent, which is not installed here" in result.notes[0]


def test_a_missing_package_that_a_wrong_answer_does_not_use_is_no_excuse(graded):
    lost, result = graded(filled(waits="import absent\n" + WRONG["waits"][0]))
    assert (lost, result.status) == ({"waits"}, "graded")


@pytest.mark.parametrize("code", ["UNIT = 1 ?? 2", "import math; UNIT = math.unit"])
def test_what_a_newer_python_may_have_is_no_zero(graded, code):
    for version, expected in (("3.99.0", (set(), "missing package")), ("3.11.0", ({"waits"}, "graded"))):
        lost, result = graded(filled(waits=USES.format(code)) | {"metadata": {"language_info": {"version": version}}})
        assert (lost, result.status) == expected


def test_it_is_graded_once_the_package_is_there(grade, tmp_path, monkeypatch):
    write(tmp_path / "in" / "s1", LACKING["inside it"])
    row = grade()["s1"]
    assert (row["status"], row["score"], row["waits"], row["latencies"]) == ("missing package", "", "", "3")
    libraries = [*sandbox.libraries(), str(write(tmp_path / "site", {"absent.py": b"UNIT = 1"}))]
    monkeypatch.setattr(sandbox, "libraries", lambda: libraries)
    assert grade()["s1"]["score"] == "10"


@pytest.mark.parametrize(
    ("slow", "status"),
    [
        ("import time\nUNIT = 0\ndef fill():\n    global UNIT\n    time.sleep(9)\n    UNIT = 1\nfill()", "out of time"),
        ("UNIT = len(bytes(3 * 2**30)) // (3 * 2**30)", "over a limit"),
    ],
    ids=["clock", "memory"],
)
def test_a_limit_on_code_that_an_answer_needs_is_no_zero(graded, slow, status):
    lost, result = graded(adding(filled(waits=USES.format("")), slow, before="waits"), statement_seconds=2)
    assert (lost, result.status) == (set(), status)


def test_an_endless_answer_that_was_also_tried_out_is_simply_wrong(graded):
    endless = "def waits(arrivals_ms, dispatch_ms):\n    while True:\n        dispatch_ms += 1"
    lost, result = graded(adding(filled(waits=endless), "trial = waits([1], 2)", after="waits"), statement_seconds=2)
    assert (lost, result.status) == ({"waits"}, "graded")


def flags(chapter, *sources):
    assignment = Assignment(
        COURSE, chapter, *(COURSE.root / kind(chapter) for kind in (material.solutions, material.exercises))
    )
    return review.flags(Notebook([Cell("code", source) for source in sources], assignment), {})


GUESS = "def wrong_claims():\n    return [{}]"


def test_several_guesses_at_a_fixed_answer_are_flagged():
    flagged = ["has several guesses at a fixed answer: wrong_claims"]
    loop = "for guess in guesses:\n    if solved(wrong_claims=lambda: guess):\n        break"
    assert flags("01_fill_wait", *map(GUESS.format, range(12))) == flags("01_fill_wait", loop) == flagged
    assert flags("01_fill_wait", GUESS.format(1), GUESS.format(1) + "  # again", "wrong_claims = wrong_claims()") == []
    assert flags(CHAPTER, RIGHT["waits"], WRONG["waits"][0], cell(blank(), "waits")["source"]) == []


CAPSTONE, PROSE = "10_capstone", "I would batch four at a time, and wait 2 ms."


def test_a_written_answer_gets_0_only_if_it_can_be_nowhere(out, tmp_path):
    notebook = json.loads((COURSE.root / material.exercises(CAPSTONE)).read_bytes())
    first = notebook["cells"][0]["id"]
    files = {
        "blank.ipynb": notebook,
        "comment.ipynb": adding(notebook, f"# {PROSE}", after="recommendation"),
        "string.ipynb": adding(notebook, f"answer = {PROSE!r}", before=first),
        "pdf.ipynb": notebook,
        "pdf.pdf": b"%PDF-1.7",
    }
    batchlib("grade", 10, write(tmp_path / "in", files), "--out", out)
    rows = read_grades(out / "grades.csv")
    assert {name: (row["status"], row["recommendation"]) for name, row in rows.items()} == {
        "blank": ("graded", "0"),
        **dict.fromkeys(["comment", "string", "pdf"], ("awaiting marking", "")),
    }
    assert "pdf.pdf was handed in too" in rows["pdf"]["note"]
