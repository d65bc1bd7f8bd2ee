"""Workloads to experiment with. The same seed always gives the same traffic."""

from typing import Any

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, Ints, count, number
from batchlib.workload import Workload, select, span_ms

__all__ = ["bursty", "conversations", "even", "lengths", "poisson", "rescale", "window"]

MAX_REQUESTS = 50_000_000


def even(rate_per_s: float, requests: int, **sizes: Any) -> Workload:
    """Equal gaps. `sizes` are the other columns of a `Workload`, here and below."""
    return Workload(np.arange(_requests(requests)) * 1000 / number("rate_per_s", rate_per_s, positive=True), **sizes)


def poisson(rate_per_s: float, requests: int, seed: int = 0, **sizes: Any) -> Workload:
    """Callers who act independently: the gaps are exponential."""
    return _from_gaps(_generator(seed).exponential(1, _requests(requests)), rate_per_s, sizes)


def bursty(rate_per_s: float, requests: int, burstiness: float = 3, seed: int = 0, **sizes: Any) -> Workload:
    """Gamma-distributed gaps, whose standard deviation is `burstiness` times their mean. Poisson has 1."""
    shape = number("burstiness", burstiness, positive=True) ** -2
    return _from_gaps(_generator(seed).gamma(shape, 1 / shape, _requests(requests)), rate_per_s, sizes)


def lengths(requests: int, median: float, spread: float = 0.8, longest: int | None = None, seed: int = 0) -> Ints:
    """Log-normal token counts, from 1 up to `longest`. `spread` is the standard deviation of their logarithm."""
    # A stream of its own, so that lengths and gaps drawn with one seed are unrelated.
    noise = _generator(seed).spawn(1)[0].standard_normal(_requests(requests))
    drawn = number("median", median, positive=True) * np.exp(number("spread", spread) * noise)
    return np.asarray(np.clip(drawn.round(), 1, 1e9 if longest is None else count("longest", longest)), np.int64)


def conversations(
    rate_per_s: float,
    chats: int,
    turns: int = 5,
    *,
    system_tokens: int = 512,
    message_tokens: float = 100,
    answer_tokens: float = 200,
    gap_ms: float = 30_000,
    prefix_tokens: int = 16,
    seed: int = 0,
) -> Workload:
    """Chats that start at this Poisson rate, in order of arrival. A turn's prompt is its chat so far, plus a message.

    All open with the same system prompt. Messages and answers have `lengths` with these medians.
    A chat's turns come about `gap_ms` apart, whether or not the last has been answered.
    """
    shape = (count("chats", chats, least=0), count("turns", turns))
    system_tokens = count("system_tokens", system_tokens, least=0)
    prefix_tokens = count("prefix_tokens", prefix_tokens)
    requests, rng = _requests(shape[0] * shape[1]), _generator(seed).spawn(2)[1]
    messages, answers = (
        lengths(requests, number(name, median, positive=True), seed=int(rng.integers(2**32))).reshape(shape)
        for name, median in (("message_tokens", message_tokens), ("answer_tokens", answer_tokens))
    )
    prompts = system_tokens + (messages + answers).cumsum(axis=1) - answers
    needed = prompts.sum(dtype=float) / prefix_tokens
    if needed > MAX_REQUESTS:
        raise InputError(f"this needs {needed:,.0f} ids, and the limit is {MAX_REQUESTS:,}: raise prefix_tokens")
    gaps = number("gap_ms", gap_ms) * rng.uniform(0.5, 1.5, shape)
    gaps[:, 0] = poisson(rate_per_s, chats, seed).arrival_ms

    # Chats share the ids that lie wholly inside the system prompt. All other ids are a chat's own.
    shared, prefix_ids = system_tokens // prefix_tokens, []
    next_id = shared
    ids_by_turn = -(-prompts // prefix_tokens)  # Divides, rounding up.
    for sizes in ids_by_turn:
        ids = (*range(shared), *range(next_id, next_id + sizes[-1] - shared))
        prefix_ids += [ids[:size] for size in sizes]
        next_id += len(ids) - shared
    work = Workload(gaps.cumsum(axis=1).ravel(), None, prompts.ravel(), answers.ravel(), prefix_ids, prefix_tokens)
    order = work.arrival_ms.argsort(kind="stable")
    return select(work, order, work.arrival_ms[order])


def rescale(work: Workload, rate_per_s: float) -> Workload:
    """The same requests and pattern, starting at 0, and sped up or slowed down to this mean rate."""
    stretch = 1000 * (len(work) - 1) / number("rate_per_s", rate_per_s, positive=True) / span_ms(work)
    return select(work, slice(None), (work.arrival_ms - work.arrival_ms.min()) * stretch)


def window(work: Workload, start_ms: float, end_ms: float) -> Workload:
    """The requests that arrive from `start_ms` until just before `end_ms`, on a clock that starts at `start_ms`."""
    if number("end_ms", end_ms) <= number("start_ms", start_ms):
        raise InputError(f"end_ms ({end_ms}) must be after start_ms ({start_ms})")
    inside = (start_ms <= work.arrival_ms) & (work.arrival_ms < end_ms)
    return select(work, inside, work.arrival_ms[inside] - start_ms)


def _requests(requests: int) -> int:
    if count("requests", requests, least=0) > MAX_REQUESTS:
        raise InputError(f"requests must be at most {MAX_REQUESTS:,}, not {requests:,}")
    return int(requests)


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(count("seed", seed, least=0))


def _from_gaps(gaps: Floats, rate_per_s: float, sizes: dict[str, Any]) -> Workload:
    gaps[:1] = 0
    return Workload(gaps.cumsum() * 1000 / number("rate_per_s", rate_per_s, positive=True), **sizes)
