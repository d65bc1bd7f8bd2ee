"""Each chapter's last cell, which puts the learner's own functions to work, in a real kernel."""

import nbformat
import pytest

from batchlib import engine
from tests.support.course import CHAPTERS, read
from workbook import material
from workbook.author.notebooks import execute

pytestmark = pytest.mark.slow


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code" and "import check" not in cell.source]


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_it_waits_kindly_and_then_draws(chapter, monkeypatch, tmp_path):
    monkeypatch.setenv("BATCHLIB_DATA", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    blank, worked = (code(read(kind(chapter))) for kind in (material.exercises, material.solutions))
    notebook = execute(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, blank + worked))))
    before, after = (notebook.cells[at] for at in (len(blank) - 1, -1))
    assert "solved(" in before.source
    (said,) = before.outputs
    assert "Come back to it once you have solved" in said.text
    assert any("image/png" in output.get("data", {}) for output in after.outputs)
    if chapter == "13_your_engine":
        assert any("On tiny, your engine's tokens equal" in output.get("text", "") for output in after.outputs)


def test_the_learners_engine_serves_real_weights():
    engine.Model.load()
    worked = code(read(material.solutions("13_your_engine")))
    said, picture = (
        execute(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, worked)))).cells[-1].outputs
    )
    assert "Paris" in said.text and "Instruct, your engine's tokens equal" in said.text
    assert "continuous, predicted goes" in picture.data["text/plain"]
