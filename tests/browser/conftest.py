import importlib.util

import pytest

from tests.support.browser import chromium, find_chromium


@pytest.fixture
def page():
    if not find_chromium():
        pytest.skip("Chromium is not on the PATH; install it, or set CHROMIUM to its path")
    if not importlib.util.find_spec("playwright"):
        pytest.skip("playwright is not installed; it is in the dev extra")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(60_000)
        yield page
