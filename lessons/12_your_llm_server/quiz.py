"""Chapter 12's quiz. quiz.md has the wording."""

import math
from random import Random

from workbook.quiz import Version, broken, listing, require, traced

from ..on_paper import rising
from . import checks, mistakes

printed = listing(__file__)
BOUNDS_MS = [100, 250, 500, 750, 1000, 2500, 5000]


def the_cheapest_fleet(rng: Random) -> Version:
    tests, ttft_ms, tpot_ms = [], rng.choice([400, 500, 600]), rng.choice([40, 50])
    for gpu, rate in (("small", rng.randint(3, 6)), ("big", rng.randint(9, 16))):
        passed = 10 * rng.randint(15, 30), rng.randint(20, 30)
        failed = rng.choice([(ttft_ms + passed[0], passed[1] + 8), (passed[0] + 80, tpot_ms + rng.randint(3, 15))])
        tests += [(gpu, rate, *passed), (gpu, rate + rate // 2, *failed)]
    prices, rate_per_s = {"small": rng.randint(2, 4), "big": rng.randint(6, 12)}, rng.randint(20, 70)
    small, big = (math.ceil(rate_per_s / rate) * prices[gpu] for gpu, rate, *_ in tests[::2])
    require(0 < abs(small - big) <= 8, all(rate_per_s % rate for _, rate, *_ in tests[::2]))
    case = (tests, prices, rate_per_s, ttft_ms, tpot_ms)
    likely = [mistakes.replicas_rounded_down]
    version = traced(checks.CHEAPEST_FLEET, case, likely, lambda fleet: (fleet[1], fleet[1] * prices[fleet[0]]))
    gpu, replicas = mistakes.cheapest_fleet(tests, prices, rate_per_s, 9999, 9999)
    return version.also({"A test that missed a target is counted": (replicas, replicas * prices[gpu])})


def is_it_queueing(rng: Random) -> Version:
    before, rise_ms = (100 * rng.randint(40, 90), 10 * rng.randint(11, 60)), 100 * rng.randint(6, 18)
    ttft_ms = before[0] + rise_ms

    def reference(queue_ms: int) -> str:
        others = dict.fromkeys(["preemptions", "gaps", "quick_gaps", "cache_use"], 0)
        first, second = ({"ttft_ms": ttft, "queue_ms": queue} | others for ttft, queue in (before, (ttft_ms, queue_ms)))
        return "no" if mistakes.points_to(first, second) == "nothing" else "yes"

    facts = {"before": before, "ttft_ms": ttft_ms, "rise_ms": rise_ms}
    return broken(lambda queue_ms: printed["is_queueing"](before, (ttft_ms, queue_ms)), reference, before[1], **facts)


def a_histogram(rng: Random) -> Version:
    before, window = [400 + count for count in rising(rng, 7, 0, 30)], rising(rng, 7, 1, 25)
    require(window[-1] % 10 == 0)
    after = [early + rise for early, rise in zip(before, window, strict=True)]
    case = (BOUNDS_MS, before, after, rng.choice([50, 70, 80, 90]))
    version = traced(checks.BRACKET, case, [], lambda bracket: (window[-1], *bracket))
    lifetime = mistakes.bracket(BOUNDS_MS, [0] * len(after), after, case[-1])
    require(lifetime != tuple(version.right[1:]))
    return version.also({"The first scrape is not subtracted": (after[-1], *lifetime)})
