"""Chapter 7's named mistakes. A docstring is the feedback for an answer that behaves alike."""

import itertools
import math

from workbook.check import worked_solutions

from .examples import Metrics, batches_of

worked = worked_solutions(__file__)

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


COMPUTE_BOUND_BATCH = [one_operation, rounds_down, not_rounded, rounds_to_nearest, always_one_more]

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


STATIC_SLOT_USE = [empty_slots_are_free, mean_of_shares]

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


TOKEN_METRICS = [ttft_without_queue, tpot_over_n, first_wait_as_gap, one_token_as_zero]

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


FINISH_STEPS = [refills_when_drained, refills_late, counts_from_zero, in_finishing_order]
