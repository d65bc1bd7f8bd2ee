"""The worked example, experiments and picture for `run_engine`."""

from collections.abc import Iterator
from typing import Any

from batchlib.numeric import several
from workbook.check import Step

from ..pictures import Bar, beside, letter
from .engine import Moment, Pairs, moments
from .examples import Ask

MOST_STEPS = 60  # No case needs as many, so a later finish is not worth following.


def _fate(moment: Moment, request: int, kv_tokens: int) -> str:
    """The rule that decides whether an unfinished request runs in this step."""
    name, length, running = letter(request), moment.length[request], list(moment.work)
    if request in moment.preempted:
        place = moment.preempted.index(request)
        total = moment.cache(moment.decoding + moment.preempted[place:])
        lengths = "the lengths still" if place else "the running lengths"
        return f"{lengths} add up to {total}, more than {kv_tokens}, so the newest, {name}, is preempted"
    if request in moment.decoding:
        after = f"without {letter(moment.preempted[-1])} " if moment.preempted else ""
        total = moment.cache(moment.decoding)
        return f"{after}the running lengths add up to {total}, which fits in {kv_tokens}, so {name} keeps running"
    if request in running:
        room = kv_tokens - moment.cache(running[: running.index(request)])
        return f"{name} is next in the queue, with a length of {length} and room for {room}, so it is admitted"
    if request == moment.waiting[0]:
        return f"{name} has a length of {length} and there is room for {kv_tokens - moment.cache(running)}, so it waits"
    return f"{name} is behind {letter(moment.waiting[0])} in the queue, which does not fit, so {name} waits too"


def walk_engine(results: Pairs, requests: Pairs, kv_tokens: int) -> Iterator[Step]:
    for prompt, output in requests[:1]:
        alone = ([(prompt, output)], kv_tokens)
        words = f"Alone, A makes a token in every step from step 1, so it finishes in step {output}."
        yield Step(words, "A's finish, with no other request", (0, 0), alone)
        words = f"Alone, A computes its prompt and then {several(output - 1, 'decode')}, {prompt + output - 1} in all."
        yield Step(words, "A's work, with no other request", (0, 1), alone)

    story = list(moments(requests, kv_tokens))
    for moment in story:
        for request in moment.preempted + moment.admitted:
            yield Step(f"In step {moment.step} {_fate(moment, request, kv_tokens)}.")
        for request in moment.work:
            if results[request][0] == moment.step:
                yield from _finish(story, request)
    yield Step(f"The list has one tuple for each request, which makes {len(requests)}.", "the list's length", len)


def _finish(story: list[Moment], request: int) -> Iterator[Step]:
    name, own = letter(request), [moment for moment in story if request in moment.work]
    starts = " and again in step ".join(str(moment.step) for moment in own if request in moment.admitted)
    words = f"{name} is admitted in step {starts}, and makes the last of its output in step {own[-1].step}."
    yield Step(words, f"{name}'s finish", (request, 0))
    work = [moment.work[request] for moment in own]
    total = f"{' + '.join(map(str, work))} = {sum(work)}" if len(work) > 1 else f"{work[0]} in all"
    words = f"{name} computes its length on admission and 1 in any other step, {total}."
    yield Step(words, f"{name}'s work", (request, 1))


def _replay(ask: Ask, yours: Pairs, requests: Pairs, kv_tokens: int) -> list[dict[int, int]] | None:
    """What each request computes in each step of the learner's engine, or None if that cannot be told.

    Cut every output to one token more than it has made so far, and whoever runs in the next step finishes in it.
    """
    made, seen = [0] * len(requests), [(0, 0)] * len(requests)
    steps = []
    for step in range(1, min(max(finish for finish, _ in yours), MOST_STEPS) + 1):
        cut = [(prompt, min(output, so_far + 1)) for (prompt, output), so_far in zip(requests, made, strict=True)]
        answer = ask(cut, kv_tokens)
        if answer is None or len(answer) != len(requests):
            return None
        work = {}
        for request, (finish, total) in enumerate(answer):
            if finish == step:
                work[request], seen[request] = total - seen[request][1], (finish, total)
                made[request] += 1
            elif finish < step and made[request] < requests[request][1]:  # The cut changed an earlier step.
                return None
        steps.append(work)
    adds_up = made == [output for _, output in requests] and seen == [tuple(each) for each in yours]
    return steps if adds_up else None


def examine_engine(ask: Ask, yours: Pairs, requests: Pairs, kv_tokens: int) -> str | None:
    """The first step in which the learner's engine breaks a rule."""
    # Cutting the outputs short, as `_replay` does, would disguise a miscounted step, or room kept for later output.
    if not yours or [finish for finish, _ in ask([(2, 4), (2, 1)], 6) or []] != [4, 1]:
        return None
    for moment, work in zip(moments(requests, kv_tokens), _replay(ask, yours, requests, kv_tokens) or [], strict=False):
        for request in [*moment.preempted, *moment.work, *moment.waiting]:
            if (request in work) != (request in moment.work):
                does = "runs" if request in work else "makes no token in that step"
                return f"In step {moment.step} {_fate(moment, request, kv_tokens)}, but in yours it {does}."
        for request, tokens in moment.work.items():
            if work[request] != tokens:
                why = "is already running" if request in moment.decoding else f"is admitted with a length of {tokens}"
                computes = f"{letter(request)} {why}, so it computes {several(tokens, 'token')}"
                return f"In step {moment.step} {computes}, but you count {work[request]}."
    return None


def _bar(moment: Moment, request: int, prompt: int) -> Bar:
    if request not in moment.work:
        return Bar(moment.step - 1, 1, "capacity wait")
    if request in moment.decoding:
        return Bar(moment.step - 1, 1, "service", "1")
    return Bar(
        moment.step - 1, 1, "prefill" if moment.work[request] == prompt else "recompute", str(moment.work[request])
    )


def draw_engine(yours: Pairs, right: Pairs, requests: Pairs, kv_tokens: int) -> Any:
    """An answer has only totals, so the steps that lead to them are drawn on the expected side alone."""
    story = list(moments(requests, kv_tokens))
    expected = {
        letter(request): [_bar(moment, request, prompt) for moment in story[: right[request][0]]]
        for request, (prompt, _) in enumerate(requests)
    }
    totals = {letter(request): [Bar(0, finish, "padding", str(work))] for request, (finish, work) in enumerate(yours)}
    marked = [letter(at) for at, result in enumerate(right) if at >= len(yours) or tuple(yours[at]) != result]
    key = {
        "padding": "until it finishes",
        "capacity wait": "waiting",
        "prefill": "prefill",
        "service": "decode",
        "recompute": "recompute",
    }
    return beside(totals, expected, "steps (on the bars: tokens computed)", key, marked=marked)
