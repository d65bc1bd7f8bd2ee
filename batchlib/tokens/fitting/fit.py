"""Finding a server's step costs from its request logs."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from batchlib.errors import InputError
from batchlib.numeric import column
from batchlib.tokens.fitting.costs import best_costs
from batchlib.tokens.fitting.misfit import Misfit, Observed, metrics_ms
from batchlib.tokens.fitting.report import Fit, judge
from batchlib.tokens.generation import Generation, check_order, check_workload
from batchlib.tokens.policies import Continuous, StepCost
from batchlib.tokens.simulator import generate
from batchlib.workload import Workload, select

MOST_REQUESTS = 2000  # Of each run, for the search, which simulates them about a thousand times.


def fit_step_cost(work: Workload, policy: Continuous, first_token_ms: ArrayLike, completion_ms: ArrayLike) -> StepCost:
    """The costs with which `generate` best reproduces these times. NaN means not observed.

    Times are on the workload's clock. Give every request that the server had, observed or not, since they all took
    its time. It warns if the costs do not reproduce the log. `tokens.fit_runs` also says which the log leaves open.
    """
    fit = _fit({"the log": _observed(work, policy, first_token_ms, completion_ms)}, policy, lambda: None)
    for warning in fit.warnings:
        warnings.warn(warning, stacklevel=2)
    return fit.cost


def fit_runs(
    runs: Sequence[Generation] | Mapping[str, Generation],
    policy: Continuous,
    *,
    progress: Callable[[], object] | None = None,
) -> Fit:
    """One step cost for these runs of one server, and how far to trust it. `progress` is called for each trial."""
    if isinstance(runs, Sequence):
        runs = {f"run {number}": run for number, run in enumerate(runs, 1)}
    if not (isinstance(runs, Mapping) and runs and all(isinstance(run, Generation) for run in runs.values())):
        raise InputError("runs must be a list or a dictionary of runs, such as read_generation gives")
    observed = {}
    for name, run in runs.items():
        try:
            observed[name] = _observed(run.work, policy, run.first_token_ms, run.completion_ms)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return _fit(observed, policy, progress or (lambda: None))


def _observed(work: Workload, policy: Continuous, first_token_ms: ArrayLike, completion_ms: ArrayLike) -> Observed:
    n = len(check_workload(work, among=False))
    times = np.array([column("first_token_ms", first_token_ms, n), column("completion_ms", completion_ms, n)])
    seen = ~np.isnan(times)
    check_workload(work, among=seen.any(axis=0))
    check_order(work.arrival_ms, *times)
    if np.isinf(times).any() or seen.sum() < 4:
        raise InputError("fitting needs at least four observed times, all finite; use NaN for the others")

    # A request that failed with no tokens took none of the server's time, and a later one cannot change what was seen.
    matters = (np.minimum(np.asarray(work.input_tokens), np.asarray(work.output_tokens)) > 0) & (
        work.arrival_ms <= times[seen].max()
    )
    rows = np.flatnonzero(matters)[np.argsort(work.arrival_ms[matters], kind="stable")]
    work = select(work, rows, work.arrival_ms[rows])
    if len(lost := rows[seen.any(axis=0)[rows] & ~generate(work, policy, StepCost(1, 0, 0, 0)).served]):
        raise InputError(f"request {lost[0]} was served, but cannot fit in this policy's kv_blocks")
    return Observed(work, metrics_ms(work, *times[:, rows]))


def _fit(runs: dict[str, Observed], policy: Continuous, progress: Callable[[], object]) -> Fit:
    openings = [run.opening(MOST_REQUESTS) for run in runs.values()]
    cost, rivals = best_costs(Misfit(openings, policy, progress))
    fit = judge(cost, rivals, runs, policy)
    if any(len(opening.work) < len(run.work) for opening, run in zip(openings, runs.values(), strict=True)):
        fit = replace(fit, note=f"The search used each run's first {MOST_REQUESTS:,} requests. The errors are for all.")
    return fit
