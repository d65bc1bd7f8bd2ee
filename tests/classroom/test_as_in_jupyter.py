"""A check that passes under Restart and Run All earns its points. Set NOTEBOOKS to try more than CI does."""

import os

import pytest

from tests.classroom import scratch
from tests.classroom.cohort import POINTS, WRONG, adding, filled
from workbook.classroom.running.passes import Marking

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("NOTEBOOKS", len(scratch.STYLES))))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_first_pass_is_restart_and_run_all_and_the_second_only_adds(graded, monkeypatch, tmp_path, seed):
    notebook, caps = scratch.notebook(seed)
    first, second_pass = set(), Marking.second_pass

    def noting(self):
        first.update(cell for answer in self.answers.values() for cell, each in answer.verdicts.items() if each.points)
        second_pass(self)

    monkeypatch.setattr(Marking, "second_pass", noting)
    _, result = graded(notebook, seed="autumn")
    seen = scratch.passed_in_jupyter(notebook, tmp_path)
    earned = {cell for cell, check in result.checks.items() if not check["remark"]}
    assert first == seen
    assert (result.status, result.flags) == ("graded", [])
    for name in POINTS:
        shown, given = (sum(cell.startswith(f"{name}-") for cell in cells) for cells in (seen, earned))
        assert shown <= given <= max(shown, caps.get(name, POINTS[name]))


@pytest.mark.parametrize("last", ["from numpy import *", "def sum(a, b):\n    return a + b"])
def test_a_last_cell_changes_no_grade_and_names_no_mistake(graded, last):
    lost, result = graded(adding(filled(waits=WRONG["waits"][0]), last))
    assert lost == {"waits"}
    assert {check["mistake"] for check in result.checks.values()} == {"", "The subtraction is the wrong way round"}
