"""The quickest of the settings that meet a target, to set beside the least busy."""

from batchlib.planning import evidence
from batchlib.planning.result import Alternative
from batchlib.planning.search import CONFIRMATIONS, EXHAUSTIVE_UP_TO, Search, Setting
from batchlib.summary import percentile


def quickest(search: Search, target_ms: float, passing: Setting) -> Setting:
    """On as many instances as `passing`: the lowest percentile, or the lowest mean among those that are as good.

    Otherwise everyone might be made to wait, for a gain in the tail that is only this log's luck.
    """
    hopeful = list(filter(search.may_keep_up, search.grid(target_ms, passing.instances)))
    if len(search.work) > EXHAUSTIVE_UP_TO:
        hopeful = _shortlist(search, [each for each in hopeful if search.promising(each, target_ms)])
    results = {each: search.exact(each) for each in [passing, *hopeful] if search.meets(each, target_ms)}
    lowest_ms = min(result.tail_ms for result in results.values())
    as_good = [each for each, result in results.items() if result.tail_ms <= evidence.AS_GOOD * lowest_ms]
    return min(as_good, key=lambda each: (round(results[each].mean_ms, 6), each.max_wait_ms, each.max_batch))


def _shortlist(search: Search, hopeful: list[Setting]) -> list[Setting]:
    """Those with the shortest tails by the quick rule, and those that never wait. Of equal ones, the smallest cap."""
    distinct = list({(each.max_wait_ms, search.screened(each)): each for each in reversed(hopeful)}.values())
    distinct.sort(key=lambda each: search.screened(each).tail_ms)
    eager = [each for each in distinct if not each.max_wait_ms]
    return distinct[: CONFIRMATIONS // 2] + eager[: CONFIRMATIONS // 2]


def described(search: Search, setting: Setting) -> Alternative:
    run = search.run(setting)
    return Alternative(
        max_batch=setting.max_batch,
        max_wait_ms=setting.max_wait_ms,
        predicted_ms=percentile(run.latency_ms, search.percent),
        median_ms=percentile(run.latency_ms, 50),
        busy_ms=run.busy_ms,
    )
