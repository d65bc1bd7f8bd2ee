"""What is graded in chapter 7: cases, experiments and hints. The right answers are in assignment.md."""

from random import Random

from workbook.check import Case, Exercise, Experiment, Maybe, Part, worked_solutions

from ..given import arrivals
from . import examples, mistakes

worked = worked_solutions(__file__)


def a_queue(rng: Random) -> Case:
    return [rng.randint(1, rng.choice([3, 14])) for _ in range(rng.randint(1, 9))], rng.randint(1, 4)


def sound_queue(output_tokens: list[int], slots: int) -> bool:
    return min([*output_tokens, slots]) >= 1


# ---- compute_bound_batch

EXACT_CROSSING = (2, 1, 128)  # With powers of two, no right answer has a rounding error.


def a_gpu(rng: Random) -> Case:
    return rng.choice([0.5, 1, 2, 4]), rng.randint(30, 480) / 100, rng.randint(60, 2000)


def has_one_answer(size: float, speed: float, tflops: float) -> bool:
    """Leaves out a crossing so near a whole number that right answers could round it differently."""
    if min(size, speed, tflops) <= 0:
        return False
    crossing = size * tflops / (2 * speed)
    return (size, speed, tflops) == EXACT_CROSSING or abs(crossing - round(crossing)) > 1e-6


BOUND_CASES = [(2, 3.35, 989), EXACT_CROSSING, (0.5, 1, 165)]
BOUND_RULES = [
    Experiment(
        "Your ratio is upside down: faster arithmetic should take a larger batch.",
        (0.5, 40, 1),
        gives=[2 * 40 / 0.5],
    ),
    Experiment(
        "The operations per byte are rounded down, but only the batch size should be rounded, at the end.",
        (4, 7, 1000),
        control=(0.5, 7, 1001),
        gives=[2 * (1000 // 7)],
    ),
]

COMPUTE_BOUND_BATCH = Exercise(
    worked["compute_bound_batch"],
    shape=int,
    parts=[Part("size", BOUND_CASES, a_gpu, experiments=BOUND_RULES)],
    mistakes=mistakes.COMPUTE_BOUND_BATCH,
    hints=(
        "Write down both times for a model with a single weight. The number of weights cancels out.",
        "Reading takes bytes_per_weight / tb_per_s. The arithmetic takes 2 * batch / tflops, in the same unit. "
        "For which batch are they equal?",
        "Solve, and round up.\n    read_time = bytes_per_weight / tb_per_s\n    time_per_token = 2 / tflops\n"
        "    return math.ceil(...)",
    ),
    allowed=has_one_answer,
    walk=examples.walk_bound,
    examine=examples.examine_bound,
)

# ---- static_slot_use

SHARE_CASES = [([1, 3], 2), ([1, 3, 2, 8], 2), ([4, 4, 2], 2), ([2, 9, 4], 3), ([3, 5], 3)]
SHARE_RULES = [
    Experiment(
        "The share is upside down: it should be the useful slot-steps over all the slot-steps.",
        ([3, 5], 2),
        gives=[10 / 8],
    ),
    Experiment(
        "You give the share of the slot-steps that is wasted, but it should be the share that made a token.",
        ([5, 16], 2),
        gives=[1 - 21 / 32],
    ),
    Experiment(
        "The tokens are divided by the steps alone, but each step offers `slots` slot-steps.",
        ([3, 5], 2),
        gives=[8 / 5],
    ),
    Experiment(
        "The requests are regrouped by length, but each batch should come from the front of the queue as it stands.",
        ([1, 5, 3, 7], 2),
        control=([1, 3, 5, 7], 2),
        gives=[16 / (2 * 3 + 2 * 7)],
    ),
    Experiment(
        "Every batch runs as long as the longest request of all, but it should end with its own longest.",
        ([1, 3, 5, 8], 2),
        gives=[17 / (4 * 8)],
    ),
    Experiment(
        "A last batch that is not full is mishandled: it should run like any other, with its empty slots unused.",
        ([5, 5, 5], 2),
        control=([1, 3, 5, 8], 2),
        gives=[1, 15 / 10],
    ),
]

STATIC_SLOT_USE = Exercise(
    worked["static_slot_use"],
    shape=float,
    parts=[Part("share", SHARE_CASES, a_queue, experiments=SHARE_RULES)],
    mistakes=mistakes.STATIC_SLOT_USE,
    hints=(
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


def a_stream(rng: Random) -> Case:
    arrival_ms, dispatch_ms, *tokens_ms = arrivals(rng, rng.randint(3, 8), 30)
    return arrival_ms, dispatch_ms, tokens_ms


# The gaps are 14, 70, 6, 20 and 40. The last token comes 254 ms after the arrival, and 215 after the dispatch.
STREAM = (3, 42, [107, 121, 191, 197, 217, 257])
METRIC_CASES = [(5, 40, [100]), (0, 0, [10, 60, 70]), (0, 0, [9, 9]), (0, 0, [10, 55, 65, 90])]
METRIC_RULES = [
    Experiment(
        "TPOT is the median gap, but it should be the mean of the gaps.",
        STREAM,
        control=(0, 0, [10, 30, 50]),
        gives=lambda got: got[1] == 20,
    ),
    Experiment(
        "TPOT includes time from before the first token.",
        STREAM,
        gives=lambda got: got[1] in (254 / 6, 254 / 5, 215 / 6, 215 / 5),
    ),
    Experiment(
        "The last gap is left out when you look for the longest.",
        (0, 0, [10, 20, 45, 90]),
        control=(0, 0, [10, 20, 65, 90]),
        gives=lambda got: got[2] == 45 - 20,
    ),
    Experiment(
        "Two tokens give None, but they have one gap, which is both the TPOT and the longest.",
        (0, 0, [10, 30]),
        control=(0, 0, [10, 30, 50]),
        gives=lambda got: None in got,
    ),
]

TOKEN_METRICS = Exercise(
    worked["token_metrics"],
    shape=(float, Maybe(float), Maybe(float)),
    parts=[Part("metrics", METRIC_CASES, a_stream, points=2, experiments=METRIC_RULES)],
    mistakes=mistakes.TOKEN_METRICS,
    hints=(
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


def room_for_all(rng: Random) -> Case:
    output_tokens, _ = a_queue(rng)
    return output_tokens, len(output_tokens) + rng.randint(0, 2)


def more_than_fit(rng: Random) -> Case:
    output_tokens, slots = a_queue(rng)
    return output_tokens + [rng.randint(1, 9) for _ in range(slots)], slots


REFILL_CASES = [([5, 1, 2], 2), ([9, 1, 1, 1], 2), ([2, 3, 7], 1), ([9, 5, 20], 2)]
REFILL_RULES = [
    Experiment(
        "A freed slot is used again in the same step, but the next request makes its first token in the step after.",
        ([3, 5], 1),
        gives=[[3, 7]],
    ),
    Experiment(
        "The queue is not served in its order, but a free slot should go to the request at the front.",
        ([5, 3], 1),
        gives=[[8, 3], [7, 2]],
    ),
    Experiment(
        "When a request finishes, another one misses its token, but each that holds a slot makes one in every step.",
        ([2, 9, 20], 2),
        control=([9, 5], 2),
        gives=lambda steps: steps[:2] == [2, 10],
    ),
    Experiment(
        "A waiting request does not take whichever slot comes free first, and it should.",
        ([9, 2, 3], 2),
        control=([2, 3], 1),
        gives=[[9, 2, 12]],
    ),
    Experiment(
        "Two requests that finish in the same step are mishandled: both slots should be refilled for the next step.",
        ([2, 2, 5, 7], 2),
        control=([2, 3, 5, 7], 2),
        gives=lambda steps: steps[:2] == [2, 2],
    ),
]

FINISH_STEPS = Exercise(
    worked["finish_steps"],
    shape=[int],
    parts=[
        Part("refills", REFILL_CASES, more_than_fit, points=2, experiments=REFILL_RULES),
        Part("room for all", [([3, 1], 2), ([1], 4), ([], 2)], room_for_all),
    ],
    mistakes=mistakes.FINISH_STEPS,
    hints=(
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
