"""What the checks hand to an answer: requests, and the tiny model, which watches every step that it is asked to run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from batchlib import engine

Asked = list[tuple[str, int]]  # Prompts, in which each letter is a token, and how many tokens each wants.
Steps = list[list[tuple[int, int, int]]]  # Who ran in each step, from which position and up to which.
Served = tuple[Steps, str]  # And the first thing that was wrong, if anything was.

MOST_STEPS = 200


@dataclass(eq=False)
class Request:
    token_ids: list[int]
    computed: int
    block_table: list[int]
    final_length: int = 0


def on_arrays(attend: Callable[..., Any], *lists: list[list[float]]) -> Any:
    arrays = [np.array(rows, float) for rows in lists]
    result = attend(*arrays)
    if [array.tolist() for array in arrays] != list(lists):
        raise TypeError("your function changes an array that it was given, as `/=` would")
    return result


def on_requests(prepare_step: Callable[..., Any], rows: list[tuple[Any, ...]], block_size: int) -> Any:
    step = [(Request(list(ids), computed, list(table)), tokens) for ids, computed, table, tokens in rows]
    result = prepare_step(list(step), block_size)
    if [(request.token_ids, request.computed, request.block_table, tokens) for request, tokens in step] != rows:
        raise TypeError("your function changes a request, but that is the loop's job, once the step has run")
    return result


tiny = cache(engine.Model.tiny)


@lru_cache(10_000)
def alone(prompt: str, tokens: int) -> list[int]:
    """The prompt's ids, and then the answer that it gets with the model to itself."""
    return [*prompt.encode(), *engine.run(tiny(), [prompt.encode()], tokens).output_ids[0]]


class Stopped(BaseException):
    """There is no use in going on. An answer's `except Exception` lets it through."""


class Watcher:
    """The `run_step` of the checks."""

    def __init__(self, asked: Asked, max_seqs: int, token_budget: int, kv_blocks: int, block_size: int) -> None:
        self.asked, self.max_seqs, self.token_budget = asked, max_seqs, token_budget
        self.kv_blocks, self.block_size = kv_blocks, block_size
        self.requests = [Request(list(prompt.encode()), 0, [], len(prompt) + tokens) for prompt, tokens in asked]
        self.names = {request: chr(ord("A") + index) for index, request in enumerate(self.requests)}
        self.runner = engine.Runner(tiny(), kv_blocks, block_size)
        self.steps: Steps = []
        self.fault = ""
        self.earned = [len(prompt) for prompt, _ in asked]  # Each one's length, if it kept just the right tokens.
        self.rows: dict[int, tuple[Request, list[int]]] = {}  # Who wrote each row, and the tokens that it stands for.
        self.read: set[tuple[Request, int, int]] = set()  # Who read which position from which row, in the last step.

    def __call__(self, step: Any) -> list[int]:
        step = list(step)
        for pair in step:
            is_pair = isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], Integral)
            if not is_pair or pair[0] not in self.requests:
                raise TypeError("run_step takes a list of (request, tokens): one of `requests`, and a whole number")
        self.check_the_answers()
        if not step:
            return []
        self.steps.append([(self.requests.index(each), each.computed, each.computed + n) for each, n in step])
        self.check_the_limits(step)
        self.check_the_cache(step)
        for index, _, stop in self.steps[-1]:
            self.earned[index] = max(self.earned[index], stop + 1)
        return self.runner(step)

    def stop(self, fault: str) -> NoReturn:
        """A fault in the cache does not stop the run, so that the wrong token that follows can be shown too."""
        self.fault = f"{fault} {self.fault}".strip()
        raise Stopped

    def check_the_answers(self) -> None:
        for request, asked, earned in zip(self.requests, self.asked, self.earned, strict=True):
            name, ids, right = self.names[request], list(request.token_ids), alone(*asked)
            when = f"After step {len(self.steps)}, {name}"
            if len(ids) > earned:
                self.stop(f"{when} has a new token, though its chunk did not reach the end of its token_ids.")
            if len(ids) > len(right):
                self.stop(f"{when} has more tokens than its final_length: it ran again after it had finished.")
            if len(ids) < min(earned, len(right)):
                self.stop(f"{when} is missing a token of its answer. Each must be appended, and kept on preemption.")
            for position, token in enumerate(ids):
                if token != right[position]:
                    number = position + 1 - len(asked[0])
                    self.stop(f"Token {number} of {name}'s answer is {token!r}, but alone it gets {right[position]}.")

    def check_the_limits(self, step: list[tuple[Request, int]]) -> None:
        when, total = f"Step {len(self.steps)}", sum(tokens for _, tokens in step)
        if len(dict(step)) < len(step):
            self.stop(f"{when} has the same request twice.")
        for request, tokens in step:
            name, table, lacks = self.names[request], request.block_table, len(request.token_ids) - request.computed
            if lacks == 0:
                self.stop(
                    f"{when} has {name} with all its tokens counted as computed, but the last must run to make a token."
                )
            if not 1 <= tokens <= lacks or request.computed < 0:
                self.stop(f"{when} runs {tokens} of {name}'s tokens. It lacks {lacks}, and must get from 1 to that.")
            if len(table) * self.block_size < request.computed + tokens:
                last = request.computed + tokens - 1
                self.stop(
                    f"{when} runs {name} up to position {last}, but its block_table {table} has no room for that."
                )
            if not all(isinstance(block, Integral) and 0 <= block < self.kv_blocks for block in table):
                self.stop(f"{when} gives {name} the block_table {table}, but blocks go from 0 to {self.kv_blocks - 1}.")
        if len(step) > self.max_seqs:
            self.stop(f"{when} has {len(step)} requests, but max_seqs is {self.max_seqs}.")
        if total > self.token_budget:
            self.stop(f"{when} has {total} tokens, but token_budget is {self.token_budget}.")
        if len(self.steps) > MOST_STEPS:
            raise Stopped

    def check_the_cache(self, step: list[tuple[Request, int]]) -> None:
        size, places = self.block_size, []
        for request, tokens in step:
            for position in range(request.computed + tokens):
                row = request.block_table[position // size] * size + position % size
                places.append((request, position, row))
                if position >= request.computed:
                    self.rows[row] = request, request.token_ids[: position + 1]
        for request, position, row in places:
            writer, stands_for = self.rows.get(row, (None, []))
            if stands_for != request.token_ids[: position + 1] and not self.fault:
                name = self.names[request]
                self.fault = f"In step {len(self.steps)}, {name} reads position {position} from block {row // size}"
                if writer and (position >= request.computed or (request, position, row) in self.read):
                    self.fault += f", but {self.names[writer]} has written over it: that block was handed out twice."
                elif writer:
                    made_for = "".join(chr(token) if token < 128 else "?" for token in stands_for)
                    self.fault += f'. It counts as computed, but that row holds the last token of "{made_for}".'
                else:
                    self.fault += ". It counts as computed, but nothing has been written to that row."
                self.fault += f" The block tables are {self.tables()}."
        self.read = set(places)

    def tables(self) -> str:
        return ", ".join(
            f"{name} {[int(block) for block in request.block_table]}" for request, name in self.names.items()
        )


def served(loop: Callable[..., Any], asked: Asked, *limits: int) -> Served:
    watcher = Watcher(asked, *limits)
    with suppress(Stopped):
        try:
            loop(watcher, list(watcher.requests), *limits)
        except IndexError as error:  # Usually the free blocks have run out, so say who has them.
            error.args = (f"{error}, after step {len(watcher.steps)}, with the block tables {watcher.tables()}",)
            raise
        watcher.check_the_answers()
        for request, name in watcher.names.items():
            short = request.final_length - len(request.token_ids)
            if short:
                watcher.stop(f"Your loop ends while {name} is {short} short of its final_length.")
    return watcher.steps, watcher.fault
