"""The rules that every timeline obeys."""

import numpy as np
from numpy.typing import NDArray

from batchlib.errors import ImpossibleTimeline
from batchlib.helpers.numeric import Floats, Ints, first, text, tie_ms


def first_before(time_ms: Floats, other_ms: Floats) -> int | None:
    """Where `time_ms` is first earlier than `other_ms`, by more than rounding."""
    return first(time_ms < other_ms - tie_ms(other_ms)) if (time_ms < other_ms).any() else None


def check_requests(arrival: Floats, dispatch: Floats, completion: Floats, served: NDArray[np.bool_]) -> None:
    """Each request arrives, is dispatched and completes, in that order. Only an unserved one may not run."""
    never_ran = ~served & np.isnan(dispatch) & np.isnan(completion)
    i = first(~never_ran & ~(np.isfinite(dispatch) & np.isfinite(completion)))
    if i is not None:
        raise ImpossibleTimeline(
            f"request {i} has a time that is not finite: dispatch {text(dispatch[i])} ms, completion "
            f"{text(completion[i])} ms. A request that never ran has NaN for both, and a status that says why"
        )
    check_later("is dispatched before it arrives: dispatch at {} ms, arrival at {} ms", dispatch, arrival)
    check_later("completes before it is dispatched: completion at {} ms, dispatch at {} ms", completion, dispatch)


def check_later(complaint: str, later_ms: Floats, earlier_ms: Floats) -> None:
    """Refuses a request whose two times are the wrong way round. NaN passes."""
    i = first_before(later_ms, earlier_ms)
    if i is not None:
        raise ImpossibleTimeline(f"request {i} " + complaint.format(text(later_ms[i]), text(earlier_ms[i])))


def check_shared(what: str, values: Floats | Ints, members: Ints, leaders: Ints, batch: Ints) -> None:
    """Each of `members` has the same value as its batch's first member, in `leaders`."""
    own, shared = values[members], values[leaders]
    at = first(np.abs(own - shared) > tie_ms(own.astype(float)))
    if at is not None:
        unit = "" if what == "instance" else " ms"
        raise ImpossibleTimeline(
            f"request {leaders[at]} and request {members[at]} share batch {batch[members[at]]} but differ in "
            f"{what}: {text(shared[at])}{unit} and {text(own[at])}{unit}"
        )


def check_overlap(dispatch: Floats, completion: Floats, instance: Ints, batch: Ints) -> None:
    """An instance runs one batch at a time. Only `batch` is per request; the others are per batch."""
    order = np.lexsort((completion, dispatch, instance))
    before, after = order[:-1], order[1:]
    free_ms = np.where(instance[before] == instance[after], completion[before], 0)
    at = first_before(dispatch[after], free_ms)
    if at is not None:
        earlier, later = before[at], after[at]
        i, j = ((batch == number).argmax() for number in np.unique(batch[batch >= 0])[[earlier, later]])
        raise ImpossibleTimeline(
            f"two batches overlap on instance {instance[later]}: request {j} is dispatched at "
            f"{text(dispatch[later])} ms, while the batch of request {i} runs from {text(dispatch[earlier])} to "
            f"{text(completion[earlier])} ms"
        )
