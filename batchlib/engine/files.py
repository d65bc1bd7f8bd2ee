"""Finding a model's files, and refusing a model that this engine would run wrongly."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchlib.errors import InputError

Read = Callable[[str, tuple[int, ...]], NDArray[Any]]  # Gives the weights that have this name and shape.

# What a config.json must say, if it says anything. Any other value needs a computation that `Model` lacks.
REQUIRED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "rope_type": "default",
    "rope_scaling": None,
    "rope_interleaved": False,
    "partial_rotary_factor": 1,
    "attention_bias": False,
    "mlp_bias": False,
    "quantization_config": None,
    "auto_map": None,
}


@dataclass(frozen=True)
class Config:
    vocabulary: int
    width: int
    mlp_width: int
    layers: int
    heads: int
    kv_heads: int
    head_dim: int
    longest: int  # The most tokens in a prompt and its answer.
    rope_theta: float = 10_000
    epsilon: float = 1e-6
    tied: bool = False  # Whether the embedding also gives the logits.
    stop_ids: tuple[int, ...] = ()


class Files:
    """The files in a folder, or else those of the model with that name on Hugging Face."""

    def __init__(self, name: str) -> None:
        import msgspec

        self.name = name
        said: dict[str, Any] = {"model_type": None} | self.settings("config.json")
        said |= said.get("rope_parameters") or {}
        for key, required in REQUIRED.items():
            if said.get(key, required) != required:
                raise InputError(f"the engine runs plain Llama models, and {name} has {key} = {said[key]!r:.80}")
        try:
            width, heads = said["hidden_size"], said["num_attention_heads"]
            stop_ids = (said | self.settings("generation_config.json", optional=True)).get("eos_token_id")
            config = Config(
                vocabulary=said["vocab_size"],
                width=width,
                mlp_width=said["intermediate_size"],
                layers=said["num_hidden_layers"],
                heads=heads,
                kv_heads=said.get("num_key_value_heads") or heads,
                head_dim=said.get("head_dim") or width // heads,
                longest=said["max_position_embeddings"],
                rope_theta=said.get("rope_theta", Config.rope_theta),
                epsilon=said["rms_norm_eps"],
                tied=said.get("tie_word_embeddings", False),
                stop_ids=() if stop_ids is None else tuple(np.ravel(stop_ids).tolist()),
            )
            self.config = msgspec.convert(vars(config), Config, strict=False)  # This checks each value's type.
        except (KeyError, TypeError, ZeroDivisionError, msgspec.ValidationError) as error:
            raise InputError(f"the config.json of {name} lacks a size, or has a bad one: {error}") from None
        self._refuse_too_large()

    def _refuse_too_large(self) -> None:
        """Before the download, and before the system kills a process that outgrows the memory."""
        import psutil

        config = self.config
        in_a_layer = 3 * config.mlp_width + 2 * (config.heads + config.kv_heads) * config.head_dim
        size = 4 * config.width * (config.layers * in_a_layer + config.vocabulary * (1 if config.tied else 2))
        free = psutil.virtual_memory().available
        if size > free:
            raise InputError(f"{self.name} takes {size / 1e9:.1f} GB in float32, and {free / 1e9:.1f} GB is free")

    def find(self, file: str) -> Path | None:
        """Where a file is, or None if the model has none. What was downloaded before needs no network."""
        if Path(self.name).is_dir():
            return Path(self.name, file) if Path(self.name, file).is_file() else None
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        try:
            known = try_to_load_from_cache(self.name, file)
            if known is not None:
                return Path(known) if isinstance(known, str) else None
            return Path(hf_hub_download(self.name, file))
        except errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:  # The hub and the network have errors of their own.
            raise InputError(
                f"{self.name} is not a folder, and its {file} could not be downloaded from Hugging Face "
                f"({type(error).__name__}); check the name and the connection"
            ) from None

    def path(self, file: str) -> Path:
        found = self.find(file)
        if not found:
            raise InputError(f"{self.name} has no {file}")
        return found

    def settings(self, file: str, optional: bool = False) -> dict[str, Any]:
        if optional and not self.find(file):
            return {}
        path = self.path(file)
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            raise InputError(f"the {file} of {self.name} is not a JSON object") from None

    @cached_property
    def _shards(self) -> dict[str, str]:
        """The file of each weight, if they are in several."""
        if self.find("model.safetensors"):
            return {}
        return dict(self.settings("model.safetensors.index.json", optional=True).get("weight_map", {}))

    def read(self, weight: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
        import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
        from safetensors import SafetensorError, safe_open

        path = self.path(self._shards.get(weight, "model.safetensors"))
        try:
            with safe_open(path, "numpy") as file:
                values = file.get_tensor(weight)
        except SafetensorError as error:
            raise InputError(f"could not read {weight} of {self.name}: {error}") from None
        if values.shape != shape:
            raise InputError(f"{weight} of {self.name} has the shape {values.shape}, but its config says {shape}")
        return np.asarray(values, np.float32)


def is_downloaded(name: str) -> bool:
    """Whether a model's weights are in Hugging Face's cache on this machine."""
    with suppress(ImportError):  # In a browser, there is no such library.
        from huggingface_hub import try_to_load_from_cache

        return isinstance(try_to_load_from_cache(name, "model.safetensors"), str)
    return False
