"""Recognising the mistakes that an exercise names, alone and in pairs, by what the answer returns."""

from itertools import permutations
from types import FunctionType

from workbook.check.exercise import Case, Function, Part
from workbook.check.outcome import agree, fields, fits, same
from workbook.check.verdict import Trial

# To be named beside another fault, a mistake must match on this many of the cases that it affects.
LEAST_CASES, LEAST_SHARE = 3, 0.4


def matches(trial: Trial, mistake: Function, *cases: Case) -> bool:
    """Whether the answer behaves like the mistake on all these cases."""

    def matches_on(case: Case) -> bool:
        got, theirs, likeness = trial.outcome(case), trial.of(mistake, case), trial.exercise.likeness
        if likeness and got.kind == theirs.kind == "returned" and fits(got.value, trial.exercise.shape):
            return same(likeness(got.value, *case), likeness(theirs.value, *case))
        return agree(got, theirs) and (got.kind != "crashed" or got.error_name == theirs.error_name)

    return all(map(matches_on, cases))


def full_matches(trial: Trial, failed: Case) -> list[Function]:
    """The one mistake, or the one pair, that the answer behaves like on every case."""
    exercise, cases = trial.exercise, [failed, *trial.all_evidence]
    singles = [mistake for mistake in exercise.mistakes if matches(trial, mistake, *cases)]
    if singles or exercise.likeness:
        return singles if len(singles) == 1 else []
    pairs = []
    for outer, inner in permutations(exercise.mistakes, 2):
        # A mistake that calls the right answer by its name is made to call the other mistake instead.
        if exercise.name in outer.__code__.co_names:
            names = outer.__globals__ | {exercise.name: inner}
            both = FunctionType(outer.__code__, names, None, outer.__defaults__, outer.__closure__)
            if matches(trial, both, *cases):
                pairs.append([outer, inner])
    return pairs[0] if len(set(map(frozenset, pairs))) == 1 else []


def partial_matches(trial: Trial, part: Part, failed: Case) -> list[Function]:
    """Mistakes that the answer makes among other faults. Each explains failures that those before it do not."""
    mistakes, cases = trial.exercise.mistakes, [failed, *trial.evidence([part])]
    suspects = [mistake for mistake in mistakes if matches(trial, mistake, *cases)]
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
    return any(not trial.failure(case) and trial.failure(case, mistake) for case in trial.all_evidence)


def _shown_on(trial: Trial, mistake: Function) -> set[tuple[str, str]]:
    """Each case and field in which the answer is wrong just as the mistake is, or none if they are too few."""
    if _is_ruled_out(trial, mistake):
        return set()
    cases = [case for case in trial.all_evidence if trial.outcome(case).kind in ("returned", "refused")]
    affected = [case for case in cases if trial.failure(case, mistake)]
    shown, results = set(), []
    for case in affected:
        own, wrong, right = map(fields, (trial.outcome(case), trial.of(mistake, case), trial.expected(case)))
        changed = [name for name in wrong if name not in right or not same(wrong[name], right[name])]
        if changed and all(name in own and same(own[name], wrong[name]) for name in changed):
            results.append(repr([wrong[name] for name in changed]))
            shown |= {(repr(case), name) for name in changed}
    # An answer that is wrong nearly everywhere agrees with any mistake now and then, on a result such as 0.
    is_varied = len(set(results)) >= LEAST_CASES
    is_mostly_right = sum(not trial.failure(case) for case in cases) > (len(cases) - len(affected)) / 2
    is_enough = len(results) >= max(LEAST_CASES, LEAST_SHARE * len(affected))
    return shown if is_enough and (is_varied or is_mostly_right) else set()
