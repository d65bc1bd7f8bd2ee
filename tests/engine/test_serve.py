"""`batchlib serve`, through the `openai` client and the course's own tools."""

import http.client
import json
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import openai
import pytest
from prometheus_client.parser import text_string_to_metric_families

import batchlib as bl
from batchlib import engine
from batchlib.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # The client says so of completions.
MODEL = engine.Model.tiny()


class Server:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/v1"
        self.client = openai.OpenAI(base_url=self.url, api_key="none", max_retries=0)

    def send(self, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request("POST" if body else "GET", path, json.dumps(body) if isinstance(body, dict) else body)
        return connection

    def page(self):
        return self.send("/metrics").getresponse().read().decode()

    def metric(self, name, **labels):
        samples = (sample for family in text_string_to_metric_families(self.page()) for sample in family.samples)
        return next(
            each.value for each in samples if each.name == f"vllm:{name}" and labels.items() <= each.labels.items()
        )

    def wait_for(self, name, value):
        deadline = time.monotonic() + 60
        while self.metric(name) != value:
            assert time.monotonic() < deadline
            time.sleep(0.01)


@contextmanager
def serving(*arguments):
    command = ["batchlib", "serve", *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(int(re.search(r"http://127.0.0.1:(\d+)/v1", process.stdout.readline())[1]))
        finally:
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        assert process.returncode == 130 and "Traceback" not in errors, errors


@pytest.fixture(scope="module")
def server():
    with serving("tiny", "--max-seqs", "4", "--token-budget", "32", "--max-queued", "12") as running:
        yield running


def alone(prompt, tokens):
    return MODEL.tokenizer.decode(engine.run(MODEL, [prompt], tokens).output_ids[0])


def test_completions_and_chat(server):
    client, right = server.client, alone(b"Hello", 5)
    assert [model.id for model in client.models.list()] == ["tiny"]
    whole = client.completions.create(model="tiny", prompt="Hello", max_tokens=5, temperature=0)
    assert (whole.choices[0].text, whole.choices[0].finish_reason, whole.usage.total_tokens) == (right, "length", 10)
    chunks = list(client.completions.create(model="tiny", prompt=list(b"Hello"), max_tokens=5, stream=True))
    assert [chunk.choices[0].text.strip() for chunk in chunks] == right.split()

    asked = {"model": "tiny", "max_completion_tokens": 5}
    asked["messages"] = [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}]
    assert client.chat.completions.create(**asked).choices[0].message.content == right
    with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        final = stream.until_done().current_completion_snapshot
    assert (final.choices[0].message.role, final.choices[0].message.content) == ("assistant", right)
    assert final.usage.completion_tokens == 5


BAD = [
    (b"{", 400, "truncated"),
    (b'{"prompt": "\xff"}', 400, "UTF-8"),
    (b'{"prompt": "\\ud800"}', 400, ""),
    (b'{"prompt": "a", "stream_options": ' + b"[" * 5000, 400, ""),
    ({"max_tokens": 1}, 400, "prompt"),
    ({"prompt": ""}, 400, "one or more"),
    ({"prompt": [4096]}, 400, "0 to 4,095"),
    ({"prompt": ["a", "b"]}, 400, "prompt"),
    ({"prompt": "a", "max_tokens": 0}, 400, "max_tokens"),
    ({"prompt": "a", "max_tokens": 10**400}, 400, ""),
    ({"prompt": "a" * 9000}, 400, "context of 8,192"),
    ({"prompt": "a" * 400_000}, 413, "size"),
    ({"prompt": "a", "temperature": 0.7}, 400, "temperature must be 0"),
    ({"prompt": "a", "stop": ["\n"]}, 400, "stop"),
    ({"prompt": "a", "n": 2}, 400, "n"),
    ({"prompt": "a", "logit_bias": {}}, 400, "logit_bias"),
    ({"prompt": "a", "model": "other"}, 404, "only the model tiny"),
]


def test_bad_requests_harm_nobody(server):
    bystander = server.send("/v1/completions", {"prompt": "Hello", "max_tokens": 300})
    for body, status, words in BAD:
        response = server.send("/v1/completions", body).getresponse()
        assert response.status == status and words in json.load(response)["error"]["message"], str(body)[:80]
    assert json.load(bystander.getresponse())["choices"][0]["text"] == alone(b"Hello", 300)


def test_a_full_queue_refuses_and_callers_who_hang_up_free_their_blocks(server):
    aborts, refusals = (
        server.metric("request_success_total", finished_reason="abort"),
        server.metric("admission_rejections_total"),
    )
    bodies = [{"prompt": [caller] * 40, "max_tokens": 8000, "stream": caller % 2 == 0} for caller in range(16)]
    callers = [server.send("/v1/completions", body) for body in bodies]
    server.wait_for("num_requests_waiting", 12)
    assert server.metric("kv_cache_usage_perc") > 0
    with pytest.raises(openai.RateLimitError, match="queue is full"):
        server.client.completions.create(model="tiny", prompt="Hello")
    for caller in callers:
        caller.close()
    for gauge in ("num_requests_waiting", "num_requests_running", "kv_cache_usage_perc"):
        server.wait_for(gauge, 0)
    assert server.metric("request_success_total", finished_reason="abort") == aborts + 16
    assert server.metric("admission_rejections_total") == refusals + 1
    assert server.client.completions.create(model="tiny", prompt=[3] * 40).choices[0].text == alone([3] * 40, 16)


@pytest.mark.slow
def test_a_crowd_in_a_small_cache_and_its_metrics(tmp_path):
    prompts = [[*range(32), own] for own in range(24)]
    with serving("tiny", "--kv-tokens", "256") as server, ThreadPoolExecutor(24) as callers:
        (tmp_path / "before").write_text(server.page())
        ask = server.client.completions.create
        answers = list(callers.map(lambda prompt: ask(model="tiny", prompt=prompt, max_tokens=100), prompts))
        (tmp_path / "after").write_text(server.page())
        with pytest.raises(openai.BadRequestError, match="cache holds 256"):
            ask(model="tiny", prompt="a", max_tokens=300)
    assert [answer.choices[0].text for answer in answers] == [alone(prompt, 100) for prompt in prompts]
    window = bl.read_counters(tmp_path / "before", tmp_path / "after")
    assert (window.requests, window.prompt_tokens, window.output_tokens) == (24, 24 * 33, 2400)
    hits = sum(answer.usage.prompt_tokens_details.cached_tokens for answer in answers)
    assert window.prefix_hit_rate == hits / (24 * 33) > 0.5
    assert window.preemptions and window.points_to == "cache"
    assert window.mean_queue_ms < window.mean_ttft_ms < window.mean_latency_ms


@pytest.mark.parametrize("path", ["", "/chat/completions"])
def test_replay(server, tmp_path, path):
    (tmp_path / "log.csv").write_text("arrival_ms,input_tokens,output_tokens\n0,50,3\n10,7,9\n20,3,1\n")
    assert main(["replay", server.url + path, str(tmp_path / "log.csv"), "--out", str(tmp_path / "run.csv")]) == 0
    assert bl.read_generation(tmp_path / "run.csv").output_tokens.tolist() == [3, 9, 1]


@pytest.mark.slow
def test_the_stored_load_tests_lead_to_a_plan(tmp_path, capsys):
    probe, light, step = (
        bl.recorded_load_test("engine-probe-1"),
        bl.recorded_load_test("engine-light-1"),
        tmp_path / "step.csv",
    )
    assert main(["fit", str(probe), str(light), "--max-seqs", "16", "--token-budget", "256", "--out", str(step)]) == 0
    targets = ["--kv-tokens", "8192", "--ttft-ms", "2000", "--tpot-ms", "300"]
    assert main(["plan", str(light), "--cost", str(step), "--server", "vllm", *targets]) == 0
    assert "--max-num-batched-tokens" in capsys.readouterr().out


def test_bad_flags(server, capsys):
    for flag, value, words in [
        ("--port", server.port, "already in use"),
        ("--port", 70_000, "--port"),
        ("--kv-tokens", 3, "--kv-tokens"),
        ("--kv-tokens", 10**14, "too large"),
        ("--max-seqs", 0, "--max-seqs"),
    ]:
        assert main(["serve", "tiny", flag, str(value)]) == 2
        assert words in capsys.readouterr().err


@pytest.mark.slow
def test_a_real_model_streams_whole_characters_and_stops_by_itself():
    with serving(engine.SMOL) as server:
        asked = {"model": engine.SMOL, "prompt": "🚉🚉🚉🚉🚉", "max_tokens": 9}
        pieces = [chunk.choices[0].text for chunk in server.client.completions.create(**asked, stream=True)]
        assert "".join(pieces) == server.client.completions.create(**asked).choices[0].text == "🚉🚉🚉"
        messages = [{"role": "user", "content": "What is the capital of France?"}]
        (choice,) = server.client.chat.completions.create(model=engine.SMOL, messages=messages).choices
        assert "Paris" in choice.message.content and choice.finish_reason == "stop"
