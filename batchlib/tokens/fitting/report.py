"""How far a fitted step cost can be trusted."""

import textwrap
from dataclasses import asdict, astuple, dataclass
from html import escape

import numpy as np

from batchlib.numeric import Floats, several
from batchlib.summary import most_at_once, ratio
from batchlib.table import Table, in_full
from batchlib.tokens.coverage import Reach, reach, with_reach
from batchlib.tokens.fitting.misfit import METRICS, Observed, metrics_ms
from batchlib.tokens.policies import Continuous, StepCost
from batchlib.tokens.simulator import generate

TOLERANCE = 0.25
FEW_REQUESTS = 20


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
            (name, in_full(value, 3), " or ".join(in_full(vars(each)[name], 2) for each in self.rivals.get(name, [])))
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
        return [f"{seen} {self.note}".strip(), *(f"Warning: {each}" for each in self.warnings)]

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self._tables()), *(textwrap.fill(each, 100) for each in self._sentences())])

    def _repr_html_(self) -> str:
        tables = [table._repr_html_() for table in self._tables()]
        return "".join([*tables, *(f"<p>{escape(each)}</p>" for each in self._sentences())])


def judge(cost: StepCost, rivals: dict[str, list[StepCost]], runs: dict[str, Observed], policy: Continuous) -> Fit:
    errors, reaches, warnings = {}, [], []
    for name, run in runs.items():
        simulated = generate(run.work, policy, cost)
        times_ms = metrics_ms(run.work, simulated.first_token_ms, simulated.completion_ms)
        errors[name] = dict(zip(METRICS, map(_error_of_mean, times_ms, run.times_ms), strict=True))
        reaches.append(astuple(reach(simulated, cost, policy.token_budget)))
        if miss := _miss(errors[name], times_ms[2], run.times_ms[2]):
            warnings.append(f"The costs do not reproduce {name}: {miss}. {_advice(run, policy)}")
    if (requests := sum(len(run.work) for run in runs.values())) < FEW_REQUESTS:
        warnings.append(
            f"{several(requests, 'request')} cannot pin six costs down. Fit on {FEW_REQUESTS} at the least."
        )
    seen = Reach(*np.max(reaches, axis=0).tolist())
    return Fit(with_reach(cost, seen), rivals, errors, seen, warnings)


def _error_of_mean(simulated_ms: Floats, real_ms: Floats) -> float:
    known = ~np.isnan(real_ms)
    return ratio(float(simulated_ms[known].sum()), float(real_ms[known].sum())) - 1


def _miss(errors: dict[str, float], simulated_ms: Floats, real_ms: Floats) -> str | None:
    """A fit can have every mean right and every request wrong."""
    if wrong := [
        f"mean {name} is off by {_percent(error)}" for name, error in errors.items() if abs(error) > TOLERANCE
    ]:
        return ", and ".join(wrong)
    known = real_ms > 0
    if known.any() and (typical := np.median(np.abs(simulated_ms[known] / real_ms[known] - 1))) > TOLERANCE:
        return f"half of its latencies are off by {typical:.0%} or more"
    return None


def _advice(run: Observed, policy: Continuous) -> str:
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
