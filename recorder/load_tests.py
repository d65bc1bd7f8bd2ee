"""Load-tests llama.cpp or `batchlib serve` on loopback, with the probe and at three loads, and stores every run."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

import batchlib as bl
from batchlib import engine, traffic
from batchlib.helpers.numeric import count
from batchlib.ops import replay_to
from recorder.experiment import ServerError
from recorder.triton_server import LOOPBACK

SLOTS, TOKEN_BUDGET, REQUESTS = 4, 256, 50
LLAMA_FLAGS = f"-t 1 -np {SLOTS} -c {SLOTS * 2048} -b {TOKEN_BUDGET} --no-cache-prompt --cache-ram 0"
ENGINE_FLAGS = "--max-seqs 16 --token-budget 256"
LOADS = {"light": 0.4, "medium": 0.6, "heavy": 0.8}  # As shares of the server's capacity.


def load(rate_per_s: float, seed: int, requests: int = REQUESTS) -> bl.Workload:
    prompts = traffic.lengths(requests, median=40, longest=300, seed=seed)
    outputs = traffic.lengths(requests, median=16, longest=100, seed=1000 + seed)
    return traffic.poisson(rate_per_s, requests, seed, input_tokens=prompts, output_tokens=outputs)


def llama_command(program: Path, model: Path, flags: str) -> list[str]:
    return [str(program), "-m", str(model), "--host", LOOPBACK, "--offline", "--no-ui", *flags.split()]


@contextmanager
def running(command: list[str]) -> Iterator[str]:
    """Starts a server that takes `--port`, and gives its URL. NumPy gets one thread, which leaves the client a core."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen([*command, "--port", str(port)], stdout=log, stderr=log, env=environment) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise ServerError(f"the server did not start: {log.read()[-300:].decode(errors='replace')}")
                time.sleep(0.2)
            yield f"http://{LOOPBACK}:{port}"
        finally:
            server.kill()


def _is_ready(port: int) -> bool:
    with suppress(OSError):
        connection = HTTPConnection(LOOPBACK, port, timeout=5)
        connection.request("GET", "/v1/models")
        return connection.getresponse().status == 200  # llama.cpp answers 503 while it loads.
    return False


def on_llama(arguments: Sequence[str]) -> int:
    parser = _parser("llama", first_round=4)
    parser.add_argument("--server", type=Path, required=True, help="the llama-server program")
    parser.add_argument("--model", type=Path, required=True, metavar="FILE.gguf")
    asked = parser.parse_args(arguments)
    command = llama_command(asked.server, asked.model, LLAMA_FLAGS)
    return _record(command, asked, {"model": asked.model.name, "flags": LLAMA_FLAGS})


def on_engine(arguments: Sequence[str]) -> int:
    parser = _parser("engine", first_round=1)
    parser.add_argument("--model", default=engine.SMOL, help="default %(default)s")
    asked = parser.parse_args(arguments)
    command = [sys.executable, "-m", "batchlib", "serve", asked.model, *ENGINE_FLAGS.split()]
    return _record(command, asked, {"model": asked.model, "flags": ENGINE_FLAGS})


def _parser(name: str, first_round: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"python -m recorder {name}", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="which must not exist yet")
    parser.add_argument("--rounds", type=int, default=3, help="of about seven minutes each; default 3")
    parser.add_argument("--first-round", type=int, default=first_round, help="its number seeds its requests")
    parser.add_argument("--requests", type=int, default=REQUESTS, help="in each load; default %(default)s")
    return parser


def _record(command: list[str], asked: argparse.Namespace, about: dict[str, object]) -> int:
    rounds, requests = count("--rounds", asked.rounds), count("--requests", asked.requests)
    first = count("--first-round", asked.first_round)
    asked.out.mkdir(parents=True)
    with running(command) as url:

        def record(name: str, work: bl.Workload | None) -> Path:
            out = Path(asked.out, f"{name}.csv")
            replay_to(url, work, out, rate_per_s=None, requests=None, model=None, timeout_s=600, force=False)
            return out

        backlog = bl.read_generation(record("backlog", load(1000, seed=0, requests=requests)))
        tokens_per_s = 1000 * requests * _mean_tokens(backlog.work) / np.nanmax(backlog.completion_ms)
        for number in range(first, first + rounds):
            record(f"probe-{number}", None)
            for which, (name, share) in enumerate(LOADS.items()):
                work = load(1, 10 * number + which, requests)
                record(f"{name}-{number}", traffic.rescale(work, share * tokens_per_s / _mean_tokens(work)))
    settings = about | {"loads": LOADS, "tokens_per_s": round(tokens_per_s, 1)}
    (asked.out / "settings.json").write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    return 0


def _mean_tokens(work: bl.Workload) -> float:
    return float(np.asarray(work.input_tokens).mean() + np.asarray(work.output_tokens).mean())
