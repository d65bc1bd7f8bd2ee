"""A `StepTable` from the waves of a probe.

A wave is a lone prompt, or a crowd of equal ones, and has the server to itself. So its times are sums of a few rows of
the table, and least squares reads the rows off them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from batchlib.errors import InputError
from batchlib.helpers.numeric import Floats, Ints
from batchlib.ops.fit.residuals import Observed
from batchlib.tokens import Continuous, StepTable, terms
from batchlib.workload import select

APART_MS = 1e6  # Between the simulated waves, so that a slow guess cannot make them overlap.
CROWD_TTFT_WEIGHT = 0.3  # A crowd's first tokens also wait for the client and the server to take it in.
MOST_SLOWING = 1.5
SMOOTHING = 0.01  # It decides only the rows that no wave reached.


def best_table(probes: Sequence[Observed], policy: Continuous, progress: Callable[[], object]) -> StepTable:
    """Its rows are the powers of two, up to the largest step that the probes made."""
    from scipy.optimize import least_squares

    waves = [_spaced_out(probe) for probe in probes]
    longest = max(int(np.max(np.asarray(run.work.input_tokens))) for run, _ in waves)
    largest = min(longest, policy.token_budget)
    if largest < 2:
        raise InputError("the probe has no prompt of several tokens; run it again")
    policy = replace(policy, token_budget=largest)
    sizes = sorted({2**power for power in range(largest.bit_length())} | {largest})
    step_ms = float(np.nanmin([np.nanmin(run.times_ms[1]) for run, _ in waves]))
    # The unknowns are the first row, each later row's rise, and the other terms, all in units of their usual size.
    units = step_ms * np.array([*np.maximum(np.diff([0, *sizes]) / 200, 1), 0.01, 1e-5, 1, 1e-7])

    def table(unknowns: Floats) -> StepTable:
        rises_ms, others_ms = np.split(unknowns * units, [len(sizes)])
        return StepTable(dict(zip(sizes, rises_ms.cumsum(), strict=True)), *others_ms)

    def errors(unknowns: Floats) -> Floats:
        progress()
        rows = [_errors(run, wave, policy, table(unknowns)) for run, wave in waves]
        slopes = (unknowns * units)[1 : len(sizes)] / np.diff(sizes) / step_ms
        return np.concatenate([*rows, SMOOTHING * np.diff(slopes)])

    start = np.array([1, *[0.1] * (len(sizes) - 1 + len(terms(StepTable)))])
    # A CPU's terms can be a thousand times their usual size. Unless the search rescales them, it stalls on the way.
    found = least_squares(errors, start, bounds=(0, np.inf), x_scale="jac", diff_step=1e-4, ftol=1e-4, max_nfev=30)
    return table(found.x.round(5))


def slowed_to(runs: Sequence[Observed], table: StepTable, policy: Continuous) -> StepTable:
    """The table times the factor that gives these runs' mean latency, since a probe's tidy waves are a server's best case."""
    from scipy.optimize import minimize_scalar

    def times(factor: float) -> StepTable:
        rows = {tokens: factor * time_ms for tokens, time_ms in table.time_ms.items()}
        return StepTable(rows, *(factor * getattr(table, name) for name in terms(StepTable)))

    def miss(factor: float) -> float:
        gaps_ms = [run.simulated_ms(policy, times(factor))[2] - run.times_ms[2] for run in runs]
        return abs(float(np.nansum(np.concatenate(gaps_ms))))

    return times(round(minimize_scalar(miss, bounds=(1, MOST_SLOWING), options={"xatol": 0.002}).x, 3))


def _spaced_out(probe: Observed) -> tuple[Observed, Ints]:
    """The probe with its waves far apart, and the wave of each request."""
    wave = probe.found_idle.cumsum() - 1
    work = select(probe.work, slice(None), probe.work.arrival_ms + APART_MS * wave)
    return Observed(work, probe.times_ms), wave


def _errors(run: Observed, wave: Ints, policy: Continuous, table: StepTable) -> Floats:
    """The logarithm of simulated over real, for each wave's mean TTFT and mean TPOT."""
    ttft_ms, tpot_ms, _ = run.simulated_ms(policy, table)
    errors = []
    for simulated_ms, real_ms in ((ttft_ms, run.times_ms[0]), (tpot_ms, run.times_ms[1])):
        known = ~np.isnan(real_ms)
        totals = [np.bincount(wave, np.where(known, times_ms, 0)) + 1e-6 for times_ms in (simulated_ms, real_ms)]
        errors.append(np.log(totals[0] / totals[1]))
    is_crowd = np.bincount(wave) > 1
    return np.concatenate([np.where(is_crowd, CROWD_TTFT_WEIGHT, 1) * errors[0], errors[1]])
