"""`batchlib replay` against a pretend server."""

import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import batchlib as bl
from batchlib.cli import main
from batchlib.ops.endpoint import waves
from batchlib.ops.endpoint.address import Endpoint
from tests.support.endpoint import event, serving, text, whole

KEY = "sk-a-secret-0123"
THREE = "arrival_ms,input_tokens,output_tokens\n5000,7,3\n5010,20,4\n5020,9,5\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    Path("log.csv").write_text(THREE)


@pytest.fixture
def replay(capsys):
    """Gives the exit status and all that was printed. No test may ever see the key."""

    def run(url, *more, log="log.csv"):
        status = main(["replay", url, *filter(None, [log]), "--out", "run.csv", *more])
        said = "".join(capsys.readouterr())
        assert KEY not in said + "".join(path.read_text() for path in Path().iterdir())
        return status, said

    return run


def statuses():
    return [line.rpartition(",")[2] for line in Path("run.csv").read_text().splitlines()[1:]]


def second_gets(answer):
    return lambda request: answer if request["max_tokens"] == 4 else whole(request)


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/completions"])
def test_it_sends_the_logs_lengths_and_writes_a_run(replay, path):
    with serving() as server:
        status, said = replay(server.url + path)
    assert status == 0 and "3 of 3 requests answered" in said
    sent = sorted((len(each["prompt"]), each["max_tokens"]) for each in server.requests)
    assert sent == [(7, 3), (9, 5), (20, 4)]
    assert {(each["path"], each["model"], each["authorization"]) for each in server.requests} == {
        ("/v1/completions", "toy", f"Bearer {KEY}")
    }
    run = bl.read_generation("run.csv")
    assert (run.work.input_tokens.tolist(), run.output_tokens.tolist()) == ([7, 20, 9], [3, 4, 5])
    assert run.served.all() and run.work.arrival_ms[0] == 0


def test_the_summary_is_of_the_saved_run(replay):
    Path("log.csv").write_text(f"{THREE}5030,9,1\n")  # An answer of one token has no TPOT.
    with serving() as server:
        _, said = replay(server.url)
    run = bl.read_generation("run.csv").summary()
    means = dict(line.split()[:2] for line in said.splitlines() if line.startswith(("TTFT", "TPOT", "latency")))
    expected = [run.mean_ttft_ms, run.mean_tpot_ms, run.mean_latency_ms]
    assert [float(mean.replace(",", "")) for mean in means.values()] == pytest.approx(expected, abs=0.02)


def test_the_loop_is_open(replay):
    """Nobody is answered until all have been sent, which a client that waits for answers would never reach."""
    everyone = threading.Barrier(150, timeout=60)
    Path("log.csv").write_text("arrival_ms,input_tokens,output_tokens\n" + "".join(f"{n},5,2\n" for n in range(150)))

    def together(request):
        everyone.wait()
        return whole(request)

    with serving(together) as server:
        replay(server.url)
    assert statuses() == ["ok"] * 150


def test_a_chunk_is_not_a_token(replay):
    def chat(_):
        yield event(choices=[{"delta": {"role": "assistant", "content": ""}}])
        time.sleep(0.2)
        yield ": keep-alive\n\n"
        yield event(choices=[{"delta": {"content": "three tokens here"}, "finish_reason": "length"}])
        yield event(choices=[], usage={"prompt_tokens": 30, "completion_tokens": 3})

    with serving(chat) as server:
        replay(f"{server.url}/v1/chat/completions", "--requests", "1")
    assert len(server.requests[0]["messages"][0]["content"].split()) == 7
    run = bl.read_generation("run.csv")
    assert run.ttft_ms[0] >= 200 and (run.work.input_tokens[0], run.output_tokens[0]) == (30, 3)


def test_a_stream_that_llama_cpp_sent(replay):
    stream = Path(__file__).with_name("llama.cpp-9222-chat.txt").read_text(encoding="utf-8")
    with serving(lambda _: [stream]) as server:
        replay(f"{server.url}/v1/chat/completions", "--requests", "1")
    run = bl.read_generation("run.csv")
    assert (run.work.input_tokens[0], run.output_tokens[0], run.status[0]) == (40, 8, "ok")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((500, ['{"error": {"message": "out of\\nmemory"}}']), "HTTP 500: out of memory"),
        ((429, [f"too many for {KEY}"]), "HTTP 429: too many for [the key]"),
        ([text("a")], "the stream was cut off"),
        ([text("a"), 'data: {"choices": [{"te'], "the stream has a line that is not"),
        ([text("a"), event(error={"message": "bad bytes"})], "the stream ended in an error: bad bytes"),
        ([text("a", "abort")], "the server gave up"),
        (["data: [DONE]\n\n"], "the answer has no tokens"),
        (["data: [1]\n\n"], "the stream has a line that is not"),
    ],
)
def test_a_failure_is_kept_as_failed(replay, answer, cause):
    with serving(second_gets(answer)) as server:
        status, said = replay(server.url)
    assert status == 0 and f"1 failed: {cause}" in said
    assert bl.read_generation("run.csv").served.tolist() == [True, False, True]


def test_a_server_that_hangs(replay):
    with serving(lambda _: time.sleep(1) or []) as server:
        status, said = replay(server.url, "--timeout-s", "0.5")
    assert status == 2 and "no request was answered: it took longer than --timeout-s" in said
    assert statuses() == ["failed"] * 3


def test_answers_that_end_early_or_have_no_count(replay):
    with serving(lambda _: [text("a"), text("b", "stop")]) as server:
        _, said = replay(server.url)
    assert "3 ended sooner than asked" in said and "3 came with no count of tokens" in said


@pytest.mark.parametrize(("status", "words"), [(401, "check the key"), (404, "check the URL"), (307, "a redirect")])
def test_a_hopeless_refusal_stops_the_run(replay, status, words):
    with serving(lambda _: (status, [f"no, {KEY}"])) as server:
        exit_status, said = replay(server.url)
    assert exit_status == 2 and words in said
    assert {each["path"] for each in server.requests} == {"/v1/completions"} and not Path("run.csv").exists()


def test_several_models_need_a_choice(replay):
    with serving(models=("big", "small")) as server:
        assert "choose one with --model: big, small" in replay(server.url)[1]
        assert replay(server.url, "--model", "small")[0] == 0
    assert {each["model"] for each in server.requests} == {"small"}


def test_nothing_is_listening(replay):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        status, said = replay(f"http://127.0.0.1:{ours.getsockname()[1]}")
    assert status == 2 and "cannot reach" in said


def test_bad_input_is_refused_before_anything_is_sent(replay):
    Path("times.csv").write_text("arrival_ms\n0\n5\n")
    with serving() as server:
        assert "must start with http" in replay(server.url.removeprefix("http://"))[1]
        assert "must not hold a name or a password" in replay(server.url.replace("//", f"//me:{KEY}@"))[1]
        assert "input and output token counts" in replay(server.url, log="times.csv")[1]
        assert "need a log" in replay(server.url, "--rate", "2", log=None)[1]
        Path("run.csv").write_text("an earlier run")
        assert "--force" in replay(server.url)[1]
    assert not server.requests and Path("run.csv").read_text() == "an earlier run"


def test_there_is_no_default_address(capsys):
    with pytest.raises(SystemExit):
        main(["replay", "--out", "run.csv"])
    assert "required: URL" in capsys.readouterr().err


def test_it_says_when_it_fell_behind(replay, monkeypatch):
    body = Endpoint.body
    monkeypatch.setattr(Endpoint, "body", lambda *given: time.sleep(0.1) or body(*given))
    with serving() as server:
        _, said = replay(server.url)
    assert "this client fell behind" in said and "sent 3 requests late" in said
    assert bl.read_generation("run.csv").work.arrival_ms[2] > 150  # When it really left, and not the log's 20.


def test_the_probe_grows_until_the_server_refuses(replay, monkeypatch):
    monkeypatch.setattr(waves, "PROMPTS", [(1, 16), (1, 64), (1, 4000), (1, 8000)])
    monkeypatch.setattr(waves, "CROWDS", [(2, 4), (3, 4)])
    monkeypatch.setattr(waves, "LONG_CROWDS", [])
    with serving(lambda request: whole(request) if len(request["prompt"]) < 2000 else (400, ["too long"])) as server:
        assert replay(server.url, log=None)[0] == 0
    run = bl.read_generation("run.csv")
    rounds = [16, 4, 4, 64, 4, 4, 4, 4000], [4, 4, 4, 54, 4, 4, 14], [11, 4, 4, 45, 4, 4, 4]
    assert run.work.input_tokens.tolist() == np.concatenate(rounds).tolist()
    assert np.flatnonzero(~run.served).tolist() == [7] and len(server.requests) == len(run) + 1


def test_a_token_with_no_text_counts(replay):
    def half_a_character(request):
        yield text("")
        time.sleep(0.3)
        yield from whole(request)

    with serving(half_a_character) as server:
        replay(server.url, "--requests", "1")
    run = bl.read_generation("run.csv")
    assert run.latency_ms[0] - run.ttft_ms[0] > 150


@pytest.mark.parametrize("log", ["log.csv", None])
def test_it_stops_when_everything_fails(replay, log):
    Path("log.csv").write_text(
        "arrival_ms,input_tokens,output_tokens\n" + "".join(f"{n}1,5,2\n" for n in range(0, 9000, 3))
    )
    with serving(lambda _: (400, ["prompt must be a string"])) as server:
        status, said = replay(server.url, log=log)
    assert status == 2 and "prompt must be a string" in said and "/v1/chat/completions" in said
    assert len(server.requests) < 300


def test_it_makes_room_for_its_connections():
    """As on macOS, the command starts with room for only a few open files."""
    everyone = threading.Barrier(100, timeout=60)
    Path("log.csv").write_text("arrival_ms,input_tokens,output_tokens\n" + "".join(f"{n},5,2\n" for n in range(100)))

    def together(request):
        everyone.wait()
        return whole(request)

    with serving(together) as server:
        subprocess.run(["sh", "-c", f"ulimit -S -n 64; batchlib replay {server.url} log.csv --out run.csv"], check=True)
    assert statuses() == ["ok"] * 100


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_run_that_is_stopped_keeps_what_there_is(name, status):
    stop = signal.Signals[name]
    Path("log.csv").write_text("arrival_ms,input_tokens,output_tokens\n0,5,3\n1500,5,4\n900000,5,5\n")
    streaming, over = threading.Event(), threading.Event()

    def stuck():
        yield text("a")
        streaming.set()
        over.wait(60)

    with serving(second_gets(stuck())) as server:
        command = ["batchlib", "replay", server.url, "log.csv", "--out", "run.csv"]
        # A test run in the background ignores Ctrl-C, and so would its children.
        listen = {"preexec_fn": lambda: signal.signal(stop, signal.SIG_DFL)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **listen) as client:
            assert streaming.wait(60)
            client.send_signal(stop)
            said = client.communicate(timeout=60)[0]
        over.set()
    assert client.returncode == status and "1 had not ended when the run stopped" in said
    assert statuses() == ["ok", "cancelled"]
    assert bl.read_generation("run.csv").served.tolist() == [True, False]
