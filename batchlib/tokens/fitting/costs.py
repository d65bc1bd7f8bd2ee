"""The six costs that best explain some runs, and the others that would explain them as well."""

from collections.abc import Callable
from dataclasses import fields

import numpy as np

from batchlib.numeric import Floats
from batchlib.tokens.fitting.misfit import Misfit
from batchlib.tokens.fitting.search import AS_GOOD, SETTLING, Point, Search
from batchlib.tokens.policies import StepCost

NAMES = [each.name for each in fields(StepCost)]
FAR = 1.5
FULL, AS_GOOD_WHEN_FULL = 0.75, 1.5
LEAST_CERTAIN = [NAMES.index(name) for name in ("prefill_context_ms", "context_token_ms", "overhead_ms", "decode_ms")]


def best_costs(misfit: Misfit) -> tuple[StepCost, dict[str, list[StepCost]]]:
    """The best costs, and for each that the data leave open, rivals in which that one is far lower or higher."""
    longest = np.log(misfit.real_ms.max() + 1e-9)  # Starting from the log's own times, nothing depends on its speed.
    starts = [_scaled(shape, lambda costs: misfit(costs).sum(), longest - 20, longest + 1) for shape in _shapes(misfit)]
    usual = min(starts, key=lambda start: misfit.size(misfit(start)))
    fixed_ms, prefill_token_ms = usual[:2]
    # No surprise: an overhead of one step, or attention that doubles the cost of a token 30,000 into a prompt.
    widths = usual + np.array([0, 0, 0, 0, fixed_ms, prefill_token_ms / 30_000])
    limits = np.full(len(NAMES), np.inf)
    if len(ttft_ms := misfit.real_ms[misfit.metric == 0]):  # Every first token has paid the overhead.
        limits[NAMES.index("overhead_ms")] = ttft_ms.min() + 1e-9
    search = Search(misfit, usual, widths, limits)
    best = search.best(starts)
    as_good = [best.costs, *(rival for which in range(len(NAMES)) for rival in _rivals(search, best, which))]
    costs = _unbiased(_plainest(search, best).costs, misfit)
    rivals = {name: _far_from(costs, as_good, which, widths[which]) for which, name in enumerate(NAMES)}
    return StepCost(*costs), {name: found for name, found in rivals.items() if found}


def _shapes(misfit: Misfit) -> list[Floats]:
    """A GPU's proportions, where a token costs next to nothing beside a step, and a CPU's, where it costs much of one."""
    contexts = [np.asarray(run.work.input_tokens) + np.asarray(run.work.output_tokens) / 2 for run in misfit.runs]
    context = np.concatenate(contexts).mean()
    return [np.array([1, 0.005, 0.005, 0.01 / context, 0, 0]), np.array([1, 0.3, 0.5, 0.1 / context, 0, 0])]


def _scaled(costs: Floats, bias: Callable[[Floats], float], low: float, high: float) -> Floats:
    """These costs times the factor, from e ** low to e ** high, at which the `bias` is 0."""
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (low, middle) if bias(costs * np.exp(middle)) > 0 else (middle, high)
    return np.asarray(costs * np.exp((low + high) / 2))


def _plainest(search: Search, best: Point) -> Point:
    """A cost takes its usual value unless the data ask for another. That settles ties, and no more.

    One tie is common: in a cache that is always full the context hardly changes, and so acts like a fixed cost. What is
    left to part the two is mostly the model's own error, so there the data must ask more loudly.
    """
    plainest, held = best, dict[int, float]()
    is_full = search.misfit.least_cache_use(best.costs) > FULL
    for which in LEAST_CERTAIN:
        within = AS_GOOD_WHEN_FULL if is_full and NAMES[which] == "context_token_ms" else AS_GOOD
        if rival := search.rival(best, more := held | {which: search.usual[which]}, negligible=1e-5, within=within):
            plainest, held = rival, more
    return min(plainest, search.descend(plainest, SETTLING, held), key=search.size)


def _unbiased(costs: Floats, misfit: Misfit) -> Floats:
    """The search follows the typical request, but the slow ones fill a queue. So scale to the runs' mean latency."""
    if abs(misfit.bias(costs)) < 0.001:
        return costs
    return _scaled(costs, misfit.bias, -0.2, 0.2)


def _rivals(search: Search, best: Point, which: int) -> list[Floats]:
    """Tries half and double. A cost that is nearly 0 is tried at a usual size."""
    value, width = best.costs[which], search.widths[which]
    tries = [max(2 * value, width)]
    if value > width / 10:
        tries.insert(0, value / 2)
    rivals = [search.rival(best, {which: each}, negligible=1e-3) for each in tries if each < search.limits[which]]
    return [rival.costs for rival in rivals if rival]


def _far_from(costs: Floats, as_good: list[Floats], which: int, width: float) -> list[StepCost]:
    """The rivals in which one cost is lowest and highest, if it is far from the chosen one there."""
    lowest, *_, highest = sorted([costs, *as_good], key=lambda each: each[which])
    pairs = ((lowest, lowest[which], costs[which]), (highest, costs[which], highest[which]))
    return [StepCost(*rival) for rival, low, high in pairs if high > FAR * low and high - low > width / 20]
