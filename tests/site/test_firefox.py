"""The book and JupyterLite in Firefox."""

import json

import pytest

from tests.site.test_lite import FIRST, RIGHT
from tests.support.firefox import find_firefox, firefox
from tests.support.site import EXECUTE
from workbook import material

pytestmark = pytest.mark.slow
PAGE = "jupyterapp.shell.currentWidget"


@pytest.fixture
def tab(tmp_path):
    if not find_firefox():
        pytest.skip("there is no Firefox")
    with firefox(tmp_path) as opened:
        yield opened


def test_the_book(site, tab):
    tab.goto(site.url)
    tab.wait_for("!document.querySelector('.deck input').disabled")
    tab.evaluate(
        "(slider => { slider.value = 0; slider.dispatchEvent(new Event('input')) })(document.querySelector('.deck input'))"
    )
    assert tab.evaluate("document.querySelector('.deck input').nextElementSibling.textContent") == "50 req/s"
    played = "document.querySelector('.stage object:only-child').contentDocument"
    tab.wait_for(f"{played}.getAnimations()[0].currentTime > 100")
    tab.evaluate(f"{played}.getElementById('back').click()")
    tab.wait_for(f"{played}.getAnimations().every(clock => clock.playState == 'paused')")

    tab.goto(f"{site.url}notebooks/{FIRST}.html")
    tab.evaluate("document.querySelector('.prediction button').click()")
    tab.goto(f"{site.url}notebooks/{FIRST}.html")
    assert "no queue to shorten" in tab.evaluate("document.querySelector('.prediction').innerText")


def test_an_answer_is_checked_and_kept_and_a_stored_picture_stays(site, tab):
    def open_notebook(name):
        tab.goto(f"{site.url}lite/lab/index.html?path={name.as_posix()}")
        tab.wait_for(
            f"{PAGE}.context.path == '{name.as_posix()}' && {PAGE}.sessionContext.session.kernel.status == 'idle'"
        )

    open_notebook(material.exercises(FIRST))
    answer = f"[...{PAGE}.model.cells].find(cell => cell.id == 'mean_fill_wait').sharedModel"
    tab.evaluate(f"{answer}.setSource({json.dumps(RIGHT)})")
    code = f"{RIGHT}\nfrom batchlib.checks import check\ncheck('mean_fill_wait', mean_fill_wait)"
    assert "mean_fill_wait: right" in tab.evaluate(f"({EXECUTE})({json.dumps(code)})")[1]
    tab.wait_for(f"!{PAGE}.model.dirty")
    open_notebook(material.exercises(FIRST))
    assert tab.evaluate(f"{answer}.getSource()") == RIGHT

    open_notebook(material.lesson(FIRST))
    tab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    outputs = tab.evaluate(f"[...{PAGE}.model.cells].flatMap(cell => cell.outputs?.toJSON() ?? [])")
    assert "could not be fetched" in str(outputs) and "image/png" in str(outputs)
    assert [output for output in outputs if output["output_type"] == "error"] == []
