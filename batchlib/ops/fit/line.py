"""The six terms of a `StepCost` that best explain some runs."""

from collections.abc import Callable

import numpy as np

from batchlib.helpers.numeric import Floats
from batchlib.ops.fit.residuals import Residuals
from batchlib.ops.fit.search import AS_GOOD, OVERHEAD, SETTLING, Point, Search
from batchlib.tokens import StepCost, terms

NAMES = terms(StepCost)
FULL_CACHE, AS_GOOD_WHEN_FULL = 0.75, 1.5
LEAST_CERTAIN = ("prefill_context_ms", "context_token_ms", "overhead_ms", "decode_ms")


def best_line(residuals: Residuals) -> StepCost:
    longest = np.log(residuals.real_ms.max() + 1e-9)  # Starting from the log's own times, nothing depends on its speed.
    starts = [
        _scaled(shape, lambda costs: residuals(costs).sum(), longest - 20, longest + 1) for shape in _shapes(residuals)
    ]
    prior = min(starts, key=lambda start: residuals.loss(residuals(start)))
    fixed_ms, prefill_token_ms = prior[:2]
    # No surprise: an overhead of one step, or attention that doubles the cost of a token 30,000 into a prompt.
    widths = prior + np.array([0, 0, 0, 0, fixed_ms, prefill_token_ms / 30_000])
    limits = np.full(len(NAMES), np.inf)
    ttft_ms = residuals.real_ms[residuals.metric == 0]
    limits[OVERHEAD] = ttft_ms.min(initial=np.inf) + 1e-9  # Every first token has paid it.
    search = Search(residuals, prior, widths, limits)
    return StepCost(*_unbiased(_plainest(search, search.best(starts)).costs, residuals))


def _shapes(residuals: Residuals) -> list[Floats]:
    """A GPU's proportions, where a token costs next to nothing beside a step, and a CPU's, where it costs much of one."""
    contexts = [np.asarray(run.work.input_tokens) + np.asarray(run.work.output_tokens) / 2 for run in residuals.runs]
    context = np.concatenate(contexts).mean()
    return [np.array([1, 0.005, 0.005, 0.01 / context, 0, 0]), np.array([1, 0.3, 0.5, 0.1 / context, 0, 0])]


def _scaled(costs: Floats, bias: Callable[[Floats], float], low: float, high: float) -> Floats:
    """These costs times the factor, from e ** low to e ** high, at which the `bias` is 0."""
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (low, middle) if bias(costs * np.exp(middle)) > 0 else (middle, high)
    return np.asarray(costs * np.exp((low + high) / 2))


def _plainest(search: Search, best: Point) -> Point:
    """Settles ties, by moving each cost to its prior if that fits about as well.

    In a cache that is always full the context hardly changes, and so acts like a fixed cost. What is left to part
    the two is mostly the model's own error, so there a worse fit still counts as a tie.
    """
    plainest, held = best, dict[int, float]()
    is_full = search.residuals.least_cache_use(best.costs) > FULL_CACHE
    for name in LEAST_CERTAIN:
        within = AS_GOOD_WHEN_FULL if is_full and name == "context_token_ms" else AS_GOOD
        which = NAMES.index(name)
        more = held | {which: search.prior[which]}
        tie = search.tie(best, more, within)
        if tie:
            plainest, held = tie, more
    return min(plainest, search.descend(plainest, SETTLING, held), key=search.loss)


def _unbiased(costs: Floats, residuals: Residuals) -> Floats:
    """Scales the costs to the runs' mean latency. The search follows the typical request, but slow ones fill a queue."""
    if abs(residuals.bias(costs)) < 0.001:
        return costs
    return _scaled(costs, residuals.bias, -0.2, 0.2)
