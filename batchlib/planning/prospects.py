"""What to expect of a chosen setting: what limits it, what it gains, and what more traffic would do."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from batchlib import traffic
from batchlib.oneshot import SizeOrTimeout, simulate
from batchlib.planning import evidence
from batchlib.planning.result import Baseline, Curves
from batchlib.planning.search import Search, Setting
from batchlib.summary import percentile
from batchlib.timeline import Timeline
from batchlib.workload import Workload, mean_rate_per_s


class Option(NamedTuple):
    """A way to serve any traffic, the log as it would be sent to it, and its load on that."""

    serve: Callable[[Workload], Timeline]
    work: Workload
    load: float


def binding_limit(run: Timeline) -> str:
    waited = np.bincount(run.batch, run.fill_wait_ms) > 0
    # With a cap of one, a request that found an instance free is in a full batch, but the cap held nobody back.
    crowded = (np.bincount(run.batch) > 1) | (np.bincount(run.batch, run.wait_ms) > 0)
    limits = np.where((run.batches.reason == "full") & crowded, "max_batch", np.where(waited, "timeout", "traffic"))
    return str(Counter(limits[run.batch].tolist()).most_common(1)[0][0])


def headroom(search: Search, setting: Setting, target_ms: float) -> float:
    """The share of extra traffic that, with no margin, neither misses the target nor overloads."""

    def holds(speed: float) -> bool:
        run = search.run(setting, traffic.rescale(search.work, speed * mean_rate_per_s(search.work)))
        return percentile(run.latency_ms, search.percent) <= target_ms

    return evidence.headroom(holds, search.load(setting))


def baselines(search: Search, unpadded: Search, setting: Setting) -> dict[str, Baseline]:
    def baseline(option: Option) -> Baseline:
        run, overloaded = option.serve(option.work), option.load >= 1
        predicted_ms = None if overloaded else percentile(run.latency_ms, search.percent)
        return Baseline(overloaded=overloaded, predicted_ms=predicted_ms, busy_ms=run.busy_ms)

    return {"unbatched": baseline(_unbatched(unpadded, setting)), "zero_wait": baseline(_zero_wait(search, setting))}


def curves(search: Search, unpadded: Search, setting: Setting, others: dict[str, Setting]) -> Curves:
    """The percentile against the arrival rate, for the setting and its baselines, as far as each keeps up."""
    logged_per_s = mean_rate_per_s(search.work)
    rates = np.linspace(0.1, 0.98, 10) * logged_per_s / max(search.load(setting), 0.1)

    def tail_ms(option: Option, rate_per_s: float) -> float:
        if rate_per_s * option.load >= logged_per_s:
            return np.nan
        return percentile(option.serve(traffic.rescale(option.work, rate_per_s)).latency_ms, search.percent)

    settings = {"this setting": setting, **others, "zero wait": setting._replace(max_wait_ms=0.0)}
    options: dict[str, Option] = {}
    for name, each in settings.items():
        if each not in [settings[drawn] for drawn in options]:  # It would hide the line before it.
            options[name] = _as_set(search, each)
    options["unbatched"] = _unbatched(unpadded, setting)
    return rates.tolist(), {name: [tail_ms(option, rate) for rate in rates] for name, option in options.items()}


def _as_set(search: Search, setting: Setting) -> Option:
    return Option(partial(search.run, setting), search.work, search.load(setting))


def _zero_wait(search: Search, setting: Setting) -> Option:
    return _as_set(search, setting._replace(max_wait_ms=0.0))


def _unbatched(search: Search, setting: Setting) -> Option:
    policy = SizeOrTimeout(1, 0, "samples" if search.caps[0] == 1 else "requests")
    load = mean_rate_per_s(search.work) * float(search.alone_ms.mean()) / (1000 * setting.instances)
    return Option(partial(simulate, policy=policy, cost=search.cost, instances=setting.instances), search.work, load)
