"""Serving a list of prompts, and timing it."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from batchlib.engine.loop import POLICY, Engine, Sequence
from batchlib.engine.model import Model
from batchlib.errors import InputError
from batchlib.helpers.numeric import counts
from batchlib.tokens import (
    Continuous,
    Generation,
    Ledger,
    Recorder,
    Replica,
    Scheduler,
    StepCost,
    check_rules,
    generation_of,
    run_replicas,
)
from batchlib.workload import Workload


class TimedReplica(Replica):
    """The simulator's replica, except that a step takes as long as the model really does."""

    def __init__(self, ledger: Ledger, engine: Engine) -> None:
        super().__init__(ledger, engine.scheduler, StepCost(0, 0, 0, 0))
        self.engine = engine

    def charge(self) -> bool:
        start_s = time.perf_counter()
        self.engine.compute(self.step)
        self.now += 1000 * (time.perf_counter() - start_s)
        return False


class Run:
    """Call `step` until it returns False. The clock moves only during steps, and skips ahead when nobody is there.

    So several runs can take turns, and a quiet minute costs no time.
    """

    def __init__(
        self,
        model: Model,
        prompts: Iterable[Iterable[int]],
        max_tokens: int | ArrayLike,
        policy: Continuous = POLICY,
        arrival_ms: ArrayLike | None = None,
        scheduler: type[Scheduler] | None = None,
        ignore_eos: bool = False,
    ) -> None:
        check_rules(policy, scheduler)
        given: list[Any] = list(prompts)
        if not given or any(isinstance(prompt, str) or not np.iterable(prompt) for prompt in given):
            raise InputError("give a list of prompts, each a list of token ids, as from model.tokenizer.encode(text)")
        given = [list(prompt) for prompt in given]
        outputs = counts("max_tokens", max_tokens if np.iterable(max_tokens) else [max_tokens] * len(given))
        if len(outputs) != len(given):
            raise InputError(f"there are {len(given):,} prompts, but max_tokens has {len(outputs):,} values")
        inputs = np.array(list(map(len, given)))
        work = Workload(np.zeros(len(given)) if arrival_ms is None else arrival_ms, None, inputs, outputs)

        # With no limit, make room for the longest requests to run together. A static batch lasts as long as any.
        lengths = np.minimum(np.sort(inputs)[-policy.max_seqs :], model.config.longest)
        ample = np.ceil((lengths + min(outputs.max(), model.config.longest)) / policy.block_size).sum()
        engine = Engine(model, policy, policy.kv_blocks or int(ample), scheduler)
        self.requests: list[Sequence] = []
        for index, (prompt, tokens) in enumerate(zip(given, outputs.tolist(), strict=True)):
            try:
                self.requests.append(engine.request(index, prompt, tokens, ignore_eos))
            except InputError as error:
                raise InputError(f"request {index}: {error}") from None
        self._ledger, self._recorder = Ledger(work, engine.scheduler, None, self.requests), Recorder()
        # The cache is freed when this is used up. A notebook would otherwise keep one for every run.
        self._steps = run_replicas(self._ledger, [TimedReplica(self._ledger, engine)], scheduler, self._recorder)

    def step(self) -> bool:
        """Takes in the arrivals that are due, and runs one step. Returns False if there was none left."""
        return next(self._steps, False)

    @property
    def output_ids(self) -> list[list[int]]:
        """Each prompt's answer. One that ended by itself has the end-of-text token last."""
        return [request.output_ids for request in self.requests]

    @property
    def generation(self) -> Generation:
        """The measured times. Its `work` has the answers' real lengths, so `generate` can simulate the same run."""
        inputs, outputs = [request.input for request in self.requests], [request.output for request in self.requests]
        work = Workload(self._ledger.arrival_ms, None, inputs, outputs)
        return generation_of(self._ledger, work, self._recorder.steps)


def run(
    model: Model,
    prompts: Iterable[Iterable[int]],
    max_tokens: int | ArrayLike,
    policy: Continuous = POLICY,
    arrival_ms: ArrayLike | None = None,
    scheduler: type[Scheduler] | None = None,
    ignore_eos: bool = False,
) -> Run:
    """Answers the prompts, which are lists of token ids, always taking the likeliest next token.

    An answer ends after its `max_tokens` or, unless you `ignore_eos`, at the model's end-of-text token.
    `scheduler` is your own subclass of `tokens.Scheduler`, as for `generate`.
    """
    running = Run(model, prompts, max_tokens, policy, arrival_ms, scheduler, ignore_eos)
    while running.step():
        pass
    return running
