"""Real Pyodide in Chromium. No other host answers, so there is no Matplotlib, and feedback is in words."""

import hashlib
import io
import json
import re
import zipfile

import nbformat
import pytest

from tests.support.course import CHAPTERS, EXERCISES, run
from tests.support.site import EXECUTE, LiteNotebook, offline_page
from workbook import material

pytestmark = pytest.mark.slow

FIRST = CHAPTERS[0]
RIGHT = "def mean_fill_wait(batch_size, rate_per_s):\n    return (batch_size - 1) * 500 / rate_per_s"
NOTE = " # a b c d e f g h i j k l"
ENDLESS = ["while True: pass", "while True:\n        import time; time.sleep(1)"]


def code_cells(site, name):
    return [cell for cell in nbformat.read(site.folder / "lite/files" / name, 4).cells if cell.cell_type == "code"]


def test_a_learner_in_the_browser(site, browser, tmp_path):
    elsewhere = []
    page = offline_page(browser, elsewhere, viewport={"width": 1280, "height": 900})

    page.goto(f"{site.url}notebooks/{FIRST}.html")
    page.get_by_role("link", name="Run it in your browser").click()
    notebook = LiteNotebook(page, "1. Waiting for company")
    asking = notebook.question("who-is-sooner")
    asking.get_by_role("button", name="Everyone").wait_for()
    assert "nobody does better" not in asking.inner_text()
    asking.get_by_role("button", name="Everyone").click()
    asking.get_by_text("Not this time").wait_for()
    assert "no queue to shorten" in asking.inner_text() and asking.locator("img").is_visible()  # With no Matplotlib.
    notebook.wait_until_saved()

    notebook.follow(material.exercises(FIRST), "Exercises 1")
    notebook.run("def mean_fill_wait", RIGHT.replace("500", "1000"))
    assert "Likely mistake" in notebook.run('check("mean_fill_wait"').inner_text()
    notebook.run("def mean_fill_wait", RIGHT)
    notebook.run_all()
    notebook.cell("if solved(").get_by_text("Come back to it").wait_for()
    assert "mean_fill_wait: right" in notebook.cell('check("mean_fill_wait"').inner_text()
    notebook.wait_until_saved()

    # The next day.
    page.reload()
    notebook = LiteNotebook(page, "Exercises 1")
    assert "500 / rate_per_s" in notebook.cell("def mean_fill_wait").inner_text()
    with page.expect_download() as download:
        page.evaluate("jupyterapp.commands.execute('docmanager:download')")
    download.value.save_as(tmp_path / "hand-in.ipynb")
    notebook.follow(material.lesson(FIRST), "1. Waiting for company")
    notebook.question("who-is-sooner").get_by_text("You said: Everyone.").wait_for()
    notebook.follow(material.CONTENTS, "Request batching: contents")
    notebook.panel.get_by_text("Worth another look").wait_for()
    points = re.search(r"Points\s+([1-9]\d*)/(\d+)\s", notebook.panel.inner_text())

    run("batchlib", "grade", "1", "hand-in.ipynb", "--out", "course", cwd=tmp_path)
    assert f"hand-in,{points[1]},{points[2]},graded" in (tmp_path / "course/grades.csv").read_text()
    assert {url.partition("/full/")[0].rpartition("/")[0] for url in elsewhere} == {"https://cdn.jsdelivr.net/pyodide"}


def two_tabs(site, browser, script=""):
    context = offline_page(browser, [], viewport={"width": 1280, "height": 900}).context
    context.add_init_script(script)
    for _ in range(2):
        tab = LiteNotebook.open(context.new_page(), site.url, material.exercises(FIRST), "Exercises 1")
        tab.wait_until_saved()
        yield tab


def type_slowly(tab, cell, text):
    """Autosave comes in the middle of it."""
    tab.cell(cell).locator(".cm-content").click()
    tab.page.keyboard.press("Control+End")
    tab.page.keyboard.type(text, delay=200)
    tab.wait_until_saved()


def stored(tab):
    """The text of each notebook in the folder of the one that is open, by its name."""
    return tab.page.evaluate(
        """async folder => {
            const contents = jupyterapp.serviceManager.contents, found = {};
            for (const {name, path} of (await contents.get(folder, {content: true})).content)
                found[name] = (await contents.get(path, {content: true})).content.cells.map(cell => cell.source).join("");
            return found;
        }""",
        material.exercises(FIRST).parent.as_posix(),
    )


def test_two_tabs_keep_each_others_answers(site, browser):
    first, second = two_tabs(site, browser)
    first.run("def mean_fill_wait", RIGHT)
    assert "mean_fill_wait: right" in first.run('check("mean_fill_wait"').inner_text()
    first.wait_until_saved()
    type_slowly(second, "def k_from_timings", NOTE)
    (text,) = stored(second).values()
    assert RIGHT in text and NOTE in text
    first.page.wait_for_function("note => `${jupyterapp.shell.currentWidget.context.model}`.includes(note)", arg=NOTE)


def test_a_tab_that_missed_a_save_keeps_both_versions(site, browser):
    deaf = "Object.defineProperty(BroadcastChannel.prototype, 'onmessage', {set() {}})"  # As if the tab were frozen.
    first, second = two_tabs(site, browser, deaf)
    first.run("def mean_fill_wait", RIGHT)
    first.wait_until_saved()
    type_slowly(second, "def k_from_timings", NOTE)
    texts = stored(second)
    assert NOTE in texts.pop(material.exercises(FIRST).name)
    ((name, text),) = texts.items()
    assert RIGHT in text
    second.page.get_by_text(f"kept as {name}").wait_for()


def test_the_whole_course_runs_on_pyodide(site, browser):
    notebook = LiteNotebook.open(offline_page(browser, []), site.url, material.exercises(FIRST), "Exercises 1")
    passed = set()
    for chapter in CHAPTERS:
        notebook.execute("%reset -f")
        for cell in (cell for cell in code_cells(site, material.solutions(chapter)) if "solved(" not in cell.source):
            status, said = notebook.execute(cell.source)
            assert status == "ok", said
            passed |= set(re.findall(r"^(\w+).*: right", said, re.M))
    assert passed == {exercise.name for exercise in EXERCISES}

    for body in ENDLESS:
        status, said = notebook.execute(
            f"def answer(batch_size, rate_per_s):\n    {body}\ncheck('mean_fill_wait', answer)"
        )
        assert status == "error" and "never returns" in said
    # This one would be drawn, if there were a Matplotlib.
    wrong = "lambda arrivals_ms, dispatch_ms, execution_ms: [dispatch_ms - arrival for arrival in arrivals_ms]"
    status, said = notebook.execute(f"check('latencies', {wrong})")
    assert status == "error" and "Likely mistake" in said and "matplotlib" not in said

    lesson_9 = [cell.source for cell in code_cells(site, material.lesson("09_real_model"))]
    ran = [notebook.execute(source) for source in lesson_9 if re.search("asyncio|try_it|has_torch", source)]
    assert {status for status, _ in ran} == {"ok"}
    assert all(words in str(ran) for words in ("[CLS]", "'f': 'F'", "out of time", "InvalidStateError"))

    reading = "import batchlib as bl; print(bl.read_counters(*bl.recorded_scrapes('vllm-b')).points_to)"
    assert notebook.execute(reading) == ("ok", "cache\n")
    timing = "from batchlib import live; print(list(live.time_calls(str, [1], progress=False).median_ms))"
    assert notebook.execute(timing) == ("ok", "[1]\n")
    status, said = notebook.execute("from batchlib.study import has_public_data; has_public_data('azure-tails')")
    assert status == "ok" and "burstiness" in said and "download" not in said


def test_a_cell_that_cannot_work_says_so_and_does_not_run(site):
    cells = nbformat.read(site.folder / "lite/files" / material.lesson("09_real_model"), 4).cells
    (batcher,) = (cell for cell in cells if "live.Batcher(" in cell.source)
    assert (
        batcher.cell_type == "markdown"
        and "lacks in a browser" in batcher.source
        and "Elsewhere it prints" in batcher.source
    )
    (fit,) = (cell for cell in code_cells(site, material.lesson("12_your_llm_server")) if "table = " in cell.source)
    assert "fetch-scipy" in fit.metadata.tags


def test_without_matplotlib_every_lesson_runs_and_keeps_its_pictures(site, browser):
    notebook = LiteNotebook.open(offline_page(browser, []), site.url, material.lesson("glossary"), "Glossary")
    for chapter in CHAPTERS:
        notebook.execute("%reset -f")
        for cell in code_cells(site, material.lesson(chapter)):
            status, said = notebook.execute(cell.source)
            assert status == "ok", (chapter, said)
            pictures = [output.data["text/plain"] for output in cell.outputs if "image/png" in output.get("data", {})]
            assert all(alt in said for alt in pictures), (chapter, said)


def test_a_host_that_never_answers_holds_up_no_check_and_is_named_at_a_picture(site, browser):
    page, held = offline_page(browser, [], viewport={"width": 390, "height": 800}), []
    page.context.route(re.compile("cdn.jsdelivr.net"), lambda route: held.append(route))
    page.goto(f"{site.url}lite/lab/index.html?path={material.exercises(FIRST).as_posix()}")
    page.get_by_text("saved only in this browser").wait_for()
    page.wait_for_function("jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'")
    page.wait_for_function("jupyterapp.shell.currentWidget.node.offsetWidth > 300")

    checking = f"{RIGHT}\nfrom batchlib.checks import check\ncheck('mean_fill_wait', mean_fill_wait)"
    assert "right" in page.evaluate(EXECUTE, checking)[1]
    still_fetching = "from workbook import browser; print({task.done() for task in browser._fetches.values()})"
    assert page.evaluate(EXECUTE, still_fetching)[1] == "{False}\n" and held

    drawing = page.evaluate(
        EXECUTE.replace("text/plain", "text/markdown"), "# if solved(\nfrom batchlib.plots import curves"
    )
    assert drawing[0] == "ok" and "needs matplotlib, which could not be fetched" in drawing[1]


def test_a_host_that_answers_is_waited_for(site, browser):
    """No Matplotlib for the browser can be had here, so a package of plain Python stands in for it."""
    page = offline_page(browser, [])
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("matplotlib/__init__.py", "__version__ = 'a stand-in'")
        archive.writestr("matplotlib-3.dist-info/METADATA", "Name: matplotlib\nVersion: 3\n")
    lock = json.loads((site.folder / "lite/static/pyodide/pyodide-lock.json").read_bytes())
    lock["packages"]["matplotlib"].update(depends=[], sha256=hashlib.sha256(content.getvalue()).hexdigest())
    page.context.route("**/pyodide-lock.json*", lambda route: route.fulfill(json=lock))
    allowed = {"Access-Control-Allow-Origin": "*"}
    page.context.route(
        re.compile("/matplotlib-3"), lambda route: route.fulfill(body=content.getvalue(), headers=allowed)
    )
    page.context.route(re.compile("/pandas-"), lambda route: route.fulfill(body="cut short", headers=allowed))
    notebook = LiteNotebook.open(page, site.url, material.lesson("glossary"), "Glossary")
    assert notebook.execute("print(__import__('matplotlib').__version__)") == ("ok", "a stand-in\n")
    assert notebook.execute("__import__('pandas')") == ("ok", "<IPython.core.display.Markdown object>")


def test_outputs_are_stored_as_jupyterlite_reads_them(site):
    cells = json.loads((site.folder / "lite/files" / material.lesson(FIRST)).read_bytes())["cells"]
    texts = [text for cell in cells for output in cell.get("outputs", []) for text in output.get("data", {}).values()]
    assert {type(text) for text in texts} == {str}
