"""Starts and stops the Triton in the nvidia-pytriton wheel, on loopback only."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from batchlib import InputError
from recorder.experiment import ServerError, ask

LOOPBACK = "127.0.0.1"
MODEL = "toy"
_PATHS = """import json, sysconfig as s
print(json.dumps([s.get_path("platlib"), s.get_config_var("LIBDIR"), s.get_python_version()]))"""


def flags(folder: Path, http_port: int, metrics_port: int) -> list[str]:
    return [
        f"--model-repository={folder / 'models'}",
        f"--http-address={LOOPBACK}",
        f"--http-port={http_port}",
        f"--metrics-address={LOOPBACK}",
        f"--metrics-port={metrics_port}",
        "--allow-grpc=false",
        "--allow-sagemaker=false",
        "--allow-vertex-ai=false",
        f"--trace-config=triton,file={folder / 'trace.json'}",
        "--trace-config=triton,log-frequency=1",  # After an oversize request, Triton writes no traces at exit.
        "--trace-config=level=TIMESTAMPS",
        "--trace-config=rate=1",
    ]


@contextmanager
def running(venv: Path, config: str, folder: Path) -> Iterator[tuple[int, int]]:
    """Serves the sleeping model and gives the HTTP and metrics ports. Leaves its traces in `folder`."""
    packages, libraries, python = ask(venv, "-c", _PATHS)
    home = Path(packages) / "pytriton" / "tritonserver"
    if not home.is_dir():
        raise InputError(f"{venv} has no Triton; install nvidia-pytriton in it, as docs/recorder.md shows")
    # The wheel has a stub for each Python, and the backend expects the right one beside it.
    if not (home / "backends/python/triton_python_backend_stub").exists():
        shutil.copy(home / "python_backend_stubs" / python / "triton_python_backend_stub", home / "backends/python")
    model = folder / "models" / MODEL
    (model / "1").mkdir(parents=True)
    (model / "config.pbtxt").write_text(config, encoding="utf-8")
    shutil.copy(Path(__file__).parent / "inside" / "triton_model.py", model / "1" / "model.py")

    environment = dict(os.environ)
    for name, path in (("PATH", str(venv.absolute() / "bin")), ("LD_LIBRARY_PATH", libraries)):
        environment[name] = os.pathsep.join(filter(None, [path, environment.get(name)]))
    ports = _free_ports()
    command = [str(home / "bin/tritonserver"), f"--backend-directory={home / 'backends'}", *flags(folder, *ports)]
    log = folder / "log.txt"
    with log.open("wb") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server:
        try:
            _wait_until_started(server, log)
            yield ports
        finally:
            server.terminate()
            try:
                server.wait(40)  # Triton gives unfinished requests 30 s.
            except subprocess.TimeoutExpired:
                server.kill()


def _free_ports() -> tuple[int, int]:
    with socket.create_server((LOOPBACK, 0)) as one, socket.create_server((LOOPBACK, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def _wait_until_started(server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 120
    while "Started Metrics Service" not in log.read_text(encoding="utf-8", errors="replace"):
        if server.poll() is not None or time.monotonic() > deadline:
            raise ServerError(f"Triton did not start: {cause(log.read_text(encoding='utf-8', errors='replace'))}")
        time.sleep(0.05)


def cause(log: str) -> str:
    """The first error in Triton's log, other than its complaints about having no GPU."""
    lines = log.strip().splitlines() or ["it wrote no log"]
    errors = [line for line in lines if line.startswith(("E", "[libprotobuf ERROR")) and "cuda" not in line.lower()]
    return (errors or lines[-1:])[0].split("] ", 1)[-1].strip('"')
