import csv
import json
import sys
from types import SimpleNamespace

import pytest

import batchlib as bl
from batchlib import live
from batchlib.cli import main
from batchlib.live import machine, models
from batchlib.live.lab import ENCODER

TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8, "vocab_size": 50}
BERT = {"model_type": "bert", "max_position_embeddings": 64, **TINY}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "cost.csv"


@pytest.fixture
def measure(out, capfd):
    def run(model, *flags):
        quick = ["--batch-sizes", "1,2,4", "--repeats", "2", "--threads", "1", "--device", "cpu"]
        try:
            code = main(["measure", str(model), "--out", str(out), *quick, *flags])
        except SystemExit as stop:
            code = stop.code
        return code, *capfd.readouterr()

    return run


@pytest.fixture
def refused(measure):
    def run(*arguments):
        code, _, error = measure(*arguments)
        assert (code, error.count("\n")) == (2, 1), error
        return error

    return run


@pytest.fixture
def folder(extra, tmp_path):
    def make(**config):
        (path := tmp_path / "tiny").mkdir(exist_ok=True)
        (path / "config.json").write_text(json.dumps(config))
        return path

    return make


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_real_weights_give_a_cost_for_the_simulator(extra, measure, out):
    code, _, error = measure(ENCODER, "--tokens", "4")
    assert (code, error) == (0, "")
    expected = {"model": ENCODER, "weights": "pretrained", "device": "cpu", "dtype": "float32", "threads": "1"}
    assert all(row.items() >= expected.items() and row["torch"] and row["transformers"] for row in rows(out))
    run = bl.simulate(bl.Workload([0, 0]), bl.SizeOrTimeout(4, 0), bl.read_cost(out))
    assert run.busy_ms == float(rows(out)[1]["time_ms"])


def test_a_local_folder_with_several_lengths(folder, measure, out):
    path = folder(**BERT)
    models.load(str(path), "cpu", random_weights=True).save_pretrained(path)
    assert measure(path, "--tokens", "64,8")[0] == 0
    assert list(bl.read_cost(out).time_ms) == [(size, tokens) for size in (1, 2, 4) for tokens in (8, 64)]
    assert {row["model"] for row in rows(out)} == {"tiny"}


def test_an_image_architecture_with_random_weights(extra, measure, out):
    code, screen, error = measure("resnet", "--random-weights", "--batch-sizes", "1,2", "--repeats", "1")
    assert (code, error) == (0, "")
    assert "random weights" in screen and {row["weights"] for row in rows(out)} == {"random"}
    assert list(bl.read_cost(out).time_ms) == [1, 2]


@pytest.mark.parametrize("kind", ["gpt2", "t5", "llama"])
def test_other_text_architectures(folder, measure, kind):
    assert measure(folder(model_type=kind, **TINY), "--random-weights")[::2] == (0, "")


def test_really_running_out_of_memory_keeps_the_smaller_batches(folder, measure, refused, out):
    huge = str(10**15)
    code, screen, _ = measure(folder(**BERT), "--random-weights", "--batch-sizes", f"1,{huge},2")
    assert code == 0 and f"Memory ran out at batch_size {huge}" in screen
    assert "smallest batch" in refused(folder(**BERT), "--random-weights", "--batch-sizes", huge, "--force")
    assert [row["batch_size"] for row in rows(out)] == ["1", "2"]


def test_a_file_is_replaced_only_on_request_and_only_whole(folder, measure, refused, out, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    out.write_text("mine")
    assert "--force" in refused(folder(**BERT), "--random-weights")
    with monkeypatch.context() as patch:
        patch.setattr(csv.DictWriter, "writerows", full_disk)
        assert "No space" in refused(folder(**BERT), "--random-weights", "--force")
    assert out.read_text() == "mine" and sorted(path.name for path in out.parent.iterdir()) == ["cost.csv", "tiny"]
    assert measure(folder(**BERT), "--random-weights", "--force")[0] == 0 and len(rows(out)) == 3


@pytest.mark.parametrize(
    ("config", "flags", "words"),
    [
        (BERT, ["--tokens", "65"], "at most 64 tokens"),
        (BERT | {"model_type": "roberta"}, ["--tokens", "63"], "at most 62 tokens"),
        (BERT, ["--device", "tpu"], "no device 'tpu'"),
        (BERT, ["--device", "cuda:99"], "no device 'cuda:99'"),
        (BERT | {"vocab_size": 10**13}, [], "GB of memory is free"),
        ({"model_type": "vit", **TINY}, ["--tokens", "8"], "takes images"),
        ({"model_type": "wav2vec2", **TINY, "hidden_size": 16}, [], "neither text nor images"),
        ({"model_type": "nonesuch"}, [], "could not load"),
    ],
)
def test_unfit_models(folder, refused, out, config, flags, words):
    assert words in refused(folder(**config), "--random-weights", *flags)
    assert not out.exists()


def test_unknown_models(folder, refused, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "could not be downloaded" in refused("nobody/nothing")
    assert "could not be downloaded" in refused("./no/such/folder")
    assert "nor an architecture" in refused("nonesuch", "--random-weights")
    assert "could not load" in refused(folder(**BERT))


@pytest.mark.parametrize("flags", [[], ["--random-weights"]])
def test_a_models_own_code_is_never_run(folder, refused, tmp_path, flags):
    path = folder(model_type="custom", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    (path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    assert "code of its own" in refused(path, *flags)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--batch-sizes", "1,x"], "whole numbers"),
        (["--batch-sizes", "0"], "batch size"),
        (["--tokens", "0"], "tokens"),
        (["--repeats", "0"], "--repeats"),
        (["--threads", "100000"], "--threads"),
        (["--out", "."], "must name a file"),
        (["--out", "no/such/cost.csv"], "cannot write"),
        ([], "make model"),
    ],
)
def test_refusals_that_need_no_torch(refused, monkeypatch, flags, words):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert words in refused("bert", *flags)


def pretend_torch(monkeypatch, gpus, mps, cuda="13.0"):
    """Gives a list of the devices that are waited for."""
    waited = []
    torch = SimpleNamespace(
        version=SimpleNamespace(cuda=cuda),
        device=lambda name: SimpleNamespace(type=name.split(":")[0], name=name),
        cuda=SimpleNamespace(
            is_available=lambda: gpus > 0, device_count=lambda: gpus, synchronize=lambda on: waited.append(on.name)
        ),
        mps=SimpleNamespace(synchronize=lambda: waited.append("mps")),
        backends=SimpleNamespace(mps=SimpleNamespace(is_available=lambda: mps)),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    return waited


@pytest.mark.parametrize(("gpus", "mps", "best"), [(2, False, "cuda:0"), (0, True, "mps"), (0, False, "cpu")])
def test_auto_picks_the_best_device_and_waits_for_that_one(monkeypatch, capsys, gpus, mps, best):
    waited = pretend_torch(monkeypatch, gpus, mps)
    machine.synchronise(device := machine.find_device("auto"))
    assert (device.name, waited) == (best, [best] * (best != "cpu"))
    assert bool(capsys.readouterr().out) == (best == "cpu")


@pytest.mark.parametrize(("cuda", "why"), [(None, "built without CUDA"), ("13.0", "finds no NVIDIA GPU")])
def test_it_says_why_no_gpu_is_used(monkeypatch, capsys, cuda, why):
    pretend_torch(monkeypatch, 0, False, cuda)
    machine.find_device("cpu")
    assert capsys.readouterr().out == ""
    machine.find_device("auto")
    assert why in capsys.readouterr().out
    with pytest.raises(bl.InputError, match=why):
        machine.find_device("cuda")


def test_a_torch_that_would_end_python_is_not_imported(refused, tmp_path, monkeypatch):
    for name in ("Library/bin/mkl_rt.2.dll", "torch/lib/libiomp5md.dll", "torch/__init__.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('OMP: Error #15')")
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    for variable in ("MKL_THREADING_LAYER", "BATCHLIB_LIVE"):
        monkeypatch.delenv(variable, raising=False)
    assert "MKL_THREADING_LAYER=SEQUENTIAL" in refused("bert")
    assert "stored, because pip's torch would crash" in live.Experiments().source
    monkeypatch.setenv("MKL_THREADING_LAYER", "SEQUENTIAL")
    machine.refuse_two_openmps()
