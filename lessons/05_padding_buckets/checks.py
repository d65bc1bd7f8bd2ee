"""What is graded in chapter 5: cases, experiments and hints. The right answers are in assignment.md."""

import math
from random import Random

from workbook.check import Case, Exercise, Experiment, Part, worked_solutions

from ..given import Shout, quarters
from . import examples, mistakes

worked = worked_solutions(__file__)


def some_lengths(rng: Random, most: int = 8) -> list[int]:
    return rng.choices([rng.randint(1, 40) for _ in range(7)], k=rng.randint(1, most))


# ---- masked_means


def a_padded_batch(rng: Random) -> Case:
    width = rng.randint(1, 5)
    lengths = [rng.randint(1, width) for _ in range(rng.randint(1, 3))]
    masks = [[1] * length + [0] * (width - length) for length in lengths]
    values = [[quarters(rng, -9, 9) for _ in mask] for mask in masks]
    return values, [rng.choice([mask, mask[::-1]]) for mask in masks]


UNPADDED = ([[2, 4, 9]], [[1, 1, 1]])
PADDED = ([[2, 4, 9]], [[1, 1, 0]])
MEAN_CASES = [PADDED, ([[2, 4, 1e15]], [[1, 1, 0]]), ([[2, 4, 4]], [[1, 1, 0]]), ([[-2, 8, 10]], [[1, 1, 1]])]
MEAN_RULES = [
    Experiment(
        "Even with no padding, you do not give a row's sum divided by its number of tokens.",
        UNPADDED,
        gives=lambda _: True,
    ),
    Experiment("Padding changes your result: it belongs in neither the sum nor the count.", PADDED, control=UNPADDED),
    Experiment(
        "Padding on the left is mishandled: only the mask says where the real tokens are.",
        ([[9, 2, 4]], [[0, 1, 1]]),
        control=PADDED,
    ),
    Experiment(
        "A real token whose value is 0 should count like any other.", ([[0, 6, 9]], [[1, 1, 1]]), control=UNPADDED
    ),
    Experiment(
        "With several rows, each should get a mean of its own, from a sum and a count that start afresh.",
        ([[2, 4, 9], [10, 20, 60]], [[1, 1, 1], [1, 1, 1]]),
        control=UNPADDED,
    ),
    Experiment(
        "Each row should be read through its own mask.",
        ([[2, 4, 6], [10, 20, 30]], [[1, 0, 0], [1, 1, 0]]),
        control=([[2, 4, 6], [10, 20, 30]], [[1, 1, 0], [1, 1, 0]]),
    ),
]

MASKED_MEANS = Exercise(
    worked["masked_means"],
    shape=[float],
    parts=[Part("means", MEAN_CASES, a_padded_batch, experiments=MEAN_RULES)],
    mistakes=mistakes.MASKED_MEANS,
    hints=(
        "Solve it for one row first. Which of its values count, and how many of those are there?",
        "Multiplying a value by its mask removes it if it is padding. The sum of the mask is the number of real tokens.",
        "For each row:\n    for row, mask in zip(values, masks):\n"
        "        total = sum(value * real for value, real in zip(row, mask))\n        means.append(total / ...)",
    ),
    allowed=lambda values, masks: bool(masks) and all(set(mask) <= {0, 1} and 1 in mask for mask in masks),
    paired=(0, 1),
)

# ---- padded_positions


def between_boundaries(rng: Random) -> Case:
    """The lengths are odd and the boundaries even, so none is on a boundary."""
    lengths = [2 * length - 1 for length in some_lengths(rng)]
    inner = {rng.choice(lengths) + rng.choice([1, 3, 5]) for _ in range(rng.randint(0, 3))}
    return lengths, sorted(inner | {max(lengths) + rng.choice([1, 9])})


def on_boundaries(rng: Random) -> Case:
    """Every boundary has a length on it, so no bucket is empty or narrower than its boundary."""
    boundaries = sorted(set(some_lengths(rng, 4)))
    lengths = sorted(boundaries + [rng.randint(1, boundaries[-1]) for _ in range(rng.randint(0, 3))])
    if rng.random() < 0.3:
        lengths.insert(rng.randint(0, len(lengths)), boundaries[-1] + rng.choice([1, 9]))
    return lengths, boundaries


BUCKET_CASES = [([8, 30, 1], [10, 40]), ([5, 7], [2, 4, 9]), ([], [8]), ([5], [9]), ([5, 5], [9])]
BUCKET_RULES = [
    Experiment(
        "A bucket's longest member should set its width, wherever it comes.", ([5, 3], [9]), control=([3, 5], [9])
    ),
    Experiment(
        "A length is counted in more than one bucket: it belongs only in the first that is large enough.",
        ([5], [9, 30]),
        control=([5], [9]),
        gives=[5 + 5],
    ),
]
EDGE_CASES = [([1, 2], [1, 2]), ([9], [8]), ([8, 33, 32], [8, 32])]
ON_A_BOUNDARY = Experiment(
    "A length that equals a boundary belongs in that boundary's bucket.", ([8, 32], [8, 32]), control=([8, 32], [9, 33])
)

PADDED_POSITIONS = Exercise(
    worked["padded_positions"],
    shape=int,
    parts=[
        Part("buckets", BUCKET_CASES, between_boundaries, experiments=BUCKET_RULES),
        Part("edges", EDGE_CASES, on_boundaries, experiments=[ON_A_BOUNDARY]),
    ],
    mistakes=mistakes.PADDED_POSITIONS,
    hints=(
        "Sort the lengths into buckets first, and count afterwards.",
        "A bucket's members are the lengths above the previous boundary, up to and including its own. It uses "
        "members × longest positions. Mind the empty ones.",
        "Refuse first, and then:\n    total, below = 0, 0\n    for boundary in boundaries:\n"
        "        members = [length for length in lengths if ...]\n"
        "        total += len(members) * max(members, default=0)\n        below = boundary",
    ),
    allowed=lambda lengths, edges: bool(edges) and edges == sorted(set(edges)) and min(lengths + edges) >= 1,
    walk=examples.walk_positions,
    picture=examples.draw_positions,
)

# ---- pack


def to_pack(rng: Random) -> Case:
    lengths = some_lengths(rng)
    return lengths, rng.choice(lengths) * rng.randint(1, 4) + rng.choice([0, 0, -1, 7])


OVERFLOW = ([8, 8, 8], 17)
PACK_CASES = [([2, 8, 2], 16), ([9, 1, 2, 3], 9), ([4], 9), ([8, 8], 16), ([9, 8, 1], 10), OVERFLOW]
PACK_RULES = [
    Experiment("With no lengths there should be no batches, not even an empty one.", ([], 9), control=([4], 9)),
    Experiment(
        "The lengths are reordered, or put into an earlier batch: only the current batch may take the next one.",
        ([2, 9, 3], 10),
        gives=[[[2, 3], [9]], [[9], [3, 2]]],
    ),
    Experiment(
        "The padding that a long newcomer causes is not counted: it widens every row of the batch that it joins.",
        ([2, 2, 8], 17),
        control=OVERFLOW,
        gives=[[[2, 2, 8]]],
    ),
    Experiment(
        "A short newcomer's padding is not counted: it is as wide as the longest length already in the batch.",
        ([8, 2, 2], 17),
        control=OVERFLOW,
        gives=[[[8, 2, 2]]],
    ),
    Experiment(
        "An earlier batch still limits a new one: each batch has its own count and its own longest length.",
        ([9, 1, 2], 10),
        control=([1, 2], 10),
        gives=[[[9], [1], [2]]],
    ),
]

PACK = Exercise(
    worked["pack"],
    shape=[[int]],
    parts=[Part("batches", PACK_CASES, to_pack, points=2, experiments=PACK_RULES)],
    mistakes=mistakes.PACK,
    hints=(
        "For each input, ask what the current batch would need if this one joined it.",
        "It would need (members + 1) × the longest length, counting the newcomer's. If that is over the limit, "
        "start a new batch.",
        "Fill in the test.\n    batches = []\n    for length in lengths:\n        if batches and ...:\n"
        "            batches[-1].append(length)\n        else:\n            batches.append([length])\n    return batches",
    ),
    allowed=lambda lengths, max_positions: all(1 <= length <= max_positions for length in lengths),
    walk=examples.walk_pack,
    picture=examples.draw_pack,
)

# ---- run_sorted


def some_texts(rng: Random) -> Case:
    words = rng.sample(["a", "to", "be", "or", "the", "bus", "wait", "full", "batch", "tokens", "padding"], 6)
    return rng.choices(words, k=rng.randint(1, 8)), rng.randint(1, 4), Shout()


def shouted(texts: str, batch_size: int = 2) -> Case:
    return texts.split(), batch_size, Shout()


SORT_CASES = [shouted("bus a to"), shouted(""), shouted("bus a be", 3), shouted("a bus to wait")]
SORT_RULES = [
    Experiment(
        "Your answers have no padding: call the model once on each whole batch, and keep what it returns.",
        shouted("a be bus wait"),
        gives=[["A", "BE", "BUS", "WAIT"], ["a", "be", "bus", "wait"]],
    ),
    Experiment(
        "The longest texts are batched first: sort from the shortest up.",
        shouted("a be bus"),
        gives=[["A", "BE.", "BUS"]],
    ),
    Experiment("A last batch that is smaller should be run too.", shouted("be by go"), control=shouted("be by go to")),
    Experiment(
        "Texts of equal length should keep their original order.",
        shouted("a by be one the"),
        control=shouted("a be bus one the"),
        gives=[["A.", "BY.", "BE", "ONE", "THE"]],
    ),
    Experiment(
        "Two callers who send the same text should each get the answer from their own batch.",
        shouted("a be be wait"),
        control=shouted("a be by wait"),
    ),
]

RUN_SORTED = Exercise(
    worked["run_sorted"],
    shape=[str],
    parts=[Part("answers", SORT_CASES, some_texts, points=2, experiments=SORT_RULES)],
    mistakes=mistakes.RUN_SORTED,
    hints=(
        "Don't sort the texts. Sort their indexes, so that you always know where each one came from.",
        "order = sorted(range(len(texts)), key=...) lists the indexes from shortest text to longest. Cut that "
        "list into batches, and write each answer back at its own index.",
        "Fill in the last line.\n    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))\n"
        "    results = [None] * len(texts)\n    for start in range(0, len(texts), batch_size):\n"
        "        members = order[start:start + batch_size]\n"
        "        for index, answer in zip(members, model([texts[i] for i in members])):\n            ...",
    ),
    allowed=lambda texts, batch_size, model: batch_size >= 1,
    walk=examples.walk_sorted,
    picture=examples.draw_sorted,
)

# ---- best_boundaries


def broken_rule(edges: list[int], lengths: list[int], buckets: int) -> str | None:
    if not edges:
        return "You return no boundaries, but even a single bucket needs one, to take the longest length."
    if len(edges) > buckets:
        return f"You return {len(edges)} boundaries where {buckets} is the most: each makes a bucket, the last one too."
    if max(edges) < max(lengths):
        return f"Your boundaries stop at {max(edges):g}, so the longest length, {max(lengths)}, has no bucket."
    if edges != sorted(edges):
        return f"Your boundaries, {edges}, are not in ascending order."
    return None


def positions_used(edges: list[int], lengths: list[int], buckets: int) -> float:
    return math.inf if broken_rule(edges, lengths, buckets) else worked["padded_positions"](lengths, edges)


def not_the_best(edges: list[int], lengths: list[int], buckets: int) -> str | None:
    used = positions_used(edges, lengths, buckets)
    if used == math.inf:
        return broken_rule(edges, lengths, buckets)
    least = positions_used(worked["best_boundaries"](lengths, buckets), lengths, buckets)
    return f"Your boundaries need {used} positions, but {least} are enough." if used > least else None


def to_divide(rng: Random) -> Case:
    return some_lengths(rng, 12), rng.randint(1, 4)


BOUNDARY_CASES = [
    ([2, 3, 4, 30], 2),
    ([8, 8, 32], 1),
    ([5, 5], 3),
    ([1, 4, 6, 8, 12], 3),
    ([1, 1, 9, 9, 10, 10, 14, 20], 3),
    ([1, 2, 4, 7, 11, 16, 22, 290], 7),
]
WIDEST_GAP = Experiment(
    "You cut at the widest gap between lengths even when that is not best: count the positions of each choice.",
    ([1, 2, 3, 4, 14, 25], 2),
    control=([1, 2, 3, 4, 14, 15], 2),
    gives=[[14, 25]],
)

BEST_BOUNDARIES = Exercise(
    worked["best_boundaries"],
    shape=[int],
    parts=[Part("boundaries", BOUNDARY_CASES, to_divide, points=2, experiments=[WIDEST_GAP])],
    mistakes=mistakes.BEST_BOUNDARIES,
    hints=(
        "Is there any reason to put a boundary at a length that no input has? And where must the last one be?",
        "The last boundary is the longest length. Choose the others from the remaining distinct lengths with "
        "itertools.combinations, and score each choice with your padded_positions.",
        "There may be fewer distinct lengths than buckets.\n    *shorter, longest = sorted(set(lengths))\n"
        "    choices = itertools.combinations(shorter, min(buckets - 1, len(shorter)))\n"
        "    candidates = [[*inner, longest] for inner in choices]\n    return min(candidates, key=...)",
    ),
    allowed=lambda lengths, buckets: bool(lengths) and min(*lengths, buckets) >= 1,
    objection=not_the_best,
    judged=True,
    likeness=positions_used,
    examine=lambda _, *tried: broken_rule(*tried) or examples.better_nearby(*tried),
    picture=examples.draw_boundaries,
)

EXERCISES = [MASKED_MEANS, PADDED_POSITIONS, PACK, RUN_SORTED, BEST_BOUNDARIES]
