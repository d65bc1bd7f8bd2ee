import json
import logging
import re
import runpy
import subprocess
import sys
import threading
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import partial
from types import SimpleNamespace

import pytest

import batchlib as bl
from batchlib import engine, live
from batchlib.live import experiments, machine, models
from batchlib.live.lab import LOADS
from batchlib.live.results import Prediction
from tests.support.course import ROOT

pytestmark = pytest.mark.slow

SMALL = {
    "cost_table": {"batch_sizes": (1, 2), "tokens": (4, 8)},
    "device_report": {},
    "prediction": {"max_batch": 3, "tokens": 4, "seconds": 1},
    "padding": {},
    "generation": {"requests": 6, "slots": 2, "longest": 10},
}
STORED = live.Experiments(live=False)
CALLS = {"cost_table": (), "device_report": (), "prediction": (0.6,), "rounds": (), "padding": (), "generation": ()}


@pytest.fixture(scope="module")
def real(extra):
    return live.Experiments(live=True)


@pytest.fixture(params=["stored", "real"])
def lab(request, monkeypatch, capfd):
    """The lesson's object in both of its states. The real one works at small sizes, and must print nothing."""
    for name, sizes in SMALL.items():
        monkeypatch.setattr(experiments, name, partial(getattr(experiments, name), repeats=1, **sizes))
    yield request.getfixturevalue("real") if request.param == "real" else live.Experiments(live=False)
    assert capfd.readouterr() == ("", "")


def plain(result):
    assert asdict(type(result)(**json.loads(json.dumps(asdict(result))))) == asdict(result)
    assert repr(result) and "<table>" in result._repr_html_()
    return result


def test_source(lab):
    assert ("measured now" if lab.live else "are stored") in lab.source
    assert lab.provenance.keys() >= {"device_name", "threads", "torch", "transformers", "date"}


def test_cost_table(lab):
    table = plain(lab.cost_table())
    work = bl.Workload([0, 0], input_tokens=[1, table.tokens[-1]])
    assert bl.simulate(work, bl.SizeOrTimeout(2, 0), table.cost).busy_ms == table.median_ms[-1][1] > 0


def test_device_report(lab, capfd):
    report = plain(lab.device_report())
    assert capfd.readouterr().out.startswith("Using the CPU. This torch") == (lab.live and report.device == "cpu")
    assert (report.unsynchronised_ms is None) == (report.device != "cuda")
    assert ("no GPU" in report.verdict) == (report.device == "cpu")
    assert len(report.synchronised_ms) == len(report.batch_sizes)


@pytest.mark.parametrize("load", LOADS)
def test_prediction(lab, load):
    run = plain(lab.prediction(load))
    assert run.live.arrival_ms.tolist() == run.simulated.arrival_ms.tolist()
    assert run.live.served.all() and run.live.batches.samples.max() <= run.policy.max_batch
    assert run.rate_per_s == pytest.approx(load * 1000 * run.policy.max_batch / run.cost(run.policy.max_batch))


def test_rounds(lab):
    rounds = lab.rounds()
    assert [run.load for run in rounds.runs] == [*LOADS] * (1 if lab.live else 6)
    assert rounds._repr_html_().count("<tr>") == 1 + len(rounds.runs)


def test_the_stored_rounds_have_their_own_seeds_and_tables():
    runs = STORED.rounds(2).runs
    assert len({tuple(run.batch_ms) for run in runs}) == 18
    assert [STORED.prediction(load) for load in LOADS] == runs[:3]
    for place, run in enumerate(runs):
        work = bl.traffic.rescale(bl.traffic.poisson(run.rate_per_s, len(run.live), place // 3), run.rate_per_s)
        assert run.arrival_ms == pytest.approx(work.arrival_ms, abs=1e-3)


def test_a_gap_that_is_all_slowdown():
    run = Prediction(0.3, 1, 0, [10, 12], arrival_ms=[0, 1, 2], dispatch_ms=[0, 20, 20], completion_ms=[20, 44, 44])
    assert run.simulated.completion_ms.tolist() == [10, 22, 22]
    assert (run.slowdown, run.error) == pytest.approx((2, 51 / 105 - 1))
    assert run.hindsight.completion_ms.tolist() == run.completion_ms and run.hindsight_error == 0


def test_padding(lab):
    result = plain(lab.padding())
    assert result.padded_positions == 8 * max(result.lengths)
    assert result.bucketed_positions == 6 * max(result.lengths[:6]) + 2 * max(result.lengths[6:])
    assert result.masked_difference < 1e-4 and result.unmasked_difference > 0.1


def test_buckets_that_cost_time():
    assert "positions, but take 50% longer." in repr(replace(STORED.padding(), padded_ms=4, bucketed_ms=6))


def test_generation(lab):
    result = plain(lab.generation())
    assert result.same_tokens and len(set(result.output_tokens)) > 2
    assert result.predicted_gain >= 1


def test_the_report_for_cuda_on_a_fake_device(monkeypatch):
    now_ms, queued_ms = [], []

    def wait(device):
        now_ms.append(sum(queued_ms))
        queued_ms.clear()

    def launch(model, batch):
        now_ms.append(1)
        queued_ms.append(10 * batch["input_ids"][0])

    monkeypatch.setattr(machine, "synchronise", wait)
    monkeypatch.setattr(machine, "provenance", lambda model: {"device_name": "fake"})
    monkeypatch.setattr(experiments, "forward", launch)
    monkeypatch.setattr(experiments, "inputs", lambda model, shape: {"input_ids": shape})
    monkeypatch.setattr(experiments, "time_calls", partial(live.time_calls, clock=lambda: sum(now_ms) / 1000))
    report = experiments.device_report(SimpleNamespace(device=SimpleNamespace(type="cuda")))
    assert (report.synchronised_ms, report.unsynchronised_ms) == ([11, 41, 161, 641], [1] * 4)
    assert "without synchronising" in repr(report)


def test_a_session_leaves_the_settings_as_they_were(extra):
    import torch

    before = torch.get_num_threads(), logging.root.manager.disable
    with machine.session(before[0] + 1):
        assert torch.get_num_threads() == before[0] + 1
    assert (torch.get_num_threads(), logging.root.manager.disable) == before


def test_the_stored_run_needs_no_torch(monkeypatch):
    monkeypatch.setenv("BATCHLIB_LIVE", "0")
    script = """
import sys
from batchlib import live
print(live.Experiments().source)
assert not {"torch", "transformers"} & set(sys.modules)
"""
    assert "measuring is turned off" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_without_the_extra(monkeypatch):
    monkeypatch.delenv("BATCHLIB_LIVE", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "not both installed" in live.Experiments().source
    monkeypatch.setenv("BATCHLIB_LIVE", "1")
    with pytest.raises(bl.InputError, match="make model"):
        live.Experiments()


def test_without_the_weights(extra, monkeypatch, tmp_path, capfd):
    monkeypatch.delenv("BATCHLIB_LIVE", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("batchlib.live.lab.ENCODER", "nobody/nothing")
    monkeypatch.setattr("batchlib.live.lab.GENERATOR", "nobody/nothing-else")
    assert "could not be downloaded" in live.Experiments().source
    assert capfd.readouterr() == ("", "")
    with pytest.raises(bl.InputError, match="no device"):
        live.Experiments(device="tpu")
    (tmp_path / "config.json").write_text('{"model_type": "distilbert"}')
    with pytest.raises(bl.InputError, match="tokenizer"):
        models.load_tokenizer(str(tmp_path))


class Device(str):
    type = property(lambda self: self.partition(":")[0])


@pytest.fixture
def gpu(monkeypatch):
    """A pretend machine with two GPUs and no torch. Each experiment gives the device of the model that it was handed."""

    def find_device(name):
        name = {"auto": "cuda:0", "cuda": "cuda:0"}.get(name, name)
        return Device(name)

    monkeypatch.delenv("BATCHLIB_LIVE", raising=False)
    monkeypatch.setattr(machine, "session", lambda threads=None: nullcontext())
    monkeypatch.setattr(machine, "find_device", find_device)
    made = {name: fact for name, fact in STORED.provenance.items() if name != "models"}
    monkeypatch.setattr(machine, "provenance", lambda model: made | {"device": model.device.type})
    monkeypatch.setattr(models, "load", lambda name, device, **_: SimpleNamespace(device=device, dtype="float32"))
    monkeypatch.setattr(models, "load_tokenizer", lambda name: None)
    monkeypatch.setattr(engine.Model, "load", models.load)
    for name in SMALL:
        monkeypatch.setattr(
            experiments,
            name,
            lambda model, *_, **__: model.device.replace("cpu:0", "cpu"),
        )


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def places(lab):
    """Where the result of each experiment comes from."""
    found = {}
    for name, arguments in CALLS.items():
        result = getattr(lab, name)(*arguments)
        if result == getattr(STORED, name)(*arguments):
            found[name] = "stored"
        else:
            found[name] = result.runs[0] if name == "rounds" else result
    return found


def test_every_experiment_runs_on_the_chosen_device(gpu, capsys):
    for device in ("cuda:1", "mps"):
        assert set(places(live.Experiments(device=device)).values()) == {device}
    assert places(live.Experiments()) == dict.fromkeys(CALLS, "cpu") | {"device_report": "cuda:0"}
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("broken", SMALL)
def test_an_experiment_that_fails_raises_and_names_the_stored_run(gpu, broken, monkeypatch):
    lab = live.Experiments(device="mps")
    monkeypatch.setattr(experiments, broken, raising(NotImplementedError("no such operator")))
    with pytest.raises(NotImplementedError, match=r"no such operator\n.*Experiments\(live=False\)"):
        getattr(lab, broken)(*CALLS[broken])
    assert lab.live and "stored" not in lab.source


@pytest.mark.parametrize("loader", [(models, "load"), (models, "load_tokenizer"), (engine.Model, "load")])
def test_if_anything_does_not_load_every_result_is_stored(gpu, loader, monkeypatch):
    monkeypatch.setattr(*loader, raising(bl.InputError("it is not here; try --random-weights")))
    lab = live.Experiments(device="cuda")
    assert places(lab) == dict.fromkeys(CALLS, "stored")
    assert not lab.live and lab.provenance == STORED.provenance
    assert f"are stored, because it is not here. They were measured on {lab.provenance['date']} on a CPU" in lab.source
    with pytest.raises(bl.InputError, match="not here"):
        live.Experiments(live=True, device="cuda")


def test_storing_keeps_every_round_in_the_order_measured(gpu, monkeypatch, tmp_path):
    """Experiments that give the stored results must write the stored file again."""
    runs = STORED.rounds().runs
    for name in SMALL.keys() - {"prediction"}:
        monkeypatch.setattr(experiments, name, lambda *_, name=name: getattr(STORED, name)())
    monkeypatch.setattr(experiments, "prediction", lambda model, load, seed: runs[3 * seed + LOADS.index(load)])
    store = runpy.run_path(str(ROOT / "benchmarks/live_prediction.py"))["store"]
    store(live.Experiments(live=True), tmp_path / "stored.json")
    assert (tmp_path / "stored.json").read_text() == (ROOT / "batchlib/live/stored.json").read_text()


def test_bad_arguments(monkeypatch):
    for load in (0.5, 60, "0.3"):
        with pytest.raises(bl.InputError, match="load"):
            live.Experiments(live=False).prediction(load)
    for rounds in (0, 1.5, "6"):
        with pytest.raises(bl.InputError, match="measure"):
            live.Experiments(live=False).rounds(rounds)
    monkeypatch.setenv("BATCHLIB_LIVE", "no")
    with pytest.raises(bl.InputError, match="0 or 1"):
        live.Experiments()


def test_the_manuals_examples_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/measuring.md").read_text(encoding="utf-8"), re.S)
    assert examples
    exec("\n".join(examples), {})


def test_the_table_behind_a_prediction_is_timed_as_a_batcher_calls_the_model(monkeypatch):
    events = []
    monkeypatch.setattr(experiments, "time", SimpleNamespace(sleep=events.append))

    def answer(rows):
        events.append((len(rows), threading.current_thread() is threading.main_thread()))

    table_ms = experiments._as_served_ms(answer, "row", max_batch=2, repeats=1)
    assert len(table_ms) == 2
    assert events == [0.02, (1, False), 0.02, (2, False)] * 2  # A warm-up round, and a timed one.
