"""Chapter 5's named mistakes. A docstring is the feedback for an answer that behaves alike."""

import itertools
import math
from collections.abc import Callable

from workbook.check import worked_solutions

worked = worked_solutions(__file__)

Rows = list[list[float]]
Model = Callable[[list[str]], list[str]]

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


MASKED_MEANS = [ignores_mask, divides_by_padded, padding_as_zero]

padded_positions = worked["padded_positions"]


def pads_to_boundary(lengths: list[int], boundaries: list[int]) -> int:
    """Each bucket is padded to its boundary.

    The boundary only decides who joins. A bucket needs to be no wider than its longest member.
    """
    padded_positions(lengths, boundaries)  # Refuses a length that is too long.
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


PADDED_POSITIONS = [pads_to_boundary, boundary_excluded, drops_too_long, empty_bucket, counts_only_padding]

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


PACK = [sums_real_tokens, strictly_under, forgets_last]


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


RUN_SORTED = [never_sorts, alphabetical, forgets_to_unsort, unsorts_twice]

best_boundaries = worked["best_boundaries"]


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


def ignores_repeats(lengths: list[int], buckets: int) -> list[int]:
    """Your boundaries ignore how often a length occurs.

    Choose them from the distinct lengths, but count the positions of every input.
    """
    return best_boundaries(sorted(set(lengths)), buckets)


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
    if len(set(lengths)) < buckets:
        raise ValueError("min() has no choices to compare")
    return best_boundaries(lengths, buckets)


BEST_BOUNDARIES = [equal_counts, equal_widths, ignores_repeats, greedy, needs_every_bucket]
