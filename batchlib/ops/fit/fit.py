"""Finding a server's step costs from its request logs. A cost that does not reproduce them is refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, column, several
from batchlib.helpers.table import Table, in_full
from batchlib.ops.blocks import with_large_blocks
from batchlib.ops.files.formats import PROBE
from batchlib.ops.fit.line import best_line
from batchlib.ops.fit.residuals import METRICS, Observed, Residuals, metrics_ms
from batchlib.ops.fit.table import best_table, slowed_to
from batchlib.summary import most_at_once, ratio
from batchlib.tokens import (
    AnyStepCost,
    Continuous,
    Generation,
    Measured,
    StepCost,
    StepTable,
    check_order,
    check_workload,
    generate,
    terms,
)
from batchlib.workload import Workload, select

MOST_REQUESTS = 2000  # Of each run, for the search, which simulates them many hundreds of times.
FEWEST_REQUESTS = 20
TOLERANCE = 0.25


@dataclass(frozen=True, repr=False)
class Fit:
    """A `cost` that reproduces its runs. For each run, `errors` has the relative error of each metric's simulated mean."""

    cost: AnyStepCost
    errors: dict[str, dict[str, float]]

    def _tables(self) -> list[Table]:
        cost, seen = self.cost, self.cost.measured
        assert seen is not None
        rows = cost.time_ms.items() if isinstance(cost, StepTable) else ()
        costs = [(f"a step of {several(tokens, 'token')}", in_full(time_ms, 3)) for tokens, time_ms in rows]
        costs += [(name, in_full(getattr(cost, name), 3)) for name in terms(type(cost))]
        errors = [(name, *map(_percent, means.values())) for name, means in self.errors.items()]
        limits = (
            f"Measured with up to {several(seen.most_running, 'request')} at once, and prompts of up to "
            f"{seen.longest_prompt:,} tokens."
        )
        return [Table(("cost", "ms"), costs), Table(("error of the simulated mean", *METRICS), errors, limits)]

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._tables()))

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self._tables())


def fit_step_cost(work: Workload, policy: Continuous, first_token_ms: ArrayLike, completion_ms: ArrayLike) -> StepCost:
    """The costs with which `generate` best reproduces these times. If even those do not, it raises `InputError`.

    Times are on the workload's clock, and NaN means not observed. Give every request that the server had, observed or
    not, since they all took its time.
    """
    cost = _fit({"the log": _observed(work, policy, first_token_ms, completion_ms)}, set(), policy, lambda: None).cost
    assert isinstance(cost, StepCost)
    return cost


def fit_runs(
    runs: Sequence[Generation] | Mapping[str, Generation],
    policy: Continuous,
    *,
    progress: Callable[[], object] = lambda: None,
) -> Fit:
    """One cost that reproduces all these runs of one server, or else an `InputError` that names the likely cause.

    With a probe among them it is a `StepTable`, slowed to match the other runs. Otherwise it is a `StepCost`.
    `progress` is called for each trial.
    """
    if isinstance(runs, Sequence):
        runs = {f"run {number}": run for number, run in enumerate(runs, 1)}
    if not (isinstance(runs, Mapping) and runs and all(isinstance(run, Generation) for run in runs.values())):
        raise InputError("runs must be a list or a dictionary of runs, such as read_generation gives")
    observed, probes = {}, set()
    for name, run in runs.items():
        try:
            observed[name] = _observed(run.work, policy, run.first_token_ms, run.completion_ms)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if run.work.source and run.work.source.format == PROBE.source:
            probes.add(name)
    return _fit(observed, probes, policy, progress)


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
        raise InputError(f"request {lost[0]} was served, but cannot fit in this policy's kv_blocks (--kv-tokens)")
    return Observed(work, metrics_ms(work, *times[:, rows]))


def _fit(runs: dict[str, Observed], probes: set[str], policy: Continuous, progress: Callable[[], object]) -> Fit:
    requests = sum(len(run.work) for run in runs.values())
    if requests < FEWEST_REQUESTS:
        raise InputError(f"a fit needs at least {FEWEST_REQUESTS} requests, and there are {requests}")
    cost: AnyStepCost
    if probes:
        cost = probed = best_table([run for name, run in runs.items() if name in probes], policy, progress)
        policy = replace(policy, token_budget=max(probed.time_ms))
        if others := [run for name, run in runs.items() if name not in probes]:
            cost = slowed_to(others, probed, policy)
    else:
        starts, quick = [run.first(MOST_REQUESTS) for run in runs.values()], policy
        for run in starts:
            if run.work.prefix_ids:
                quick = with_large_blocks(policy, run.work)
        cost = best_line(Residuals(starts, quick, progress))

    errors = {}
    for name, run in runs.items():
        simulated_ms = run.simulated_ms(policy, probed if name in probes else cost)
        errors[name] = dict(zip(METRICS, map(_error_of_mean, simulated_ms, run.times_ms), strict=True))
        miss = _miss(errors[name], simulated_ms[2], run.times_ms[2])
        if miss:
            raise InputError(f"no step cost reproduces {name}: {miss}. {_likely_cause(run, policy)}")
    return Fit(replace(cost, measured=_measured(list(runs.values()), policy)), errors)


def _streams(run: Observed) -> tuple[Floats, Floats, Floats]:
    """The arrival, first token and last token of each request that has them all."""
    ttft_ms, _, latency_ms = run.times_ms
    whole = ~np.isnan(ttft_ms + latency_ms)
    arrival_ms = run.work.arrival_ms[whole]
    return arrival_ms, arrival_ms + ttft_ms[whole], arrival_ms + latency_ms[whole]


def _measured(runs: list[Observed], policy: Continuous) -> Measured:
    """How far the real server went, by its own times."""
    streaming = max(most_at_once(*_streams(run)[1:]) for run in runs)
    seen = np.concatenate([~np.isnan(run.times_ms).all(axis=0) for run in runs])
    prompts = np.concatenate([np.asarray(run.work.input_tokens) for run in runs])[seen]
    outputs = np.concatenate([np.asarray(run.work.output_tokens) for run in runs])[seen]
    most_running = int(np.clip(streaming, 1, policy.max_seqs))
    return Measured(most_running, int(prompts.max()), int((prompts + outputs).max()), policy.token_budget)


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
    """Which of the server's settings the fit was probably told wrongly."""
    arrival_ms, first_ms, last_ms = _streams(run)
    most = most_at_once(first_ms, last_ms)
    if most > policy.max_seqs + 1:
        return f"It had {most:,} requests streaming at once, which is more than --max-seqs {policy.max_seqs}."
    # A request queued if it got its first token only after several others had ended.
    ended = np.sort(last_ms).searchsorted([arrival_ms, first_ms], "right")
    queued = ended[1] - ended[0] >= 2
    if queued.sum() < 0.05 * len(queued) or most >= policy.max_seqs:
        return "Check --token-budget, and that the server had no other work. If its steps are no line, fit a probe."
    return (
        f"Requests queued while at most {most:,} were streaming, so the server ran out of cache or slots: "
        "give its --kv-tokens and --max-seqs."
    )


def _percent(error: float) -> str:
    return "–" if np.isnan(error) else f"{round(error, 2) + 0:+.0%}"
