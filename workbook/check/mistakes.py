"""Recognising the mistakes that an exercise names, alone and in pairs, by what the answer returns."""

from itertools import permutations
from types import FunctionType

from workbook.check.exercise import Case, Function, Part
from workbook.check.outcome import agree, fields, fits, same
from workbook.check.verdict import Failure, Trial

# To be named beside another fault, a mistake must give the answer's very result this often, of the cases that it affects.
LEAST_CASES, LEAST_SHARE = 3, 0.4


def like(trial: Trial, mistake: Function, case: Case) -> bool:
    got, theirs, likeness = trial.outcome(case), trial.of(mistake, case), trial.exercise.likeness
    if likeness and got.kind == theirs.kind == "returned" and fits(got.value, trial.exercise.shape):
        return same(likeness(got.value, *case), likeness(theirs.value, *case))
    return agree(got, theirs) and (got.kind != "crashed" or got.error.startswith(theirs.error))


def whole_story(trial: Trial, failure: Failure) -> list[Function]:
    """The one mistake, or the one pair, that the answer behaves like on every case."""
    cases, mistakes = [failure.case, *trial.all_evidence], trial.exercise.mistakes

    def fits_all(mistake: Function | None) -> bool:
        return mistake is not None and all(like(trial, mistake, case) for case in cases)

    if singles := list(filter(fits_all, mistakes)):
        return singles if len(singles) == 1 else []
    pairs = [pair for pair in permutations(mistakes, 2) if fits_all(_both(trial, *pair))]
    return list(pairs[0]) if len(set(map(frozenset, pairs))) == 1 else []


def _both(trial: Trial, outer: Function, inner: Function) -> Function | None:
    """Two mistakes at once. Where `outer` is written as a call of the right answer, it calls `inner` in its place."""
    name = trial.exercise.name
    if trial.exercise.likeness or name not in outer.__code__.co_names:
        return None
    return FunctionType(outer.__code__, outer.__globals__ | {name: inner}, None, outer.__defaults__, outer.__closure__)


def part_of_the_story(trial: Trial, part: Part, failure: Failure) -> list[Function]:
    """Mistakes that the answer makes among other faults. Each accounts for failures that those before it do not."""
    mistakes, own = trial.exercise.mistakes, [failure.case, *trial.evidence([part])]
    suspects = [mistake for mistake in mistakes if all(like(trial, mistake, case) for case in own)]
    found = suspects if len(suspects) == 1 and not _is_ruled_out(trial, suspects[0]) else []
    if trial.exercise.likeness:  # Mere likeness on some cases is too weak to name a mistake.
        return found
    shown = {mistake: _shown_on(trial, mistake) for mistake in mistakes}
    explained = set().union(*(shown[mistake] for mistake in found))
    for mistake in sorted(mistakes, key=lambda mistake: -len(shown[mistake])):
        has_twin = list(shown.values()).count(shown[mistake]) > 1
        if len(shown[mistake] - explained) >= LEAST_CASES and not has_twin:
            found.append(mistake)
            explained |= shown[mistake]
    return found


def _is_ruled_out(trial: Trial, mistake: Function) -> bool:
    """Whether the answer is right on some case that the mistake gets wrong."""
    passed = (case for case in trial.all_evidence if not trial.failure(case))
    return any(trial.failure(case, trial.of(mistake, case)) for case in passed)


def _shown_on(trial: Trial, mistake: Function) -> set[tuple[str, str]]:
    """Each case and field in which the answer is wrong just as the mistake is. It is empty if they are too few."""
    if _is_ruled_out(trial, mistake):
        return set()
    cases = [case for case in trial.all_evidence if trial.outcome(case).kind in ("returned", "refused")]
    affected = [case for case in cases if trial.failure(case, trial.of(mistake, case))]
    shown, results = set(), []
    for case in affected:
        own, wrong, right = map(fields, (trial.outcome(case), trial.of(mistake, case), trial.expected(case)))
        changed = [name for name in wrong if name not in right or not same(wrong[name], right[name])]
        if changed and all(name in own and same(own[name], wrong[name]) for name in changed):
            results.append(repr([wrong[name] for name in changed]))
            shown |= {(repr(case), name) for name in changed}
    # An answer that is wrong nearly everywhere will agree with any mistake now and then, on a result such as 0.
    passes = sum(not trial.failure(case) for case in cases)
    is_no_chance = len(set(results)) >= LEAST_CASES or 2 * passes > len(cases) - len(affected)
    return shown if is_no_chance and len(results) >= max(LEAST_CASES, LEAST_SHARE * len(affected)) else set()
