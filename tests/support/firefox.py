"""The Firefox that is installed, driven over WebDriver BiDi. Playwright can drive only its own build."""

import json
import re
import shutil
import subprocess
import time
from contextlib import closing, contextmanager
from itertools import count

import websocket

SETTINGS = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False, "ui.prefersReducedMotion": 0}


def find_firefox():
    return shutil.which("firefox") or shutil.which("firefox-esr")


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers = socket, count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv())).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        """Its value, once it has settled, or None if it throws."""
        code = f"(async () => JSON.stringify((await ({expression})) ?? null))()"
        reply = self.send("script.evaluate", expression=code, target={"context": self.context}, awaitPromise=True)
        return json.loads(reply["result"]["value"]) if reply["type"] == "success" else None

    def wait_for(self, expression, seconds=120):
        deadline = time.monotonic() + seconds
        while not self.evaluate(expression):
            assert time.monotonic() < deadline, expression
            time.sleep(0.2)


@contextmanager
def firefox(profile):
    """A tab in a new profile, which can look up no host."""
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in SETTINGS.items())
    )
    command = [find_firefox(), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (profile / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            while not (found := re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", (profile / "log").read_text())):
                assert process.poll() is None, (profile / "log").read_text()
                time.sleep(0.2)
            with closing(
                websocket.create_connection(f"{found[0]}/session", timeout=180, suppress_origin=True)
            ) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
