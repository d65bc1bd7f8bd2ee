"""Chapter 11's quiz. quiz.md has the wording."""

from random import Random

from workbook.quiz import Version, broken, listing, require, traced

from ..on_paper import rising
from ..pictures import letter
from . import checks, mistakes

printed = listing(__file__)


def shortest_first(rng: Random) -> Version:
    arrivals_ms, services_ms = rising(rng, 5, 1, 4), rng.sample(range(2, 16), 5)
    requests, patience_ms = list(zip(arrivals_ms, services_ms, strict=True)), rng.randint(8, 20)
    require(services_ms[0] > 7, mistakes.admission_order(requests, patience_ms)[3] == 1)

    def pick(order: list[int]) -> tuple[int, ...]:
        """Request 1 is waiting from when request 0 ends, so the server is not idle before its turn."""
        return order[1], order[2], arrivals_ms[0] + sum(services_ms[at] for at in order[: order.index(1)])

    facts = {"arrivals_ms": arrivals_ms, "services_ms": services_ms}
    return traced(checks.ADMISSION_ORDER, (requests, patience_ms), [mistakes.starves], pick, **facts)


def a_cached_prompt(rng: Random) -> Version:
    block_size, cached = rng.choice([8, 16, 32]), 32 * rng.randint(12, 15)
    return broken(
        lambda length: printed["tokens_hit"](length, cached, block_size),
        lambda length: mistakes.tokens_hit("a" * length, ["a" * cached], block_size),
        10 * rng.randint(7, 33),
        cached=cached,
        block_size=block_size,
    )


def four_replicas(rng: Random) -> Version:
    length = 100 * rng.randint(41, 60)
    cached, ahead = ([100 * count for count in rng.sample(range(most), 4)] for most in (40, 60))
    running = rng.sample(range(2, 20), 4)
    totals = [ahead[at] + length - cached[at] for at in range(4)]
    require(totals.count(min(totals)) == 1)

    def choosing(column: list[int], value: int) -> tuple[str, int]:
        return letter(column.index(value)), totals[column.index(value)]

    wrong = {
        "The prefix is followed into an overloaded replica": choosing(cached, max(cached)),
        "Only the queue is looked at, and not the cache": choosing(ahead, min(ahead)),
        "The replica with the fewest requests is chosen": choosing(running, min(running)),
    }
    facts = {"length": length, "rows": list(zip("ABCD", cached, ahead, running, strict=True)), "totals": totals}
    return Version(facts, choosing(totals, min(totals)), wrong)
