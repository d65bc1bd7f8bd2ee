"""The engine against transformers, on real weights and on other models that transformers saves."""

import doctest
import json
import sys

import numpy as np
import pytest

import batchlib as bl
from batchlib import engine
from batchlib.live.experiments import LONG, SHORT
from tests.support.course import ROOT, run

pytestmark = pytest.mark.slow
torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

OTHER_TEXTS = ["A", "def fibonacci(n):\n", "1, 2, 3, 5, 8,", "¿Dónde está la estación? 🚉", "東京は", " " * 9, "The"]


def greedy(model, prompt, tokens):
    """The tokens, and the smallest lead that any of them had over the runner-up."""
    options = {"do_sample": False, "max_new_tokens": tokens, "output_logits": True, "return_dict_in_generate": True}
    ids = torch.tensor([prompt])
    made = model.generate(ids, attention_mask=torch.ones_like(ids), **options)
    best = torch.cat(made.logits).topk(2).values
    return made.sequences[0, len(prompt) :].tolist(), float((best[:, 0] - best[:, 1]).min())


def test_real_weights_give_transformers_tokens():
    model, tokenizer = engine.Model.load(), transformers.AutoTokenizer.from_pretrained(engine.SMOL)
    texts = [*SHORT, *LONG, *OTHER_TEXTS, (ROOT / "LICENSE").read_text(), " ".join(LONG * 6)]
    chats = [[{"role": "user", "content": text}] for text in (*SHORT, LONG[0])]
    prompts = [*map(model.tokenizer.encode, texts), *map(model.tokenizer.chat, chats)]
    chat_ids = tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
    assert prompts == tokenizer(texts)["input_ids"] + chat_ids

    peer = transformers.AutoModelForCausalLM.from_pretrained(engine.SMOL, dtype=torch.float32)
    right, leads = zip(*(greedy(peer, prompt, 24) for prompt in prompts), strict=True)
    served = engine.run(model, prompts, 24, bl.Continuous(16, 128, kv_blocks=40))
    print(f"{len(prompts)} prompts of {min(map(len, prompts))} to {max(map(len, prompts))} tokens, ", end="")
    print(f"{sum(map(len, right))} tokens made, and the nearest tie is {min(leads):.5f}")
    assert served.output_ids == list(right)
    assert served.generation.preemptions.any() and served.generation.cached_tokens.any()
    assert engine.run(engine.Model.load(device="cpu:0"), prompts[-4:], 24).output_ids == list(right[-4:])


def test_the_readme_shows_what_it_says():
    failed, attempted = doctest.testfile(str(ROOT / "README.md"), module_relative=False, encoding="utf-8")
    assert (failed, attempted) == (0, 5)


def test_it_loads_without_torch_or_a_network():
    engine.Model.load()
    code = """
import socket, sys
from batchlib import engine
socket.socket.connect = None
sys.modules["torch"] = sys.modules["transformers"] = None
model = engine.Model.load()
print(model.tokenizer.decode(engine.run(model, [model.tokenizer.chat("What is the capital of France?")], 20).output_ids[0]))
"""
    assert "Paris" in run(sys.executable, "-c", code).stdout


@pytest.fixture
def folder(tmp_path):
    """Unlike SmolLM2, it has a head of its own, no shared KV heads, an odd head size, and several float16 files."""
    torch.manual_seed(0)
    shape = {
        "hidden_size": 48,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "head_dim": 6,
    }
    config = transformers.LlamaConfig(vocab_size=49152, initializer_range=0.3, eos_token_id=[2, 3], **shape)
    transformers.LlamaForCausalLM(config).half().save_pretrained(tmp_path, max_shard_size="3MB")
    transformers.AutoTokenizer.from_pretrained(engine.SMOL).save_pretrained(tmp_path)
    return tmp_path


def test_another_model_from_a_folder(folder):
    model = engine.Model.load(folder)
    peer = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    prompts = [model.tokenizer.chat(text) for text in SHORT]
    assert (folder / "model.safetensors.index.json").exists() and model.config.stop_ids == (2, 3)
    assert engine.run(model, prompts, 10).output_ids == [greedy(peer, prompt, 10)[0] for prompt in prompts]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model_type": "qwen2"}, "model_type = 'qwen2'"),
        ({"rope_parameters": {"rope_type": "llama3", "rope_theta": 5e5}}, "rope_type = 'llama3'"),
        ({"rope_scaling": {"type": "linear", "factor": 2}}, "rope_scaling"),
        ({"vocab_size": None}, "a bad one"),
        ({"attention_bias": True}, "attention_bias"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"num_hidden_layers": 3}, "model.safetensors"),
        ({"intermediate_size": 65}, "has the shape"),
        ({"num_hidden_layers": 10**9}, "GB is free"),
    ],
)
def test_a_model_that_it_would_run_wrongly_is_refused_by_name(folder, change, words):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(bl.InputError, match=words) as error:
        engine.Model.load(folder)
    assert str(folder) in str(error.value)


def test_missing_and_damaged_files(folder, monkeypatch):
    with pytest.raises(bl.InputError, match="model_type = 'distilbert'"):
        engine.Model.load("distilbert/distilbert-base-uncased")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("nobody/nothing", "/no/such/folder"):
        with pytest.raises(bl.InputError, match="not a folder"):
            engine.Model.load(name)
    for file in [*folder.glob("*.safetensors"), folder / "tokenizer.json", folder / "config.json"]:
        file.write_bytes(file.read_bytes()[:100])
        with pytest.raises(bl.InputError, match=r"could not read|not a JSON"):
            engine.Model.load(folder)


def test_torch_runs_the_same_code():
    prompts = [np.random.default_rng(length).integers(4096, size=length) for length in range(1, 60, 4)]
    policy = bl.Continuous(8, 24, kv_blocks=30, block_size=4)
    runs = [engine.run(engine.Model.tiny(device=device), prompts, 9, policy) for device in ("cpu", "cpu:0")]
    assert runs[0].output_ids == runs[1].output_ids and runs[1].generation.preemptions.any()
    with pytest.raises(bl.InputError, match="cannot use the device 'gpu'"):
        engine.Model.tiny(device="gpu")


def test_attention_is_batched_and_stays_on_the_device(monkeypatch):
    """The meta device, like a GPU, refuses arithmetic with an array that was left on the host."""
    server, calls = engine.Engine(engine.Model.tiny(device="meta"), engine.POLICY, 64), []
    attend = server.runner._attend
    monkeypatch.setattr(server.runner, "_attend", lambda *arrays: calls.append(1) or attend(*arrays))
    server.scheduler.waiting += [server.request(index, [index] * (8 + index % 8), 1) for index in range(16)]
    logits = server.runner.logits(server.scheduler.plan())
    assert logits.device.type == "meta" and logits.shape == (16, 4096) and len(calls) == server.model.config.layers
