"""What students are given, and what the report says of answers that are the same."""

import zipfile

import pytest

from batchlib.course import COURSE
from tests.classroom.cohort import CHAPTER, NAME, RIGHT, filled, write
from tests.classroom.downloads import batchlib
from tests.classroom.test_grade import text
from tests.support.course import CHAPTERS, answered, cell, read, save
from tests.support.release import RELEASE
from workbook import material
from workbook.classroom.reports import same_answers
from workbook.classroom.running.assignment import Assignment
from workbook.learner import home_page


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    batchlib("teach", course := tmp_path_factory.mktemp("course"))
    return course


def test_each_course_has_a_seed_of_its_own_and_keeps_it(taught, prepared):
    seed = (taught / "seed.txt").read_text()
    assert len(seed) > 20 and seed != (prepared / "seed.txt").read_text()
    batchlib("teach", taught)
    assert (taught / "seed.txt").read_text() == seed


def test_the_handout_has_no_solutions_and_never_gains_them(taught, tmp_path):
    with zipfile.ZipFile(taught / "handout.zip") as handout:
        handout.extractall(tmp_path)
    work, older = tmp_path / "work", material.exercises(CHAPTER)
    notebook = read(RELEASE / older)
    cell(notebook, "waits").source = RIGHT["waits"]
    save(notebook, work / older)
    (work / material.lesson(CHAPTER)).unlink()

    batchlib("start", work, "--no-lab", "--update")
    assert cell(read(work / older), "waits").source == RIGHT["waits"]
    next(work.rglob("*_before_update.ipynb")).unlink()
    assert material.notebooks(work) == [
        name for name in material.notebooks(COURSE.root) if name.parts[0] != "solutions"
    ]
    everything = home_page(COURSE, work) + "".join(path.read_text("utf-8") for path in work.rglob("*.*"))
    for secret in ("solutions/", "BEGIN SOLUTION", "HIDDEN TESTS", (taught / "seed.txt").read_text().strip()):
        assert secret not in everything


@pytest.mark.parametrize("options", [(), ("--no-solutions",)])
def test_only_a_self_paced_learner_has_the_solutions(tmp_path, options):
    batchlib("start", tmp_path, "--no-lab", *options)
    batchlib("start", tmp_path, "--no-lab")
    link = f"(../{material.solutions(CHAPTER).as_posix()})"
    assert (tmp_path / material.solutions(CHAPTER)).exists() == (link in home_page(COURSE, tmp_path)) == (not options)


def assignment(chapter):
    return Assignment(
        COURSE, chapter, *(COURSE.root / kind(chapter) for kind in (material.solutions, material.exercises))
    )


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_pasted_solutions_are_found_in_every_chapter(chapter):
    worked = {each.name: each.source.replace("###", "# mine:") for each in assignment(chapter).worked}
    blank = {each.name: each.source for each in assignment(chapter).cells}
    found = list(same_answers(assignment(chapter), {"s1": worked, "s2": blank}))
    assert found and all((students, is_published) == (["s1"], True) for _, students, is_published in found)
    assert set(assignment(chapter).written) <= {exercise for exercise, *_ in found}


def test_the_report_states_what_is_the_same_and_changes_no_grade(grade, out, tmp_path, quickly):
    published = cell(answered(CHAPTER), "latencies").source
    renamed = RIGHT["latencies"].replace("times", "numbers") + "  # Mine."
    notebooks = {"s1": filled(), "s2": filled(latencies=renamed), "s3": filled(latencies=published)}
    write(tmp_path / "in", {f"{student}/{NAME}": notebook for student, notebook in notebooks.items()})
    rows = grade()
    assert {(row["score"], row["status"]) for row in rows.values()} == {("10", "graded")}
    report = text(out / "report.html")
    assert "latencies each other s1; s2" in report and "latencies the published answer s3" in report
    assert "Nobody." not in report and "waits each other" not in report
    assert not any("published" in text(page) for page in out.glob("feedback/*/*/*.html"))
