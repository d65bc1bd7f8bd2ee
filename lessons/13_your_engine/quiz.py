"""Chapter 13's quiz. quiz.md has the wording."""

from random import Random
from types import SimpleNamespace

from workbook.quiz import Version, broken, listing, require, traced

from . import checks, mistakes

printed = listing(__file__)


def causal_attention(rng: Random) -> Version:
    numbers = rng.sample(range(1, 30), 6)
    sums = sum(numbers[:4]), sum(numbers[:5])
    require(sums[0] % 4 == sums[1] % 5 == 0, sums[0] / 4 != sums[1] / 5)
    case = ([[0]] * 3, [[0]] * 6, [[number] for number in numbers])
    likely = [mistakes.sees_everything, mistakes.mask_ignores_the_cache]
    return traced(checks.ATTEND, case, likely, lambda rows: (rows[0][0], rows[1][0]), numbers=numbers, sums=sums)


def a_block_table(rng: Random) -> Version:
    first, in_a_row, block_size = rng.randint(2, 12), rng.randint(2, 3), rng.choice([4, 8, 16])
    table = [*range(first, first + in_a_row), *rng.sample(range(20), 5 - in_a_row)]
    require(len(set(table)) == 5, table[in_a_row] != first + in_a_row)
    return broken(
        lambda position: printed["cache_row"](table, position, block_size),
        lambda position: mistakes.cache_rows(table, position, position + 1, block_size)[0],
        0,
        table=table,
        block_size=block_size,
        in_a_row=in_a_row,
        block=table[in_a_row],
    )


def one_step(rng: Random) -> Version:
    requests = [SimpleNamespace(token_ids=[0] * 64, computed=rng.randint(4, 40), block_table=[at]) for at in range(3)]
    batch = mistakes.prepare_step(list(zip(requests, rng.sample(range(2, 20), 3), strict=True)), 64)
    _, first, stop, _ = batch["query_start_loc"]
    tokens, position, last = stop - first, batch["positions"][first], batch["logits_indices"][1]
    wrong = {
        "Positions restart in each chunk": (tokens, 0, last),
        "The place in the flat row is taken for the position": (tokens, first, last),
        "The logits are read from one past the chunk's last token": (tokens, position, stop),
    }
    facts = {"batch": batch, "first": first, "stop": stop, "length": batch["seq_lens"][1]}
    return Version(facts, (tokens, position, last), wrong)
