"""An experiment on Ray's `@serve.batch`, without a cluster."""

from pathlib import Path

from batchlib import InputError
from recorder.experiment import Experiment, Outcome, Result, ask


def record(experiment: Experiment, venv: Path) -> Result:
    work, settings = experiment.work, experiment.settings
    if experiment.config or experiment.failing or settings.preferred_batch_size or settings.has_queue_policy:
        raise InputError("a config file, preferred sizes, queue limits and failing requests are for Triton only")
    job = settings.entry() | {"arrival_ms": work.arrival_ms.tolist(), "samples": work.samples.tolist()}
    answer = ask(venv, str(Path(__file__).parent / "inside" / "ray_replay.py"), given=job)
    return Result("ray", answer["version"], settings, [Outcome(**outcome) for outcome in answer["outcomes"]])
