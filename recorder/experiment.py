"""What to replay, and what came back."""

import json
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from batchlib import InputError, Workload
from batchlib.helpers.numeric import count, number


@dataclass(frozen=True)
class Settings:
    """A recording's entry in settings.json. The model sleeps `fixed_ms + per_sample_ms × samples`."""

    max_batch: int = 4
    max_wait_ms: float = 0.0
    instances: int = 1
    fixed_ms: float = 150.0
    per_sample_ms: float = 50.0
    preferred_batch_size: list[int] | None = None
    max_queue_size: int | None = None
    queue_timeout_ms: float | None = None
    timeout_action: str | None = None

    def __post_init__(self) -> None:
        for key in ("max_batch", "instances"):
            count(key, getattr(self, key))
        for key in ("max_wait_ms", "fixed_ms", "per_sample_ms"):
            number(key, getattr(self, key))
        for size in self.preferred_batch_size or ():
            if count("preferred_batch_size", size) > self.max_batch:
                raise InputError(f"the preferred size {size} is above max_batch, {self.max_batch}")
        if self.max_queue_size is not None:
            count("max_queue_size", self.max_queue_size)
        if self.queue_timeout_ms is not None:
            number("queue_timeout_ms", self.queue_timeout_ms, positive=True)
        elif self.timeout_action:
            raise InputError("timeout_action needs queue_timeout_ms")

    @property
    def has_queue_policy(self) -> bool:
        return bool(self.max_queue_size or self.queue_timeout_ms)

    def entry(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Experiment:
    """`config` holds config.pbtxt lines that replace the batching settings. `failing` lists requests to fail."""

    work: Workload
    settings: Settings
    config: str | None = None
    failing: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Outcome:
    """One request, on the server's clock. Members of a batch have the very same times."""

    arrival_ms: float
    status: str
    dispatch_ms: float | None = None
    completion_ms: float | None = None


@dataclass(frozen=True)
class Result:
    """`settings` are those that the server ran with. `scrapes` are Triton's, by "before" and "after"."""

    server: str
    version: str
    settings: Settings
    outcomes: list[Outcome]
    scrapes: dict[str, str] = field(default_factory=dict)


class ServerError(Exception):
    """The server could not be started, or did not finish. The message names the cause."""


def ask(venv: Path, *arguments: str, given: object = None) -> Any:
    """Runs the environment's Python with JSON on its input, and returns the JSON on its last line of output."""
    python = venv.absolute() / "bin" / "python"
    if not python.is_file():
        raise InputError(f"{venv} is not a virtual environment; docs/recorder.md shows how to make one")
    done = subprocess.run([python, "-I", *arguments], input=json.dumps(given), capture_output=True, text=True)
    if done.returncode:
        raise ServerError(f"in {venv}: " + (done.stderr.strip() or f"exit status {done.returncode}").splitlines()[-1])
    return json.loads(done.stdout.splitlines()[-1])
