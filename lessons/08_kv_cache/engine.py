"""The loop that `run_engine`'s named mistakes share. With no switch set, it tells what happens in each step."""

from collections.abc import Iterator
from typing import NamedTuple

Pairs = list[tuple[int, int]]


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
    waiting, running = list(range(len(requests))), list[int]()
    length = [prompt for prompt, _ in requests]
    for step in range(1, 1000):
        if not running and not waiting:
            return
        preempted = []
        while sum(length[i] for i in running) > kv_tokens:
            i = running.pop(victim)
            preempted.append(i)
            waiting.insert(len(waiting) if to_back else 0, i)
            length[i] = requests[i][0] if restarts else length[i]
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


def is_far_from_preempting(requests: Pairs, kv_tokens: int) -> bool:
    """Whether the running requests always have a token to spare each, so that no rule of preemption plays a part."""
    return all(
        not moment.preempted and moment.cache(moment.decoding) + len(moment.decoding) <= kv_tokens
        for moment in moments(requests, kv_tokens)
    )


def preempts_and_admits_plainly(requests: Pairs, kv_tokens: int) -> bool:
    """Whether someone is preempted, while nobody is admitted with no room to spare and nobody could overtake."""
    story = list(moments(requests, kv_tokens))
    for moment in story:
        room = kv_tokens - moment.cache(list(moment.work))
        if (moment.admitted and room == 0) or any(moment.length[request] <= room for request in moment.waiting):
            return False
    return any(moment.preempted for moment in story)


def totals(steps: Iterator[Moment]) -> Pairs:
    """Each request's last step, and all its work."""
    results: dict[int, tuple[int, int]] = {}
    for moment in steps:
        for request in range(len(moment.length)):
            last, work = results.setdefault(request, (0, 0))
            if request in moment.work:
                last, work = moment.step, work + moment.work[request]
            results[request] = last, work
    return list(results.values())
