"""The six costs that best explain some runs, and the others that would explain them as well."""

from collections.abc import Callable
from dataclasses import fields

import numpy as np

from batchlib.helpers.numeric import Floats
from batchlib.ops.fit.residuals import Residuals
from batchlib.ops.fit.search import AS_GOOD, OVERHEAD, SETTLING, Point, Search
from batchlib.tokens import StepCost

NAMES = [field.name for field in fields(StepCost)]
FAR = 1.5  # The factor by which a rival must differ.
FULL_CACHE, AS_GOOD_WHEN_FULL = 0.75, 1.5
LEAST_CERTAIN = ("prefill_context_ms", "context_token_ms", "overhead_ms", "decode_ms")


def best_costs(residuals: Residuals) -> tuple[StepCost, dict[str, list[StepCost]]]:
    """The best costs, and for each that the data leave open, rivals in which that one is far lower or higher."""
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
    best = search.best(starts)
    as_good = [best.costs, *(rival for which in range(len(NAMES)) for rival in _rivals(search, best, which))]
    costs = _unbiased(_plainest(search, best).costs, residuals)
    rivals = {name: _far_from(costs, as_good, which, widths[which]) for which, name in enumerate(NAMES)}
    return StepCost(*costs), {name: found for name, found in rivals.items() if found}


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
        if rival := search.rival(best, more, negligible=1e-5, within=within):
            plainest, held = rival, more
    return min(plainest, search.descend(plainest, SETTLING, held), key=search.loss)


def _unbiased(costs: Floats, residuals: Residuals) -> Floats:
    """Scales the costs to the runs' mean latency. The search follows the typical request, but slow ones fill a queue."""
    if abs(residuals.bias(costs)) < 0.001:
        return costs
    return _scaled(costs, residuals.bias, -0.2, 0.2)


def _rivals(search: Search, best: Point, which: int) -> list[Floats]:
    """Tries half and double. A cost that is nearly 0 is tried at a usual size."""
    value, width = best.costs[which], search.widths[which]
    tries = [max(2 * value, width)]
    if value > width / 10:
        tries.insert(0, value / 2)
    rivals = [search.rival(best, {which: cost}, negligible=1e-3) for cost in tries if cost < search.limits[which]]
    return [rival.costs for rival in rivals if rival]


def _far_from(costs: Floats, as_good: list[Floats], which: int, width: float) -> list[StepCost]:
    """The rivals in which one cost is lowest and highest, if it is far from the chosen one there."""
    lowest, *_, highest = sorted([costs, *as_good], key=lambda rival: rival[which])
    pairs = ((lowest, lowest[which], costs[which]), (highest, costs[which], highest[which]))
    return [StepCost(*rival) for rival, low, high in pairs if high > FAR * low and high - low > width / 20]
