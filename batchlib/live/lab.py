"""The switch between running chapter 9's experiments and showing a stored run of them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any

from batchlib import engine
from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number
from batchlib.live import experiments, machine, models
from batchlib.live.results import CostTable, DeviceReport, Generating, Padding, Prediction, Rounds

ENCODER, GENERATOR = "distilbert/distilbert-base-uncased", engine.SMOL
LOADS = (0.3, 0.6, 0.9)


class Experiments:
    """Measures this machine if torch, transformers and two models (540 MB) load, and otherwise gives a stored run.

    `live` says which, `source` says it in a sentence, and `provenance` has the details. `live=False`, or
    BATCHLIB_LIVE=0, always gives the stored run. `live=True`, or BATCHLIB_LIVE=1, raises rather than give it.

    `device` is "cpu", "cuda", "cuda:N", "mps", or "auto" for the best of them. One CPU thread leaves a core for the
    event loop, and keeps the times steady when other programs are busy.
    """

    def __init__(self, live: bool | None = None, *, device: str = "cpu", threads: int = 1) -> None:
        self._threads = count("threads", threads)
        self.provenance: dict[str, Any]
        why = "live=False"
        if live is None:
            setting = os.environ.get("BATCHLIB_LIVE", "").strip()
            if setting not in ("", "0", "1"):
                raise InputError(f"BATCHLIB_LIVE must be 0 or 1, not {setting!r}")
            live, why = {"0": False, "1": True}.get(setting), "measuring is turned off"
        self.live = live is None or bool(live)
        if self.live:
            try:
                self._load(device)
            except InputError as error:
                if live or isinstance(error, machine.NoSuchDevice):
                    raise
                self.live, why = False, str(error).partition(";")[0]  # The rest is advice for `batchlib measure`.
        if self.live:
            self.source = f"These results are measured now, on this machine's {machine.describe(self.provenance)}."
        else:
            self.provenance = _stored("provenance")
            self.source = (
                f"These results are stored, because {why}. "
                f"They were measured on {self.provenance['date']} on a {machine.describe(self.provenance)}."
            )

    def __repr__(self) -> str:
        return self.source

    def cost_table(self) -> CostTable:
        """DistilBERT's time for five batch sizes at three lengths."""
        if not self.live:
            return CostTable(**_stored("cost_table"))
        with self._session():
            return experiments.cost_table(self._encoder)

    def device_report(self) -> DeviceReport:
        """DistilBERT on a GPU if there is one, even where `device` is the CPU. CUDA is also timed unsynchronised."""
        if not self.live:
            return DeviceReport(**_stored("device_report"))
        with self._session():
            model, best = self._encoder, machine.find_device("auto")
            if model.device.type == "cpu" and best.type != "cpu":
                model = models.load(ENCODER, best)
            return experiments.device_report(model)

    def prediction(self, load: float) -> Prediction:
        """DistilBERT behind a `Batcher` for 15 seconds, beside its simulation. Stored, it is from the first of `rounds`."""
        if not 0.05 <= number("load", load) <= 2:
            raise InputError(f"load must be from 0.05 to 2, as in 0.6 for 60%, not {load}")
        if self.live:
            with self._session():
                return experiments.prediction(self._encoder, load)
        for run in self.rounds().runs:
            if abs(run.load - load) < 1e-9:
                return run
        raise InputError(f"the stored run has the loads {', '.join(map(str, LOADS))}, and not {load}")

    def rounds(self, measure: int = 1) -> Rounds:
        """Predictions at the loads 0.3, 0.6 and 0.9, round after round, each with a fresh table and its round's seed.

        `measure` is how many rounds to measure, at about a minute each. The stored run always gives all of its six.
        """
        seeds = range(count("measure", measure))
        if not self.live:
            return Rounds([Prediction(**run) for run in _stored("predictions")])
        with self._session():
            return Rounds([experiments.prediction(self._encoder, load, seed=seed) for seed in seeds for load in LOADS])

    def padding(self) -> Padding:
        """Six short texts and two long ones through DistilBERT, as one padded batch and as two buckets."""
        if not self.live:
            return Padding(**_stored("padding"))
        with self._session():
            return experiments.padding(self._encoder, self._tokenizer)

    def generation(self) -> Generating:
        """SmolLM2 on the course's engine, in static batches and continuously, beside the simulation."""
        if not self.live:
            return Generating(**_stored("generation"))
        with self._session():
            return experiments.generation(self._generator)

    def _load(self, device: str) -> None:
        with machine.session(self._threads):
            place = machine.find_device(device)
            self._encoder = models.load(ENCODER, place)
            self._tokenizer = models.load_tokenizer(ENCODER)
            # "cpu:0" keeps the engine on torch, whose threads we have set.
            self._generator = engine.Model.load(GENERATOR, "cpu:0" if place.type == "cpu" else str(place))
            self.provenance = {"models": [ENCODER, GENERATOR], **machine.provenance(self._encoder)}

    @contextmanager
    def _session(self) -> Iterator[None]:
        try:
            with machine.session(self._threads):
                yield
        except Exception as error:
            error.add_note("For the stored run instead, use Experiments(live=False).")
            raise


def has_encoder() -> bool:
    """Whether torch can run here, and DistilBERT has been downloaded."""
    with suppress(InputError), machine.session():
        return engine.is_downloaded(ENCODER)
    return False


def _stored(name: str) -> Any:
    """Read afresh, so that no caller can change what the next one gets."""
    return json.loads((files(__package__) / "stored.json").read_text(encoding="utf-8"))[name]
