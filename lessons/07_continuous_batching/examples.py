"""Chapter 7's worked examples and pictures."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from batchlib.helpers.numeric import several
from batchlib.helpers.table import in_full
from workbook.check import Step

from ..pictures import Bar, Rows, beside, compared, letter

Metrics = tuple[float, float | None, float | None]


def walk_bound(size: int, bytes_per_weight: float, tb_per_s: float, tflops: float) -> Iterator[Step]:
    read_s, request_s = bytes_per_weight / tb_per_s, 2 / tflops
    yield Step(f"Reading 10¹² weights takes {in_full(read_s, 4)} s, whatever the batch.")
    yield Step(f"The arithmetic on them takes {in_full(request_s, 4)} s for each request.")
    words = f"The two are equal at {read_s / request_s:.6g} requests, so {size} is the first whole batch to get there."
    yield Step(words, "the batch size", lambda answer: answer)


def examine_bound(ask: Callable[..., int | None], *_: Any) -> str | None:
    """Triples one figure at a time, on a GPU whose batch is so large that rounding hardly shows."""
    gpu = {"bytes_per_weight": 3, "tb_per_s": 5, "tflops": 10_001}
    base = ask(*gpu.values())
    for name, value in gpu.items():
        tripled = ask(*(gpu | {name: 3 * value}).values())
        if not base or not tripled or base < 100:  # Rounding could be all that moves a small answer.
            return None
        factor, should = (1 / 3, "cut the batch to a third") if name == "tb_per_s" else (3, "triple the batch")
        if tripled == base:
            return f"`{name}` plays no part in your batch size, but tripling it should {should}."
        if abs(tripled / base - factor) > 0.05:
            return f"Tripling `{name}` should {should}, but it multiplies yours by {in_full(tripled / base, 2)}."
    return None


def batches_of(output_tokens: list[int], slots: int) -> list[list[int]]:
    return [output_tokens[start : start + slots] for start in range(0, len(output_tokens), slots)]


def walk_slot_use(_: float, output_tokens: list[int], slots: int) -> Iterator[Step]:
    so_far: list[int] = []
    offered = 0
    for number, batch in enumerate(batches_of(output_tokens, slots), 1):
        own = slots * max(batch)
        so_far, offered = so_far + batch, offered + own
        holds = several(slots, "slot") if len(batch) == slots else f"all {slots} slots, filled or not,"
        words = f"The batch {batch} holds {holds} for {several(max(batch), 'step')}, and uses {_share(batch, own)}."
        yield Step(words, f"batch {number} by itself", on=(batch, slots))
        if number > 1:
            words = (
                f"The useful slot-steps of {number} batches, over all their slot-steps, are {_share(so_far, offered)}."
            )
            yield Step(words, f"adding batch {number}", on=(so_far, slots))


def _share(output_tokens: list[int], slot_steps: int) -> str:
    return f"{sum(output_tokens)} / {slot_steps} = {in_full(sum(output_tokens) / slot_steps, 4)}"


def draw_slot_use(yours: float, right: float, output_tokens: list[int], slots: int) -> Any:
    if not 0 <= yours <= 1:
        return None
    layout: dict[str, list[Bar]] = {f"slot {slot + 1}": [] for slot in range(slots)}
    steps = 0
    for number, batch in enumerate(batches_of(output_tokens, slots)):
        for slot, row in enumerate(layout.values()):
            tokens = batch[slot] if slot < len(batch) else 0
            row.append(Bar(steps, tokens, text=letter(number * slots + slot)))
            row.append(Bar(steps + tokens, max(batch) - tokens, "padding"))
        steps += max(batch)

    def overall(share: float) -> Rows:
        used = Bar(0, share * steps, text=f"{share:.1%}")
        return {"overall": [used, Bar(used.width, steps - used.width, "padding")]}

    key = {"service": "making tokens", "padding": "idle"}
    return beside(overall(yours), {**layout, **overall(right)}, "steps", key, marked=["overall"])


def walk_metrics(metrics: Metrics, arrival_ms: float, _: float, tokens_ms: list[float]) -> Iterator[Step]:
    ttft_ms, tpot_ms, stall_ms = metrics
    words = (
        f"TTFT runs from the arrival at {arrival_ms:g} to the first token at {tokens_ms[0]:g}, so it is {ttft_ms:g} ms."
    )
    yield Step(words, "the TTFT", (0,))
    if tpot_ms is None:
        yield Step("One token has no gaps to take the mean of, so the TPOT is None.", "the TPOT", (1,))
        yield Step("With no gaps, the longest is None too.", "the longest gap", (2,))
        return
    gaps = ", ".join(f"{gap:g}" for gap in _gaps(tokens_ms))
    yield Step(f"TPOT is the mean of the gaps ({gaps}), which is {in_full(tpot_ms, 4)} ms.", "the TPOT", (1,))
    yield Step(f"The longest of the gaps between tokens ({gaps}) is {stall_ms:g} ms.", "the longest gap", (2,))


def _gaps(tokens_ms: list[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(tokens_ms)]


@compared(
    "time (ms)",
    {"dot": "a token", "prefill": "from the arrival", "service": "once for each gap", "capacity wait": "a stall"},
)
def draw_metrics(metrics: Metrics, arrival_ms: float, _: float, tokens_ms: list[float]) -> Rows:
    ttft_ms, tpot_ms, stall_ms = metrics
    gaps = _gaps(tokens_ms)
    stall_from_ms = tokens_ms[gaps.index(max(gaps))] if gaps else tokens_ms[0]
    bars = {
        "tokens": [Bar(time, 0, "dot") for time in tokens_ms],
        "TTFT": [Bar(arrival_ms, ttft_ms, "prefill", f"{ttft_ms:g}")],
        "TPOT": [],
        "longest gap": [],
    }
    if tpot_ms is not None:
        starts = (tokens_ms[0] + gap * tpot_ms for gap in range(len(gaps) or 1))
        bars["TPOT"] = [Bar(start, tpot_ms, text=in_full(tpot_ms, 4)) for start in starts]
    if stall_ms is not None:
        bars["longest gap"] = [Bar(stall_from_ms, stall_ms, "capacity wait", f"{stall_ms:g}")]
    return bars


def walk_finishes(finishes: list[int], output_tokens: list[int], slots: int) -> Iterator[Step]:
    holders: list[int] = []
    for request, (tokens, finish) in enumerate(zip(output_tokens, finishes, strict=True)):
        if request < slots:
            slot = "has a slot from step 1"
        else:
            before = next(holder for holder in holders if finishes[holder] == finish - tokens)
            holders.remove(before)
            slot = f"takes the first slot to come free, {letter(before)}'s after step {finishes[before]}"
        holders.append(request)
        words = f"{letter(request)} {slot}, so with {several(tokens, 'token')} it finishes in step {finish}."
        yield Step(words, f"{letter(request)}'s finish", (request,))
    yield Step(f"The list has one entry for each request, which makes {len(finishes)}.", "the list's length", len)


@compared("steps", {"capacity wait": "waiting for a slot", "service": "making tokens"})
def draw_finishes(finishes: list[int], output_tokens: list[int], _: int) -> Rows:
    return {
        letter(request): [
            Bar(0, finish - tokens, "capacity wait"),
            Bar(finish - tokens, tokens, text=f"to {finish}"),
        ]
        for request, (tokens, finish) in enumerate(zip(output_tokens, finishes, strict=False))
    }
