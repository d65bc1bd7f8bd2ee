"""Chapter 9's quiz. quiz.md has the wording."""

from random import Random
from statistics import mean

from workbook.quiz import Version, broken, listing, require, traced

from ..on_paper import rising
from . import checks, mistakes

printed = listing(__file__)


def one_bad_request(rng: Random) -> Version:
    first_ms, wait_ms, model_ms = rising(rng, 4, 1, 4), rng.randint(8, 14), rng.randint(6, 19)
    left_ms = first_ms[0] + wait_ms
    require(first_ms[-1] < left_ms)
    failed_ms = left_ms + model_ms
    a_ms, d_ms = failed_ms + model_ms, failed_ms + 4 * model_ms
    facts = {
        "model_ms": model_ms,
        "wait_ms": wait_ms,
        "left_ms": left_ms,
        "failed_ms": failed_ms,
        "bad": rng.choice("BC"),
    }
    facts["arrivals_ms"] = [*first_ms, failed_ms + rng.randint(1, 9)]
    e_ms = d_ms + wait_ms + model_ms
    wrong = {
        "The failed call is taken to cost no time": [ms - model_ms for ms in (a_ms, d_ms, e_ms)],
        "The bad request is not run again, although nobody knows which it is": (a_ms, d_ms - model_ms, e_ms - model_ms),
        "E's timer starts at its arrival, not when the batcher takes it": (a_ms, d_ms, e_ms - wait_ms),
    }
    return Version(facts, (a_ms, d_ms, e_ms), wrong)


def timing_a_gpu(rng: Random) -> Version:
    tokenize_ms, fixed_ms, text_ms, texts = rng.randint(3, 29), rng.randint(5, 20), rng.randint(2, 5), rng.randint(3, 9)
    batch_ms = fixed_ms + text_ms * texts

    def code(earlier_ms: int) -> int:
        at_ms = {"cpu": 0, "gpu": earlier_ms}  # When each is next free.
        return printed["time_batch"](
            tokenize=lambda: at_ms.update(cpu=at_ms["cpu"] + tokenize_ms),
            run=lambda batch: at_ms.update(gpu=max(at_ms.values()) + batch_ms),
            synchronize=lambda: at_ms.update(cpu=max(at_ms.values())),
            clock_ms=lambda: at_ms["cpu"],
        )

    return broken(code, lambda _: batch_ms, 0, tokenize_ms=tokenize_ms, fixed_ms=fixed_ms, text_ms=text_ms, texts=texts)


def raw_timings(rng: Random) -> Version:
    sizes, fixed_ms, sample_ms = [rng.choice([2, 4]), rng.choice([8, 12, 16])], rng.randint(5, 30), rng.randint(2, 7)
    medians_ms, rows = [fixed_ms + sample_ms * size for size in sizes], []
    for size, median_ms in zip(sizes, medians_ms, strict=True):
        timed_ms = [median_ms - rng.randint(1, 2), median_ms, median_ms + rng.randint(20, 60)]
        rows.append([size, rng.randint(300, 500), *rng.sample(timed_ms, 3)])
    case = (sizes, medians_ms)
    version = traced(checks.FIT_COST, case, [], lambda line: line[::-1], rows=rows, medians_ms=medians_ms)
    means = mistakes.fit_cost(sizes, [mean(row[2:]) for row in rows])[::-1]
    return version.also({"The mean is taken, so the hiccups count": means})
