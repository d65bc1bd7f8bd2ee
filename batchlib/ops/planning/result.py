"""What a planner recommends, for a person and for a program."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from typing import Literal, TypedDict

from batchlib.errors import InputError
from batchlib.helpers.numeric import number
from batchlib.helpers.table import Table, fill
from batchlib.ops.planning.criteria import Percentile
from batchlib.ops.planning.log import Reading, in_words

Curves = tuple[list[float], dict[str, list[float]]]
Reason = Literal["too_slow", "margin", "bursts", "overloaded", "too_long", "unmeasured"]


class Baseline(TypedDict):
    overloaded: bool
    predicted_ms: float | None
    busy_ms: float


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan:
    """What every plan has. A field that does not apply, such as the `config` of one that is not feasible, is None.

    `details` are the lines of the printed report, and `curves` works out the picture when it is asked for.
    """

    read: Reading
    feasible: bool = False
    verdict: str = ""
    server: str
    percentile: float
    requests: int
    rate_per_s: float
    config: str | None = None
    percentiles: dict[str, Percentile] | None = None
    load: float | None = None
    headroom: float | None = None
    binding_limit: str | None = None
    price_per_hour: float | None = None
    cost_per_million_requests: float | None = None
    reason: Reason | None = None
    warnings: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    targets: dict[str, float]  # In ms, by what each limits.
    details: list[tuple[str, str]] = field(default_factory=list)
    curves: Callable[[], Curves] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not 1 < number("percentile", self.percentile) <= 100:
            raise InputError(f"percentile must be above 1 and at most 100, as in 99 for p99, not {self.percentile:g}")
        if self.price_per_hour is not None:
            object.__setattr__(self, "price_per_hour", number("price_per_hour", self.price_per_hour))

    def cost_per_million(self, instances: int, per_request: float = 1) -> float | None:
        """The price of a million requests, or of a million things of which each request has `per_request`."""
        if self.price_per_hour is None:
            return None
        return 1e6 * self.price_per_hour * instances / (3600 * (self.rate_per_s * per_request))

    def to_json(self) -> str:
        """The object that `--json` prints: the fields that apply."""
        hidden = ("targets", "details", "curves")
        facts = {name: value for name, value in vars(self).items() if value is not None and name not in hidden}
        if not self.feasible:
            facts.setdefault("nearest_target_ms", None)
        finite = json.loads(json.dumps(facts), parse_constant=lambda _: None)  # JSON has no infinity or NaN.
        return json.dumps(finite, indent=2)

    def __repr__(self) -> str:
        width = max((len(label) for label, _ in self.details), default=0) + 2
        rows = [
            fill(text, initial_indent=label.ljust(width), subsequent_indent=" " * width) for label, text in self.details
        ]
        notes = [fill(note, initial_indent="- ", subsequent_indent="  ") for note in self.assumptions]
        parts = [
            fill(in_words(self.read)),
            fill(self.verdict),
            *(fill(f"Warning: {text}") for text in self.warnings),
            self.config,
            "\n".join(rows),
            "\n".join(notes),
        ]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        config = f'<pre style="word-break:normal">{escape(self.config)}</pre>' if self.config else ""
        table = Table((), self.details)._repr_html_().replace("text-align:right", "text-align:left")
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.assumptions)
        warnings = "".join(f"<p>Warning: {escape(text)}</p>" for text in self.warnings)
        opening = f"<p>{escape(in_words(self.read))}</p><p><strong>{escape(self.verdict)}</strong></p>"
        return f"{opening}{warnings}{config}{table}<ul>{notes}</ul>"


@dataclass(frozen=True, repr=False, kw_only=True)
class BatchPlan(Plan):
    """For Triton or Ray Serve."""

    target_ms: float
    prefer: str
    pad_to_tokens: int | None = None
    max_batch: int | None = None
    max_wait_ms: float | None = None
    instances: int | None = None
    predicted_ms: float | None = None
    mean_ms: float | None = None
    confirmed_ms: float | None = None
    busy_ms: float | None = None
    alternative: dict[str, float] | None = None  # What the other preference chooses, on the same instances.
    baselines: dict[str, Baseline] | None = None
    counters: dict[str, float] | None = None
    nearest_target_ms: float | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class VllmPlan(Plan):
    """Its times are by "ttft", "tpot" and "latency"."""

    targets_ms: dict[str, float]
    max_num_seqs: int | None = None
    max_num_batched_tokens: int | None = None
    kv_blocks: int | None = None
    block_size: int | None = None
    prefix_caching: bool | None = None
    replicas: int | None = None
    router: str | None = None
    predicted_ms: dict[str, float] | None = None
    mean_ms: dict[str, float] | None = None
    preemptions: int | None = None
    hit_rate: float | None = None
    cost_per_million_output_tokens: float | None = None
    nearest_target_ms: dict[str, float] | None = None
