"""A small input for each rule of chapter 10's first two statements."""

from itertools import permutations
from typing import Any

from workbook.check import Case, Experiment

CAP, DELAY = "max_batch_size", "max_queue_delay_microseconds"
WHOLE_MS, HALF_MS = (8, 5), (8, 2.5)
RESIDUE = "A float residue moves your delay by a microsecond: round to the nearest, and neither down nor up."


def has_other_keys(config: Any) -> bool:
    return isinstance(config, dict) and set(config) != {CAP, DELAY}


def has_other_cap(config: Any) -> bool:
    return isinstance(config, dict) and config.get(CAP, 8) != 8


def has_no_number(config: Any) -> bool:
    return isinstance(config, dict) and not isinstance(config.get(DELAY, 0), int | float)


def has_other_unit(config: Any) -> bool:
    return isinstance(config, dict) and not has_no_number(config) and abs(config.get(DELAY, 5000) - 5000) > 1


UNITS = [
    Experiment(
        f'Your keys are not Triton\'s, which are exactly "{CAP}" and "{DELAY}".', WHOLE_MS, gives=has_other_keys
    ),
    Experiment("Your cap is not `max_batch`, which has no unit and goes in as it is.", WHOLE_MS, gives=has_other_cap),
    Experiment("Your delay is not a plain number, and it should be an int or a float.", WHOLE_MS, gives=has_no_number),
    Experiment("Your delay is not in microseconds, of which a millisecond has 1,000.", WHOLE_MS, gives=has_other_unit),
    Experiment("A fraction of a millisecond is mishandled: convert first, and round afterwards.", HALF_MS, WHOLE_MS),
    Experiment("A timeout of 0 is mishandled: it is a delay of 0, under the same key.", (8, 0), WHOLE_MS),
    Experiment("A timeout of over a second is mishandled: all of it goes into microseconds.", (8, 1500), WHOLE_MS),
    Experiment(RESIDUE, (8, 1.001), (8, 1.125)),
    Experiment(RESIDUE, (8, 2.007), (8, 2.125)),
]

ALONE, APART, TOGETHER = ([1], [8]), ([1, 10], [8, 18]), ([1, 2], [8, 10])
EARLY_PEAK, CHAIN = ([1, 2, 20], [8, 10, 28]), ([1, 5, 12], [8, 15, 20])
ANY_ORDER = "Requests that are listed out of order are mishandled, and they may come in any order."


def reorderings(arrivals_ms: list[int], completions_ms: list[int]) -> list[Case]:
    _, *orders = permutations(range(len(arrivals_ms)))
    return [([arrivals_ms[at] for at in order], [completions_ms[at] for at in order]) for order in orders]


def miscount(finding: str, case: Case, control: Case | None, *wrong: int) -> Experiment:
    return Experiment(finding, case, control, gives=lambda most: most in wrong)


PEAK = [
    miscount("A lone request is not counted, and it is inside from its arrival.", APART, None, 0),
    miscount("Two requests whose stays overlap are not counted as inside together.", TOGETHER, ALONE, 1),
    miscount("A request that has completed should no longer count.", APART, ALONE, 2),
    miscount("A request that completes just as another arrives should not count with it.", ([1, 8], [8, 18]), APART, 2),
    miscount("A peak that is over before the last arrival is missed: keep the most so far.", EARLY_PEAK, TOGETHER, 1),
    miscount("A peak that comes after the first request has left is missed.", ([1, 20, 22], [8, 28, 30]), TOGETHER, 1),
    miscount("Two stays that overlap a third, but not each other, should not count together.", CHAIN, EARLY_PEAK, 3),
    miscount("Requests that arrive at the same moment should each count.", ([1, 1], [8, 10]), TOGETHER, 0, 1),
    Experiment(
        "Requests that complete at the same moment should all leave.",
        ([1, 2, 20, 21], [8, 8, 28, 29]),
        ([1, 2, 20, 21], [8, 9, 28, 29]),
    ),
    Experiment("A request that completes before an earlier one is mishandled.", ([1, 5, 12], [15, 8, 20]), CHAIN),
    *(Experiment(ANY_ORDER, case, control) for control in (APART, EARLY_PEAK, CHAIN) for case in reorderings(*control)),
    Experiment("Stays between two whole milliseconds should count too.", ([1.125, 1.25], [1.375, 1.4375]), TOGETHER),
]
