from tests.support.browser import Notebook, serving

WRONG = "def mean_fill_wait(batch_size, rate_per_s): return (batch_size - 1) * 1000 / rate_per_s"


def test_a_learners_first_minutes(page, tmp_path):
    problems = []
    page.on("response", lambda reply: reply.status >= 400 and "grader" in reply.url and problems.append(reply.url))
    with serving(tmp_path, "batchlib", "start") as address:
        page.goto(address)
        lesson = Notebook(page, "1. Waiting for company")
        printed = lesson.cell("def batch_ms").locator(".jp-OutputArea-output pre")
        assert printed.evaluate("node => getComputedStyle(node).wordBreak") == "normal"  # A number is never split.
        assert lesson.panel.locator(".jp-OutputArea img").first.is_visible()
        assert page.locator(".jp-Dialog").count() == 0
        assert "Nbgrader" not in page.locator("#jp-MainMenu").inner_text()
        page.screenshot(path=tmp_path / "lesson.png")

        widget = lesson.cell("widgets.calculator()")  # It wakes by itself.
        picture = widget.locator("img.widget-image")
        before = picture.screenshot()
        widget.locator(".noUi-handle").first.press("ArrowLeft")
        widget.get_by_text("Batches fill and take 112 ms").wait_for()
        assert picture.screenshot() != before
        page.screenshot(path=tmp_path / "widget.png")

        lesson.cell("theory.best_batch")
        lesson.panel.get_by_role("link", name="exercises").last.click()
        exercises = Notebook(page, "Exercises 1")
        exercises.run("def mean_fill_wait", WRONG)
        output = exercises.run('check("mean_fill_wait"').locator(".jp-OutputArea")
        output.get_by_text("The first request's wait, taken as the mean").wait_for()
        assert "Traceback" not in output.inner_text() and "No points" not in output.inner_text()
        page.screenshot(path=tmp_path / "wrong.png")

        exercises.run("def mean_fill_wait", WRONG + " / 2")
        exercises.run('check("mean_fill_wait"').get_by_text("mean_fill_wait: right on all").wait_for()
        exercises.panel.locator("summary", has_text="Hint 1 of 3").first.click()
        assert exercises.panel.locator("details p", has_text="Write down the waits").is_visible()
        assert not exercises.panel.locator("details p", has_text="The waits fall").is_visible()
    assert problems == []
