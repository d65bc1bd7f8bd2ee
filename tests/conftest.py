import os
import sysconfig

import pytest

from workbook.check import findings

# The tests run `batchlib` and `nbgrader` by name, as users do.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


findings.TOLERATED = ()  # In a test, a fault in a search for a finding should be seen.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so there a skip means that something went missing."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped, which CI does not allow: {report.longrepr[2]}"
    return report


# To keep CI within its time, `make test` leaves these out. `make test-all` runs them too.
SLOW = {
    "test_a_learner_in_the_browser",
    "test_chapter_9_runs_on_real_weights",
    "test_every_chapter_and_an_instructors_own_assignment",
    "test_finds_its_own_starting_point[costs1-5-3000]",
    "test_in_jupyterlab",
    "test_its_choices_equal_an_exhaustive_searchs[1500]",
    "test_its_lessons_run[08_kv_cache]",
    "test_lessons_run_on_the_public_data[08_kv_cache]",
    "test_nothing_is_lost[1]",
    "test_predicts_the_unseen_half_of_a_real_log[RTX4090_Llama-3.1-8B]",
    "test_run_all_without_the_data_in_a_plain_jupyterlab",
    "test_two_days_on_chapter_1",
    "test_works_when_installed_outside_the_checkout[git]",
    *(f"test_the_first_pass_is_restart_and_run_all_and_the_second_only_adds[{seed}]" for seed in range(5, 11)),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.name in SLOW:
            item.add_marker("slow")
