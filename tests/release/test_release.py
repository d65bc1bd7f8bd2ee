"""What users wrote and stored with a release goes on working."""

import copy
import sys
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

import batchlib as bl
from batchlib import published, traffic
from batchlib.cli import main, make_parser
from batchlib.course import COURSE
from tests.classroom.cohort import read_grades
from tests.support import interface
from tests.support.course import ROOT, needed, read, run
from tests.support.release import RELEASE, RELEASED_CHAPTERS, unpacked
from tests.support.slow import with_slow
from workbook import material
from workbook.author.notebooks import execute
from workbook.classroom.running.scoring import score

each_chapter = pytest.mark.parametrize("chapter", RELEASED_CHAPTERS)


def test_no_released_name_parameter_or_flag_is_gone():
    released = Path(__file__).with_name("names.txt").read_text(encoding="utf-8").splitlines()
    assert len(released) > 500
    assert set(released) - {*interface.names(), *interface.flags(make_parser())} == set()


def test_an_installed_script_and_the_modules_that_an_import_brought():
    script = "import sys, batchlib as bl; bl.tokens, bl.traffic, bl.counters; from batchlib.cli import main; sys.exit(main())"
    assert "teach" in run(sys.executable, "-c", script, "--help").stdout


def points(notebook):
    roles = [cell.metadata.nbgrader for cell in notebook.cells if "nbgrader" in cell.metadata]
    return {role.grade_id: role.get("points") for role in roles}


@each_chapter
def test_grade_ids_and_points_stay(chapter):
    then, now = (points(read(root / material.exercises(chapter))) for root in (RELEASE, ROOT))
    assert then.items() <= now.items()


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def pictures(cell):
    return sum("image/png" in output.get("data", {}) for output in cell.get("outputs", []))


@pytest.mark.parametrize("chapter", with_slow(RELEASED_CHAPTERS, "08_kv_cache"))
def test_its_lessons_run(chapter, monkeypatch):
    monkeypatch.setenv("BATCHLIB_LIVE", "0")
    saved = read(RELEASE / material.lesson(chapter))
    todays = code(read(ROOT / material.lesson(chapter)))  # tests/course runs these, and compares all that they print.
    saved.cells = needed(saved.cells, lambda cell: cell.source not in todays)
    fresh = execute(copy.deepcopy(saved))
    for now, then in zip(fresh.cells, saved.cells, strict=True):
        if "public" not in then.metadata.get("tags", []):
            assert (pictures(now), bool(now.get("outputs"))) == (pictures(then), bool(then.get("outputs")))


@each_chapter
def test_its_worked_solutions_run_and_score_in_full(chapter, capsys):
    notebook, names = read(path := RELEASE / material.solutions(chapter)), {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, names)  # A check that fails raises.
    assert "right" in capsys.readouterr().out
    earned = sum(each.points for each in score(COURSE, path))
    assert earned == sum(filter(None, points(notebook).values())) - (points(notebook).get("recommendation") or 0)


def by_hand(course):
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}", "batching") as book:
        notebooks = [each for student in book.students for work in student.submissions for each in work.notebooks]
        marks = {(nb.student.id, each.name): each.manual_score for nb in notebooks for each in nb.grades}
        comments = {(nb.student.id, each.name, ""): each.manual_comment for nb in notebooks for each in nb.comments}
    return {key: value for key, value in (marks | comments).items() if value is not None}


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


COMMON = "feasible verdict server percentile requests rate_per_s warnings assumptions "
FOUND = COMMON + "config predicted_ms percentiles load headroom binding_limit "
REFUSED = COMMON + "reason nearest_target_ms "


def test_a_plan_has_its_released_keys_as_attributes():
    work = traffic.poisson(5, 60, input_tokens=[100] * 60, output_tokens=[10] * 60)
    steps = bl.StepCost(17, 0.086, 0.034, 0.00014)
    plans = [
        bl.plan(work, published.RESNET_50_V100, 100),
        bl.plan(work, published.RESNET_50_V100, 1),
        bl.plan_vllm(work, steps, 2588, ttft_ms=500),
        bl.plan_vllm(work, steps, 1, ttft_ms=500),
    ]
    keys = [
        FOUND + "target_ms max_batch max_wait_ms instances confirmed_ms baselines busy_ms counters",
        REFUSED + "target_ms load",
        FOUND + "targets_ms max_num_seqs max_num_batched_tokens replicas preemptions",
        REFUSED + "targets_ms",
    ]
    for plan, released in zip(plans, keys, strict=True):
        assert all(plan.facts[key] == getattr(plan, key) for key in released.split())
    assert plans[0].percentiles["p99"]["ms"] == plans[0].predicted_ms
    assert plans[0].baselines["unbatched"]["overloaded"] is False
