"""A built site on loopback, and JupyterLite in a Chromium that can reach nothing else."""

import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.browser import Notebook

BUILT_FOR, COLAB_OPENS = "http://127.0.0.1:1/any/path/", "https://colab.invalid/copies/"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def hosting(folder):
    """A plain file server, which sets none of the headers that JupyterLite would like."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def offline_page(browser, elsewhere, **options):
    """A page whose requests to other hosts fail, and are added to `elsewhere`."""

    def refuse(route):
        elsewhere.append(route.request.url)
        route.abort()

    context = browser.new_context(**options)
    context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
    context.set_default_timeout(60_000)
    return context.new_page()


EXECUTE = """async code => {
    const future = jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code}), outputs = [];
    future.onIOPub = ({content}) => outputs.push(
        content.text ?? content.data?.["text/plain"] ?? content.traceback?.join("\\n") ?? "");
    const tooLong = new Promise((_, fail) => setTimeout(() => fail(new Error(`No reply to ${code}`)), 180000));
    const reply = await Promise.race([future.done, tooLong]);
    return [reply.content.status, outputs.join("")];
}"""


class LiteNotebook(Notebook):
    KERNEL = "(Pyodide) | Idle"

    @classmethod
    def open(cls, page, site, path, heading):
        page.goto(f"{site}lite/lab/index.html?path={path.as_posix()}")
        return cls(page, heading)

    def execute(self, code):
        """Runs code in this notebook's kernel without showing it. Gives "ok" or "error", and what it printed."""
        return tuple(self.page.evaluate(EXECUTE, code))

    def follow(self, path, heading):
        """Turns to another notebook, as a link does."""
        self.page.evaluate(
            "async path => { await jupyterapp.commands.execute('docmanager:open', {path}) }", path.as_posix()
        )
        self.__init__(self.page, heading)

    def wait_until_saved(self):
        """Nobody presses Save."""
        self.page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
