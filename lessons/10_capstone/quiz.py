"""Chapter 10's quiz. quiz.md has the wording."""

from collections.abc import Callable
from random import Random
from typing import Any

from workbook.check.words import title
from workbook.quiz import Version, broken, listing, require

from ..given import BatchTime
from ..on_paper import rising
from . import mistakes

printed = listing(__file__)


def the_last_chance(rng: Random) -> Version:
    arrivals_ms, target_ms = rising(rng, 6, 2, 9), rng.randint(35, 60)
    cost = BatchTime(rng.randint(8, 20), rng.randint(2, 4))

    def plans_ms(policy: Callable[..., Any]) -> list[float]:
        """The dispatch that is planned after each arrival in the first batch."""
        plans: list[float] = []
        for count, now_ms in enumerate(arrivals_ms, 1):
            if not plans or now_ms <= plans[-1]:
                plans.append(policy(now_ms, arrivals_ms[:count], 0, 99, cost, target_ms)[0])
        return plans

    def answer(plans: list[float]) -> tuple[float, ...]:
        return plans[-1], len(plans), plans[-1] + cost(len(plans)) - arrivals_ms[0]

    plans = plans_ms(mistakes.next_batch)
    require(len(plans) in (3, 4), set(plans).isdisjoint(arrivals_ms))
    facts = {"arrivals_ms": arrivals_ms, "target_ms": target_ms, "plans_ms": plans, "batch_ms": cost(len(plans))}
    facts |= {"fixed_ms": cost.fixed_ms, "request_ms": cost.per_request_ms, "due_ms": arrivals_ms[0] + target_ms}
    likely = [mistakes.no_room_to_grow, mistakes.forgets_service]
    return Version(facts, answer(plans), {title(mistake): answer(plans_ms(mistake)) for mistake in likely})


def requests_inside(rng: Random) -> Version:
    arrivals_ms = rising(rng, rng.randint(3, 5), 2, 6)
    stays = [(arrival_ms, rng.randint(33, 80)) for arrival_ms in arrivals_ms]
    return broken(
        lambda arrival_ms: printed["most_inside"]([*stays, (arrival_ms, 99)]),
        lambda arrival_ms: mistakes.ongoing_needed(*zip(*stays, (arrival_ms, 99), strict=True)),
        0,
        stays=", ".join(map(str, stays)),
    )


def a_sweep(rng: Random) -> Version:
    """The figures are invented. A longer timeout makes the server less busy, and the callers slower."""
    waits_ms, busy = sorted(rng.sample(range(1, 21), 6)), sorted(rng.sample(range(40, 83), 6), reverse=True)
    today_ms = [20 + time for time in rising(rng, 6, 2, 6)]
    caps = sorted(rng.choices([4, 6, 8, 12, 16, 24, 32], k=6))
    grown_ms = [time + rng.randint(3, 9) for time in today_ms]
    rows, target_ms = list(zip(caps, waits_ms, today_ms, grown_ms, busy, strict=True)), rng.choice(grown_ms) + 1
    passing, passing_today = ([row for row in rows if row[column] <= target_ms] for column in (3, 2))
    require(len(passing) > 1)
    (cap, wait_ms, *_), (hasty_cap, hasty_ms, *_) = passing[-1], passing_today[-1]
    wrong = {
        "No headroom is left": (hasty_cap, 1000 * hasty_ms),
        "Milliseconds in place of microseconds": (cap, wait_ms),
    }
    facts = {"rows": rng.sample(rows, 6), "target_ms": target_ms, "passing": len(passing), "wait_ms": wait_ms}
    return Version(facts, (cap, 1000 * wait_ms), wrong)
