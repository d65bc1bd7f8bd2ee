"""Load-tests a real llama.cpp server on loopback, with the probe and at three loads, and stores every run."""

import argparse
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

import batchlib as bl
from batchlib import traffic
from batchlib.helpers.numeric import count
from batchlib.ops import replay_to
from recorder.experiment import ServerError
from recorder.triton_server import LOOPBACK

SLOTS, TOKEN_BUDGET, REQUESTS = 4, 256, 50
FLAGS = f"-t 1 -np {SLOTS} -c {SLOTS * 2048} -b {TOKEN_BUDGET} --no-cache-prompt --cache-ram 0"
LOADS = {"light": 0.4, "medium": 0.6, "heavy": 0.8}  # As shares of the server's capacity.


def load(rate_per_s: float, seed: int, requests: int = REQUESTS) -> bl.Workload:
    prompts = traffic.lengths(requests, median=40, longest=300, seed=seed)
    outputs = traffic.lengths(requests, median=16, longest=100, seed=1000 + seed)
    return traffic.poisson(rate_per_s, requests, seed, input_tokens=prompts, output_tokens=outputs)


@contextmanager
def running(program: Path, model: Path) -> Iterator[str]:
    """Gives the server's URL."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    command = [str(program), "-m", str(model), "--host", LOOPBACK, "--port", str(port), "--offline", "--no-ui"]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen([*command, *FLAGS.split()], stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise ServerError(f"llama.cpp did not start: {log.read()[-300:].decode(errors='replace')}")
                time.sleep(0.2)
            yield f"http://{LOOPBACK}:{port}"
        finally:
            server.kill()


def _is_ready(port: int) -> bool:
    with suppress(OSError):
        connection = HTTPConnection(LOOPBACK, port, timeout=5)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("python -m recorder llama", description=__doc__)
    parser.add_argument("--server", type=Path, required=True, help="the llama-server program")
    parser.add_argument("--model", type=Path, required=True, metavar="FILE.gguf")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="which must not exist yet")
    parser.add_argument("--rounds", type=int, default=3, help="of about seven minutes each; default 3")
    parser.add_argument("--first-round", type=int, default=4, help="its number seeds its requests; default 4")
    parser.add_argument("--requests", type=int, default=REQUESTS, help="in each load; default %(default)s")
    asked = parser.parse_args(arguments)
    rounds, requests = count("--rounds", asked.rounds), count("--requests", asked.requests)
    first = count("--first-round", asked.first_round)
    asked.out.mkdir(parents=True)
    with running(asked.server, asked.model) as url:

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
    settings = {"model": asked.model.name, "flags": FLAGS, "loads": LOADS, "tokens_per_s": round(tokens_per_s, 1)}
    (asked.out / "settings.json").write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    return 0


def _mean_tokens(work: bl.Workload) -> float:
    return float(np.asarray(work.input_tokens).mean() + np.asarray(work.output_tokens).mean())
