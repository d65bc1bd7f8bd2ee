"""How far a simulation is from the observed times, and how much each difference should count."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchlib.helpers.numeric import Floats
from batchlib.tokens import AnyStepCost, Continuous, StepCost, generate
from batchlib.workload import Workload, select

METRICS = ("TTFT", "TPOT", "latency")
WORTH = 300  # How many independent observations a log counts as, against the prior.


class Observed(NamedTuple):
    """A run's requests in order of arrival, and a row of their times for each of the `METRICS`. NaN means not observed."""

    work: Workload
    times_ms: Floats

    @property
    def found_idle(self) -> NDArray[np.bool_]:
        """Whether each request arrived after all before it had ended."""
        free_ms = np.fmax.accumulate(self.work.arrival_ms + self.times_ms[2])
        return self.work.arrival_ms >= np.append(0, free_ms[:-1])

    def simulated_ms(self, policy: Continuous, cost: AnyStepCost) -> Floats:
        run = generate(self.work, policy, cost)
        return metrics_ms(self.work, run.first_token_ms, run.completion_ms)

    def first(self, requests: int) -> "Observed":
        """Keeps the times of the first requests only, and the load of all that arrived while those were served."""
        end = np.flatnonzero(~np.isnan(self.times_ms).all(axis=0))[:requests][-1] + 1
        times_ms = np.where(np.arange(len(self.work)) < end, self.times_ms, np.nan)
        rows = self.work.arrival_ms <= np.nanmax(self.work.arrival_ms + np.fmax(times_ms[0], times_ms[2]))
        return Observed(select(self.work, rows, self.work.arrival_ms[rows]), times_ms[:, rows])


def metrics_ms(work: Workload, first_ms: Floats, last_ms: Floats) -> Floats:
    gaps = np.asarray(work.output_tokens) - 1
    tpot_ms = (last_ms - first_ms) / np.where(gaps, gaps, np.nan)
    return np.array([first_ms - work.arrival_ms, tpot_ms, last_ms - work.arrival_ms])


class Residuals:
    """Called with the six costs, it gives the logarithm of simulated over real, for every observed time.

    Ratios put a quiet run and an overloaded one on a level. Both times are padded a little, or the shortest would rule.
    """

    def __init__(self, runs: Sequence[Observed], policy: Continuous, progress: Callable[[], object]) -> None:
        self.runs, self.policy, self.progress = runs, policy, progress
        real_ms = np.hstack([run.times_ms for run in runs])
        self.known = ~np.isnan(real_ms)
        self.real_ms, self.metric = real_ms[self.known], np.nonzero(self.known)[0]
        idle = np.hstack([run.found_idle for run in runs])
        self.found_idle = idle[np.nonzero(self.known)[1]] & (self.metric == 0)  # Marks TTFTs only.
        self.padding_ms = 0.2 * np.where(self.found_idle, self.real_ms, self.mean_by_metric(self.real_ms)) + 1e-9

    def __call__(self, costs: Floats) -> Floats:
        self.progress()
        simulated_ms = np.hstack([run.simulated_ms(self.policy, StepCost(*costs)) for run in self.runs])[self.known]
        return np.asarray(np.log((simulated_ms + self.padding_ms) / (self.real_ms + self.padding_ms)))

    def bias(self, costs: Floats) -> float:
        """The logarithm of simulated over real mean latency, averaged over the runs that have any."""
        pairs = [(run.simulated_ms(self.policy, StepCost(*costs))[2], run.times_ms[2]) for run in self.runs]
        ratios = [simulated[real > 0].sum() / real[real > 0].sum() for simulated, real in pairs if (real > 0).any()]
        return float(np.log(np.maximum(ratios or 1, 1e-9)).mean())

    def least_cache_use(self, costs: Floats) -> float:
        """Roughly the mean share of the cache in use, in the run that uses least."""
        if self.policy.kv_blocks is None:
            return 0
        tokens = []
        for observed in self.runs:
            run = generate(observed.work, self.policy, StepCost(*costs))
            contexts = np.asarray(run.work.input_tokens) + run.output_tokens / 2
            span_ms = np.nanmax(run.completion_ms) - run.work.arrival_ms[0] + 1e-9
            tokens.append(np.nansum(contexts * (run.completion_ms - run.first_token_ms)) / span_ms)
        return float(min(tokens) / (self.policy.kv_blocks * self.policy.block_size))

    def mean_by_metric(self, values: Floats) -> Floats:
        """For each value, the mean over its metric."""
        return np.asarray(np.bincount(self.metric, values)[self.metric] / np.bincount(self.metric)[self.metric])

    def noise(self, errors: Floats) -> Floats:
        """The usual size of each error, by its metric.

        TTFT is the least steady, since it depends on how much of a step was left when the request came. That does not
        hold for a request that found the server idle.
        """
        noise = self.mean_by_metric(np.abs(errors)) + 1e-6
        return np.where(self.found_idle, noise.min(), noise)

    def loss(self, errors: Floats) -> float:
        """One number for all the errors, in which halving those of any metric counts the same."""
        return float(np.exp(np.log(self.noise(errors)).mean()))

    def weights(self, errors: Floats) -> Floats:
        """Weights for least squares, with which an error counts by its size and not its square, so stalls do not rule."""
        noise = self.noise(errors)
        return np.asarray(np.sqrt(WORTH / len(errors) / (2 * noise * np.hypot(errors, 0.3 * noise))))
