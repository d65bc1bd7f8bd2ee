"""Internal: the rules that every timeline obeys."""

import numpy as np
from numpy.typing import NDArray

from batchlib._numbers import Floats, Ints, first, text, tie_ms
from batchlib.errors import ImpossibleTimeline


def check_requests(arrival: Floats, dispatch: Floats, completion: Floats, served: NDArray[np.bool_]) -> None:
    """Each request arrives, is dispatched and completes, in that order. Only an unserved one may not run."""
    never_ran = ~served & np.isnan(dispatch) & np.isnan(completion)
    if (i := first(~never_ran & ~(np.isfinite(dispatch) & np.isfinite(completion)))) is not None:
        raise ImpossibleTimeline(
            f"request {i} has a time that is not finite: dispatch {text(dispatch[i])} ms, completion "
            f"{text(completion[i])} ms. A request that never ran has NaN for both, and a status that says why"
        )
    if (i := first(dispatch < arrival - tie_ms(arrival))) is not None:
        raise ImpossibleTimeline(
            f"request {i} is dispatched before it arrives: dispatch at {text(dispatch[i])} ms, "
            f"arrival at {text(arrival[i])} ms"
        )
    if (i := first(completion < dispatch - tie_ms(dispatch))) is not None:
        raise ImpossibleTimeline(
            f"request {i} completes before it is dispatched: completion at {text(completion[i])} ms, "
            f"dispatch at {text(dispatch[i])} ms"
        )


def check_shared(what: str, values: Floats | Ints, members: Ints, leaders: Ints, batch: Ints) -> None:
    """Each of `members` has the same value as its batch's first member, in `leaders`."""
    own, shared = values[members].astype(float), values[leaders]
    if (at := first(np.abs(own - shared) > tie_ms(own))) is not None:
        unit = "" if what == "instance" else " ms"
        raise ImpossibleTimeline(
            f"request {leaders[at]} and request {members[at]} share batch {batch[members[at]]} but differ in "
            f"{what}: {text(shared[at])}{unit} and {text(own[at])}{unit}"
        )


def check_overlap(leaders: Ints, dispatch: Floats, completion: Floats, instance: Ints) -> None:
    """An instance runs one batch at a time. `leaders` has one request from each batch."""
    order = leaders[np.lexsort((completion[leaders], dispatch[leaders], instance[leaders]))]
    before, after = order[:-1], order[1:]
    early = dispatch[after] < completion[before] - tie_ms(completion[before])
    if (at := first(early & (instance[before] == instance[after]))) is not None:
        i, j = before[at], after[at]
        raise ImpossibleTimeline(
            f"two batches overlap on instance {instance[i]}: request {j} is dispatched at "
            f"{text(dispatch[j])} ms, while the batch of request {i} runs from {text(dispatch[i])} to "
            f"{text(completion[i])} ms"
        )
