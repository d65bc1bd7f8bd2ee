"""Judging a learner's router, and finding out what it looks at."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from batchlib.tokens import Generation, ReplicaState

from ..pictures import Bar, Rows, beside
from .given import BLOCK, REPLICAS, Moment, Trace, serve

Ask = Callable[[Moment], list[int] | None]
BUILT_IN = ("round_robin", "least_loaded", "prefix")
PROMPT, CACHED = 4400, 4096


@lru_cache(256)
def outcome(kind: str, seed: int, choices: tuple[int, ...]) -> Generation:
    return serve(Trace(kind, seed), lambda request, _: choices[request.index])


@lru_cache(64)
def best_built_in(kind: str, seed: int) -> tuple[str, Generation]:
    runs = {name: serve(Trace(kind, seed), name) for name in BUILT_IN}
    return min(runs.items(), key=lambda named: named[1].ttft_ms.mean())


def times_the_best(run: Generation, trace: Trace) -> float:
    return float(run.ttft_ms.mean() / best_built_in(trace.kind, trace.seed)[1].ttft_ms.mean())


def objection(choices: list[int], trace: Trace) -> str | None:
    run = outcome(trace.kind, trace.seed, tuple(choices))
    if (ratio := times_the_best(run, trace)) <= trace.band:
        return None
    name, best = best_built_in(trace.kind, trace.seed)
    return (
        f'Your mean TTFT is {run.ttft_ms.mean():,.0f} ms, which is {ratio:.2f} times that of the "{name}" router. '
        f"This check allows {trace.band:g}. Your hit rate is {run.hit_rate:.0%} against its {best.hit_rate:.0%}, and "
        f"your busiest replica gets {_busiest(run):.0%} of the requests against its {_busiest(best):.0%}."
    )


def retell(choices: list[int]) -> str:
    *others, last = (str(choices.count(number)) for number in range(REPLICAS))
    return f"sent {', '.join(others)} and {last} requests to the {REPLICAS} replicas"


def _busiest(run: Generation) -> float:
    return float(np.bincount(run.replica).max() / len(run))


def state(requests: int = 0, prefill: int = 0, cached: int = 0, waiting: int = 0) -> ReplicaState:
    return ReplicaState(waiting, requests, prefill, cached, 1000)


def takes(ask: Ask, special: ReplicaState, others: ReplicaState) -> list[bool]:
    """Whether the router picks the one replica that differs, in each place that it could have in the list."""
    picks = []
    for place in range(REPLICAS):
        replicas = tuple(special if at == place else others for at in range(REPLICAS))
        if (chosen := ask(Moment(PROMPT, replicas))) is None:
            raise LookupError("the router fails on this experiment, so it shows nothing")
        picks.append(chosen == [place])
    return picks


def too_few_hits(ask: Ask) -> str | None:
    holds = f"has {CACHED:,} of a prompt's {PROMPT:,} tokens"
    if not any(picks := takes(ask, state(cached=CACHED), state())):
        return f"When all the replicas are idle and just one {holds}, you never pick that one. A hit takes work away."
    if not all(picks):
        return (
            f"Your choice goes by place in the list: of idle replicas, the one that {holds} wins only in some places."
        )
    if not all(takes(ask, state(1, 0, CACHED), state())):
        return (
            f"You pass over a replica that {holds} because it is decoding one request. That costs far less than "
            "computing those tokens again."
        )
    if not all(takes(ask, state(1, 500, CACHED), state())):
        return f"You pass over a replica that {holds} to avoid a wait for 500 tokens, and so compute {CACHED:,} more."
    if not all(takes(ask, state(5, 0, CACHED), state(1))):
        return (
            f"You pass over a replica that {holds} because it has five requests and the others have one. "
            "But all five are decoding, which hardly delays a first token."
        )
    return None


def too_much_queueing(ask: Ask) -> str | None:
    if any(takes(ask, state(2, 40_000, CACHED, waiting=10), state())):
        return (
            f"To hit on {CACHED:,} tokens, you send a request behind 40,000 tokens of other prompts, while three "
            "replicas are idle."
        )
    if not all(takes(ask, state(1, 0, CACHED), state(1, 6000, CACHED))):
        return (
            "When the replicas differ only in `prefill_tokens`, which is 0 on one and 6,000 on the others, you do not "
            "always pick the one with none."
        )
    if any(takes(ask, state(1, 2000, BLOCK), state())):
        return f"To hit on only {BLOCK} tokens, you send a request behind 2,000, while three replicas are idle."
    if any(takes(ask, state(2, 7000, CACHED), state())):
        return f"To hit on {CACHED:,} tokens, you send a request behind 7,000, while three replicas are idle."
    if not all(takes(ask, state(5, 0, CACHED), state(1, 3000, CACHED))):
        return (
            "With the same hits everywhere, you send a request behind 3,000 tokens of prefill rather than beside "
            "five requests that are decoding, which hardly delay a first token."
        )
    return None


def examine(ask: Ask, choices: list[int], trace: Trace) -> str | None:
    """Tries single decisions, starting with the kind that this traffic's result points to."""
    if all(takes(ask, state(2, 40_000, waiting=10), state())):
        return "When nothing hits anywhere, you pick the replica with the most work ahead, while the others are idle."
    yours, best = outcome(trace.kind, trace.seed, tuple(choices)), best_built_in(trace.kind, trace.seed)[1]
    if trace.kind == "questions about one document" or yours.hit_rate > best.hit_rate + 0.1:
        return too_much_queueing(ask) or too_few_hits(ask)
    return too_few_hits(ask) or too_much_queueing(ask)


def draw(choices: list[int], _: object, trace: Trace) -> Any:
    def rows(run: Generation) -> Rows:
        bars = {}
        for number in range(REPLICAS):
            here = run.replica == number
            hit = run.cached_tokens[here].sum() / 1000
            computed = np.asarray(run.work.input_tokens)[here].sum() / 1000 - hit
            bars[f"replica {number}"] = [Bar(0, computed, "prefill"), Bar(computed, hit, "service")]
        return bars

    name, best = best_built_in(trace.kind, trace.seed)
    yours = outcome(trace.kind, trace.seed, tuple(choices))
    titles = f"Yours: TTFT {yours.ttft_ms.mean():,.0f} ms", f"{name}: TTFT {best.ttft_ms.mean():,.0f} ms"
    busiest = f"replica {np.bincount(yours.replica).argmax()}"
    key = {"prefill": "computed", "service": "hit"}
    return beside(rows(yours), rows(best), "prompt tokens (thousands)", key, titles, marked=[busiest])
