"""Chapter 7's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import itertools
import math
from random import Random

from workbook.check import Case, Exercise, Maybe, Part, worked_solutions

from ..given import arrivals
from . import examples
from .examples import Metrics, batches_of

worked = worked_solutions(__file__)


def a_queue(rng: Random) -> Case:
    return [rng.randint(1, rng.choice([3, 14])) for _ in range(rng.randint(1, 9))], rng.randint(1, 4)


def sound_queue(output_tokens: list[int], slots: int) -> bool:
    return min([*output_tokens, slots]) >= 1


# ---- compute_bound_batch

compute_bound_batch = worked["compute_bound_batch"]


def one_operation(bytes_per_weight: float, tb_per_s: float, tflops: float) -> int:
    """One operation for each weight.

    Each token needs a multiplication and an addition, which makes two.
    """
    return compute_bound_batch(bytes_per_weight, tb_per_s, 2 * tflops)


def one_byte(bytes_per_weight: float, tb_per_s: float, tflops: float) -> int:
    """Every weight is taken to be one byte.

    The memory's speed is in bytes, so the time to read a weight depends on how many bytes it has.
    """
    return compute_bound_batch(1, tb_per_s, tflops)


def rounds_down(bytes_per_weight: float, tb_per_s: float, tflops: float) -> int:
    """The batch size is rounded down.

    At that size the reading still takes a little longer than the arithmetic.
    """
    return math.floor(bytes_per_weight * tflops / (2 * tb_per_s))


def rounds_to_nearest(bytes_per_weight: float, tb_per_s: float, tflops: float) -> int:
    """The batch size is rounded to the nearest.

    Whenever that rounds down, the reading still takes a little longer than the arithmetic.
    """
    return round(bytes_per_weight * tflops / (2 * tb_per_s))


def always_one_more(bytes_per_weight: float, tb_per_s: float, tflops: float) -> int:
    """One is added even when the two times are equal.

    "At least as long" includes equal. math.ceil leaves a whole number as it is.
    """
    return rounds_down(bytes_per_weight, tb_per_s, tflops) + 1


COMPUTE_BOUND_BATCH = Exercise(
    compute_bound_batch,
    int,
    [
        Part(
            "size",
            [(2, 3.35, 989), (2, 1, 128), (0.5, 1, 165)],
            lambda rng: (rng.choice([0.5, 1, 2, 4]), rng.randint(30, 480) / 100, rng.randint(60, 2000)),
        )
    ],
    [one_operation, one_byte, rounds_down, rounds_to_nearest, always_one_more],
    (
        "Write down both times for a model with a single weight. The number of weights cancels out.",
        "Reading takes bytes_per_weight / tb_per_s. The arithmetic takes 2 * batch / tflops, in the same unit. "
        "For which batch are they equal?",
        "Solve, and round up.\n    read_time = bytes_per_weight / tb_per_s\n    time_per_token = 2 / tflops\n"
        "    return math.ceil(...)",
    ),
    # A crossing that is a whole number only up to rounding would make right answers differ.
    allowed=lambda size, speed, tflops: (
        min(size, speed, tflops) > 0
        and ((size, speed, tflops) == (2, 1, 128) or 1e-6 < size * tflops / (2 * speed) % 1 < 1 - 1e-6)
    ),
    walk=examples.walk_bound,
    examine=examples.examine_bound,
)

# ---- static_slot_use

static_slot_use = worked["static_slot_use"]


def longest_of_all(output_tokens: list[int], slots: int) -> float:
    """Every batch runs as long as the longest output of all.

    A batch ends when its own longest member does.
    """
    return sum(output_tokens) / (slots * max(output_tokens) * len(batches_of(output_tokens, slots)))


def empty_slots_are_free(output_tokens: list[int], slots: int) -> float:
    """The last batch's empty slots are not counted.

    The server has the same number of slots at every step, filled or not.
    """
    return sum(output_tokens) / sum(len(batch) * max(batch) for batch in batches_of(output_tokens, slots))


def mean_of_shares(output_tokens: list[int], slots: int) -> float:
    """The mean of each batch's share.

    A long batch takes more of the server's time than a short one. Add up the slot-steps first, and divide once.
    """
    shares = [static_slot_use(batch, slots) for batch in batches_of(output_tokens, slots)]
    return sum(shares) / len(shares)


STATIC_SLOT_USE = Exercise(
    static_slot_use,
    float,
    [Part("share", [([1, 3], 2), ([1, 3, 2, 8], 2), ([4, 4, 2], 2)], a_queue)],
    [longest_of_all, empty_slots_are_free, mean_of_shares],
    (
        "The useful slot-steps are easy: one for each token. How many steps does the server run for?",
        "Cut the list into batches of `slots`. Each runs for as many steps as its longest member.",
        "Slices make the batches.\n    steps = 0\n    for start in range(0, len(output_tokens), slots):\n"
        "        steps += max(output_tokens[start:start + slots])\n    return ...",
    ),
    allowed=lambda output_tokens, slots: bool(output_tokens) and sound_queue(output_tokens, slots),
    walk=examples.walk_slot_use,
    picture=examples.draw_slot_use,
)

# ---- token_metrics

token_metrics = worked["token_metrics"]


def ttft_without_queue(arrival_ms: float, dispatch_ms: float, tokens_ms: list[float]) -> Metrics:
    """TTFT leaves out the queue.

    That is only the prefill. The caller has been looking at an empty screen since the arrival, and on a busy
    server the queue is most of it.
    """
    return token_metrics(dispatch_ms, dispatch_ms, tokens_ms)


def tpot_over_n(arrival_ms: float, dispatch_ms: float, tokens_ms: list[float]) -> Metrics:
    """TPOT is divided by the number of tokens.

    The first token's time is already in TTFT. After it there is one gap fewer than there are tokens.
    """
    ttft, tpot, stall = token_metrics(arrival_ms, dispatch_ms, tokens_ms)
    return ttft, None if tpot is None else (tokens_ms[-1] - tokens_ms[0]) / len(tokens_ms), stall


def tpot_from_latency(arrival_ms: float, dispatch_ms: float, tokens_ms: list[float]) -> Metrics:
    """TPOT is the whole latency per token.

    That mixes the wait for the first token into the speed of the others.
    """
    ttft, tpot, stall = token_metrics(arrival_ms, dispatch_ms, tokens_ms)
    return ttft, None if tpot is None else (tokens_ms[-1] - arrival_ms) / len(tokens_ms), stall


def first_wait_as_gap(arrival_ms: float, dispatch_ms: float, tokens_ms: list[float]) -> Metrics:
    """The wait for the first token counts as a gap.

    That wait is the TTFT. Gaps lie between two tokens.
    """
    ttft, tpot, stall = token_metrics(arrival_ms, dispatch_ms, tokens_ms)
    return ttft, tpot, None if stall is None else max(stall, ttft)


def one_token_as_zero(arrival_ms: float, dispatch_ms: float, tokens_ms: list[float]) -> Metrics:
    """A one-token answer has a TPOT of 0.

    It has no gaps at all. Zeros would pull down every mean that they were part of.
    """
    ttft, tpot, stall = token_metrics(arrival_ms, dispatch_ms, tokens_ms)
    return ttft, tpot or 0, stall or 0


def a_stream(rng: Random) -> Case:
    arrival_ms, dispatch_ms, *tokens_ms = arrivals(rng, rng.randint(3, 8), 30)
    return arrival_ms, dispatch_ms, tokens_ms


TOKEN_METRICS = Exercise(
    token_metrics,
    (float, Maybe(float), Maybe(float)),
    [Part("metrics", [(5, 40, [100, 120, 180]), (5, 40, [100]), (0, 0, [10, 60, 70])], a_stream, points=2)],
    [ttft_without_queue, tpot_over_n, tpot_from_latency, first_wait_as_gap, one_token_as_zero],
    (
        "One of the three arguments is not needed. Make a list of the gaps between the tokens.",
        "TPOT is the mean of those gaps, and the stall is the largest. With one token the list is empty.",
        "zip pairs each token with the next.\n"
        "    gaps = [later - earlier for earlier, later in zip(tokens_ms, tokens_ms[1:])]\n"
        "    if not gaps:\n        return ..., None, None",
    ),
    allowed=lambda arrival, dispatch, times: (
        bool(times) and 0 <= arrival <= dispatch <= times[0] and times == sorted(times)
    ),
    walk=examples.walk_metrics,
    picture=examples.draw_metrics,
)

# ---- finish_steps

finish_steps = worked["finish_steps"]


def refills_when_drained(output_tokens: list[int], slots: int) -> list[int]:
    """Slots are refilled only when the whole batch has finished.

    That is static batching with early answers. A slot that is free takes the next request without waiting for
    the others.
    """
    batches = batches_of(output_tokens, slots)
    starts = itertools.accumulate(map(max, batches), initial=0)
    return [start + tokens for batch, start in zip(batches, starts, strict=False) for tokens in batch]


def refills_late(output_tokens: list[int], slots: int) -> list[int]:
    """A slot stands empty for one step.

    If a request finishes in step 3, its successor makes its first token in step 4.
    """
    return [step - 1 for step in finish_steps([tokens + 1 for tokens in output_tokens], slots)]


def counts_from_zero(output_tokens: list[int], slots: int) -> list[int]:
    """Steps are counted from 0.

    A one-token answer that starts at once finishes in step 1.
    """
    return [step - 1 for step in finish_steps(output_tokens, slots)]


def shortest_first(output_tokens: list[int], slots: int) -> list[int]:
    """The queue is reordered, shortest first.

    That would lower the mean, but a server does not know how long an answer will be until it ends.
    """
    order = sorted(range(len(output_tokens)), key=output_tokens.__getitem__)
    return [step for _, step in sorted(zip(order, finish_steps(sorted(output_tokens), slots), strict=True))]


def in_finishing_order(output_tokens: list[int], slots: int) -> list[int]:
    """The results are in the order of finishing.

    The steps are right, but each must stand at its own request's index.
    """
    return sorted(finish_steps(output_tokens, slots))


def takes_turns(output_tokens: list[int], slots: int) -> list[int]:
    """Requests are dealt to the slots in turn.

    The next request should take whichever slot is free first, even if that slot has just had a turn.
    """
    return [sum(output_tokens[i % slots : i + 1 : slots]) for i in range(len(output_tokens))]


def room_for_all(rng: Random) -> Case:
    output_tokens, _ = a_queue(rng)
    return output_tokens, len(output_tokens) + rng.randint(0, 2)


FINISH_STEPS = Exercise(
    finish_steps,
    [int],
    [
        Part("refills", [([5, 1, 2], 2), ([2, 3], 1), ([9, 1, 1, 1], 2), ([2, 2, 1, 3], 2)], a_queue, points=2),
        Part("room for all", [([3, 1], 2), ([1], 4), ([], 2)], room_for_all),
    ],
    [refills_when_drained, refills_late, counts_from_zero, shortest_first, in_finishing_order, takes_turns],
    (
        "You can simulate every step, but there is a shorter way. For each slot, what one number do you need to know?",
        "Keep the last step for which each slot is busy, starting at 0. Each request in turn takes the slot with "
        "the smallest, and adds its tokens to it.",
        "Fill in one line.\n    busy_until, finishes = [0] * slots, []\n    for tokens in output_tokens:\n"
        "        slot = busy_until.index(min(busy_until))\n        ...\n        finishes.append(busy_until[slot])",
    ),
    allowed=sound_queue,
    walk=examples.walk_finishes,
    picture=examples.draw_finishes,
)

EXERCISES = [COMPUTE_BOUND_BATCH, STATIC_SLOT_USE, TOKEN_METRICS, FINISH_STEPS]
