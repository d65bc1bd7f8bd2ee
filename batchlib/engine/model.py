"""A Llama-style language model. It knows nothing of requests: it takes one flat row of tokens, and asks for attention."""

from collections.abc import Callable
from typing import Any

import numpy as np

from batchlib.engine.files import Config, Files, Read
from batchlib.engine.text import ByteTokenizer, Tokenizer
from batchlib.errors import InputError

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = Config(vocabulary=4096, width=32, mlp_width=48, layers=2, heads=4, kv_heads=2, head_dim=8, longest=8192)

Array = Any  # NumPy's or torch's. This code uses only what the two have in common.
Attention = Callable[[int, Array, Array, Array], Array]


class Model:
    """`xp` is the library that holds the weights: NumPy for the device "cpu", and torch for any other."""

    def __init__(self, name: str, config: Config, read: Read, tokenizer: Tokenizer | ByteTokenizer, device: str):
        self.name, self.config, self.tokenizer, self.device = name, config, tokenizer, device
        self.xp = np if device == "cpu" else _torch_for(device)
        width, mlp_width = config.width, config.mlp_width
        query_width, key_width = config.heads * config.head_dim, config.kv_heads * config.head_dim

        def weights(name: str, *shape: int) -> Array:
            return self.place(np.ascontiguousarray(read(f"{name}.weight", shape).T))

        self.layers = [
            {
                "attention_norm": weights(f"model.layers.{layer}.input_layernorm", width),
                "query": weights(f"model.layers.{layer}.self_attn.q_proj", query_width, width),
                "key": weights(f"model.layers.{layer}.self_attn.k_proj", key_width, width),
                "value": weights(f"model.layers.{layer}.self_attn.v_proj", key_width, width),
                "output": weights(f"model.layers.{layer}.self_attn.o_proj", width, query_width),
                "mlp_norm": weights(f"model.layers.{layer}.post_attention_layernorm", width),
                "gate": weights(f"model.layers.{layer}.mlp.gate_proj", mlp_width, width),
                "up": weights(f"model.layers.{layer}.mlp.up_proj", mlp_width, width),
                "down": weights(f"model.layers.{layer}.mlp.down_proj", width, mlp_width),
            }
            for layer in range(config.layers)
        ]
        self.last_norm = weights("model.norm", width)
        self.embedding = weights("model.embed_tokens", config.vocabulary, width)
        self.head = self.embedding if config.tied else weights("lm_head", config.vocabulary, width)
        self.dtype = self.head.dtype

    @classmethod
    def tiny(cls, seed: int = 0, device: str = "cpu") -> "Model":
        """Random weights in float64. Its answers mean nothing, but they depend on every token and position."""
        random = np.random.default_rng(seed)

        def read(name: str, shape: tuple[int, ...]) -> Array:
            drawn = random.normal(size=shape)
            values = 1 + drawn / 4 if "norm" in name else drawn / shape[-1] ** 0.5
            return values.astype(np.float32) if device.startswith("mps") else values  # Apple's GPU has no float64.

        return cls("tiny", TINY, read, ByteTokenizer(), device)

    @classmethod
    def load(cls, name: str = SMOL, device: str = "cpu") -> "Model":
        """A Llama-style model in float32, from a folder or from Hugging Face. `device` may also be "cuda" or "mps"."""
        files = Files(str(name))
        return cls(files.name, files.config, files.read, Tokenizer(files), device)

    def __repr__(self) -> str:
        return f"{self.name}: {self.config.layers} layers, on {self.device}"

    def place(self, values: Any, dtype: Any = None) -> Array:
        """The values as an array on the model's device."""
        return self.xp.asarray(values, dtype=dtype, device=self.device)

    def forward(self, input_ids: Any, positions: Any, logits_indices: Any, attention: Attention) -> Array:
        """A score for every token that could come next, after each of the tokens at `logits_indices`.

        `attention(layer, queries, keys, values)` is the only place where one token meets another. Its arrays have
        the shape (tokens, heads, head_dim), with KV heads for keys and values. It returns one like the queries.
        """
        config, tokens = self.config, len(input_ids)
        speeds = config.rope_theta ** -np.linspace(0, 1, config.head_dim // 2, endpoint=False)
        angles = np.asarray(positions)[:, None, None] * speeds
        cos, sin = self.place(np.cos(angles), self.dtype), self.place(np.sin(angles), self.dtype)

        def heads(rows: Array, weights: Array) -> Array:
            return self._multiply(rows, weights).reshape(tokens, -1, config.head_dim)

        def rotate(vectors: Array) -> Array:
            """Turns pairs of numbers by angles that grow with the position. Only this tells the model the order."""
            first, second = vectors[..., : len(speeds)], vectors[..., len(speeds) :]
            return self.xp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

        state = self.embedding.T[self.place(input_ids)]
        for number, layer in enumerate(self.layers):
            rows = self._normalise(state, layer["attention_norm"])
            queries, keys = rotate(heads(rows, layer["query"])), rotate(heads(rows, layer["key"]))
            seen = attention(number, queries, keys, heads(rows, layer["value"]))
            state = state + self._multiply(seen.reshape(tokens, -1), layer["output"])

            rows = self._normalise(state, layer["mlp_norm"])
            half_gate = self._multiply(rows, layer["gate"]) / 2
            gate = half_gate * (1 + self.xp.tanh(half_gate))  # This is SiLU, in a form that cannot overflow.
            state = state + self._multiply(gate * self._multiply(rows, layer["up"]), layer["down"])
        return self._multiply(self._normalise(state[self.place(logits_indices)], self.last_norm), self.head)

    def _normalise(self, rows: Array, weights: Array) -> Array:
        return weights * rows / self.xp.sqrt((rows * rows).mean(axis=-1, keepdims=True) + self.config.epsilon)

    def _multiply(self, rows: Array, weights: Array) -> Array:
        """A CPU's kernels take rows in fours, so that three cost more than four. We pad with copies of the first."""
        spare = -len(rows) % 4
        if len(rows) == 1 or not spare:
            return rows @ weights
        return (self.xp.concatenate([rows] + [rows[:1]] * spare) @ weights)[:-spare]


def _torch_for(device: str) -> Any:
    try:
        import torch

        torch.zeros(1, device=device)
    except Exception as error:  # Each kind of device has an error of its own.
        why = str(error).partition("\n")[0][:200]
        raise InputError(f'torch cannot use the device {device!r} ({why}); "cpu" needs only NumPy') from None
    return torch
