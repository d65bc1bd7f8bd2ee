"""What a model's shape and a GPU's data sheet say about memory and time."""

from dataclasses import dataclass

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number
from batchlib.tokens.costs import attention_pairs


@dataclass(frozen=True)
class ModelShape:
    """`kv_heads` is `num_key_value_heads` in a model's config.json, which is often fewer than its attention heads.

    Give `attention_heads` too, and the roofline counts attention's arithmetic.
    """

    parameters: float
    layers: int
    kv_heads: int
    head_dim: int
    weight_bytes: float = 2
    kv_bytes: float = 2
    attention_heads: int | None = None

    def __post_init__(self) -> None:
        for name in ("layers", "kv_heads", "head_dim"):
            count(name, getattr(self, name))
        for name in ("parameters", "weight_bytes", "kv_bytes"):
            number(name, getattr(self, name), positive=True)
        if self.attention_heads is not None:
            count("attention_heads", self.attention_heads)

    @property
    def kv_bytes_per_token(self) -> float:
        """A key and a value for each head of each layer."""
        return 2 * self.layers * self.kv_heads * self.head_dim * self.kv_bytes


def roofline_ms(
    model: ModelShape, tb_per_s: float, tflops: float, tokens: int, context_tokens: int = 0, *, prefill: bool = False
) -> float:
    """The least that a step can take: the longer of its reading and its arithmetic. Overheads are left out.

    It reads the weights and the `context_tokens` that its requests have in the cache, and does two operations per
    parameter for each of its `tokens`. Those are decodes of separate requests or, with `prefill`, part of one prompt.
    Attention does four more for each number in each head of each layer, for each token that a token looks back at.
    """
    tokens, context_tokens = count("tokens", tokens), count("context_tokens", context_tokens, least=0)
    if prefill and model.attention_heads is None:
        raise InputError("a prefill's roofline needs the model's attention_heads: num_attention_heads in config.json")
    pairs = attention_pairs(context_tokens, tokens) if prefill else context_tokens
    attention = 4 * model.layers * (model.attention_heads or 0) * model.head_dim * pairs
    read_bytes = model.parameters * model.weight_bytes + context_tokens * model.kv_bytes_per_token
    read_s = read_bytes / (1e12 * number("tb_per_s", tb_per_s, positive=True))
    compute_s = (2 * model.parameters * tokens + attention) / (1e12 * number("tflops", tflops, positive=True))
    return 1000 * max(read_s, compute_s)
