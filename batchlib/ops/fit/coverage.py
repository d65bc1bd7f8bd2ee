"""How far the data behind a fitted cost reach, and whether a run goes beyond them."""

import math
from dataclasses import dataclass

import numpy as np

from batchlib.summary import most_at_once
from batchlib.tokens import Generation, StepCost

SLACK = 1.25  # A little beyond the data is no news.


@dataclass(frozen=True)
class Reach:
    """The most that a replica had under way at once, and the longest prompt and the longest whole request.

    `most_chunks` is how many the budget cuts that prompt into. Whole prompts cannot show whether a server pays its
    overhead once for each request, as the simulator does, or once for each chunk.
    """

    most_running: int
    longest_prompt: int
    longest_request: int
    most_chunks: int


def reach(run: Generation, cost: StepCost, token_budget: int) -> Reach:
    """Of a run simulated with this cost and budget, which knows when each request was admitted."""
    left_ms = run.completion_ms - cost.overhead_ms - 1e-6  # A slot is free before the overhead is paid.
    prompts = np.asarray(run.work.input_tokens)[run.served]
    requests = prompts + run.output_tokens[run.served]
    shares = [run.replica == replica for replica in np.unique(run.replica[run.served])]
    most = max((most_at_once(run.dispatch_ms[share], left_ms[share]) for share in shares), default=0)
    longest = int(prompts.max(initial=0))
    return Reach(most, longest, int(requests.max(initial=0)), math.ceil(longest / token_budget))


def fitted_reach(cost: StepCost) -> Reach | None:
    """None for a cost that was not fitted. It is no field, since it is no part of what a step costs."""
    return vars(cost).get("_reach")


def with_reach(cost: StepCost, seen: Reach) -> StepCost:
    vars(cost)["_reach"] = seen
    return cost


def least_budget(cost: StepCost, longest_prompt: int) -> float:
    """The smallest token budget at which `beyond` does not warn of this prompt's chunks."""
    seen = fitted_reach(cost)
    return longest_prompt / max(int(SLACK * seen.most_chunks), 1) if seen else 0


def beyond(cost: StepCost, here: Reach) -> list[str]:
    """A warning, if a simulated run has larger batches, longer requests or finer chunks than `cost` was fitted on."""
    seen = fitted_reach(cost)
    if seen is None:
        return []
    sizes = (
        (here.most_running, seen.most_running, "{:,} requests running at once"),
        (here.longest_prompt, seen.longest_prompt, "prompts of {:,} tokens"),
        (here.longest_request, seen.longest_request, "{:,} tokens in one request"),
        (here.most_chunks, seen.most_chunks, "a prompt cut into {:,} chunks"),
    )
    found = [f"{words.format(now)} (the fit saw {then:,})" for now, then, words in sizes if now > SLACK * then]
    if not found:
        return []
    return [
        f"This goes beyond what the step cost was fitted on: {'; '.join(found)}. Measure there before relying on it."
    ]
