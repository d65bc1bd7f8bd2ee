"""Chapter 9's experiments, on models that are already loaded. `Experiments` is the public way to run them."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from batchlib import engine, traffic
from batchlib.errors import InputError
from batchlib.live import machine
from batchlib.live.models import forward, grid, inputs, sweep
from batchlib.live.open_loop import replay
from batchlib.live.results import CostTable, DeviceReport, Generating, Padding, Prediction
from batchlib.live.timing import Timings, time_calls
from batchlib.oneshot import SizeOrTimeout
from batchlib.tokens import Continuous, Static

SHORT = (
    "Is the shop open today?",
    "Thank you.",
    "My parcel has not arrived.",
    "How do I pay?",
    "The screen is blank.",
    "Please cancel my order.",
)
LONG = (
    "I ordered a kettle three weeks ago and was told that it would come within five days. Since then I have had two "
    "messages to say that it is on its way, and one to say that it was left with a neighbour, who knows nothing of it.",
    "The bus waits at the stop until it is full or until the driver has waited long enough. Those who came first wait "
    "the longest, and those who came last hardly wait at all, but everyone reaches the station at the same moment.",
)
PROMPT_TOKENS = 8
MAX_WAIT_MS = 20
MOST_REQUESTS = 2000


def cost_table(
    model: Any, batch_sizes: Sequence[int] = (1, 2, 4, 8, 16), tokens: Sequence[int] = (8, 16, 64), repeats: int = 5
) -> CostTable:
    timings = _complete(sweep(model, grid(batch_sizes, tokens), repeats))

    def table(times_ms: dict[Any, float]) -> list[list[float]]:
        return [_rounded(times_ms[size, length] for size in batch_sizes) for length in tokens]

    return CostTable(list(batch_sizes), list(tokens), table(timings.median_ms), table(timings.spread_ms))


def device_report(model: Any, repeats: int = 5) -> DeviceReport:
    device = model.device
    # A GPU finishes a small batch as fast as it is launched, so it gets larger ones.
    sizes, tokens = ([1, 2, 4, 8], 16) if device.type == "cpu" else ([1, 4, 16, 64], 256)
    wait = partial(machine.synchronise, device)

    def on_idle_device(shape: tuple[int, int]) -> dict[str, Any]:
        ids = inputs(model, shape)["input_ids"]  # With a mask, transformers would wait for the GPU in order to read it.
        wait()
        return {"input_ids": ids}

    timed = partial(time_calls, partial(forward, model), grid(sizes, [tokens]), prepare=on_idle_device, repeats=repeats)
    synchronised_ms = _medians_ms(timed(synchronise=wait))
    unsynchronised_ms = _medians_ms(timed()) if device.type == "cuda" else None
    wait()
    name = machine.provenance(model)["device_name"]
    return DeviceReport(device.type, name, tokens, sizes, synchronised_ms, unsynchronised_ms)


def prediction(
    model: Any, load: float, max_batch: int = 8, tokens: int = 16, seconds: float = 15, repeats: int = 7, seed: int = 0
) -> Prediction:
    """Measures every batch size, then sends Poisson arrivals at `load` times the rate that full batches can serve."""
    import torch

    def answer(rows: list[Any]) -> Any:
        return forward(model, {"input_ids": torch.stack(rows).to(model.device)}).last_hidden_state[:, 0].cpu()

    row = inputs(model, (1, tokens))["input_ids"][0].cpu()
    batch_ms = _as_served_ms(answer, row, max_batch, repeats)
    rate_per_s = load * 1000 * max_batch / batch_ms[-1]
    requests = min(max(round(rate_per_s * seconds), 2), MOST_REQUESTS)
    work = traffic.rescale(traffic.poisson(rate_per_s, requests, seed), rate_per_s)
    run = replay(work, SizeOrTimeout(max_batch, MAX_WAIT_MS), answer, [row] * requests)
    times_ms = map(_rounded, (run.arrival_ms, run.dispatch_ms, run.completion_ms))
    return Prediction(load, rate_per_s, MAX_WAIT_MS, batch_ms, *times_ms)


def _as_served_ms(answer: Callable[[list[Any]], Any], row: Any, max_batch: int, repeats: int) -> list[float]:
    """The time of each batch size, called as a `Batcher` calls it: on a worker thread, after the fill wait.

    A processor that has just been idle is a few percent slower than one in a tight loop, and a queue magnifies that.
    A queue also has to sit through the slow calls, so these are means. `answer` must wait for its device.
    """

    def after_waiting(size: int) -> list[Any]:
        time.sleep(MAX_WAIT_MS / 1000)
        return [row] * size

    with ThreadPoolExecutor(1) as worker:
        sizes = range(1, max_batch + 1)
        timings = time_calls(
            lambda rows: worker.submit(answer, rows).result(), sizes, prepare=after_waiting, repeats=repeats
        )
    return _rounded(map(np.mean, _complete(timings).times_ms.values()))


def padding(model: Any, tokenizer: Any, repeats: int = 5) -> Padding:
    def encode(texts: Sequence[str]) -> dict[str, Any]:
        batch = tokenizer(list(texts), padding=True, return_tensors="pt")
        return {key: batch[key].to(model.device) for key in ("input_ids", "attention_mask")}

    padded = encode(SHORT + LONG)
    plans = {"padded": [padded], "bucketed": [encode(SHORT), encode(LONG)]}
    timings = time_calls(
        lambda plan: [forward(model, batch) for batch in plans[plan]],
        plans,
        repeats=repeats,
        synchronise=partial(machine.synchronise, model.device),
    )
    solo = [forward(model, encode([text])).last_hidden_state[0] for text in SHORT + LONG]

    def difference(batch: dict[str, Any]) -> float:
        rows = forward(model, batch).last_hidden_state
        return max(float((row[: len(alone)] - alone).abs().max()) for row, alone in zip(rows, solo, strict=True))

    positions = [sum(batch["input_ids"].numel() for batch in plan) for plan in plans.values()]
    padded_ms, bucketed_ms = _medians_ms(timings)
    masked, unmasked = difference(padded), difference({"input_ids": padded["input_ids"]})
    return Padding(list(map(len, solo)), positions[0], positions[1], padded_ms, bucketed_ms, masked, unmasked)


def generation(
    model: engine.Model, requests: int = 24, slots: int = 8, longest: int = 40, repeats: int = 3
) -> Generating:
    """The outputs' lengths are log-normal, around a fifth of `longest`."""
    text = model.tokenizer.encode(" ".join(LONG))
    starts = np.linspace(0, len(text) - PROMPT_TOKENS, requests, dtype=int).tolist()
    prompts = [text[start : start + PROMPT_TOKENS] for start in starts]
    outputs = traffic.lengths(requests, longest / 5, spread=1, longest=longest).tolist()
    step_ms, made = _step_costs(model, prompts[0], slots, repeats), {}

    def answer(policy: Continuous) -> None:
        made[policy] = engine.run(model, prompts, outputs, policy, ignore_eos=True).output_ids

    static, continuous = Static(slots), Continuous(slots, slots * PROMPT_TOKENS)
    # Fitting the costs has warmed the model, and one run takes seconds.
    static_ms, continuous_ms = _medians_ms(time_calls(answer, (static, continuous), repeats=repeats, warmups=0))
    return Generating(
        slots, PROMPT_TOKENS, outputs, step_ms, static_ms, continuous_ms, made[static] == made[continuous]
    )


def _step_costs(model: engine.Model, prompt: list[int], slots: int, repeats: int) -> list[float]:
    """Fits a `StepCost` to short static batches of equal outputs. Contexts this short are taken to cost nothing."""
    from scipy.optimize import nnls

    def run(shape: tuple[int, int]) -> None:
        size, steps = shape
        engine.run(model, [prompt] * size, steps, Static(size), ignore_eos=True)

    shapes = grid({1, max(slots // 2, 1), slots}, (1, 5))
    times_ms = _complete(time_calls(run, shapes, repeats=repeats)).median_ms
    work = [(steps, size * len(prompt), size * (steps - 1)) for size, steps in times_ms]
    return [*_rounded(nnls(np.array(work, float), np.array(list(times_ms.values())))[0]), 0.0]


def _complete(timings: Timings) -> Timings:
    if timings.out_of_memory is not None:
        raise InputError(f"memory ran out at the shape {timings.out_of_memory}")
    return timings


def _medians_ms(timings: Timings) -> list[float]:
    return _rounded(_complete(timings).median_ms.values())


def _rounded(times_ms: Any) -> list[float]:
    """To the microsecond."""
    return [round(float(ms), 3) for ms in times_ms]
