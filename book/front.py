"""The scene on the book's front page, as a deck: the same ten arrivals, played under each setting of three sliders."""

from itertools import product

import batchlib as bl
from batchlib import plots

GAPS = [0, 0.5, 1.1, 0.3, 2.1, 0.6, 0.4, 2.3, 0.9, 0.8]  # Invented, with a mean of 1 after the first.
RATES, TIMEOUTS_MS, CAPS = [50, 100, 150, 200, 300, 400], [0, 2, 5, 10, 20, 40], [1, 2, 4, 8]
COST = bl.LinearCost(fixed_ms=6, per_sample_ms=2)


def frame(rate: int, timeout_ms: int, cap: int) -> tuple[bytes, str]:
    arrivals_ms = [round(1000 / rate * sum(GAPS[: at + 1])) for at in range(len(GAPS))]
    run = bl.simulate(bl.Workload(arrivals_ms), bl.SizeOrTimeout(cap, timeout_ms), COST)
    parts_ms = (run.fill_wait_ms.mean(), run.capacity_wait_ms.mean(), run.service_ms.mean())
    sentence = (
        f"The mean latency is {run.latency_ms.mean():.1f} ms: {parts_ms[0]:.1f} waiting for a batch to fill, "
        f"{parts_ms[1]:.1f} waiting for a busy server and {parts_ms[2]:.1f} running, "
        f"and the server works for {run.busy_ms:.0f} ms in all."
    )
    return plots.animate(run, "Ten requests, and one simulated server").svg.encode(), sentence


DECK = {
    "sliders": {
        "traffic": [f"{rate} req/s" for rate in RATES],
        "timeout": [f"{timeout_ms} ms" for timeout_ms in TIMEOUTS_MS],
        "largest batch": list(map(str, CAPS)),
    },
    "presets": {"Reset": [0, 3, 3, 2]},
    "frames": {
        (0, rate, timeout, cap): frame(RATES[rate], TIMEOUTS_MS[timeout], CAPS[cap])
        for rate, timeout, cap in product(range(len(RATES)), range(len(TIMEOUTS_MS)), range(len(CAPS)))
    },
}
