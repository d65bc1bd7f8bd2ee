"""Chapter 7's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import itertools
import math
from random import Random

from workbook.check import Case, Exercise, Experiment, Maybe, Part, worked_solutions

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


def rounds_down(bytes_per_weight: float, tb_per_s: float, tflops: float) -> int:
    """The batch size is rounded down.

    At that size the reading still takes a little longer than the arithmetic.
    """
    return math.floor(bytes_per_weight * tflops / (2 * tb_per_s))


def not_rounded(bytes_per_weight: float, tb_per_s: float, tflops: float) -> float:
    """The batch size is not rounded.

    A batch holds a whole number of requests. Take the first whole number at or above the crossing.
    """
    return bytes_per_weight * tflops / (2 * tb_per_s)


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


ROUNDS_EARLY = "The operations per byte are rounded down, but only the batch size should be rounded, at the end."

COMPUTE_BOUND_BATCH = Exercise(
    compute_bound_batch,
    int,
    [
        Part(
            "size",
            [(2, 3.35, 989), (2, 1, 128), (0.5, 1, 165), (0.5, 40, 1)],
            lambda rng: (rng.choice([0.5, 1, 2, 4]), rng.randint(30, 480) / 100, rng.randint(60, 2000)),
            experiments=[Experiment(ROUNDS_EARLY, (4, 7, 1000), (0.5, 7, 1001), lambda size: size == 284)],
        )
    ],
    [one_operation, rounds_down, not_rounded, rounds_to_nearest, always_one_more],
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


UPSIDE_DOWN = "The share is upside down: it should be the useful slot-steps over all the slot-steps."
WASTED = "You give the share of the slot-steps that is wasted, but it should be the share that made a token."
STEPS_ONLY = "The tokens are divided by the steps alone, but each step offers `slots` slot-steps."
UNEQUAL = "Unequal lengths in a batch are mishandled: it should hold all its slots until its longest has finished."
REGROUPED = "The requests are regrouped by length, but each batch should come from the front of the queue as it stands."
LONGEST_OF_ALL = "Every batch runs as long as the longest request of all, but it should end with its own longest."
LATER_BATCH = "A second batch is mishandled: it should take the next `slots` requests, and add its tokens and steps."
NOT_FULL = "A last batch that is not full is mishandled: it should run like any other, with its empty slots unused."
SHARE_RULES = [
    Experiment(UPSIDE_DOWN, ([3, 5], 2), gives=lambda share: share == 1.25),
    Experiment(WASTED, ([5, 16], 2), gives=lambda share: share == 11 / 32),
    Experiment(STEPS_ONLY, ([3, 5], 2), gives=lambda share: share == 1.6),
    Experiment(UNEQUAL, ([2, 9, 4], 3), ([9, 9, 9], 3), lambda share: share in (2.5, 1.25, 1)),
    Experiment(UNEQUAL, ([1, 3], 2), ([3, 1], 2)),
    Experiment(REGROUPED, ([1, 5, 3, 7], 2), ([1, 3, 5, 7], 2), lambda share: share == 0.8),
    Experiment(LONGEST_OF_ALL, ([1, 3, 5, 8], 2), gives=lambda share: share == 17 / 32),
    Experiment(LATER_BATCH, ([1, 3, 5, 8], 2), ([1, 3], 2), lambda share: share != 17 / 32),
    Experiment(NOT_FULL, ([5, 5, 5], 2), ([1, 3, 5, 8], 2), lambda share: share in (1, 1.5)),
    Experiment(NOT_FULL, ([3, 5], 3), ([3, 5, 4], 3)),
]

STATIC_SLOT_USE = Exercise(
    static_slot_use,
    float,
    [Part("share", [([1, 3], 2), ([1, 3, 2, 8], 2), ([4, 4, 2], 2)], a_queue, experiments=SHARE_RULES)],
    [empty_slots_are_free, mean_of_shares],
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


def mix_up(place: int, values: list[float], finding: str) -> Experiment:
    """On this stream, whose metrics are (104, 30, 70), each wrong formula gives a value of its own."""
    stream = 3, 42, [107, 121, 191, 197, 217, 257]
    return Experiment(
        finding, stream, gives=lambda got: isinstance(got, tuple) and len(got) == 3 and got[place] in values
    )


ONE_GAP = "Two tokens give None, but they have one gap, which is both the TPOT and the longest."
MISSED_GAP = "The {} gap is left out when you look for the longest."
LONGEST_IN_THE_MIDDLE = (0, 0, [10, 20, 65, 90])
MIX_UPS = [
    mix_up(0, [107], "TTFT is the first token's time on the clock, but it should be counted from the arrival."),
    mix_up(0, [39], "TTFT stops at the dispatch, but the caller waits until the first token."),
    mix_up(0, [118, 254], "TTFT runs to a later token, but it should stop at the first."),
    mix_up(1, [20], "TPOT is the median gap, but it should be the mean of the gaps."),
    mix_up(1, [6, 14, 40, 70], "TPOT is one of the gaps, but it should be the mean of them all."),
    mix_up(1, [150], "TPOT is the sum of the gaps, but it should be their mean."),
    mix_up(1, [254 / 6, 254 / 5, 215 / 6, 215 / 5, 257 / 5], "TPOT includes time from before the first token."),
    mix_up(2, [30], "The longest gap is given as the mean gap, but it should be the largest of the gaps."),
    mix_up(2, [6, 14, 40], "The longest gap is the first, last or shortest gap, but it should be the largest of all."),
    mix_up(2, [150], "The longest gap spans all the tokens, but a gap lies between one token and the next."),
    Experiment(MISSED_GAP.format("first"), (0, 0, [10, 55, 65, 90]), LONGEST_IN_THE_MIDDLE, lambda got: got[2] == 25),
    Experiment(MISSED_GAP.format("last"), (0, 0, [10, 20, 45, 90]), LONGEST_IN_THE_MIDDLE, lambda got: got[2] == 25),
    Experiment(ONE_GAP, (0, 0, [10, 30]), (0, 0, [10, 30, 50]), lambda got: None in got),
]

TOKEN_METRICS = Exercise(
    token_metrics,
    (float, Maybe(float), Maybe(float)),
    [Part("metrics", [(5, 40, [100]), (0, 0, [10, 60, 70]), (0, 0, [9, 9])], a_stream, 2, experiments=MIX_UPS)],
    [ttft_without_queue, tpot_over_n, first_wait_as_gap, one_token_as_zero],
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


def in_finishing_order(output_tokens: list[int], slots: int) -> list[int]:
    """The results are in the order of finishing.

    The steps are right, but each must stand at its own request's index.
    """
    return sorted(finish_steps(output_tokens, slots))


def room_for_all(rng: Random) -> Case:
    output_tokens, _ = a_queue(rng)
    return output_tokens, len(output_tokens) + rng.randint(0, 2)


def more_than_fit(rng: Random) -> Case:
    output_tokens, slots = a_queue(rng)
    return output_tokens + [rng.randint(1, 9) for _ in range(slots)], slots


LATE = "Even the first request finishes a step late: it should start in step 1, and finish with its last token."
NO_WAIT = "A request that finds no free slot does not wait, but it can start only after another has finished."
ONE_SLOT = "The requests run one after another, but `slots` of them should run side by side."
SAME_STEP = "A freed slot is used again in the same step, but the next request makes its first token in the step after."
UNSERVED = "A request that has to wait for a slot is never served, but it should take the first one that comes free."
OUT_OF_TURN = "The queue is not served in its order, but a free slot should go to the request at the front."
ONE_A_STEP = "Only one request starts in a step, but every free slot should be filled at once."
SKIPPED = "When a request finishes, another one misses its token, but each that holds a slot makes one in every step."
THIRD = "A slot that changes hands twice is mishandled: each request should start right after the one before it."
FIRST_FREE = "A waiting request does not take whichever slot comes free first, and it should."
TOGETHER = "Two requests that finish in the same step are mishandled: both slots should be refilled for the next step."
REFILL_RULES = [
    Experiment(LATE, ([3, 5], 1), gives=lambda steps: steps in ([4, 9], [4, 10], [4, 6])),
    Experiment(NO_WAIT, ([3, 5], 1), gives=lambda steps: steps == [3, 5]),
    Experiment(ONE_SLOT, ([3, 5, 9], 2), gives=lambda steps: steps == [3, 8, 17]),
    Experiment(SAME_STEP, ([3, 5], 1), gives=lambda steps: steps == [3, 7]),
    Experiment(UNSERVED, ([3, 5], 1), gives=lambda steps: steps in ([3], [3, 0], [3, -1])),
    Experiment(OUT_OF_TURN, ([5, 3], 1), gives=lambda steps: steps in ([8, 3], [7, 2])),
    Experiment(OUT_OF_TURN, ([2, 3, 7], 1), gives=lambda steps: steps in ([12, 10, 7], [2, 12, 9])),
    Experiment(ONE_A_STEP, ([9, 5, 20], 2), gives=lambda steps: steps == [9, 6, 26]),
    Experiment(SKIPPED, ([2, 9, 20], 2), ([9, 5], 2), lambda steps: steps[:2] == [2, 10]),
    Experiment(THIRD, ([2, 3, 7], 1), ([2, 3], 1), lambda steps: steps[:2] == [2, 5]),
    Experiment(FIRST_FREE, ([9, 2, 3], 2), ([2, 3], 1), lambda steps: steps == [9, 2, 12]),
    Experiment(TOGETHER, ([2, 2, 5, 7], 2), ([2, 3, 5, 7], 2), lambda steps: steps[:2] == [2, 2]),
]

FINISH_STEPS = Exercise(
    finish_steps,
    [int],
    [
        Part("refills", [([5, 1, 2], 2), ([9, 1, 1, 1], 2)], more_than_fit, points=2, experiments=REFILL_RULES),
        Part("room for all", [([3, 1], 2), ([1], 4), ([], 2)], room_for_all),
    ],
    [refills_when_drained, refills_late, counts_from_zero, in_finishing_order],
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
