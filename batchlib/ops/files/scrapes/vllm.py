"""vLLM's metrics by name, and their change between two scrapes. The names are in its v1/metrics/loggers.py."""

import math
import re
from itertools import pairwise

from batchlib.errors import InputError
from batchlib.ops.files.scrapes.histogram import Histogram
from batchlib.ops.files.scrapes.page import Page, Server, Values, add_up, subtract, swapped
from batchlib.ops.files.scrapes.vllm_window import Engine, Load, VllmWindow

FINISHED, PROMPT_TOKENS, OUTPUT_TOKENS = "vllm:request_success", "vllm:prompt_tokens", "vllm:generation_tokens"
PREEMPTIONS, QUERIES, HITS = "vllm:num_preemptions", "vllm:prefix_cache_queries", "vllm:prefix_cache_hits"
RUNNING, WAITING, CACHE_USE = "vllm:num_requests_running", "vllm:num_requests_waiting", "vllm:kv_cache_usage_perc"
STARTED = "vllm:generation_tokens_created"  # The time at which the counters began.
REJECTED = "vllm:admission_rejections"  # By the server as a whole, before any engine has the request.
STEP_TOKENS = "vllm:iteration_tokens_total"
FAILED = f'{FINISHED}{{finished_reason="abort"}}'  # "error" is counted with it.
TIMES = {
    "ttft": "vllm:time_to_first_token_seconds",
    "gap": "vllm:inter_token_latency_seconds",
    "tpot": "vllm:request_time_per_output_token_seconds",
    "latency": "vllm:e2e_request_latency_seconds",
    "queue": "vllm:request_queue_time_seconds",
}
PARTS = ("_bucket", "_sum", "_count")  # Of a histogram.
EARLIER_NAMES = {  # As in 0.8.5. Version 0.10.2 has both names of each.
    "vllm:gpu_cache_usage_perc": CACHE_USE,
    "vllm:gpu_prefix_cache_queries": QUERIES,
    "vllm:gpu_prefix_cache_hits": HITS,
    **{f"vllm:time_per_output_token_seconds{part}": TIMES["gap"] + part for part in PARTS},
}
GAUGES = {RUNNING, WAITING, CACHE_USE}
METRICS = {FINISHED, PROMPT_TOKENS, OUTPUT_TOKENS, PREEMPTIONS, QUERIES, HITS, STARTED, REJECTED}
METRICS |= GAUGES | EARLIER_NAMES.keys()
METRICS |= {name + part for name in (STEP_TOKENS, *TIMES.values()) for part in PARTS}
VLLM = Server("vLLM", "vllm:", "model_name", METRICS, GAUGES, work_done=OUTPUT_TOKENS)


def window(first: Page, second: Page, model: str) -> VllmWindow:
    def began_again(start: Values, end: Values) -> bool:
        rises = {name: end[name] - start[name] for name in (start.keys() & end.keys()) - GAUGES}
        fell = any(rise < 0 for name, rise in rises.items() if not name.endswith("_sum"))
        fell = fell or not all(map(_is_cumulative, _histograms(rises).values()))
        if STARTED not in rises:
            return fell
        if fell and rises[STARTED] <= 0:
            raise swapped(first, second)
        return rises[STARTED] > 0

    old, new = _engines(first, model), _engines(second, model)
    changes, restarted = subtract((first, second), model, old, new, began_again)
    total = add_up(changes)  # Cumulative counts add up exactly at the bounds that all engines have.
    histograms = _histograms(total)

    def whole(name: str) -> int | None:
        return round(total[name]) if name in total else None

    def ratio(name: str, over: str, scale: float = 1) -> float | None:
        # A request that the engine ends before it was scheduled adds a queue time far below zero.
        return scale * total[name] / total[over] if total.get(name, -1) >= 0 and total.get(over) else None

    means_ms = {key: ratio(f"{name}_sum", f"{name}_count", 1000) for key, name in TIMES.items()}
    return VllmWindow(
        model=model,
        requests=round(total.get(FINISHED, 0) - total.get(FAILED, 0)),
        failures=round(total.get(FAILED, 0)),
        rejections=max(_rejections(second, model) - _rejections(first, model), 0),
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
        cache_use=max(engine[CACHE_USE] for engine in changes) if CACHE_USE in total else None,
        restarted=restarted,
        loads=tuple(
            Load(round(engine[RUNNING]), round(engine[WAITING]), engine[CACHE_USE])
            for engine in (*old.values(), *new.values())
            if engine.keys() >= GAUGES
        ),
        engines=tuple(
            Engine(round(change[RUNNING]), round(change[WAITING]), round(change[OUTPUT_TOKENS]))
            for change in changes
            if RUNNING in change and WAITING in change
        ),
        histograms={key: histograms[name] for key, name in TIMES.items() if name in histograms},
    )


def _rejections(page: Page, model: str) -> int:
    return round(sum(sample.value for sample in page.models.get(model, []) if sample.name == REJECTED))


def _engines(page: Page, model: str) -> dict[str, Values]:
    """Each engine's values, under today's names and with the finish reasons added up. A bucket's name has its bound."""
    engines: dict[str, Values] = {}
    for name, labels, value in page.models.get(model, []):
        if name == REJECTED:
            continue
        identity = sorted(item for item in labels.items() if item[0] not in ("le", "finished_reason"))
        engine, name = engines.setdefault(str(identity), {}), EARLIER_NAMES.get(name, name)
        if name == FINISHED:
            failed = labels.get("finished_reason") in ("abort", "error")
            engine[FAILED] = engine.get(FAILED, 0) + (value if failed else 0)
            value += engine.get(FINISHED, 0)
        elif name.endswith("_bucket"):
            bound = labels.get("le", "")
            if not re.fullmatch(r"\+?Inf|\d+(\.\d*)?(e[-+]?\d+)?", bound, re.IGNORECASE):
                raise InputError(f'{page.path}: {name} needs a bound, such as le="0.5", not {bound[:40]!r}')
            name += f'{{le="{float(bound)}"}}'
        engine[name] = value
    for engine in engines.values() or [{}]:
        # Old versions leave a series out until it has something to count.
        required = [FINISHED] if engine.get(OUTPUT_TOKENS) else []
        for name in (*required, PROMPT_TOKENS, OUTPUT_TOKENS):
            if name not in engine:
                raise page.lacks(f"{name}_total", model)
        for name, histogram in _histograms(engine).items():
            if histogram.upper_ms[-1] != math.inf:
                raise page.lacks(f'{name}_bucket{{le="+Inf"}}', model)
            if not _is_cumulative(histogram):
                raise InputError(f"{page.path}: {name} has a count below the one before it, so it is not cumulative")
    return engines


def _histograms(values: Values) -> dict[str, Histogram]:
    buckets: dict[str, list[tuple[float, int]]] = {}
    for series, count in values.items():
        if match := re.fullmatch(r'(.*)_bucket\{le="(.*)"\}', series):
            buckets.setdefault(match[1], []).append((round(1000 * float(match[2]), 9), round(count)))
    return {name: Histogram(*zip(*sorted(pairs), strict=True)) for name, pairs in buckets.items()}


def _is_cumulative(histogram: Histogram) -> bool:
    return all(low <= high for low, high in pairwise(histogram.cumulative))
