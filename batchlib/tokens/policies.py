"""How a server that generates text shares its steps."""

from dataclasses import dataclass, field

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number


@dataclass(frozen=True)
class Continuous:
    """vLLM's V1 scheduler: chunked prefill, paged KV blocks, and preemption by recomputation.

    `max_seqs` is vLLM's `max_num_seqs`, and `token_budget` its `max_num_batched_tokens`. With `kv_blocks=None` the
    cache has no limit. Unless you say otherwise, `prefix_caching` is on for a workload that has prefix ids, as it is
    in vLLM. `scheduler.py` and `prefix_cache.py` have the rules.
    """

    max_seqs: int = 256
    token_budget: int = 2048
    kv_blocks: int | None = None
    block_size: int = 16
    prefix_caching: bool | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.prefix_caching not in (True, False, None):
            raise InputError(f"prefix_caching must be True or False, not {self.prefix_caching!r}")
        if self.prefix_caching and not self.can_cache:
            raise InputError(f"prefix_caching is modelled for Continuous only, not for {type(self).__name__}")
        for name in ("max_seqs", "token_budget", "block_size"):
            object.__setattr__(self, name, count(name, getattr(self, name)))
        for name in ("kv_blocks", "max_output"):
            if getattr(self, name, None) is not None:
                object.__setattr__(self, name, count(name, getattr(self, name)))

    @property
    def can_cache(self) -> bool:
        return not isinstance(self, Unchunked | Reserving | Static)


@dataclass(frozen=True)
class Unchunked(Continuous):
    """Each prompt is computed in one step, beside the decodes. A step's first prompt may exceed the budget."""


@dataclass(frozen=True)
class Reserving(Continuous):
    """On admission a request takes blocks for its input plus `max_output` tokens, so nobody is ever preempted.

    A longer output is rejected. With None, each request reserves for exactly its own output.
    """

    max_output: int | None = None


@dataclass(frozen=True)
class TGI(Reserving):
    """Text Generation Inference without chunked prefill: a prefill is a step of its own, which pauses every decode.

    It pauses once it can admit `waiting_served_ratio` times as many requests as are running, rounded down, or once
    `max_waiting_tokens` decode steps have passed since the last admission.
    """

    waiting_served_ratio: float = 0.3
    max_waiting_tokens: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        number("waiting_served_ratio", self.waiting_served_ratio)
        count("max_waiting_tokens", self.max_waiting_tokens, least=0)


@dataclass(frozen=True)
class Static(Continuous):
    """A free server takes up to `max_seqs` waiting requests, and returns them all when the longest has finished.

    Finished rows go on costing a decode at every step. The padding of prompts is not charged.
    """

    token_budget: int = field(default=10**15, init=False, repr=False)
    kv_blocks: int | None = field(default=None, init=False, repr=False)
