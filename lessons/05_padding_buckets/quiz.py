"""Chapter 5's quiz. quiz.md has the wording."""

from functools import partial
from itertools import pairwise
from random import Random

from workbook.quiz import Version, broken, listing, require, traced

from ..on_paper import on_a_grid
from ..pictures import Bar, letter
from . import checks, examples, mistakes

printed = listing(__file__)


def buckets(rng: Random) -> Version:
    boundaries = [rng.randint(8, 12), rng.randint(18, 24), rng.choice([32, 40])]
    short, middle, long = range(2, boundaries[0]), range(13, boundaries[1]), range(25, boundaries[2])
    lengths = rng.sample([*rng.sample(short, 2), boundaries[0], *rng.sample(middle, 2), *rng.sample(long, 2)], 7)
    likely, real = [mistakes.pads_to_boundary, mistakes.boundary_excluded], sum(lengths)
    batches = [f"{len(batch)} × {max(batch)}" for batch in examples.in_buckets(lengths, boundaries).values()]
    case, facts = (lengths, boundaries), {"real": real, "batches": batches}
    return traced(checks.PADDED_POSITIONS, case, likely, lambda total: (total, total - real), **facts)


def a_limit_on_positions(rng: Random) -> Version:
    length, longer = rng.randint(3, 12), rng.randint(13, 24)
    lengths = [*[length] * rng.randint(2, 4), longer, rng.randint(2, 9)]
    code = partial(printed["batch_size"], lengths)
    return broken(code, lambda limit: len(mistakes.pack(lengths, limit)[0]), length, lengths=lengths, longer=longer)


def the_best_boundary(rng: Random) -> Version:
    lengths = sorted(rng.sample(range(2, 31), 6))
    totals = [mistakes.padded_positions(lengths, [boundary, lengths[-1]]) for boundary in lengths[:-1]]
    require(sorted(totals)[1] - min(totals) >= 3)
    gaps = [longer - shorter for shorter, longer in pairwise(lengths)]
    widest = gaps.index(max(gaps))
    picture = on_a_grid({letter(at): [Bar(0, length)] for at, length in enumerate(lengths)}, "length (tokens)")

    def pick(boundaries: list[int]) -> tuple[int, int]:
        return boundaries[0], mistakes.padded_positions(lengths, boundaries)

    version = traced(
        checks.BEST_BOUNDARIES, (lengths, 2), [mistakes.equal_counts], pick, picture=picture, totals=totals
    )
    return version.also({"The split is put at the widest gap between two lengths": (lengths[widest], totals[widest])})
