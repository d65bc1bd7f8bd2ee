"""Runs chapter 9's experiments, the engine among them, and `batchlib measure` on a CUDA GPU, and stores what they measure.

With --random-weights it needs only the two models' configs and tokenizers. The times are then as with real weights, and the
outputs mean nothing. There are six rounds of the live batcher, as in the stored run, and all are kept.
"""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from live_prediction import store

from batchlib import InputError, cli, live
from batchlib.live import machine
from batchlib.live.lab import ENCODER, GENERATOR

SIZES = "1,2,4,8,16,32,64,128,256"
SWEEPS = {"distilbert": ["--tokens", "16,64,256"], "resnet": []}


def save_random_models():
    """Into folders that have the models' names, which transformers prefers to a download."""
    import torch
    import transformers

    torch.manual_seed(0)
    for name, kind in {ENCODER: transformers.AutoModel, GENERATOR: transformers.AutoModelForCausalLM}.items():
        config, tokenizer = (
            transformers.AutoConfig.from_pretrained(name),
            transformers.AutoTokenizer.from_pretrained(name),
        )
        kind.from_config(config).save_pretrained(name)
        tokenizer.save_pretrained(name)


def measure(out, random_weights):
    with machine.session():
        machine.find_device("cuda")
    out.mkdir(parents=True)
    for name, options in SWEEPS.items():
        common = ["--random-weights", "--device", "cuda", "--batch-sizes", SIZES, "--out", str(out / f"{name}.csv")]
        if cli.main(["measure", name, *common, *options]):
            sys.exit(1)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if random_weights:
            save_random_models()
        lab = live.Experiments(live=True, device="cuda")
        lab.provenance["weights"] = "random" if random_weights else "pretrained"
        store(lab, out / "experiments.json")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/gpu"), help="a new folder (default: %(default)s)")
    parser.add_argument("--random-weights", action="store_true")
    args = parser.parse_args()
    try:
        measure(args.out.resolve(), args.random_weights)
    except InputError as error:
        print(f"Not run: {error}")
