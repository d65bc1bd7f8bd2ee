"""Chapter 8's named mistakes. A docstring is the feedback for an answer that behaves alike."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from workbook.check import worked_solutions

worked = worked_solutions(__file__)

Events = list[tuple[str, int]]
Pairs = list[tuple[int, int]]

kv_capacity = worked["kv_capacity"]


def keys_only(free: int, layers: int, attention_heads: int, kv_heads: int, head_dim: int, value_bytes: int) -> int:
    """Only the key or only the value is counted.

    Each head stores a key and a value for every token.
    """
    return free // (layers * kv_heads * head_dim * value_bytes)


def query_heads(free: int, layers: int, attention_heads: int, kv_heads: int, head_dim: int, value_bytes: int) -> int:
    """Attention heads in place of KV heads.

    In most recent models several attention heads share one key and value, precisely to shrink the cache.
    """
    return kv_capacity(free, layers, attention_heads, attention_heads, head_dim, value_bytes)


def one_layer(free: int, layers: int, attention_heads: int, kv_heads: int, head_dim: int, value_bytes: int) -> int:
    """Only one layer is counted.

    Every layer has keys and values of its own.
    """
    return kv_capacity(free, 1, attention_heads, kv_heads, head_dim, value_bytes)


KV_CAPACITY = [keys_only, query_heads, one_layer]


def allocate(
    events: Events, total: int, blocks: Callable[[list[list[int]]], int], undo: bool = True
) -> list[int | None]:
    """The loop that the allocator's mistakes share. `blocks` counts the blocks for all requests' lists of additions."""
    added: dict[str, list[int]] = {}
    results: list[int | None] = []
    for name, tokens in events:
        wanted = added | {name: [*added.get(name, []), tokens] if tokens else []}
        free = total - blocks(list(wanted.values()))
        if free >= 0 or not undo:
            added = wanted
        results.append(free if free >= 0 else None)
    return results


def rounds_blocks_down(events: Events, total: int, size: int) -> list[int | None]:
    """The blocks are rounded down.

    A block that holds one token is as taken as one that is full.
    """
    return allocate(events, total, lambda requests: sum(sum(added) // size for added in requests))


def fresh_blocks_each_time(events: Events, total: int, size: int) -> list[int | None]:
    """Every addition takes fresh blocks.

    New tokens first fill the room in the request's last block. Otherwise each decode would cost a whole block.
    """
    return allocate(events, total, lambda requests: sum(math.ceil(n / size) for added in requests for n in added))


def shares_blocks(events: Events, total: int, size: int) -> list[int | None]:
    """Requests share their part-filled blocks.

    A block belongs to one request, so round up for each request separately.
    """
    return allocate(events, total, lambda requests: math.ceil(sum(map(sum, requests)) / size))


def refusal_counts(events: Events, total: int, size: int) -> list[int | None]:
    """A refused addition is recorded all the same.

    Check that there is room before you change anything.
    """
    return allocate(events, total, lambda requests: sum(math.ceil(sum(added) / size) for added in requests), undo=False)


FREE_BLOCKS_AFTER = [rounds_blocks_down, fresh_blocks_each_time, shares_blocks, refusal_counts]

plan_step = worked["plan_step"]


def decodes_are_free(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Decodes are outside the budget.

    The budget limits all the tokens in a step, and each decode is one of them.
    """
    return plan_step(running, waiting, budget + running.count(1), max_seqs)


def waiting_go_first(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Waiting requests go first.

    Then one long prompt takes the whole budget, and every running stream stalls.
    """
    admitted = plan_step([], waiting, budget, max_seqs - len(running))
    return plan_step(running, [], budget - sum(admitted), max_seqs) + admitted


def running_need_no_slot(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Only the newcomers are counted against max_seqs.

    The running requests hold slots too.
    """
    return plan_step(running, waiting, budget, max_seqs + len(running))


def one_slot_more(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """One request more than max_seqs is let in.

    A newcomer needs a free slot, so there must be fewer than max_seqs requests before it joins them.
    """
    return plan_step(running, waiting, budget, max_seqs + 1)


def ignores_slots(running: list[int], waiting: list[int], budget: int, max_seqs: int) -> list[int]:
    """Requests beyond max_seqs get tokens.

    A request needs a slot as well as tokens.
    """
    return plan_step(running, waiting, budget, len(running + waiting))


PLAN_STEP = [decodes_are_free, waiting_go_first, running_need_no_slot, one_slot_more, ignores_slots]

choose_victims = worked["choose_victims"]


def frees_one_block(computed: list[int], free: int, size: int) -> list[int]:
    """Only one of a victim's blocks comes back into use.

    It loses its whole cache, so all of its blocks come back, and later requests can take them.
    """
    return choose_victims([tokens % size or size for tokens in computed], free, size)


def everyone_needs_a_block(computed: list[int], free: int, size: int) -> list[int]:
    """A request with room in its last block takes a new one.

    A request needs one only when its last block is exactly full.
    """
    return choose_victims([math.ceil(tokens / size) * size for tokens in computed], free, size)


CHOOSE_VICTIMS = [frees_one_block, everyone_needs_a_block]

run_engine = worked["run_engine"]

MAX_STEPS = 1000  # A mistaken engine may never finish.


class Moment(NamedTuple):
    """One step, after its admissions. `work` has the tokens that each running request computes, oldest first."""

    step: int
    length: list[int]
    preempted: list[int]
    decoding: list[int]
    waiting: list[int]
    work: dict[int, int]

    @property
    def admitted(self) -> list[int]:
        return [request for request in self.work if request not in self.decoding]

    def cache(self, requests: list[int]) -> int:
        return sum(self.length[request] for request in requests)


def moments(
    requests: Pairs,
    kv_tokens: int,
    *,
    victim: int = -1,
    to_back: bool = False,
    restarts: bool = False,
    prompt_only: bool = False,
    overtaking: bool = False,
) -> Iterator[Moment]:
    """The right engine, step by step. Each keyword switches on one of the mistakes below."""
    waiting, running = list(range(len(requests))), list[int]()
    length = [prompt for prompt, _ in requests]
    for step in range(1, MAX_STEPS):
        if not running and not waiting:
            return
        preempted = []
        while sum(length[i] for i in running) > kv_tokens:
            i = running.pop(victim)
            preempted.append(i)
            waiting.insert(len(waiting) if to_back else 0, i)
            if restarts:
                length[i] = requests[i][0]
        decoding, used = list(running), sum(length[i] for i in running)
        work = dict.fromkeys(decoding, 1)
        for i in list(waiting):
            if used + length[i] <= kv_tokens:
                used += length[i]
                work[i] = requests[i][0] if prompt_only else length[i]
                running.append(i)
                waiting.remove(i)
            elif not overtaking:
                break
        yield Moment(step, list(length), preempted, decoding, list(waiting), work)
        for i in running:
            length[i] += 1
        running = [i for i in running if length[i] < sum(requests[i])]


def totals(requests: Pairs, kv_tokens: int, **mistake: Any) -> Pairs:
    """Each request's last step and all its work, as `run_engine` returns them."""
    results = [(0, 0)] * len(requests)
    for moment in moments(requests, kv_tokens, **mistake):
        for request, tokens in moment.work.items():
            results[request] = moment.step, results[request][1] + tokens
    return results


def counts_from_zero(requests: Pairs, kv_tokens: int) -> Pairs:
    """Every finish is one step early.

    Steps are counted from 1, so a request that is admitted at once and makes one token finishes in step 1.
    """
    return [(step - 1, work) for step, work in run_engine(requests, kv_tokens)]


def recomputes_prompt_only(requests: Pairs, kv_tokens: int) -> Pairs:
    """Only the prompt is computed again.

    The cache also held the victim's output so far, and that is gone too.
    """
    return totals(requests, kv_tokens, prompt_only=True)


def overtakes(requests: Pairs, kv_tokens: int) -> Pairs:
    """A request that fits overtakes one that does not.

    Then a stream of short requests could keep a long one out for ever. Stop at the first that does not fit.
    """
    return totals(requests, kv_tokens, overtaking=True)


def oldest_is_victim(requests: Pairs, kv_tokens: int) -> Pairs:
    """The oldest request is preempted.

    It usually has the most to lose, and is nearest to finishing. Take the one that was admitted last.
    """
    return totals(requests, kv_tokens, victim=0)


def victim_to_the_back(requests: Pairs, kv_tokens: int) -> Pairs:
    """A victim goes to the back of the queue.

    It arrived before everyone who is waiting, and its caller is in the middle of an answer. It goes to the front.
    """
    return totals(requests, kv_tokens, to_back=True)


def victim_starts_over(requests: Pairs, kv_tokens: int) -> Pairs:
    """A victim loses its output.

    The caller has already received those tokens. Only the cache is lost, and one prefill rebuilds it.
    """
    return totals(requests, kv_tokens, restarts=True)


RUN_ENGINE = [
    counts_from_zero,
    recomputes_prompt_only,
    overtakes,
    oldest_is_victim,
    victim_to_the_back,
    victim_starts_over,
]
