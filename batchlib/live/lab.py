"""The switch between running chapter 9's experiments and showing a stored run of them."""

import json
import os
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar

from batchlib.errors import InputError
from batchlib.live import experiments, machine, models
from batchlib.live.results import CostTable, DeviceReport, Generating, Padding, Prediction, Rounds
from batchlib.numeric import count, number

ENCODER, GENERATOR = "distilbert/distilbert-base-uncased", "distilbert/distilgpt2"
LOADS = (0.3, 0.6, 0.9)

Result = TypeVar("Result")


class Experiments:
    """Each method measures afresh if the `model` extra and the weights can be had, and otherwise gives a stored run.

    `live` says which, `source` says it in a sentence, and `provenance` has the details. The first use downloads
    DistilBERT and distilgpt2, 620 MB in all. `live=False`, or BATCHLIB_LIVE=0 in the environment, always gives the
    stored run; `live=True`, or BATCHLIB_LIVE=1, raises rather than fall back to it.

    An experiment that this machine cannot do falls back by itself. It prints that its result is stored, and why, and
    `source` lists it from then on.

    All run on `device`: "cpu", "cuda", "cuda:N", "mps", or "auto" for the best of them. One CPU thread leaves a core
    for the event loop, and keeps the times steady: threads that wait for each other slow down many times over when
    another program takes one of their cores.
    """

    def __init__(self, live: bool | None = None, *, device: str = "cpu", threads: int = 1) -> None:
        self._threads = count("threads", threads)
        why = "live=False" if live is not None else "BATCHLIB_LIVE is 0"
        if live is None:
            if (setting := os.environ.get("BATCHLIB_LIVE", "").strip()) not in ("", "0", "1"):
                raise InputError(f"BATCHLIB_LIVE must be 0 or 1, not {setting!r}")
            live = setting == "1" if setting else None
        self._must_measure = bool(live)
        self._models: dict[str, Any] = {}
        self._load_faults: dict[str, str] = {}
        self._fell_back: set[str] = set()
        if live is None or live:
            why = self._load(device)
        self._why_stored = why
        self.live = not why
        if not self.live:
            self.provenance: dict[str, Any] = _stored("provenance")

    @property
    def source(self) -> str:
        if not self.live:
            return f"These results are stored, because {self._why_stored}. They were measured {_stored_origin()}."
        measured = f"These results are measured now, on this machine's {machine.describe(self.provenance)}."
        if self._fell_back:
            return f"{measured} The stored run stands in for: {', '.join(sorted(self._fell_back))}."
        return measured

    def __repr__(self) -> str:
        return self.source

    def cost_table(self) -> CostTable:
        """DistilBERT's time for five batch sizes at three lengths."""
        return self._run(
            "cost_table",
            measure=lambda: experiments.cost_table(self._model(ENCODER)),
            recall=lambda: CostTable(**_stored("cost_table")),
        )

    def device_report(self) -> DeviceReport:
        """DistilBERT on a GPU if there is one, even where `device` is the CPU. CUDA is also timed unsynchronised."""

        def measure() -> DeviceReport:
            model, best = self._model(ENCODER), machine.find_device("auto")
            if model.device.type == "cpu" and best.type != "cpu":
                model = models.load(ENCODER, best)
            return experiments.device_report(model)

        return self._run("device_report", measure, recall=lambda: DeviceReport(**_stored("device_report")))

    def prediction(self, load: float) -> Prediction:
        """DistilBERT behind a `Batcher` for 15 seconds, beside its simulation.

        The stored loads are 0.3, 0.6 and 0.9, and this gives their first round. One run says little: see `rounds`.
        """
        if not 0.05 <= number("load", load) <= 2:
            raise InputError(f"load must be from 0.05 to 2, as in 0.6 for 60%, not {load}")

        def recall() -> Prediction:
            for run in _stored("predictions"):
                if abs(run["load"] - load) < 1e-9:
                    return Prediction(**run)
            raise InputError(f"the stored run has the loads {', '.join(map(str, LOADS))}, and not {load}")

        return self._run("prediction", lambda: experiments.prediction(self._model(ENCODER), load), recall)

    def rounds(self, measure: int = 1) -> Rounds:
        """Predictions at the loads 0.3, 0.6 and 0.9, round after round, each with a fresh table and its round's seed.

        `measure` is how many rounds to measure, at about a minute each. The stored run always gives all of its six.
        """
        seeds = range(count("measure", measure))

        def every_round() -> Rounds:
            model = self._model(ENCODER)
            return Rounds([experiments.prediction(model, load, seed=seed) for seed in seeds for load in LOADS])

        return self._run("rounds", every_round, lambda: Rounds([Prediction(**run) for run in _stored("predictions")]))

    def padding(self) -> Padding:
        """Six short texts and two long ones through DistilBERT, as one padded batch and as two buckets."""
        return self._run(
            "padding",
            measure=lambda: experiments.padding(self._model(ENCODER), models.load_tokenizer(ENCODER)),
            recall=lambda: Padding(**_stored("padding")),
        )

    def generation(self) -> Generating:
        """distilgpt2 in static batches and through transformers' continuous batching, beside the simulation."""
        return self._run(
            "generation",
            measure=lambda: experiments.generation(self._model(GENERATOR), models.load_tokenizer(GENERATOR)),
            recall=lambda: Generating(**_stored("generation")),
        )

    def _run(self, name: str, measure: Callable[[], Result], recall: Callable[[], Result]) -> Result:
        if not self.live:
            return recall()
        try:
            with machine.session(self._threads):
                result = measure()
        except Exception as error:  # Each device and each version of the libraries has errors of its own.
            if self._must_measure:
                raise
            result = recall()
            self._fell_back.add(name)
            print(
                f"The result of {name}() is stored, because it failed on this machine ({_reason(error)}). "
                f"It was measured {_stored_origin()}."
            )
        else:
            self._fell_back.discard(name)
        return result

    def _model(self, name: str) -> Any:
        if name in self._load_faults:
            raise InputError(self._load_faults[name])
        return self._models[name]

    def _load(self, device: str) -> str:
        """Loads the models that it can. If that is none, it says why."""
        try:
            with machine.session():
                pass
        except InputError:
            if self._must_measure:
                raise
            return machine.openmp_clash() or "torch and transformers are not both installed"
        with machine.session(self._threads):
            place = machine.find_device(device)  # A wrong device is the caller's mistake, and no reason to fall back.
            for name in (ENCODER, GENERATOR):
                try:
                    self._models[name] = models.load(name, place, generates=name == GENERATOR)
                except InputError as error:
                    if self._must_measure:
                        raise
                    self._load_faults[name] = _reason(error)
            if not self._models:
                return f"the models could not be downloaded or loaded ({self._load_faults[ENCODER]})"
            dtype = str(next(iter(self._models.values())).dtype).removeprefix("torch.")
            self.provenance = {"models": list(self._models), "dtype": dtype, **machine.provenance(place)}
        return ""


def _stored(name: str) -> Any:
    """Read afresh, so that no caller can change what the next one gets."""
    return json.loads((files(__package__) / "stored.json").read_text(encoding="utf-8"))[name]


def _stored_origin() -> str:
    provenance = _stored("provenance")
    return f"on {provenance['date']} on a {machine.describe(provenance)}"


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return machine.first_line(error).partition(";")[0]  # What follows is advice for `batchlib measure`.
    return f"{type(error).__name__}: {machine.first_line(error)}"
