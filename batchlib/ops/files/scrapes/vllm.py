"""What a vLLM server did between two scrapes, and what that points to. The names are in its v1/metrics/loggers.py."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from batchlib.errors import InputError
from batchlib.helpers.table import Table, figure_of
from batchlib.ops.files.scrapes.diagnosis import AFTER_RESTART, NO_CHANGE, SCRAPE_AGAIN, Diagnosed, Diagnosis
from batchlib.ops.files.scrapes.histogram import Histogram, in_words
from batchlib.ops.files.scrapes.page import Page, Server, Values, add_up, subtract, swapped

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
RESTARTED = "An engine restarted or went away, so the work before that is missing. Or are the scrapes swapped?"

FEWEST_REQUESTS = 20
FULL_CACHE = 0.8  # A prompt waits until all of it fits, so the cache holds a queue back before it is quite full.
FULL_STEP_TOKENS = 200  # About where a GPU's arithmetic takes as long as its reading of the weights.
FAILING = 0.01  # Of the requests. With more than this lost, no p99 target is met.
SHORT_QUEUE = 4  # So many may wait, or a quarter of those that run, just for the next step.
STALL = 4  # Decodes stall if the p99 gap between tokens is so many times the median.


class Load(NamedTuple):
    """One engine's gauges in one scrape."""

    running: int
    waiting: int
    cache_use: float


class Engine(NamedTuple):
    """One engine's gauges in the second scrape, and the tokens that it made in the window."""

    running: int
    waiting: int
    output_tokens: int


@dataclass(frozen=True, repr=False)
class VllmWindow(Diagnosed):
    """A model's work between two scrapes, over all engines. A value is None if it is undefined or was not published.

    `failures` are the requests that the engine ended with "abort" or "error", and `requests` are the others that ended.
    `rejections` were turned away at a full queue.
    `running`, `waiting` and `cache_use` are the second scrape's; `cache_use` is the fullest engine's, from 0 to 1.
    `loads` has those three for each engine in each scrape.

    It `points_to` "failures", "stall", "routing", "slots", "cache", "prefill" or, only if all looks well, "nothing".
    """

    model: str
    requests: int
    failures: int
    rejections: int
    prompt_tokens: int
    output_tokens: int
    mean_ttft_ms: float | None
    mean_queue_ms: float | None
    mean_tpot_ms: float | None
    mean_gap_ms: float | None
    mean_latency_ms: float | None
    mean_step_tokens: float | None
    preemptions: int | None
    prefix_hit_rate: float | None
    running: int | None
    waiting: int | None
    cache_use: float | None
    restarted: bool
    loads: tuple[Load, ...]
    engines: tuple[Engine, ...]
    histograms: dict[str, Histogram]

    def bracket(self, time: str, percent: float) -> tuple[float, float] | None:
        """The bounds in ms of the bucket that holds a percentile of "ttft", "queue", "gap", "tpot" or "latency"."""
        if time not in TIMES:
            raise InputError(f"there is no time {time!r}; choose from {', '.join(TIMES)}")
        return self.histograms[time].bracket(percent) if time in self.histograms else None

    @property
    def overloaded(self) -> bool:
        """Whether requests queue behind steps that are full already, so that it may take more replicas."""
        return self._diagnosis().overloaded

    def _diagnosis(self) -> Diagnosis:
        """Is something broken? If not, is there a queue, and what holds it back? If not, do decodes stall?"""
        if self.restarted:
            return AFTER_RESTART
        found = _what_broke(self)
        if found:
            return found
        queue_ms, ttft_ms, step_tokens = self.mean_queue_ms, self.mean_ttft_ms, self.mean_step_tokens
        # vLLM records a queue time only when its request ends, so a growing queue shows first in the gauge.
        if _is_long(self.waiting or 0, self.running or 0):
            return _behind_the_queue(self, f"The queue holds {self.waiting:,} at the second scrape")
        if self.requests < FEWEST_REQUESTS:
            return Diagnosis(None, f"Fewer than {FEWEST_REQUESTS} requests ended in the window.", SCRAPE_AGAIN)
        if queue_ms is None or ttft_ms is None or None in (step_tokens, self.preemptions, self.waiting):
            lacking = "the queue's length or time, the TTFT, the tokens in a step or the preemptions"
            return Diagnosis(None, f"The scrapes lack {lacking}.", SCRAPE_AGAIN)

        queue = (
            f"Requests queued for {figure_of(queue_ms)} ms on average, against a mean TTFT of {figure_of(ttft_ms)} ms"
        )
        if queue_ms > ttft_ms / 2 or (self.preemptions or 0) > FAILING * self.requests:
            return _behind_the_queue(self, queue)

        usual, slow = self.bracket("gap", 50), self.bracket("gap", 99)
        if usual is None or slow is None:
            return Diagnosis(None, f"{queue}, but the scrapes have no gaps between tokens.", SCRAPE_AGAIN)
        evidence = (
            f"{queue}. The median gap between tokens is {in_words(usual)} ms, and the p99 is {in_words(slow)} ms."
        )
        if slow[0] >= STALL * usual[1]:
            return Diagnosis(
                "prefill", evidence, "Lower --max-num-batched-tokens, so that long prompts run in smaller chunks."
            )
        return Diagnosis("nothing", evidence, NO_CHANGE)

    def _table(self) -> Table:
        hidden = ("model", "restarted", "loads", "engines", "histograms")
        rows = [(key, value) for key, value in vars(self).items() if key not in hidden]
        for time in ("ttft", "queue", "gap", "latency"):
            for percent in (50, 99):
                if bracket := self.bracket(time, percent):
                    rows.append((f"p{percent}_{time}_ms", in_words(bracket)))
        return Table(("model", self.model), rows, RESTARTED if self.restarted else "")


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
    changes, restarted = subtract(first, second, model, old, new, began_again)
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
        rejections=max(round(second.total(REJECTED, model) - first.total(REJECTED, model)), 0),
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


def _is_long(waiting: int, running: int) -> bool:
    return waiting > max(SHORT_QUEUE, running / 4)


def _what_broke(window: VllmWindow) -> Diagnosis | None:
    """Lost requests, an engine that has stopped, or one that gets no work. Each makes the means look well."""
    lost = window.failures + window.rejections
    sent = lost + window.requests
    if lost > FAILING * sent:
        evidence = f"Of {sent:,} requests, {window.failures:,} failed and {window.rejections:,} were turned away."
        advice = "See the server's log. An abort is a caller who gave up, as on a timeout."
        if window.rejections > window.failures:
            advice = "The queue was full: add replicas, or raise --max-num-queued-reqs if callers can wait."
        return Diagnosis("failures", evidence, advice)
    for engine in window.engines:
        held = engine.running + engine.waiting
        if not engine.output_tokens and held > 1:  # One may have only just come.
            evidence = (
                f"An engine made no token, though it has {engine.running:,} running and {engine.waiting:,} waiting."
            )
            return Diagnosis("stall", evidence, "Unless the two files are one scrape, it has stalled: see its log.")
    queued = [engine.waiting for engine in window.engines if _is_long(engine.waiting, engine.running)]
    if queued and any(engine.running + engine.waiting == 0 for engine in window.engines):
        evidence = f"One engine is full, with {max(queued):,} waiting, while another is idle."
        return Diagnosis(
            "routing", evidence, "Spread the requests over the engines: check the router or load balancer."
        )
    return None


def _what_ran_out(window: VllmWindow, queue: str) -> Diagnosis:
    more_cache = "Enlarge the KV cache: raise --gpu-memory-utilization, or set --kv-cache-dtype fp8."
    if window.preemptions:
        return Diagnosis("cache", f"{queue}, and there were {window.preemptions:,} preemptions.", more_cache)
    queued = [load for load in window.loads if load.waiting]
    if not queued:
        return Diagnosis(None, f"{queue}, but neither scrape shows one waiting.", SCRAPE_AGAIN)
    load = max(queued, key=lambda load: load.cache_use)
    evidence = f"{queue}. {load.waiting:,} waited while {load.running:,} ran, with the cache {load.cache_use:.0%} full."
    if load.cache_use >= FULL_CACHE:
        return Diagnosis("cache", evidence, more_cache)
    return Diagnosis("slots", evidence, "Raise --max-num-seqs.")


def _behind_the_queue(window: VllmWindow, queue: str) -> Diagnosis:
    """With full steps, the token budget may be the limit. If the slots are, the number running stays put."""
    found, step_tokens = _what_ran_out(window, queue), window.mean_step_tokens or 0
    if step_tokens < FULL_STEP_TOKENS:
        return found
    evidence = f"{found.evidence} The mean step already held {step_tokens:,.0f} tokens."
    running = [load.running for load in window.loads if load.waiting]
    varies = running and max(running) > 1.1 * min(running) + 1  # By more than a tenth, and one request.
    if found.points_to is None or (found.points_to == "slots" and varies):
        return Diagnosis(None, evidence, "Add replicas: larger batches would gain little.", overloaded=True)
    advice = f"{found.advice} Larger batches may gain little, and then you must add replicas."
    return Diagnosis(found.points_to, evidence, advice, overloaded=True)
