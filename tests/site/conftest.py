from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from batchlib.course import COURSE
from tests.support.browser import chromium, find_chromium
from tests.support.course import run
from tests.support.site import BUILT_FOR, COLAB_OPENS, hosting
from workbook.author.site import Settings, pyodide


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """The site's folder, two levels below the folder that is served. The workers share one build."""
    if not pyodide.downloads(Settings(COURSE)).exists():
        pytest.skip("Pyodide is not here: run `batchlib site --download`, which needs npm")
    shared = tmp_path_factory.getbasetemp() / ("." if worker_id == "master" else "..")
    folder = Path(shared, "host", "any", "path").resolve()
    with FileLock(shared / "site.lock"):
        if not folder.exists():
            run("batchlib", "site", "--out", folder, "--url", BUILT_FOR, "--colab-url", COLAB_OPENS)
    return folder


@pytest.fixture
def site(built):
    with hosting(built.parents[1]) as host:
        yield SimpleNamespace(folder=built, url=f"{host}any/path/")


@pytest.fixture
def browser():
    if not find_chromium():
        pytest.skip("there is no Chromium")
    with chromium() as started:
        yield started
