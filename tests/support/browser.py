"""A real Chromium on the servers that the `batchlib` command starts."""

import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def find_chromium():
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE)
        yield browser
        browser.close()


@contextmanager
def serving(folder, *command):
    """Runs a command that starts a Jupyter server with fresh user settings, and yields its address."""
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(folder / name) for name in names}
    (folder / names[0]).mkdir(exist_ok=True)
    (folder / names[0] / "jupyter_server_config.py").write_text(
        "c.ServerApp.open_browser = c.LabApp.open_browser = False"
    )
    log = folder / "server.log"
    with log.open("w") as out:
        options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
        server = subprocess.Popen(command, cwd=folder, env=environment, **options)
    try:
        for _ in range(600):
            if found := re.search(r"http://127\.0\.0\.1:\d+/\S*token=\w{20,}(?=\s)", log.read_text()):
                break
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield found[0]
    finally:
        server.terminate()
        server.wait(60)


class Notebook:
    """The open notebook that has this heading."""

    def __init__(self, page, heading):
        self.page = page
        self.panel = page.locator(".jp-NotebookPanel", has=page.get_by_role("heading", name=heading))
        self.panel = page.locator(f'[id="{self.panel.get_attribute("id")}"]')  # The heading may scroll away.
        self.wait_until_idle()

    def wait_until_idle(self):
        self.panel.locator('.jp-Notebook-ExecutionIndicator[data-status="idle"]').wait_for()
        self.page.wait_for_timeout(500)

    def cell(self, text):
        """Scrolls down to the first code cell that holds `text`, since Lab renders only what is in view."""
        found = self.panel.locator(".jp-CodeCell", has=self.page.locator(".cm-content", has_text=text)).first
        scroller = self.panel.locator(".jp-WindowedPanel-outer")
        for step in range(80):
            if found.is_visible():
                break
            scroller.evaluate("(node, top) => node.scrollTo(0, top)", step * 500)
            self.page.wait_for_timeout(150)
        found.evaluate("node => node.scrollIntoView({block: 'center'})")
        return found

    def run(self, text, source=None):
        editor = self.cell(text).locator(".cm-content")
        editor.click()
        if source:
            self.page.keyboard.press("Control+a")
            self.page.keyboard.insert_text(source)
        self.page.keyboard.press("Control+Enter")
        self.page.wait_for_timeout(300)
        self.wait_until_idle()
        return self.cell(text)
