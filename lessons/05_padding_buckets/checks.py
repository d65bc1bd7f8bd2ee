"""Chapter 5's exercises: named mistakes, cases and hints. The right answers are in assignment.md."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from random import Random

from workbook.check import Case, Exercise, Experiment, Part, worked_solutions

from ..given import Shout, quarters
from . import examples, experiments

worked = worked_solutions(__file__)

Rows = list[list[float]]
Model = Callable[[list[str]], list[str]]


def some_lengths(rng: Random, most: int = 8) -> list[int]:
    return rng.choices([rng.randint(1, 40) for _ in range(7)], k=rng.randint(1, most))


# ---- masked_means

masked_means = worked["masked_means"]


def ignores_mask(values: Rows, masks: Rows) -> list[float]:
    """The padding is averaged in.

    Then a request's answer depends on how long its neighbours in the batch happened to be.
    """
    return [sum(row) / len(row) for row in values]


def divides_by_padded(values: Rows, masks: Rows) -> list[float]:
    """The sum is masked, but it is divided by the padded length.

    The more padding a request gets, the nearer its answer comes to 0. Divide by the number of real tokens.
    """
    return [mean * sum(mask) / len(mask) for mean, mask in zip(masked_means(values, masks), masks, strict=True)]


def padding_as_zero(values: Rows, masks: Rows) -> list[float]:
    """The padding is left out of the count, but not out of the sum.

    The input is padded with zeros, but a model's output at those positions can be anything. Leave them out of
    the sum as well as the count.
    """
    return [sum(row) / sum(mask) for row, mask in zip(values, masks, strict=True)]


def a_padded_batch(rng: Random) -> Case:
    width = rng.randint(1, 5)
    masks = [[1] * (real := rng.randint(1, width)) + [0] * (width - real) for _ in range(rng.randint(1, 3))]
    return [[quarters(rng, -9, 9) for _ in mask] for mask in masks], [mask[:: rng.choice([1, -1])] for mask in masks]


UNPADDED, PADDED = ([[2, 4, 9]], [[1, 1, 1]]), ([[2, 4, 9]], [[1, 1, 0]])
MEAN_RULES = [
    Experiment(
        "Even with no padding, you do not give a row's sum divided by its number of tokens.",
        UNPADDED,
        gives=lambda means: isinstance(means, list),
    ),
    Experiment("Padding changes your result: it belongs in neither the sum nor the count.", PADDED, UNPADDED),
    Experiment(
        "Padding on the left is mishandled: only the mask says where the real tokens are.",
        ([[9, 2, 4]], [[0, 1, 1]]),
        PADDED,
    ),
    Experiment("A real token whose value is 0 should count like any other.", ([[0, 6, 9]], [[1, 1, 1]]), UNPADDED),
    Experiment("A real token whose value is negative should count as it is.", ([[-2, 8, 9]], [[1, 1, 1]]), UNPADDED),
    Experiment("Equal values are confused: the mask goes by position.", ([[2, 4, 4]], [[1, 1, 0]]), PADDED),
    Experiment("A mean that is not whole should be left unrounded.", ([[2, 4, 10]], [[1, 1, 1]]), UNPADDED),
    Experiment(
        "With several rows, each should get a mean of its own, from a sum and a count that start afresh.",
        ([[2, 4, 9], [10, 20, 60]], [[1, 1, 1], [1, 1, 1]]),
        UNPADDED,
    ),
    Experiment(
        "Each row should be read through its own mask.",
        ([[2, 4, 6], [10, 20, 30]], [[1, 0, 0], [1, 1, 0]]),
        ([[2, 4, 6], [10, 20, 30]], [[1, 1, 0], [1, 1, 0]]),
    ),
]

MASKED_MEANS = Exercise(
    masked_means,
    [float],
    [Part("means", [PADDED, ([[2, 4, 1e15]], [[1, 1, 0]])], a_padded_batch, experiments=MEAN_RULES)],
    [ignores_mask, divides_by_padded, padding_as_zero],
    (
        "Solve it for one row first. Which of its values count, and how many of those are there?",
        "Multiplying a value by its mask removes it if it is padding. The sum of the mask is the number of real tokens.",
        "For each row:\n    for row, mask in zip(values, masks):\n"
        "        total = sum(value * real for value, real in zip(row, mask))\n        means.append(total / ...)",
    ),
    allowed=lambda values, masks: bool(masks) and all(set(mask) <= {0, 1} and 1 in mask for mask in masks),
    paired=(0, 1),
)

# ---- padded_positions

padded_positions = worked["padded_positions"]


def pads_to_boundary(lengths: list[int], boundaries: list[int]) -> int:
    """Each bucket is padded to its boundary.

    The boundary only decides who joins. A bucket needs to be no wider than its longest member.
    """
    padded_positions(lengths, boundaries)
    return sum(min(edge for edge in boundaries if edge >= length) for length in lengths)


def boundary_excluded(lengths: list[int], boundaries: list[int]) -> int:
    """A length equal to a boundary is kept out of that bucket.

    A boundary is the longest length that its bucket takes.
    """
    return padded_positions(lengths, [edge - 1 for edge in boundaries])


def drops_too_long(lengths: list[int], boundaries: list[int]) -> int:
    """An input that is too long is silently left out.

    Its caller would never get an answer, and your count would look all the better for it. Refuse it.
    """
    return padded_positions([length for length in lengths if length <= boundaries[-1]], boundaries)


def empty_bucket(lengths: list[int], boundaries: list[int]) -> int:
    """An empty bucket is asked for its longest member.

    max() of nothing raises ValueError. Skip such a bucket, or give max a default of 0.
    """
    for below, boundary in itertools.pairwise([0, *boundaries]):
        max(length for length in lengths if below < length <= boundary)
    return padded_positions(lengths, boundaries)


def counts_only_padding(lengths: list[int], boundaries: list[int]) -> int:
    """Only the padding is counted.

    The model computes every position in the rectangle, real tokens included.
    """
    return padded_positions(lengths, boundaries) - sum(lengths)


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


BUCKET_RULES = [
    Experiment(
        "A bucket is padded to its boundary, not to its longest member.", ([5], [9]), gives=lambda total: total == 9
    ),
    Experiment("A bucket should count its number of members times its longest.", ([3, 5], [9]), ([5], [9])),
    Experiment("A bucket's longest member should set its width, wherever it comes.", ([5, 3], [9]), ([3, 5], [9])),
    Experiment("Equal lengths should each have a row of their own.", ([5, 5], [9]), ([4, 5], [9])),
    Experiment(
        "A length is counted in more than one bucket: it belongs only in the first that is large enough.",
        ([5], [9, 30]),
        ([5], [9]),
        lambda total: total == 10,
    ),
    Experiment(
        "With several buckets in use, each should be padded by itself, and their positions added up.",
        ([3, 5, 20], [9, 30]),
        ([3, 5], [9]),
    ),
]
EDGE_RULES = [
    Experiment(
        "A length that equals a boundary belongs in that boundary's bucket.", ([8, 32], [8, 32]), ([8, 32], [9, 33])
    ),
    Experiment(
        "A length past the last boundary should raise ValueError, wherever it comes, but you return a result.",
        ([8, 33, 32], [8, 32]),
        gives=lambda _: True,
    ),
]

PADDED_POSITIONS = Exercise(
    padded_positions,
    int,
    [
        Part(
            "buckets",
            [([8, 30, 1], [10, 40]), ([5, 7], [2, 4, 9]), ([], [8])],
            between_boundaries,
            experiments=BUCKET_RULES,
        ),
        Part("edges", [([1, 2], [1, 2]), ([9], [8])], on_boundaries, experiments=EDGE_RULES),
    ],
    [pads_to_boundary, boundary_excluded, drops_too_long, empty_bucket, counts_only_padding],
    (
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

pack = worked["pack"]


def sums_real_tokens(lengths: list[int], max_positions: int) -> list[list[int]]:
    """The limit is compared with the real tokens.

    Memory is spent on the whole rectangle. One long input widens every row of its batch.
    """
    batches: list[list[int]] = []
    for length in lengths:
        if not batches or sum(batches[-1]) + length > max_positions:
            batches.append([])
        batches[-1].append(length)
    return batches


def strictly_under(lengths: list[int], max_positions: int) -> list[list[int]]:
    """A batch that uses exactly the limit is refused.

    It fits.
    """
    return pack(lengths, max_positions - 1)


def forgets_last(lengths: list[int], max_positions: int) -> list[list[int]]:
    """The last batch is lost.

    When the loop ends, the batch that you were filling still has to be added.
    """
    return pack(lengths, max_positions)[:-1]


def to_pack(rng: Random) -> Case:
    lengths = some_lengths(rng)
    return lengths, rng.choice(lengths) * rng.randint(1, 4) + rng.choice([0, 0, -1, 7])


OVERFLOW = ([8, 8, 8], 17)
PACK_RULES = [
    Experiment(
        "The last batch is lost: it has to be added when the lengths end.", ([4], 9), gives=lambda got: got == []
    ),
    Experiment("With no lengths there should be no batches, not even an empty one.", ([], 9), ([4], 9)),
    Experiment("A length that fits should join the current batch.", ([8, 8], 17), ([8], 17)),
    Experiment(
        "A length that would take the batch over the limit should start a new list, and leave the full one as it is.",
        OVERFLOW,
        ([8, 8], 17),
    ),
    Experiment("A batch that uses exactly the limit should be allowed.", ([8, 8], 16), ([8, 8], 17)),
    Experiment(
        "The lengths are reordered, or put into an earlier batch: only the current batch may take the next one.",
        ([2, 9, 3], 10),
        gives=lambda got: got in ([[2, 3], [9]], [[9], [3, 2]]),
    ),
    Experiment(
        "The padding that a long newcomer causes is not counted: it widens every row of the batch that it joins.",
        ([2, 2, 8], 17),
        OVERFLOW,
        lambda got: got == [[2, 2, 8]],
    ),
    Experiment(
        "A short newcomer's padding is not counted: it is as wide as the longest length already in the batch.",
        ([8, 2, 2], 17),
        OVERFLOW,
        lambda got: got == [[8, 2, 2]],
    ),
    Experiment(
        "An earlier batch still limits a new one: each batch has its own count and its own longest length.",
        ([9, 1, 2], 10),
        ([1, 2], 10),
        lambda got: got == [[9], [1], [2]],
    ),
    Experiment(
        "The length that starts a new batch should count towards that batch's size and width.",
        ([9, 8, 1], 10),
        ([8, 1], 10),
        lambda got: got == [[9], [8, 1]],
    ),
]

PACK = Exercise(
    pack,
    [[int]],
    [Part("batches", [([2, 8, 2], 16), ([9, 1, 2, 3], 9)], to_pack, points=2, experiments=PACK_RULES)],
    [sums_real_tokens, strictly_under, forgets_last],
    (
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

run_sorted = worked["run_sorted"]


def never_sorts(texts: list[str], batch_size: int, model: Model) -> list[str]:
    """The texts are batched as they came.

    Every caller gets the right answer, but short texts share batches with long ones and are padded to match.
    """
    return [answer for start in range(0, len(texts), batch_size) for answer in model(texts[start : start + batch_size])]


def alphabetical(texts: list[str], batch_size: int, model: Model) -> list[str]:
    """The texts are sorted alphabetically.

    It is their lengths that decide the padding.
    """
    order = sorted(range(len(texts)), key=texts.__getitem__)
    return [answer for _, answer in sorted(zip(order, never_sorts(sorted(texts), batch_size, model), strict=True))]


def forgets_to_unsort(texts: list[str], batch_size: int, model: Model) -> list[str]:
    """The answers are left in sorted order.

    Callers would get each other's answers, and nothing would crash to tell you.
    """
    return never_sorts(sorted(texts, key=len), batch_size, model)


def unsorts_twice(texts: list[str], batch_size: int, model: Model) -> list[str]:
    """The sort is applied again in place of being undone.

    order[k] says where the k-th sorted text came from, so answer k goes to index order[k]. You read from
    there instead. The two agree when texts only swap in pairs, which is why this bug survives small tests.
    """
    answers = forgets_to_unsort(texts, batch_size, model)
    return [answers[index] for index in sorted(range(len(texts)), key=lambda index: len(texts[index]))]


def some_texts(rng: Random) -> Case:
    words = rng.sample(["a", "to", "be", "or", "the", "bus", "wait", "full", "batch", "tokens", "padding"], 6)
    return rng.choices(words, k=rng.randint(1, 8)), rng.randint(1, 4), Shout()


def shouted(texts: str, batch_size: int = 2) -> Case:
    return texts.split(), batch_size, Shout()


IN_ORDER = shouted("a be bus wait")
SORT_RULES = [
    Experiment(
        "Your answers have no padding: call the model once on each whole batch, and keep what it returns.",
        IN_ORDER,
        gives=lambda got: got in (["A", "BE", "BUS", "WAIT"], ["a", "be", "bus", "wait"]),
    ),
    Experiment(
        "With more texts than batch_size, they should be cut into runs of that size, and every run answered.",
        IN_ORDER,
        shouted("a be bus wait", 4),
    ),
    Experiment(
        "The longest texts are batched first: sort from the shortest up.",
        shouted("a be bus"),
        gives=lambda got: got == ["A", "BE.", "BUS"],
    ),
    Experiment("A last batch that is smaller should be run too.", shouted("be by go"), shouted("be by go to")),
    Experiment(
        "Each answer should go back to the place that its text had.", shouted("bus a be", 3), shouted("a be bus", 3)
    ),
    Experiment(
        "The texts are not put in order of length before they are cut into batches.",
        shouted("a bus to wait"),
        gives=lambda got: got == ["A..", "BUS", "TO..", "WAIT"],
    ),
    Experiment(
        "Texts of equal length should keep their original order.",
        shouted("a by be one the"),
        shouted("a be bus one the"),
        lambda got: got == ["A.", "BY.", "BE", "ONE", "THE"],
    ),
    Experiment(
        "Two callers who send the same text should each get the answer from their own batch.",
        shouted("a be be wait"),
        shouted("a be by wait"),
    ),
]

RUN_SORTED = Exercise(
    run_sorted,
    [str],
    [Part("answers", [shouted("bus a to"), shouted("")], some_texts, points=2, experiments=SORT_RULES)],
    [never_sorts, alphabetical, forgets_to_unsort, unsorts_twice],
    (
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

best_boundaries = worked["best_boundaries"]


def choices_of(lengths: list[int], buckets: int) -> list[list[int]]:
    *shorter, longest = sorted(set(lengths))
    return [[*inner, longest] for inner in itertools.combinations(shorter, buckets - 1)]


def equal_counts(lengths: list[int], buckets: int) -> list[int]:
    """The buckets hold equal numbers of inputs.

    Padding comes from the gaps between lengths, not from how many there are. One outlier can deserve a bucket to
    itself.
    """
    return sorted({sorted(lengths)[math.ceil(len(lengths) * step / buckets) - 1] for step in range(1, buckets + 1)})


def equal_widths(lengths: list[int], buckets: int) -> list[int]:
    """The boundaries are evenly spaced.

    Good boundaries depend on where the lengths cluster.
    """
    return sorted({math.ceil(max(lengths) * step / buckets) for step in range(1, buckets + 1)})


def keeps_the_worst(lengths: list[int], buckets: int) -> list[int]:
    """Your choice needs the most positions, not the fewest.

    Of the choices that you try, keep the one with the smallest count.
    """
    choices = choices_of(lengths, min(buckets, len(set(lengths))))
    return max(choices, key=partial(padded_positions, lengths))


def greedy(lengths: list[int], buckets: int) -> list[int]:
    """Your boundaries are only as good as those found by adding one at a time.

    The best single cut need not be one of the best two. With so few distinct lengths, you can try every
    combination.
    """
    edges = [max(lengths)]
    for _ in range(buckets - 1):
        options = (sorted({*edges, length}) for length in sorted(lengths))
        edges = min(options, key=lambda option: padded_positions(lengths, option))
    return edges


def needs_every_bucket(lengths: list[int], buckets: int) -> list[int]:
    """Fewer different lengths than buckets are not handled.

    Then no choice uses every bucket. Use only as many as you can fill.
    """
    return min(choices_of(lengths, buckets), key=partial(padded_positions, lengths))


def positions_used(edges: list[int], lengths: list[int], buckets: int) -> float:
    return math.inf if experiments.broken_rule(list(edges), lengths, buckets) else padded_positions(lengths, edges)


def not_the_best(edges: list[int], lengths: list[int], buckets: int) -> str | None:
    used, least = (positions_used(each, lengths, buckets) for each in (edges, best_boundaries(lengths, buckets)))
    if used == math.inf:
        return experiments.broken_rule(list(edges), lengths, buckets)
    return f"Your boundaries need {used} positions, but {least} are enough." if used > least else None


BOUNDARY_RULES = [
    Experiment(
        "You cut at the widest gap between lengths even when that is not best: count the positions of each choice.",
        ([1, 2, 3, 4, 14, 25], 2),
        ([1, 2, 3, 4, 14, 15], 2),
        lambda edges: edges == [14, 25],
    ),
]
BOUNDARY_CASES = [([2, 3, 4, 30], 2), ([8, 8, 32], 1), ([5, 5], 3), ([1, 4, 6, 8, 12], 3)]
BOUNDARY_CASES += [([1, 1, 9, 9, 10, 10, 14, 20], 3), ([1, 2, 4, 7, 11, 16, 22, 290], 7)]

BEST_BOUNDARIES = Exercise(
    best_boundaries,
    [int],
    [
        Part(
            "boundaries",
            BOUNDARY_CASES,
            lambda rng: (some_lengths(rng, 12), rng.randint(1, 4)),
            points=2,
            experiments=BOUNDARY_RULES,
        )
    ],
    [equal_counts, equal_widths, keeps_the_worst, greedy, needs_every_bucket],
    (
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
    examine=partial(experiments.why_not_best, best_boundaries),
    picture=examples.draw_boundaries,
)

EXERCISES = [MASKED_MEANS, PADDED_POSITIONS, PACK, RUN_SORTED, BEST_BOUNDARIES]
