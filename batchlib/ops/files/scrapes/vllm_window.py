"""What a vLLM server did between two scrapes, and which setting that points to."""

from dataclasses import dataclass
from typing import NamedTuple

from batchlib.errors import InputError
from batchlib.helpers.table import Table, figure_of
from batchlib.ops.files.scrapes.diagnosis import AFTER_RESTART, NO_CHANGE, SCRAPE_AGAIN, Diagnosed, Diagnosis
from batchlib.ops.files.scrapes.histogram import Histogram, in_words

TIMES = ("ttft", "queue", "gap", "tpot", "latency")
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


def _behind_the_queue(window: VllmWindow, queue: str) -> Diagnosis:
    found, step_tokens = _what_ran_out(window, queue), window.mean_step_tokens or 0
    return _with_full_steps(found, window, step_tokens) if step_tokens >= FULL_STEP_TOKENS else found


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


def _with_full_steps(found: Diagnosis, window: VllmWindow, step_tokens: float) -> Diagnosis:
    """Amends a diagnosis, since the token budget may be the limit. If the slots are, the number running stays put."""
    evidence = f"{found.evidence} The mean step already held {step_tokens:,.0f} tokens."
    running = [load.running for load in window.loads if load.waiting]
    varies = running and max(running) > 1.1 * min(running) + 1  # By more than a tenth, and one request.
    if found.points_to is None or (found.points_to == "slots" and varies):
        return Diagnosis(None, evidence, "Add replicas: larger batches would gain little.", overloaded=True)
    advice = f"{found.advice} Larger batches may gain little, and then you must add replicas."
    return Diagnosis(found.points_to, evidence, advice, overloaded=True)
