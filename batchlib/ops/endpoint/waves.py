"""What the probe sends. A wave is a number of equal requests that leave together, and have the server to themselves."""

from collections import deque
from collections.abc import Generator
from typing import NamedTuple


class Wave(NamedTuple):
    requests: int
    prompt_tokens: int


ANSWER_TOKENS = 32
SHORT = 4
# Lone prompts time steps of every size. The long ones leave room for the answer in a context of a round size.
PROMPTS = [Wave(1, tokens) for tokens in (SHORT, 16, 32, 64, 128, 256, 512, 960, 1984, 4032, 8128, 16_320, 32_704)]
# Crowds of short prompts time the steps that only decode, and crowds of long ones the reading of their context.
CROWDS = [Wave(requests, SHORT) for requests in (2, 3, 4, 8, 16, 32, 64, 128, 256)]
LONG_CROWDS = [Wave(2, 128), Wave(4, 256), Wave(8, 512), Wave(16, 960), Wave(32, 1984)]
LONGEST_WAVE_MS = 10_000
# The later rounds shorten the prompts, since kernels are quickest at round sizes and real prompts have any size.
LATER_ROUNDS = (0.85, 0.7)


def waves() -> Generator[Wave, float | None, None]:
    """Send back each wave's time, or None if a request failed.

    In the first round, the three series take turns to grow, until a wave fails or the next would be slow. Each later
    round repeats the last one backwards, so that a change in the machine's speed falls on all sizes alike.
    """
    growing = deque(series for series in (PROMPTS, CROWDS, LONG_CROWDS) if series)
    whole = []
    while growing:
        wave, *rest = growing.popleft()
        took_ms = yield wave
        if took_ms is not None:
            whole.append(wave)
            if rest and 2 * took_ms <= LONGEST_WAVE_MS:
                growing.append(rest)
    for share in LATER_ROUNDS:
        whole.reverse()
        for requests, tokens in whole:
            yield Wave(requests, max(round(share * tokens), SHORT))
