"""Finding a server's step costs from its request logs."""

import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, column, several
from batchlib.helpers.table import Table, in_full
from batchlib.ops.fit.costs import best_costs
from batchlib.ops.fit.coverage import Reach, reach, with_reach
from batchlib.ops.fit.residuals import METRICS, Observed, Residuals, metrics_ms
from batchlib.summary import most_at_once, ratio
from batchlib.tokens import Continuous, Generation, StepCost, check_order, check_workload, generate
from batchlib.workload import Workload, select

MOST_REQUESTS = 2000  # Of each run, for the search, which simulates them about a thousand times.
FEW_REQUESTS = 20
TOLERANCE = 0.25


@dataclass(frozen=True, repr=False)
class Fit:
    """A fitted `cost`, and the doubts about it.

    `rivals` has an entry for each cost that the data leave open: step costs in which it is far lower or higher, and
    which fit the runs about as well. `errors` has, for each run, the relative error of each metric's simulated mean.
    """

    cost: StepCost
    rivals: dict[str, list[StepCost]]
    errors: dict[str, dict[str, float]]
    seen: Reach
    warnings: list[str]
    note: str = ""

    def _tables(self) -> list[Table]:
        costs = [
            (
                name,
                in_full(value, 3),
                " or ".join(in_full(getattr(rival, name), 2) for rival in self.rivals.get(name, [])),
            )
            for name, value in asdict(self.cost).items()
        ]
        errors = [(name, *map(_percent, means.values())) for name, means in self.errors.items()]
        return [
            Table(("cost", "fitted", "fits about as well"), costs),
            Table(("error of the simulated mean", *METRICS), errors),
        ]

    def _sentences(self) -> list[str]:
        left_open = ", ".join(self.rivals) or "none of the costs"
        seen = (
            f"The data leave open {left_open}. The fit saw up to {several(self.seen.most_running, 'request')} running at "
            f"once, prompts of up to {self.seen.longest_prompt:,} tokens, and up to {self.seen.longest_request:,} with "
            "the answer."
        )
        return [f"{seen} {self.note}".strip(), *(f"Warning: {text}" for text in self.warnings)]

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self._tables()), *(textwrap.fill(text, 100) for text in self._sentences())])

    def _repr_html_(self) -> str:
        tables = [table._repr_html_() for table in self._tables()]
        return "".join([*tables, *(f"<p>{escape(text)}</p>" for text in self._sentences())])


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
    has_tokens = np.minimum(np.asarray(work.input_tokens), np.asarray(work.output_tokens)) > 0
    rows = np.flatnonzero(has_tokens & (work.arrival_ms <= times[seen].max()))
    rows = rows[np.argsort(work.arrival_ms[rows], kind="stable")]
    work = select(work, rows, work.arrival_ms[rows])
    lost = rows[seen.any(axis=0)[rows] & ~generate(work, policy, StepCost(1, 0, 0, 0)).served]
    if len(lost):
        raise InputError(f"request {lost[0]} was served, but cannot fit in this policy's kv_blocks")
    return Observed(work, metrics_ms(work, *times[:, rows]))


def _fit(runs: dict[str, Observed], policy: Continuous, progress: Callable[[], object]) -> Fit:
    starts = [run.first(MOST_REQUESTS) for run in runs.values()]
    cost, rivals = best_costs(Residuals(starts, policy, progress))
    errors, reaches, doubts = {}, [], []
    for name, run in runs.items():
        simulated = generate(run.work, policy, cost)
        times_ms = metrics_ms(run.work, simulated.first_token_ms, simulated.completion_ms)
        errors[name] = dict(zip(METRICS, map(_error_of_mean, times_ms, run.times_ms), strict=True))
        reaches.append(astuple(reach(simulated, cost, policy.token_budget)))
        if miss := _miss(errors[name], times_ms[2], run.times_ms[2]):
            doubts.append(f"The costs do not reproduce {name}: {miss}. {_likely_cause(run, policy)}")
    requests, note = sum(len(run.work) for run in runs.values()), ""
    if requests < FEW_REQUESTS:
        doubts.append(f"{several(requests, 'request')} cannot pin six costs down. Fit on {FEW_REQUESTS} at the least.")
    if sum(len(run.work) for run in starts) < requests:
        note = f"The search used each run's first {MOST_REQUESTS:,} requests. The errors are for all."
    seen = Reach(*np.max(reaches, axis=0).tolist())
    return Fit(with_reach(cost, seen), rivals, errors, seen, doubts, note)


def _error_of_mean(simulated_ms: Floats, real_ms: Floats) -> float:
    known = ~np.isnan(real_ms)
    return ratio(float(simulated_ms[known].sum()), float(real_ms[known].sum())) - 1


def _miss(errors: dict[str, float], simulated_ms: Floats, real_ms: Floats) -> str:
    """Says how a run was missed, if it was: in its means or, though those are right, in its single latencies."""
    wrong = [f"mean {name} is off by {_percent(error)}" for name, error in errors.items() if abs(error) > TOLERANCE]
    known = real_ms > 0
    if wrong or not known.any():
        return ", and ".join(wrong)
    typical = np.median(np.abs(simulated_ms[known] / real_ms[known] - 1))
    return f"half of its latencies are off by {typical:.0%} or more" if typical > TOLERANCE else ""


def _likely_cause(run: Observed, policy: Continuous) -> str:
    ttft_ms, _, latency_ms = run.times_ms
    whole = ~np.isnan(ttft_ms + latency_ms)
    arrival_ms = run.work.arrival_ms[whole]
    first_ms, last_ms = arrival_ms + ttft_ms[whole], arrival_ms + latency_ms[whole]
    streaming, present = most_at_once(first_ms, last_ms), most_at_once(arrival_ms, last_ms)
    if streaming > policy.max_seqs + 1:
        return f"It had {streaming:,} requests streaming at once, and the fit was told of {policy.max_seqs:,} slots."
    if present > streaming and policy.max_seqs > streaming + 1:
        return (
            f"At most {streaming:,} of its requests were ever streaming, while others waited, and the fit was told of "
            f"{policy.max_seqs:,} slots. Give the server's own slots, token budget and cache."
        )
    return "Check the slots, token budget and cache, and whether the server had other work or changed its speed."


def _percent(error: float) -> str:
    return "–" if np.isnan(error) else f"{round(error, 2) + 0:+.0%}"
