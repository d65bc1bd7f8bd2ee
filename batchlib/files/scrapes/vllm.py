"""vLLM's metrics by name, and their change between two scrapes. The names are in its v1/metrics/loggers.py."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from batchlib.errors import InputError
from batchlib.files.scrapes.histogram import Histogram
from batchlib.files.scrapes.page import Page, Sample, choose, read_samples, swapped
from batchlib.files.scrapes.vllm_window import Load, VllmWindow

FINISHED, PROMPT_TOKENS, OUTPUT_TOKENS = REQUIRED = ("request_success", "prompt_tokens", "generation_tokens")
PREEMPTIONS, QUERIES, HITS = "num_preemptions", "prefix_cache_queries", "prefix_cache_hits"
RUNNING, WAITING, CACHE_USE = GAUGES = ("num_requests_running", "num_requests_waiting", "kv_cache_usage_perc")
STARTED = "generation_tokens_created"  # The time at which the counters began.
STEP_TOKENS = "iteration_tokens_total"
FAILED = "failed"  # Ours: the part of `request_success` that did not succeed.
TIMES = {
    "ttft": "time_to_first_token_seconds",
    "gap": "inter_token_latency_seconds",
    "tpot": "request_time_per_output_token_seconds",
    "latency": "e2e_request_latency_seconds",
    "queue": "request_queue_time_seconds",
}
# As in 0.8.5. Version 0.10.2 has both names of each.
EARLIER_NAMES = {
    "gpu_cache_usage_perc": CACHE_USE,
    "gpu_prefix_cache_queries": QUERIES,
    "gpu_prefix_cache_hits": HITS,
    "time_per_output_token_seconds": TIMES["gap"],
}

_NAMES = (*REQUIRED, PREEMPTIONS, QUERIES, HITS, *GAUGES, STARTED, STEP_TOKENS, *TIMES.values(), *EARLIER_NAMES)
_WANTED = re.compile(rf"vllm[:_]((?:{'|'.join(_NAMES)})(?:_bucket|_sum|_count)?)(?:_total)?(?![\w:])")

Buckets = dict[float, float]  # Cumulative counts, by upper bound.


@dataclass
class Engine:
    """One engine's values, in a scrape or over a window."""

    counters: dict[str, float] = field(default_factory=dict)
    gauges: dict[str, float] = field(default_factory=dict)
    buckets: dict[str, Buckets] = field(default_factory=dict)
    started_s: float | None = None

    def series(self) -> set[str]:
        bounds = [f'{name}{{le="{bound}"}}' for name, buckets in self.buckets.items() for bound in buckets]
        return {*self.counters, *self.gauges, *bounds}


def window(first: Page, second: Page, model: str | None) -> VllmWindow:
    before, after = read_samples(first, second, _WANTED, "model_name")
    model = choose("model", model, {each.model for each in before}, {each.model for each in after}, second.path)
    old, new = _engines(first, before, model), _engines(second, after, model)

    changes, restarted = [], bool(old.keys() - new.keys())
    for key, end in new.items():
        start = old.get(key, Engine())
        change = _minus(end, start)
        if start.started_s is not None and end.started_s is not None:
            began_again = end.started_s > start.started_s
            if not began_again and (end.started_s < start.started_s or _fell(change)):
                raise swapped(first, second)
        else:
            began_again = _fell(change)
        if began_again:
            change, restarted = end, True
        elif start.counters.get(OUTPUT_TOKENS) and (odd := sorted(start.series() ^ end.series())):
            short, whole = (second, first) if odd[0] in start.series() else (first, second)
            raise InputError(f"{short.path} lacks vllm:{odd[0]}, which {whole.path} has; was it cut off?")
        changes.append(change)
    loads = [_load(engine) for engine in (*old.values(), *new.values()) if len(engine.gauges) == len(GAUGES)]
    return _window(model, changes, tuple(loads), restarted)


def _engines(page: Page, samples: list[Sample], model: str) -> dict[object, Engine]:
    """The model's engines, told apart by their labels, under today's names and with the finish reasons added up."""
    samples = [sample for sample in samples if sample.model == model]
    engines: dict[object, Engine] = {}
    source: dict[object, str] = {}
    for sample in samples:
        labels = dict(sample.labels)
        bound, reason = labels.pop("le", ""), labels.pop("finished_reason", None)
        key = frozenset(labels.items())
        engine, name = engines.setdefault(key, Engine()), _todays(sample.name)
        if source.setdefault((key, name), sample.name) != sample.name:
            continue  # It has been read under its other name.
        if name == STARTED:
            engine.started_s = sample.value
        elif name in GAUGES:
            engine.gauges[name] = sample.value
        elif name.endswith("_bucket"):
            engine.buckets.setdefault(name, {})[_bound(page, name, bound)] = sample.value
        else:
            engine.counters[name] = engine.counters.get(name, 0) + sample.value
        if name == FINISHED:
            failed = sample.value if reason in ("abort", "error") else 0
            engine.counters[FAILED] = engine.counters.get(FAILED, 0) + failed
    for engine in engines.values() or [Engine()]:
        _check(page, engine, model)
    return engines


def _todays(name: str) -> str:
    for earlier, today in EARLIER_NAMES.items():
        if name.startswith(earlier):
            return today + name.removeprefix(earlier)
    return name


def _bound(page: Page, name: str, label: str) -> float:
    if not re.fullmatch(r"\+?Inf|\d+(\.\d*)?(e[-+]?\d+)?", label, re.IGNORECASE):
        raise InputError(f'{page.path}: vllm:{name} needs a bound, such as le="0.5", not {label[:40]!r}')
    return float(label)


def _check(page: Page, engine: Engine, model: str) -> None:
    # Old versions leave a series out until it has something to count.
    required = REQUIRED if engine.counters.get(OUTPUT_TOKENS) else (PROMPT_TOKENS, OUTPUT_TOKENS)
    if missing := [name for name in required if name not in engine.counters]:
        raise InputError(f"{page.path} lacks vllm:{missing[0]}_total for {model!r}; was it cut off?")
    for name, buckets in engine.buckets.items():
        if math.inf not in buckets:
            raise InputError(f'{page.path} lacks vllm:{name}{{le="+Inf"}} for {model!r}; was it cut off?')
        if not _is_cumulative(buckets):
            raise InputError(f"{page.path}: vllm:{name} has a count below the one before it, so it is not cumulative")


def _is_cumulative(buckets: Buckets) -> bool:
    return all(low <= high for low, high in pairwise([0, *(buckets[bound] for bound in sorted(buckets))]))


def _minus(end: Engine, start: Engine) -> Engine:
    counters = {name: value - start.counters.get(name, 0) for name, value in end.counters.items()}
    buckets = {}
    for name, counts in end.buckets.items():
        earlier = start.buckets.get(name, {})
        # Other bounds cannot be subtracted. Such a pair is either a restart or refused.
        if not earlier or earlier.keys() == counts.keys():
            buckets[name] = {bound: count - earlier.get(bound, 0) for bound, count in counts.items()}
    return Engine(counters, end.gauges, buckets)


def _fell(change: Engine) -> bool:
    counts = [value for name, value in change.counters.items() if not name.endswith("_sum")]
    return min(counts) < 0 or not all(map(_is_cumulative, change.buckets.values()))


def _load(engine: Engine) -> Load:
    return Load(round(engine.gauges[RUNNING]), round(engine.gauges[WAITING]), engine.gauges[CACHE_USE])


def _histogram(engines: list[Buckets]) -> Histogram | None:
    """Cumulative counts add up exactly at the bounds that all engines have."""
    bounds = sorted(set.intersection(*map(set, engines)))
    counts = tuple(round(sum(buckets[bound] for buckets in engines)) for bound in bounds)
    return Histogram(tuple(round(1000 * bound, 9) for bound in bounds), counts) if bounds else None


def _window(model: str, engines: list[Engine], loads: tuple[Load, ...], restarted: bool) -> VllmWindow:
    values = [engine.counters | engine.gauges for engine in engines]
    total = {name: sum(each[name] for each in values) for name in set.intersection(*map(set, values))}

    def whole(name: str) -> int | None:
        return round(total[name]) if name in total else None

    def ratio(name: str, over: str, scale: float = 1) -> float | None:
        # A request that the engine ends before it was scheduled adds a queue time far below zero.
        return scale * total[name] / total[over] if total.get(name, -1) >= 0 and total.get(over) else None

    means_ms = {key: ratio(f"{name}_sum", f"{name}_count", 1000) for key, name in TIMES.items()}
    found = {
        key: _histogram([each.buckets.get(f"{name}_bucket", {}) for each in engines]) for key, name in TIMES.items()
    }
    return VllmWindow(
        model=model,
        requests=round(total.get(FINISHED, 0) - total.get(FAILED, 0)),
        failures=round(total.get(FAILED, 0)),
        prompt_tokens=round(total[PROMPT_TOKENS]),
        output_tokens=round(total[OUTPUT_TOKENS]),
        mean_ttft_ms=means_ms["ttft"],
        mean_queue_ms=means_ms["queue"],
        mean_tpot_ms=means_ms["tpot" if f"{TIMES['tpot']}_sum" in total else "gap"],
        mean_gap_ms=means_ms["gap"],
        mean_latency_ms=means_ms["latency"],
        mean_step_tokens=ratio(f"{STEP_TOKENS}_sum", f"{STEP_TOKENS}_count"),
        preemptions=whole(PREEMPTIONS),
        prefix_hit_rate=ratio(HITS, QUERIES),
        running=whole(RUNNING),
        waiting=whole(WAITING),
        cache_use=max(each[CACHE_USE] for each in values) if CACHE_USE in total else None,
        restarted=restarted,
        loads=loads,
        histograms={key: histogram for key, histogram in found.items() if histogram},
    )
