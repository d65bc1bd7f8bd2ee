"""Downloads come only from a loopback server that the tests start."""

import hashlib
import io
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from batchlib import InputError, read_workload
from batchlib.cli import main
from batchlib.ops.files import public

NAME, BODY = "made/up.csv", b"arrival_ms\n" + b"1\n" * 50_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The only source of public data, with `tmp_path` as the cache."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, BODY
        url = f"http://127.0.0.1:{server.server_port}/up.csv"
        source = public._Source(url, hashlib.sha256(BODY).hexdigest(), "Nobody; MIT")
        monkeypatch.setattr(public, "_SOURCES", {NAME: source})
        monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)
        monkeypatch.delenv("BATCHLIB_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_fetch_downloads_once_and_mends_a_damaged_cache(server, tmp_path, capsys):
    assert main(["fetch"]) == main(["fetch"]) == 0
    assert server.requests == 1
    assert "already there (Nobody; MIT)" in capsys.readouterr().out
    (tmp_path / NAME).write_bytes(b"damaged")
    assert main(["fetch"]) == 0
    assert files(tmp_path) == [public.public_file(NAME)]
    assert (tmp_path / NAME).read_bytes() == BODY


def test_a_terminal_shows_progress(server, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    public.fetch()
    assert "100%" in sys.stderr.getvalue()


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [(200, BODY[:999], "999 bytes read"), (200, BODY[::-1], "wrong checksum"), (404, b"", "404")],
    ids=["cut off", "corrupt", "missing"],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, capsys, status, body, words):
    server.status, server.body = status, body
    assert main(["fetch"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert files(tmp_path) == []


def test_a_server_that_hangs_up(server, monkeypatch, capsys):
    monkeypatch.setattr(Handler, "do_GET", lambda _: None)
    assert main(["fetch"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "check the connection" in line


def test_an_absent_file_is_not_downloaded(server, tmp_path, capsys):
    assert public.public_file(NAME) is None
    (line,) = capsys.readouterr().out.splitlines()
    assert "`batchlib fetch`" in line
    assert tmp_path.name not in line
    assert server.requests == 0
    with pytest.raises(InputError, match=f"choose from {NAME}"):
        public.public_file("up.csv")


def test_batchlib_data_replaces_the_cache_and_is_never_overwritten(server, tmp_path, monkeypatch):
    public.fetch()
    monkeypatch.setenv("BATCHLIB_DATA", str(tmp_path / "own"))
    assert public.public_file(NAME) is None
    public.fetch()
    assert public.public_file(NAME) == tmp_path / "own" / NAME
    (tmp_path / "own" / NAME).write_text("mine")
    assert main(["fetch"]) == 2
    assert (tmp_path / "own" / NAME).read_text() == "mine"


@pytest.fixture
def real():
    if not os.environ.get("BATCHLIB_DATA"):
        pytest.skip("set BATCHLIB_DATA to a folder with the public data")
    return Path(os.environ["BATCHLIB_DATA"])


@pytest.mark.parametrize("name", public._SOURCES)
def test_the_pins_match_the_real_files(real, name):
    body, source = (real / name).read_bytes(), public._SOURCES[name]
    assert hashlib.sha256(body).hexdigest() == source.sha256


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "requests", "span_s"),
    [
        ("azure/AzureLLMInferenceTrace_conv.csv", 19_366, 3501.721937),
        ("azure/AzureLLMInferenceTrace_code.csv", 8_819, 3435.948056),
        ("vllm/RTX4090_Llama-3.1-8B/requests.jsonl", 300, 29.120628346),
        ("vllm/RTXPRO6000_Llama-3.1-8B/requests.jsonl", 300, 29.171480718),
    ],
)
def test_the_real_logs_read(real, name, requests, span_s):
    work = read_workload(real / name)
    assert len(work.input_tokens) == len(work.output_tokens) == requests
    assert work.arrival_ms[-1] == pytest.approx(span_s * 1000, abs=1e-6)
