import numpy as np

import batchlib as bl
from batchlib import theory, traffic
from batchlib.counters import triton_counters
from tests.support.figures import SIX, TOY, accepts, says, toy


def window(name):
    return bl.read_counters(*bl.recorded_scrapes(name))


def test_chapter_6s_ratios():
    lifetime = (10_000 * 8 + 1000) / 11_000
    assert accepts("after-the-change", lifetime) and not accepts("after-the-change", 8)
    assert window("samples_1_3_2").mean_batch_size == 6
    says(
        6,
        f"81,000 ÷ 11,000 = {lifetime:.1f}",
        f"71,803 requests, 143,606 inferences and 71,803 executions. The mean batch size is {143_606 / 71_803:.1f}",
        "[x] None of them",
        f"from 1.0 to {196_570 / 64_217:.1f}",  # The tutorial's requests and executions with batching on.
    )


def test_chapter_6s_compute_counter():
    eager, patient = (
        triton_counters(toy(SIX, wait))["nv_inference_compute_infer_duration_us"] / 1000 for wait in (0, 6)
    )
    real = [window(name) for name in ("six_requests_no_wait", "six_requests_wait")]
    assert accepts("six-requests-counted", patient)
    says(
        6,
        f"4 × 14 + 2 × 10 = {patient:g}. With a timeout of 0 it rises by only {eager:g},",
        f"[ ] {toy(SIX, 6).busy_ms:g} That is how long the server was busy",
        "it measured {:.0f} ms and {:.0f}.".format(*(each.mean_compute_ms * each.requests / 25 for each in real)),
    )


def test_chapter_6s_tail():
    slowest_ms = (100 * 20 - 98 * 10) / 2
    arrivals = np.arange(100) * 1000
    spiky = bl.Timeline(arrivals, arrivals, arrivals + np.repeat([10, slowest_ms], [98, 2])).summary()
    assert spiky.mean_latency_ms == 20
    says(6, f"[x] About {round(spiky.p99_ms, -2):g} ms", f"the other two can take {spiky.p99_ms:g} each")


def test_chapter_6s_look_back():
    now, later = (
        bl.simulate(traffic.poisson(rate, 20_000), bl.SizeOrTimeout(32, 0), TOY).summary() for rate in (250, 300)
    )
    assert later.mean_batch_size > 1.2 * now.mean_batch_size and later.p99_ms < 100
    inside = theory.in_system(4000 / 10, 15)
    assert accepts("recall-inside-a-window", inside)
    says(
        6,
        f"is {now.utilisation:.0%} busy, and a mean batch size of {now.mean_batch_size:.0f}.",
        "[x] Its batches grow",
        f"400 req/s × 0.015 s = {inside:g}.",
    )
